"""A Refiner's model as arrays, in the layout of its sections (docs/model-file.md)."""

from dataclasses import dataclass, replace

import numpy as np

from cdmcf._core import native, parallel
from cdmcf._core.arrays import Indices, Matrix
from cdmcf._core.model_file import Model, Section

# These follow csrc/src/refiner/model.h.
SPANS = ("1 step", "4 steps", "16 steps", "a run", "the video")
MEANS = ("logit", "probability", "sqrt_p")
FEATURES = (
    "logit",
    "sqrt_p",
    *(f"{form} over {span}" for form in MEANS for span in SPANS),
    "trend over 1 step",
    "trend over 4 steps",
    "roughness",
    "higher peak",
    "lower peak",
    "share of the peak",
    "position",
    "distance from the middle",
    "crowding",
    "markov",
)
VIEWS = ("in the step", "over 16 steps", "trend", "over 4 steps")
KNOTS = 5
SETTINGS = np.dtype(
    [
        (name, "<f8")
        for name in (
            *("delay", "zero_offset", "one_offset", "fill_decay", "fill_prior", "peak_decay"),
            *("crowding_floor", "position_steps", "markov_power", "n_views", "softmax"),
        )
    ]
)


def _rows(width: int) -> np.dtype[np.void]:
    single = ("slope", "bias", "fill", "neutral", "onset", "offset", "crowds", "share", "intercept")
    return np.dtype(
        [
            *((name, "<f8", (width,)) for name in single),
            ("decays", "<f8", (len(SPANS), width)),
            ("weights", "<f8", (len(FEATURES), width)),
            ("ceiling", "<f8", (width,)),
            ("knots", "<f8", (KNOTS, width)),
            ("level", "<f8", (width,)),
            ("gradients", "<f8", (KNOTS + 1, width)),
        ]
    )


@dataclass(frozen=True)
class Weights:
    """A copy of a model's numbers, to read or to change in place."""

    settings: Matrix  # one record of SETTINGS
    concepts: Matrix  # one record, whose fields have a number for each concept
    sources: Indices
    centres: Matrix  # views x sources
    links: Matrix  # views x sources x concepts

    @classmethod
    def of(cls, model: Model) -> Weights:
        settings = model.numbers(Section.SETTINGS).copy().view(SETTINGS).reshape(())
        concepts = model.numbers(Section.CONCEPTS).copy().view(_rows(model.width)).reshape(())
        sources = model.numbers(Section.SOURCES, "<i4").astype(np.int64)
        shape = int(settings["n_views"]), len(sources)
        centres, links = np.split(model.numbers(Section.LINK_WEIGHTS, "<f4"), [shape[0] * shape[1]])
        return cls(
            settings, concepts, sources, centres.reshape(shape), links.reshape(*shape, model.width)
        )

    def unlinked(self, sources: Indices, n_views: int) -> Weights:
        """With links of zero, through which the views of `sources` can be read."""
        centres = np.zeros((n_views, len(sources)), np.float32)
        links = np.zeros((*centres.shape, len(self.concepts["slope"])), np.float32)
        return replace(self, sources=sources, centres=centres, links=links)

    def put_in(self, model: Model) -> Model:
        self.settings["n_views"] = len(self.centres)
        links = np.concatenate((self.centres.ravel(), self.links.ravel()), dtype="<f4")
        return model.with_sections(
            {
                Section.SETTINGS: self.settings.tobytes(),
                Section.CONCEPTS: self.concepts.tobytes(),
                Section.SOURCES: self.sources.astype("<i4").tobytes(),
                Section.LINK_WEIGHTS: links.tobytes(),
            }
        )


def read_features(
    model: Model,
    scores: Matrix,
    starts: Indices,
    rows: Indices,
    columns: Indices,
    n_jobs: int | None,
) -> tuple[Matrix, Matrix]:
    """Some distinct cells' features, and every step's inputs to the links (views x sources).

    Videos are taken whole, so the caller cuts long ones.
    """
    depth = len(model.numbers(Section.LINK_WEIGHTS, "<f4")) // (1 + model.width)
    slots = np.full(scores.shape, -1, np.int32)
    slots[rows, columns] = np.arange(len(rows))
    features = np.empty((len(rows), len(FEATURES)), np.float32)
    inputs = np.empty((len(scores), depth), np.float32)

    def read(span: parallel.Span, run: native.Run) -> None:
        own = span.rows
        model.handle.features(scores, span.starts, slots[own], features, inputs[own], run)

    most = parallel.count_large_spans(scores.size, n_jobs)
    spans = parallel.table_spans(starts, model.width, chunks=False, most=most)
    parallel.run_parts(read, spans, cells=scores.size, n_jobs=n_jobs, title="reading features")
    return features, inputs
