"""Every container gives what NumPy's arrays and pandas' frames give, and comes back as it went."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import cdmcf
from cdmcf import metrics

NAMES = ["car", "road", "sky", "c3", "c4", "c5"]
LENGTHS = np.random.default_rng(0).integers(1, 61, 30) * (np.arange(30) != 4)
REAL = np.arange(60) < LENGTHS[:, None]
GROUPS = np.arange(30).repeat(LENGTHS)


def need(module):
    return pytest.importorskip(module)


def rows(values):
    return values[REAL.ravel()]


def listed(values):
    return np.split(rows(values), LENGTHS.cumsum()[:-1])


def padded(values):
    batch = values.reshape(30, 60, *values.shape[1:]).copy()
    batch[~REAL] = -100
    return batch


def table(values):
    steps = np.nonzero(REAL)[1]
    return pd.DataFrame(rows(values), columns=NAMES).assign(video=GROUPS, step=steps)


def backwards(values):
    return table(values).iloc[::-1, ::-1].reset_index(drop=True)


def in_order(frame):
    return frame.sort_values(["video", "step"])[NAMES].to_numpy()


def flat_xarray(values):
    frame = backwards(values)
    coords = {name: ("row", frame[name].to_numpy()) for name in ("video", "step")}
    coords["kind"] = NAMES[::-1]
    return need("xarray").DataArray(frame[NAMES[::-1]].to_numpy().T, coords, ("kind", "row"))


def batch_xarray(values):
    array = need("xarray").DataArray(padded(values), {"class": NAMES}, ("video", "time", "class"))
    return array.sel({"class": NAMES[::-1]}).transpose("time", "class", "video")


def from_batch(array):
    return array.sel({"class": NAMES}).transpose("video", "time", "class").values[REAL]


def frames_of(values):
    return [
        pd.DataFrame(v, columns=NAMES).iloc[:, :: (-1) ** k] for k, v in enumerate(listed(values))
    ]


CUT = {"lengths": LENGTHS}
# How to make each, what to pass with it, and how to get its rows back.
CONTAINERS = {
    "list": (listed, {}, np.concatenate),
    "tuple": (lambda v: tuple(listed(v)), {}, np.concatenate),
    "dict": (lambda v: dict(enumerate(listed(v))), {}, lambda d: np.concatenate([*d.values()])),
    "end to end": (rows, CUT, np.asarray),
    "padded": (padded, CUT, lambda batch: batch[REAL]),
    "list of frames": (frames_of, {}, lambda found: pd.concat(found)[NAMES].to_numpy()),
    "list of frames with steps": (
        lambda v: [table(v).query(f"video == {k}").drop(columns="video")[::-1] for k in range(30)],
        {},
        lambda found: pd.concat(frame[::-1] for frame in found)[NAMES].to_numpy(),
    ),
    "arrow": (lambda v: pa.table(backwards(v)), {}, lambda t: in_order(t.to_pandas())),
    "polars": (
        lambda v: need("polars").from_pandas(backwards(v)),
        {},
        lambda t: in_order(t.to_pandas()),
    ),
    "polars with no ids": (
        lambda v: need("polars").from_pandas(table(v)[NAMES[::-1]]),
        {"groups": GROUPS},
        lambda frame: frame[NAMES].to_numpy(),
    ),
    "xarray": (flat_xarray, {}, lambda array: array.sel(kind=NAMES).values.T[::-1]),
    "xarray batch": (batch_xarray, CUT, from_batch),
    "xarray dataset": (
        lambda v: batch_xarray(v).to_dataset("class"),
        CUT,
        lambda dataset: from_batch(dataset.to_dataarray("class")),
    ),
    "tensor": (lambda v: need("torch").tensor(rows(v)), {"groups": GROUPS}, lambda t: t.numpy()),
    "padded tensor": (lambda v: need("torch").tensor(padded(v)), CUT, lambda t: t.numpy()[REAL]),
    "list of tensors": (
        lambda v: [need("torch").tensor(video) for video in listed(v)],
        {},
        lambda found: np.concatenate([video.numpy() for video in found]),
    ),
}


@pytest.fixture(params=CONTAINERS)
def container(request):
    return CONTAINERS[request.param]


@pytest.fixture(scope="module")
def model(world):
    return cdmcf.Refiner().fit(table(world.scores), table(world.labels))


def test_refining_gives_the_container_back(model, world, container):
    make, options, unmake = container
    scores = make(world.scores)
    refined = model.transform(scores, **options)
    assert type(refined) is type(scores)
    assert_array_equal(unmake(refined), model.transform(rows(world.scores), groups=GROUPS))
    alone = unmake(cdmcf.refine(scores, **options))
    assert_allclose(alone, cdmcf.refine(rows(world.scores), groups=GROUPS), atol=1e-3)


def test_decisions_come_back_in_the_container(model, world, container):
    make, options, unmake = container
    found = unmake(model.predict(make(world.scores), **options))
    assert_array_equal(found, model.predict(rows(world.scores), groups=GROUPS))


def test_fitting_and_mining(world, container):
    make, options, _ = container
    scores, labels = make(world.scores), make(world.labels)
    expected = cdmcf.MCF(weights="equal").fit(table(world.scores), table(world.labels))
    for given in (scores, None):
        found = cdmcf.MCF(weights="equal").fit(given, labels, **options)
        assert_allclose(
            in_order(found.transform(table(world.scores))),
            in_order(expected.transform(table(world.scores))),
            atol=1e-3,
        )
    trees = cdmcf.mine_temporal(labels, **options)
    rules = cdmcf.mine_temporal(table(world.labels)).rules("sky")
    assert [r.steps for r in trees.rules("sky" if trees.concepts else 2)] == [
        r.steps for r in rules
    ]


def test_measuring_explaining_and_finding_events(model, world, container):
    make, options, _ = container
    scores, labels = make(world.scores), make(world.labels)
    plain, truth = rows(world.scores), rows(world.labels)
    lengths = options.get("lengths")
    before = metrics.mean_average_precision(truth, plain)
    assert metrics.mean_average_precision(labels, scores, lengths=lengths) == pytest.approx(before)
    after = model.score(plain, truth, groups=GROUPS)
    assert model.score(scores, labels, **options) == pytest.approx(after)
    gain = metrics.compare(labels, scores, model.transform(scores, **options), **options).mean.gain
    assert gain == pytest.approx(after - before)

    def sorted_events(*args, **options):
        events = cdmcf.find_events(*args, model=model, **options)
        return sorted(events[["video", "start", "end", "score"]].to_numpy().tolist())

    assert sorted_events(scores, **options) == sorted_events(plain, groups=GROUPS)
    at = LENGTHS[:2].sum() + 1
    why = cdmcf.explain(model, scores, at if "groups" in options else (2, 1), "sky", **options)
    assert why.after == pytest.approx(model.transform(plain, groups=GROUPS)[at, 2])


@pytest.mark.parametrize("kind", ["polars", "xarray", "arrow"])
def test_two_libraries_are_joined_by_id_and_name(world, kind):
    expected = metrics.average_precision(table(world.labels), table(world.scores))
    found = metrics.average_precision(CONTAINERS[kind][0](world.labels), table(world.scores))
    assert found.equals(expected)


@pytest.mark.parametrize("kind", ["polars", "xarray", "arrow"])
def test_what_has_ids_can_be_written(world, kind):
    cdmcf.write_scores(CONTAINERS[kind][0](world.scores), "scores.parquet")
    assert_array_equal(in_order(pd.read_parquet("scores.parquet")), rows(world.scores))


def test_names_are_matched_where_rows_have_no_ids(world):
    labels, scores = (table(v)[NAMES] for v in (world.labels, world.scores))
    reordered = pa.table(scores[NAMES[::-1]])
    assert metrics.compare(labels, scores, reordered, groups=GROUPS).mean.gain == 0


def test_two_dicts_are_joined_by_their_keys(world):
    scores, labels = (dict(enumerate(listed(v))) for v in (world.scores, world.labels))
    found = metrics.average_precision(dict(reversed(labels.items())), scores)
    assert_array_equal(found, metrics.average_precision(rows(world.labels), rows(world.scores)))


def test_padding_comes_back_as_zeros_and_needs_no_lengths_if_there_is_none(model, world):
    assert not model.transform(padded(world.scores), lengths=LENGTHS.tolist())[~REAL].any()
    found = model.transform(world.scores.reshape(30, 60, 6))
    assert_array_equal(found.reshape(-1, 6), model.transform(world.scores, groups=world.groups))


def test_groups_may_name_the_videos_of_a_list():
    events = cdmcf.find_events([[[0.0], [1.0]], [], [[1.0]]], groups=["a", "b", "c"])
    assert events[["video", "start"]].to_numpy().tolist() == [["a", 1], ["c", 0]]


def test_a_video_keeps_its_own_concepts(model, world):
    first, second = frames_of(world.scores)[:2]
    found = model.transform([first, second.drop(columns="sky")])[1]
    expected = model.transform(second.assign(sky=np.nan), groups="single").drop(columns="sky")
    assert_frame_equal(found, expected)


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32"])
def test_narrow_tensors_that_need_gradients_give_float32(model, world, dtype):
    torch = need("torch")
    scores = torch.tensor(world.scores, dtype=getattr(torch, dtype), requires_grad=True) * 1
    found = model.transform(scores.reshape(30, 60, 6), lengths=torch.full((30,), 60))
    expected = model.transform(np.float32(scores.tolist()), groups=torch.tensor(world.groups))
    assert found.dtype == torch.float32
    assert_array_equal(found.reshape(-1, 6).numpy(), expected.astype(np.float32))
    column = scores[:, 0], torch.tensor(world.labels[:, 0])
    assert (
        metrics.average_precision(*column[::-1])
        == metrics.average_precision(world.labels, scores)[0]
    )


def test_nulls_and_ids_of_polars_stay_what_they_are(model, world):
    pl = need("polars")
    frame = pl.from_pandas(table(world.scores)).with_columns(
        pl.col("video").cast(pl.String).cast(pl.Categorical),
        pl.when(pl.col("step") != 3).then(pl.col("car").cast(pl.Float32)),
    )
    refined = model.transform(frame)
    assert refined["video", "step"].equals(frame["video", "step"])
    assert_array_equal(refined[NAMES].to_numpy(), model.transform(frame.to_pandas())[NAMES])
    with pytest.raises(ValueError, match="collect it"):
        model.transform(frame.lazy())
    with pytest.raises(ValueError, match="column 'note' is not numeric"):
        model.transform(frame.with_columns(note=pl.lit("x")))


def test_xarray_keeps_its_coordinates_and_is_ordered_by_them(model, world):
    xr = need("xarray")
    times = pd.date_range("2024-05-01", periods=60, freq="3s")[::-1]
    coords = {"species": NAMES, "time": times, "video": "a", "site": "north"}
    array = xr.DataArray(world.scores[59::-1].T, coords, ("species", "time"), "p", {"unit": 1})
    expected = model.transform(world.scores[:60], groups="single")[::-1].T
    xr.testing.assert_identical(model.transform(array), array.copy(data=expected))


@pytest.mark.parametrize(
    ("scores", "options", "message"),
    [
        (
            np.zeros((2, 5, 6)),
            {"lengths": [5, 6]},
            "2 videos of 5 steps, but lengths has 2 of up to 6",
        ),
        (np.zeros((5, 2, 6)), {"lengths": [1, 2]}, "put the videos first"),
        (np.zeros((2, 5, 6)), {"lengths": [5, -1]}, "whole number of steps"),
        (np.zeros((2, 5, 6)), {"lengths": [1.0, 0.5]}, "whole number of steps"),
        (np.zeros((2, 5, 6)), {"lengths": np.ones((2, 5), bool)}, "whole number of steps"),
        (np.zeros((9, 6)), {"lengths": [5, 5]}, "add up to 10, but there are 9 rows"),
        (np.zeros((1, 2, 5, 6)), {}, "steps x concepts"),
        ([np.zeros((2, 6)), np.zeros((3, 5))], {}, r"video 1 of the scores has the shape \(3, 5\)"),
        ([np.zeros((2, 6)), pd.DataFrame(np.zeros((2, 6)))], {}, "in all or in none"),
        ([np.zeros((2, 6)), np.eye(6) * 2], {}, "video 1, step 0, column 0 is 2.0"),
        ([np.zeros((2, 6))], {"lengths": [1]}, "leave lengths out"),
        ("scores.csv", {}, "not str; .* read that first"),
        ({"car": [0.1, 0.2]}, {}, "make a DataFrame"),
        ([[0.1, 0.2], [0.3]], {}, "table of numbers"),
    ],
)
def test_a_bad_batch_is_named(model, scores, options, message):
    with pytest.raises(ValueError, match=message):
        model.transform(scores, **options)


def test_xarray_s_concepts_are_not_guessed():
    array = need("xarray").DataArray(np.zeros((2, 6, 5)), {"kind": NAMES}, ("rec", "kind", "t"))
    with pytest.raises(ValueError, match="rename that one to 'concept'"):
        cdmcf.refine(array)
    assert cdmcf.Refiner().fit(array.rename(kind="concept")).concepts_ == NAMES


def test_arrow_keeps_its_names_in_a_batch_and_from_an_index(model, world):
    frame = backwards(world.scores)
    expected = in_order(model.transform(frame))
    for scores in pa.record_batch(frame), pa.table(frame.set_index(["video", "step"])):
        assert_array_equal(in_order(model.transform(scores).to_pandas()), expected)


def test_labels_must_have_each_video_s_length(world):
    scores, labels = listed(world.scores), listed(world.labels)
    with pytest.raises(
        ValueError, match=f"video 0 has {LENGTHS[0]} steps of scores and {LENGTHS[-1]}"
    ):
        metrics.average_precision(labels[::-1], scores)
    with pytest.raises(ValueError, match="30 videos of scores and 29 of labels"):
        metrics.average_precision(labels[1:], scores)


@pytest.mark.lazy
def test_arrays_need_no_other_library():
    code = (
        "import sys, numpy, cdmcf; cdmcf.refine([numpy.eye(3)] * 2); "
        "cdmcf.refine(numpy.ones((2, 3, 1))); "
        "print(*{'narwhals', 'pandas', 'polars', 'sklearn', 'torch', 'xarray'} & set(sys.modules))"
    )
    assert not subprocess.check_output([sys.executable, "-P", "-c", code]).strip()
