"""What unlabelled scores show of how far they should be changed (docs/method.md)."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from cdmcf._tables import Matrix
from cdmcf._timeline import Timeline
from cdmcf.refiner._parts import KNEE
from cdmcf.refiner._statistics import centred, quantiles

# Each pair turns a statistic into a weight from 0 to 1.
SPARSE = (0.5, 0.8)
VALLEY, CHASM = (0.4, 0.9), (0.1, 0.3)
DRIFT, PEAK_RATIO = (0.1, 0.25), (0.5, 0.7)
STANDARD_ERRORS, PERSISTENT_SHARE = (2.0, 6.0), (0.0, 0.15)
PERSISTENCE = (0.3, 0.6)
SLOW_DECAY, FLICKER = (0.8, 0.9), (0.4, 0.7)

LEAST_LASTING = 0.4
CLEAN = 0.15  # the doubt below which scores count as clean
LEAST_STEPS = 10  # on each side of a cut, for a concept to tell of flicker
PRIOR_STEPS = 30  # one short clip proves little


class Evidence(NamedTuple):
    """Three weights from 0 to 1."""

    doubt: float  # there is room to improve
    trust: float  # neighbouring steps speak of the concept, and not of noise that drifts
    lasting: float  # concepts last long enough not to be smeared


def ramp(value: float, bounds: tuple[float, float]) -> float:
    return min(1, max(0, (value - bounds[0]) / (bounds[1] - bounds[0])))


def sparseness(ordered: Matrix) -> float:
    """From 0 to 1 as most scores come to be the lowest one, as when a detector saves few."""
    observed = int(np.count_nonzero(~np.isnan(ordered)))
    return ramp(np.count_nonzero(ordered == ordered[:, :1]) / max(1, observed), SPARSE)


def persistence(deviations: Matrix, timeline: Timeline, lag: int = 1) -> float:
    """The correlation of each step with the one `lag` later, averaged over concepts."""
    if not deviations.size:
        return 0.0
    stretches = np.cumsum(~timeline.follows)
    paired = (stretches[lag:] == stretches[:-lag]).astype(np.float32)
    squares = deviations * deviations
    together = paired @ (deviations[lag:] * deviations[:-lag])
    return float(np.mean(2 * together / (paired @ squares[lag:] + paired @ squares[:-lag] + 1e-35)))


def weigh_evidence(
    margins: Matrix,
    heights: Matrix,
    p: Matrix,
    ordered: Matrix,
    sharpness: float,
    timeline: Timeline,
) -> Evidence:
    """`heights` run from 0 at a concept's background to 1 at the peaks, and `p` are probabilities.

    `ordered` holds each concept's margins in a sorted row. `sharpness` is 1 if every p is 0 or 1.
    """
    pairs, sparse = len(p) - len(timeline.lengths), sparseness(ordered)
    trust = lasting = flicker = 0.0
    if pairs:
        of_margins, of_scores, of_peaks = (
            persistence(centred(x), timeline) for x in (heights, p, p * p)
        )
        # Noise that drifts persists in the margins, but not in the peaks.
        drift = ramp(of_margins, DRIFT) * (1 - ramp(of_peaks / max(of_margins, 1e-9), PEAK_RATIO))
        significant = ramp(of_scores * np.sqrt(pairs * p.shape[1]), STANDARD_ERRORS)
        trust = (1 - drift) * significant * ramp(of_scores / sharpness, PERSISTENT_SHARE)
        trust, of_scores = (
            (pairs * x + PRIOR_STEPS / 2) / (pairs + PRIOR_STEPS) for x in (trust, of_scores)
        )
        # A detector that saves only its high scores makes any concept look brief.
        flicker = (1 - sparse) * _flicker(margins, heights, timeline)
        lasting = max(ramp(of_scores, PERSISTENCE), sparse, flicker, LEAST_LASTING)

    # Scores near 0 and 1, or in two clear heaps, leave little doubt unless they flicker.
    valley = _valley(ordered, sparse)
    doubt = max((1 - sharpness) * max(ramp(valley, VALLEY), flicker), 0.02 * ramp(valley, CHASM))
    # A little of a high neighbour outweighs any low score, so for clean scores the change has to
    # fade until it only breaks ties.
    return Evidence(doubt * min(1, doubt / CLEAN) ** 3, trust, lasting)


def _flicker(margins: Matrix, heights: Matrix, timeline: Timeline) -> float:
    """Whether scores jump from step to step, while what lies beneath them changes slowly.

    A cut through a heap of scores always flickers, so the steadiest of several cuts counts.
    """
    cuts = []
    for high in (margins > 0, heights > 0.3, heights > 0.5, heights > 0.7):
        counts = np.count_nonzero(high, axis=0)
        telling = np.minimum(counts, len(high) - counts) >= LEAST_STEPS
        if 2 * np.count_nonzero(telling) > len(telling):
            deviations = centred(high[:, telling].astype(np.float32))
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


def _valley(ordered: Matrix, sparse: float, bins: int = 40) -> float:
    """The deepest dip in the histogram of all margins, as a share of the lower heap beside it."""
    if not ordered.size:
        return 1.0
    # A few scores of exactly 0 or 1 make the bins wide, so a second histogram leaves them out.
    inner = ordered if sparse else ordered[abs(ordered) < KNEE]
    ranges = [quantiles(margins, 0.25, 0.999) for margins in (ordered, inner)]
    lows, highs = np.transpose(ranges)
    edges = np.linspace(lows, highs, bins + 1)
    below = np.zeros(edges.shape)
    # Where each run of equal margins starts, and where the last one ends.
    breaks = np.zeros((len(ordered), ordered.shape[1] + 1), bool)
    breaks[:, 1:-1] = ordered[:, 1:] > ordered[:, :-1]
    breaks[:, 0] = breaks[np.arange(len(ordered)), (~np.isnan(ordered)).sum(axis=1)] = True
    for column, marks in zip(ordered, breaks, strict=True):
        (bounds,) = marks.nonzero()
        # Interpolation spreads tied scores, so that rounding leaves no false gaps.
        below += np.interp(edges, column.take(bounds[:-1]), (bounds[:-1] + bounds[1:]) / 2)
    counts = np.diff(below, axis=0)
    heap = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1]) + 1
    return float(min(1.0, ((counts + 1 + np.sqrt(heap)) / heap).min()))
