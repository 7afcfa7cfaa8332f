"""A long video is refined in chunks, and must come out nearly as it would whole."""

import numpy as np
import pytest
from conftest import make_world
from numpy.testing import assert_allclose
from scipy.optimize import minimize

import cdmcf

STEPS = 18_000  # three chunks, which meet at 6,000 and 12,000


@pytest.fixture(scope="module")
def long():
    return make_world(1, STEPS, 4, seed=3)


def test_mcf_finds_the_minimum_of_the_whole_energy(long):
    model = cdmcf.MCF().fit(None, long.labels, groups="single")
    found = model.transform(long.scores, groups="single")

    def whole_energy(point):
        value, gradient = model.energy(point.reshape(found.shape), long.scores, groups="single")
        return value, gradient.ravel()

    stop = {"ftol": 1e-12, "gtol": 1e-6, "maxiter": 200}
    best = minimize(whole_energy, long.scores.ravel(), jac=True, method="L-BFGS-B", options=stop)
    assert_allclose(found.ravel(), best.x, atol=2e-3)
    cut = model.transform(long.scores, groups=np.arange(STEPS) // 6000)
    assert abs(cut.ravel() - best.x).max() > 1e-2  # so a plain cut would not pass


def test_chunks_change_only_the_mean_of_the_video_without_labels(long):
    model = cdmcf.Refiner().fit().adapt(long.scores, groups="single")
    found = model.transform(long.scores, groups="single")
    across = model.transform(long.scores[5000:13_000], groups="single")  # in one piece
    assert_allclose(found[5500:12_500], across[500:-500], atol=0.01)
    alone = model.transform(long.scores[6000 - 256 : 12_000 + 256], groups="single")
    assert_allclose(found[6000:12_000], alone[256:-256], rtol=1e-6)


def test_with_labels_a_chunk_and_its_overlaps_are_the_video(long):
    model = cdmcf.Refiner().fit(long.scores, long.labels, groups="single")
    found = model.transform(long.scores, groups="single")
    alone = model.transform(long.scores[6000 - 256 : 12_000 + 256], groups="single")
    assert_allclose(found[6000:12_000], alone[256:-256], rtol=1e-6)
    across = model.transform(long.scores[5000:13_000], groups="single")
    both = found[5000:13_000], across
    precisions = [cdmcf.metrics.average_precision(long.labels[5000:13_000], s) for s in both]
    assert_allclose(*precisions, atol=0.01)
