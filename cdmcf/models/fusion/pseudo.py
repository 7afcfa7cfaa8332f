"""Labels guessed from the scores themselves (equations 2 to 8)."""

from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import NDArray
lazy from scipy.special import expit

from cdmcf._core import native, parallel
from cdmcf._core.arrays import SCALES, Matrix, Scale
from cdmcf._core.errors import check_choice, check_number
from cdmcf.data import tables
from cdmcf.data.tables import Container, Lengths

type PseudoRule = Literal["discriminant", "naive", "top-k"]


def pseudo_labels[SameContainer: Container](
    scores: SameContainer,
    *,
    lengths: Lengths = None,
    rule: PseudoRule = "discriminant",
    k: int | None = None,
    scale: Scale = "probability",
) -> SameContainer:
    """Guess labels from the scores themselves (equations 2 to 8).

    Parameters
    ----------
    scores : array, tensor, data frame or list of them
        Steps x concepts.
    lengths : array-like, optional
        The steps of each video in a padded batch.
    rule : {"discriminant", "naive", "top-k"}, default "discriminant"
        The paper's rule fits a Gaussian to each class, and cuts where their posteriors cross.
        "naive" cuts at 0.5. "top-k" takes at most `k` steps a concept: those that score above the
        next one, so that row order never breaks a tie.
    k : int, optional
        The number of steps for "top-k".
    scale : {"probability", "logit"}, default "probability"
        "logit" for scores that are not probabilities.

    Returns
    -------
    the same type as `scores`
        1 where a score passes its concept's threshold, 0 where not, and -1 where it is NaN.

    Examples
    --------
    >>> import cdmcf, numpy as np
    >>> cdmcf.pseudo_labels(np.array([[0.1], [0.9], [np.nan], [0.2], [0.8]])).ravel().tolist()
    [0, 1, -1, 0, 1]
    """
    check_choice("rule", rule, ("discriminant", "naive", "top-k"))
    check_choice("scale", scale, SCALES)
    if (rule == "top-k") != (k is not None):
        raise ValueError("k goes with rule='top-k': pass both or neither")
    table = tables.as_scores(scores, scale, lengths=lengths)
    if k is not None:
        check_number("k", k, 1, np.inf, whole=True)
        return table.like(_above(table.values, _next_after_top(table.values, k)))
    values = probabilities(table.values, scale)
    return table.like(_above(values, 0.5) if rule == "naive" else discriminant_labels(values))


def probabilities(values: Matrix, scale: str) -> Matrix:
    if scale == "probability":
        return values
    return expit(values)


def discriminant_labels(values: Matrix) -> NDArray[np.int8]:
    thresholds = np.empty(values.shape[1])
    find = partial(native.pseudo_thresholds, values, thresholds)
    parallel.run_one(find, cells=values.size, title="making pseudo-labels")
    return _above(values, thresholds)


def _next_after_top(values: Matrix, k: int) -> Matrix:
    if k >= len(values):
        return np.full(values.shape[1], -np.inf)
    # Negated, so that NaN sorts behind the lowest score.
    found = np.array([-np.partition(-column, k)[k] for column in values.T])
    return np.where(np.isnan(found), -np.inf, found)


def _above(values: Matrix, thresholds: Matrix | float) -> NDArray[np.int8]:
    labels = (values > thresholds).view(np.int8)
    labels -= np.isnan(values)
    return labels
