"""How users ask for files to be read."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from cdmcf._core.errors import some_of
from cdmcf._core.paths import PathLike
from cdmcf.io._headings import (
    plain,
)

Content = Literal["score", "label"]

_NAMED_ROLES = ("video", "step", "start", "end", "concept", "score", "label", "list")


@dataclass(frozen=True)
class Options:
    """How to read files; `read_scores` describes each option."""

    columns: Mapping[str, str] = field(default_factory=dict)
    ignore: Sequence[str] = ()
    list_separator: str | None = None
    step: float | None = None
    durations: PathLike | None = None
    sparse: bool = False

    def __post_init__(self) -> None:
        if unknown := set(self.columns) - set(_NAMED_ROLES):
            raise ValueError(
                f"{some_of(sorted(unknown))} is no role; choose from {', '.join(_NAMED_ROLES)}"
            )
        if self.step is not None and not 0 < self.step < math.inf:
            raise ValueError(f"--step must be a positive number of seconds, not {self.step}")
        if isinstance(self.ignore, str):
            object.__setattr__(self, "ignore", [self.ignore])

    def kept(self, headings: Sequence[str]) -> list[int]:
        """The columns that are not ignored. `C++` means `c` too only where there is no `C++`."""
        loose = {plain(name) for name in self.ignore if name not in headings}
        return [
            column
            for column, heading in enumerate(headings)
            if heading not in self.ignore and not (loose and plain(heading) in loose)
        ]
