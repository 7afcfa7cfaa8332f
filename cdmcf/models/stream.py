"""One video refined and decoded as its steps arrive."""

from collections.abc import Mapping
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
lazy import pandas as pd

from cdmcf._core import native, parallel
from cdmcf._core.arrays import Indices, Matrix
from cdmcf._core.errors import some_of, warn
from cdmcf._core.model_file import Model
from cdmcf.data import containers, tables, timelines
from cdmcf.data.tables import Data, Table
from cdmcf.models import decoder
lazy from cdmcf.data import frames

TIMES_KEPT = 32  # of the latest rows, which show the usual spacing

type RawEvent = tuple[int, int, int, float]  # a column, a first and a last step or -1, and a score


class Event(NamedTuple):
    """An event of a stream, which has just started or ended.

    Attributes
    ----------
    concept : str or int
        Its name if the model has names, or else its column.
    start, end : float
        Seconds from the video's start, by the model's `step_seconds_`; steps if it has none. `end`
        is None while the event goes on.
    score : float
        The confidence so far, from 0 to 1.
    """

    concept: str | int
    start: float
    end: float | None
    score: float


class Stream:
    """Refines one video as it arrives, in fixed memory. `Refiner.stream` makes one.

    Whatever the size of each push, the rows are those of `transform` on the whole video, and the
    events those of `cdmcf.find_events`.

    Examples
    --------
    >>> import cdmcf
    >>> scores = [[0.1]] * 20 + [[0.9]] * 20 + [[0.1]] * 20
    >>> stream = cdmcf.Refiner(delay=2).fit(scores, groups="single").stream()
    >>> for row in scores:
    ...     refined = stream.push(row)
    ...     for event in stream.events:
    ...         print(event.start, event.end)
    20.0 None
    20.0 40.0
    """

    def __init__(self, model: Model) -> None:
        if model.adapts and model.notes.get("options", {}).get("delay") is not None:
            raise ValueError(
                "the model has yet to adapt, and a stream has no scores to adapt to; call "
                "adapt(scores) with some like those to come, or give 'cdmcf fit' --scores"
            )
        if model.delay is None:
            raise ValueError(
                "the model needs whole videos; to stream, fit one to scores with a delay, such as "
                "Refiner(delay=8) or 'cdmcf fit --delay 8'"
            )
        self._model, self._step_seconds = model, model.notes.get("step_seconds")
        self._handle = native.Stream(
            model.handle, decoder.has_decoder(model), native.Run(parallel.chosen_isa())
        )
        self._lock = Lock()  # C works without the GIL
        self._changes: list[RawEvent] = []
        self._steps_given = 0
        self._names: list[str] | None = None  # of the results, once rows have come with names
        self._warned = False
        self._latest: Matrix | None = None  # the start and end of some rows, if they came with ids

    def push(self, rows: Data | Mapping[str, float]) -> Matrix | pd.DataFrame:
        """Take the next steps.

        Parameters
        ----------
        rows : array, tensor, data frame, Series or mapping
            One step's scores, or steps x concepts in time order. Concepts are matched to the
            model's by name if both have names. NaN was not observed, so a row of NaN stands for a
            step that was missed. So does a short hole in a frame's steps or seconds. If a score
            is not allowed, or the rows go back or skip more than 8 steps, no row is taken.

        Returns
        -------
        numpy.ndarray or pandas.DataFrame
            The steps that are now ready, which are all but the last `delay`, with the model's
            concepts in its order. Once rows have come with names, it is a frame that has them,
            and whose index counts the video's steps.

        Examples
        --------
        >>> import cdmcf
        >>> labels, videos = cdmcf.simulate.concept_labels(6, 50, 4, random_state=0)
        >>> scores = cdmcf.simulate.detector_scores(labels, 0.6, random_state=0)
        >>> stream = cdmcf.Refiner(delay=3).fit(scores, groups=videos).stream()
        >>> stream.push(scores[0]).shape, stream.push(scores[1:10]).shape
        ((0, 4), (7, 4))
        """
        with self._lock:
            self._changes = []
            if type(rows) is np.ndarray and rows.flags.aligned and 0 < rows.ndim < 3:
                try:
                    return self._take(rows if rows.ndim == 2 else rows[None])
                except TypeError, ValueError, BufferError:
                    pass  # C took nothing; the slow way converts the rows or says what is wrong
            table = _as_table(rows, self._model.scale)
            scores = self._in_order(table)
            latest, places = _placed(table.index, self._latest, self._step_seconds)
            refined = self._take(scores if places is None else _spread(scores, places))
            self._latest = latest
            return refined

    def flush(self) -> Matrix | pd.DataFrame:
        """End the video and its open events. The next push starts another video.

        Returns
        -------
        numpy.ndarray or pandas.DataFrame
            The steps that were held back, as from `push`.

        Examples
        --------
        >>> import cdmcf
        >>> labels, videos = cdmcf.simulate.concept_labels(6, 50, 4, random_state=0)
        >>> scores = cdmcf.simulate.detector_scores(labels, 0.6, random_state=0)
        >>> stream = cdmcf.Refiner(delay=3).fit(scores, groups=videos).stream()
        >>> len(stream.push(scores[:50])), len(stream.flush())
        (47, 3)
        """
        with self._lock:
            refined = np.empty((self._model.delay or 0, self._model.width))
            count, self._changes = self._handle.flush(refined)
            rest = self._labelled(refined[:count])
            self._steps_given, self._latest = 0, None
            return rest

    @property
    def events(self) -> list[Event]:
        """The events that started or ended in the latest `push` or `flush`, in that order."""
        names = self._names or self._model.names or range(self._model.width)
        length = float(self._step_seconds or 1)

        def seconds(step: int) -> float:
            return round(step * length, timelines.TIME_DIGITS)

        return [
            Event(names[column], seconds(first), None if last < 0 else seconds(last), score)
            for column, first, last, score in self._changes
        ]

    def _take(self, scores: Matrix) -> Matrix | pd.DataFrame:
        refined = np.empty(scores.shape)
        count, self._changes = self._handle.push(scores, refined)
        self._latest = None
        return self._labelled(refined[:count])

    def _labelled(self, refined: Matrix) -> Matrix | pd.DataFrame:
        first = self._steps_given
        self._steps_given += len(refined)
        if self._names is None:
            return refined
        steps = pd.RangeIndex(first, self._steps_given, name="step")
        return pd.DataFrame(refined, steps, self._names, copy=False)

    def _in_order(self, table: Table) -> Matrix:
        """The scores in the model's columns. One with no names takes those of the first rows."""
        names = self._model.names or self._names
        columns = tables.find_columns(table, names, self._model.width, "the model")
        if table.names is not None:
            self._names = names or table.names
            if columns is not None and not self._warned:
                known = set(self._names)
                if strangers := [name for name in table.names if name not in known]:
                    self._warned = True
                    warn(f"the model does not know {some_of(strangers, known)}: left out")
        return np.ascontiguousarray(
            tables.take_columns(table.values, columns, 0 if table.sparse else None)
        )


