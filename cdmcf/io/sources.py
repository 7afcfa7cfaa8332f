"""From the paths that a user gives to the parts that their files hold."""

import csv
import errno
import os
import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa

from cdmcf._core.errors import held_warnings, some_of, suggest, warn
from cdmcf._core.paths import PathLike, Paths, files_in, listed
from cdmcf.io import formats
from cdmcf.io._bundles import Bundle, bundled
from cdmcf.io._header import Expected, UnknownTable
from cdmcf.io._headings import ROLES, plain
from cdmcf.io._hops import Hops
from cdmcf.io._open import read_sheets
from cdmcf.io._parse import read_part
from cdmcf.io.formats import arrays
from cdmcf.io.names import name_species, rename_videos
from cdmcf.io.options import Content, Options
from cdmcf.io.parts import LEAST_CUT, SPARSE_CURE, Part, notes

_SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", ".pq", ".npz", ".run", ".trec", ".qrels", ".lab")
TABLE_ENDINGS = (*(suffix + packed for suffix in _SUFFIXES for packed in ("", ".gz")), ".npy")
_TABLE_SUFFIX = re.compile(f"({'|'.join(map(re.escape, TABLE_ENDINGS))})$", re.I)
# What tools add to the name of a recording to name its table.
_TOOL_SUFFIX = re.compile(
    r"(?<=.)([._]BirdNET[._].*|(\.Table\.\d+)?\.selections|\.audacity|_HawkEars)$", re.I
)
_BUNDLE_CELLS = 1 << 22
LABEL_ROLES = ("concept", "label", "list")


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
    sources: Sequence[InputFile],
    content: Content,
    options: Options,
    unknown: dict[str, str],
    most_cells: int | None = None,
) -> Iterator[Part]:
    """Read each file. `unknown` receives those found in folders that are no table, and why."""
    expected, files = formats.expected(content, options), iter(sources)
    for bundle in bundled(
        [file.path for file in sources], expected, 8 * (most_cells or _BUNDLE_CELLS)
    ):
        own = [next(files) for _ in bundle.paths]
        if len(own) > 1 and (part := _read_together(bundle, own, expected, content, options)):
            yield part
            continue
        for file in own:
            try:
                if file.path.suffix.lower() in arrays.SUFFIXES:
                    yield arrays.read(file.path, file.video, content, options)
                else:
                    yield from _alike(_slices(file, expected, content, options, most_cells))
            except UnknownTable as error:
                if file.named:
                    raise
                unknown[file.path.name] = str(error)


def _read_together(
    bundle: Bundle, files: list[InputFile], expected: Expected, content: Content, options: Options
) -> Part | None:
    """Read files as one, unless there is something to say of any: that has to name it."""
    try:
        with held_warnings() as warnings:
            videos = [file.video for file in files]
            part = read_part(bundle.sheet(expected), videos, content, options, Hops())
    except (ValueError, csv.Error, pa.ArrowException):
        return None
    return None if warnings else part


def _slices(
    file: InputFile, expected: Expected, content: Content, options: Options, most_cells: int | None
) -> Iterator[Part]:
    hops = Hops()

    def read(options: Options) -> Iterator[Part]:
        for sheet in read_sheets(file.path, expected, most_cells):
            part = read_part(sheet, [file.video], content, options, hops)
            del sheet  # as large as the part, and of no more use
            yield part

    parts = read(options)
    for part in parts:
        # All slices need steps of one length, and only the whole file shows it.
        if hops.is_known and sum(True for _ in parts):
            yield from read(replace(options, step=hops.usual()))
        else:
            yield part


def _alike(slices: Iterator[Part]) -> Iterator[Part]:
    first: set[str] = set()
    for part in slices:
        concepts = set() if isinstance(part.values, tuple) else set(part.concepts)
        if len(part.rows) and (odd := concepts ^ (first := first or concepts)):
            raise ValueError(
                f"{part.path}: {some_of(sorted(odd))} holds text in some rows and none in a long "
                "run of others; use --ignore-column"
            )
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
    name_species(parts)
    # An export may have found nothing, and a list of events may be empty.
    may_be_empty = parts[0].kind == "detections" or options.job == "events"
    if not any(part.concepts for part in parts):
        if any(part.unnamed for part in parts):
            raise ValueError(
                f"{first}: the {content}s have no names; name them in the file, or if all are of "
                "one concept, with --concept-name"
            )
        if not may_be_empty:
            raise ValueError(f"{first} names no concept, so it holds no {content}s")
    said = notes(parts)
    for part in parts:  # the first may have no rows, and then shows nothing of the others
        part.window, part.missing = said["window"], said["missing"]
    return parts, durations


def lengths_of(durations: list[Part], videos: Sequence[str]) -> list[pd.DataFrame]:
    """Return the rows of the tables of durations, under the ids that are among `videos`."""
    for table in durations:
        rename_videos([table], videos, named_by_file=False)
    return [table.rows for table in durations]


def table_attrs(parts: Sequence[Part], least: float) -> dict[Hashable, Any]:
    """Return what labels and a model cannot see in the table of scores, whose lowest is `least`."""
    said = notes(parts)
    found = said["attrs"] | {"named_by_file": said["named_by_file"]}
    found["sparse"] = found.get("sparse") or (parts[0].kind == "detections" and least >= 0)
    return {key: value for key, value in found.items() if value}


def check_unlisted(first: Part, listed: int, cells: int, least: float) -> None:
    """Ask what a missing row means, if a long table has so many that it may be a sparse export."""
    share = 1 - listed / cells
    problem = f"{share:.0%} of the cells have no row in {first.path}"
    if first.missing == "unsaid" and share > (0.02 if least >= LEAST_CUT else 0.25):
        raise ValueError(f"{problem}; {SPARSE_CURE}")
    if first.missing == "unobserved" and share > 0.25:
        warn(f"{problem} and count as not observed; if they scored below a cut, use --sparse")


def report_unused(options: Options, parts: Sequence[Part], optional: Sequence[str]) -> None:
    """Warn of named columns that no file has. The `optional` roles may be for other files."""
    if optional == LABEL_ROLES and isinstance(parts[0].values, tuple):
        optional = ("label", "list")  # these scores name their concepts in some other column
    headings = {plain(heading) for part in parts for heading in part.headings}
    named = [n for role, names in options.named.items() if role not in optional for n in names]
    if unused := [name for name in named if plain(name) not in headings]:
        warn(f"{parts[0].path} has no column {some_of(unused)}")
    # A column to ignore may be in other files too, so only a near miss is reported.
    kept = headings - {plain(name) for name in options.ignore}
    lacking = (name for name in options.ignore if plain(name) not in headings)
    if mistyped := [name for name in lacking if suggest(name, kept)]:
        warn(f"{parts[0].path} has no column {some_of(mistyped, kept)} to ignore")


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


def _check_alike(parts: Sequence[Part]) -> None:
    if any(part.kind == "checks" for part in parts):
        for part in parts:
            if part.kind == "intervals" and part.is_export:  # nobody has checked this one
                rows, columns, values = part.cells()
                part.kind, part.values = "checks", (rows[:0], columns[:0], values[:0])
    filled = [part for part in parts if len(part.rows)]
    if not filled and parts[0].kind == "steps":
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
