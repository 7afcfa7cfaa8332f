"""Search for any words or example, with a small stand-in for the image-text model."""

import io
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from footage import COLOURS, Image, by_colour, plain, write_colours, write_video
from numpy.testing import assert_allclose

import cdmcf
from cdmcf.cli import main
from cdmcf.search import ZeroShotScorer, _embeddings, _phrases
from cdmcf.search._query import Vocabulary

RED, GREEN, BLUE, WHITE = (f"clips/{name}.mp4_0" for name in (*COLOURS, "white"))


@pytest.fixture
def index(colour_model):
    for name in COLOURS:
        write_colours(f"clips/{name}.mp4", name)
    write_video("clips/white.mp4", [(Image.new("RGB", (96, 64), "white"), 25, 40)])
    with cdmcf.Index("i.db", create=True) as opened:
        opened.add_videos("clips", ["green"])
        opened.refine()
        colour_model.clear()
        yield opened


def names(results):
    return results.shots["shot"].tolist()


def test_any_words_are_found_with_no_video_decoded(index, colour_model):
    assert names(index.search("a red balloon"))[0] == RED  # and not the blank frame
    assert names(index.search("blue^2 red -green"))[:2] == [BLUE, RED]
    assert names(index.search("no red things"))[-1] == RED
    assert index.search("red sky, green").weights == {"red sky": 1, "green": 1}
    assert not colour_model


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("man in a bow tie", {"man in a bow tie": 1}),
        ("white car", {"white car": 1}),
        ("car road -night", {"car": 1, "road": 1, "night": -1}),
        ('"car road" deer', {"car road": 1, "deer": 1}),
        ("deer, red leaf; car", {"deer": 1, "red leaf": 1, "car": 1}),
        ("-night wild deer car^2", {"night": -1, "wild deer": 1, "car": 2}),
        ("empty street with no parked cars", {"empty street": 1, "parked cars": -1}),
        ("No person, beach", {"person": -1, "beach": 1}),
        ('"no entry" sign', {"no entry": 1, "sign": 1}),
        ('road without "red car"^2', {"road": 1, "red car": -2}),
    ],
)
def test_plain_words_in_a_row_are_one_phrase(query, expected):
    terms = Vocabulary(["car", "road", "night", "person"]).terms(query, phrases=True)
    assert {term.words: term.weight for term in terms} == expected


def test_a_query_that_nothing_shows_is_called_unlikely(index, capsys):
    assert index.search("red").unlikely == index.search("green -deer").unlikely == []
    assert index.search("green, deer").unlikely == ["deer"]
    assert main(["search", "i.db", "deer", "-o", "r.html"]) == 0
    assert "even the best shot is unlikely to show 'deer'" in capsys.readouterr().err
    assert "unlikely to show" in Path("r.html").read_text("utf-8")


def test_what_passes_through_a_long_shot_is_found_and_shown(index):
    red, blue = plain("red"), plain("blue")
    wipe = [red.copy() for _ in range(48)]  # too gradual for a cut
    for step, picture in enumerate(wipe):
        picture.paste(blue, (2 * step, 0))
    write_video("road.mp4", [(blue, 40, 40), *((each, 1, 40) for each in wipe), (red, 250, 40)])
    index.remove("clips/blue.mp4")
    index.add_videos("road.mp4")
    found = index.search("blue")
    assert len(index) == 4
    assert (names(found)[0], found.unlikely) == ("road.mp4_0", [])
    assert found.shots.loc[1, "keyframe"] < 2
    assert_allclose(
        Image.open(io.BytesIO(found.thumbnails[0])).getpixel((9, 9)), blue.getpixel((9, 9)), atol=30
    )
    index.add_videos("road.mp4", rate=0)
    assert index.search("blue").unlikely == ["blue"]


def test_examples_are_shots_files_or_images(index, capsys):
    plain("blue").convert("P").save("blue.png")
    for like in (BLUE, "blue.png", [Path("blue.png")], plain("blue")):
        assert names(index.search(like=like))[0] == BLUE
    assert set(names(index.search("red", like=BLUE))[:2]) == {RED, BLUE}
    assert main(["search", "i.db", "--like", "blue.png", "--top", "1"]) == 0
    assert BLUE in capsys.readouterr().out
    for like, message in [("x.png", "neither an image"), ("i.db", "as an image"), (3, "not int")]:
        with pytest.raises(ValueError, match=message):
            index.search(like=like)


def test_feedback_finds_what_no_stored_concept_names(index):
    write_colours("more.mp4", "red", "blue", "green")
    index.add_videos("more.mp4")
    found = index.search(relevant=[BLUE], irrelevant=[RED])
    assert set(names(found)[:2]) == {BLUE, "more.mp4_1"}


def test_a_shot_that_is_marked_irrelevant_falls_with_no_other_mark(index):
    before, after = (index.search("red", irrelevant=marks).shots for marks in ([], [RED]))
    margins = [-found["score"].diff().iloc[1] for found in (before, after)]
    assert after["shot"].iloc[0] != RED or margins[1] < margins[0] - 0.2


@pytest.mark.parametrize("query", [["red", "blue"], None])
def test_a_query_of_another_type_is_refused(index, query):
    with pytest.raises(ValueError, match="a query is text, or a mapping"):
        index.search(query)


