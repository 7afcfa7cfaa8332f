"""Events, against a loop over the steps."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import cdmcf
from cdmcf import find_events
from cdmcf.events import finding


def timed(start, end, scores=1.0, video="v"):
    return pd.DataFrame({"video": video, "start": start, "end": end, "dog": scores})


def spans(found):
    return list(zip(found["start"], found["end"], strict=True))


def plain_events(table, thresholds, min_duration, merge_gap):
    found = []
    for (video, concept), rows in table.melt(["video", "start", "end"]).groupby(
        ["video", "variable"]
    ):
        own = []
        for start, end, score in sorted(rows[["start", "end", "value"]].to_numpy().tolist()):
            if score >= thresholds[concept]:
                if own and start - own[-1][3] <= merge_gap:
                    own[-1][3:] = end, max(score, own[-1][4])
                else:
                    own.append([video, concept, start, end, score])
        found += [event for event in own if event[3] - event[2] >= min_duration]
    return sorted(found)


@pytest.mark.parametrize("seed", range(12))
def test_events_are_those_of_a_plain_loop(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(finding, "PART_CELLS", [1, 200, 10**6][seed % 3])
    start = np.tile(np.arange(30) * 0.5, 4)
    table = pd.DataFrame(rng.choice([np.nan, *range(-5, 5)], (120, 5)), columns=list("edcba"))
    thresholds = dict(zip("abcde", rng.integers(-6, 6, 5).tolist(), strict=True))
    window = [0.5, 1.5][seed % 2]
    table = table.assign(video=np.repeat(list("wxyz"), 30), start=start, end=start + window)
    table = table.sample(frac=0.9, random_state=seed)
    options = {"min_duration": rng.integers(5) / 2, "merge_gap": rng.integers(3) / 2}
    found = find_events(table, thresholds, **options)
    assert sorted(found.to_numpy().tolist()) == plain_events(table, thresholds, **options)
    assert_frame_equal(found, found.sort_values(["video", "start"], kind="stable"))


def test_merging_fills_gaps_and_leaves_the_edges():
    scores = np.array([[0, 1, 1, 0, 1, 0]]).T
    assert spans(find_events(scores, groups="single")) == [(1, 3), (4, 5)]
    assert spans(find_events(scores, groups="single", merge_gap=1)) == [(1, 5)]
    assert spans(find_events(scores, groups="single", merge_gap=1, min_duration=4)) == [(1, 5)]
    assert spans(find_events(scores, groups="single", merge_gap=0.99)) == [(1, 3), (4, 5)]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("step", [0.1, 0.064, 1 / 30])
def test_durations_and_gaps_are_inclusive_despite_rounding(step, dtype):
    edges = (np.arange(6001) * step).astype(dtype)
    table = timed(edges[:-1], edges[1:], np.arange(6000) % 6 < 3)
    assert len(find_events(table, min_duration=3 * step)) == 1000
    assert len(find_events(table, min_duration=3 * step + 0.001)) == 0
    assert len(find_events(table, merge_gap=3 * step)) == 1
    assert len(find_events(table, merge_gap=3 * step - 0.001)) == 1000


@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [
        ([0, 3, 9, 12], [3, 6, 12, 15], [(0, 6), (9, 15)]),
        ([0, 9], [3, 12], [(0, 3), (9, 12)]),
        ([0, 20, 45, 52], [20, 40, 52, 53], [(0, 40), (45, 53)]),
        ([0, 60, 120, 180, 600], [20, 80, 140, 200, 620], [(0, 200), (600, 620)]),
        ([0, 4, 5], [3.96, 4.96, 12], [(0, 12)]),
    ],
    ids=["missing step", "two rows", "missing shot", "spaced windows", "a frame between shots"],
)
def test_events_stop_at_missing_steps(start, end, expected):
    assert spans(find_events(timed(start, end))) == expected
    assert spans(find_events(timed(start, end), merge_gap=400)) == [(0, end[-1])]


def test_events_never_span_videos_and_quiet_videos_stay_known():
    table = timed([0, 1, 2], [1, 2, 3], [1, 1, 0], video=["007", "7", "quiet"])
    found = find_events(table, merge_gap=np.inf)
    assert found["video"].tolist() == ["007", "7"]
    assert found["video"].cat.categories.tolist() == ["007", "7", "quiet"]


def test_steps_without_times_count_from_their_numbers():
    table = pd.DataFrame({"video": "v", "step": ["shot1_10", "shot1_2", "shot1_9"], "dog": 1})
    assert spans(find_events(table)) == [(2, 3), (9, 11)]
    assert spans(find_events(table, step_seconds=0.1, min_duration=0.2)) == [(0.9, 1.1)]
    assert spans(find_events(table, step_seconds=0.1, merge_gap=0.6)) == [(0.2, 1.1)]
    found = find_events([[0, 1], [1, 0], [0, 1]], {1: 0.5, 0: 0.5}, groups=["b", "a", "b"])
    assert found.to_numpy().tolist() == [["b", 1, 0, 2, 1], ["a", 0, 0, 1, 1]]


def test_dates_become_seconds_since_the_first():
    start = pd.date_range("2024-05-01", periods=3, freq="min")
    assert spans(find_events(timed(start, start + pd.Timedelta("1min"), [0, 1, 1]))) == [(60, 180)]


def test_a_float32_score_reaches_the_threshold_that_it_prints_as():
    assert len(find_events(np.float32([[0.7]]), 0.7, groups="single")) == 1


def test_no_rows_give_no_events():
    assert find_events(timed([0], [1])[:0]).shape == (0, 5)


def test_a_model_refines_and_then_cuts_at_its_thresholds(world, other_world):
    model = cdmcf.MCF().fit(world.frame(world.scores, 3), world.frame(world.labels, 3))
    raw = other_world.frame(other_world.scores, 3)
    expected = find_events(model.transform(raw), model.thresholds_[::-1])
    assert len(expected) > 100
    assert_frame_equal(find_events(raw, model=model), expected)
    assert_frame_equal(find_events(other_world.frame(other_world.scores), model=model), expected)


def test_no_concept_is_dropped_silently(world):
    table = timed([0], [1], 0.6).assign(cat=0.6, owl=0.6, bat=0.4)
    with pytest.warns(
        UserWarning, match="cut at 0.5.*'dog'.*'Dog'.*'cat'|no events for 'owl'"
    ) as w:
        found = find_events(table, {"Dog": 0.9, "cat": np.nan, "owl": np.inf, "bat": 0.3})
    assert len(w) == 2
    assert found["concept"].tolist() == ["dog", "cat", "bat"]
    model, raw = cdmcf.MCF().fit(None, world.frame(world.labels)), world.frame(world.scores)
    with pytest.warns(UserWarning, match="the model has no thresholds"):
        assert_frame_equal(find_events(raw, model=model), find_events(model.transform(raw), 0.5))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"thresholds": np.nan}, "threshold must be a number"),
        ({"thresholds": [0.1, 0.2]}, "thresholds: got 2 concepts"),
        ({"thresholds": {"cow": 0.1}}, "thresholds: no concept in common"),
        ({"min_duration": -1}, "min_duration must be"),
        ({"merge_gap": np.nan}, "merge_gap must be"),
        ({"step_seconds": 0}, "step_seconds must be"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        find_events(timed([0], [1]), **options)


def test_a_window_inside_another_cuts_no_event_short():
    assert spans(find_events(timed([0, 1], [10, 2]))) == [(0, 10)]
    nested = timed([0, 1, 3, 5, 6, 11], [10, 2, 4, 6, 7, 12], [1, 0, 1, 0, 1, 0])
    assert spans(find_events(nested)) == [(0, 10)]


def test_a_level_of_times_gives_events_in_seconds():
    dog = np.isin(np.arange(40), [10, 11, 12, 18, 19]) * 0.9
    table = pd.DataFrame({"video": "v", "time": np.arange(40) / 10, "dog": dog})
    found = cdmcf.find_events(table.set_index(["video", "time"]))
    assert found[["start", "end"]].to_numpy().tolist() == [[1, 1.3], [1.8, 2]]


def test_counts_with_a_threshold_of_their_own_are_a_concept():
    table = pd.DataFrame({"video": "v", "step": range(20), "car": np.arange(20) % 5, "dog": 0.3})
    assert cdmcf.find_events(table, {"car": 2, "dog": 0.5})["start"].tolist() == [2, 7, 12, 17]


def test_ids_are_refused_though_other_columns_have_thresholds():
    table = pd.DataFrame({"video": "v", "step": range(20), "row": range(20), "dog": 0.3})
    with pytest.raises(ValueError, match="'row' holds whole numbers"):
        cdmcf.find_events(table, {"dog": 0.5})


def test_a_model_in_the_place_of_the_thresholds_is_refused():
    with pytest.raises(TypeError, match="pass a model as model="):
        cdmcf.find_events([[0.9]], cdmcf.Refiner().fit(), groups="single")
