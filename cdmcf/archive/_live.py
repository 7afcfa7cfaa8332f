"""A long recording under a model with a delay, which carries its state from batch to batch."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from cdmcf._core.arrays import Indices, Matrix
from cdmcf.archive._batch import Batch
from cdmcf.data.intervals import Intervals
from cdmcf.data.steps import find_steps
from cdmcf.data.tables import Matched, Table
from cdmcf.events.live import EventClock, StepTime
from cdmcf.models.estimator import Estimator
from cdmcf.models.stream import RawEvent, Stream

type Task = tuple[Batch, Path]


def in_turns(tasks: list[Task], estimator: Estimator | None) -> list[tuple[list[Task], Path]]:
    """Batches that one worker must take in order, and the last of their files."""
    turns: list[list[Task]] = []
    for batch, part in tasks:
        goes_on = batch.chunks is not None and batch.chunks[0, 0] < batch.chunks[0, 1]
        if not (goes_on and is_live(estimator)):
            turns.append([])
        turns[-1].append((batch, part))
    return [(turn, turn[-1][1]) for turn in turns]


def is_live(estimator: Estimator | None) -> bool:
    return estimator is not None and estimator._model.delay is not None


class Relay:
    """Takes the batches of a turn. Each comes laid out by `in_chunks`, and gives its own steps."""

    def __init__(self, estimator: Estimator) -> None:
        self._model = estimator._model
        self._stream, self._clock = Stream(self._model), EventClock(self._model)
        self._done = 0  # steps since the recording began, or was cut by a gap

    def refined(self, scores: Matched, chunks: Indices) -> Matrix:
        """On the table's rows and columns; those of the overlaps are not worked out."""
        results = np.zeros(scores.values.shape)
        for _, own, refined, *_ in self._run(scores, chunks):
            results[own] = refined
        return scores.unsorted(results)

    def events(self, scores: Matched, chunks: Indices, table: Table) -> Intervals:
        """Those that end in this batch. `table` has the scores on their own timeline."""
        steps, found = find_steps(table), []
        rows = steps.timeline.unsort(np.c_[steps.start, steps.end])
        times = pd.DataFrame(scores.timeline.sort(rows))
        for whole, _, _, changes, first_step in self._run(scores, chunks):
            near = times[whole]
            listed = np.c_[near[0].bfill(), near.ffill()].tolist()
            timed = self._clock.timed(changes, [*map(StepTime._make, listed)], first_step)
            found += [event for event in timed if event[2] is not None]
        column, start, end, score = np.array(found, float).reshape(-1, 4).T
        concept = column.astype(np.int64)
        concept = concept if scores.columns is None else scores.columns[concept]
        return Intervals(np.zeros_like(concept), concept, start, end, score).take(concept >= 0)

    def _run(
        self, scores: Matched, chunks: Indices
    ) -> Iterator[tuple[slice, slice, Matrix, list[RawEvent], int]]:
        """A chunk's steps with and without overlaps, its results, and the first step's number."""
        delay, stream = self._model.delay or 0, self._stream
        for at, (before, first, last, after) in zip(scores.timeline.starts, chunks, strict=False):
            whole = slice(at, at + after - before)
            own = slice(at + first - before, at + last - before)
            # An overlap is no shorter than the delay, so the chunk before took its first steps.
            taken = own.start + (delay if before < first else 0)
            refined = [stream.push(scores.values[taken : min(own.stop + delay, whole.stop)])]
            changes, first_step = stream._changes, self._done - (first - before)
            self._done += last - first
            if last == after:
                refined.append(stream.flush())
                changes, self._done = changes + stream._changes, 0
            yield whole, own, np.concatenate(refined), changes, first_step
