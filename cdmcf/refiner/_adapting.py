"""Sets the smoother from the scores that it will refine, and from any labels (docs/method.md)."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cdmcf._columns import observed_mean
from cdmcf._tables import Matrix
from cdmcf._timeline import Indices, Timeline
from cdmcf.refiner import _parts
from cdmcf.refiner._evidence import Evidence, persistence, ramp, sparseness, weigh_evidence
from cdmcf.refiner._parts import SMOOTHER_CUES, Calibration, Smoother
from cdmcf.refiner._statistics import (
    centred,
    choose_sources,
    correlation,
    expit,
    quantiles,
    squared_lengths,
)

SAMPLE_CELLS, LEAST_SAMPLE_ROWS, BLOCK = 1_000_000, 4000, 96

BACKGROUND = -5.0  # the highest logit for a lower quartile
PEAK, SPARSE_PEAK = 2.0, -1.0  # the lowest logit for the peaks
SPAN = (4.0, 10.0)  # the distance in logits from the background to the peaks
PEAK_QUANTILE = 0.998
BANDWIDTH = 3.0  # in mean squared distances between adjacent steps
SMOOTHING, CROWDING = 5.0, 0.25
SCORE_CONTEXT, LABEL_CONTEXT = 1.0, 2.0
SIGNIFICANCE = 1.5  # standard errors that are taken off a correlation of scores
INDEPENDENT_AFTER = 24  # steps
LINKS, DAMPING = 16, 4.0

# Each pair turns a statistic into a weight from 0 to 1.
AGREEMENT, ECHO = (0.0, 0.1), (0.0, 0.7)
LABEL_PERSISTENCE = (0.15, 0.45)


class LabelLinks(NamedTuple):
    """What labels without scores can tell."""

    rates: Matrix
    sources: Indices
    correlation: Matrix  # sources x concepts
    persistence: float


def _sample(values: Matrix, timeline: Timeline, cells: int) -> tuple[Matrix, Timeline]:
    rows = timeline.sample(max(LEAST_SAMPLE_ROWS, cells // values.shape[1]), BLOCK)
    return (values, timeline) if len(rows) == len(values) else (values[rows], timeline.select(rows))


def study_labels(labels: Matrix, timeline: Timeline) -> LabelLinks:
    labels, timeline = _sample(labels, timeline, 20 * SAMPLE_CELLS)
    truth = np.where(labels >= 0, labels, np.float32(np.nan))
    rates, deviations = observed_mean(truth), centred(truth)
    sources = choose_sources(rates * (1 - rates))
    lasts = persistence(deviations.take(sources, axis=1), timeline)
    return LabelLinks(rates, sources, correlation(deviations, sources), lasts)


def adapt_smoother(
    scores: Matrix, timeline: Timeline, labels: LabelLinks | None, scale: str, n_jobs: int | None
) -> tuple[Calibration, Smoother]:
    scores, timeline = _sample(scores, timeline, SAMPLE_CELLS)
    calibration, mean, activity, jump, evidence = _survey(scores, timeline, labels, scale)
    doubt, trust, lasting = evidence
    trust *= lasting
    if labels is not None and labels.persistence > 0.03:  # below that, their order means nothing
        trust = min(trust, ramp(labels.persistence, LABEL_PERSISTENCE))

    smoother = replace(
        Smoother.idle(len(mean)),
        bandwidth=BANDWIDTH * jump + 1e-30,
        smoothing=SMOOTHING * trust * lasting * doubt**2,
        crowding=CROWDING * trust * doubt,
        mean=mean,
    )
    model = smoother.model(calibration)
    roots = _parts.read_cue(model, scores, timeline.starts, len(SMOOTHER_CUES), n_jobs)
    context, sources, weights = _link(roots, activity, labels, trust, timeline)
    linked = replace(smoother, context=context * doubt, sources=sources, weights=weights)
    return calibration, replace(linked, centre=observed_mean(roots))


def _survey(
    scores: Matrix, timeline: Timeline, labels: LabelLinks | None, scale: str
) -> tuple[Calibration, Matrix, Matrix, float, Evidence]:
    """The working scale and, on it, each concept's mean and variance, the mean squared distance
    between adjacent steps, and the evidence. The tables that these take are freed on return."""
    margins = _parts.margins(scores, scale, _parts.NO_OFFSET)
    ordered = margins.T.copy()
    ordered.sort(axis=1)
    calibration, heights, p = _working_scale(margins, ordered, labels, scale)
    mean = expit(calibration.slope * calibration.fill + calibration.bias)
    jump = observed_mean(np.diff(np.sqrt(p), axis=0)[timeline.follows[1:]] ** 2).sum()
    variance = squared_lengths(centred(p)) / max(1, len(p))
    activity = np.where(variance > 1e-14, variance, 0)
    live = np.flatnonzero(activity)
    sharpness = float(np.mean(variance[live] / (mean * (1 - mean))[live])) if len(live) else 1.0
    if len(live) < len(mean):
        margins, heights, p = (table.take(live, axis=1) for table in (margins, heights, p))
        ordered = ordered[live]
    evidence = weigh_evidence(margins, heights, p, ordered, sharpness, timeline)
    return calibration, mean, activity, jump, evidence


def _working_scale(
    margins: Matrix, ordered: Matrix, labels: LabelLinks | None, scale: str
) -> tuple[Calibration, Matrix, Matrix]:
    """A scale on which the background is low and the peaks stand out.

    With it come each score's height from background (0) to peak (1), and its probability.
    """
    width, n_observed = margins.shape[1], np.count_nonzero(~np.isnan(ordered), axis=1)
    seen = n_observed > 0
    background = np.zeros(width, np.float32)
    background[seen] = ordered[seen, (n_observed[seen] - 1) // 4]
    heights = margins - background
    (span,) = quantiles(heights, PEAK_QUANTILE)
    span = span if span > 1e-9 else SPAN[0]
    sparse = sparseness(ordered)
    # Where zeros are the background, any distance to the peaks is as good as another.
    wanted = max(SPAN[0], span if sparse else min(span, SPAN[1]))
    slope = wanted / span
    heights /= span
    levels = np.minimum(background * min(slope, 1), BACKGROUND)
    (peak,) = quantiles(wanted * heights + levels, PEAK_QUANTILE)
    levels = np.minimum(levels + max(0, (SPARSE_PEAK if sparse else PEAK) - peak), BACKGROUND)
    bias = np.where(seen, levels - slope * background.astype(np.float64), 0)
    p = expit(wanted * heights + levels)
    mean = np.where(seen, observed_mean(p), 0.01 if labels is None else labels.rates)
    mean = mean.clip(1e-30, 1 - 1e-6)
    fill = (np.log(mean / (1 - mean)) - bias) / slope
    return Calibration(scale, _parts.NO_OFFSET, np.full(width, slope), bias, fill), heights, p


def _link(
    roots: Matrix, activity: Matrix, labels: LabelLinks | None, trust: float, timeline: Timeline
) -> tuple[float, Indices, Matrix]:
    """The weight of context, and each concept's links: from the labels, if the scores agree."""
    live = activity > 0
    deviations, sources = centred(roots) * live, choose_sources(activity)
    observed = correlation(deviations, sources)
    error = 1 / np.sqrt(max(1, np.ceil(timeline.lengths / INDEPENDENT_AFTER).sum()))
    links = np.sign(observed) * np.maximum(abs(observed) - SIGNIFICANCE * error, 0)
    context = SCORE_CONTEXT * trust
    if labels is not None:
        _, ours, theirs = np.intersect1d(sources, labels.sources, return_indices=True)
        labelled = np.zeros_like(links)
        labelled[ours] = labels.correlation[theirs]
        pairs = live & (sources[:, None] != np.arange(len(live)))
        agreement, echo = _compare(labelled[pairs], observed[pairs])
        links += np.where(live, agreement, 1) * (labelled - links)
        # Scores that already repeat the labels' correlations have little to gain from them.
        unused = 2 * (1 - ramp(echo, ECHO))
        context += agreement * (LABEL_CONTEXT * max(trust, unused) - context)
    strongest = np.argsort(-abs(links.T), axis=1, kind="stable")[:, :LINKS]
    weights = np.take_along_axis(links.T, strongest, axis=1)
    return (
        context,
        sources[strongest],
        weights / (DAMPING + abs(weights).sum(axis=1, keepdims=True)),
    )


def _compare(labelled: Matrix, observed: Matrix) -> tuple[float, float]:
    """How surely two sets of correlations agree, and the slope of the observed on the labelled."""
    n_pairs = len(labelled) // 2
    if n_pairs < 3 or labelled.std() < 1e-6 or observed.std() < 1e-6:
        return 0.0, 0.0
    agreement = np.corrcoef(labelled, observed)[0, 1] - 2 / np.sqrt(n_pairs)
    return ramp(agreement, AGREEMENT), float(labelled @ observed / (labelled @ labelled))
