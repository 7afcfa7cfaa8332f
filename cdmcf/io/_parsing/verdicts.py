"""Labels as people write them, and the columns in which they mark detections right or wrong."""

import re

import numpy as np
from numpy.typing import NDArray

from cdmcf.io._headings import containing, plain
from cdmcf.io._parsing.columns import Columns
from cdmcf.io._sheets.sheet import Sheet

# These words answer whatever the heading asks. The others say it themselves.
_YES, _NO = r"1([.,]0*)?|true|t|yes|y", r"0([.,]0*)?|false|f|no|n"
_RIGHT = r"tp|true.positive|correct|right|valid|confirmed|accept(ed)?|pos(itive)?|present|ok"
WRONG = r"fp|false.positive|incorrect|wrong|invalid|reject(ed)?|neg(ative)?|absent"
# An annotator may use these of a side, a mood or a split of the data.
_EVERYDAY = r"right|valid|pos(itive)?|neg(ative)?|present|absent|ok"
_UNSURE = (
    r"-1([.,]0*)?|\?+|-|u|unk|unknown|unsure|uncertain|unclear|maybe|pending|un(checked|verified)"
)
VERDICT = f"{_YES}|{_NO}|{_RIGHT}|{WRONG}|{_UNSURE}"
NO_VERDICT = 2

_IS_RIGHT = (
    "valid|validated|validation|verified|verification|verify|correct|confirmed|accepted|verdict"
    "|outcome|tp|true|truth|present|presence|pos|positive"
)
_IS_WRONG = "fp|false|incorrect|wrong|invalid|rejected|not_(?:valid|correct|present)"
# The first such word of a heading is its question, unless it only lists the answers: "FP/TP".
_QUESTION = re.compile(
    rf"(?:^|_)(?:(?P<inverts>{_IS_WRONG})(?!_(?:or_)?(?:tp|true|correct|valid|accepted)(?:_|$))"
    rf"|{_IS_RIGHT})\d*(?:_|$)"
)
# It is no verdict if it tells who gave that or when, or that none was given.
_ABOUT = containing("by date time note comment count not_verified not_validated not_confirmed")
_CORRECTED = re.compile(
    r"manual_id|(manual|true|correct|corrected|actual|verified|validated)_(species|label|class|name)"
)


def find_verdicts(columns: Columns, is_export: bool) -> None:
    """Give the role "label" to a column of verdicts, and "correction" to one of true names."""
    sheet, found, corrections = columns.sheet, [], []
    for column, heading in columns.free.items():
        if _CORRECTED.fullmatch(heading) and not _is_answer(sheet, column):
            corrections.append(column)
        elif is_verdict_heading(heading):
            if is_export or sheet.share_matching(column, VERDICT) > 0.5:
                found.append(column)
        elif (
            sheet.is_text(column)
            and sheet.all_match(column, f"{_RIGHT}|{WRONG}|{_UNSURE}")
            and not sheet.all_match(column, _UNSURE if is_export else f"{_EVERYDAY}|{_UNSURE}")
        ):
            found.append(column)
    if len(found) > 1 and columns.content == "label":
        columns.refuse(f"has verdicts in {columns.names_of(found)}; choose with --label-column")
    columns.take("label", found)
    columns.take("correction", corrections)


def is_verdict_heading(heading: str) -> bool:
    return bool(_QUESTION.search(plain(heading))) and not _ABOUT.search(plain(heading))


def _is_answer(sheet: Sheet, column: int) -> bool:
    return not sheet.is_empty(column) and sheet.all_match(column, VERDICT)


def verdict_of(text: str, inverts: bool = False) -> int:
    """Return 1, 0, -1 for unknown, or `NO_VERDICT`. With `inverts`, "yes" means wrong."""
    yes, no = (_NO, _YES) if inverts else (_YES, _NO)
    meanings = {f"{yes}|{_RIGHT}": 1, f"{no}|{WRONG}": 0, f"{_UNSURE}|": -1}
    found = (value for words, value in meanings.items() if re.fullmatch(words, text, re.I))
    return next(found, NO_VERDICT)


def label_values(sheet: Sheet, column: int, is_verdict: bool = False) -> NDArray[np.float32]:
    """Return 1, 0, or NaN for unknown, for each cell."""
    question = _QUESTION.search(plain(sheet.headings[column]))
    inverts = bool(is_verdict and question and question["inverts"])
    if sheet.is_text(column):
        codes, texts = sheet.coded(column, blank_missing=True)
        values = np.array([verdict_of(text, inverts) for text in texts], np.float32)[codes]
    else:
        values = sheet.numbers(column)
        if inverts:
            values = np.where((values == 0) | (values == 1), 1 - values, values)
    if (wrong := (values != 0) & (np.abs(values) != 1) & ~np.isnan(values)).any():
        cure = "use 1, 0, or -1 for unknown, or --ignore-column"
        cure += "" if is_verdict else " or --concept-column; or are these the scores?"
        sheet.fail(wrong, column, f"is no label; {cure}")
    return np.where(values < 0, np.nan, values).astype(np.float32)
