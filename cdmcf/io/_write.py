"""Writers of scores and other tables."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cdmcf._core.paths import PathLike
from cdmcf.data.frames import by_column, shot_ids
from cdmcf.io._escape import escape_heading, escape_word
from cdmcf.io._sinks import (
    Output,
    arrow_column,
    choose_output,
    opened,
    write_delimited,
    write_frame,
)


def write_scores(table: pd.DataFrame, path: PathLike, *, format: str | None = None) -> None:
    """Write a table of scores, whole or not at all. The path `-` is standard output.

    `format` is "csv", "tsv", "parquet", "npz", "trec" or "sed_scores_eval" (a folder, if there
    are several videos). By default it comes from the suffix of `path`.
    """
    chosen = FORMATS[score_format(path, format)]
    for keys in (["video", "step"], ["video", "start", "end"]):
        if set(table.index.names) == set(keys):
            break
    else:
        raise ValueError("index the table by video and step, or by video, start and end")
    if list(table.index.names) != keys:
        table = table.reorder_levels(keys)
    chosen.save(table, table.index.get_level_values("video"), path)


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
    return choose_output(FORMATS, path, name)


def _wide(table: pd.DataFrame, keys: Mapping[str, str]) -> tuple[list[str], list[pa.Array]]:
    """Return the header and columns of a wide table; `keys` maps index levels to headings."""
    columns = [arrow_column(table.index.get_level_values(level)) for level in keys]
    values = by_column(table.to_numpy())
    columns += [pa.array(column, from_pandas=True) for column in values.T]
    return [*keys.values(), *(escape_heading(str(name)) for name in table.columns)], columns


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


FORMATS = {
    "csv": Output(partial(_text, separator=","), (".csv",)),
    "tsv": Output(partial(_text, separator="\t"), (".tsv",)),
    "parquet": Output(_parquet, (".parquet", ".pq")),
    "npz": Output(_npz, (".npz",)),
    "sed_scores_eval": Output(_sed_scores, (), each=".tsv"),
    "trec": Output(_trec, (".run", ".trec")),
}
