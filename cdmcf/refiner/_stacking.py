"""Fits the stack to scores with labels (docs/method.md)."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cdmcf import _parallel
from cdmcf._model import Model
from cdmcf._tables import Matrix
from cdmcf._timeline import Indices, Timeline
from cdmcf.refiner import _logistic, _parts
from cdmcf.refiner._cells import Cells, Ranking, draw_cells
from cdmcf.refiner._context import LINK_CUES, ContextLearner, Survey
from cdmcf.refiner._parts import OWN_CUES, STACK_CUES, Calibration, Context, Stack
from cdmcf.refiner._statistics import centred, choose_sources, evenly, expit, observed_mean

CUES = (*STACK_CUES, *LINK_CUES)

MOST_CELLS = 1 << 25  # beyond it, the fit takes evenly spaced blocks of steps
SURVEY_ROWS, SURVEY_CELLS = 12_000, 10_000_000
FOLDS = 5
ZERO_SHARE = 0.3  # of the lowest scores that were kept: what a zero is taken to be

# The weights that a fit is pulled toward, and how hard.
PRIOR = {
    "logit": 0.25,
    "probability over 1 step": 0.1,
    "probability over 4 steps": 0.2,
    "probability over 16 steps": 0.2,
    "similar examples": 0.3,
}
PENALTY, PENALTY_A_RUN = 20.0, 0.002
BALANCE = 0.7  # 1 would make every concept count the same, as in mean AP
NEGATIVE_POWER = 0.35

# What it takes to use context at all, and to trust the result.
LEAST_ROWS_A_SOURCE, LEAST_RUNS = 5, 60
LEAST_LIFT, LEAST_SKILL, LEAST_EVIDENCE = 0.2, 4.0, 2.0


class Counts(NamedTuple):
    """For each concept. Steps of one run say much the same, so runs measure the evidence."""

    hits: Matrix
    known: Matrix
    runs: Matrix

    @property
    def run_length(self) -> float:
        return max(self.hits.sum(), 1) / max(self.runs.sum(), 1)

    @property
    def trust(self) -> Matrix:
        return self.runs / (self.runs + 3)


@dataclass(frozen=True)
class Fit:
    calibration: Calibration
    stack: Stack
    weights: Matrix  # CUES x concepts, in logits for one standard deviation of the cue
    share: float  # of the change that held-out videos support
    validated: bool
    ap_before: Matrix
    ap_after: Matrix
    thresholds: Matrix


def fit_stack(
    scores: Matrix,
    labels: Matrix,
    timeline: Timeline,
    scale: str,
    precision: float | None,
    n_jobs: int | None,
) -> Fit:
    width = scores.shape[1]
    if scores.size > MOST_CELLS:
        rows = timeline.sample(MOST_CELLS // width, block=min(4096, MOST_CELLS // width // 20))
        scores, labels, timeline = scores[rows], labels[rows], timeline.select(rows)
    by_concept = np.ascontiguousarray(labels.T)
    counts = _count(by_concept, timeline)
    survey_rows = evenly(len(scores), min(SURVEY_ROWS, SURVEY_CELLS // width))
    standard = _standardise(scores, survey_rows, scale)
    blind = standard.slope == 0
    cells, margins = _draw(standard, scores, by_concept, timeline, n_jobs)

    importance = cells.counts / counts.run_length
    sighted = np.flatnonzero(~blind[cells.concepts])
    slope, bias = _logistic.shared_slope(
        margins[sighted], cells.select(sighted), importance[sighted]
    )
    calibration = replace(standard, slope=np.full(width, slope), bias=bias)

    sources = choose_sources((1 + counts.runs) * ~blind)
    if (
        len(scores) < LEAST_ROWS_A_SOURCE * len(sources)
        or counts.runs.sum() < LEAST_RUNS
        or width == 1
    ):
        sources = sources[:0]
    folds = _folds(timeline)
    model = Stack.idle(width).model(calibration)
    cues, inputs, survey = _read_cues(model, scores, timeline, cells, sources, survey_rows, n_jobs)
    learner = None
    if len(sources):
        learner = ContextLearner(sources, inputs, survey, labels, timeline, folds)
        cues[len(OWN_CUES) :] = learner.held_out_cues(cells)

    timed = len(timeline.starts) <= len(scores)
    weights, spreads, held_out = _weigh(cues, cells, counts, blind, folds[cells.rows], timed)
    before = slope * margins + bias[cells.concepts]
    change = held_out - before
    validated = _has_skill(
        standard.slope[cells.concepts] * margins + standard.bias[cells.concepts],
        cells,
        counts,
        blind,
    )
    share = (
        _supported_share(before, change, cells, counts.trust * ~blind, folds) if validated else 0.0
    )
    shares = np.where(blind, 1, share)
    after = before + shares[cells.concepts] * change
    weights *= shares
    # A concept with no detector had a constant score. If it gains one, that should count.
    weights[0] += np.where(blind, 1, 1 - share)

    gain, intercept = _logistic.platt(after, cells, importance)
    weights *= gain
    intercept -= blind * gain * (slope * standard.fill + bias)
    context = Context.none(width)
    if learner is not None and weights[len(OWN_CUES) :].any():
        context = learner.context(weights[len(STACK_CUES) :])
    raw, refined = (Ranking(cells, x, cells.concepts, width) for x in (before, after))
    cuts = (
        gain * refined.thresholds(precision)
        + intercept
        + blind * gain * (slope * standard.fill + bias)
    )
    ap_before, ap_after = (
        np.where(counts.hits > 0, r.average_precisions(), np.nan) for r in (raw, refined)
    )
    return Fit(
        calibration,
        Stack(intercept, weights[: len(STACK_CUES)], context),
        weights * spreads,
        share,
        validated,
        ap_before,
        ap_after,
        np.where(np.isinf(cuts), np.inf, expit(np.minimum(cuts, _parts.KNEE) - 1e-5)),
    )


def _count(labels: Matrix, timeline: Timeline) -> Counts:
    follows = timeline.follows[1:]

    def count(truth: Matrix) -> tuple[int, int, int]:
        present = truth > 0
        hits, repeats = map(np.count_nonzero, (present, present[1:] & present[:-1] & follows))
        return int(hits), int(np.count_nonzero(truth >= 0)), int(hits - repeats)

    return Counts(*np.array([count(truth) for truth in labels]).T)


def _standardise(scores: Matrix, rows: Indices, scale: str) -> Calibration:
    """A calibration to standard scores. Its slope is 0 for a concept that has no score."""
    some, offset = scores[rows], _parts.NO_OFFSET
    if scale == "probability" and (some == 0).any() and (some > 0).any():
        offset = ZERO_SHARE * float(np.quantile(some[some > 0], 0.01))
    margins = _parts.margins(some, scale, offset)
    seen = ~np.isnan(margins).all(axis=0)
    mean, variance = observed_mean(margins), observed_mean(centred(margins) ** 2)
    mean[~seen] = mean[seen].mean() if seen.any() else 0
    overall = np.sqrt(variance.mean() + mean.var()) or 1
    sighted = seen if seen.all() else ~np.isnan(np.fmax.reduce(scores, axis=0))
    slope = sighted / (np.sqrt(variance) + 0.1 * overall)
    return Calibration(scale, offset, slope, -slope * mean, mean)


def _draw(
    standard: Calibration, scores: Matrix, labels: Matrix, timeline: Timeline, n_jobs: int | None
) -> tuple[Cells, Matrix]:
    """The cells to fit, and their margins. Negatives at or near a high score are favoured."""
    width = scores.shape[1]
    model = Stack.idle(width).model(replace(standard, bias=standard.bias - 3))
    margins, interest = np.empty(scores.shape, np.float32), np.empty(labels.shape, np.float32)
    own, around = (1 + OWN_CUES.index(name) for name in ("root", "probability over 4 steps"))

    def take(rows: slice, cues: Matrix) -> None:
        margins[rows] = cues[:, 0]
        interest[:, rows] = (cues[:, own] ** 2 + expit(cues[:, around]) + np.float32(0.005)).T

    model.read_cues(scores, _parallel.table_parts(timeline.starts, width), around + 1, take, n_jobs)
    cells = draw_cells(labels, interest)
    return cells, margins[cells.rows, cells.concepts].astype(np.float64)


def _folds(timeline: Timeline) -> Indices:
    """Blocks of whole videos, since neighbours in a collection are often alike."""
    lengths = np.bincount(timeline.videos, timeline.lengths).astype(np.int64)
    n_rows = int(lengths.sum())
    if len(lengths) < 3 or 2 * lengths.max() > n_rows:
        return np.arange(n_rows) * 3 // n_rows
    return np.repeat((2 * np.cumsum(lengths) - lengths) * FOLDS // (2 * n_rows), lengths)


def _read_cues(
    model: Model,
    scores: Matrix,
    timeline: Timeline,
    cells: Cells,
    sources: Indices,
    survey_rows: Indices,
    n_jobs: int | None,
) -> tuple[Matrix, Matrix, Survey]:
    """CUES x cells with the concepts' own cues filled in, and what the context is learned from."""
    own = np.zeros((len(CUES), len(cells.rows)), np.float32)
    inputs = np.empty((len(scores), 3, len(sources)), np.float32)
    survey = Survey(survey_rows, *np.empty((2, len(survey_rows), model.width), np.float32))
    planes = [1 + OWN_CUES.index(name) for name in (*_parts.LINKED_CUES, _parts.KEY_CUE)]
    by_row = np.argsort(cells.rows)
    sorted_rows = cells.rows[by_row]
    columns = slice(None) if len(sources) == model.width else sources

    def take(rows: slice, cues: Matrix) -> None:
        chosen = by_row[slice(*sorted_rows.searchsorted([rows.start, rows.stop]))]
        own[: len(OWN_CUES), chosen] = cues[
            cells.rows[chosen] - rows.start, 1:, cells.concepts[chosen]
        ].T
        for position, plane in enumerate(planes):
            inputs[rows, position] = cues[:, plane, columns]
        surveyed = slice(*survey_rows.searchsorted([rows.start, rows.stop]))
        survey.roots[surveyed] = cues[survey_rows[surveyed] - rows.start, planes[0]]
        survey.slow_roots[surveyed] = cues[survey_rows[surveyed] - rows.start, planes[1]]

    parts = _parallel.table_parts(timeline.starts, model.width)
    model.read_cues(scores, parts, 1 + len(OWN_CUES), take, n_jobs)
    return own, inputs, survey


