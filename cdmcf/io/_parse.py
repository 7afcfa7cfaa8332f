"""From a sheet to its part of a table."""

import re
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cdmcf._core.errors import warn
from cdmcf.data.joining import SAME_TIME
from cdmcf.data.timelines import ranges
from cdmcf.io import formats
from cdmcf.io._columns import Columns
from cdmcf.io._escape import unescape_word
from cdmcf.io._headings import ROLES, SPECIES_NAMES, plain
from cdmcf.io._hops import Hops
from cdmcf.io._keys import read_keys
from cdmcf.io._leftovers import check_leftovers
from cdmcf.io._sheet import MISSING, Sheet
from cdmcf.io._verdicts import is_verdict_heading, read_labels
from cdmcf.io.formats import lists
from cdmcf.io.names import NAME_SEPARATOR
from cdmcf.io.options import Content, Options
from cdmcf.io.parts import LEAST_CUT, SPARSE_CURE, Kind, Part

_NO_CONCEPT = re.compile(f"(nocall)?({NAME_SEPARATOR}.*)?", re.I | re.S)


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
    sheet, roles, kind = columns.sheet, columns.roles, _kind(columns)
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
        _read_long(part, columns)
        _settle_kind(part, columns)
        return part
    part.concepts = list(columns.concepts)
    if len(part.concepts) == 1 and plain(part.concepts[0]) in ("confidence", "logit"):
        warn(f"{sheet.path} names no concept for its {part.concepts[0]!r}; give --concept-name")
    part.values = np.array([_values(columns, column) for column in columns.concepts.values()]).T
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


def _kind(columns: Columns) -> Kind:
    roles, sparse, form = columns.roles, columns.options.sparse, columns.format
    if columns.content == "score":
        verdicts = [role for role in ("label", "correction") if role in roles]
        if verdicts and columns.options.job == "table" and not columns.concepts:
            warn(
                f"{columns.sheet.path}: these are the detector's scores, whatever "
                f"{columns.heading(verdicts[0])!r} says of them; to learn from that, give the file "
                "to cdmcf fit as both --scores and --labels"
            )
        return "detections" if (form.missing == "zero" if sparse is None else sparse) else "steps"
    has_spans = "start" in roles and bool({"end", "duration"} & set(roles) or columns.window)
    if not has_spans or "list" in roles or (columns.concepts and not form.has_intervals):
        return "steps"
    if "label" in roles:
        heading = columns.heading("label")
        is_check = not form.is_general or "score" in roles or is_verdict_heading(heading)
        is_ours = form.is_general and plain(heading) in ROLES["label"]
        return "checks" if is_check and not is_ours else "steps"
    return "checks" if "correction" in roles else "intervals"


def _settle_kind(part: Part, columns: Columns) -> None:
    """Judge what only the rows of a long table show."""
    roles, rows, values = columns.roles, part.rows, part.cells()[2]
    if columns.content == "label":
        # Lists and labels on a regular grid speak only of their own steps.
        has_spans = "start" in roles and bool({"end", "duration"} & set(roles))
        if part.kind == "steps" and has_spans and not _is_regular(rows):
            part.kind = (
                "intervals" if part.only_positives else "steps" if _tiles(rows) else "checks"
            )
    elif not len(values):
        return
    elif part.kind == "detections":
        if "confidence" in plain(columns.heading("score")) and values.min() < 0:
            columns.refuse("has negative scores, which no confidence is; export probabilities")
    elif part.missing == "unsaid" and values.min() >= LEAST_CUT and _has_holes(rows):
        columns.refuse(f"has no low scores, and no rows for most of the time; {SPARSE_CURE}")


def _is_regular(rows: pd.DataFrame) -> bool:
    return len(rows) > 0 and np.ptp((rows["end"] - rows["start"]).to_numpy()) <= SAME_TIME


def _tiles(rows: pd.DataFrame) -> bool:
    """Say whether the distinct spans of each video follow each other, as shots do."""
    spans = rows.drop_duplicates().sort_values(["video", "start"])
    holes = spans["start"] - spans.groupby("video")["end"].shift()
    return not (holes.abs() > (spans["end"] - spans["start"]).median() / 2).mean() > 0.25


def _has_holes(rows: pd.DataFrame) -> bool:
    """Say whether the rows cover little of their videos, at no steady spacing."""
    if "step" in rows and rows["step"].dtype.kind not in "iu":
        return False
    spans = rows.drop_duplicates()
    spans = spans.assign(start=spans["step"], end=spans["step"] + 1) if "step" in rows else spans
    spans = spans.sort_values(["video", "start"])
    hops = spans.groupby("video")["start"].diff().dropna()
    length = (spans["end"] - spans["start"]).median()
    is_steady = hops.mean() <= 1.25 * hops.min() and (len(hops) > 1 or "step" in rows)
    return hops.mean() > 2 * length and not is_steady


def _values(columns: Columns, column: int) -> NDArray[Any]:
    sheet = columns.sheet
    if columns.content == "score":
        return sheet.numbers(column)
    if sheet.format:  # qrels, whose relevance may be graded
        values = np.sign(sheet.numbers(column)).astype(np.float32)
        return np.where(values < 0, np.nan, values)
    return read_labels(sheet, column, is_verdict=not columns.concepts)


def _read_long(part: Part, columns: Columns) -> None:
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
        values = _values(columns, roles[content])
    rows = np.arange(len(codes))
    if "correction" in roles and content == "label":
        rows, codes, values = _corrected(columns, codes, listed)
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
    columns: Columns, codes: NDArray[np.intp], listed: list[list[str]]
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.float32]]:
    """Where a row was given its true names, these are 1, and the detector's is otherwise 0."""
    column = columns.roles["correction"]
    own, texts = columns.sheet.coded(column, blank_missing=True)
    checked = np.flatnonzero(np.array(list(map(bool, texts)), bool)[own])
    rows = np.arange(len(codes))
    values = np.r_[np.full(len(rows), np.nan), np.ones(len(checked))].astype(np.float32)
    values[checked] = 0
    # A true name is spelled as the detector's, of which it may be any of the three.
    known = {name.casefold(): key for (key,) in listed for name in key.split(NAME_SEPARATOR)}
    codes = np.r_[codes, len(listed) + own[checked]]
    listed += [
        [known.get(name.casefold(), name) if name else "" for name in names]
        for names in lists.split(texts, "", columns.options.list_separator)
    ]
    return np.r_[rows, checked], codes, values
