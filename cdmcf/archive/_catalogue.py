"""Where each video's staged rows are, and how to read any videos as the whole table has them."""

import json
import sys
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cdmcf._checks import warn
from cdmcf._timeline import Indices
from cdmcf.archive import _store
from cdmcf.files import _grid
from cdmcf.files._assemble import check_size, in_order, join_steps
from cdmcf.files._layout import Options
from cdmcf.files._names import rename_videos, report_near_names
from cdmcf.files._part import Part
from cdmcf.files._read import origin, report_unlisted, report_unused
from cdmcf.files._sources import Source, each_part, sort_out

SEED = 0
BLOCK = 128  # neighbouring steps that are sampled together
LEAST_SAMPLE_STEPS = 4096


class Share(NamedTuple):
    """Some runs of rows in one staged file."""

    file: Path
    path: Path  # of the input, for messages
    columns: Indices  # the place of each of its concepts among the archive's
    firsts: Indices
    counts: Indices

    def keys(self) -> pd.DataFrame:
        return _store.load_keys(self.file, _grid.ranges(self.firsts, self.counts))

    def part(self, empty: Part) -> Part:
        """The rows, in the order that the input has them."""
        at = _grid.ranges(self.firsts, self.counts)
        rows, values = _store.load(self.file, at[self.keys()["place"].argsort()])
        concepts = [empty.concepts[column] for column in self.columns]
        return Part(self.path, empty.kind, rows.drop(columns="place"), concepts, values)


@dataclass(frozen=True)
class Batch:
    """Whole videos, with all that a worker needs to read them."""

    empty: Part  # no rows, and the archive's concepts, keys and type of number
    shares: list[Share]
    attrs: dict[Hashable, Any]
    spacing: _grid.Spacing | None  # these two are for a sparse export with a grid
    ends: pd.DataFrame | None

    def read(self) -> pd.DataFrame:
        parts = [share.part(self.empty) for share in self.shares]
        parts.insert(0, replace(self.empty, path=(parts or [self.empty])[0].path))
        if self.empty.kind == "steps":
            table = join_steps(parts)
        elif self.ends is None:
            table = _grid.lay_detections(parts, None, [], spacing=self.spacing)
        else:
            videos = self.ends["video"].tolist()
            table = _grid.lay_detections(parts, None, videos, self.ends, spacing=self.spacing)
        table.attrs.update(self.attrs)
        return table


