"""Each rule of the Refiner has a case here that goes wrong without it."""

import numpy as np
import pytest
from conftest import World, noisy_world, one_class_world
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit, logit
from scipy.stats import rankdata

import cdmcf
from cdmcf._core.model_file import Section
from cdmcf.metrics import mean_average_precision
from cdmcf.models.refiner._cells import Cells
from cdmcf.models.refiner._validation import supported_share
from cdmcf.models.refiner.weights import FEATURES, Weights


def detected(labels, separation=1.5, length=60, seed=0):
    scores = expit(np.random.default_rng(seed).normal(separation * (labels - 0.5)))
    return World(scores, labels.astype(np.int8), np.arange(len(labels)) // length)


def gain(model, world):
    refined = model.score(world.scores, world.labels, groups=world.groups)
    return refined - mean_average_precision(world.labels, world.scores)


def from_labels(world, labels=None, exclusive=False):
    labels = world.labels if labels is None else labels
    model = cdmcf.Refiner(exclusive=exclusive).fit(None, labels, groups=world.groups)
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


def runs(n_steps, width, rate, run, seed=0):
    rng = np.random.default_rng([seed, 1])
    return (rng.random((n_steps // run, width)) < rate).repeat(run, axis=0)


def from_scores(world):
    return cdmcf.Refiner().fit(world.scores, groups=world.groups)


def from_both(world, **options):
    return cdmcf.Refiner(**options).fit(world.scores, world.labels, groups=world.groups)


def weight(model, feature):
    return Weights.of(model._model).concepts["weights"][FEATURES.index(feature)]


def test_a_rare_concept_is_smoothed_over_more_steps():
    def far_over_near(rate):
        model = from_scores(detected(runs(6000, 4, rate, 10), separation=3, length=600))
        return weight(model, "probability over 16 steps") / weight(model, "probability over 1 step")

    assert (far_over_near(0.01) > 2 * far_over_near(0.4)).all()


def test_scores_that_are_already_smooth_are_left_alone():
    world = detected(runs(12_000, 8, 0.2, 60), separation=2, length=600)
    smooth = world._replace(scores=gaussian_filter1d(world.scores, 8, axis=0))
    assert weight(from_scores(smooth), "probability over 4 steps").max() < 0.02


def test_scores_in_two_heaps_far_apart_keep_their_order_and_their_ties():
    world = detected(runs(6000, 4, 0.2, 10), separation=14)
    scores = expit(logit(world.scores).round(1))
    refined = cdmcf.refine(scores, groups=world.groups)
    assert_array_equal(rankdata(refined, axis=0), rankdata(scores, axis=0))


def test_rows_with_no_time_axis_take_no_means():
    model = cdmcf.Refiner().fit(noisy_world(0).scores, groups="independent")
    assert not weight(model, "probability over 1 step").any()
    assert weight(model, "crowding").all()


def test_one_stray_row_does_not_stop_the_smoothing():
    world = noisy_world(0)
    logits = logit(world.scores) / 4
    logits[7] = 4
    assert gain(cdmcf.Refiner(scale="logit").fit(), world._replace(scores=logits)) > 0.1


def test_a_concept_is_raised_where_the_one_before_it_fades():
    first = np.arange(6000) // 5 % 6
    world = detected(np.column_stack([first == 0, first == 1]), separation=3, length=600)
    trend_links = Weights.of(from_scores(world)._model).links[2]
    assert trend_links[0, 1] < 0 < trend_links[1, 0]


def test_a_few_steps_teach_no_links():
    world = World(*(array[:40] for array in noisy_world(0)))
    assert not Weights.of(from_scores(world)._model).links.any()


def test_a_concept_that_hardly_varied_does_not_later_swamp_the_others():
    world = noisy_world(0)
    faint = world.scores.copy()
    faint[:, 0] = expit(0.01 * logit(faint[:, 1]) - 6)
    assert gain(from_scores(world._replace(scores=faint)), world) > 0.15


def test_one_video_says_little_of_where_concepts_come():
    def slope(n_videos):
        late = np.tile(np.arange(200) >= 150, n_videos)[:, None]
        model = from_scores(detected(late, separation=2, length=200))
        return weight(model, "position") / weight(model, "probability over 4 steps")

    assert 0 < slope(1) < 0.3 * slope(30)


@pytest.mark.parametrize("fit", [from_labels, from_both])
def test_a_class_that_the_labels_lack_lasts_as_long_as_the_others(fit):
    scores, labels, groups = one_class_world(0)
    world = World(np.pad(scores, ((0, 0), (0, 1))), np.pad(labels, ((0, 0), (0, 1))), groups)
    model = fit(world, exclusive=True)
    moves = model._model.numbers(Section.CHAIN, "<f4").reshape(7, 6)[1:]
    assert_allclose(np.diag(moves), 7 / 8, atol=0.05)


def test_half_of_a_change_is_kept_if_the_whole_overshoots():
    rng = np.random.default_rng(0)
    concepts, rows = np.indices((10, 900)).reshape(2, -1)
    present = (rng.random(9000) < 0.2).astype(np.float32)
    cells = Cells(rows, concepts, present, np.ones(9000), 10)
    error = rng.normal(size=9000)
    arguments = cells, np.ones(10), np.arange(900) % 3, True
    assert supported_share(present + error, -2.2 * error, *arguments) == 0.5


def test_swapped_labels_are_noticed_even_if_all_concepts_come_together():
    world = detected(runs(6000, 1, 0.3, 20) & runs(6000, 10, 0.6, 5, seed=1), separation=3)
    swapped = world._replace(labels=np.roll(world.labels, 1, axis=1))
    assert "labels that do not fit the scores" in from_both(swapped).status_
    assert from_both(world).status_ == "validated on held-out videos"


@pytest.mark.parametrize(("stray", "share"), [(-9999, 0.05), (9999, 0.0005)])
def test_stray_similarities_do_not_turn_the_fit_off(stray, share):
    train, test = (w._replace(scores=0.02 * logit(w.scores)) for w in map(noisy_world, (0, 1)))
    train.scores[np.random.default_rng(0).random(train.scores.shape) < share] = stray
    assert gain(from_both(train, scale="logit"), test) > 0.3


def test_features_are_made_from_logits_that_are_softer_than_platts():
    world = detected(runs(12_000, 4, 0.2, 10), separation=2)  # whose log odds have a slope of 2
    assert_allclose(Weights.of(from_both(world)._model).concepts["slope"], 0.7 * 2, rtol=0.1)


def test_smoothing_that_gains_nothing_is_not_kept(monkeypatch):
    monkeypatch.setattr("cdmcf.models.refiner._fitting.supported_share", lambda *_: 0.0)
    world = detected(runs(6000, 10, 0.1, 10), separation=12)
    assert from_both(world).status_.endswith("only calibrated")


def test_few_labelled_runs_teach_no_links():
    assert not Weights.of(from_both(noisy_world(0, n_videos=4, n_concepts=5))._model).links.size


def lagging(rates, lags, seed, n_steps=12_000):
    """Each concept's detector is late by its lag."""
    labels = runs(n_steps, len(rates), np.array(rates), 4, seed).astype(np.int8)
    seen = np.column_stack([np.roll(column, k) for column, k in zip(labels.T, lags, strict=True)])
    return detected(seen, 3, 200, seed)._replace(labels=labels)


def test_each_concept_corrects_the_shared_weights():
    train, test = (lagging([0.2] * 4, [2, 2, -2, -2], seed) for seed in (0, 1))
    assert gain(from_both(train), test) > 0.35


def test_common_concepts_do_not_set_the_weights_of_rare_ones():
    train, test = (lagging([0.4] * 2 + [0.01] * 10, [2] * 2 + [-2] * 10, seed) for seed in (0, 1))
    assert gain(from_both(train), test) > 0.4


def test_a_fit_to_one_video_stays_near_what_labels_alone_give(monkeypatch):
    monkeypatch.setattr("cdmcf.models.refiner._fitting.supported_share", lambda *_: 1.0)
    world = detected(runs(300, 6, 0.3, 10), separation=2, length=300)
    fitted, adapted = (
        Weights.of(model._model).concepts["weights"].mean(axis=1)
        for model in (from_both(world), from_labels(world))
    )
    assert np.corrcoef(fitted, adapted)[0, 1] > 0.8
