"""What refining and decoding an archive share: staging it, and working through its batches."""

import copy
import hashlib
import math
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cdmcf._core import native
from cdmcf._core.arrays import Indices
from cdmcf._core.errors import blaming, check_number, held_warnings, warn
from cdmcf._core.parallel import run_tasks
from cdmcf._core.paths import Paths
from cdmcf.archive._batch import Batch
from cdmcf.archive._catalogue import Catalogue
from cdmcf.archive._destination import Destination
from cdmcf.archive._staging import by_task, stage
from cdmcf.data import frames
from cdmcf.data.tables import as_scores
from cdmcf.data.timelines import Timeline, ranges
from cdmcf.io.files import InputFile, as_list, find_sources
from cdmcf.io.options import Options
from cdmcf.models.estimator import Estimator
from cdmcf.models.loading import load

BATCH_CELLS = 1 << 22
SAMPLE_CELLS = 1 << 22
HAS_CHANGE_TIME = sys.platform != "win32"  # where st_ctime is the time of creation


@dataclass(frozen=True)
class Job:
    """What all batches share. The model is a file, so that no task has to carry it."""

    model: Path | None
    n_jobs: int | None
    usual_hole: float
    step_seconds: float | None
    inputs: list[str]

    def estimator(self) -> Estimator | None:
        return None if self.model is None else load(self.model).set_params(n_jobs=self.n_jobs)

    def timeline(self, scores: pd.DataFrame) -> Timeline:
        found = frames.timeline(scores.index, None, self.usual_hole)
        return replace(found, step_seconds=self.step_seconds)


@dataclass(frozen=True)
class Staged:
    """An archive that has been read into its folder of work."""

    inputs: list[str]
    catalogue: Catalogue
    sample_cells: int
    is_one_batch: bool  # so that the sample is all of it
    executor: Executor | None
    work: Path
    key: str

    def sample(self) -> pd.DataFrame:
        return self.catalogue.sample(self.sample_cells)

    def plan(
        self, sample: pd.DataFrame, estimator: Estimator | None, suffix: str, *facts: object
    ) -> tuple[Job, list[tuple[Batch, Path]]]:
        """The job, and each batch with the file for its result, which also depends on `facts`."""
        with blaming(self.inputs), held_warnings():  # every batch will give them again
            estimator = estimator and fixed(estimator, sample)
            timeline = frames.timeline(sample.index, None)
        # Where the sample has no two steps of a video, no hole is unusual.
        usual_hole = math.inf if timeline.usual_hole is None else timeline.usual_hole
        rhythm, model = (usual_hole, timeline.step_seconds), None
        content = estimator._model.handle.to_bytes() if estimator else b""
        key = _digest(self.key, rhythm, hashlib.sha256(content).digest(), *facts)
        if estimator:
            estimator.save(model := self.work / f"{key}-0.cdmcf")
        n_jobs = (estimator and estimator.n_jobs) or (None if self.executor is None else 1)
        batches = enumerate(self.catalogue.batches(usual_hole))
        tasks = [(batch, self.work / f"{key}-{k}.{suffix}") for k, batch in batches]
        return Job(model, n_jobs, *rhythm, self.inputs[:2]), tasks


@contextmanager
def staged(
    paths: Paths,
    settings: Options,
    destination: Destination,
    executor: Executor | None,
    batch_cells: int | None,
    sample_cells: int | None,
) -> Iterator[Staged]:
    """Read the archive, unless an earlier run did. The output is locked meanwhile."""
    batch_cells = BATCH_CELLS if batch_cells is None else batch_cells
    sample_cells = SAMPLE_CELLS if sample_cells is None else sample_cells
    check_number("batch_cells", batch_cells, 1, 1e12, whole=True)
    check_number("sample_cells", sample_cells, 1, 1e12, whole=True)
    listed = as_list(paths, "score")
    sources = find_sources(listed, settings)
    destination.check_size(sum(source.path.stat().st_size for source in sources))
    are_files = all(source.path.is_file() for source in sources)
    if executor is not None:
        if destination.is_stream or not are_files:
            raise ValueError("workers cannot use a pipe or standard output; name files, and -o OUT")
        sources = [source._replace(path=source.path.absolute()) for source in sources]

    # Every file of finished work is named after all that it depends on.
    key = _digest(native.version(), settings, batch_cells, *map(_identity, sources))
    with destination.work_folder(key, lasting=are_files, shared=executor is not None) as work:
        summaries = {
            work / f"{key}-{number}.json": files
            for number, files in enumerate(by_task(sources, 8 * batch_cells))
        }
        unread = [(files, settings, batch_cells, to) for to, files in summaries.items()]
        run_missing(stage, unread, executor, "reading")
        catalogue = Catalogue(summaries, listed[0], settings, batch_cells)
        destination.check_size(8 * catalogue.cells)
        is_small = catalogue.cells <= min(batch_cells, max(sample_cells, catalogue.least_sample))
        yield Staged(listed, catalogue, sample_cells, is_small, executor, work, key)


def in_chunks(timeline: Timeline, chunks: Indices, stretches: Indices) -> tuple[Timeline, Indices]:
    """A timeline in which each chunk with its overlaps is a video, and the chunks' own rows."""
    before, first, last, after = chunks.T
    n_rows = timeline.starts[-1]
    rows = np.full(after[-1], -1)
    rows[ranges(*stretches.T)] = timeline.sort(np.arange(n_rows))
    order, starts = rows[ranges(before, after - before)], np.append(0, np.cumsum(after - before))
    own = ranges(starts[:-1] + first - before, last - first)
    own = own[order[own] >= 0]
    places = np.zeros(n_rows, np.int64)
    places[order[own]] = own
    apart = Timeline(order, starts, np.zeros_like(first), timeline.step_seconds, places=places)
    return apart, np.sort(order[own])


def fixed(estimator: Estimator, sample: pd.DataFrame) -> Estimator:
    if estimator._model.adapts:
        return copy.copy(estimator)._freeze(sample, None)
    as_scores(sample, estimator._model.scale, check_ids=True)
    return estimator


def run_missing(
    job: Callable[..., list[str] | None],
    tasks: Sequence[tuple[Any, ...]],
    executor: Executor | None,
    title: str,
) -> None:
    """Run each task whose last argument, the file that it writes, is not there yet."""
    given: set[str] = set()
    missing = [task for task in tasks if not task[-1].exists()]
    for warnings in run_tasks(job, missing, executor, title):
        for message in warnings or ():
            if message not in given:
                given.add(message)
                warn(message)


def _identity(source: InputFile) -> tuple[object, ...]:
    path = os.path.abspath(source.path)
    stat = source.path.stat()
    # A copy may keep the time of modification. The time of change moves, and so does the content.
    change: int | bytes = stat.st_ctime_ns
    if not HAS_CHANGE_TIME and source.path.is_file():
        with open(path, "rb") as file:
            change = hashlib.file_digest(file, "sha256").digest()
    return path, source.video, source.named, stat.st_size, stat.st_mtime_ns, change


def _digest(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:24]
