"""What each file holds, and those parts put together as one table."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cdmcf.data.frames import index_of, step_numbers
from cdmcf.data.timelines import time_order

MAX_STEPS = 50_000_000
MAX_CELLS = 1_000_000_000


type Cells = tuple[NDArray[np.intp], NDArray[np.intp], NDArray[Any]]
type Species = dict[str, list[str]]  # by concept: the common name, the scientific name and the code
# What a step or concept with no row is: unknown, below the cut, absent, or not checked.
type Kind = Literal["steps", "detections", "intervals", "checks", "durations"]

LEAST_CUT = 0.1  # a table with no lower score may have left those out
SPARSE_CURE = (
    "if only scores above a cut were saved, give --sparse (sparse=True), and if the others were "
    "not observed, --no-sparse (sparse=False)"
)


@dataclass
class Part:
    """The share of a table that one file has, or several small ones."""

    path: Path
    kind: Kind
    rows: pd.DataFrame  # video, then step, or start and end
    concepts: list[str]
    values: NDArray[Any] | Cells  # rows x concepts, or each value's row and concept
    scores: NDArray[Any] | None = None  # of the rows, where labels are read as events
    only_positives: bool = False  # a concept that a row does not list is absent
    timeless: bool = False  # each row is a whole video
    unnamed: bool = False  # some rows name no concept
    is_export: bool = False  # these labels are a detector's rows, with their scores
    # The rest is in `notes`.
    file_videos: list[str] = field(default_factory=list)  # those that are named after a file
    named_by_file: bool = False  # all are
    missing: str = "given"  # as its format says, unless an option did
    window: float | None = None  # its detector's usual one
    headings: list[str] = field(default_factory=list)
    places: dict[str, dict[str, str]] = field(default_factory=dict)  # by heading and video
    attrs: dict[str, Any] = field(default_factory=dict)  # for the table

    def cells(self) -> Cells:
        """Return the row, the concept and the value of each cell that has one."""
        if isinstance(self.values, tuple):
            return self.values
        rows, columns = np.nonzero(~np.isnan(self.values))
        return rows, columns, self.values[rows, columns]

    @property
    def is_wide(self) -> bool:
        return not isinstance(self.values, tuple)

    @property
    def least(self) -> float:
        """The lowest of the values that are listed one by one, or of a sparse export's."""
        if self.is_wide and self.kind != "detections":
            return np.inf
        return float(self.cells()[2].min(initial=np.inf))

    @property
    def form(self) -> str:
        """What the rows are, in words. Only parts of one form can be joined."""
        if self.kind in ("intervals", "checks"):
            return {"intervals": "intervals", "checks": "checked detections"}[self.kind]
        if "step" not in self.rows:
            return f"{self.kind} with times"
        return f"{'numbered' if self.rows['step'].dtype.kind in 'iu' else 'named'} {self.kind}"

    def videos(self) -> list[str]:
        """List the videos, among them that of a file with no rows."""
        if self.named_by_file:
            return self.file_videos
        return list(dict.fromkeys([*self.rows["video"].unique().tolist(), *self.file_videos]))


def notes(parts: Sequence[Part]) -> dict[str, Any]:
    """What the parts say beside their rows, as fields of one `Part` that JSON can hold."""
    first = next((part for part in parts if len(part.rows)), parts[0])
    places: dict[str, dict[str, str]] = {}
    for part in parts:
        for heading, own in part.places.items():
            known = places.setdefault(heading, {})
            if video := next((v for v, at in own.items() if known.setdefault(v, at) != at), None):
                raise ValueError(
                    f"{part.path}: {video!r} has the {heading} {own[video]!r}, and in another file "
                    f"{known[video]!r}; if they are two recordings, give --video-column for each "
                    "column that names them, and if not, --ignore-column"
                )
    species, sparse = all_species(parts), all(part.attrs.get("sparse") for part in parts)
    return {
        "file_videos": list(dict.fromkeys(v for part in parts for v in part.file_videos)),
        "named_by_file": all(part.named_by_file for part in parts),
        "missing": first.missing,
        "window": first.window,
        "headings": list(dict.fromkeys(name for part in parts for name in part.headings)),
        "places": places,
        "attrs": {
            key: value for key, value in [("species_names", species), ("sparse", sparse)] if value
        },
    }


def all_videos(parts: Sequence[Part]) -> list[str]:
    """List each video once, in the order of the parts."""
    return list(dict.fromkeys(video for part in parts for video in part.videos()))


def all_concepts(parts: Sequence[Part]) -> list[str]:
    """List each concept once, in the order of the parts."""
    return list(dict.fromkeys(name for part in parts for name in part.concepts))


def all_species(parts: Sequence[Part]) -> Species:
    """Return the other names of the parts' species."""
    return {k: v for part in parts for k, v in part.attrs.get("species_names", {}).items()}


