"""Raven's selection tables. With scores, as BirdNET writes them, they list only the detections."""

import numpy as np
import pandas as pd

from cdmcf.io._headings import plain
from cdmcf.io._parsing.columns import Columns, Format
from cdmcf.io.formats import birdnet, long

_ROUNDING = 0.1  # seconds, between a selection's two starts


def _arrange(columns: Columns) -> bool:
    sheet, roles = columns.sheet, columns.roles
    if "start" in roles and not columns.was_named("start"):
        _place_in_recordings(columns)
    if any("confidence" in plain(heading) for heading in sheet.headings):
        columns.window = birdnet.WINDOW
    return long.arrange(columns)


def _place_in_recordings(columns: Columns) -> None:
    """With several recordings in one table, times run on, and only the offset restarts in each."""
    sheet, roles = columns.sheet, columns.roles
    rows = pd.DataFrame({"file": sheet.owners, "start": sheet.seconds(roles["start"])})
    offsets = [c for c in columns.candidates("file offset") if not sheet.is_empty(c)]
    if columns.take("file offset", offsets):
        if "video" not in roles:
            shifts = (rows["start"] - sheet.seconds(roles["file offset"])).groupby(rows["file"])
            if (shifts.max() - shifts.min() > _ROUNDING).any():
                columns.refuse(
                    "spans several recordings and names none; add the measurement 'Begin File' "
                    "in Raven, or give --video-column"
                )
    elif "video" in roles and len(rows):
        videos = rows.groupby(["file", sheet.coded(roles["video"])[0]])["start"].agg(["min", "max"])
        videos = videos.sort_values(["file", "min"])
        is_later = (videos["min"] > videos["max"].groupby("file").shift()).groupby("file")
        if np.any((is_later.sum() == is_later.size() - 1) & (is_later.size() > 1)):
            columns.refuse(
                "has several recordings, whose times seem to run on; add the measurement 'File "
                "Offset (s)' in Raven, or if they start anew in each recording, give "
                f"--start-column {columns.heading('start')!r}"
            )


RAVEN = Format(
    "raven",
    _arrange,
    signs=("begin_time_s selection", "begin_time_s confidence", "begin_time selection"),
    narrows=("birdnet", "birdclef"),
    columns={
        "video": "begin_path begin_file",
        "start": "begin_time_s",
        "end": "end_time_s",
        "file offset": "file_offset_s file_offset file_offset_sec file_offset_seconds",
    },
    unused="selection begin_file end_file end_path annotation file_offset_s begin_date "
    "begin_date_time begin_clock_time end_date end_date_time end_clock_time begin_hour",
    missing="zero",
    is_of_a_recording=True,
)
