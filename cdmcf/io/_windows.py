"""The windows that a detector scored, found from the few that it lists."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cdmcf._core.errors import warn
from cdmcf.data.joining import SAME_TIME
from cdmcf.data.timelines import TIME_DIGITS

type Times = NDArray[np.float64]

_MOST_OVERLAP = 30  # BirdNET's windows of 3 s start at least 0.1 s apart
_LEAST_FOUND_STEP = 0.05  # a finer grid is only that of the digits
_SHORTEST_WINDOW = 0.01  # shorter rows are all alike, to within the rounding of times
_LENGTH_NOISE = 0.01  # of a window, where its times are large and were float32


@dataclass(frozen=True)
class Windows:
    """Steps of `length` seconds that start `hop` apart, from 0."""

    length: float
    hop: float
    slack: float = SAME_TIME  # how far a row's times may be off
    snaps: bool = True  # rows are runs of windows; otherwise they mark the steps that they overlap

    def to_cover(self, seconds: NDArray[Any], slack: float = SAME_TIME) -> Times:
        """The number of windows that reach so far."""
        return np.maximum(np.ceil((seconds - self.length - slack) / self.hop), 0) + 1

    def place(self, start: Times, end: Times) -> tuple[Times, Times]:
        """The first window of each row, and how many it has."""
        first = np.floor((start + (self.hop / 2 if self.snaps else SAME_TIME)) / self.hop)
        return first, np.maximum(self.to_cover(end, self.slack) - first, 1)


def distinct_spans(rows: pd.DataFrame) -> pd.DataFrame:
    """Return each start and end that whole videos have, and whether it is before their last."""
    inner = rows["end"] < rows.groupby("video")["end"].transform("max")
    return rows[["start", "end"]].assign(inner=inner).drop_duplicates()


def find_windows(
    path: Path, spans: pd.DataFrame, usual: float | None, step: float | None
) -> Windows:
    """Rows may be merged or rounded, and a recording's last may be cut short.

    `usual` is the window of the format's detector. Without one, rows may be events of any length.
    """
    if not len(spans):
        return Windows(usual or step or 1, step or usual or 1)
    start, end, inner = (spans[name].to_numpy() for name in ("start", "end", "inner"))
    if start.min() < 0:
        raise ValueError(f"{path}: a detection starts before 0 s; give times from the start")
    lengths, slack = (end - start).round(TIME_DIGITS), _rounding(start, end)
    length = _length(start, lengths, inner, usual, step)
    noise = np.minimum(2 * slack + _LENGTH_NOISE * length, length / 5)
    whole, longer = abs(lengths - length) <= noise, lengths > length + noise
    if step is None and longer.any():
        _refuse_two_detectors(path, start, lengths, slack, whole, longer, length)
    if length >= _SHORTEST_WINDOW and (usual or (not longer.any() and whole.mean() >= 0.5)):
        hop = step or _hop(start, slack, length)
        # The last window of a merged row lies on the grid too.
        lasts = longer & inner
        if hop and not step and not _fits((end - length)[lasts], hop, noise[lasts]):
            hop = _hop(np.r_[start, (end - length)[lasts]], np.r_[slack, slack[lasts]], length)
        if hop and (not step or _fits(start, step, np.minimum(slack + step / 50, step / 2))):
            length = hop if 0 < hop - length <= noise.min() else length
            return Windows(float(length), float(hop), float(min(2 * noise.max(), hop / 2)))
        if step:
            warn(
                f"{path}: the detections do not start every {step:g} s; each marks the steps "
                "that it overlaps"
            )
    if step:
        return Windows(step, step, snaps=False)
    step = _common_divisor(np.r_[start, end])
    if step < max(_LEAST_FOUND_STEP, lengths.min() / _MOST_OVERLAP):
        raise ValueError(
            f"{path}: the detections do not lie on a regular grid from 0 s; give the seconds from "
            "one window to the next, or those of a step to lay them on, with --step"
        )
    return Windows(step, step, snaps=False)


def _rounding(start: Times, end: Times) -> Times:
    """How far each start may be off, for the digits or the bits that times were saved with."""
    times = np.r_[start, end]
    digits = next((n for n in (1, 2, 3) if _fits(times, 10.0**-n, 1e-7)), None)
    if (
        digits is None
        and times.max() < 65504
        and np.allclose(times.astype(np.float16), times, 1e-6)
    ):
        return np.maximum(start * 2.0**-11, SAME_TIME)
    return np.full(len(start), max(0.5 * 10.0 ** -(digits or 3), SAME_TIME) + 1e-9)


def _length(
    start: Times, lengths: Times, inner: NDArray[np.bool_], usual: float | None, step: float | None
) -> float:
    sure = lengths[inner]
    if usual and not (sure < usual * (1 - _LENGTH_NOISE)).any():
        others = lengths[lengths > usual]
        # Three rows of one other length are another detector's, and not all merged by chance.
        is_merged = _fits(np.r_[start, others], usual) or (step and _fits(others - usual, step))
        is_other = len(lengths) > 2 and np.ptp(lengths) <= SAME_TIME
        if (abs(lengths - usual) <= usual * _LENGTH_NOISE).any() or (is_merged and not is_other):
            return usual
    least = sure.min() if len(sure) else lengths.min()
    if not len(sure) and not (least > 0 and _fits(np.r_[start, lengths], least)):
        return float(lengths.max())
    return float(np.quantile(lengths[abs(lengths - least) <= least / 50], 0.5, method="lower"))


def _refuse_two_detectors(
    path: Path, start: Times, lengths: Times, slack: Times, whole: Any, longer: Any, length: float
) -> None:
    other, hop = lengths[longer].min(), _hop(start[whole], slack[whole], length)
    if hop is None or not _fits(lengths[longer], other, 2 * slack[longer]):
        return
    is_merged = _fits(np.r_[start[longer], other - length], hop, 2 * slack.max() + length / 100)
    if not is_merged and (longer.sum() > 4 or _fits(start[longer], other, slack[longer])):
        raise ValueError(
            f"{path}: some windows last {length:g} s and others {other:g} s, as of two detectors; "
            "read each detector's files alone, or give a --step that suits both"
        )


def _fits(times: Times, hop: float, slack: Any = SAME_TIME) -> bool:
    return bool((abs(times - np.rint(times / hop) * hop) <= slack).all())


def _common_divisor(times: Times) -> float:
    return round(
        math.gcd(*np.unique(np.rint(times / SAME_TIME)).astype(int).tolist()) * SAME_TIME, 3
    )


def _hop(starts: Times, slack: Times, length: float) -> float | None:
    """The longest hop, no longer than a window, that reaches all `starts`."""
    if length <= 0 or _fits(starts, length):
        return length or None
    exact = _common_divisor(starts)
    exact /= math.ceil(exact / length) or 1
    exact = exact if exact * _MOST_OVERLAP >= length - SAME_TIME else 0
    if exact > 4 * slack.max():
        return exact
    # The starts were rounded. The nearest two are a whole number of hops apart.
    starts, firsts = np.unique(np.r_[0, starts], return_index=True)
    slack = np.r_[0, slack][firsts]
    nearest = int(np.argmin(np.diff(starts)))
    apart, error = starts[nearest + 1] - starts[nearest], slack[nearest] + slack[nearest + 1]
    fewest = max(1, math.ceil((apart - error) / length))
    for count in range(fewest, fewest + _MOST_OVERLAP):
        least, most = (apart - error) / count, min((apart + error) / count, length + 2 * slack[1])
        if apart / count < max(4.5 * slack[1], length / _MOST_OVERLAP):
            break
        if hop := _narrowed(starts[1:], slack[1:], least, most):
            return hop
    return exact or None


def _narrowed(starts: Times, slack: Times, least: float, most: float) -> float | None:
    """The roundest hop between `least` and `most` that reaches all these rising starts."""
    for start, error in zip(starts.tolist(), slack.tolist(), strict=True):
        count = max(1, round(2 * start / (least + most)))
        least, most = max(least, (start - error) / count), min(most, (start + error) / count)
        if least > most:
            return None
    hops = (round((least + most) / 2, digits) for digits in range(1, TIME_DIGITS))
    return next((hop for hop in hops if least <= hop <= most), least)
