"""Which column of a table plays which role. A format says what is particular to it."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal, NoReturn

import pyarrow as pa
import pyarrow.compute as pc

from cdmcf._core.errors import some_of
from cdmcf.io._escape import MEDIA_SUFFIX, unescape_heading
from cdmcf.io._headings import ROLES, plain
from cdmcf.io._sheets.header import Headless
from cdmcf.io._sheets.sheet import NUMBER, Sheet
from cdmcf.io.options import Content, Options

# What a step or concept with no row scored. If it is "unsaid", a file with many is refused.
type Missing = Literal["zero", "unobserved", "unsaid"]


@dataclass(frozen=True)
class Format:
    """A kind of table. Headings are plain, and stand between spaces."""

    name: str
    arrange: Callable[[Columns], bool]  # finds what the rows hold, or says that they do not fit
    signs: tuple[str, ...] = ()  # a header is of this format if it has all of one of these
    headless: tuple[Headless, ...] = ()
    narrows: tuple[str, ...] = ()  # the formats that it is a special case of
    columns: Mapping[str, str] = field(default_factory=dict)  # tried before the common headings
    unused: str = ""  # columns that change nothing
    missing: Missing = "unsaid"
    window: float | None = None  # the seconds that the detector scores at once, unless rows differ
    is_of_a_recording: bool = False  # so that with no rows it says that the recording has no events
    has_intervals: bool = False  # even if it has a column for each concept

    @property
    def is_general(self) -> bool:
        return not (self.signs or self.headless)


class Columns:
    """The columns of a sheet, as they are given their roles. Those of the keys come first."""

    def __init__(self, sheet: Sheet, content: Content, options: Options, format: Format) -> None:
        self.sheet, self.content, self.options, self.format = sheet, content, options, format
        self.window = format.window
        self.roles: dict[str, int] = {}
        self.concepts: dict[str, int] = {}  # of a wide table
        self.free = {i: plain(sheet.headings[i]) for i in options.kept(sheet.headings)}
        for column in self.free:  # a heading that was escaped is a concept, whatever it says
            if unescape_heading(sheet.headings[column]) != sheet.headings[column]:
                self.free[column] = "'"
        named = {
            role: self.find([plain(n) for n in names]) for role, names in options.named.items()
        }
        for role, found in named.items():
            if found:
                self.assign(role, *found)
        self._named = set(self.roles)
        self._find_video()
        self._find_time()

    def was_named(self, role: str) -> bool:
        return role in self._named

    def find(self, headings: Collection[str]) -> list[int]:
        """The free columns that have these headings, in their order."""
        present, found = set(self.free.values()), []
        for heading in (heading for heading in headings if heading in present):
            alike = [column for column, name in self.free.items() if name == heading]
            if len({self.sheet.headings[column] for column in alike}) < len(alike):
                self.refuse(f"has two columns {self.sheet.headings[alike[0]]!r}; remove one")
            found.append(alike[0])
        return found

    def candidates(self, role: str) -> list[int]:
        if role in self.roles:
            return [self.roles[role]]
        return self.find([*self.format.columns.get(role, "").split(), *ROLES.get(role, [])])

    def take(self, role: str, among: list[int] | None = None) -> bool:
        """Give a role that has no column the first of `among`, or of its usual ones."""
        if role not in self.roles and (found := self.candidates(role) if among is None else among):
            self.assign(role, found[0])
        return role in self.roles

    def assign(self, role: str, *columns: int) -> None:
        """Give a role to a column, or to several as the parts of a path."""
        self.roles[role] = columns[0]
        if len(columns) > 1:
            texts = [pa.array(self.sheet.texts(c), pa.string()) for c in columns]
            path = pc.utf8_trim(pc.binary_join_element_wise(*texts, "/"), "/")
            self.derive(role, self.sheet.headings[columns[-1]], path)
        for column in columns:
            self.free.pop(column, None)

    def derive(self, role: str, heading: str, cells: object) -> None:
        """Give a role to a column that the file does not have as such."""
        self.sheet = self.sheet.with_column(heading, cells)
        self.roles[role] = len(self.sheet.columns) - 1

    def heading(self, role: str) -> str:
        return self.sheet.headings[self.roles[role]]

    def names_of(self, columns: Collection[int]) -> str:
        return some_of([self.sheet.headings[column] for column in columns], shown=8)

    def refuse(self, problem: str) -> NoReturn:
        raise ValueError(f"{self.sheet.path} {problem}")

    def holds_ids(self, column: int) -> bool:
        """Say whether a column is not the scores of a concept that has a name such as "frame"."""
        sheet = self.sheet
        return sheet.all_match(column, r"-?\d+([.,]0*)?") or not sheet.all_match(column, NUMBER)

    def holds_names(self, column: int) -> bool:
        """Say whether a column is text or class numbers, and so neither scores nor labels."""
        if self.sheet.all_match(column, r"\d+"):
            return not self.sheet.all_match(column, "0|1")
        return self.sheet.share_matching(column, f"{NUMBER}|true|false|yes|no|-?inf") <= 0.5

    def _find_video(self) -> None:
        sheet = self.sheet
        usual = [c for c in self.candidates("video") if c == 0 or self.holds_ids(c)]
        if not self.take("video", sorted(usual, key=sheet.is_empty)):
            pattern = f".*{MEDIA_SUFFIX.pattern}"
            texts = (c for c in self.free if sheet.is_text(c) and not sheet.is_empty(c))
            if len(media := [c for c in texts if sheet.all_match(c, pattern)]) == 1:
                self.take("video", media)
        self.take("row_id")

    def _find_time(self) -> None:
        starts, ends = self.candidates("start"), self.candidates("end")
        onset = starts[:1] and "onset" in plain(self.sheet.headings[starts[0]])
        ends = ends or (self.candidates("offset") if onset or self.was_named("start") else [])
        ends_or_lengths = ends + self.candidates("duration")
        steps = [column for column in self.candidates("step") if self._holds_steps(column)]
        # In our own tables, concepts may be called "begin" and "stop".
        is_ours = "step" in self.free.values() and "start" not in self.free.values()
        is_word = starts and re.fullmatch("begin|onset", self.free.get(starts[0], ""))
        has_span = starts and ends_or_lengths and not (is_ours and is_word)
        if "step" in self.roles or (steps and not has_span and not self._named & {"start", "end"}):
            self.take("step", steps)
        elif self.take("end", ends):
            self.take("start", starts)
        else:
            self.take("start", starts or self.candidates("time") or self.candidates("offset"))
            self.take("duration")

    def _holds_steps(self, column: int) -> bool:
        if self.free.get(column, "step") == "step":
            return True
        sheet = self.sheet
        # A column such as `window` may hold labels, where each video has one row.
        tags_clips = (
            self.content == "label"
            and "video" in self.roles
            and not self.candidates("concept")
            and sheet.all_match(column, r"(0|-?1)([.,]0*)?|true|false|yes|no")
            and not (sheet.all_match(column, "0") or sheet.all_match(column, "1"))
            and sheet.texts(self.roles["video"]).is_unique
        )
        return not tags_clips and self.holds_ids(column)
