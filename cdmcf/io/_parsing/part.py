"""From a sheet to its part of a table."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from cdmcf._core.errors import warn
from cdmcf.io import formats
from cdmcf.io._headings import plain
from cdmcf.io._parsing.cells import read_long, read_values
from cdmcf.io._parsing.columns import Columns
from cdmcf.io._parsing.hops import Hops
from cdmcf.io._parsing.keys import read_keys
from cdmcf.io._parsing.kinds import find_kind, settle_kind
from cdmcf.io._parsing.leftovers import check_leftovers
from cdmcf.io._sheets.sheet import Sheet
from cdmcf.io.options import Content, Options
from cdmcf.io.parts import Part


def read_part(
    sheet: Sheet, names: Sequence[str], content: Content, options: Options, hops: Hops
) -> Part:
    """Read a table. If it names no videos, the rows of each of its files take one of `names`."""
    headings, columns = sheet.headings, formats.recognise(sheet, content, options)
    if columns.format.name == "durations":
        return _read_durations(columns)
    if len(names) > 1 and not _is_read_row_by_row(columns):
        raise ValueError("each of these files has to be read by itself")
    if columns.concepts:
        _drop_unscored_rows(columns)
    sheet, roles, kind = columns.sheet, columns.roles, find_kind(columns)
    if content == "score" or columns.concepts:
        sheet.refuse_short_rows(max(columns.concepts.values(), default=roles.get("score", 0)))
    only_positives = not columns.concepts and not {content, "correction"} & set(roles)
    rows, named = read_keys(columns, names, hops, may_lack_times=only_positives)
    if named and sheet.repeats_header:
        columns.refuse("repeats its header, and names no recordings; read the separate files")
    part = Part(Path(f"{sheet.path}{', ...' * (len(names) > 1)}"), kind, rows, [], np.empty(0))
    part.headings, part.attrs, part.window = headings, sheet.attrs, columns.window
    part.only_positives, part.named_by_file = only_positives and content == "label", named
    part.is_export = content == "label" and "score" in roles
    part.timeless = not {"step", "start", "end", "row_id"} & set(roles)
    part.missing = "given" if options.sparse is not None else columns.format.missing
    if named:
        part.file_videos = list(names)
    elif content == "label" and columns.format.is_of_a_recording:
        sizes = np.bincount(sheet.owners, minlength=len(names))
        part.file_videos = [name for name, size in zip(names, sizes, strict=True) if not size]
    part.places = check_leftovers(columns, rows["video"])
    if not columns.concepts:
        read_long(part, columns)
        settle_kind(part, columns)
        return part
    part.concepts = list(columns.concepts)
    if len(part.concepts) == 1 and plain(part.concepts[0]) in ("confidence", "logit"):
        warn(f"{sheet.path} names no concept for its {part.concepts[0]!r}; give --concept-name")
    part.values = np.array([read_values(columns, column) for column in columns.concepts.values()]).T
    if kind == "intervals":
        part.values = np.nan_to_num(part.values, nan=-1)
    return part


def _is_read_row_by_row(columns: Columns) -> bool:
    """Say whether no row's keys or names depend on what else its file holds."""
    roles = columns.roles
    if {"list", "row_id"} & set(roles) or columns.format.name == "classes":
        return False
    if "step" in roles:
        return columns.sheet.integers(roles["step"]) is not None
    has_ends = {"end", "duration"} & set(roles) or columns.window
    return "start" in roles and bool(has_ends)


def _read_durations(columns: Columns) -> Part:
    sheet, roles = columns.sheet, columns.roles
    if len(sheet.paths) > 1:
        raise ValueError("each of these files has to be read by itself")
    lengths = sheet.seconds(roles["duration"])
    if not (valid := np.isfinite(lengths) & (lengths >= 0)).all():
        sheet.fail(~valid, roles["duration"], "is no duration; give it in seconds")
    rows = pd.DataFrame({"video": sheet.texts(roles["video"]), "start": 0.0, "end": lengths})
    return Part(sheet.path, "durations", rows, [], np.empty((len(rows), 0)))


def _drop_unscored_rows(columns: Columns) -> None:
    """Leave out the rows that have only a name, as a recording does that could not be read."""
    sheet, times = columns.sheet, [columns.roles.get(role) for role in ("start", "end", "step")]
    empty = np.ones(len(sheet.lines), bool)
    if not (keys := [column for column in times if column is not None]):
        return
    for column in (*keys, *columns.concepts.values()):
        empty &= sheet.empty_cells(column)
        if not empty.any():
            return
    warn(
        f"{sheet.path}: left out {empty.sum():,} rows with no times and no {columns.content}s, "
        f"the first on line {sheet.lines[empty][0]}"
    )
    columns.sheet = sheet.filtered(~empty)
