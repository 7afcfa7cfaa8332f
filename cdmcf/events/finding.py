"""Scores turned into events: what happens in which video, and when."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cdmcf._core import parallel
from cdmcf._core.arrays import Matrix
from cdmcf._core.errors import check_number, some_of, warn
from cdmcf.data import tables
from cdmcf.data.columns import names_or_numbers
from cdmcf.data.joining import SAME_TIME
from cdmcf.data.steps import StepTimes, find_steps
from cdmcf.data.tables import Data, Lengths, Table
from cdmcf.data.timelines import TIME_DIGITS, Groups, ranges

if TYPE_CHECKING:
    from cdmcf.models.estimator import Estimator

THRESHOLD = 0.5
PART_CELLS = 1 << 21


def find_events(
    scores: Data,
    thresholds: ArrayLike | Mapping[str, float] | pd.Series[float] | None = None,
    *,
    model: Estimator | None = None,
    groups: Groups = None,
    lengths: Lengths = None,
    min_duration: float = 0,
    merge_gap: float = 0,
    step_seconds: float | None = None,
) -> pd.DataFrame:
    """Each run of steps that score at or above a threshold, as video, concept, start, end, score.

    thresholds: one number, or one for each concept, by name or in order. Where there is none, 0.5.
    model: refines the scores first, and supplies the thresholds that it learned.
    merge_gap: joins events of a concept that are at most this many seconds apart.
    min_duration: then drops those that are shorter than this many seconds.
    step_seconds: for a table with no times, step k lasts from k to k + 1 of these. By default it
        is the model's, or else 1.

    An event's score is its highest. Events come in order of video, start and concept.
    """
    check_number("min_duration", min_duration, 0, np.inf)
    check_number("merge_gap", merge_gap, 0, np.inf)
    if step_seconds is not None:
        check_number("step_seconds", step_seconds, 1e-6, 1e9)
    if model is not None:
        scores = model._refined(scores, groups, lengths)
        step_seconds = step_seconds or model.step_seconds_
        if thresholds is None and (thresholds := model.thresholds_) is None:
            warn(
                f"the model has no thresholds, so every concept is cut at {THRESHOLD}; to learn "
                "them, fit it with scores as well as labels"
            )
    # A column that has a threshold of its own is a concept, even if it holds counts.
    named = [str(name) for name in thresholds] if isinstance(thresholds, Mapping) else []
    table = tables.as_scores(
        scores, "logit", groups=groups, lengths=lengths, check_ids=True, concepts=named
    )
    steps, cuts = find_steps(table), _cuts(thresholds, table)
    unit = 1 if steps.timed else step_seconds or 1
    values = steps.timeline.sort(table.values)

    parts = []
    for first, last in parallel.spans(len(cuts), 1 + PART_CELLS // max(1, len(values))):
        columns, *rest = _events(values[:, first:last], cuts[first:last], steps, merge_gap / unit)
        parts.append((columns + first, *rest))
    columns, rows, end, peaks = map(np.concatenate, zip(*parts, strict=True))
    kept = np.flatnonzero(end - steps.start[rows] >= min_duration / unit - _slack(end))
    kept = kept[np.argsort(rows[kept], kind="stable")]
    start, end = steps.start[rows[kept]], end[kept]
    if unit != 1:
        start, end = np.round(start * unit, TIME_DIGITS), np.round(end * unit, TIME_DIGITS)
    # As categories, videos with no event are still there for writers to give an empty file.
    return pd.DataFrame(
        {
            "video": pd.Categorical.from_codes(steps.videos[rows[kept]], steps.ids, validate=False),
            "concept": pd.Index(table.names or range(len(cuts))).take(columns[kept]),
            "start": start,
            "end": end,
            "score": peaks[kept],
        },
        copy=False,
    )


def _events(values: Matrix, cuts: Matrix, steps: StepTimes, merge_gap: float) -> tuple[Matrix, ...]:
    """Each event's column, first row, end and highest score."""
    active = np.zeros((values.shape[1], len(values) + 1), bool)  # a spare step parts the columns
    active[:, :-1] = (values >= cuts).T
    linked = np.zeros_like(active)
    linked[:, 1:-1] = active[:, 1:-1] & active[:, :-2] & steps.follows[1:]
    columns, firsts = np.divmod(np.flatnonzero(active & ~linked), active.shape[1])
    lasts = np.flatnonzero(active[:, :-1] & ~linked[:, 1:]) - columns * len(values)
    lengths = lasts - firsts + 1
    offsets = np.cumsum(lengths) - lengths
    peaks = np.maximum.reduceat(values.T[active[:, :-1]], offsets)

    # Where windows overlap, so may two runs of them, and then they are one event too.
    start, end, videos = steps.start[firsts], steps.end[lasts], steps.videos[firsts]
    opens = np.ones(len(firsts), bool)
    opens[1:] = (np.diff(columns) != 0) | (np.diff(videos) != 0)
    if steps.nest:
        end = np.maximum.reduceat(steps.end[ranges(firsts, lengths)], offsets)
        end = pd.Series(end).groupby(opens.cumsum()).cummax().to_numpy()
    opens[1:] |= start[1:] - end[:-1] > merge_gap + _slack(start[1:])
    heads = np.flatnonzero(opens)
    return columns[heads], firsts[heads], *(np.maximum.reduceat(x, heads) for x in (end, peaks))


def _slack(times: Matrix) -> Matrix:
    """How far off a difference of times may be, if they were once saved as float32."""
    return np.clip(2 * float(np.finfo(np.float32).eps) * abs(times), 1e-6, SAME_TIME)


def _cuts(thresholds: Any, table: Table) -> Matrix:
    """Each column's threshold, with a warning for those that have none or cannot reach it."""
    width = table.values.shape[1]
    names = names_or_numbers(table.names, width)
    wanted = table.names
    if isinstance(thresholds, Mapping):
        thresholds, wanted = pd.Series(thresholds, dtype=float), names
    given = np.asarray(THRESHOLD if thresholds is None else thresholds, np.float64)
    if given.ndim == 0:
        check_number("the threshold", float(given), -np.inf, np.inf)
        given = np.full(width, given)
    known = [str(name) for name in thresholds.index] if isinstance(thresholds, pd.Series) else None
    row = Table(given.reshape(1, -1), known)
    try:
        columns = tables.find_columns(row, wanted, width, "the scores")
    except ValueError as error:
        raise ValueError(f"thresholds: {error}") from None
    cuts = tables.take_columns(row.values, columns)[0]
    if lacking := [names[column] for column in np.flatnonzero(np.isnan(cuts))]:
        unused = set(known or ()) - set(names)
        warn(f"cut at {THRESHOLD}, for want of a threshold: {some_of(lacking, unused)}")
    if hopeless := [names[column] for column in np.flatnonzero(cuts == np.inf)]:
        warn(f"no events for {some_of(hopeless)}: no threshold reaches the precision asked for")
    # In the scores' own precision, so that a float32 score of 0.7 reaches a threshold of 0.7.
    with np.errstate(over="ignore"):
        return np.where(np.isnan(cuts), THRESHOLD, cuts).astype(table.values.dtype)
