"""The statistics and weights of adapting follow docs/method.md, and stray input moves neither."""

import numpy as np
import pytest
from conftest import noisy_world
from numpy.testing import assert_allclose
from scipy.special import expit, logit

from cdmcf._core import native
from cdmcf.data.timelines import from_groups
from cdmcf.models.refiner._adapting import Form, adapt
from cdmcf.models.refiner._labels import LabelSummary
from cdmcf.models.refiner.weights import FEATURES, Weights

STATISTICS = (
    *("one", "noise", "lasting", "brief_peaks", "middle", "overlap", "lowest"),
    *("spread", "dip", "correlation", "drift", "run", "haste"),
)
N_TERMS = len(FEATURES) + 8


def adapted(logits, labels=None, delay=None, coefficients=None):
    """The statistics by name, and the numbers of each concept, for one video."""
    summary = None
    if labels is not None:
        summary = LabelSummary.of(labels.astype(np.int8), from_groups("single", len(labels)), False)
    statistics = np.empty((logits.shape[1], native.STATISTICS))
    model = adapt(
        np.ascontiguousarray(logits),
        np.array([0, len(logits)]),
        Form("logit", False, delay),
        summary,
        coefficients=coefficients,
        statistics=statistics,
    )
    return dict(zip(STATISTICS, statistics.T, strict=True)), Weights.of(model).concepts


def autocorrelation(x, lag, prior=0):
    lost = ((x[lag:] - x[:-lag]) ** 2).sum(axis=0) / (2 * x.var(axis=0))
    return (1 - (lost + 20 * (1 - prior)) / (len(x) - lag + 20)).clip(0)


def beyond(correlation, faint):
    return np.log(correlation.clip(0) ** 2 / (correlation.clip(0) ** 2 + faint**2) + 0.01)


@pytest.fixture(scope="module")
def logits():
    rng = np.random.default_rng(0)
    runs = (rng.random((60, 6)) < np.linspace(0.1, 0.4, 6)).repeat(5, axis=0)
    noise = rng.normal(size=(301, 6)) + 0.7 * rng.normal(size=(301, 1))
    return (3 * runs + noise[1:] + 0.5 * noise[:-1]).clip(-1.5) - 2


def test_the_statistics_match_numpy(logits):
    found, concepts = adapted(logits)
    z = concepts["slope"] * logits + concepts["bias"]
    p, roots = expit(z), np.sqrt(expit(z))
    spreads, near = roots.std(axis=0), autocorrelation(roots, 1)

    def pooled(values):
        return np.average(values, weights=spreads)

    halved = {
        "noise": np.log(1.01 - near),
        "lasting": beyond(autocorrelation(roots, 2, near / 2), 0.1),
        "spread": np.log(spreads + 0.02),
        "lowest": (logits == logits.min(axis=0)).mean(axis=0) ** 2,
    }
    for name, values in halved.items():
        assert_allclose(found[name], (values + pooled(values)) / 2, atol=1e-4, err_msg=name)
    brief = autocorrelation(z, 2) - autocorrelation(p, 2)
    assert_allclose(found["brief_peaks"], pooled(brief), atol=1e-4)
    closest = abs(np.corrcoef(logits.T) - np.eye(6)).max(axis=0)
    assert_allclose(found["correlation"], np.log(0.05 + 0.5 / 6 + pooled(closest)), atol=1e-4)


def test_the_weights_follow_the_formula(logits):
    rng = np.random.default_rng(0)
    factors, reaches = rng.normal(size=(2, N_TERMS))
    strength, tilt, *vetoes = lines = rng.normal(0, 0.3, (5, len(STATISTICS)))
    labels = (rng.random((30, 6)) < 0.3).repeat(10, axis=0)
    for strength[0] in (0, 9):  # below and above the largest strength
        coefficients = np.concatenate((factors, reaches, lines.ravel()))
        found, concepts = adapted(logits, labels, 3, coefficients)
        x = np.array(list(found.values()))
        expected = factors[:, None] * np.exp(
            (strength @ x).clip(None, 4) + np.outer(reaches, tilt @ x)
        )
        expected /= (1 + np.exp(vetoes @ x)).prod(axis=0)
        assert_allclose(concepts["weights"][1:], expected[1 : len(FEATURES)])
    assert_allclose(found["haste"], 1 / 4)


def test_runs_count_up_to_200_steps(logits):
    def run(length):
        labels = np.tile(np.arange(6000)[:, None] // length % 2, 6)
        return np.exp(adapted(logits, labels)[0]["run"][0])

    assert run(40) == pytest.approx(20, rel=0.05)
    assert run(1000) == pytest.approx(200)


def test_a_step_is_no_evidence_where_as_many_lie_above_it_as_are_labelled(logits):
    labels = np.tile(np.arange(300)[:, None] // 10 % 5 == 0, 6)
    assert_allclose((logits > adapted(logits, labels)[1]["neutral"]).mean(axis=0), 0.2, atol=0.01)


def test_a_concept_that_never_occurs_stays_low():
    logits = logit(noisy_world(0).scores)
    logits[:, 0] = np.random.default_rng(0).normal(-9, 0.5, len(logits))
    concepts = adapted(logits)[1]
    assert (concepts["slope"] * logits + concepts["bias"])[:, 0].max() < -5


def test_very_rare_peaks_still_set_the_scale():
    logits = np.random.default_rng(0).normal(-9, 0.1, (6000, 4))
    logits[3000] = 3
    concepts = adapted(logits)[1]
    assert (concepts["slope"] * logits + concepts["bias"])[:-1].std(axis=0).max() < 0.6


def test_chance_makes_no_dip():
    for seed in range(10):
        logits = np.random.default_rng(seed).uniform(size=(300, 1))
        assert adapted(logits)[0]["dip"] > -0.2


def test_stray_scores_do_not_hide_a_dip():
    rng = np.random.default_rng(0)
    logits = rng.normal(rng.random((4000, 1)) < 0.3, 0.1)
    logits[:4, 0] = -13, -12, 12, 13
    assert adapted(logits)[0]["dip"] < -2
