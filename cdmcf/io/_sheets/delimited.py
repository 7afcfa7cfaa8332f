"""The rows of a text table, parsed into a Sheet."""

import csv
import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from cdmcf.io._headings import NUMBER_HEADINGS, plain
from cdmcf.io._sheets.header import BLANK, Header
from cdmcf.io._sheets.sheet import MISSING, Sheet

BLOCK = 1 << 23  # bytes; also the longest line
_TOTALS = r"(?i)^\s*((grand )?totals?|sum|average|mean):?\s*$"
_NO_SEPARATOR = "\x1f"

type PathOrBytes = str | pa.Buffer


def read_rows(
    path: Path,
    source: PathOrBytes,
    skip: int,
    header: Header,
    sample: list[str],
    known: Collection[str],
) -> Sheet:
    """Parse what follows `skip` bytes. `sample` has its first lines."""
    sample = [line for line in sample if line.strip(BLANK)]
    if not sample:
        columns = [pa.chunked_array([], pa.string())] * len(header.headings)
        return _sheet(path, header, columns, np.arange(0))
    if header.separator != " ":
        return _read_delimited(path, source, skip, header, sample, known)
    tidy = _read_tidy(path, source, skip, header, sample[0])
    return tidy or _read_spaced(path, source, skip, header)


def refuse_totals(sheet: Sheet) -> None:
    """Refuse a row of totals at the end of any of the sheet's files."""
    if len(sheet.lines) > 1 and sheet.is_text(0) and len(sheet.columns) > 1:
        lasts = np.flatnonzero(np.diff(sheet.owners, append=-1))
        lasts = lasts[lasts > 0]
        before, last = (sheet.columns[0].take(rows) for rows in (lasts - 1, lasts))
        totals = pc.and_(pc.not_equal(before, last), pc.match_substring_regex(last, _TOTALS))
        if len(rows := lasts[totals.to_numpy()]):
            sheet.fail(sheet.lines == sheet.lines[rows[0]], 0, "starts a row of totals; remove it")


def _sheet(path: Path, header: Header, columns: list[Any], rows: NDArray[np.intp]) -> Sheet:
    lines = header.first_row + 1 + rows
    return Sheet([path], list(header.headings), columns, lines, header.separator, header.format)


def _read_delimited(
    path: Path,
    source: PathOrBytes,
    skip: int,
    header: Header,
    sample: list[str],
    known: Collection[str],
) -> Sheet:
    separator, width = header.separator or _NO_SEPARATOR, len(header.headings)
    first = next(csv.reader(sample, delimiter=separator))
    # Between semicolons, 1.200 may be thousands; as text, it is checked against the rest.
    numbers = NUMBER_HEADINGS if separator != ";" else ()
    is_number = [
        not header.format
        and (plain(heading) in numbers or plain(heading) not in known)
        and bool(re.fullmatch(r"[-+.\deE]*|nan|NA", cell))
        for heading, cell in zip(header.headings, first + [""] * width, strict=False)
    ]
    # Audacity quotes nothing, so there a quote is part of a name.
    quoted = not header.format or separator != "\t" or sample[0].startswith('"')
    parse = pa.csv.ParseOptions(
        delimiter=separator,
        quote_char='"' if quoted else False,
        newlines_in_values=any('"' in line for line in sample),
        ignore_empty_lines=False,  # so that rows keep their line numbers
    )
    try:
        columns, widths = _parse(source, skip, parse, is_number, threads=True), None
    except pa.ArrowInvalid:
        columns, widths = _parse_uneven(path, source, skip, header, parse)
    keep, repeats = _filled_rows(columns), False
    if header.format:  # Audacity puts a label's frequencies on a second line
        keep &= pc.not_equal(pc.utf8_trim_whitespace(columns[0]), "\\").to_numpy()
    elif all(pa.types.is_string(column.type) for column in columns):
        keep &= ~(is_header := _headers_among(columns, header))
        repeats = bool(is_header.any())
    if not keep.all():
        columns = [column.filter(keep) for column in columns]
    sheet = _sheet(path, header, columns, np.flatnonzero(keep))
    sheet.widths, sheet.repeats_header = None if widths is None else widths[keep], repeats
    return sheet


