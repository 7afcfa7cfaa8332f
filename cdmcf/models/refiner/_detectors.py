"""What labelled scores are worth before any feature is added, and which cells to fit."""

from typing import NamedTuple

import numpy as np

from cdmcf._core.arrays import Indices, Matrix
from cdmcf._core.model_file import Model
from cdmcf.data.columns import observed_mean
from cdmcf.data.timelines import Timeline
from cdmcf.models.refiner import _logistic
from cdmcf.models.refiner._cells import Cells, draw_cells
from cdmcf.models.refiner._statistics import centred, evenly, expit
from cdmcf.models.refiner._validation import Counts, block_folds, labels_fit_scores

FITTED_CELLS = 1 << 24  # beyond it, the fit takes evenly spaced blocks of steps
SURVEY_ROWS, SURVEY_CELLS = 12_000, 5_000_000
# Features are made from calibrated logits that are drawn toward PIVOT, so that weak scores count.
SOFTENING, PIVOT = 0.7, -2.0
OUTLIER = 20.0  # in spreads of the typical concept, beyond which a logit calibrates no further
LEAST_LOW_SHARE = 0.05  # of the labelled cells must score no higher than their concept's median
NEIGHBOURHOOD = 8  # steps whose high scores make each other's negatives of interest


class Labelled(NamedTuple):
    """The steps that a model is fitted to."""

    scores: Matrix
    labels: Matrix
    timeline: Timeline
    folds: Indices
    survey_rows: Indices  # a sample of them, for what needs every concept

    @classmethod
    def of(cls, scores: Matrix, labels: Matrix, timeline: Timeline) -> Labelled:
        width, wanted = scores.shape[1], max(FITTED_CELLS // scores.shape[1], 100)
        if len(scores) > wanted:
            rows = timeline.sample(wanted, block=min(4096, wanted // 20))
            scores, labels, timeline = scores[rows], labels[rows], timeline.select(rows)
        survey_rows = evenly(len(scores), min(SURVEY_ROWS, SURVEY_CELLS // width))
        return cls(scores, labels, timeline, block_folds(timeline), survey_rows)

    @property
    def timed(self) -> bool:
        return len(self.timeline.starts) <= len(self.scores)


class Detectors(NamedTuple):
    cells: Cells
    counts: Counts
    survey: Matrix  # the logits of the survey's rows
    usual: Matrix  # each concept's mean logit
    has_scores: Matrix
    varies: Matrix
    slope: Matrix  # with `bias`, from logits to softened, calibrated ones
    bias: Matrix
    fault: str | None  # why the labels cannot be fitted, as a key of the status


def study_detectors(steps: Labelled, model: Model) -> Detectors:
    """Draw the cells, check that the labels fit the scores, and calibrate each concept."""
    by_concept = np.ascontiguousarray(steps.labels.T)
    counts = Counts.of(by_concept, steps.timeline)
    standard = model.logits(steps.scores)
    survey = np.ascontiguousarray(standard[:, steps.survey_rows].T)
    highest, lowest = np.fmax.reduce(standard, axis=1), np.fmin.reduce(standard, axis=1)
    has_scores, varies = ~np.isnan(highest), highest > lowest
    median, fence, usual, spreads = _locate(survey, has_scores)
    is_selective = _is_selective(by_concept, standard, median)
    if (missing := np.isnan(standard)).any():
        np.copyto(standard, usual[:, None], where=missing)

    np.maximum(standard, fence[:, None], out=standard)
    standard -= usual[:, None].astype(np.float32)
    standard /= spreads[:, None].astype(np.float32)
    cells = draw_cells(by_concept, _interest(standard))
    np.clip(standard, -OUTLIER, OUTLIER, out=standard)
    fault = "selective" if is_selective else None
    if fault is None and not labels_fit_scores(standard, cells, counts, has_scores):
        fault = "unfit"

    scored = cells.select(np.flatnonzero(has_scores[cells.concepts]))
    logits = (standard[scored.concepts, scored.rows] * spreads[scored.concepts]) + usual[
        scored.concepts
    ]
    slope, bias = _logistic.platt(logits, scored, scored.counts / counts.run_length)
    slope, bias = SOFTENING * slope, PIVOT + SOFTENING * (bias - PIVOT)
    return Detectors(cells, counts, survey, usual, has_scores, varies, slope, bias, fault)


def _locate(survey: Matrix, has_scores: Matrix) -> tuple[Matrix, Matrix, Matrix, Matrix]:
    """Each concept's median, lower fence, mean and spread, of which no stray extreme moves much."""
    ordered = np.sort(survey[evenly(len(survey), 2000)].T, axis=1)
    count = np.count_nonzero(~np.isnan(ordered), axis=1)
    low, median, upper, high = (
        np.nan_to_num(ordered[np.arange(len(ordered)), (share * (count - 1)).round().astype(int)])
        for share in (0.25, 0.5, 0.75, 0.998)
    )
    # How far a score lies below the background says little, and padding may lie very far.
    fence = np.where(count > 0, low - 1.5 * (upper - low) - 0.1 * (high - low), np.float32(-np.inf))
    inner = survey.clip(fence, high)
    usual, variances = observed_mean(inner), observed_mean(centred(inner) ** 2)
    if not variances.any():  # peaks are too rare for the quantiles
        variances = observed_mean(centred(survey) ** 2)
    usual[count == 0] = usual[count > 0].mean() if count.any() else 0
    overall = np.sqrt(variances.sum() / max(has_scores.sum(), 1) + usual.var()) or 1
    return median, fence, usual, np.sqrt(variances) + 0.1 * overall


def _is_selective(labels: Matrix, logits: Matrix, median: Matrix) -> bool:
    """Whether only detections were checked, so that nothing is known of low scores."""
    if labels.min() >= 0:
        return False
    known = (labels >= 0) & ~np.isnan(logits)
    n_low = np.count_nonzero(known & (logits <= median[:, None]))
    return bool(n_low < LEAST_LOW_SHARE * np.count_nonzero(known))


def _interest(standard: Matrix) -> Matrix:
    """Negatives at or near a high score teach the most."""
    interest = expit(standard - np.float32(3))
    width, whole = len(interest), interest.shape[1] // NEIGHBOURHOOD * NEIGHBOURHOOD
    blocks = interest[:, :whole].reshape(width, -1, NEIGHBOURHOOD)
    blocks += (blocks @ np.full(NEIGHBOURHOOD, 1 / NEIGHBOURHOOD, np.float32))[..., None]
    interest += np.float32(0.005)
    return interest
