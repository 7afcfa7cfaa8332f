"""Reads the two kinds of Refiner that format 1 holds: a stack, and a smoother."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from cdmcf._core import parallel
from cdmcf._core.arrays import Indices, Matrix
from cdmcf._core.model_file import Model, Section

# In the order that the C code gives them, after the score's own logit.
SPANS = ("1 step", "4 steps", "16 steps", "the video")
STACK_CUES = (
    "logit",
    "root",
    *(f"{form} over {span}" for span in SPANS for form in ("logit", "root", "probability")),
    "share of the peak",
    "similar examples",
)
LINK_CUES = tuple(
    f"{kind} links {where}"
    for where in ("in the step", "over 16 steps")
    for kind in ("score", "slow score", "label", "error")
)
SMOOTHER_CUES = ("alone", "root", "with neighbours", "with crowding")


class Stack(NamedTuple):
    example_floor: float
    weights: Matrix  # STACK_CUES x concepts
    sources: Indices
    scales: Matrix  # rows by source: the mean and 1 / spread of the roots, then of the keys
    links: Matrix  # from the step and from its mean over 16 steps, each sources x concepts

    @classmethod
    def of(cls, model: Model) -> Stack:
        n, sources = model.width, model.numbers(Section.SOURCES, "<i4").astype(np.int64)
        settings, _, weights, scales = np.split(
            model.numbers(Section.STACK), [3, 3 + n, 3 + (1 + len(STACK_CUES)) * n]
        )
        links = model.numbers(Section.LINKS, "<f4").reshape(2, len(sources), n)
        return cls(settings[2], weights.reshape(-1, n), sources, scales.reshape(4, -1), links)


class Smoother(NamedTuple):
    smoothing: float
    crowding: float
    context: float
    centre: Matrix  # each concept's root after blending
    sources: Indices  # concepts x links
    weights: Matrix  # the same

    @classmethod
    def of(cls, model: Model) -> Smoother:
        n = model.width
        settings, _, centre, weights = np.split(
            model.numbers(Section.SMOOTHER), [4, 4 + n, 4 + 2 * n]
        )
        sources = model.numbers(Section.SOURCES, "<i4").astype(np.int64).reshape(n, -1)
        return cls(settings[1], settings[2], settings[3], centre, sources, weights.reshape(n, -1))


def outcome(model: Model) -> str:
    """How a stack's weights were found."""
    if not model.notes.get("validated"):
        return "only calibrated"
    return "validated" if model.notes.get("share") else "calibrated"


def columns(model: Model) -> dict[str, Any]:
    """The weights that `summary()` shows."""
    if model.method == "stack":
        names = STACK_CUES + LINK_CUES
        weights = model.noted("weights", len(names), model.width)
        return {} if weights is None else dict(zip(names, weights, strict=True))
    smoother = Smoother.of(model)
    return {
        "neighbours": smoother.smoothing / (1 + smoother.smoothing),
        "crowding": smoother.crowding,
        "other concepts": smoother.context * abs(smoother.weights).sum(axis=1),
    }


def read_cues(model: Model, scores: Matrix, starts: Indices, row: int) -> dict[str, Matrix]:
    """Each cue of one step, for every concept."""
    names = STACK_CUES if model.method == "stack" else SMOOTHER_CUES
    cues = np.empty((1, 1 + len(names), model.width), np.float32)
    read = partial(
        model.handle.cues, scores, parallel.span_of(starts, row, row + 1).starts, row, cues
    )
    parallel.run_one(read, cells=scores.size, title="reading cues")
    return dict(zip(names, cues[0, 1:].astype(np.float64), strict=True))
