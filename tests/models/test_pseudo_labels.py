import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.special import logit
from scipy.stats import norm

import cdmcf


def boundary_by_search(scores):
    """Where the positive posterior overtakes the negative, on a fine grid."""
    grid = np.linspace(0, 1, 200_001)
    posteriors = []
    for weights in (1 - scores, scores):
        mean = np.average(scores, weights=weights)
        spread = np.sqrt(np.average((scores - mean) ** 2, weights=weights))
        posteriors.append(np.log(weights.sum()) + norm.logpdf(grid, mean, spread))
    wins = posteriors[1] > posteriors[0]
    return grid[1:][wins[1:] & ~wins[:-1]].min(initial=np.inf)


@pytest.mark.parametrize("seed", range(4))
def test_the_boundary_is_where_the_posteriors_cross(seed):
    rng = np.random.default_rng(seed)
    scores = rng.beta(*rng.uniform(0.1, 5, (2, 12)), (300, 12)).clip(1e-9, 1 - 1e-9)
    expected = scores > [boundary_by_search(column) for column in scores.T]
    assert expected.any()
    assert_array_equal(cdmcf.pseudo_labels(scores), expected)
    assert_array_equal(cdmcf.pseudo_labels(logit(scores), scale="logit"), expected)


def test_equal_variances_give_the_linear_root():
    assert cdmcf.pseudo_labels([[0.25], [0.75]]).ravel().tolist() == [0, 1]


def test_no_variance_gives_no_positive_and_nan_is_unknown():
    scores = np.array([[0, 0.7, 1, np.nan], [0, 0.7, 0, np.nan]])
    assert cdmcf.pseudo_labels(scores).tolist() == [[0, 0, 0, -1]] * 2


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"rule": "naive"}, [1, 0, -1, 0, 0]),
        ({"rule": "top-k", "k": 2}, [1, 1, -1, 0, 0]),
        ({"rule": "top-k", "k": 3}, [1, 1, -1, 0, 0]),
        ({"rule": "top-k", "k": 4}, [1, 1, -1, 1, 1]),
        ({"rule": "top-k", "k": 9}, [1, 1, -1, 1, 1]),
    ],
)
def test_the_simple_rules(options, expected):
    scores = np.array([[0.9, 0.4, np.nan, 0.1, 0.1]]).T
    assert cdmcf.pseudo_labels(scores, **options).ravel().tolist() == expected
