"""The raw scores of some videos, as one table."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from cdmcf._core.arrays import Matrix
from cdmcf.search._database import Database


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


def shot_keys(database: Database, videos: Sequence[Entry]) -> pd.MultiIndex:
    """Each shot's video, and its step or times."""
    is_timed = database.value("SELECT start FROM shots") is not None
    keys = ["start", "end"] if is_timed else ["step"]
    query = f"SELECT ?, {', '.join(keys)} FROM shots WHERE video = ? ORDER BY number LIMIT ?"
    rows = [row for v in videos for row in database.execute(query, (v.name, v.id, v.n_shots))]
    return pd.MultiIndex.from_frame(pd.DataFrame(rows, columns=["video", *keys]))


def raw_values(database: Database, videos: Sequence[Entry], concepts: Sequence[str]) -> Matrix:
    """The scores as they were given, for the first `n_shots` of each video."""
    ids = dict(database.execute("SELECT name, id FROM concepts"))
    order = np.array([ids[name] for name in concepts], np.intp)
    shape = sum(video.n_shots for video in videos), len(order)
    values, first = np.empty(shape, f"f{max(video.width for video in videos)}"), 0
    for video in videos:
        rows = database.column(
            """SELECT scores FROM shots JOIN raw ON shot = id WHERE video = ?
            ORDER BY number LIMIT ?""",
            video.id,
            video.n_shots,
        )
        stored = np.frombuffer(b"".join(rows), f"<f{video.width}").reshape(len(rows), -1)
        block = values[first : first + len(rows)]
        block[:] = stored.take(order, axis=1, mode="clip")
        block[:, order >= stored.shape[1]] = np.nan if video.absent is None else video.absent
        first += len(rows)
    return values


def raw_scores(database: Database, videos: Sequence[Entry], concepts: list[str]) -> pd.DataFrame:
    values = raw_values(database, videos, concepts)
    table = pd.DataFrame(values, shot_keys(database, videos), concepts, copy=False)
    table.attrs["sparse"] = all(video.absent == 0 for video in videos)
    return table


def refined_concepts(database: Database) -> list[str]:
    return database.column(
        "SELECT concept FROM refined WHERE block = (SELECT min(id) FROM blocks) ORDER BY concept"
    )
