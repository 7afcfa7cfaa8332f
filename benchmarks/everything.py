"""Times every public feature on many shapes, each also ten times as large (docs/benchmarks.md).

Each job runs on one core in a child process of its own. Needs Linux, a C compiler, numba,
lightgbm and the extras test, oracles, sed-oracle and plot.
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import argparse
import tempfile
import warnings
from collections import defaultdict
from fnmatch import fnmatch
from pathlib import Path

from protocol import print_heading, print_row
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
    if ours.deaf and ours.deaf > 1:
        yield "slow to answer Ctrl-C"


def rounded(number, digits):
    return f"{float(f'{number:.{digits}g}'):,g}"


def milliseconds(cost, digits=3):
    return "" if cost is None else rounded(1e3 * cost.seconds, digits)


def time_shape(shape, features, sizes):
    """Prints a row for each job, and yields its feature, our cost and the alternative's."""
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
                deaf = "" if ours.deaf is None else f"{1e3 * ours.deaf:.0f}"
                costs = milliseconds(ours), f"{ours.megabytes:.0f}", deaf
                beside = case.rival if theirs else "", milliseconds(theirs)
                notes = "; ".join(remarks(ours, theirs, smaller))
                print_row(feature, shape, f"{size}x", *costs, *beside, notes)
                yield feature, ours, theirs


def side_by_side(ours, theirs):
    if theirs is None:
        return milliseconds(ours, 2)
    mark = "**" if ours.seconds > 1.05 * theirs.seconds else ""
    return f"{mark}{milliseconds(ours, 2)}{mark} / {milliseconds(theirs, 2)}"


def summarise(found, features, shapes):
    """The table in the docs. `found` has each feature's and shape's costs, by rising size."""
    print()
    print_heading("Feature", "Alternative", *shapes, "Growth", "Peak MB")
    for feature in features:
        runs = [found[feature, shape] for shape in shapes]
        if ends := [(run[0][0], run[-1][0]) for run in runs if run]:
            cells = [side_by_side(*run[0]) if run else "" for run in runs]
            growth = max(large.seconds / small.seconds for small, large in ends)
            peak = rounded(max(large.megabytes for _, large in ends), 2)
            print_row(f"`{feature}`", CASES[feature].rival, *cells, f"{growth:.0f}", peak)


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
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    warnings.simplefilter("ignore")
    print_heading(*COLUMNS)
    found = defaultdict(list)
    for shape in args.shapes:
        for feature, *costs in time_shape(shape, features, sorted(set(args.sizes))):
            found[feature, shape].append(costs)
    summarise(found, features, args.shapes)


if __name__ == "__main__":
    main()
