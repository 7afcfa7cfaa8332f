"""What each container costs: CPU time of `transform`, beside a NumPy array with `groups`.

python benchmarks/containers.py [--shapes 40x300x374 ...]    (videos x steps x concepts)
"""

import argparse
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from stopwatch import cpu_time

import cdmcf

SHAPES = ["1x100x10", "40x300x374", "5000x10x20", "2x200000x10"]


def containers(batch: np.ndarray) -> Iterator[tuple[str, Any, dict]]:
    """Each container's name, the scores in it, and what is passed with them."""
    n_videos, n_steps, width = batch.shape
    rows, groups = batch.reshape(-1, width), np.arange(n_videos).repeat(n_steps)
    names, lengths = [f"c{k}" for k in range(width)], np.full(n_videos, n_steps)
    ids = pd.DataFrame({"video": groups, "step": np.tile(np.arange(n_steps), n_videos)})
    frame = pd.concat([ids, pd.DataFrame(rows, columns=names)], axis=1)
    padded = np.pad(batch, [(0, 0), (0, n_steps // 10), (0, 0)])
    yield "array", rows, {"groups": groups}
    yield "padded array", padded, {"lengths": lengths}
    yield "list of arrays", list(batch), {}
    yield "pandas", frame, {}
    yield "pandas, 5% of rows dropped", frame.sample(frac=0.95, random_state=0).sort_index(), {}
    yield "list of pandas frames", [pd.DataFrame(video, columns=names) for video in batch], {}
    yield "Arrow", pa.table(frame), {}
    with suppress(ImportError):
        import polars

        yield "Polars", polars.from_pandas(frame), {}
    with suppress(ImportError):
        import xarray

        yield (
            "xarray",
            xarray.DataArray(batch, {"concept": names}, ("video", "step", "concept")),
            {},
        )
    with suppress(ImportError):
        import torch

        yield "tensor", torch.tensor(batch, requires_grad=True), {}
        yield "padded bfloat16 tensor", torch.tensor(padded).bfloat16(), {"lengths": lengths}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", default=SHAPES)
    times: dict[str, dict[str, float]] = {}
    for shape in parser.parse_args().shapes:
        size = tuple(map(int, shape.split("x")))
        labels, groups = cdmcf.simulate.concept_labels(*size, random_state=0)
        scores = cdmcf.simulate.detector_scores(labels, 0.5, random_state=0).astype(np.float32)
        model = cdmcf.Refiner(n_jobs=1).fit(scores, groups=groups)
        times[shape] = {
            name: 1000 * cpu_time(partial(model.transform, data, **options), 5)[0]
            for name, data, options in containers(scores.reshape(size))
        }
    print("CPU milliseconds", pd.DataFrame(times).round(2).to_string(), sep="\n")


if __name__ == "__main__":
    main()