def _weigh(
    cues: Matrix, cells: Cells, counts: Counts, blind: Matrix, folds: Indices, timed: bool
) -> tuple[Matrix, Matrix, Matrix]:
    """Each cue's weight and spread by concept, and each cell's held-out sum.

    Concepts with a detector share one set of weights, and those without another.
    """
    hits, known, runs = counts
    importance = cells.counts * ((hits + 5 * counts.run_length) ** -BALANCE)[cells.concepts]
    importance *= max(runs.sum(), 1) / max(float(importance @ cells.present), 1)
    rarity = ((hits + 1) / (known + 1)) ** NEGATIVE_POWER
    importance *= np.where(cells.present, 1, rarity[cells.concepts])
    prior = np.array([PRIOR.get(name, 0) if timed else name == "logit" for name in CUES], float)

    weights, spreads = np.zeros((2, len(CUES), cells.width))
    held_out = np.zeros(len(folds))
    for members in (~blind, blind):
        chosen = np.flatnonzero(members[cells.concepts])
        if not len(chosen):
            continue
        table = cues.take(chosen, axis=1)
        mean = table.mean(axis=1)
        table -= mean[:, None]
        spread = np.sqrt(np.einsum("kn,kn->k", table, table) / len(chosen))
        varies = spread > 1e-5
        varies[: len(OWN_CUES)] &= members is not blind
        gain = varies / spread.clip(1e-5)
        table *= gain[:, None]
        penalty = PENALTY + PENALTY_A_RUN * runs[members].sum()
        fit = _logistic.SharedLogistic(
            table, cells.select(chosen), importance[chosen], penalty, prior * spread * varies, 0.01
        )
        weights[:, members], spreads[:, members] = (fit.weights * gain)[:, None], spread[:, None]
        held_out[chosen] = fit.held_out(folds[chosen]) + mean @ (fit.weights * gain)
    return weights, spreads, held_out


