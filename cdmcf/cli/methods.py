"""The choice of method, shared by the commands that fit one."""

from __future__ import annotations

import argparse
from typing import Any

import cdmcf
from cdmcf._checks import blaming as blaming

METHODS = {"refiner": "Refiner", "mcf": "MCF", "cdmcf": "CDMCF"}
DEFAULT_METHOD = "refiner"


def add_method_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--method", choices=METHODS, help=f"default: {DEFAULT_METHOD}")
    parser.add_argument(
        "--scale",
        choices=["probability", "logit"],
        help="logit takes any real margin or similarity (default: probability)",
    )
    parser.add_argument("--jobs", type=int, metavar="N", help="threads (default: every core)")


def new_estimator(args: argparse.Namespace) -> Any:
    method = getattr(cdmcf, METHODS[args.method or DEFAULT_METHOD])
    return method(scale=args.scale or "probability", n_jobs=args.jobs)
