"""Fits a model's weights to scores with labels (docs/method.md)."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cdmcf._core import native
from cdmcf._core.arrays import Indices, Matrix
from cdmcf._core.chunks import chunk_starts
from cdmcf._core.model_file import Model
from cdmcf.data.timelines import Timeline
from cdmcf.models.exclusive import is_exclusive
from cdmcf.models.refiner import _logistic
from cdmcf.models.refiner._adapting import Form, adapt
from cdmcf.models.refiner._cells import Cells
from cdmcf.models.refiner._detectors import PIVOT, SOFTENING, Detectors, Labelled, study_detectors
from cdmcf.models.refiner._labels import LabelSummary
from cdmcf.models.refiner._links import LINKS, LinkLearner
from cdmcf.models.refiner._ranking import Ranking
from cdmcf.models.refiner._statistics import choose_sources, expit, logit
from cdmcf.models.refiner._validation import gain_and_error, supported_share
from cdmcf.models.refiner.weights import FEATURES, VIEWS, Weights, read_features

TERMS = (*FEATURES, *LINKS)

# L2 penalties: of the shared weight toward the prior, and of each concept's toward the shared one.
USUAL_PENALTIES = (5.0, 100.0)
PENALTIES = {
    "trend over 1 step": (200.0, 200.0),
    "trend over 4 steps": (200.0, 200.0),
    "roughness": (50.0, 100.0),
    "position": (200.0, 20.0),
    "distance from the middle": (200.0, 30.0),
    "crowding": (100.0, 100.0),
    **dict.fromkeys(LINKS, (15.0, 500.0)),
}
# Folds cut from the same few videos cannot show what fails on others, so there the pull is harder.
FEW_VIDEOS, VIDEO_STEPS = 10, 500  # a long recording counts as several
PRIOR_GAIN = 1.5  # what the weights of logits add up to, in the weights that a fit is pulled toward
BALANCE = 0.7  # 1 would make every concept count the same, as in mean AP
LEAST_ROWS_A_SOURCE, LEAST_RUNS = 5, 60  # to learn any links from
WIDE_VIEWS = 2  # for a table with too many concepts for all of them
MARKOV_POWER = 0.7  # on calibrated logits, whose errors are still not independent


class Regression(NamedTuple):
    """TERMS x concepts, then by concept, then by cell."""

    weights: Matrix
    spreads: Matrix
    levels: Matrix
    held_out: Matrix


def fit(
    scores: Matrix, labels: Matrix, timeline: Timeline, form: Form, n_jobs: int | None
) -> Model:
    """The model, whose note `outcome` says how its weights were found."""
    steps = Labelled.of(scores, labels, timeline)
    summary = LabelSummary.of(steps.labels, steps.timeline, form.exclusive, regress=False)
    base = adapt(steps.scores, steps.timeline.starts, form, summary, weights_only=True)
    detectors = study_detectors(steps, base)
    if detectors.fault is not None:
        return adapt(scores, timeline.starts, form).with_notes(outcome=detectors.fault)

    weights = _calibrated(base, detectors)
    features, learner, weights = _gather_features(steps, detectors, base, weights, n_jobs)
    cells, has_scores, raw = detectors.cells, detectors.has_scores, features[0].astype(np.float64)
    found = _regress(features, detectors, steps, _prior(base))
    change = found.held_out - raw * has_scores[cells.concepts]
    trust = detectors.counts.trust * has_scores
    share = supported_share(raw, change, cells, trust, steps.folds, steps.timed)
    if not share and steps.timed and has_scores.all():
        smoothed = _adapted_instead(steps, detectors, raw, form, n_jobs)
        if smoothed is not None:
            return smoothed

    if not share and form.exclusive and has_scores.all() and _sums_to_one(steps, weights, form):
        return _unchanged(base).with_notes(outcome="unchanged", **_precisions(detectors, raw, raw))

    # A concept with no scores has only the change, and keeps all of it. Its own logit is a
    # constant, but keeps its weight in case a detector comes later.
    kept = np.where(has_scores, share, 1)
    terms = found.weights * kept
    terms[TERMS.index("logit")] += 1 - share * has_scores
    refined = raw + kept[cells.concepts] * change
    gain, intercept = _platt(refined, detectors)
    terms *= gain
    weights.concepts["weights"] = terms[: len(FEATURES)]
    weights.concepts["intercept"] = intercept + found.levels * gain * kept
    if learner is not None and terms[len(FEATURES) :].any():
        links = learner.combined(terms[len(FEATURES) :])
        weights = replace(weights, centres=learner.centres, links=links)
    else:
        weights = weights.unlinked(weights.sources[:0], 0)
    _level_unlabelled(weights, base, steps, detectors, n_jobs)
    return weights.put_in(base).with_notes(
        outcome="validated" if share else "calibrated",
        weights=(terms * found.spreads).round(5),
        **_precisions(detectors, raw, refined),
    )


def _calibrated(base: Model, detectors: Detectors) -> Weights:
    """The base model on calibrated logits, with a straight line for its map."""
    weights = Weights.of(base)
    weights.settings["markov_power"] = MARKOV_POWER
    weights.concepts["slope"], weights.concepts["bias"] = detectors.slope, detectors.bias
    weights.concepts["fill"], weights.concepts["gradients"] = detectors.usual, 1
    weights.concepts["crowds"] = detectors.varies
    return weights


def _sums_to_one(steps: Labelled, weights: Weights, form: Form) -> bool:
    return bool(weights.settings["softmax"]) or is_exclusive("auto", steps.scores, None, form.scale)


def _unchanged(base: Model) -> Model:
    """Calibrating the classes of a softmax one by one would move their rankings, unchecked."""
    weights = Weights.of(base).unlinked(np.empty(0, np.int64), 0)
    rows = weights.concepts
    rows["slope"], rows["bias"], rows["weights"], rows["gradients"] = 1, 0, 0, 1
    rows["weights"][FEATURES.index("logit")] = 1
    return weights.put_in(base)


def _gather_features(
    steps: Labelled, detectors: Detectors, base: Model, weights: Weights, n_jobs: int | None
) -> tuple[Matrix, LinkLearner | None, Weights]:
    """TERMS x cells, and the learner of the links if there is enough to learn them from."""
    cells, runs = detectors.cells, detectors.counts.runs
    fit_all = np.count_nonzero(detectors.varies) * len(VIEWS) <= native.MAX_LINK_INPUTS
    n_views = len(VIEWS) if fit_all else WIDE_VIEWS
    sources = choose_sources((1 + runs) * detectors.varies, native.MAX_LINK_INPUTS // n_views)
    scarce = len(steps.scores) < LEAST_ROWS_A_SOURCE * len(sources) or runs.sum() < LEAST_RUNS
    weights = weights.unlinked(sources[:0] if scarce or cells.width == 1 else sources, n_views)
    starts = (
        steps.timeline.starts if base.delay is not None else chunk_starts(steps.timeline.starts)
    )
    own, inputs = read_features(
        weights.put_in(base), steps.scores, starts, cells.rows, cells.concepts, n_jobs
    )
    features = np.zeros((len(TERMS), len(own)), np.float32)
    features[: len(FEATURES)] = own.T
    if not len(weights.sources):
        return features, None, weights
    logits = np.where(np.isnan(detectors.survey), detectors.usual, detectors.survey)
    p = expit((detectors.slope * logits + detectors.bias).astype(np.float32))
    rows, inputs = steps.survey_rows, inputs.reshape(len(inputs), n_views, -1)
    learner = LinkLearner(sources, inputs, rows, p, steps.labels[rows], steps.folds)
    features[len(FEATURES) :] = learner.held_out_features(cells)
    return features, learner, weights


def _prior(base: Model) -> Matrix:
    """The weights that labels alone give the mean concept, scaled to the calibrated logits."""
    weights = Weights.of(base).concepts["weights"]
    in_logits = [name.startswith(("logit", "probability", "markov")) for name in FEATURES]
    shares = weights / abs(weights[in_logits]).sum(axis=0)
    return PRIOR_GAIN * np.pad(shares.mean(axis=1), (0, len(LINKS)))


def _regress(features: Matrix, detectors: Detectors, steps: Labelled, prior: Matrix) -> Regression:
    """Concepts with scores share one set of weights, and those without another.

    Each then departs from them as far as its own cells bear out. A cell's held-out sum counts its
    concept's level too, which keeps it as high as the shared weights had it.
    """
    cells, counts, has_scores = detectors.cells, detectors.counts, detectors.has_scores
    folds = steps.folds[cells.rows]
    importance = cells.counts * ((counts.hits + 5 * counts.run_length) ** -BALANCE)[cells.concepts]
    importance *= max(counts.runs.sum(), 1) / max(float(importance @ cells.present), 1)
    shared, own = np.transpose([PENALTIES.get(name, USUAL_PENALTIES) for name in TERMS])
    n_videos = max(len(np.unique(steps.timeline.videos)), len(steps.scores) / VIDEO_STEPS)
    shared = shared * (1 + (FEW_VIDEOS / n_videos) ** 2)

    weights, spreads = np.zeros((2, len(TERMS), cells.width))
    levels, held_out = np.zeros(cells.width), np.zeros(len(folds))
    for members in (has_scores, ~has_scores):
        chosen = np.flatnonzero(members[cells.concepts])
        if not len(chosen):
            continue
        table = features.take(chosen, axis=1)
        mean = table.mean(axis=1)
        table -= mean[:, None]
        spread = np.sqrt(np.einsum("kn,kn->k", table, table) / len(chosen))
        varies = spread > 1e-5 * (1 + abs(mean))
        varies[: len(FEATURES)] &= members is has_scores
        gain = varies / spread.clip(1e-5)
        table *= gain[:, None]
        fitted = _logistic.SharedLogistic(
            table, cells.select(chosen), importance[chosen], shared, prior * spread * varies, 0.01
        )
        corrections, own_levels, added = fitted.corrections(folds[chosen], own)
        found = (fitted.weights[:, None] + corrections) * gain[:, None]
        weights[:, members], spreads[:, members] = found[:, members], spread[:, None]
        held_out[chosen] = fitted.held_out(folds[chosen]) + added + mean @ (fitted.weights * gain)
        levels += own_levels - (mean * gain) @ corrections
    return Regression(weights, spreads, levels, held_out)


def _platt(refined: Matrix, detectors: Detectors) -> tuple[Matrix, Matrix]:
    cells = detectors.cells
    return _logistic.platt(refined, cells, cells.counts / detectors.counts.run_length)


def _adapted_instead(
    steps: Labelled,
    detectors: Detectors,
    raw: Matrix,
    form: Form,
    n_jobs: int | None,
) -> Model | None:
    """The model that labels alone give, calibrated, if it gains on the labelled cells."""
    cells, starts = detectors.cells, steps.timeline.starts
    summary = LabelSummary.of(steps.labels, steps.timeline, form.exclusive)
    model = adapt(steps.scores, starts, form, summary).with_exclusive(False)
    refined = logit(model.apply(steps.scores, starts, n_jobs)[cells.rows, cells.concepts])
    rise, error, _ = gain_and_error(raw, refined, cells, detectors.counts.trust, steps.folds)
    if rise <= error / 2:
        return None
    weights, (gain, intercept) = Weights.of(model), _platt(refined, detectors)
    labelled = cells.sums(cells.counts) > 0
    weights.concepts["gradients"] *= np.where(labelled, gain, 1)
    level = weights.concepts["level"]
    level[labelled] = (gain * level + intercept)[labelled]
    model = weights.put_in(model).with_exclusive(form.exclusive)
    return model.with_notes(outcome="smoothed", **_precisions(detectors, raw, refined))


def _level_unlabelled(
    weights: Weights, base: Model, steps: Labelled, detectors: Detectors, n_jobs: int | None
) -> None:
    """Shift the intercepts of concepts with no labels, to keep the mean of their calibrated scores.

    An intercept offsets the features of its own concept, so it cannot be borrowed from another.
    """
    cells = detectors.cells
    columns = np.flatnonzero(detectors.has_scores & (cells.sums(cells.counts) == 0))
    if not len(columns):
        return
    softened = detectors.slope[columns] * detectors.survey[:, columns] + detectors.bias[columns]
    calibrated = expit(PIVOT + (softened - PIVOT) / SOFTENING)
    wanted = np.nansum(calibrated, axis=0) / (~np.isnan(calibrated)).sum(axis=0).clip(1)
    rows: Indices = steps.timeline.sample(len(softened), block=min(1024, len(softened)))
    model = weights.put_in(base).with_exclusive(False)
    refined = model.apply(steps.scores[rows], steps.timeline.select(rows).starts, n_jobs)
    logits, shifts = logit(refined[:, columns]), np.zeros(len(columns))
    for step in 0.5 ** np.arange(-4, 8):  # bisection
        shifts += step * np.sign(wanted - expit(logits + shifts).mean(axis=0))
    weights.concepts["intercept"][columns] += shifts


def _precisions(detectors: Detectors, before: Matrix, after: Matrix) -> dict[str, Matrix]:
    cells: Cells = detectors.cells
    return {
        name: np.where(
            detectors.counts.hits > 0,
            Ranking(cells, logits, cells.concepts, cells.width).average_precisions(),
            np.nan,
        )
        for name, logits in (("ap_before", before), ("ap_after", after))
    }
