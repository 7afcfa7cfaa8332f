"""Labels as one class a step mean what their one-hot table means."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy.special import softmax

import cdmcf
from cdmcf import metrics

NAMES = np.array(["wake", "light", "deep"])
RANDOM = np.random.default_rng(0)
IDS = RANDOM.integers(3, size=60).repeat(10)
SCORES = softmax(np.eye(3)[IDS] + RANDOM.normal(size=(600, 3)), axis=1)
IDS[[5, 300]] = -1
GROUPS = np.arange(600) // 100
INDEX = pd.MultiIndex.from_product([range(6), range(100)], names=["video", "step"])
FRAME = pd.DataFrame(SCORES, INDEX, NAMES)
ONE_HOT = np.where(IDS[:, None] < 0, -1, IDS[:, None] == np.arange(3))
TEXT = pd.Series(np.where(IDS < 0, None, NAMES[IDS]), INDEX, name="stage")

FORMS = {
    "ids": lambda: IDS,
    "a column of ids": lambda: IDS[:, None],
    "floats": lambda: np.where(IDS < 0, np.nan, IDS),
    "nullable": lambda: pd.Series(IDS, INDEX, "Int64").mask(IDS < 0),
    "ignore_index": lambda: pytest.importorskip("torch").tensor(np.where(IDS < 0, -100, IDS)),
    "names": lambda: np.where(IDS < 0, "", NAMES[IDS]),
    "list with NaN": TEXT.tolist,
    "shuffled series": lambda: TEXT.sample(frac=1, random_state=0),
    "series with no ids": lambda: TEXT.reset_index(drop=True),
    "categorical": lambda: pd.Categorical(TEXT),
    "frame": lambda: TEXT.reset_index()[::-1],
    "frame of ids": lambda: pd.DataFrame({"stage": IDS}, INDEX),
    "arrow": lambda: pa.table(TEXT.reset_index()[::-1]),
    "polars series": lambda: pytest.importorskip("polars").from_pandas(TEXT),
    "xarray": lambda: pytest.importorskip("xarray") and TEXT.to_xarray().T,
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_is_its_one_hot_table(form):
    found = metrics.average_precision(FORMS[form](), FRAME)
    assert_array_equal(found, metrics.average_precision(ONE_HOT, SCORES))


@pytest.mark.parametrize("classes", [IDS, TEXT], ids=["ids", "names"])
@pytest.mark.parametrize("scores", [FRAME, None], ids=["with scores", "alone"])
def test_a_model_learns_the_same_from_classes(classes, scores):
    model = cdmcf.Refiner().fit(scores, classes, groups=GROUPS)
    expected = cdmcf.Refiner().fit(scores, ONE_HOT, groups=GROUPS)
    assert model.exclusive_
    np.testing.assert_allclose(model.transform(FRAME), expected.transform(FRAME), atol=1e-4)
    assert model.score(FRAME, classes) == pytest.approx(expected.score(FRAME, ONE_HOT), abs=1e-3)


def test_a_last_class_that_never_occurs_is_named_as_the_cause():
    ids, scores = np.repeat([0, 1], 20), np.full((40, 3), 1 / 3)
    model = cdmcf.Refiner().fit(None, ids, groups="single")
    with pytest.raises(ValueError, match="labels that have a column for every class"):
        model.transform(scores, groups="single")
    model.fit(None, np.eye(3)[ids], groups="single")
    assert model.transform(scores, groups="single").shape == (40, 3)


def test_scores_and_classes_may_be_columns_of_one_frame():
    both = FRAME.join(TEXT).reset_index().sample(frac=1, random_state=0)
    expected = metrics.average_precision(TEXT, FRAME)
    for classes in both["stage"], both["stage"].sort_index():
        assert metrics.average_precision(classes, both.drop(columns="stage")).equals(expected)


@pytest.mark.parametrize("form", ["arrow", "polars", "xarray", "list", "padded", "tensor"])
def test_predicted_classes_are_labels_for_the_same_container(form):
    make = {
        "arrow": lambda: pa.table(FRAME.reset_index()),
        "polars": lambda: pytest.importorskip("polars").from_pandas(FRAME.reset_index()),
        "xarray": lambda: pytest.importorskip("xarray") and FRAME.to_xarray().to_dataarray("class"),
        "list": lambda: [FRAME.loc[video] for video in range(6)],
        "padded": lambda: np.pad(SCORES.reshape(6, 100, 3), [(0, 0), (0, 5), (0, 0)]),
        "tensor": lambda: pytest.importorskip("torch").tensor(SCORES.reshape(6, 100, 3)),
    }
    scores, lengths = make[form](), [100] * 6 if form == "padded" else None
    model = cdmcf.Refiner().fit(FRAME, TEXT)
    found = model.score(scores, model.predict(scores, lengths=lengths), lengths=lengths)
    assert found == pytest.approx(model.score(FRAME, model.predict(FRAME)))


def test_the_model_s_names_serve_for_an_array():
    model = cdmcf.Refiner().fit(FRAME, TEXT)
    assert model.score(SCORES, TEXT.to_numpy(), groups=GROUPS) == model.score(FRAME, TEXT)


def test_a_batch_has_a_row_of_classes_for_each_video():
    lengths = [100, 20, 100, 3, 50, 100]
    real = (np.arange(100) < np.c_[lengths]).ravel()
    expected = metrics.average_precision(ONE_HOT[real], SCORES[real])
    batch, classes = SCORES.reshape(6, 100, 3), np.where(real, IDS, 99).reshape(6, 100)
    scores, ids = ([v[:n] for v, n in zip(x, lengths, strict=True)] for x in (batch, classes))
    for labels in (classes, ids, IDS[real]):
        assert_array_equal(metrics.average_precision(labels, batch, lengths=lengths), expected)
    assert_array_equal(metrics.average_precision(ids, scores), expected)
    trees = cdmcf.mine_temporal(ONE_HOT[real], groups=GROUPS[real]).nodes
    assert_array_equal(cdmcf.mine_temporal(ids).nodes, trees)
    assert_array_equal(cdmcf.mine_temporal(classes, lengths=lengths).nodes, trees)
    whole = cdmcf.mine_temporal(ONE_HOT, groups=GROUPS).nodes
    assert_array_equal(cdmcf.mine_temporal(list(IDS.reshape(6, 100))).nodes, whole)


def test_columns_that_are_named_by_numbers_go_by_name():
    found = metrics.average_precision(
        np.where(IDS < 0, -1, 3 - IDS), FRAME.set_axis([3, 2, 1], axis=1)
    )
    assert_array_equal(found, metrics.average_precision(ONE_HOT, SCORES))


def test_the_labels_of_one_concept_are_no_classes():
    expected = metrics.average_precision(ONE_HOT, SCORES)[2]
    assert metrics.average_precision(ONE_HOT[:, 2], SCORES[:, 2:]) == expected
    found = metrics.average_precision(pd.Series(ONE_HOT[:, 2], INDEX, name="deep"), FRAME)
    assert found.dropna().to_dict() == {"deep": expected}


@pytest.mark.parametrize(
    ("scores", "classes", "message"),
    [
        (SCORES, IDS + 1, "the class 3, but the scores have 3 columns; count classes from 0"),
        (SCORES, IDS / 2, "label .*5 is no class"),
        (SCORES, IDS > 0, "True or False a step, but there are 3 concepts"),
        (SCORES, IDS[1:], "600 rows of scores and 599 of labels"),
        (SCORES, NAMES[IDS], "the columns of the scores have none"),
        (FRAME, TEXT.replace("deep", "Deep"), r"class 'Deep' \(did you mean 'deep'\?\)"),
        (FRAME.set_axis([1, 2, 3], axis=1), IDS, "no column for the class '0'"),
        (None, IDS * 10**9, "too many"),
        (None, [None] * 600, "no known label"),
    ],
)
def test_classes_that_fit_no_column_are_refused(scores, classes, message):
    with pytest.raises(ValueError, match=message):
        cdmcf.Refiner().fit(scores, classes, groups=GROUPS)
