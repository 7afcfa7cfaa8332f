"""The index file: what goes in, in which order, and which files it opens."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import cdmcf
from cdmcf.cli import main
from cdmcf.search import _refining, read_concepts
from cdmcf.search._subtitles import Cue, read_cues, shot_texts


@pytest.fixture
def scores(world):
    return world.frame(world.scores.astype(float), 2.0).sort_index().sort_index(axis=1)


def some(scores, *videos):
    return scores.loc[list(videos)]


def test_raw_and_refined_scores_are_stored(scores):
    with cdmcf.Index("i.db", create=True) as index:
        index.add_scores(scores)
    with cdmcf.Index("i.db") as index:
        assert_frame_equal(index.scores(raw=True), scores, check_exact=True)
        refined = cdmcf.refine(scores)
        assert_frame_equal(index.scores(), refined, rtol=1e-6)
    assert [path.name for path in Path().iterdir()] == ["i.db"]


def test_order_batches_and_interruptions_change_nothing(scores):
    with cdmcf.Index("whole.db", create=True) as index:
        index.add_scores(scores)
        expected, found = index.scores(), index.search("car -sky").shots
    videos = np.random.default_rng(0).permutation(scores.index.unique("video"))
    with cdmcf.Index("parts.db", create=True) as index:
        index.add_scores(some(scores, *videos[:7]).sample(frac=1, random_state=0).iloc[:, ::-1])
        index.add_scores(some(scores, "v3").rename({"v3": "extra"}).rename(columns={"car": "bus"}))
        index.remove("extra")
    index = cdmcf.Index("parts.db")
    index.add_scores(some(scores, *videos[5:]))
    index.close()  # before it was refined

    before = Path("parts.db").read_bytes()
    with cdmcf.Index("parts.db") as index:
        with pytest.warns(UserWarning, match="unfinished"):
            assert_frame_equal(index.search("car -sky").shots, found, check_exact=True)
        assert Path("parts.db").read_bytes() == before
        assert main(["index", "-o", "parts.db"]) == 0
        assert_frame_equal(index.scores(), expected, check_exact=True)


def test_a_killed_writer_leaves_the_last_state(scores):
    with cdmcf.Index("i.db", create=True) as index:
        index.add_scores(scores)
        expected = index.scores()
    script = """
import os, cdmcf
index = cdmcf.Index("i.db")
with index._writing():
    index._database.execute("PRAGMA cache_size = 1")
    index._database.execute("DELETE FROM shots")
    os._exit(9)"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert Path("i.db-journal").exists()
    with cdmcf.Index("i.db") as index:
        assert_frame_equal(index.scores(), expected)


def test_an_open_index_sees_what_another_adds(scores):
    with cdmcf.Index("i.db", create=True) as reader:
        with pytest.raises(ValueError, match="holds no shots"):
            reader.search("car")
        for count, video in enumerate(["v1", "v0"], 1):
            with cdmcf.Index("i.db") as writer:
                writer.add_scores(some(scores, video))
            assert len(reader.search("car", top=1000)) == 60 * count


def test_a_fitted_model_is_kept_for_later_videos(scores, other_world):
    model = cdmcf.MCF().fit(None, other_world.frame(other_world.labels, 2.0))
    model.save("m.cdmcf")
    some(scores, "v0").to_csv("first.csv")
    some(scores, "v1").to_csv("second.csv")
    assert main(["index", "first.csv", "--model", "m.cdmcf", "-o", "i.db"]) == 0
    Path("m.cdmcf").unlink()
    assert main(["index", "second.csv", "-o", "i.db"]) == 0
    with cdmcf.Index("i.db") as index:
        assert_frame_equal(index.scores(), model.transform(some(scores, "v0", "v1")))


def test_other_scores_replace_a_video_only_on_request(scores):
    changed = pd.concat([some(scores, "v1"), some(scores, "v0") / 2])
    with cdmcf.Index("i.db", create=True) as index:
        index.add_scores(some(scores, "v0"))
        with pytest.raises(ValueError, match=r"other scores for the video 'v0'.*--replace"):
            index.add_scores(changed)
        assert index.videos == ["v0"]
        index.add_scores(changed, replace=True)
        assert_frame_equal(index.scores(raw=True), changed.sort_index())


def test_batches_may_list_different_concepts(scores):
    first, second = some(scores, "v0")[["road"]], some(scores, "v1")[["car"]]
    with cdmcf.Index("dense.db", create=True) as index:
        index.add_scores(first)
        index.add_scores(second)
        with pytest.warns(UserWarning, match="some videos have no scores for 'car', 'road'"):
            index.refine("none")
        assert index.scores().isna().sum().tolist() == [60, 60]

    together = pd.concat([first, second]).fillna(0).sort_index(axis=1)
    with cdmcf.Index("sparse.db", create=True) as index:
        for table in (first, second, together):
            table.attrs["sparse"] = True
            index.add_scores(table)
        assert_frame_equal(index.scores(raw=True), together)


