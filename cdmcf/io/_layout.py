"""Which column of a table plays which role."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile

from cdmcf._core.errors import some_of, warn
from cdmcf.io._escape import unescape_heading
from cdmcf.io._headings import (
    FORMATS,
    KEY_HEADINGS,
    NEVER_CONCEPTS,
    PREFIXES,
    ROLES,
    Format,
    plain,
)
from cdmcf.io._sheet import NUMBER, Sheet
from cdmcf.io.options import Content, Options


@dataclass
class Layout:
    """The position of each role's column and, in a wide table, of each concept's."""

    format: Format
    roles: dict[str, int]
    concepts: dict[str, int]


def recognise(sheet: Sheet, content: Content, options: Options) -> Layout:
    """Find the layout of a sheet that is read for its scores or for its labels."""
    free = {i: plain(sheet.headings[i]) for i in options.kept(sheet.headings)}
    # A heading that was escaped is a concept, whatever it says.
    free.update({i: "'" for i in free if unescape_heading(sheet.headings[i]) != sheet.headings[i]})
    present = set(free.values())
    form = next(form for form in FORMATS if present.issuperset(form.needs))
    roles = {}
    for role, name in options.columns.items():
        if (column := _position(sheet, free, plain(name))) is not None:
            roles[role] = column
            del free[column]

    def candidates(role: str) -> list[int]:
        if role in roles:
            return [roles[role]]
        names = form.roles.get(role, ROLES.get(role, []))
        found = (_position(sheet, free, name) for name in names if name in present)
        return [column for column in found if column is not None]

    def take(role: str, among: Sequence[int] | None = None) -> None:
        for column in (candidates(role) if among is None else among)[:1]:
            roles[role] = column
            free.pop(column, None)

    def holds_ids(column: int) -> bool:  # and not the scores of a concept called "frame"
        return sheet.all_match(column, r"-?\d+([.,]0*)?") or not sheet.all_match(column, NUMBER)

    take("video", [c for c in candidates("video") if c in (0, roles.get("video")) or holds_ids(c)])
    named_time = "start" in roles or "end" in roles
    may_tag_clips = content == "label" and "video" in roles and not candidates("concept")
    steps = [
        c
        for c in candidates("step")
        if free.get(c, "step") == "step"
        or (holds_ids(c) and not (may_tag_clips and _tags_clips(sheet, c, roles["video"])))
    ]
    has_span = candidates("start") and (candidates("end") or candidates("duration"))
    if "step" in roles or (steps and not has_span and not named_time):
        take("step", steps)
    else:
        take("start")
        take("end")
        if "end" not in roles:
            take("start", candidates("start") or candidates("time"))
            take("duration")
    take("offset")
    take("row_id")

    last_key = max(roles.values(), default=0)
    values = candidates(content)
    for role in ("concept", "list") if content == "label" else ("concept",):
        others = set(free) - {*values, *candidates(role)}
        take(role, [c for c in candidates(role) if c not in free or _holds_names(sheet, c)])
        if role not in roles and (not form.wide or not others or len(sheet.lines) == 0):
            # Names that look like values: numbered classes, or no rows at all.
            take(role, [c for c in candidates(role) if _may_be_names(sheet, c, values, form)])
    if "concept" in options.columns and "list" not in options.columns and "concept" in roles:
        roles.pop("list", None)
    if "list" in roles:
        roles.pop("concept", None)
    if "concept" in roles:
        take(content, [column for column in values if column != roles["concept"]])
    if "list" in roles or ("concept" in roles and (content == "label" or content in roles)):
        return Layout(form, roles, {})
    if "duration" in roles and "start" not in roles and "video" in roles and not free:
        return Layout(form, roles, {})

    # An unused key, such as a step number before the times, is no concept.
    for column in list(takewhile(lambda c: c < last_key and free[c] in KEY_HEADINGS, free)):
        if column > min(roles.values()) or holds_ids(column):
            del free[column]
    concepts = _concepts(sheet, free, content) if form.wide else {}
    if not concepts:
        lacking = content if "concept" in roles else "concept"
        raise ValueError(
            f"{sheet.path} has no column of {content}s for a concept (it has "
            f"{some_of(sheet.headings)}); name the column with --{lacking}-column"
        )
    roles.pop("concept", None)
    return Layout(form, roles, concepts)


def _position(sheet: Sheet, free: Mapping[int, str], heading: str) -> int | None:
    found = [column for column, name in free.items() if name == heading]
    if len({sheet.headings[column] for column in found}) < len(found):
        raise ValueError(f"{sheet.path} has two columns {sheet.headings[found[0]]!r}; remove one")
    return found[0] if found else None


def _tags_clips(sheet: Sheet, column: int, videos: int) -> bool:
    """Say whether a column such as `window` holds labels, and each video has one row."""
    return (
        sheet.all_match(column, r"(0|-?1)([.,]0*)?|true|false|yes|no")
        and not (sheet.all_match(column, "0") or sheet.all_match(column, "1"))  # the first step
        and sheet.texts(videos).is_unique
    )


def _holds_names(sheet: Sheet, column: int) -> bool:
    """Say whether a column is text or class numbers, and so holds neither scores nor labels."""
    if sheet.all_match(column, r"\d+"):
        return not sheet.all_match(column, "0|1")
    return sheet.share_matching(column, f"{NUMBER}|true|false|yes|no|-?inf") <= 0.5


def _may_be_names(sheet: Sheet, column: int, values: Sequence[int], form: Format) -> bool:
    beside_values = any(other != column for other in values)
    return beside_values or sheet.headless or not form.wide or sheet.all_match(column, "")


def _concepts(sheet: Sheet, free: Mapping[int, str], content: Content) -> dict[str, int]:
    names = {}
    for column, name in free.items():
        heading = unescape_heading(sheet.headings[column]).strip()
        if not heading and column > 0 and not sheet.all_match(column, ""):
            raise ValueError(f"{sheet.path}: column {column + 1} has no heading; give it one")
        if name not in NEVER_CONCEPTS or (heading and not name):
            names[column] = heading
    bare = {
        kind: {c: match[1] for c, name in names.items() if (match := prefix.fullmatch(name))}
        for kind, prefix in PREFIXES.items()
    }
    if set(bare["score"].values()) & set(bare["label"].values()):
        names = bare[content]
    if words := [column for column in names if sheet.has_words(column)]:
        left_out = some_of([names.pop(column) for column in words])
        if names:
            warn(f"{sheet.path}: left out the columns of text {left_out}")
    concepts: dict[str, int] = {}
    for column, name in names.items():
        if concepts.setdefault(name, column) != column:
            raise ValueError(f"{sheet.path} has two columns {name!r}; rename or remove one")
    return concepts
