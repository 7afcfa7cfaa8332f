"""Raw, refined and true timelines of chosen videos, cut out and thinned for drawing."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cdmcf._core.arrays import Matrix
from cdmcf._core.errors import find_names
from cdmcf.data.columns import names_or_numbers
from cdmcf.data.common import common_part
from cdmcf.data.steps import find_steps
from cdmcf.data.tables import Data, Lengths, Table
from cdmcf.data.timelines import Groups
from cdmcf.metrics._precision import paired
from cdmcf.plot._outcomes import Outcomes, is_probability

CONCEPTS_SHOWN = 8
MOST_POINTS = 1000  # about one a pixel


class Track(NamedTuple):
    """One concept in one video."""

    concept: str
    times: Matrix  # the corners of the curves, with NaN at each gap
    raw: Matrix  # from 0 to 1
    refined: Matrix
    present: Matrix  # the start and length of each stretch
    unknown: Matrix
    events: dict[str, dict[str, Matrix]]  # before and after, by outcome, as stretches


class Tracks:
    """Scores and labels on the same rows and columns."""

    def __init__(
        self,
        raw: Data,
        refined: Data,
        labels: Data | None,
        groups: Groups,
        lengths: Lengths,
        events: pd.DataFrame | None = None,
    ) -> None:
        self.raw, self.refined = common_part(raw, refined, groups, lengths)
        scores = self.refined.values
        if not len(scores):
            raise ValueError("the scores have no rows, so there is nothing to show")
        self.labels = None if labels is None else paired(labels, self.refined)[0]
        self.steps = find_steps(self.refined)
        self.names = names_or_numbers(self.refined.names, scores.shape[1])
        self.is_scaled = [not is_probability(table) for table in (self.raw, self.refined)]
        self.outcomes = Outcomes(self.raw, self.refined, self.labels, events)

    def choose_videos(self, wanted: Sequence[Any] | None, count: int) -> list[int]:
        """The numbers of those videos, or of the `count` with the most positives, or steps."""
        if wanted is not None:
            return find_names(wanted, [str(video) for video in self.steps.ids], "video")
        positives = None
        if self.labels is not None:
            positives = self.steps.timeline.sort(np.count_nonzero(self.labels > 0, axis=1))
        sizes = np.bincount(self.steps.videos, positives)
        return np.argsort(-sizes, kind="stable")[:count].tolist()

    def of_video(self, video: int, concepts: Sequence[str] | None) -> list[Track]:
        """The tracks of those concepts, or of the commonest and then the highest scoring."""
        steps = self.steps
        places = np.flatnonzero(steps.videos == video)
        rows = places if steps.timeline.order is None else steps.timeline.order[places]
        refined = self.refined.values[rows]
        labels = np.zeros(refined.shape, np.int8) if self.labels is None else self.labels[rows]
        if concepts is None:
            keys = -np.fmax.reduce(refined), -np.count_nonzero(labels > 0, axis=0)
            columns = np.lexsort(keys)[:CONCEPTS_SHOWN].tolist()
        else:
            columns = find_names(concepts, self.names, "concept")

        # In a long video, each point stands for the highest of the steps in one slice of time.
        start, end, follows = steps.start[places], steps.end[places], steps.follows[places]
        end = np.where(np.append(follows[1:], False), np.append(start[1:], 0), end)
        firsts = np.arange(len(rows))
        if len(rows) > MOST_POINTS:
            slices = np.linspace(start[0], start[-1], MOST_POINTS)
            firsts = np.unique(np.searchsorted(start, slices))
        start, end, follows = start[firsts], np.maximum.reduceat(end, firsts), follows[firsts]
        gaps = 2 * np.flatnonzero(~follows)

        def curve(table: Table, column: int) -> Matrix:
            scores = table.values[:, column]
            heights = np.fmax.reduceat(scores[rows], firsts).astype(np.float64)
            if self.is_scaled[table is self.refined]:
                # Halves cannot overflow.
                least, most = float(np.fmin.reduce(scores)) / 2, float(np.fmax.reduce(scores)) / 2
                heights = (heights / 2 - least) / (most - least or 1)
            return np.insert(heights.repeat(2), gaps, np.nan)

        def stretches(marked: Matrix) -> Matrix:
            linked = marked & np.roll(marked, 1) & follows
            begins = start[marked & ~linked]
            return np.column_stack((begins, end[marked & ~np.roll(linked, -1)] - begins))

        times = np.insert(np.column_stack((start, end)).ravel(), gaps, np.nan)
        return [
            Track(
                self.names[column],
                times,
                curve(self.raw, column),
                curve(self.refined, column),
                stretches(truth == 1),
                stretches(truth == -1),
                self.outcomes.of_track(video, column),
            )
            for column, truth in zip(
                columns, np.maximum.reduceat(labels[:, columns], firsts).T, strict=True
            )
        ]
