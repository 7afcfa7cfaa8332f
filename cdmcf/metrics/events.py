"""How well events and segments agree with the labels."""

from typing import Any

import numpy as np
lazy import pandas as pd
lazy from scipy.sparse import csr_matrix

from cdmcf._core.arrays import FloatSeries, Indices, Matrix
from cdmcf._core.errors import check_number
from cdmcf.data.tables import Data, Lengths
from cdmcf.data.timelines import Groups
from cdmcf.metrics._comparison import MOST_BUNDLES, Comparison, _draws, _margins, _summed_up, _table
from cdmcf.metrics.matching import SLACK, Match
lazy from cdmcf.data.intervals import Intervals
lazy from cdmcf.metrics.judging import Reference

SEGMENT_OVERLAPS = (10, 25, 50)  # percent


def evaluate_events(
    labels: Data,
    events: pd.DataFrame,
    *,
    match: Match = "overlap",
    overlap: float = 0.5,
    collar: float = 0.2,
    groups: Groups = None,
    lengths: Lengths = None,
    step_seconds: float | None = None,
) -> pd.DataFrame:
    """Count the true events that were found, and the found events that are true.

    Parameters
    ----------
    labels : pandas.DataFrame of events, or a table of labels
        The true events, as `cdmcf.read_events` gives them, or steps x concepts. Events of a concept
        that touch are one, here and in `events`.
    events : pandas.DataFrame
        The columns video, concept, start and end. Those in videos with no labels, or mostly in
        steps whose labels are unknown, are left out.
    match : {"overlap", "collar"}, default "overlap"
        The rule by which a found event may be paired with a true one. None is paired twice.
    overlap : float, default 0.5
        For "overlap", the intersection over union that a pair must exceed.
    collar : float, default 0.2
        For "collar", the seconds by which starts may differ. Ends may differ by that, or by a
        fifth of the true event's length.
    groups, lengths, step_seconds : optional
        For a table of labels, as in `cdmcf.find_events`.

    Returns
    -------
    pandas.DataFrame
        A row for each concept: how many events are true, found and matched, then the precision,
        recall and f1. Recall and f1 are NaN for a concept with no true event.

    Examples
    --------
    >>> import cdmcf
    >>> events = cdmcf.find_events([[0.9], [0.8], [0.1], [0.7]], groups="single")
    >>> table = cdmcf.metrics.evaluate_events([[1], [1], [0], [0]], events, groups="single")
    >>> table.loc[0, ["precision", "recall"]].tolist()
    [0.5, 1.0]
    """
    reference = _reference(labels, groups, lengths, step_seconds)
    limit = overlap if match == "overlap" else collar
    return event_table(reference, reference.judged(events), match, limit)


def compare_events(
    labels: Data,
    before: pd.DataFrame,
    after: pd.DataFrame,
    *,
    match: Match = "overlap",
    overlap: float = 0.5,
    collar: float = 0.2,
    groups: Groups = None,
    lengths: Lengths = None,
    step_seconds: float | None = None,
    confidence: float = 0.95,
    random_state: int | None = 0,
) -> Comparison:
    """Measure the gain in event F1, with intervals from resampling videos.

    Parameters
    ----------
    labels, match, overlap, collar, groups, lengths, step_seconds
        As in `evaluate_events`.
    before, after : pandas.DataFrame
        Two lists of events.
    confidence, random_state
        As in `compare`.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import cdmcf
    >>> labels, videos = cdmcf.simulate.concept_labels(12, 100, 4, random_state=0)
    >>> scores = cdmcf.simulate.detector_scores(labels, 0.6, random_state=0)
    >>> model = cdmcf.Refiner().fit(scores, labels, groups=videos)
    >>> cut, decoded = (cdmcf.find_events(scores, model=m, groups=videos) for m in (None, model))
    >>> cdmcf.metrics.compare_events(labels, cut, decoded, groups=videos).mean.gain > 0
    True
    """
    reference = _reference(labels, groups, lengths, step_seconds)
    pair = reference.judged(before, "the events before"), reference.judged(after)
    limit = overlap if match == "overlap" else collar
    return event_comparison(reference, *pair, match, limit, confidence, random_state)


def evaluate_segments(
    labels: Data,
    events: pd.DataFrame,
    *,
    groups: Groups = None,
    lengths: Lengths = None,
    step_seconds: float | None = None,
) -> FloatSeries:
    """Measure segments of one class a step, as Lea et al. do for action segmentation.

    Parameters
    ----------
    labels, events, groups, lengths, step_seconds
        As in `evaluate_events`. The labels may be one class a step. No class is background.

    Returns
    -------
    pandas.Series
        From 0 to 1: the `accuracy`, which is the share of the labelled time with only the right
        class; the `edit` score of the order of the classes, averaged over videos; and `f1_10`,
        `f1_25` and `f1_50`, over all segments at those percentages of intersection over union.

    Examples
    --------
    >>> import cdmcf
    >>> events = cdmcf.find_events([[1, 0], [1, 0], [1, 0], [0, 1]], groups="single")
    >>> cdmcf.metrics.evaluate_segments([0, 0, 1, 1], events, groups="single").tolist()
    [0.75, 1.0, 1.0, 1.0, 1.0]
    """
    reference = _reference(labels, groups, lengths, step_seconds)
    return segment_figures(reference, reference.judged(events))


def _reference(labels: Data, groups: Groups, lengths: Lengths, unit: float | None) -> Reference:
    return Reference.of(labels, groups, lengths, unit)


