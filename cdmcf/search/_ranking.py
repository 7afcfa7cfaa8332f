"""Shots ranked by a weighted sum: Hauptmann et al., "How many high-level concepts...", 2.2."""

from collections.abc import Sequence

import numpy as np

from cdmcf._core.arrays import Indices, Matrix
from cdmcf._core.errors import warn
from cdmcf.search._evidence import Evidence, Source
from cdmcf.search._query import Term

_BLOCK = 1 << 15  # shots whose sums stay in the processor's cache
_SAMPLE_STRIDE = 64


def weights_of(terms: Sequence[Term], evidence: Evidence) -> dict[Source, float]:
    """Each term counts as the concept that it names, and wherever it is said."""
    weights: dict[Source, float] = {}
    remarks = []
    for term in terms:
        sources = [] if term.concept is None else [Source(term.concept)]
        if evidence.n_transcribed and len(evidence.said(term.words)[0]):
            sources.append(Source(term.words, spoken=True))
        for source in sources:
            weights[source] = weights.get(source, 0.0) + term.weight
        if not sources:
            near = " or ".join(map(repr, evidence.vocabulary.near(term.words)))
            remarks.append(repr(term.words) + (f" (did you mean {near}?)" if near else ""))
    if remarks:
        message = f"no concept or subtitle matches {', '.join(remarks)}"
        if not weights:
            raise ValueError(f"{message}; list the concepts with cdmcf search INDEX --concepts")
        warn(f"{message}: left out")
    return weights


def sums(weights: dict[Source, float], evidence: Evidence) -> Matrix:
    """Every shot's weighted sum."""
    columns = [(evidence.column(s.name), w) for s, w in weights.items() if not s.spoken]
    total = np.empty(evidence.n_shots, np.result_type("f4", *(column for column, _ in columns)))
    for first in range(0, len(total), _BLOCK):
        block = slice(first, first + _BLOCK)
        part: Matrix | float = 0.0
        for column, weight in columns:
            term = column[block] if abs(weight) == 1 else abs(weight) * column[block]
            part = (np.add if weight > 0 else np.subtract)(part, term, out=total[block])
    if not columns:
        total[:] = 0
    for source, weight in weights.items():
        if source.spoken:
            places, scores = evidence.said(source.name)
            total[places] += weight * scores
    return total


def rank(weights: dict[Source, float], evidence: Evidence, top: int) -> tuple[Indices, Matrix]:
    """The best places and their sums. Equal sums keep the order of video and time."""
    total = sums(weights, evidence)
    wanted = [source for source, weight in weights.items() if weight > 0]
    if wanted and all(source.spoken for source in wanted):
        # A search for words alone finds only the shots in which one is said.
        places = np.unique(np.concatenate([evidence.said(source.name)[0] for source in wanted]))
        best = places[_largest(total[places], top)]
    else:
        best = _largest(total, top)
    return best, total[best]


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
