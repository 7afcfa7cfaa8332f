"""Finds the header and the separator of a text table, under any title."""

import csv
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from cdmcf.io._escape import unescape_cell
from cdmcf.io._headings import HEADINGS, HEADLESS, KEY_CURE, KEY_HEADINGS, Headless, plain

BLANK = ' \t\r\n,;"'
_TITLE_LINES = 30


class UnknownTable(ValueError):
    """The file is no table that we recognise."""


@dataclass
class Header:
    headings: list[str]
    separator: str
    first_row: int  # the number of lines before it
    headless: bool = False


def first_lines(head: bytes, is_cut: bool) -> list[bytes]:
    lines = re.finditer(rb"[^\r\n]*(\r\n?|\n)|[^\r\n]+", head)
    first, filled = [], 0
    for line in lines:
        if filled > _TITLE_LINES or (line.end() == len(head) and is_cut):
            break  # enough, or cut short
        first.append(line[0])
        filled += bool(line[0].strip(BLANK.encode()))
    return first


def has_enough_lines(head: bytes) -> bool:
    """Say whether the start of a file reaches past any title and header."""
    return sum(bool(line.strip(BLANK.encode())) for line in first_lines(head, True)) > _TITLE_LINES


def find_header(
    path: Path, lines: list[str], known: Collection[str], headless: Sequence[Headless]
) -> Header:
    """Take the line with the most known headings, unless a table with no header starts first."""
    keys = KEY_HEADINGS | (set(known) - HEADINGS)
    filled = [number for number, line in enumerate(lines) if line.strip(BLANK)]
    best, most, widest = None, 0, 0
    for number in filled[:_TITLE_LINES]:
        line = lines[number].strip(" \r\n")
        for form in headless if best is None else ():
            text = line.strip() if form.spaced else line
            # Runs have no title, and a line as wide as the rows is a header that we do not know.
            may_start = number == filled[0] or (not form.spaced and widest < 3)
            if may_start and len(line) < 1000 and (match := re.fullmatch(form.pattern, text)):
                separator = " " if form.spaced else match["separator"]
                return Header(list(form.headings), separator, number, headless=True)
        for separator in [mark for mark in "\t,;|" if mark in line]:
            reader = csv.reader(lines[number:], delimiter=separator, skipinitialspace=True)
            cells = [cell.strip() for cell in next(reader)]
            if best is not None and any(re.fullmatch(r"-?\d+([.,]\d+)?", c) for c in cells[:4]):
                if len(cells) == len(best.headings) and separator == best.separator:
                    return best  # the rows have begun
                continue
            n_headings = (
                len(cells) if all(cells[1:]) else sum(map(bool, cells))
            )  # an index has none
            widest = max(widest, n_headings)
            found = {plain(cell) for cell in cells}.intersection(known)
            if len(found) > most and found & keys and n_headings > 1:
                headings = [unescape_cell(cell) for cell in cells]
                best, most = Header(headings, separator, number + reader.line_num), len(found)
    if best is not None:
        return best
    if not filled:
        if path.suffix.lower() == ".txt" and headless is HEADLESS:  # nothing was found there
            return Header(list(HEADLESS[-2].headings), "\t", len(lines), headless=True)
        raise UnknownTable(f"{path} is empty")
    raise UnknownTable(
        f"{path} has no header that names a video, step or time (it starts "
        f"{lines[filled[0]].strip()[:60]!r}); {KEY_CURE}"
    )
