"""Make scores more accurate, with a model, with labels of other videos, or with nothing."""

import argparse
import os
import sys
from functools import partial

import cdmcf
from cdmcf._core.paths import protect_inputs
from cdmcf.cli import cluster, methods, options
lazy from cdmcf.cli import live


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scores", nargs="+", help="files or a folder of scores, or - for live rows")
    methods.add_model_options(parser)
    options.add_output_options(parser, options.SCORE_FORMATS)
    parser.add_argument(
        "--min-score", type=float, metavar="P", help="the least that BirdNET's formats list (0.1)"
    )
    cluster.add_option(parser)
    options.add_reading_options(parser)


def run(args: argparse.Namespace) -> int:
    protect_inputs(args.output, args.scores, args.labels, args.model)
    if "-" in args.scores:
        return live.run(args, args.model and methods.without_labels(args), events=False)
    # Faults that can be found before the scores are read, which may take hours.
    model = methods.without_labels(args) or partial(methods.from_labels, args)
    for path in args.labels or []:
        os.stat(path)
    with cluster.connected(args.scheduler) as executor:
        applied = cdmcf.refine_archive(
            args.scores,
            args.output,
            model,
            format=args.format,
            min_score=args.min_score,
            executor=executor,
            score_format=args.score_format,
            **options.reading(args),
        )
    if isinstance(applied, cdmcf.Refiner):
        print(f"cdmcf: {applied.status_}", file=sys.stderr)
    return 0
