"""Draws the README's picture. Needs the extra `plot`."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.special import expit

import cdmcf

NAMES = ["car", "crowd", "road", "music", "sky", "speech", "truck", "applause"]

labels, videos = cdmcf.simulate.concept_labels(60, 150, len(NAMES), random_state=0)
scores = expit(2 * np.random.default_rng(0).normal(2.0 * labels) - 3.5)
scores, labels = (pd.DataFrame(table, columns=NAMES) for table in (scores, labels))
old, new = videos < 50, videos >= 50
model = cdmcf.Refiner().fit(scores[old], labels[old], groups=videos[old])
refined = model.transform(scores[new], groups=videos[new])

figure = Figure(figsize=(9, 4.2), layout="constrained")
shown = {"concepts": NAMES[:3], "groups": videos[new], "ax": figure.subplots()}
cdmcf.plot.timelines(scores[new], refined, labels[new], **shown)
figure.supxlabel("A simulated detector, on a video that the model has not seen", size="small")
figure.savefig(Path(__file__).with_name("before-and-after.png"), dpi=100)
