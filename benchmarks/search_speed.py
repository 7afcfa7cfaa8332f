"""The speed of a query, beside NumPy on bare columns. It needs about 7 GB of temporary files."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import workload
from stopwatch import cpu_time

import cdmcf


def speed(args):
    values = np.random.default_rng(0).random((args.shots, args.concepts))
    columns = [values[:, number].copy() for number in range(3)]
    narrow = [column.astype(np.float32) for column in columns]

    def numpy_query(a, b, c):
        total = a + b - c
        best = np.argpartition(total, -100)[-100:]
        return best[np.argsort(-total[best])]

    with (
        tempfile.TemporaryDirectory() as folder,
        cdmcf.Index(Path(folder, "index.db"), create=True) as built,
    ):
        scores = workload.frame(values, np.arange(args.shots) // 1000)
        adding, _ = cpu_time(lambda scores=scores: built.add_scores(scores))
        del values, scores
        adding += cpu_time(lambda: built.refine("none"))[0]
        print(f"built in {adding:.0f} s of CPU: {built.path.stat().st_size / 1e9:.1f} GB")
        with cdmcf.Index(built.path) as index:
            jobs = {
                "NumPy, float64": lambda: numpy_query(*columns),
                "NumPy, float32": lambda: numpy_query(*narrow),
                "cdmcf": lambda: index.search("c0 c1 -c2", top=100),
            }
            seconds, found = cpu_time(jobs["cdmcf"])
            print(f"first query, which reads its columns: {1e3 * seconds:.0f} ms")
            rounds = [[cpu_time(job)[0] for job in jobs.values()] for _ in range(50)]
            times = np.median(rounds, axis=0)
            for name, taken in zip(jobs, times, strict=True):
                print(f"{name:16}{1e3 * taken:7.2f} ms; cdmcf takes {times[-1] / taken:.2f} x")
            marked = found.shots["shot"].tolist()[:5]
            seconds, _ = cpu_time(lambda: index.search("c0", relevant=marked))
            print(f"with feedback: {seconds:.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shots", type=int, default=1_000_000)
    parser.add_argument("--concepts", type=int, default=374)
    speed(parser.parse_args())
