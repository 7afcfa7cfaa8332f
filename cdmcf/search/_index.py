"""The index as users see it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
lazy from PIL.Image import Image

from cdmcf._core.arrays import SCALES, Scale
from cdmcf._core.errors import check_choice, check_number, suggest, warn
from cdmcf._core.paths import PathLike, Paths, listed
from cdmcf._core.text import counted
from cdmcf.models.estimator import Estimator
from cdmcf.search import (
    _concepts,
    _features,
    _feedback,
    _footage,
    _indexing,
    _migration,
    _ranking,
    _refining,
    _subtitles,
    _videos,
)
from cdmcf.search._database import Database
from cdmcf.search._query import Query
from cdmcf.search._results import Results
from cdmcf.search._score_tables import ScoreTable
from cdmcf.search._scorer import DEFAULT_MODEL, Scorer, ZeroShotScorer, scorer_name
from cdmcf.search._shots import HIGHEST_RATE
from cdmcf.search._snapshot import Feature, Snapshot

type Example = PathLike | Image


class Index:
    """Shots with their scores, embeddings and subtitles, in one SQLite file.

    What is added is refined before the next search, or at the end of ``with``.

    Parameters
    ----------
    path : str or path-like
        The index file.
    create : bool
        Make the file if there is none.

    Examples
    --------
    >>> import cdmcf, pandas as pd
    >>> scores = pd.DataFrame({"video": ["a", "b"], "step": 0, "car": [0.2, 0.9]})
    >>> with cdmcf.Index("cars.db", create=True) as index:
    ...     index.add_scores(scores)
    ...     index.search("car", top=1).shots["video"].tolist()
    ['b']
    """

    def __init__(self, path: PathLike, *, create: bool = False) -> None:
        self.path = Path(path)
        self._database = Database(self.path, create)
        self._home = self.path.resolve().parent
        self._has_written = False
        self._seen_version: int | None = None
        self._snapshots: dict[bool, Snapshot] = {}
        self._scorer: ZeroShotScorer | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        try:
            if self._has_written and error is None:
                self.refine()
        finally:
            self.close()

    def close(self) -> None:
        """Close the file, without refining what was added.

        Examples
        --------
        >>> import cdmcf
        >>> cdmcf.Index("empty.db", create=True).close()
        """
        self._database.close()

    def __len__(self) -> int:
        with self._database.transaction():
            return self._database.value("SELECT count(*) FROM shots")

    @property
    def videos(self) -> list[str]:
        """The names of the videos, in order."""
        with self._database.transaction():
            return self._database.column("SELECT name FROM videos ORDER BY name")

    @property
    def concepts(self) -> list[str]:
        """The names of the concepts whose scores are stored, in order."""
        with self._reading() as snapshot:
            return list(snapshot.concepts)

    def add_videos(
        self,
        paths: Paths,
        concepts: Sequence[str] | None = None,
        *,
        scorer: Scorer | PathLike | None = None,
        scale: Scale = "logit",
        rate: float | None = None,
    ) -> dict[str, str]:
        """Cut and score the videos that are new or have changed, with the subtitles beside them.

        The index remembers `concepts`, `rate` and a model's name. A moved video keeps its entry.

        Parameters
        ----------
        paths : path or iterable of paths
            Video files, or folders of them.
        concepts : sequence of str, optional
            Added to those whose scores are stored. A new index defaults to `DEFAULT_CONCEPTS`.
        scorer : str, path-like, ZeroShotScorer or callable, optional
            An image-text model, by default SigLIP. Or a function of a list of PIL images and a
            list of concepts that returns images x concepts; then only those can be searched for.
        scale : {"logit", "probability"}
            What such a function returns.
        rate : float, optional
            Frames a second to look at, up to 10; at first 1. With 0, one frame of each shot.

        Returns
        -------
        dict
            Each file that was skipped, with the reason.

        Examples
        --------
        >>> import cdmcf
        >>> with cdmcf.Index("footage.db", create=True) as index:  # doctest: +SKIP
        ...     index.add_videos("footage/", rate=0.5)
        {}
        """
        if rate is not None:
            check_number("rate", rate, 0, HIGHEST_RATE)
        files = _footage.video_files(listed(paths))
        if scorer is None:
            scorer = self._model() or ZeroShotScorer(DEFAULT_MODEL)
        scorer = scorer if callable(scorer) else ZeroShotScorer(scorer)
        if isinstance(scorer, ZeroShotScorer):
            check_choice("the scale of a model", scale, ["logit"])
            self._scorer = scorer
        skipped = self._indexer(scorer, scale).add_videos(files, concepts, rate)

        found = [path for path in files if str(path) not in skipped]
        owners = _subtitles.Owners([*{_footage.name_of(path, self._home) for path in found}])
        beside = (
            path
            for folder in dict.fromkeys(path.parent for path in found)
            for path in sorted(folder.iterdir())
            if path.suffix.lower() in _subtitles.SUFFIXES
            and owners.beside(_footage.name_of(path, self._home))
        )
        return skipped | self.add_subtitles(beside)

    def add_concepts(self, concepts: Sequence[str]) -> None:
        """Score all shots for more concepts, from their embeddings.

        Any words can be searched for without this. A stored concept needs no model at query time,
        and is in `scores`.

        Parameters
        ----------
        concepts : sequence of str

        Examples
        --------
        >>> import cdmcf
        >>> with cdmcf.Index("footage.db") as index:  # doctest: +SKIP
        ...     index.add_concepts(["deer", "red leaf"])
        """
        indexer = self._embedder("adding concepts")
        indexer.add_concepts(_concepts.checked(concepts))
        indexer.embed_keyframes()

    def add_embeddings(self) -> None:
        """Embed the stored keyframes of the videos that an index of format 1 holds.

        Any words can then be searched for. This needs no video file, but sees one frame of each
        shot; `add_videos` on the files sees more.

        Examples
        --------
        >>> import cdmcf
        >>> with cdmcf.Index("old.db") as index:  # doctest: +SKIP
        ...     index.add_embeddings()
        """
        self._embedder("embedding").embed_keyframes()

    def add_scores(
        self, scores: pd.DataFrame, *, scale: Scale | None = None, replace: bool = False
    ) -> None:
        """Add a table of scores, whole or not at all. Each of its steps is a shot.

        Parameters
        ----------
        scores : pandas.DataFrame
            A column for each concept, with video and step, or video, start and end.
        scale : {"probability", "logit"}, optional
            By default that of the index, or "probability".
        replace : bool
            Take other scores for a video that the index holds, which is otherwise an error.

        Examples
        --------
        >>> import cdmcf, pandas as pd
        >>> scores = pd.DataFrame({"video": ["a", "b"], "step": 0, "car": [0.2, 0.9]})
        >>> with cdmcf.Index("cars.db", create=True) as index:
        ...     index.add_scores(scores)
        ...     len(index)
        2
        """
        table, database = ScoreTable(scores), self._database
        source = f"tables with {'times' if table.is_timed else 'steps'}"

        def changed() -> Iterator[_videos.Video]:
            held = _videos.fingerprints(database, table.videos)
            for video in table:
                known = held.get(video.name)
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
            if database.setting("scorer") != source:
                _videos.forget_concepts(database)
            _videos.store(database, table.concepts, changed())
            if scale not in (None, before):
                check_choice("scale", scale, SCALES)
                if database.value("SELECT count(*) FROM videos") > len(table.videos):
                    self._check_source(None, scale)
                _refining.forget(database)
                database.set(stale=True)
            database.set(scorer=source, scale=scale or before or "probability")

    def add_subtitles(self, paths: Paths, *, video: str | None = None) -> dict[str, str]:
        """Add subtitles, so that what is said can be searched for.

        Parameters
        ----------
        paths : path or iterable of paths
            SRT or WebVTT files, in UTF-8.
        video : str, optional
            The video that they belong to. By default, the one that each is named after.

        Returns
        -------
        dict
            Each file that was skipped, with the reason.

        Examples
        --------
        >>> import cdmcf, pathlib, pandas as pd
        >>> _ = pathlib.Path("a.vtt").write_text("WEBVTT\\n\\n00:01.000 --> 00:02.000\\nHello")
        >>> with cdmcf.Index("talks.db", create=True) as index:
        ...     index.add_scores(pd.DataFrame({"video": ["a"], "start": 0, "end": 5, "car": 0.5}))
        ...     index.add_subtitles("a.vtt")
        {}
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
        """Forget videos, with their keyframes and subtitles.

        Parameters
        ----------
        *videos : str
            Their names or paths.

        Examples
        --------
        >>> import cdmcf, pandas as pd
        >>> scores = pd.DataFrame({"video": ["a", "b"], "step": 0, "car": [0.2, 0.9]})
        >>> with cdmcf.Index("cars.db", create=True) as index:
        ...     index.add_scores(scores)
        ...     index.remove("a")
        ...     index.videos
        ['b']
        """
        with self._writing():
            for key in [self._id(name) for name in videos]:
                _videos.remove(self._database, key)

    def refine(self, method: Estimator | Literal["default", "none"] | None = None) -> None:
        """Refine the scores that are not refined yet.

        Parameters
        ----------
        method : estimator, "default" or "none", optional
            Refine all videos with a fitted estimator, with the default method learned afresh, or
            not at all. The index keeps the choice for what is added later.

        Examples
        --------
        >>> import cdmcf, pandas as pd
        >>> scores = pd.DataFrame({"video": ["a", "b"], "step": 0, "car": [0.2, 0.9]})
        >>> with cdmcf.Index("cars.db", create=True) as index:
        ...     index.add_scores(scores)
        ...     index.refine("none")
        ...     index.scores()["car"].tolist()
        [0.2, 0.9]
        """
        database = self._database
        with self._writing():
            if method is not None:
                model = None
                if isinstance(method, Estimator):
                    method, model = "model", method._model.handle.to_bytes()  # type: ignore[assignment]
                else:
                    check_choice("method", method, ("default", "none"))
                held = database.setting("method") or "default", database.setting("model")
                if method == "default" or held != (method, model):
                    _refining.forget(database)
                    database.set(method=method, model=model, stale=True)
            if database.setting("stale"):
                _refining.derive(database)
                database.set(stale=False)
        self._has_written = False

    def scores(self, *, raw: bool = False) -> pd.DataFrame:
        """Return the scores of the stored concepts.

        Parameters
        ----------
        raw : bool
            As they were before refining.

        Returns
        -------
        pandas.DataFrame
            A row for each shot. NaN marks a concept that it was never scored for.

        Examples
        --------
        >>> import cdmcf, pandas as pd
        >>> scores = pd.DataFrame({"video": ["a", "b"], "step": 0, "car": [0.2, 0.9]})
        >>> with cdmcf.Index("cars.db", create=True) as index:
        ...     index.add_scores(scores)
        ...     index.scores(raw=True)["car"].tolist()
        [0.2, 0.9]
        """
        with self._reading(raw) as snapshot:
            return snapshot.table()

    def search(
        self,
        query: Query = "",
        *,
        top: int = 20,
        like: Sequence[Example] | Example = (),
        relevant: Sequence[str] = (),
        irrelevant: Sequence[str] = (),
        raw: bool = False,
    ) -> Results:
        """Find the shots that best show or say a query.

        Parameters
        ----------
        query : str or mapping
            Text such as ``man in a bow tie`` or ``car road^2 -night``, or words with their
            weights. Without embeddings, only stored concepts and subtitles are matched.
        top : int
            How many shots to return.
        like : str, path-like, PIL.Image.Image, or a sequence of them
            Examples to resemble: names of shots, image files or images.
        relevant, irrelevant : sequence of str
            Names of shots, to which the weights are fitted again.
        raw : bool
            Rank by the unrefined scores.

        Returns
        -------
        Results

        Examples
        --------
        >>> import cdmcf, pandas as pd
        >>> scores = pd.DataFrame({"video": ["a", "b"], "step": 0, "car": [0.2, 0.9]})
        >>> with cdmcf.Index("cars.db", create=True) as index:
        ...     index.add_scores(scores)
        ...     index.search("-car").shots["shot"].tolist()
        ['a_0', 'b_0']
        """
        check_number("top", top, 1, np.inf, whole=True)
        examples: list[Any] = (
            list(like) if isinstance(like, Iterable) and not isinstance(like, str) else [like]
        )
        model = self._model()
        with self._reading(raw) as snapshot:
            model = model if snapshot.has_embeddings else None
            terms = snapshot.vocabulary.terms(query, phrases=model is not None)
            weights = _features.of_terms(terms, snapshot, model)
            weights |= _features.of_examples(examples, snapshot, model)
            asked = dict(weights)
            if len(relevant) or len(irrelevant):
                marked = snapshot.places(relevant), snapshot.places(irrelevant)
                weights = _feedback.refit(weights, snapshot, *marked)
            if not weights:
                raise ValueError("the query has no words; give some, or an example shot")
            places, sums, n_unscored = _ranking.rank(weights, snapshot, top)
            views, unlikely = _features.match_views(asked or weights, snapshot, places)
            shots, thumbnails = snapshot.describe(places, sums, views)
            shares = [weight * snapshot.at(feature, places) for feature, weight in weights.items()]
        names = [str(feature) for feature in weights]
        remarks = [f"left out {counted(n_unscored, 'shot')} never scored for a term"] * bool(
            n_unscored
        )
        remarks += [_features.ADD_EMBEDDINGS] * bool(snapshot.n_lacking)
        unseen = [
            t.words
            for t in terms
            if t.concept is None and Feature(t.words, "phrase") not in weights
        ]
        return Results(
            query if isinstance(query, str) else " ".join(query),
            shots,
            pd.DataFrame(np.column_stack(shares) + 0.0, shots.index, names, dtype=float),
            dict(zip(names, weights.values(), strict=True)),
            {term.words: term.concept for term in terms},
            {words: snapshot.vocabulary.near(words) for words in unseen},
            unlikely if asked else [],
            remarks,
            thumbnails,
            self._home,
        )

    def _model(self) -> ZeroShotScorer | None:
        """The image-text model that scored the videos, if one did."""
        with self._database.transaction():
            held = self._database.setting("scorer") or ""
        if not held.startswith("model "):
            return None
        if self._scorer is None or scorer_name(self._scorer) != held:
            self._scorer = ZeroShotScorer(held.removeprefix("model "))
        return self._scorer

    def _embedder(self, job: str) -> _indexing.Indexer:
        if (model := self._model()) is None:
            raise ValueError(
                f"{job} needs videos that an image-text model scored, and {self.path} has none; "
                "name the videos or tables to add"
            )
        return self._indexer(model, "logit")

    def _indexer(self, scorer: Scorer, scale: Scale) -> _indexing.Indexer:
        database, name = self._database, scorer_name(scorer)

        @contextmanager
        def writing() -> Iterator[None]:
            with self._writing():
                self._check_source(name, scale)
                if (database.setting("scorer"), database.setting("scale")) != (name, scale):
                    _videos.forget_concepts(database)
                    database.set(scorer=name, scale=scale)
                yield

        return _indexing.Indexer(database, writing, scorer)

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
            self._database.drop_temporary()
            if _migration.is_old(self._database):
                _migration.upgrade(self._database)
            yield
        self._has_written = True

    @contextmanager
    def _reading(self, raw: bool = False) -> Iterator[Snapshot]:
        if self._has_written:
            self.refine()
        database = self._database
        while True:
            with database.transaction():
                # The version changes when another connection writes.
                version = database.value("PRAGMA data_version")
                if version == self._seen_version:
                    if raw not in self._snapshots:
                        self._snapshots[raw] = Snapshot(database, raw)
                    yield self._snapshots[raw]
                    return
                # A transaction of its own, so that a failed search does not undo it.
                self._snapshots.clear()
                database.drop_temporary()
                is_stale = _migration.is_stale(database)
                if _migration.is_old(database):
                    _migration.stand_in(database, derived=not is_stale)
                if is_stale:
                    warn(f"{self.path} is unfinished, which slows a search; run cdmcf index on it")
                    _refining.derive(database, temporary=True)
            self._seen_version = version
