"""Made-up data of the TRECVID 2005 set's size, for timing only: it says nothing of accuracy."""

import numpy as np
from protocol import Half
from scipy.signal import lfilter
from scipy.special import expit, logit
from scipy.stats import norm

FACTORS = 40


def make(
    shots: int = 43_907, concepts: int = 374, videos: int = 137, seed: int = 0, world: int = 0
) -> Half:
    """Zipf-distributed concepts driven by shared, slowly moving factors.

    `world` fixes the relations between concepts; `seed` draws the shots.
    """
    laws, rng = np.random.default_rng([world, 1]), np.random.default_rng([seed, 2])

    def drift(columns: int, memory: float) -> np.ndarray:
        noise = rng.standard_normal((shots, columns))
        return lfilter([np.sqrt(1 - memory**2)], [1, -memory], noise, axis=0)

    loading = laws.standard_normal((FACTORS, concepts)) * (laws.random((FACTORS, concepts)) < 0.06)
    loading[laws.integers(FACTORS, size=concepts), np.arange(concepts)] += 1.5
    loading *= np.sqrt(0.75) / np.linalg.norm(loading, axis=0)
    prior = np.minimum(0.5, 2.07 / np.arange(1, concepts + 1))
    labels = drift(FACTORS, 0.85) @ loading + 0.5 * drift(concepts, 0.3) > norm.isf(prior)

    skill = laws.uniform(1.2, 2.6, concepts)
    margin = skill * labels + drift(concepts, 0.3)
    scores = expit(skill * margin - skill**2 / 2 + logit(prior))
    groups = np.arange(shots) * videos // shots
    return Half(scores.astype(np.float32), labels.astype(np.uint8), groups.astype(np.int32))


def frame(values: np.ndarray, videos: np.ndarray):
    """`values` by video and step. Videos are named so that an index keeps these rows' order."""
    import pandas as pd  # at the top, it would add to the peak that memory.py measures

    videos = pd.Series(videos).map("{:07}".format)
    keys = pd.DataFrame({"video": videos, "step": videos.groupby(videos).cumcount()})
    names = [f"c{number}" for number in range(values.shape[1])]
    return pd.DataFrame(values, pd.MultiIndex.from_frame(keys), names, copy=False)
