"""The choice of method or model, shared by the commands that fit or apply one."""

import argparse
from typing import Any

lazy import pandas as pd

import cdmcf
from cdmcf._core.errors import blaming
from cdmcf.cli import options
lazy from cdmcf.data.frames import timeline

METHODS = {"refiner": "Refiner", "mcf": "MCF", "cdmcf": "CDMCF"}
DEFAULT_METHOD = "refiner"


def add_method_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--method", choices=METHODS, help=f"default: {DEFAULT_METHOD}")
    add_scale_option(parser)
    parser.add_argument("--jobs", type=int, metavar="N", help="threads (default: every core)")


def add_scale_option(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--scale",
        choices=["probability", "logit"],
        help="logit takes any real margin or similarity (default: probability)",
    )


def new_estimator(args: argparse.Namespace) -> Any:
    method = getattr(cdmcf, METHODS[args.method or DEFAULT_METHOD])
    return method(scale=args.scale or "probability", n_jobs=args.jobs)


def add_model_options(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--model", help="a model from 'cdmcf fit'")
    source.add_argument("--labels", nargs="+", help="labels of any videos, to learn relations from")
    add_method_options(parser)


def fitted_estimator(args: argparse.Namespace, scores: pd.DataFrame) -> Any:
    """The saved model, or one fitted now, as the options of `add_model_options` say."""
    return without_labels(args) or from_labels(args, scores)


def without_labels(args: argparse.Namespace) -> Any:
    """The estimator, unless it needs the scores to lay labels on their steps."""
    if args.model:
        estimator = cdmcf.load(args.model).set_params(n_jobs=args.jobs)
        saved = {"scale": estimator.scale, "method": type(estimator).__name__.lower()}
        for name, value in saved.items():
            if getattr(args, name) not in (None, value):
                raise ValueError(f"{args.model} was fitted with --{name} {value}; drop --{name}")
        return estimator
    if args.labels:
        return None
    if args.method == "mcf":
        raise ValueError("--method mcf needs --labels or --model")
    return new_estimator(args).fit()


def from_labels(args: argparse.Namespace, scores: pd.DataFrame) -> Any:
    # Intervals need a grid, and the one that matters is that of the scores.
    step = args.step or timeline(scores.index, None).step_seconds
    reading = argparse.Namespace(**vars(args) | {"step": step})
    labels = options.read_labels(reading, args.labels, named_like=scores)
    with blaming(args.labels):
        return new_estimator(args).fit(None, labels)
