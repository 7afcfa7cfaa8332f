"""Shots as embeddings of 8-bit integers, and their logits for any words.

A shot keeps up to two *views*: the means of two clusters of its frames. It scores as its better
view does, so that a car that passes is not averaged away by the empty road.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
lazy from scipy.cluster import hierarchy

from cdmcf._core import native, parallel
from cdmcf._core.arrays import Indices, Matrix

# How far above its frame's mean logit a concept must stand to be more likely shown than not.
LIKELY_ABOVE_MEAN = 6.0
_BYTES_A_SHOT = 1800  # wider embeddings keep one view
_SHOTS_A_PART = 1 << 16
_SAME_VIEW = 0.98  # cosine


def views_of(frames: Matrix) -> tuple[Matrix, list[int]]:
    """A shot's views, and the frame that shows each. The first frame shows the first view."""
    if len(frames) > 1 and 2 * frames.shape[1] <= _BYTES_A_SHOT:
        cluster = hierarchy.fcluster(hierarchy.linkage(frames, "ward"), 2, "maxclust")
        if len(others := np.flatnonzero(cluster != cluster[0])):
            views = unit([frames[cluster == cluster[0]].sum(axis=0), frames[others].sum(axis=0)])
            if views[0] @ views[1] < _SAME_VIEW:
                return views, [0, int(others[np.argmax(frames[others] @ views[1])])]
    return unit([frames.sum(axis=0)]), [0]


def unit(vectors: Any) -> Matrix:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-30)


def _record(width: int) -> np.dtype[Any]:
    return np.dtype([("values", "i1", width), ("scale", "<f4")])


def packed(views: Matrix) -> bytes:
    records = np.empty(len(views), _record(views.shape[1]))
    records["scale"] = abs(views).max(axis=1) / 127
    records["values"] = np.rint(views / records["scale"][:, None])
    return records.tobytes()


def unpacked(content: bytes, width: int) -> Matrix:
    records = np.frombuffer(content, _record(width))
    return records["values"] * records["scale"][:, None]


class Embeddings:
    """The views of some shots, in memory. A shot with none has empty bytes, and scores NaN."""

    def __init__(self, shots: Iterable[bytes], width: int) -> None:
        content, ends, size = bytearray(), [0], _record(width).itemsize
        for views in shots:
            content += views
            ends.append(len(content) // size)
        self._bounds = np.array(ends, np.int64)
        self._everyone = np.arange(len(ends) - 1, dtype=np.int64)
        self._records = np.frombuffer(content, np.int8).reshape(-1, size)
        self._scales = np.frombuffer(content, _record(width))["scale"].astype(np.float32)

    def products(self, direction: Matrix, places: Indices | None = None) -> Matrix:
        """The largest product of each shot's views with `direction`."""
        shots = self._everyone if places is None else np.ascontiguousarray(places, np.int64)
        largest = min(2**15, 2**31 // (128 * len(direction))) - 1  # so that no sum overflows
        step = float(abs(direction).max()) / largest or 1.0
        weights = np.rint(direction / step).astype(np.int16)
        best = np.full(len(shots), np.nan, np.float32)

        def fill(span: tuple[int, int], _: object) -> None:
            part = slice(*span)
            native.best_products(
                self._records, self._scales, self._bounds, shots[part], weights, best[part]
            )

        spans = parallel.spans(len(shots), _SHOTS_A_PART)
        parallel.run_parts(fill, spans, cells=len(shots), n_jobs=None, title="searching")
        best *= step
        return best

    def logits(self, direction: Matrix, places: Indices | None = None) -> Matrix:
        """For a text's embedding less the background's, which takes each frame's bias off."""
        logits = self.products(direction, places)
        logits -= LIKELY_ABOVE_MEAN
        return logits

    def table(self, directions: Iterable[Matrix], places: Indices | None = None) -> Matrix:
        return np.column_stack([self.logits(direction, places) for direction in directions])
