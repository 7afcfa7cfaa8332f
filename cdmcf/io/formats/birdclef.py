"""BirdCLEF's tables, whose `row_id` is the recording and the end of the step."""

from cdmcf.io._headings import plain
from cdmcf.io._parsing.columns import Columns, Format
from cdmcf.io.formats import lists, long, wide


def _arrange(columns: Columns) -> bool:
    roles = columns.roles
    if "video" in roles and plain(columns.heading("video")) == "audio_id":
        del roles["video"]  # the row id has the site too
    if "start" in roles and plain(columns.heading("start")) == "seconds" and "end" not in roles:
        roles["end"] = roles.pop("start")
    return lists.arrange(columns) or long.LONG.arrange(columns) or wide.arrange(columns)


BIRDCLEF = Format("birdclef", _arrange, signs=("row_id",))
