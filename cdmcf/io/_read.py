"""Readers of scores, labels and events."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from cdmcf._core.errors import report_unmatched, some_of, warn
from cdmcf._core.paths import PathLike, Paths
from cdmcf.data.frames import index_of
from cdmcf.data.joining import match_labels
from cdmcf.io._intervals import lay_intervals
from cdmcf.io.grids import find_grid, lay_detections, regular_grid
from cdmcf.io.names import rename_concepts, rename_videos, report_near_names
from cdmcf.io.options import Headings, Options
from cdmcf.io.parts import (
    Part,
    all_concepts,
    all_rows,
    all_species,
    all_videos,
    gather,
    join_steps,
    table_of,
)
from cdmcf.io.sources import (
    LABEL_ROLES,
    check_unlisted,
    lengths_of,
    read_parts,
    report_unused,
    table_attrs,
)


def read_scores(
    paths: Paths,
    *,
    format: str | None = None,
    columns: Headings | None = None,
    ignore: Sequence[str] = (),
    step: float | None = None,
    sparse: bool | None = None,
    durations: PathLike | None = None,
    concept_name: str | None = None,
    list_separator: str | None = None,
) -> pd.DataFrame:
    """Read a detector's scores. Known formats need none of the options.

    Parameters
    ----------
    paths : path or list of paths
        Files, or folders of them.
    format : str, optional
        The name of the files' format, such as "birdnet", "raven", "long" or "wide". By default
        each file's header shows it.
    columns : dict, optional
        The heading of the column for a role: "video", "step", "start", "end", "concept", "score",
        "label" or "list". A video may have several, such as ``["site", "filename"]``.
    ignore : list of str, optional
        Columns to leave out.
    step : float, optional
        The seconds from one step to the next. It turns step numbers into times.
    sparse : bool, optional
        True if only scores above a cut have a row, and the others are 0. False if what has no row
        was not observed. By default the format says which.
    durations : path, optional
        A table of each recording's filename and duration.
    concept_name : str, optional
        The concept of rows that name none.
    list_separator : str, optional
        What stands between the names in a list of labels.

    Returns
    -------
    pandas.DataFrame
        A column for each concept, indexed by video and step, or by video, start and end. NaN was
        not observed.

    Examples
    --------
    >>> import pathlib, cdmcf
    >>> _ = pathlib.Path("a.BirdNET.results.csv").write_text('''
    ... Start (s),End (s),Scientific name,Common name,Confidence
    ... 3.0,6.0,Strix aluco,Tawny Owl,0.9''')
    >>> cdmcf.read_scores("a.BirdNET.results.csv")
                     Tawny Owl
    video start end
    a     0.0   3.0        0.0
          3.0   6.0        0.9
    """
    options = Options(
        columns, ignore, step, sparse, durations, concept_name, list_separator, format
    )
    parts, lengths = read_parts(paths, "score", options)
    report_unused(options, parts, LABEL_ROLES)
    return _scores(parts, lengths, options)


def read_labels(
    paths: Paths,
    *,
    like: pd.DataFrame | None = None,
    named_like: pd.DataFrame | None = None,
    format: str | None = None,
    columns: Headings | None = None,
    ignore: Sequence[str] = (),
    step: float | None = None,
    sparse: bool | None = None,
    durations: PathLike | None = None,
    concept_name: str | None = None,
    list_separator: str | None = None,
) -> pd.DataFrame:
    """Read labels: of steps, of intervals, or the verdicts on some checked detections.

    Parameters
    ----------
    paths : path or list of paths
        Files, or folders of them.
    like : pandas.DataFrame, optional
        Scores, whose rows the labels get, and their spelling of each video and concept. A step is
        positive where a labelled interval overlaps it. Without `like`, intervals need `step`.
    named_like : pandas.DataFrame, optional
        Scores of other videos, from which only the spelling of the concepts is taken.
    format, columns, ignore, step, sparse, durations, concept_name, list_separator
        As in `read_scores`.

    Returns
    -------
    pandas.DataFrame
        1, 0, or -1 for unknown, indexed as scores are.

    Examples
    --------
    >>> import pathlib, cdmcf
    >>> _ = pathlib.Path("checked.csv").write_text('''
    ... Start (s),End (s),Common name,Confidence,File,valid
    ... 0,3,Tawny Owl,0.9,a.wav,1
    ... 6,9,Tawny Owl,0.8,a.wav,0''')
    >>> cdmcf.read_labels("checked.csv", step=3)["Tawny Owl"].tolist()
    [1, -1, 0]
    """
    options = Options(
        columns, ignore, step, sparse, durations, concept_name, list_separator, label_format=format
    )
    parts, lengths = read_parts(paths, "label", options)
    report_unused(options, parts, optional=("score",))
    if like is not None:
        if "video" not in like.index.names:
            raise ValueError("`like` must be a table of scores whose index has the level 'video'")
        scored = like.index.unique("video").astype(str).tolist()
        rename_videos(parts, scored, like.attrs.get("named_by_file", False))
        return _labels_like(parts, like)
    if named_like is not None:
        rename_concepts(parts, named_like)
    first, concepts, videos = parts[0], all_concepts(parts), all_videos(parts)
    report_near_names(first.path, concepts, videos)
    if first.kind == "steps":
        return _stepwise_labels(parts)
    rows, known = all_rows(parts), lengths_of(lengths, videos)
    if first.kind == "checks" and first.window:  # they lie on the detector's own windows
        grid = find_grid(first, [rows], videos, known, step, 0)
    elif step is not None:
        grid = regular_grid(first, rows, videos, known, step)
    else:
        raise ValueError(
            f"{first.path} lists intervals, which need a grid; give scores with them, or the "
            "length of a step with --step SECONDS"
        )
    return _checked(first, lay_intervals(parts, index_of(grid.keys(len(concepts)))))


def read_pair(
    score_paths: Paths,
    label_paths: Paths,
    *,
    score_format: str | None = None,
    label_format: str | None = None,
    columns: Headings | None = None,
    ignore: Sequence[str] = (),
    step: float | None = None,
    sparse: bool | None = None,
    durations: PathLike | None = None,
    concept_name: str | None = None,
    list_separator: str | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Read scores and their labels. A sparse export gains the labelled steps and recordings.

    Parameters
    ----------
    score_paths, label_paths : path or list of paths
        Files, or folders of them. An export with a column of verdicts may be both.
    score_format, label_format : str, optional
        The `format` of each.
    columns, ignore, step, sparse, durations, concept_name, list_separator
        As in `read_scores`.

    Returns
    -------
    scores, labels : pandas.DataFrame
        Two tables with the same index.

    Examples
    --------
    >>> import pathlib, cdmcf
    >>> _ = pathlib.Path("checked.csv").write_text('''
    ... Start (s),End (s),Common name,Confidence,File,valid
    ... 0,3,Tawny Owl,0.9,a.wav,yes
    ... 3,6,Tawny Owl,0.7,a.wav,
    ... 6,9,Tawny Owl,0.8,a.wav,no''')
    >>> scores, labels = cdmcf.read_pair("checked.csv", "checked.csv")
    >>> scores["Tawny Owl"].tolist(), labels["Tawny Owl"].tolist()
    ([0.9, 0.7, 0.8], [1, -1, 0])
    """
    shared = columns, ignore, step, sparse, durations, concept_name, list_separator
    options = Options(*shared, score_format, label_format, "pair")
    scored, lengths = read_parts(score_paths, "score", options)
    labelled, more_lengths = read_parts(label_paths, "label", options)
    report_unused(options, scored + labelled, optional=())
    rename_videos(labelled, all_videos(scored), all(part.named_by_file for part in scored))
    scores = _scores(scored, lengths + more_lengths, options, labelled)
    return scores, _labels_like(labelled, scores)


