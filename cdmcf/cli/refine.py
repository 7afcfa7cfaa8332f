"""Make scores more accurate, with a model, with labels of other videos, or with nothing."""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

import cdmcf
from cdmcf._core.errors import require, warn
from cdmcf._core.paths import protect_inputs
from cdmcf.cli import methods, options

if TYPE_CHECKING:
    from concurrent.futures import Executor

CONNECT_SECONDS = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scores", nargs="+", help="files or a folder of scores")
    methods.add_model_options(parser)
    options.add_output_options(parser, options.SCORE_FORMATS)
    parser.add_argument(
        "--min-score", type=float, metavar="P", help="the least that BirdNET's formats list (0.1)"
    )
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="a Dask scheduler whose workers see the same files"
    )
    options.add_reading_options(parser)


@contextmanager
def _cluster(address: str | None) -> Iterator[Executor | None]:
    if address is None:
        yield None
        return
    dask = require("distributed", "dask", "--scheduler")
    try:
        client = dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError:
        raise OSError(f"no Dask scheduler answers at {address}; check the address") from None
    with client:
        if not client.nthreads():
            warn(f"{address} has no workers yet; waiting for one")
        try:
            yield client.get_executor()
        except dask.KilledWorker:
            raise OSError(
                "several workers died on one task; give them more memory, and run this again"
            ) from None


def run(args: argparse.Namespace) -> None:
    protect_inputs(args.output, args.scores, args.labels, args.model)
    # Faults that can be found before the scores are read, which may take hours.
    model = methods.without_labels(args) or partial(methods.from_labels, args)
    for path in args.labels or []:
        os.stat(path)
    with _cluster(args.scheduler) as executor:
        cdmcf.refine_archive(
            args.scores,
            args.output,
            model,
            format=args.format,
            min_score=args.min_score,
            executor=executor,
            score_format=args.score_format,
            **options.reading(args),
        )
