"""The video, and the step or the times, of each row of a table."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cdmcf._core.errors import warn
from cdmcf.data.timelines import TIME_DIGITS
from cdmcf.io._escape import unescape_word
from cdmcf.io._headings import KEY_CURE, TIME_LIKE, plain
from cdmcf.io._parsing.columns import Columns
from cdmcf.io._parsing.hops import Hops
from cdmcf.io._sheets.sheet import NUMBER, Sheet

_IMAGE = r"\.(jpe?g|png|bmp|tiff?|webp)"
_SURE_HOPS = 3
_NUMBERED = re.compile(rf"\d({_IMAGE})?$", re.I)


def read_keys(
    columns: Columns, names: Sequence[str], hops: Hops, may_lack_times: bool
) -> tuple[pd.DataFrame, bool]:
    """Return the keys of each row, and whether its video is its file's name for want of another."""
    sheet, roles = columns.sheet, columns.roles
    videos: Any = None
    times: dict[str, NDArray[np.float64]] = {
        role: sheet.seconds(roles[role]) for role in ("start", "end") if role in roles
    }
    if "video" in roles:
        videos = sheet.texts(roles["video"])
        if (blank := videos == "").any():
            sheet.fail(blank, roles["video"], "names no video; fill it in, or remove the row")
    if "row_id" in roles and (videos is None or not (times or "step" in roles)):
        prefixes, numbers = _split_ids(sheet.texts(roles["row_id"]))
        if len(numbers) and not np.isnan(numbers).any():
            videos, times = prefixes if videos is None else videos, times or {"end": numbers}
        elif not (times or "step" in roles):
            videos = sheet.texts(roles["row_id"]) if videos is None else videos
    keys: dict[str, Any]
    if "step" in roles:
        videos, steps = _steps(sheet, roles["step"], videos)
        keys = {"step": steps}
    elif times:
        keys = _times(
            columns, times, sheet.owners if videos is None else videos, hops, may_lack_times
        )
    elif videos is None:
        raise ValueError(f"{sheet.path} has no video, step or time; {KEY_CURE}")
    else:
        _check_whole_videos(sheet, roles, videos)
        keys = {"step": np.zeros(len(videos), np.int64)}
    named = videos is None
    videos = pd.Index(list(names), dtype="str").take(sheet.owners) if named else videos
    return in_seconds(pd.DataFrame({"video": videos, **keys}), columns.options.step), named


def in_seconds(rows: pd.DataFrame, step: float | None) -> pd.DataFrame:
    """Turn step numbers into times, if the length of a step is known."""
    if step is None or "step" not in rows or not pd.api.types.is_integer_dtype(rows["step"]):
        return rows
    start, end = (((rows["step"] + shift) * float(step)).round(TIME_DIGITS) for shift in (0, 1))
    return pd.DataFrame({"video": rows["video"], "start": start, "end": end})


def _check_whole_videos(sheet: Sheet, roles: Mapping[str, int], videos: Any) -> None:
    """Make sure that a table with no step or time means each video as one step."""
    cure = "give --step-column, or --start-column and --end-column"
    if {"concept", "list"} & set(roles):
        if times := [heading for heading in sheet.headings if TIME_LIKE.search(plain(heading))]:
            raise ValueError(
                f"{sheet.path}: {times[0]!r} may be a time, in an unknown unit; {cure}"
            )
    elif (again := pd.Index(videos).duplicated()).any():
        column = roles.get("video", roles.get("row_id", 0))
        sheet.fail(again, column, f"has several rows, and nothing orders them; {cure}")
    elif "video" in roles and len(videos) > 1 and sheet.all_match(roles["video"], rf".*\d{_IMAGE}"):
        heading = sheet.headings[roles["video"]]
        warn(
            f"{sheet.path}: each image counts as a video of its own; if they are frames, with a "
            f"folder for each video, give --step-column {heading}"
        )


def _split_ids(ids: Any) -> tuple[NDArray[np.object_], NDArray[np.float64]]:
    """Split ids such as `shot1_10` at the last underscore; the number is NaN if there is none."""
    codes, found = pd.factorize(ids)
    distinct = found.tolist()
    matches = [re.fullmatch(r"(.+)_(\d+)", text, re.S) for text in distinct]
    prefixes = [m[1] if m else text for m, text in zip(matches, distinct, strict=True)]
    numbers = [float(match[2]) if match else np.nan for match in matches]
    return np.array(prefixes, dtype=object)[codes], np.array(numbers)[codes]