class Catalogue:
    """The videos of an archive, in order of appearance. It holds none of their rows."""

    def __init__(
        self, summaries: dict[Path, list[Source]], name: str, options: Options, most_cells: int
    ) -> None:
        self._most_cells = most_cells
        self._stages: list[Share] = []
        heads, videos, unknown = [], [], dict[str, str]()
        places: dict[str, int] = {}
        timed: list[Source] = []
        listed, all_long = 0, True
        for path, sources in summaries.items():
            summary = json.loads(path.read_text())
            for message in summary["warnings"]:
                warn(message)
            unknown |= summary["unknown"]
            timed += [sources[k] for k in summary["durations"]]
            for stage in summary["stages"]:
                file, counts = path.with_name(stage["file"]), np.array(stage["counts"], np.int64)
                columns = np.array([places.setdefault(c, len(places)) for c in stage["concepts"]])
                heads.append(_head(file, stage))
                videos.append(pd.Series(stage["videos"], dtype="str"))
                firsts = np.cumsum(counts) - counts
                self._stages.append(Share(file, heads[-1].path, columns, firsts, counts))
                listed += stage["listed"]
                all_long &= stage["is_long"] or not counts.any()
        heads += each_part(timed, "score", options, unknown)
        heads, durations = sort_out(heads, unknown, name, "score", options)
        report_unused(options, heads, optional=("concept", "label", "list"))
        report_near_names(heads)
        self._empty, self._attrs = _empty(heads, list(places), all_long), origin(heads)
        self.width = len(places)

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
        self._spacing: _grid.Spacing | None = None
        self._ends: pd.DataFrame | None = None
        if self._empty.kind == "steps":
            self._count_distinct(np.flatnonzero((self._n_runs > 1) | any(map(_has_cells, heads))))
            if all_long:
                report_unlisted(heads[0], listed, self.cells)
        elif "step" not in self._empty.rows:
            self._find_windows(options.step, durations)
        elif self._empty.form.startswith("numbered"):
            self._find_stride()
        else:
            self._count_distinct(np.arange(len(self.steps)))

    @property
    def cells(self) -> int:
        return int(self.steps.sum()) * self.width

    def batches(self) -> list[Batch]:
        return [self._batch(some) for some in self._groups(np.arange(len(self.steps)), self.width)]

    def sample(self, cells: int) -> pd.DataFrame:
        """The whole archive if it has no more `cells`, or else that many in random blocks."""
        wanted = max(LEAST_SAMPLE_STEPS, cells // self.width)
        ends = np.cumsum(self.steps)
        if ends[-1] <= wanted:
            return self._batch(np.arange(len(ends))).read()
        blocks = np.random.default_rng(SEED).choice(ends[-1] // BLOCK, wanted // BLOCK, False)
        chosen = (np.sort(blocks)[:, None] * BLOCK + np.arange(BLOCK)).ravel()
        owners = ends.searchsorted(chosen, "right")
        pieces = []
        for videos in self._groups(np.unique(owners), self.width):
            table = self._batch(videos).read()
            order = in_order(table.index.to_frame(index=False))
            own = slice(*owners.searchsorted([videos[0], videos[-1] + 1]))
            skipped = ends[videos] - np.cumsum(self.steps[videos])
            pieces.append(
                table.iloc[order[chosen[own] - skipped[videos.searchsorted(owners[own])]]]
            )
        return pd.concat(pieces)

    def _groups(self, videos: Indices, width: int) -> list[Indices]:
        """Those of `videos` that have steps, in groups that end once they have enough cells."""
        videos = videos[self.steps[videos] > 0]
        before = (np.cumsum(self.steps[videos]) - self.steps[videos]) * width
        cuts = np.flatnonzero(np.diff(before // self._most_cells, prepend=-1, append=-1))
        return [videos[first:last] for first, last in pairwise(cuts)]

    def _shares(self, videos: Indices) -> list[Share]:
        runs = self._runs[_grid.ranges(self._first_runs[videos], self._n_runs[videos])]
        runs = runs[runs[:, 2] > 0]
        runs = runs[np.argsort(runs[:, 0], kind="stable")]
        return [
            self._stages[some[0, 0]]._replace(firsts=some[:, 1], counts=some[:, 2])
            for some in np.split(runs, np.flatnonzero(np.diff(runs[:, 0])) + 1)
            if len(some)
        ]

    def _batch(self, videos: Indices) -> Batch:
        ends = None if self._ends is None else self._ends.iloc[videos]
        return Batch(self._empty, self._shares(videos), self._attrs, self._spacing, ends)

    def _keys(self, videos: Indices) -> Iterator[pd.DataFrame]:
        """The distinct keys of `videos`, by number, some whole videos at a time."""
        for some in self._groups(videos, 16):  # a row of keys is worked on in about 16 numbers
            keys = pd.concat(
                share.keys().drop(columns="place").drop_duplicates() for share in self._shares(some)
            ).drop_duplicates(ignore_index=True)
            yield keys.assign(video=some[self._videos[some].get_indexer(pd.Index(keys["video"]))])

    def _count_distinct(self, videos: Indices) -> None:
        """Several rows may be one step: those of a long table, or of files with other concepts."""
        for keys in self._keys(videos):
            some, counts = np.unique(keys["video"], return_counts=True)
            self.steps[some] = counts

    def _find_stride(self) -> None:
        lasts, seen = np.zeros_like(self.steps), np.empty(0, np.int64)
        for keys in self._keys(np.arange(len(lasts))):
            last = keys.groupby("video")["step"].max()
            lasts[last.index], seen = last, np.union1d(seen, keys["step"])
        self._spacing = first, stride = _grid.find_stride(seen)
        self.steps = np.where(self.steps > 0, (lasts - int(first)) // int(stride) + 1, 0)

    def _find_windows(self, step: float | None, durations: list[Part]) -> None:
        spans, lasts = _grid.distinct_spans(self._empty.rows), []
        for keys in self._keys(np.arange(len(self.steps))):
            spans = pd.concat([spans, _grid.distinct_spans(keys)]).drop_duplicates()
            lasts.append(keys.groupby("video", as_index=False).max())
        self._spacing = length, hop = _grid.find_window(self._empty, spans, step)
        videos = self._videos.tolist()
        for table in durations:
            rename_videos([table], videos, named_by_file=False)
        whole = [
            last.assign(
                video=self._videos[last["video"]],
                end=np.maximum(last["end"], last["start"] + length),
            )
            for last in lasts
        ]
        ends = _grid.last_ends(videos, self._empty.rows, *whole, *(t.rows for t in durations))
        self._ends = pd.DataFrame({"video": videos, "start": 0.0, "end": ends.to_numpy()})
        steps = _grid.steps_to_cover(ends.to_numpy(), length, hop)
        check_size(steps.max(), self.width)
        self.steps = steps.astype(np.int64)


def _head(file: Path, stage: dict[str, Any]) -> Part:
    """A stage's first row, which stands for it in the checks that files make one table."""
    rows, values = _store.load(file, np.arange(int(any(stage["counts"]))))
    return Part(
        Path(stage["path"]),
        stage["kind"],
        rows.drop(columns="place"),
        list(map(sys.intern, stage["concepts"])),
        values,
        stage["file_video"],
        other_names=stage["other_names"],
        headings=list(map(sys.intern, stage["headings"])),
    )


def _has_cells(part: Part) -> bool:
    return isinstance(part.values, tuple)


def _empty(heads: Sequence[Part], concepts: list[str], is_long: bool) -> Part:
    first = next((head for head in heads if len(head.rows)), heads[0])
    dtype = np.result_type(*{head.cells()[2].dtype for head in heads})
    none = np.empty(0, np.intp)
    values = (none, none, np.empty(0, dtype)) if is_long else np.empty((0, len(concepts)), dtype)
    return Part(first.path, first.kind, first.rows.iloc[:0], concepts, values)
