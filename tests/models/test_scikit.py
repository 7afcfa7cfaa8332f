"""What scikit-learn's users expect of an estimator."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

import cdmcf

sklearn = pytest.importorskip("sklearn")


@pytest.fixture(params=[cdmcf.Refiner, cdmcf.MCF, cdmcf.CDMCF])
def method(request):
    return request.param


def test_arguments_go_by_both_names(world, method):
    scores, labels = world.frame(world.scores), world.frame(world.labels)
    ours, theirs = method().fit(scores=scores, labels=labels), method().fit(X=scores, y=labels)
    expected = ours.transform(scores=scores)
    assert_frame_equal(theirs.transform(X=scores), expected)
    assert_frame_equal(method().fit_transform(scores, labels=labels), expected)
    assert ours.score(scores=scores, labels=labels) == theirs.score(X=scores, y=labels)
    with pytest.raises(TypeError, match="X or scores, not both"):
        method().fit(scores, scores=scores)
    with pytest.raises(TypeError, match="missing: y or labels"):
        ours.score(scores)


def test_a_model_knows_what_it_was_fitted_to(world, method):
    scores, labels = world.frame(world.scores), world.frame(world.labels)
    assert not hasattr(method(), "n_features_in_")
    model = method().fit(world.scores, world.labels, groups=world.groups)
    assert model.n_features_in_ == 6
    assert not hasattr(model, "feature_names_in_")
    model.fit(scores.reset_index(), labels).save("m.cdmcf")
    for fitted in (model, cdmcf.load("m.cdmcf")):
        assert fitted.n_features_in_ == 6
        assert_array_equal(fitted.feature_names_in_, scores.columns)
    assert not hasattr(cdmcf.Refiner().fit(), "n_features_in_")


def test_both_kinds_of_not_fitted_error_catch_it(world, method):
    with pytest.raises(sklearn.exceptions.NotFittedError) as caught:
        method().transform(world.scores, groups="single")
    again = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(again, cdmcf.NotFittedError)
    assert isinstance(again, sklearn.exceptions.NotFittedError)
    assert str(again) == str(caught.value)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_the_configured_output_concerns_transform_alone(world, library):
    frame_type = pytest.importorskip(library).DataFrame
    scores = world.frame(world.scores)
    model = cdmcf.Refiner().fit(scores, world.labels)
    expected = model.transform(scores)
    cdmcf.write_scores(scores, "in.csv")
    with sklearn.config_context(transform_output=library):
        for found in model.transform(world.scores, groups=world.groups), model.transform(scores):
            assert isinstance(found, frame_type)
            assert_array_equal(found[list(scores)].to_numpy(), expected)
        assert isinstance(cdmcf.refine(world.scores, groups="single"), np.ndarray)
        assert isinstance(cdmcf.find_events(scores, model=model), pd.DataFrame)
        cdmcf.refine_archive("in.csv", "out.csv", model)
        model.set_output(transform="default")
        assert isinstance(model.transform(world.scores, groups="single"), np.ndarray)
    assert_frame_equal(cdmcf.read_scores("out.csv"), expected)


def test_a_refiner_learns_from_scores_alone_and_is_then_fixed(world, other_world):
    model = cdmcf.Refiner().fit(world.scores, groups=world.groups)
    adapted = cdmcf.Refiner().fit().adapt(world.scores, groups=world.groups)
    found = model.transform(other_world.scores, groups=world.groups)
    assert_array_equal(found, adapted.transform(other_world.scores, groups=world.groups))
    assert_array_equal(found[:60], model.transform(other_world.scores[:60], groups="single"))


def test_cdmcf_still_adapts_to_what_it_transforms(world, other_world):
    found = cdmcf.CDMCF().fit(world.scores).transform(other_world.scores, groups=world.groups)
    assert_array_equal(found, cdmcf.CDMCF().fit_transform(other_world.scores, groups=world.groups))
