"""The paper's three figures, drawn from a study."""

from typing import Any

import numpy as np
lazy from matplotlib import colormaps
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from cdmcf._core.errors import require_matplotlib
from cdmcf.plot.figures import BLUE, GREY, INK, ORANGE
from cdmcf.study._experiment import Study
from cdmcf.study._fits import GOOD_PRECISION, Zipf

# A row of `mean_aps`, and its label and colour.
type Series = dict[tuple[str, float], dict[str, Any]]

MOST_EXTRAPOLATION = 1000  # times the concepts that were measured
MARKED_FREQUENCY = 100


def draw(study: Study, goal: float = GOOD_PRECISION) -> Figure:
    """Draw the paper's three figures: the mean APs, their curves, and Zipf's law.

    Parameters
    ----------
    study : Study
        The result of `measure`.
    goal : float, default 0.65
        The mean AP to extrapolate to.

    Returns
    -------
    matplotlib.figure.Figure
        Three panels, side by side.

    Examples
    --------
    >>> import cdmcf, numpy as np
    >>> rng = np.random.default_rng(0)
    >>> labels = rng.random((900, 1)) * rng.uniform(1, 2, (900, 20)) < 1 / np.arange(1, 21)
    >>> study = cdmcf.study.measure(labels, 2, groups=np.arange(900) // 90, precisions=[1, 0.5])
    >>> cdmcf.study.draw(study).savefig("study.png")
    """
    require_matplotlib()
    figure = Figure((15, 5.2), layout="constrained")
    bars, curves, ranks = figure.subplots(1, 3)
    series = _series(study)
    _draw_bars(bars, study, series)
    _draw_curves(curves, study, series, goal)
    _draw_zipf(ranks, study.zipf)
    for ax in figure.axes:
        ax.spines[["top", "right"]].set_visible(False)
        ax.legend(
            loc="upper center", bbox_to_anchor=(0.5, -0.15), ncols=2, frameon=False, fontsize=9
        )
    return figure


def _series(study: Study) -> Series:
    """As in the paper: the oracle with each detector, and a realistic one with the worst."""
    precisions = study.per_query.index.unique("precision").tolist()
    shades = colormaps["Blues"](np.linspace(1, 0.4, len(precisions)))
    names = {p: "perfect detectors" if p == 1 else f"precision {p:g}" for p in precisions}
    series = {
        ("oracle", precision): {"label": f"oracle, {names[precision]}", "color": shade}
        for precision, shade in zip(precisions, shades, strict=True)
    }
    worst = precisions[-1]
    return series | {("realistic", worst): {"label": f"realistic, {names[worst]}", "color": ORANGE}}


def _draw_bars(ax: Axes, study: Study, series: Series) -> None:
    means: Any = study.mean_aps
    width, centres = 0.85 / len(series), np.arange(means.shape[1])
    for place, (key, style) in enumerate(series.items()):
        at = centres + (place - (len(series) - 1) / 2) * width
        ax.bar(at, means.loc[key], width, **style)
        if key[0] == "oracle":
            label = None if place else "the same on held-out videos"
            held_out = means.loc["held-out", key[1]]
            ax.plot(at, held_out, "D", color="white", mec=INK, markersize=5, label=label)
    ax.axhline(study.chance, color=GREY, linestyle="--", linewidth=1, label="chance")
    ax.set_xticks(centres, [f"{count:,}" for count in means.columns])
    ax.set(title="Retrieval with each set of concepts", xlabel="concepts", ylabel="mean AP")


def _draw_curves(ax: Axes, study: Study, series: Series, goal: float) -> None:
    means: Any = study.mean_aps
    curves, least, most = study.curves, means.columns[0], means.columns[-1]
    needed = max(curves[key].concepts_needed(goal) for key in series)
    counts = np.geomspace(least, np.clip(2 * needed, 2 * most, MOST_EXTRAPOLATION * most), 200)
    for key, style in series.items():
        ax.plot(counts, curves[key].predict(counts), **style)
        ax.plot(means.columns, means.loc[key], "x", color=style["color"])
    ax.axhline(goal, color=GREY, linestyle="--", linewidth=1, label=f"goal, {goal:g}")
    ax.axvspan(most, counts[-1], color=GREY, alpha=0.1, linewidth=0, label="extrapolated")
    ax.set(title="More concepts of the same quality", xlabel="concepts", ylabel="mean AP")
    ax.set(xscale="log", ylim=(0, 1.02))


def _draw_zipf(ax: Axes, zipf: Zipf) -> None:
    n_concepts = len(zipf.frequencies)
    ax.loglog(np.arange(1, n_concepts + 1), zipf.frequencies, "+", color=BLUE, label="a concept")
    ends = np.array([1, np.clip(zipf.vocabulary_size, n_concepts, MOST_EXTRAPOLATION * n_concepts)])
    label = f"slope {zipf.slope:.2f}, decay {zipf.decay:.3g}"
    ax.plot(ends, np.exp(zipf.intercept) * ends**zipf.slope, color=INK, linewidth=1, label=label)
    if 1 < (rank := zipf.concepts_above(MARKED_FREQUENCY)) < ends[1]:
        label = f"{rank:,.0f} concepts above {MARKED_FREQUENCY}"
        corner = [1, rank, rank], [MARKED_FREQUENCY, MARKED_FREQUENCY, 1]
        ax.plot(*corner, color=GREY, linestyle="--", linewidth=1, label=label)
    ax.set(title="Zipf's law", xlabel="rank of the concept", ylabel="positive steps")
