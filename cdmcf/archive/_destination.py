"""The output, and the hidden folder that holds finished work until it is whole."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from cdmcf import io
from cdmcf._core.errors import warn
from cdmcf._core.locking import LOCK, companion, locked
from cdmcf._core.output import DRAFT, check_parent, filling, uninterrupted
from cdmcf._core.paths import PathLike
from cdmcf.archive import _store
from cdmcf.data.frames import index_of
from cdmcf.io import opened, score_format, write_pieces, write_scores
from cdmcf.io.parts import table_of

TEXT = ("csv", "tsv")
STREAMED = (*TEXT, *io.STREAMED)
BY_RECORDING = ("sed_scores_eval", "birdnet", "birdnet-raven")  # in a folder, and not in parts
MOST_HELD_BYTES = 4 << 30  # for the formats that need every row at once
WORK = ".cdmcf-work"
# The names of all that is written there. The last is what a killed `replacing` leaves.
_OURS = re.compile(
    r"[0-9a-f]{24}-\d+(\.\d+)?\.(json|cdmcf|arrow|csv|tsv|parquet|npz)|\.cdmcf-[0-9a-f]{12}\.tmp"
)


@dataclass(frozen=True)
class Destination:
    """One file, standard output, or a folder of parts."""

    path: str
    format: str
    in_parts: bool
    min_score: float | None
    holds_scores: bool = True  # and not events

    @classmethod
    def checked(cls, output: PathLike, format: str | None, min_score: float | None = None) -> Self:
        """Refuse, before any work, what could not be written after it."""
        path, name = os.fspath(output), score_format(output, format, min_score)
        is_folder = io.is_folder(path)
        check_parent(Path(path))
        if is_folder and name == "trec":
            raise ValueError(f"{path} is a folder; name a file to write")
        destination = cls(path, name, is_folder and name not in BY_RECORDING, min_score)
        destination._check_empty()
        return destination

    @classmethod
    def of_events(cls, output: PathLike, format: str | None) -> Self:
        name = io.event_format(output, format)
        check_parent(Path(output))
        return cls(os.fspath(output), name, in_parts=False, min_score=None, holds_scores=False)

    def _check_empty(self) -> None:
        if not self.in_parts or not Path(self.path).exists():
            return
        if set(os.listdir(self.path)) - {WORK, LOCK, DRAFT}:
            raise ValueError(
                f"{self.path} is a folder with files in it; name a file or an empty folder"
            )

    def check_size(self, n_bytes: int) -> None:
        is_held = self.holds_scores and not self.in_parts and self.format not in STREAMED
        if n_bytes > MOST_HELD_BYTES and is_held:
            raise ValueError(
                f"{self.format} is written from one table in memory, and these scores are past its "
                f"limit of {MOST_HELD_BYTES >> 30} GB; write CSV, TSV or Parquet"
            )

    @property
    def is_stream(self) -> bool:
        target = Path(self.path)
        return self.path == "-" or (target.exists() and not (target.is_file() or target.is_dir()))

    @property
    def part_suffix(self) -> str:
        """Text is written by workers and only joined at the end; a Parquet file has one writer."""
        return self.format if self.in_parts or self.format in TEXT else "arrow"

    @contextmanager
    def work_folder(self, key: str, *, lasting: bool, shared: bool) -> Iterator[Path]:
        """Yield where to keep finished work. If it is `lasting`, it outlives an interruption.

        No other run can write the output meanwhile.
        """
        if self.is_stream:
            with tempfile.TemporaryDirectory(prefix="cdmcf-") as name:
                yield Path(name)
            return
        with locked(self.path):
            self._check_empty()  # the run that had the lock may have filled it
            with _kept(companion(Path(self.path).resolve(), WORK), key, lasting, shared) as work:
                yield work

    def assemble(self, parts: Sequence[Path], like: pd.DataFrame) -> None:
        """Make the output of the finished parts, which have the columns and attrs of `like`."""
        tables = (_load_part(part, like) for part in parts)
        if self.in_parts:
            digits = max(5, len(str(len(parts))))
            with uninterrupted(), filling(self.path) as draft:
                for number, part in enumerate(parts):
                    part.rename(draft / f"part-{number:0{digits}}{part.suffix}")
        elif self.format in TEXT:
            with opened(self.path) as sink:
                for part in parts:
                    with part.open("rb") as text:
                        header = text.readline()
                        while header.count(b'"') % 2:  # a name with a line break
                            header += text.readline()
                        sink.write(header if part == parts[0] else b"")
                        shutil.copyfileobj(text, sink, 1 << 20)
        else:
            write_pieces(tables, self.path, self.format, self.min_score)


@contextmanager
def _kept(work: Path, key: str, lasting: bool, shared: bool) -> Iterator[Path]:
    """Make the folder `work`, and afterwards remove from it what no later run could use."""
    if work.is_symlink():
        raise ValueError(f"{work} is a link; remove it, or write somewhere else")
    work.mkdir(0o777 if shared else 0o700, exist_ok=True)
    earlier = set(_our_files(work))
    if earlier and not any(file.name.startswith(key) for file in earlier):
        warn(f"the inputs or options have changed since {work} was written; starting again")
    kept: set[Path] = set()
    try:
        yield work
    except BaseException as error:
        kept, files = earlier, set(_our_files(work))
        # Bad input will be changed, and a small job has only one stage and its summary.
        if lasting and len(files) > 2 and not isinstance(error, ValueError):
            kept = files
            warn(f"finished work is kept in {work}; run the same again to resume")
        raise
    finally:
        for file in set(_our_files(work)) - kept:
            file.unlink(missing_ok=True)
        with suppress(OSError):  # unless something is left in it
            work.rmdir()


def save_part(table: pd.DataFrame, path: Path) -> None:
    """Write a refined batch in the format that its suffix names."""
    if path.suffix != ".arrow":
        write_scores(table, path)
    else:
        _store.save(path, table.index.to_frame(index=False), table.to_numpy())


def _load_part(path: Path, like: pd.DataFrame) -> pd.DataFrame:
    rows, values = _store.load(path)
    table = table_of(np.asarray(values), index_of(rows), like.columns.tolist())
    table.attrs = {key: value for key, value in like.attrs.items() if key != "sparse"}
    return table


def _our_files(work: Path) -> list[Path]:
    return [file for file in work.glob("*") if _OURS.fullmatch(file.name)]
