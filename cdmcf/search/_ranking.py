"""Shots ranked by a weighted sum: Hauptmann et al., "How many high-level concepts...", 2.2."""

import numpy as np

from cdmcf._core.arrays import Indices, Matrix
from cdmcf.search._snapshot import Feature, Snapshot

_BLOCK = 1 << 15  # shots whose sums stay in the processor's cache
_SAMPLE_STRIDE = 64


def sums(weights: dict[Feature, float], snapshot: Snapshot) -> Matrix:
    """Every shot's weighted sum, or NaN if it was never scored for a term."""
    columns = [(snapshot.column(f), w) for f, w in weights.items() if f.kind != "said"]
    total = np.empty(snapshot.n_shots, np.result_type("f4", *(column for column, _ in columns)))
    for first in range(0, len(total), _BLOCK):
        block = slice(first, first + _BLOCK)
        part: Matrix | float = 0.0
        for column, weight in columns:
            term = column[block] if abs(weight) == 1 else abs(weight) * column[block]
            # As a union of the two functions' overloads, this takes mypy many minutes.
            combine: np.ufunc = np.add if weight > 0 else np.subtract
            part = combine(part, term, out=total[block])
    if not columns:
        total[:] = 0
    for feature, weight in weights.items():
        if feature.kind == "said":
            places, scores = snapshot.said(feature.name)
            total[places] += weight * scores
    return total


def rank(
    weights: dict[Feature, float], snapshot: Snapshot, top: int
) -> tuple[Indices, Matrix, int]:
    """The best places, their sums, and how many shots have no sum. Ties keep their order."""
    total = sums(weights, snapshot)
    n_unscored = 0
    if np.isnan(total.min()):
        is_unscored = np.isnan(total)
        total[is_unscored], n_unscored = -np.inf, int(is_unscored.sum())
    wanted = [feature for feature, weight in weights.items() if weight > 0]
    if wanted and all(feature.kind == "said" for feature in wanted):
        # A search for words alone finds only the shots in which one is said.
        places = np.unique(np.concatenate([snapshot.said(feature.name)[0] for feature in wanted]))
        best = places[_largest(total[places], top)]
    else:
        best = _largest(total, top)
    best = best[total[best] > -np.inf]
    return best, total[best], n_unscored


def _largest(values: Matrix, count: int) -> Indices:
    """Where the largest values are, best first, with ties in order of place."""
    if len(values) >= count * _SAMPLE_STRIDE:
        # The best of a sample bound the best of all, which leaves little to sort.
        bound = np.partition(values[::_SAMPLE_STRIDE], -count)[-count]
        places = np.flatnonzero(values > bound)
        if len(places) < count:
            places = np.concatenate([places, np.flatnonzero(values == bound)[:count]])
        else:
            above = values[places]
            places = places[above >= np.partition(above, -count)[-count]]
    else:
        places = np.arange(len(values))
    return places[np.argsort(-values[places], kind="stable")[:count]]
