"""Each video's rows in the index: its shots, raw scores, keyframes and subtitles."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count, repeat
from typing import Any

import numpy as np

from cdmcf._core.arrays import Indices, Matrix
from cdmcf.search._database import BLOCK_BITS, Database, narrowest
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
    keyframes: Sequence[Sequence[tuple[float, bytes]]] = ()  # a time and a JPEG for each view
    embeddings: Sequence[bytes] = ()
    absent: float | None = None  # the score of a concept that it does not list


def video_id(database: Database, name: str) -> int | None:
    return database.value("SELECT id FROM videos WHERE name = ?", name)


def fingerprint(database: Database, name: str) -> str | None:
    return database.value("SELECT fingerprint FROM videos WHERE name = ?", name)


def store(database: Database, concepts: Sequence[str], videos: Iterable[Video]) -> None:
    """Add videos that have a score for each of `concepts`, or replace those of their names."""
    columns = concept_ids(database, concepts)
    for video in videos:
        _store_one(database, video, _by_id(video.scores, columns, video.absent))


def concept_ids(database: Database, concepts: Sequence[str]) -> Indices:
    """The id of each concept. New ones are given the next."""
    ids = dict(database.execute("SELECT name, id FROM concepts"))
    new = {name: next_id for next_id, name in enumerate(sorted({*concepts} - {*ids}), len(ids))}
    database.executemany("INSERT INTO concepts (name, id) VALUES (?, ?)", new.items())
    ids |= new
    return np.array([ids[name] for name in concepts])


def forget_concepts(database: Database) -> None:
    """Clear what another scorer left in an index that holds no videos."""
    database.execute("DELETE FROM concepts")
    database.execute("DELETE FROM directions")
    database.execute("DELETE FROM settings WHERE name IN ('concepts', 'background', 'rate')")


def _by_id(values: Matrix, columns: Indices, absent: float | None) -> Matrix:
    given = narrowest(values)
    fill = np.nan if absent is None else absent
    scores = np.full((len(given), columns.max() + 1), fill, given.dtype)
    scores[:, columns] = given
    return scores


def replace_scores(database: Database, video: int, values: Matrix, columns: Indices) -> None:
    """Give a video other scores, and leave the rest of it as it is."""
    scores = _by_id(values, columns, None)
    _forget_refined(database, video)
    rows = zip(shots_of(database, video), map(bytes, scores), strict=True)
    database.executemany("REPLACE INTO raw VALUES (?, ?)", rows)
    database.execute("UPDATE videos SET width = ? WHERE id = ?", (scores.itemsize, video))


def shots_of(database: Database, video: int) -> list[int]:
    return database.column(f"{_ITS_SHOTS} ORDER BY number", video)


def _store_one(database: Database, video: Video, scores: Matrix) -> None:
    known = video_id(database, video.name)
    if known is not None:
        _remove_shots(database, known)
    key = database.execute(
        """INSERT INTO videos VALUES (?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE
        SET fingerprint = excluded.fingerprint, width = excluded.width, absent = excluded.absent""",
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
    for view, table in enumerate(("keyframes", "second_keyframes")):
        database.executemany(
            f"INSERT INTO {table} VALUES (?, ?, ?)",
            ((n, *own[view]) for n, own in enumerate(video.keyframes, first) if view < len(own)),
        )
    database.executemany("INSERT INTO embeddings VALUES (?, ?)", enumerate(video.embeddings, first))
    if known is not None and video.times:
        _transcribe(database, known)
    database.set(stale=True)


def _forget_refined(database: Database, video: int) -> None:
    """Drop the block that holds a video, so that all of its videos are refined again."""
    query = f"SELECT place FROM places WHERE shot = ({_ITS_SHOTS} AND number = 0)"
    if (place := database.value(query, video)) is not None:
        block = place >> BLOCK_BITS
        keys = block << BLOCK_BITS, (block + 1) << BLOCK_BITS
        database.execute("DELETE FROM places WHERE place >= ? AND place < ?", keys)
        database.execute("DELETE FROM refined WHERE block = ?", (block,))
        database.execute("DELETE FROM blocks WHERE id = ?", (block,))
    database.set(stale=True)


def _remove_shots(database: Database, video: int) -> None:
    _forget_refined(database, video)
    database.execute(f"DELETE FROM transcripts WHERE rowid IN ({_ITS_SHOTS})", (video,))
    database.execute("DELETE FROM shots WHERE video = ?", (video,))


def remove(database: Database, video: int) -> None:
    _remove_shots(database, video)
    database.execute("DELETE FROM videos WHERE id = ?", (video,))


def rename(database: Database, video: int, name: str) -> None:
    _forget_refined(database, video)  # its shots are named after it
    database.execute("UPDATE videos SET name = ? WHERE id = ?", (name, video))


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
