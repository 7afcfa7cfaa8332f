"""Scores turned into events: what happens in which video, and when."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cdmcf._core import parallel
from cdmcf._core.arrays import FloatSeries, Indices, Matrix
from cdmcf._core.errors import check_number, some_of, warn
from cdmcf._core.model_file import Model
from cdmcf.data import tables
from cdmcf.data.columns import names_or_numbers
from cdmcf.data.intervals import Intervals
from cdmcf.data.runs import Runs, find_runs
from cdmcf.data.steps import find_steps
from cdmcf.data.tables import Data, Lengths, Matched, Table
from cdmcf.data.timelines import Groups
from cdmcf.events.timing import FoundEvents, Tidying
from cdmcf.models import decoder
lazy from cdmcf.models.estimator import Estimator

THRESHOLD = 0.5
PART_CELLS = 1 << 21

type ScoredRuns = tuple[Runs, Matrix]


def find_events(
    scores: Data,
    thresholds: ArrayLike | Mapping[str, float] | FloatSeries | None = None,
    *,
    model: Estimator | None = None,
    groups: Groups = None,
    lengths: Lengths = None,
    min_duration: float = 0,
    merge_gap: float = 0,
    step_seconds: float | None = None,
    assume_raw: bool = False,
) -> pd.DataFrame:
    """List what happens when, with a model's decoder or with a plain cut.

    Parameters
    ----------
    scores : array, tensor, data frame or list of them
        Steps x concepts. With a `model`, the detector's own scores, and not refined ones.
    thresholds : float, or one for each concept by name or in order, optional
        An event is then a run of steps that score this or more, after `model` has refined them.
        With no model, and where a concept has none, it is 0.5.
    model : estimator, optional
        A `Refiner` decodes the events. The paper's methods, and models saved by version 0.1, cut
        their refined scores at their `thresholds_`.
    groups, lengths : optional
        As in `Refiner.fit`.
    merge_gap : float, default 0
        Joins events of a concept that are at most this many seconds apart.
    min_duration : float, default 0
        Then drops those that are shorter than this many seconds. With one class a step, the
        segment before takes their time.
    step_seconds : float, optional
        For a table with no times, step k lasts from k to k + 1 of these. By default it is the
        model's, or else 1.
    assume_raw : bool, default False
        Go on even if the scores look like the model's own output.

    Returns
    -------
    pandas.DataFrame
        The columns video, concept, start, end and score, in order of video, start and concept.
        The score of a decoded event is its confidence, and that of a cut one its highest score.

    Examples
    --------
    >>> import cdmcf
    >>> cdmcf.find_events([[0.1], [0.8], [0.9], [0.2]], groups="single")
      video  concept  start  end  score
    0     0        0    1.0  3.0    0.9
    >>> labels, videos = cdmcf.simulate.concept_labels(6, 50, 4, random_state=0)
    >>> scores = cdmcf.simulate.detector_scores(labels, 0.6, random_state=0)
    >>> model = cdmcf.Refiner().fit(scores, labels, groups=videos)
    >>> events = cdmcf.find_events(scores, model=model, groups=videos)
    >>> sure = events[events["score"] > 0.5]
    """
    if hasattr(thresholds, "predict"):
        raise TypeError("the second argument is for thresholds; pass a model as model=")
    tidying = Tidying(min_duration, merge_gap, step_seconds)
    found = locate(scores, thresholds, model, groups, lengths, assume_raw=assume_raw)
    return found.listed(tidying, None if model is None else model.step_seconds_)


def locate(
    scores: Data,
    thresholds: Any,
    model: Estimator | None,
    groups: Groups = None,
    lengths: Lengths = None,
    *,
    assume_raw: bool = False,
) -> FoundEvents:
    """`find_events`, before the events are joined and sifted."""
    if model is not None:
        fixed, matched = model._prepare(scores, groups, lengths)
        if not assume_raw:
            refuse_own_output(fixed, matched)
        if thresholds is None and decoder.has_decoder(fixed):
            return _decoded(fixed, matched, model.n_jobs)
        scores, groups, lengths = model._refine_matched(fixed, matched), None, None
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
    found = _cut(table, np.arange(table.values.shape[1]), _cuts(thresholds, table))
    return _timed(*found, table, tiles=False)


def refuse_own_output(model: Model, scores: Matched) -> None:
    if decoder.is_own_output(model, scores.values, scores.timeline.starts):
        raise ValueError(
            "these scores look like the model's own output, and would be refined twice; give the "
            "raw scores, or if these are raw, add --assume-raw (assume_raw=True)"
        )


def _decoded(model: Model, scores: Matched, n_jobs: int | None) -> FoundEvents:
    """The events of the model's decoder. Concepts that it does not know are cut at 0.5."""
    table, timeline = scores.table, scores.timeline
    runs, confidences = decoder.decode(model, scores.values, timeline.starts, n_jobs)
    if (thresholds := model.noted("thresholds", model.width)) is not None:
        _warn_of_hopeless(thresholds, names_or_numbers(model.names, model.width))
    stretches = timeline.starts.searchsorted(runs.first, "right")
    if timeline.places is not None and timeline.order is not None:
        rows_before = np.append(0, np.cumsum(timeline.order >= 0))  # dropped steps have no row
        runs = Runs(runs.column, rows_before[runs.first], rows_before[runs.last])
    columns = np.arange(model.width) if scores.columns is None else scores.columns
    runs = runs._replace(column=columns[runs.column])
    kept = (runs.column >= 0) & (runs.lengths > 0)
    found = runs.take(kept), confidences[kept]
    strangers = np.setdiff1d(np.arange(table.values.shape[1]), columns)
    tiles = decoder.is_tiling(model)
    if len(strangers) and not tiles:
        found = _joined([found, _cut(table, strangers, np.full(len(strangers), THRESHOLD))])
    timed = _timed(*found, table, tiles=tiles)
    if tiles:
        # Windows may overlap or lie apart, but a segment ends where the next one starts.
        events = timed.events
        end, following = events.end[:-1], events.start[1:]
        overlaps = (np.diff(events.video) == 0) & (end > following)
        end[:] = np.where((np.diff(stretches[kept]) == 0) | overlaps, following, end)
    return timed