def _steps(sheet: Sheet, column: int, videos: Any) -> tuple[Any, NDArray[Any]]:
    """Return the videos (which shot ids may give) and the steps."""
    if sheet.separator != " " and (integers := sheet.integers(column)) is not None:
        return videos, integers
    codes, texts = sheet.coded(column)
    if sheet.separator == " ":  # a run or qrels, which may also rank whole videos
        shots = np.array([unescape_word(text) for text in texts], dtype=object)[codes]
        videos, numbers = _split_ids(shots)
        return (shots, np.zeros(len(shots), int)) if np.isnan(numbers).any() else (videos, shots)
    whole = [re.fullmatch(r"([-+]?\d{1,18})([.,]0*)?", text) for text in texts]
    if all(whole):
        return videos, np.array([int(match[1]) for match in whole if match], np.int64)[codes]
    # One stray word among numbers is the fault, not the numbers.
    usable = [
        bool(match)
        if any(whole)
        else bool(_NUMBERED.search(text)) and not re.fullmatch(NUMBER, text)
        for match, text in zip(whole, texts, strict=True)
    ]
    if not all(usable):
        problem = (
            "is no step: use whole numbers or ids that end in one, or --start-column for times"
        )
        sheet.fail(~np.array(usable)[codes], column, problem)
    steps = np.array(texts, dtype=object)[codes]
    if videos is None and all(re.fullmatch(r".*\d_\d+", text) for text in texts):
        videos = _split_ids(steps)[0]
    elif videos is None and all(folders := [re.match(r"(.+)[/\\]", text) for text in texts]):
        videos = np.array([match[1] for match in folders if match], dtype=object)[codes]
    return videos, steps


def _length_of_rows(columns: Columns, videos: Any, times: NDArray[np.float64], hops: Hops) -> float:
    """Return how long the rows are, where each has only a start or only an end."""
    sheet, roles, step = columns.sheet, columns.roles, columns.options.step
    if step or columns.window:
        length = step or columns.window or 0
    else:
        # The rows of a sparse export are neighbours only by chance.
        is_sparse = columns.options.sparse or columns.format.missing == "zero"
        hops.add(sheet, videos, times, sure=_SURE_HOPS if is_sparse else 1)
        length = hops.usual()
    if columns.content == "label" and "concept" in roles and "label" not in roles:
        rises = pd.Series(times).groupby(np.asarray(videos)).diff().abs()
        is_step = abs(rises[rises > 0] - length) <= length / 20
        if not columns.window and is_step.mean() < 0.5:
            columns.refuse(
                "gives its labels one time each, at no steady spacing; name their ends with "
                "--end-column, or for instants, give one column as --start-column and --end-column"
            )
    return length


def _times(
    columns: Columns,
    times: dict[str, NDArray[np.float64]],
    videos: Any,
    hops: Hops,
    may_lack_times: bool,
) -> dict[str, NDArray[np.float64]]:
    sheet, roles = columns.sheet, columns.roles
    if "duration" in roles and "start" in times:
        times["end"] = (times["start"] + sheet.seconds(roles["duration"])).round(TIME_DIGITS)
    if len(times) == 1:
        ((role, given),) = times.items()
        step = _length_of_rows(columns, videos, given, hops)
        start = given if role == "start" else (given - step).round(TIME_DIGITS)
        times = {"start": start, "end": (start + step).round(TIME_DIGITS), role: given}
    start, end = times["start"], times["end"]
    end_column = next(
        roles[role] for role in ("end", "duration", "start", "row_id") if role in roles
    )
    # A row with no times at all says that a recording has no events.
    excused = (
        np.isnan(start) & np.isnan(end) & (may_lack_times and "start" in roles and "end" in roles)
    )
    for values, column in [(start, roles.get("start", end_column)), (end, end_column)]:
        if (wrong := ~np.isfinite(values) & ~excused).any():
            sheet.fail(wrong, column, "is no time; give it in seconds, or remove the row")
    if (wrong := end < start).any():
        sheet.fail(wrong, end_column, "ends the row before it starts; correct it")
    if "file offset" in roles:
        offset = sheet.seconds(roles["file offset"])
        if (wrong := ~np.isfinite(offset) & ~excused).any():
            sheet.fail(wrong, roles["file offset"], "is no time; give it in seconds")
        start, end = offset, (offset + end - start).round(TIME_DIGITS)
    return {"start": start, "end": end}
