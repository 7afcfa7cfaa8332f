"""Times every public feature on many shapes, each also ten times as large (docs/benchmarks.md).

Each job runs on one thread in a child process of its own. Needs Linux, a C compiler, numba,
lightgbm and the extras test, oracles and plot.
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import argparse
import tempfile
import warnings
from fnmatch import fnmatch
from pathlib import Path

from timing.cases import CASES
from timing.measure import measure
from timing.shapes import SHAPES, Sample

QUICK_RIVAL = 0.3  # seconds; a slower one is not run at the larger size
COLUMNS = (
    "Feature",
    "Shape",
    "Size",
    "CPU ms",
    "Peak MB",
    "Deaf ms",
    "Alternative",
    "Its ms",
    "Notes",
)


def remarks(ours, theirs, smaller):
    if theirs and ours.seconds > theirs.seconds:
        yield f"{ours.seconds / theirs.seconds:.1f}x slower"
    if smaller and ours.seconds > 15 * smaller.seconds:
        yield f"time grew {ours.seconds / smaller.seconds:.0f}x"
    if smaller and ours.megabytes > 15 * max(smaller.megabytes, 10):
        yield f"memory grew {ours.megabytes / max(smaller.megabytes, 1):.0f}x"
    if ours.deaf > 1:
        yield "slow to answer Ctrl-C"


def milliseconds(cost):
    return "" if cost is None else f"{float(f'{1e3 * cost.seconds:.3g}'):g}"


def show(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def time_shape(shape, features, sizes):
    earlier = {}
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            sample = Sample(SHAPES[shape], size, Path(folder))
            for feature in features:
                case = CASES[feature]
                if case.shapes and shape not in case.shapes:
                    continue
                job, rival = case.prepare(sample)
                smaller, slow_rival = earlier.get(feature, (None, False))
                ours = measure(job)
                theirs = measure(rival) if rival and not slow_rival else None
                earlier[feature] = ours, theirs and theirs.seconds > QUICK_RIVAL
                costs = milliseconds(ours), f"{ours.megabytes:.0f}", f"{1e3 * ours.deaf:.0f}"
                beside = case.rival if theirs else "", milliseconds(theirs)
                notes = "; ".join(remarks(ours, theirs, smaller))
                show(feature, shape, f"{size}x", *costs, *beside, notes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    listed = f"names, or patterns such as 'read-*': {', '.join(CASES)}"
    parser.add_argument("features", nargs="*", default=["*"], help=listed)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--sizes", nargs="+", type=int, choices=(1, 10), default=[1, 10])
    args = parser.parse_args()
    features = [name for name in CASES if any(fnmatch(name, p) for p in args.features)]
    if not features:
        parser.error("no such feature; see --help")
    warnings.simplefilter("ignore")
    show(*COLUMNS)
    show(*["---"] * len(COLUMNS))
    for shape in args.shapes:
        time_shape(shape, features, sorted(set(args.sizes)))


if __name__ == "__main__":
    main()
