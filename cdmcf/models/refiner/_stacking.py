"""Fits the stack to scores with labels (docs/method.md)."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cdmcf._core import parallel
from cdmcf._core.arrays import Indices, Matrix
from cdmcf._core.model_file import Model
from cdmcf.data.columns import observed_mean
from cdmcf.data.timelines import Timeline
from cdmcf.models.refiner import _logistic, _parts
from cdmcf.models.refiner._cells import Cells, draw_cells
from cdmcf.models.refiner._context import CONTEXT_CUES, ContextLearner, Survey
from cdmcf.models.refiner._parts import OWN_CUES, STACK_CUES, Calibration, Context, Stack
from cdmcf.models.refiner._ranking import Ranking
from cdmcf.models.refiner._statistics import centred, choose_sources, evenly, expit
from cdmcf.models.refiner._validation import Counts, block_folds, labels_fit_scores, supported_share

CUES = (*STACK_CUES, *CONTEXT_CUES)

MOST_CELLS = 1 << 25  # beyond it, the fit takes evenly spaced blocks of steps
SURVEY_ROWS, SURVEY_CELLS = 12_000, 10_000_000
# Cues are made from calibrated logits that are drawn toward PIVOT, so that weak scores are heard.
SOFTENING, PIVOT = 0.7, -2.0
ZERO_SHARE = 0.3  # of the lowest scores that were kept: what a zero is taken to be

# The weights that a fit is pulled toward, and how hard.
PRIOR = {
    "logit": 0.25,
    "probability over 1 step": 0.1,
    "probability over 4 steps": 0.2,
    "probability over 16 steps": 0.2,
    "probability over the video": 0.25,
    "similar examples": 0.3,
}
PENALTY, PENALTY_A_RUN = 20.0, 0.002
# How hard a concept is held to the shared weights: of its own cues, and of the others.
OWN_STIFFNESS, STIFFNESS = 50.0, 1000.0
BALANCE = 0.7  # 1 would make every concept count the same, as in mean AP
LEAST_THRESHOLD = 0.05  # below it, the best F1 comes from flagging much of every video
LEAST_ROWS_A_SOURCE, LEAST_RUNS = 5, 60  # to learn any context from


@dataclass(frozen=True)
class Fit:
    calibration: Calibration
    stack: Stack
    weights: Matrix  # CUES x concepts, in logits for one standard deviation of the cue
    share: float  # of the change that held-out videos support
    validated: bool
    thresholds: Matrix
    ap_before: Matrix
    ap_after: Matrix


class Steps(NamedTuple):
    """The labelled steps that a stack is fitted to."""

    scores: Matrix
    labels: Matrix
    timeline: Timeline
    folds: Indices
    survey_rows: Indices  # a sample of them, for what needs every concept

    @classmethod
    def of(cls, scores: Matrix, labels: Matrix, timeline: Timeline) -> Steps:
        width = scores.shape[1]
        if scores.size > MOST_CELLS:
            rows = timeline.sample(MOST_CELLS // width, block=min(4096, MOST_CELLS // width // 20))
            scores, labels, timeline = scores[rows], labels[rows], timeline.select(rows)
        survey_rows = evenly(len(scores), min(SURVEY_ROWS, SURVEY_CELLS // width))
        return cls(scores, labels, timeline, block_folds(timeline), survey_rows)

    @property
    def timed(self) -> bool:
        return len(self.timeline.starts) <= len(self.scores)


class Detectors(NamedTuple):
    """What the scores are worth before any cue is added."""

    cells: Cells
    counts: Counts
    calibration: Calibration
    logits: Matrix  # of each cell, under that
    sighted: Matrix  # whether each concept has a detector
    varies: Matrix  # and whether its scores move
    fit_labels: bool  # whether they clearly rise where their concepts are labelled


def fit_stack(
    scores: Matrix,
    labels: Matrix,
    timeline: Timeline,
    scale: str,
    precision: float | None,
    n_jobs: int | None,
) -> Fit:
    steps = Steps.of(scores, labels, timeline)
    detectors = _calibrate(steps, scale, n_jobs)
    cells, counts, sighted = detectors.cells, detectors.counts, detectors.sighted
    cues, learner = _gather_cues(steps, detectors, n_jobs)
    folds = steps.folds[cells.rows]
    weights, spreads, levels, held_out = _weigh(cues, cells, counts, sighted, folds, steps.timed)
    share, weights, refined = _keep_supported(steps, detectors, weights, held_out)
    gain, intercept = _logistic.platt(refined, cells, cells.counts / counts.run_length)
    levels *= gain * np.where(sighted, share, 1)
    stack = _assemble(steps, detectors, learner, gain * weights, intercept + levels, n_jobs)

    before, after = (
        Ranking(cells, x, cells.concepts, cells.width) for x in (detectors.logits, refined)
    )
    thresholds = _probabilities(gain * after.thresholds(precision) + stack.intercept - levels)
    return Fit(
        detectors.calibration,
        stack,
        gain * weights * spreads,
        share,
        detectors.fit_labels,
        np.maximum(thresholds, LEAST_THRESHOLD) if precision is None else thresholds,
        *(np.where(counts.hits > 0, r.average_precisions(), np.nan) for r in (before, after)),
    )


def _calibrate(steps: Steps, scale: str, n_jobs: int | None) -> Detectors:
    """Draw the cells, check that the labels fit the scores, and fit one sigmoid to all."""
    by_concept = np.ascontiguousarray(steps.labels.T)
    counts = Counts.of(by_concept, steps.timeline)
    standard = _standardise(steps.scores, steps.survey_rows, scale)
    sighted = standard.slope > 0
    cells, table = _draw(standard, steps.scores, by_concept, steps.timeline, n_jobs)
    margins = table[cells.rows, cells.concepts].astype(np.float64)
    table -= standard.fill.astype(np.float32)
    table *= standard.slope.astype(np.float32)
    varies = table.max(axis=0) - table.min(axis=0) > 1e-3
    fit_labels = labels_fit_scores(table, cells, counts, sighted)

    scored = np.flatnonzero(sighted[cells.concepts])
    importance = cells.counts[scored] / counts.run_length
    slope, bias = _logistic.shared_slope(margins[scored], cells.select(scored), importance)
    slope, bias = SOFTENING * slope, PIVOT + SOFTENING * (bias - PIVOT)
    calibration = replace(standard, slope=np.full(cells.width, slope), bias=bias)
    logits = slope * margins + bias[cells.concepts]
    return Detectors(cells, counts, calibration, logits, sighted, varies, fit_labels)


def _gather_cues(
    steps: Steps, detectors: Detectors, n_jobs: int | None
) -> tuple[Matrix, ContextLearner | None]:
    """CUES x cells, and the learner of the context if there is enough to learn it from."""
    cells, runs = detectors.cells, detectors.counts.runs
    sources = choose_sources((1 + runs) * detectors.varies)
    scarce = len(steps.scores) < LEAST_ROWS_A_SOURCE * len(sources) or runs.sum() < LEAST_RUNS
    sources = sources[:0] if scarce or cells.width == 1 else sources
    model = Stack.idle(cells.width).model(detectors.calibration)
    cues, inputs, survey = _read_cues(model, steps, cells, sources, n_jobs)
    if not len(sources):
        return cues, None
    learner = ContextLearner(sources, inputs, survey, steps.labels, steps.timeline, steps.folds)
    cues[len(OWN_CUES) :] = learner.held_out_cues(cells)
    return cues, learner


def _keep_supported(
    steps: Steps, detectors: Detectors, weights: Matrix, held_out: Matrix
) -> tuple[float, Matrix, Matrix]:
    """The share of the change that held-out videos support, and the weights and logits under it.

    A concept with no detector has only the change, and keeps all of it. Its own logit is a
    constant, but keeps its weight in case a detector comes later.
    """
    cells, sighted, raw = detectors.cells, detectors.sighted, detectors.logits
    change, share = held_out - raw * sighted[cells.concepts], 0.0
    if detectors.fit_labels:
        trust = detectors.counts.trust * sighted
        share = supported_share(raw, change, cells, trust, steps.folds, steps.timed)
    kept = np.where(sighted, share, 1)
    weights = weights * kept
    weights[CUES.index("logit")] += 1 - share * sighted
    return share, weights, raw + kept[cells.concepts] * change


def _assemble(
    steps: Steps,
    detectors: Detectors,
    learner: ContextLearner | None,
    weights: Matrix,
    intercept: Matrix,
    n_jobs: int | None,
) -> Stack:
    """The stack of `weights`, which are CUES x concepts."""
    cells = detectors.cells
    context = Context.none(cells.width)
    if learner is not None and weights[len(OWN_CUES) :].any():
        context = learner.context(weights[len(STACK_CUES) :])
    stack = Stack(intercept, weights[: len(STACK_CUES)], context)
    if (unlabelled := np.flatnonzero(detectors.sighted & (cells.sums(cells.counts) == 0))).size:
        wanted = len(steps.survey_rows)
        rows = steps.timeline.sample(wanted, block=min(1024, wanted))
        sample = steps.scores[rows], steps.timeline.select(rows).starts
        shifts = _level(stack, detectors.calibration, *sample, unlabelled, n_jobs)
        stack.intercept[unlabelled] += shifts
    return stack


def _level(
    stack: Stack,
    calibration: Calibration,
    scores: Matrix,
    starts: Indices,
    columns: Indices,
    n_jobs: int | None,
) -> Matrix:
    """Shifts of the intercept that give some concepts the mean of their calibrated scores.

    An intercept offsets the cues of its own concept, so one with no labels cannot borrow another's.
    """
    model = stack.model(calibration)
    margins = _parts.read_cue(model, scores, starts, 0, n_jobs)[:, columns]
    softened = calibration.slope[columns] * margins + calibration.bias[columns]
    wanted = expit(PIVOT + (softened - PIVOT) / SOFTENING).mean(axis=0)
    refined = model.apply(scores, starts, n_jobs)[:, columns].clip(1e-30, 1 - 1e-15)
    logits = np.log(refined / (1 - refined)).astype(np.float32)
    shifts = np.zeros(len(columns), np.float32)
    for step in 0.5 ** np.arange(-4, 8):  # bisection
        shifts += step * np.sign(wanted - expit(logits + shifts).mean(axis=0))
    return shifts


def _probabilities(cuts: Matrix) -> Matrix:
    """A shade lower than the cuts, so that rounding leaves a step at the cut above it."""
    return np.where(np.isinf(cuts), np.inf, expit(np.minimum(cuts, _parts.KNEE) - 1e-5))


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
    """The cells to fit, and all the margins. Negatives at or near a high score are favoured."""
    width = scores.shape[1]
    model = Stack.idle(width).model(replace(standard, bias=standard.bias - 3))
    margins, interest = np.empty(scores.shape, np.float32), np.empty(labels.shape, np.float32)
    own, around = (1 + OWN_CUES.index(name) for name in ("root", "probability over 4 steps"))

    def take(rows: slice, cues: Matrix) -> None:
        margins[rows] = cues[:, 0]
        interest[:, rows] = (cues[:, own] ** 2 + expit(cues[:, around]) + np.float32(0.005)).T

    model.read_cues(scores, parallel.table_spans(timeline.starts, width), around + 1, take, n_jobs)
    return draw_cells(labels, interest), margins


def _read_cues(
    model: Model, steps: Steps, cells: Cells, sources: Indices, n_jobs: int | None
) -> tuple[Matrix, Matrix, Survey]:
    """CUES x cells with the concepts' own cues filled in, and what the context is learned from."""
    scores, survey_rows = steps.scores, steps.survey_rows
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

    parts = parallel.table_spans(steps.timeline.starts, model.width)
    model.read_cues(scores, parts, 1 + len(OWN_CUES), take, n_jobs)
    return own, inputs, survey


