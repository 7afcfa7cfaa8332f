"""How a refiner is scored: fit on one half of a set, refine the other, then swap.

A set is NAME.npz with `scores` and `labels` (steps x concepts), `groups` (each step's video, in
time order), `half` (0 or 1) and, if the scores are logits, `scale`. NAME.labels.npz has only
`labels` and `groups`. Sets whose names differ only after "__", or by a last word, are a family.
"""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

import cdmcf

MIN_POSITIVES = 5


class Half(NamedTuple):
    scores: np.ndarray  # steps x concepts
    labels: np.ndarray  # steps x concepts, 0 or 1
    groups: np.ndarray  # video of each step; rows contiguous and in time order
    scale: str = "probability"

    def take(self, rows: np.ndarray | slice) -> Half:
        scores = None if self.scores is None else self.scores[rows]
        return Half(scores, self.labels[rows], self.groups[rows], self.scale)

    def as_probabilities(self) -> Half:
        if self.scale == "probability":
            return self
        return self._replace(scores=expit(self.scores.astype(float)), scale="probability")


# (training half, scores to refine, their groups) -> refined scores
type Method = Callable[[Half, np.ndarray, np.ndarray], np.ndarray]


def data_sets(folder: Path) -> list[Path]:
    """The sets that have scores; those whose scores are simulated come last."""
    paths = (path for path in folder.glob("*.npz") if ".labels" not in path.name)
    return sorted(paths, key=lambda path: (is_simulated(path), path.name))


def is_simulated(path: Path) -> bool:
    return path.stem.endswith("_sim")


def families(paths: list[Path]) -> list[str]:
    """Each set's family."""
    names = [path.stem.split("__")[0] for path in paths]
    return [stem if (stem := name.rsplit("_", 1)[0]) in names else name for name in names]


def splits(path: Path) -> Iterator[tuple[Half, Half]]:
    data = np.load(path)
    whole = Half(*(data[k] for k in Half._fields[:3]), str(data.get("scale", "probability")))
    a, b = (whole.take(data["half"] == side) for side in (0, 1))
    yield a, b
    yield b, a


def clipped_logit(scores: np.ndarray, least: float = 1e-6) -> np.ndarray:
    return logit(scores.astype(float).clip(least, 1 - least))


def average_precisions(labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """AP of each column, equal scores forming one threshold; 0 without positives."""
    out = np.zeros(labels.shape[1])
    for i in np.flatnonzero(labels.any(axis=0)):
        order = np.argsort(-scores[:, i])
        ranked = scores[order, i]
        ends = np.flatnonzero(np.r_[ranked[1:] != ranked[:-1], True])
        hits = np.cumsum(labels[order, i], dtype=np.int64)[ends]
        out[i] = (np.diff(hits, prepend=0) * hits / (ends + 1)).sum() / hits[-1]
    return out


def judge(test: Half, scores: np.ndarray) -> float:
    """Macro AP over the concepts with enough positives."""
    if not np.isfinite(scores).all():
        raise ValueError("a score is not finite")
    judged = test.labels.sum(axis=0) >= MIN_POSITIVES
    return float(average_precisions(test.labels, scores)[judged].mean())


def mean_ap(pairs: Iterable[tuple[Half, Half]], method: Method) -> float:
    return float(
        np.mean([judge(test, method(train, test.scores, test.groups)) for train, test in pairs])
    )


def with_nothing(train: Half, scores: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return cdmcf.refine(scores, groups=groups, scale=train.scale)


def with_labels(train: Half, scores: np.ndarray, groups: np.ndarray) -> np.ndarray:
    model = cdmcf.Refiner(scale=train.scale).fit(None, train.labels, groups=train.groups)
    return model.transform(scores, groups=groups)


def with_both(train: Half, scores: np.ndarray, groups: np.ndarray) -> np.ndarray:
    model = cdmcf.Refiner(scale=train.scale).fit(train.scores, train.labels, groups=train.groups)
    return model.transform(scores, groups=groups)


OURS = {"nothing": with_nothing, "labels": with_labels, "both": with_both}


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def print_heading(*titles: str) -> None:
    print_row(*titles)
    print_row(*["---"] * len(titles))
