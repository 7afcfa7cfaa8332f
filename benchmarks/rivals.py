"""What users write today in place of cdmcf. Needs scipy, scikit-learn and lightgbm."""

from collections.abc import Callable

import numpy as np
from lightgbm import LGBMClassifier
from protocol import Half
from scipy.ndimage import gaussian_filter1d, median_filter

BOOSTING = {
    "n_estimators": 100, "learning_rate": 0.05, "num_leaves": 15, "min_child_samples": 30,
    "colsample_bytree": 0.5, "max_bin": 63, "reg_lambda": 5, "n_jobs": 1, "verbose": -1,
}  # fmt: skip


def _per_video(x: np.ndarray, groups: np.ndarray, f: Callable) -> np.ndarray:
    videos = np.split(x, np.flatnonzero(np.diff(groups)) + 1)
    return np.concatenate([np.broadcast_to(f(v), v.shape) for v in videos])


def _filters(scores: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """steps x concepts x filters; the first filter is the score itself."""
    fs: list[Callable] = [lambda v: v]
    if len(np.unique(groups)) < len(groups):
        fs += [
            lambda v, s=s: gaussian_filter1d(v, s, axis=0, mode="nearest")
            for s in (1, 2, 4, 8, 16, 48)
        ]
        fs += [lambda v, s=s: median_filter(v, (s, 1), mode="nearest") for s in (3, 7, 15)]
        fs += [lambda v: v.mean(axis=0), lambda v: v.max(axis=0)]
    return np.stack([_per_video(scores, groups, f) for f in fs], axis=-1)


def fixed_filter(train: Half, scores: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """No labels: half the score, half its Gaussian blur over two steps."""
    blur = _per_video(scores, groups, lambda v: gaussian_filter1d(v, 2, axis=0, mode="nearest"))
    return (scores + blur) / 2


def duration_filter(train: Half, scores: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Labels only: a blur of a sixth of each concept's mean run."""
    within = np.r_[False, train.groups[1:] == train.groups[:-1]][:, None]
    runs = (train.labels > np.roll(train.labels, 1, axis=0) * within).sum(axis=0)
    widths = (train.labels.sum(axis=0) / runs.clip(1) / 6).clip(0.01, 48)
    blurs = (
        _per_video(x, groups, lambda v, w=w: gaussian_filter1d(v, w, mode="nearest"))
        for x, w in zip(scores.T, widths, strict=True)
    )
    return 0.2 * scores + 0.8 * np.transpose(list(blurs))


def shared_stacker(train: Half, scores: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """One boosted model for all concepts, as in the winning BirdCLEF 2021 entry."""

    def rows(s: np.ndarray, g: np.ndarray) -> np.ndarray:
        extra = np.broadcast_arrays(
            s.max(1, keepdims=True), s.mean(1, keepdims=True), train.labels.mean(0)
        )
        table = np.concatenate([_filters(s, g), np.stack(extra, axis=-1)], axis=-1)
        return table.reshape(s.size, -1)

    pick = np.random.default_rng(0).permutation(train.scores.size)[:600_000]
    model = LGBMClassifier(**BOOSTING).fit(
        rows(train.scores, train.groups)[pick], train.labels.ravel()[pick]
    )
    return model.predict_proba(rows(scores, groups))[:, 1].reshape(scores.shape)
