"""Learn a model from labels, and from their scores if you have them."""

import argparse

from cdmcf.cli import methods, options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--labels", nargs="+", required=True, help="files or a folder of labels")
    parser.add_argument("--scores", nargs="+", help="the detector's scores of the labelled steps")
    parser.add_argument("-o", "--output", required=True, metavar="MODEL", help="where to write")
    parser.add_argument(
        "--precision",
        type=float,
        metavar="P",
        help="set the thresholds for events at this precision (default: the best F1)",
    )
    methods.add_method_options(parser)
    options.add_reading_options(parser)


def run(args: argparse.Namespace) -> None:
    options.protect_inputs(args.output, args.labels, args.scores)
    if args.scores:
        scores, labels = options.read_pair(args, args.scores, args.labels)
    elif args.precision is not None:
        raise ValueError("--precision needs --scores, on which the thresholds are learned")
    else:
        scores, labels = None, options.read_labels(args, args.labels)
    estimator = methods.new_estimator(args).set_params(precision=args.precision)
    with methods.blaming(args.scores, args.labels):
        estimator.fit(scores, labels)
    estimator.save(args.output)
