"""Gain in mAP of Refiner when its input is unlike what it was tuned on. Seeded.

python robustness.py FOLDER [SET ...]
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from protocol import OURS, Half, clipped_logit, data_sets, judge, print_heading, print_row, splits
from scipy.signal import lfilter
from scipy.special import expit, logit

import cdmcf

Rng = np.random.Generator
Pair = tuple[Half, Half]
MOST_STEPS = 60_000


def drifting(
    half: Half,
    rng: Rng,
    separation: float,
    mix: Sequence[float] = (1 / 3, 1 / 3, 1 / 3),
    memory: float = 0.9,
) -> np.ndarray:
    """A `mix` of white noise, slow drift, and an error for the whole video.

    Positives lie `separation` standard deviations of that noise above negatives.
    """
    white, slow = rng.standard_normal((2, *half.labels.shape))
    videos = np.unique(half.groups, return_inverse=True)[1]
    level = rng.standard_normal((videos.max() + 1, half.labels.shape[1]))[videos]
    drift = lfilter([np.sqrt(1 - memory**2)], [1, -memory], slow, axis=0)
    noise = np.tensordot(np.sqrt(mix), [white, drift, level], 1)
    prior = logit(half.labels.mean(axis=0).clip(1e-4, 0.5))
    return expit(2 * (separation * (half.labels - 0.5) + noise) + prior)


def at_precision(half: Half, rng: Rng, target: float) -> np.ndarray:
    return cdmcf.simulate.detector_scores(half.labels, target, rng)


def saturating(half: Half, rng: Rng) -> np.ndarray:
    """Rounded to two decimals, so that some scores are 0 or 1, and then lowered."""
    return expit(clipped_logit(drifting(half, rng, 4).round(2)) - 6)


Detector = Callable[[Half, Rng], np.ndarray]

# These replace the detectors of the sets that have scores.
CHANGED_DETECTORS: dict[str, Detector] = {
    "0.1 or 0.9, with noise": lambda h, r: r.normal(0.1 + 0.8 * h.labels, 0.15).clip(0, 1),
    "0.3 or 0.7, with noise": lambda h, r: r.normal(0.3 + 0.4 * h.labels, 0.08).clip(0, 1),
    "logits 5 apart, with noise": lambda h, r: expit(r.normal(5 * h.labels - 2.5)),
    "half the label, half the score": lambda h, r: (h.labels + h.scores) / 2,
    "0.4 of the label, 0.6 of the score": lambda h, r: (2 * h.labels + 3 * h.scores) / 5,
    "the logit moved 3 toward the label": lambda h, r: expit(
        clipped_logit(h.scores, 1e-4) + 6.0 * h.labels - 3
    ),
    "every logit lowered by 6": lambda h, r: expit(clipped_logit(h.scores) - 6),
    "every logit lowered by 16": lambda h, r: expit(clipped_logit(h.scores) - 16),
    "simulated at AP 0.98": partial(at_precision, target=0.98),
}
# And these are for the sets that have only labels.
SIMULATED_DETECTORS: dict[str, Detector] = {
    **{f"simulated at AP {ap}": partial(at_precision, target=ap) for ap in (0.15, 0.4, 0.8)},
    **{f"drifting noise, {gap} apart": partial(drifting, separation=gap) for gap in (2, 3, 4, 5)},
    "drifting noise, rounded and lowered": saturating,
}


def tenth(train: Half, rng: Rng) -> Half:
    videos = np.unique(train.groups)
    kept = np.isin(train.groups, rng.choice(videos, -(-len(videos) // 10), replace=False))
    return train.take(kept)


def unrelated(train: Half, other: Half, rng: Rng) -> Half:
    rows = np.arange(len(train.labels)) % len(other.labels)
    columns = np.resize(rng.permutation(other.labels.shape[1]), train.labels.shape[1])
    return train._replace(labels=other.labels[rows][:, columns])


def halves(whole: Half) -> Pair:
    odd = np.unique(whole.groups, return_inverse=True)[1] % 2 == 1
    return whole.take(odd), whole.take(~odd)


def cases(folder: Path, names: list[str], rng: Rng) -> Iterator[tuple[str, dict[str, Pair]]]:
    paths = [path for path in data_sets(folder) if not names or path.stem in names]
    real = {path.stem: tuple(h.as_probabilities() for h in next(splits(path))) for path in paths}
    unscored = {}
    for path in sorted(folder.glob("*.labels.npz")):
        data, name = np.load(path), path.name.removesuffix(".labels.npz")
        unscored[name] = Half(None, data["labels"][:MOST_STEPS], data["groups"][:MOST_STEPS])

    def trained_on(change: Callable[[Half], Half]) -> dict[str, Pair]:
        return {name: (change(train), test) for name, (train, test) in real.items()}

    yield "a tenth of the training videos", trained_on(lambda train: tenth(train, rng))
    yield "shuffled labels", trained_on(lambda t: t._replace(labels=rng.permutation(t.labels)))
    for name, other in unscored.items():
        yield f"{name} as the labels", trained_on(lambda t, other=other: unrelated(t, other, rng))
    for title, make in CHANGED_DETECTORS.items():
        yield (
            title,
            {
                name: tuple(half._replace(scores=make(half, rng)) for half in pair)
                for name, pair in real.items()
            },
        )
    for title, simulate in SIMULATED_DETECTORS.items():
        yield (
            title,
            {
                name: halves(half._replace(scores=simulate(half, rng)))
                for name, half in unscored.items()
            },
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("sets", nargs="*", help="their names; by default all")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    print("The worst set's gain in percent, given:\n")
    print_heading("Case", *OURS)
    for title, pairs in cases(args.folder, args.sets, np.random.default_rng(args.seed)):
        raw = {name: judge(test, test.scores) for name, (_, test) in pairs.items()}
        cells = []
        for method in OURS.values():
            gain, name = min(
                (
                    100 * (judge(test, method(train, test.scores, test.groups)) / raw[name] - 1),
                    name,
                )
                for name, (train, test) in pairs.items()
            )
            cells.append(f"{gain:+z.1f}" + (f" ({name})" if gain < -0.5 else ""))
        print_row(title, *cells)


if __name__ == "__main__":
    main()
