"""Made-up labels and detectors, for demonstrations and studies."""

from bisect import bisect_left
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, logit, ndtri

from cdmcf._core.arrays import Matrix
from cdmcf._core.errors import check_number, find_names, some_of, warn
from cdmcf.data import tables
from cdmcf.data.tables import Data, Table

RandomState = int | np.random.Generator | None

MARGIN_NOISE = 0.5


def concept_labels(
    n_videos: int = 60, n_steps: int = 100, n_concepts: int = 20, random_state: RandomState = None
) -> tuple[NDArray[np.int8], NDArray[np.int64]]:
    """Labels that last and go together, as slowly changing scenes make them, and their groups."""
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


def detector_scores(
    labels: Data, average_precision: ArrayLike = 0.3, random_state: RandomState = None
) -> Any:
    """Probabilities that rank `labels` with about the given AP, one value or one a concept.

    As in section 5.4.2 of Weng and Chuang: margins of +1 and -1 get noise that keeps their sign,
    positives swap margins with negatives until the AP is reached, and Platt's method makes them
    probabilities. No concept falls below chance. A step whose label is unknown gets the score of
    a random labelled step.
    """
    table = tables.as_labels(labels)
    targets = _per_concept("average_precision", average_precision, table)
    rng = np.random.default_rng(random_state)
    scores = np.full(table.values.shape, np.nan)
    for column, (truth, target) in enumerate(zip(table.values.T, targets, strict=True)):
        known = truth >= 0
        if known.any():
            present = truth[known] > 0
            found = _platt(_margins(present, target, rng), present)
            scores[known, column] = found
            scores[~known, column] = rng.choice(found, len(truth) - len(found))
    return table.like(scores)


def break_even(labels: Data, precision: ArrayLike = 0.2, random_state: RandomState = None) -> Any:
    """Noisy labels whose precision and recall both are `precision`, one value or one a concept.

    As in section 2.2 of Hauptmann, Yan and Lin: random positives trade places with as many random
    negatives. Unknown labels stay unknown.
    """
    table = tables.as_labels(labels)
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


def _margins(present: Matrix, target: float, rng: np.random.Generator) -> Matrix:
    margins = np.where(present, 1, -1) * abs(rng.normal(1, MARGIN_NOISE, len(present)))
    positives, negatives = (rng.permutation(np.flatnonzero(side)) for side in (present, ~present))
    if not len(positives):
        return margins
    ranks = np.empty(len(margins))
    ranks[np.argsort(-margins)] = np.arange(1, len(margins) + 1)

    def precision_after(swaps: int) -> float:
        held = np.sort(ranks[np.concatenate((positives[swaps:], negatives[:swaps]))])
        return float(np.mean(np.arange(1, len(held) + 1) / held))

    chance = len(positives) * len(negatives) // len(margins)
    swaps = bisect_left(range(chance), True, key=lambda count: precision_after(count) <= target)
    swaps = min(swaps, max(0, swaps - 1), key=lambda count: abs(precision_after(count) - target))
    down, up = positives[:swaps], negatives[:swaps]
    margins[down], margins[up] = margins[up], margins[down]
    return margins


def _platt(margins: Matrix, present: Matrix) -> Matrix:
    """A rising sigmoid of the margins, fitted by Newton's method to Platt's softened labels."""
    n_positives = np.count_nonzero(present)
    goals = np.where(present, 1 - 1 / (n_positives + 2), 1 / (len(present) - n_positives + 2))
    inputs = np.stack((margins, np.ones_like(margins)))
    line = np.array([0.0, logit(goals.mean())])
    for _ in range(50):
        fitted = expit(line @ inputs)
        curvature = (inputs * (fitted * (1 - fitted))) @ inputs.T + 1e-6 * np.eye(2)
        step = np.linalg.solve(curvature, inputs @ (goals - fitted))
        line += step / max(1, abs(step).max())
        if abs(step).max() < 1e-4:
            break
    return expit(max(line[0], 1e-3) * margins + line[1])
