"""The part of `cdmcf evaluate` that measures events."""

import argparse
from pathlib import Path
from typing import Any

lazy import pandas as pd

import cdmcf
from cdmcf._core.errors import blaming, some_of, warn
from cdmcf._core.paths import Paths
from cdmcf._core.text import figure
from cdmcf.cli import options, printing
lazy from cdmcf import io
lazy from cdmcf.io.names import events_named_like
lazy from cdmcf.io.options import Content, Options
lazy from cdmcf.metrics import events as measures
lazy from cdmcf.metrics.judging import Reference

LIMITS = {"overlap": 0.5, "collar": 0.2}
RATES = ("precision", "recall", "f1")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("for events")
    group.add_argument(
        "--events",
        action=argparse.BooleanOptionalAction,
        help="whether the files list events, and not scores (default: as they look)",
    )
    group.add_argument(
        "--overlap",
        type=float,
        metavar="IOU",
        help="the intersection over union that a match must exceed (default: 0.5)",
    )
    group.add_argument(
        "--collar",
        type=float,
        metavar="SEC",
        help="how far off the start of a match may be (default: 0.2)",
    )


def is_wanted(args: argparse.Namespace) -> bool:
    wanted = args.events
    if wanted is None:
        wanted = not args.qrels and _lists_events(args, args.scores, "score")
    if wanted and args.qrels:
        raise ValueError("--events are measured against --labels, and not --qrels")
    if not wanted and any(getattr(args, name) is not None for name in LIMITS):
        raise ValueError("--overlap and --collar are for events; drop them, or give --events")
    return bool(wanted)


def run(args: argparse.Namespace) -> None:
    labels, listed = _read_labels(args), {"after": _read_events(args, args.scores)}
    if args.before and _lists_events(args, args.before, "score"):
        listed["before"] = _read_events(args, args.before)
    elif args.before:
        listed["before"] = _read_either(args)
    fields: dict[str, Any] = {"measure": "events"}
    texts = []
    with blaming(args.scores, args.before, args.labels):
        reference = Reference.of(labels, unit=args.step)
        known = reference.videos.tolist(), reference.concepts.astype(str).tolist()
        species = labels.attrs.get("species_names", {})
        stems = {Path(path).name.partition(".")[0] for path in [*args.scores, *args.labels]}
        for when, events in listed.items():
            by_file = not stems.isdisjoint([*known[0], *events["video"].cat.categories])
            listed[when] = events_named_like(events, *known, species, by_file)
        found = {when: reference.judged(events) for when, events in listed.items()}
        silent = reference.videos.difference(listed["after"]["video"].cat.categories.astype(str))
        if 2 * len(silent) > len(reference.videos):
            warn(f"no event is listed for most labelled videos: {some_of(list(silent))}")
        for match in ("overlap", "collar"):
            limit = LIMITS[match] if getattr(args, match) is None else getattr(args, match)
            table = measures.event_table(reference, found["after"], match, limit)
            fields[match] = {"limit": limit, **_table_fields(table)}
            texts.append(_table_text(table, match, limit))
            if args.before:
                gain = measures.event_comparison(
                    reference, found["before"], found["after"], match, limit
                )
                compared = printing.comparison_fields(gain)
                fields[match] |= {name: compared[name] for name in ("before", "gain")}
                texts.append(printing.comparison_text(gain))
        if reference.is_exclusive:
            figures = {when: measures.segment_figures(reference, x) for when, x in found.items()}
            fields["segments"] = figures["after"].to_dict()
            if args.before:
                fields["segments"]["before"] = figures["before"].to_dict()
            cells = {when: list(map(figure, figures[when])) for when in reversed(figures)}
            headed = cells if args.before else {"": cells["after"]}
            texts.append(printing.columns(figures["after"].index.rename("segments"), headed))
    print(printing.as_json(fields) if args.json else "\n\n".join(texts))


def _lists_events(args: argparse.Namespace, paths: Paths, content: Content) -> bool:
    if content == "score" and (args.sparse is not None or args.score_format):
        return False
    named = args.label_format if content == "label" else None
    return io.lists_events(paths, content, Options(**options.reading(args), label_format=named))


def _read_events(args: argparse.Namespace, paths: Paths) -> pd.DataFrame:
    return cdmcf.read_events(paths, format=args.score_format, **options.reading(args))


def _read_either(args: argparse.Namespace) -> pd.DataFrame:
    """The events of --before: scores cut at 0.5, unless --events says what they are."""
    if args.events:
        return _read_events(args, args.before)
    scores = options.read_scores(args, args.before)
    with blaming(args.before):
        events = cdmcf.find_events(scores, step_seconds=args.step)
    events.attrs = scores.attrs  # which have the species' other names
    return events


def _read_labels(args: argparse.Namespace) -> pd.DataFrame:
    if _lists_events(args, args.labels, "label"):
        return cdmcf.read_events(args.labels, format=args.label_format, **options.reading(args))
    return options.read_labels(args, args.labels)


def _means(table: pd.DataFrame) -> dict[str, dict[str, float]]:
    """Over the concepts that have a true event, and over all events."""
    judged = table.dropna(subset="f1")[list(RATES)].fillna(0)
    true, found, matched = table[["true", "found", "matched"]].sum().tolist()
    pooled = matched / max(found, 1), matched / true, 2 * matched / (true + found)
    return {
        "mean": {name: float(judged[name].mean()) for name in RATES},
        "pooled": dict(zip(RATES, pooled, strict=True)),
    }


def _table_fields(table: pd.DataFrame) -> dict[str, Any]:
    rows = table.astype(object).mask(table.isna(), None).to_dict("index")
    return {**_means(table), "per_concept": rows}


def _table_text(table: pd.DataFrame, match: str, limit: float) -> str:
    cells = {name: [f"{count:,}" for count in table[name]] for name in ("true", "found", "matched")}
    cells |= {name: list(map(figure, table[name])) for name in RATES}
    rule = f"with a collar of {limit:g} s" if match == "collar" else f"with an IoU over {limit:g}"
    over = {"mean": printing.how_many(table["f1"]), "pooled": "all events"}
    lines = (
        f"{name} F1 {rates['f1']:.4f}, precision {rates['precision']:.4f} and recall "
        f"{rates['recall']:.4f} over {over[name]}"
        for name, rates in _means(table).items()
    )
    return "\n".join((f"by {match}, {rule}", printing.columns(table.index, cells), *lines))
