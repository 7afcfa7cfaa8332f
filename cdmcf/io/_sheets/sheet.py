"""A table as it stands in a file, whose cells can be taken as text or as numbers."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cdmcf.io._escape import unescape_cell
from cdmcf.io._headings import plain

MISSING = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "null", "NULL", "None", "<NA>"]
NUMBER = r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?"
_WORDS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_THOUSANDS = r"^[1-9]\d{0,2}(,\d{3})+$"
_DATE = r"\d+[-/.]\d+[-/.]\d+([ T].*)?"
CLOCK = r"(\d+:)?\d+:[0-5]\d([.,]\d+)?"


@dataclass
class Sheet:
    """Columns under their headings. Errors name the file, the line and the column."""

    paths: list[Path]  # several small files may be one sheet
    headings: list[str]
    columns: list[pa.ChunkedArray]
    lines: NDArray[np.intp]  # where each row is in the file
    separator: str | None = None  # None if the file is not text
    format: str | None = None  # of a table with no header, whose first line showed it
    is_slice: bool = False  # earlier rows of the file are in another sheet
    owners: NDArray[np.intp] = field(default_factory=lambda: np.arange(0))  # each row's file
    widths: NDArray[np.intp] | None = None  # each row's number of fields, if some lack the last
    repeats_header: bool = False
    attrs: dict[str, Any] = field(default_factory=dict)  # those of the DataFrame that was saved
    _decimal_marks: set[str] = field(default_factory=set, init=False)
    _encodings: dict[int, pa.DictionaryArray] = field(default_factory=dict, init=False)
    _shares: dict[tuple[int, str], float] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        if len(self.owners) != len(self.lines):
            self.owners = np.zeros(len(self.lines), np.intp)

    @property
    def path(self) -> Path:
        return self.paths[0]

    def with_column(self, heading: str, cells: Any) -> Self:
        column = pa.chunked_array([pa.array(cells, None if len(cells) else pa.string())])
        return replace(self, headings=[*self.headings, heading], columns=[*self.columns, column])

    def filtered(self, keep: NDArray[np.bool_]) -> Self:
        columns = [column.filter(keep) for column in self.columns]
        widths = None if self.widths is None else self.widths[keep]
        rows = {"lines": self.lines[keep], "owners": self.owners[keep], "widths": widths}
        return replace(self, columns=columns, **rows)  # type: ignore[arg-type]

    def refuse_short_rows(self, column: int) -> None:
        """Refuse a row that ends before this column, as the last of a file that was cut does."""
        if self.widths is not None and len(short := np.flatnonzero(self.widths <= column)):
            raise ValueError(
                f"{self.path}, line {self.lines[short[0]]}: {self.widths[short[0]]} fields where "
                f"{len(self.headings)} are expected; correct or remove it"
            )

    def has_line_breaks(self) -> bool:
        texts = (cells for column, cells in enumerate(self.columns) if self.is_text(column))
        return any(pc.any(pc.match_substring(cells, "\n")).as_py() for cells in texts)

    def is_text(self, column: int) -> bool:
        return not _is_numeric(self.columns[column])

    def is_empty(self, column: int) -> bool:
        if not self.is_text(column):
            return bool(self.empty_cells(column).all())
        first = self.columns[column][:1].to_pylist()
        if first and isinstance(first[0], str) and first[0].strip() not in MISSING:
            return False
        return not len(self._filled(column))

    def empty_cells(self, column: int) -> NDArray[np.bool_]:
        if not self.is_text(column):
            return np.asarray(pc.is_null(self.columns[column], nan_is_null=True))
        return np.asarray(
            pc.is_in(pc.utf8_trim_whitespace(self._as_text(column)), pa.array(MISSING))
        )

    def fail(self, wrong: Any, column: int, problem: str) -> NoReturn:
        """Raise an error about the first row for which `wrong` is true."""
        row = int(np.argmax(np.asarray(wrong)))
        cell = self.columns[column][row].as_py()
        shown = "an empty cell" if cell in (None, "") else repr(cell)[:60]
        place = f"{'line' if self.separator is not None else 'row'} {self.lines[row]}"
        raise ValueError(
            f"{self.path}, {place}, column {self.headings[column]!r}: {shown} {problem}"
        )

    def coded(self, column: int, blank_missing: bool = False) -> tuple[NDArray[np.intp], list[str]]:
        """Return a code for each cell and the text of each code, without stray spaces."""
        codes, texts = self.distinct(column)
        if blank_missing:
            merged = pc.if_else(pc.is_in(texts, pa.array(MISSING)), "", texts).dictionary_encode()
            codes, texts = merged.indices.to_numpy().astype(np.intp)[codes], merged.dictionary
        return codes, texts.to_pylist()

    def distinct(self, column: int) -> tuple[NDArray[np.intp], pa.Array]:
        """The same with the texts as an array, which is quicker where they are many."""
        encoded = self._encoded(column)
        codes = encoded.indices.to_numpy().astype(np.intp)
        texts = self._unescaped(column, encoded.dictionary, codes)
        if texts.equals(encoded.dictionary):
            return codes, texts
        merged = texts.dictionary_encode()
        return merged.indices.to_numpy().astype(np.intp)[codes], merged.dictionary

    def texts(self, column: int) -> pd.Index:
        """Return the cells of a column as text."""
        # Neighbouring rows mostly repeat an id, and finding its runs is quicker than hashing it.
        runs = pc.run_end_encode(self._as_text(column))
        places = np.repeat(np.arange(len(runs.values)), np.diff(runs.run_ends, prepend=0))
        texts = self._unescaped(column, runs.values, places)
        cells = self._as_text(column) if texts.equals(runs.values) else texts.take(places)
        return pd.Index(cells.to_pandas())

    def integers(self, column: int) -> NDArray[np.int64] | None:
        """Return the cells of a column if all are plain integers."""
        cells = self.columns[column]
        if not pa.types.is_signed_integer(cells.type) or cells.null_count:
            cells = self._as_text(column)
            is_plain = pc.all(pc.ascii_is_decimal(cells)).as_py()
            if not is_plain or pc.max(pc.binary_length(cells)).as_py() > 18:
                return None
        return np.asarray(cells.cast(pa.int64()))

    def has_words(self, column: int) -> bool:
        """Say whether a column holds text, and nothing that starts like a number."""
        if _is_numeric(self.columns[column]):
            return False
        return self.share_matching(column, r"[-+]?[.,]?\d.*|true|false|yes|no|-?inf") == 0

    def share_matching(self, column: int, pattern: str) -> float:
        """Return the share of the distinct cells, empty ones aside, that match a pattern."""
        if (column, pattern) not in self._shares:
            matches = pc.match_substring_regex(self._filled(column), f"(?i)^({pattern})$")
            self._shares[column, pattern] = pc.mean(matches).as_py() if len(matches) else 1.0
        return self._shares[column, pattern]

    def all_match(self, column: int, pattern: str) -> bool:
        """Say whether every cell that is not empty matches a pattern."""
        return self.share_matching(column, pattern) == 1

    def numbers(self, column: int) -> NDArray[Any]:
        """Return the cells of a column as floats, NaN where one is empty."""
        cells = self.columns[column]
        if not _is_numeric(cells):
            cells = self._parse_numbers(column)
        elif cells.type not in (pa.float32(), pa.float64()):
            cells = cells.cast(pa.float64(), safe=False)
        return cells.to_numpy()

    def seconds(self, column: int) -> NDArray[np.float64]:
        """Return times, given as seconds or as h:mm:ss, in seconds."""
        if _is_numeric(self.columns[column]) or not self.all_match(column, CLOCK):
            if self.is_text(column) and self.share_matching(column, _DATE) == 1:
                cure = "give seconds from the start of each recording, or another --start-column"
                self.fail(~self.empty_cells(column), column, f"is a date; {cure}")
            in_ms = plain(self.headings[column]).endswith("_ms")
            return self.numbers(column).astype(float) / (1000 if in_ms else 1)
        codes, texts = self.coded(column)
        return np.array([np.nan if t in MISSING else clock_seconds(t) for t in texts])[codes]

    def _as_text(self, column: int) -> pa.Array:
        cells = self.columns[column]
        try:
            if pa.types.is_list(cells.type) or pa.types.is_large_list(cells.type):
                cells = pc.binary_join(cells.cast(pa.list_(pa.string())), ";")
            cells = cells.cast(pa.large_string())
        except pa.ArrowException:
            raise ValueError(
                f"{self.path}, column {self.headings[column]!r} holds neither numbers nor text; "
                "use --ignore-column"
            ) from None
        cells = cells.fill_null("") if cells.null_count else cells
        return cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()

    def _encoded(self, column: int) -> pa.DictionaryArray:
        if column not in self._encodings:
            self._encodings[column] = self._as_text(column).dictionary_encode()
        return self._encodings[column]

    def _unescaped(self, column: int, texts: pa.Array, places: NDArray[np.intp]) -> pa.Array:
        """Clean up `texts`, among which each cell of the column has its place."""
        texts = pc.utf8_trim_whitespace(texts)
        if self.separator in (None, " ", ""):  # only delimited text has quotes and apostrophes
            return texts
        if pc.any(broken := pc.match_substring(texts, "\n")).as_py():
            run_on = pc.and_(broken, pc.match_substring(texts, self.separator))
            if pc.any(run_on).as_py():
                self.fail(run_on.take(places), column, "runs over several lines; close its quote")
        if self.format or not pc.any(pc.starts_with(texts, "'")).as_py():
            return texts
        return pa.array([unescape_cell(text) for text in texts.to_pylist()], texts.type)

    def _filled(self, column: int) -> pa.Array:
        cells = pc.utf8_trim_whitespace(self._encoded(column).dictionary).unique()
        return cells.filter(pc.invert(pc.is_in(cells, pa.array(MISSING))))

    def _parse_numbers(self, column: int) -> pa.Array:
        cells = pc.utf8_trim_whitespace(self._as_text(column))
        if pc.any(missing := pc.is_in(cells, pa.array(MISSING))).as_py():
            cells = pc.if_else(missing, "nan", cells)
        for mark in ".,":
            marked = pc.match_substring(cells, mark)
            if pc.any(marked).as_py():
                self._check_mark(column, mark, cells, marked)
        if "," in self._decimal_marks:
            cells = pc.replace_substring(cells, ",", ".")
        try:
            return cells.cast(pa.float64())
        except pa.ArrowInvalid:
            cells = pc.utf8_lower(cells)
        for word, digit in _WORDS.items():
            cells = pc.if_else(pc.equal(cells, word), digit, cells)
        wrong = pc.invert(pc.match_substring_regex(cells, rf"^({NUMBER}|nan|[-+]?inf)$"))
        if pc.any(wrong).as_py():
            self.fail(wrong, column, "is not a number; correct it, or use --ignore-column")
        return cells.cast(pa.float64())

    def _check_mark(self, column: int, mark: str, cells: Any, marked: Any) -> None:
        """Refuse numbers in which the mark may separate thousands, and not decimals."""
        is_new = mark not in self._decimal_marks
        self._decimal_marks.add(mark)
        if len(self._decimal_marks) > 1:
            self.fail(marked, column, "mixes commas and points in numbers; use one decimal mark")
        if mark == "," and is_new and self.separator != ";":
            grouped = pc.match_substring_regex(cells.filter(marked), _THOUSANDS)
            if pc.all(grouped).as_py():
                self.fail(marked, column, "may be thousands or decimals; write it with no comma")


def clock_seconds(text: str) -> float:
    """Return the seconds of a time that matches `CLOCK`."""
    return float(np.polyval(np.array(text.replace(",", ".").split(":"), float), 60))


def _is_numeric(cells: pa.ChunkedArray) -> bool:
    kind = cells.type
    return pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind)
