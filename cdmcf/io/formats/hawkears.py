"""HawkEars' detections: Audacity labels such as `OVEN;0.913`, or a table."""

import numpy as np

from cdmcf.io._parsing.columns import Columns, Format
from cdmcf.io._sheets.header import Headless
from cdmcf.io.formats import long
from cdmcf.io.formats.audacity import TIME


def _arrange(columns: Columns) -> bool:
    if columns.sheet.format:
        codes, texts = columns.sheet.coded(2)
        if (wrong := np.array([";" not in text for text in texts])[codes]).any():
            columns.sheet.fail(wrong, 2, "is no NAME;score; correct or remove it")
        names, scores = np.array([text.rsplit(";", 1) for text in texts], object)[codes].T
        columns.free.pop(2, None)
        columns.derive("concept", "name", names)
        columns.derive("score", "score", scores)
    return long.arrange(columns)


HAWKEARS = Format(
    "hawkears",
    _arrange,
    signs=("recording name start_time end_time score",),
    headless=(
        Headless(rf"{TIME}(?P<separator>\t){TIME}\t[^\t]+;[01][.,]\d+\s*", "start end name"),
    ),
    columns={"concept": "name"},
    missing="zero",
)
