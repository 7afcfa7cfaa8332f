"""From the paths that a user gives to the parts that their files hold."""

import errno
import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from cdmcf._checks import some_of, warn
from cdmcf._output import PathLike
from cdmcf.files._formats import TOOL_SUFFIX
from cdmcf.files._layout import Content, Options
from cdmcf.files._npz import read_npz
from cdmcf.files._open import UnknownTable
from cdmcf.files._part import Part, read_part

Paths = PathLike | Sequence[PathLike]

_TABLE_SUFFIX = re.compile(r"\.(csv|tsv|txt|parquet|pq|npz|run|trec|qrels)(\.gz)?$", re.I)


def read_parts(paths: Paths, content: Content, options: Options) -> tuple[list[Part], list[Part]]:
    """Read files and folders. Return the parts with scores or labels, and those with durations."""
    listed = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not listed:
        raise ValueError(f"name at least one file of {content}s")
    files = _list_files([*listed, *([options.durations] if options.durations else [])])
    parts, unknown = [], {}
    for path, name in _video_names(list(files)).items():
        try:
            read = read_npz if path.suffix.lower() == ".npz" else read_part
            parts.append(read(path, name, content, options))
        except UnknownTable as error:
            if files[path]:
                raise
            unknown[path.name] = error
    durations = [part for part in parts if part.kind == "durations"]
    parts = [part for part in parts if part.kind != "durations"]
    if options.durations and not durations:
        raise ValueError(f"{options.durations} needs two columns: filename and duration")
    if not parts:
        raise next(iter(unknown.values()), None) or ValueError(
            f"{listed[0]} holds durations and no {content}s; give it as --durations"
        )
    if unknown:
        first = next(iter(unknown.values()))
        warn(f"left out {some_of(list(unknown))}: {first}")
    _check_alike(parts)
    if not any(part.concepts for part in parts):
        raise ValueError(f"{listed[0]} names no concept, so it holds no {content}s")
    return parts, durations


def _list_files(paths: Sequence[PathLike]) -> dict[Path, bool]:
    """Return each file once, and whether it was named and not just found in a folder."""
    files: dict[Path, tuple[Path, bool]] = {}
    for path in map(Path, paths):
        if not path.exists():
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
        if not path.is_dir():
            files[path.resolve()] = path, True
            continue
        found = [
            file
            for file in sorted(path.rglob("*"))
            if _TABLE_SUFFIX.search(file.name)
            and not any(name.startswith(".") for name in file.relative_to(path).parts)
            and file.is_file()
        ]
        if not found:
            raise ValueError(f"{path} holds no CSV, TSV, TXT, Parquet or NPZ files")
        for file in found:
            files.setdefault(file.resolve(), (file, False))
    return dict(files.values())


def _video_names(files: Sequence[Path]) -> dict[Path, str]:
    """Name a video after each file, with its folder if another folder has the same name."""
    names, folders = {}, dict[str, set[Path]]()
    for file in files:
        stem, found = _TABLE_SUFFIX.subn("", file.name)
        names[file] = unquote(TOOL_SUFFIX.sub("", stem if found and stem else file.stem))
        folders.setdefault(names[file], set()).add(file.absolute().parent)
    for file, name in names.items():
        if len(folders[name]) > 1:
            folder = file.absolute().parent.relative_to(os.path.commonpath(list(folders[name])))
            names[file] = (folder / name).as_posix()
    return names


def _check_alike(parts: Sequence[Part]) -> None:
    def shape(part: Part) -> str:
        if part.kind == "intervals":
            return "intervals"
        if "step" not in part.rows:
            return f"{part.kind} with times"
        return f"{'numbered' if part.rows['step'].dtype.kind in 'iu' else 'named'} {part.kind}"

    filled = [part for part in parts if len(part.rows)]
    if not filled and (parts[0].kind == "steps" or not parts[0].file_video):
        raise ValueError(f"{parts[0].path} has no rows")
    for part in filled[1:]:
        if shape(part) != shape(filled[0]):
            raise ValueError(
                f"{filled[0].path} holds {shape(filled[0])} and {part.path} {shape(part)}; "
                "read files of one kind together"
            )
    for part in parts:  # a file with no rows goes with the others
        part.kind = (filled or parts)[0].kind
