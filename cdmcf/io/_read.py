"""Readers of scores and labels."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cdmcf._core.errors import report_unmatched, some_of, suggest, warn
from cdmcf._core.paths import Paths
from cdmcf.data.joining import match_labels
from cdmcf.io._headings import plain
from cdmcf.io._intervals import lay_intervals
from cdmcf.io.grids import last_ends, lay_detections, make_grid
from cdmcf.io.names import rename_concepts, rename_videos, report_near_names
from cdmcf.io.options import Options
from cdmcf.io.parts import Part, all_rows, all_videos, gather, join_steps, table_of
from cdmcf.io.sources import read_parts

LABEL_ROLES = ("concept", "label", "list")


def read_scores(paths: Paths, **options: Any) -> pd.DataFrame:
    """Read scores from a file, several files or a folder, in any format that is recognised.

    The table has a column for each concept, and is indexed by video and step, or by video, start
    and end. Known formats need none of the options:

    - `columns` maps a role to the heading of its column. The roles are "video", "step", "start",
      "end", "concept", "score", "label" and "list".
    - `ignore` lists columns to leave out.
    - `step` is the seconds from one step to the next. It turns step numbers into times.
    - `sparse=True` says that only scores above a cut have a row, and the others are 0.
    - `durations` is a table of each recording's filename and duration.
    - `list_separator` stands between the names in a list of labels.
    """
    settings = Options(**options)
    parts, durations = read_parts(paths, "score", settings)
    report_unused(settings, parts, LABEL_ROLES)
    return _scores(parts, durations, settings)


def read_labels(
    paths: Paths,
    *,
    like: pd.DataFrame | None = None,
    named_like: pd.DataFrame | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Read labels as a table of 1, 0 and -1 (unknown), with the options of `read_scores`.

    With the scores as `like`, the labels get their rows, and their spelling of each video and
    concept. A step is positive where a labelled interval overlaps it. Without `like`, intervals
    need a `step` in seconds. For labels of other videos, `named_like` takes only the spelling of
    the concepts from the scores.
    """
    settings = Options(**options)
    parts, durations = read_parts(paths, "label", settings)
    report_unused(settings, parts, optional=("score",))
    if like is not None:
        if "video" not in like.index.names:
            raise ValueError("`like` must be a table of scores whose index has the level 'video'")
        scored = like.index.unique("video").astype(str).tolist()
        rename_videos(parts, scored, like.attrs.get("named_by_file", False))
        return _labels_like(parts, like)
    if named_like is not None:
        rename_concepts(parts, named_like)
    report_near_names(parts)
    if parts[0].kind != "intervals":
        return _stepwise_labels(parts)
    if settings.step is None:
        raise ValueError(
            f"{parts[0].path} lists intervals, which need a grid; give scores with them, or the "
            "length of a step with --step SECONDS"
        )
    ends = last_ends(all_videos(parts), all_rows(parts), *_lengths(durations, parts))
    concepts = {name for part in parts for name in part.concepts}
    grid = make_grid(ends, settings.step, settings.step, len(concepts))
    return lay_intervals(parts, pd.MultiIndex.from_frame(grid))


