"""Refined scores, kept in blocks of whole videos so that a change redoes few of them."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import count
from typing import NamedTuple

import numpy as np
import pandas as pd

from cdmcf._core.errors import held_warnings, some_of, warn
from cdmcf._core.model_file import Model
from cdmcf.data.frames import shot_ids
from cdmcf.models import loading
from cdmcf.models.estimator import Estimator
from cdmcf.models.refiner import Refiner
from cdmcf.search import _collection
from cdmcf.search._collection import Entry
from cdmcf.search._database import BLOCK_BITS, DERIVED, Database, narrowest

BLOCK_CELLS = 1 << 21
FEWEST_BLOCK_SHOTS = 4000
GROWTH = 2  # the default method learns again when the index has grown or shrunk by this factor
_SAMPLED_VIDEOS = 8  # at least, however long they are


class _Survey(NamedTuple):
    concepts: list[str]  # that any of the videos has a score for
    complete: set[str]  # that all have
    leaves_scale: bool


def derive(database: Database, *, temporary: bool = False) -> None:
    """Refine the videos that are not refined, or all of them if the method must learn again."""
    if temporary:
        database.create(DERIVED, temporary=True)
    videos = _collection.entries(database)
    n_shots, concepts = sum(v.n_shots for v in videos), _collection.refined_concepts(database)
    due = [video for video in videos if video.place is None]
    found = _survey(database, due)
    learned_from = database.setting("learned_from") or 0
    starts_over = (
        n_shots <= _block_shots(concepts)
        or not learned_from / GROWTH < n_shots < learned_from * GROWTH
        or not set(found.concepts) <= set(concepts)
        or (found.leaves_scale and database.setting("learned") is not None)
        or len(due) == len(videos)
    )
    if starts_over:
        forget(database)
        found, due = found if len(due) == len(videos) else _survey(database, videos), videos
        concepts = found.concepts
    if partial := [name for name in concepts if name not in found.complete]:
        warn(f"some videos have no scores for {some_of(partial)}; index them with these concepts")

    @lru_cache(maxsize=1)  # an index of one block is its own sample
    def read(some: tuple[Entry, ...]) -> pd.DataFrame:
        return _collection.raw_scores(database, some, concepts)

    with held_warnings() as messages:
        model = database.setting("model" if database.setting("method") == "model" else "learned")
        if starts_over and database.setting("method") in (None, "default"):
            model = _learn(database, videos, found, read) if videos else None
        if starts_over and not temporary:
            is_given = database.setting("method") in ("model", "none")
            database.set(learned=None if is_given else model, learned_from=n_shots)
        estimator = None if database.setting("method") == "none" else _restored(database, model)
        for batch in _collection.batches(due, _block_shots(concepts)):
            _add_block(database, batch, read(tuple(batch)), estimator)
    for message in dict.fromkeys(messages):
        warn(message)
    if not starts_over or database.value("SELECT count(*) FROM blocks") > 1:
        _name_text_steps(database, videos)


def forget(database: Database) -> None:
    for table in DERIVED:
        database.execute(f"DELETE FROM {table}")


def _block_shots(concepts: Sequence[str]) -> int:
    return max(BLOCK_CELLS // max(len(concepts), 1), FEWEST_BLOCK_SHOTS)


def _survey(database: Database, videos: Sequence[Entry]) -> _Survey:
    names = np.array(sorted(database.column("SELECT name FROM concepts")), object)
    scorers, leaves = np.zeros(len(names), int), False
    for batch in _collection.batches(videos, _block_shots(list(names))):
        values = _collection.raw_values(database, batch, list(names))
        firsts = np.cumsum([0] + [video.n_shots for video in batch[:-1]])
        scorers += np.logical_or.reduceat(~np.isnan(values), firsts).sum(axis=0)
        leaves = leaves or bool((values < 0).any() or (values > 1).any())
    return _Survey(
        names[scorers > 0].tolist(),
        set(names[scorers == len(videos)]),
        leaves and database.setting("scale") == "probability",
    )


def _learn(
    database: Database,
    videos: list[Entry],
    found: _Survey,
    read: Callable[[tuple[Entry, ...]], pd.DataFrame],
) -> bytes | None:
    """The default method, fixed on one block's worth of evenly spaced videos."""
    if found.leaves_scale:
        warn(
            "the scores leave [0, 1], so they are searched as they are; to refine them as logits "
            'or similarities, add them again with scale="logit" (--scale logit)'
        )
        return None
    limit = _block_shots(found.concepts)
    if sum(video.n_shots for video in videos) > limit:
        longest = limit // min(_SAMPLED_VIDEOS, len(videos))
        videos = [video._replace(n_shots=min(video.n_shots, longest)) for video in videos]
        videos = videos[:: -(-sum(video.n_shots for video in videos) // limit)]
    refiner = Refiner(scale=database.setting("scale")).fit(read(tuple(videos)))
    # Later videos need not have steps as long as the sample's.
    return refiner._model.with_notes(step_seconds=None).handle.to_bytes()


def _restored(database: Database, model: bytes | None) -> Estimator | None:
    if model is None:
        return None
    estimator, scale = loading._restore(Model(model)), database.setting("scale")
    if scale not in (None, estimator.scale):
        raise ValueError(
            f"the model is for the scale {estimator.scale!r}, and the scores in "
            f"{database.path} have {scale!r}; fit one with --scale {scale}"
        )
    return estimator


def _add_block(
    database: Database, videos: list[Entry], raw: pd.DataFrame, estimator: Estimator | None
) -> None:
    scores = raw if estimator is None else estimator.set_output(transform="default").transform(raw)
    if (is_missing := np.isnan(raw.to_numpy())).any():
        scores = scores.mask(is_missing)  # a guess from other concepts is no ground for a hit
    block = database.value("SELECT coalesce(max(id) + 1, 0) FROM blocks")
    database.execute("INSERT INTO blocks VALUES (?, ?)", (block, len(raw)))
    shots = [shot for (shot,) in _collection.shots_of(database, videos, "shots.id")]
    places = zip(count(block << BLOCK_BITS), shots, shot_ids(raw.index))
    database.executemany("INSERT INTO places VALUES (?, ?, ?)", places)
    columns = zip(scores.columns, scores.to_numpy().T, strict=True)
    rows = ((block, name, narrowest(column).data) for name, column in columns)
    database.executemany("INSERT INTO refined VALUES (?, ?, ?)", rows)


def _name_text_steps(database: Database, videos: list[Entry]) -> None:
    """A text step is a shot's name only if it is unique, which no block can tell by itself."""
    if database.value("SELECT 1 FROM shots WHERE typeof(step) = 'text'"):
        names = shot_ids(_collection.shot_keys(database, videos))
        shots = (shot for (shot,) in _collection.shots_of(database, videos, "shots.id"))
        database.executemany(
            "UPDATE places SET name = :name WHERE shot = :shot AND name != :name",
            ({"name": name, "shot": shot} for name, shot in zip(names, shots, strict=True)),
        )
