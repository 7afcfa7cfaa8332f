"""Make scores more accurate, with a model, with labels of other videos, or with nothing."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING, Any

import cdmcf
from cdmcf.cli import methods, options

if TYPE_CHECKING:
    import pandas as pd


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scores", nargs="+", help="files or a folder of scores")
    add_model_options(parser)
    options.add_output_options(parser, options.SCORE_FORMATS)
    options.add_reading_options(parser)


def add_model_options(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--model", help="a model from 'cdmcf fit'")
    source.add_argument("--labels", nargs="+", help="labels of any videos, to learn relations from")
    methods.add_method_options(parser)


def fitted_estimator(args: argparse.Namespace, scores: pd.DataFrame) -> Any:
    """The saved model, or one fitted now, as the options of `add_model_options` say."""
    if args.model:
        estimator = cdmcf.load(args.model).set_params(n_jobs=args.jobs)
        saved = {"scale": estimator.scale, "method": type(estimator).__name__.lower()}
        for name, value in saved.items():
            if getattr(args, name) not in (None, value):
                raise ValueError(f"{args.model} was fitted with --{name} {value}; drop --{name}")
        return estimator
    labels = None
    if args.labels:
        from cdmcf._frames import timeline

        # Intervals need a grid, and the one that matters is that of the scores.
        step = args.step or timeline(scores.index, None).step_seconds
        reading = argparse.Namespace(**vars(args) | {"step": step})
        labels = options.read_labels(reading, args.labels, named_like=scores)
    elif args.method == "mcf":
        raise ValueError("--method mcf needs --labels or --model")
    with methods.blaming(args.labels):
        return methods.new_estimator(args).fit(None, labels)


def run(args: argparse.Namespace) -> None:
    from cdmcf import files

    options.protect_inputs(args.output, args.scores, args.labels, args.model)
    scores = options.read_scores(args, args.scores)
    estimator = fitted_estimator(args, scores)
    with methods.blaming(args.scores):
        refined = estimator.transform(scores)
    files.write_scores(refined, args.output, format=args.format)
