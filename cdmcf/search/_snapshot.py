"""One state of an index: what each concept, phrase and spoken word says for every shot."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from cdmcf._core.arrays import Indices, Matrix
from cdmcf._core.errors import some_of
from cdmcf.search import _collection, _embeddings, _indexing, _phrases
from cdmcf.search._database import BLOCK_BITS, Database
from cdmcf.search._query import Vocabulary

_SPOKEN_KEPT = 256
_DIRECTIONS_KEPT = 32


@dataclass(frozen=True)
class Feature:
    """One term of the sum that ranks shots."""

    name: str
    kind: Literal["concept", "phrase", "said", "like"] = "concept"
    # The embeddings to compare shots with: one for a phrase, and any number for "like".
    vectors: Matrix | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return {"said": '"{}" said', "like": "like {}"}.get(self.kind, "{}").format(self.name)


class Snapshot:
    """Shots are known by their place, in order of block, video and time."""

    def __init__(self, database: Database, raw: bool) -> None:
        self._database, self._is_raw = database, raw
        blocks = database.execute("SELECT id, size FROM blocks ORDER BY id").fetchall()
        if not blocks:
            raise ValueError(f"{database.path} holds no shots; add videos with cdmcf index")
        self._blocks, self._sizes = np.array(blocks, np.int64).T
        self._firsts = np.cumsum(self._sizes) - self._sizes
        self.n_shots = int(self._sizes.sum())
        self._is_refined = not raw and database.setting("method") != "none"
        self._were_logits = self._is_refined and database.setting("scale") == "logit"
        self.concepts = _collection.refined_concepts(database)
        self.vocabulary = Vocabulary(self.concepts)
        self.directions = database.directions()
        self.background = np.frombuffer(database.setting("background") or b"", "<f4")
        self.has_embeddings = database.value("SELECT shot FROM embeddings") is not None
        self.n_lacking = len(_indexing.lacking_embeddings(database))
        self._columns: dict[str, Matrix] = {}
        self._compared: dict[tuple[str, bytes], tuple[Matrix, float]] = {}
        self._spoken: dict[str, tuple[Indices, Matrix]] = {}

    def _places_of(self, keys: Sequence[int] | Matrix) -> Indices:
        blocks, positions = np.divmod(np.asarray(keys, np.int64), 1 << BLOCK_BITS)
        return self._firsts[np.searchsorted(self._blocks, blocks)] + positions

    def _keys_of(self, places: Indices) -> str:
        """As JSON, for a query."""
        blocks = np.searchsorted(self._firsts, places, "right") - 1
        keys = (self._blocks[blocks] << BLOCK_BITS) + places - self._firsts[blocks]
        return json.dumps(keys.tolist())

    @cached_property
    def _videos(self) -> list[_collection.Entry]:
        return sorted(_collection.entries(self._database), key=lambda video: video.place or 0)

    @cached_property
    def _video_starts(self) -> Indices:
        return self._places_of([video.place or 0 for video in self._videos])

    @cached_property
    def _raw(self) -> dict[str, Matrix]:
        values = _collection.raw_values(self._database, self._videos, self.concepts)
        return dict(zip(self.concepts, values.T, strict=True))

    def stored(self, concept: str) -> Matrix:
        if self._is_raw:
            return self._raw[concept]
        rows = self._database.execute(
            """SELECT scores, size FROM blocks CROSS JOIN refined ON block = id AND concept = ?
            ORDER BY id""",
            (concept,),
        )
        return np.concatenate([np.frombuffer(row, f"<f{len(row) // size}") for row, size in rows])

    def table(self) -> pd.DataFrame:
        """All stored scores, with the videos in order of name."""
        columns = {name: self.stored(name) for name in self.concepts}
        keys = _collection.shot_keys(self._database, self._videos)
        table = pd.DataFrame(columns, keys, dtype=float)
        ranks = np.argsort(np.argsort(np.array([video.name for video in self._videos], object)))
        sizes = [video.n_shots for video in self._videos]
        return table.iloc[np.argsort(np.repeat(ranks, sizes), kind="stable")]

    def scaled(self, concept: str) -> Matrix:
        values = self.stored(concept)
        if self._were_logits and np.fmin.reduce(values) > 0 and np.fmax.reduce(values) < 1:
            # A zero-shot model's probabilities are so uneven that one term would decide a sum.
            values = np.log(values) - np.log1p(-values)
        return _from_0_to_1(values)

    def column(self, feature: Feature) -> Matrix:
        """Scores from 0 for the worst shot to 1 for the best, and NaN for one never scored."""
        if feature.vectors is not None:
            return self.compared(feature)[0]
        if feature.name not in self._columns:
            self._columns[feature.name] = self.scaled(feature.name)
        return self._columns[feature.name]

    @cached_property
    def _embeddings(self) -> _embeddings.Embeddings:
        rows = self._database.execute(
            "SELECT views FROM places LEFT JOIN embeddings USING (shot) ORDER BY place"
        )
        return _embeddings.Embeddings((views or b"" for (views,) in rows), len(self.background))

    def compared(self, feature: Feature) -> tuple[Matrix, float]:
        """The column of a phrase or an example, and its largest logit or cosine."""
        assert feature.vectors is not None
        if (key := (feature.kind, feature.vectors.tobytes())) not in self._compared:
            if len(self._compared) == _DIRECTIONS_KEPT:
                del self._compared[next(iter(self._compared))]
            embeddings, first = self._embeddings, feature.vectors[0]
            if feature.kind == "like":
                values = np.fmax.reduce([embeddings.products(one) for one in feature.vectors])
            else:
                values = embeddings.logits(first)
                if self._is_refined:
                    concepts = self.directions.values()
                    _phrases.refined(values, first, embeddings, concepts, self._video_starts)
            self._compared[key] = _from_0_to_1(values), float(np.fmax.reduce(values))
        return self._compared[key]

    def views(self, places: Indices) -> list[Matrix]:
        """The embeddings of each of these shots, as rows."""
        rows = self._database.column(
            """SELECT views FROM json_each(?) AS wanted CROSS JOIN places ON place = wanted.value
            LEFT JOIN embeddings USING (shot) ORDER BY wanted.key""",
            self._keys_of(places),
        )
        return [_embeddings.unpacked(views or b"", len(self.background)) for views in rows]

    @cached_property
    def n_transcribed(self) -> int:
        return self._database.value("SELECT count(*) FROM transcripts")

    def said(self, phrase: str) -> tuple[Indices, Matrix]:
        """The places where a phrase is said, in order, and its BM25: about 1 at most."""
        if phrase not in self._spoken:
            if len(self._spoken) == _SPOKEN_KEPT:
                del self._spoken[next(iter(self._spoken))]
            # As a bound FTS5 string, every character is text and none is an operator.
            text = phrase.replace("\0", " ").encode(errors="replace").decode().replace('"', '""')
            rows = self._database.execute(
                """SELECT place, -bm25(transcripts) FROM transcripts
                CROSS JOIN places ON shot = transcripts.rowid WHERE transcripts MATCH ?""",
                (f'"{text}"',),
            )
            hits = np.fromiter(rows, [("place", np.int64), ("bm25", float)])
            hits = hits[np.argsort(hits["place"])]
            scores = hits["bm25"] * _rarity_over_idf(len(hits), self.n_transcribed)
            self._spoken[phrase] = self._places_of(hits["place"]), scores
        return self._spoken[phrase]

    def at(self, feature: Feature, places: Indices) -> Matrix:
        if feature.kind != "said":
            return self.column(feature)[places]
        hits, scores = self.said(feature.name)
        nearest = np.searchsorted(hits, places).clip(max=len(hits) - 1)
        return np.where(hits[nearest] == places, scores[nearest], 0)

    def find(self, shots: Sequence[str]) -> dict[str, int]:
        """The place of each of these names that is a shot's."""
        query = "SELECT name, place FROM places WHERE name IN (SELECT value FROM json_each(?))"
        found = (
            dict(self._database.execute(query, (json.dumps(list(shots)),))) if len(shots) else {}
        )
        return dict(zip(found, self._places_of([*found.values()]).tolist(), strict=True))

    def places(self, shots: Sequence[str]) -> Indices:
        if isinstance(shots, str):
            raise ValueError(f"give a list of shots, such as [{shots!r}]")
        found = self.find(shots)
        if unknown := [shot for shot in shots if shot not in found]:
            raise ValueError(
                f"{self._database.path} has no shot {some_of(unknown)}; "
                "take the names from the column 'shot' of a search"
            )
        return np.array(sorted(found.values()), np.int64)

    def describe(
        self, places: Indices, scores: Matrix, views: Sequence[int]
    ) -> tuple[pd.DataFrame, list[bytes | None]]:
        """A row for each of these shots, and the thumbnail of the given view of it."""
        rows = self._database.execute(
            """SELECT places.name, videos.name, step, start, end, text,
                one.time, one.jpeg, two.time, two.jpeg
            FROM json_each(?) AS wanted CROSS JOIN places ON place = wanted.value
            JOIN shots ON shots.id = places.shot JOIN videos ON videos.id = video
            LEFT JOIN keyframes AS one ON one.shot = shots.id
            LEFT JOIN second_keyframes AS two ON two.shot = shots.id
            LEFT JOIN transcripts ON transcripts.rowid = shots.id ORDER BY wanted.key""",
            (self._keys_of(places),),
        ).fetchall()
        rows = [row[:6] + (row[8:] if v else row[6:8]) for row, v in zip(rows, views, strict=True)]
        shot, video, step, start, end, text, time, jpegs = list(zip(*rows, strict=True)) or [()] * 8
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


def _from_0_to_1(values: Matrix) -> Matrix:
    halves = values / 2  # whose range cannot overflow
    halves -= np.fmin.reduce(halves)
    halves /= np.fmax.reduce(halves) or 1
    return halves


def _rarity_over_idf(n_hits: int, n_shots: int) -> float:
    """Trades FTS5's IDF, all but 0 for a word in half the shots, for a weight in (0, 1]."""
    odds = (n_shots - n_hits + 0.5) / (n_hits + 0.5)
    idf = np.log(odds) if odds > 1 else 1e-6
    return np.sqrt(np.log1p(odds) / np.log1p((n_shots - 0.5) / 1.5)) / idf
