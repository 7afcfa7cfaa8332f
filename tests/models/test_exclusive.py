"""Telling whether each step has one class."""

import numpy as np
import pytest
from scipy.special import logit

import cdmcf

RNG = np.random.default_rng(0)
ONE_HOT = np.eye(4, dtype=np.int8)[RNG.integers(4, size=40).repeat(5)]
SIGMOIDS = 0.4 * ONE_HOT + 0.5 * RNG.random(ONE_HOT.shape)
SOFTMAX = SIGMOIDS / SIGMOIDS.sum(axis=1, keepdims=True)
MISSED = np.arange(200)[:, None] % 7 == 0
GROUPS = np.arange(200) // 25


@pytest.mark.parametrize(
    ("option", "scores", "labels", "expected"),
    [
        ("auto", SIGMOIDS, ONE_HOT, True),
        ("auto", None, np.where(MISSED, -1, ONE_HOT), True),
        ("auto", SOFTMAX, ONE_HOT | ONE_HOT[::-1], False),
        ("auto", None, ONE_HOT * [0, 1, 1, 1], False),
        ("auto", np.where(MISSED, np.nan, SOFTMAX.round(2)), None, True),
        ("auto", SIGMOIDS, None, False),
        (False, SOFTMAX, ONE_HOT, False),
        (True, SIGMOIDS, None, True),
    ],
)
def test_it_is_resolved_at_fit_and_saved(option, scores, labels, expected, tmp_path):
    model = cdmcf.Refiner(exclusive=option).fit(scores, labels, groups=GROUPS)
    if labels is None:
        model.adapt(scores, groups=GROUPS)
    model.save(tmp_path / "m")
    assert model.exclusive_ is expected
    assert cdmcf.load(tmp_path / "m").exclusive_ is expected


def test_logits_are_summed_as_probabilities():
    model = cdmcf.Refiner(scale="logit").fit(logit(SOFTMAX), groups=GROUPS)
    assert model.adapt(logit(SOFTMAX), groups=GROUPS).exclusive_


def test_another_value_is_refused():
    with pytest.raises(ValueError, match="exclusive must be"):
        cdmcf.Refiner(exclusive="yes").fit(SOFTMAX, groups=GROUPS)
