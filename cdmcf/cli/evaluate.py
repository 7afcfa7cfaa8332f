"""Measure scores by average precision or events by F1, or the gain over earlier ones."""

import argparse

import cdmcf
from cdmcf._core.errors import blaming
from cdmcf.cli import evaluate_events, options, printing
lazy from cdmcf import io
lazy from cdmcf._core.arrays import FloatSeries
lazy from cdmcf.metrics import Comparison


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "scores", nargs="+", help="files or a folder of scores or events, or one TREC run"
    )
    truth = parser.add_mutually_exclusive_group(required=True)
    truth.add_argument("--labels", nargs="+", help="the true labels")
    truth.add_argument("--qrels", help="judgements of the run's shots, perhaps sampled")
    parser.add_argument(
        "--before",
        nargs="+",
        metavar="RAW",
        help="scores, events or a run to compare with: gives the gain and its 95%% interval",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    evaluate_events.add_arguments(parser)
    runs = parser.add_argument_group("with --qrels")
    runs.add_argument(
        "--measure",
        choices=["AP", "infAP", "xinfAP"],
        help="default: xinfAP if the qrels have strata, infAP if they have unjudged shots, else AP",
    )
    runs.add_argument(
        "--depth",
        type=int,
        metavar="N",
        help="cut each topic after N shots (default: 1000 for xinfAP, else no cut)",
    )
    options.add_reading_options(parser)


def run(args: argparse.Namespace) -> None:
    if not args.qrels and (args.measure or args.depth is not None):
        raise ValueError("--measure and --depth are for runs; drop them, or give --qrels")
    if evaluate_events.is_wanted(args):
        evaluate_events.run(args)
        return
    result = _judge_run(args) if args.qrels else _judge_scores(args)
    if isinstance(result, cdmcf.metrics.Comparison):
        print(
            printing.as_json(printing.comparison_fields(result))
            if args.json
            else printing.comparison_text(result)
        )
    elif result.isna().all():
        lack = "topic has a relevant shot" if args.qrels else "scored concept has a positive label"
        raise ValueError(f"{args.qrels or args.labels[0]}: no {lack}, so there is no AP")
    else:
        print(
            printing.as_json({"measure": result.name, **printing.figures_fields(result)})
            if args.json
            else printing.figures_text(result)
        )


def _judge_scores(args: argparse.Namespace) -> FloatSeries | Comparison:
    scores, labels = options.read_pair(args, args.scores, args.labels)
    # Read with the labels too, so that a sparse export is charged for the steps that it missed.
    before = options.read_pair(args, args.before, args.labels)[0] if args.before else None
    with blaming(args.scores, args.before, args.labels):
        if before is None:
            return cdmcf.metrics.average_precision(labels, scores).rename("AP")
        return cdmcf.metrics.compare(labels, before, scores)


def _judge_run(args: argparse.Namespace) -> FloatSeries | Comparison:
    if len(args.scores) > 1 or len(args.before or ()) > 1:
        raise ValueError("--qrels judges one run at a time; to compare two, use --before")
    qrels, ranked = io.read_qrels(args.qrels), io.read_run(args.scores[0])
    before = io.read_run(args.before[0]) if args.before else None
    settings = {"measure": args.measure, "depth": args.depth}
    with blaming(args.scores, args.before, [args.qrels]):
        if before is None:
            return cdmcf.metrics.evaluate_run(ranked, qrels, **settings)
        return cdmcf.metrics.compare_runs(qrels, before, ranked, **settings)
