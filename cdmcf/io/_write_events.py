"""Writers of events, for spreadsheets, sound editors and video players."""

import html
import re
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from cdmcf._core.paths import PathLike
from cdmcf.io._escape import MEDIA_SUFFIX
from cdmcf.io._sinks import Output, choose_output, write_frame

EVENT_COLUMNS = ["video", "concept", "start", "end", "score"]
# Raven draws a box, and events have no frequencies: this band is the one that BirdNET gives.
_RAVEN_BAND = {"Low Freq (Hz)": "0.0", "High Freq (Hz)": "15000.0"}


def write_events(events: pd.DataFrame, path: PathLike, *, format: str | None = None) -> None:
    """Write events, whole or not at all.

    Parameters
    ----------
    events : pandas.DataFrame
        The columns video, concept, start, end and score. If `video` is categorical, its categories
        that have no events get an empty file.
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
    if missing := [name for name in EVENT_COLUMNS if name not in events]:
        raise ValueError(f"the events have no column {missing[0]!r}")
    chosen.save(events[EVENT_COLUMNS], events["video"], path)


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


def raven_columns(events: pd.DataFrame) -> dict[str, Any]:
    """The columns that every selection table starts with."""
    return {
        "Selection": np.arange(1, len(events) + 1),
        "View": "Spectrogram 1",
        "Channel": 1,
        # Readers of these tables expect a decimal point, even in a whole number.
        "Begin Time (s)": [f"{start:.6f}" for start in events["start"]],
        "End Time (s)": [f"{end:.6f}" for end in events["end"]],
        **_RAVEN_BAND,
    }


def _raven(events: pd.DataFrame, sink: BinaryIO) -> None:
    events = events.sort_values("start", kind="stable")
    columns = raven_columns(events) | {"Annotation": events["concept"], "Score": events["score"]}
    write_frame(pd.DataFrame(columns), sink, "\t")


def _cues(events: pd.DataFrame) -> list[tuple[float, float, str]]:
    """List the events in order of time, each with its name on one line."""
    names = (re.sub(r"[^\S ]", " ", str(concept)) for concept in events["concept"])
    return sorted(zip(events["start"], events["end"], names, strict=True))


def _audacity(events: pd.DataFrame, sink: BinaryIO) -> None:
    lines = (f"{start:.6f}\t{end:.6f}\t{name}\n" for start, end, name in _cues(events))
    sink.write("".join(lines).encode())


def _webvtt(events: pd.DataFrame, sink: BinaryIO) -> None:
    cues = (
        f"\n{_clock(start)} --> {_clock(end)}\n{html.escape(name, quote=False)}\n"
        for start, end, name in _cues(events)
    )
    sink.write(("WEBVTT\n" + "".join(cues)).encode())


def _clock(seconds: float) -> str:
    if seconds < 0:
        raise ValueError(f"WebVTT has no times before 0, and an event is at {seconds:g} s")
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"


FORMATS = {
    "csv": Output(write_frame, (".csv",)),
    "desed": Output(_desed, (".tsv",)),
    "raven": Output(_raven, (".selections.txt",), each=".Table.1.selections.txt"),
    "audacity": Output(_audacity, (".txt",), each=".txt"),
    "webvtt": Output(_webvtt, (".vtt",), each=".vtt"),
}
