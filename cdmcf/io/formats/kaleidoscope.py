"""Kaleidoscope's tables of detections, which BirdNET writes too."""

from cdmcf.io._parsing.columns import Columns, Format
from cdmcf.io.formats import birdnet, long


def _arrange(columns: Columns) -> bool:
    if not columns.was_named("video") and "video" in columns.roles:
        columns.assign("video", *columns.find(["folder"]), columns.roles["video"])
    if not columns.was_named("start") and (offsets := columns.find(["offset"])):
        columns.assign("start", *offsets)  # `TIME` is that of the day
    return long.arrange(columns)


KALEIDOSCOPE = Format(
    "kaleidoscope",
    _arrange,
    signs=("in_file offset duration",),
    narrows=("birdnet",),
    columns={"video": "in_file", "concept": "common_name top1match auto_id manual_id"},
    unused="outdir out_file out_file_fs out_file_zc date time hour date_12 time_12 hour_12 "
    "top2match top3match alternate_1 alternate_2 vocalizations",
    missing="zero",
    window=birdnet.WINDOW,
)
