"""Time and peak memory of the paper's full job: fit on 43,907 x 374, then refine 79,484 x 374."""

import argparse
import multiprocessing
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import workload

import cdmcf


def make(folder: Path) -> None:
    np.savez(folder / "train.npz", **workload.make()._asdict())
    np.savez(folder / "test.npz", **workload.make(79_484, videos=259, seed=1)._asdict())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("method", choices=["cdmcf", "refiner"])
    method = parser.parse_args().method
    with tempfile.TemporaryDirectory() as folder:
        # Making the data takes more memory than the job, so another process does it.
        maker = multiprocessing.Process(target=make, args=[Path(folder)])
        maker.start()
        maker.join()
        train, test = (dict(np.load(Path(folder, name))) for name in ("train.npz", "test.npz"))
    model = cdmcf.Refiner() if method == "refiner" else cdmcf.CDMCF()
    scores = train["scores"] if method == "refiner" else None
    start = time.perf_counter()
    model.fit(scores, train["labels"], groups=train["groups"])
    fitted = time.perf_counter()
    model.transform(test["scores"], groups=test["groups"])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    seconds = time.perf_counter() - fitted
    print(f"fit {fitted - start:.1f} s, transform {seconds:.1f} s, peak {peak:.0f} MB")


if __name__ == "__main__":
    main()
