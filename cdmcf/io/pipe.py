"""A wide table of scores that is read, and any table that is written, one line at a time."""

import csv
import math
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np
import pyarrow as pa

from cdmcf._core.arrays import Matrix
from cdmcf._core.errors import some_of
from cdmcf.data.timelines import TIME_DIGITS
from cdmcf.io import formats
from cdmcf.io._escape import escape_cell, escape_heading, unescape_cell, unescape_heading
from cdmcf.io._headings import ID_LIKE, PLACE_LIKE, plain
from cdmcf.io._parsing.columns import Columns
from cdmcf.io._sheets.delimited import BLOCK
from cdmcf.io._sheets.header import BLANK, TITLE_LINES
from cdmcf.io._sheets.sheet import CLOCK, MISSING, Sheet, clock_seconds
from cdmcf.io._writing.text import quoted
from cdmcf.io.options import Options

NAME = "standard input"
ONLY_VIDEO = "stdin"
_MISSING = frozenset(MISSING)


class Row(NamedTuple):
    """A step, or with no `cells` the end of a video."""

    video: str
    start: float | None  # in seconds or as a step's number; None if the table has neither
    end: float | None  # None unless they are seconds
    cells: list[str]


class RowReader:
    """Reads the header at once. `concepts` are a model's, and `step_seconds` is too."""

    def __init__(
        self, source: TextIO, options: Options, concepts: list[str], step_seconds: float | None
    ) -> None:
        self._source, self._step = source, options.step
        self._length = options.step or step_seconds
        self.line = 0
        self._find_header(options, concepts)
        columns = _recognise(self._headings, options, concepts)
        self.concepts, self._roles = columns.concepts, columns.roles
        self._videos = [self._roles["video"]] if "video" in self._roles else []
        if len(parts := options.named.get("video", [])) > 1:
            named = [plain(heading) for heading in self._headings]
            self._videos = [named.index(plain(part)) for part in parts if plain(part) in named]
        self._times = [role for role in ("start", "end", "duration") if role in self._roles]
        if "step" in self._roles or self._times == ["duration"]:
            self._times = []
        if len(self._times) == 1 and not self._length:
            raise ValueError(f"{NAME} does not show how long a step is; give --step SECONDS")
        self.is_timed = bool(self._times or (self._step and "step" in self._roles))
        self.keys = ["video", "start", "end"] if self.is_timed else ["video", "step"]

    def __iter__(self) -> Iterator[str]:
        """Each line that is not blank, as soon as it is whole."""
        while text := self._source.readline(BLOCK):
            self.line += 1
            if len(text) == BLOCK:
                raise ValueError(f"{NAME}, line {self.line} is past the limit of {BLOCK >> 20} MB")
            if text.strip(BLANK):
                yield text

    def parse(self, text: str) -> Row | None:
        """None for a repeated header. An error does not name the line."""
        cells, width = self._split(text, self._separator), len(self._headings)
        if cells == self._headings:
            return None
        has_place = self._times or "step" in self._roles
        ends = (
            bool(has_place or len(cells) < width)
            and len(cells) - cells.count("") == len(self._videos)
            and all(column < len(cells) and cells[column] for column in self._videos)
        )
        if not ends and (len(cells) < width or any(cells[width:])):
            raise ValueError(f"{len(cells)} fields where {width} are expected")
        video = "/".join(cells[c] for c in self._videos).strip("/" * (len(self._videos) > 1))
        if self._videos and not video:
            raise ValueError("it names no video")
        if ends:
            return Row(video, None, None, [])
        return Row(video or ONLY_VIDEO, *self._place(cells), cells)

    def scores(self, row: Row, columns: list[int]) -> Matrix:
        try:
            return np.array([float(row.cells[column]) for column in columns])
        except ValueError:
            return np.array([self._number(row.cells, column) for column in columns])

    def _find_header(self, options: Options, concepts: list[str]) -> None:
        """The first line that names a concept or a key. Lines to come cannot be waited for."""
        keys, names = formats.expected("score", options).keys, set(concepts)
        for text in self:
            splits = {mark: self._split(text, mark) for mark in ",\t;|"}
            self._separator = max(splits, key=lambda mark: len(splits[mark]))
            cells = self._headings = splits[self._separator]
            known = sum(unescape_heading(cell) in names or plain(cell) in keys for cell in cells)
            if known and (sum(map(bool, cells)) > 1 or cells == concepts):
                while not cells[-1]:
                    cells.pop()
                return
            if self.line > TITLE_LINES:
                break
        raise ValueError(
            f"{NAME} has no header; start it with a line that names the columns, such as "
            f"video,step,{','.join(concepts[:2] or ['car', 'road'])}"
        )

    @staticmethod
    def _split(text: str, separator: str) -> list[str]:
        try:
            text.encode()
            cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
        except UnicodeError:
            raise ValueError("it is not UTF-8 text") from None
        except csv.Error as error:
            raise ValueError(str(error)) from None
        return (
            [unescape_cell(c.strip()) for c in cells] if "'" in text else [*map(str.strip, cells)]
        )

    def _place(self, cells: list[str]) -> tuple[float | None, float | None]:
        if "step" in self._roles:
            step = self._number(cells, self._roles["step"])
            if not step.is_integer():
                raise self._wrong(cells, self._roles["step"], "is no whole number of steps")
            if not self._step:
                return int(step), None
            return round(step * self._step, TIME_DIGITS), round(
                (step + 1) * self._step, TIME_DIGITS
            )
        if not self._times:
            return None, None
        times = {role: self._seconds(cells, self._roles[role]) for role in self._times}
        length = times.get("duration", self._length or 0)
        start = times["start"] if "start" in times else round(times["end"] - length, TIME_DIGITS)
        end = times.get("end", round(start + length, TIME_DIGITS))
        if end < start:
            raise ValueError("it ends before it starts")
        return start, end

    def _seconds(self, cells: list[str], column: int) -> float:
        if ":" in cells[column] and re.fullmatch(CLOCK, cells[column]):
            return clock_seconds(cells[column])
        if not math.isfinite(time := self._number(cells, column)):
            raise self._wrong(cells, column, "is no time in seconds")
        return time / 1000 if plain(self._headings[column]).endswith("_ms") else time

    def _number(self, cells: list[str], column: int) -> float:
        cell = cells[column]
        try:
            if cell in _MISSING:
                return math.nan
            return float(cell.replace(",", ".") if self._separator == ";" else cell)
        except ValueError:
            raise self._wrong(cells, column, "is not a number") from None

    def _wrong(self, cells: list[str], column: int, problem: str) -> ValueError:
        return ValueError(f"{cells[column][:60]!r} in column {self._headings[column]!r} {problem}")


