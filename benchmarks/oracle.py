"""`oracle_combination` beside SciPy's `direct` and `differential_evolution`, in CPU time.

    OPENBLAS_NUM_THREADS=1 python benchmarks/oracle.py [CASE ...]

The rivals have their default settings. All of it takes about a quarter of an hour.
"""

import argparse
from functools import partial
from time import process_time

import numpy as np
from scipy.optimize import differential_evolution, direct
from stopwatch import cpu_time

from cdmcf import metrics, simulate
from cdmcf.retrieval import oracle_combination

# Concepts, steps, the share that is relevant, and whether detectors give scores or only labels.
CASES = [
    (39, 1000, 0.02, "scores"),
    (39, 5000, 0.005, "labels"),
    (39, 5000, 0.2, "scores"),
    (39, 20000, 0.03, "scores"),
    (39, 60000, 0.01, "labels"),
    (75, 1500, 0.05, "labels"),
    (75, 4000, 0.01, "scores"),
    (75, 10000, 0.1, "scores"),
    (300, 1500, 0.03, "scores"),
    (300, 5000, 0.1, "labels"),
    (300, 10000, 0.01, "scores"),
]
STEPS_A_VIDEO = 20


def make(n_concepts, n_steps, share, kind, seed):
    """A query is a noisy weighted sum of ten true concepts; the search sees noisy detectors."""
    rng = np.random.default_rng(seed)
    labels, groups = simulate.concept_labels(
        n_steps // STEPS_A_VIDEO, STEPS_A_VIDEO, n_concepts, rng
    )
    strength = labels[:, rng.choice(n_concepts, 10, replace=False)] @ rng.uniform(-1, 2, 10)
    strength += rng.normal(0, 0.5, n_steps)
    detect = simulate.detector_scores if kind == "scores" else simulate.break_even
    scores = detect(labels, 0.5, rng).astype(np.float32)
    return scores, strength > np.quantile(strength, 1 - share), groups


def fast_loss(scores, relevant):
    """One float32 product and two of NumPy's vectorised sorts."""
    positives = np.flatnonzero(relevant)

    def loss(weights):
        sums = scores @ weights.astype(np.float32)
        cuts = np.sort(sums[positives])
        sums.sort()
        hits = len(cuts) - cuts.searchsorted(cuts)
        return -(hits / (len(sums) - sums.searchsorted(cuts))).sum() / len(cuts)

    return loss


def compare(scores, relevant, groups, most_seconds):
    search = partial(oracle_combination, scores, relevant, n_jobs=1)
    seconds, ours = cpu_time(search, 3)
    held_out = oracle_combination(scores, relevant, groups=groups).held_out_average_precision
    print(f"AP {ours.average_precision:.4f} in {seconds:.3f} s, held-out AP {held_out:.4f}")

    def out_of_time(intermediate_result):
        return process_time() > deadline

    loss, box = fast_loss(scores, relevant), [(-1, 1)] * scores.shape[1]
    for rival, options in (
        (direct, {}),
        (differential_evolution, {"seed": 0, "callback": out_of_time}),
    ):
        deadline = process_time() + most_seconds
        their_seconds, theirs = cpu_time(partial(rival, loss, box, **options))
        goal = metrics.average_precision(relevant, scores @ theirs.x)
        needed, found = cpu_time(partial(search, stop_at=goal), 3)
        cut = " (cut short)" if options and their_seconds > most_seconds else ""
        verdict = "reached" if found.average_precision >= goal else "MISSED"
        print(
            f"  {rival.__name__}: AP {goal:.4f} in {their_seconds:.3f} s{cut}; {verdict} in "
            f"{needed:.4f} s, 1/{their_seconds / needed:.1f} of that; the whole search takes "
            f"1/{their_seconds / seconds:.1f}",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=int, nargs="*", default=range(len(CASES)))
    parser.add_argument("--most-seconds", type=float, default=90, help="for the evolution")
    parser.add_argument("--seed", type=int, default=1, help="for the data")
    args = parser.parse_args()
    for case in args.cases:
        print(case, CASES[case], end=" ")
        compare(*make(*CASES[case], seed=[args.seed, case]), args.most_seconds)
