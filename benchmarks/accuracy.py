"""Refiner's gain in points of mAP, with each family of sets left out of its shipped coefficients.

python accuracy.py FOLDER [--shipped] [--known JSON]

Needs numba, scikit-learn and LightGBM. --known takes the rivals' mAP by set and name from a file.
"""

import argparse
import json
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import rivals
from adapting.recipes import WITH_LABELS, WITHOUT_LABELS, Schedule
from adapting.training import Trainer
from fit_coefficients import read_tables, training_sets
from protocol import (
    OURS,
    Half,
    data_sets,
    families,
    is_simulated,
    judge,
    mean_ap,
    print_heading,
    print_row,
    splits,
)

from cdmcf.models import refiner
from cdmcf.models.refiner import _adapting, _fitting

# For each amount of data, the best single one of the filters, HMMs and stackers that were tried.
RIVALS = {"nothing": "fixed_filter", "labels": "duration_filter", "both": "shared_stacker"}
DRAW = 0.5  # points by which a rival may be ahead, and still be level


@contextmanager
def using(without_labels: np.ndarray, with_labels: np.ndarray) -> Iterator[None]:
    def adapt(scores: Any, starts: Any, form: Any, labels: Any = None, **options: Any) -> Any:
        knows_runs = labels is not None and labels.ends[0] >= 0
        options["coefficients"] = with_labels if knows_runs else without_labels
        return _adapting.adapt(scores, starts, form, labels, **options)

    with patch.object(refiner, "adapt", adapt), patch.object(_fitting, "adapt", adapt):
        yield


def f1_at_half(test: Half, probabilities: np.ndarray) -> float:
    flagged = probabilities >= 0.5
    return 2 * np.sum(flagged & (test.labels > 0)) / (flagged.sum() + test.labels.sum())


def measure(path: Path, known: dict[str, float]) -> tuple[float, np.ndarray]:
    """The raw mAP and, for each amount of data, our gain, the rival's, and our change in F1."""
    pairs = list(splits(path))
    as_probabilities = [(a.as_probabilities(), b.as_probabilities()) for a, b in pairs]
    raw = mean_ap(pairs, lambda train, scores, groups: scores)
    raw_f1 = np.mean([f1_at_half(test, test.scores) for _, test in as_probabilities])
    found = []
    for method, name in zip(OURS.values(), RIVALS.values(), strict=True):
        results = [(test, method(train, test.scores, test.groups)) for train, test in pairs]
        ours, f1 = np.mean([(judge(*result), f1_at_half(*result)) for result in results], axis=0)
        rival = known.get(name) or mean_ap(as_probabilities, getattr(rivals, name))
        found.append((100 * (ours - raw), 100 * (rival - raw), f1 - raw_f1))
    return raw, np.array(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--shipped", action="store_true", help="leave nothing out")
    parser.add_argument("--known", type=Path)
    args = parser.parse_args()
    known = json.loads(args.known.read_text()) if args.known else {}
    paths = [path for path in data_sets(args.folder) if not is_simulated(path)]
    family_of = dict(zip((path.stem for path in paths), families(paths), strict=True))
    tables = [] if args.shipped else read_tables(training_sets(args.folder), seed=0)
    trainers = [Trainer(tables, recipe) for recipe in (WITHOUT_LABELS, WITH_LABELS) if tables]

    print_heading("Set", "Raw mAP", *(x for pair in RIVALS.items() for x in pair))
    rows, fitted = [], {}
    for path in paths:
        if (family := family_of[path.stem]) not in fitted:
            allowed = np.array([family_of.get(t.name) != family for t in tables])
            fitted[family] = [
                t.train(allowed, np.random.default_rng(0), Schedule()) for t in trainers
            ]
        with using(*fitted[family]) if trainers else nullcontext():
            raw, found = measure(path, known.get(path.stem, {}))
        rows.append(found)
        print_row(path.stem, f"{raw:.3f}", *(f"{gain:+z.1f}" for gain in found[:, :2].ravel()))
    for given, (ours, rival, f1) in zip(RIVALS, np.transpose(rows, (1, 2, 0)), strict=True):
        print(
            f"{given}: {ours.mean():+.2f} against {rival.mean():+.2f} "
            f"({ours.mean() / rival.mean():.2f}x), level on {np.sum(ours > rival - DRAW)} of "
            f"{len(paths)}, worst {ours.min():+.1f}; F1 at 0.5 {f1.mean():+.3f}, worst "
            f"{f1.min():+.3f} ({paths[f1.argmin()].stem}), {np.sum(f1 < -0.02)} below -0.02"
        )


if __name__ == "__main__":
    main()
