"""Exact AP of weighted sums of terms, on the sampled cells of many tasks."""

import numba
import numpy as np
from adapting.tasks import POSITIVES


@numba.njit(fastmath=True)
def _precision(scores: np.ndarray, counts: np.ndarray) -> float:
    hits, misses = np.zeros(POSITIVES, np.float32), np.zeros(POSITIVES, np.float32)
    positives = scores[:POSITIVES].copy()
    for j in range(len(scores)):
        total, score, count = hits if j < POSITIVES else misses, scores[j], counts[j]
        for i in range(POSITIVES):
            total[i] += count if score >= positives[i] else np.float32(0)
    kept = np.count_nonzero(counts[:POSITIVES])
    hits -= (counts[0] - 1) / 2  # a sampled positive lies amid those that it stands for
    return (hits[:kept] / (hits[:kept] + misses[:kept])).mean()


@numba.njit(fastmath=True)
def precisions(
    terms: np.ndarray, counts: np.ndarray, tasks: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Tasks x trials of AP. The first term, the logit, has a weight of 1."""
    found = np.empty(weights.shape[:2], np.float32)
    for at, task in enumerate(tasks):
        for trial in range(weights.shape[1]):
            scores = terms[task, 0].copy()
            for k in range(weights.shape[2]):
                weight, term = weights[at, trial, k], terms[task, k + 1]
                for j in range(len(scores)):
                    scores[j] += weight * term[j]
            found[at, trial] = _precision(scores, counts[task])
    return found
