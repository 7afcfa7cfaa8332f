import numpy as np
import pytest
import twins
from conftest import make_world
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import logit
from scipy.stats import zscore
from sklearn.metrics import average_precision_score

import cdmcf


def fitted(world, method=cdmcf.MCF, **options):
    return method(**options).fit(None, world.labels, groups=world.groups)


@pytest.fixture(scope="module")
def four_terms(world, other_world):
    return fitted(world, cdmcf.CDMCF).adapt(other_world.scores**0.5, groups=other_world.groups)


def test_energy_and_gradient_match_finite_differences(isa, four_terms):
    rng = np.random.default_rng(0)
    scores, point = rng.random((2, 5, 6))

    def twin(at):
        return twins.energy(at, scores, four_terms.relations_, four_terms.weights_)

    nudges = 1e-6 * np.eye(point.size).reshape(-1, *point.shape)
    slopes = [(twin(point + nudge) - twin(point - nudge)) / 2e-6 for nudge in nudges]
    value, gradient = four_terms.energy(point, scores, groups="single")
    assert value == pytest.approx(twin(point), rel=1e-5)
    assert_allclose(gradient.ravel(), slopes, atol=1e-5)


def test_gradient_is_right_across_blocks_of_steps(isa, four_terms):
    scores, point, direction = np.random.default_rng(1).random((3, 300, 6))
    trees, weights = four_terms.relations_, four_terms.weights_
    up, down = (twins.energy(point + h * direction, scores, trees, weights) for h in (1e-6, -1e-6))
    gradient = four_terms.energy(point, scores, groups="single")[1]
    assert (gradient * direction).sum() == pytest.approx((up - down) / 2e-6, rel=1e-4)


@pytest.mark.parametrize("cues", ["context", "temporal", ("context", "temporal")])
@pytest.mark.parametrize("weights", ["cv", "equal"])
def test_minimum_matches_scipys(world, cues, weights):
    model = fitted(world, cues=cues, weights=weights)
    scores = np.random.default_rng(2).random((4, 6))
    result = model.fuse(scores, groups="single")
    expected = twins.fuse(scores, model.relations_, model.weights_)
    assert_allclose(result.scores, expected, atol=3e-4)
    assert result.stop == ["converged"]
    lowest = twins.energy(expected, scores, model.relations_, model.weights_)
    assert result.energy[0] == pytest.approx(lowest, rel=1e-5)


@pytest.mark.parametrize("method", [cdmcf.MCF, cdmcf.CDMCF])
def test_average_is_the_mean_of_the_normalised_single_cues(world, other_world, method):
    scores, groups = other_world.scores**0.5, other_world.groups

    def refined(**options):
        return zscore(fitted(world, method, **options).transform(scores, groups=groups))

    expected = zscore(refined(cues="context") + refined(cues="temporal"))
    assert_allclose(refined(combine="average"), expected, atol=1e-5)


def test_an_average_is_fixed_by_adapt_or_by_the_scores_of_fit(world):
    scores, labels, groups = world
    expected = fitted(world, combine="average").transform(scores, groups=groups)
    adapted = fitted(world, combine="average").adapt(scores, groups=groups)
    for model in adapted, cdmcf.MCF(combine="average").fit(scores, labels, groups=groups):
        assert_array_equal(model.transform(scores[:60], groups="single"), expected[:60])
        assert model.transform(np.full((1, 6), 0.5), groups="single").max() < 1


def test_large_trees_reach_scipys_minimum_in_few_evaluations(isa):
    """Only such trees are pruned for a start, and get the coupled preconditioner."""
    world = make_world(200, 100, 24)
    model = fitted(world, cues="context", weights="equal", tau=0.5)
    scores = world.scores[:70].copy()
    scores[3, :5] = np.nan

    def energy(point):
        value, gradient = model.energy(point.reshape(scores.shape), scores, groups="single")
        return value, gradient.ravel()

    start = np.nan_to_num(scores).ravel()
    expected = minimize(energy, start, jac=True, method="L-BFGS-B", tol=1e-12).x
    result = model.fuse(scores, groups="single")
    assert model.relations_[0].n_leaves.mean() > 200
    assert_allclose(result.scores.ravel(), expected, atol=3e-3)
    others = model.fuse(world.scores[:900], groups=world.groups[:900])
    assert np.median(others.evaluations) <= 7  # 11 with neither
    together = model.transform(np.vstack([world.scores[:33], scores]), groups=np.arange(103) >= 33)
    assert_array_equal(together[33:], result.scores)


