"""What one file holds: rows of videos and steps or times, concepts, and their values."""

import re
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cdmcf._core.errors import warn
from cdmcf.data.joining import SAME_TIME
from cdmcf.data.timelines import ranges
from cdmcf.io._escape import unescape_word
from cdmcf.io._headings import NO_CONCEPT, OTHER_NAMES, SPACED_LISTS, SPECIES_PAIR, plain
from cdmcf.io._keys import read_keys
from cdmcf.io._layout import Layout, recognise
from cdmcf.io._sheet import MISSING, Sheet
from cdmcf.io._spacing import Spacing
from cdmcf.io.options import Content, Options
from cdmcf.io.parts import Part


def read_part(
    sheet: Sheet, name: str, content: Content, options: Options, spacing: Spacing
) -> Part:
    """Read a table. If it names no videos, its rows belong to the video `name`."""
    path, layout = sheet.path, recognise(sheet, content, options)
    roles = layout.roles
    if not layout.concepts and not {"concept", "list"} & set(roles):
        lengths = sheet.seconds(roles["duration"])
        if not (valid := np.isfinite(lengths) & (lengths >= 0)).all():
            sheet.fail(~valid, roles["duration"], "is no duration; give it in seconds")
        rows = pd.DataFrame({"video": sheet.texts(roles["video"]), "start": 0.0, "end": lengths})
        return Part(path, "durations", rows, [], np.empty((len(rows), 0)))

    only_positives = not layout.concepts and content not in roles
    rows, named = read_keys(
        sheet, roles, name, options.step, spacing, may_lack_times=only_positives
    )
    part = Part(path, "steps", rows, [], np.empty(0), name if named else None, only_positives)
    part.headings = sheet.headings
    part.timeless = not {"step", "start", "end", "row_id"} & set(roles)
    if layout.concepts:
        part.concepts = list(layout.concepts)
        part.values = np.array([_values(sheet, c, content) for c in layout.concepts.values()]).T
    else:
        _read_long(part, sheet, layout, content, options)
    if content == "score" and (layout.format.sparse or options.sparse):
        part.kind = "detections"
    elif only_positives and "start" in roles and {"end", "duration"} & set(roles):
        # Lists on a regular grid label only their own steps.
        lengths = (rows["end"] - rows["start"]).to_numpy()
        if "concept" in roles or not len(rows) or not np.ptp(lengths) <= SAME_TIME:
            part.kind = "intervals"
    return part


def _values(sheet: Sheet, column: int, content: Content) -> NDArray[Any]:
    values = sheet.numbers(column)
    if content == "score":
        return values
    if sheet.headless:  # qrels, whose relevance may be graded
        values = np.sign(values)
    if (wrong := (values != 0) & (np.abs(values) != 1) & ~np.isnan(values)).any():
        cure = "use 1, 0, or -1 for unknown, or --ignore-column; or are these the scores?"
        sheet.fail(wrong, column, f"is no label; {cure}")
    return np.where(values < 0, np.nan, values).astype(np.float32)


def _read_long(
    part: Part, sheet: Sheet, layout: Layout, content: Content, options: Options
) -> None:
    """Fill in the concepts and values of a table whose rows name their concepts."""
    roles = layout.roles
    column = roles.get("concept", roles.get("list", 0))
    codes, texts = sheet.coded(column)
    if "list" in roles:
        lists = _split_lists(texts, plain(sheet.headings[column]), options.list_separator)
    else:
        if sheet.separator == " ":
            texts = [unescape_word(text) for text in texts]
        elif not sheet.headless or layout.format.sparse:
            texts = _note_other_names(part, sheet, codes, texts)
        lists = [[text] for text in texts]
    timed = (
        part.rows["start"].notna().to_numpy() if "start" in part.rows else np.ones(len(codes), bool)
    )
    unnamed = np.array([text in MISSING for text in texts], dtype=bool)[codes]
    if (~timed & ~unnamed).any():
        sheet.fail(~timed & ~unnamed, column, "has no start and end; give them, or remove the row")
    blank = np.array([not text for text in texts], dtype=bool)[codes] & timed
    if blank.any() and "concept" in roles and {"start", content} & set(roles):
        warn(
            f"{sheet.path}: left out {blank.sum():,} rows with no {sheet.headings[column]!r}, "
            f"the first on line {sheet.lines[blank][0]}"
        )
    lists = [[name for name in names if name.lower() not in NO_CONCEPT] for names in lists]
    name_codes, distinct = pd.factorize(np.array(list(chain.from_iterable(lists)), object))
    # Each row gives a cell for each name of its text.
    sizes = np.array(list(map(len, lists)), np.intp)
    rows, places = np.arange(len(codes)), codes
    if not (timed.all() and (sizes == 1).all()):
        counts = sizes[codes] * timed
        rows, places = rows.repeat(counts), ranges((np.cumsum(sizes) - sizes)[codes], counts)
    columns, used = name_codes[places], np.arange(len(distinct))
    if not timed.all():
        columns, used = pd.factorize(columns)
    values = np.ones(len(rows), np.float32)
    if not part.only_positives:
        values = _values(sheet, roles[content], content)[rows]
    part.concepts, part.values = distinct[used].tolist(), (rows, columns, values)
    if not (seen := ~np.isnan(values)).all():
        part.values = rows[seen], columns[seen], values[seen]


def _split_lists(texts: list[str], heading: str, separator: str | None) -> list[list[str]]:
    if not separator:
        found = (mark for mark in ";|," if any(mark in text for text in texts))
        separator = next(found, " " if heading in SPACED_LISTS else ";")
    lists = []
    for text in texts:
        bracketed = re.fullmatch(r"\[(.*)\]", text)  # as Python and JSON print a list
        names = (bracketed[1] if bracketed else text).split(separator)
        lists.append([name.strip(" '\"" if bracketed else None) for name in names])
    return lists


def _note_other_names(
    part: Part, sheet: Sheet, codes: NDArray[np.intp], texts: list[str]
) -> list[str]:
    """Record the other names of each species, and return the names that it goes by."""
    if sheet.headless:
        pairs = [SPECIES_PAIR.fullmatch(text) for text in texts]
        part.other_names.update({pair[1]: pair[2] for pair in pairs if pair})
        return [pair[2] if pair else text for pair, text in zip(pairs, texts, strict=True)]
    for column, heading in enumerate(sheet.headings):
        if plain(heading) in OTHER_NAMES:
            first_rows = np.unique(codes, return_index=True)[1]
            part.other_names.update(zip(sheet.texts(column)[first_rows], texts, strict=True))
    return texts
