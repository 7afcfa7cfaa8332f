"""Make scores more accurate, with a model, with labels of other videos, or with nothing."""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import cdmcf
from cdmcf._checks import warn
from cdmcf.cli import methods, options

if TYPE_CHECKING:
    from concurrent.futures import Executor

    import pandas as pd

CONNECT_SECONDS = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scores", nargs="+", help="files or a folder of scores")
    add_model_options(parser)
    options.add_output_options(parser, options.SCORE_FORMATS)
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="a Dask scheduler whose workers see the same files"
    )
    options.add_reading_options(parser)


def add_model_options(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--model", help="a model from 'cdmcf fit'")
    source.add_argument("--labels", nargs="+", help="labels of any videos, to learn relations from")
    methods.add_method_options(parser)


def fitted_estimator(args: argparse.Namespace, scores: pd.DataFrame) -> Any:
    """The saved model, or one fitted now, as the options of `add_model_options` say."""
    return _without_labels(args) or _from_labels(args, scores)


def _without_labels(args: argparse.Namespace) -> Any:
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
    return methods.new_estimator(args).fit()


def _from_labels(args: argparse.Namespace, scores: pd.DataFrame) -> Any:
    from cdmcf._frames import timeline

    # Intervals need a grid, and the one that matters is that of the scores.
    step = args.step or timeline(scores.index, None).step_seconds
    reading = argparse.Namespace(**vars(args) | {"step": step})
    labels = options.read_labels(reading, args.labels, named_like=scores)
    with methods.blaming(args.labels):
        return methods.new_estimator(args).fit(None, labels)


@contextmanager
def _cluster(address: str | None) -> Iterator[Executor | None]:
    if address is None:
        yield None
        return
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise ImportError(
            '--scheduler needs Dask; in a clone of cdmcf, run pip install ".[dask]"'
        ) from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError:
        raise OSError(f"no Dask scheduler answers at {address}; check the address") from None
    with client:
        if not client.nthreads():
            warn(f"{address} has no workers yet; waiting for one")
        try:
            yield client.get_executor(pure=False)
        except KilledWorker:
            raise OSError(
                "several workers died on one task; give them more memory, and run this again"
            ) from None


def run(args: argparse.Namespace) -> None:
    options.protect_inputs(args.output, args.scores, args.labels, args.model)
    # Faults that can be found before the scores are read, which may take hours.
    model = _without_labels(args) or partial(_from_labels, args)
    for path in args.labels or []:
        os.stat(path)
    with _cluster(args.scheduler) as executor:
        cdmcf.refine_archive(
            args.scores,
            args.output,
            model,
            format=args.format,
            executor=executor,
            **options.reading(args),
        )
