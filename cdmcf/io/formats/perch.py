"""Perch's detections: the logits above a cut, of windows of 5 s."""

from cdmcf.io._parsing.columns import Format
from cdmcf.io.formats import long

PERCH = Format(
    "perch",
    long.arrange,
    signs=("timestamp_s label logit", "window_start label logits", "offset label logits"),
    columns={"video": "source_id"},
    unused="idx",
    missing="zero",
    window=5.0,
)
