"""What each concept and each spoken phrase says for every shot, read once and kept."""

import json
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from cdmcf._core.arrays import Indices, Matrix
from cdmcf._core.errors import some_of
from cdmcf.search import _collection
from cdmcf.search._database import Database
from cdmcf.search._query import Vocabulary

_PHRASES_KEPT = 256


class Source(NamedTuple):
    """One term of the sum: a concept's score or, if `spoken`, a phrase's BM25."""

    name: str
    spoken: bool = False

    def __str__(self) -> str:
        return f'"{self.name}" said' if self.spoken else self.name


class Evidence:
    """One state of an index. Shots are known by their place, in order of video and time."""

    def __init__(self, database: Database, raw: bool) -> None:
        self._database = database
        self.n_shots: int = database.value("SELECT coalesce(max(place) + 1, 0) FROM places")
        if not self.n_shots:
            raise ValueError(f"{database.path} holds no shots; add videos with cdmcf index")
        self._raw = _collection.raw_scores(database) if raw else None
        is_refined = not raw and database.setting("method") != "none"
        self._were_logits = is_refined and database.setting("scale") == "logit"
        self.concepts: list[str] = database.column("SELECT concept FROM refined ORDER BY concept")
        self.vocabulary = Vocabulary(self.concepts)
        self._columns: dict[str, Matrix] = {}
        self._phrases: dict[str, tuple[Indices, Matrix]] = {}

    def stored(self, concept: str) -> Matrix:
        if self._raw is not None:
            return self._raw[concept].to_numpy()
        return _collection.refined_column(self._database, concept, self.n_shots)

    def scaled(self, concept: str) -> Matrix:
        """A concept's scores from 0 for its worst shot to 1 for its best. NaN counts as 0."""
        values = self.stored(concept)
        if self._were_logits and values.min() > 0 and values.max() < 1:
            # A zero-shot model's probabilities are so uneven that one term would decide a sum.
            values = np.log(values) - np.log1p(-values)
        halves = values / 2  # whose range cannot overflow
        halves -= np.fmin.reduce(halves)
        halves /= np.fmax.reduce(halves) or 1
        return np.fmax(halves, 0, out=halves)

    def column(self, concept: str) -> Matrix:
        """`scaled`, kept for later queries."""
        if concept not in self._columns:
            self._columns[concept] = self.scaled(concept)
        return self._columns[concept]

    @cached_property
    def n_transcribed(self) -> int:
        return self._database.value("SELECT count(*) FROM transcripts")

    def said(self, phrase: str) -> tuple[Indices, Matrix]:
        """The places where a phrase is said, in order, and its BM25: about 1 at most."""
        if phrase not in self._phrases:
            if len(self._phrases) == _PHRASES_KEPT:
                del self._phrases[next(iter(self._phrases))]
            # As a bound FTS5 string, every character is text and none is an operator.
            text = phrase.replace("\0", " ").encode(errors="replace").decode().replace('"', '""')
            rows = self._database.execute(
                """SELECT place, -bm25(transcripts) FROM transcripts
                CROSS JOIN places ON shot = transcripts.rowid WHERE transcripts MATCH ?""",
                (f'"{text}"',),
            )
            hits = np.fromiter(rows, [("place", np.int64), ("bm25", float)])
            hits = hits[np.argsort(hits["place"])]
            rarest = np.log(max(self.n_transcribed, 1) + 1)  # about the largest IDF
            self._phrases[phrase] = hits["place"].copy(), hits["bm25"] / rarest
        return self._phrases[phrase]

    def at(self, source: Source, places: Indices) -> Matrix:
        if not source.spoken:
            return self.column(source.name)[places]
        hits, scores = self.said(source.name)
        nearest = np.searchsorted(hits, places).clip(max=len(hits) - 1)
        return np.where(hits[nearest] == places, scores[nearest], 0)

    def places(self, shots: Sequence[str]) -> Indices:
        if isinstance(shots, str):
            raise ValueError(f"give a list of shots, such as [{shots!r}]")
        if not len(shots):
            return np.empty(0, np.int64)
        query = "SELECT name, place FROM places WHERE name IN (SELECT value FROM json_each(?))"
        found = dict(self._database.execute(query, (json.dumps(list(shots)),)))
        if unknown := [shot for shot in shots if shot not in found]:
            raise ValueError(
                f"{self._database.path} has no shot {some_of(unknown)}; "
                "take the names from the column 'shot' of a search"
            )
        return np.array(sorted(found.values()), np.int64)

    def describe(self, places: Indices, scores: Matrix) -> tuple[pd.DataFrame, list[bytes | None]]:
        """A row for each of these shots, and its thumbnail."""
        rows = self._database.execute(
            """SELECT places.name, videos.name, step, start, end, time, text, jpeg
            FROM json_each(?) AS wanted CROSS JOIN places ON place = wanted.value
            JOIN shots ON shots.id = places.shot JOIN videos ON videos.id = video
            LEFT JOIN keyframes ON keyframes.shot = shots.id
            LEFT JOIN transcripts ON transcripts.rowid = shots.id ORDER BY wanted.key""",
            (json.dumps(places.tolist()),),
        ).fetchall()
        shot, video, step, start, end, time, text, jpegs = list(zip(*rows, strict=True)) or [()] * 8
        columns: dict[str, Sequence[object] | Matrix] = {"shot": shot, "video": video}
        if rows and start[0] is None:
            columns["step"] = step
        else:
            columns |= {"start": np.array(start), "end": np.array(end)}
        if any(jpegs):
            columns["keyframe"] = np.array(time)
        columns["score"] = scores
        if self.n_transcribed:
            columns["text"] = [words or "" for words in text]
        ranks = pd.RangeIndex(1, len(rows) + 1, name="rank")
        return pd.DataFrame(columns, ranks, copy=False), list(jpegs)
