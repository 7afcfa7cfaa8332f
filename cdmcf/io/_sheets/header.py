"""Finds the header and the separator of a text table, under any title."""

import csv
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from cdmcf.io._escape import unescape_cell
from cdmcf.io._headings import KEY_CURE, plain

BLANK = ' \t\r\n,;"'
TITLE_LINES = 30


class UnknownTable(ValueError):
    """The file is no table that we recognise."""


@dataclass(frozen=True)
class Headless:
    """A table with no header, known by its first line."""

    pattern: str  # its group `separator`, if it has one, stands between the fields; else spaces
    headings: str
    open_ended: bool = False  # the last field may hold spaces


@dataclass(frozen=True)
class Expected:
    """What marks the start of a table."""

    headings: Collection[str]  # all that are known, as plain
    keys: Collection[str]  # a header has one of these
    headless: Sequence[tuple[str, Headless]]  # with the names of their formats
    if_empty: tuple[str, Headless] | None = None  # what an empty .txt file is


@dataclass(frozen=True)
class Header:
    headings: tuple[str, ...]
    separator: str  # a space is any white space, and none means a single column
    first_row: int  # the number of lines before it
    format: str | None = None  # of a table with no header
    open_ended: bool = False


def first_lines(head: bytes, is_cut: bool) -> list[bytes]:
    lines = re.finditer(rb"[^\r\n]*(\r\n?|\n)|[^\r\n]+", head)
    first, filled = [], 0
    for line in lines:
        if filled > TITLE_LINES or (line.end() == len(head) and is_cut):
            break  # enough, or cut short
        first.append(line[0])
        filled += bool(line[0].strip(BLANK.encode()))
    return first


def has_enough_lines(head: bytes) -> bool:
    """Say whether the start of a file reaches past any title and header."""
    return sum(bool(line.strip(BLANK.encode())) for line in first_lines(head, True)) > TITLE_LINES


def find_header(path: Path, lines: list[str], expected: Expected) -> Header:
    """Take the line with the most known headings, unless a table with no header starts first."""
    filled = [number for number, line in enumerate(lines) if line.strip(BLANK)]
    best, most, widest = None, 0, 0
    for number in filled[:TITLE_LINES]:
        # A line as wide as the rows is a header that we do not know.
        if best is None and widest < 3 and (found := _headless(lines, filled, number, expected)):
            return found
        for separator in [mark for mark in "\t,;|" if mark in lines[number]]:
            reader = csv.reader(lines[number:], delimiter=separator, skipinitialspace=True)
            cells = [cell.strip() for cell in next(reader)]
            if best is not None and any(re.fullmatch(r"-?\d+([.,]\d+)?", c) for c in cells[:4]):
                is_whole = sum(map(bool, best.headings)) > len(cells) / 2  # and no padded title
                if is_whole and len(cells) == len(best.headings) and separator == best.separator:
                    return best  # the rows have begun
                continue
            # An index has no heading.
            n_headings = len(cells) if all(cells[1:]) else sum(map(bool, cells))
            widest = max(widest, n_headings)
            known = [name for name in set(map(plain, cells)) if name in expected.headings]
            if len(known) > most and n_headings > 1 and any(n in expected.keys for n in known):
                headings = tuple(map(unescape_cell, cells))
                best, most = Header(headings, separator, number + reader.line_num), len(known)
    if best is not None:
        return best
    if not filled:
        if path.suffix.lower() in (".txt", ".lab") and expected.if_empty:  # nothing was found there
            name, form = expected.if_empty
            return Header(tuple(form.headings.split()), "\t", len(lines), name)
        raise UnknownTable(f"{path} is empty")
    start, cure = lines[filled[0]].strip(), KEY_CURE
    if re.search(r"(^|[\s,;])-?\d+\.\d+($|[\s,;])", start):
        cure = "add a first line that names the columns, such as video,start,end,concept"
    elif not re.search("[\t,;|]", start) and any(plain(w) in expected.keys for w in start.split()):
        cure = "if that is its header, put commas or tabs between the columns"
    raise UnknownTable(
        f"{path} has no header that names a video, step or time (it starts {start[:60]!r}); {cure}"
    )


def _headless(
    lines: list[str], filled: list[int], number: int, expected: Expected
) -> Header | None:
    line = lines[number].strip(" \r\n")
    for name, form in expected.headless if len(line) < 1000 else ():
        is_spaced = "<separator>" not in form.pattern
        if is_spaced and number != filled[0]:  # such files have no title
            continue
        if match := re.fullmatch(form.pattern, line.strip() if is_spaced else line):
            separator = " " if is_spaced else match["separator"]
            is_sure = separator or len(expected.headless) == 1
            if is_sure or _is_one_column(form, [lines[k].strip() for k in filled]):
                return Header(
                    tuple(form.headings.split()), separator, number, name, form.open_ended
                )
    return None


def _is_one_column(form: Headless, lines: list[str]) -> bool:
    """A title is a line of words too, and a list of species never repeats one."""
    return len(set(lines)) < len(lines) and all(re.fullmatch(form.pattern, line) for line in lines)
