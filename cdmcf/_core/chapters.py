"""Where the C code cuts long videos, for callers that share the work out or hold only a part."""

import numpy as np

from cdmcf._core.arrays import Indices
from cdmcf._core.native import CHAPTER_MARGIN, CHAPTER_STEPS

LONGEST_WHOLE = CHAPTER_STEPS + 2 * CHAPTER_MARGIN


def chapter_starts(starts: Indices) -> Indices:
    """`starts`, and the first step of each later chapter."""
    lengths = np.diff(starts)
    counts = -(-lengths // CHAPTER_STEPS)
    cuts = (
        starts[video] + lengths[video] * np.arange(1, counts[video]) // counts[video]
        for video in np.flatnonzero(lengths > LONGEST_WHOLE)
    )
    return np.sort(np.concatenate((starts, *cuts)))


def with_margins(starts: Indices) -> Indices:
    """A row for each chapter: where its first margin starts, it starts and ends, and all ends.

    Refined as a video, a chapter with its margins gives the same scores as it does in its place.
    """
    cuts = chapter_starts(starts)
    firsts, lasts = cuts[:-1], cuts[1:]
    videos = starts.searchsorted(firsts, "right") - 1
    before = np.maximum(starts[videos], firsts - CHAPTER_MARGIN)
    return np.c_[before, firsts, lasts, np.minimum(starts[videos + 1], lasts + CHAPTER_MARGIN)]
