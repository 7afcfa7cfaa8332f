"""The raw scores of some videos, as one table."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cdmcf._core.arrays import Matrix
from cdmcf.data.frames import index_of
from cdmcf.search._database import Database

_SHOTS_A_READ = 1024
# Many videos in one query, as a query for each short clip takes longer than its rows do.
_WANTED_SHOTS = """json_each(?) AS wanted
    CROSS JOIN shots ON video = CAST(wanted.key AS INTEGER) AND number < wanted.value"""


class Entry(NamedTuple):
    """A video in the index."""

    id: int
    name: str
    width: int
    absent: float | None
    n_shots: int
    place: int | None  # the key of its first shot in `places`, if it is refined


def entries(database: Database) -> list[Entry]:
    """All videos, by name, so that results do not depend on the order in which they came."""
    rows = database.execute(
        """SELECT videos.id, videos.name, width, absent,
            (SELECT max(number) + 1 FROM shots WHERE video = videos.id), place
        FROM videos CROSS JOIN shots ON video = videos.id AND number = 0
        LEFT JOIN places ON shot = shots.id ORDER BY videos.name"""
    )
    return [Entry(*row) for row in rows]


def batches(videos: Iterable[Entry], n_shots: int) -> Iterator[list[Entry]]:
    """Runs of whole videos with at most `n_shots` shots, or single videos that have more."""
    batch: list[Entry] = []
    size = 0
    for video in videos:
        if batch and size + video.n_shots > n_shots:
            yield batch
            batch, size = [], 0
        batch.append(video)
        size += video.n_shots
    if batch:
        yield batch


def shots_of(database: Database, videos: Sequence[Entry], columns: str) -> list[Any]:
    """Some columns of the first `n_shots` of each video, in order."""
    query = f"SELECT {columns} FROM {_WANTED_SHOTS} ORDER BY wanted.id, number"
    return database.execute(query, _wanted(videos)).fetchall()


def _wanted(videos: Sequence[Entry]) -> tuple[str]:
    return (json.dumps({video.id: video.n_shots for video in videos}),)


def shot_keys(database: Database, videos: Sequence[Entry]) -> pd.MultiIndex:
    """Each shot's video, and its step or times."""
    is_timed = database.value("SELECT start FROM shots") is not None
    names = ["start", "end"] if is_timed else ["step"]
    keys = pd.DataFrame(shots_of(database, videos, ", ".join(names)), columns=names)
    keys.insert(0, "video", pd.Index([v.name for v in videos]).repeat([v.n_shots for v in videos]))
    return index_of(keys)


def raw_values(database: Database, videos: Sequence[Entry], concepts: Sequence[str]) -> Matrix:
    """The scores as they were given, for the first `n_shots` of each video."""
    ids = dict(database.execute("SELECT name, id FROM concepts"))
    order = np.array([ids[name] for name in concepts], np.intp)
    shape = sum(video.n_shots for video in videos), len(order)
    values, first = np.empty(shape, f"f{max(video.width for video in videos)}"), 0
    for (width, absent), alike in groupby(videos, lambda video: (video.width, video.absent)):
        for _, same_length in groupby(_raw_rows(database, alike), len):
            while rows := list(islice(same_length, _SHOTS_A_READ)):
                stored = np.frombuffer(b"".join(rows), f"<f{width}").reshape(len(rows), -1)
                block = values[first : first + len(rows)]
                block[:] = stored.take(order, axis=1, mode="clip")
                block[:, order >= stored.shape[1]] = np.nan if absent is None else absent
                first += len(rows)
    return values


def _raw_rows(database: Database, videos: Iterable[Entry]) -> Iterator[bytes]:
    query = f"SELECT wanted.id, number, scores FROM {_WANTED_SHOTS} JOIN raw ON shot = shots.id"
    for some in batches(videos, _SHOTS_A_READ):
        # SQLite would sort by copying every score.
        yield from [row[2] for row in sorted(database.execute(query, _wanted(some)))]


def raw_scores(database: Database, videos: Sequence[Entry], concepts: list[str]) -> pd.DataFrame:
    values = raw_values(database, videos, concepts)
    table = pd.DataFrame(values, shot_keys(database, videos), concepts, copy=False)
    table.attrs["sparse"] = all(video.absent == 0 for video in videos)
    return table


def refined_concepts(database: Database) -> list[str]:
    return database.column(
        "SELECT concept FROM refined WHERE block = (SELECT min(id) FROM blocks) ORDER BY concept"
    )
