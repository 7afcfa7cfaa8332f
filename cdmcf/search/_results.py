"""The answer to a query, and the forms in which it is written."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from cdmcf import io
from cdmcf._core.paths import PathLike, choose_format
from cdmcf._core.text import printable
from cdmcf.io import opened
from cdmcf.search import _sheet

FORMATS = {
    "table": (".txt",),
    "csv": (".csv", ".tsv"),
    "json": (".json",),
    "trec": (".run", ".trec"),
    "html": (".html", ".htm"),
}


@dataclass(frozen=True, repr=False, eq=False)
class Results:
    """Shots, best first.

    shots: by rank, each one's name, video, times or step, score and subtitles.
    shares: by rank, what each term adds to the score.
    weights: each term's weight, after any feedback.
    matches: the concept that each part of the query named, or None.
    suggestions: near concepts, for the parts that named none.
    thumbnails: each shot's keyframe as JPEG, or None if it came from a table.
    """

    query: str
    shots: pd.DataFrame
    shares: pd.DataFrame
    weights: dict[str, float]
    matches: dict[str, str | None]
    suggestions: dict[str, list[str]]
    thumbnails: list[bytes | None]
    folder: Path  # what the names of video files start from

    def __len__(self) -> int:
        return len(self.shots)

    def __repr__(self) -> str:
        return f"{self.explanation()}\n{self._as_text()}"

    def explanation(self) -> str:
        """One line on which words named concepts, and on the sum that was ranked."""
        notes = []
        for words, concept in self.matches.items():
            if concept is None:
                near = " or ".join(map(repr, self.suggestions[words]))
                notes.append(f"{words!r} is no concept" + (f" (try {near})" if near else ""))
        named = [
            repr(concept) if words == concept else f"{concept!r} (as {words!r})"
            for words, concept in self.matches.items()
            if concept is not None
        ]
        terms = " ".join(f"{weight:+.2g} {term}" for term, weight in self.weights.items())
        matched = [f"matched {', '.join(named)}"] if named else []
        return printable("; ".join([*matched, *notes, f"score = {terms}"]))

    def write(self, path: PathLike, *, format: str | None = None, topic: str = "1") -> None:
        """Write as "table", "csv", "json", "trec" or "html". The path `-` is standard output.

        By default the suffix gives the format. `topic` is the query's id in a TREC run.
        """
        format = choose_format(FORMATS, path, format)
        if format == "csv":
            io.write_table(self.shots.join(self.shares.add_prefix("share of ")), path)
        elif format == "trec":
            run = self.shots.set_index(["video", "shot"]).rename_axis(["video", "step"])
            io.write_scores(run["score"].to_frame(topic), path, format="trec")
        else:
            if format == "html":
                text = _sheet.page(self, Path(os.path.abspath(path)).parent)
            else:
                text = self._as_json() if format == "json" else f"{self._as_text()}\n"
            with opened(path) as sink:
                sink.write(text.encode(errors="replace"))

    def _as_text(self) -> str:
        shots = self.shots.drop(columns=["keyframe", "text"], errors="ignore").reset_index()
        columns = [*shots.items(), *self.shares.items(), *self.shots.filter(["text"]).items()]
        cells = []
        for name, column in columns:
            form = "{:.3f}" if column.dtype.kind == "f" else "{}"
            texts = [printable(text) for text in (str(name), *map(form.format, column))]
            justify = str.rjust if column.dtype.kind in "fi" else str.ljust
            texts = [t if len(t) <= 60 or name != "text" else f"{t[:57]}..." for t in texts]
            width = max(map(len, texts))
            cells.append([justify(text, width) for text in texts])
        return "\n".join("  ".join(row).rstrip() for row in zip(*cells, strict=True))

    def _as_json(self) -> str:
        shots = self.shots.reset_index().to_dict("records")
        for shot, shares in zip(shots, self.shares.to_dict("records"), strict=True):
            shot["shares"] = shares
        parts = {
            name: getattr(self, name) for name in ("query", "matches", "suggestions", "weights")
        }
        return json.dumps(parts | {"shots": shots}, indent=2, ensure_ascii=False) + "\n"
