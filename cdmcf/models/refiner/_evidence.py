"""What unlabelled scores show of how far they should be changed (docs/method.md)."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from cdmcf._core.arrays import Matrix
from cdmcf.data.timelines import Timeline
from cdmcf.models.refiner._parts import KNEE
from cdmcf.models.refiner._statistics import centred, evenly, quantiles, sorted_columns

# Each pair turns a statistic into a weight from 0 to 1.
VALLEY, CHASM = (0.5, 0.9), (0.1, 0.3)
DRIFT, PEAK_RATIO = (0.07, 0.16), (0.5, 0.7)
STANDARD_ERRORS, PERSISTENT_SHARE = (2.0, 6.0), (0.0, 0.15)
PERSISTENCE, SPARSE_PERSISTENCE = (0.3, 0.6), (0.1, 0.2)
SLOW_DECAY, FLICKER = (0.8, 0.9), (0.4, 0.7)

WITNESSES, FLICKER_WITNESSES = 256, 64  # the most concepts that are asked
EDGES = np.linspace(0, 1, 41)[:, None]  # of the bins of a histogram
LEAST_LASTING = 0.4
FAINT = 0.15  # the doubt or trust below which a change fades
LEAST_STEPS = 10  # on each side of a cut, for a concept to tell of flicker
PRIOR_STEPS = 30  # one short clip proves little


class Scaled(NamedTuple):
    """A sample of the scores, on the smoother's working scale."""

    margins: Matrix
    p: Matrix
    background: Matrix  # each concept's low margin
    mean: Matrix  # of each concept's p
    variance: Matrix  # the same; 0 for a concept that does not move
    span: float  # from the background to the margin of the peaks
    sparse: float  # 1 if most scores are the lowest one, as when a detector saves few


class Evidence(NamedTuple):
    """Three weights from 0 to 1."""

    doubt: float  # there is room to improve
    trust: float  # neighbouring steps speak of the concept, and not of noise that drifts
    lasting: float  # concepts last long enough not to be smeared


def ramp(value: float, bounds: tuple[float, float]) -> float:
    return min(1, max(0, (value - bounds[0]) / (bounds[1] - bounds[0])))


def paired(timeline: Timeline, lag: int) -> Matrix:
    """Whether each step has one `lag` later in its stretch; the last `lag` are left out."""
    stretches = np.arange(len(timeline.videos)).repeat(timeline.starts[1:] - timeline.starts[:-1])
    return stretches[lag:] == stretches[:-lag]


def persistence(deviations: Matrix, timeline: Timeline, lag: int = 1) -> float:
    """The correlation of each step with the one `lag` later, averaged over concepts."""
    if not deviations.size:
        return 0.0
    pairs, squares = paired(timeline, lag).astype(np.float32), deviations * deviations
    together = pairs @ (deviations[lag:] * deviations[:-lag])
    apart = pairs @ squares[lag:] + pairs @ squares[:-lag]
    return 2 * float((together / (apart + 1e-35)).sum()) / len(together)


def _above(margins: Matrix, level: Matrix) -> Matrix:
    """1 or 0, but NaN for a missing score, since a run of those is no run of low ones."""
    above = (margins > level).astype(np.float32)
    above[np.isnan(margins)] = np.nan
    return above


def weigh_evidence(scaled: Scaled, timeline: Timeline) -> Evidence:
    live, mean, sparse = np.flatnonzero(scaled.variance), scaled.mean, scaled.sparse
    if not len(live):
        return Evidence(0.0, 0.0, 0.0)
    # 1 if every p is 0 or 1.
    sharpness = float((scaled.variance / (mean * (1 - mean))).sum()) / len(live)
    margins, p, background = scaled.margins, scaled.p, scaled.background
    if len(asked := live[evenly(len(live), WITNESSES)]) < len(mean):
        margins, p, background = (x.take(asked, axis=-1) for x in (margins, p, background))

    pairs = len(p) - len(timeline.lengths)
    trust = lasting = flicker = 0.0
    if pairs:
        lows = _above(margins, background)
        of_lows, of_margins, of_scores, of_peaks = (
            persistence(centred(x), timeline) for x in (lows, margins, p, p * p)
        )
        # Noise that drifts persists in the background, but not in the peaks.
        drift = ramp(of_lows, DRIFT) * (1 - ramp(of_peaks / max(of_margins, 1e-9), PEAK_RATIO))
        significant = ramp(of_scores * np.sqrt(pairs * p.shape[1]), STANDARD_ERRORS)
        trust = (1 - drift) * significant * ramp(of_scores / sharpness, PERSISTENT_SHARE)
        trust, of_scores = (
            (pairs * x + PRIOR_STEPS / 2) / (pairs + PRIOR_STEPS) for x in (trust, of_scores)
        )
        if sparse < 1 and len(p) >= 2 * LEAST_STEPS:
            flicker = (1 - sparse) * _flicker(margins, background, scaled.span, timeline)
        # A detector that saves only its high scores makes any concept look briefer.
        if_sparse = sparse * ramp(of_scores, SPARSE_PERSISTENCE)
        lasting = max(ramp(of_scores, PERSISTENCE), if_sparse, flicker, LEAST_LASTING)

    # Scores near 0 and 1, or in two clear heaps, leave little doubt unless they flicker.
    valley = _valley(sorted_columns(margins), background, sparse)
    doubt = max((1 - sharpness) * max(ramp(valley, VALLEY), flicker), 0.02 * ramp(valley, CHASM))
    return Evidence(_faded(doubt), _faded(trust), lasting)


