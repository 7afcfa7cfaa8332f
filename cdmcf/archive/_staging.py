"""The first pass: each file is parsed once, and its rows are stored by video."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cdmcf._core.errors import held_warnings
from cdmcf._core.output import replacing
from cdmcf.archive import _store
from cdmcf.archive._batch import groups_of
from cdmcf.data.timelines import time_order
from cdmcf.io.files import InputFile
from cdmcf.io.options import Options
from cdmcf.io.parts import Part, all_videos, gather, join_steps, notes, times_of
from cdmcf.io.sources import each_part

MOST_FILES = 512  # in one task, so that many small files are shared among workers too


def by_task(sources: Sequence[InputFile], most_bytes: int) -> list[list[InputFile]]:
    """Group the files, in order, into what one task reads."""
    least = -(-most_bytes // MOST_FILES)
    sizes = np.array([max(least, source.path.stat().st_size) for source in sources])
    return [list(sources[some]) for some in groups_of(sizes, most_bytes)]


def stage(sources: list[InputFile], options: Options, most_cells: int, summary: Path) -> None:
    """Store the files' scores beside `summary`, which describes them and is written last."""
    unknown: dict[str, str] = {}
    stages: list[dict[str, Any]] = []
    durations: set[Path] = set()
    waiting: list[Part] = []

    def flush() -> None:
        if waiting:
            stages.append(_save(waiting, summary.with_suffix(f".{len(stages)}.arrow")))
            waiting.clear()

    with held_warnings() as warnings:
        cells, layout = 0, None
        for part in each_part(sources, "score", options, unknown, most_cells):
            if part.kind == "durations":
                durations.add(part.path)
                continue
            size = len(part.rows) * len(part.concepts) if part.is_wide else len(part.values[0])
            own = (part.form, part.is_wide) if len(part.rows) else layout
            if cells + size > most_cells or (layout and own != layout):
                flush()
                cells = 0
            waiting.append(part)
            cells, layout = cells + size, own
        flush()
    content = {
        "stages": stages,
        "durations": [k for k, source in enumerate(sources) if source.path in durations],
        "unknown": unknown,
        "warnings": list(dict.fromkeys(warnings)),
    }
    with replacing(summary) as draft:
        draft.write_text(json.dumps(content))


def _save(parts: list[Part], path: Path) -> dict[str, Any]:
    """Store parts of one form, sorted by video and time, and describe them."""
    first = next((part for part in parts if len(part.rows)), parts[0])
    values: _store.Values
    if first.kind == "steps" and first.is_wide and len(first.rows):
        table = join_steps(parts)
        rows, concepts, values = (
            table.index.to_frame(index=False),
            table.columns.tolist(),
            table.to_numpy(),
        )
    else:
        rows, concepts, values = gather(parts)
    videos = pd.Index(all_videos(parts))
    codes = videos.get_indexer(pd.Index(rows["video"]))
    rows = rows.assign(time=times_of(rows), place=np.arange(len(rows)))
    order = time_order(codes, rows["time"].to_numpy())
    if order is not None and isinstance(values, tuple):
        moved = np.argsort(order)[values[0]]
        by_row = np.argsort(moved, kind="stable")
        values = moved[by_row], values[1][by_row], values[2][by_row]
    elif order is not None:
        values = values[order]
    _store.save(path, rows if order is None else rows.iloc[order], values)
    return {
        "file": path.name,
        "path": str(first.path)
        if parts[0].path == parts[-1].path
        else str(first.path).removesuffix(", ...") + ", ...",
        "kind": first.kind,
        "least": min(part.least for part in parts),
        "concepts": concepts,
        "videos": videos.tolist(),
        "counts": np.bincount(codes, minlength=len(videos)).tolist(),
        "notes": notes(parts),
    }
