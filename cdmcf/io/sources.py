"""From the paths that a user gives to the parts that their files hold."""

import errno
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from cdmcf._core.errors import some_of, warn
from cdmcf._core.paths import PathLike, Paths, files_in, listed
from cdmcf.io._header import UnknownTable
from cdmcf.io._headings import ROLES, TOOL_SUFFIX, plain
from cdmcf.io._npz import read_npz
from cdmcf.io._open import read_sheets
from cdmcf.io._parse import read_part
from cdmcf.io._spacing import Spacing
from cdmcf.io.options import Content, Options
from cdmcf.io.parts import Part

_SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", ".pq", ".npz", ".run", ".trec", ".qrels")
TABLE_ENDINGS = tuple(suffix + packed for suffix in _SUFFIXES for packed in ("", ".gz"))
_TABLE_SUFFIX = re.compile(f"({'|'.join(map(re.escape, TABLE_ENDINGS))})$", re.I)


class InputFile(NamedTuple):
    """A file to read."""

    path: Path
    video: str  # of its rows, if it has no column for that
    named: bool  # and not just found in a folder


def read_parts(paths: Paths, content: Content, options: Options) -> tuple[list[Part], list[Part]]:
    """Read files and folders. Return the parts with scores or labels, and those with durations."""
    names = as_list(paths, content)
    unknown: dict[str, str] = {}
    parts = list(each_part(find_sources(names, options), content, options, unknown))
    return sort_out(parts, unknown, names[0], content, options)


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


def each_part(
    sources: Iterable[InputFile],
    content: Content,
    options: Options,
    unknown: dict[str, str],
    most_cells: int | None = None,
) -> Iterator[Part]:
    """Read each file. `unknown` receives those found in folders that are no table, and why."""
    for path, video, named in sources:
        try:
            if path.suffix.lower() == ".npz":
                yield read_npz(path, video, content, options)
                continue
            first: set[str] = set()
            for part in _slices(path, video, content, options, most_cells):
                concepts = set() if isinstance(part.values, tuple) else set(part.concepts)
                if len(part.rows) and (odd := concepts ^ (first := first or concepts)):
                    raise ValueError(
                        f"{path}: {some_of(sorted(odd))} holds text in some rows and none in a "
                        "long run of others; use --ignore-column"
                    )
                yield part
        except UnknownTable as error:
            if named:
                raise
            unknown[path.name] = str(error)


def _slices(
    path: Path, video: str, content: Content, options: Options, most_cells: int | None
) -> Iterator[Part]:
    spacing = Spacing()

    def read(options: Options) -> Iterator[Part]:
        for sheet in read_sheets(path, options.columns.values(), most_cells=most_cells):
            part = read_part(sheet, video, content, options, spacing)
            del sheet  # as large as the part, and of no more use
            yield part

    parts = read(options)
    for part in parts:
        # All slices need steps of one length, and only the whole file shows it.
        if spacing.is_known and sum(True for _ in parts):
            yield from read(replace(options, step=spacing.usual()))
        else:
            yield part


def sort_out(
    parts: list[Part], unknown: dict[str, str], first: str, content: Content, options: Options
) -> tuple[list[Part], list[Part]]:
    """Check that the parts make one table. Return them, and apart, those with durations."""
    durations = [part for part in parts if part.kind == "durations"]
    parts = [part for part in parts if part.kind != "durations"]
    if options.durations and not durations:
        raise ValueError(f"{options.durations} needs two columns: filename and duration")
    if not parts:
        no_table = f"{first} holds durations and no {content}s; give it as --durations"
        raise ValueError(next(iter(unknown.values()), no_table))
    if unknown:
        warn(f"left out {some_of(list(unknown))}: {next(iter(unknown.values()))}")
    _check_alike(parts)
    if not any(part.concepts for part in parts):
        raise ValueError(f"{first} names no concept, so it holds no {content}s")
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
        found = [file for file in files_in(path, TABLE_ENDINGS) if file.is_file()]
        if not found:
            raise ValueError(f"{path} holds no CSV, TSV, TXT, Parquet or NPZ files")
        for file in found:
            files.setdefault(file.resolve(), (file, False))
    return dict(files.values())


def _video_names(files: Sequence[Path]) -> dict[Path, str]:
    """Name a video after each file, with its folder if another folder has the same name."""
    names, folders = {}, dict[str, set[Path]]()
    for file in files:
        if partition := _partition(file):
            names[file] = partition
            continue
        stem, found = _TABLE_SUFFIX.subn("", file.name)
        names[file] = unquote(TOOL_SUFFIX.sub("", stem if found and stem else file.stem))
        folders.setdefault(names[file], set()).add(file.absolute().parent)
    for file, name in names.items():
        if len(folders.get(name, ())) > 1 and not _partition(file):
            folder = file.absolute().parent.relative_to(os.path.commonpath(list(folders[name])))
            names[file] = (folder / name).as_posix()
    return names


def _partition(file: Path) -> str | None:
    """Return the video of a file in a data set that is partitioned by it: `video=a/part-0.pq`."""
    if file.suffix.lower() not in (".parquet", ".pq"):
        return None
    folders = (name.partition("=") for name in reversed(file.absolute().parts[:-1]) if "=" in name)
    return next((unquote(value) for key, _, value in folders if plain(key) in ROLES["video"]), None)


def _check_alike(parts: Sequence[Part]) -> None:
    filled = [part for part in parts if len(part.rows)]
    if not filled and (parts[0].kind == "steps" or not parts[0].file_video):
        raise ValueError(f"{parts[0].path} has no rows")
    forms = [part.form for part in filled]
    for part, form in zip(filled, forms, strict=True):
        if form != forms[0]:
            raise ValueError(
                f"{filled[0].path} holds {forms[0]} and {part.path} {form}; "
                "read files of one kind together"
            )
    for part in parts:  # a file with no rows goes with the others
        part.kind = (filled or parts)[0].kind
