"""Small statistics that a Refiner is fitted with."""

from typing import Any

import numpy as np

from cdmcf._core.arrays import Indices, Matrix
from cdmcf.data.columns import observed_mean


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


def choose_sources(merit: Matrix, most: int) -> Indices:
    """The concepts of most merit, among those that have any, in the order of their columns."""
    best = np.argsort(-merit, kind="stable")[:most]
    return np.sort(best[merit[best] > 0])


def without_self(links: Matrix, sources: Indices) -> Matrix:
    """Zero, in place, each source's link to itself in a matrix of sources x concepts."""
    links[np.arange(len(sources)), sources] = 0
    return links


def regression(gram: Matrix, products: Matrix, sources: Indices, ridge: float) -> Matrix:
    """Sources x concepts: the ridge regression of each concept on the sources other than itself."""
    inverse: Matrix = np.linalg.inv(gram + ridge * np.eye(len(sources))).astype(np.float32)
    weights: Matrix = inverse @ products
    # Taking a source out of its own regression moves the other weights along the inverse.
    weights[:, sources] -= inverse * (np.diag(weights[:, sources]) / np.diag(inverse))
    return without_self(weights, sources)
