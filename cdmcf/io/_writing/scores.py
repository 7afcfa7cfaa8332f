"""Writers of scores and other tables."""

import json
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
lazy import pyarrow.parquet

from cdmcf._core.arrays import Indices, Matrix
from cdmcf._core.errors import check_number
from cdmcf._core.paths import PathLike
from cdmcf.data.frame_libraries import indexed_frame
from cdmcf.data.frames import by_column, shot_ids
from cdmcf.data.tables import Container
from cdmcf.data.timelines import TIME_DIGITS
from cdmcf.io._escape import escape_heading, escape_word
from cdmcf.io._sheets.opening import ATTRS_KEY
from cdmcf.io._writing import detections
from cdmcf.io._writing.sinks import FileEach, OneFile, Output, choose_output, opened
from cdmcf.io._writing.text import arrow_column, delimited_files, write_delimited, write_frame

MIN_SCORE = 0.1
_CELLS_A_FORMATTING = 1 << 20
_SAVED_ATTRS = ("sparse", "species_names")


def write_scores(
    table: Container,
    path: PathLike,
    *,
    format: str | None = None,
    min_score: float | None = None,
) -> None:
    """Write a table of scores, whole or not at all.

    Parameters
    ----------
    table : data frame of any library, or xarray.DataArray
        A column for each concept, and the ids video and step, or video, start and end.
    path : path
        A file, or ``-`` for standard output. "sed_scores_eval" and "birdnet-raven" hold one
        recording a file, and for several videos write a folder. So does "birdnet", given one.
    format : str, optional
        "csv", "tsv", "parquet", "npz", "trec", "sed_scores_eval", "birdnet" or "birdnet-raven". By
        default, that of the suffix.
    min_score : float, default 0.1
        BirdNET's two forms list only the scores that reach this.

    Returns
    -------
    None

    Examples
    --------
    >>> import pathlib, pandas as pd, cdmcf
    >>> rows = pd.DataFrame({"video": "a.wav", "start": [0, 3], "end": [3, 6], "Owl": [0.01, 0.9]})
    >>> cdmcf.write_scores(rows.set_index(["video", "start", "end"]), "a.csv", format="birdnet")
    >>> print(pathlib.Path("a.csv").read_text())
    Start (s),End (s),Scientific name,Common name,Confidence,File
    3.0,6.0,,Owl,0.9,a.wav
    """
    frame = indexed_frame(table)
    for keys in (["video", "step"], ["video", "start", "end"]):
        if set(frame.index.names) == set(keys):
            break
    else:
        raise ValueError("index the table by video and step, or by video, start and end")
    if list(frame.index.names) != keys:
        frame = frame.reorder_levels(keys)
    write_pieces([frame], path, score_format(path, format, min_score), min_score)


def write_pieces(
    tables: Iterable[pd.DataFrame], path: PathLike, format: str, min_score: float | None
) -> None:
    """Write tables with the same columns as one. In `STREAMED` formats, one is held at a time."""
    if format == "parquet":
        with opened(path) as sink:
            _write_parquet(tables, sink)
    elif format in detections.FORMATS:
        videos, found = dict[str, None](), []
        for table in tables:
            videos |= dict.fromkeys(table.index.unique("video"))
            cut = MIN_SCORE if min_score is None else min_score
            found.append(detections.list_detections(table, cut))
        rows = pd.concat(found, ignore_index=True)
        FORMATS[format].save(rows, pd.Categorical(rows["video"], list(videos)), path)
    else:
        first, *others = tables
        table = pd.concat([first, *others]) if others else first
        FORMATS[format].save(table, table.index.get_level_values("video"), path)


def write_table(frame: pd.DataFrame, path: PathLike) -> None:
    """Write any table for a spreadsheet. Text that looks like a formula gets an apostrophe.

    Parameters
    ----------
    frame : pandas.DataFrame
        A named index is written too.
    path : path
        A file, or ``-`` for standard output. It is CSV or, for `.tsv`, has tabs.

    Returns
    -------
    None

    Examples
    --------
    >>> import pathlib, pandas as pd, cdmcf
    >>> cdmcf.write_table(pd.DataFrame({"concept": ["=car"], "gain": [0.5]}), "gains.csv")
    >>> print(pathlib.Path("gains.csv").read_text())
    concept,gain
    '=car,0.5
    """
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    with opened(path) as sink:
        write_frame(frame, sink, "\t" if Path(path).suffix.lower() == ".tsv" else ",")


