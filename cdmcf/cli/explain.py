"""Show how much each cue and rule moved one score."""

import argparse
import json
import math
import re

import cdmcf
from cdmcf._core.errors import blaming, check_number
from cdmcf._core.text import counted, figure, printable, signed
from cdmcf.cli import methods, options
lazy from cdmcf.io import CLOCK, clock_seconds
lazy from cdmcf.io.names import find_video


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scores", nargs="+", help="files or a folder of raw scores")
    parser.add_argument("--video", help="needed unless there is only one")
    parser.add_argument(
        "--at", required=True, help="seconds or h:mm:ss or, in a table without times, a step"
    )
    parser.add_argument("--concept", required=True)
    parser.add_argument("--top", type=int, default=10, metavar="N", help="parts to list (10)")
    parser.add_argument("--json", action="store_true", help="print every part as JSON")
    methods.add_model_options(parser)
    options.add_reading_options(parser)


def run(args: argparse.Namespace) -> None:
    check_number("--top", args.top, 1, math.inf, whole=True)
    scores = options.read_scores(args, args.scores)
    videos = scores.index.unique("video")
    if args.video is None and len(videos) != 1:
        raise ValueError(f"there are {counted(len(videos), 'video')}; choose one with --video")
    video = videos[0] if args.video is None else find_video(args.video, videos.tolist())
    estimator = methods.fitted_estimator(args, scores)
    with blaming(args.scores):
        found = cdmcf.explain(estimator, scores, (video, _seconds(args.at)), args.concept)
    if args.json:
        before = None if math.isnan(found.before) else found.before
        parts = found.parts.to_dict("records")
        print(json.dumps({"before": before, "after": found.after, "parts": parts}))
        return
    place = printable(f"{args.concept} in {video} at {args.at}")
    print(f"{place}: {figure(found.before)} before, {figure(found.after)} after")
    shown = min(args.top, int((found.parts["change"].abs() >= 5e-5).sum()))  # the rest print as 0
    for cue, detail, change in found.parts[:shown].itertuples(index=False):
        print(f"  {signed(change)}  {cue}: {printable(detail)}")
    if len(rest := found.parts[shown:]):
        print(f"  {signed(rest['change'].sum())}  {counted(len(rest), 'smaller part')}")


def _seconds(at: str) -> float | str:
    return clock_seconds(at) if re.fullmatch(CLOCK, at) else at
