"""Columns that have no role. One that could change what the rows mean is never dropped."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cdmcf._core.errors import warn
from cdmcf.io._headings import (
    ID_LIKE,
    PLACE_LIKE,
    ROLES,
    ROW_NUMBERS,
    SPECIES_NAMES,
    containing,
    plain,
)
from cdmcf.io._parsing.columns import Columns
from cdmcf.io._parsing.verdicts import VERDICT, WRONG
from cdmcf.io._sheets.sheet import NUMBER

_NAME = containing("species class label category taxon name concept")
_END = containing("end stop finish offset duration dur length")
# It is the last word that says what a column is: "observer check" is a check.
_NOTES = re.compile(
    "(^|_)(note|comment|remark|description|annotator|observer|analyst|author|user|reviewer|by|view"
    "|channel|freq|frequency|hz|khz|db|power|rank|overlap|sensitivity|lat|lon|latitude|longitude"
    r"|week|model|version|type|sex|age|quality|unit|genus|family|order)s?(_?\d+|_name|_id)?$"
)
_SPECIES = {heading for headings in SPECIES_NAMES for heading in headings}
_MOST_VERDICTS = 5  # distinct words in a column


def check_leftovers(columns: Columns, videos: pd.Series) -> dict[str, dict[str, str]]:
    """Refuse the columns that may matter. Return those that say where each video was made."""
    sheet, roles = columns.sheet, columns.roles
    unused = {*columns.format.unused.split(), *ROW_NUMBERS}
    free = [c for c, name in columns.free.items() if name not in unused]
    free = [c for c in free if not sheet.is_empty(c)]
    if not free:
        return {}
    owners, ids = pd.factorize(videos)
    doubts: dict[str, list[int]] = {}
    for column in free:
        if doubt := ", or ".join(_doubts(columns, column, owners)):
            doubts.setdefault(doubt, []).append(column)
    if doubts:
        problems = "; ".join(
            f"{columns.names_of(found)} {doubt}" for doubt, found in doubts.items()
        )
        raise ValueError(f"{sheet.path}: {problems}; if not, leave it out with --ignore-column")
    if columns.concepts and (words := [c for c in free if sheet.has_words(c)]):
        warn(f"{sheet.path}: left out the columns of text {columns.names_of(words)}")
    firsts = np.unique(owners, return_index=True)[1]
    return {
        sheet.headings[c]: dict(zip(ids.tolist(), sheet.texts(c)[firsts].tolist(), strict=True))
        for c in free
        if "video" in roles and PLACE_LIKE.search(columns.free[c])
    }


def _doubts(columns: Columns, column: int, videos: NDArray[np.intp]) -> Iterator[str]:
    """What a column may be, most likely first, each with the option that says so."""
    sheet, roles, heading = columns.sheet, columns.roles, columns.free[column]
    is_long = not columns.concepts
    if (
        is_long
        and "start" in roles
        and not {"end", "duration"} & set(roles)
        and _END.search(heading)
    ):
        yield "may end the rows: give --end-column"
    is_text = sheet.is_text(column) and not sheet.all_match(column, f"{NUMBER}|-?inf")
    if not is_long and is_text:
        yield from _doubts_beside_concepts(columns, column)
    is_id = bool(PLACE_LIKE.search(heading) or ID_LIKE.search(heading))
    unjudged = is_long and columns.content == "label" and not {"label", "correction"} & set(roles)
    if heading in _SPECIES or _NOTES.search(heading):
        if unjudged and "score" in roles and sheet.share_matching(column, f"({WRONG})\\b.*") > 0:
            yield "calls some rows wrong: put each verdict in a column 'valid', as 1 or 0"
        return
    if not (is_text or unjudged or (is_id and sheet.all_match(column, r"\d+"))):
        return
    codes, texts = sheet.coded(column, blank_missing=True)
    if unjudged and not is_id and _may_be_verdicts(columns, column, texts, is_text):
        yield "may say which rows are right: give --label-column"
    is_id = is_id and (is_text or sheet.all_match(column, r"\d+"))
    if _splits(videos, codes, texts):
        if "video" not in roles:
            if is_id or (is_text and _may_be_videos(columns, codes, texts)):
                yield "may name the recordings: give --video-column"
        elif is_id and (
            PLACE_LIKE.search(heading)
            or (len(texts) < len(codes) and not columns.was_named("video"))
        ):
            video = columns.heading("video")
            yield f"may tell recordings of one {video!r} apart: give --video-column for both"
    if "concept" in roles and is_text and not is_id and not columns.was_named("concept"):
        names = _NAME.search(heading) or heading in ROLES["concept"]
        if names and _splits(sheet.coded(roles["concept"])[0], codes, texts):
            concept = columns.heading("concept")
            yield f"may name the concepts, and not {concept!r}: give --concept-column"


def _doubts_beside_concepts(columns: Columns, column: int) -> Iterator[str]:
    """A wide table may be a long one, whose column of scores or of names has a strange heading."""
    heading, concepts = columns.free[column], [plain(name) for name in columns.concepts]
    if PLACE_LIKE.search(heading) or ID_LIKE.search(heading):
        return
    has_scores = any(name in ROLES["score"] for name in concepts)
    has_scores |= len(concepts) == 1 and bool(_NAME.search(heading))
    may_name = has_scores or heading in ROLES["concept"]
    if may_name and not _names_concepts(columns, columns.sheet.coded(column)[1]):
        more = f" and --{columns.content}-column" if not has_scores else ""
        yield f"may name each row's concept: give --concept-column{more}"


def _may_be_verdicts(columns: Columns, column: int, texts: list[str], is_text: bool) -> bool:
    if columns.free[column] in ("id", "index", "idx") or columns.free[column].endswith("_id"):
        return False
    # What is added to a detector's export is likely to be the check of it.
    if all(re.fullmatch(f"{VERDICT}|x|", text, re.I) for text in texts):
        if "score" in columns.roles:
            return texts != ["-1"]
        return len(texts) > 1 or (is_text and not re.fullmatch("true|yes|y", texts[0], re.I))
    is_name = _NAME.search(columns.free[column])
    return is_text and "score" in columns.roles and len(texts) <= _MOST_VERDICTS and not is_name


def _splits(groups: NDArray[np.intp], codes: NDArray[np.intp], texts: list[str]) -> bool:
    """Say whether the rows of some group have different texts."""
    own = np.zeros(groups.max() + 1, np.intp)
    own[groups] = codes
    return len(texts) > 1 and bool((own[groups] != codes).any())


def _may_be_videos(columns: Columns, codes: NDArray[np.intp], texts: list[str]) -> bool:
    """Say whether a column of text under an unknown heading may name the recordings."""
    if not columns.concepts and columns.format.is_general:
        return True
    # A tool's table holds what its user noted of each row, and a wide one each row's best class.
    sheet = columns.sheet
    by_file = pd.Series(codes).groupby(sheet.owners)
    changes = by_file.diff().abs() > 0
    has_runs = changes.groupby(sheet.owners).sum() < by_file.nunique()  # one for each text
    if columns.concepts and not _names_concepts(columns, texts) and len(texts) < len(codes):
        return bool((has_runs & changes.groupby(sheet.owners).any()).any())
    if "start" not in columns.roles:
        return False
    rises = pd.Series(sheet.seconds(columns.roles["start"])).groupby(sheet.owners).diff()
    return bool((has_runs & (changes & (rises <= 0)).groupby(sheet.owners).any()).any())


def _names_concepts(columns: Columns, texts: list[str]) -> bool:
    """Say whether some of the texts stand in the headings of a wide table's concepts."""
    names = {plain(text) for text in texts[:100]} - {""}
    return any(f"_{name}_" in f"_{plain(own)}_" for own in columns.concepts for name in names)