def _sides(reference: Reference, found: Intervals, match: Match, limit: float) -> list[Intervals]:
    """The true events, the found ones, and those of them that are matched."""
    if not len(reference.events.video):
        raise ValueError("the labels have no event, so there is no F1")
    return [reference.events, found, found.take(reference.matched(found, match, limit) >= 0)]


def _f1(true: Matrix, found: Matrix, matched: Matrix) -> Matrix:
    return 2 * matched / np.where(true > 0, true + found, np.nan)


def event_table(reference: Reference, found: Intervals, match: Match, limit: float) -> pd.DataFrame:
    sides, width = _sides(reference, found, match, limit), len(reference.concepts)
    true, listed, matched = (np.bincount(side.concept, minlength=width) for side in sides)
    table = pd.DataFrame({"true": true, "found": listed, "matched": matched})
    return table.assign(
        precision=table["matched"] / listed,
        recall=table["matched"] / true,
        f1=_f1(true, listed, matched),
    ).set_axis(reference.concepts.rename("concept"))


def event_comparison(
    reference: Reference,
    before: Intervals,
    after: Intervals,
    match: Match,
    limit: float,
    confidence: float = 0.95,
    random_state: int | None = 0,
) -> Comparison:
    check_number("confidence", confidence, 0.5, 0.999)
    rng, n_videos = np.random.default_rng(random_state), len(reference.videos)
    bundles = rng.permutation(n_videos) % MOST_BUNDLES
    draws = _draws(min(n_videos, MOST_BUNDLES), rng)

    def counts(events: Intervals) -> Any:
        cells = np.ones(len(events.video)), (events.concept, bundles[events.video])
        return csr_matrix(cells, (len(reference.concepts), len(draws)))

    old, new = (
        _f1(*(counts(side) @ draws for side in _sides(reference, found, match, limit)))
        for found in (before, after)
    )
    table = _table(old[:, 0], new[:, 0], reference.concepts.tolist(), "concept")
    gain, gains = (new - old)[:, :1], (new - old)[:, 1:]
    spread = np.asarray((counts(reference.events) > 0).sum(axis=1)).ravel() > 1
    table.loc[spread, ["low", "high"]] = gain[spread] + _margins(
        gains[spread], len(draws), confidence
    )
    drawn = np.isfinite(gains).sum(axis=0)
    means = np.nansum(gains, axis=0) / np.where(drawn, drawn, np.nan)
    return _summed_up(table, means, n_videos, "video", f"{match} F1", confidence)


def segment_figures(reference: Reference, found: Intervals) -> FloatSeries:
    true = reference.events
    if not true.lengths.sum():
        raise ValueError("the labels have no segment, so there is nothing to measure")
    right = reference.overlaps(_alone(found), true)[2].sum()
    figures = {"accuracy": right / true.lengths.sum(), "edit": _mean_edit_score(true, found)}

    # Each found segment claims the true one of its class that it overlaps most.
    own, theirs, shared = reference.overlaps(found, true)
    ratios = shared / np.maximum(found.lengths[own] + true.lengths[theirs] - shared, SLACK)
    order = np.lexsort((-ratios, own))
    best = order[np.unique(own[order], return_index=True)[1]]
    for percent in SEGMENT_OVERLAPS:
        hits = len(np.unique(theirs[best][ratios[best] >= percent / 100 - SLACK]))
        figures[f"f1_{percent}"] = 2 * hits / (len(true.video) + len(found.video))
    return pd.Series(figures)


def _alone(events: Intervals) -> Intervals:
    """The parts of the events during which there is no other."""
    times = np.concatenate([events.video + 1j * edge for edge in (events.start, events.end)])
    order, ones = np.argsort(times, kind="stable"), np.ones_like(events.concept)
    open_events = np.cumsum(np.append(ones, -ones)[order])
    concepts = np.cumsum(np.append(events.concept, -events.concept)[order])
    at, times = np.flatnonzero(open_events == 1), times[order]
    videos = times[at].real.astype(np.int64)
    return type(events)(videos, concepts[at], times[at].imag, times[at + 1].imag, np.ones(len(at)))


def _mean_edit_score(true: Intervals, found: Intervals) -> float:
    videos = np.unique(true.video)

    def orders(events: Intervals) -> list[Indices]:
        events = events.in_time_order()
        edges = (events.video.searchsorted(videos + after) for after in (0, 1))
        return [events.concept[first:last] for first, last in zip(*edges, strict=True)]

    pairs = zip(orders(true), orders(found), strict=True)
    return float(np.mean([1 - edit_distance(a, b) / max(len(a), len(b)) for a, b in pairs]))


def edit_distance(one: Indices, other: Indices) -> int:
    """Levenshtein's distance by Myers's method, with a bit for each item of `one`."""
    masks = {
        item: int.from_bytes(np.packbits(one == item, bitorder="little").tobytes(), "little")
        for item in np.unique(one).tolist()
    }
    whole = (1 << len(one)) - 1
    rises, falls = whole, 0  # where a cell of the table's column is above or below the one over it
    for item in other.tolist():
        equal = masks.get(item, 0) | falls
        level = (((equal & rises) + rises) ^ rises) | equal  # with the cell up and to the left
        more, less = (falls | ~(level | rises)) << 1 | 1, (level & rises) << 1
        rises, falls = (less | ~(level | more)) & whole, more & level & whole
    return len(other) + rises.bit_count() - falls.bit_count()
