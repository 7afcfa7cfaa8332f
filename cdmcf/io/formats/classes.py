"""One class name a line, and a line a step, as in Breakfast and 50 Salads."""

import numpy as np

from cdmcf.io._headings import ROLES, plain
from cdmcf.io._parsing.columns import Columns, Format
from cdmcf.io._sheets.header import Headless
from cdmcf.io.formats import long


def _arrange(columns: Columns) -> bool:
    sheet = columns.sheet
    if len(sheet.lines) and plain(sheet.texts(0)[0]) in (*ROLES["concept"], *ROLES["list"]):
        columns.sheet = sheet = sheet.filtered(sheet.lines > sheet.lines[0])
    columns.derive("step", "step", np.asarray(sheet.lines - sheet.lines[:1].sum()))
    return long.arrange(columns)


CLASSES = Format(
    "classes", _arrange, headless=(Headless(r"[^\W\d][\w -]*(?P<separator>)", "concept"),)
)
