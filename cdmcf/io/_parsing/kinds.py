"""What a table's rows are, which says what a missing one means."""

import numpy as np
import pandas as pd

from cdmcf._core.errors import warn
from cdmcf.data.joining import SAME_TIME
from cdmcf.io._headings import ROLES, plain
from cdmcf.io._parsing.columns import Columns
from cdmcf.io._parsing.verdicts import is_verdict_heading
from cdmcf.io.parts import LEAST_CUT, SPARSE_CURE, Kind, Part


def find_kind(columns: Columns) -> Kind:
    roles, sparse, form = columns.roles, columns.options.sparse, columns.format
    if columns.content == "score":
        verdicts = [role for role in ("label", "correction") if role in roles]
        verdicts = [role for role in verdicts if not columns.sheet.is_empty(roles[role])]
        if verdicts and columns.options.job == "table" and not columns.concepts:
            warn(
                f"{columns.sheet.path}: these are the detector's scores, whatever "
                f"{columns.heading(verdicts[0])!r} says of them; to learn from that, give the file "
                "to cdmcf fit as both --scores and --labels"
            )
        return "detections" if (form.missing == "zero" if sparse is None else sparse) else "steps"
    has_spans = "start" in roles and bool({"end", "duration"} & set(roles) or columns.window)
    if not has_spans or "list" in roles or (columns.concepts and not form.has_intervals):
        return "steps"
    if "label" in roles:
        heading = columns.heading("label")
        is_check = not form.is_general or "score" in roles or is_verdict_heading(heading)
        is_ours = form.is_general and plain(heading) in ROLES["label"]
        return "checks" if is_check and not is_ours else "steps"
    return "checks" if "correction" in roles else "intervals"


def settle_kind(part: Part, columns: Columns) -> None:
    """Judge what only the rows of a long table show."""
    roles, rows, values = columns.roles, part.rows, part.cells()[2]
    if columns.content == "label":
        # Lists and labels on a regular grid speak only of their own steps.
        has_spans = "start" in roles and bool({"end", "duration"} & set(roles))
        if part.kind == "steps" and has_spans and not _is_regular(rows):
            part.kind = (
                "intervals" if part.only_positives else "steps" if _tiles(rows) else "checks"
            )
    elif not len(values):
        return
    elif part.kind == "detections":
        if "confidence" in plain(columns.heading("score")) and values.min() < 0:
            columns.refuse("has negative scores, which no confidence is; export probabilities")
    elif part.missing == "unsaid" and values.min() >= LEAST_CUT and _has_holes(rows):
        columns.refuse(f"has no low scores, and no rows for most of the time; {SPARSE_CURE}")


def _is_regular(rows: pd.DataFrame) -> bool:
    return len(rows) > 0 and np.ptp((rows["end"] - rows["start"]).to_numpy()) <= SAME_TIME


def _tiles(rows: pd.DataFrame) -> bool:
    """Say whether the distinct spans of each video follow each other, as shots do."""
    spans = rows.drop_duplicates().sort_values(["video", "start"])
    holes = spans["start"] - spans.groupby("video")["end"].shift()
    return not (holes.abs() > (spans["end"] - spans["start"]).median() / 2).mean() > 0.25


def _has_holes(rows: pd.DataFrame) -> bool:
    """Say whether the rows cover little of their videos, at no steady spacing."""
    if "step" in rows and rows["step"].dtype.kind not in "iu":
        return False
    spans = rows.drop_duplicates()
    spans = spans.assign(start=spans["step"], end=spans["step"] + 1) if "step" in rows else spans
    spans = spans.sort_values(["video", "start"])
    hops = spans.groupby("video")["start"].diff().dropna()
    length = (spans["end"] - spans["start"]).median()
    is_steady = hops.mean() <= 1.25 * hops.min() and (len(hops) > 1 or "step" in rows)
    return hops.mean() > 2 * length and not is_steady
