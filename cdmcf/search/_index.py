"""The index as users see it."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, Self

import numpy as np
import pandas as pd

from cdmcf._core.arrays import SCALES, Scale
from cdmcf._core.errors import check_choice, check_number, suggest, warn
from cdmcf._core.paths import PathLike, Paths, listed
from cdmcf.models.estimator import Estimator
from cdmcf.search import _collection, _concepts, _feedback, _footage, _ranking, _subtitles, _videos
from cdmcf.search._database import Database
from cdmcf.search._evidence import Evidence
from cdmcf.search._query import Query
from cdmcf.search._results import Results
from cdmcf.search._score_tables import ScoreTable
from cdmcf.search._scorer import DEFAULT_MODEL, Scorer, ZeroShotScorer, scorer_name
from cdmcf.search._shots import UnreadableVideo


class Index:
    """Shots with their scores and subtitles, in one SQLite file. `create` makes it if need be.

    What is added is refined, with all the rest, before the next search or at the end of `with`.
    """

    def __init__(self, path: PathLike, *, create: bool = False) -> None:
        self.path = Path(path)
        self._database = Database(self.path, create)
        self._home = self.path.resolve().parent
        self._has_written = False
        self._seen_version: int | None = None
        self._evidence: dict[bool, Evidence] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        try:
            if self._has_written and error is None:
                self.refine()
        finally:
            self.close()

    def close(self) -> None:
        self._database.close()

    def __len__(self) -> int:
        with self._database.transaction():
            return self._database.value("SELECT count(*) FROM shots")

    @property
    def videos(self) -> list[str]:
        with self._database.transaction():
            return self._database.column("SELECT name FROM videos ORDER BY name")

    @property
    def concepts(self) -> list[str]:
        with self._reading() as evidence:
            return list(evidence.concepts)

    def add_videos(
        self,
        paths: Paths,
        concepts: Sequence[str] | None = None,
        *,
        scorer: Scorer | PathLike | None = None,
        scale: Scale = "logit",
    ) -> dict[str, str]:
        """Cut and score the files, or the videos in folders, that are new or have changed.

        `scorer` is the name or folder of a model, or a function of PIL images and concept names
        that returns images x concepts on `scale`. It and `concepts` default to those used before.
        Subtitles beside a video are added too. Returns each file that was skipped, with the reason.
        """
        database = self._database
        with database.transaction():
            before, stored = database.setting("scorer") or "", database.setting("concepts")
            if scorer is None:
                scorer = before[len("model ") :] if before.startswith("model ") else DEFAULT_MODEL
            scorer = scorer if callable(scorer) else ZeroShotScorer(scorer)
            self._check_source(scorer_name(scorer), scale)
        if concepts is None:
            concepts = json.loads(stored) if stored else _concepts.DEFAULT_CONCEPTS
        concepts = _concepts.checked(concepts)

        skipped, found = {}, {}
        for path in _footage.video_files(listed(paths)):
            name = _footage.name_of(path, self._home)
            with database.transaction():
                known = _videos.fingerprint(database, name)
            try:
                if known != _footage.fingerprint(path, concepts):
                    video = _footage.scored(path, name, concepts, scorer)
                    with self._writing():
                        self._check_source(scorer_name(scorer), scale)
                        database.set(scorer=scorer_name(scorer), scale=scale)
                        database.set(concepts=json.dumps(concepts))
                        _videos.store(database, concepts, [video])
                found[name] = path.parent
            except UnreadableVideo as error:
                skipped[str(path)] = str(error)
                warn(f"skipped {path}: {error}")
        self._has_written = True  # an earlier run may have been cut short before it refined
        owners = _subtitles.Owners(list(found))
        beside = (
            path
            for folder in dict.fromkeys(found.values())
            for path in sorted(folder.iterdir())
            if path.suffix.lower() in _subtitles.SUFFIXES
            and owners.beside(_footage.name_of(path, self._home))
        )
        return skipped | self.add_subtitles(beside)

    def add_scores(
        self, scores: pd.DataFrame, *, scale: Scale | None = None, replace: bool = False
    ) -> None:
        """Add a table of scores, whole or not at all. Each of its steps is a shot.

        `scale` defaults to that of the index, or to "probability". A video that the index holds
        with other scores is an error, unless `replace` is set.
        """
        table, database = ScoreTable(scores), self._database
        source = f"tables with {'times' if table.is_timed else 'steps'}"
        given = set()

        def changed() -> Iterator[_videos.Video]:
            for video in table:
                given.add(video.name)
                known = _videos.fingerprint(database, video.name)
                if known not in (None, video.fingerprint) and not replace:
                    raise ValueError(
                        f"{self.path} already has other scores for the video {video.name!r}; "
                        "rename the video, or pass replace=True (--replace)"
                    )
                if known != video.fingerprint:
                    yield video

        with self._writing():
            before = database.setting("scale")
            self._check_source(source, None)
            _videos.store(database, table.concepts, changed())
            if scale not in (None, before):
                check_choice("scale", scale, SCALES)
                if database.value("SELECT count(*) FROM videos") > len(given):
                    self._check_source(None, scale)
                database.set(stale=True)
            database.set(scorer=source, scale=scale or before or "probability")

    def add_subtitles(self, paths: Paths, *, video: str | None = None) -> dict[str, str]:
        """Add SRT or WebVTT files to `video`, or to the videos that they are named after.

        Returns each file that was skipped, with the reason.
        """
        skipped, owners, database = {}, _subtitles.Owners(self.videos), self._database
        with self._writing():
            for path in map(Path, listed(paths)):
                if database.setting("scorer") == "tables with steps":
                    raise ValueError(
                        f"subtitles need times, and {self.path} has steps; "
                        "make an index with the seconds of a step (--step)"
                    )
                own = _footage.name_of(path, self._home)
                try:
                    cues = _subtitles.read_cues(path)
                    names = owners.of(own) if video is None else [video]
                except (ValueError, OSError) as error:
                    skipped[str(path)] = str(error)
                    warn(f"skipped subtitles: {error}")
                    continue
                for name in names:
                    _videos.store_subtitles(database, self._id(name), Path(own).name, cues)
        return skipped

    def remove(self, *videos: str) -> None:
        """Forget these videos, with their keyframes and subtitles."""
        with self._writing():
            for key in [self._id(name) for name in videos]:
                _videos.remove(self._database, key)

    def refine(self, method: Estimator | Literal["default", "none"] | None = None) -> None:
        """Refine the scores of all videos together, unless that is done.

        `method` is a fitted estimator, "default", or "none" for scores that are refined already.
        The index keeps it for what is added later.
        """
        database = self._database
        with self._writing():
            if method is not None:
                model = None
                if isinstance(method, Estimator):
                    method, model = "model", method._model.handle.to_bytes()  # type: ignore[assignment]
                else:
                    check_choice("method", method, ("default", "none"))
                if (database.setting("method"), database.setting("model")) != (method, model):
                    database.set(method=method, model=model, stale=True)
            if database.setting("stale"):
                _collection.derive(database)
                database.set(stale=False)
        self._has_written = False

    def scores(self, *, raw: bool = False) -> pd.DataFrame:
        """The refined or raw scores of every shot, as a table."""
        with self._reading(raw) as evidence:
            columns = {name: evidence.stored(name) for name in evidence.concepts}
            return pd.DataFrame(columns, _collection.shot_keys(self._database), dtype=float)

    def search(
        self,
        query: Query = "",
        *,
        top: int = 20,
        relevant: Sequence[str] = (),
        irrelevant: Sequence[str] = (),
        raw: bool = False,
    ) -> Results:
        """The `top` shots for text such as `car road^2 -night`, or for words with their weights.

        Shots named as `relevant` or `irrelevant` refit the weights. `raw` uses unrefined scores.
        """
        check_number("top", top, 1, np.inf, whole=True)
        with self._reading(raw) as evidence:
            terms = evidence.vocabulary.terms(query)
            weights = _ranking.weights_of(terms, evidence)
            if len(relevant) or len(irrelevant):
                marked = evidence.places(relevant), evidence.places(irrelevant)
                weights = _feedback.refit(weights, evidence, *marked)
            if not weights:
                raise ValueError("the query has no words; name a concept, or mark a shot relevant")
            places, sums = _ranking.rank(weights, evidence, top)
            shots, thumbnails = evidence.describe(places, sums)
            shares = [weight * evidence.at(source, places) for source, weight in weights.items()]
        names = [str(source) for source in weights]
        return Results(
            query if isinstance(query, str) else " ".join(query),
            shots,
            pd.DataFrame(np.column_stack(shares) + 0.0, shots.index, names, dtype=float),
            dict(zip(names, weights.values(), strict=True)),
            {term.words: term.concept for term in terms},
            {t.words: evidence.vocabulary.near(t.words) for t in terms if t.concept is None},
            thumbnails,
            self._home,
        )

    def _id(self, video: str) -> int:
        for name in (video, _footage.name_of(Path(video), self._home)):
            if (found := _videos.video_id(self._database, name)) is not None:
                return found
        known = self._database.column("SELECT name FROM videos")
        raise ValueError(f"{self.path} has no video {video!r}{suggest(video, known)}")

    def _check_source(self, scorer: str | None, scale: Scale | None) -> None:
        """Scores from two sources, or on two scales, cannot be ranked together."""
        check_choice("scale", scale or "logit", SCALES)
        if self._database.value("SELECT id FROM videos") is not None:
            for name, given in {"scorer": scorer, "scale": scale}.items():
                if given not in (None, held := self._database.setting(name)):
                    raise ValueError(
                        f"{self.path} holds scores whose {name} is {held!r}, which cannot be "
                        f"ranked with {given!r}; use the same, or make another index"
                    )

    @contextmanager
    def _writing(self) -> Iterator[None]:
        self._seen_version = None
        with self._database.transaction(write=True):
            yield
        self._has_written = True

    @contextmanager
    def _reading(self, raw: bool = False) -> Iterator[Evidence]:
        if self._has_written:
            self.refine()
        database = self._database
        while True:
            with database.transaction():
                # The version changes when another connection writes.
                version = database.value("PRAGMA data_version")
                if version == self._seen_version:
                    if raw not in self._evidence:
                        self._evidence[raw] = Evidence(database, raw)
                    yield self._evidence[raw]
                    return
                # A transaction of its own, so that a failed search does not undo it.
                self._evidence.clear()
                _collection.forget_temporary(database)
                if database.setting("stale"):
                    warn(f"{self.path} is unfinished, which slows a search; run cdmcf index on it")
                    _collection.derive(database, temporary=True)
            self._seen_version = version
