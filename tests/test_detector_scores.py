import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import average_precision_score

import cdmcf


@pytest.mark.parametrize("target", [0.4, 0.8, 1, [0.5, 0.6, 0.7, 0.8, 0.9, 1]])
def test_detectors_reach_the_ap_and_are_calibrated(world, target):
    scores = cdmcf.simulate.detector_scores(world.labels, target, random_state=0)
    assert_allclose(average_precision_score(world.labels, scores, average=None), target, atol=0.01)
    assert_allclose(scores.mean(axis=0), world.labels.mean(axis=0), atol=0.002)
    assert_array_equal(scores, cdmcf.simulate.detector_scores(world.labels, target, random_state=0))


def test_constant_and_unknown_labels_get_scores():
    scores = cdmcf.simulate.detector_scores([[0, 1, -1], [0, 1, 1], [0, 1, 0]], random_state=0)
    assert np.isfinite(scores).all()
    assert scores[:, 0].max() < scores[:, 1].min()
