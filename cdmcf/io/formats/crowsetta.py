"""crowsetta's generic sequences of labelled segments."""

from cdmcf.io._parsing.columns import Columns, Format
from cdmcf.io.formats import long


def _arrange(columns: Columns) -> bool:
    for column in columns.find(["annotation"]):  # a number here, and no name
        del columns.free[column]
    return long.arrange(columns)


CROWSETTA = Format(
    "crowsetta",
    _arrange,
    signs=("annot_path", "notated_path"),
    columns={"video": "notated_path audio_path annot_path", "concept": "label"},
    unused="annot_path notated_path sequence onset_sample offset_sample",
)
