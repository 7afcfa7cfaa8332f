"""Rank the shots of an index by what they show and by what is said."""

import argparse
import sys

from cdmcf._core.paths import choose_format, protect_inputs
from cdmcf._core.text import printable
from cdmcf.cli import options
lazy from cdmcf.io import opened
lazy from cdmcf.search import Index, _results


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("index", help="an index from 'cdmcf index'")
    query = parser.add_argument(
        "query",
        nargs="+",
        help='such as "man in a bow tie" or "car road^2 -night"; one that starts with - follows --',
    )
    query.required = False  # with nargs="*", it could not follow an option
    parser.add_argument(
        "--top", type=int, metavar="N", help="shots to list (default: 20, or 1000 in a TREC run)"
    )
    parser.add_argument(
        "--like",
        nargs="+",
        action="extend",
        default=[],
        metavar="EXAMPLE",
        help="image files or shots to resemble",
    )
    for mark in ("relevant", "irrelevant"):
        parser.add_argument(
            f"--{mark}",
            nargs="+",
            action="extend",
            default=[],
            metavar="SHOT",
            help=f"shots that are {mark}, to refit the weights",
        )
    parser.add_argument("--raw", action="store_true", help="use the unrefined scores")
    parser.add_argument("--concepts", action="store_true", help="only list the stored concepts")
    parser.add_argument("--topic", default="1", metavar="ID", help="the query's id in a TREC run")
    options.add_output_options(parser, ["table", "csv", "json", "trec", "html"])


def run(args: argparse.Namespace) -> None:
    protect_inputs(args.output, args.index, args.like)
    form = choose_format(_results.FORMATS, args.output, args.format)
    with Index(args.index) as index:
        if args.concepts:
            with opened(args.output) as sink:
                sink.write("".join(f"{printable(name)}\n" for name in index.concepts).encode())
            return
        results = index.search(
            " ".join(args.query or []),
            top=(1000 if form == "trec" else 20) if args.top is None else args.top,
            like=args.like,
            relevant=args.relevant,
            irrelevant=args.irrelevant,
            raw=args.raw,
        )
    print(f"cdmcf: {results.explanation()}", file=sys.stderr)
    results.write(args.output, format=form, topic=args.topic)
