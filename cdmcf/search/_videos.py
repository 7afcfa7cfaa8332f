"""Each video's rows in the index: its shots, raw scores, keyframes and subtitles."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count, repeat
from typing import Any

import numpy as np

from cdmcf._core.arrays import Matrix
from cdmcf.search._database import Database, narrowest
from cdmcf.search._subtitles import Cue, shot_texts

_ITS_SHOTS = "SELECT id FROM shots WHERE video = ?"


@dataclass(frozen=True)
class Video:
    """Shots in time order, with either `steps` or `times`."""

    name: str
    fingerprint: str  # changes when the shots or scores would
    scores: Matrix
    steps: Sequence[int | str] | None = None
    times: Sequence[Sequence[float]] | None = None
    keyframes: Sequence[tuple[float, bytes]] = ()
    absent: float | None = None  # the score of a concept that it does not list


def video_id(database: Database, name: str) -> int | None:
    return database.value("SELECT id FROM videos WHERE name = ?", name)


def fingerprint(database: Database, name: str) -> str | None:
    return database.value("SELECT fingerprint FROM videos WHERE name = ?", name)


def store(database: Database, concepts: Sequence[str], videos: Iterable[Video]) -> None:
    """Add videos that have a score for each of `concepts`, or replace those of their names."""
    ids = dict(database.execute("SELECT name, id FROM concepts"))
    new = {name: next_id for next_id, name in enumerate(sorted({*concepts} - {*ids}), len(ids))}
    database.executemany("INSERT INTO concepts (name, id) VALUES (?, ?)", new.items())
    ids |= new
    columns = np.array([ids[name] for name in concepts])
    for video in videos:
        given = narrowest(video.scores)
        fill = np.nan if video.absent is None else video.absent
        scores = np.full((len(given), columns.max() + 1), fill, given.dtype)
        scores[:, columns] = given
        _store_one(database, video, scores)


def _store_one(database: Database, video: Video, scores: Matrix) -> None:
    known = video_id(database, video.name)
    if known is not None:
        _remove_shots(database, known)
    key = database.execute(
        """INSERT INTO videos VALUES (?1, ?2, ?3, ?4, ?5)
        ON CONFLICT (id) DO UPDATE SET fingerprint = ?3, width = ?4, absent = ?5""",
        (known, video.name, video.fingerprint, scores.itemsize, video.absent),
    ).lastrowid
    first = database.value("SELECT coalesce(max(id), 0) + 1 FROM shots")
    steps: Iterable[Any] = video.steps or repeat(None)
    times: Iterable[Any] = video.times or repeat((None, None))
    database.executemany(
        "INSERT INTO shots VALUES (?, ?, ?, ?, ?, ?)",
        (
            (first + number, known or key, number, step, *time)
            for number, step, time in zip(range(len(scores)), steps, times, strict=False)
        ),
    )
    database.executemany("INSERT INTO raw VALUES (?, ?)", zip(count(first), map(bytes, scores)))
    database.executemany(
        "INSERT INTO keyframes VALUES (?, ?, ?)",
        ((shot, *keyframe) for shot, keyframe in enumerate(video.keyframes, first)),
    )
    if known is not None and video.times:
        _transcribe(database, known)
    database.set(stale=True)


def _remove_shots(database: Database, video: int) -> None:
    database.execute(f"DELETE FROM transcripts WHERE rowid IN ({_ITS_SHOTS})", (video,))
    database.execute("DELETE FROM shots WHERE video = ?", (video,))


def remove(database: Database, video: int) -> None:
    _remove_shots(database, video)
    database.execute("DELETE FROM videos WHERE id = ?", (video,))
    database.set(stale=True)


def store_subtitles(database: Database, video: int, name: str, cues: Sequence[Cue]) -> None:
    """Keep the cues themselves, so that they outlive a new cutting of the video."""
    content = json.dumps(cues, ensure_ascii=False)
    kept = database.value("SELECT cues FROM subtitles WHERE video = ? AND name = ?", video, name)
    if content != kept:
        database.execute("REPLACE INTO subtitles VALUES (?, ?, ?)", (video, name, content))
        _transcribe(database, video)


def _transcribe(database: Database, video: int) -> None:
    tracks = database.column("SELECT cues FROM subtitles WHERE video = ? ORDER BY name", video)
    if not tracks:
        return
    query = "SELECT id, start, end FROM shots WHERE video = ? ORDER BY number"
    shots, starts, ends = zip(*database.execute(query, (video,)), strict=True)
    cues = [Cue(*cue) for track in tracks for cue in json.loads(track)]
    texts = zip(shots, shot_texts(cues, np.array(starts), np.array(ends)), strict=True)
    database.executemany("REPLACE INTO transcripts (rowid, text) VALUES (?, ?)", texts)
