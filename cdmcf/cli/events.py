"""List what happens when: each event's video, concept, start, end and score."""

import argparse

import cdmcf
from cdmcf._core.paths import protect_inputs
from cdmcf.cli import cluster, options
lazy from cdmcf.cli import live


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scores", nargs="+", help="files or a folder of scores, or - for live rows")
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--model",
        help="decode the scores with this model; give it raw scores, not refined ones",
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
    parser.add_argument(
        "--assume-raw",
        action="store_true",
        help="go on even if the scores look like the model's own output",
    )
    parser.add_argument(
        "--starts",
        action="store_true",
        help="for live rows, also write each event as it starts, with no end",
    )
    options.add_output_options(parser, options.EVENT_FORMATS)
    cluster.add_option(parser)
    options.add_reading_options(parser)


def run(args: argparse.Namespace) -> int:
    protect_inputs(args.output, args.scores, args.model)
    model = cdmcf.load(args.model) if args.model else None
    if "-" in args.scores:
        if args.merge_gap or args.min_duration:
            raise ValueError("live events cannot wait; drop --merge-gap and --min-duration")
        return live.run(args, model, events=True)
    if args.starts:
        raise ValueError("--starts is for live rows; give - for the scores, or drop it")
    with cluster.connected(args.scheduler) as executor:
        cdmcf.decode_archive(
            args.scores,
            args.output,
            model,
            threshold=args.threshold,
            min_duration=args.min_duration,
            merge_gap=args.merge_gap,
            assume_raw=args.assume_raw,
            format=args.format,
            executor=executor,
            score_format=args.score_format,
            **options.reading(args),
        )
    return 0
