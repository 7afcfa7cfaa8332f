"""What labels tell without their scores: rates, run lengths, transitions and links."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from cdmcf._core import native
from cdmcf._core.arrays import Matrix
from cdmcf._core.model_file import DAMAGED, Model, Section
from cdmcf._core.parallel import spans
from cdmcf.data.timelines import Timeline
from cdmcf.models.refiner._statistics import choose_sources, correlation

SAMPLED_CELLS, LEAST_ROWS, BLOCK = 20_000_000, 4000, 96
CORRELATED_ROWS, ROWS_AT_ONCE = 16_000, 1024  # at least, and more if the labels are rare
PRIOR_MOVES = 0.1  # from each class to each


class LabelSummary(NamedTuple):
    """In the order that the C library takes it."""

    rates: Matrix
    ends: Matrix  # the chance that a run ends after a step; -1 if none was seen to end
    sources: Matrix  # int32
    correlation: Matrix  # float32, sources x concepts
    chain: Matrix | None  # float32: each class's rate, then the transitions from each

    @classmethod
    def of(cls, labels: Matrix, timeline: Timeline, exclusive: bool) -> LabelSummary:
        width = labels.shape[1]
        if len(labels) > (wanted := max(SAMPLED_CELLS // width, LEAST_ROWS)):
            rows = timeline.sample(wanted, BLOCK)
            labels, timeline = labels[rows], timeline.select(rows)
        present, follows = labels > 0, timeline.follows[1:]
        hits = _count(present)
        rates = (hits + 0.5) / (_count(labels >= 0) + 1)
        going = present[:-1] & follows[:, None]
        stops, stays = _count(going & (labels[1:] == 0)), _count(going & present[1:])
        usual = (stops.sum() + 0.5) / (stops.sum() + stays.sum() + 1)
        ends = (stops + 1) / (stops + stays + 1 / usual) if stops.any() else np.full(width, -1.0)

        sources, centre = choose_sources(hits * (1 - rates)), rates.astype(np.float32)
        some = labels[:: max(1, min(len(labels) // CORRELATED_ROWS, int(1 / usual)))]
        pieces = (some[first:last] for first, last in spans(len(some), ROWS_AT_ONCE))
        links = correlation(((piece - centre) * (piece >= 0) for piece in pieces), sources)
        chain = _chain(present, follows) if exclusive and width <= native.MAX_CHAIN else None
        return cls(rates, ends, sources.astype(np.int32), links * (hits > 0), chain)

    def put_in(self, model: Model) -> Model:
        sections: dict[int, bytes | None] = {
            Section.LABEL_LINKS: self.correlation.astype("<f4").tobytes(),
            Section.CHAIN: None if self.chain is None else self.chain.tobytes(),
        }
        return model.with_sections(sections).with_notes(
            label_rates=self.rates, label_ends=self.ends, label_sources=self.sources
        )

    @classmethod
    def stored_in(cls, model: Model) -> LabelSummary | None:
        width = model.width
        if (rates := model.noted("label_rates", width)) is None:
            return None
        ends, sources = model.noted("label_ends", width), model.noted("label_sources", -1)
        if ends is None and (autocorrelation := model.noted("label_persistence")) is not None:
            ends = (1 - autocorrelation) * (1 - rates)  # format 1 kept one figure for all concepts
        links, chain = (model.numbers(tag, "<f4") for tag in (Section.LABEL_LINKS, Section.CHAIN))
        if (
            ends is None
            or sources is None
            or not np.isin(sources, np.arange(width)).all()
            or len(links) != len(sources) * width
            or len(chain) not in (0, (1 + width) * width)
            or not all(np.isfinite(numbers).all() for numbers in (rates, ends, links, chain))
        ):
            raise ValueError(DAMAGED)
        return cls(rates, ends, sources.astype(np.int32), links, chain if len(chain) else None)


def _count(flags: Matrix) -> Matrix:
    # On a narrow table, einsum is several times as fast as sum.
    return np.einsum("tc->c", flags.view(np.int8), dtype=np.int32).astype(np.float64)


def _chain(present: Matrix, follows: Matrix) -> Matrix:
    width, classes, known = present.shape[1], present.argmax(axis=1), present.max(axis=1)
    pairs = (classes[:-1] * width + classes[1:])[follows & known[:-1] & known[1:]]
    moves = np.bincount(pairs, minlength=width**2).reshape(width, width) + PRIOR_MOVES
    counts = np.vstack((np.bincount(classes[known], minlength=width) + 1, moves))
    return (counts / counts.sum(axis=1, keepdims=True)).astype("<f4")
