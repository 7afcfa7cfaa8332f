"""What every method promises."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import cdmcf


@pytest.fixture(params=["Refiner", "MCF", "CDMCF"])
def method(request):
    return getattr(cdmcf, request.param)


@pytest.fixture(params=["labels", "scores with labels"])
def fit(request, method):
    def fit(world, **options):
        scores = None if request.param == "labels" else world.scores
        return method(**options).fit(scores, world.labels, groups=world.groups)

    return fit


def frozen(model, world):
    return model.adapt(world.scores, groups=world.groups) if hasattr(model, "adapt") else model


def test_videos_never_affect_each_other(isa, fit, world, other_world):
    model = frozen(fit(world), other_world)
    groups = np.repeat(np.arange(7), [1, 600, 3, 64, 1, 129, 12])
    scores = other_world.scores[: len(groups)].copy()
    scores[::17, 1] = np.nan
    together = model.transform(scores, groups=groups)
    for video in range(7):
        alone = model.transform(scores[groups == video], groups="single")
        assert_array_equal(together[groups == video], alone)


def test_every_instruction_set_agrees(isa, fit, world, monkeypatch):
    model = frozen(fit(world), world)
    found = model.transform(world.scores, groups=world.groups)
    monkeypatch.setenv("CDMCF_ISA", "portable")
    assert_allclose(found, model.transform(world.scores, groups=world.groups), atol=5e-4)


def test_n_jobs_changes_nothing(fit, large_world):
    one, three = (
        fit(large_world, n_jobs=n_jobs).transform(large_world.scores, groups=large_world.groups)
        for n_jobs in (1, 3)
    )
    assert_array_equal(one, three)


def test_adapting_fixes_what_transform_would_learn(fit, world, other_world):
    scores, _, groups = other_world
    expected = fit(world).transform(scores, groups=groups)
    model = frozen(frozen(fit(world), world), other_world)
    assert_array_equal(model.transform(scores[:60], groups="single"), expected[:60])


@pytest.mark.parametrize("freeze", [False, True])
def test_saving_and_pickling_keep_the_model(fit, world, tmp_path, freeze):
    model = fit(world, precision=0.7)
    model = frozen(model, world) if freeze else model
    model.save(tmp_path / "m.cdmcf")
    expected = model.transform(world.scores, groups=world.groups)
    for copy in cdmcf.load(tmp_path / "m.cdmcf"), pickle.loads(pickle.dumps(model)):
        assert type(copy) is type(model)
        assert copy.get_params() == model.get_params()
        assert_array_equal(copy.thresholds_, model.thresholds_)
        assert_array_equal(copy.transform(world.scores, groups=world.groups), expected)


def test_options_set_after_fit_wait_for_the_next_fit(fit, world):
    model = fit(world)
    expected = model.transform(world.scores, groups=world.groups)
    model.set_params(scale="logit")
    assert_array_equal(model.transform(world.scores, groups=world.groups), expected)


@pytest.mark.parametrize("groups", ["single", "independent", "videos"])
@pytest.mark.parametrize("shape", ["awkward columns", "one concept", "one row", "two rows"])
def test_degenerate_tables_work(fit, world, shape, groups):
    def cut(table, constants):
        if shape == "awkward columns":
            return np.column_stack([table, table[:, 0], np.tile(constants, (len(table), 1))])
        return {"one concept": table[:, :1], "one row": table[:1], "two rows": table[:2]}[shape]

    scores, labels = cut(world.scores, [0, 1, 0.3, np.nan]), cut(world.labels, [0, 1, 0, -1])
    groups = world.groups[: len(scores)] if groups == "videos" else groups
    model = fit(world._replace(scores=scores, labels=labels, groups=groups))
    refined = model.transform(scores, groups=groups)
    assert refined.shape == scores.shape
    assert refined.dtype == np.float64
    assert np.isfinite(refined).all()


def test_no_rows_give_no_rows(fit, world):
    assert fit(world).transform(np.empty((0, 6)), groups="single").shape == (0, 6)


def test_a_missing_score_is_filled_from_its_neighbours(fit, world):
    scores = np.full((5, 6), 0.5)
    scores[:, 0] = 0.8, 0.9, np.nan, 0.9, 0.8
    refined = frozen(fit(world), world).transform(scores, groups="single")
    assert np.isfinite(refined).all()
    assert refined[2, 0] > 0.7 * refined[[1, 3], 0].mean() > world.labels[:, 0].mean()


def test_thresholds_reach_the_precision_asked_for(method, world):
    model = method(precision=0.8).fit(world.scores, world.labels, groups=world.groups)
    flagged = model.transform(world.scores, groups=world.groups) >= model.thresholds_
    # A Refiner keeps a margin, so that the precision holds on other videos too.
    least, most = (0.8, 0.9) if method is cdmcf.Refiner else (0.75, 0.85)
    assert least <= world.labels[flagged].mean() <= most


def test_an_unfitted_model_says_so(method, world):
    with pytest.raises(cdmcf.NotFittedError, match="call fit first"):
        method().transform(world.scores, groups="single")


def test_pipelines_take_videos_from_the_index(method, world):
    scores, labels = world.frame(world.scores), world.frame(world.labels)
    pipeline = clone(make_pipeline(FunctionTransformer(np.sqrt), method(n_jobs=1)))
    expected = method().fit_transform(np.sqrt(scores), labels)
    assert pipeline.fit(scores, labels).transform(scores).equals(expected)


def test_a_pipeline_can_ask_for_dataframes(method, world):
    pipeline = clone(make_pipeline(method()).set_output(transform="pandas"))
    pipeline.fit(world.frame(world.scores), world.frame(world.labels))
    found = pipeline[0].transform(world.scores, groups=world.groups)
    assert list(found) == pipeline.get_feature_names_out().tolist() == pipeline[0].concepts_
    assert_array_equal(found, pipeline.transform(world.frame(world.scores)))


def test_grid_search_routes_groups(method, world):
    search = GridSearchCV(method(), {"scale": ["logit", "probability"]}, cv=GroupKFold(2))
    with sklearn.config_context(enable_metadata_routing=True):
        routed = clone(search).fit(world.scores, world.labels, groups=world.groups)
    search.fit(world.frame(world.scores), world.frame(world.labels), groups=world.groups)
    assert_allclose(routed.cv_results_["mean_test_score"], search.cv_results_["mean_test_score"])
    assert routed.best_score_ > 0.5


def test_a_pipeline_routes_groups_to_score(method, world):
    scores, labels, groups = world
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(method()).fit(scores, labels, groups=groups)
        found = pipeline.score(scores, labels, groups=groups)
    assert found == pipeline[0].score(scores, labels, groups=groups)


@pytest.mark.lazy
def test_arrays_need_neither_sklearn_nor_pandas(method):
    program = f"""
import sys, numpy, cdmcf
scores = numpy.random.default_rng(0).random((50, 3))
cdmcf.{method.__name__}().fit_transform(scores, scores > 0.5, groups="single")
assert not {{"sklearn", "pandas"}} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-P", "-c", program]).returncode == 0
