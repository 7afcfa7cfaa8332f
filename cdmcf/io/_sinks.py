"""Where output goes: standard output, a file, or a folder with a file for each video."""

import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from cdmcf._core.errors import some_of, warn
from cdmcf._core.output import filling, replacing
from cdmcf._core.paths import PathLike, choose_format
from cdmcf.io._escape import escape_cell, file_stems

Writer = Callable[[pd.DataFrame, BinaryIO], None]

_CELLS_A_PIECE = 1 << 18
# Spreadsheets in many countries split a CSV file at semicolons.
_NEEDS_QUOTES = {",": re.compile(r'[",;\t\r\n]'), "\t": re.compile(r'["\t\r\n]')}


@dataclass(frozen=True)
class Output:
    """A format that can be written."""

    write: Writer
    endings: tuple[str, ...]  # of the paths that choose this format
    each: str | None = None  # for a format with one recording a file, the ending of each
    combines: bool = False  # it has several in one file too, unless the path is a folder

    def save(self, frame: pd.DataFrame, videos: Any, path: PathLike) -> None:
        if self.each and (not self.combines or _is_folder(path)):
            _write_each(self.write, frame, pd.Categorical(videos), path, self.each)
        else:
            with opened(path) as sink:
                self.write(frame, sink)


def choose_output(formats: Mapping[str, Output], path: PathLike, name: str | None) -> str:
    return choose_format({key: form.endings for key, form in formats.items()}, path, name)


@contextmanager
def opened(path: PathLike) -> Iterator[BinaryIO]:
    """Open standard output for `-`, or else a file that is written whole or not at all."""
    if os.fspath(path) == "-":
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    else:
        with replacing(path) as draft, draft.open("wb") as sink:
            yield sink


def _is_folder(path: PathLike) -> bool:
    return os.path.isdir(path) or os.fspath(path).endswith(("/", os.sep))


def _write_each(
    write: Writer, frame: pd.DataFrame, videos: pd.Categorical, path: PathLike, suffix: str
) -> None:
    """Write a format that holds one recording a file: to `path`, or into it as a folder."""
    folder = Path(path)
    names = [str(video) for video in videos.categories]
    if len(names) <= 1 and not _is_folder(path):
        with opened(path) as sink:
            write(frame, sink)
        return
    if os.fspath(path) == "-" or folder.is_file():
        raise ValueError(
            f"this format holds one recording a file, and there are {len(names):,}; "
            f"name a folder to write instead of {os.fspath(path)}"
        )
    targets = [folder / (stem + suffix) for stem in file_stems(names)]
    rows = pd.Series(videos.codes).groupby(videos.codes).indices
    with filling(path) as draft:
        for code, target in enumerate(targets):
            with (draft / target.name).open("xb") as sink:
                write(frame.iloc[np.asarray(rows.get(code, []), dtype=np.intp)], sink)
    if older := sorted(other.name for other in set(folder.glob(f"*{suffix}")) - set(targets)):
        warn(f"{folder} also holds files from before: {some_of(older)}")


def write_delimited(
    header: Sequence[str], columns: Sequence[pa.Array], sink: BinaryIO, separator: str
) -> None:
    """Write columns as text, with every digit that a number needs and no formulas."""
    cells, quoting = [], "none"
    for column in columns:
        if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
            encoded = column.dictionary_encode()
            texts = [escape_cell(text) for text in encoded.dictionary.to_pylist()]
            if any(_NEEDS_QUOTES[separator].search(text) for text in texts):
                quoting = "needed"
            column = pc.take(pa.array(texts, pa.large_string()), encoded.indices)
        cells.append(column)
    headings = (quoted(escape_cell(name), separator) for name in header)
    sink.write((separator.join(headings) + "\n").encode())
    options = pa.csv.WriteOptions(include_header=False, delimiter=separator, quoting_style=quoting)
    table, rows = pa.table(cells, names=list(header)), max(1024, _CELLS_A_PIECE // len(cells))
    if len(table) <= rows:
        pa.csv.write_csv(table, sink, options)
        return

    def as_text(first: int) -> pa.Buffer:
        text = pa.BufferOutputStream()
        pa.csv.write_csv(table.slice(first, rows), text, options)
        return text.getvalue()

    # pyarrow parses on every core, but formats on one. A round at a time bounds the memory.
    firsts, n_threads = range(0, len(table), rows), min(8, pa.cpu_count())
    with ThreadPoolExecutor(n_threads) as pool:
        for done in range(0, len(firsts), 2 * n_threads):
            sink.writelines(pool.map(as_text, firsts[done : done + 2 * n_threads]))


def write_frame(frame: pd.DataFrame, sink: BinaryIO, separator: str = ",") -> None:
    """Write the columns of a DataFrame with `write_delimited`."""
    columns = [arrow_column(column) for _, column in frame.items()]
    write_delimited([str(name) for name in frame.columns], columns, sink, separator)


def arrow_column(column: pd.Series | pd.Index) -> pa.Array:
    """Convert a column to numbers or text, in which what is missing is null."""
    if pd.api.types.is_numeric_dtype(column):
        return pa.array(column.to_numpy(), from_pandas=True)
    if isinstance(column.dtype, pd.StringDtype):
        return pa.table([column.array], ["text"])[0].combine_chunks().cast(pa.string())
    codes, values = pd.factorize(column)
    texts = pa.array([str(value) for value in values], pa.string())
    return texts.take(pa.array(codes, mask=codes < 0))


def quoted(text: str, separator: str) -> str:
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES[separator].search(text) else text
