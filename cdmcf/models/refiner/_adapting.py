"""Sets the smoother from the scores that it will refine, and from any labels (docs/method.md)."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cdmcf._core.arrays import Indices, Matrix
from cdmcf._core.parallel import spans
from cdmcf.data.columns import label_rates, observed_mean
from cdmcf.data.timelines import Timeline
from cdmcf.models.refiner import _parts
from cdmcf.models.refiner._evidence import (
    FAINT,
    PRIOR_STEPS,
    Scaled,
    paired,
    persistence,
    ramp,
    weigh_evidence,
)
from cdmcf.models.refiner._parts import Calibration, Smoother
from cdmcf.models.refiner._statistics import (
    centred,
    choose_sources,
    correlation,
    evenly,
    expit,
    quantiles,
    sorted_columns,
    squared_lengths,
)


class Budget(NamedTuple):
    """The size of a sample: about `cells`, in a number of rows that is within bounds."""

    cells: int
    least_rows: int
    most_rows: int
    block: int  # steps that are taken together

    def rows(self, width: int) -> int:
        return min(max(self.cells // width, self.least_rows), self.most_rows)

    def take(self, values: Matrix, timeline: Timeline) -> tuple[Matrix, Timeline]:
        wanted = self.rows(values.shape[1])
        if len(values) <= wanted:
            return values, timeline
        rows = timeline.sample(wanted, self.block)
        return values.take(rows, axis=0), timeline.select(rows)


INDEPENDENT_AFTER = 24  # steps
SCORE_SAMPLE = Budget(1_000_000, 4000, 24_000, INDEPENDENT_AFTER)
SCALE_SAMPLE = Budget(200_000, 256, 24_000, 4)  # a part of that, since quantiles need less
LABEL_SAMPLE = Budget(20_000_000, 4000, 128_000, 96)  # larger, for the sake of rare labels
ROWS_AT_ONCE = 1024

BACKGROUND = -5.0  # the highest logit for a lower quartile
PEAK, SPARSE_PEAK = 2.0, -1.0  # the lowest logit for the peaks
SPAN = (4.0, 10.0)  # the distance in logits from the background to the peaks
PEAK_QUANTILE = 0.998
BANDWIDTH = 3.0  # in mean squared distances between adjacent steps
FAR, NARROWING = 6, 5.0  # steps, and the most that the bandwidth is divided by
SMOOTHING, CROWDING = 5.0, 0.25
SCORE_CONTEXT, LABEL_CONTEXT = 1.0, 2.0
SIGNIFICANCE = 1.5  # standard errors that are taken off a correlation of scores
POOLING = 2.0  # steps that are pooled to find links, for each unit of smoothing
LINKS, DAMPING = 16, 4.0

# Each pair turns a statistic into a weight from 0 to 1.
SPARSE = (0.5, 0.8)
GROWTH = (1.8, 2.4)
AGREEMENT, ECHO = (0.0, 0.1), (0.0, 0.7)
LABEL_PERSISTENCE = (0.15, 0.45)


class LabelLinks(NamedTuple):
    """What labels without scores can tell."""

    rates: Matrix
    sources: Indices
    correlation: Matrix  # sources x concepts
    persistence: float


def study_labels(labels: Matrix, timeline: Timeline) -> LabelLinks:
    labels, timeline = LABEL_SAMPLE.take(labels, timeline)
    rates = label_rates(labels)
    sources, centre = choose_sources(rates * (1 - rates)), rates.astype(np.float32)
    pieces = (labels[first:last] for first, last in spans(len(labels), ROWS_AT_ONCE))
    links = correlation(((piece - centre) * (piece >= 0) for piece in pieces), sources)
    some, timeline = SCORE_SAMPLE.take(labels, timeline)
    some = some.take(sources, axis=1)
    lasts = persistence(centred(np.where(some >= 0, some, np.float32(np.nan))), timeline)
    return LabelLinks(rates, sources, links, lasts)


def adapt_smoother(
    scores: Matrix, timeline: Timeline, labels: LabelLinks | None, scale: str
) -> tuple[Calibration, Smoother]:
    scores, timeline = SCORE_SAMPLE.take(scores, timeline)
    calibration, scaled = _rescale(scores, timeline, labels, scale)
    doubt, trust, lasting = weigh_evidence(scaled, timeline)
    trust *= lasting
    if labels is not None and labels.persistence > 0.03:  # below that, their order means nothing
        trust = min(trust, ramp(labels.persistence, LABEL_PERSISTENCE))
    smoother = replace(
        Smoother.idle(len(scaled.mean)),
        bandwidth=_bandwidth(scaled.p, timeline, doubt),
        # Smoothing is what smears a brief concept, so it pays for `lasting` again, beside the
        # share in `trust` that it has in common with crowding and links.
        smoothing=SMOOTHING * trust * lasting * doubt**2,
        crowding=CROWDING * trust * doubt,
        context=SCORE_CONTEXT * trust * doubt,
        mean=scaled.mean,
    )
    return calibration, _linked(smoother, scaled, labels, doubt, trust, timeline)


def _rescale(
    scores: Matrix, timeline: Timeline, labels: LabelLinks | None, scale: str
) -> tuple[Calibration, Scaled]:
    """A scale on which the background is low and the peaks stand out, and the scores on it."""
    margins = _parts.margins(scores, scale, _parts.NO_OFFSET)
    ordered = sorted_columns(SCALE_SAMPLE.take(margins, timeline)[0])
    n_observed = (~np.isnan(ordered)).sum(axis=1)
    seen, background = n_observed > 0, np.zeros(len(ordered), np.float32)
    background[seen] = ordered[seen, (n_observed[seen] - 1) // 4]
    lowest = np.count_nonzero(ordered == ordered[:, :1]) / max(1, n_observed.sum())
    sparse = ramp(float(lowest), SPARSE)

    heights = ordered.T - background
    (span,) = quantiles(heights, PEAK_QUANTILE)
    span = span if span > 1e-9 else SPAN[0]
    # Where zeros are the background, any distance to the peaks is as good as another.
    slope = max(SPAN[0], span if sparse else min(span, SPAN[1])) / span
    levels = np.minimum(background * min(slope, 1), BACKGROUND)
    # Many scores at the very top are where a detector saturates, often far above its true peaks.
    top = np.fmax.reduce(ordered, axis=None, initial=-np.inf) == ordered.T
    if np.count_nonzero(top) > 1 and (heights[~top] > 0).any():
        heights[top] = np.nan
    (peak,) = quantiles(slope * heights + levels, PEAK_QUANTILE)
    levels = np.minimum(levels + max(0, (SPARSE_PEAK if sparse else PEAK) - peak), BACKGROUND)

    p = expit((margins - background) * slope + levels)
    mean = np.where(seen, observed_mean(p), 0.01 if labels is None else labels.rates)
    mean = mean.clip(1e-30, 1 - 1e-6)
    variance = squared_lengths(centred(p)) / max(1, len(p))
    variance *= seen & (variance > 1e-14)
    bias = levels - slope * background.astype(np.float64)
    # A concept that the sample lacks may have scores elsewhere, which a steep slope would saturate.
    bias[~seen] = np.median(bias[seen]) if slope > 2 else 0
    fill = (np.log(mean / (1 - mean)) - bias) / slope
    calibration = Calibration(scale, _parts.NO_OFFSET, np.full(len(mean), slope), bias, fill)
    return calibration, Scaled(margins, p, background, mean, variance, span, sparse)


def _bandwidth(p: Matrix, timeline: Timeline, doubt: float) -> float:
    """Wide enough to take in the jumps between adjacent steps, if they are noise.

    Noise puts near and far steps equally far apart. Where distance grows with time, jumps are
    real changes, and smoothing should stop at them, unless it is so faint that it only breaks ties.
    """
    near = _distance(p, timeline, 1)
    far = _distance(p, timeline, FAR) if len(p) > PRIOR_STEPS else near
    real = ramp(far / (near + 1e-30), GROWTH) * min(1, doubt / FAINT)
    return BANDWIDTH * near / NARROWING**real + 1e-30


def _distance(p: Matrix, timeline: Timeline, lag: int) -> float:
    """The mean squared distance between the roots of steps that are `lag` apart."""
    rows = np.flatnonzero(paired(timeline, lag))
    rows = rows[evenly(len(rows), SCALE_SAMPLE.rows(p.shape[1]))]
    return float(observed_mean((np.sqrt(p[rows + lag]) - np.sqrt(p[rows])) ** 2).sum())


def _pooled_roots(p: Matrix, timeline: Timeline, smoothing: float) -> Matrix:
    """Roots of a few steps at a time, which are much like smoothed roots and far cheaper."""
    steps = 1 + round(POOLING * smoothing)
    if steps == 1:
        return np.sqrt(p)
    places = np.arange(len(p)) - np.repeat(timeline.starts[:-1], timeline.lengths)
    firsts = np.flatnonzero(places % steps == 0)
    lasts = np.append(firsts[1:], len(p)) - 1
    pools = p.take(np.minimum(firsts[:, None] + np.arange(steps), lasts[:, None]), axis=0)
    counts: Any = steps
    if (missing := np.isnan(pools)).any():
        pools[missing] = 0
        counts = np.where(missing.all(axis=1), np.float32(np.nan), (~missing).sum(1, np.float32))
    return np.sqrt(np.sqrt(np.einsum("ptc,ptc->pc", pools, pools) / counts))


def _linked(
    smoother: Smoother,
    scaled: Scaled,
    labels: LabelLinks | None,
    doubt: float,
    trust: float,
    timeline: Timeline,
) -> Smoother:
    """The smoother with each concept's links: from the labels, if the scores agree."""
    chance = SIGNIFICANCE / max(1, int(np.ceil(timeline.lengths / INDEPENDENT_AFTER).sum())) ** 0.5
    if labels is None and chance >= 1:
        return smoother
    roots = _pooled_roots(scaled.p, timeline, smoother.smoothing)
    live, sources = scaled.variance > 0, choose_sources(scaled.variance)
    observed = correlation([centred(roots) * live], sources)
    links, context = observed - observed.clip(-chance, chance), smoother.context
    if labels is not None:
        _, ours, theirs = np.intersect1d(sources, labels.sources, return_indices=True)
        labelled = np.zeros_like(links)
        labelled[ours] = labels.correlation[theirs]
        pairs = live & (sources[:, None] != np.arange(len(live)))
        agreement, echo = _compare(labelled[pairs], observed[pairs])
        links += np.where(live, agreement, 1) * (labelled - links)
        # Scores that already repeat the labels' correlations have little to gain from them.
        unused = 2 * (1 - ramp(echo, ECHO))
        context += agreement * (LABEL_CONTEXT * max(trust, unused) * doubt - context)
    strongest = np.argsort(-abs(links.T), axis=1, kind="stable")[:, :LINKS]
    weights = np.take_along_axis(links.T, strongest, axis=1).astype(np.float64)
    return replace(
        smoother,
        context=context,
        centre=observed_mean(roots),
        sources=sources[strongest],
        weights=weights / (DAMPING + abs(weights).sum(axis=1, keepdims=True)),
    )


def _compare(labelled: Matrix, observed: Matrix) -> tuple[float, float]:
    """How surely two sets of correlations agree, and the slope of the observed on the labelled."""
    n_pairs = len(labelled) // 2
    if n_pairs < 3 or labelled.std() < 1e-6 or observed.std() < 1e-6:
        return 0.0, 0.0
    agreement = np.corrcoef(labelled, observed)[0, 1] - 2 / np.sqrt(n_pairs)
    return ramp(agreement, AGREEMENT), float(labelled @ observed / (labelled @ labelled))