def read_events(
    paths: Paths,
    *,
    format: str | None = None,
    columns: Headings | None = None,
    ignore: Sequence[str] = (),
    step: float | None = None,
    sparse: bool | None = None,
    durations: PathLike | None = None,
    concept_name: str | None = None,
    list_separator: str | None = None,
) -> pd.DataFrame:
    """Read intervals as they are listed: events, annotations or detections.

    Parameters
    ----------
    paths : path or list of paths
        Files, or folders of them.
    format, columns, ignore, step, sparse, durations, concept_name, list_separator
        As in `read_scores`.

    Returns
    -------
    pandas.DataFrame
        The columns video, concept, start, end and, if the files have one, score. `video` is
        categorical, and its categories include the recordings that have no events. Where
        detections were checked, only those that were right are listed.

    Examples
    --------
    >>> import pathlib, cdmcf
    >>> _ = pathlib.Path("a.lab").write_text("0.5 2.5 owl")
    >>> cdmcf.read_events("a.lab")
      video concept  start  end
    0     a     owl    0.5  2.5
    """
    shared = columns, ignore, step, sparse, durations, concept_name, list_separator
    options = Options(*shared, label_format=format, job="events")
    parts, _ = read_parts(paths, "label", options)
    report_unused(options, parts, optional=())
    if wrong := [p for p in parts if "start" not in p.rows or (p.kind == "steps" and p.is_wide)]:
        raise ValueError(f"{wrong[0].path} lists no events: each needs a concept, start and end")
    rows, concepts, (cell_rows, codes, values) = gather(parts)
    scored: list[Any] = [part.scores for part in parts if len(part.rows)] or [parts[0].scores]
    if all(scores is not None for scores in scored):
        rows = rows.assign(score=np.concatenate(scored))
    events = rows.iloc[cell_rows].astype({"video": pd.CategoricalDtype(all_videos(parts))})
    events.insert(1, "concept", pd.Index(concepts, dtype="str").take(codes))
    # Raven lists a selection once for each view.
    events = events[values > 0].drop_duplicates(ignore_index=True)
    if species := all_species(parts):
        events.attrs["species_names"] = species
    return events


