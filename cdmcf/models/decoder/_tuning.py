"""Tunes the decoder on scores with labels."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import get_args

import numpy as np

from cdmcf._core import native
from cdmcf._core.arrays import Indices, Matrix
from cdmcf._core.errors import check_choice, check_number
from cdmcf._core.model_file import Model
from cdmcf.data.runs import Runs
from cdmcf.data.timelines import Timeline, ranges
from cdmcf.models.decoder._decoding import choose, decode, find_candidates, runs_of
from cdmcf.models.decoder._profiles import profile
from cdmcf.models.decoder._regression import expit, fit_weights
from cdmcf.models.decoder._section import NEVER, Decoder
from cdmcf.models.decoder._setting import from_labels
from cdmcf.models.decoder._thresholds import find_thresholds
from cdmcf.models.decoder._truth import Measure, Truth

SAMPLED_CELLS, LEAST_ROWS = 1 << 20, 1 << 14
PRECISION_CELLS = 1 << 25  # a precision is held with less to spare, the more labels show it
FOLDS = 5
LEAST_KNOWN_STEPS = 4  # in a row, on average, for labels to show where events start and end
LOWEST_LOGIT, HIGHEST_LOGIT, LEAST_RANGE, N_CUTS = -4.5, 2.5, 3.5, 16
# The best F1 comes from the events whose chance exceeds half of it; less here, as a loose match
# counts for less in a confidence, and the F1 of the training videos flatters.
SHARE_OF_F1 = 0.36
PRIOR_EVENTS = 5  # that each concept is credited with, at the mean F1 of all
# PSDS wants every event that has a chance, and the surest first.
RANKING_GREED, RANKING_CONFIDENCE, RANKING_LOGIT = 4, 0.005, -5.5
LIVE_SHIFTS, LIVE_FACTORS = (-1.0, -0.5, 0.0, 0.5), (0.0, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0)
SUMMARY = {
    "threshold": "thresholds",
    "precision": "precisions",
    "recall": "recalls",
    "event_precision": "event_precisions",
    "event_recall": "event_recalls",
}

type Refit = Callable[[Matrix, Matrix, Timeline], Model]  # of scores and labels


@dataclass(frozen=True)
class Goal:
    """What the decoder is tuned for: `Refiner`'s options of the same names."""

    precision: float | None = None
    tune_for: Measure = "overlap"
    collar: float = 0.2

    def __post_init__(self) -> None:
        check_choice("tune_for", self.tune_for, get_args(Measure.__value__))
        check_number("collar", self.collar, 0, 1e9)


@dataclass(frozen=True)
class Sample:
    """Some labelled videos, with their refined scores."""

    scores: Matrix
    refined: Matrix
    labels: Matrix
    starts: Indices
    truth: Truth
    measure: Measure
    collar: float  # in steps

    def count(self, events: Runs) -> tuple[Matrix, Matrix]:
        """How many of each concept's events can be judged, and how many of those are right."""
        events, width = events.take(self.truth.can_judge(events)), len(self.truth.counts)
        right = self.truth.finds(events, self.measure, self.collar)
        return np.bincount(events.column, minlength=width), np.bincount(events.column, right, width)

    def count_decoded(self, model: Model) -> tuple[Matrix, Matrix]:
        return self.count(decode(model, self.scores, self.starts, 1, self.refined)[0])

    def shrunk_f1(self, judged: Matrix, right: Matrix, prior_events: float) -> Matrix:
        """Each concept's F1, drawn towards the mean of all."""
        true = self.truth.counts
        f1, say = 2 * right / np.maximum(true + judged, 1), true / (true + PRIOR_EVENTS)
        return (true * f1 + prior_events * (say @ f1) / max(say.sum(), 1e-9)) / (
            true + prior_events
        )


