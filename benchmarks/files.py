"""CPU time to read and write a table of scores, beside pyarrow alone. The target is 1.5x.

Each side is a process of its own, so start-up counts. Ours is `cdmcf refine --model`, with
refining replaced by a copy in row order, as the estimators return it.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import workload

import cdmcf

OURS = """
import sys
from cdmcf import Refiner
from cdmcf.cli import main

def copy(self, model, matched, executor=None):
    return matched.values.astype("float64", order="C")

Refiner._apply = copy
sys.exit(main(["refine", sys.argv[1], "-o", sys.argv[2], "--model", sys.argv[3]]))
"""
PYARROW = {
    "csv": "import sys, pyarrow.csv as m; m.write_csv(m.read_csv(sys.argv[1]), sys.argv[2])",
    "parquet": "import sys, pyarrow.parquet as m; "
    "m.write_table(m.read_table(sys.argv[1]), sys.argv[2])",
}


def seconds(code, *paths):
    """CPU and wall-clock time of a process."""
    before, start = sum(os.times()[2:4]), time.perf_counter()
    subprocess.run([sys.executable, "-c", code, *paths], check=True)
    return sum(os.times()[2:4]) - before, time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=79_484)
    parser.add_argument("--concepts", type=int, default=374)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    values = np.random.default_rng(0).random((args.steps, args.concepts))
    table = workload.frame(values, np.arange(args.steps) // 300)
    for suffix, rival in PYARROW.items():
        with tempfile.TemporaryDirectory() as folder:
            paths = Path(folder, f"in.{suffix}"), Path(folder, f"out.{suffix}")
            cdmcf.write_scores(table, paths[0])
            paths += (Path(folder, "model.cdmcf"),)
            cdmcf.Refiner().fit(table.iloc[:600]).save(paths[2])
            runs = [[seconds(code, *paths) for code in (OURS, rival)] for _ in range(args.repeats)]
        ours, theirs = np.min(runs, axis=0)
        for clock, a, b in zip(("CPU", "wall"), ours, theirs, strict=True):
            print(f"{suffix:8}{clock:5} cdmcf {a:5.2f} s, pyarrow {b:5.2f} s: {a / b:.2f}x")


if __name__ == "__main__":
    main()
