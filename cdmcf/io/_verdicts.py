"""Labels as people write them, and the columns in which they mark detections right or wrong."""

import re

import numpy as np
from numpy.typing import NDArray

from cdmcf.io._columns import Columns
from cdmcf.io._headings import containing, plain
from cdmcf.io._sheet import Sheet

# These words answer whatever the heading asks. The others say it themselves.
_YES, _NO = r"1([.,]0*)?|true|t|yes|y", r"0([.,]0*)?|false|f|no|n"
_RIGHT = r"tp|true.positive|correct|right|valid|confirmed|accept(ed)?|pos(itive)?|present|ok"
_WRONG = r"fp|false.positive|incorrect|wrong|invalid|reject(ed)?|neg(ative)?|absent"
_UNSURE = (
    r"-1([.,]0*)?|\?+|-|u|unk|unknown|unsure|uncertain|unclear|maybe|pending|un(checked|verified)"
)
VERDICT = f"{_YES}|{_NO}|{_RIGHT}|{_WRONG}|{_UNSURE}"

_ASKS_IF_RIGHT = containing(
    "valid validated validation verified verification verify correct confirmed accepted verdict "
    "outcome tp true truth present presence pos positive",
    ending="",
)
_ASKS_IF_WRONG = containing("fp false incorrect wrong invalid rejected", ending="")  # FPS is none
# Nor is it the verdict if it tells who gave that, or when.
_ABOUT = containing("by date time note comment")
_CORRECTED = re.compile(
    r"manual_id|(manual|true|correct|corrected|actual|verified|validated)_(species|label|class|name)"
)


def find_verdicts(columns: Columns) -> None:
    """Give the role "label" to a column of verdicts, or "correction" to one of true names."""
    sheet, found = columns.sheet, []
    for column, heading in columns.free.items():
        if _CORRECTED.fullmatch(heading) and not _is_answer(sheet, column):
            columns.take("correction", [column])
            return
        asks = _ASKS_IF_RIGHT.search(heading) or _ASKS_IF_WRONG.search(heading)
        says = sheet.is_text(column) and not sheet.is_empty(column)
        says = says and sheet.all_match(column, f"{_RIGHT}|{_WRONG}|{_UNSURE}")
        if (asks and not _ABOUT.search(heading)) or (says and not sheet.all_match(column, _UNSURE)):
            found.append(column)
    if len(found) > 1 and columns.content == "label":
        columns.refuse(f"has verdicts in {columns.names_of(found)}; choose with --label-column")
    columns.take("label", found)


def is_verdict_heading(heading: str) -> bool:
    return bool(_ASKS_IF_RIGHT.search(plain(heading)) or _ASKS_IF_WRONG.search(plain(heading)))


def _is_answer(sheet: Sheet, column: int) -> bool:
    return not sheet.is_empty(column) and sheet.all_match(column, VERDICT)


def read_labels(sheet: Sheet, column: int, is_verdict: bool = False) -> NDArray[np.float32]:
    """Return 1, 0, or NaN for unknown, for each cell."""
    if sheet.is_text(column):
        inverts = is_verdict and _ASKS_IF_WRONG.search(plain(sheet.headings[column]))
        yes, no = (_NO, _YES) if inverts else (_YES, _NO)
        meanings = {f"{yes}|{_RIGHT}": 1, f"{no}|{_WRONG}": 0, f"{_UNSURE}|": -1}
        codes, texts = sheet.coded(column, blank_missing=True)
        found = (
            next((value for words, value in meanings.items() if re.fullmatch(words, text, re.I)), 2)
            for text in texts
        )
        values = np.fromiter(found, np.float32)[codes]
    else:
        values = sheet.numbers(column)
        if is_verdict and _ASKS_IF_WRONG.search(plain(sheet.headings[column])):
            values = np.where((values == 0) | (values == 1), 1 - values, values)
    if (wrong := (values != 0) & (np.abs(values) != 1) & ~np.isnan(values)).any():
        cure = "use 1, 0, or -1 for unknown, or --ignore-column"
        cure += "" if is_verdict else " or --concept-column; or are these the scores?"
        sheet.fail(wrong, column, f"is no label; {cure}")
    return np.where(values < 0, np.nan, values).astype(np.float32)
