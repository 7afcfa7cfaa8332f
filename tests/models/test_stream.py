import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from conftest import make_world, one_class_world
from numpy.testing import assert_array_equal

import cdmcf


@cache
def fitted(data="scores", delay=3, exclusive=False):
    """A model, and a video with missed steps and unobserved cells."""
    world = one_class_world(0, n_videos=10) if exclusive else make_world(10)
    scores, labels = world.frame(world.scores, 0.5), world.frame(world.labels, 0.5)
    model = cdmcf.Refiner(delay=delay)
    model.fit(None if data == "labels" else scores, None if data == "scores" else labels)
    video = world.scores[:400].copy()
    video[[0, 50, 51, 399]] = video[7, 1] = np.nan
    return model.adapt(scores), video


def streamed(stream, video, cuts):
    rows, events = [], []
    for first, last in pairwise(cuts):
        rows.append(stream.push(video[first:last]))
        events += stream.events
    return np.concatenate([*rows, stream.flush()]), events + stream.events


@pytest.mark.parametrize("exclusive", [False, True])
@pytest.mark.parametrize("delay", [0, 3, 70])
@pytest.mark.parametrize("data", ["scores", "labels", "both"])
def test_any_pushes_give_the_scores_and_events_of_the_whole_video(data, delay, exclusive):
    model, video = fitted(data, delay, exclusive)
    whole = model.transform(video, groups="single")
    frame = pd.DataFrame(video, columns=model.concepts_)
    found = cdmcf.find_events(frame, model=model, groups="single", assume_raw=True)
    expected = sorted(found[["concept", "start", "end", "score"]].itertuples(index=False))
    assert expected
    stream = model.stream()  # each flush makes it ready for the video again
    uneven = np.sort(np.random.default_rng(delay).integers(0, 400, 25))
    for cuts in range(401), (0, 400), (0, 0, *uneven, 400):
        rows, events = streamed(stream, video, cuts)
        assert_array_equal(rows, whole)
        assert sorted(event for event in events if event.end is not None) == expected
        started = [event[:2] for event in events if event.end is None]
        assert sorted(started) == [event[:2] for event in expected]


def test_exactly_the_delay_is_held_back():
    model, video = fitted()
    stream = model.stream()
    assert [len(stream.push(row)) for row in video[:6]] == [0, 0, 0, 1, 1, 1]
    assert [len(stream.flush()), len(stream.flush())] == [3, 0]
    assert [len(stream.push(video[:2])), len(stream.flush())] == [0, 2]


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        (np.array([[0.5] * 6, [0.5, 0.5, 1.5, 0.5, 0.5, 0.5]]), "row 1, column 2 is 1.5"),
        (np.full(6, np.inf), "finite"),
        (np.zeros(5), "got 5 concepts"),
        (np.zeros((2, 3, 6)), "several videos"),
        (["a"] * 6, "numbers"),
        ({"boat": 0.5}, "no concept in common"),
        ({"car": -1.0}, "column 'car'"),
        (pd.Series([0.1, 0.2], ["car", "car"]), "two scores"),
        (pd.DataFrame({"video": ["a", "b"], "car": 0.5}), "several videos"),
    ],
)
def test_a_bad_row_leaves_the_stream_as_it_was(bad, words):
    model, video = fitted()
    stream = model.stream()
    before = stream.push(video[:100])
    with pytest.raises(ValueError, match=words):
        stream.push(bad)
    assert not stream.events
    rows = np.concatenate([before, stream.push(video[100:]), stream.flush()])
    assert_array_equal(rows, model.transform(video, groups="single"))


@pytest.mark.parametrize(
    "convert",
    [
        lambda rows: [rows.iloc[:9], rows.iloc[9:].assign(video="a")],
        lambda rows: [row for _, row in rows.iterrows()],
        lambda rows: rows.to_dict("records"),
        lambda rows: rows.assign(video="a").to_dict("records"),
        lambda rows: [rows.to_dict("list")],
    ],
)
def test_named_columns_are_matched_by_name(convert):
    model, video = fitted()
    frame = pd.DataFrame(video[:20], columns=model.concepts_)
    expected = model.transform(frame.assign(sky=np.nan), groups="single")
    stream = model.stream()
    with pytest.warns(UserWarning, match="does not know 'boat'") as warned:
        rows = [
            stream.push(x) for x in convert(frame.rename(columns={"sky": "boat"}).iloc[:, ::-1])
        ]
    assert len(warned) == 1
    pd.testing.assert_frame_equal(pd.concat([*rows, stream.flush()]), expected.rename_axis("step"))


