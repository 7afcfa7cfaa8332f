"""Made-up labels and detectors, for demonstrations and studies."""

from bisect import bisect_left
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, logit, ndtri

from cdmcf._core.arrays import Matrix
from cdmcf._core.errors import check_number, find_names, some_of, warn
from cdmcf.data import tables
from cdmcf.data.tables import Container, Lengths, Table

__all__ = ["break_even", "concept_labels", "detector_scores"]

type RandomState = int | np.random.Generator | None

LOGIT_NOISE = 0.5


def concept_labels(
    n_videos: int = 60, n_steps: int = 100, n_concepts: int = 20, random_state: RandomState = None
) -> tuple[NDArray[np.int8], NDArray[np.int64]]:
    """Labels that last and go together, as slowly changing scenes make them.

    Parameters
    ----------
    n_videos, n_steps, n_concepts : int
        The size: each video has `n_steps`. Later concepts are rarer.
    random_state : int or numpy.random.Generator, optional
        The same seed gives the same result.

    Returns
    -------
    labels : numpy.ndarray of int8
        Steps x concepts, 1 or 0.
    groups : numpy.ndarray of int64
        Each row's video.

    Examples
    --------
    >>> import cdmcf
    >>> labels, videos = cdmcf.simulate.concept_labels(2, 3, 4, random_state=0)
    >>> labels.shape, videos.tolist()
    ((6, 4), [0, 0, 0, 1, 1, 1])
    """
    for name, count in ("n_videos", n_videos), ("n_steps", n_steps), ("n_concepts", n_concepts):
        check_number(name, count, 1, np.inf, whole=True)
    rng = np.random.default_rng(random_state)
    n_scenes, memory = -(-n_concepts // 4), 0.95
    causes = rng.standard_normal((n_videos, n_steps, n_scenes + n_concepts), np.float32)
    for step in range(1, n_steps):
        causes[:, step] = memory * causes[:, step - 1] + np.sqrt(1 - memory**2) * causes[:, step]
    columns = np.arange(n_concepts)
    strength = 0.8 * causes[..., columns % n_scenes] + 0.6 * causes[..., n_scenes:]
    labels = strength.reshape(-1, n_concepts) > -ndtri(0.3 / np.sqrt(1 + columns))
    return labels.view(np.int8), np.repeat(np.arange(n_videos), n_steps)


def detector_scores[SameContainer: Container](
    labels: SameContainer,
    average_precision: ArrayLike = 0.3,
    random_state: RandomState = None,
    *,
    lengths: Lengths = None,
) -> SameContainer:
    """Probabilities that rank `labels` with about the given average precision.

    As in section 5.4.2 of Weng and Chuang: logits of +1 and -1 get noise that keeps their sign,
    positives swap logits with negatives until the AP is reached, and Platt's method makes them
    probabilities. No concept falls below chance. A step whose label is unknown gets the score of
    a random labelled step. The errors are independent, so they flatter every method.

    Parameters
    ----------
    labels : array, tensor, data frame or list of them
        Steps x concepts: 1, 0, or -1 or NaN for unknown.
    average_precision : float or array-like
        One value, or one for each concept. A Series goes by name.
    random_state : int or numpy.random.Generator, optional
        The same seed gives the same result.
    lengths : array-like of int, optional
        Each video's number of steps in a padded batch.

    Returns
    -------
    same type as labels
        The scores.

    Examples
    --------
    >>> import cdmcf
    >>> labels, _ = cdmcf.simulate.concept_labels(random_state=0)
    >>> scores = cdmcf.simulate.detector_scores(labels, 0.6, random_state=0)
    >>> round(cdmcf.metrics.mean_average_precision(labels, scores), 1)
    0.6
    """
    table = tables.as_labels(labels, lengths=lengths)
    targets = _per_concept("average_precision", average_precision, table)
    rng = np.random.default_rng(random_state)
    scores = np.full(table.values.shape, np.nan)
    for column, (truth, target) in enumerate(zip(table.values.T, targets, strict=True)):
        known = truth >= 0
        if known.any():
            present = truth[known] > 0
            found = _platt(_logits(present, target, rng), present)
            scores[known, column] = found
            scores[~known, column] = rng.choice(found, len(truth) - len(found))
    return table.like(scores)


def break_even[SameContainer: Container](
    labels: SameContainer,
    precision: ArrayLike = 0.2,
    random_state: RandomState = None,
    *,
    lengths: Lengths = None,
) -> SameContainer:
    """Noisy labels whose precision and recall both are `precision`.

    As in section 2.2 of Hauptmann, Yan and Lin: random positives trade places with as many random
    negatives. Unknown labels stay unknown.

    Parameters
    ----------
    labels : array, tensor, data frame or list of them
        Steps x concepts: 1, 0, or -1 or NaN for unknown.
    precision : float or array-like
        One value, or one for each concept. A Series goes by name.
    random_state : int or numpy.random.Generator, optional
        The same seed gives the same result.
    lengths : array-like of int, optional
        Each video's number of steps in a padded batch.

    Returns
    -------
    same type as labels
        The noisy labels.

    Examples
    --------
    >>> import cdmcf
    >>> labels, _ = cdmcf.simulate.concept_labels(random_state=0)
    >>> noisy = cdmcf.simulate.break_even(labels, 0.5, random_state=0)
    >>> round(float(labels[noisy == 1].mean()), 2)
    0.5
    """
    table = tables.as_labels(labels, lengths=lengths)
    targets = _per_concept("precision", precision, table)
    rng = np.random.default_rng(random_state)
    noisy, too_common = table.values.copy(), []
    for column, (truth, target) in enumerate(zip(table.values.T.copy(), targets, strict=True)):
        positives, negatives = np.flatnonzero(truth > 0), np.flatnonzero(truth == 0)
        swaps = len(positives) - round(target * len(positives))
        if swaps > len(negatives):
            too_common.append(table.names[column] if table.names else f"column {column}")
            swaps = len(negatives)
        noisy[rng.choice(positives, swaps, replace=False), column] = 0
        noisy[rng.choice(negatives, swaps, replace=False), column] = 1
    if too_common:
        warn(f"too few negatives to bring the precision of {some_of(too_common)} that low")
    return table.like(noisy)


def _per_concept(name: str, shares: Any, table: Table) -> Matrix:
    if hasattr(shares, "reindex") and table.names:  # a Series, which goes by name
        shares = np.asarray(shares)[
            find_names(table.names, list(map(str, shares.index)), f"{name} entry")
        ]
    given, n_concepts = np.asarray(shares, float), table.values.shape[1]
    if given.shape not in ((), (1,), (n_concepts,)):
        raise ValueError(f"{name} must be one number, or one for each of {n_concepts} concepts")
    for share in given.flat:
        check_number(name, float(share), 0, 1)
    return np.broadcast_to(given, n_concepts)


def _logits(present: Matrix, target: float, rng: np.random.Generator) -> Matrix:
    logits = np.where(present, 1, -1) * abs(rng.normal(1, LOGIT_NOISE, len(present)))
    positives, negatives = (rng.permutation(np.flatnonzero(side)) for side in (present, ~present))
    if not len(positives):
        return logits
    ranks = np.empty(len(logits))
    ranks[np.argsort(-logits)] = np.arange(1, len(logits) + 1)

    def precision_after(swaps: int) -> float:
        held = np.sort(ranks[np.concatenate((positives[swaps:], negatives[:swaps]))])
        return float(np.mean(np.arange(1, len(held) + 1) / held))

    chance = len(positives) * len(negatives) // len(logits)
    swaps = bisect_left(range(chance), True, key=lambda count: precision_after(count) <= target)
    swaps = min(swaps, max(0, swaps - 1), key=lambda count: abs(precision_after(count) - target))
    down, up = positives[:swaps], negatives[:swaps]
    logits[down], logits[up] = logits[up], logits[down]
    return logits


def _platt(logits: Matrix, present: Matrix) -> Matrix:
    """A rising sigmoid of the logits, fitted by Newton's method to Platt's softened labels."""
    n_positives = np.count_nonzero(present)
    goals = np.where(present, 1 - 1 / (n_positives + 2), 1 / (len(present) - n_positives + 2))
    inputs = np.stack((logits, np.ones_like(logits)))
    line = np.array([0.0, logit(goals.mean())])
    for _ in range(50):
        fitted = expit(line @ inputs)
        curvature = (inputs * (fitted * (1 - fitted))) @ inputs.T + 1e-6 * np.eye(2)
        step = np.linalg.solve(curvature, inputs @ (goals - fitted))
        line += step / max(1, abs(step).max())
        if abs(step).max() < 1e-4:
            break
    return expit(max(line[0], 1e-3) * logits + line[1])
