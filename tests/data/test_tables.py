"""Arrays and DataFrames as users pass them."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

import cdmcf


@pytest.fixture(scope="module")
def model(world):
    return cdmcf.MCF().fit(None, world.frame(world.labels, seconds=3))


@pytest.fixture
def scores(world):
    return world.frame(world.scores)


def test_frames_give_what_arrays_give(model, world, scores):
    expected = model.transform(world.scores, groups=world.groups)
    assert_frame_equal(model.transform(scores), world.frame(expected))
    assert_frame_equal(model.transform(scores.reset_index()), world.frame(expected).reset_index())
    assert_array_equal(model.transform(scores.droplevel("step")), expected)
    assert_array_equal(model.transform(scores.convert_dtypes()), expected)


def test_rows_and_columns_may_come_in_any_order(model, scores):
    shuffled = scores.sample(frac=1, random_state=0).iloc[:, ::-1]
    expected = model.transform(scores).loc[shuffled.index, shuffled.columns]
    assert_frame_equal(model.transform(shuffled), expected)


@pytest.mark.parametrize("dtype", [int, float, str, object])
def test_rows_of_a_video_need_not_be_adjacent(model, world, dtype):
    order = np.arange(len(world.groups)).reshape(30, 60).T.ravel()
    found = model.transform(world.scores[order], groups=world.groups[order].astype(dtype))
    assert_array_equal(found, model.transform(world.scores, groups=world.groups)[order])


def test_any_layout_of_array_works(model, world, tmp_path):
    values = world.scores.astype(np.float32)
    np.save(tmp_path / "s.npy", values)
    expected = model.transform(values, groups=world.groups)
    for layout in (
        np.asfortranarray(values),
        np.repeat(values, 2, axis=1)[:, ::2],
        np.load(tmp_path / "s.npy", mmap_mode="r"),
        np.frombuffer(b"x" + values.tobytes(), np.float32, offset=1).reshape(values.shape),
        values.astype(">f4"),
        values.tolist(),
        scipy.sparse.csr_array(values),
    ):
        assert_array_equal(model.transform(layout, groups=world.groups), expected)


def test_a_masked_score_is_missing(model, world):
    masked = np.ma.masked_greater(world.scores, 0.4)
    expected = model.transform(masked.filled(np.nan), groups="single")
    assert_array_equal(model.transform(masked, groups="single"), expected)


def test_unknown_concepts_pass_through_and_absent_ones_are_unobserved(model, scores):
    with pytest.warns(UserWarning, match=r"'Roads' \(did you mean 'road'\?\)"):
        refined = model.transform(scores.rename(columns={"road": "Roads"}))
    assert_array_equal(refined["Roads"], scores["road"])
    assert_array_equal(refined["car"], model.transform(scores.assign(road=np.nan))["car"])
    with pytest.raises(ValueError, match="no concept in common"):
        model.transform(scores.add_prefix("x"))


@pytest.mark.parametrize(
    "ids",
    [
        {"step": [20, 2, 19]},
        {"step": ["shot1_20", "shot1_2", "shot1_19"]},
        {"start": [60, 6, 57], "end": [63, 9, 60]},
        {"start": [60, 6, 57], "end": [65, 11, 62]},
        {"start": pd.to_timedelta([60, 6, 57], "s"), "end": pd.to_timedelta([63, 9, 60], "s")},
    ],
)
def test_steps_are_ordered_and_long_holes_cut(model, scores, ids):
    values = scores.iloc[:3].reset_index(drop=True)
    refined = model.transform(values.assign(video="a", **ids))
    expected = model.transform(values.to_numpy()[[1, 2, 0]], groups=[0, 1, 1])[[2, 0, 1]]
    assert_array_equal(refined[values.columns], expected)


def test_evenly_sampled_frames_are_neighbours(model, scores):
    values = scores.iloc[:5].reset_index(drop=True)
    refined = model.transform(values.assign(video="a", step=[0, 29, 59, 89, 119]))
    assert_array_equal(refined[values.columns], model.transform(values, groups="single"))


def test_a_model_refuses_another_step_length(model, world):
    assert model.step_seconds_ == 3
    with pytest.raises(ValueError, match="steps of 3 s, but these are 1 s apart"):
        model.transform(world.frame(world.scores, seconds=1))


def test_labels_are_joined_to_scores_by_id_and_name(world, scores):
    labels = world.frame(world.labels)
    shuffled = labels.sample(frac=1, random_state=0).iloc[:, ::-1]
    expected = cdmcf.MCF().fit(scores, labels).thresholds_
    assert cdmcf.MCF().fit(scores, shuffled).thresholds_.equals(expected)


def test_nan_and_minus_one_are_both_unknown(world):
    labels = np.where(world.scores > 0.4, -1, world.labels)
    with_nan = cdmcf.mine_context(np.where(labels < 0, np.nan, labels))
    assert_array_equal(with_nan.nodes, cdmcf.mine_context(labels).nodes)
    assert with_nan.nodes["steps"][0] == (labels[:, 0] >= 0).sum()


def test_errors_name_the_place_and_the_cure(model, world, scores):
    def refusal(*args, **options):
        with pytest.raises(ValueError, match=r"[;:] ") as caught:
            model.transform(*args, **options)
        return str(caught.value)

    wrong = scores.copy()
    wrong.loc[("v1", 4), "sky"] = 1.5
    assert "video 'v1', step 4, column 'sky' is 1.5" in refusal(wrong)
    assert 'scale="logit"' in refusal(wrong)
    assert "row 0, column 0 is inf" in refusal(np.full((2, 6), np.inf), groups="single")
    assert "groups is missing" in refusal(world.scores)
    assert "each of 1800 rows" in refusal(world.scores, groups=[1, 2])
    assert "row 1 has no video" in refusal(world.scores[:2], groups=["a", None])
    assert "got 2 concepts, but there are 6" in refusal(world.scores[:, :2], groups="single")
    assert "steps x concepts" in refusal(world.scores[0], groups="single")
    assert "column 'note' is not numeric" in refusal(scores.assign(note="x"))
    assert "video 'v0', step 0: the step occurs twice" in refusal(scores.iloc[[0, 1, 0]])
    assert "two columns are named 'car'" in refusal(scores.iloc[:, [0, 0]])
    assert "column 'day' is not numeric" in refusal(scores.assign(day=pd.Timestamp(0)))
    assert "two columns are named '1'" in refusal(scores.iloc[:, :2].set_axis([1, "1"], axis=1))


@pytest.mark.parametrize("wrong", [2, 0.5, np.uint8(255)])
def test_a_label_must_be_one_zero_or_unknown(wrong):
    with pytest.raises(ValueError, match=f"label at row 0, column 0 is {wrong}"):
        cdmcf.mine_context(np.array([[wrong]]))


def test_times_beside_an_index_of_videos_are_no_concepts(world):
    logits = world.frame(world.scores - 0.5, seconds=3).sample(frac=1, random_state=0)
    times = ["start", "end"]
    refined = cdmcf.refine(logits.reset_index(times), scale="logit")
    assert_frame_equal(refined, cdmcf.refine(logits, scale="logit").reset_index(times))
    for no_end in (logits.droplevel("end"), logits.droplevel("end").reset_index()):
        with pytest.raises(ValueError, match="a start but no end"):
            cdmcf.refine(no_end, scale="logit")


def test_windows_keep_their_step_when_most_are_missing(model, world, scores):
    kept = np.random.default_rng(0).random(len(scores)) < 0.15
    timed = world.frame(world.scores, seconds=3)[kept]
    assert_array_equal(model.transform(timed), model.transform(scores[kept]))


def test_many_long_holes_are_reported(model, scores):
    rows = scores.reset_index()
    with pytest.warns(UserWarning, match="stretches of a few steps.*rows of NaN"):
        model.transform(rows.assign(step=rows["step"] + rows["step"] // 3 * 50))


def test_a_model_of_even_steps_warns_of_uneven_ones(model, scores):
    shots = scores.iloc[:5].reset_index(drop=True)
    with pytest.warns(UserWarning, match="steps of 3 s, but these are unevenly spaced"):
        model.transform(shots.assign(video="a", start=[0, 1, 9, 11, 30], end=[1, 9, 11, 30, 31]))


@pytest.mark.parametrize("method", [cdmcf.Refiner, cdmcf.MCF])
def test_labels_that_list_only_the_positives_are_refused(world, method):
    with pytest.raises(ValueError, match="every known label is 1"):
        method().fit(world.scores, np.where(world.labels, 1, -1), groups=world.groups)


def test_fit_reports_concepts_that_only_one_side_has(world, scores):
    labels = world.frame(world.labels).rename(columns={"car": "Car"})
    with pytest.warns(UserWarning, match=r"labelled 'Car' \(did you mean 'car'.*scored 'car'"):
        cdmcf.Refiner().fit(scores, labels)


def test_a_video_that_is_sampled_more_sparsely_keeps_its_own_spacing(model, world, scores):
    rows = scores.reset_index()
    rows["step"] *= np.where(world.groups % 3, 30, 60)
    assert_array_equal(model.transform(rows)[scores.columns], model.transform(scores))


def test_a_level_of_frames_orders_the_rows(model, scores):
    shuffled = scores.rename_axis(["video", "frame"]).sample(frac=1, random_state=0)
    refined = model.transform(shuffled)
    assert refined.index.names == ["video", "frame"]
    assert_array_equal(refined.loc[scores.index], model.transform(scores))


@pytest.mark.parametrize("scale", ["probability", "logit"])
@pytest.mark.parametrize(("name", "unit"), [("frame", 1), ("Time", 0.04), ("pred", 1)])
def test_a_column_of_ids_is_not_refined_as_a_concept(scores, scale, name, unit):
    with_ids = scores.assign(**{name: unit * scores.index.get_level_values("step")})
    with pytest.raises(ValueError, match=f"{name!r} holds .* and no scores.*--ignore-column"):
        cdmcf.refine(with_ids, scale=scale)


def test_similarities_and_masked_logits_are_concepts(scores):
    table = (20 + 10 * scores).assign(window=25 + scores["car"], never=-100.0)
    assert list(cdmcf.refine(table, scale="logit")) == list(table)


@pytest.mark.parametrize("form", ["seconds", "text", "%H:%M:%S.%f", "%Y-%m-%dT%H:%M:%S.%f"])
def test_a_level_of_times_orders_the_rows_however_it_is_written(model, scores, form):
    videos, steps = (scores.index.get_level_values(name) for name in ("video", "step"))
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(417 * steps, "ms")
    times = {"seconds": 0.417 * steps, "text": (0.417 * steps).astype(str)}.get(form)
    levels = [videos, steps // 7, dates.strftime(form) if times is None else times]
    timed = scores.set_axis(pd.MultiIndex.from_arrays(levels, names=["video", "shot", "time"]))
    refined = model.transform(timed.sample(frac=1, random_state=0))
    assert_array_equal(refined.loc[timed.index], model.transform(scores))


def test_of_shots_and_frames_the_frames_order_the_rows(model, scores):
    rows = scores.reset_index().rename(columns={"step": "frame"})
    rows = rows.assign(shot=rows["frame"] // 7).set_index(["shot", "frame"])
    order = np.random.default_rng(0).permutation(len(rows))
    refined = model.transform(rows.iloc[order])[scores.columns]
    assert_array_equal(refined, model.transform(scores).iloc[order])
