"""A table of scores, cut into the videos that the index stores."""

import hashlib
import json
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd

from cdmcf._core.arrays import Matrix
from cdmcf.data import tables
from cdmcf.data.timelines import is_timed
from cdmcf.search._videos import Video


class ScoreTable:
    """Checked scores, with each video's rows in time order."""

    def __init__(self, scores: pd.DataFrame) -> None:
        table = tables.as_scores(scores, "logit")
        levels = set() if table.index is None else set(table.index.names)
        self.is_timed = is_timed(table.index)
        if table.index is None or "video" not in levels or not (self.is_timed or "step" in levels):
            raise ValueError("give a DataFrame indexed by video and step, or video, start and end")
        if np.isnan(np.fmax.reduce(table.values, axis=None, initial=np.nan)):
            raise ValueError("the table holds no score")
        self.concepts = table.names or []
        self._values = table.values
        self._timeline = table.timeline
        self._rows = self._timeline.sort(np.arange(len(table.values)))
        self._keys = table.index.to_frame(index=False).iloc[self._rows]
        if self.is_timed and any(self._keys[k].dtype.kind not in "iuf" for k in ("start", "end")):
            raise ValueError("start and end must be numbers; give them in seconds")
        # A sparse export lists only the concepts that were heard or seen.
        self._absent = 0.0 if table.sparse else None

    def __iter__(self) -> Iterator[Video]:
        firsts = self._timeline.starts[:-1][np.diff(self._timeline.videos, prepend=-1) != 0]
        names = self._keys["video"].iloc[firsts].astype(str).tolist()
        if self.is_timed:
            keys = self._keys[["start", "end"]].to_numpy(float).tolist()
        else:
            keys = [s if isinstance(s, int) else str(s) for s in self._keys["step"].tolist()]
        by_name = np.argsort(self.concepts)
        concepts = np.array(self.concepts, object)[by_name]
        for name, (first, last) in zip(names, pairwise([*firsts, len(keys)]), strict=True):
            values, own = self._values[self._rows[first:last]], keys[first:last]
            digest = self._digest(own, concepts, values[:, by_name])
            steps, times = (None, own) if self.is_timed else (own, None)
            yield Video(name, digest, values, steps, times, absent=self._absent)

    def _digest(self, keys: list[object], concepts: Matrix, values: Matrix) -> str:
        """The same for a video whichever other videos, and their concepts, were read with it."""
        listed = ~(np.isnan(values) if self._absent is None else values == self._absent).all(axis=0)
        digest = hashlib.sha256(json.dumps([keys, concepts[listed].tolist()]).encode())
        digest.update(np.ascontiguousarray(values[:, listed], "<f8").data)
        return digest.hexdigest()
