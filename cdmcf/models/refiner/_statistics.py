"""Small statistics that a Refiner is fitted with."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from cdmcf._core.arrays import Indices, Matrix
from cdmcf.data.columns import observed_mean

MOST_SOURCES = 512  # concepts that others may draw on; beyond it, work grows only linearly


def expit(logits: Any) -> Any:
    # SciPy's is several times slower than NumPy's vectorised exp.
    work = np.maximum(logits, -80.0)
    np.exp(np.negative(work, out=work), out=work)
    work += 1
    return np.reciprocal(work, out=work)


def logit(p: Matrix) -> Matrix:
    p = p.clip(1e-300, 1 - 1e-16)
    return np.log(p / (1 - p))


def evenly(count: int, most: int) -> Indices:
    """At most `most` evenly spaced positions among `count`."""
    if count <= most:
        return np.arange(count)
    return ((np.arange(most) + 0.5) * count / most).astype(np.int64)


def centred(values: Matrix) -> Matrix:
    """Each column less its mean, with 0 in place of NaN."""
    deviations = values - observed_mean(values).astype(values.dtype)
    deviations[np.isnan(deviations)] = 0
    return deviations


def squared_lengths(values: Matrix) -> Matrix:
    """Each column's sum of squares."""
    return np.einsum("tc,tc->c", values, values)


def choose_sources(merit: Matrix, most: int = MOST_SOURCES) -> Indices:
    """The concepts of most merit, among those that have any, in the order of their columns."""
    best = np.argsort(-merit, kind="stable")[:most]
    return np.sort(best[merit[best] > 0])


def without_self(links: Matrix, sources: Indices) -> Matrix:
    """Zero, in place, each source's link to itself in a matrix of sources x concepts."""
    links[np.arange(len(sources)), sources] = 0
    return links


def correlation(pieces: Iterable[Matrix], sources: Indices) -> Matrix:
    """Sources x concepts, from deviations that come some rows at a time.

    A constant column correlates with nothing.
    """
    products: Any = 0
    squares: Any = 0
    for deviations in pieces:
        # NumPy halves the work of multiplying an array by itself.
        whole = len(sources) == deviations.shape[1]
        products += (deviations if whole else deviations.take(sources, axis=1)).T @ deviations
        squares += squared_lengths(deviations)
    lengths = np.sqrt(squares) + 1e-15
    return without_self(products / lengths / lengths[sources, None], sources)
