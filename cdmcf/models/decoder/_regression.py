"""The chance that a candidate is an event: logistic regression, shared and then by concept."""

import numpy as np

from cdmcf._core.arrays import Indices, Matrix

SHARED_L2, OWN_L2, OWN_BIAS_L2 = 20.0, 100.0, 3.0  # penalties, on standardised features
SHARED_ROWS, OWN_ROWS = 8000, 2000
LEAST_VARIANCE = 0.02
MOST_STEPS, SETTLED = 12, 0.1  # of Newton's method, and the change in logits at which it stops


def expit(logits: Matrix) -> Matrix:
    return 0.5 + 0.5 * np.tanh(0.5 * logits)


def fit_logistic(
    rows: Matrix, found: Matrix, weights: Matrix, prior: Matrix, penalties: Matrix
) -> Matrix:
    """The coefficients, with an L2 penalty on each one's distance from `prior`."""
    point = prior.copy()
    for _ in range(MOST_STEPS):
        chances = expit(rows @ point)
        slope = (weights * (chances - found)) @ rows + penalties * (point - prior)
        curvature = (rows.T * (weights * chances * (1 - chances))) @ rows + np.diag(penalties)
        step = np.linalg.solve(curvature, slope)
        size = np.sqrt(np.mean((rows @ step) ** 2))
        point -= step / max(1, size / 2)  # a full step can overshoot from far away
        if size < SETTLED:
            break
    return point


def thinned(found: Matrix, weights: Matrix, wanted: int) -> tuple[Indices, Matrix]:
    """About `wanted` rows, half of them found if there are so many, weighted to stand for all."""
    kinds = (found > 0).astype(np.intp)
    chances = np.minimum(1, weights * (wanted / 2) / np.bincount(kinds, weights, 2)[kinds])
    if len(found) <= wanted:
        chances[:] = 1
    kept = np.flatnonzero(np.diff(np.floor(np.cumsum(chances)), prepend=0))
    return kept, weights[kept] / chances[kept]


def with_ones(features: Matrix) -> Matrix:
    return np.column_stack((np.ones(len(features)), features))


def fit_weights(features: Matrix, found: Matrix, columns: Indices, priors: Matrix) -> Matrix:
    """Each concept's bias and weights. `priors` has the same in each row."""
    if not len(found):
        return priors
    counts = np.bincount(columns, minlength=len(priors))
    shares = counts[columns] ** -0.5  # rare concepts count for more, as they do in a mean F1
    kept, weights = thinned(found, shares / shares.mean(), SHARED_ROWS)
    rows = with_ones(features[kept])
    # Centred, so that the bias is free to take up a shift in the scores.
    centre, variances = np.append(0, rows.mean(axis=0)[1:]), rows.var(axis=0) + LEAST_VARIANCE
    prior = np.append(priors[0, 0] + priors[0] @ centre, priors[0, 1:])
    shared = fit_logistic(rows - centre, found[kept], weights, prior, SHARED_L2 * variances)

    fitted = np.tile(shared, (len(priors), 1))
    penalties = np.append(OWN_BIAS_L2, OWN_L2 * variances[1:])
    order = np.argsort(columns.astype(np.min_scalar_type(len(priors))), kind="stable")
    for column, own in enumerate(np.split(order, np.cumsum(counts)[:-1])):
        if len(own) and len(own) < len(found):
            kept, weights = thinned(found[own], np.ones(len(own)), OWN_ROWS)
            rows = with_ones(features[own[kept]]) - centre
            fitted[column] = fit_logistic(rows, found[own[kept]], weights, shared, penalties)
    fitted[:, 0] -= fitted @ centre
    return fitted
