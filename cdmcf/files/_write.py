"""Writers of scores, events and other tables."""

import html
import re
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cdmcf._output import PathLike
from cdmcf.files._escape import MEDIA_SUFFIX, escape_heading, escape_word
from cdmcf.files._sinks import (
    Writer,
    arrow_column,
    opened,
    write_delimited,
    write_each,
    write_frame,
)

_EVENT_COLUMNS = ["video", "concept", "start", "end", "score"]
# Raven draws a box, and events have no frequencies: this band is the one that BirdNET gives.
_RAVEN_BAND = {"Low Freq (Hz)": "0.0", "High Freq (Hz)": "15000.0"}


@dataclass(frozen=True)
class _Format:
    write: Writer
    endings: tuple[str, ...]  # of the paths that choose this format
    each: str | None = None  # for a format with one recording a file, the ending of each


def write_scores(table: pd.DataFrame, path: PathLike, *, format: str | None = None) -> None:
    """Write a table of scores, whole or not at all. The path `-` is standard output.

    `format` is "csv", "tsv", "parquet", "npz", "trec" or "sed_scores_eval" (a folder, if there
    are several videos). By default it comes from the suffix of `path`.
    """
    chosen = _SCORE_FORMATS[score_format(path, format)]
    for keys in (["video", "step"], ["video", "start", "end"]):
        if set(table.index.names) == set(keys):
            break
    else:
        raise ValueError("index the table by video and step, or by video, start and end")
    if list(table.index.names) != keys:
        table = table.reorder_levels(keys)
    _write(chosen, table, table.index.get_level_values("video"), path)


def write_events(events: pd.DataFrame, path: PathLike, *, format: str | None = None) -> None:
    """Write events (video, concept, start, end, score). The path `-` is standard output.

    `format` is "csv", "desed", "raven", "audacity" or "webvtt", and by default comes from the
    suffix of `path`. The last three write a folder if there are several videos. If `video` is
    categorical, its categories that have no events get an empty file.
    """
    chosen = _EVENT_FORMATS[_choose(_EVENT_FORMATS, path, format)]
    if missing := [name for name in _EVENT_COLUMNS if name not in events]:
        raise ValueError(f"the events have no column {missing[0]!r}")
    _write(chosen, events[_EVENT_COLUMNS], events["video"], path)


def write_table(frame: pd.DataFrame, path: PathLike) -> None:
    """Write any table for a spreadsheet, as CSV or, for `.tsv`, with tabs.

    A named index is written too. Text that looks like a formula gets a leading apostrophe.
    """
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    with opened(path) as sink:
        write_frame(frame, sink, "\t" if Path(path).suffix.lower() == ".tsv" else ",")


def score_format(path: PathLike, name: str | None) -> str:
    """Return the name of the format in which `write_scores` would write."""
    return _choose(_SCORE_FORMATS, path, name)


def _choose(formats: Mapping[str, _Format], path: PathLike, name: str | None) -> str:
    if name is None:
        ending = Path(path).name.lower() if Path(path).suffix else ".csv"
        name = next((key for key, form in formats.items() if ending.endswith(form.endings)), None)
        if name is None:
            raise ValueError(
                f"{path}: the suffix names no format; give --format ({', '.join(formats)})"
            )
    if name not in formats:
        raise ValueError(f"unknown format {name!r}; choose from {', '.join(formats)}")
    return name


def _write(form: _Format, frame: pd.DataFrame, videos: Any, path: PathLike) -> None:
    if form.each:
        write_each(form.write, frame, pd.Categorical(videos), path, form.each)
    else:
        with opened(path) as sink:
            form.write(frame, sink)


def _wide(table: pd.DataFrame, keys: Mapping[str, str]) -> tuple[list[str], list[pa.Array]]:
    """Return the header and columns of a wide table; `keys` maps index levels to headings."""
    columns = [arrow_column(table.index.get_level_values(level)) for level in keys]
    values = _by_column(table.to_numpy())
    columns += [pa.array(column, from_pandas=True) for column in values.T]
    return [*keys.values(), *(escape_heading(str(name)) for name in table.columns)], columns


def _by_column(values: NDArray[Any]) -> NDArray[Any]:
    """Lay a matrix out by column, in blocks that fit the cache: thrice as fast as all at once."""
    if values.flags.f_contiguous:
        return values
    columns = np.empty_like(values, order="F")
    for first in range(0, len(values), 512):
        columns[first : first + 512] = values[first : first + 512]
    return columns


def _native(table: pd.DataFrame) -> tuple[list[str], list[pa.Array]]:
    return _wide(table, {str(name): str(name) for name in table.index.names})


def _text(table: pd.DataFrame, sink: BinaryIO, separator: str) -> None:
    write_delimited(*_native(table), sink, separator)


