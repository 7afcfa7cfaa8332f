"""Words that the index was never scored for, as a concept that is refined like the others."""

from collections.abc import Collection

import numpy as np

from cdmcf._core.arrays import Indices, Matrix
from cdmcf._core.errors import held_warnings
from cdmcf.models.refiner import refine
from cdmcf.search._embeddings import Embeddings, unit

RELATED_CONCEPTS = 4  # that lend a phrase their context
REFINED_SHOTS = 16_384
STRETCH = 128  # shots


def refined(
    logits: Matrix,
    direction: Matrix,
    embeddings: Embeddings,
    concepts: Collection[Matrix],
    video_starts: Indices,
) -> Matrix:
    """Reorder a phrase's `logits`, in place, by what neighbours and related concepts say.

    In a large index only the stretches that hold the best shots are refined. So that the rest
    stay comparable, the refined shots share out the logits that they had between them.
    """
    places = _promising(logits)
    known = np.array([*concepts])
    related = known[np.argsort(-unit(known) @ direction)[:RELATED_CONCEPTS]]
    table = np.column_stack([logits[places], embeddings.table(related, places)])
    videos = np.searchsorted(video_starts, places, "right")
    runs = np.cumsum((np.diff(videos, prepend=0) != 0) | (np.diff(places, prepend=0) != 1))
    with held_warnings():  # they would speak of a table that the user never saw
        better = refine(table, groups=runs, scale="logit", n_jobs=1)[:, 0]
    logits[places[np.lexsort((table[:, 0], better))]] = np.sort(table[:, 0])
    return logits


def _promising(logits: Matrix) -> Indices:
    peaks = np.fmax.reduceat(logits, np.arange(0, len(logits), STRETCH))
    best = np.sort(np.argsort(-peaks, kind="stable")[: REFINED_SHOTS // STRETCH])
    places = (best[:, None] * STRETCH + np.arange(STRETCH)).ravel()
    places = places[places < len(logits)]
    return places[~np.isnan(logits[places])]
