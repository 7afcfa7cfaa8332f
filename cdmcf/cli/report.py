"""Write one HTML page with the gain per concept, events, timelines and relations."""

import argparse
from pathlib import Path

import cdmcf
from cdmcf._core.errors import blaming, held_warnings, require_matplotlib
from cdmcf._core.paths import protect_inputs
from cdmcf.cli import methods, options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scores", nargs="+", help="files or a folder of raw scores")
    parser.add_argument(
        "--labels",
        nargs="+",
        dest="truth",
        metavar="LABELS",
        help="their true labels, which judge the result and play no part in refining",
    )
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--model", help="refine with this model (default: refine with none)")
    source.add_argument("--refined", nargs="+", help="scores that are refined already")
    for option, default in [
        ("video", "the three with the most positive labels"),
        ("concept", "each video's eight commonest"),
    ]:
        meaning = f"{option} for the timelines; may be repeated (default: {default})"
        parser.add_argument(f"--{option}", action="append", metavar="NAME", help=meaning)
    parser.add_argument("-o", "--output", required=True, metavar="PAGE", help="where to write")
    methods.add_method_options(parser)
    options.add_reading_options(parser)
    parser.set_defaults(labels=None)  # `fitted_estimator` would learn from them


def run(args: argparse.Namespace) -> None:
    require_matplotlib()
    inputs = args.scores, args.truth, args.refined
    protect_inputs(args.output, *inputs, args.model)
    if args.refined and args.method:
        raise ValueError("--refined scores are not refined again; drop --method")
    if args.method == "mcf" and not args.model:
        raise ValueError("--method mcf needs --model: fit one on the labels of other videos")
    if args.truth:
        raw, labels = options.read_pair(args, args.scores, args.truth)
    else:
        raw, labels = options.read_scores(args, args.scores), None
    if args.refined:
        refined, events = options.read_scores(args, args.refined), None
    else:
        estimator = methods.fitted_estimator(args, raw)
        with blaming(args.scores):
            refined = estimator.transform(raw)
            with held_warnings():  # refining gave them
                # In the units of the scores, which the timelines have.
                events = cdmcf.find_events(raw, model=estimator, step_seconds=1, assume_raw=True)
    with blaming(*inputs):
        cdmcf.write_report(
            raw,
            refined,
            labels,
            args.output,
            events=events,
            videos=args.video,
            concepts=args.concept,
            title=f"{Path(args.scores[0]).name}{', ...' * (len(args.scores) > 1)}: raw and refined",
            n_jobs=args.jobs,
        )
