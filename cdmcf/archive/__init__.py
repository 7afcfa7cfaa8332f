"""Refines files that need not fit in memory, a batch at a time (docs/scale.md)."""

import copy
import hashlib
import math
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cdmcf._core import native
from cdmcf._core.arrays import Indices
from cdmcf._core.errors import blaming, check_number, held_warnings, warn
from cdmcf._core.parallel import run_tasks
from cdmcf._core.paths import PathLike, Paths
from cdmcf.archive._batch import Batch
from cdmcf.archive._catalogue import Catalogue
from cdmcf.archive._destination import Destination, save_part
from cdmcf.archive._staging import bundles, stage
from cdmcf.data import frames
from cdmcf.data.tables import as_scores
from cdmcf.data.timelines import Timeline, ranges
from cdmcf.io import write_scores
from cdmcf.io.files import InputFile, as_list, find_sources
from cdmcf.io.options import Headings, Options
from cdmcf.models.estimator import Estimator
from cdmcf.models.loading import load
from cdmcf.models.refiner import Refiner

BATCH_CELLS = 1 << 22
SAMPLE_CELLS = 1 << 22
HAS_CHANGE_TIME = sys.platform != "win32"  # where st_ctime is the time of creation


def refine_archive(
    paths: Paths,
    output: PathLike,
    model: Estimator | Callable[[pd.DataFrame], Estimator] | None = None,
    *,
    format: str | None = None,
    min_score: float | None = None,
    executor: Executor | None = None,
    batch_cells: int | None = None,
    sample_cells: int | None = None,
    score_format: str | None = None,
    columns: Headings | None = None,
    ignore: Sequence[str] = (),
    step: float | None = None,
    sparse: bool | None = None,
    durations: PathLike | None = None,
    concept_name: str | None = None,
    list_separator: str | None = None,
) -> None:
    """Refine files of scores that need not fit in memory. A repeated call resumes.

    Parameters
    ----------
    paths : path or list of paths
        Files, or folders of them.
    output : path
        A file, ``-`` for standard output, or for a file a batch an empty folder or ``name/``.
    model : estimator or callable, optional
        A fitted estimator, or a function that makes one given the sample. By default, `Refiner`
        with no labels. One that adapts does so once, to the sample.
    format, min_score : optional
        Of the output, as in `write_scores`.
    executor : concurrent.futures.Executor, optional
        Its workers parse, refine and write. They must see the files under the same paths.
    batch_cells : int, default 4,194,304
        About how many scores are held at once. It never changes a score.
    sample_cells : int, default 4,194,304
        The size of the seeded sample. A smaller archive is its own sample.
    score_format : str, optional
        The format of the input, which `read_scores` calls `format`.
    columns, ignore, step, sparse, durations, concept_name, list_separator : optional
        As in `read_scores`.

    Returns
    -------
    None

    Raises
    ------
    OSError
        If another run is writing `output`.

    Examples
    --------
    >>> import pandas as pd, cdmcf
    >>> rows = pd.DataFrame({"video": "a", "step": range(4), "owl": [0.1, 0.9, 0.4, 0.8]})
    >>> rows.to_csv("scores.csv", index=False)
    >>> cdmcf.refine_archive("scores.csv", "refined.parquet")
    >>> cdmcf.read_scores("refined.parquet").shape
    (4, 1)
    """
    batch_cells = BATCH_CELLS if batch_cells is None else batch_cells
    sample_cells = SAMPLE_CELLS if sample_cells is None else sample_cells
    check_number("batch_cells", batch_cells, 1, 1e12, whole=True)
    check_number("sample_cells", sample_cells, 1, 1e12, whole=True)
    listed = as_list(paths, "score")
    settings = Options(
        columns, ignore, step, sparse, durations, concept_name, list_separator, score_format
    )
    destination = Destination.checked(output, format, min_score)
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
            work / f"{key}-{number}.json": bundle
            for number, bundle in enumerate(bundles(sources, 8 * batch_cells))
        }
        unread = [(bundle, settings, batch_cells, to) for to, bundle in summaries.items()]
        _run_missing(stage, unread, executor, "reading")
        catalogue = Catalogue(summaries, listed[0], settings, batch_cells)
        destination.check_size(8 * catalogue.cells)

        sample = catalogue.sample(sample_cells)
        make = model or Refiner().fit()
        estimator = make if isinstance(make, Estimator) else make(sample)
        like, is_whole = sample.iloc[:0].copy(), sample.size == catalogue.cells <= batch_cells
        if is_whole and executor is None and not destination.in_parts:
            with blaming(listed):
                refined = estimator._refined(sample)
            write_scores(refined.like(refined.values), output, format=format, min_score=min_score)
            return
        with blaming(listed), held_warnings():  # every batch will give them again
            estimator = _fixed(estimator, sample)
            timeline = frames.timeline(sample.index, None)
        del sample

        # Where the sample has no two steps of a video, no hole is unusual.
        usual_hole = math.inf if timeline.usual_hole is None else timeline.usual_hole
        rhythm, batches = (usual_hole, timeline.step_seconds), catalogue.batches(usual_hole)
        key = _digest(key, rhythm, hashlib.sha256(estimator._model.handle.to_bytes()).digest())
        n_jobs = estimator.n_jobs or (None if executor is None else 1)
        job = _Job(work / f"{key}-0.cdmcf", n_jobs, *rhythm, listed[:2])
        estimator.save(job.model)
        parts = [work / f"{key}-{k}.{destination.part_suffix}" for k in range(len(batches))]
        _run_missing(job.refine, list(zip(batches, parts, strict=True)), executor, "refining")
        destination.assemble(parts, like)


@dataclass(frozen=True)
class _Job:
    """What all batches share. The model is a file, so that no task has to carry it."""

    model: Path
    n_jobs: int | None
    usual_hole: float
    step_seconds: float | None
    inputs: list[str]

    def refine(self, batch: Batch, part: Path) -> list[str]:
        estimator, scores = load(self.model).set_params(n_jobs=self.n_jobs), batch.read()
        with blaming(self.inputs), held_warnings() as warnings:
            timeline = frames.timeline(scores.index, None, self.usual_hole)
            timeline = replace(timeline, step_seconds=self.step_seconds)
            own: Indices | slice = slice(None)
            if batch.chunks is not None and batch.stretches is not None:
                timeline, own = _in_chunks(timeline, batch.chunks, batch.stretches)
            # The sample was checked for ids, which a batch is too small to show.
            table = estimator._refined(as_scores(scores, estimator.scale, groups=timeline))
            refined = table.like(table.values).iloc[own]
        del scores, timeline, table
        save_part(refined, part)
        return warnings


def _in_chunks(timeline: Timeline, chunks: Indices, stretches: Indices) -> tuple[Timeline, Indices]:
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


def _fixed(estimator: Estimator, sample: pd.DataFrame) -> Estimator:
    if estimator._model.adapts:
        return copy.copy(estimator)._freeze(sample, None)
    as_scores(sample, estimator._model.scale, check_ids=True)
    return estimator


def _run_missing(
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
