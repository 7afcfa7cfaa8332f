from contextlib import nullcontext

import numpy as np
import pytest
from conftest import World, noisy_world
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import average_precision_score, log_loss

import cdmcf
from cdmcf._core import native
from cdmcf.data.timelines import from_groups
from cdmcf.metrics import mean_average_precision
from cdmcf.models.refiner import (
    _cells,
    _detectors,
    _labels,
    _logistic,
    _ranking,
)

GIVEN = ["nothing", "labels", "both"]


@pytest.fixture(scope="module")
def train():
    return noisy_world(0)


@pytest.fixture(scope="module")
def test():
    return noisy_world(1)


def fitted(given, train, **options):
    scores, labels = train.scores if given == "both" else None, train.labels
    model = cdmcf.Refiner(**options)
    return model.fit(scores, None if given == "nothing" else labels, groups=train.groups)


def gain(model, test):
    refined = model.score(test.scores, test.labels, groups=test.groups)
    return refined / mean_average_precision(test.labels, test.scores)


@pytest.mark.parametrize("given", GIVEN)
@pytest.mark.parametrize("form", ["probability", "logit", "similarity", "very low", "sparse"])
def test_every_form_of_score_gains(train, test, given, form):
    scale, change = {
        "probability": ("probability", lambda p: p),
        "logit": ("logit", logit),
        "similarity": ("logit", lambda p: 0.25 + 0.01 * logit(p)),
        "very low": ("logit", lambda p: logit(p) - 13),
        "sparse": ("probability", lambda p: p * (p > 0.7)),
    }[form]
    train, test = (world._replace(scores=change(world.scores)) for world in (train, test))
    model = fitted(given, train, scale=scale)
    assert gain(model, test) > (1.6 if given == "both" else 1.1)
    refined = model.transform(test.scores, groups=test.groups)
    assert 0 < refined.min() < refined.max() < 1


@pytest.mark.parametrize("given", GIVEN)
@pytest.mark.parametrize("case", ["few videos", "shuffled", "misnamed", "near perfect", "no time"])
def test_awkward_training_does_no_harm(train, test, given, case):
    rng = np.random.default_rng(0)
    if case == "few videos":
        train = World(*(array[train.groups < 2] for array in train))
    elif case == "shuffled":
        train = train._replace(labels=rng.permutation(train.labels))
    elif case == "misnamed":
        train = train._replace(labels=np.roll(train.labels, 1, axis=1))
    elif case == "near perfect":
        train, test = noisy_world(0, separation=5), noisy_world(1, separation=5)
    else:
        train, test = (
            World(*(rng.permutation(np.stack(w[:2], 1)).swapaxes(0, 1)), w.groups)
            for w in (train, test)
        )
    assert gain(fitted(given, train), test) > 0.995


@pytest.mark.parametrize("given", ["nothing", "labels"])
@pytest.mark.parametrize("case", ["brief with drift", "biased heaps", "saturated"])
def test_a_good_detector_is_not_harmed_without_labelled_scores(train, given, case):
    rng = np.random.default_rng(0)
    white, slow = rng.standard_normal((2, *train.labels.shape))
    slow = lfilter([np.sqrt(1 - 0.9**2)], [1, -0.9], slow, axis=0)
    labels, bias = train.labels, rng.normal(0, 4, 20).clip(-5, 5)
    if case == "brief with drift":
        labels = labels & (np.arange(len(labels))[:, None] + rng.integers(12, size=20)) // 6 % 2
        logits = 7.5 * labels + 1.2 * white + 1.6 * slow - 6
    elif case == "biased heaps":
        logits = 5.5 * labels + white + bias - 3
    else:  # a smooth detector that rounds its scores, and whose logits were lowered
        rounded = expit(9 * labels + 4 * slow - 6).round(2)
        logits = logit(rounded.clip(1e-6, 1 - 1e-6)) - 6
    world = World(expit(logits), labels, train.groups)
    assert gain(fitted(given, world), world) > 0.995


def test_common_concepts_under_white_noise_are_not_taken_for_drift():
    world = runs_of_labels(6000, 10, 0.2, 15, 2)
    assert gain(fitted("nothing", world), world) > 1.1


