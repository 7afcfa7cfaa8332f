"""Options for reading and writing files, shared by the commands."""

import argparse
from collections.abc import Iterable
from typing import Any

lazy import pandas as pd

from cdmcf._core.paths import Paths, protect_inputs
lazy from cdmcf import io

SCORE_FORMATS = (
    "csv",
    "tsv",
    "parquet",
    "npz",
    "sed_scores_eval",
    "trec",
    "birdnet",
    "birdnet-raven",
)
EVENT_FORMATS = ("csv", "desed", "raven", "audacity", "webvtt")

_COLUMNS = {
    "video": "the video or recording; repeat it for several, such as site and file",
    "step": "the step, frame or shot",
    "start": "the start, in seconds",
    "end": "the end, in seconds",
    "concept": "the concept, in a table with one a row",
    "score": "the score, in a table with one concept a row",
    "label": "1 or 0, in a table with one concept a row",
    "list": "a list of the concepts that are present",
}


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that say how to read tables."""
    group = parser.add_argument_group("reading files (known formats need none of these)")
    for content in ("score", "label"):
        group.add_argument(
            f"--{content}-format",
            metavar="NAME",
            help=f"read the {content}s as this format, such as birdnet, raven, long or wide",
        )
    for role, meaning in _COLUMNS.items():
        action = "append" if role == "video" else "store"
        group.add_argument(
            f"--{role}-column", metavar="NAME", action=action, help=f"column with {meaning}"
        )
    group.add_argument(
        "--ignore-column",
        metavar="NAME",
        action="append",
        default=[],
        help="column to leave out; may be repeated",
    )
    group.add_argument("--concept-name", metavar="NAME", help="the concept of rows that name none")
    group.add_argument(
        "--list-separator", metavar="TEXT", help="what stands between the names in a list"
    )
    group.add_argument(
        "--step",
        type=float,
        metavar="SEC",
        help="seconds from one step to the next, where the files do not say",
    )
    group.add_argument(
        "--durations", metavar="FILE", help="table of each recording's name and duration"
    )
    group.add_argument(
        "--sparse",
        action=argparse.BooleanOptionalAction,
        help="whether what has no row scored 0, or was not observed",
    )


def add_output_options(parser: argparse.ArgumentParser, formats: Iterable[str]) -> None:
    """Add `-o` and `--format`, which set `output` and `format`."""
    parser.add_argument(
        "-o", "--output", default="-", metavar="OUT", help="where to write (standard output)"
    )
    parser.add_argument("--format", choices=list(formats), help="by default, from OUT's suffix")


def read_scores(args: argparse.Namespace, paths: Paths) -> pd.DataFrame:
    """Read scores as the options say."""
    return io.read_scores(paths, format=args.score_format, **reading(args))


def read_labels(
    args: argparse.Namespace,
    paths: Paths,
    like: pd.DataFrame | None = None,
    *,
    named_like: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Read labels as the options say, on the rows of `like` if it is given."""
    return io.read_labels(
        paths, like=like, named_like=named_like, format=args.label_format, **reading(args)
    )


def read_pair(
    args: argparse.Namespace, score_paths: Paths, label_paths: Paths
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Read scores and labels on the same rows, as the options say."""
    formats = {"score_format": args.score_format, "label_format": args.label_format}
    return io.read_pair(score_paths, label_paths, **formats, **reading(args))


def reading(args: argparse.Namespace) -> dict[str, Any]:
    """The options that all readers share."""
    protect_inputs(getattr(args, "output", None), args.durations)
    named = {role: getattr(args, f"{role}_column") for role in _COLUMNS}
    return {
        "columns": {role: name for role, name in named.items() if name is not None},
        "ignore": args.ignore_column,
        "list_separator": args.list_separator,
        "step": args.step,
        "durations": args.durations,
        "concept_name": args.concept_name,
        "sparse": args.sparse,
    }
