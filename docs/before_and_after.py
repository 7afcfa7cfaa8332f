"""Draws the README's picture. Needs the extra `plot`."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.special import expit

import cdmcf
from cdmcf.plot.figures import BLUE, INK, SAND

CONCEPT = 1

labels, videos = cdmcf.simulate.concept_labels(60, 150, 8, random_state=0)
scores = expit(2 * np.random.default_rng(0).normal(2.0 * labels) - 3.5)
train, shown = videos < 50, videos == 50
model = cdmcf.Refiner().fit(scores[train], labels[train], groups=videos[train])
refined = model.transform(scores[shown], groups="single")

figure = Figure(figsize=(8, 3.2), layout="constrained")
upper, lower = figure.subplots(2, sharex=True)
for ax, title, table, colour in (
    (upper, "Raw", scores[shown], INK),
    (lower, "Refined", refined, BLUE),
):
    ax.stairs(labels[shown, CONCEPT], fill=True, color=SAND, label="the concept is there")
    ax.stairs(table[:, CONCEPT], baseline=None, color=colour, linewidth=1.4)
    ax.set(xlim=(0, len(table)), ylim=(-0.03, 1.03), yticks=(0, 1), ylabel="score")
    ax.set_title(title, loc="left", color=colour, fontweight="bold")
    ax.spines[["top", "right"]].set_visible(False)
upper.legend(loc="lower right", bbox_to_anchor=(1, 1), frameon=False, borderaxespad=0)
lower.set_xlabel("steps of a new video, from a simulated detector")
figure.savefig(Path(__file__).with_name("before-and-after.png"), dpi=110)
