"""Make or extend a searchable index of videos, or of tables of scores, with their subtitles."""

import argparse
import sys
from pathlib import Path

import cdmcf
from cdmcf._core.paths import files_in, protect_inputs
from cdmcf._core.text import counted
from cdmcf.cli import methods, options
lazy from cdmcf import search
lazy from cdmcf.io.files import TABLE_ENDINGS
lazy from cdmcf.search import _footage, _subtitles


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs", nargs="*", help="videos or score tables, subtitles (.srt, .vtt), or folders"
    )
    parser.add_argument("-o", "--output", required=True, metavar="INDEX", help="the index file")
    parser.add_argument("--remove", nargs="+", default=[], metavar="VIDEO", help="videos to forget")
    videos = parser.add_argument_group("videos (the index remembers these)")
    videos.add_argument(
        "--concepts",
        metavar="FILE",
        help="names, one a line, to add to the stored concepts (at first 90 common ones)",
    )
    videos.add_argument(
        "--scorer",
        metavar="NAME",
        help="name or folder of an image-text model (default: google/siglip-base-patch16-224)",
    )
    videos.add_argument(
        "--rate",
        type=float,
        metavar="FPS",
        help="frames a second to look at; 0 is one a shot (default: 1)",
    )
    videos.add_argument(
        "--embed", action="store_true", help="embed the keyframes of an index of format 1"
    )
    tables = parser.add_argument_group("score tables")
    methods.add_scale_option(tables)
    tables.add_argument(
        "--replace", action="store_true", help="take new scores for a video that the index has"
    )
    method = parser.add_argument_group("refining (the index remembers it)")
    choice = method.add_mutually_exclusive_group()
    choice.add_argument("--model", help="a model from 'cdmcf fit'")
    choice.add_argument(
        "--refine", choices=["default", "none"], help="none is for scores that are refined already"
    )
    options.add_reading_options(parser)


def run(args: argparse.Namespace) -> int:
    videos, tables, subtitles = _by_kind(args.inputs)
    if videos and tables:
        raise ValueError(
            f"{videos[0]} is video and {tables[0]} is not, and scores from two sources cannot be "
            "ranked together; make an index of each"
        )
    if not videos and (args.scorer or args.rate is not None or (tables and args.concepts)):
        raise ValueError("--concepts, --scorer and --rate are for videos, and none is named")
    if videos and args.scale == "probability":
        raise ValueError("videos are scored in logits; drop --scale")
    # The index of some videos is at home among them, but not among tables that are read as one.
    protect_inputs(args.output, tables, subtitles, args.concepts, args.model)
    concepts = search.read_concepts(args.concepts) if args.concepts else None
    model = cdmcf.load(args.model) if args.model else None
    scores = options.read_scores(args, tables) if tables else None

    skipped: dict[str, str] = {}
    with search.Index(args.output, create=bool(videos or tables)) as index:
        index.remove(*args.remove)
        if videos:
            skipped |= index.add_videos(videos, concepts, scorer=args.scorer, rate=args.rate)
        elif concepts:
            index.add_concepts(concepts)
        if args.embed:
            index.add_embeddings()
        if scores is not None:
            scale = args.scale or (model.scale if model else None)
            index.add_scores(scores, scale=scale, replace=args.replace)
        skipped |= index.add_subtitles([path for path in subtitles if str(path) not in skipped])
        index.refine(model or args.refine)
        summary = f"{counted(len(index), 'shot')} of {counted(len(index.videos), 'video')}"
    if skipped:
        summary += f"; {counted(len(skipped), 'file')} skipped"
    print(f"{args.output}: {summary}", file=sys.stderr)
    return 1 if skipped else 0


def _by_kind(inputs: list[str]) -> tuple[list[Path], list[Path], list[Path]]:
    """Videos, tables and subtitles. A folder is of videos if it holds any."""
    videos: list[Path] = []
    tables: list[Path] = []
    subtitles = []
    for path in map(Path, inputs):
        if path.suffix.lower() in _subtitles.SUFFIXES:
            subtitles.append(path)
        elif not path.is_dir():
            (videos if path.suffix.lower() in _footage.SUFFIXES else tables).append(path)
        elif found := files_in(path, _footage.SUFFIXES):
            videos += found
        elif (found := files_in(path, _subtitles.SUFFIXES)) and not files_in(path, TABLE_ENDINGS):
            subtitles += found
        else:
            tables.append(path)
            subtitles += found
    return videos, tables, subtitles