@pytest.mark.parametrize(
    "convert",
    [np.ndarray.tolist, np.asfortranarray, np.float32, np.int8, lambda x: x.astype(">f8")],
)
def test_other_arrays(convert):
    model, _ = fitted(delay=0)
    video = (np.arange(60).reshape(10, 6) % 7 < 3).astype(float)
    assert_array_equal(model.stream().push(convert(video)), model.transform(video, groups="single"))


@pytest.mark.parametrize("size", [1, 7, 60])
@pytest.mark.parametrize("is_timed", [False, True])
def test_rows_that_a_frame_lacks_were_missed(size, is_timed):
    model, video = fitted()
    steps = np.arange(60)
    ids = {"start": steps / 2, "end": steps / 2 + 0.5} if is_timed else {"step": steps}
    frame = pd.DataFrame(video[:60], columns=model.concepts_).assign(video="a", **ids)
    frame = frame.drop([9, 20, 21, 22, 41])
    stream = model.stream()
    rows = [stream.push(frame[first : first + size]) for first in range(0, len(frame), size)]
    refined = pd.concat([*rows, stream.flush()])
    assert_array_equal(refined.loc[frame.index], model.transform(frame)[model.concepts_])


@pytest.mark.parametrize(("first", "message"), [(5, "go back in time"), (30, "more than 8 steps")])
def test_a_frame_that_does_not_follow_is_refused_and_changes_nothing(first, message):
    model, video = fitted()
    frame = pd.DataFrame(video[:40], columns=model.concepts_).rename_axis("step")
    stream = model.stream()
    rows = [stream.push(frame[:10])]
    with pytest.raises(ValueError, match=message):
        stream.push(frame[first:])
    rows += [stream.push(frame[10:]), stream.flush()]
    assert_array_equal(pd.concat(rows), model.transform(frame, groups="single"))


def test_a_frame_with_steps_of_another_length_is_refused():
    model, video = fitted()
    frame = pd.DataFrame(video[:20], columns=model.concepts_)
    with pytest.raises(ValueError, match=r"steps of 0\.5 s, but these are 1 s apart"):
        model.stream().push(frame.assign(start=range(20), end=range(1, 21)))


def test_a_concept_that_a_sparse_export_lacks_scored_0():
    model, video = fitted()
    frame = pd.DataFrame(video[:40], columns=model.concepts_).iloc[:, 1:]
    frame.attrs["sparse"] = True
    stream = model.stream()
    refined = pd.concat([stream.push(frame), stream.flush()])
    assert_array_equal(refined.iloc[:, 1:], model.transform(frame, groups="single"))


def test_a_model_that_cannot_stream_names_the_cure():
    world = make_world(4)
    with pytest.raises(ValueError, match=r"Refiner\(delay=8\)"):
        cdmcf.Refiner().fit(world.scores, groups=world.groups).stream()
    with pytest.raises(ValueError, match=r"adapt\(scores\)"):
        cdmcf.Refiner(delay=2).fit(None, world.labels, groups=world.groups).stream()
    with pytest.raises(cdmcf.NotFittedError):
        cdmcf.Refiner(delay=2).stream()


def test_streams_share_a_saved_model_across_threads(tmp_path):
    model, video = fitted("both")
    model.save(tmp_path / "live.cdmcf")
    loaded = cdmcf.load(tmp_path / "live.cdmcf")
    streams = [loaded.stream() for _ in range(4)]
    del loaded
    with ThreadPoolExecutor(4) as pool:
        for rows, _ in pool.map(lambda stream: streamed(stream, video, range(401)), streams):
            assert_array_equal(rows, model.transform(video, groups="single"))


def test_events_that_nobody_reads_are_not_kept():
    model, video = fitted()
    stream = model.stream()
    tracemalloc.start()
    for _ in range(200):
        stream.push(video)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert stream.events
    assert held < 50_000
