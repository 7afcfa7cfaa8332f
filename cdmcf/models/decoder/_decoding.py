"""Runs a model's decoder."""

import numpy as np

from cdmcf._core import native, parallel
from cdmcf._core.arrays import Indices, Matrix
from cdmcf._core.model_file import Model, Section
from cdmcf.data.runs import Runs
from cdmcf.models.decoder._section import CANDIDATE, EVENT, Decoder


def has_decoder(model: Model) -> bool:
    return bool(model.handle.sections(Section.DECODER))


def is_tiling(model: Model) -> bool:
    """Whether the decoder gives each step exactly one class."""
    return has_decoder(model) and bool(Decoder.of(model).settings["tiles"])


def decode(
    model: Model, scores: Matrix, starts: Indices, n_jobs: int | None, refined: Matrix | None = None
) -> tuple[Runs, Matrix]:
    """The events in order of their first rows, and their confidences."""
    parts = parallel.run_parts(
        lambda span, run: model.handle.decode(scores, refined, span.starts, run),
        parallel.table_spans(starts, model.width, chunks=False),
        cells=scores.size,
        n_jobs=n_jobs,
        title="decoding",
    )
    events = np.frombuffer(b"".join(parts), EVENT)
    return runs_of(events), events["confidence"].astype(np.float64)


def find_candidates(
    model: Model, scores: Matrix, refined: Matrix | None, starts: Indices
) -> tuple[Matrix, Matrix]:
    """Every candidate event, and a row of features for each."""
    records, features = parallel.run_one(
        lambda run: model.handle.candidates(scores, refined, starts, run),
        cells=scores.size,
        title="tuning the decoder",
    )
    rows = np.frombuffer(features, np.float32).reshape(-1, native.EVENT_FEATURES)
    return np.frombuffer(records, CANDIDATE).copy(), rows


def choose(candidates: Matrix, gains: Matrix) -> Matrix:
    """Which of the candidates do not clash and have the most gain."""
    candidates["gain"] = gains
    native.choose_candidates(candidates)
    return candidates["chosen"] > 0


def runs_of(records: Matrix) -> Runs:
    return Runs(*(records[name].astype(np.int64) for name in Runs._fields))
