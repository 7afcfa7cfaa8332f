"""Scores written as BirdNET writes them: a row for each that reaches a cut."""

from typing import BinaryIO

import numpy as np
import pandas as pd

from cdmcf.io._sinks import Output, write_frame
from cdmcf.io._write_events import raven_columns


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


def _csv(found: pd.DataFrame, sink: BinaryIO) -> None:
    columns = {
        "Start (s)": found["start"].astype(float).astype(str),
        "End (s)": found["end"].astype(float).astype(str),
        "Scientific name": found["scientific"],
        "Common name": found["common"],
        "Confidence": found["score"],
        "File": found["video"],
    }
    write_frame(pd.DataFrame(columns), sink)


def _raven(found: pd.DataFrame, sink: BinaryIO) -> None:
    columns = raven_columns(found) | {
        "Common Name": found["common"],
        "Scientific Name": found["scientific"],
        "Species Code": found["code"],
        "Confidence": found["score"],
        "Begin Path": found["video"],
    }
    write_frame(pd.DataFrame(columns | {"File Offset (s)": columns["Begin Time (s)"]}), sink, "\t")


FORMATS = {
    "birdnet": Output(_csv, (), each=".BirdNET.results.csv", combines=True),
    "birdnet-raven": Output(_raven, (".selection.table.txt",), each=".BirdNET.selection.table.txt"),
}
