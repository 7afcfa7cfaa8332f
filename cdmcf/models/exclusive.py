"""Whether each step has exactly one class, as phases, sleep stages and chords do."""

from typing import Literal

from cdmcf._core import native
from cdmcf._core.arrays import SCALES, Matrix

type Exclusive = bool | Literal["auto"]

LEAST_SHARE = 0.98  # of the fully labelled steps; annotators leave small gaps and overlaps


def check_exclusive(option: object) -> None:
    if not (isinstance(option, bool) or (isinstance(option, str) and option == "auto")):
        raise ValueError(f"exclusive must be 'auto', True or False, not {option!r}")


def is_exclusive(
    option: Exclusive, scores: Matrix | None, labels: Matrix | None, scale: str
) -> bool:
    """What `option` says; for "auto" what the labels show, or else the scores."""
    if option != "auto":
        return option
    if labels is not None and (complete := labels.min(axis=1) >= 0).any():
        single = (labels > 0).sum(axis=1)[complete] == 1
        return labels.shape[1] > 1 and bool(single.mean() > LEAST_SHARE)
    return scores is not None and native.rows_sum_to_one(scores, SCALES.index(scale))
