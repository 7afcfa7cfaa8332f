"""A table as it stands in a file, whose cells can be taken as text or as numbers."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cdmcf.files._escape import unescape_cell

MISSING = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "null", "NULL", "None", "<NA>"]
NUMBER = r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?"
_WORDS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_THOUSANDS = r"^[1-9]\d{0,2}(,\d{3})+$"
_CLOCK = r"(\d+:)?\d+:[0-5]\d([.,]\d+)?"


@dataclass
class Sheet:
    """Columns under their headings. Errors name the file, the line and the column."""

    path: Path
    headings: list[str]
    columns: list[pa.ChunkedArray]
    lines: NDArray[np.intp]  # where each row is in the file
    separator: str | None = None  # None if the file is not text
    headless: bool = False
    is_slice: bool = False  # earlier rows of the file are in another sheet
    _decimal_marks: set[str] = field(default_factory=set)

    def fail(self, wrong: Any, column: int, problem: str) -> NoReturn:
        """Raise an error about the first row for which `wrong` is true."""
        row = int(np.argmax(np.asarray(wrong)))
        cell = self.columns[column][row].as_py()
        shown = "an empty cell" if cell in (None, "") else repr(cell)[:60]
        place = f"{'line' if self.separator else 'row'} {self.lines[row]}"
        raise ValueError(
            f"{self.path}, {place}, column {self.headings[column]!r}: {shown} {problem}"
        )

    def coded(self, column: int) -> tuple[NDArray[np.intp], list[str]]:
        """Return a code for each cell and the text of each code, without stray spaces."""
        encoded = self._unescaped(column).combine_chunks().dictionary_encode()
        return encoded.indices.to_numpy().astype(np.intp), encoded.dictionary.to_pylist()

    def texts(self, column: int) -> pd.Index:
        """Return the cells of a column as text."""
        return pd.Index(self._unescaped(column).to_pandas())

    def integers(self, column: int) -> NDArray[np.int64] | None:
        """Return the cells of a column if all are plain integers."""
        cells = self.columns[column]
        if not pa.types.is_signed_integer(cells.type) or cells.null_count:
            cells = self._trimmed(column)
            if not pc.all(pc.match_substring_regex(cells, r"^-?\d{1,18}$")).as_py():
                return None
        return cells.cast(pa.int64()).to_numpy()

    def has_words(self, column: int) -> bool:
        """Say whether a column holds text, and nothing that starts like a number."""
        if _is_numeric(self.columns[column]):
            return False
        return self.share_matching(column, r"[-+]?[.,]?\d.*|true|false|yes|no|-?inf") == 0

    def share_matching(self, column: int, pattern: str) -> float:
        """Return the share of the distinct cells, empty ones aside, that match a pattern."""
        matches = pc.match_substring_regex(self._filled(column), f"(?i)^({pattern})$")
        return pc.mean(matches).as_py() if len(matches) else 1.0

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
        if _is_numeric(self.columns[column]) or not self.all_match(column, _CLOCK):
            return self.numbers(column).astype(float)
        codes, texts = self.coded(column)
        fields = [[] if text in MISSING else text.replace(",", ".").split(":") for text in texts]
        return np.array([np.polyval(np.array(f, float), 60) if f else np.nan for f in fields])[
            codes
        ]

    def _trimmed(self, column: int) -> pa.ChunkedArray:
        cells = self.columns[column]
        try:
            if pa.types.is_list(cells.type) or pa.types.is_large_list(cells.type):
                cells = pc.binary_join(cells.cast(pa.list_(pa.string())), ";")
            return pc.utf8_trim_whitespace(cells.cast(pa.string())).fill_null("")
        except pa.ArrowException:
            raise ValueError(
                f"{self.path}, column {self.headings[column]!r} holds neither numbers nor text; "
                "use --ignore-column"
            ) from None

    def _unescaped(self, column: int) -> pa.ChunkedArray:
        cells = self._trimmed(column)
        if self.separator in (None, " "):  # only delimited text has quotes and apostrophes
            return cells
        if pc.any(broken := pc.match_substring(cells, "\n")).as_py():
            run_on = pc.and_(broken, pc.match_substring(cells, self.separator))
            if pc.any(run_on).as_py():
                self.fail(run_on, column, "runs over several lines; close its quote")
        if self.headless or not pc.any(pc.starts_with(cells, "'")).as_py():
            return cells
        distinct = cells.unique()
        texts = pa.array([unescape_cell(text) for text in distinct.to_pylist()])
        return pc.take(texts, pc.index_in(cells, distinct))

    def _filled(self, column: int) -> pa.Array:
        cells = self._trimmed(column).unique()
        return cells.filter(pc.invert(pc.is_in(cells, pa.array(MISSING))))

    def _parse_numbers(self, column: int) -> pa.ChunkedArray:
        cells = self._trimmed(column)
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


def _is_numeric(cells: pa.ChunkedArray) -> bool:
    kind = cells.type
    return pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind)