def _weigh(
    cues: Matrix, cells: Cells, counts: Counts, sighted: Matrix, folds: Indices, timed: bool
) -> tuple[Matrix, Matrix, Matrix, Matrix]:
    """Each cue's weight and spread by concept, each concept's level, and each cell's held-out sum.

    Concepts with a detector share one set of weights, and those without another. Each then
    departs from them as far as its own cells bear out. The sums count its level too, which keeps
    them as high as the shared weights had them.
    """
    hits, runs = counts
    importance = cells.counts * ((hits + 5 * counts.run_length) ** -BALANCE)[cells.concepts]
    importance *= max(runs.sum(), 1) / max(float(importance @ cells.present), 1)
    prior = np.array([PRIOR.get(name, 0) if timed else name == "logit" for name in CUES], float)
    stiffness = np.array([OWN_STIFFNESS if name in OWN_CUES else STIFFNESS for name in CUES])

    weights, spreads = np.zeros((2, len(CUES), cells.width))
    levels, held_out = np.zeros(cells.width), np.zeros(len(folds))
    for members in (sighted, ~sighted):
        chosen = np.flatnonzero(members[cells.concepts])
        if not len(chosen):
            continue
        table = cues.take(chosen, axis=1)
        mean = table.mean(axis=1)
        table -= mean[:, None]
        spread = np.sqrt(np.einsum("kn,kn->k", table, table) / len(chosen))
        varies = spread > 1e-5
        varies[: len(OWN_CUES)] &= members is sighted
        gain = varies / spread.clip(1e-5)
        table *= gain[:, None]
        penalty = PENALTY + PENALTY_A_RUN * runs[members].sum()
        some = cells.select(chosen)
        fit = _logistic.SharedLogistic(
            table, some, importance[chosen], penalty, prior * spread * varies, 0.01
        )
        corrections, own_levels, added = fit.corrections(folds[chosen], stiffness)
        found = (fit.weights[:, None] + corrections) * gain[:, None]
        weights[:, members], spreads[:, members] = found[:, members], spread[:, None]
        held_out[chosen] = fit.held_out(folds[chosen]) + added + mean @ (fit.weights * gain)
        levels += own_levels - (mean * gain) @ corrections
    return weights, spreads, levels, held_out
