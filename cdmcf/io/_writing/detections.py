"""Scores written as BirdNET writes them: a row for each that reaches a cut."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cdmcf._core.arrays import Indices
from cdmcf.io._writing.events import raven_columns
from cdmcf.io._writing.sinks import FileEach
from cdmcf.io._writing.text import delimited_files


def list_detections(table: pd.DataFrame, min_score: float) -> pd.DataFrame:
    """Return the cells that reach `min_score`, by video, then by time, then the best first."""
    if "start" not in table.index.names:
        raise ValueError("BirdNET's tables need times; give the seconds of a step with --step")
    values = table.to_numpy()
    rows, columns = np.nonzero(values >= min_score)
    found = table.index[rows].to_frame(index=False).assign(score=values[rows, columns])
    species = table.attrs.get("species_names", {})
    names = [species.get(name, ["", "", ""]) for name in map(str, table.columns)]
    for place, heading in enumerate(("common", "scientific", "code")):
        found[heading] = np.array([own[place] for own in names], object)[columns]
    found["common"] = found["common"].mask(
        found["common"] == "", table.columns.astype(str)[columns]
    )
    return found.iloc[
        np.lexsort((-found["score"], found["start"], pd.factorize(found["video"])[0]))
    ]


def _csv(found: pd.DataFrame, bounds: Indices) -> Iterator[bytes]:
    columns = {
        "Start (s)": found["start"].astype(float).astype(str),
        "End (s)": found["end"].astype(float).astype(str),
        "Scientific name": found["scientific"],
        "Common name": found["common"],
        "Confidence": found["score"],
        "File": found["video"],
    }
    return delimited_files(columns, bounds, ",")


def _raven(found: pd.DataFrame, bounds: Indices) -> Iterator[bytes]:
    columns = raven_columns(found, bounds) | {
        "Common Name": found["common"],
        "Scientific Name": found["scientific"],
        "Species Code": found["code"],
        "Confidence": found["score"],
        "Begin Path": found["video"],
    }
    return delimited_files(columns | {"File Offset (s)": columns["Begin Time (s)"]}, bounds, "\t")


FORMATS = {
    "birdnet": FileEach(_csv, (), ".BirdNET.results.csv", combines=True),
    "birdnet-raven": FileEach(_raven, (".selection.table.txt",), ".BirdNET.selection.table.txt"),
}
