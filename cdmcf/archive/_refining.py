"""Refines files that need not fit in memory, a batch at a time."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import partial
from pathlib import Path

import pandas as pd

from cdmcf._core.arrays import Indices
from cdmcf._core.errors import blaming, held_warnings
from cdmcf._core.paths import PathLike, Paths
from cdmcf.archive._batch import Batch
from cdmcf.archive._destination import Destination, save_part
from cdmcf.archive._job import Job, fixed, in_chunks, run_missing, staged
from cdmcf.archive._live import Relay, Task, in_turns, is_live
from cdmcf.data.tables import as_scores
from cdmcf.io import write_scores
from cdmcf.io.options import Headings, Options
from cdmcf.models.estimator import Estimator
from cdmcf.models.refiner import Refiner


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
) -> Estimator:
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
    estimator
        The model as it was applied. A `Refiner` says in `status_` what it did.

    Raises
    ------
    OSError
        If another run is writing `output`.

    Examples
    --------
    >>> import pandas as pd, cdmcf
    >>> rows = pd.DataFrame({"video": "a", "step": range(4), "owl": [0.1, 0.9, 0.4, 0.8]})
    >>> rows.to_csv("scores.csv", index=False)
    >>> model = cdmcf.refine_archive("scores.csv", "refined.parquet")
    >>> cdmcf.read_scores("refined.parquet").shape
    (4, 1)
    """
    settings = Options(
        columns, ignore, step, sparse, durations, concept_name, list_separator, score_format
    )
    destination = Destination.checked(output, format, min_score)
    with staged(paths, settings, destination, executor, batch_cells, sample_cells) as archive:
        sample, make = archive.sample(), model or Refiner().fit()
        estimator = make if isinstance(make, Estimator) else make(sample)
        with blaming(archive.inputs), held_warnings():  # refining will give them again
            estimator = fixed(estimator, sample) if estimator._model.adapts else estimator
        if archive.is_one_batch and executor is None and not destination.in_parts:
            with blaming(archive.inputs):
                refined = estimator._refined(sample)
            write_scores(refined.like(refined.values), output, format=format, min_score=min_score)
            return estimator
        like = sample.iloc[:0].copy()
        job, tasks = archive.plan(sample, estimator, destination.part_suffix)
        del sample
        run_missing(partial(_refine_turn, job), in_turns(tasks, estimator), executor, "refining")
        destination.assemble([part for _, part in tasks], like)
    return estimator


def _refine_turn(job: Job, turn: list[Task], _last: Path) -> list[str]:
    estimator = job.estimator()
    assert estimator is not None
    relay = Relay(estimator) if is_live(estimator) else None
    return [message for task in turn for message in _refine(job, estimator, relay, *task)]


def _refine(
    job: Job, estimator: Estimator, relay: Relay | None, batch: Batch, part: Path
) -> list[str]:
    scores = batch.read()
    with blaming(job.inputs), held_warnings() as warnings:
        timeline = job.timeline(scores)
        own: Indices | slice = slice(None)
        if batch.chunks is not None and batch.stretches is not None:
            timeline, own = in_chunks(timeline, batch.chunks, batch.stretches)
        # The sample was checked for ids, which a batch is too small to show.
        table = as_scores(scores, estimator.scale, groups=timeline)
        if relay is not None and batch.chunks is not None:
            values = relay.refined(estimator._match(table, None), batch.chunks)
        else:
            values = estimator._refined(table).values
        refined = table.like(values).iloc[own]
    del scores, timeline, table, values
    save_part(refined, part)
    return warnings