def from_both(
    model: Model,
    scores: Matrix,
    labels: Matrix,
    timeline: Timeline,
    goal: Goal,
    lag: int | None = None,
    n_jobs: int | None = None,
    refit: Refit | None = None,
) -> Model:
    """The model with a decoder that is tuned for `goal`, and notes on how well it does.

    `refit` fits another such model. A precision is then set on scores that were held out.
    """
    model = from_labels(model, labels, timeline.starts, lag)
    sample = _draw_sample(model, scores, labels, timeline, goal, n_jobs)
    profiles = [profile(table, sample.starts).round(4) for table in (sample.scores, sample.refined)]
    if goal.precision is not None and refit is not None:
        _hold_out(sample, refit, n_jobs)
    decoder = Decoder.of(model)
    rules, settings = decoder.rules, decoder.settings
    settings["reads_refined"] = 1
    for safeguard in ("least_peak", "least_contrast", "relative_bar"):  # for want of such labels
        settings[safeguard] = 0
    if not settings["tiles"] or goal.precision is not None:
        rules["least_score"] = _least_labelled(sample)
    thresholds, precisions, recalls = find_thresholds(
        sample.refined, sample.labels, sample.starts, np.exp(rules["log_length"]), goal.precision
    )
    cuts = np.nan_to_num(thresholds, nan=0.5 if goal.precision is None else NEVER, posinf=NEVER)
    if goal.precision is not None:
        settings["lag"], settings["tiles"] = 0, 0
        # Of scores that sum to 1, only one can exceed a half.
        decoder.cut_plainly(np.ones(model.width, bool), cuts.clip(0.501 * model.exclusive))
        counts = sample.count_decoded(decoder.put_in(model))
    else:
        is_plain = ~_shows_events(sample) & (not settings["tiles"])
        tune = _tune_search if lag is None else _tune_live
        counts = tune(model, decoder, sample, is_plain, cuts)
    with np.errstate(divide="ignore", invalid="ignore"):
        rates = counts[1] / counts[0], counts[1] / sample.truth.counts
    figures = (thresholds, *(rate.round(4) for rate in (precisions, recalls, *rates)))
    notes = dict(zip(SUMMARY.values(), figures, strict=True))
    return decoder.put_in(model).with_notes(**notes, profiles=profiles)


def summary_columns(model: Model) -> dict[str, Matrix]:
    """What tuning found for each concept; nothing if the decoder was not tuned."""
    columns = {name: model.noted(note, model.width) for name, note in SUMMARY.items()}
    return {name: values for name, values in columns.items() if values is not None}


