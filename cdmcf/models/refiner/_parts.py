"""The two models that a Refiner can hold, as the sections of a model file."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from cdmcf._core import parallel
from cdmcf._core.arrays import Indices, Matrix
from cdmcf._core.model_file import Model, Section

NO_OFFSET = 1e-300
KNEE = 14  # logits beyond this grow logarithmically

# In the order that the C code gives them, after the margin.
SPANS = ("1 step", "4 steps", "16 steps", "the video")
OWN_CUES = (
    "logit",
    "root",
    *(f"{form} over {span}" for span in SPANS for form in ("logit", "root", "probability")),
    "share of the peak",
)
STACK_CUES = (*OWN_CUES, "similar examples")
SMOOTHER_CUES = ("alone", "root", "with neighbours", "with crowding")
LINKED_CUES = ("root", "root over 16 steps")  # of other concepts
KEY_CUE = "probability over 4 steps"

SHARPNESS = 6.0  # of an example's weight, exp(SHARPNESS * (cosine - 1))
EXAMPLE_PRIOR = 0.3  # the weight of "as usual"
EXAMPLE_FLOOR = 0.1


@dataclass(frozen=True)
class Calibration:
    """A score's margin is its logit; the model works on slope x margin + bias."""

    scale: str
    offset: float  # added to a probability, so that zero has a margin
    slope: Matrix
    bias: Matrix
    fill: Matrix  # the margin of a concept that a video never observes

    def model(
        self,
        method: str,
        arrays: list[tuple[Section, Matrix]],
        names: list[str] | None,
        notes: dict[str, Any] | None,
    ) -> Model:
        own = np.concatenate(([self.offset], self.slope, self.bias, self.fill))
        return Model.build(
            width=len(self.slope),
            names=names,
            method=method,
            scale=self.scale,
            adapts=False,
            notes=notes or {},
            arrays=[(Section.CALIBRATION, own), *arrays],
        )


@lru_cache(maxsize=4)
def _margin_model(width: int, scale: str, offset: float) -> Model:
    zeros = np.zeros(width)
    return Smoother.idle(width).model(Calibration(scale, offset, zeros + 1, zeros, zeros))


def margins(values: Matrix, scale: str, offset: float) -> Matrix:
    """The margins of some rows as float32, with NaN where a score is missing."""
    starts = np.minimum(np.arange(0, len(values) + 128, 128), len(values))
    found = read_cue(_margin_model(values.shape[1], scale, offset), values, starts, 0, n_jobs=1)
    found[np.isnan(values)] = np.nan
    return found


def read_cue(model: Model, values: Matrix, starts: Indices, cue: int, n_jobs: int | None) -> Matrix:
    found = np.empty(values.shape, np.float32)

    def take(rows: slice, cues: Matrix) -> None:
        found[rows] = cues[:, cue]

    model.read_cues(values, parallel.table_spans(starts, model.width), cue + 1, take, n_jobs)
    return found


@dataclass(frozen=True)
class Context:
    """How the stack draws on other concepts, its sources."""

    sources: Indices
    scales: Matrix  # rows by source: the mean and 1 / spread of the roots, then of the keys
    links: Matrix  # for each of LINKED_CUES, sources x concepts
    keys: Matrix  # examples x sources, of unit length
    values: Matrix  # examples x concepts: how far above its usual rate each was labelled there

    @classmethod
    def none(cls, width: int) -> Context:
        links, keys = np.empty((len(LINKED_CUES), 0, width)), np.empty((0, 0))
        return cls(np.empty(0, np.int64), np.empty((4, 0)), links, keys, np.empty((0, width)))


@dataclass(frozen=True)
class Stack:
    """The refined logit is the intercept, plus the weighted cues, plus the links."""

    intercept: Matrix
    weights: Matrix  # STACK_CUES x concepts
    context: Context

    @classmethod
    def idle(cls, width: int) -> Stack:
        return cls(np.zeros(width), np.zeros((len(STACK_CUES), width)), Context.none(width))

    @classmethod
    def read(cls, model: Model) -> Stack:
        n, sources = model.width, model.numbers(Section.SOURCES, "<i4").astype(np.int64)
        m, numbers = len(sources), model.numbers(Section.STACK)[3:]
        rows, scales = np.split(numbers, [(1 + len(STACK_CUES)) * n])
        examples = model.numbers(Section.EXAMPLES, "<f4")
        e = len(examples) // (m + n)
        links = model.numbers(Section.LINKS, "<f4").reshape(len(LINKED_CUES), m, n)
        keys, values = examples[: e * m].reshape(e, m), examples[e * m :].reshape(e, n)
        context = Context(sources, scales.reshape(4, m), links, keys, values)
        return cls(rows[:n], rows[n:].reshape(-1, n), context)

    def model(
        self,
        calibration: Calibration,
        names: list[str] | None = None,
        notes: dict[str, Any] | None = None,
    ) -> Model:
        context, settings = self.context, [SHARPNESS, EXAMPLE_PRIOR, EXAMPLE_FLOOR]
        arrays = [
            (Section.SOURCES, context.sources.astype("<i4")),
            (Section.STACK, _joined(settings, self.intercept, self.weights, context.scales)),
            (Section.LINKS, context.links.astype("<f4")),
            (Section.EXAMPLES, _joined(context.keys, context.values).astype("<f4")),
        ]
        return calibration.model("stack", arrays, names, notes)


@dataclass(frozen=True)
class Smoother:
    """Blends each step with those like it, then adds the linked concepts."""

    bandwidth: float  # of the likeness of two steps, in squared distance between their roots
    smoothing: float
    crowding: float
    context: float
    mean: Matrix  # each concept's probability
    centre: Matrix  # each concept's root after blending
    sources: Indices  # concepts x links
    weights: Matrix  # the same

    @classmethod
    def idle(cls, width: int) -> Smoother:
        zeros = np.zeros(width)
        return cls(1, 0, 0, 0, zeros, zeros, np.empty((width, 0), np.int64), np.empty((width, 0)))

    @classmethod
    def read(cls, model: Model) -> Smoother:
        n = model.width
        settings, mean, centre, weights = np.split(
            model.numbers(Section.SMOOTHER), [4, 4 + n, 4 + 2 * n]
        )
        sources = model.numbers(Section.SOURCES, "<i4").astype(np.int64).reshape(n, -1)
        bandwidth, smoothing, crowding, context = settings.tolist()
        links = sources, weights.reshape(n, -1)
        return cls(bandwidth, smoothing, crowding, context, mean, centre, *links)

    def model(
        self,
        calibration: Calibration,
        names: list[str] | None = None,
        notes: dict[str, Any] | None = None,
        more: list[tuple[Section, Matrix]] | None = None,
    ) -> Model:
        settings = [self.bandwidth, self.smoothing, self.crowding, self.context]
        arrays = [
            (Section.SOURCES, self.sources.astype("<i4")),
            (Section.SMOOTHER, _joined(settings, self.mean, self.centre, self.weights)),
        ]
        return calibration.model("smoother", arrays + (more or []), names, notes)


def _joined(*arrays: Any) -> Matrix:
    return np.concatenate([np.ravel(array) for array in arrays], dtype=np.float64)
