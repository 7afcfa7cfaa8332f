import numpy as np
import pandas as pd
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


@pytest.mark.parametrize("precision", [0, 0.1, 0.2, 0.5, 1])
def test_break_even_has_equal_precision_and_recall(precision):
    labels, _ = cdmcf.simulate.concept_labels(random_state=0)
    labels[::11, 2] = -1
    before = labels.copy()
    noisy = cdmcf.simulate.break_even(labels, precision, random_state=0)
    assert (labels == before).all()
    assert ((noisy < 0) == (labels < 0)).all()
    positives = (labels > 0).sum(axis=0)
    assert ((noisy > 0).sum(axis=0) == positives).all()
    assert (abs(((noisy > 0) & (labels > 0)).sum(axis=0) - precision * positives) <= 0.5).all()
    assert (noisy == cdmcf.simulate.break_even(labels, precision, random_state=0)).all()


def test_break_even_names_a_concept_that_is_too_common():
    labels = pd.DataFrame({"person": [1] * 9 + [0], "car": [1, 1] + [0] * 8, "boat": 0})
    with pytest.warns(UserWarning, match="precision of 'person' that low"):
        noisy = cdmcf.simulate.break_even(labels, [0.2, 0.5, 0.5], random_state=0)
    assert (noisy & labels).sum().to_dict() == {"person": 8, "car": 1, "boat": 0}
    with pytest.raises(ValueError, match="one for each of 3"):
        cdmcf.simulate.break_even(labels, [0.2, 0.5])


def test_a_series_of_targets_goes_by_name(world):
    labels = world.frame(world.labels)[["car", "road"]]
    noisy = cdmcf.simulate.break_even(labels, pd.Series({"road": 0, "car": 1}), random_state=0)
    assert (noisy & labels).sum().to_dict() == {"car": labels["car"].sum(), "road": 0}
