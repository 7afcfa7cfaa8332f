"""The C kernels against their plain twins."""

from pathlib import Path

import numpy as np
import pytest
import refiner_twins
from conftest import noisy_world, one_class_world
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logit

import cdmcf
from cdmcf.models.refiner.weights import read_features

WORLDS = {"concepts": noisy_world(0, n_videos=20, n_concepts=19), "classes": one_class_world(0)}


def fitted(given, world, delay):
    labels = None if given == "nothing" else world.labels
    model = cdmcf.Refiner(delay=delay)
    model.fit(None if given == "labels" else world.scores, labels, groups=world.groups)
    return model.adapt(world.scores, groups=world.groups)


def awkward(scores):
    scores = scores.copy()
    scores[::5, 2], scores[:, 3], scores[-1, :2] = np.nan, np.nan, (0, 1)
    return scores


@pytest.mark.parametrize("world", WORLDS)
@pytest.mark.parametrize(("delay", "n_steps"), [(None, 1), (None, 70), (0, 40), (3, 70), (33, 140)])
def test_every_feature_equals_the_twins(isa, world, delay, n_steps):
    model = fitted("labels", WORLDS[world], delay)._model
    scores = awkward(WORLDS[world].scores[:n_steps])
    cells = np.indices(scores.shape).reshape(2, -1)
    found, _ = read_features(model, scores, np.array([0, n_steps]), *cells, n_jobs=1)
    expected = refiner_twins.features(model, scores)
    for k, feature in enumerate(expected):
        clear = abs(feature.ravel()) < 9  # beyond, float32 cannot tell a probability from 1
        assert_allclose(found[clear, k], feature.ravel()[clear], atol=3e-3, err_msg=f"feature {k}")


@pytest.mark.parametrize("world", WORLDS)
@pytest.mark.parametrize("given", ["nothing", "labels", "both"])
@pytest.mark.parametrize("delay", [None, 2])
def test_results_equal_the_twins(isa, world, given, delay):
    model, scores = fitted(given, WORLDS[world], delay), awkward(WORLDS[world].scores[:75])
    found = model.transform(scores, groups="single")
    expected = refiner_twins.refined(model._model, scores)
    assert_allclose(found, expected, atol=2e-3)
    assert np.median(abs(found - expected)) < 1e-6


@pytest.mark.parametrize("world", WORLDS)
@pytest.mark.parametrize("given", ["nothing", "labels", "both"])
@pytest.mark.parametrize("delay", [0, 5])
def test_a_result_depends_on_exactly_the_delay(world, given, delay):
    model, scores = fitted(given, WORLDS[world], delay), awkward(WORLDS[world].scores[:90])
    whole, cut = (model.transform(s, groups="single") for s in (scores, scores[:50]))
    assert_array_equal(whole[: 50 - delay], cut[: 50 - delay])
    assert not delay or (whole[50 - delay] != cut[50 - delay]).any()


def test_a_model_with_a_delay_never_cuts_a_video():
    model = fitted("both", WORLDS["concepts"], 1)
    scores = np.tile(WORLDS["concepts"].scores, (16, 1))
    whole, start = (model.transform(s, groups="single") for s in (scores, scores[:9000]))
    assert_array_equal(whole[:8999], start[:8999])


@pytest.mark.parametrize("name", ["refiner", "refiner-unlabelled-adapted"])
@pytest.mark.parametrize("n_steps", [1, 13, 300])
def test_format_1_equals_its_twins(isa, name, n_steps):
    model = cdmcf.load(Path(__file__).with_name(f"{name}.cdmcf"))
    scores = awkward(WORLDS["concepts"].scores[:n_steps, : len(model.concepts_)])
    twin = refiner_twins.stack if name == "refiner" else refiner_twins.smoother
    found, expected = model.transform(scores, groups="single"), twin(model._model, scores)
    assert_allclose(logit(found), logit(expected), atol=0.02)
    assert n_steps == 1 or np.median(abs(found - expected)) < 1e-6
