"""Sets the smoother from the scores that it will refine, and from any labels (docs/method.md)."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cdmcf._tables import Matrix
from cdmcf._timeline import Indices, Timeline
from cdmcf.refiner import _parts
from cdmcf.refiner._parts import SMOOTHER_CUES, Calibration, Smoother
from cdmcf.refiner._statistics import centred, choose_sources, correlation, expit, observed_mean

SAMPLE_CELLS, LEAST_SAMPLE_ROWS, BLOCK = 1_000_000, 4000, 96

BACKGROUND, PEAK = -5.0, -1.0  # logits: the most for a lower quartile, the least for the peaks
SPAN = (4.0, 10.0)  # the distance in logits from the background to the peaks
BANDWIDTH = 3.0  # in mean squared distances between adjacent steps
SMOOTHING, CROWDING = 5.0, 0.25
SCORE_CONTEXT, LABEL_CONTEXT = 1.0, 2.0
CLEAN = 0.15  # the doubt below which scores count as clean
SIGNIFICANCE = 1.5  # standard errors that are taken off a correlation of scores
INDEPENDENT_AFTER = 24  # steps
LINKS, DAMPING = 16, 4.0

# Each of these turns a statistic into a weight from 0 to 1.
PEAK_RATIO = (0.35, 0.7)
VALLEY, CHASM = (0.4, 0.9), (0.1, 0.3)
ECHO = (0.0, 0.7)
PERSISTENCE = (0.3, 0.6)
SPARSE = (0.5, 0.8)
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
    persistence = _persistence(deviations.take(sources, axis=1), timeline)
    return LabelLinks(rates, sources, correlation(deviations, sources), persistence)


def adapt_smoother(
    scores: Matrix, timeline: Timeline, labels: LabelLinks | None, scale: str, n_jobs: int | None
) -> tuple[Calibration, Smoother]:
    scores, timeline = _sample(scores, timeline, SAMPLE_CELLS)
    margins = _parts.margins(scores, scale, _parts.NO_OFFSET)
    ordered = np.sort(np.ascontiguousarray(margins.T), axis=1)
    sparse = _sparseness(ordered)
    calibration, p = _working_scale(margins, ordered, sparse, labels, scale)
    mean, deviations = expit(calibration.slope * calibration.fill + calibration.bias), centred(p)
    variance = np.einsum("tc,tc->c", deviations, deviations) / max(1, len(p))
    live = np.flatnonzero(variance > 1e-14)

    sharpness = float(np.mean(variance[live] / (mean * (1 - mean))[live])) if len(live) else 1.0
    doubt = _doubt(sharpness, _valley(ordered[live]))
    trust, persistence = _trust(
        margins.take(live, axis=1), p.take(live, axis=1), sharpness, timeline
    )
    # Brief concepts are easily smeared, but a cut makes any concept look brief.
    lasting = max(_ramp(persistence, PERSISTENCE), sparse, 0.05)
    trust *= lasting
    if labels is not None and labels.persistence > 0.03:  # below that, their order means nothing
        trust = min(trust, _ramp(labels.persistence, LABEL_PERSISTENCE))

    jumps = np.diff(np.sqrt(p), axis=0)[timeline.follows[1:]]
    smoother = replace(
        Smoother.idle(len(mean)),
        bandwidth=BANDWIDTH * observed_mean(jumps * jumps).sum() + 1e-30,
        smoothing=SMOOTHING * trust * doubt**2 * lasting,
        crowding=CROWDING * trust * doubt,
        mean=mean,
    )
    model = smoother.model(calibration)
    roots = _parts.read_cue(model, scores, timeline.starts, len(SMOOTHER_CUES), n_jobs)
    activity = np.where(variance > 1e-14, variance, 0)
    context, sources, weights = _link(roots, activity, labels, trust, timeline)
    linked = replace(smoother, context=context * doubt, sources=sources, weights=weights)
    return calibration, replace(linked, centre=observed_mean(roots))


def _ramp(value: float, bounds: tuple[float, float]) -> float:
    return min(1, max(0, (value - bounds[0]) / (bounds[1] - bounds[0])))


def _doubt(sharpness: float, valley: float) -> float:
    """The room to improve. Scores near 0 and 1, or in two clear heaps, leave little."""
    doubt = max((1 - sharpness) * _ramp(valley, VALLEY), 0.02 * _ramp(valley, CHASM))
    # A little of a high neighbour outweighs any low score, so for clean scores the change has to
    # fade until it only breaks ties.
    return doubt * min(1, doubt / CLEAN) ** 3


def _sparseness(ordered: Matrix) -> float:
    """From 0 to 1 as most scores come to be the lowest one, as when a detector saves few."""
    observed = np.count_nonzero(~np.isnan(ordered))
    return _ramp(np.count_nonzero(ordered == ordered[:, :1]) / max(1, observed), SPARSE)


def _working_scale(
    margins: Matrix, ordered: Matrix, sparse: float, labels: LabelLinks | None, scale: str
) -> tuple[Calibration, Matrix]:
    """A scale on which the background is low and the peaks stand out, and its probabilities."""
    width, n_observed = margins.shape[1], np.count_nonzero(~np.isnan(ordered), axis=1)
    seen = n_observed > 0
    background = np.zeros(width, np.float32)
    background[seen] = ordered[seen, (n_observed[seen] - 1) // 4]
    heights = margins - background
    span = _peak(heights)
    # Where zeros are the background, any distance to the peaks is as good as another.
    wanted = max(SPAN[0], span if sparse else min(span, SPAN[1]))
    slope = wanted / span if span > 1e-9 else 1
    levels = np.minimum(background * min(slope, 1), BACKGROUND)
    heights *= slope
    levels = np.minimum(levels + max(0, PEAK - _peak(heights + levels)), BACKGROUND)
    bias = np.where(seen, levels - slope * background.astype(np.float64), 0)
    p = expit(heights + levels)
    mean = np.where(seen, observed_mean(p), 0.01 if labels is None else labels.rates)
    mean = mean.clip(1e-30, 1 - 1e-6)
    fill = (np.log(mean / (1 - mean)) - bias) / slope
    return Calibration(scale, _parts.NO_OFFSET, np.full(width, float(slope)), bias, fill), p


def _peak(values: Matrix) -> float:
    observed = values[~np.isnan(values)]
    return float(np.quantile(observed, 0.998)) if observed.size else 0.0


def _persistence(deviations: Matrix, timeline: Timeline) -> float:
    """The correlation of each step with the next, averaged over concepts."""
    if not deviations.size:
        return 0.0
    later = deviations[1:] * timeline.follows[1:, None]
    earlier = deviations[:-1] * timeline.follows[1:, None]
    together, *apart = (
        np.einsum("tc,tc->c", *pair)
        for pair in ((earlier, later), (earlier, earlier), (later, later))
    )
    return float(np.mean(2 * together / (sum(apart) + 1e-35)))


def _trust(margins: Matrix, p: Matrix, sharpness: float, timeline: Timeline) -> tuple[float, float]:
    """How far neighbours speak of the concept and not of drifting noise, and how scores persist."""
    pairs = len(p) - len(timeline.lengths)
    if not pairs:
        return 0.0, 0.0
    of_margins, of_scores, of_peaks = (
        _persistence(centred(x), timeline) for x in (margins, p, p * p)
    )
    # Drift outlasts the peaks. Under white noise, the second ratio is the labels' persistence.
    trust = (
        _ramp(of_peaks / max(of_margins, 1e-9), PEAK_RATIO) * _ramp(of_scores, (0, sharpness)) ** 2
    )
    # One short clip proves little, so both start from 30 steps that say a half.
    return (pairs * trust + 15) / (pairs + 30), (pairs * of_scores + 15) / (pairs + 30)


def _valley(ordered: Matrix, bins: int = 40) -> float:
    """The deepest dip in the histogram of all margins, as a share of the lower heap beside it."""
    if not ordered.size:
        return 1.0
    low, high = np.nanquantile(ordered, [0.25, 0.999])
    edges = np.linspace(low, high, bins + 1)
    counts = np.zeros(bins)
    for column in ordered:
        column = column[: column.searchsorted(np.nan)]
        ends = np.flatnonzero(np.append(np.diff(column) > 0, True)) + 1
        # Interpolation spreads tied scores, so that rounding leaves no false gaps.
        counts += np.diff(np.interp(edges, column[ends - 1], ends - np.diff(ends, prepend=0) / 2))
    heap = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1]) + 1
    return float(min(1.0, ((counts + 1 + np.sqrt(heap)) / heap).min()))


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
        unused = 2 * (1 - _ramp(echo, ECHO))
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
    return _ramp(agreement, (0, 0.1)), float(labelled @ observed / (labelled @ labelled))
