"""BatDetect2's calls, each with its likeliest species."""

from cdmcf.io._parsing.columns import Format
from cdmcf.io.formats import long

BATDETECT = Format(
    "batdetect2",
    long.arrange,
    signs=("det_prob class class_prob",),
    columns={"concept": "class", "score": "class_prob"},
    unused="id individual event",
    missing="zero",
)
