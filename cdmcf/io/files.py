"""The files at the paths that a user gives, and the video that each is named after."""

import errno
import os
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from cdmcf._core.paths import PathLike, Paths, files_in, listed
from cdmcf.io._headings import ROLES, plain
from cdmcf.io.options import Content, Options

_SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", ".pq", ".npz", ".run", ".trec", ".qrels", ".lab")
TABLE_ENDINGS = (*(suffix + packed for suffix in _SUFFIXES for packed in ("", ".gz")), ".npy")
_TABLE_SUFFIX = re.compile(f"({'|'.join(map(re.escape, TABLE_ENDINGS))})$", re.I)
# What tools add to the name of a recording to name its table.
_TOOL_SUFFIX = re.compile(
    r"(?<=.)([._]BirdNET[._].*|(\.Table\.\d+)?\.selections|\.audacity|_HawkEars)$", re.I
)


class InputFile(NamedTuple):
    """A file to read."""

    path: Path
    video: str  # of its rows, if it has no column for that
    named: bool  # and not just found in a folder


def as_list(paths: Paths, content: Content) -> list[str]:
    """Return one path or several as a list, which must not be empty."""
    if not (names := [os.fspath(path) for path in listed(paths)]):
        raise ValueError(f"name at least one file of {content}s")
    return names


def find_sources(paths: Sequence[PathLike], options: Options) -> list[InputFile]:
    """List the files in `paths`, and any table of durations."""
    files = _list_files([*paths, *([options.durations] if options.durations else [])])
    return [
        InputFile(path, video, files[path]) for path, video in _video_names(list(files)).items()
    ]


def _list_files(paths: Sequence[PathLike]) -> dict[Path, bool]:
    """Return each file once, and whether it was named and not just found in a folder."""
    files: dict[str, tuple[Path, bool]] = {}
    real_folder = cache(os.path.realpath)

    def real(file: Path) -> str:
        folder, name = os.path.split(os.path.realpath(file) if os.path.islink(file) else file)
        return os.path.normcase(os.path.join(real_folder(folder), name))

    for path in map(Path, paths):
        if not path.exists():
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
        if not path.is_dir():
            files[real(path)] = path, True
            continue
        found = list(filter(os.path.isfile, files_in(path, TABLE_ENDINGS)))
        # Beside tables, bare arrays are more likely to be features than scores.
        found = [file for file in found if file.suffix.lower() != ".npy"] or found
        if not found:
            raise ValueError(f"{path} holds no CSV, TSV, TXT, Parquet or NumPy files")
        for file in found:
            files.setdefault(real(file), (file, False))
    return dict(files.values())


def _video_names(files: Sequence[Path]) -> dict[Path, str]:
    """Name a video after each file, with its folder if another folder has the same name."""
    names, bearers = {}, dict[str, list[Path]]()
    for file in files:
        if partition := _partition(file):
            names[file] = partition
            continue
        stem, found = _TABLE_SUFFIX.subn("", file.name)
        names[file] = name = unquote(_TOOL_SUFFIX.sub("", stem if found and stem else file.stem))
        bearers.setdefault(name, []).append(file)
    for name, alike in bearers.items():
        if len(alike) > 1:
            folders = [file.absolute().parent for file in alike]
            top = os.path.commonpath(folders)
            for file, folder in zip(alike, folders, strict=True):
                names[file] = (
                    (folder.relative_to(top) / name).as_posix() if folder != Path(top) else name
                )
    return names


def _partition(file: Path) -> str | None:
    """Return the video of a file in a data set that is partitioned by it: `video=a/part-0.pq`."""
    if file.suffix.lower() not in (".parquet", ".pq"):
        return None
    folders = (name.partition("=") for name in reversed(file.absolute().parts[:-1]) if "=" in name)
    return next((unquote(value) for key, _, value in folders if plain(key) in ROLES["video"]), None)
