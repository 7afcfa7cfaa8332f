"""Each rule of the Refiner has a case here that goes wrong without it."""

import numpy as np
import pytest
from conftest import World, noisy_world, one_class_world
from scipy.special import expit

import cdmcf
from cdmcf.metrics import mean_average_precision
from cdmcf.models.refiner.weights import FEATURES, Weights


def detected(labels, separation=1.5, length=60, seed=0):
    scores = expit(np.random.default_rng(seed).normal(separation * (labels - 0.5)))
    return World(scores, labels.astype(np.int8), np.arange(len(labels)) // length)


def gain(model, world):
    refined = model.score(world.scores, world.labels, groups=world.groups)
    return refined - mean_average_precision(world.labels, world.scores)


def from_labels(world, labels=None):
    labels = world.labels if labels is None else labels
    model = cdmcf.Refiner(exclusive=False).fit(None, labels, groups=world.groups)
    return model.adapt(world.scores, groups=world.groups)


def test_a_change_that_held_out_videos_do_not_bear_out_is_dropped():
    rng = np.random.default_rng(0)
    world = detected(rng.random((600, 30)) < 0.1)  # nothing to learn, and much to overfit
    model = cdmcf.Refiner().fit(world.scores, world.labels, groups="independent")
    assert model.status_ == "no sure gain on held-out videos: only calibrated"
    refined = model.transform(world.scores, groups="independent")
    assert (np.argsort(refined, axis=0) == np.argsort(world.scores, axis=0)).all()


def test_without_a_sure_gain_the_scores_are_still_smoothed(monkeypatch):
    monkeypatch.setattr("cdmcf.models.refiner._fitting.supported_share", lambda *_: 0.0)
    train, test = noisy_world(0), noisy_world(1)
    model = cdmcf.Refiner().fit(train.scores, train.labels, groups=train.groups)
    assert model.status_.endswith("smoothed and calibrated")
    assert gain(model, test) > 0.1
    refined = model.transform(test.scores, groups=test.groups)
    assert refined.mean() == pytest.approx(test.labels.mean(), rel=0.3)


def test_labels_that_do_not_fit_the_scores_are_not_fitted():
    train, test = noisy_world(0), noisy_world(1)
    model = cdmcf.Refiner().fit(train.scores, np.roll(train.labels, 1, axis=1), groups=train.groups)
    assert "labels that do not fit the scores" in model.status_
    assert gain(model, test) > 0.1


def test_events_of_one_step_are_left_alone():
    world = detected(np.random.default_rng(0).random((6000, 8)) < 0.05, separation=3)
    assert gain(cdmcf.Refiner().fit(), world) > -0.003
    assert gain(from_labels(world), world) > -0.003


@pytest.mark.parametrize(("run", "other"), [(4, 60), (60, 4)])
def test_labels_size_the_smoothing_to_their_runs(run, other):
    def runs(length):
        return (np.random.default_rng(0).random((12_000 // length, 4)) < 0.2).repeat(length, axis=0)

    world = detected(runs(run), separation=2, length=600)
    assert gain(from_labels(world), world) > gain(from_labels(world, runs(other)), world) + 0.01


def test_labels_teach_which_class_follows_which():
    world = one_class_world(0, separation=1, run=3)
    backwards = world.labels[::-1]  # the same runs, in the wrong order
    right, wrong = (
        gain(cdmcf.Refiner().fit(None, labels, groups=world.groups), world)
        for labels in (world.labels, backwards)
    )
    assert right > wrong + 0.03


def test_a_concept_that_comes_late_in_its_videos_is_raised_there():
    late = np.tile(np.arange(60) >= 40, 40) & (np.random.default_rng(0).random(480) < 0.7).repeat(5)
    world = detected(late[:, None], separation=1)

    def slope(model):
        return Weights.of(model._model).concepts["weights"][FEATURES.index("position"), 0]

    from_scores = slope(cdmcf.Refiner().fit(world.scores, groups=world.groups))
    assert slope(from_labels(world)) > 0 < from_scores
    # Labels that say the opposite of the scores are not believed.
    assert slope(from_labels(world, world.labels[::-1])) > 0


def test_links_of_labels_count_only_if_the_scores_bear_them_out():
    rng = np.random.default_rng(0)
    runs = (rng.random((600, 6)) < 0.2).repeat(10, axis=0)
    world = detected(runs[:, [0, 0, 1, 1, 2, 2]], separation=1)
    true, false = (
        Weights.of(from_labels(world, runs[:, pairs])._model).links[1]
        for pairs in ([0, 0, 1, 1, 2, 2], [0, 1, 2, 0, 1, 2])
    )
    assert abs(false[3, 0]) < 0.1 * true[1, 0]


def test_threads_do_not_change_the_model():
    world = noisy_world(0)
    first, second = (cdmcf.Refiner(n_jobs=n).fit(world.scores, groups=world.groups) for n in (1, 2))
    assert first._model.handle.to_bytes() == second._model.handle.to_bytes()


def test_without_any_gain_a_softmax_keeps_its_scores():
    world = one_class_world(0, run=1.25, n_videos=4)
    order = np.random.default_rng(0).permutation(len(world.scores))
    scores, labels = world.scores[order], world.labels[order]
    model = cdmcf.Refiner().fit(scores, labels, groups="independent")
    assert model.status_.endswith("the classes keep their scores")
    assert abs(model.transform(scores, groups="independent") - scores).max() < 1e-3


def test_a_wide_table_keeps_its_links():
    runs = (np.random.default_rng(0).random((300, 150)) < 0.2).repeat(8, axis=0)
    world = detected(np.tile(runs, 2), separation=2)
    links = Weights.of(cdmcf.Refiner().fit(world.scores, groups=world.groups)._model)
    twins = links.links[0, np.arange(len(links.sources)), (links.sources + 150) % 300]
    assert links.links.shape == (1, 256, 300)
    assert np.median(twins) > 5 * np.median(abs(links.links))


def test_a_classifiers_logits_keep_their_softmax_when_they_are_only_smoothed(monkeypatch):
    monkeypatch.setattr("cdmcf.models.refiner._fitting.supported_share", lambda *_: 0.0)
    world = one_class_world(0)
    logits = np.log(world.scores)
    model = cdmcf.Refiner(scale="logit").fit(logits, world.labels, groups=world.groups)
    shifted = logits + np.random.default_rng(0).normal(0, 3, (len(logits), 1))
    plain, moved = (model.transform(x, groups=world.groups) for x in (logits, shifted))
    assert model.status_.endswith("smoothed and calibrated")
    assert abs(plain - moved).max() < 1e-4