def _placed(
    index: pd.Index | None, latest: Matrix | None, step_seconds: float | None
) -> tuple[Matrix | None, Indices | None]:
    """The times to keep for the next push and, if rows were dropped, the step of each new one."""
    if index is None or not len(index):
        return None if index is None else latest, None
    names = ["start", "end"] if timelines.is_timed(index) else [frames.step_level(index) or ""]
    # Dates and their like have no seconds but from the first of a table.
    if not all(n in index.names and index.get_level_values(n).dtype.kind in "iuf" for n in names):
        return None, None
    times = np.array([frames.times(index, name) for name in names])
    n_known = latest.shape[1] if latest is not None and len(latest) == len(times) else 0
    times = np.hstack([latest, times]) if latest is not None and n_known else times
    if (np.diff(times[0]) <= 0).any():
        raise ValueError("the rows go back in time; sort them, or call flush() to start a video")
    videos = np.zeros(times.shape[1], np.int64)
    timeline = timelines.from_times(videos, times[0], times[1] if len(times) > 1 else None).filled
    if times.shape[1] > timelines.LEAST_HOPS:
        timelines.check_step_seconds(step_seconds, timeline.step_seconds)
    places = timeline.places
    if timeline.starts[-2] >= max(1, n_known if places is None else places[n_known]):
        raise ValueError(
            f"more than {timelines.MOST_DROPPED} steps are missing before a row; call flush() "
            "first to start a video there, or push a row of NaN for each"
        )
    if places is not None:
        places = places[n_known:] - (places[n_known - 1] + 1 if n_known else 0)
    return times[:, -TIMES_KEPT:], places


def _spread(scores: Matrix, places: Indices) -> Matrix:
    steps = np.full((places[-1] + 1, scores.shape[1]), np.nan, scores.dtype)
    steps[places] = scores
    return steps


def _as_table(rows: Any, scale: str) -> Table:
    if containers.is_a(rows, "xarray", "DataArray") and rows.ndim == 1:
        rows = rows.to_series()
    if isinstance(rows, Mapping) or containers.is_a(rows, "pandas", "Series"):
        rows = _from_names(rows)
    elif containers.depth(rows) == 1:
        rows = containers.array_of(rows, "scores")[None]
    table = tables.as_scores(rows, scale)
    videos: Any = table.row_groups
    if table.index is not None and "video" in table.index.names:
        videos = table.index.get_level_values("video")
    if videos is not None and len(set(videos)) > 1:
        raise ValueError("these rows are of several videos; make a stream for each")
    return table


def _from_names(cells: Any) -> Data:
    """A mapping or a Series of each concept's score, or of its scores at some steps."""
    keys = list(cells.keys())
    values = list(cells.values() if isinstance(cells, Mapping) else cells)
    if len(set(keys)) < len(keys):
        raise ValueError("a concept has two scores in this row; give each once")
    if all(isinstance(value, float | np.floating) for value in values):  # a frame is slow to make
        names = None if keys == list(range(len(keys))) else list(map(str, keys))
        return Table(np.array([values]), names)
    is_one_row = not any(map(np.ndim, values))
    return pd.DataFrame(dict(zip(keys, values, strict=True)), [0] if is_one_row else None)