def _faded(weight: float) -> float:
    """A little of a high neighbour outweighs any low score, so a small weight has to fade until
    it only breaks ties."""
    return weight * min(1, weight / FAINT) ** 3


def _flicker(margins: Matrix, background: Matrix, span: float, timeline: Timeline) -> float:
    """Whether scores jump from step to step, while what lies beneath them changes slowly.

    A cut through a heap of scores always flickers, so the steadiest of several cuts counts.
    """
    asked, cuts = evenly(len(background), FLICKER_WITNESSES), []
    margins = margins.take(asked, axis=1)
    levels = [background[asked] + share * span for share in (0.3, 0.5, 0.7)]
    for level in (np.zeros_like(levels[0]), *levels):
        high = _above(margins, level)
        telling = np.minimum((high == 0).sum(axis=0), (high == 1).sum(axis=0)) >= LEAST_STEPS
        if 2 * np.count_nonzero(telling) > len(telling):
            deviations = centred(high.compress(telling, axis=1))
            cuts.append((persistence(deviations, timeline), deviations))
    if not cuts:
        return 0.0
    first, deviations = max(cuts, key=lambda cut: cut[0])
    if first <= 0.02 + 5 / np.sqrt(deviations.size):
        return 0.0
    # Two lags, since one is a noisy measure of the decay.
    second, third = (max(0, persistence(deviations, timeline, lag)) for lag in (2, 3))
    decay = min(1, (second / first + np.sqrt(third / first)) / 2)
    return ramp(decay, SLOW_DECAY) * ramp(1 - first / max(decay, first), FLICKER)


def _valley(ordered: Matrix, background: Matrix, sparse: float) -> float:
    """The deepest dip in the histogram of all margins, as a share of the lower heap beside it."""
    histograms = [(ordered, unmoved := 0 * background)]
    # A few scores of exactly 0 or 1 make the bins wide, so another histogram leaves them out.
    if not sparse and not (inner := abs(ordered) < KNEE).all():
        histograms.append((ordered[inner], unmoved))
    # Biases that differ between concepts blur a dip, so another takes them off. A background that
    # is only the lowest score tells nothing of the bias.
    if (background > ordered[:, 0]).all():
        histograms.append((ordered - background[:, None], background))
    tables, origins = zip(*histograms, strict=True)
    lows, highs = np.array([quantiles(margins, 0.25, 0.999) for margins in tables]).T
    below = _count_below(ordered, np.transpose(origins)[:, None] + lows + (highs - lows) * EDGES)
    counts = below[1:] - below[:-1]
    heap = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1]) + 1
    return float(min(1.0, ((counts + 1 + np.sqrt(heap)) / heap).min()))


def _count_below(ordered: Matrix, edges: Matrix) -> Matrix:
    """How many margins lie below each edge. Each concept has its own `edges`.

    Interpolation spreads each concept's tied scores, so that rounding leaves no false gaps.
    """
    own = edges.reshape(len(edges), -1).astype(np.float32)
    own = own.clip(ordered[:, :1], np.fmax.reduce(ordered, axis=1, keepdims=True))
    after = np.array([row.searchsorted(x) for row, x in zip(ordered, own, strict=True)])
    concepts = np.arange(len(ordered))[:, None, None]
    beside = ordered[concepts, (after[..., None] - [1, 0]).clip(0)]
    pairs = zip(ordered, beside, strict=True)
    ranks = np.array([row.searchsorted(x) + row.searchsorted(x, "right") for row, x in pairs]) / 2
    share = (own - beside[..., 0]) / (beside[..., 1] - beside[..., 0] + 1e-35)
    below = ranks[..., 0] + share * (ranks[..., 1] - ranks[..., 0])
    return below.sum(axis=0).reshape(edges.shape[1:])
