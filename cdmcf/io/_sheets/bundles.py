"""Small text files with one header, parsed as one: most of their cost is not in their rows."""

import csv
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from cdmcf.io._sheets.delimited import read_rows, refuse_totals
from cdmcf.io._sheets.header import Expected, Header, find_header, first_lines
from cdmcf.io._sheets.sheet import Sheet

_SMALL = 1 << 18  # bytes


@dataclass
class Bundle:
    """Neighbouring files. Without a header, it is one file that is read by itself."""

    header: Header | None
    paths: list[Path] = field(default_factory=list)
    bodies: list[bytes] = field(default_factory=list)

    def sheet(self, expected: Expected) -> Sheet:
        """Parse the rows. The lines that an error names are not those of any one file."""
        assert self.header is not None
        text = b"".join(self.bodies)
        sample = [line.decode() for line in first_lines(text, False)]
        sheet = read_rows(
            self.paths[0], pa.py_buffer(text), 0, self.header, sample, expected.headings
        )
        # A row's number is that of its line only if each ends one.
        if text.count(b"\r") != text.count(b"\r\n") or sheet.has_line_breaks():
            raise ValueError("the rows are not lines")
        ends = np.cumsum([body.count(b"\n") for body in self.bodies])
        sheet.paths, sheet.owners = self.paths, ends.searchsorted(sheet.lines)
        refuse_totals(sheet)
        return sheet


def bundled(paths: Sequence[Path], expected: Expected, most_bytes: int) -> Iterator[Bundle]:
    """Group the files, in order."""
    bundle, size = Bundle(None), 0
    headers: dict[bytes, Header] = {}
    for path in paths:
        header, body = _split(path, expected, headers) if len(paths) > 1 else (None, b"")
        size += len(body)
        if header is None or header != bundle.header or size > most_bytes:
            if bundle.paths:
                yield bundle
            bundle, size = Bundle(header), len(body)
        bundle.paths.append(path)
        bundle.bodies.append(body if body.endswith(b"\n") else body + b"\n")
    if bundle.paths:
        yield bundle


def _split(
    path: Path, expected: Expected, seen: dict[bytes, Header]
) -> tuple[Header | None, bytes]:
    """Return the header and the rows of a small text file. `seen` has headers by their lines."""
    if not path.name.lower().endswith((".csv", ".tsv", ".txt")):
        return None, b""
    if not 0 <= (os.path.getsize(path) if path.is_file() else -1) < _SMALL:
        return None, b""
    with open(path, "rb", buffering=0) as file:
        text = file.read()
    first, _, body = text.partition(b"\n")
    if first in seen:
        return seen[first], body
    try:
        raw = first_lines(text, False)
        header = find_header(path, [line.decode("utf-8-sig") for line in raw], expected)
    except ValueError, csv.Error:  # which it will raise again when it is read by itself
        return None, b""
    skip, header = sum(map(len, raw[: header.first_row])), replace(header, first_row=0)
    if not header.format and skip == len(first) + 1:
        seen[first] = header
    return header, text[skip:].removeprefix(b"\xef\xbb\xbf")
