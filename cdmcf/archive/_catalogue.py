"""Where each video's staged rows are, and how the archive is sampled and cut into batches."""

import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cdmcf._core.arrays import Indices, Matrix
from cdmcf._core.chunks import LONGEST_WHOLE
from cdmcf._core.errors import warn
from cdmcf.archive import _store
from cdmcf.archive._batch import Batch, Share, groups_of
from cdmcf.archive._recording import Recording
from cdmcf.data.timelines import ranges
from cdmcf.io import grids
from cdmcf.io.files import InputFile
from cdmcf.io.names import report_near_names
from cdmcf.io.options import Options
from cdmcf.io.parts import Part, all_concepts, check_size, in_order
from cdmcf.io.sources import (
    LABEL_ROLES,
    check_unlisted,
    each_part,
    lengths_of,
    report_unused,
    sort_out,
    table_attrs,
)

SEED = 0
BLOCK = 128  # neighbouring steps that are sampled together
LEAST_SAMPLE_STEPS = 4096
KEY_CELLS = 16  # a row of keys is worked on in about as many numbers


class NoDetectionsError(ValueError):
    """The archive is an export that found nothing."""


class Catalogue:
    """The videos of an archive, in order of appearance. It holds none of their rows."""

    def __init__(
        self, summaries: dict[Path, list[InputFile]], name: str, options: Options, most_cells: int
    ) -> None:
        self._most_cells = most_cells
        stages, unknown = [], dict[str, str]()
        timed: list[InputFile] = []
        for path, sources in summaries.items():
            summary = json.loads(path.read_text())
            for message in summary["warnings"]:
                warn(message)
            unknown |= summary["unknown"]
            timed += [sources[k] for k in summary["durations"]]
            for stage in summary["stages"]:
                file, counts = path.with_name(stage["file"]), np.array(stage["counts"], np.int64)
                own = pd.Series(stage["videos"], dtype="str")
                stages.append((file, counts, _head(file, stage), own, stage["least"]))
        heads = [stage[2] for stage in stages]
        heads, durations = sort_out(
            [*heads, *each_part(timed, "score", options, unknown)], unknown, name, "score", options
        )
        report_unused(options, heads, LABEL_ROLES)
        if not (concepts := all_concepts(heads)):
            raise NoDetectionsError(f"{name} lists no detections, so there is nothing to refine")
        places = pd.Index(concepts)
        self._stages = [
            Share(
                file,
                head.path,
                places.get_indexer(pd.Index(head.concepts)),
                counts.cumsum() - counts,
                counts,
            )
            for file, counts, head, *_ in stages
        ]
        videos, least = [stage[3] for stage in stages], min(stage[4] for stage in stages)
        all_long = not any(head.is_wide and len(head.rows) for head in heads)
        self._empty, self._attrs = _empty(heads, concepts, all_long), table_attrs(heads, least)
        self.width = len(concepts)

        # A run is one video's rows in one stage.
        codes, self._videos = pd.factorize(pd.concat(videos, ignore_index=True))
        runs = np.c_[
            np.repeat(np.arange(len(videos)), [len(some) for some in videos]),
            np.concatenate([stage.firsts for stage in self._stages]),
            np.concatenate([stage.counts for stage in self._stages]),
        ]
        self._runs = runs[np.argsort(codes, kind="stable")]
        self._n_runs = np.bincount(codes)
        self._first_runs = np.cumsum(self._n_runs) - self._n_runs
        self.steps: Indices = np.add.reduceat(self._runs[:, 2], self._first_runs)
        self._grid: grids.Grid | None = None
        self._recordings: dict[int, Recording] = {}
        ids, everything = self._videos.tolist(), np.arange(len(self.steps))
        report_near_names(self._empty.path, concepts, ids)
        if self._empty.kind == "steps":
            listed = int(self.steps.sum())
            self._count_steps((self._n_runs > 1) | (not all(head.is_wide for head in heads)))
            if all_long:
                check_unlisted(heads[0], listed, self.cells, least)
            return
        rows = (keys.assign(video=self._videos[keys["video"]]) for keys in self._keys(everything))
        known = lengths_of(durations, ids)
        self._grid = grids.find_grid(self._empty, rows, ids, known, options.step, least)
        if self._grid.ends is None:
            self._count_distinct(everything)
        else:
            self.steps = self._grid.steps()
            check_size(float(self.steps.max()), self.width)

    @property
    def cells(self) -> int:
        return int(self.steps.sum()) * self.width

    @property
    def least_sample(self) -> int:
        """The cells that a sample has, however few are asked for."""
        return LEAST_SAMPLE_STEPS * self.width

    @property
    def videos(self) -> pd.Index:
        return pd.Index(self._videos)

    def batches(self, usual_hole: float) -> list[Batch]:
        batches = []
        for videos in self._groups(np.arange(len(self.steps)), self.width):
            long = self._recordings.get(int(videos[0]))
            batches += long.batches(usual_hole) if long else [self._batch(videos)]
        return batches

    def sample(self, cells: int) -> pd.DataFrame:
        """The whole archive if it has no more `cells`, or else that many in random blocks."""
        wanted, n_steps = max(LEAST_SAMPLE_STEPS, cells // self.width), int(self.steps.sum())
        if n_steps <= wanted:
            return self._batch(np.arange(len(self.steps))).read()
        blocks = np.random.default_rng(SEED).choice(n_steps // BLOCK, wanted // BLOCK, False)
        pieces = []
        for batch, steps in self._holding(
            (np.sort(blocks)[:, None] * BLOCK + np.arange(BLOCK)).ravel()
        ):
            table = batch.read()
            chosen = table.iloc[in_order(table.index.to_frame(index=False))[steps]]
            # Or else the keys of the whole batch would stay in memory.
            pieces.append(chosen.set_axis(pd.MultiIndex.from_frame(chosen.index.to_frame())))
        return pd.concat(pieces)

    def _holding(self, steps: Indices) -> Iterator[tuple[Batch, Indices]]:
        """Batches with some of these rising steps of the archive, and their places in each."""
        ends = np.cumsum(self.steps)
        owners = ends.searchsorted(steps, "right")
        for videos in self._groups(np.unique(owners), self.width):
            own = slice(*owners.searchsorted([videos[0], videos[-1] + 1]))
            skipped = ends[videos] - np.cumsum(self.steps[videos])
            places = steps[own] - skipped[videos.searchsorted(owners[own])]
            long = self._recordings.get(int(videos[0]))
            yield from long.holding(places) if long else [(self._batch(videos), places)]

    def _groups(self, videos: Indices, width: int) -> list[Indices]:
        """Those of `videos` that have steps, about a batch at a time. A recording is alone."""
        videos = videos[self.steps[videos] > 0]
        long = np.flatnonzero(np.isin(videos, list(self._recordings)))
        return [
            between[some]
            for between in np.split(videos, np.union1d(long, long + 1))
            for some in groups_of(self.steps[between] * width, self._most_cells)
        ]

    def _shares(self, videos: Indices) -> list[Share]:
        runs = self._runs[ranges(self._first_runs[videos], self._n_runs[videos])]
        runs = runs[runs[:, 2] > 0]
        runs = runs[np.argsort(runs[:, 0], kind="stable")]
        return [
            self._stages[some[0, 0]]._replace(firsts=some[:, 1], counts=some[:, 2])
            for some in np.split(runs, np.flatnonzero(np.diff(runs[:, 0])) + 1)
            if len(some)
        ]

    def _batch(self, videos: Indices) -> Batch:
        grid = self._grid
        if grid is not None and grid.ends is not None:
            grid = replace(grid, ends=grid.ends.iloc[videos])
        return Batch(self._empty, self._shares(videos), self._attrs, grid)

    def _keys(self, videos: Indices) -> Iterator[pd.DataFrame]:
        """The distinct keys of `videos`, by number, some whole videos at a time."""
        for some in self._groups(videos, KEY_CELLS):
            keys = pd.concat(
                share.keys().drop(columns="place").drop_duplicates() for share in self._shares(some)
            ).drop_duplicates(ignore_index=True)
            yield keys.assign(video=some[self._videos[some].get_indexer(pd.Index(keys["video"]))])

    def _count_steps(self, may_repeat: Matrix) -> None:
        """Several rows may be one step: those of a long table, or of files with other concepts."""
        size = max(LONGEST_WHOLE, self._most_cells // self.width)
        has_many_rows = self.steps > max(LONGEST_WHOLE, self._most_cells // KEY_CELLS)
        self._count_distinct(np.flatnonzero(may_repeat & ~has_many_rows))
        for video in np.flatnonzero((self.steps > size) | (may_repeat & has_many_rows)).tolist():
            recording = Recording(self._batch(np.array([video])), size)
            self.steps[video] = recording.steps
            if recording.steps > size:
                self._recordings[video] = recording

    def _count_distinct(self, videos: Indices) -> None:
        for keys in self._keys(videos):
            some, counts = np.unique(keys["video"], return_counts=True)
            self.steps[some] = counts


def _head(file: Path, stage: dict[str, Any]) -> Part:
    """A stage's first row, which stands for it in the checks that files make one table."""
    rows, values = _store.load(file, np.arange(int(any(stage["counts"]))))
    rows, concepts = rows.drop(columns="place"), list(map(sys.intern, stage["concepts"]))
    notes = stage["notes"] | {"headings": list(map(sys.intern, stage["notes"]["headings"]))}
    return Part(Path(stage["path"]), stage["kind"], rows, concepts, values, **notes)


def _empty(heads: Sequence[Part], concepts: list[str], is_long: bool) -> Part:
    first = next((head for head in heads if len(head.rows)), heads[0])
    dtype = np.result_type(*{head.cells()[2].dtype for head in heads})
    none = np.empty(0, np.intp)
    values = (none, none, np.empty(0, dtype)) if is_long else np.empty((0, len(concepts)), dtype)
    return Part(first.path, first.kind, first.rows.iloc[:0], concepts, values, window=first.window)
