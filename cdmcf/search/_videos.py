"""Each video's rows in the index: its shots, raw scores, keyframes and subtitles."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, count
from typing import Any

import numpy as np

from cdmcf._core.arrays import Indices, Matrix
from cdmcf.search._database import BLOCK_BITS, Database, narrowest
from cdmcf.search._subtitles import Cue, shot_texts

_CELLS_A_WRITE = 1 << 16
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

    def places(self) -> list[tuple[Any, ...]]:
        """Each shot's number, step, start and end."""
        if self.times is None:
            return [(number, step, None, None) for number, step in enumerate(self.steps or ())]
        return [(number, None, start, end) for number, (start, end) in enumerate(self.times)]


def video_id(database: Database, name: str) -> int | None:
    return database.value("SELECT id FROM videos WHERE name = ?", name)


def fingerprints(database: Database, names: Iterable[str]) -> dict[str, str]:
    """Of those of these videos that the index holds."""
    return _looked_up(database, "fingerprint", names)


def _looked_up(database: Database, column: str, names: Iterable[str]) -> dict[str, Any]:
    query = f"SELECT name, videos.{column} FROM json_each(?) CROSS JOIN videos ON name = value"
    return dict(database.execute(query, (json.dumps(list(names)),)))


def store(database: Database, concepts: Sequence[str], videos: Iterable[Video]) -> None:
    """Add videos of one source with scores for `concepts`, or replace those of their names."""
    columns = concept_ids(database, concepts)
    n_ids = int(columns.max()) + 1
    waiting: list[Video] = []
    cells = 0
    for video in videos:
        waiting.append(video)
        if (cells := cells + len(video.scores) * n_ids) >= _CELLS_A_WRITE:
            _store(database, waiting, columns)
            waiting, cells = [], 0
    if waiting:
        _store(database, waiting, columns)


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
    shots = database.column(f"{_ITS_SHOTS} ORDER BY number", video)
    rows = zip(shots, map(bytes, scores), strict=True)
    database.executemany("REPLACE INTO raw VALUES (?, ?)", rows)
    database.execute("UPDATE videos SET width = ? WHERE id = ?", (scores.itemsize, video))


def _store(database: Database, videos: list[Video], columns: Indices) -> None:
    """One statement a table, as one for each of many short clips would take most of the time."""
    known = _looked_up(database, "id", (video.name for video in videos))
    for key in known.values():
        _remove_shots(database, key)
    unused = count(database.value("SELECT coalesce(max(id), 0) + 1 FROM videos"))
    keyed = [(known.get(video.name) or next(unused), video) for video in videos]
    scores = _by_id(np.concatenate([video.scores for video in videos]), columns, videos[0].absent)
    database.executemany(
        """INSERT INTO videos VALUES (?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE
        SET fingerprint = excluded.fingerprint, width = excluded.width, absent = excluded.absent""",
        ((key, v.name, v.fingerprint, scores.itemsize, v.absent) for key, v in keyed),
    )
    first = database.value("SELECT coalesce(max(id), 0) + 1 FROM shots")
    shots = count(first)
    database.executemany(
        "INSERT INTO shots VALUES (?, ?, ?, ?, ?, ?)",
        ((next(shots), key, *place) for key, video in keyed for place in video.places()),
    )
    database.executemany("INSERT INTO raw VALUES (?, ?)", enumerate(map(bytes, scores), first))
    keyframes = [own for video in videos for own in video.keyframes]
    for view, table in enumerate(("keyframes", "second_keyframes")):
        database.executemany(
            f"INSERT INTO {table} VALUES (?, ?, ?)",
            ((shot, *own[view]) for shot, own in enumerate(keyframes, first) if view < len(own)),
        )
    embeddings = chain.from_iterable(video.embeddings for video in videos)
    database.executemany("INSERT INTO embeddings VALUES (?, ?)", enumerate(embeddings, first))
    for key in known.values() if videos[0].times else ():
        _transcribe(database, key)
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
