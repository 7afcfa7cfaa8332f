"""Refined scores mean what the input's meant, and go no further than the data can show."""

import numpy as np
import pytest
from conftest import noisy_world, one_class_world
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, logit, softmax

import cdmcf
from cdmcf.metrics import mean_average_precision

WORLD, LATER = noisy_world(0), noisy_world(1)


def rare_peaks():
    """A sparse export in which under 0.1% of the cells are detections."""
    rng = np.random.default_rng(0)
    found = (rng.random((4000, 30)) < 0.0008).repeat(3, axis=0) & (rng.random((12_000, 30)) < 0.7)
    return found * rng.uniform(0.5, 0.95, found.shape), np.arange(12_000) // 20


def test_rare_detections_are_neither_erased_nor_multiplied():
    scores, groups = rare_peaks()
    refined = cdmcf.refine(scores, groups=groups)
    assert np.count_nonzero(refined >= 0.5) == pytest.approx(np.count_nonzero(scores), rel=0.15)
    assert scores[refined >= 0.5].astype(bool).mean() > 0.7
    assert np.median(refined) < 0.01


def test_silent_recordings_change_nothing_for_the_others():
    scores = WORLD.scores * (WORLD.scores > 0.6)
    padded = np.vstack((scores, np.zeros((60_000, 20))))
    refined = cdmcf.refine(padded, groups=np.arange(len(padded)) // 60)
    assert_allclose(refined[: len(scores)], cdmcf.refine(scores, groups=WORLD.groups))
    assert refined[len(scores) :].max() < 0.05


@pytest.mark.parametrize("labels", [None, WORLD.labels], ids=["nothing", "labels"])
@pytest.mark.parametrize("level", [0.1, 0.5, 0.9])
def test_as_many_steps_reach_a_level_as_before(labels, level):
    model = cdmcf.Refiner().fit(None, labels, groups=WORLD.groups)
    refined = model.transform(LATER.scores, groups=LATER.groups)
    assert_allclose((refined >= level).sum(axis=0), (LATER.scores >= level).sum(axis=0), atol=1)


def test_a_quiet_clip_gains_no_event():
    clip = expit(np.cumsum(np.random.default_rng(0).normal(0, 0.2, (150, 10)), axis=0))
    clip *= 0.02 / clip.max()
    assert cdmcf.refine(clip, groups="single").max() == pytest.approx(0.02, rel=0.01)


def test_the_background_of_a_short_clip_stays_below_a_half():
    clip = np.array([[0.2] * 3 + [0.9] * 4 + [0.2] * 3]).T
    assert_array_equal(cdmcf.refine(clip, groups="single") >= 0.5, clip >= 0.5)


def test_a_model_that_saw_only_quiet_scores_keeps_later_detections():
    quiet = expit(np.random.default_rng(0).normal(-4.6, 0.1, WORLD.scores.shape))
    model = cdmcf.Refiner().fit(quiet, groups=WORLD.groups)
    flagged = model.transform(LATER.scores, groups=LATER.groups) >= 0.5
    assert flagged.mean() == pytest.approx((LATER.scores >= 0.5).mean(), rel=0.35)


def test_fitting_to_scores_fixes_the_model():
    model = cdmcf.Refiner().fit(WORLD.scores, groups=WORLD.groups)
    together = model.transform(LATER.scores, groups=LATER.groups)
    assert_array_equal(model.transform(LATER.scores[:60], groups="single"), together[:60])


@pytest.mark.parametrize("share", [0.0001, 0.05])
def test_huge_negative_logits_do_not_turn_the_fit_off(share):
    logits = logit(WORLD.scores)
    padded = np.where(np.random.default_rng(0).random(logits.shape) < share, -9999, logits)
    models = [
        cdmcf.Refiner(scale="logit").fit(seen, WORLD.labels, groups=WORLD.groups)
        for seen in (logits, padded)
    ]
    clean, found = (m.score(logit(LATER.scores), LATER.labels, groups=LATER.groups) for m in models)
    assert (padded == -9999).any()
    assert models[1].status_ == "validated on held-out videos"
    assert found > 0.93 * clean


def test_zeros_that_training_lacked_do_not_swamp_a_fitted_model():
    world = WORLD._replace(scores=WORLD.scores.clip(0.02))
    model = cdmcf.Refiner().fit(world.scores, world.labels, groups=world.groups)
    plain, cut = (
        model.transform(np.where(LATER.scores < 0.02, low, LATER.scores), groups=LATER.groups)
        for low in (0.02, 0)
    )
    assert (cut >= 0.5).sum() > 0.7 * (plain >= 0.5).sum()


@pytest.mark.parametrize("precision", [None, 0.9])
def test_labels_of_detections_alone_say_nothing_of_silence(precision):
    scores = WORLD.scores * (WORLD.scores > 0.8)
    checked = np.where(scores > 0, WORLD.labels, -1)
    model = cdmcf.Refiner(precision=precision).fit(scores, checked, groups=WORLD.groups)
    silence = np.zeros((60, 20))
    assert model.transform(silence, groups="single").max() < 0.05
    assert not model.predict(silence, groups="single").any()
    assert model.status_.startswith("only high scores have labels")


def test_the_status_says_when_almost_nothing_was_done():
    noise = np.random.default_rng(0).random((3000, 3))
    for scores, groups in (noise, "single"), (WORLD.scores, "independent"):
        assert "almost nothing" in cdmcf.Refiner().fit(scores, groups=groups).status_
    assert "smoothed" in cdmcf.Refiner().fit(WORLD.scores, groups=WORLD.groups).status_


@pytest.mark.parametrize("given", ["nothing", "labels", "both"])
def test_one_class_a_step_gives_rows_that_sum_to_1_and_rank_better(given):
    train, test = one_class_world(0), one_class_world(1)
    classes = None if given == "nothing" else train.labels.argmax(axis=1)
    model = cdmcf.Refiner().fit(
        None if given == "labels" else train.scores, classes, groups=train.groups
    )
    refined = model.transform(test.scores, groups=test.groups)
    assert_allclose(refined.sum(axis=1), 1)
    assert mean_average_precision(test.labels, refined) > 1.2 * mean_average_precision(
        test.labels, test.scores
    )


def test_a_classifiers_logits_may_be_shifted_in_each_row():
    world = one_class_world(0)
    logits = np.log(world.scores) + np.random.default_rng(0).normal(0, 3, (len(world.scores), 1))
    found, expected = (
        cdmcf.Refiner(scale=scale).fit_transform(scores, world.labels, groups=world.groups)
        for scale, scores in (("logit", logits), ("probability", softmax(logits, axis=1)))
    )
    assert_allclose(found, expected, atol=0.02)


def test_margins_against_the_rest_keep_their_detections():
    rng = np.random.default_rng(0)
    classes, groups = rng.integers(12, size=300).repeat(10), np.arange(3000) // 100
    margins = rng.normal(1.3 * np.eye(12)[classes] - 0.8, 0.35)
    model = cdmcf.Refiner(scale="logit").fit(None, classes, groups=groups)
    refined = model.transform(margins, groups=groups)
    assert (softmax(margins, axis=1) >= 0.5).sum() < 0.05 * (margins >= 0).sum()
    assert (refined >= 0.5).sum() > 0.65 * (margins >= 0).sum()
    assert_allclose(refined.sum(axis=1), 1)