def test_weights_are_held_out_average_precisions(world):
    precisions = np.full((3, 6), np.nan)
    for fold in range(3):
        held = world.groups % 3 == fold
        inferred = cdmcf.mine_context(world.labels[~held]).infer(world.labels[held])
        precisions[fold] = average_precision_score(world.labels[held], inferred, average=None)
    assert_allclose(fitted(world, cues="context").weights_, [[0.4] * 6, precisions.mean(axis=0)])


def test_two_domains_share_the_weight_of_the_better(world, other_world, four_terms):
    scores, groups = other_world.scores**0.5, other_world.groups
    own = fitted(world).weights_[1:]
    guessed = cdmcf.MCF().fit(None, cdmcf.pseudo_labels(scores), groups=groups).weights_[1:]
    share = np.maximum(own, guessed) / (own + guessed)
    assert guessed.any()
    assert_allclose(four_terms.weights_[1:], np.vstack([share * own, share * guessed]))


def test_unsupervised_is_mcf_on_pseudo_labels(world):
    scores, groups = world.scores**0.5, world.groups
    expected = cdmcf.MCF().fit(None, cdmcf.pseudo_labels(scores), groups=groups)
    assert_array_equal(
        cdmcf.CDMCF().fit_transform(scores, groups=groups),
        expected.transform(scores, groups=groups),
    )


@pytest.mark.parametrize("method", [cdmcf.MCF, cdmcf.CDMCF])
def test_fusion_raises_the_mean_ap(world, other_world, method):
    scores, labels, groups = other_world
    raw = cdmcf.metrics.mean_average_precision(labels, scores)
    assert fitted(world, method).score(scores, labels, groups=groups) > 1.2 * raw


def test_logits_are_fused_as_their_probabilities(world):
    expected = fitted(world).transform(world.scores, groups=world.groups)
    found = fitted(world, scale="logit").transform(logit(world.scores), groups=world.groups)
    assert_allclose(found, expected, atol=1e-3)


def test_with_no_relation_a_missing_score_is_the_mean():
    refined = cdmcf.CDMCF().fit_transform([[0.8], [0.9], [np.nan], [0.9], [0.8]], groups="single")
    assert refined[2, 0] == pytest.approx(0.85)


def test_stops_are_reported(world):
    hurried = fitted(world, max_iter=1)
    assert set(hurried.fuse(world.scores, groups=world.groups).stop) == {"iterations"}
    with pytest.warns(UserWarning, match="30 of 30 videos or stretches did not converge"):
        hurried.transform(world.scores, groups=world.groups)
    exact = fitted(world, tol=0).fuse(world.scores, groups=world.groups)
    assert set(exact.stop) == {"precision"}


def test_a_concept_that_was_never_labelled_keeps_its_scores():
    scores, labels, groups = make_world(n_concepts=3)
    labels[:, 2] = -1
    model = cdmcf.MCF(weights="equal").fit(None, labels, groups=groups)
    assert_allclose(model.transform(scores, groups=groups)[:, 2], scores[:, 2], atol=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cues": "time"}, "a cue must be one of"),
        ({"cues": {"context"}}, "list or tuple"),
        ({"cues": ()}, "cues is empty"),
        ({"weights": "auto"}, "weights must be one of 'cv', 'equal'"),
        ({"tau": -1}, "tau must be a number"),
        ({"reach": 2.5}, "reach must be a whole number"),
        ({"n_jobs": 0}, "n_jobs must be"),
    ],
)
def test_bad_options_are_named(world, options, message):
    with pytest.raises(ValueError, match=message):
        fitted(world, **options)


def test_mcf_says_that_it_needs_labels(world):
    with pytest.raises(ValueError, match=r"fit\(None, labels\)"):
        cdmcf.MCF().fit(world.labels, groups=world.groups)


@pytest.mark.parametrize("option", [{"tau": -1}, {"cues": "time"}, {"cues": {"context"}}])
def test_options_are_checked_without_labels_too(option):
    with pytest.raises(ValueError, match=r"tau|cue"):
        cdmcf.CDMCF(**option).fit()