def _has_skill(standard: Matrix, cells: Cells, counts: Counts, blind: Matrix) -> bool:
    """Whether the typical concept clearly scores higher where it is labelled."""
    lift = cells.sums(standard * cells.present * cells.counts) / counts.hits.clip(1)
    order = np.argsort(lift)
    running = np.cumsum((counts.trust * ~blind)[order])
    typical = lift[order[running.searchsorted(running[-1] / 2)]]
    return bool(
        typical > LEAST_LIFT and typical * np.sqrt(counts.runs[~blind].sum()) >= LEAST_SKILL
    )


def _supported_share(
    before: Matrix, change: Matrix, cells: Cells, trust: Matrix, folds: Indices
) -> float:
    """All, half or none of the change: the most that raises AP across held-out folds."""
    lists = cells.concepts * FOLDS + folds[cells.rows]
    raw = Ranking(cells, before, lists, cells.width * FOLDS)
    found = raw.n_positives.reshape(-1, FOLDS)
    stakes = (trust[:, None] * np.sqrt(found / found.sum(axis=1, keepdims=True).clip(1))).ravel()
    needed = min(LEAST_EVIDENCE, 0.9 * np.sqrt(np.count_nonzero(stakes)))
    for share in (1.0, 0.5):
        refined = Ranking(cells, before + share * change, lists, cells.width * FOLDS)
        gains = stakes * (refined.average_precisions() - raw.average_precisions())
        if gains.sum() > needed * np.sqrt(gains @ gains + 1e-18):
            return share
    return 0.0
