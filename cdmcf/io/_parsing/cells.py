"""The concepts and values of a table's rows."""

import re
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cdmcf._core.errors import warn
from cdmcf.data.timelines import ranges
from cdmcf.io._escape import unescape_word
from cdmcf.io._headings import SPECIES_NAMES, plain
from cdmcf.io._parsing.columns import Columns
from cdmcf.io._parsing.verdicts import NO_VERDICT, label_values, verdict_of
from cdmcf.io._sheets.sheet import MISSING
from cdmcf.io.formats import lists
from cdmcf.io.names import NAME_SEPARATOR
from cdmcf.io.parts import Part

_NO_CONCEPT = re.compile(f"(nocall)?({NAME_SEPARATOR}.*)?", re.I | re.S)


def read_values(columns: Columns, column: int) -> NDArray[Any]:
    sheet = columns.sheet
    if columns.content == "score":
        return sheet.numbers(column)
    if sheet.format:  # qrels, whose relevance may be graded
        values = np.sign(sheet.numbers(column)).astype(np.float32)
        return np.where(values < 0, np.nan, values)
    return label_values(sheet, column, is_verdict=not columns.concepts)


def read_long(part: Part, columns: Columns) -> None:
    """Fill in the concepts and values of a table whose rows name their concepts."""
    sheet, roles, content = columns.sheet, columns.roles, columns.content
    column = roles.get("concept", roles.get("list", 0))
    if "list" in roles:
        codes, texts = sheet.coded(column)
        listed = lists.split(texts, plain(sheet.headings[column]), columns.options.list_separator)
    else:
        codes, texts = _names(columns)
        listed = [[text] for text in texts]
    timed = np.asarray(part.rows["start"].notna() if "start" in part.rows else codes >= 0)
    unnamed = np.array([text.split(NAME_SEPARATOR)[0] in MISSING for text in texts], bool)[codes]
    if (~timed & ~unnamed).any():
        sheet.fail(~timed & ~unnamed, column, "has no start and end; give them, or remove the row")
    blank = np.array([not text for text in texts], dtype=bool)[codes] & timed
    if blank.any() and "concept" in roles and {"start", content} & set(roles):
        part.unnamed = True
        warn(
            f"{sheet.path}: left out {blank.sum():,} rows with no name in "
            f"{sheet.headings[column]!r}, the first on line {sheet.lines[blank][0]}"
        )
    values = np.ones(len(codes), np.float32)
    if content in roles:
        values = read_values(columns, roles[content])
    rows = np.arange(len(codes))
    if "correction" in roles and content == "label":
        rows, codes, values = _corrected(columns, codes, listed, values)
    if columns.options.job == "events" and "score" in roles:
        part.scores = sheet.numbers(roles["score"])
    # Each row gives a cell for each name of its text.
    listed = [[name for name in names if not _NO_CONCEPT.fullmatch(name)] for names in listed]
    name_codes, distinct = pd.factorize(np.array(list(chain.from_iterable(listed)), object))
    sizes, places = np.array(list(map(len, listed)), np.intp), codes
    if not (timed.all() and (sizes == 1).all()):
        counts = sizes[codes] * timed[rows]
        rows, values = rows.repeat(counts), values.repeat(counts)
        places = ranges((np.cumsum(sizes) - sizes)[codes], counts)
    concepts, used = name_codes[places], np.arange(len(distinct))
    if not timed.all():
        concepts, used = pd.factorize(concepts)
    part.concepts, part.values = distinct[used].tolist(), (rows, concepts, values)
    if not (seen := ~np.isnan(values)).all():
        part.values = rows[seen], concepts[seen], values[seen]
        if part.kind == "detections":
            lines = sheet.lines[rows[~seen]]
            warn(
                f"{sheet.path}: left out {len(lines):,} rows with no score, the first on line "
                f"{lines[0]}"
            )


def _names(columns: Columns) -> tuple[NDArray[np.intp], list[str]]:
    """Code each row's concept. That of a species is followed by all its names."""
    sheet, options = columns.sheet, columns.options
    codes, texts = sheet.coded(columns.roles["concept"])
    if sheet.separator == " ":
        return codes, [unescape_word(text) for text in texts]
    kept = {plain(sheet.headings[column]): column for column in options.kept(sheet.headings)}
    found = [next((kept[h] for h in headings if h in kept), None) for headings in SPECIES_NAMES]
    if all(column is None for column in found):
        return codes, [text or options.concept_name or "" for text in texts]
    coded = [(codes, texts)]
    for column in found:
        others = (np.zeros_like(codes), [""]) if column is None else sheet.coded(column, True)
        codes = pd.factorize(codes * len(others[1]) + others[0])[0]
        coded.append(others)
    keys = []
    for row in np.unique(codes, return_index=True)[1]:
        name, *names = (texts[own[row]] for own, texts in coded)
        # A lone NA is a name, but R writes it for none where the row has others.
        name = name if name not in MISSING else next(filter(None, names), name)
        name = name or options.concept_name or ""
        keys.append(NAME_SEPARATOR.join([name, *names]) if name else "")
    return codes, keys


def _corrected(
    columns: Columns, codes: NDArray[np.intp], listed: list[list[str]], verdicts: NDArray[Any]
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.float32]]:
    """Where a row was given its true names, these are 1, and the detector's is otherwise 0."""
    column = columns.roles["correction"]
    own, texts = columns.sheet.coded(column, blank_missing=True)
    said = np.array(list(map(verdict_of, texts)), np.float32)[own]  # such as "?" among the names
    rows, checked = np.arange(len(codes)), np.flatnonzero(said == NO_VERDICT)
    said[checked], said[said < 0] = 0, np.nan
    if "label" in columns.roles:
        said = np.where(np.isnan(verdicts), said, verdicts)
    values = np.r_[said, np.ones(len(checked))].astype(np.float32)
    # A true name is spelled as the detector's, of which it may be any of the three.
    known = {name.casefold(): key for (key,) in listed for name in key.split(NAME_SEPARATOR)}
    codes = np.r_[codes, len(listed) + own[checked]]
    names_only = [text if verdict_of(text) == NO_VERDICT else "" for text in texts]
    listed += [
        [known.get(name.casefold(), name) if name else "" for name in names]
        for names in lists.split(names_only, "", columns.options.list_separator)
    ]
    return np.r_[rows, checked], codes, values
