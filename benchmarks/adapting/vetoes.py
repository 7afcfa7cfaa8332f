"""Fits the vetoes, which damp all of a concept's terms alike where they would do harm."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

DAMPINGS = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, 9])  # logs of the factors at which AP is measured
FIRST_INTERCEPT = -5
LARGE_LOSS = 0.04
SOFTNESS = 0.001  # in AP, of the bend between a gain and a loss


def interpolate(curves: np.ndarray, dampings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each task's gain at its damping, and the slope there."""
    dampings = dampings.clip(0, DAMPINGS[-1] - 1e-6)
    tasks, below = np.arange(len(curves)), DAMPINGS.searchsorted(dampings, "right") - 1
    slopes = (curves[tasks, below + 1] - curves[tasks, below]) / np.diff(DAMPINGS)[below]
    return curves[tasks, below] + slopes * (dampings - DAMPINGS[below]), slopes


def fit_vetoes(
    curves: np.ndarray,
    statistics: np.ndarray,
    tables: np.ndarray,
    stakes: np.ndarray,
    start: np.ndarray,
    shrink: float,
) -> np.ndarray:
    """Vetoes x statistics, of which the first is the intercept.

    `curves` is tasks x DAMPINGS of gains, and `tables` has each task's table. `stakes` is 2 x
    tables: the weights of a gain and of a loss. `start` is NaN for a statistic that a veto lacks.
    """
    free, sizes = ~np.isnan(start), np.bincount(tables)
    free[:, 0] = True
    point = np.nan_to_num(start)
    point[:, 0] = FIRST_INTERCEPT
    # A table that loses much counts by the share of its loss that is left, lest it rule the fit.
    undamped = np.bincount(tables, curves[:, 0]) / sizes
    aversion = (stakes[1] - stakes[0]) / (1 + (-undamped / LARGE_LOSS).clip(0))

    def cost(numbers: np.ndarray) -> tuple[float, np.ndarray]:
        point[free] = numbers
        lines, slopes = statistics @ point.T, point * (np.arange(point.shape[1]) > 0)
        gains, rises = interpolate(curves, np.logaddexp(0, lines).sum(axis=1))
        gains = np.bincount(tables, gains) / sizes
        worth = stakes[0] @ gains - SOFTNESS * aversion @ np.logaddexp(0, -gains / SOFTNESS)
        pulls = ((stakes[0] + aversion * expit(-gains / SOFTNESS)) / sizes)[tables] * rises
        gradient = 2 * shrink * slopes - (pulls[:, None] * expit(lines)).T @ statistics
        return 100 * (shrink * (slopes**2).sum() - worth), 100 * gradient[free]  # in points

    point[free] = minimize(cost, point[free], jac=True, method="L-BFGS-B").x
    return point