@pytest.mark.filterwarnings("ignore:some videos have no scores")
def test_refining_makes_up_no_score(scores):
    with cdmcf.Index("i.db", create=True) as index:
        index.add_scores(some(scores, "v0", "v1"))
        index.add_scores(some(scores, "v2").drop(columns="car"))
        assert set(index.search("car", top=999).shots["video"]) == {"v0", "v1"}
        assert set(index.search("road", top=999).shots["video"]) == {"v0", "v1", "v2"}


@pytest.fixture
def refined_rows(monkeypatch):
    """Makes blocks of three videos, and lists the size of each table that is refined."""
    monkeypatch.setattr(_refining, "BLOCK_CELLS", 0)
    monkeypatch.setattr(_refining, "FEWEST_BLOCK_SHOTS", 180)
    sizes, transform = [], cdmcf.Refiner.transform

    def counting(self, scores):
        sizes.append(len(scores))
        return transform(self, scores)

    monkeypatch.setattr(cdmcf.Refiner, "transform", counting)
    return sizes


def test_a_change_to_a_large_index_refines_little(scores, refined_rows):
    with cdmcf.Index("i.db", create=True) as index:
        index.add_scores(scores)
        before = index.scores()
        assert refined_rows == [180] * 10
        index.add_scores(some(scores, "v7").rename({"v7": "copy"}))
        assert_allclose(index.scores().loc["copy"], before.loc["v7"], 1e-6)
        assert index.scores().index.is_monotonic_increasing
        index.remove("v4", "copy")
        assert_frame_equal(index.scores(), before.drop("v4"), rtol=1e-6)
        assert_frame_equal(index.scores(raw=True), scores.drop("v4"))
        assert refined_rows[10:] == [60, 120]

        found = index.search("car", top=50).shots
        best = before.drop("v4")["car"].nlargest(50)
        assert list(zip(found["video"], found["start"], found["end"], strict=True)) == [*best.index]
        assert index.search(relevant=found["shot"][:9].tolist()).weights["car"] > 0


def test_a_large_index_learns_again_when_it_has_doubled_or_on_request(scores, refined_rows):
    videos = list(scores.index.unique("video"))
    with cdmcf.Index("whole.db", create=True) as whole, cdmcf.Index("i.db", create=True) as index:
        for first, last, method in [(0, 10, None), (10, 21, None), (21, 23, "default")]:
            for target in (whole, index):
                target.add_scores(some(scores, *videos[first:last]))
            whole.refine("default")
            index.refine(method)
            assert_frame_equal(index.scores(), whole.scores(), check_exact=True)


def test_a_text_step_that_another_block_repeats_names_no_shot(refined_rows):
    table = pd.DataFrame({"video": "a", "step": [f"s{k}" for k in range(200)], "car": 0.5})
    with cdmcf.Index("i.db", create=True) as index:
        index.add_scores(table)
        assert index.search("car", raw=True).shots.loc[1, "shot"] == "s0"
        index.add_scores(table[:1].assign(video="b"))
        assert index.search("car", raw=True).shots.loc[1, "shot"] == "a_s0"
        index.remove("b")
        assert index.search("car", raw=True).shots.loc[1, "shot"] == "s0"