def check_size(steps: float, concepts: int) -> None:
    """Refuse to make a table, from few rows, that no machine would hold."""
    if not steps <= MAX_STEPS or steps * concepts > MAX_CELLS:
        raise ValueError(
            f"the table would have {steps:,.0f} steps x {concepts:,} concepts, past the limit of "
            f"{MAX_STEPS:,} steps or {MAX_CELLS:,} cells; check that times are seconds from the "
            "start of each recording, or read fewer files at once"
        )


def gather(parts: Sequence[Part]) -> tuple[pd.DataFrame, list[str], Cells]:
    """Return the rows of all parts, their concepts, and their cells in those terms."""
    concepts = all_concepts(parts)
    if len(parts) == 1 and concepts == parts[0].concepts:
        return parts[0].rows, concepts, parts[0].cells()
    position = {name: column for column, name in enumerate(concepts)}
    pieces, first = [], 0
    for part in parts:
        rows, columns, values = part.cells()
        placed = np.array([position[name] for name in part.concepts], dtype=np.intp)
        pieces.append((rows + first, placed[columns], values))
        first += len(part.rows)
    rows, columns, values = (np.concatenate(arrays) for arrays in zip(*pieces, strict=True))
    return all_rows(parts), concepts, (rows, columns, values)


def all_rows(parts: Sequence[Part]) -> pd.DataFrame:
    """Return the keys of the rows of all parts."""
    filled = [part.rows for part in parts if len(part.rows)]
    return pd.concat(filled or [parts[0].rows], ignore_index=True)


def times_of(rows: pd.DataFrame) -> NDArray[np.float64]:
    """Return each row's step number, or its start."""
    return step_numbers(rows["step"]) if "step" in rows else rows["start"].to_numpy(float)


def in_order(rows: pd.DataFrame) -> NDArray[np.intp]:
    """Return the order by video, as they first appear, and then by step or time."""
    order = time_order(pd.factorize(rows["video"])[0], times_of(rows))
    return np.arange(len(rows)) if order is None else order


def table_of(values: NDArray[Any], index: pd.Index, concepts: Sequence[str]) -> pd.DataFrame:
    """Wrap a matrix as a table, with no copy."""
    return pd.DataFrame(values, index=index, columns=list(concepts), copy=False)


def join_steps(parts: Sequence[Part]) -> pd.DataFrame:
    """Join parts whose rows are steps. A cell that no file has is NaN; two values are an error."""
    rows, concepts = all_rows(parts), parts[0].concepts
    index = index_of(rows)
    blocks = [part.values for part in parts if not isinstance(part.values, tuple)]
    alike = all(part.concepts == concepts for part in parts) and len(set(concepts)) == len(concepts)
    steps = np.zeros(len(index), np.int64)  # equal for rows that have the same keys
    for codes, level in zip(index.codes, index.levels, strict=True):
        # Three levels of many keys each could overflow.
        dense = steps if steps.max(initial=0) < 1 << 31 else pd.factorize(steps)[0]
        steps = dense * len(level) + codes
    if len(blocks) == len(parts) and alike and np.diff(np.sort(steps)).all():
        filled, dtype = [b for b in blocks if len(b)], np.result_type(*{b.dtype for b in blocks})
        joined = filled[0].astype(dtype, copy=False) if len(filled) == 1 else np.concatenate(blocks)
        return table_of(joined, index, concepts)

    _, concepts, (cell_rows, columns, values) = gather(parts)
    steps = pd.factorize(steps)[0]  # numbered as they first appear
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(steps), prepend=-1))
    if not blocks:  # the rows of a long table have no order to keep
        order = in_order(rows.iloc[firsts])
        firsts, steps = firsts[order], np.argsort(order)[steps]
    check_size(len(firsts), len(concepts))
    matrix = np.full((len(firsts), len(concepts)), np.nan, dtype=values.dtype)
    sizes = [len(part.rows) for part in parts]
    matrix[steps[np.repeat([part.only_positives for part in parts], sizes)]] = 0
    places = steps[cell_rows] * len(concepts) + columns
    matrix.ravel()[places] = values
    if len(clashes := np.flatnonzero(matrix.take(places) != values)):
        row, concept = cell_rows[clashes[0]], concepts[columns[clashes[0]]]
        part = parts[np.cumsum(sizes).searchsorted(row, "right")]
        cure = "for a detector's separate detections, --sparse keeps the highest"
        cure = (
            f"if a column names the videos, give --video-column; {cure}"
            if part.named_by_file
            else cure
        )
        where = ", ".join(f"{key} {value}" for key, value in rows.iloc[row].items())
        raise ValueError(
            f"{part.path}: {concept!r} has two different values at {where}; keep one ({cure})"
        )
    return table_of(matrix, index[firsts], concepts)
