"""From a video file with known cuts to ranked shots."""

import io
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from footage import COLOURS, Image, av, by_colour, plain, spans, write_colours, write_video
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import cdmcf
from cdmcf.cli import main
from cdmcf.search import ZeroShotScorer, _concepts, _pipeline

ImageDraw = pytest.importorskip("PIL.ImageDraw")


@pytest.mark.parametrize(
    ("name", "first"), [("v.mp4", 0), ("v.mkv", 0), ("v.mkv", 100_000), ("v.ts", 60_000)]
)
def test_known_cuts_are_found_and_searched(name, first):
    # The frame rate varies, so frame numbers would give other times.
    shots = [(plain("red"), 30, 40), (plain("green"), 20, 120), (plain("blue"), 25, 40)]
    write_video(name, shots, first=first)
    with cdmcf.Index("i.db", create=True) as index:
        assert index.add_videos(name, list(COLOURS), scorer=by_colour) == {}
        assert_allclose(spans(index), [(0, 1.2), (1.2, 3.6), (3.6, 4.6)], atol=0.045)
        for number, colour in enumerate(COLOURS):
            results = index.search(colour)
            best = results.shots.loc[1]
            assert best["shot"] == f"{name}_{number}"
            assert best["keyframe"] == pytest.approx((best["start"] + best["end"]) / 2, abs=0.2)
            thumbnail = Image.open(io.BytesIO(results.thumbnails[0]))
            assert_allclose(thumbnail.getpixel((9, 9)), COLOURS[colour], atol=12)


def test_a_long_take_is_divided():
    write_video("v.mp4", [(plain("red"), 80, 500)])
    with cdmcf.Index("i.db", create=True) as index:
        index.add_videos("v.mp4", ["red"], scorer=by_colour)
        assert [start for start, _ in spans(index)] == [0, 15, 30]


@pytest.mark.parametrize(
    "matrix",
    [(a, 0, 0, d) for a in (1, -1) for d in (1, -1)]
    + [(0, b, c, 0) for b in (1, -1) for c in (1, -1)],
)
def test_a_video_is_turned_and_mirrored_as_its_matrix_says(matrix):
    picture = plain("red")
    picture.paste(COLOURS["blue"], (0, 0, 48, 32))
    write_video("v.mp4", [(picture, 5, 40)], matrix=matrix)
    seen = []
    with cdmcf.Index("i.db", create=True) as index:
        index.add_videos("v.mp4", ["red"], scorer=lambda images, _: seen.extend(images) or [[0]])
    matrix = np.reshape(matrix, (2, 2))
    size = abs(np.array([96, 64]) @ matrix)
    assert seen[0].size == tuple(size)
    middle_of_blue = np.array([-24, -16]) @ matrix + size // 2
    assert_allclose(seen[0].getpixel(middle_of_blue.tolist()), COLOURS["blue"], atol=12)


@pytest.mark.parametrize("second", [0, 40_000_000, 95_000_000])
def test_a_broadcast_clock_that_jumps_makes_no_long_shot(second):
    write_video("a.ts", [(plain("red"), 50, 40)], first=60_000)
    write_video("b.ts", [(plain("blue"), 25, 40), (plain("green"), 25, 80)], first=second)
    Path("v.ts").write_bytes(Path("a.ts").read_bytes() + Path("b.ts").read_bytes())
    with cdmcf.Index("i.db", create=True) as index:
        index.add_videos("v.ts", ["red"], scorer=by_colour)
        assert_allclose(spans(index), [(0, 2), (2, 3), (3, 5)], atol=0.1)


def test_a_damaged_packet_costs_only_itself():
    write_colours("v.mp4", "red", "green", "blue")
    with av.open("v.mp4") as container:
        at = [packet.pos for packet in container.demux()][12]
    with open("v.mp4", "r+b") as file:
        file.seek(at)
        file.write(b"\xff" * 8)
    with cdmcf.Index("i.db", create=True) as index:
        with pytest.warns(UserWarning, match="v.mp4: passed over 1 damaged packet"):
            assert index.add_videos("v.mp4", list(COLOURS), scorer=by_colour) == {}
        assert index.search("blue").shots.loc[1, "start"] == pytest.approx(2)


