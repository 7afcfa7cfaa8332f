"""AP and thresholds, against scikit-learn and brute force."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import average_precision_score

from cdmcf import metrics

KINDS = {
    "uniform": lambda rng, shape, info: rng.random(shape),
    "ties": lambda rng, shape, info: rng.integers(-2, 3, shape) / 4,
    "constant": lambda rng, shape, info: np.full(shape, 0.5),
    "negative": lambda rng, shape, info: -rng.exponential(30, shape),
    "sparse": lambda rng, shape, info: rng.random(shape) * (rng.random(shape) < 0.05),
    "one bit apart": lambda rng, shape, info: 1 - rng.integers(0, 50, shape) * float(info.epsneg),
    "every size": lambda rng, shape, info: (
        rng.choice([-1, 1], shape) * 2.0 ** rng.uniform(info.minexp - 20, info.maxexp - 1, shape)
    ),
    "infinite": lambda rng, shape, info: rng.choice([-np.inf, -1, 0, info.max, np.inf], shape),
    "limits": lambda rng, shape, info: rng.choice(
        [info.min, -info.smallest_subnormal, -0.0, 0.0, info.smallest_subnormal, info.max], shape
    ),
}


def reference_precision(labels, scores):
    known = labels >= 0
    if not (labels > 0).any():
        return np.nan
    ranks = np.unique(np.where(np.isnan(scores), -np.inf, scores)[known], return_inverse=True)[1]
    return average_precision_score(labels[known], ranks.astype(np.float64))


def random_labels(rng, shape):
    labels = (rng.random(shape) < np.linspace(0, 1, shape[1]) ** 2).astype(np.int8)
    return np.where(rng.random(shape) < 0.1, -1, labels)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", KINDS)
def test_average_precision_agrees_with_scikit_learn(kind, dtype, isa):
    rng = np.random.default_rng(0)
    for shape, missing in ((1, 3), 0), ((9, 6), 0.3), ((300, 35), 0), ((3000, 5), 0.1):
        scores = KINDS[kind](rng, shape, np.finfo(dtype)).astype(dtype)
        scores[rng.random(shape) < missing] = np.nan
        labels = random_labels(rng, shape)
        expected = list(map(reference_precision, labels.T, scores.T, strict=True))
        assert_allclose(metrics.average_precision(labels, scores), expected, rtol=1e-12)


def test_threads_change_no_precision(large_world):
    one, two = (
        metrics.average_precision(large_world.labels, large_world.scores, n_jobs=n) for n in (1, 2)
    )
    assert_array_equal(one, two)


@pytest.mark.parametrize("labels", [[1, 0], [0, 1]])
def test_a_tie_scores_a_half_in_either_order(labels):
    assert metrics.average_precision(labels, [0.5, 0.5]) == 0.5


def test_a_concept_with_no_positive_is_left_out_of_the_mean():
    scores = pd.DataFrame({"A": [0.9, 0.1], "B": [0.3, 0.2]})
    labels = pd.DataFrame({"B": [0, 0], "A": [1, 0]})
    assert_array_equal(metrics.average_precision(labels, scores)[["A", "B"]], [1, np.nan])
    assert metrics.mean_average_precision(labels, scores) == 1
    with pytest.raises(ValueError, match="no scored concept has a positive"):
        metrics.mean_average_precision(labels * 0, scores)


def test_large_logits_keep_their_order():
    assert metrics.average_precision([0, 1, 0], [20, 60, 45]) == 1


def test_frames_are_joined_by_id_and_name(world):
    labels = world.frame(world.labels).sample(frac=1, random_state=0).iloc[:, ::-1]
    found = metrics.average_precision(labels, world.frame(world.scores))
    assert_array_equal(found, metrics.average_precision(world.labels, world.scores))


def counts_at(labels, scores, cut):
    flagged = scores >= cut
    return np.sum(flagged & (labels > 0)), np.sum(flagged & (labels >= 0))


@pytest.mark.parametrize("kind", ["uniform", "ties", "negative", "sparse"])
def test_thresholds_are_the_best_of_all_cuts(kind):
    rng = np.random.default_rng(1)
    scores = KINDS[kind](rng, (60, 25), None)
    scores[rng.random(scores.shape) < 0.1] = np.nan
    labels = random_labels(rng, scores.shape)
    by_f1, by_precision = (
        metrics.best_thresholds(labels, scores, precision=p) for p in (None, 0.6)
    )
    for truth, column, *cuts in zip(labels.T, scores.T, by_f1, by_precision, strict=True):
        if np.isnan(column[truth > 0]).all():
            assert np.isnan(cuts).all()
            continue
        options = [counts_at(truth, column, cut) for cut in column]
        hits, flagged = counts_at(truth, column, cuts[0])
        positives = np.sum(truth > 0)
        assert hits / (flagged + positives) == max(h / (f + positives) for h, f in options)
        reached = [h for h, f in options if h and h / f >= 0.6]
        hits, flagged = counts_at(truth, column, cuts[1])
        assert hits == max(reached, default=0)
        assert hits / flagged >= 0.6 if reached else cuts[1] == np.inf


def test_two_series_are_joined_by_their_index():
    scores, labels = pd.Series([0.9, 0.1, 0.2], list("xyz")), pd.Series([0, 0, 1], list("zyx"))
    assert metrics.average_precision(labels, scores) == 1