def _draw_sample(
    model: Model, scores: Matrix, labels: Matrix, timeline: Timeline, goal: Goal, n_jobs: int | None
) -> Sample:
    """Labelled videos at random, or windows of long ones, up to a number of cells."""
    counts = -(-timeline.lengths // native.WINDOW_STEPS)
    places = ranges(np.zeros_like(counts), counts)
    firsts = timeline.starts[:-1].repeat(counts) + native.WINDOW_STEPS * places
    lengths = np.diff(firsts, append=len(labels))
    best = np.maximum.reduceat(labels.ravel(), firsts * model.width)
    pieces = np.random.default_rng(0).permutation(np.flatnonzero(best >= 0))
    cells = SAMPLED_CELLS if goal.precision is None else PRECISION_CELLS
    wanted = max(LEAST_ROWS, cells // model.width)
    pieces = np.sort(pieces[: np.cumsum(lengths[pieces]).searchsorted(wanted) + 1])
    if len(pieces) < len(firsts):
        rows = ranges(firsts[pieces], lengths[pieces])
        scores, labels = scores[rows], labels[rows]
    starts = np.append(0, np.cumsum(lengths[pieces]))
    refined, collar = (
        model.apply(scores, starts, n_jobs),
        goal.collar / (timeline.step_seconds or 1),
    )
    return Sample(scores, refined, labels, starts, Truth(labels, starts), goal.tune_for, collar)


def _hold_out(sample: Sample, refit: Refit, n_jobs: int | None) -> None:
    """Refine each fold of the sample again, with a model that has not seen it."""
    timeline = Timeline(None, sample.starts, np.arange(len(sample.starts) - 1))
    folds = timeline.folds(FOLDS)
    for fold in np.unique(folds):
        own, others = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        scores, labels = sample.scores[others], sample.labels[others]
        if ((labels >= 0) & ~np.isnan(scores)).any():
            model = refit(scores, labels, timeline.select(others))
            sample.refined[own] = model.apply(
                sample.scores[own], timeline.select(own).starts, n_jobs
            )


def _least_labelled(sample: Sample) -> Matrix:
    """The lowest score that has a label, where lower ones lack labels: nothing is known of them."""
    unlimited = -1e300
    if not len(sample.truth.unknown.column):
        return np.full(sample.labels.shape[1], unlimited)
    known = sample.labels >= 0
    least = np.fmin.reduce(sample.scores, axis=0, where=known, initial=np.inf).astype(np.float64)
    overall = least.min() if np.isfinite(least).any() else unlimited
    is_partial = ~known.all(axis=0)
    return np.where(is_partial, np.where(np.isfinite(least), least, overall), unlimited)


def _shows_events(sample: Sample) -> Matrix:
    """Whether each concept's labels come in stretches, and not as checks of single steps."""
    unknown, (n_rows, width) = sample.truth.unknown, sample.labels.shape
    known = n_rows - np.bincount(unknown.column, unknown.lengths, width)
    holes = np.bincount(unknown.column, minlength=width)
    has_time = n_rows > len(sample.starts) - 1
    return has_time & (known >= LEAST_KNOWN_STEPS * holes) & (known > 0)


def _spread_cuts(decoder: Decoder, sample: Sample) -> None:
    """Let each concept's cuts reach down to its rate, which a score must beat to be evidence."""
    events, unknown, (n_rows, width) = (
        sample.truth.events,
        sample.truth.unknown,
        sample.labels.shape,
    )
    positives = np.bincount(events.column, events.lengths, width)
    negatives = n_rows - positives - np.bincount(unknown.column, unknown.lengths, width)
    lowest = np.log((positives + 1) / (negatives + 1)).clip(
        LOWEST_LOGIT, HIGHEST_LOGIT - LEAST_RANGE
    )
    if sample.measure == "psds":
        lowest[:] = RANKING_LOGIT
    decoder.rules["cut"] = expit(lowest)
    decoder.rules["cut_step"] = (HIGHEST_LOGIT - lowest) / (N_CUTS - 1)


def _tune_search(
    model: Model, decoder: Decoder, sample: Sample, is_plain: Matrix, cuts: Matrix
) -> tuple[Matrix, Matrix]:
    rules, prior = decoder.rules, decoder.rules["weights"].copy()
    _spread_cuts(decoder, sample)
    decoder.cut_plainly(is_plain, cuts)
    candidates, features = find_candidates(
        decoder.put_in(model), sample.scores, sample.refined, sample.starts
    )
    runs = runs_of(candidates)
    usable = np.flatnonzero(sample.truth.can_judge(runs) & ~is_plain[runs.column])
    found = sample.truth.worth(runs.take(usable), sample.measure, sample.collar)
    fitted = fit_weights(features[usable], found, runs.column[usable], prior)
    rules["weights"][~is_plain] = fitted[~is_plain]

    weights = rules["weights"].astype(np.float32)[runs.column]
    chances = expit(weights[:, 0] + np.einsum("ij,ij->i", features, weights[:, 1:]).astype(float))
    least = rules["least_confidence"]

    def count_chosen() -> tuple[Matrix, Matrix]:
        gains = (chances - least[runs.column]) * chances ** (decoder.settings["greed"] - 1)
        return sample.count(runs.take(choose(candidates, gains)))

    if sample.measure == "psds":
        decoder.settings["greed"], least[~is_plain] = RANKING_GREED, RANKING_CONFIDENCE
    else:
        for _ in range(2):
            f1 = sample.shrunk_f1(*count_chosen(), PRIOR_EVENTS)
            least[~is_plain] = SHARE_OF_F1 * f1[~is_plain].clip(0.02)
    tiles = decoder.settings["tiles"]
    return sample.count_decoded(decoder.put_in(model)) if tiles else count_chosen()


def _tune_live(
    model: Model, decoder: Decoder, sample: Sample, is_plain: Matrix, cuts: Matrix
) -> tuple[Matrix, Matrix]:
    """Tries cuts near each threshold, and multiples of the penalty."""
    rules, settings = decoder.rules, decoder.settings
    penalties, power, tiles = rules["penalty"].copy(), settings["power"].copy(), settings["tiles"]
    choices = np.array(list(product((0.0,) if tiles else LIVE_SHIFTS, LIVE_FACTORS)))

    def count_with(shifts: Matrix, factors: Matrix) -> tuple[Matrix, Matrix]:
        rules["cut"] = cuts / (cuts + (1 - cuts) * np.exp(-shifts))
        rules["penalty"] = penalties * factors
        settings["power"] = power / max(np.max(factors), 0.05)
        decoder.cut_plainly(is_plain, cuts)
        return sample.count_decoded(decoder.put_in(model))

    # A choice among many needs more events to stand on than one estimate does.
    f1 = np.array([sample.shrunk_f1(*count_with(*pair), 10 * PRIOR_EVENTS) for pair in choices])
    return count_with(*choices[f1.mean(axis=1).argmax() if tiles else f1.argmax(axis=0)].T)
