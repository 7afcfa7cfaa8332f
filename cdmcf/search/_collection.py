"""The scores of all videos as one table, and their refinement.

Videos and concepts are taken in the order of their names. So the refined scores depend on what
the index holds, and not on the order or batches in which it came.
"""

import numpy as np
import pandas as pd

from cdmcf._core.arrays import Matrix
from cdmcf._core.errors import some_of, warn
from cdmcf._core.model_file import Model
from cdmcf.data.frames import shot_ids
from cdmcf.models import loading
from cdmcf.models.refiner import refine
from cdmcf.search._database import DERIVED, Database, narrowest

_IN_ORDER = "FROM videos CROSS JOIN shots ON video = videos.id ORDER BY videos.name, number"


def shot_keys(database: Database) -> pd.MultiIndex:
    """Each shot's video, and its step or times."""
    is_timed = database.value("SELECT start FROM shots") is not None
    keys = ["start", "end"] if is_timed else ["step"]
    found = database.execute(f"SELECT name, {', '.join(keys)} {_IN_ORDER}")
    rows = [row for some in iter(lambda: found.fetchmany(4096), []) for row in some]  # for Ctrl-C
    return pd.MultiIndex.from_frame(pd.DataFrame(rows, columns=["video", *keys]))


def raw_scores(database: Database) -> pd.DataFrame:
    """The scores as they were given, without the concepts that no shot has."""
    names = database.column("SELECT name FROM concepts ORDER BY id")
    order = np.array(sorted(range(len(names)), key=names.__getitem__), np.intp)
    index = shot_keys(database)
    videos = database.execute("SELECT id, width, absent FROM videos ORDER BY name").fetchall()
    widest = max((width for _, width, _ in videos), default=4)
    values, scorers, first = np.empty((len(index), len(names)), f"f{widest}"), 0 * order, 0
    for video, width, absent in videos:
        rows = database.column(
            "SELECT scores FROM shots JOIN raw ON shot = id WHERE video = ? ORDER BY number", video
        )
        stored = np.frombuffer(b"".join(rows), f"<f{width}").reshape(len(rows), -1)
        block = values[first : first + len(rows)]
        block[:] = stored.take(order, axis=1, mode="clip")
        block[:, order >= stored.shape[1]] = np.nan if absent is None else absent
        scorers += ~np.isnan(block).all(axis=0)
        first += len(rows)
    if partial := [names[i] for i in order[(scorers > 0) & (scorers < len(videos))]]:
        warn(f"some videos have no scores for {some_of(partial)}; index them with these concepts")
    kept = values if scorers.all() else values[:, scorers > 0]
    table = pd.DataFrame(kept, index, [names[i] for i in order[scorers > 0]], copy=False)
    table.attrs["sparse"] = all(absent == 0 for _, _, absent in videos)
    return table


def refined_column(database: Database, concept: str, n_shots: int) -> Matrix:
    content = database.value("SELECT scores FROM refined WHERE concept = ?", concept)
    return np.frombuffer(content, f"<f{len(content) // n_shots}")


def derive(database: Database, *, temporary: bool = False) -> None:
    """Refine the scores, and store them a concept a row, in the file or only for now."""
    forget_temporary(database)
    for table, columns in DERIVED.items():
        database.execute(
            f"CREATE TEMP TABLE {table} {columns}" if temporary else f"DELETE FROM {table}"
        )
    if not database.value("SELECT count(*) FROM videos"):
        return
    scores = _refined(database, raw_scores(database))
    shots = database.column(f"SELECT shots.id {_IN_ORDER}")
    places = zip(range(len(shots)), shots, shot_ids(scores.index), strict=True)
    database.executemany("INSERT INTO places VALUES (?, ?, ?)", places)
    values = scores.to_numpy()
    for first in range(0, values.shape[1], 16):  # one pass over the rows serves many columns
        block = np.ascontiguousarray(values[:, first : first + 16]).T
        blobs = (narrowest(column).data for column in block)
        rows = zip(scores.columns[first : first + 16], blobs, strict=True)
        database.executemany("INSERT INTO refined VALUES (?, ?)", rows)


def forget_temporary(database: Database) -> None:
    for table in DERIVED:
        database.execute(f"DROP TABLE IF EXISTS temp.{table}")


def _refined(database: Database, raw: pd.DataFrame) -> pd.DataFrame:
    scale, method = database.setting("scale"), database.setting("method")
    if method == "none":
        return raw
    if method == "model":
        estimator = loading._restore(Model(database.setting("model")))
        if estimator.scale != scale:
            raise ValueError(
                f"the model is for the scale {estimator.scale!r}, and the scores in "
                f"{database.path} have {scale!r}; fit one with --scale {scale}"
            )
        return estimator.transform(raw)
    values = raw.to_numpy()
    if scale == "probability" and (np.nanmin(values) < 0 or np.nanmax(values) > 1):
        warn(
            "the scores leave [0, 1], so they are searched as they are; to refine them as logits "
            'or similarities, add them again with scale="logit" (--scale logit)'
        )
        return raw
    return refine(raw, scale=scale)
