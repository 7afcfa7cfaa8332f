"""Made-up tables of many shapes, and the models and files that jobs start from."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.ndimage import maximum_filter1d
from scipy.special import expit

import cdmcf


class Shape(NamedTuple):
    videos: int
    steps: int
    concepts: int
    grows: str  # which of those three
    dense: bool = False


SHAPES = {
    "clip": Shape(1, 12, 10, "steps"),
    "clips": Shape(100_000, 4, 5, "videos"),
    "long": Shape(1, 100_000, 10, "steps"),
    "rows": Shape(100_000, 1, 10, "videos"),
    "374": Shape(30, 100, 374, "videos"),
    "500": Shape(20, 100, 500, "concepts"),
    "5000": Shape(10, 40, 5000, "videos"),
    "dense": Shape(200, 100, 50, "videos", dense=True),
}
LEAST_TRAINING_STEPS = 400


class Sample:
    """One shape at one size. All else is made when it is first asked for."""

    def __init__(self, shape, size, folder):
        self._base = shape
        self.shape = shape = shape._replace(**{shape.grows: size * getattr(shape, shape.grows)})
        self.folder, rng = folder, np.random.default_rng(0)
        labels, self.groups = cdmcf.simulate.concept_labels(*shape[:3], rng)
        self.labels = maximum_filter1d(labels, 5, axis=1) if shape.dense else labels
        noise = rng.standard_normal(labels.shape, np.float32)
        self.scores = expit(2 * self.labels + noise - 3)
        self.names = [f"c{number}" for number in range(shape.concepts)]
        self.steps = np.tile(np.arange(shape.steps), shape.videos)
        self._models = {}

    @cached_property
    def videos(self):
        return pd.Index([f"v{number}" for number in range(self.shape.videos)]).take(self.groups)

    @cached_property
    def index(self):
        return pd.MultiIndex.from_arrays([self.videos, self.steps], names=["video", "step"])

    @cached_property
    def frame(self):
        return pd.DataFrame(self.scores, self.index, self.names)

    @cached_property
    def label_frame(self):
        return pd.DataFrame(self.labels, self.index, self.names)

    @cached_property
    def refined(self):
        return self.model("Refiner").transform(self.frame)

    @cached_property
    def live_model(self):
        return cdmcf.Refiner(delay=8, n_jobs=1).fit(self.frame.iloc[:2000])

    def model(self, name):
        """Fitted to the smaller size, so that only the job grows; to forty clips for one."""
        if name not in self._models:
            shape = self.shape if self._base.grows == "concepts" else self._base
            size = 40 if shape.videos * shape.steps < LEAST_TRAINING_STEPS else 1
            known = Sample(shape._replace(grows="videos"), size, self.folder)
            scores = known.frame if name == "Refiner" else None
            self._models[name] = getattr(cdmcf, name)(n_jobs=1).fit(scores, known.label_frame)
        return self._models[name]

    def file(self, name, write):
        """The path of the file that `write(path)` makes."""
        if not (path := self.folder / name).exists():
            write(path)
        return path

    def scores_file(self, suffix="parquet"):
        return self.file(f"scores.{suffix}", lambda path: cdmcf.write_scores(self.frame, path))

    def labels_file(self):
        return self.file("labels.parquet", lambda path: cdmcf.write_scores(self.label_frame, path))

    def model_file(self):
        return self.file("model.cdmcf", self.model("Refiner").save)
