"""Give each concept's average precision and the mean, or the gain over earlier scores."""

from __future__ import annotations

import argparse
import json
import math
from typing import TYPE_CHECKING, Any

import cdmcf
from cdmcf._core.errors import blaming
from cdmcf._core.text import counted, figure, interval, printable, signed
from cdmcf.cli import options

if TYPE_CHECKING:
    import pandas as pd

    from cdmcf.metrics import Comparison

WIDEST_COLUMN = 40


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scores", nargs="+", help="files or a folder of scores, or one TREC run")
    truth = parser.add_mutually_exclusive_group(required=True)
    truth.add_argument("--labels", nargs="+", help="the true labels")
    truth.add_argument("--qrels", help="judgements of the run's shots, perhaps sampled")
    parser.add_argument(
        "--before",
        nargs="+",
        metavar="RAW",
        help="scores or a run to compare with: gives the gain and its 95%% confidence interval",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    runs = parser.add_argument_group("with --qrels")
    runs.add_argument(
        "--measure",
        choices=["AP", "infAP", "xinfAP"],
        help="default: xinfAP if the qrels have strata, infAP if they have unjudged shots, else AP",
    )
    runs.add_argument(
        "--depth",
        type=int,
        metavar="N",
        help="cut each topic after N shots (default: 1000 for xinfAP, else no cut)",
    )
    options.add_reading_options(parser)


def run(args: argparse.Namespace) -> None:
    result = _judge_run(args) if args.qrels else _judge_scores(args)
    if isinstance(result, cdmcf.metrics.Comparison):
        print(_json(_comparison_fields(result)) if args.json else _comparison_text(result))
    elif result.isna().all():
        lack = "topic has a relevant shot" if args.qrels else "scored concept has a positive label"
        raise ValueError(f"{args.qrels or args.labels[0]}: no {lack}, so there is no AP")
    else:
        print(_json({"measure": result.name, **_fields(result)}) if args.json else _text(result))


def _judge_scores(args: argparse.Namespace) -> pd.Series[float] | Comparison:
    if args.measure or args.depth is not None:
        raise ValueError("--measure and --depth are for runs; drop them, or give --qrels")
    scores, labels = options.read_pair(args, args.scores, args.labels)
    # Read with the labels too, so that a sparse export is charged for the steps that it missed.
    before = options.read_pair(args, args.before, args.labels)[0] if args.before else None
    with blaming(args.scores, args.before, args.labels):
        if before is None:
            return cdmcf.metrics.average_precision(labels, scores).rename("AP")
        return cdmcf.metrics.compare(labels, before, scores)


def _judge_run(args: argparse.Namespace) -> pd.Series[float] | Comparison:
    from cdmcf import io

    if len(args.scores) > 1 or len(args.before or ()) > 1:
        raise ValueError("--qrels judges one run at a time; to compare two, use --before")
    qrels, ranked = io.read_qrels(args.qrels), io.read_run(args.scores[0])
    before = io.read_run(args.before[0]) if args.before else None
    settings = {"measure": args.measure, "depth": args.depth}
    with blaming(args.scores, args.before, [args.qrels]):
        if before is None:
            return cdmcf.metrics.evaluate_run(ranked, qrels, **settings)
        return cdmcf.metrics.compare_runs(qrels, before, ranked, **settings)


def _json(fields: dict[str, Any]) -> str:
    return json.dumps(fields, allow_nan=False)


def _fields(values: pd.Series[float]) -> dict[str, Any]:
    each = {name: None if math.isnan(value) else value for name, value in values.items()}
    return {"mean": values.mean(), "per_concept": each}


def _comparison_fields(result: Comparison) -> dict[str, Any]:
    def ends(low: float, high: float) -> list[float] | None:
        return None if math.isnan(low) else [low, high]

    table = result.per_concept
    intervals = {
        "confidence": result.confidence,
        "interval": ends(result.mean.low, result.mean.high),
        "intervals": dict(zip(table.index, map(ends, table["low"], table["high"]), strict=True)),
    }
    return {
        "measure": result.measure,
        **_fields(table["after"]),
        "before": _fields(table["before"]),
        "gain": _fields(table["gain"]) | intervals,
    }


def _text(values: pd.Series[float]) -> str:
    table = _columns(values.index, {str(values.name): list(map(figure, values))})
    return f"{table}\nmean {values.name} {values.mean():.4f} over {_counted(values)}"


def _comparison_text(result: Comparison) -> str:
    table, mean, level = result.per_concept, result.mean, f"{result.confidence:.0%} interval"
    columns = {name: list(map(figure, table[name])) for name in ("before", "after")}
    columns["gain"] = list(map(signed, table["gain"]))
    if table["low"].notna().any():
        columns[level] = list(map(interval, table["low"], table["high"]))
    sureness = f" ({level} {interval(mean.low, mean.high)}, from resampling {result.resampled})"
    return (
        f"{_columns(table.index, columns)}\nmean {result.measure} {mean.before:.4f} before and "
        f"{mean.after:.4f} after, over {_counted(table['gain'])}\n"
        f"gain {signed(mean.gain)}{'' if math.isnan(mean.low) else sureness}"
    )


def _counted(values: pd.Series[float]) -> str:
    defined, undefined = counted(values.count(), str(values.index.name)), values.isna().sum()
    return f"{defined}, leaving out {undefined:,} with no positive" if undefined else defined


def _columns(index: pd.Index[Any], figures: dict[str, list[str]]) -> str:
    names = [str(index.name), *map(printable, index)]
    width = min(WIDEST_COLUMN, max(map(len, names)))
    columns = [[name.ljust(width) for name in names]]
    for heading, cells in figures.items():
        width = max(map(len, [heading, *cells]))
        columns.append([cell.rjust(width) for cell in [heading, *cells]])
    return "\n".join(map("  ".join, zip(*columns, strict=True)))
