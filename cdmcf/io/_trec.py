"""TREC runs and relevance judgements, as long tables."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cdmcf._core.paths import PathLike
from cdmcf.io._escape import unescape_word
from cdmcf.io._sheets.header import Expected, Headless, UnknownTable
from cdmcf.io._sheets.opening import read_sheets
from cdmcf.io._sheets.sheet import Sheet
from cdmcf.io.formats.trec import QRELS_LINES, RUN_LINE


def read_run(path: PathLike) -> pd.DataFrame:
    """Read a TREC run.

    Parameters
    ----------
    path : path
        Lines of topic, Q0, shot, rank, score and tag. Whatever follows the tag is ignored.

    Returns
    -------
    pandas.DataFrame
        The columns topic, shot and score, in the file's order.

    Examples
    --------
    >>> import pathlib, cdmcf
    >>> _ = pathlib.Path("a.run").write_text("car Q0 shot1_2 1 0.9 mine")
    >>> cdmcf.read_run("a.run")
      topic     shot  score
    0   car  shot1_2    0.9
    """
    sheet, run = _read(path, [RUN_LINE], "a TREC run: topic, Q0, shot, rank, score and tag")
    run["score"] = scores = sheet.numbers(4)
    if np.isnan(scores).any():
        sheet.fail(np.isnan(scores), 4, "is not a number; remove the line")
    return run


def read_qrels(path: PathLike) -> pd.DataFrame:
    """Read TREC's relevance judgements.

    Parameters
    ----------
    path : path
        Lines of topic, 0, shot, perhaps a stratum, and relevance.

    Returns
    -------
    pandas.DataFrame
        The columns topic, shot, relevance and, from five fields, stratum.

    Examples
    --------
    >>> import pathlib, cdmcf
    >>> _ = pathlib.Path("a.qrels").write_text("car 0 shot1_2 1")
    >>> cdmcf.read_qrels("a.qrels")
      topic     shot  relevance
    0   car  shot1_2          1
    """
    sheet, qrels = _read(
        path, QRELS_LINES, "qrels: topic, 0, shot, perhaps a stratum, and relevance"
    )
    last = len(sheet.headings) - 1
    relevance = sheet.numbers(last)
    if (wrong := ~np.isfinite(relevance) | (relevance != relevance.round())).any():
        sheet.fail(wrong, last, "is no relevance; use 1, 0, or -1 for pooled but not judged")
    qrels["relevance"] = relevance.astype(np.int64)
    if "stratum" in sheet.headings:
        qrels["stratum"] = sheet.texts(3)
    return qrels


def _read(path: PathLike, forms: Sequence[Headless], expected: str) -> tuple[Sheet, pd.DataFrame]:
    try:
        (sheet,) = read_sheets(Path(path), Expected((), (), [("trec", form) for form in forms]))
    except UnknownTable:
        sheet = None
    if sheet is None:
        raise ValueError(f"{path} is not {expected} on each line of UTF-8 text, between spaces")
    ids, pairs = {}, np.zeros(len(sheet.lines), np.int64)
    for name, column in [("topic", 0), ("shot", 2)]:
        codes, texts = sheet.distinct(column)
        if pc.any(pc.match_substring(texts, "%")).as_py():
            texts = pa.array([unescape_word(text) for text in texts.to_pylist()])
        ids[name] = texts.take(codes).to_pandas()
        pairs = pairs * len(texts) + codes
    table = pd.DataFrame(ids)
    if not np.diff(np.sort(pairs)).all():
        sheet.fail(pd.Index(pairs).duplicated(), 2, "is listed twice for its topic; keep one line")
    return sheet, table