def _scores(
    parts: list[Part], durations: list[Part], options: Options, labelled: Sequence[Part] = ()
) -> pd.DataFrame:
    videos = all_videos(parts)
    report_near_names(parts[0].path, all_concepts(parts), videos)
    least = min(part.least for part in parts)
    if parts[0].kind == "detections":
        known = lengths_of(durations, all_videos([*parts, *labelled]))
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
        first = next((part for part in parts if len(part.rows)), parts[0])
        grid = find_grid(first, [all_rows(parts)], videos, known, options.step, least)
        scores = lay_detections(parts, grid, *known)
    else:
        scores = join_steps(parts)
        if not any(part.is_wide for part in parts):
            check_unlisted(parts[0], sum(len(part.rows) for part in parts), scores.size, least)
    scores.attrs.update(table_attrs(parts, least))
    return scores


def _labels_like(parts: list[Part], like: pd.DataFrame) -> pd.DataFrame:
    if parts[0].timeless and like.index.get_level_values("video").has_duplicates:
        raise ValueError(
            f"{parts[0].path} labels whole videos, and the scores have several steps in each; "
            "give labels with steps or times"
        )
    rename_concepts(parts, like)
    report_near_names(parts[0].path, all_concepts(parts), all_videos(parts))
    if parts[0].kind == "steps":
        labels = match_labels(like, _stepwise_labels(parts))
    else:
        labels = _checked(parts[0], lay_intervals(parts, like.index))
    report_unmatched(labels.columns.tolist(), [str(name) for name in like])
    return labels


def _stepwise_labels(parts: list[Part]) -> pd.DataFrame:
    table = join_steps(parts)
    values = np.nan_to_num(table.to_numpy(), nan=-1).astype(np.int8)
    return _checked(parts[0], table_of(values, table.index, table.columns.tolist()))


def _checked(first: Part, labels: pd.DataFrame) -> pd.DataFrame:
    values = labels.to_numpy()
    if first.kind != "intervals" and (values < 0).any() and not (values == 0).any():
        warn(
            f"{first.path} has no negative label: -1 and empty cells mean unknown, so write 0 "
            "where a concept is absent"
        )
    return labels
