"""List what happens when: each event's video, concept, start, end and score."""

import argparse

import cdmcf
from cdmcf._core.errors import blaming, warn
from cdmcf._core.paths import protect_inputs
from cdmcf.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scores", nargs="+", help="files or a folder of scores")
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--model",
        help="refine the scores with this model, then cut them at the thresholds that it learned; "
        "give it raw scores, not refined ones",
    )
    source.add_argument(
        "--threshold",
        type=float,
        metavar="T",
        help="cut the scores as they are: a step counts at T or above (default: 0.5)",
    )
    parser.add_argument(
        "--merge-gap",
        type=float,
        default=0,
        metavar="SEC",
        help="join events of a concept that are at most this far apart",
    )
    parser.add_argument(
        "--min-duration",
        type=float,
        default=0,
        metavar="SEC",
        help="then drop events that are shorter than this",
    )
    options.add_output_options(parser, options.EVENT_FORMATS)
    options.add_reading_options(parser)


def run(args: argparse.Namespace) -> None:
    from cdmcf import io

    protect_inputs(args.output, args.scores, args.model)
    model = cdmcf.load(args.model) if args.model else None
    scores = options.read_scores(args, args.scores)
    if scores.empty:  # an export that lists nothing
        none = (
            scores.reset_index()
            .iloc[:0]
            .reindex(columns=["video", "concept", "start", "end", "score"])
        )
        io.write_events(none, args.output, format=args.format)
        return
    if model is None:
        least, most = scores.min().min(), scores.max().max()
        if args.threshold is None and (least < -1 or most > 2):
            warn("these scores are no probabilities, so 0.5 may not suit them; give --threshold")
        elif args.threshold is not None and most <= 1 < args.threshold:
            warn(f"no score is above 1, so none reaches the threshold {args.threshold:g}")
    with blaming(args.scores):
        events = cdmcf.find_events(
            scores,
            args.threshold,
            model=model,
            min_duration=args.min_duration,
            merge_gap=args.merge_gap,
            step_seconds=args.step,
        )
    if "start" not in scores.index.names and args.step is None:
        seconds = (model.step_seconds_ if model else None) or 1
        warn(f"the scores have no times, so each step counts as {seconds:g} s; set it with --step")
    io.write_events(events, args.output, format=args.format)
