"""The answer to a query, and the forms in which it is written."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from cdmcf import io
from cdmcf._core.paths import PathLike, choose_format
from cdmcf._core.text import printable
from cdmcf.io import opened
from cdmcf.search import _page

FORMATS = {
    "table": (".txt",),
    "csv": (".csv", ".tsv"),
    "json": (".json",),
    "trec": (".run", ".trec"),
    "html": (".html", ".htm"),
}


@dataclass(frozen=True, repr=False, eq=False)
class Results:
    """The shots that `Index.search` found, best first.

    Attributes
    ----------
    shots : pandas.DataFrame
        By rank, each shot's name, video, times or step, score and subtitles.
    shares : pandas.DataFrame
        By rank, what each term adds to the score.
    weights : dict
        Each term's weight, after any feedback.
    matches : dict
        The concept that each part of the query named, or None.
    suggestions : dict
        Near concepts, for the parts that were neither a concept nor looked for in the pictures.
    unlikely : list of str
        The words that even the best shot is unlikely to show. Only embeddings can tell.
    remarks : list of str
        Which shots could not be searched, and why.
    thumbnails : list
        The JPEG of each shot's best-fitting keyframe, or None if it came from a table.

    Examples
    --------
    >>> import cdmcf, pandas as pd
    >>> scores = pd.DataFrame({"video": ["a", "b"], "step": 0, "car": [0.2, 0.9]})
    >>> with cdmcf.Index("cars.db", create=True) as index:
    ...     index.add_scores(scores)
    ...     results = index.search("car")
    >>> results.shots["shot"].tolist()
    ['b_0', 'a_0']
    """

    query: str
    shots: pd.DataFrame
    shares: pd.DataFrame
    weights: dict[str, float]
    matches: dict[str, str | None]
    suggestions: dict[str, list[str]]
    unlikely: list[str]
    remarks: list[str]
    thumbnails: list[bytes | None]
    folder: Path  # what the names of video files start from

    def __len__(self) -> int:
        return len(self.shots)

    def __repr__(self) -> str:
        return f"{self.explanation()}\n{self._as_text()}"

    def explanation(self) -> str:
        """Say how the query was read, and what sum was ranked.

        Returns
        -------
        str
            One line, which begins with a caution if no shot seems to show the query.

        Examples
        --------
        >>> import cdmcf, pandas as pd
        >>> scores = pd.DataFrame({"video": ["a", "b"], "step": 0, "car": [0.2, 0.9]})
        >>> with cdmcf.Index("cars.db", create=True) as index:
        ...     index.add_scores(scores)
        ...     index.search("cars").explanation()
        "matched 'car' (as 'cars'); score = +1 car"
        """
        notes = []
        for words, names in self.suggestions.items():
            near = " or ".join(map(repr, names))
            notes.append(f"{words!r} is no concept" + (f" (try {near})" if near else ""))
        named = [
            repr(concept) if words == concept else f"{concept!r} (as {words!r})"
            for words, concept in self.matches.items()
            if concept is not None
        ]
        terms = " ".join(f"{weight:+.2g} {term}" for term, weight in self.weights.items())
        matched = [f"matched {', '.join(named)}"] if named else []
        parts = [self._caution(), *matched, *notes, *self.remarks, f"score = {terms}"]
        return printable("; ".join(filter(None, parts)))

    def _caution(self) -> str:
        words = " or ".join(map(repr, self.unlikely))
        return words and f"even the best shot is unlikely to show {words}"

    def write(self, path: PathLike, *, format: str | None = None, topic: str = "1") -> None:
        """Write the results to a file.

        Parameters
        ----------
        path : str or path-like
            The file, or ``-`` for standard output.
        format : {"table", "csv", "json", "trec", "html"}, optional
            By default the suffix gives it.
        topic : str
            The query's id in a TREC run.

        Examples
        --------
        >>> import cdmcf, pandas as pd
        >>> scores = pd.DataFrame({"video": ["a", "b"], "step": 0, "car": [0.2, 0.9]})
        >>> with cdmcf.Index("cars.db", create=True) as index:
        ...     index.add_scores(scores)
        ...     index.search("car").write("sheet.html")
        """
        format = choose_format(FORMATS, path, format)
        if format == "csv":
            io.write_table(self.shots.join(self.shares.add_prefix("share of ")), path)
        elif format == "trec":
            run = self.shots.set_index(["video", "shot"]).rename_axis(["video", "step"])
            io.write_scores(run["score"].to_frame(topic), path, format="trec")
        else:
            if format == "html":
                text = _page.page(self, Path(os.path.abspath(path)).parent)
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
        names = ("query", "matches", "suggestions", "unlikely", "remarks", "weights")
        parts = {name: getattr(self, name) for name in names}
        return json.dumps(parts | {"shots": shots}, indent=2, ensure_ascii=False) + "\n"
