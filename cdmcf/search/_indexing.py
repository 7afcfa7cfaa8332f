"""Video files into an index, and the scores that follow from stored embeddings."""

import io
import json
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from cdmcf._core.arrays import Matrix
from cdmcf._core.errors import warn
from cdmcf.search import _concepts, _embeddings, _footage, _pipeline, _videos
from cdmcf.search._database import Database
from cdmcf.search._extra import require
from cdmcf.search._scorer import Scorer, ZeroShotScorer

DEFAULT_RATE = 1.0  # frames a second
MODEL_SIDE = 512  # pixels; no less than image-text models take


def lacking_embeddings(database: Database) -> list[int]:
    """The videos that an image-text model scored for format 1."""
    if not (database.setting("scorer") or "").startswith("model "):
        return []
    return database.column(
        """SELECT video FROM shots WHERE id IN (
            SELECT (SELECT id FROM shots WHERE video = videos.id AND number = 0) FROM videos)
        AND id NOT IN (SELECT shot FROM embeddings)"""
    )


class Indexer:
    """`writing` opens a transaction in which the scorer is known to be the index's."""

    def __init__(
        self,
        database: Database,
        writing: Callable[[], AbstractContextManager[None]],
        scorer: Scorer,
    ) -> None:
        self._database, self._writing, self._scorer = database, writing, scorer
        self._home = database.path.resolve().parent

    def add_videos(
        self, paths: list[Path], concepts: Sequence[str] | None, rate: float | None
    ) -> dict[str, str]:
        database, scorer = self._database, self._scorer
        with self._writing():
            before = self._listed()
            if rate is None and (rate := database.setting("rate")) is None:
                # Format 1 looked at one frame a shot, and a function's scores are still good.
                rate = 0 if before and not isinstance(scorer, ZeroShotScorer) else DEFAULT_RATE
        given = [] if concepts is None else _concepts.checked(concepts)
        names = _concepts.checked([*before, *given] or _concepts.DEFAULT_CONCEPTS)
        rate = float(rate)
        recipe: _footage.Recipe = [*sorted(names), rate] if rate else sorted(names)
        model = _pipeline.FrameModel(partial(_checked_scores, scorer, names), _best_frames, None)
        if isinstance(scorer, ZeroShotScorer):
            recipe = [rate]
            model = _pipeline.FrameModel(scorer.embed_images, _embeddings.views_of, MODEL_SIDE)

        files, skipped = self._due(paths, recipe, before)
        if isinstance(scorer, ZeroShotScorer) and (files or names != before):
            self.add_concepts(names)
        with closing(_pipeline.scored(files, rate, model)) as videos:
            for video in videos:
                if video.error is None:
                    self._store(video, names, rate)
                else:
                    _skip(skipped, video.file.path, video.error)
                for remark in video.remarks:
                    warn(remark)
        if isinstance(scorer, ZeroShotScorer) and files:
            self.embed_keyframes()  # or else old scores would be ranked with new ones
        return skipped

    def add_concepts(self, concepts: Sequence[str]) -> None:
        """Score every video that has embeddings for the concepts that are new."""
        database, scorer = self._database, self._scorer
        assert isinstance(scorer, ZeroShotScorer)
        with self._writing():
            known, background = database.directions(), database.setting("background")
            names = _concepts.checked([*self._listed(), *concepts])
        if not (new := [name for name in names if name not in known]):
            return
        if background is None:
            mean = scorer.embed_texts(_concepts.DEFAULT_CONCEPTS).mean(axis=0)
            background = mean.astype("<f4").tobytes()
        vectors = (scorer.embed_texts(new) - np.frombuffer(background, "<f4")).astype("<f4")
        with self._writing():
            database.set(background=background, concepts=json.dumps(names))
            rows = zip(new, map(bytes, vectors), strict=True)
            database.executemany("REPLACE INTO directions VALUES (?, ?)", rows)
            everyone = database.column("SELECT id FROM videos")
            self._rescore(sorted({*everyone} - {*lacking_embeddings(database)}))

    def embed_keyframes(self) -> None:
        """Give the videos of format 1 embeddings, and new scores, from their thumbnails."""
        database, scorer = self._database, self._scorer
        assert isinstance(scorer, ZeroShotScorer)
        with self._writing():
            videos = lacking_embeddings(database)
        if videos:
            self.add_concepts([])
        pillow = require("PIL.Image")
        its_keyframes = """SELECT shot, jpeg FROM shots JOIN keyframes ON shot = id WHERE video = ?
            ORDER BY number"""
        for video in tqdm(videos, "embedding keyframes", unit=" videos", disable=None, leave=False):
            with database.transaction():
                name = database.value("SELECT name FROM videos WHERE id = ?", video)
                keyframes = database.execute(its_keyframes, (video,)).fetchall()
            rows = []
            try:
                for batch in _pipeline.in_batches(keyframes):
                    images = [pillow.open(io.BytesIO(jpeg)) for _, jpeg in batch]
                    for (shot, _), vector in zip(batch, scorer.embed_images(images), strict=True):
                        rows.append((shot, _embeddings.packed(vector[None])))
            except pillow.UnidentifiedImageError:
                warn(f"the keyframes of {name} cannot be read; index that video again")
                continue
            with self._writing():
                if rows and keyframes == database.execute(its_keyframes, (video,)).fetchall():
                    database.executemany("REPLACE INTO embeddings VALUES (?, ?)", rows)
                    self._rescore([video])

    def _listed(self) -> list[str]:
        """The concepts that videos have been scored for."""
        listed = json.loads(self._database.setting("concepts") or "[]")
        return list(dict.fromkeys(listed + self._database.column("SELECT name FROM concepts")))

    def _due(
        self, paths: list[Path], recipe: _footage.Recipe, concepts: list[str]
    ) -> tuple[list[_footage.File], dict[str, str]]:
        """The files to decode, and those that cannot be opened. Moved files get their entries."""
        database, files = self._database, []
        skipped: dict[str, str] = {}
        for name, path in {_footage.name_of(path, self._home): path for path in paths}.items():
            with database.transaction():
                known = _videos.fingerprints(database, [name]).get(name)
            try:
                if known != _footage.fingerprint(path, recipe):
                    file = _footage.File.read(path, name, recipe)
                    with self._writing():
                        if not file.claim_entry(database, self._home, concepts):
                            files.append(file)
            except OSError as error:
                _skip(skipped, path, str(error.strerror))
        return files, skipped

    def _store(self, video: _pipeline.ScoredVideo, concepts: list[str], rate: float) -> None:
        database, file = self._database, video.file
        with self._writing():
            database.set(concepts=json.dumps(concepts), rate=rate)
            views = []
            if isinstance(self._scorer, ZeroShotScorer):
                views, directions = (
                    list(map(_embeddings.packed, video.summaries)),
                    database.directions(),
                )
                concepts, scores = list(directions), _logits(views, directions)
            else:
                scores = np.array(video.summaries)
            entry = _videos.Video(
                file.name, file.fingerprint, scores, None, video.times, video.keyframes, views
            )
            _videos.store(database, concepts, [entry])
            file.record(database)

    def _rescore(self, videos: list[int]) -> None:
        database, directions = self._database, self._database.directions()
        columns = _videos.concept_ids(database, list(directions))
        for video in videos:
            views = database.column(
                """SELECT views FROM shots JOIN embeddings ON shot = id WHERE video = ?
                ORDER BY number""",
                video,
            )
            _videos.replace_scores(database, video, _logits(views, directions), columns)


def _skip(skipped: dict[str, str], path: Path, reason: str) -> None:
    skipped[str(path)] = reason
    warn(f"skipped {path}: {reason}")


def _logits(views: list[bytes], directions: dict[str, Matrix]) -> Matrix:
    vectors = list(directions.values())
    return _embeddings.Embeddings(views, len(vectors[0])).table(vectors)


def _best_frames(scores: Matrix) -> tuple[Matrix, list[int]]:
    return scores.max(axis=0), [0]


def _checked_scores(scorer: Scorer, concepts: list[str], images: list[Any]) -> Matrix:
    scores = np.asarray(scorer(images, list(concepts)), float)
    if scores.shape != (len(images), len(concepts)) or not np.isfinite(scores).all():
        raise ValueError(
            f"the scorer must return finite numbers of shape ({len(images)}, {len(concepts)}), "
            f"images x concepts; it gave {scores.shape}"
        )
    return scores