def _parse_uneven(
    path: Path, source: PathOrBytes, skip: int, header: Header, parse: Any
) -> tuple[list[Any], NDArray[np.intp]]:
    """Parse all as text, and count each row's fields. Empty ones at its end make no difference."""
    width = len(header.headings)
    uneven: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        uneven[row.number - 1] = row.text
        return "skip"

    parse.newlines_in_values, parse.invalid_row_handler = True, set_aside
    columns = _parse(source, skip, parse, [False] * width, threads=False)
    widths = np.full(len(columns[0]) + len(uneven), width)
    if not uneven:
        return columns, widths
    quoting: Any = csv.QUOTE_MINIMAL if parse.quote_char else csv.QUOTE_NONE
    rows = []
    for row, text in uneven.items():
        cells = next(csv.reader([text], delimiter=parse.delimiter, quoting=quoting))
        is_open = bool(parse.quote_char) and "\n" in text and text.count('"') % 2
        is_stray = len(cells) == 1 and text.strip(BLANK) and not re.search(r"[\w\\]", text)
        if is_open or is_stray or any(cell.strip() for cell in cells[width:]):
            raise ValueError(
                f"{path}, line {header.first_row + row + 1}: {len(cells)} fields where {width} are "
                f"expected ({text[:60]!r}); correct or remove it"
            )
        rows.append(cells[:width] + [""] * (width - len(cells)))
        widths[row] = min(len(cells), width)
    is_uneven = np.isin(np.arange(len(widths)), list(uneven))
    order = np.argsort(np.argsort(is_uneven, kind="stable"))
    return [
        pa.chunked_array([*column.chunks, pa.array(cells, pa.string())]).take(order)
        for column, cells in zip(columns, zip(*rows, strict=True), strict=True)
    ], widths


def _headers_among(columns: list[Any], header: Header) -> NDArray[np.bool_]:
    """Mark the rows that repeat the header, as they do where files were joined."""
    repeats = np.ones(len(columns[0]), bool)
    for column, heading in zip(columns, header.headings, strict=True):
        repeats &= pc.equal(pc.utf8_trim(column, " \ufeff"), heading).to_numpy()
        if not repeats.any():
            break
    return repeats


def _read_tidy(
    path: Path, source: PathOrBytes, skip: int, header: Header, first: str
) -> Sheet | None:
    """Read spaced fields in one pass, if one space or one tab stands between all of them."""
    separator = "\t" if "\t" in first else " "
    parse = pa.csv.ParseOptions(delimiter=separator, quote_char=False, ignore_empty_lines=False)
    is_number = [heading in ("rank", "score", "relevance") for heading in header.headings]
    try:
        columns = _parse(source, skip, parse, is_number, threads=True)
    except pa.ArrowInvalid:
        return None
    for number, cells in zip(is_number, columns, strict=True):
        if cells.null_count if number else not pc.min(pc.binary_length(cells)).as_py():
            return None
    return _sheet(path, header, columns, np.arange(len(columns[0])))


def _read_spaced(path: Path, source: PathOrBytes, skip: int, header: Header) -> Sheet:
    parse = pa.csv.ParseOptions(delimiter=_NO_SEPARATOR, quote_char=False, ignore_empty_lines=False)
    text = pc.utf8_trim_whitespace(_parse(source, skip, parse, [False], threads=True)[0])
    rows, width = np.flatnonzero(pc.binary_length(text).to_numpy()), len(header.headings)
    splits = width - 1 if header.open_ended else None
    fields = pc.ascii_split_whitespace(text.take(rows), max_splits=splits)
    counts = pc.list_value_length(fields).to_numpy()
    if len(uneven := np.flatnonzero(counts != width)):
        raise ValueError(
            f"{path}, line {header.first_row + 1 + rows[uneven[0]]}: {counts[uneven[0]]} fields "
            f"where {width} are expected; correct or remove it"
        )
    cells = pc.list_flatten(fields)
    columns = [cells.take(np.arange(column, len(cells), width)) for column in range(width)]
    sheet = _sheet(path, header, columns, rows)
    if "rank" in header.headings:  # or else an id with a space would shift the fields
        sheet.numbers(header.headings.index("rank"))
    return sheet


def _parse(
    source: PathOrBytes, skip: int, parse: Any, is_number: list[bool], threads: bool
) -> list[Any]:
    types = {str(i): pa.float64() if number else pa.string() for i, number in enumerate(is_number)}
    size = os.path.getsize(source) if isinstance(source, str) else source.size
    read = pa.csv.ReadOptions(
        column_names=list(types), block_size=BLOCK, use_threads=threads and size > BLOCK
    )
    convert = pa.csv.ConvertOptions(column_types=types, null_values=MISSING)
    with pa.input_stream(source) as stream:
        stream.read(skip)
        return pa.csv.read_csv(stream, read, parse, convert).columns


def _has_content(cells: Any) -> Any:
    if pa.types.is_string(cells.type):
        return (pc.binary_length(cells).to_numpy() > 0) & ~pc.utf8_is_space(cells).to_numpy()
    return cells.is_valid().to_numpy()


def _filled_rows(columns: list[Any]) -> Any:
    filled = np.zeros(len(columns[0]), dtype=bool)
    for column in columns:
        filled |= _has_content(column)
        if filled.all():
            break
    return filled
