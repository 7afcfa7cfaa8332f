"""Where the C code cuts long videos, for callers that share the work out or hold only a part."""

import numpy as np

from cdmcf._core.arrays import Indices
from cdmcf._core.native import CHUNK_OVERLAP, CHUNK_STEPS

LONGEST_WHOLE = CHUNK_STEPS + 2 * CHUNK_OVERLAP


def chunk_starts(starts: Indices) -> Indices:
    """`starts`, and the first step of each later chunk."""
    lengths = np.diff(starts)
    counts = -(-lengths // CHUNK_STEPS)
    cuts = (
        starts[video] + lengths[video] * np.arange(1, counts[video]) // counts[video]
        for video in np.flatnonzero(lengths > LONGEST_WHOLE)
    )
    return np.sort(np.concatenate((starts, *cuts)))


def with_overlaps(starts: Indices) -> Indices:
    """A row for each chunk: where its first overlap starts, it starts and ends, and all ends.

    Refined as a video, a chunk with its overlaps gives the same scores as it does in its place.
    """
    cuts = chunk_starts(starts)
    firsts, lasts = cuts[:-1], cuts[1:]
    videos = starts.searchsorted(firsts, "right") - 1
    before = np.maximum(starts[videos], firsts - CHUNK_OVERLAP)
    return np.c_[before, firsts, lasts, np.minimum(starts[videos + 1], lasts + CHUNK_OVERLAP)]
