"""From files to their parts, and the checks that these make one table."""

import csv
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
import pyarrow as pa

from cdmcf._core.errors import held_warnings, some_of, suggest, warn
from cdmcf._core.paths import Paths
from cdmcf.io import formats
from cdmcf.io._headings import plain
from cdmcf.io._parsing.hops import Hops
from cdmcf.io._parsing.part import read_part
from cdmcf.io._sheets.bundles import Bundle, bundled
from cdmcf.io._sheets.header import Expected, UnknownTable
from cdmcf.io._sheets.opening import read_sheets
from cdmcf.io.files import InputFile, as_list, find_sources
from cdmcf.io.formats import arrays
from cdmcf.io.names import name_species, rename_videos
from cdmcf.io.options import Content, Options
from cdmcf.io.parts import LEAST_CUT, SPARSE_CURE, Part, notes

_BUNDLE_CELLS = 1 << 22
LABEL_ROLES = ("concept", "label", "list")


def read_parts(paths: Paths, content: Content, options: Options) -> tuple[list[Part], list[Part]]:
    """Read files and folders. Return the parts with scores or labels, and those with durations."""
    names = as_list(paths, content)
    unknown: dict[str, str] = {}
    parts = list(each_part(find_sources(names, options), content, options, unknown))
    return sort_out(parts, unknown, names[0], content, options)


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
                    yield from _alike(_parts_of(file, expected, content, options, most_cells))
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
    except ValueError, csv.Error, pa.ArrowException:
        return None
    return None if warnings else part


def _parts_of(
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
        concepts = set(part.concepts if part.is_wide else ())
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
    if optional == LABEL_ROLES and not parts[0].is_wide:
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