def _timed(runs: Runs, scores: Matrix, table: Table, *, tiles: bool) -> FoundEvents:
    steps, concepts = find_steps(table), pd.Index(table.names or range(table.values.shape[1]))
    return FoundEvents(
        Intervals.of_runs(runs, scores, steps), steps.ids, concepts, steps.timed, tiles
    )


def _cut(table: Table, columns: Indices, cuts: Matrix) -> ScoredRuns:
    """The runs that reach the cuts in some columns, and the highest score of each."""
    values, parts = table.timeline.sort(table.values), []
    for first, last in parallel.spans(len(columns), 1 + PART_CELLS // max(1, len(values))):
        is_whole = len(columns) == values.shape[1]
        part = values[:, first:last] if is_whole else values[:, columns[first:last]]
        active = part >= cuts[first:last]
        runs = find_runs(active, table.timeline.starts)
        peaks = np.maximum.reduceat(part.T[active.T], np.cumsum(runs.lengths) - runs.lengths)
        parts.append((runs._replace(column=columns[first + runs.column]), peaks))
    return _joined(parts)


def _joined(parts: list[ScoredRuns]) -> ScoredRuns:
    runs, scores = zip(*parts, strict=True)
    return Runs(*map(np.concatenate, zip(*runs, strict=True))), np.concatenate(scores)


def _warn_of_hopeless(cuts: Matrix, names: list[str]) -> None:
    if hopeless := [names[column] for column in np.flatnonzero(cuts == np.inf)]:
        warn(f"no events for {some_of(hopeless)}: no threshold reaches the precision asked for")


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
    _warn_of_hopeless(cuts, names)
    # In the scores' own precision, so that a float32 score of 0.7 reaches a threshold of 0.7.
    with np.errstate(over="ignore"):
        return np.where(np.isnan(cuts), THRESHOLD, cuts).astype(table.values.dtype)