def _parquet(table: pd.DataFrame, sink: BinaryIO) -> None:
    write_parquet([table], sink)


def write_parquet(tables: Iterable[pd.DataFrame], sink: BinaryIO) -> None:
    """Write tables of scores with the same columns as one file, holding one at a time."""
    import pyarrow.parquet

    with ExitStack() as stack:
        writer = None
        for table in tables:
            header, columns = _native(table)
            rows = pa.table(columns, names=header)
            # Refined scores hardly repeat, so a dictionary of them only costs time.
            writer = writer or stack.enter_context(
                pyarrow.parquet.ParquetWriter(sink, rows.schema, use_dictionary=["video"])
            )
            writer.write_table(rows)


def _npz(table: pd.DataFrame, sink: BinaryIO) -> None:
    arrays: dict[str, Any] = {"scores": table.to_numpy(), "concepts": table.columns.to_numpy(str)}
    for name in map(str, table.index.names):
        level = table.index.get_level_values(name)
        is_number = pd.api.types.is_numeric_dtype(level)
        arrays["groups" if name == "video" else name] = level.to_numpy(None if is_number else str)
    np.savez(sink, **arrays)


def _sed_scores(table: pd.DataFrame, sink: BinaryIO) -> None:
    if "start" not in table.index.names:
        raise ValueError("sed_scores_eval needs times; give the seconds of a step with --step")
    if not (starts := table.index.get_level_values("start")).is_monotonic_increasing:
        table = table.iloc[starts.argsort()]
    write_delimited(*_wide(table, {"start": "onset", "end": "offset"}), sink, "\t")


def shot_ids(index: pd.Index) -> list[str]:
    """What runs and searches call each row: its step if that is unique text, else video_number."""
    keys = index.to_frame(index=False)
    if "step" in keys:
        shots = keys["step"]
    else:
        shots = keys.groupby("video")["start"].rank(method="first").astype(int) - 1
    if pd.api.types.is_numeric_dtype(shots) or shots.duplicated().any():
        shots = keys["video"].astype(str) + "_" + shots.astype(str)
    return shots.tolist()


def _trec(table: pd.DataFrame, sink: BinaryIO) -> None:
    ids = pa.array([escape_word(shot) for shot in shot_ids(table.index)], pa.string())
    ranks = pa.array(np.arange(1, len(ids) + 1)).cast(pa.string())
    for concept, column in table.items():
        topic, scores = escape_word(str(concept)), column.to_numpy(float)
        order = np.argsort(-scores, kind="stable")[: np.count_nonzero(~np.isnan(scores))]
        fields = ids.take(order), ranks[: len(order)], pa.array(scores[order]).cast(pa.string())
        lines = pc.binary_join_element_wise(topic, "Q0", *fields, "cdmcf\n", " ")
        sink.write(
            pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")[0].as_buffer()
        )


def _desed(events: pd.DataFrame, sink: BinaryIO) -> None:
    # DCASE's tools cut a file name at its last dot, so an id with dots needs a suffix to lose.
    names = [
        f"{video}.wav" if "." in video and not MEDIA_SUFFIX.search(video) else video
        for video in events["video"].astype(str)
    ]
    columns = {"onset": events["start"], "offset": events["end"], "event_label": events["concept"]}
    write_frame(pd.DataFrame({"filename": names, **columns}), sink, "\t")


def _raven(events: pd.DataFrame, sink: BinaryIO) -> None:
    events = events.sort_values("start", kind="stable")
    columns = {
        "Selection": np.arange(1, len(events) + 1),
        "View": "Spectrogram 1",
        "Channel": 1,
        # Readers of these tables expect a decimal point, even in a whole number.
        "Begin Time (s)": [f"{start:.6f}" for start in events["start"]],
        "End Time (s)": [f"{end:.6f}" for end in events["end"]],
        **_RAVEN_BAND,
        "Annotation": events["concept"],
        "Score": events["score"],
    }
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


_SCORE_FORMATS = {
    "csv": _Format(partial(_text, separator=","), (".csv",)),
    "tsv": _Format(partial(_text, separator="\t"), (".tsv",)),
    "parquet": _Format(_parquet, (".parquet", ".pq")),
    "npz": _Format(_npz, (".npz",)),
    "sed_scores_eval": _Format(_sed_scores, (), each=".tsv"),
    "trec": _Format(_trec, (".run", ".trec")),
}
_EVENT_FORMATS = {
    "csv": _Format(write_frame, (".csv",)),
    "desed": _Format(_desed, (".tsv",)),
    "raven": _Format(_raven, (".selections.txt",), each=".Table.1.selections.txt"),
    "audacity": _Format(_audacity, (".txt",), each=".txt"),
    "webvtt": _Format(_webvtt, (".vtt",), each=".vtt"),
}
