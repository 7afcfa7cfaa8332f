"""Give each concept's average precision, and the mean."""

import argparse
import json

import cdmcf
from cdmcf.cli import methods, options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scores", nargs="+", help="files or a folder of scores")
    parser.add_argument("--labels", nargs="+", required=True, help="the true labels")
    parser.add_argument("--json", action="store_true", help="print JSON")
    options.add_reading_options(parser)


def run(args: argparse.Namespace) -> None:
    scores, labels = options.read_pair(args, args.scores, args.labels)
    with methods.blaming(args.scores, args.labels):
        precisions = cdmcf.metrics.average_precision(labels, scores)
        defined = precisions.dropna()
        if defined.empty:
            raise ValueError("no scored concept has a positive label, so there is no AP")
    if args.json:
        per_concept = {name: defined.get(name) for name in precisions.index}
        print(json.dumps({"mean": defined.mean(), "per_concept": per_concept}))
    else:
        print(precisions.rename_axis(None).to_string(float_format="%.4f", na_rep="-"))
        print(f"mean AP {defined.mean():.4f} over the {len(defined)} concepts with a positive")
