"""Draws gains, timelines and relations."""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any

import numpy as np
lazy import pandas as pd
lazy from matplotlib import pyplot
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from cdmcf._core.errors import check_number, find_names, require_matplotlib
from cdmcf._core.text import printable
from cdmcf.data.tables import Data, Lengths
from cdmcf.data.timelines import Groups
from cdmcf.metrics import Comparison
from cdmcf.models.fusion.relations import Relations
from cdmcf.plot._strongest import strongest_cues
from cdmcf.plot._tracks import Track, Tracks

type Canvas = Axes | Figure | None

# Blue, orange and grey stay apart for colour-blind readers.
BLUE, ORANGE, GREY, SAND, INK = "#0b62b8", "#d55e00", "#8b939c", "#fbe3a8", "#1c2128"
EVENT_STYLES: dict[str, dict[str, Any]] = {
    "event": {"color": INK},
    "true event": {"color": BLUE},
    "false event": {"color": ORANGE},
    "missed event": {"facecolor": "none", "edgecolor": INK},
}
MOST_NAMES = 40
LONGEST_NAME = 36
WIDTH, FRAME, ROW, TRACK, UNNAMED = 9.5, 1.0, 0.27, 0.8, 2.6  # inches
HEAD, FOOT, LANE = -0.42, 0.16, 0.13  # of a track: where its scores are 1 and 0, and its events


def gains(
    comparison: Comparison, concepts: Sequence[str] | None = None, *, ax: Canvas = None
) -> Axes:
    """Plot each concept's gain and its interval, best first. Past 40, the names are left off.

    Parameters
    ----------
    comparison : cdmcf.metrics.Comparison
    concepts : sequence of str, optional
        Those to show. By default, all.
    ax : matplotlib Axes or Figure, optional
        Where to draw. An empty figure, or by default a new one from pyplot, is sized to fit.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import cdmcf, matplotlib.figure
    >>> labels, videos = cdmcf.simulate.concept_labels(6, 50, 4, random_state=0)
    >>> raw = cdmcf.simulate.detector_scores(labels, 0.6, random_state=0)
    >>> refined = cdmcf.refine(raw, groups=videos)
    >>> comparison = cdmcf.metrics.compare(labels, raw, refined, groups=videos)
    >>> cdmcf.plot.gains(comparison, ax=matplotlib.figure.Figure()).get_xlabel()
    'gain in AP'
    """
    table = comparison.per_concept
    if concepts is not None:
        table = table.iloc[find_names(concepts, [str(name) for name in table.index], "concept")]
    table = table.dropna(subset="gain").sort_values("gain", ascending=False, kind="stable")
    named, rows = len(table) <= MOST_NAMES, np.arange(len(table))
    ax = _axes(ax, ROW * len(table) if named else UNNAMED)
    gain = table["gain"].to_numpy()
    if named:
        ax.barh(rows, gain, 0.7, color=np.where(gain < 0, ORANGE, BLUE), alpha=0.55)
        label = f"{comparison.confidence:.0%} interval"
        if table["low"].notna().any():
            ax.hlines(rows, table["low"], table["high"], INK, linewidth=1, label=label)
        _name_rows(ax, map(_short, table.index))
    else:
        edges = np.arange(len(table) + 1) + 0.5
        for side, colour in (gain.clip(min=0), BLUE), (gain.clip(max=0), ORANGE):
            ax.stairs(side, edges, orientation="horizontal", fill=True, color=colour, alpha=0.55)
        ax.set(ylim=(edges[-1], edges[0]), ylabel=f"{table.index.name}s, by gain")
    ax.axvline(0, color=INK, linewidth=0.8)
    ax.axvline(comparison.mean.gain, color=INK, linewidth=0.8, linestyle="--", label="mean gain")
    ax.use_sticky_edges = False
    ax.set_xlabel(f"gain in {comparison.measure}")
    return _with_legend(ax)


def timelines(
    raw: Data,
    refined: Data,
    labels: Data | None = None,
    *,
    events: pd.DataFrame | None = None,
    video: Any = None,
    concepts: Sequence[str] | None = None,
    groups: Groups = None,
    lengths: Lengths = None,
    ax: Canvas = None,
) -> Axes:
    """Plot one video's scores, labels and events, with a row for each concept.

    Parameters
    ----------
    raw, refined : array, tensor, data frame or list of them
        Scores that are no probabilities are scaled to their concept's range over all videos.
    labels : optional
        With them, an event is true if it overlaps a labelled one with an IoU over 0.5.
    events : pandas.DataFrame, optional
        The events after, from `find_events`. By default the refined scores are cut at 0.5, as the
        raw ones are for the events before; logits are cut at 0.
    video, concepts : optional
        By default, the video with the most positive labels, and its eight commonest concepts.
    groups, lengths : optional
        As in `Refiner.fit`.
    ax : matplotlib Axes or Figure, optional
        Where to draw. An empty figure, or by default a new one from pyplot, is sized to fit.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import cdmcf, matplotlib.figure
    >>> labels, videos = cdmcf.simulate.concept_labels(6, 50, 4, random_state=0)
    >>> raw = cdmcf.simulate.detector_scores(labels, 0.6, random_state=0)
    >>> refined = cdmcf.refine(raw, groups=videos)
    >>> figure = matplotlib.figure.Figure()
    >>> cdmcf.plot.timelines(raw, refined, labels, groups=videos, ax=figure).get_xlabel()
    'step'
    """
    tracks = Tracks(raw, refined, labels, groups, lengths, events)
    (chosen,) = tracks.choose_videos(None if video is None else [video], 1)
    return draw_tracks(tracks.of_video(chosen, concepts), tracks.steps.timed, ax)


