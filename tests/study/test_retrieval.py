import numpy as np
import pandas as pd
import pytest
from scipy.optimize import differential_evolution, direct
from sklearn.metrics import average_precision_score

from cdmcf import metrics
from cdmcf._core import native
from cdmcf.retrieval import oracle_combination, realistic_precision


def problem(kind="scores", n_steps=600, n_concepts=8, seed=0):
    rng = np.random.default_rng(seed)
    causes = rng.standard_normal((n_steps, n_concepts))
    strength = causes @ rng.standard_normal(n_concepts) + 2 * rng.standard_normal(n_steps)
    scores = {
        "scores": causes,
        "float32": causes.astype(np.float32),
        "labels": causes > 0.5,
        "rare labels": causes > 1.6,
        "rare scores": np.maximum(causes - 1.6, 0),
    }[kind]
    return scores, strength > np.quantile(strength, 0.85)


KINDS = ["scores", "float32", "labels", "rare labels", "rare scores"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("bounds", [(-1, 1), (0, 1), (-2, 0), (-0.125, 3)])
def test_the_weights_are_in_bounds_and_have_the_stated_precision(kind, bounds):
    scores, relevant = problem(kind)
    found = oracle_combination(scores, relevant, bounds=bounds, n_starts=2)
    assert bounds[0] <= found.weights.min() <= found.weights.max() <= bounds[1]
    expected = average_precision_score(relevant, (scores * found.weights).sum(axis=1))
    assert found.average_precision == pytest.approx(expected, abs=1e-12)
    assert found.average_precision > relevant.mean()
    assert found.held_out_average_precision is None


def best_along(scores, relevant, weights, column):
    """By brute force: the AP between every two values of one weight at which steps cross."""
    rates = scores[:, column].astype(float)
    rest = np.delete(scores, column, axis=1) @ np.delete(weights, column)
    with np.errstate(divide="ignore", invalid="ignore"):
        crossings = -np.subtract.outer(rest, rest) / np.subtract.outer(rates, rates)
    edges = np.unique([-1, 1, *crossings[abs(crossings) < 1]])
    middles = (edges[1:] + edges[:-1])[np.diff(edges) > 1e-5] / 2
    sums = rest[:, None] + np.outer(rates, middles)
    return metrics.average_precision(np.broadcast_to(relevant[:, None], sums.shape), sums).max()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(4))
def test_no_change_of_one_weight_is_better(kind, seed):
    scores, relevant = problem(kind, 90, 5, seed)
    found = oracle_combination(scores, relevant, n_starts=1)
    for column in range(5):
        assert best_along(scores, relevant, found.weights, column) <= found.average_precision + 1e-9


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(6))
def test_one_line_search_finds_the_brute_force_maximum(kind, seed):
    scores, relevant = problem(kind, 90, 4, seed)
    scores, order = scores.astype(float), np.argsort(~relevant, kind="stable")
    weights = np.random.default_rng(seed).integers(-4, 5, 4) / 4  # starts among ties
    expected = max(
        best_along(scores, relevant, weights, 0),
        average_precision_score(relevant, scores @ weights),
    )
    query = order, relevant[order].astype(float), np.ones(90)
    found = native.coordinate_search(query, scores, -1, 1, 1, weights, native.Run(0))
    assert found == pytest.approx(expected, abs=1e-12)


def test_the_ascent_follows_the_gradient_of_the_smoothed_precision():
    rng = np.random.default_rng(0)
    scores, blur = rng.standard_normal(200), 0.1
    judged = rng.integers(1, 4, 200).astype(float)
    relevant = np.where(np.arange(200) < 30, np.ceil(judged / 2), 0)

    def smoothed(scores):
        leads = (scores - scores[:30, None]) / blur
        above = np.where(leads < 0, 0.5 ** abs(leads) / 2, 1 - 0.5 ** abs(leads) / 2)
        np.fill_diagonal(above, 1)
        return relevant[:30] @ (above @ relevant / (above @ judged))

    gradient = [smoothed(scores + nudge) - smoothed(scores - nudge) for nudge in 1e-6 * np.eye(200)]
    ascent, query = np.empty(200, np.float32), (np.arange(200), relevant, judged)
    native.precision_ascent(query, scores.astype(np.float32), blur, ascent, native.Run(0))
    assert np.corrcoef(ascent, gradient)[0, 1] > 0.98


def test_it_recovers_planted_weights():
    rng = np.random.default_rng(1)
    scores, planted = rng.random((4000, 12)), np.linspace(-1, 0.8, 12)
    found = oracle_combination(scores, scores @ planted > np.quantile(scores @ planted, 0.9))
    assert found.average_precision > 0.9995
    assert found.weights / -found.weights[0] == pytest.approx(planted, abs=0.04)


@pytest.mark.parametrize("kind", ["scores", "labels"])
def test_it_is_as_good_as_scipy(kind):
    scores, relevant = problem(kind, 600, 39)

    def loss(weights):
        return -metrics.average_precision(relevant, scores @ weights)

    box = [(-1, 1)] * 39
    rivals = direct(loss, box), differential_evolution(loss, box, popsize=3, maxiter=60, seed=0)
    assert oracle_combination(scores, relevant).average_precision >= -min(r.fun for r in rivals)


def test_one_perfect_concept_is_found_among_crowded_probabilities():
    scores, relevant = problem()
    scores = 1 / (1 + np.exp(-scores))
    scores[:, 3] = np.where(relevant, 1e-9, 1e-12)
    scores[np.flatnonzero(relevant)[:5], 3] = 1
    assert oracle_combination(scores, relevant).average_precision == 1


