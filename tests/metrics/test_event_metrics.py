"""Event and segment measures, against plain twins and sed_scores_eval."""

import warnings
from itertools import groupby, pairwise

import numpy as np
import pandas as pd
import pytest

import cdmcf
from cdmcf import metrics


def listed(*rows):
    return pd.DataFrame(list(rows), columns=["video", "concept", "start", "end"])


def random_cells(rng, steps=400, width=3):
    return np.cumsum(rng.random((steps, width)) < 0.2, axis=0) % 2


def nudged(rng, cells):
    return np.roll(cells, 1, axis=0) ^ (rng.random(cells.shape) < 0.05)


def segments(classes):
    edges = np.cumsum([0] + [len(list(run)) for _, run in groupby(classes)])
    return [(classes[a], a, b) for a, b in pairwise(edges)]


@pytest.mark.parametrize("seed", range(3))
def test_overlap_counts_are_those_of_comparing_every_pair(seed):
    rng, groups = np.random.default_rng(seed), np.arange(400) // 50
    truth = random_cells(rng)
    true, found = (cdmcf.find_events(x, groups=groups) for x in (truth, nudged(rng, truth)))
    pairs = true.merge(found, on=["video", "concept"])
    ends, starts = pairs[["end_x", "end_y"]], pairs[["start_x", "start_y"]]
    iou = (ends.min(axis=1) - starts.max(axis=1)) / (ends.max(axis=1) - starts.min(axis=1))
    expected = pairs[iou > 0.5].groupby("concept").size().tolist()
    for labels in (true, truth):
        table = metrics.evaluate_events(labels, found.sample(frac=1, random_state=0), groups=groups)
        assert table["matched"].tolist() == expected
        assert table["found"].tolist() == found.groupby("concept").size().tolist()


@pytest.mark.parametrize("collar", [0.2, 0.55])
def test_collar_figures_are_those_of_sed_scores_eval(collar):
    with warnings.catch_warnings(action="ignore"):
        collar_based = pytest.importorskip("sed_scores_eval").collar_based
    rng, groups, names = np.random.default_rng(0), np.arange(1000) // 100, ["a", "b", "c"]
    truth = random_cells(rng, 1000)
    cells, times = nudged(rng, truth), np.arange(101) / 10
    true, found = (
        cdmcf.find_events(pd.DataFrame(x, columns=names), groups=groups, step_seconds=0.1)
        for x in (truth, cells)
    )
    # Columns of two types give it the writable copy that it needs.
    types, spans = {"a": "f4", "b": "f8", "c": "f8"}, {"onset": times[:-1], "offset": times[1:]}
    scores = {
        str(v): pd.DataFrame(spans | dict(zip(names, cells[groups == v].T, strict=True))).astype(
            types
        )
        for v in range(10)
    }
    annotations = {
        str(v): list(own[["start", "end", "concept"]].itertuples(index=False, name=None))
        for v, own in true.groupby("video", observed=True)
    }
    f1, precision, recall, _ = collar_based.fscore(
        scores, annotations, 0.5, onset_collar=collar, offset_collar=collar, offset_collar_rate=0.2
    )
    table = metrics.evaluate_events(true, found, match="collar", collar=collar)
    for column, expected in {"f1": f1, "precision": precision, "recall": recall}.items():
        assert table[column].to_dict() == pytest.approx({name: expected[name] for name in names})


def levenshtein(a, b):
    row = list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        above, row = row, [i]
        for j, y in enumerate(b, 1):
            row.append(min(above[j] + 1, row[-1] + 1, above[j - 1] + (x != y)))
    return row[-1]


@pytest.mark.parametrize("seed", range(5))
def test_segment_figures_are_those_of_a_plain_twin(seed):
    rng = np.random.default_rng(seed)
    truth = rng.integers(4, size=(3, 100)).repeat(6, axis=1)
    guess = np.where(rng.random(truth.shape) < 0.1, rng.integers(4, size=truth.shape), truth)
    guess = np.roll(guess, seed, axis=1)
    edits, hits, total = [], dict.fromkeys((10, 25, 50), 0), 0
    for true, found in zip(map(segments, truth), map(segments, guess), strict=True):
        orders = [c for c, *_ in true], [c for c, *_ in found]
        edits.append(1 - levenshtein(*orders) / max(map(len, orders)))
        ious = np.array(
            [
                [(c == k) * (min(b, d) - max(a, s)) / (max(b, d) - min(a, s)) for k, s, d in true]
                for c, a, b in found
            ]
        )
        total += len(true) + len(found)
        for percent in hits:
            hits[percent] += len(set(ious.argmax(axis=1)[ious.max(axis=1) >= percent / 100]))
    groups = np.arange(3).repeat(600)
    events = cdmcf.find_events(np.eye(4)[guess.ravel()], groups=groups)
    expected = [np.mean(truth == guess), np.mean(edits), *(2 * n / total for n in hits.values())]
    found = metrics.evaluate_segments(truth.ravel(), events, groups=groups)
    assert found.tolist() == pytest.approx(expected)


def test_time_with_two_classes_or_none_is_wrong():
    truth = listed(("v", "a", 0, 5), ("v", "b", 5, 10))
    found = listed(("v", "a", 1, 7), ("v", "b", 4, 10))
    assert metrics.evaluate_segments(truth, found)["accuracy"] == pytest.approx(0.6)


def test_no_event_is_paired_twice():
    truth = listed(("v", "a", 1.0, 1.1))
    found = listed(("v", "a", 0.9, 0.95), ("v", "a", 1.0, 1.1))
    assert metrics.evaluate_events(truth, found, match="collar")["matched"].tolist() == [1]


def test_what_the_labels_cannot_judge_is_left_out():
    labels = pd.DataFrame({"video": "v", "step": range(6), "a": [1, 1, 0, -1, -1, -1]})
    found = listed(("v", "a", 0, 2), ("v", "a", 3, 6), ("w", "a", 0, 1), ("v", "b", 0, 1))
    with pytest.warns(UserWarning, match="1 videos with no labels|never name"):
        assert metrics.evaluate_events(labels, found).loc["a", "f1"] == 1


def test_finding_nothing_scores_zero():
    truth = listed(("v", "a", 0, 5), ("v", "b", 5, 10))
    assert metrics.evaluate_events(truth, listed())["f1"].tolist() == [0, 0]
    assert metrics.evaluate_segments(truth, listed()).tolist() == [0] * 5


@pytest.mark.parametrize(
    ("events", "message"),
    [
        (listed(("v", "a", 3, 1)), "row 0 of the events runs from 3 to 1"),
        (listed(("v", "a", np.nan, 1)), "row 0"),
        (listed(("w", "a", 0, 1)), "give both the same ids"),
        (listed().drop(columns="end"), "no column 'end'"),
    ],
)
def test_bad_events_are_refused(events, message):
    with pytest.raises(ValueError, match=message):
        metrics.evaluate_events(listed(("v", "a", 0, 1)), events)


def test_a_comparison_has_each_f1_and_an_interval_around_the_gain():
    rng, groups = np.random.default_rng(0), np.arange(2000) // 100
    truth = random_cells(rng, 2000)
    before, after = (cdmcf.find_events(x, groups=groups) for x in (nudged(rng, truth), truth))
    mean = metrics.compare_events(truth, before, after, groups=groups).mean
    expected = metrics.evaluate_events(truth, before, groups=groups)["f1"].mean()
    assert (mean.before, mean.after) == pytest.approx((expected, 1))
    assert 0 < mean.low < mean.gain < mean.high < mean.gain + 0.1
