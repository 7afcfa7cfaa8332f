"""Readers of scores, labels, runs and qrels."""

import os
from collections.abc import Sequence
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from cdmcf._join import match_labels
from cdmcf._output import PathLike
from cdmcf.files._escape import unescape_cell

Paths = PathLike | Sequence[PathLike]


def read_scores(paths: Paths, **options: Any) -> pd.DataFrame:
    """Read scores from native wide CSV files."""
    convert = pa.csv.ConvertOptions(column_types={"video": pa.string()})
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    frame = pd.concat(pa.csv.read_csv(p, convert_options=convert).to_pandas() for p in listed)
    keys = ["step"] if "step" in frame else ["start", "end"]
    if "start" in keys:
        frame = frame.astype({"start": float, "end": float})
    return frame.set_index(["video", *keys]).astype(float).rename(columns=unescape_cell)


def read_labels(paths: Paths, *, like: pd.DataFrame | None = None, **options: Any) -> pd.DataFrame:
    """Read labels, on the rows of the scores `like` if they are given."""
    labels = read_scores(paths, **options)
    return match_labels(labels if like is None else like, labels)


def read_pair(
    score_paths: Paths, label_paths: Paths, **options: Any
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Read scores and labels with the same index."""
    scores = read_scores(score_paths, **options)
    return scores, read_labels(label_paths, like=scores, **options)


def read_run(path: PathLike) -> pd.DataFrame:
    """Read a TREC run as the columns topic, shot and score."""
    run = pd.read_csv(path, sep=r"\s+", header=None, dtype=str)
    return pd.DataFrame({"topic": run[0], "shot": run[2], "score": run[4].astype(float)})


def read_qrels(path: PathLike) -> pd.DataFrame:
    """Read judgements as the columns topic, shot, relevance and, if there is one, stratum."""
    rows = pd.read_csv(path, sep=r"\s+", header=None, dtype=str)
    qrels = pd.DataFrame(
        {"topic": rows[0], "shot": rows[2], "relevance": rows.iloc[:, -1].astype(int)}
    )
    return qrels.assign(stratum=rows[3]) if rows.shape[1] == 5 else qrels
