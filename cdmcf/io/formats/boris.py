"""BORIS's events: aggregated, with a start and a stop, or tabular, with a row for each."""

import numpy as np
import pandas as pd

from cdmcf.io._parsing.columns import Columns, Format
from cdmcf.io.formats import long


def _arrange(columns: Columns) -> bool:
    sheet, roles = columns.sheet, columns.roles
    observations = columns.find(["observation_id"])
    if "video" in roles and not columns.was_named("video"):
        # Times run on through an observation's media, so only one that has them alone is a video.
        owners = sheet.coded(observations[0])[0] if observations else sheet.owners
        media = pd.Series(sheet.coded(roles["video"])[0]).groupby(owners).nunique()
        if media.max() > 1 or sheet.is_empty(roles["video"]):
            del roles["video"]
    columns.take("video", observations)
    if not long.arrange(columns):
        return False
    if "end" not in roles and "start" in roles and columns.take("status"):
        _pair_rows(columns)
    columns.free.clear()  # the rest describes the observation, or who behaved and how
    return True


def _pair_rows(columns: Columns) -> None:
    """End each START at the next STOP of its subject and behaviour."""
    sheet, roles = columns.sheet, columns.roles
    keys = [roles[r] for r in ("video", "concept") if r in roles]
    keys += columns.find(["subject", "modifiers", "modifier_1"])
    rows = pd.DataFrame({"time": sheet.seconds(roles["start"])})
    rows["status"] = sheet.texts(roles["status"]).str.upper()
    events = rows.groupby([sheet.owners, *(sheet.coded(column)[0] for column in keys)])
    starts, stops = rows["status"] == "START", rows["status"] == "STOP"
    lone = starts & (events["status"].shift(-1) != "STOP")
    lone |= stops & (events["status"].shift() != "START")
    if (lone := lone | ~rows["status"].isin(["START", "STOP", "POINT"])).any():
        sheet.fail(lone, roles["status"], "is no POINT, nor one of a START and its STOP")
    columns.derive("end", "Stop", np.where(starts, events["time"].shift(-1), rows["time"]))
    columns.sheet = columns.sheet.filtered(~stops.to_numpy())


BORIS = Format(
    "boris",
    _arrange,
    signs=("observation_id behavior", "subject behavior status time"),
    columns={
        "video": "media_file_name media_file_path media_file",
        "start": "start_s",
        "end": "stop_s",
        "concept": "behavior",
        "status": "status behavior_type",
    },
)
