"""A row for each concept of a step, or for each interval. Most tools' tables are a kind of this."""

from cdmcf.io._headings import ID_LIKE, PLACE_LIKE, ROW_NUMBERS
from cdmcf.io._parsing.columns import Columns, Format
from cdmcf.io._parsing.verdicts import VERDICT, find_verdicts

_ONLY_NAMES = ("concept", "event_label")  # even if these are 0 and 1, as an array's columns are


def arrange(columns: Columns) -> bool:
    """Find each row's concept and its value, in a table that is known to have this shape."""
    sheet, roles = columns.sheet, columns.roles
    columns.take("concept", sorted(columns.candidates("concept"), key=sheet.is_empty))
    if "concept" not in roles:
        # A tool may add its column of names with the first name.
        if columns.options.concept_name is None and len(sheet.lines):
            return False
        columns.derive("concept", "concept", [""] * len(sheet.lines))
    scores = columns.candidates("score")
    if columns.content == "label":  # an annotator's confidence may be a word
        scores = [column for column in scores if not sheet.has_words(column)]
    if columns.options.job == "events":
        columns.take("score", scores)
    columns.take("label", [c for c in columns.candidates("label") if _is_label(columns, c)])
    if "label" not in roles:
        find_verdicts(columns, is_export=bool(scores))
    scores = [column for column in scores if column in columns.free]
    return columns.take("score", scores) or columns.content == "label" or not len(sheet.lines)


def _is_label(columns: Columns, column: int) -> bool:
    """Say whether `label` or `value` holds neither a second name nor the scores."""
    if columns.content == "score":
        return False
    return columns.sheet.all_match(column, VERDICT) or not columns.sheet.has_words(column)


def _may_be_names(columns: Columns, column: int) -> bool:
    sheet, heading = columns.sheet, columns.free[column]
    is_id = ID_LIKE.search(heading) or PLACE_LIKE.search(heading)
    return not is_id and sheet.has_words(column) and not sheet.all_match(column, f"{VERDICT}|x")


def _arrange_if_long(columns: Columns) -> bool:
    sheet, content = columns.sheet, columns.content
    names, values = columns.candidates("concept"), columns.candidates(content)
    others = [c for c, name in columns.free.items() if c not in values and name not in ROW_NUMBERS]
    sure = [c for c in names if columns.free.get(c) in _ONLY_NAMES or columns.holds_names(c)]
    if columns.take("concept", sure):
        return arrange(columns)
    if set(others) <= set(names) or not len(sheet.lines):
        # Names that look like values: the classes 0 and 1, or no rows at all.
        apart = [c for c in names if set(values) - {c} or sheet.is_empty(c)]
        if columns.take("concept", apart):
            return arrange(columns)
    if content == "label" and len(others) == 1 and not values and _may_be_names(columns, *others):
        return columns.take("concept", others) and arrange(columns)
    has_one_concept = columns.options.concept_name and (values or not others)
    return bool(has_one_concept) and not names and arrange(columns)


LONG = Format("long", _arrange_if_long)
