"""The length of each recording: its name and its duration, and nothing else."""

from cdmcf.io._parsing.columns import Columns, Format


def _arrange(columns: Columns) -> bool:
    return set(columns.roles) == {"video", "duration"} and not columns.free


DURATIONS = Format("durations", _arrange)
