"""One self-contained HTML page that shows what refining did."""

import base64
import io
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import pandas as pd
lazy from matplotlib import style
lazy from matplotlib.figure import Figure
lazy from matplotlib.layout_engine import ConstrainedLayoutEngine

from cdmcf import metrics
from cdmcf._core import markup
from cdmcf._core.arrays import Matrix
from cdmcf._core.errors import require_matplotlib
from cdmcf._core.markup import Markup, tag
from cdmcf._core.paths import PathLike
from cdmcf._core.text import counted, figure, interval, printable, signed
from cdmcf.data.tables import Data, Lengths
from cdmcf.data.timelines import Groups
from cdmcf.io import opened
from cdmcf.models.fusion.relations import KINDS, Mining
from cdmcf.plot import figures
from cdmcf.plot._outcomes import Outcomes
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
    events: pd.DataFrame | None = None,
    groups: Groups = None,
    lengths: Lengths = None,
    videos: Sequence[Any] | None = None,
    concepts: Sequence[str] | None = None,
    title: str = "Raw and refined scores",
    n_jobs: int | None = None,
) -> None:
    """Write one HTML page: each concept's gain, its events, timelines and the labels' relations.

    Parameters
    ----------
    raw, refined, labels, events, groups, lengths
        As in `cdmcf.plot.timelines`. With no labels, there are only timelines.
    path : str or os.PathLike
    videos, concepts : sequence, optional
        For the timelines. By default, the three videos with the most positive labels, and the
        commonest concepts of each.
    title : str
    n_jobs : int, optional
        Threads. By default, every core.

    Returns
    -------
    None

    Examples
    --------
    >>> import cdmcf
    >>> labels, videos = cdmcf.simulate.concept_labels(6, 50, 4, random_state=0)
    >>> raw = cdmcf.simulate.detector_scores(labels, 0.6, random_state=0)
    >>> model = cdmcf.Refiner().fit(raw, groups=videos)
    >>> refined = model.transform(raw, groups=videos)
    >>> events = cdmcf.find_events(raw, model=model, groups=videos)
    >>> cdmcf.write_report(raw, refined, labels, "report.html", events=events, groups=videos)
    """
    require_matplotlib()
    tracks = Tracks(raw, refined, labels, groups, lengths, events)
    sizes = len(tracks.steps.ids), *tracks.refined.values.shape
    size = ", ".join(map(counted, sizes, ("video", "step", "concept"), strict=True))
    body = list(_timelines(tracks, videos, concepts))  # first, as it may refuse a name
    if tracks.labels is not None:
        truth = tracks.refined.with_values(tracks.labels)
        comparison = metrics.compare(truth, tracks.raw, tracks.refined, n_jobs=n_jobs)
        body = [
            *_gains(comparison),
            *_events(tracks.outcomes),
            *body,
            *_relations(tracks, tracks.labels, n_jobs),
        ]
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
    yield _folded(listed, len(table))


def _events(outcomes: Outcomes) -> Iterator[Markup]:
    before, after = (outcomes.counts(when) for when in ("before", "after"))
    yield tag("h2", "Events")
    headline = f"Mean F1 went from {before['F1'].mean():.4f} to {after['F1'].mean():.4f}"
    yield tag("p", tag("strong", headline), ".")
    yield _note(
        f"{outcomes.origin} An event is true if it shares more than half of their union with a "
        "labelled one. Each cell reads before → after."
    )

    def row(name: object, old: Sequence[float], new: Sequence[float]) -> tuple[str, ...]:
        counts = (f"{a:,.0f} → {b:,.0f}" for a, b in zip(old[:-1], new[:-1], strict=True))
        return printable(name), *counts, f"{figure(old[-1])} → {figure(new[-1])}"

    rows = map(
        row, before.index, before.to_numpy().tolist(), after.to_numpy().tolist(), strict=True
    )
    yield _folded(markup.table(["Concept", *before.columns], rows), len(before))


def _folded(table: Markup, n_concepts: int) -> Markup:
    if n_concepts <= figures.MOST_NAMES:
        return table
    return tag("details", tag("summary", f"All {n_concepts:,} concepts"), table)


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
    scaled = " Scores that are no probabilities are scaled to their concept's range."
    yield _note(
        f"{choice}Under each concept's scores are its events. {tracks.outcomes.origin}"
        f"{scaled if any(tracks.is_scaled) else ''}"
    )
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
    svg = io.BytesIO()
    with style.context(["default", SVG_SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        canvas = Figure()
        draw(ax=canvas)
        # Left to savefig, the layout would draw everything twice.
        ConstrainedLayoutEngine().execute(canvas)
        canvas.set_layout_engine(None)
        canvas.savefig(svg, format="svg", metadata={"Date": None})
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
    return tag("img", src=source, alt=description)
