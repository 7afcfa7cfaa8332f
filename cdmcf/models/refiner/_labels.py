"""What labels tell without their scores: rates, run lengths, transitions, links and courses."""

from typing import NamedTuple

import numpy as np

from cdmcf._core import native
from cdmcf._core.arrays import Indices, Matrix
from cdmcf._core.chunks import LONGEST_WHOLE
from cdmcf._core.model_file import DAMAGED, Model, Section
from cdmcf.data.timelines import Timeline
from cdmcf.models.refiner._statistics import choose_sources, evenly, regression, squared_lengths

SAMPLED_CELLS, LEAST_ROWS, BLOCK = 20_000_000, 4000, 96
REGRESSED_CELLS = 4_000_000
STEP_RIDGE, TREND_RIDGE = 1.0, 0.5  # as for scores, in csrc/src/refiner/links.c
TREND_SPAN, TREND_REACH = 4, 10  # steps
PRIOR_MOVES = 0.1  # from each class to each
PRIOR_VIDEOS = 5  # in which a concept shows no course


class LabelSummary(NamedTuple):
    """In the order that the C library takes it."""

    rates: Matrix
    ends: Matrix  # the chance that a run ends after a step; -1 if none was seen to end
    sources: Matrix  # int32
    links: Matrix  # float32: from the sources' labels and from their trends, 2 x sources x concepts
    courses: Matrix  # 2 x concepts: how the log odds move with the two features of place
    chain: Matrix | None  # float32: each class's rate, then the transitions from each

    @classmethod
    def of(
        cls, labels: Matrix, timeline: Timeline, exclusive: bool, *, regress: bool = True
    ) -> LabelSummary:
        """Without `regress`, it has no links and no courses."""
        width = labels.shape[1]
        courses = _courses(labels, timeline) if regress else np.zeros((2, width))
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
        sources = choose_sources(regress * hits * (1 - rates), native.MAX_LINK_INPUTS)
        links = _links(labels, timeline, sources) if regress else np.zeros(0, np.float32)
        chain = _chain(present, follows) if exclusive and width <= native.MAX_CHAIN else None
        return cls(rates, ends, sources.astype(np.int32), links, courses, chain)

    def put_in(self, model: Model) -> Model:
        sections: dict[int, bytes | None] = {
            Section.LABEL_LINKS: self.links.astype("<f4").tobytes(),
            Section.CHAIN: None if self.chain is None else self.chain.tobytes(),
        }
        return model.with_sections(sections).with_notes(
            label_rates=self.rates,
            label_ends=self.ends,
            label_sources=self.sources,
            label_courses=self.courses,
        )

    @classmethod
    def stored_in(cls, model: Model) -> LabelSummary | None:
        width = model.width
        if (rates := model.noted("label_rates", width)) is None:
            return None
        ends, sources = model.noted("label_ends", width), model.noted("label_sources", -1)
        courses = model.noted("label_courses", 2, width)
        links, chain = (model.numbers(tag, "<f4") for tag in (Section.LABEL_LINKS, Section.CHAIN))
        if sources is None or not np.isin(sources, np.arange(width)).all():
            raise ValueError(DAMAGED)
        sources = sources.astype(np.int32)
        if ends is None and len(links) == len(sources) * width:
            ends, links, courses = _from_format_1(model, rates, sources, links.reshape(-1, width))
        if (
            ends is None
            or courses is None
            or len(links.ravel()) != 2 * len(sources) * width
            or len(chain) not in (0, (1 + width) * width)
            or not all(np.isfinite(x).all() for x in (rates, ends, links, courses, chain))
        ):
            raise ValueError(DAMAGED)
        return cls(rates, ends, sources, links, courses, chain if len(chain) else None)


def _from_format_1(
    model: Model, rates: Matrix, sources: Indices, correlation: Matrix
) -> tuple[Matrix, Matrix, Matrix]:
    """It kept the labels' correlations, and one autocorrelation for all concepts."""
    autocorrelation = model.noted("label_persistence")
    if autocorrelation is None or not (abs(correlation) <= 1.01).all():
        raise ValueError(DAMAGED)
    correlation = correlation + (sources[:, None] == np.arange(model.width))
    try:
        links = regression(correlation[:, sources], correlation, sources, STEP_RIDGE)
    except np.linalg.LinAlgError:
        raise ValueError(DAMAGED) from None
    ends = (1 - autocorrelation) * (1 - rates)
    return ends, np.array([links, 0 * links], np.float32), np.zeros((2, model.width))


