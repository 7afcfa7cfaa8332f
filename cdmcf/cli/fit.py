"""Learn a model from scores, from labels, or best from both."""

import argparse
import sys
from pathlib import Path

import cdmcf
from cdmcf._core.errors import blaming, warn
from cdmcf._core.paths import protect_inputs
from cdmcf.cli import methods, options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--labels", nargs="+", help="files or a folder of labels")
    parser.add_argument(
        "--scores", nargs="+", help="the detector's scores; with --labels, of those steps"
    )
    parser.add_argument("-o", "--output", required=True, metavar="MODEL", help="where to write")
    parser.add_argument(
        "--delay",
        type=int,
        metavar="STEPS",
        help="for live use: a result depends on at most this many later steps",
    )
    parser.add_argument(
        "--exclusive",
        action=argparse.BooleanOptionalAction,
        help="whether each step has exactly one class (default: as the labels or scores show)",
    )
    parser.add_argument(
        "--precision",
        type=float,
        metavar="P",
        help="set the thresholds for events at this precision (default: the best F1)",
    )
    parser.add_argument(
        "--tune-for",
        choices=["overlap", "collar", "psds"],
        help="the measure of events that the decoder is tuned for (default: overlap)",
    )
    parser.add_argument(
        "--collar", type=float, metavar="SEC", help="for --tune-for collar (default: 0.2)"
    )
    parser.add_argument(
        "--summary", metavar="CSV", help="write each concept's held-out AP and the cues' weights"
    )
    methods.add_method_options(parser)
    options.add_reading_options(parser)


def run(args: argparse.Namespace) -> None:
    if args.output == "-":
        raise ValueError("a model cannot go to standard output; give -o a file name")
    if not args.labels and (not args.scores or args.method == "mcf"):
        raise ValueError("give --labels" + ", --scores or both" * (args.method != "mcf"))
    has_both = args.scores and args.labels
    for output in (args.output, args.summary):
        protect_inputs(output, args.labels, args.scores, args.durations)
    estimator = methods.new_estimator(args).set_params(precision=args.precision)
    tuning = {name: getattr(args, name) for name in ("tune_for", "collar")}
    if tuning := {name: value for name, value in tuning.items() if value is not None}:
        if not has_both or not isinstance(estimator, cdmcf.Refiner):
            raise ValueError("--tune-for and --collar need --scores, --labels and --method refiner")
        estimator.set_params(**tuning)
    for name in ("delay", "exclusive"):
        if (value := getattr(args, name)) is not None:
            if not isinstance(estimator, cdmcf.Refiner):
                raise ValueError(f"--{name} needs --method refiner")
            estimator.set_params(**{name: value})
    estimator._check_options()  # before reading, which may be slow, and so that no file is blamed
    if args.summary and not isinstance(estimator, cdmcf.Refiner):
        raise ValueError("--summary needs --method refiner")
    if args.summary and Path(args.summary).resolve() == Path(args.output).resolve():
        raise ValueError(f"--summary would replace the model {args.output}; name another file")
    if has_both:
        scores, labels = options.read_pair(args, args.scores, args.labels)
    elif args.precision is not None:
        raise ValueError("--precision needs --scores and --labels, to learn the thresholds from")
    elif args.scores:
        scores, labels = options.read_scores(args, args.scores), None
    else:
        scores, labels = None, options.read_labels(args, args.labels)
    with blaming(args.scores, args.labels):
        estimator.fit(scores, labels)
    estimator.save(args.output)
    if not isinstance(estimator, cdmcf.Refiner):
        return
    summary = estimator.summary()
    if args.summary:
        cdmcf.write_table(summary, args.summary)
    if args.delay is not None and not args.scores:
        warn("the model adapts to whole tables; for one that takes live rows, give --scores too")
    if args.scores:
        before, after = summary[["ap_before", "ap_after"]].mean()
        figures = f"; held-out mean AP {before:.3f} before, {after:.3f} after" if after >= 0 else ""
        print(f"cdmcf: {estimator.status_}{figures}", file=sys.stderr)
