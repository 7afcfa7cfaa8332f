"""Gains and their intervals, against resampling the plain way."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import cdmcf
from cdmcf import metrics
from cdmcf.metrics import _comparison


def noisy(labels, seed=0):
    noise = np.random.default_rng(seed).normal(size=labels.shape)
    return labels + noise, 1.5 * labels + noise


# Few positives are exact. Many share cuts, and are right to within the share of one cut.
@pytest.mark.parametrize(("n_steps", "tolerance"), [(10, 1e-6), (400, 1 / _comparison.MOST_CUTS)])
def test_a_resample_has_the_ap_of_the_videos_drawn(n_steps, tolerance):
    rng = np.random.default_rng(0)
    labels, videos = cdmcf.simulate.concept_labels(12, n_steps, 4, random_state=3)
    scores = np.where(rng.random(labels.shape) < 0.05, np.nan, noisy(labels)[0].round(2))
    labels = np.where(rng.random(labels.shape) < 0.1, -1, labels)
    draws = _comparison._draws(12, rng)[:, :40]
    assert_array_equal(draws.sum(axis=0), 12)
    drawn = [np.repeat(np.arange(len(labels)), times[videos].astype(int)) for times in draws.T]
    plain = np.array([metrics.average_precision(labels[rows], scores[rows]) for rows in drawn])
    for truth, column, expected in zip(labels.T, scores.T, plain.T, strict=True):
        shifts = _comparison._shifts(truth, column, videos, draws)
        assert_allclose(shifts, expected[1:] - expected[0], atol=tolerance)


def test_figures_are_the_plain_aps_and_the_seed_fixes_the_interval(world):
    before, after = noisy(world.labels)
    results = [
        metrics.compare(world.labels, before, after, groups=world.groups, random_state=seed)
        for seed in (0, 0, 1)
    ]
    table, mean = results[0].per_concept, results[0].mean
    assert_array_equal(table["before"], metrics.average_precision(world.labels, before))
    assert_array_equal(table["after"], metrics.average_precision(world.labels, after))
    assert_array_equal(table["positives"], world.labels.sum(axis=0))
    assert mean.gain == pytest.approx(table["after"].mean() - table["before"].mean())
    assert 0 < mean.low < mean.gain < mean.high
    assert mean == results[1].mean != results[2].mean


def test_intervals_cover_the_gain_that_such_videos_give():
    results = []
    for seed in range(100):
        labels, videos = cdmcf.simulate.concept_labels(15, 20, 3, random_state=seed)
        results.append(metrics.compare(labels, *noisy(labels, seed), groups=videos).mean)
    _, _, gain, low, high = np.transpose(results)
    assert np.mean((low <= gain.mean()) & (gain.mean() <= high)) >= 0.88
    assert np.mean(high - low) < 6 * gain.std()


def test_many_rare_concepts_do_not_push_the_interval_off_the_gain():
    labels, videos = cdmcf.simulate.concept_labels(20, 60, 200, random_state=0)
    mean = metrics.compare(labels, *noisy(labels), groups=videos).mean
    assert 0.3 < (mean.gain - mean.low) / (mean.high - mean.low) < 0.7


def test_bundling_many_videos_keeps_the_width(monkeypatch):
    labels, _ = cdmcf.simulate.concept_labels(3000, 1, 3, random_state=0)
    widths = []
    for most in (_comparison.MOST_BUNDLES, 3000):
        monkeypatch.setattr(_comparison, "MOST_BUNDLES", most)
        result = metrics.compare(labels, *noisy(labels), groups="independent")
        widths.append(result.mean.high - result.mean.low)
    assert result.resampled == "3,000 videos"
    assert widths[0] == pytest.approx(widths[1], rel=0.15)


def test_equal_scores_gain_nothing(world):
    mean = metrics.compare(world.labels, world.scores, world.scores, groups=world.groups).mean
    assert (mean.gain, mean.low, mean.high) == (0, 0, 0)


def test_one_video_gives_no_interval(world):
    labels = world.labels.copy()
    labels[:, 0], labels[:, 1] = np.arange(len(labels)) < 5, 0
    table = metrics.compare(labels, *noisy(labels), groups=world.groups).per_concept
    assert table["gain"].notna().tolist()[:3] == [True, False, True]
    assert table["low"].notna().tolist()[:3] == [False, False, True]
    labels[world.groups > 0] = -1
    with pytest.warns(UserWarning, match="at least two videos"):
        result = metrics.compare(labels, *noisy(labels), groups=world.groups)
    assert np.isnan(result.mean.low)
    assert result.resampled == "1 video"


@pytest.mark.parametrize("seconds", [None, 0.1])
def test_tables_are_compared_on_what_both_have(world, seconds):
    labels, before, after = (world.frame(x, seconds) for x in (world.labels, *noisy(world.labels)))
    expected = metrics.compare(*(table.iloc[60:, 1:] for table in (labels, before, after)))
    before = before.iloc[60:, :0:-1].sample(frac=1, random_state=0)
    with pytest.warns(UserWarning, match="left out") as caught:
        found = metrics.compare(labels, before, after)
    assert str(caught[0].message).startswith("60 steps are scored only before or only after")
    assert str(caught[1].message).endswith("'car'")
    assert_frame_equal(found.per_concept, expected.per_concept)


def test_tables_that_cannot_be_matched_are_refused(world):
    labels, scores = world.frame(world.labels), world.frame(world.scores)
    with pytest.raises(ValueError, match="steps before do not match"):
        metrics.compare(labels, world.frame(world.scores, 3), scores)
    with pytest.raises(ValueError, match="shape"):
        metrics.compare(world.labels, world.scores[1:], world.scores, groups=world.groups)
    with pytest.raises(ValueError, match="groups is missing"):
        metrics.compare(world.labels, world.scores, world.scores)
    with pytest.raises(ValueError, match="no scored concept has a positive"):
        metrics.compare(labels * 0, scores, scores)
    with pytest.raises(ValueError, match="no scored concept has a positive"):
        metrics.compare(labels[:0], scores[:0], scores[:0])
