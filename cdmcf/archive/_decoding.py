"""Finds the events in files that need not fit in memory."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from cdmcf._core.arrays import Indices
from cdmcf._core.errors import blaming, held_warnings, warn
from cdmcf._core.output import replacing
from cdmcf._core.paths import PathLike, Paths
from cdmcf.archive._batch import Batch
from cdmcf.archive._catalogue import NoDetectionsError
from cdmcf.archive._destination import Destination
from cdmcf.archive._job import Job, Staged, fixed, in_chunks, run_missing, staged
from cdmcf.archive._live import Relay, Task, in_turns, is_live
from cdmcf.data.intervals import EVENT_COLUMNS, Intervals
from cdmcf.data.steps import find_steps
from cdmcf.data.tables import Table, as_scores
from cdmcf.events.finding import locate, refuse_own_output
from cdmcf.events.timing import FoundEvents, Tidying
from cdmcf.io import write_events
from cdmcf.io.options import Headings, Options
from cdmcf.models.decoder import is_tiling
from cdmcf.models.estimator import Estimator


def decode_archive(
    paths: Paths,
    output: PathLike,
    model: Estimator | None = None,
    *,
    threshold: float | None = None,
    min_duration: float = 0,
    merge_gap: float = 0,
    assume_raw: bool = False,
    format: str | None = None,
    executor: Executor | None = None,
    batch_cells: int | None = None,
    score_format: str | None = None,
    columns: Headings | None = None,
    ignore: Sequence[str] = (),
    step: float | None = None,
    sparse: bool | None = None,
    durations: PathLike | None = None,
    concept_name: str | None = None,
    list_separator: str | None = None,
) -> None:
    """Write the events of files of scores that need not fit in memory. A repeated call resumes.

    Parameters
    ----------
    paths : path or list of paths
        Files, or folders of them.
    output, format
        As in `write_events`. The events themselves are held in memory.
    model, threshold, min_duration, merge_gap, assume_raw : optional
        As in `find_events`.
    executor, batch_cells, score_format : optional
        As in `refine_archive`. A recording that is longer than a batch is decoded in pieces, and
        its events may differ a little from those of `find_events`, unless a model with a delay
        decodes them.
    columns, ignore, step, sparse, durations, concept_name, list_separator : optional
        As in `read_scores`.

    Returns
    -------
    None

    Examples
    --------
    >>> import pandas as pd, cdmcf
    >>> rows = pd.DataFrame({"video": "a", "step": range(4), "owl": [0.1, 0.9, 0.8, 0.2]})
    >>> rows.to_csv("scores.csv", index=False)
    >>> cdmcf.decode_archive("scores.csv", "events.csv", step=3)
    >>> cdmcf.read_events("events.csv")
      video concept  start  end  score
    0     a     owl    3.0  9.0    0.9
    """
    tidying = Tidying(min_duration, merge_gap, step)
    settings = Options(
        columns, ignore, step, sparse, durations, concept_name, list_separator, score_format
    )
    destination = Destination.of_events(output, format)
    try:
        with staged(paths, settings, destination, executor, batch_cells, None) as archive:
            found = _find(archive, model, threshold, assume_raw)
            seconds = None if model is None else model.step_seconds_
            if not found.timed and step is None:
                warn(
                    f"the scores have no times, so each step counts as {seconds or 1:g} s; set it "
                    "with --step"
                )
            write_events(found.listed(tidying, seconds), output, format=format)
    except NoDetectionsError:
        write_events(pd.DataFrame(columns=EVENT_COLUMNS), output, format=format)


def _find(
    archive: Staged, model: Estimator | None, threshold: float | None, assume_raw: bool
) -> FoundEvents:
    sample = archive.sample()
    if model is None:
        _check_range(sample, threshold)
    if archive.is_one_batch and archive.executor is None:
        with blaming(archive.inputs):
            return locate(sample, threshold, model, assume_raw=assume_raw)
    with blaming(archive.inputs), held_warnings():  # the checks that a batch is too small for
        if model is not None:
            model = fixed(model, sample)
            matched = model._match(sample, None)
            if not assume_raw:
                refuse_own_output(model._model, matched)
            del matched
        like = locate(sample if model is None else sample.iloc[:1], threshold, model)
    job, tasks = archive.plan(sample, model, "npz", threshold)
    del sample
    run_missing(
        partial(_decode_turn, job, threshold), in_turns(tasks, model), archive.executor, "decoding"
    )
    videos = archive.catalogue.videos
    events = Intervals.gathered(_load(part, videos) for _, part in tasks)
    return replace(like, events=events, videos=videos)


def _check_range(sample: pd.DataFrame, threshold: float | None) -> None:
    least, most = sample.min().min(), sample.max().max()
    if threshold is None and (least < -1 or most > 2):
        warn("these scores are no probabilities, so 0.5 may not suit them; give --threshold")
    elif threshold is not None and most <= 1 < threshold:
        warn(f"no score is above 1, so none reaches the threshold {threshold:g}")


def _decode_turn(job: Job, threshold: float | None, turn: list[Task], _last: Path) -> list[str]:
    model = job.estimator()
    relay = Relay(model) if model is not None and is_live(model) else None
    with blaming(job.inputs), held_warnings() as warnings:
        for batch, part in turn:
            scores = batch.read()
            scale = "logit" if model is None else model.scale
            table = as_scores(scores, scale, groups=job.timeline(scores))
            events = _decode(table, batch, threshold, model, relay)
            videos = np.array(scores.index.unique("video"), str)
            with replacing(part) as draft, draft.open("wb") as file:
                np.savez(file, videos, *events)
    return warnings


def _decode(
    table: Table,
    batch: Batch,
    threshold: float | None,
    model: Estimator | None,
    relay: Relay | None,
) -> Intervals:
    if batch.chunks is None or batch.stretches is None:
        return locate(table, threshold, model, assume_raw=True).events
    apart, own = in_chunks(table.timeline, batch.chunks, batch.stretches)
    if model is None or relay is None:
        return _clipped(locate(table, threshold, model, assume_raw=True).events, table, own)
    matched = model._match(table, apart)
    if threshold is not None:
        refined = table.with_values(relay.refined(matched, batch.chunks))
        return _clipped(locate(refined, threshold, None).events, table, own)
    events = relay.events(matched, batch.chunks, table)
    if matched.columns is None or is_tiling(model._model):
        return events
    cut = _clipped(locate(table, None, None).events, table, own)  # for concepts it does not know
    return Intervals.gathered([events, cut.take(~np.isin(cut.concept, matched.columns))])


def _clipped(events: Intervals, table: Table, own: Indices) -> Intervals:
    """The batches on either side have the rest of an event, and the pieces are joined later."""
    is_own = np.zeros(len(table.values), bool)
    is_own[own] = True
    first, last = np.flatnonzero(table.timeline.sort(is_own))[[0, -1]]
    start, end = np.append(find_steps(table).start, np.inf)[[first, last + 1]]
    events = events._replace(start=events.start.clip(start), end=events.end.clip(max=end))
    return events.take(events.lengths > 0)


def _load(part: Path, videos: pd.Index) -> Intervals:
    with np.load(part) as file:
        own, numbers, *rest = file.values()
    return Intervals(videos.get_indexer(pd.Index(own))[numbers], *rest)
