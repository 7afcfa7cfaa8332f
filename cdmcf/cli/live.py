"""`refine -` and `events -`: the rows of several videos, each answered as soon as it can be."""

import argparse
import io
import math
import sys
from collections import OrderedDict, deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import numpy as np

from cdmcf._core import native
from cdmcf._core.arrays import Matrix
from cdmcf._core.errors import blaming, some_of, warn
from cdmcf.cli import options
from cdmcf.data import tables
from cdmcf.data.intervals import EVENT_COLUMNS
from cdmcf.data.timelines import LEAST_HOPS, MOST_DROPPED, TIME_DIGITS, check_step_seconds
from cdmcf.events.live import EventClock, StepTime
from cdmcf.io.options import Options
from cdmcf.io.pipe import NAME, Row, RowReader, RowWriter
from cdmcf.models.estimator import Estimator
from cdmcf.models.refiner import Refiner
from cdmcf.models.stream import Stream

MOST_OPEN_VIDEOS = 1000
HOPS_KEPT = 32


def run(args: argparse.Namespace, estimator: Estimator | None, *, events: bool) -> int:
    """The exit status, which is 1 if a line was left out."""
    if len(args.scores) > 1 or args.scheduler or estimator is None:
        raise ValueError(
            "- reads rows live, and takes a --model from 'cdmcf fit --delay', but no other input "
            "and no --scheduler; to read a whole table, name its file"
        )
    model = estimator._model
    with blaming([args.model]):
        Stream(model)
    separator = _separator(args, events)
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="surrogateescape", newline=None)
    settings = Options(score_format=args.score_format, **options.reading(args))
    reader = RowReader(sys.stdin, settings, model.names or [], estimator.step_seconds_)
    pipe = _Pipe(estimator, reader, args.step, events, events and args.starts)
    if isinstance(estimator, Refiner) and not events:
        print(f"cdmcf: {estimator.status_}", file=sys.stderr)
    with _opened(args.output) as sink:
        return pipe.run(RowWriter(sink, separator))


def _separator(args: argparse.Namespace, events: bool) -> str:
    name = args.format or ("csv" if args.output == "-" else Path(args.output).suffix[1:].lower())
    if name not in ("csv", "tsv") or (name == "tsv" and events):
        raise ValueError("live results are CSV, or for scores TSV; give --format csv")
    return "," if name == "csv" else "\t"


@contextmanager
def _opened(path: str) -> Iterator[TextIO]:
    if path != "-":
        with open(path, "w", encoding="utf-8", newline="") as file:
            yield file
    else:
        yield sys.stdout


class _Video:
    def __init__(self, estimator: Estimator) -> None:
        model = estimator._model
        self.stream, self.clock = Stream(model), EventClock(model)
        self.waiting: deque[Row | None] = deque()  # None for a step that was missed
        reach = (model.delay or 0) + native.LIVE_LAG + MOST_DROPPED + 2
        self.times: deque[StepTime] = deque(maxlen=reach)
        self.steps = 0  # since the stream was last flushed
        self.lines = 0
        self.hops: deque[float] = deque(maxlen=HOPS_KEPT)
        self.latest: float | None = None


