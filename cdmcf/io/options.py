"""How users ask for files to be read."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from cdmcf._core.errors import some_of
from cdmcf._core.paths import PathLike
from cdmcf.io._headings import plain

type Content = Literal["score", "label"]
type Headings = Mapping[str, str | Sequence[str]]

NAMED_ROLES = ("video", "step", "start", "end", "concept", "score", "label", "list")


@dataclass(frozen=True)
class Options:
    """How to read files; `read_scores` describes each option."""

    columns: Headings | None = None
    ignore: Sequence[str] = ()
    step: float | None = None
    sparse: bool | None = None
    durations: PathLike | None = None
    concept_name: str | None = None
    list_separator: str | None = None
    score_format: str | None = None
    label_format: str | None = None
    job: Literal["table", "pair", "events"] = "table"

    def __post_init__(self) -> None:
        if unknown := set(self.named) - set(NAMED_ROLES):
            raise ValueError(
                f"{some_of(sorted(unknown))} is no role; choose from {', '.join(NAMED_ROLES)}"
            )
        if several := [r for r, names in self.named.items() if len(names) != 1 and r != "video"]:
            raise ValueError(f"name one column as the {several[0]}; only a video may have several")
        if self.step is not None and not 0 < self.step < math.inf:
            raise ValueError(f"--step must be a positive number of seconds, not {self.step}")
        if isinstance(self.ignore, str):
            object.__setattr__(self, "ignore", [self.ignore])

    @property
    def named(self) -> dict[str, list[str]]:
        """The headings that were given for each role."""
        given = (self.columns or {}).items()
        return {role: [names] if isinstance(names, str) else list(names) for role, names in given}

    def format_of(self, content: Content) -> str | None:
        return self.score_format if content == "score" else self.label_format

    def kept(self, headings: Sequence[str]) -> list[int]:
        """The columns that are not ignored. `C++` means `c` too only where there is no `C++`."""
        loose = {plain(name) for name in self.ignore if name not in headings}
        return [
            column
            for column, heading in enumerate(headings)
            if heading not in self.ignore and not (loose and plain(heading) in loose)
        ]