def draw_tracks(tracks: Sequence[Track], timed: bool, ax: Canvas = None) -> Axes:
    """`timelines` of tracks that are already cut out."""
    ax = _axes(ax, TRACK * len(tracks))
    for row, track in enumerate(tracks):
        foot, head = row + FOOT, row + HEAD
        for spans, colour, label in (
            (track.present, SAND, "true"),
            (track.unknown, "#eee", "unknown"),
        ):
            if len(spans):
                ax.broken_barh(spans.tolist(), (head, foot - head), color=colour, label=label)
        for heights, colour, width, label in [
            (track.raw, GREY, 0.9, "raw"),
            (track.refined, BLUE, 1.3, "refined"),
        ]:
            line = foot + (head - foot) * heights
            ax.plot(track.times, line, color=colour, linewidth=width, label=label)
        for lane, outcomes in enumerate(track.events.values()):
            height = foot + (lane + 0.4) * LANE, 0.7 * LANE
            for label, spans in outcomes.items():
                if len(spans):
                    style = EVENT_STYLES[label]
                    ax.broken_barh(spans.tolist(), height, label=label, linewidth=0.5, **style)
    _name_rows(ax, (_short(track.concept) for track in tracks))
    marks = {HEAD: "1", (HEAD + FOOT) / 2: "0.5", FOOT: "0"}
    marks |= {FOOT + 0.75 * LANE: "before", FOOT + 1.75 * LANE: "after"}
    # Plain text, as the ticks of a second axis would take a third of a report's time.
    for row, (place, mark) in product(range(len(tracks)), marks.items()):
        ax.text(1.005, row + place, mark, transform=ax.get_yaxis_transform(), va="center", size=6)
    ax.yaxis.set_label_position("right")
    ax.set_ylabel("score, and events", labelpad=28)
    ax.margins(x=0)
    ax.set_xlabel("seconds" if timed else "step")
    return _with_legend(ax)


def relations(relations: Relations, count: int = 15, *, ax: Canvas = None) -> Axes:
    """Plot how often each concept is present with and without its best cue.

    Parameters
    ----------
    relations : cdmcf.Relations
    count : int, default 15
        How many of the strongest to show.
    ax : matplotlib Axes or Figure, optional
        Where to draw. An empty figure, or by default a new one from pyplot, is sized to fit.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import cdmcf, matplotlib.figure
    >>> labels, videos = cdmcf.simulate.concept_labels(6, 50, 4, random_state=0)
    >>> mined = cdmcf.mine_temporal(labels, groups=videos)
    >>> cdmcf.plot.relations(mined, ax=matplotlib.figure.Figure()).get_xlabel()
    'share of steps that have the concept'
    """
    check_number("count", count, 1, np.inf, whole=True)
    table = strongest_cues(relations).head(count)
    ax, rows = _axes(ax, ROW * len(table)), np.arange(len(table))
    ax.hlines(rows, table["without"], table["with_cue"], "#d5d9de", zorder=1)
    ax.scatter(table["without"], rows, color=GREY, marker="s", label="without the cue")
    ax.scatter(table["with_cue"], rows, color=BLUE, label="with the cue")
    sides = {-1: "itself a step earlier", 1: "itself a step later"}
    _name_rows(
        ax,
        (
            f"{_short(concept, 28)}  ←  {sides.get(cue.offset) or _short(cue, 28)}"
            for concept, cue in zip(table["concept"], table["cue"], strict=True)
        ),
    )
    ax.set(xlim=(-0.02, 1.02), xlabel="share of steps that have the concept")
    return _with_legend(ax)


def _axes(ax: Canvas, height: float) -> Axes:
    """`ax`, or new axes that fill a figure which is sized for them."""
    require_matplotlib()
    if isinstance(ax, Axes):
        return ax
    if ax is None:
        ax = pyplot.figure()
    ax.set_size_inches(WIDTH, FRAME + height)
    ax.set_layout_engine("constrained")
    axes = ax.add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _short(name: object, longest: int = LONGEST_NAME) -> str:
    text, half = printable(name), longest // 2
    return text if len(text) <= longest else f"{text[:half]}…{text[1 - half :]}"


def _name_rows(ax: Axes, names: Iterable[str]) -> None:
    labels = list(names)
    ax.set_yticks(range(len(labels)), labels, parse_math=False, usetex=False)
    ax.set_ylim(max(1, len(labels)) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)


def _with_legend(ax: Axes) -> Axes:
    handles, labels = ax.get_legend_handles_labels()
    once = dict(zip(labels, handles, strict=True))
    ax.legend(
        once.values(),
        once,
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=len(once),
        frameon=False,
        fontsize="small",
        columnspacing=1,
        borderaxespad=0,
    )
    return ax
