import numpy as np
import pandas as pd
import pytest

from cdmcf.data import tables


def match_labels(scores, labels):
    found = tables.labels_for(tables.as_scores(scores, "logit"), labels)
    return pd.DataFrame(found.values, found.index, found.names)


def table(keys, values, name="dog"):
    levels = ["video", "step"] if len(keys[0]) == 2 else ["video", "start", "end"]
    return pd.DataFrame({name: values}, index=pd.MultiIndex.from_tuples(keys, names=levels))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("timed", [False, True])
def test_agrees_with_a_dictionary(seed, timed):
    rng = np.random.default_rng(seed)
    keys = [(v, i / 30, (i + 1) / 30) if timed else (v, i) for v in "abc" for i in range(20)]
    scored, labelled = ([keys[i] for i in rng.permutation(60)[:40]] for _ in range(2))
    truth = dict(zip(labelled, rng.integers(0, 2, 40), strict=True))
    saved = [(video, *(round(time, 3) for time in times)) for video, *times in labelled]
    scores = table(scored, rng.random(40))
    with pytest.warns(UserWarning, match="no labels.*no scores") as caught:
        matched = match_labels(scores, table(saved, list(truth.values()), "cat"))
    assert len(caught) == 1
    assert matched.index.equals(scores.index)
    assert matched["cat"].dtype == np.int8
    assert matched["cat"].tolist() == [truth.get(key, -1) for key in scored]


def test_ids_and_steps_match_across_types():
    scores = table([(7, "shot7_10"), (7, "shot7_2")], [0.1, 0.9])
    labels = table([("7", 2), ("7", 10)], [1, np.nan])
    assert match_labels(scores, labels)["dog"].tolist() == [-1, 1]


def test_a_step_joins_by_the_number_that_orders_it():
    scores = table([("a", "f10.jpg"), ("a", "f2.jpg")], [0.1, 0.9])
    assert match_labels(scores, table([("a", 2), ("a", 10)], [1, 0]))["dog"].tolist() == [0, 1]


def test_plain_indexes_match_by_value():
    scores = pd.DataFrame({"dog": [0.1, 0.9]}, index=["x", "y"])
    labels = pd.DataFrame({"dog": [True, False]}, index=["y", "x"])
    assert match_labels(scores, labels)["dog"].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("keys", "values", "message"),
    [
        ([("b", 0, 3)], [1], "no row of the labels.*video 'b'.*video 'a'"),
        ([("a", 0, 5)], [1], "no row of the labels"),
        ([("a", 0)], [1], "--step"),
        ([("a", 0, 3), ("a", 0, 3)], [1, 0], "more than once"),
        ([("a", 0, 3)], [0.5], "column 'dog' is 0.5"),
    ],
)
def test_refuses(keys, values, message):
    with pytest.raises(ValueError, match=message):
        match_labels(table([("a", 0, 3)], [0.5]), table(keys, values))
