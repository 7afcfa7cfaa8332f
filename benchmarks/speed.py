"""cdmcf beside its baselines on one thread, in one run, with a check of each answer.

    python speed.py [mine fuse ap threads refiner] [--world N] [--set SET.npz]

The answers must agree, except that the Refiner's need only reach 98% of its rival's mean AP.
Needs numba, scikit-learn and lightgbm.
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import argparse
import sys
from pathlib import Path

import baseline
import numpy as np
import rivals
import workload
from protocol import splits
from sklearn.metrics import average_precision_score
from stopwatch import wall_time

import cdmcf


def mine(args: argparse.Namespace) -> tuple[float, float, bool]:
    """374 contextual trees from 43,907 shots, against baseline.py."""
    labels = workload.make(world=args.world).labels
    baseline.mine(labels[:200, :3])
    theirs, forest = wall_time(lambda: baseline.mine(labels), 2)
    ours, relations = wall_time(lambda: cdmcf.mine_context(labels, n_jobs=1), 2)
    return ours, theirs, np.mean((np.diff(forest.start) + 1) // 2 == relations.n_leaves) > 0.99


def fuse(args: argparse.Namespace) -> tuple[float, float, bool]:
    """The paper's largest video, 850 shots x 374 concepts, against baseline.py."""
    train, scores = (
        workload.make(world=args.world),
        workload.make(850, videos=1, seed=1, world=args.world).scores,
    )
    forests = [baseline.mine(train.labels), baseline.mine(train.labels, train.groups)]
    model = cdmcf.MCF(weights="equal", n_jobs=1).fit(None, train.labels, groups=train.groups)
    expected = baseline.fuse(scores, forests, tolerance=1e-5)
    theirs, _ = wall_time(lambda: baseline.fuse(scores, forests, tolerance=1e-3), 2)
    ours, refined = wall_time(lambda: model.transform(scores, groups="single"), 2)
    return ours, theirs, np.mean(abs(refined - expected) < 1e-3) > 0.999


def ap(args: argparse.Namespace) -> tuple[float, float, bool]:
    """AP of 374 concepts over 43,907 shots, against scikit-learn."""
    scores, labels = workload.make(world=args.world)[:2]
    # Given float32, scikit-learn also divides in it, and is off by 1e-8.
    expected = average_precision_score(labels, scores.astype(float), average=None)
    theirs, _ = wall_time(lambda: average_precision_score(labels, scores, average=None), 2)
    ours, found = wall_time(lambda: cdmcf.metrics.average_precision(labels, scores, n_jobs=1), 2)
    return ours, theirs, np.allclose(found, expected, rtol=0, atol=1e-9)


def threads(args: argparse.Namespace) -> tuple[float, float, bool]:
    """Fusing 40 videos on two threads, against one."""
    train, test = (
        workload.make(world=args.world),
        workload.make(12_000, videos=40, seed=1, world=args.world),
    )
    model = cdmcf.MCF(weights="equal").fit(None, train.labels, groups=train.groups)
    (one, expected), (two, found) = (
        wall_time(
            lambda n=n: model.set_params(n_jobs=n).transform(test.scores, groups=test.groups), 3
        )
        for n in (1, 2)
    )
    return two, one, np.array_equal(found, expected)


def refiner(args: argparse.Namespace) -> tuple[float, float, bool]:
    """Fit and refine, against the fastest learned rival."""
    made_up = (workload.make(56_000, 45, seed=seed, world=args.world) for seed in (0, 1))
    train, test = next(splits(args.set)) if args.set else made_up
    theirs, stacked = wall_time(lambda: rivals.shared_stacker(train, test.scores, test.groups))
    model = cdmcf.Refiner(n_jobs=1)
    ours, refined = wall_time(
        lambda: model.fit(train.scores, train.labels, groups=train.groups).transform(
            test.scores, groups=test.groups
        )
    )
    our_ap, their_ap = (
        cdmcf.metrics.mean_average_precision(test.labels, x) for x in (refined, stacked)
    )
    return ours, theirs, np.isfinite(refined).all() and our_ap >= 0.98 * their_ap


TARGETS = {mine: 15, fuse: 20, ap: 15, threads: 1.7, refiner: 10}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*")
    parser.add_argument("--world", type=int, default=0)
    parser.add_argument("--set", type=Path, help="for refiner; by default, made-up data")
    args = parser.parse_args()
    if unknown := set(args.cases) - {case.__name__ for case in TARGETS}:
        parser.error(f"no such case: {', '.join(unknown)}")
    verdicts, met = [], True
    for case, target in TARGETS.items():
        if args.cases and case.__name__ not in args.cases:
            continue
        ours, theirs, agree = case(args)
        print(f"{case.__name__:8} cdmcf {ours:.3f} s, baseline {theirs:.3f} s", flush=True)
        verdicts.append(
            f"{case.__name__} {theirs / ours:.1f}x of {target}x{'' if agree else ' WRONG ANSWER'}"
        )
        met &= bool(agree) and theirs / ours >= target
    print("; ".join(verdicts))
    sys.exit(not met)


if __name__ == "__main__":
    main()