def read_pair(
    score_paths: Paths, label_paths: Paths, **options: Any
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Read scores and labels with the same index, with the options of `read_scores`.

    A sparse export gains the labelled steps and recordings for which it has no row.
    """
    settings = Options(**options)
    scored, durations = read_parts(score_paths, "score", settings)
    labelled, more_durations = read_parts(label_paths, "label", settings)
    report_unused(settings, scored + labelled, optional=())
    rename_videos(labelled, all_videos(scored), all(part.file_video for part in scored))
    scores = _scores(scored, durations + more_durations, settings, labelled)
    return scores, _labels_like(labelled, scores)


def read_events(paths: Paths, **options: Any) -> pd.DataFrame:
    """Read intervals as the columns video, concept, start, end and, if the files have one, score.

    `video` is categorical, and its categories include the recordings that have no events.
    """
    settings = Options(**options)
    try:
        parts, _ = read_parts(paths, "score", settings)
        is_scored = all(isinstance(part.values, tuple) for part in parts)
    except ValueError:
        is_scored = False
    if not is_scored:
        parts, _ = read_parts(paths, "label", settings)
    if not all("start" in part.rows and isinstance(part.values, tuple) for part in parts):
        raise ValueError(f"{parts[0].path} lists no events: each needs a concept, start and end")
    rows, concepts, (cell_rows, columns, values) = gather(parts)
    events = rows.iloc[cell_rows].reset_index(drop=True)
    events["video"] = pd.Categorical(events["video"], all_videos(parts))
    events.insert(1, "concept", pd.Index(concepts).take(columns))
    return events.assign(score=values) if is_scored else events[values > 0].reset_index(drop=True)


def _scores(
    parts: list[Part], durations: list[Part], options: Options, labelled: Sequence[Part] = ()
) -> pd.DataFrame:
    report_near_names(parts)
    if parts[0].kind == "detections":
        videos = all_videos(parts)
        known = _lengths(durations, [*parts, *labelled])
        if set(videos) & set(all_videos(labelled)):  # or else the ids are wrong, which is an error
            timed = {video for table in known for video in table["video"]}
            rows = all_rows(labelled)
            known.append(rows[~rows["video"].isin(timed)])
            if silent := sorted(set(all_videos(labelled)) - set(videos)):
                warn(
                    f"{len(silent):,} labelled recordings have no detections and score 0 "
                    f"({some_of(silent)})"
                )
                videos += silent
        scores = lay_detections(parts, options.step, videos, *known)
    else:
        scores = join_steps(parts)
        if isinstance(parts[0].values, tuple):
            report_unlisted(parts[0], sum(len(part.cells()[0]) for part in parts), scores.size)
    scores.attrs.update(origin(parts))
    return scores


def report_unlisted(first: Part, listed: int, cells: int) -> None:
    """Warn if a long table has rows for so few of its cells that it may be a sparse export."""
    if (unlisted := 1 - listed / cells) > 0.25:
        warn(
            f"{unlisted:.0%} of the cells have no row in {first.path} and count as not "
            "observed; if only scores above a cut were saved, use --sparse"
        )


def origin(parts: Sequence[Part]) -> dict[Hashable, Any]:
    """Return what `read_labels(like=)` and a model cannot see in a table of scores itself."""
    found: dict[Hashable, Any] = {
        "other_names": {other: name for part in parts for other, name in part.other_names.items()},
        "named_by_file": all(part.file_video for part in parts),
        "sparse": parts[0].kind == "detections",
    }
    return {key: value for key, value in found.items() if value}


def _labels_like(parts: list[Part], like: pd.DataFrame) -> pd.DataFrame:
    if parts[0].timeless and like.index.get_level_values("video").has_duplicates:
        raise ValueError(
            f"{parts[0].path} labels whole videos, and the scores have several steps in each; "
            "give labels with steps or times"
        )
    rename_concepts(parts, like)
    report_near_names(parts)
    if parts[0].kind == "intervals":
        labels = lay_intervals(parts, like.index)
    else:
        labels = match_labels(like, _stepwise_labels(parts))
    report_unmatched(labels.columns.tolist(), [str(name) for name in like])
    return labels


def _stepwise_labels(parts: list[Part]) -> pd.DataFrame:
    table = join_steps(parts)
    values = np.nan_to_num(table.to_numpy(), nan=-1).astype(np.int8)
    if (values < 0).any() and not (values == 0).any():
        warn(
            f"{parts[0].path} has no negative label: -1 and empty cells mean unknown, so write 0 "
            "where a concept is absent"
        )
    return table_of(values, table.index, table.columns.tolist())


def report_unused(options: Options, parts: Sequence[Part], optional: Sequence[str]) -> None:
    """Warn of named columns that no file has. The `optional` roles may be for other files."""
    if optional == LABEL_ROLES and isinstance(parts[0].values, tuple):
        optional = ("label", "list")  # these scores name their concepts in some other column
    headings = {plain(heading) for part in parts for heading in part.headings}
    named = [name for role, name in options.columns.items() if role not in optional]
    if unused := [name for name in named if plain(name) not in headings]:
        warn(f"{parts[0].path} has no column {some_of(unused)}")
    # A column to ignore may be in other files too, so only a near miss is reported.
    kept = headings - {plain(name) for name in options.ignore}
    lacking = (name for name in options.ignore if plain(name) not in headings)
    if mistyped := [name for name in lacking if suggest(name, kept)]:
        warn(f"{parts[0].path} has no column {some_of(mistyped, kept)} to ignore")


def _lengths(durations: list[Part], parts: Sequence[Part]) -> list[pd.DataFrame]:
    """Return the rows of the tables of durations, under the ids that `parts` use."""
    for table in durations:
        rename_videos([table], all_videos(parts), named_by_file=False)
    return [table.rows for table in durations]
