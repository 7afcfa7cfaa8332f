"""From a video file with known cuts to ranked shots."""

import io
import shutil
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import cdmcf
from cdmcf.cli import main
from cdmcf.search import ZeroShotScorer

av = pytest.importorskip("av")
pytest.importorskip("scenedetect")
Image = pytest.importorskip("PIL.Image")
ImageDraw = pytest.importorskip("PIL.ImageDraw")

COLOURS = {"red": (220, 20, 20), "green": (20, 200, 20), "blue": (20, 20, 220)}


def plain(colour):
    return Image.new("RGB", (96, 64), COLOURS[colour])


def write_video(path, shots, *, first=0, rotation=0):
    """Each shot is a picture, its number of frames, and the milliseconds that each lasts."""
    Path(path).parent.mkdir(exist_ok=True)
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 25)
        codec = stream.codec_context
        codec.width, codec.height = shots[0][0].size
        codec.time_base = Fraction(1, 1000)
        now = first
        for picture, count, milliseconds in shots:
            for _ in range(count):
                frame = av.VideoFrame.from_image(picture)
                frame.pts, frame.time_base = now, Fraction(1, 1000)
                now += milliseconds
                container.mux(stream.encode(frame))
        container.mux(stream.encode())
    if rotation:  # a quarter turn clockwise in the track's matrix, as phones write it
        data = bytearray(Path(path).read_bytes())
        at = data.rindex(b"tkhd") + 44
        data[at : at + 20] = np.array([0, 1 << 16, 0, -(1 << 16), 0], ">i4").tobytes()
        Path(path).write_bytes(data)


def write_colours(path, *colours):
    write_video(path, [(plain(colour), 25, 40) for colour in colours])


def by_colour(images, concepts):
    means = np.array([np.asarray(image).mean(axis=(0, 1)) for image in images])
    return 3 - np.array([abs(means - COLOURS[name]).sum(axis=1) for name in concepts]).T / 50


def spans(index):
    return [key[1:] for key in index.scores().index]


@pytest.mark.parametrize(("name", "first"), [("v.mp4", 0), ("v.mkv", 0), ("v.ts", 60_000)])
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


def test_a_phone_video_is_turned_upright():
    picture = plain("red")
    picture.paste(COLOURS["blue"], (0, 0, 48, 64))
    write_video("v.mp4", [(picture, 5, 40)], rotation=90)
    seen = []
    with cdmcf.Index("i.db", create=True) as index:
        index.add_videos("v.mp4", ["red"], scorer=lambda images, _: seen.extend(images) or [[0]])
    assert seen[0].size == (64, 96)
    assert_allclose(seen[0].getpixel((32, 5)), COLOURS["blue"], atol=12)  # left became top


def test_an_interrupted_run_resumes_and_does_no_work_twice():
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


def test_unreadable_videos_are_named_and_skipped(monkeypatch, capsys):
    monkeypatch.setattr(ZeroShotScorer, "__call__", staticmethod(by_colour))
    write_colours("clips/good #1.mp4", "red", "blue")
    Path("clips/cut.mp4").write_bytes(Path("clips/good #1.mp4").read_bytes()[:900])
    Path("clips/empty.mov").touch()
    shutil.copy("clips/cut.mp4", "clips/._hidden.mp4")
    Path("c.txt").write_text("red\nblue\n")
    assert main(["index", "clips", "gone.mp4", "--concepts", "c.txt", "-o", "i.db"]) == 1
    *skipped, summary = capsys.readouterr().err.splitlines()
    assert [Path(line.split()[3]).stem for line in skipped] == ["cut", "empty", "gone"]
    assert summary == "i.db: 2 shots of 1 video; 3 files skipped"

    assert main(["search", "i.db", "blue", "-o", "clips/sheet.html"]) == 0
    page = Path("clips/sheet.html").read_text("utf-8")
    assert page.count("data:image/jpeg") == 2
    assert page.index('href="good%20%231.mp4#t=1.000,') < page.index("mp4#t=0.000,1.000")


@pytest.mark.real_model
@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # of the libraries, as they load
def test_the_default_model_finds_a_shape():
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
    assert best == ["v.mp4_0", "v.mp4_1", "v.mp4_2"]

    alone = scorer(pictures[:1], ["dog"])
    scorer._texts.clear()
    beside = scorer(pictures[:1], ["a very long prompt that goes on " * 20, "dog"])
    assert beside[0, 1] == pytest.approx(alone[0, 0], abs=1e-3)

    model, processor = scorer._loaded
    text = ["This is a photo of dog."]
    inputs = processor(text=text, images=pictures[:1], padding="max_length", return_tensors="pt")
    own = model(**inputs.to(model.device)).logits_per_image.item()
    assert alone[0, 0] == pytest.approx(own, abs=1e-3)
