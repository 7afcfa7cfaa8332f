"""The results of `cdmcf evaluate`, as text and as JSON."""

import json
import math
from typing import Any

lazy import pandas as pd

from cdmcf._core.text import counted, figure, interval, printable, signed
lazy from cdmcf._core.arrays import FloatSeries
lazy from cdmcf.metrics import Comparison

WIDEST_COLUMN = 40


def as_json(fields: dict[str, Any]) -> str:
    return json.dumps(fields, allow_nan=False)


def figures_fields(values: FloatSeries) -> dict[str, Any]:
    each = {name: None if math.isnan(value) else value for name, value in values.items()}
    return {"mean": values.mean(), "per_concept": each}


def comparison_fields(result: Comparison) -> dict[str, Any]:
    def ends(low: float, high: float) -> list[float] | None:
        return None if math.isnan(low) else [low, high]

    table = result.per_concept
    intervals = {
        "confidence": result.confidence,
        "interval": ends(result.mean.low, result.mean.high),
        "intervals": dict(
            zip(table.index, map(ends, table["low"], table["high"], strict=True), strict=True)
        ),
    }
    return {
        "measure": result.measure,
        **figures_fields(table["after"]),
        "before": figures_fields(table["before"]),
        "gain": figures_fields(table["gain"]) | intervals,
    }


def figures_text(values: FloatSeries) -> str:
    table = columns(values.index, {str(values.name): list(map(figure, values))})
    return f"{table}\nmean {values.name} {values.mean():.4f} over {how_many(values)}"


def comparison_text(result: Comparison) -> str:
    table, mean, level = result.per_concept, result.mean, f"{result.confidence:.0%} interval"
    cells = {name: list(map(figure, table[name])) for name in ("before", "after")}
    cells["gain"] = list(map(signed, table["gain"]))
    if table["low"].notna().any():
        cells[level] = list(map(interval, table["low"], table["high"], strict=True))
    sureness = f" ({level} {interval(mean.low, mean.high)}, from resampling {result.resampled})"
    return (
        f"{columns(table.index, cells)}\nmean {result.measure} {mean.before:.4f} before and "
        f"{mean.after:.4f} after, over {how_many(table['gain'])}\n"
        f"gain {signed(mean.gain)}{'' if math.isnan(mean.low) else sureness}"
    )


def how_many(values: FloatSeries) -> str:
    defined, undefined = counted(values.count(), str(values.index.name)), values.isna().sum()
    return f"{defined}, leaving out {undefined:,} with no positive" if undefined else defined


def columns(index: pd.Index, figures: dict[str, list[str]]) -> str:
    names = [str(index.name), *map(printable, index)]
    width = min(WIDEST_COLUMN, max(map(len, names)))
    listed = [[name.ljust(width) for name in names]]
    for heading, cells in figures.items():
        width = max(map(len, [heading, *cells]))
        listed.append([cell.rjust(width) for cell in [heading, *cells]])
    return "\n".join(map("  ".join, zip(*listed, strict=True)))
