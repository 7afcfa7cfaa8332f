"""Gain in mAP of Refiner, the paper's methods and the rivals. Needs scikit-learn and lightgbm.

python accuracy.py FOLDER
"""

import argparse
from pathlib import Path

import numpy as np
import rivals
from protocol import OURS, GainTable, Half, Method, clipped_logit, print_row, with_both
from sklearn.linear_model import LogisticRegression

import cdmcf


def published(kind: type, labelled: bool) -> Method:
    def refine(train: Half, scores: np.ndarray, groups: np.ndarray) -> np.ndarray:
        model = kind().fit(None, train.labels if labelled else None, groups=train.groups)
        return model.transform(scores, groups=groups)

    return refine


METHODS = {
    "nothing": {
        "unsupervised CDMCF": published(cdmcf.CDMCF, False),
        "fixed filter": rivals.fixed_filter,
    },
    "labels": {
        "MCF": published(cdmcf.MCF, True),
        "CDMCF": published(cdmcf.CDMCF, True),
        "semantic diffusion": rivals.diffusion,
    },
    "both": {
        "tuned filter": rivals.tuned_filter,
        "LightGBM, one a concept": rivals.boosted_stacker,
        "logistic, one a concept": rivals.logistic_stacker,
        "LightGBM, shared": rivals.shared_stacker,
    },
}


def platt(train: Half, scores: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """A sigmoid of each concept's logit, or its smoothed rate if it has only one class."""
    seen, new = clipped_logit(train.scores), clipped_logit(scores)
    found = np.tile((train.labels.sum(axis=0) + 1) / (len(seen) + 2), (len(new), 1))
    for c in np.flatnonzero(train.labels.std(axis=0) > 0):
        model = LogisticRegression().fit(seen[:, [c]], train.labels[:, c])
        found[:, c] = model.predict_proba(new[:, [c]])[:, 1]
    return found


def log_loss(pairs: list[tuple[Half, Half]], method: Method) -> float:
    losses = []
    for train, test in pairs:
        p = method(train, test.scores, test.groups)
        losses.append(-np.log(np.where(test.labels, p, 1 - p)).mean())
    return float(np.mean(losses))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--no-rivals", action="store_true", help="they take several minutes")
    args = parser.parse_args()
    table = GainTable(args.folder, "Given", "Method")
    print_row("", "raw mAP", *(f"{raw:.3f}" for raw in table.raw), "")
    for given, others in METHODS.items():
        for name, method in (
            {"**Refiner**": OURS[given]} | ({} if args.no_rivals else others)
        ).items():
            table.add(method, given, name)
    for name, method in ("Refiner", with_both), ("Platt scaling", platt):
        print_row("log loss", name, *(f"{log_loss(pairs, method):.4f}" for pairs in table.sets), "")


if __name__ == "__main__":
    main()
