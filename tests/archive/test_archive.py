"""Archives refined in batches. The oracle is the whole table, read and refined in memory."""

import os
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import make_world
from pandas.testing import assert_frame_equal

import cdmcf
from cdmcf.archive import _destination
from cdmcf.cli import main

SMALL = {"batch_cells": 1500}


@pytest.fixture(autouse=True)
def folder():
    os.mkdir("in")


@pytest.fixture
def scores(world):
    return world.frame(world.scores, 3.0)


def split(table, size=250, suffix="csv"):
    """Files that cut some videos in two."""
    for first in range(0, len(table), size):
        cdmcf.write_scores(table.iloc[first : first + size], f"in/{first:06}.{suffix}")


def long(table):
    return table.rename_axis(columns="concept").stack().rename("score").reset_index()


def birdnet(scores, hop=3):
    """Recordings that list different species. Some have no row, and one has only every other."""
    rows = long(scores).assign(start=lambda t: t["start"] / 3 * hop, end=lambda t: t["start"] + 3)
    rows = rows[rows["score"] > rows["score"].quantile(0.95)]
    rows = rows[
        ~rows["video"].isin(["v0", "v7"]) & ((rows["video"] != "v9") | (rows.start % 6 == 0))
    ]
    rows.columns = ["video", "Start (s)", "End (s)", "Common name", "Confidence"]
    for video in scores.index.unique("video"):
        own = rows[rows["video"] == video].drop(columns="video")
        own.to_csv(f"in/{video}.BirdNET.results.csv", index=False)


def with_durations(scores):
    birdnet(scores)
    lengths = pd.DataFrame({"filename": ["v0.wav", "v3.wav"], "duration": [90, 400]})
    lengths.to_csv("in/lengths.csv", index=False)


