"""Found events set against true ones."""

from dataclasses import dataclass
from typing import get_args

import numpy as np
import pandas as pd
lazy from scipy.sparse import csr_matrix
lazy from scipy.sparse.csgraph import maximum_bipartite_matching

from cdmcf._core.arrays import Indices, Matrix
from cdmcf._core.errors import check_choice, check_number, some_of, warn
from cdmcf.data import tables
from cdmcf.data.intervals import Intervals, checked_events, slack
from cdmcf.data.runs import find_runs
from cdmcf.data.steps import find_steps
from cdmcf.data.tables import Data, Lengths
from cdmcf.data.timelines import Groups, ranges
from cdmcf.metrics.matching import SLACK, Match, collar_rule, overlap_rule


@dataclass(frozen=True)
class Reference:
    """The true events, and what is not known."""

    events: Intervals
    unknown: Intervals
    videos: pd.Index  # as text
    concepts: pd.Index
    has_one_class_a_step: bool = False  # a table's steps, which may lie apart

    @classmethod
    def of(
        cls, labels: Data, groups: Groups = None, lengths: Lengths = None, unit: float | None = None
    ) -> Reference:
        headings = getattr(labels, "column_names", getattr(labels, "columns", ()))
        if {"concept", "start", "end"} <= set(headings):
            listed = checked_events(labels, "the labels")
            videos, concepts = _distinct(listed["video"]), pd.Index(listed["concept"].unique())
            concepts = concepts[np.argsort(concepts.astype(str))]
            events = _numbered(listed, videos, concepts).merged()
            return cls(events, events.take(np.arange(0)), videos, concepts)
        table = tables.as_labels(labels, groups=groups, lengths=lengths)
        steps = find_steps(table)
        values, scale = steps.timeline.sort(table.values), 1 if steps.timed else unit or 1

        def marked(cells: Matrix) -> Intervals:
            runs = find_runs(cells, steps.timeline.starts)
            found = Intervals.of_runs(runs, np.ones(len(runs.column)), steps).merged()
            return found._replace(start=found.start * scale, end=found.end * scale)

        concepts = pd.Index(table.names or range(values.shape[1]))
        counts = np.count_nonzero(values > 0, axis=1)[(values >= 0).all(axis=1)]
        are_apart = not (steps.end[:-1] > steps.start[1:] + SLACK)[steps.follows[1:]].any()
        is_one_hot = len(concepts) > 1 and len(counts) > 0 and bool((counts == 1).all())
        videos = steps.ids.astype(str)
        return cls(
            marked(values > 0), marked(values < 0), videos, concepts, is_one_hot and are_apart
        )

    def judged(self, events: pd.DataFrame, what: str = "the events") -> Intervals:
        """The events that the labels can judge."""
        events = checked_events(events, what)
        found = _numbered(events, self.videos, self.concepts)
        listed, strangers = _distinct(events["video"]), found.concept < 0
        if len(events) and (found.video < 0).all():
            raise ValueError(
                f"no video of {what} has labels: they have {some_of(list(listed))} and the labels "
                f"{some_of(list(self.videos))}; give both the same ids"
            )
        if unlabelled := list(listed.difference(self.videos, sort=False)):
            warn(f"left out {len(unlabelled):,} videos with no labels: {some_of(unlabelled)}")
        if names := list(dict.fromkeys(events["concept"][strangers].astype(str))):
            known = list(self.concepts.astype(str))
            warn(f"left out the events of {some_of(names, known)}, which the labels never name")
        found = found.take((found.video >= 0) & ~strangers).merged()
        own, _, shared = self.overlaps(found, self.unknown)
        return found.take(np.bincount(own, shared, len(found.video)) <= found.lengths / 2)

    def near(self, one: Intervals, other: Intervals, reach: float) -> tuple[Indices, Indices]:
        """The pairs of a concept and a video that are at most `reach` apart. `other` is merged."""

        def placed(events: Intervals, times: Matrix) -> Matrix:
            # Complex numbers sort by their real parts first, so one search serves all tracks.
            return events.concept * len(self.videos) + events.video + 1j * times

        first = placed(other, other.end).searchsorted(placed(one, one.start - reach))
        last = placed(other, other.start).searchsorted(placed(one, one.end + reach), "right")
        return np.arange(len(first)).repeat(last - first), ranges(first, last - first)

    def overlaps(self, one: Intervals, other: Intervals) -> tuple[Indices, Indices, Matrix]:
        """The pairs that meet, and the time that each shares."""
        own, theirs = self.near(one, other, 0)
        end = np.minimum(one.end[own], other.end[theirs])
        return own, theirs, end - np.maximum(one.start[own], other.start[theirs])

    def matched(self, found: Intervals, match: Match, limit: float) -> Indices:
        """For each found event, the true one that it is paired with, or -1. None pairs twice."""
        check_choice("match", match, get_args(Match.__value__))
        check_number(match, limit, 0, 1 if match == "overlap" else 1e9)
        true, rule = self.events, overlap_rule if match == "overlap" else collar_rule
        own, theirs = self.near(found, true, 0 if match == "overlap" else limit + SLACK)
        fits = rule(found.start[own], found.end[own], true.start[theirs], true.end[theirs], limit)
        if not fits.any():
            return np.full(len(found.video), -1)
        shape = len(found.video), len(true.video)
        graph = csr_matrix((fits[fits], (own[fits], theirs[fits])), shape)
        return maximum_bipartite_matching(graph, "column").astype(np.int64)

    @property
    def is_exclusive(self) -> bool:
        """Whether segments of several classes follow each other, with hardly a gap or overlap."""
        events = self.events.in_time_order()
        within = np.diff(events.video) == 0
        misfits = abs(events.start[1:] - events.end[:-1])
        misfits = np.where(misfits > slack(events.end[:-1]), misfits, 0)[within].sum()
        unknown = self.unknown.lengths.sum() / len(self.concepts)
        fits = self.has_one_class_a_step or misfits - unknown < 0.02 * events.lengths.sum()
        return bool(within.any() and fits)


def _distinct(videos: pd.Series) -> pd.Index:
    return pd.Index(videos.astype("category").cat.categories).astype(str)


def _numbered(events: pd.DataFrame, videos: pd.Index, concepts: pd.Index) -> Intervals:
    """Names are matched as text, as a file gives them. One that is not known becomes -1."""

    def places(name: str, known: pd.Index) -> Indices:
        codes, distinct = pd.factorize(events[name])
        return np.append(known.astype(str).get_indexer(pd.Index(distinct).astype(str)), -1)[codes]

    start, end = (events[name].to_numpy(float) for name in ("start", "end"))
    return Intervals(
        places("video", videos), places("concept", concepts), start, end, np.ones(len(start))
    )
