"""A row for each step and a column for each concept: our own, and those of sed_scores_eval."""

import re
from itertools import takewhile

from cdmcf.io._escape import unescape_heading
from cdmcf.io._headings import KEY_HEADINGS, ROW_NUMBERS, plain
from cdmcf.io._parsing.columns import Columns, Format
from cdmcf.io._parsing.verdicts import VERDICT

# A table that holds both scores and labels tells them apart by these prefixes.
_PREFIXES = {
    "score": re.compile(r"(?:pred|prob|score)[_ ]+(.+)", re.I),
    "label": re.compile(r"(?:true|label|target)[_ ]+(.+)", re.I),
}


def arrange(columns: Columns) -> bool:
    """Take every column of numbers as a concept."""
    sheet, free, roles = columns.sheet, columns.free, columns.roles
    if "concept" in roles:
        return False
    # A column that was named for the sake of other files is a concept here.
    for role in ("score", "label", "list"):
        if role in roles:
            free[roles[role]] = plain(columns.heading(role))
            del roles[role]
    # An unused key, such as a step number before the times, is no concept.
    first_key, last_key = min(roles.values(), default=0), max(roles.values(), default=0)
    for column in list(takewhile(lambda c: c < last_key and free[c] in KEY_HEADINGS, free)):
        if sheet.has_words(column):
            continue
        if column > first_key or columns.holds_ids(column):
            del free[column]
    names = {}
    for column in sorted(free):
        heading = unescape_heading(sheet.headings[column]).strip()
        if not heading and column > 0 and not sheet.is_empty(column):
            raise ValueError(f"{sheet.path}: column {column + 1} has no heading; give it one")
        if free[column] not in (*ROW_NUMBERS, "timestamp") or (heading and not free[column]):
            names[column] = heading
    bare = {
        content: {c: match[1] for c, name in names.items() if (match := prefix.fullmatch(name))}
        for content, prefix in _PREFIXES.items()
    }
    if set(bare["score"].values()) & set(bare["label"].values()):
        names = bare[columns.content]
        free.clear()
    for column, name in names.items():
        is_label = columns.content == "label" and sheet.is_text(column)
        if not sheet.has_words(column) or (is_label and sheet.all_match(column, VERDICT)):
            if columns.concepts.setdefault(name, column) != column:
                columns.refuse(f"has two columns {name!r}; rename or remove one")
            free.pop(column, None)
    return bool(columns.concepts)


WIDE = Format("wide", arrange, missing="unobserved")
