"""A table of scores, cut into the videos that the index stores."""

import hashlib
import json
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd

from cdmcf.data import tables
from cdmcf.data.timelines import is_timed
from cdmcf.search._videos import Video


class ScoreTable:
    """Checked scores, with each video's rows in time order."""

    def __init__(self, scores: pd.DataFrame) -> None:
        if getattr(scores, "shape", None) == (0, 0):  # an export that found nothing
            raise ValueError("the table holds no score")
        table = tables.as_scores(scores, "logit")
        levels = set() if table.index is None else set(table.index.names)
        self.is_timed = is_timed(table.index)
        if table.index is None or "video" not in levels or not (self.is_timed or "step" in levels):
            raise ValueError("give a DataFrame indexed by video and step, or video, start and end")
        if np.isnan(np.fmax.reduce(table.values, axis=None, initial=np.nan)):
            raise ValueError("the table holds no score")
        self.concepts = table.names or []
        self._values = table.values
        timeline = table.timeline
        self._rows = timeline.sort(np.arange(len(table.values)))
        self._keys = table.index.to_frame(index=False).iloc[self._rows]
        if self.is_timed and any(self._keys[k].dtype.kind not in "iuf" for k in ("start", "end")):
            raise ValueError("start and end must be numbers; give them in seconds")
        # A sparse export lists only the concepts that were heard or seen.
        self._absent = 0.0 if table.sparse else None
        self._firsts = timeline.starts[:-1][np.diff(timeline.videos, prepend=-1) != 0]
        self.videos: list[str] = self._keys["video"].iloc[self._firsts].astype(str).tolist()
        if len(set(self.videos)) < len(self.videos):
            raise ValueError("two videos have ids that are the same as text; rename one")

    def __iter__(self) -> Iterator[Video]:
        if self.is_timed:
            keys = self._keys[["start", "end"]].to_numpy(float).tolist()
        else:
            keys = [s if isinstance(s, int) else str(s) for s in self._keys["step"].tolist()]
        by_name = np.argsort(self.concepts)
        concepts = np.array(self.concepts, object)[by_name]
        is_absent = np.isnan(self._values) if self._absent is None else self._values == self._absent
        lists = ~np.logical_and.reduceat(is_absent[self._rows], self._firsts)[:, by_name]
        spans = pairwise([*self._firsts.tolist(), len(keys)])
        for name, (first, last), listed in zip(self.videos, spans, lists, strict=True):
            values, own = self._values.take(self._rows[first:last], axis=0), keys[first:last]
            # The same for a video whichever other videos, and their concepts, were read with it.
            digest = hashlib.sha256(json.dumps([own, concepts[listed].tolist()]).encode())
            digest.update(values.take(by_name[listed], axis=1).astype("<f8", copy=False).data)
            steps, times = (None, own) if self.is_timed else (own, None)
            yield Video(name, digest.hexdigest(), values, steps, times, absent=self._absent)