def test_units_offsets_and_constant_concepts_do_not_matter():
    scores, relevant = problem()
    odd = np.column_stack((scores * np.geomspace(1e-3, 1e3, 8) + 1e4, np.full(600, 0.1)))
    found = oracle_combination(odd, relevant)
    assert found.weights[-1] == 0
    plain = oracle_combination(scores, relevant).average_precision
    assert found.average_precision == pytest.approx(plain, abs=0.01)


def test_ties_are_one_threshold():
    assert oracle_combination([[0.5], [0.5]], [1, 0]).average_precision == 0.5
    assert oracle_combination(np.zeros((4, 3)), [1, 0, 0, 0]).average_precision == 0.25
    assert oracle_combination([[0.5]], [1]).average_precision == 1


def test_rows_that_differ_only_slightly_stay_apart():
    scores = np.array([[1e-30, 0.9], [1e-20, 0.9], [1e-30, 0.9]])
    assert oracle_combination(scores, [0, 1, 0]).average_precision == 1


def test_unknown_steps_count_nowhere_and_missing_scores_are_means():
    scores, relevant = problem()
    scores[::7, 0] = scores[:, 1] = np.nan
    found = oracle_combination(scores, np.where(np.arange(600) < 400, relevant, np.nan))
    filled = np.nan_to_num(scores)
    filled[::7, 0] = np.nanmean(scores[:, 0])
    expected = average_precision_score(relevant[:400], filled[:400] @ found.weights)
    assert found.average_precision == pytest.approx(expected)


def test_threads_do_not_change_the_result(threads_for_any_job):
    scores, relevant = problem(n_steps=3000, n_concepts=20)
    one, three = (oracle_combination(scores, relevant, n_jobs=n) for n in (1, 3))
    assert one.weights.tolist() == three.weights.tolist()


def test_stop_at_ends_the_search_early():
    scores, relevant = problem()
    full = oracle_combination(scores, relevant).average_precision
    assert 0.3 <= oracle_combination(scores, relevant, stop_at=0.3).average_precision < full


def test_held_out_precision_exposes_a_fit_to_noise():
    rng = np.random.default_rng(0)
    noise, relevant = rng.random((1000, 60)), rng.random(1000) < 0.04
    found = oracle_combination(noise, relevant, groups=np.arange(1000) // 10, n_starts=2)
    assert found.average_precision > 0.4
    assert found.held_out_average_precision < 0.1


def test_held_out_precision_keeps_videos_whole():
    # Each video has a concept of its own, which says nothing about the others.
    videos = np.random.default_rng(0).permutation(np.repeat(np.arange(20), 30))
    relevant = np.isin(videos, pd.unique(videos)[:4])
    found = oracle_combination(np.eye(20)[videos], relevant, groups=videos)
    assert found.average_precision == 1
    assert found.held_out_average_precision < 0.6


def test_frames_are_joined_by_id_and_give_named_weights():
    scores, relevant = problem()
    index = pd.MultiIndex.from_product([range(20), range(30)], names=["video", "step"])
    frame = pd.DataFrame(scores, index, list("abcdefgh"))
    found = oracle_combination(frame, pd.Series(relevant, index).iloc[::-1], n_starts=2)
    plain = oracle_combination(scores, relevant, groups=np.arange(600) // 30, n_starts=2)
    assert found.weights.to_dict() == dict(zip("abcdefgh", plain.weights, strict=True))
    assert found.held_out_average_precision == plain.held_out_average_precision
    assert found.held_out_average_precision == pytest.approx(found.average_precision, abs=0.1)


@pytest.mark.parametrize("groups", [[0, 1, 2, 3], "single", "independent"])
def test_two_relevant_videos_land_in_different_halves(groups):
    found = oracle_combination([[1], [0], [1], [0]], [1, 0, 1, 0], groups=groups)
    assert found.held_out_average_precision == 1


def test_a_query_in_one_video_has_no_held_out_precision():
    with pytest.warns(UserWarning, match="no held-out AP"):
        found = oracle_combination(np.eye(4), [1, 0, 0, 0], groups=[0, 0, 1, 1])
    assert np.isnan(found.held_out_average_precision)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"relevant": [0, 0, -1]}, "no step is relevant"),
        ({"relevant": [0, 1]}, "3 rows of scores and 2"),
        ({"relevant": [0, 1, 2]}, "label at row 2"),
        ({"relevant": np.eye(3)}, "one query at a time"),
        ({"scores": [[1], [np.inf], [0]]}, "score at row 1"),
        ({"scores": [[1], [1e200], [0]]}, "too large"),
        ({"bounds": (0.5, 1)}, "lowest weight"),
        ({"bounds": (0, 0)}, "no weight but 0"),
        ({"bounds": 1}, "lowest and the highest"),
        ({"n_starts": 0}, "n_starts"),
        ({"stop_at": 65}, "stop_at"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        oracle_combination(**{"scores": np.eye(3), "relevant": [1, 0, 0], **change})


def test_a_cancelled_search_stops():
    run, query = native.Run(0), (np.arange(2), np.array([1.0, 0]), np.ones(2))
    run.cancel()
    with pytest.raises(ValueError, match="cancelled"):
        native.coordinate_search(query, np.eye(2), -1, 1, 5, np.zeros(2), run)
    with pytest.raises(ValueError, match="cancelled"):
        native.precision_ascent(query, np.ones(2, np.float32), 1, np.ones(2, np.float32), run)


def test_a_realistic_combination_loses_half():
    assert realistic_precision(0.26) == 0.13
    assert realistic_precision([0.2, 0.4], loss=0.3) == pytest.approx([0.14, 0.28])
