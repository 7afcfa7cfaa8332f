"""The two extrapolations: mean AP by the number of concepts, and concepts by their frequency."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize import brentq, minimize_scalar

from cdmcf._core.arrays import Matrix
from cdmcf._core.errors import check_number, warn

GOOD_PRECISION = 0.65  # the paper's "good" system
MOST_DECAY = 1.0  # leaves the line to about the five commonest concepts
DECAYS_TRIED = 200
EXACT_SLOPE, NEAR_SLOPE = 1e-9, 0.1


@dataclass(frozen=True)
class ConceptCurve:
    """With x concepts, the mean AP is 1 - exp(a x + b).

    Attributes
    ----------
    a, b : float
        The slope and intercept of log(1 - mean AP).

    Examples
    --------
    >>> import cdmcf
    >>> curve = cdmcf.study.fit_concept_curve([100, 200], [0.5, 0.75])
    >>> round(curve.a, 4)
    -0.0069
    """

    a: float
    b: float

    def predict(self, concept_counts: ArrayLike) -> Matrix:
        """Give the mean AP with so many concepts.

        Parameters
        ----------
        concept_counts : array-like
            One or more numbers of concepts.

        Returns
        -------
        numpy.ndarray
            The mean APs, in the same shape.

        Examples
        --------
        >>> import cdmcf
        >>> curve = cdmcf.study.fit_concept_curve([100, 200], [0.5, 0.75])
        >>> curve.predict([300, 400]).round(4).tolist()
        [0.875, 0.9375]
        """
        return -np.expm1(self.a * np.asarray(concept_counts, float) + self.b)

    def concepts_needed(self, mean_ap: float = GOOD_PRECISION) -> float:
        """Find where the curve reaches a mean AP.

        Parameters
        ----------
        mean_ap : float, default 0.65
            The goal.

        Returns
        -------
        float
            The number of concepts; infinite if the curve never reaches the goal.

        Examples
        --------
        >>> import cdmcf
        >>> curve = cdmcf.study.fit_concept_curve([100, 200], [0.5, 0.75])
        >>> round(curve.concepts_needed(0.875))
        300
        """
        check_number("mean_ap", mean_ap, 0, 1)
        if self.predict(0) >= mean_ap:
            return 0.0
        if self.a >= 0 or mean_ap == 1:
            return np.inf
        return float((np.log1p(-mean_ap) - self.b) / self.a)


def fit_concept_curve(concept_counts: ArrayLike, mean_aps: ArrayLike) -> ConceptCurve:
    """Fit the curve of section 2.3, by least squares on log(1 - mean AP).

    Parameters
    ----------
    concept_counts : array-like
        Two or more numbers of concepts.
    mean_aps : array-like
        The mean AP with each, below 1.

    Returns
    -------
    ConceptCurve
        The fitted curve.

    Examples
    --------
    >>> import cdmcf
    >>> curve = cdmcf.study.fit_concept_curve([100, 200], [0.5, 0.75])
    >>> round(curve.concepts_needed(0.65))
    151
    """
    counts, precisions = _amounts("concept_counts", concept_counts), _amounts("mean_aps", mean_aps)
    if len(counts) != len(precisions):
        raise ValueError(f"got {len(counts)} counts and {len(precisions)} mean APs; pair them up")
    if len(set(counts)) < 2:
        raise ValueError("a curve needs the mean AP at two or more different concept counts")
    if precisions.max() >= 1:
        raise ValueError(
            f"a mean AP is {precisions.max():g}, but the curve stays below 1; give shares, not "
            "percentages, and leave out perfect results"
        )
    return ConceptCurve(*_line(counts, np.log1p(-precisions), np.ones(len(counts))))


@dataclass(frozen=True)
class Zipf:
    """Zipf's law: log frequency = slope log rank + intercept.

    Attributes
    ----------
    slope, intercept : float
        The line.
    decay : float
        Each concept weighed exp(-decay rank) in the fit.
    frequencies : numpy.ndarray
        Those above zero, falling.

    Examples
    --------
    >>> import cdmcf
    >>> zipf = cdmcf.study.fit_zipf([1200, 600, 400, 300, 240])
    >>> round(zipf.vocabulary_size)
    1200
    """

    slope: float
    intercept: float
    decay: float
    frequencies: Matrix = field(repr=False, compare=False)

    @property
    def vocabulary_size(self) -> float:
        """How many concepts the collection would show at least once."""
        return self.concepts_above(1)

    def concepts_above(self, frequency: float) -> float:
        """Find the rank at which the line falls to a frequency.

        Parameters
        ----------
        frequency : float
            A number of positive steps.

        Returns
        -------
        float
            How many concepts would be more frequent.

        Examples
        --------
        >>> import cdmcf
        >>> zipf = cdmcf.study.fit_zipf([1200, 600, 400, 300, 240])
        >>> round(zipf.concepts_above(100))
        12
        """
        check_number("frequency", frequency, 0, np.inf)
        with np.errstate(divide="ignore", over="ignore"):
            headroom = self.intercept - np.log(frequency)
            if self.slope >= 0:
                return np.inf if headroom > 0 else 0.0
            return float(np.exp(headroom / -self.slope))

    def counts(self, thresholds: Sequence[float] = (1000, 500, 100)) -> pd.DataFrame:
        """Count the concepts in all and above each frequency, as the paper's Table 1 does.

        Parameters
        ----------
        thresholds : sequence of float, default (1000, 500, 100)
            Numbers of positive steps.

        Returns
        -------
        pandas.DataFrame
            A row of the counts as labelled, and one by the line.

        Examples
        --------
        >>> import cdmcf
        >>> zipf = cdmcf.study.fit_zipf([1200, 600, 400, 300, 240])
        >>> zipf.counts([100])
                    size  > 100
        labelled     5.0    5.0
        Zipf      1200.0   12.0
        """
        labelled = [len(self.frequencies), *((self.frequencies > t).sum() for t in thresholds)]
        by_line = np.round([self.concepts_above(t) for t in (1, *thresholds)])
        columns = ["size", *(f"> {threshold:g}" for threshold in thresholds)]
        return pd.DataFrame([labelled, by_line.tolist()], ["labelled", "Zipf"], columns, float)


def fit_zipf(frequencies: ArrayLike, decay: float | None = None) -> Zipf:
    """Fit Zipf's law to the concepts' frequencies (equations 3 and 4).

    Parameters
    ----------
    frequencies : array-like
        Each concept's number of positive steps. Zeros are left out.
    decay : float, optional
        By default, the smallest from 0 to 1 that brings the slope nearest -1. A warning says if
        the slope stays over 0.1 away.

    Returns
    -------
    Zipf
        The fitted law.

    Examples
    --------
    >>> import cdmcf
    >>> zipf = cdmcf.study.fit_zipf([1200, 600, 400, 300, 240])
    >>> round(zipf.slope, 2)
    -1.0
    """
    counts = np.sort(_amounts("frequencies", frequencies))[::-1]
    counts = counts[counts > 0]
    if len(counts) < 2:
        raise ValueError("Zipf's law needs two or more concepts that occur")
    ranks = np.arange(1, len(counts) + 1)
    log_ranks, log_counts = np.log(ranks), np.log(counts)

    def line(decay: float) -> tuple[float, float]:
        return _line(log_ranks, log_counts, np.exp(-decay * ranks))

    def miss(decay: float) -> float:
        return line(decay)[0] + 1

    if decay is not None:
        check_number("decay", decay, 0, MOST_DECAY)
        return Zipf(*line(decay), decay, counts)
    tried = np.append(0, np.geomspace(0.01 / len(counts), MOST_DECAY, DECAYS_TRIED))
    misses = np.array([miss(decay) for decay in tried])
    if np.ptp(misses) < EXACT_SLOPE:
        decay = 0.0
    elif (crossings := np.flatnonzero(misses[:-1] * misses[1:] <= 0)).size:
        decay = brentq(miss, tried[crossings[0]], tried[crossings[0] + 1])
    else:
        nearest = int(np.argmin(abs(misses)))
        around = tried[max(0, nearest - 1)], tried[min(nearest + 1, DECAYS_TRIED)]
        between = minimize_scalar(lambda decay: abs(miss(decay)), bounds=around).x
        decay = float(min(tried[nearest], between, key=lambda decay: abs(miss(decay))))
    if abs(miss(decay)) > NEAR_SLOPE:
        warn(
            f"these frequencies do not follow Zipf's law (the slope nearest -1 is "
            f"{line(decay)[0]:.2f}), so the vocabulary size means little"
        )
    return Zipf(*line(decay), decay, counts)


def _amounts(name: str, given: ArrayLike) -> Matrix:
    values = np.asarray(given, float)
    if values.ndim != 1:
        raise ValueError(f"{name} must be a list of numbers, not of shape {values.shape}")
    if (wrong := np.flatnonzero(~np.isfinite(values) | (values < 0))).size:
        raise ValueError(f"{name}[{wrong[0]}] is {values[wrong[0]]:g}; use a number from 0 up")
    return values


def _line(x: Matrix, y: Matrix, weights: Matrix) -> tuple[float, float]:
    """Weighted least squares. The slope of equal values is exactly 0, which `polyfit` misses."""
    shares = weights / weights.sum()
    offsets = x - shares @ x
    slope = (shares * offsets) @ (y - y[0]) / (shares @ offsets**2)
    return float(slope), float(shares @ (y - slope * x))