def numbered(scores):
    rows = scores.reset_index()
    return rows.assign(step=(rows["start"] // 3).astype(int)).drop(columns=["start", "end"])


def with_gaps(scores):
    """Alone, the last videos would seem to have no gaps, only longer steps."""
    rows = np.arange(len(scores))
    split(scores[(rows < 1300) | ((rows % 2 == 0) & (rows % 60 < 12))])


def by_concept(scores):
    for name in scores:
        cdmcf.write_scores(scores[[name]], f"in/{name}.parquet")


def other_concepts(scores):
    cdmcf.write_scores(scores.iloc[:900, :4].astype(np.float32), "in/a.parquet")
    cdmcf.write_scores(scores.iloc[900:, 2:], "in/b.npz")


def sparse_steps(scores):
    rows = long(numbered(scores).assign(step=lambda t: 5 + 2 * t.step).set_index(["video", "step"]))
    rows[rows["score"] > rows["score"].quantile(0.9)].to_parquet("in/a.parquet")
    return {"sparse": True}


def starts_alone(scores):
    """At 29.97 a second and then slower, so that no slice shows the length of a step."""
    rows = long(numbered(scores).set_index(["video", "step"]))
    rate = np.where(rows.index < len(rows) // 2, 29.97, 10)
    rows.assign(time=(rows.pop("step") / rate).round(3)).to_parquet("in/a.parquet")


LAYOUTS = {
    "starts alone": starts_alone,
    "videos that span files": split,
    "shuffled rows": lambda scores: split(scores.sample(frac=1, random_state=0), 400, "parquet"),
    "one row group": lambda scores: scores.to_parquet("in/a.parquet"),
    "one text file": lambda s: s.rename(index=lambda v: f'"a"\n{v}', level=0).to_csv("in/a.csv.gz"),
    "partitioned": lambda s: s.reset_index().to_parquet("in", partition_cols=["video"]),
    "long": lambda scores: long(scores).sample(frac=1, random_state=0).to_parquet("in/a.parquet"),
    "step numbers": lambda scores: numbered(scores).to_parquet("in/a.parquet") or {"step": 0.5},
    "a run": lambda scores: cdmcf.write_scores(scores, "in/a.run"),
    "birdnet": birdnet,
    "birdnet, overlapping": lambda scores: birdnet(scores, hop=1.5),
    "birdnet, with durations": with_durations,
    "sparse steps": sparse_steps,
    "gaps": with_gaps,
    "a file a concept": by_concept,
    "other concepts": other_concepts,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_batches_give_what_the_whole_table_gives(scores, layout):
    options = LAYOUTS[layout](scores) or {}
    expected = cdmcf.refine(cdmcf.read_scores("in", **options))
    cdmcf.refine_archive("in", "one.parquet", **options)
    assert_frame_equal(cdmcf.read_scores("one.parquet"), expected, check_exact=True)
    cdmcf.refine_archive("in", "many.parquet", **SMALL, **options)
    found = cdmcf.read_scores("many.parquet")
    assert_frame_equal(found.sort_index(), expected.sort_index(), check_exact=True)
    assert sorted(os.listdir()) == ["in", "many.parquet", "one.parquet"]


@pytest.mark.parametrize("output", ["o.csv", "o.tsv", "o.npz", "o.run", "o/", "o.parquet/"])
def test_each_output_holds_the_same(scores, output):
    scores = scores.rename(columns={"sky": 'the "blue"\nsky'})
    split(scores, suffix="parquet")
    whole = f"whole{Path(output).suffix or '.csv'}"
    cdmcf.write_scores(cdmcf.refine(scores), whole)
    cdmcf.refine_archive("in", output, **SMALL)
    assert_frame_equal(cdmcf.read_scores(output), cdmcf.read_scores(whole), check_exact=True)
    if output.endswith("/"):
        assert sorted(os.listdir(output))[:2] == [f"part-0000{k}{whole[5:]}" for k in (0, 1)]


def test_standard_output_is_streamed(scores, monkeypatch, capfd):
    monkeypatch.setattr("cdmcf.archive._job.BATCH_CELLS", 1500)
    split(scores)
    cdmcf.write_scores(cdmcf.refine(scores), "whole.csv")
    assert main(["refine", "in"]) == 0
    out, err = capfd.readouterr()
    assert out == Path("whole.csv").read_text()
    assert err == f"cdmcf: {cdmcf.Refiner().fit(cdmcf.read_scores('in')).status_}\n"


@pytest.mark.parametrize("method", ["Refiner", "CDMCF"])
@pytest.mark.parametrize("layout", ["shuffled rows", "birdnet"])
def test_one_sample_serves_every_batch(method, layout):
    world = make_world(20, 700)
    LAYOUTS[layout](world.frame(world.scores, 3))
    whole, samples = cdmcf.read_scores("in"), []

    def fit(sample):
        samples.append(sample)
        return getattr(cdmcf, method)().fit()

    with ThreadPoolExecutor(2) as threads:
        for cells, executor in [(9000, None), (30_000, threads), (10**6, None)]:
            sizes = {"batch_cells": cells, "sample_cells": 6 * 5120}
            cdmcf.refine_archive("in", "o.parquet", fit, executor=executor, **sizes)
            expected = getattr(cdmcf, method)().fit().adapt(samples[0]).transform(whole)
            found = cdmcf.read_scores("o.parquet")
            assert_frame_equal(found.sort_index(), expected.sort_index(), check_exact=True)
    assert_frame_equal(samples[0], whole.loc[samples[0].index])
    assert len(samples[0]) == 5120
    assert len(samples[0].index.unique("video")) > 12


@pytest.mark.parametrize("method", ["Refiner", "MCF"])
def test_dropped_rows_are_what_they_are_in_memory(world, scores, method):
    model = getattr(cdmcf, method)().fit(scores, world.frame(world.labels, 3))
    scores = scores.sample(frac=0.7, random_state=0)
    split(scores)
    cdmcf.refine_archive("in", "o.parquet", model, **SMALL)
    found = cdmcf.read_scores("o.parquet").sort_index()
    assert_frame_equal(found, model.transform(scores).sort_index(), check_exact=True)


def long_recording():
    """Between short videos, with holes that leave stretches of one, two and three chunks.

    Rows are dropped at random too, and where the last stretch's chunks and overlaps end.
    """
    world = make_world(1, 42_000, 3)
    kept = np.random.default_rng(0).random(42_000) > 0.02
    kept[[8590, 8600, 8609, 8620, 17_990, 18_000]] = True
    kept[np.r_[8591:8600, 8610:8620, 17_991:18_000]] = False
    for edge in 26_000, 34_000:
        kept[edge + np.add.outer([-256, 0, 256], [-2, -1, 0, 1])] = False
    scores = world.frame(world.scores, 3.0)[kept]
    short = [scores.iloc[:300].rename(index={"v0": name}) for name in "ab"]
    return pd.concat([short[0], scores, short[1]]), world.frame(world.labels, 3.0)[kept]


def named_steps(scores):
    rows = numbered(scores).assign(step=lambda t: "shot_" + t["step"].astype(str))
    rows.sample(frac=1, random_state=0).to_parquet("in/a.parquet", index=False)


def sampled_more_sparsely(scores):
    rows = numbered(scores)
    others = rows[rows["video"] == "v0"].assign(video=lambda t: (t["step"] // 500).astype(str))
    rows.loc[rows["video"] == "v0", "step"] *= 2
    pd.concat([rows, others]).to_parquet("in/a.parquet", index=False)


LONG_LAYOUTS = {
    "in order": lambda scores: split(scores, 7000, "parquet"),
    "shuffled": lambda scores: split(scores.sample(frac=1, random_state=0), 7000, "parquet"),
    "long": LAYOUTS["long"],
    "a file a concept": by_concept,
    "repeated": lambda scores: [scores.to_parquet(f"in/{name}.parquet") for name in "ab"],
    "named steps": named_steps,
    "sampled more sparsely": sampled_more_sparsely,
}


@pytest.mark.parametrize("method", ["Refiner", "MCF"])
@pytest.mark.parametrize("layout", LONG_LAYOUTS)
def test_a_long_recording_is_refined_in_pieces(layout, method):
    scores, labels = long_recording()
    model = getattr(cdmcf, method)().fit(scores.loc[["v0"]][:3000], labels[:3000])
    LONG_LAYOUTS[layout](scores)
    cdmcf.refine_archive("in", "o/", model, format="parquet", batch_cells=20_000, sample_cells=1)
    expected = model.transform(cdmcf.read_scores("in"))
    found = cdmcf.read_scores("o")
    assert_frame_equal(found.sort_index(), expected.sort_index(), check_exact=True)
    assert max(len(pd.read_parquet(part)) for part in Path("o").iterdir()) < 17_500
    assert layout != "in order" or found.index.equals(scores.index)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("layout", "delay", "exclusive"),
    [("in order", 256, False), ("shuffled", 8, True), ("sampled more sparsely", 0, False)],
)
def test_a_model_with_a_delay_goes_on_from_piece_to_piece(layout, delay, exclusive):
    LONG_LAYOUTS[layout](long_recording()[0])
    scores = cdmcf.read_scores("in")
    model = cdmcf.Refiner(delay=delay, exclusive=exclusive).fit(scores.iloc[:, :0:-1])
    cdmcf.refine_archive("in", "o/", model, format="parquet", batch_cells=20_000, sample_cells=1)
    found, expected = cdmcf.read_scores("o"), model.transform(scores)
    assert_frame_equal(found.sort_index(), expected.sort_index(), check_exact=True)
    assert max(len(pd.read_parquet(part)) for part in Path("o").iterdir()) < 17_500
    for threshold in None, 0.6:
        options = {"threshold": threshold, "assume_raw": True, "batch_cells": 20_000}
        cdmcf.decode_archive("in", "found.csv", model, **options)
        events = cdmcf.find_events(scores, threshold, model=model, assume_raw=True)
        cdmcf.write_events(events, "expected.csv")
        assert len(events) > 100
        assert_frame_equal(pd.read_csv("found.csv"), pd.read_csv("expected.csv"), check_exact=True)


@pytest.mark.parametrize("layout", ["in order", "shuffled", "long"])
def test_the_sample_of_a_long_recording_does_not_depend_on_the_batches(layout):
    LONG_LAYOUTS[layout](long_recording()[0])
    for cells in (20_000, 10**6):
        cdmcf.refine_archive("in", f"{cells}.parquet", batch_cells=cells, sample_cells=1)
    small, large = (cdmcf.read_scores(f"{cells}.parquet").sort_index() for cells in (20_000, 10**6))
    assert_frame_equal(small, large, check_exact=True)


@pytest.mark.parametrize(
    ("step", "message"), [("again_30000", "occurs twice"), ("none", "the step is not a number")]
)
def test_a_bad_step_in_a_long_recording_is_named(step, message):
    steps = [*(f"shot_{k}" for k in range(40_000)), step]
    np.savez("in/a.npz", scores=np.random.default_rng(0).random((len(steps), 2)), step=steps)
    with pytest.raises(ValueError, match=message):
        cdmcf.refine_archive("in", "o.csv", batch_cells=20_000, sample_cells=1)


def test_species_that_an_export_never_lists_score_zero(world, scores):
    birdnet(scores.drop(columns="sky"))
    model = cdmcf.MCF().fit(None, world.frame(world.labels, 3))
    cdmcf.refine_archive("in", "o.parquet", model, **SMALL)
    assert_frame_equal(cdmcf.read_scores("o.parquet"), model.transform(cdmcf.read_scores("in")))


def test_a_warning_comes_once_and_from_workers_too(world, scores):
    split(scores.assign(note="text"))
    model = cdmcf.MCF().fit(None, world.frame(world.labels, 3).drop(columns="sky"))
    with ThreadPoolExecutor(2) as threads, pytest.warns(UserWarning, match="sky|note") as given:
        cdmcf.refine_archive("in", "o.csv", model, executor=threads, **SMALL)
    assert len(given) == len(os.listdir("in")) + 1


@pytest.fixture
def written(monkeypatch):
    """The parts that are written. Ctrl-C comes before the fourth."""
    parts = []

    def save(table, path):
        parts.append(path)
        if len(parts) == 4:
            raise KeyboardInterrupt
        _destination.save_part(table, path)

    monkeypatch.setattr("cdmcf.archive._refining.save_part", save)
    return parts


def interrupt(output):
    with pytest.warns(UserWarning, match="again to resume"), pytest.raises(KeyboardInterrupt):
        cdmcf.refine_archive("in", output, **SMALL)


@pytest.mark.parametrize("output", ["o.csv", "o.parquet", "o/"])
def test_a_run_resumes_and_repeats_nothing(scores, written, monkeypatch, output):
    split(scores)
    interrupt(output)
    assert not [*Path().glob("o.*"), *Path().glob("o")]
    monkeypatch.setattr("cdmcf.archive._job.stage", None)
    cdmcf.refine_archive("in", output, **SMALL)
    assert written[4] == written[3]
    assert len(written) == len(set(written)) + 1
    assert_frame_equal(cdmcf.read_scores(output), cdmcf.refine(scores), check_exact=True)
    assert not list(Path().rglob(".*"))


@pytest.mark.parametrize("change", ["scores", "scores on Windows", "files", "options", "model"])
def test_stale_work_is_never_used(scores, written, monkeypatch, change):
    if change == "scores on Windows":
        monkeypatch.setattr("cdmcf.archive._job.HAS_CHANGE_TIME", False)
    split(scores, suffix="npz")
    interrupt("o.csv")
    theirs = written[0].with_name("notes.csv")
    theirs.write_text("not ours")
    model, options = cdmcf.Refiner().fit(), {}
    if change.startswith("scores"):  # under the same size and time
        before = os.stat("in/000000.npz")
        cdmcf.write_scores(scores.iloc[:250] / 2, "in/000000.npz")
        os.utime("in/000000.npz", ns=(before.st_atime_ns, before.st_mtime_ns))
    elif change == "files":
        os.remove("in/000000.npz")
    elif change == "options":
        options = {"ignore": ["sky"]}
    else:
        model = cdmcf.CDMCF().fit()
    with warnings.catch_warnings(record=True) as given:
        warnings.simplefilter("always")
        cdmcf.refine_archive("in", "o.csv", model, **SMALL, **options)
    assert any("starting again" in str(w.message) for w in given) == (change != "model")
    expected = model.transform(cdmcf.read_scores("in", **options))
    assert_frame_equal(cdmcf.read_scores("o.csv"), expected, check_exact=True)
    assert list(theirs.parent.iterdir()) == [theirs]


def test_without_a_time_of_change_the_content_says_what_is_the_same(scores, written, monkeypatch):
    monkeypatch.setattr("cdmcf.archive._job.HAS_CHANGE_TIME", False)
    split(scores)
    interrupt("o.csv")
    os.chmod("in/000000.csv", 0o600)  # moves the time of change alone
    monkeypatch.setattr("cdmcf.archive._job.stage", None)
    cdmcf.refine_archive("in", "o.csv", **SMALL)
    assert len(written) == len(set(written)) + 1


@pytest.mark.parametrize("output", ["o.csv", "o/", "empty"])
def test_a_second_run_to_one_output_is_refused(scores, capsys, output):
    split(scores)
    os.mkdir("empty")

    def meanwhile(sample):
        with ThreadPoolExecutor(1) as other:
            assert other.submit(main, ["refine", "in", "-o", output]).result() == 1
        return cdmcf.Refiner().fit()

    cdmcf.refine_archive("in", output, meanwhile, **SMALL)
    assert f"{output}: another run is writing this" in capsys.readouterr().err
    assert_frame_equal(cdmcf.read_scores(output), cdmcf.refine(scores), check_exact=True)
    assert not list(Path().rglob(".*"))


def test_a_mistyped_rerun_loses_no_work(scores, written):
    split(scores)
    interrupt("o.csv")
    with warnings.catch_warnings(action="ignore"), pytest.raises(ValueError, match="no column"):
        cdmcf.refine_archive("in", "o.csv", ignore=list(scores), **SMALL)
    assert all(part.exists() for part in written[:3])


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("o.xlsx", "the suffix names no format"),
        ("absent/o.csv", "make the folder absent first"),
        ("full", "folder with files in it"),
        ("o.run/", "name a file"),
        ("o.npz", "write CSV, TSV or Parquet"),
    ],
)
def test_an_output_is_refused_before_any_work(scores, monkeypatch, capsys, output, message):
    split(scores)
    os.mkdir("full")
    Path("full/part-00000.csv").write_text("not ours")
    monkeypatch.setattr("cdmcf.archive._job.stage", None)
    monkeypatch.setattr(_destination, "MOST_HELD_BYTES", 1000)
    assert main(["refine", "in", "-o", output]) == 1
    assert message in capsys.readouterr().err
    assert sorted(os.listdir()) == ["full", "in"]


@pytest.mark.parametrize(
    ("last", "message"),
    [
        (lambda scores: scores.iloc[:5] / 2, "two different values at video v0"),
        (lambda scores: scores.iloc[:5].rename(index={"v0": "z"}) + 1, "video 'z'.*--scale logit"),
        (lambda scores: numbered(scores).set_index(["video", "step"]), "files of one kind"),
    ],
)
def test_bad_input_leaves_nothing(scores, last, message):
    split(scores)
    cdmcf.write_scores(last(scores), "in/last.csv")
    with pytest.raises(ValueError, match=message):
        cdmcf.refine_archive("in", "o/", **SMALL)
    assert os.listdir() == ["in"]


@pytest.mark.parametrize(
    ("cell", "message"),
    [("x,y", "line 1502: 11 fields"), ("text", "'note' holds text in some rows.*--ignore-column")],
)
def test_faults_deep_in_a_large_file_are_named(scores, cell, message):
    lines = scores.assign(note="").to_csv(lineterminator="\n").splitlines()
    lines[1501] += cell
    Path("in/a.csv").write_text("\n".join(lines))
    with pytest.raises(ValueError, match=message):
        cdmcf.refine_archive("in", "o.csv", **SMALL)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_slice_of_shuffled_rows_does_not_guess_the_step(scores, suffix):
    rows = scores.droplevel("end")
    getattr(rows, f"to_{suffix}")(f"in/a.{suffix}")
    cdmcf.refine_archive("in", "ordered.csv", **SMALL)
    assert cdmcf.read_scores("ordered.csv").index.equals(scores.index)
    getattr(rows.sample(frac=1, random_state=0), f"to_{suffix}")(f"in/a.{suffix}")
    with pytest.raises(ValueError, match="--step SECONDS"):
        cdmcf.refine_archive("in", "o.csv", **SMALL)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(("name", "grows"), [("a.parquet", 0), ("a.csv", 0), ("a.parquet", 1)])
def test_peak_memory_is_flat_when_the_videos_or_their_steps_grow_tenfold(name, grows):
    code = (
        "import cdmcf; cdmcf.refine_archive('in', 'o.parquet', batch_cells=2**18, "
        "sample_cells=2**18); print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    peaks, random = [], np.random.default_rng(0)
    for size in (50, 500):  # one text file or row group, with 8 MB of scores and then 80
        shape = [(size, 1000), (1, size * 3000)][
            grows
        ]  # a recording needs more to fill its batches
        index = pd.MultiIndex.from_product(list(map(range, shape)), names=["video", "step"])
        scores = pd.DataFrame(random.random((len(index), 20)).round(6), index)
        cdmcf.write_scores(scores, f"in/{name}")
        peaks.append(int(subprocess.check_output([sys.executable, "-P", "-c", code])) / 1024)
    assert peaks[1] - peaks[0] < 40


def test_a_scheduler_needs_the_extra(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert main(["refine", "in", "-o", "o.csv", "--scheduler", "unused"]) == 1
    assert ".[dask]" in capsys.readouterr().err


def test_a_logit_that_is_whole_in_one_batch_is_still_a_concept(scores):
    rows = np.arange(len(scores))
    split((4 * scores).assign(car=np.where(rows < 600, 9 + rows % 2, 10 * scores["car"])))
    model = cdmcf.Refiner(scale="logit").fit()
    cdmcf.refine_archive("in", "many.parquet", model, **SMALL)
    assert_frame_equal(cdmcf.read_scores("many.parquet"), model.transform(cdmcf.read_scores("in")))