@pytest.mark.lazy
def test_tables_are_indexed_and_searched_without_the_video_libraries(scores):
    scores.to_csv("s.csv")
    script = """
import sys
sys.modules.update(dict.fromkeys(["torch", "transformers", "av", "PIL", "scenedetect"]))
from cdmcf.cli import main
sys.exit(main(["index", "s.csv", "-o", "i.db"]) or main(["search", "i.db", "car"]))"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_scale_is_not_guessed(scores):
    logits = scores * 10 - 5
    with cdmcf.Index("i.db", create=True) as index:
        index.add_scores(logits)
        with pytest.warns(UserWarning, match="searched as they are.*--scale logit"):
            assert_frame_equal(index.scores(), logits)
        with pytest.raises(ValueError, match="scale is 'probability'"):
            index.add_scores(some(logits, "v0"), scale="logit")
        index.add_scores(logits, scale="logit")
        assert_frame_equal(index.scores(), cdmcf.refine(logits, scale="logit"))


def test_refining_does_not_blur_the_low_logits_of_unrelated_shots():
    rng = np.random.default_rng(0)
    keys = pd.MultiIndex.from_product([range(10, 30), range(50)], names=["video", "step"])
    labels = rng.random((1000, 20)) < 0.07
    logits = rng.normal(-13, 1.8, labels.shape) + 6 * labels
    with cdmcf.Index("i.db", create=True) as index:
        index.add_scores(pd.DataFrame(logits, keys, list("abcdefghijklmnopqrst")), scale="logit")
        refined = index.scores().to_numpy()
    before, after = (cdmcf.metrics.mean_average_precision(labels, s) for s in (logits, refined))
    assert after > 0.99 * before


def test_text_steps_are_ordered_and_name_their_shots():
    steps = ["shot1_10", "shot1_2", "shot1_9"]
    with cdmcf.Index("i.db", create=True) as index:
        index.add_scores(pd.DataFrame({"video": "1", "step": steps, "car": 0.5}))
        assert index.search("car", raw=True).shots["shot"].tolist() == [*steps[1:], steps[0]]
        with pytest.raises(ValueError, match="subtitles need times"):
            index.add_subtitles("1.srt")
        with pytest.raises(ValueError, match="tables with steps"):
            index.add_scores(pd.DataFrame({"video": ["2"], "start": 0, "end": 1, "car": 0.5}))


def test_a_search_makes_no_file(capsys):
    assert main(["search", "none.db", "car"]) == 1
    assert "there is no index none.db" in capsys.readouterr().err
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    "text",
    [
        "1\n00:00:01,000 --> 00:00:02,500\n{\\an8}<b>Tom</b> &\nJerry\n\n"
        "2\n1:00:03,0 --> 1:00:04,0\n1 < 2",
        "\ufeff1\r\n0:0:1.0-->0:0:2.5\r\n\r\nTom & Jerry\r\n"
        "2\r\n01:00:03,000 --> 01:00:04,000\r\n1 < 2\r\n",
        "WEBVTT - a title\n\nSTYLE\n::cue {}\n\nfirst\n00:01.000 --> 00:02.500 align:start\n \n"
        "<v Ann>Tom <00:01.500><c>&amp;</c> Jerry\n\nNOTE mine\n\nsecond\n"
        "01:00:03.000 --> 01:00:04.000\n1 &lt; 2\n",
    ],
    ids=["srt", "loose srt", "vtt"],
)
def test_subtitles_as_people_save_them(text):
    Path("s").write_bytes(text.encode())
    assert read_cues(Path("s")) == [(1, 2.5, "Tom & Jerry"), (3603, 3604, "1 < 2")]


def test_a_cue_belongs_to_every_shot_that_it_overlaps():
    rng = np.random.default_rng(0)
    starts = np.sort(rng.integers(0, 60, 40))
    ends = starts + rng.integers(1, 9, 40)
    cues = [Cue(t, t + rng.integers(1, 5), f"w{t}") for t in rng.integers(-5, 70, 50)]
    assert shot_texts(cues, starts, ends) == [
        " ".join(cue.text for cue in cues if cue.start < end and cue.end > start)
        for start, end in zip(starts, ends, strict=True)
    ]


def test_bad_subtitles_are_named_and_the_rest_are_kept(scores, capsys):
    some(scores, "v0", "v1", "v2").to_csv("s.csv")
    cue = "00:00:01,000 --> 00:00:02,000\ncafé"
    files = {
        "V0.en.srt": cue.encode(),
        "v1.srt": cue.encode("latin-1"),
        "v2.srt": cue.replace("02,", "0x,").encode(),
        "v2.vtt": b"plain words",
        "other.srt": cue.encode(),
    }
    for name, content in files.items():
        Path(name).write_bytes(content)
    assert main(["index", "s.csv", *files, "-o", "i.db"]) == 1
    errors = capsys.readouterr().err
    for part in ("v1.srt is not UTF-8", "v2.srt, line 1", "v2.vtt holds no", "name of other.srt"):
        assert part in errors
    with cdmcf.Index("i.db") as index:
        assert index.search("cafe").shots["shot"].tolist() == ["v0_0"]


def test_concept_lists():
    Path("c.txt").write_bytes(b"\xef\xbb\xbf# mine\r\n dog \r\n\r\ntraffic  light\r\ndog")
    assert read_concepts("c.txt") == ["dog", "traffic light"]
    Path("c.txt").write_text("\n")
    with pytest.raises(ValueError, match=r"c\.txt: got 0 concepts"):
        read_concepts("c.txt")


def test_a_model_takes_what_a_sparse_export_never_lists_for_zero(world, scores):
    model = cdmcf.MCF().fit(None, world.frame(world.labels, 2.0))
    listed = scores[["car"]]
    listed.attrs["sparse"] = True
    with cdmcf.Index("i.db", create=True) as index:
        index.add_scores(listed)
        index.refine(model)
        assert_frame_equal(index.scores(), model.transform(listed))


@pytest.mark.parametrize("name", ["v1.txt", "v1.csv.gz"])
def test_any_table_beside_subtitles_is_indexed(scores, name):
    Path("in").mkdir()
    some(scores, "v1").to_csv(f"in/{name}")
    Path("in/v1.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\nhello\n")
    assert main(["index", "in", "-o", "i.db"]) == 0
    assert main(["search", "i.db", "--concepts", "-o", "c.txt"]) == 0
    assert sorted(Path("c.txt").read_text().split()) == list(scores)
