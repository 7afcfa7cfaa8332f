"""Sets a model from scores that have no labels. The work is done in C (docs/method.md)."""

from typing import NamedTuple

import numpy as np

from cdmcf._core import native, parallel
from cdmcf._core.arrays import SCALES, Indices, Matrix
from cdmcf._core.model_file import Model
from cdmcf.models.refiner._labels import LabelSummary


class Form(NamedTuple):
    """What a model must be like, whatever it learns."""

    scale: str
    exclusive: bool
    delay: int | None


def adapt(
    scores: Matrix,
    starts: Indices,
    form: Form,
    labels: LabelSummary | None = None,
    *,
    weights_only: bool = False,
    coefficients: Matrix | None = None,
    statistics: Matrix | None = None,
) -> Model:
    """The model, with a decoder unless there are `labels`, from which the caller sets it.

    The last two arguments are for benchmarks/fit_coefficients.py: coefficients in place of the
    shipped ones, and an array that receives what they are applied to.
    """
    if not len(scores):
        scores, starts = np.full((1, scores.shape[1]), np.nan), np.arange(2)
    delay = -1 if form.delay is None else form.delay
    options = SCALES.index(form.scale), form.exclusive, delay, weights_only
    return Model(
        parallel.run_one(
            lambda run: native.adapt(
                scores, starts, *options, labels, coefficients, statistics, run
            ),
            cells=scores.size,
            title="adapting",
        )
    )
