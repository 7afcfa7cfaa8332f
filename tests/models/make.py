"""Saves a small model of each kind that this folder lacks, with its expected output.

Later releases must open the models that are here, so none is ever written again. Beside NAME.cdmcf,
NAME.txt starts with its steps, its concepts and whether the model adapts. Each row then holds a
video, the scores, and the refined scores.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import logit

from cdmcf import MCF, Refiner, simulate
from cdmcf.models.loading import ESTIMATORS

FOLDER = Path(__file__).parent
NAMES = ["car", "road", "sky", "café", "dog"]
LENGTHS = [1, 70, 9]  # a lone step, and a video longer than any kernel's block


def cases():
    """Each name, with a fitted estimator and the scores to try it on."""
    labels, groups = simulate.concept_labels(12, 80, len(NAMES), random_state=0)
    probabilities = simulate.detector_scores(labels, average_precision=0.6, random_state=0)
    logits = logit(probabilities)
    named_scores, named_labels = (pd.DataFrame(t, columns=NAMES) for t in (probabilities, labels))
    average = MCF(combine="average", pruning="bottom-up")
    yield "mcf-normalised", average.fit(probabilities, labels, groups=groups), probabilities
    yield "refiner-2", Refiner().fit(named_scores, named_labels, groups=groups), probabilities
    yield "refiner-2-scores", Refiner(scale="logit").fit(logits, groups=groups), logits
    yield "refiner-2-labels", Refiner().fit(None, named_labels, groups=groups), probabilities
    classes = np.arange(len(labels)) // 9 % len(NAMES)
    noisy = np.random.default_rng(0).normal(2 * np.eye(len(NAMES))[classes])
    live = Refiner(scale="logit", delay=3).fit(noisy, classes, groups=groups)
    yield "refiner-2-live-classes", live, noisy
    for name, kind in ESTIMATORS.items():
        stem = name.lower()
        yield stem, kind().fit(named_scores, named_labels, groups=groups), probabilities
        on_logits = kind(scale="logit").fit(logits, labels, groups=groups)
        if on_logits._model.adapts:
            on_logits.adapt(logits, groups=groups)
        yield f"{stem}-logit", on_logits, logits
        if kind is not MCF:
            yield f"{stem}-unlabelled", kind().fit(probabilities, groups=groups), probabilities
            adapted = kind().fit(named_scores, groups=groups).adapt(named_scores, groups=groups)
            yield f"{stem}-unlabelled-adapted", adapted, probabilities


def save(path, estimator, source):
    videos = np.repeat(np.arange(len(LENGTHS)), LENGTHS)
    scores = source[: len(videos)].round(4)
    scores[[0, 1, 30, 31, 79], [0, 1, 2, 2, 4]] = np.nan
    rows = np.column_stack((videos, scores, estimator.transform(scores, groups=videos)))
    header = f"{len(scores)} {len(NAMES)} {estimator._model.adapts:d}"
    np.savetxt(path.with_suffix(".txt"), rows, "%.6g", header=header)
    estimator.save(path)


if __name__ == "__main__":
    for name, estimator, source in cases():
        if not (path := FOLDER / f"{name}.cdmcf").exists():
            save(path, estimator, source)
            print("saved", path.name)