def test_a_sparse_detector_is_smoothed_less_if_its_concepts_are_brief():
    def neighbours(run):
        rng = np.random.default_rng(0)
        found = (rng.random((20_000 // run, 10)) < 0.02).repeat(run, axis=0)
        scores = found * rng.uniform(0.1, 0.6, found.shape)
        model = cdmcf.Refiner().fit(scores, groups=np.arange(len(scores)) // 200)
        return model.summary()["neighbours"].mean()

    assert neighbours(1) < 0.2 * neighbours(5)


def runs_of_labels(n_steps, width, rate, run, separation):
    rng = np.random.default_rng(0)
    labels = (rng.random((n_steps // run, width)) < rate).repeat(run, axis=0)
    scores = expit(rng.normal(separation * labels - 3))
    return World(scores, labels, np.arange(n_steps) // 200)


@pytest.mark.parametrize("separation", [0, 3])
def test_one_poor_detector_among_good_ones_keeps_its_order_and_its_rate(separation):
    world = runs_of_labels(20_000, 20, 0.1, 2, 3.5)
    truth = world.labels[:, 0]
    world.scores[:, 0] = expit(np.random.default_rng(1).normal(separation * truth, 3))
    refined = fitted("both", world).transform(world.scores, groups=world.groups)[:, 0]
    assert refined.mean() == pytest.approx(truth.mean(), abs=0.02)
    before, after = (average_precision_score(truth, s) for s in (world.scores[:, 0], refined))
    assert after > 0.95 * before


def test_videos_with_no_scores_are_not_taken_for_drift():
    world = runs_of_labels(12_000, 30, 0.2, 50, 1)
    kept = world.groups % 2 == 1
    refined = cdmcf.refine(np.where(kept[:, None], world.scores, np.nan), groups=world.groups)
    alone = cdmcf.refine(world.scores[kept], groups=world.groups[kept])
    found, expected = (
        mean_average_precision(world.labels[kept], s) for s in (refined[kept], alone)
    )
    assert found == pytest.approx(expected, rel=0.03)


def test_labels_with_no_time_axis_do_not_stop_the_smoothing():
    world = runs_of_labels(2000, 500, 0.05, 20, 2)
    rare = np.random.default_rng(1).random((20_000, 500)) < 0.0005
    model = cdmcf.Refiner().fit(None, rare, groups="independent")
    assert gain(model, world) > 1.3


def test_a_similarity_that_the_sample_lacked_keeps_its_order():
    world = runs_of_labels(4000, 20, 0.3, 20, 2)
    similarities = 0.25 + 0.02 * logit(world.scores)
    sample = np.where(np.arange(20) > 0, similarities, np.nan)
    model = cdmcf.Refiner(scale="logit").fit().adapt(sample, groups=world.groups)
    refined = model.transform(similarities, groups=world.groups)
    assert_array_equal(np.argsort(refined[:, 0]), np.argsort(similarities[:, 0]))


def test_rounding_is_not_taken_for_a_gap_between_heaps(train, test):
    lowered = expit(logit(test.scores) - np.linspace(0, 2.5, 20))
    exact, rounded = (
        gain(fitted("nothing", train), test._replace(scores=s)) for s in (lowered, lowered.round(2))
    )
    assert exact > 1.1
    assert rounded > 0.97 * exact


def test_the_result_is_better_calibrated_than_platts(train, test):
    refined = fitted("both", train).transform(test.scores, groups=test.groups)
    platt = [
        LogisticRegression()
        .fit(logit(seen)[:, None], truth)
        .predict_proba(logit(new)[:, None])[:, 1]
        for seen, truth, new in zip(train.scores.T, train.labels.T, test.scores.T, strict=True)
    ]
    truth = test.labels.ravel()
    assert log_loss(truth, refined.ravel()) < 0.8 * log_loss(truth, np.transpose(platt).ravel())
    for low in (0, 0.1, 0.5, 0.8):
        inside = (refined > low) & (refined < low + 0.2)
        assert test.labels[inside].mean() == pytest.approx(refined[inside].mean(), abs=0.05)


@pytest.mark.parametrize("given", GIVEN)
def test_extreme_logits_keep_their_order(given):
    logits = np.array([[20, 60, 45, -700, -701, 1e4, 0.5, 0.5 + 1e-9]]).T
    train = World(logits, logits > 50, "independent")
    refined = fitted(given, train, scale="logit").transform(logits, groups="independent")
    assert_array_equal(np.argsort(refined, axis=0), np.argsort(logits, axis=0))
    assert len(np.unique(refined)) == len(logits)


@pytest.mark.parametrize("given", GIVEN)
def test_no_tie_is_created(train, test, given):
    refined = fitted(given, train).transform(test.scores**8, groups=test.groups)
    assert len(np.unique(refined)) == refined.size


def test_a_missing_score_is_filled_with_no_training():
    refined = cdmcf.refine([[0.8], [0.9], [np.nan], [0.9], [0.8]], groups="single")
    assert 0.8 < refined[2, 0] < 0.95


@pytest.mark.parametrize("given", ["labels", "both"])
def test_a_concept_with_no_detector_is_inferred(train, test, given):
    scores, labels = train.frame(train.scores).drop(columns="car"), train.frame(train.labels)
    with pytest.warns(UserWarning, match="labelled 'car'") if given == "both" else nullcontext():
        model = cdmcf.Refiner().fit(scores if given == "both" else None, labels)
    refined = model.transform(test.frame(test.scores).assign(car=np.nan))
    truth = test.labels[:, 0]
    assert average_precision_score(truth, refined["car"]) > 1.6 * truth.mean()
    later = model.transform(test.frame(test.scores).assign(car=0.01 + 0.98 * truth))
    assert average_precision_score(truth, later["car"]) > 0.95


def test_a_concept_with_no_labels_keeps_its_level(world):
    commonest, labels = world.labels.mean(axis=0).argmax(), world.labels.copy()
    labels[:, commonest] = -1
    refined = cdmcf.Refiner().fit_transform(world.scores, labels, groups=world.groups)[:, commonest]
    truth = world.labels[:, commonest]
    assert refined.mean() == pytest.approx(truth.mean(), abs=0.05)
    assert log_loss(truth, refined) < log_loss(truth, world.scores[:, commonest])


def test_a_detector_that_was_silent_in_training_moves_no_other(train, test):
    silent = np.arange(20) == 5
    model = fitted("both", train._replace(scores=np.where(silent, 0.1, train.scores)))
    live, quiet = (
        model.transform(scores, groups=test.groups)[:, ~silent]
        for scores in (test.scores, np.where(silent, 0.1, test.scores))
    )
    assert_array_equal(live, quiet)


def test_a_concept_that_cannot_be_detected_does_not_flood_the_events(train, test):
    rare = np.arange(len(train.labels)) % 400 == 7
    labels = np.column_stack([rare, train.labels[:, 1:]])
    model = fitted("both", train._replace(labels=labels))
    flagged = model.transform(test.scores, groups=test.groups) >= model.thresholds_
    assert flagged[:, 0].mean() < 0.02


def test_unknown_labels_count_nowhere(train, test):
    hidden = np.random.default_rng(0).random(train.labels.shape) < 0.5
    model = fitted("both", train._replace(labels=np.where(hidden, -1, train.labels)))
    assert gain(model, test) > 1.6
    refined = model.transform(train.scores, groups=train.groups)
    assert refined.mean() == pytest.approx(train.labels.mean(), rel=0.1)


def test_large_tables_are_sampled(train, test, monkeypatch):
    monkeypatch.setattr(_detectors, "FITTED_CELLS", 30_000)
    monkeypatch.setattr(_cells, "SAMPLED_CELLS", 10_000)
    monkeypatch.setattr(native, "MAX_LINK_INPUTS", 24)
    assert gain(fitted("both", train), test) > 1.6
    assert gain(fitted("labels", train), test) > 1.2


@pytest.mark.parametrize("given", ["nothing", "labels"])
def test_a_sample_of_a_large_table_is_about_as_good(train, test, given):
    large = World(
        np.tile(test.scores, (20, 1)), np.tile(test.labels, (20, 1)), np.arange(48_000) // 60
    )
    whole, sampled = (
        gain(fitted(given, train).adapt(w.scores, groups=w.groups), test) for w in (test, large)
    )
    assert sampled == pytest.approx(whole, rel=0.03)


def test_labels_are_summarised_as_by_hand(train):
    found = _labels.LabelSummary.of(train.labels, from_groups(train.groups, 2400), False)
    standard = (train.labels - train.labels.mean(axis=0)) / train.labels.std(axis=0)
    oracle = Ridge(alpha=len(standard)).fit(standard[:, 1:], standard[:, 0])
    assert_allclose(found.links[0, :, 0], [0, *oracle.coef_], atol=1e-4)
    assert_allclose(found.rates, train.labels.mean(axis=0), atol=1e-3)
    videos = train.labels.reshape(40, 60, 20) > 0
    ends = (videos[:, :-1] & ~videos[:, 1:]).sum(axis=(0, 1)) / videos[:, :-1].sum(axis=(0, 1))
    assert_allclose(found.ends, ends, rtol=0.2)


def test_links_are_found_among_scattered_missing_scores():
    scores, _, groups = noisy_world(1, separation=2.5)
    scores[::3, ::2] = scores[1::3, 1::2] = np.nan
    summary = cdmcf.Refiner().fit().adapt(scores, groups=groups).summary()
    assert (summary["other concepts"] > 0).all()


def test_the_summary_predicts_new_videos(train, test):
    model = cdmcf.Refiner().fit(train.frame(train.scores), train.frame(train.labels))
    summary = model.summary()
    assert summary.index[:2].tolist() == ["car", "road"]
    raw = average_precision_score(train.labels, train.scores, average=None)
    assert_allclose(summary["ap_before"], raw, atol=0.03)
    later = model.score(test.scores, test.labels, groups=test.groups)
    assert summary["ap_after"].mean() == pytest.approx(later, abs=0.05)
    assert set(summary["status"]) == {"validated on held-out videos"}
    assert (summary["logit over 4 steps"] > 0).all()


@pytest.mark.parametrize("given", GIVEN)
def test_the_summary_says_when_it_could_not_validate(train, given):
    few = World(*(array[:4] for array in train))
    model = fitted(given, few).adapt(few.scores, groups="single")
    summary = model.summary()
    assert summary["status"].str.contains("^too little data to validate|; not validated").all()
    assert summary["ap_after"].isna().all()
    assert len(summary) == 20


def all_cells(labels):
    concepts, rows = np.indices(labels.T.shape).reshape(2, -1)
    present = labels[rows, concepts].astype(np.float32)
    return _cells.Cells(rows, concepts, present, np.ones(len(rows)), labels.shape[1])


def test_the_shared_regression_matches_scikit_learn(train):
    cells = all_cells(train.labels)
    cues = np.array([train.scores.T.ravel(), logit(train.scores).T.ravel()])
    importance = np.random.default_rng(0).random(len(cells.rows))
    fit = _logistic.SharedLogistic(cues, cells, importance, 1, np.zeros(2), ridge=1)
    design = np.column_stack([cues.T, np.eye(20)[cells.concepts]])
    oracle = LogisticRegression(tol=1e-8, max_iter=1000).fit(design, cells.present, importance)
    found = fit.weights @ cues + fit.intercepts[cells.concepts]
    assert_allclose(found, oracle.decision_function(design), atol=0.02)


def test_corrections_match_scikit_learn_and_never_see_their_own_fold(train):
    cells, rng = all_cells(train.labels), np.random.default_rng(0)
    # The cue tells more of some concepts than of others.
    cue = rng.normal(cells.present * np.linspace(0.5, 1, 20)[cells.concepts])
    fit = _logistic.SharedLogistic(cue[None], cells, cells.counts, 1, np.zeros(1), ridge=0.01)
    folds, penalties = cells.rows % 3, np.full(1, 1e-3)
    changes, _, held = fit.corrections(folds, penalties)
    columns = zip(cue.reshape(20, -1, 1), train.labels.T, strict=True)
    slopes = [LogisticRegression().fit(x, y).coef_[0, 0] for x, y in columns]
    assert_allclose(fit.weights + changes[0], slopes, atol=0.05)

    cells.present[folds == 0] = 0
    moved = (fit.corrections(folds, penalties)[2] - held).reshape(20, -1)
    assert np.ptp(moved[:, 0::3], axis=1).max() < 1e-4 < np.ptp(moved[:, 1::3], axis=1).min()


def test_weighted_ranking_matches_scikit_learn(train):
    cells, rng = all_cells(train.labels), np.random.default_rng(0)
    cells.counts[:] = rng.integers(1, 9, len(cells.rows))
    scores = train.scores.T.round(1)
    found = _ranking.Ranking(cells, scores.ravel(), cells.concepts, 20).average_precisions()
    columns = zip(train.labels.T, scores, cells.counts.reshape(20, -1), strict=True)
    assert_allclose(found, [average_precision_score(y, s, sample_weight=w) for y, s, w in columns])
