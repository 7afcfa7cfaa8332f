"""Writers of events, for spreadsheets, sound editors and video players."""

import html
import re
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from cdmcf._core.arrays import Indices
from cdmcf._core.paths import PathLike
from cdmcf.data.intervals import EVENT_COLUMNS, checked_events
from cdmcf.data.tables import ArrayOrFrame
from cdmcf.data.timelines import ranges
from cdmcf.io._escape import MEDIA_SUFFIX
from cdmcf.io._writing.sinks import FileEach, OneFile, Output, choose_output
from cdmcf.io._writing.text import delimited_files, files_of_lines, write_frame

# Raven draws a box, and events have no frequencies: this band is the one that BirdNET gives.
_RAVEN_BAND = {"Low Freq (Hz)": "0.0", "High Freq (Hz)": "15000.0"}


def write_events(events: ArrayOrFrame, path: PathLike, *, format: str | None = None) -> None:
    """Write events, whole or not at all.

    Parameters
    ----------
    events : data frame of any library
        The columns video, concept, start, end and perhaps score. If `video` is categorical, its
        categories that have no events get an empty file.
    path : path
        A file, or ``-`` for standard output. "raven", "audacity" and "webvtt" hold one recording a
        file, and for several videos write a folder.
    format : {"csv", "desed", "raven", "audacity", "webvtt"}, optional
        By default, that of the suffix.

    Returns
    -------
    None

    Examples
    --------
    >>> import pathlib, pandas as pd, cdmcf
    >>> event = {"video": "a", "concept": "owl", "start": 3.0, "end": 6.0, "score": 0.9}
    >>> cdmcf.write_events(pd.DataFrame([event]), "a.txt")
    >>> pathlib.Path("a.txt").read_text().split()
    ['3.000000', '6.000000', 'owl']
    """
    chosen = FORMATS[event_format(path, format)]
    table = checked_events(events).filter(EVENT_COLUMNS)
    if isinstance(chosen, FileEach):
        table = table.sort_values("start", kind="stable")
    chosen.save(table, table["video"], path)


def event_format(path: PathLike, format: str | None) -> str:
    """Name the format that `write_events` would write."""
    return choose_output(FORMATS, path, format)


def _desed(events: pd.DataFrame, sink: BinaryIO) -> None:
    # DCASE's tools cut a file name at its last dot, so an id with dots needs a suffix to lose.
    names = [
        f"{video}.wav" if "." in video and not MEDIA_SUFFIX.search(video) else video
        for video in events["video"].astype(str)
    ]
    columns = {"onset": events["start"], "offset": events["end"], "event_label": events["concept"]}
    write_frame(pd.DataFrame({"filename": names, **columns}), sink, "\t")


def raven_columns(events: pd.DataFrame, bounds: Indices) -> dict[str, Any]:
    """The columns that every selection table starts with."""
    return {
        "Selection": ranges(np.ones_like(bounds[1:]), np.diff(bounds)),
        "View": "Spectrogram 1",
        "Channel": 1,
        # Readers of these tables expect a decimal point, even in a whole number.
        "Begin Time (s)": [f"{start:.6f}" for start in events["start"].tolist()],
        "End Time (s)": [f"{end:.6f}" for end in events["end"].tolist()],
        **_RAVEN_BAND,
    }


def _raven(events: pd.DataFrame, bounds: Indices) -> Iterator[bytes]:
    columns = raven_columns(events, bounds) | {"Annotation": events["concept"]}
    if "score" in events:
        columns["Score"] = events["score"]
    return delimited_files(columns, bounds, "\t")


def _cues(events: pd.DataFrame) -> Iterator[tuple[float, float, str]]:
    """Each event's times, and its name on one line."""
    names = (re.sub(r"[^\S ]", " ", str(concept)) for concept in events["concept"].tolist())
    return zip(events["start"].tolist(), events["end"].tolist(), names, strict=True)


def _audacity(events: pd.DataFrame, bounds: Indices) -> Iterator[bytes]:
    lines = [f"{start:.6f}\t{end:.6f}\t{name}" for start, end, name in _cues(events)]
    return files_of_lines("", lines, bounds)


def _webvtt(events: pd.DataFrame, bounds: Indices) -> Iterator[bytes]:
    cues = [
        f"\n{_clock(start)} --> {_clock(end)}\n{html.escape(name, quote=False)}"
        for start, end, name in _cues(events)
    ]
    return files_of_lines("WEBVTT\n", cues, bounds)


def _clock(seconds: float) -> str:
    if seconds < 0:
        raise ValueError(f"WebVTT has no times before 0, and an event is at {seconds:g} s")
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"


FORMATS: dict[str, Output] = {
    "csv": OneFile(write_frame, (".csv",)),
    "desed": OneFile(_desed, (".tsv",)),
    "raven": FileEach(_raven, (".selections.txt",), ".Table.1.selections.txt"),
    "audacity": FileEach(_audacity, (".txt",), ".txt"),
    "webvtt": FileEach(_webvtt, (".vtt",), ".vtt"),
}
