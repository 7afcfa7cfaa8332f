"""Where output goes: standard output, a file, or a folder with a file for each video."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from cdmcf._core.arrays import Indices
from cdmcf._core.errors import some_of, warn
from cdmcf._core.output import filling, replacing
from cdmcf._core.paths import PathLike, choose_format
from cdmcf.io._escape import file_stems


@dataclass(frozen=True)
class OneFile:
    """A format that has all videos in one file."""

    write: Callable[[pd.DataFrame, BinaryIO], None]
    endings: tuple[str, ...]  # of the paths that choose this format

    def save(self, frame: pd.DataFrame, videos: Any, path: PathLike) -> None:
        with opened(path) as sink:
            self.write(frame, sink)


@dataclass(frozen=True)
class FileEach:
    """A format that has one recording a file, and for several makes a folder."""

    # The content of each file, whose rows lie between two of the bounds.
    contents: Callable[[pd.DataFrame, Indices], Iterator[bytes]]
    endings: tuple[str, ...]
    suffix: str  # of each file in a folder
    combines: bool = False  # it has several in one file too, unless the path is a folder

    def save(self, frame: pd.DataFrame, videos: Any, path: PathLike) -> None:
        folder, videos = Path(path), pd.Categorical(videos)
        names = [str(video) for video in videos.categories]
        if (self.combines or len(names) <= 1) and not is_folder(path):
            with opened(path) as sink:
                sink.writelines(self.contents(frame, np.array([0, len(frame)])))
            return
        if os.fspath(path) == "-" or folder.is_file():
            raise ValueError(
                f"this format holds one recording a file, and there are {len(names):,}; "
                f"name a folder to write instead of {os.fspath(path)}"
            )
        files = [stem + self.suffix for stem in file_stems(names)]
        order = np.argsort(videos.codes, kind="stable")
        bounds = videos.codes[order].searchsorted(np.arange(len(names) + 1))
        with filling(path) as draft:
            for name, content in zip(files, self.contents(frame.iloc[order], bounds), strict=True):
                with (draft / name).open("xb") as sink:
                    sink.write(content)
        if older := sorted({other.name for other in folder.glob(f"*{self.suffix}")} - set(files)):
            warn(f"{folder} also holds files from before: {some_of(older)}")


type Output = OneFile | FileEach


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


def is_folder(path: PathLike) -> bool:
    """Say whether an output is a folder that exists, or is spelled as one."""
    name = os.fspath(path)
    return name != "-" and (os.path.isdir(name) or name.endswith(("/", os.sep)))