def _recognise(headings: list[str], options: Options, concepts: Collection[str]) -> Columns:
    """The roles that a file with this header would have, given one plausible row."""
    known = set(concepts)
    cells = [pa.chunked_array([["0.5" if name in known else "0"]]) for name in headings]
    sheet = Sheet([Path(NAME)], list(headings), cells, np.ones(1, np.intp), ",")
    columns = formats.recognise(sheet, "score", options)
    if not columns.concepts or options.sparse:
        raise ValueError(f"{NAME} must have a line for each step, and a column for each concept")
    if absent := [
        n for r, names in options.named.items() if not columns.was_named(r) for n in names
    ]:
        raise ValueError(f"{NAME} has no column {some_of(absent, headings)}")
    ids = [
        name
        for name in headings
        if name not in known and name in columns.concepts
        if ID_LIKE.search(plain(name)) or PLACE_LIKE.search(plain(name))
    ]
    if "row_id" in columns.roles:
        ids.append(columns.heading("row_id"))
    if ids and "video" not in columns.roles:
        raise ValueError(
            f"{NAME}: {some_of(ids)} may name the videos: give --video-column; if not, leave it "
            "out with --ignore-column"
        )
    return columns


class RowWriter:
    """Writes lines as `write_scores` would: text is never a formula."""

    def __init__(self, sink: TextIO, separator: str) -> None:
        self._sink, self._separator = sink, separator

    def header(self, keys: Iterable[str], concepts: Iterable[str] = ()) -> None:
        self.write([[*keys, *map(escape_heading, concepts)]])

    def write(self, rows: Iterable[Iterable[str | float | None]]) -> None:
        """Whoever reads the sink has the rows when this returns."""
        if text := "".join(self._separator.join(map(self._cell, row)) + "\n" for row in rows):
            self._sink.write(text)
            self._sink.flush()

    def _cell(self, value: str | float | None) -> str:
        if isinstance(value, str):
            return quoted(escape_cell(value), self._separator)
        return "" if value is None or value != value else repr(value).removesuffix(".0")
