"""Estimate how many concepts, and how accurate, a collection needs for good search."""

import argparse
import json
import math
from pathlib import Path
from typing import Any

lazy import numpy as np
lazy import pandas as pd

import cdmcf
from cdmcf._core.errors import (
    blaming,
    check_choice,
    check_number,
    require_matplotlib,
    some_of,
    warn,
)
from cdmcf._core.output import replacing
from cdmcf._core.paths import protect_inputs
from cdmcf._core.text import figure
from cdmcf.cli import options
lazy from cdmcf._core.arrays import FloatSeries
lazy from cdmcf.data.frames import shot_ids
lazy from cdmcf.study import Study

FIGURE_SUFFIXES = (".png", ".svg", ".pdf")
MOST_SHOWN = 1e9


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("labels", nargs="+", help="files or a folder of the concepts' true labels")
    queries = parser.add_mutually_exclusive_group()
    queries.add_argument("--queries", nargs="+", metavar="FILE", help="labels of the queries")
    queries.add_argument("--qrels", help="judgements; a shot that has none is not relevant")
    queries.add_argument("--hold-out", nargs="+", metavar="NAME", help="concepts to use as queries")
    queries.add_argument(
        "--n-queries",
        type=int,
        metavar="N",
        help="hold out N random concepts (default: a fifth of them, at most 20)",
    )
    parser.add_argument(
        "--concept-counts",
        nargs="+",
        type=int,
        metavar="N",
        help="sizes of the sets of concepts (default: 13%%, 25%% and all)",
    )
    parser.add_argument(
        "--precisions",
        nargs="+",
        type=float,
        default=[1, 0.5, 0.2, 0.1],
        metavar="P",
        help="break-even precisions of the simulated detectors (default: 1 0.5 0.2 0.1)",
    )
    parser.add_argument(
        "--goal", type=float, default=0.65, metavar="AP", help="mean AP to reach (default: 0.65)"
    )
    parser.add_argument("--seed", type=int, default=0, help="for the draws (default: 0)")
    parser.add_argument("--jobs", type=int, metavar="N", help="threads (default: every core)")
    parser.add_argument("--json", action="store_true", help="print JSON, with every query's AP")
    parser.add_argument(
        "-o", "--output", metavar="FIGURE", help="draw the three figures in a PNG, SVG or PDF file"
    )
    options.add_reading_options(parser)


def run(args: argparse.Namespace) -> None:
    check_number("--goal", args.goal, 0, 1)
    check_number("--seed", args.seed, 0, math.inf, whole=True)
    if args.output:
        suffix = Path(args.output).suffix.lower()
        check_choice(f"the suffix of {args.output}", suffix, FIGURE_SUFFIXES)
        require_matplotlib()
        protect_inputs(args.output, args.labels, args.queries, args.qrels)
    study = _measure(args)
    print(_json(study, args.goal) if args.json else _text(study, args.goal))
    if args.output:
        with replacing(args.output) as draft:
            cdmcf.study.draw(study, args.goal).savefig(draft, format=suffix[1:], dpi=120)


def _measure(args: argparse.Namespace) -> Study:
    labels = options.read_labels(args, args.labels)
    queries = args.hold_out or args.n_queries
    if args.queries:
        queries = options.read_labels(args, args.queries, like=labels[[]])
    elif args.qrels:
        queries = _relevance(args.qrels, labels.index)
    with blaming(args.labels, args.queries, args.qrels and [args.qrels]):
        return cdmcf.study.measure(
            labels,
            queries,
            concept_counts=args.concept_counts,
            precisions=args.precisions,
            random_state=args.seed,
            n_jobs=args.jobs,
        )


def _relevance(path: str, index: pd.Index) -> pd.DataFrame:
    qrels, shots = cdmcf.read_qrels(path), pd.Index(shot_ids(index))
    rows, (columns, topics) = shots.get_indexer(pd.Index(qrels["shot"])), qrels["topic"].factorize()
    if (rows < 0).any():
        strangers = qrels["shot"][rows < 0].unique().tolist()
        problem = f"{path}: no labels for {some_of(strangers)}; their ids are like {shots[0]!r}"
        if (rows < 0).all():
            raise ValueError(problem)
        warn(f"{problem}, so these are left out")
    hits = (rows >= 0) & (qrels["relevance"] > 0).to_numpy()
    relevant = np.zeros((len(index), len(topics)), np.int8)
    relevant[rows[hits], columns[hits]] = 1
    return pd.DataFrame(relevant, index, topics)


def _count(value: float) -> str:
    return f"over {MOST_SHOWN:.0e}" if MOST_SHOWN < value < math.inf else figure(value, ",.0f")


def _text(study: Study, goal: float) -> str:
    table, zipf = study.mean_aps.map(figure), study.zipf
    table[f"needed for {goal:g}"] = study.concepts_needed(goal).map(_count)
    n_queries = len(study.per_query.index.unique("query"))
    return (
        f"Mean AP over the queries ({n_queries}); chance is {study.chance:.4f}\n"
        f"{table.to_string()}\n\n"
        f"Concepts by positive steps; Zipf's slope is {zipf.slope:.2f}, decay {zipf.decay:.3g}\n"
        f"{zipf.counts().map(_count).to_string()}"
    )


def _json(study: Study, goal: float) -> str:
    def plain(table: pd.DataFrame | FloatSeries, orient: Any = "records") -> Any:
        return json.loads(table.to_json(orient=orient, double_precision=15))  # NaN and inf are null

    zipf = study.zipf
    fields = {
        "goal": goal,
        "chance": study.chance,
        "concepts": study.concepts,
        "mean_aps": plain(
            study.mean_aps.melt(value_name="mean_ap", ignore_index=False).reset_index()
        ),
        "concepts_needed": plain(study.concepts_needed(goal).rename("concepts").reset_index()),
        "per_query": plain(study.per_query.reset_index()),
        "zipf": {
            "slope": zipf.slope,
            "intercept": zipf.intercept,
            "decay": zipf.decay,
            "counts": plain(zipf.counts(), "index"),
        },
    }
    return json.dumps(fields, allow_nan=False)
