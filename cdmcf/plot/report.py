"""One self-contained HTML page that shows what refining did."""

from __future__ import annotations

import base64
import io
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from cdmcf import metrics
from cdmcf._core import markup
from cdmcf._core.arrays import Matrix
from cdmcf._core.markup import Markup, tag
from cdmcf._core.paths import PathLike
from cdmcf._core.text import counted, figure, interval, printable, signed
from cdmcf.data.tables import Data, Lengths
from cdmcf.data.timelines import Groups
from cdmcf.io import opened
from cdmcf.models.fusion.relations import KINDS, Mining
from cdmcf.plot import figures
from cdmcf.plot._strongest import strongest_cues
from cdmcf.plot._tracks import Tracks

VIDEOS_SHOWN = 3
EXTREMES_SHOWN = 10
# Text stays text, so that the browser's fonts cover every script, and ids repeat from run to run.
SVG_SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": "cdmcf"}
RELATIONS = {
    "context": ("Between concepts", "the other concept that tells most about it in the same step"),
    "temporal": ("Over time", "the neighbouring step that tells most about it"),
}


def write_report(
    raw: Data,
    refined: Data,
    labels: Data | None,
    path: PathLike,
    *,
    groups: Groups = None,
    lengths: Lengths = None,
    videos: Sequence[Any] | None = None,
    concepts: Sequence[str] | None = None,
    title: str = "Raw and refined scores",
    n_jobs: int | None = None,
) -> None:
    """Write a page with each concept's gain, some timelines, and the labels' strongest relations.

    `videos` and `concepts` choose the timelines: by default, the three videos with the most
    positive labels, and the commonest concepts of each. With no labels there are only timelines.
    """
    figures.require_matplotlib()
    tracks = Tracks(raw, refined, labels, groups, lengths)
    sizes = len(tracks.steps.ids), *tracks.refined.values.shape
    size = ", ".join(map(counted, sizes, ("video", "step", "concept")))
    body = list(_timelines(tracks, videos, concepts))  # first, as it may refuse a name
    if tracks.labels is not None:
        truth = tracks.refined.with_values(tracks.labels)
        comparison = metrics.compare(truth, tracks.raw, tracks.refined, n_jobs=n_jobs)
        body = [*_gains(comparison), *body, *_relations(tracks, tracks.labels, n_jobs)]
    page = markup.page(printable(title), _note(size), *body)
    with opened(path) as sink:
        sink.write(page.encode())


def _gains(comparison: metrics.Comparison) -> Iterator[Markup]:
    mean, table = comparison.mean, comparison.per_concept
    table = table.sort_values("gain", ascending=False, kind="stable")
    gains, level = table["gain"].dropna(), f"{comparison.confidence:.0%} interval"
    if math.isnan(mean.low):
        sureness = "One labelled video is too few to say how sure that is."
    else:
        doubt = " That includes 0, so it may be chance." if mean.low <= 0 <= mean.high else ""
        sureness = (
            f"Its {level}, from resampling {comparison.resampled}, is "
            f"{interval(mean.low, mean.high)}.{doubt}"
        )
    headline = f"Mean AP went from {mean.before:.4f} to {mean.after:.4f}"
    yield tag("p", tag("strong", headline), f", a change of {signed(mean.gain)}. {sureness}")
    yield tag("h2", "Gain per concept")
    yield _note(
        f"Average precision (AP) rose for {(gains > 0).sum():,} and fell for {(gains < 0).sum():,} "
        f"of the {counted(len(gains), 'concept')} with a positive label. A concept has an interval "
        "if its positives lie in two videos or more."
    )
    yield _image("Each concept's gain in AP", partial(figures.gains, comparison))
    if len(gains) > figures.MOST_NAMES:
        heading = f"The {EXTREMES_SHOWN} highest and the {EXTREMES_SHOWN} lowest gains"
        extremes = [*gains.index[:EXTREMES_SHOWN], *gains.index[-EXTREMES_SHOWN:]]
        yield tag("h3", heading)
        yield _image(heading, partial(figures.gains, comparison, extremes))
    rows = (
        (
            printable(name),
            f"{positives:,}",
            figure(before),
            figure(after),
            signed(gain),
            interval(low, high),
        )
        for name, before, after, gain, low, high, positives in table.itertuples()
    )
    listed = markup.table(["Concept", "Positives", "Raw AP", "Refined AP", "Gain", level], rows)
    if len(table) > figures.MOST_NAMES:
        listed = tag("details", tag("summary", f"All {len(table):,} concepts"), listed)
    yield listed


def _timelines(
    tracks: Tracks, videos: Sequence[Any] | None, concepts: Sequence[str] | None
) -> Iterator[Markup]:
    chosen = tracks.choose_videos(videos, VIDEOS_SHOWN)
    yield tag("h2", "Timelines")
    if videos is None and len(tracks.steps.ids) == len(tracks.steps.videos):
        yield _note("There are none, as no video has more than one step.")
        return
    most = "steps" if tracks.labels is None else "positive labels"
    choice = f"These are the videos with the most {most}. " if videos is None else ""
    yield _note(f"{choice}Each curve is scaled to its concept's range over all videos.")
    for video in chosen:
        name = printable(tracks.steps.ids[video])
        draw = partial(figures.draw_tracks, tracks.of_video(video, concepts), tracks.steps.timed)
        yield tag("h3", f"Video {name}")
        yield _image(f"Timelines of {name}", draw)


def _relations(tracks: Tracks, labels: Matrix, n_jobs: int | None) -> Iterator[Markup]:
    yield tag("h2", "Strongest relations in these labels")
    timeline = tracks.steps.timeline
    labels = timeline.sort(labels)
    for kind in KINDS:
        heading, cue = RELATIONS[kind]
        relations = Mining(n_jobs=n_jobs).mine(kind, labels, timeline.starts, tracks.names)
        yield tag("h3", heading)
        if strongest_cues(relations).empty:
            yield _note("No relation is significant.")
        else:
            yield _note(f"Each row is a concept ← {cue}. The closest correlation comes first.")
            yield _image(f"Relations {heading.lower()}", partial(figures.relations, relations))


def _note(text: str) -> Markup:
    return tag("p", text, class_="note")


def _image(description: str, draw: Callable[..., object]) -> Markup:
    from matplotlib import style
    from matplotlib.figure import Figure

    svg = io.BytesIO()
    with style.context(["default", SVG_SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        canvas = Figure()
        draw(ax=canvas)
        canvas.savefig(svg, format="svg", metadata={"Date": None})
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
    return tag("img", src=source, alt=description)
