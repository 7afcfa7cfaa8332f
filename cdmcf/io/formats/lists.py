"""A row for each step or clip, with a list of the concepts that are present. The others are 0."""

import re

from cdmcf.io._parsing.columns import Columns, Format

_SPACED = ("birds", "tags")


def arrange(columns: Columns) -> bool:
    if columns.content != "label" or ("concept" in columns.roles and "list" not in columns.roles):
        return False
    found, sheet = columns.candidates("list"), columns.sheet
    columns.roles.pop("concept", None)
    is_alone = len(columns.free) == 1 or not len(sheet.lines)
    return columns.take(
        "list", [c for c in found if columns.holds_names(c) or (is_alone and sheet.is_empty(c))]
    )


def split(texts: list[str], heading: str, separator: str | None) -> list[list[str]]:
    """Return the names in each of the texts of a column."""
    if not separator:
        found = (mark for mark in ";|," if any(mark in text for text in texts))
        separator = next(found, " " if heading in _SPACED else ";")
    lists = []
    for text in texts:
        bracketed = re.fullmatch(r"\[(.*)\]", text)  # as Python and JSON print a list
        names = (bracketed[1] if bracketed else text).split(separator)
        lists.append([name.strip(" '\"" if bracketed else None) for name in names])
    return lists


LISTS = Format("lists", arrange)
