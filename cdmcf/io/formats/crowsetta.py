"""crowsetta's generic sequences of labelled segments."""

from cdmcf.io._columns import Format
from cdmcf.io.formats import long

CROWSETTA = Format(
    "crowsetta",
    long.arrange,
    signs=("label annot_path",),
    columns={"video": "notated_path audio_path annot_path", "concept": "label"},
    unused="annot_path notated_path sequence annotation onset_sample offset_sample",
)