class _Pipe:
    def __init__(
        self,
        estimator: Estimator,
        reader: RowReader,
        step: float | None,
        events: bool,
        starts: bool,
    ) -> None:
        model, given = estimator._model, list(reader.concepts)
        self._estimator, self._reader = estimator, reader
        self._events, self._starts = events, starts
        with blaming([NAME]):
            header = tables.Table(np.empty((0, len(given))), given)
            tables.find_columns(header, model.names, model.width, "the model")
        self._is_logit = model.scale == "logit"
        self._names = model.names or given
        places = {name: place for place, name in enumerate(self._names)}
        if strangers := [name for name in given if name not in places]:
            warn(f"the model does not know {some_of(strangers, places)}: left out")
        self._known = [name for name in given if name in places]
        self._places = np.array([places[name] for name in self._known])
        self._columns = [reader.concepts[name] for name in self._known]
        self._unobserved = np.full((MOST_DROPPED + 1, len(self._names)), np.nan)
        self._unit = 1 if reader.is_timed else step or estimator.step_seconds_ or 1
        self._fitted_hop = estimator.step_seconds_ if reader.is_timed else None
        self._first_hops: list[float] = []
        self._videos: OrderedDict[str, _Video] = OrderedDict()

    def run(self, writer: RowWriter) -> int:
        self._writer, status = writer, 0
        if self._events:
            writer.header(EVENT_COLUMNS)
        else:
            writer.header(self._reader.keys, self._known)
        try:
            for text in self._reader:
                try:
                    self._take(self._reader.parse(text))
                except ValueError as error:  # one bad line must not stop a recorder
                    place, status = f"{NAME}, line {self._reader.line}", 1
                    print(f"cdmcf: error: {place}: {error}; left out", file=sys.stderr, flush=True)
                self._check_rhythm()
        finally:
            for name in list(self._videos):
                self._end(name, self._videos.pop(name))
        return status

    def _take(self, row: Row | None) -> None:
        if row is None:
            return
        if not row.cells:
            if row.video in self._videos:
                self._end(row.video, self._videos.pop(row.video))
            return
        video = self._open(row.video)
        start = video.lines if row.start is None else row.start
        video.lines += 1
        scores = self._scores(row)
        missed = 0 if video.latest is None else self._missed(video, start - video.latest, row)
        if missed > MOST_DROPPED:
            self._end(row.video, video)
            missed = 0
        steps = self._unobserved[: missed + 1].copy()
        steps[-1, self._places] = scores
        refined = video.stream.push(steps)
        if missed:
            video.times.extend([video.times[-1]._replace(next_start=start)] * missed)
        video.times.append(StepTime(start, start, start + 1 if row.end is None else row.end))
        video.waiting.extend([*[None] * missed, Row(row.video, start, row.end, [])])
        video.steps, video.latest = video.steps + len(steps), start
        self._answer(row.video, video, np.asarray(refined))

    def _open(self, name: str) -> _Video:
        if name not in self._videos:
            if len(self._videos) == MOST_OPEN_VIDEOS:
                warn(
                    f"past {MOST_OPEN_VIDEOS:,} open videos, the one that has been silent longest "
                    "is ended; to end a video, send a line with only its name"
                )
                self._end(*self._videos.popitem(last=False))
            self._videos[name] = _Video(self._estimator)
        self._videos.move_to_end(name)
        return self._videos[name]

    def _scores(self, row: Row) -> Matrix:
        """Checked here, so that a bad row cannot cut its video first."""
        scores = self._reader.scores(row, self._columns)
        is_logit = self._is_logit
        wrong = np.isinf(scores) if is_logit else (scores < 0) | (scores > 1)
        if np.count_nonzero(wrong):
            at, kind = int(wrong.argmax()), "finite score" if is_logit else "probability"
            raise ValueError(f"{scores[at]:g} in column {self._known[at]!r} is no {kind}")
        return scores

    def _missed(self, video: _Video, hop: float, row: Row) -> int:
        """How many steps would fit in a hop. A step is the model's, or else the usual one."""
        if hop <= 0:
            raise ValueError(
                f"it is no later than the last row of {row.video!r} (to start a video again, first "
                "send a line with only its name)"
            )
        if len(self._first_hops) < LEAST_HOPS:
            self._first_hops.append(hop)
        video.hops.append(hop)
        # The lower quartile, which neither holes nor a few early rows can move.
        usual = 1 if row.start is None else sorted(video.hops)[len(video.hops) // 4]
        steps = hop / (self._fitted_hop or usual)
        return max(0, math.ceil(min(steps - 1.5, MOST_DROPPED + 1)))

    def _check_rhythm(self) -> None:
        """Some hops may be holes, and a few rows early, so the nearest to the model's counts."""
        fitted, hops = self._fitted_hop, self._first_hops
        if fitted and len(hops) == LEAST_HOPS:
            check_step_seconds(fitted, min(max(fitted, min(hops)), max(hops)))

    def _end(self, name: str, video: _Video) -> None:
        self._answer(name, video, np.asarray(video.stream.flush()))
        video.times.clear()
        video.steps = 0

    def _answer(self, name: str, video: _Video, refined: Matrix) -> None:
        rows = [video.waiting.popleft() for _ in refined]
        if not self._events:
            width = len(self._reader.keys)
            ready = zip(rows, refined[:, self._places].tolist(), strict=True)
            self._writer.write([*row[:width], *scores] for row, scores in ready if row)  # type: ignore[list-item]
            return
        if not video.stream._changes:
            return
        first_step = video.steps - len(video.times)
        self._writer.write(
            [name, self._names[column], self._seconds(start), self._seconds(end), score]
            for column, start, end, score in video.clock.timed(
                video.stream._changes, video.times, first_step
            )
            if column in self._places and (self._starts or end is not None)
        )

    def _seconds(self, time: float | None) -> float | None:
        return time if time is None or self._unit == 1 else round(time * self._unit, TIME_DIGITS)
