"""How long a step is, in a file that gives each row only a start or only an end."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cdmcf.data.joining import SAME_TIME
from cdmcf.io._sheets.sheet import Sheet


class Hops:
    """Counts the hops from one row of a video to the next, over all slices of one file."""

    def __init__(self) -> None:
        self._hops: pd.Series = pd.Series(dtype=float)
        self._last_rows: list[pd.DataFrame] = []

    @property
    def is_known(self) -> bool:
        return not self._hops.empty

    def add(self, sheet: Sheet, videos: Any, times: NDArray[np.float64], sure: int) -> None:
        """Count more rows. The usual hop has to occur `sure` times."""
        rows = pd.concat([*self._last_rows, pd.DataFrame({"video": videos, "time": times})])
        by_video = rows.sort_values("time").groupby("video")
        hops, self._last_rows = by_video["time"].diff(), [by_video.tail(1)]
        self._hops = hops[hops > 0].value_counts().add(self._hops, fill_value=0).sort_index()
        # A slice of shuffled rows lacks their neighbours, and so would show longer steps.
        is_shuffled = sheet.is_slice and (rows.groupby("video")["time"].diff() < 0).mean() > 0.1
        if is_shuffled or (len(rows) and not self._usual_counts().sum() >= sure):
            raise ValueError(
                f"{sheet.path} does not show how long a step is; give it with --step SECONDS"
            )

    def usual(self) -> float:
        if not self.is_known:
            return 1  # a file with no rows, for which any length will do
        # The mean of the usual hops undoes the rounding of times such as 1/30 s.
        usual = self._usual_counts()
        return float(np.average(usual.index, weights=usual))

    def _usual_counts(self) -> pd.Series:
        if not self.is_known:
            return self._hops
        hops, counts = self._hops.index.to_numpy(), self._hops.to_numpy()
        quartile = hops[counts.cumsum().searchsorted((counts.sum() - 1) // 4, "right")]
        return self._hops[abs(hops - quartile) <= 1.5 * SAME_TIME]
