import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

import cdmcf
from cdmcf._core import parallel

# If the package under test was built in place, child processes must find it too.
if (ROOT := Path(__file__).resolve().parents[1]) == Path(cdmcf.__file__).resolve().parents[1]:
    os.environ["PYTHONPATH"] = str(ROOT)

os.environ["MPLBACKEND"] = "Agg"  # or pyplot would open windows

# scikit-learn has no wheels for musl. Some examples in the docs use it too.
if not find_spec("sklearn"):
    collect_ignore_glob = ["test_doc*.py"]
    collect_ignore = [
        path for path in ROOT.glob("tests/**/test_*.py") if b"sklearn" in path.read_bytes()
    ]

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX")


class World(NamedTuple):
    scores: np.ndarray
    labels: np.ndarray
    groups: np.ndarray

    def frame(self, values, seconds=None):
        steps = pd.Series(self.groups).groupby(self.groups).cumcount().to_numpy()
        times = {"start": steps * seconds, "end": (steps + 1) * seconds} if seconds else {}
        ids = {"video": [f"v{video}" for video in self.groups]} | (times or {"step": steps})
        names = ["car", "road", "sky", *(f"c{k}" for k in range(3, values.shape[1]))]
        return pd.DataFrame(values, pd.MultiIndex.from_frame(pd.DataFrame(ids)), names)


def make_world(n_videos=30, n_steps=60, n_concepts=6, seed=0, average_precision=0.5):
    labels, groups = cdmcf.simulate.concept_labels(n_videos, n_steps, n_concepts, seed)
    return World(cdmcf.simulate.detector_scores(labels, average_precision, seed), labels, groups)


def noisy_world(seed, separation=1.5, n_videos=40, n_concepts=20):
    """A badly calibrated detector with Gaussian noise on its logit."""
    labels, groups = cdmcf.simulate.concept_labels(n_videos, 60, n_concepts, seed)
    margins = np.random.default_rng(seed).normal(separation * (labels - 0.5))
    return World(expit(2 * margins - 1), labels, groups)


def one_class_world(seed, separation=1.5, n_videos=20, n_classes=5, run=8):
    """A softmax detector of classes that come in a cycle."""
    rng = np.random.default_rng(seed)
    classes = np.cumsum(rng.random(60 * n_videos) < 1 / run) % n_classes
    labels = np.eye(n_classes, dtype=np.int8)[classes]
    scores = softmax(separation * rng.normal(separation * labels), axis=1)
    return World(scores, labels, np.arange(len(classes)) // 60)


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def threads_for_any_job(monkeypatch):
    monkeypatch.setattr(parallel, "SMALL_JOB_CELLS", 0)


@pytest.fixture(scope="session")
def world():
    return make_world()


@pytest.fixture(scope="session")
def other_world():
    return make_world(seed=1)


@pytest.fixture(scope="session")
def large_world():
    """Large enough to be shared among threads."""
    return make_world(100, 100, 70, seed=2)


@pytest.fixture(params=["portable", "avx2", "avx512", "neon"])
def isa(request, monkeypatch):
    monkeypatch.setenv("CDMCF_ISA", request.param)
    try:
        return cdmcf.instruction_set()
    except ValueError:
        pytest.skip(f"this CPU has no {request.param}")


@pytest.fixture
def colour_model(monkeypatch):
    """In place of the image-text model: red, green, blue, and a bias that white frames have most.

    Returns the number of images that it has been given, as a list to sum.
    """
    seen = []

    def embed_images(_, images):
        seen.append(len(images))
        means = np.array([np.asarray(image).mean(axis=(0, 1)) for image in images]) / 255
        grey = means.min(axis=1, keepdims=True)
        vectors = np.hstack([means - grey, grey + 0.1])
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def embed_texts(_, texts):
        colours = [[name in text for name in ("red", "green", "blue")] for text in texts]
        return np.hstack([12.0 * np.array(colours), np.full((len(texts), 1), 30.0)])

    monkeypatch.setattr(cdmcf.search.ZeroShotScorer, "embed_images", embed_images)
    monkeypatch.setattr(cdmcf.search.ZeroShotScorer, "embed_texts", embed_texts)
    return seen
