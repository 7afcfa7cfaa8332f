"""Index files of every format. Never write a sample again: add another for a new format."""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import cdmcf
from cdmcf.cli import main
from cdmcf.search import ZeroShotScorer


def sql(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def from_dump(path, format=1):
    sql(path, (Path(__file__).parents[1] / f"index-format-{format}.sql").read_text("utf-8"))


def schema(path):
    with closing(sqlite3.connect(path)) as connection:
        rows = connection.execute("SELECT sql FROM sqlite_master WHERE sql NOT NULL ORDER BY name")
        return [text.split() for (text,) in rows], *connection.execute("PRAGMA user_version")


def test_format_1_opens_and_grows():
    from_dump("i.db")
    with cdmcf.Index("i.db") as index:
        assert (index.videos, index.concepts) == (["a.mp4", "b.mp4"], ["car", "road"])
        assert index.scores(raw=True).to_numpy().tolist() == [[2, -1], [-3, 0], [0.1, 4]]
        results = index.search("car -road volcano")
        assert results.shots["shot"].tolist() == ["a.mp4_0", "a.mp4_1", "b.mp4_0"]
        assert results.shots.loc[2].tolist()[2:5] == [1, 2, 1.5]
        assert results.shots.loc[2, "text"] == "a volcano"
        assert results.thumbnails == [b"one", b"two", b"three"]
        index.remove("b.mp4")
        assert len(index.search("car")) == 2


def test_format_1_is_read_unchanged_and_migrated_whole():
    from_dump("i.db")
    content = Path("i.db").read_bytes()
    with cdmcf.Index("i.db") as reader:
        scores, found = reader.scores(), reader.search("car volcano")
        assert "cdmcf index --embed" in found.explanation()
        with pytest.raises(ValueError, match=r"matches 'deer'.*cdmcf index --embed"):
            reader.search("deer")
        assert Path("i.db").read_bytes() == content

        assert main(["index", "-o", "i.db"]) == 0
        assert schema("i.db")[1] == (2,)
        assert_frame_equal(reader.scores(), scores)
        assert_frame_equal(reader.search("car volcano").shots, found.shots)
        assert reader.search("car volcano").thumbnails == found.thumbnails


def test_the_scores_that_format_1_made_up_are_dropped():
    from_dump("i.db")
    sql("i.db", "UPDATE raw SET scores = X'9A9999999999B93F' WHERE shot = 1")  # no road in b.mp4
    with cdmcf.Index("i.db") as index, pytest.warns(UserWarning, match="unfinished|no scores"):
        assert index.search("road").shots["video"].tolist() == ["a.mp4"] * 2


def test_format_2_opens(monkeypatch):
    from_dump("i.db", 2)
    monkeypatch.setattr(ZeroShotScorer, "embed_texts", lambda *_: np.array([[0, 0, 21.0]]))
    with cdmcf.Index("i.db") as index:
        assert index.scores().to_numpy().tolist() == [[4, -6], [-6, 4], [-6, -6]]
        assert index.search("road").shots.loc[1, "shot"] == "a.mp4_1"
        found = index.search("deer", raw=True)
        assert found.shots["shot"].tolist() == ["a.mp4_1", "b.mp4_0", "a.mp4_0"]
        assert_allclose(found.shots["score"], [1, 0.5, 0], atol=1e-3)
        assert found.thumbnails == [b"deer", b"three", b"one"]
        assert index.search("road").thumbnails[0] == b"two"
        index.remove("b.mp4")
        assert len(index.search("car")) == 2


def test_new_and_migrated_files_have_the_schema_of_format_2():
    from_dump("sample.db", 2)
    from_dump("old.db")
    with cdmcf.Index("old.db") as old, cdmcf.Index("new.db", create=True):
        old.refine()
    assert schema("new.db") == schema("old.db") == schema("sample.db")


@pytest.mark.parametrize("create", [False, True])
@pytest.mark.parametrize(
    ("kind", "message"),
    [
        ("text", "not a cdmcf index"),
        ("database", "not a cdmcf index"),
        ("newer", "format 3.*upgrade cdmcf"),
        ("cut", "malformed; restore a copy"),
    ],
)
def test_other_files_are_refused_and_left_alone(kind, message, create):
    path = Path("f?%41#.db".replace("?", "" if sys.platform == "win32" else "?"))
    if kind in ("newer", "cut"):
        from_dump(path)
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(
            "PRAGMA user_version = 3" if kind == "newer" else "CREATE TABLE t(x)"
        )
    if kind in ("text", "cut"):
        path.write_bytes(b"some notes\n" if kind == "text" else path.read_bytes()[:9000])
    before = path.read_bytes()
    with pytest.raises(ValueError, match=message):
        cdmcf.Index(path, create=create)
    assert path.read_bytes() == before