def score_format(path: PathLike, name: str | None, min_score: float | None = None) -> str:
    """Return the name of the format in which `write_scores` would write."""
    name = choose_output(FORMATS, path, name)
    if min_score is not None:
        check_number("min_score", min_score, 0, 1)
        if name not in detections.FORMATS:
            raise ValueError(f"{name} holds every score; for --min-score, give --format birdnet")
    return name


def _wide(table: pd.DataFrame) -> tuple[list[str], list[pa.Array]]:
    """Return the header and the columns of a wide table."""
    keys = [str(name) for name in table.index.names]
    columns = [arrow_column(table.index.get_level_values(level)) for level in keys]
    columns += [pa.array(column, from_pandas=True) for column in by_column(table.to_numpy()).T]
    return [*keys, *(escape_heading(str(name)) for name in table.columns)], columns


def _text(table: pd.DataFrame, sink: BinaryIO, separator: str) -> None:
    write_delimited(*_wide(table), sink, separator)


def _parquet(table: pd.DataFrame, sink: BinaryIO) -> None:
    _write_parquet([table], sink)


def _write_parquet(tables: Iterable[pd.DataFrame], sink: BinaryIO) -> None:
    with ExitStack() as stack:
        writer = None
        for table in tables:
            header, columns = _wide(table)
            attrs = {key: table.attrs[key] for key in _SAVED_ATTRS if key in table.attrs}
            rows = pa.table(
                columns, header, metadata={ATTRS_KEY: json.dumps(attrs)} if attrs else None
            )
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
    if table.attrs.get("sparse"):
        arrays["sparse"] = True
    np.savez(sink, **arrays)


def _sed_scores(table: pd.DataFrame, bounds: Indices) -> Iterator[bytes]:
    if "start" not in table.index.names:
        raise ValueError("sed_scores_eval needs times; give the seconds of a step with --step")
    start, end = (table.index.get_level_values(name).to_numpy(float) for name in ("start", "end"))
    values, pieces = table.to_numpy(), []
    for first, last in pairwise(bounds):
        rows = first + start[first:last].argsort(kind="stable")
        pieces.append(_end_to_end(start[rows], end[rows], values[rows]))
    headings = ["onset", "offset", *(escape_heading(str(name)) for name in table.columns)]
    # Some files at a time, so that their text is never much larger than the table.
    count = max(1, _CELLS_A_FORMATTING * len(pieces) // max(1, values.size))
    for some in (pieces[first : first + count] for first in range(0, len(pieces), count)):
        start, end, values = map(np.concatenate, zip(*some, strict=True))
        columns = dict(zip(headings, [start, end, *by_column(values).T], strict=True))
        yield from delimited_files(columns, np.cumsum([0, *(len(p[0]) for p in some)]), "\t")


def _end_to_end(start: Matrix, end: Matrix, values: Matrix) -> tuple[Matrix, Matrix, Matrix]:
    """Make each window end where the next starts, as sed_scores_eval demands.

    Neighbours share an overlap or a small hole, and a larger hole is a row of the lowest score.
    """
    if (start[1:] == end[:-1]).all():
        return start, end, values
    is_gap = start[1:] - end[:-1] > (end - start)[1:] / 2
    sooner_end = np.minimum(end[:-1], end[1:])
    middles = ((start[1:] + sooner_end) / 2).round(TIME_DIGITS)
    gaps = np.flatnonzero(is_gap) + 1
    inner = np.insert(np.where(is_gap, start[1:], middles), gaps - 1, end[gaps - 1])
    edges = np.r_[start[0], inner, end[-1]]
    return edges[:-1], edges[1:], np.insert(values, gaps, np.nanmin(values, initial=0), axis=0)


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


FORMATS: dict[str, Output] = {
    "csv": OneFile(partial(_text, separator=","), (".csv",)),
    "tsv": OneFile(partial(_text, separator="\t"), (".tsv",)),
    "parquet": OneFile(_parquet, (".parquet", ".pq")),
    "npz": OneFile(_npz, (".npz",)),
    "sed_scores_eval": FileEach(_sed_scores, (), ".tsv"),
    "trec": OneFile(_trec, (".run", ".trec")),
    **detections.FORMATS,
}
STREAMED = ("parquet", *detections.FORMATS)