def test_words_count_where_they_are_shown_and_where_they_are_said(index):
    Path("green.srt").write_text("1\n00:00:00,100 --> 00:00:00,900\nThe red flag of Orléans")
    index.add_subtitles("green.srt")
    assert set(names(index.search("the red flag"))[:2]) == {RED, GREEN}
    assert names(index.search("orleans")) == [GREEN]


def test_concepts_are_added_from_the_embeddings(index, colour_model):
    before, as_phrase = index.scores(raw=True), index.search("red", raw=True).shots
    Path("c.txt").write_text("red")
    assert main(["index", "--concepts", "c.txt", "-o", "i.db"]) == 0
    index.add_videos("clips/red.mp4", ["blue"])
    assert index.concepts == ["blue", "green", "red"]
    assert index.scores(raw=True)["green"].equals(before["green"])
    assert_allclose(index.search("red", raw=True).shots["score"], as_phrase["score"], atol=1e-3)
    assert not colour_model


def test_stored_concepts_need_no_model(index, monkeypatch):
    def missing(*_):
        raise ImportError("needs the extra 'video'")

    monkeypatch.setattr(ZeroShotScorer, "embed_texts", missing)
    assert names(index.search("green"))[0] == GREEN
    with pytest.warns(UserWarning, match="extra 'video'|left out"):
        assert names(index.search("green, deer"))[0] == GREEN


@pytest.fixture
def old_index(colour_model):
    """The sample of format 1, with real keyframes: red and green in a.mp4, and blue in b.mp4."""
    with closing(sqlite3.connect("i.db")) as connection, connection:
        connection.executescript((Path(__file__).parents[1] / "index-format-1.sql").read_text())
        for shot, colour in enumerate(["blue", "red", "green"], 1):
            plain(colour).save(jpeg := io.BytesIO(), "JPEG")
            connection.execute(
                "UPDATE keyframes SET jpeg = ? WHERE shot = ?", (jpeg.getvalue(), shot)
            )


def test_format_1_gets_embeddings_from_its_keyframes(old_index):
    assert main(["index", "--embed", "-o", "i.db"]) == 0
    with cdmcf.Index("i.db") as index:
        assert [names(index.search(c))[0] for c in COLOURS] == ["a.mp4_0", "a.mp4_1", "b.mp4_0"]
        assert index.concepts == ["car", "road"]
        assert names(index.search("volcano")) == ["a.mp4_1"]
        assert index.search("car").remarks == []


def test_old_scores_are_never_ranked_with_new_ones(old_index):
    write_colours("c.mp4", "blue")
    with cdmcf.Index("i.db") as index:
        index.add_videos("c.mp4")
        scores = index.scores(raw=True)
        assert_allclose(scores.loc["b.mp4"], scores.loc["c.mp4"], atol=0.2)


def test_a_function_leaves_no_embeddings_to_use():
    write_colours("v.mp4", "red")
    with cdmcf.Index("i.db", create=True) as index:
        index.add_videos("v.mp4", ["red"], scorer=by_colour)
        with pytest.raises(ValueError, match="no embeddings"):
            index.search(like="v.mp4_0")
        with pytest.raises(ValueError, match="image-text model"):
            index.add_concepts(["blue"])


@pytest.mark.parametrize("width", [1, 7, 768, 1152])
def test_products_are_those_of_floats(width):
    rng = np.random.default_rng(width)
    shots = [_embeddings.unit(rng.normal(size=(n, width))) for n in rng.integers(0, 3, 50)]
    shots.append(np.full((1, width), width**-0.5))  # the largest sum of integers
    packed = [_embeddings.packed(views) for views in shots]
    for direction in (rng.normal(size=width), np.ones(width)):
        expected = np.array([max(views @ direction, default=np.nan) for views in shots])
        embeddings = _embeddings.Embeddings(packed, width)
        assert_allclose(embeddings.products(direction), expected, atol=0.04)
        assert_allclose(embeddings.products(direction, [9, 2]), expected[[9, 2]], atol=0.04)
    assert len(_embeddings.packed(_embeddings.views_of(np.eye(3, width) + 0.1)[0])) < 1800


@pytest.mark.parametrize("n_refined", [1 << 14, 1 << 11])
def test_a_phrase_is_refined_by_its_neighbours(monkeypatch, n_refined):
    monkeypatch.setattr(_phrases, "REFINED_SHOTS", n_refined)
    labels, groups = cdmcf.simulate.concept_labels(60, 80, 6, 0)
    frames = np.random.default_rng(0).normal(1.5 * labels)
    embeddings = _embeddings.Embeddings([_embeddings.packed(row[None]) for row in frames], 6)
    starts, gains = np.flatnonzero(np.diff(groups, prepend=-1)), []
    for k, direction in enumerate(directions := 2 * np.eye(6)):
        raw, others = embeddings.logits(direction), np.delete(directions, k, axis=0)
        refined = _phrases.refined(raw.copy(), direction, embeddings, others, starts)
        before, after = (cdmcf.metrics.average_precision(labels[:, k], s) for s in (raw, refined))
        gains.append(after - before)
        assert (refined != raw).sum() <= n_refined
    assert np.mean(gains) > 0.02
