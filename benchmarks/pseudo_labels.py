"""Precision and recall of the three pseudo-label rules on simulated detectors (section 5.4.2).

python pseudo_labels.py [LABELS.npz]
"""

import argparse

import numpy as np
import workload

import cdmcf


def quality(labels: np.ndarray, guesses: np.ndarray) -> tuple[float, float, float]:
    """Mean precision, recall and F1. Precision is over the concepts that got a positive."""
    hits, guessed, present = ((x > 0).sum(axis=0) for x in (labels * guesses, guesses, labels))
    precision = hits[guessed > 0] / guessed[guessed > 0]
    return precision.mean(), (hits / present).mean(), (2 * hits / (guessed + present)).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", nargs="?", help="by default, made-up labels")
    path = parser.parse_args().labels
    labels = np.load(path)["labels"] if path else workload.make().labels
    labels = labels[:, labels.any(axis=0)]
    k = round(labels.sum(axis=0).mean())
    rules = {"discriminant": {}, "naive": {}, "top-k": {"k": k}}
    print(f"Precision / recall / F1; k = {k}, the mean number of positives\n")
    print("| Detector's AP |", " | ".join(rules), "|\n| --- | --- | --- | --- |")
    for target in (0.1, 0.3, 0.5, 0.7):
        scores = cdmcf.simulate.detector_scores(labels, target, random_state=0)
        guesses = (cdmcf.pseudo_labels(scores, rule=rule, **more) for rule, more in rules.items())
        cells = (" / ".join(f"{x:.2f}" for x in quality(labels, guess)) for guess in guesses)
        print(f"| {target} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