def _count(flags: Matrix) -> Matrix:
    # On a narrow table, einsum is several times as fast as sum.
    return np.einsum("tc->c", flags.view(np.int8), dtype=np.int32).astype(np.float64)


def _chain(present: Matrix, follows: Matrix) -> Matrix:
    width, classes, known = present.shape[1], present.argmax(axis=1), present.max(axis=1)
    pairs = (classes[:-1] * width + classes[1:])[follows & known[:-1] & known[1:]]
    moves = np.bincount(pairs, minlength=width**2).reshape(width, width)
    # A class that was seldom seen lasts as long as the usual one.
    usual_stays = np.trace(moves) / (len(pairs) - np.trace(moves) + 1)
    moves = moves + PRIOR_MOVES * (1 + np.eye(width) * (width - 1) * usual_stays)
    counts = np.vstack((np.bincount(classes[known], minlength=width) + 1, moves))
    return (counts / counts.sum(axis=1, keepdims=True)).astype("<f4")


def _regressed_rows(labels: Matrix, timeline: Timeline) -> tuple[Indices, Indices, Indices]:
    """A sample of rows, and the first and last row of the video of each."""
    rows = evenly(len(labels), max(REGRESSED_CELLS // labels.shape[1], LEAST_ROWS))
    videos = timeline.starts.searchsorted(rows, "right") - 1
    return rows, timeline.starts[videos], timeline.starts[videos + 1] - 1


def _deviations(labels: Matrix) -> tuple[Matrix, Matrix]:
    """Each label less its concept's rate, with 0 where it is unknown, and the rates."""
    rates = (_count(labels > 0) / _count(labels >= 0).clip(1)).astype(np.float32)
    return (labels - rates) * (labels >= 0), rates


def _unit(deviations: Matrix) -> Matrix:
    return deviations / (np.sqrt(squared_lengths(deviations)) + np.float32(1e-6))


def _links(labels: Matrix, timeline: Timeline, sources: Indices) -> Matrix:
    rows, firsts, lasts = _regressed_rows(labels, timeline)
    levels, present = _unit(_deviations(labels[rows])[0]), labels.take(sources, axis=1) > 0
    trends = np.zeros((len(rows), len(sources)), np.float32)
    for side in (-1, 1):
        around = rows[:, None] + side * np.arange(TREND_REACH)
        inside = around.clip(firsts[:, None], lasts[:, None])
        shares = np.exp(-np.arange(TREND_REACH, dtype=np.float32) / TREND_SPAN) * (around == inside)
        shares /= shares.sum(axis=1, keepdims=True)
        trends += side * np.sqrt(np.einsum("to,tos->ts", shares, present[inside]))
    given = (levels[:, sources], STEP_RIDGE), (_unit(trends - trends.mean(axis=0)), TREND_RIDGE)
    return np.array([regression(x.T @ x, x.T @ levels, sources, ridge) for x, ridge in given], "f4")


def _courses(labels: Matrix, timeline: Timeline) -> Matrix:
    rows, firsts, lasts = _regressed_rows(labels, timeline)
    lengths, sample = lasts + 1 - firsts, labels[rows]
    position = (rows - firsts + 0.5) / lengths - 0.5
    # A longer video is refined in chunks, whose places mean nothing.
    places = np.array([position, 4 * position**2 - (1 - lengths**-2.0) / 3]) * (
        lengths <= LONGEST_WHOLE
    )
    deviations, rates = _deviations(sample)
    slopes = places @ deviations / ((places**2).sum(axis=1, keepdims=True) + 1)
    n_videos = _count(np.logical_or.reduceat(sample > 0, np.unique(firsts, return_index=True)[1]))
    return slopes / (rates * (1 - rates) + 1e-4) * n_videos / (n_videos + PRIOR_VIDEOS)