def test_a_download_that_broke_off_is_called_cut_short():
    write_colours("v.mkv", *["red", "green", "blue"] * 4)
    Path("v.mkv").write_bytes(Path("v.mkv").read_bytes()[: Path("v.mkv").stat().st_size // 2])
    with cdmcf.Index("i.db", create=True) as index, pytest.warns(UserWarning, match="cut short"):
        index.add_videos("v.mkv", ["red"], scorer=by_colour)


@pytest.mark.parametrize(("rate", "n_frames"), [(0, 1), (0.5, 4), (None, 8), (10, 80)])
def test_the_rate_sets_how_many_frames_are_seen(rate, n_frames):
    write_video("v.mp4", [(plain("red"), 200, 40)])
    seen = []

    def scorer(images, _):
        seen.extend(images)
        return np.arange(len(seen) - len(images), len(seen))[:, None]

    with cdmcf.Index("i.db", create=True) as index:
        index.add_videos("v.mp4", ["red"], scorer=scorer, rate=rate)
        index.add_videos("v.mp4", scorer=scorer)
        assert len(seen) == n_frames
        assert index.scores(raw=True)["red"].tolist() == [n_frames - 1]  # the best frame's
        with pytest.raises(ValueError, match="rate must be a number from 0 to 10"):
            index.add_videos("v.mp4", scorer=scorer, rate=-1)


def test_short_videos_share_a_batch():
    for name in COLOURS:
        write_colours(f"clips/{name}.mp4", name)
    sizes = []

    def scorer(images, concepts):
        sizes.append(len(images))
        return by_colour(images, concepts)

    with cdmcf.Index("i.db", create=True) as index:
        index.add_videos("clips", list(COLOURS), scorer=scorer)
        assert sizes == [3]
        assert all(index.search(c).shots.loc[1, "video"] == f"clips/{c}.mp4" for c in COLOURS)


def test_an_interrupted_run_resumes_and_does_no_work_twice(monkeypatch):
    monkeypatch.setattr(_pipeline, "FRAMES_A_BATCH", 2)
    write_colours("clips/a.mp4", "red", "green")
    write_colours("clips/b.mp4", "blue", "red")
    calls = []

    def scorer(images, concepts):
        calls.append(concepts)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return by_colour(images, concepts)

    with pytest.raises(KeyboardInterrupt), cdmcf.Index("i.db", create=True) as index:
        index.add_videos("clips", list(COLOURS), scorer=scorer)
    with cdmcf.Index("i.db") as index, cdmcf.Index("whole.db", create=True) as whole:
        assert index.videos == ["clips/a.mp4"]
        index.add_videos([Path("clips/a.mp4").resolve(), "clips/../clips/b.mp4"], scorer=scorer)
        assert calls == [list(COLOURS)] * 3
        whole.add_videos(["clips/b.mp4", "clips/a.mp4"], list(COLOURS)[::-1], scorer=by_colour)
        assert_frame_equal(index.scores(), whole.scores(), check_exact=True)
        with pytest.raises(ValueError, match="scorer is 'function scorer'"):
            index.add_videos("clips", scorer=by_colour)


@pytest.mark.filterwarnings("ignore:some videos have no scores")
def test_concepts_add_to_those_of_a_function():
    write_colours("a.mp4", "red")
    write_colours("b.mp4", "blue", "red")
    with cdmcf.Index("i.db", create=True) as index:
        index.add_videos(["a.mp4", "b.mp4"], ["red"], scorer=by_colour)
        index.add_videos("b.mp4", ["blue"], scorer=by_colour)
        assert len(index.search("red")) == 3
        assert index.search("blue").shots["shot"].tolist() == ["b.mp4_0", "b.mp4_1"]


def test_a_moved_video_keeps_its_entry_and_a_copy_gets_its_own():
    write_colours("clips/a.mp4", "red", "blue")
    Path("clips/a.srt").write_text("1\n00:00:01,200 --> 00:00:01,800\nvolcano")
    calls = []

    def scorer(images, concepts):
        calls.append(1)
        return by_colour(images, concepts)

    with cdmcf.Index("i.db", create=True) as index:
        index.add_videos("clips", list(COLOURS), scorer=scorer)
        Path("clips/a.mp4").rename("b.mp4")
        os.utime("b.mp4", (0, 0))  # as after a move to another disk
        index.add_videos("b.mp4", scorer=scorer)
        assert (index.videos, len(calls)) == (["b.mp4"], 1)
        assert index.search("volcano").shots["shot"].tolist() == ["b.mp4_1"]
        index.add_videos(shutil.copy("b.mp4", "c.mp4"), scorer=scorer)
        assert index.videos == ["b.mp4", "c.mp4"]


def test_a_changed_video_is_cut_again_and_keeps_its_subtitles():
    write_colours("v.mp4", "red")
    Path("v.en.srt").write_text("1\n00:00:01,200 --> 00:00:01,800\nvolcano")
    with cdmcf.Index("i.db", create=True) as index:
        index.add_videos("v.mp4", list(COLOURS), scorer=by_colour)
        Path("v.en.srt").unlink()
        write_colours("v.mp4", "red", "blue", "green")
        index.add_videos("v.mp4", scorer=by_colour)
        assert len(index) == 3
        assert index.search("volcano").shots["shot"].tolist() == ["v.mp4_1"]


def test_a_scorer_that_returns_the_wrong_shape_stops_the_run():
    write_colours("v.mp4", "red")
    with (
        cdmcf.Index("i.db", create=True) as index,
        pytest.raises(ValueError, match=r"shape \(1, 2\)"),
    ):
        index.add_videos("v.mp4", ["a", "b"], scorer=lambda *_: [[1], [2]])


def test_unreadable_videos_are_named_and_skipped(colour_model, capsys):
    write_colours("clips/good #1.mp4", "red", "blue")
    Path("clips/cut.mp4").write_bytes(Path("clips/good #1.mp4").read_bytes()[:900])
    Path("clips/empty.mov").touch()
    shutil.copy("clips/cut.mp4", "clips/._hidden.mp4")
    Path("c.txt").write_text("red\nblue\n")
    assert main(["index", "clips", "gone.mp4", "--concepts", "c.txt", "-o", "i.db"]) == 1
    *skipped, summary = capsys.readouterr().err.splitlines()
    assert [Path(line.split()[3]).stem for line in skipped] == ["gone", "cut", "empty"]
    assert summary == "i.db: 2 shots of 1 video; 3 files skipped"

    assert main(["search", "i.db", "blue", "-o", "clips/sheet.html"]) == 0
    page = Path("clips/sheet.html").read_text("utf-8")
    assert page.count("data:image/jpeg") == 2
    assert page.index('href="good%20%231.mp4#t=1.000,') < page.index("mp4#t=0.000,1.000")


@pytest.mark.real_model
@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # of the libraries, as they load
def test_the_default_model_finds_a_shape(monkeypatch):
    monkeypatch.setattr(_concepts, "DEFAULT_CONCEPTS", _concepts.DEFAULT_CONCEPTS[::6])  # quicker
    pytest.importorskip("torch")
    transformers = pytest.importorskip("transformers")
    scorer = ZeroShotScorer()
    try:
        transformers.utils.cached_file(scorer.name, "model.safetensors")
    except OSError as error:
        pytest.skip(f"the model cannot be had: {error}")

    pictures = [Image.new("RGB", (224, 224), ground) for ground in ("white", "black", "white")]
    circle, square, triangle = map(ImageDraw.Draw, pictures)
    circle.ellipse((40, 40, 184, 184), "red")
    square.rectangle((40, 40, 184, 184), "blue")
    triangle.polygon([(112, 30), (30, 190), (194, 190)], "green")
    write_video("v.mp4", [(picture, 15, 40) for picture in pictures])
    concepts = ["a red circle", "a blue square", "a green triangle"]
    with cdmcf.Index("i.db", create=True) as index:
        index.add_videos("v.mp4", concepts, scorer=scorer)
        best = [index.search(name).shots.loc[1, "shot"] for name in concepts]
        assert index.search("something round").shots.loc[1, "shot"] == "v.mp4_0"
        assert index.search("a herd of cows").unlikely == ["a herd of cows"]
    assert best == ["v.mp4_0", "v.mp4_1", "v.mp4_2"]

    alone = scorer(pictures[:1], ["dog"])
    scorer._texts.clear()
    beside = scorer(pictures[:1], ["a very long prompt that goes on " * 20, "dog"])
    assert beside[0, 1] == pytest.approx(alone[0, 0], abs=1e-3)

    model, processor = scorer._loaded
    text = ["a photo of a dog."]
    inputs = processor(text=text, images=pictures[:1], padding="max_length", return_tensors="pt")
    own = model(**inputs.to(model.device)).logits_per_image.item()
    assert alone[0, 0] == pytest.approx(own, abs=1e-3)
