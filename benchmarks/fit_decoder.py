"""Fits the numbers that the decoder ships with, and judges them on sets that were left out.

    python benchmarks/fit_decoder.py FOLDER            # event F1, each family of sets left out
    python benchmarks/fit_decoder.py FOLDER --write    # fits all sets, and rewrites fitted.h

Sets and families are those of protocol.py. Twelve small simulated sets, from a fixed seed, join
every fit.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
from protocol import Half, data_sets, families, is_simulated, splits
from scipy.special import expit

import cdmcf
from cdmcf._core import native
from cdmcf._core.model_file import Model
from cdmcf.data.timelines import from_groups
from cdmcf.models import decoder
from cdmcf.models.decoder import _decoding, _regression
from cdmcf.models.decoder._section import Decoder
from cdmcf.models.decoder._truth import Truth

HEADER = Path(__file__).parent.parent / "csrc/src/decoder/fitted.h"
MIN_EVENTS = 5
ROWS_A_HALF, WEIGHT_A_HALF = 2000, 1000
SIMULATED_LENGTHS, SIMULATED_WEIGHT = (4, 15, 60, 200), 0.6
L2, L2_OF_SLOPES = 30.0, 150.0
FARTHEST, LEAST_AUTOCORRELATION = 2.5, 0.1  # as in csrc/src/decoder/defaults.c
# Places among the weights, which start with the bias. docs/model-file.md lists the features.
LOG_LENGTH, INVERSE_LENGTH, Z, SURPRISE, MEAN_LOGIT, CONTRAST, FIRMNESS = 1, 2, 3, 4, 9, 23, 25
VARYING = (0, LOG_LENGTH, INVERSE_LENGTH, MEAN_LOGIT, CONTRAST, FIRMNESS)  # with the statistics


@dataclass
class Numbers:
    means: np.ndarray
    spreads: np.ndarray
    log_length: np.ndarray
    given_scores: np.ndarray
    given_lengths: np.ndarray

    def lines(self, statistics: np.ndarray) -> np.ndarray:
        standard = ((statistics[:, :-1] - self.means) / self.spreads).clip(-FARTHEST, FARTHEST)
        return _regression.with_ones(standard)


class EventHalf:
    """One half of a set, with a sample of its candidate events."""

    def __init__(self, half: Half) -> None:
        scores = self.scores = half.as_probabilities().scores.astype(np.float32)
        self.labels, groups = half.labels.astype(np.int8), half.groups
        self.starts = from_groups(groups, len(groups)).starts
        self.truth = Truth(self.labels, self.starts)
        self.judged = self.truth.counts >= MIN_EVENTS
        self.statistics = np.empty((scores.shape[1], native.SCORE_STATISTICS + 1))
        native.score_statistics(self.scores, self.starts, 0, self.statistics, native.Run(0))
        self.model = cdmcf.Refiner().fit(self.scores, groups=groups)._model
        self.is_exclusive = cdmcf.Refiner().fit(None, self.labels, groups=groups).exclusive_

    def sample_candidates(self, weight: float = 1) -> None:
        model = decoder.from_labels(self.model, self.labels, self.starts)
        self.log_lengths = Decoder.of(model).rules["log_length"]
        candidates, features = _decoding.find_candidates(model, self.scores, None, self.starts)
        runs = _decoding.runs_of(candidates)
        usable = np.flatnonzero(self.judged[runs.column])
        columns, found = runs.column[usable], self.truth.worth(runs.take(usable), "overlap", 0)
        shares = (8 * np.bincount(columns)[columns] * self.truth.counts[columns]) ** -0.5
        self.weight, weights = weight, weight * WEIGHT_A_HALF * shares / self.judged.sum()
        kept, self.weights = _regression.thinned(found, weights, ROWS_A_HALF)
        self.rows = _regression.with_ones(features[usable[kept]])
        self.found, self.columns = found[kept], columns[kept]

    def f1(self, model: Model) -> float:
        events, width = decoder.decode(model, self.scores, self.starts, 1)[0], model.width
        right = np.bincount(events.column, self.truth.finds(events, "overlap", 0), width)
        total = np.bincount(events.column, minlength=width) + self.truth.counts
        return 200 * np.mean(right[self.judged] / total[self.judged])


def regress(rows: np.ndarray, halves: list[EventHalf], l2: np.ndarray | float) -> np.ndarray:
    found = np.concatenate([half.found for half in halves])
    weights = np.concatenate([half.weights for half in halves])
    penalties = l2 * (rows.var(axis=0) + 1e-3)
    return _regression.fit_logistic(rows, found, weights, np.zeros(rows.shape[1]), penalties)


def fit(halves: list[EventHalf]) -> Numbers:
    statistics = np.concatenate([half.statistics[half.judged] for half in halves])
    shares = np.concatenate([np.full(h.judged.sum(), h.weight / h.judged.sum()) for h in halves])
    means = np.average(statistics[:, :-1], 0, shares)
    spreads = np.sqrt(np.average((statistics[:, :-1] - means) ** 2, 0, shares))
    rows = np.concatenate([half.rows for half in halves])
    numbers = Numbers(means, spreads, np.empty(0), np.empty(0), regress(rows, halves, L2))

    lines = numbers.lines(statistics)
    lengths = np.concatenate([half.log_lengths[half.judged] for half in halves])
    ridge = np.diag([0.0] + [1.0] * len(means))
    numbers.log_length = np.linalg.solve(
        (lines.T * shares) @ lines + ridge, (lines.T * shares) @ lengths
    )

    lines = numbers.lines(np.concatenate([half.statistics[half.columns] for half in halves]))
    z = rows[:, LOG_LENGTH] - (lines @ numbers.log_length).clip(0)
    rows[:, Z], rows[:, SURPRISE] = z, np.log1p(z * z / 4)
    centre = np.append(0, rows.mean(axis=0)[1:])[list(VARYING)]
    slopes = ((rows[:, VARYING] - centre)[:, :, None] * lines[:, None, 1:]).reshape(len(rows), -1)
    l2 = np.repeat([L2, L2_OF_SLOPES], [rows.shape[1], slopes.shape[1]])
    fitted = regress(np.hstack((rows, slopes)), halves, l2)
    table = numbers.given_scores = np.zeros((rows.shape[1], lines.shape[1]))
    table[:, 0] = fitted[: rows.shape[1]]
    table[VARYING, 1:] = fitted[rows.shape[1] :].reshape(len(VARYING), -1)
    table[0, 1:] -= centre @ table[VARYING, 1:]
    return numbers


def given_nothing(numbers: Numbers, test: EventHalf) -> Model:
    """The decoder that C sets, had it shipped with `numbers`."""
    section, lines = Decoder.of(test.model), numbers.lines(test.statistics)
    rules, lasts = section.rules, test.statistics[:, -1] >= LEAST_AUTOCORRELATION
    rules["log_length"][lasts] = (lines @ numbers.log_length).clip(0)[lasts]
    rules["leaving"] = rules["log_length"]
    rules["weights"][lasts] = (lines @ numbers.given_scores.T)[lasts]
    shift = Decoder.of(test.model).rules["log_length"].mean() - rules["log_length"].mean()
    section.settings["power"] *= np.exp(shift / 2)
    return section.put_in(test.model)


def given_labels(numbers: Numbers, train: EventHalf, test: EventHalf) -> Model:
    model = test.model.with_exclusive(train.is_exclusive)
    model = decoder.from_labels(model, train.labels, train.starts)
    section = Decoder.of(model)
    section.rules["weights"][section.rules["cut_step"] > 0] = numbers.given_lengths
    return section.put_in(model)


def given_a_cut(test: EventHalf) -> Model:
    section, width = Decoder.of(test.model), test.model.width
    section.settings["tiles"] = 0
    section.cut_plainly(np.ones(width, bool), np.full(width, 0.5))
    return section.put_in(test.model)


def read_sets(folder: Path) -> Iterator[tuple[Path, list[EventHalf]]]:
    """The real sets that have a time axis and enough events."""
    for path in data_sets(folder):
        pair = next(splits(path))
        groups = np.concatenate([half.groups for half in pair])
        if is_simulated(path) or len(groups) < 3.1 * len(np.unique(groups)):
            continue
        halves = [EventHalf(half) for half in pair]
        if all(half.judged.any() for half in halves):
            for half in halves:
                half.sample_candidates()
            yield path, halves


def simulated_sets(seed: int) -> Iterator[tuple[str, list[EventHalf]]]:
    """Detectors that are right but for noise, whose events must not be cut into pieces."""
    rng = np.random.default_rng(seed)
    for length, noise in product(SIMULATED_LENGTHS, ("added", "flips", "logit")):
        n_steps, width = 120 * max(length, 30), 8
        labels, scores = np.zeros((n_steps, width), np.int8), np.empty((n_steps, width))
        for column in range(width):
            spans = rng.lognormal(np.log(length), rng.uniform(0.3, 1), (n_steps, 2))
            spans = np.ceil(spans * [rng.uniform(1.5, 6), 1]).astype(int).ravel()
            spans = spans[: np.cumsum(spans).searchsorted(n_steps) + 1]
            truth = labels[:, column] = (np.arange(len(spans)) % 2).repeat(spans)[:n_steps]
            level, jitter = rng.uniform(0.6, 0.95), rng.standard_normal(n_steps)
            if noise == "logit":
                scores[:, column] = expit((2 * truth - 1) * 6 * (level - 0.5) + 1.5 * jitter)
                continue
            shown = truth ^ (rng.random(n_steps) < 0.04 * (noise == "flips"))
            spread = rng.uniform(0, 0.25 if noise == "added" else 0.06)
            scores[:, column] = (np.where(shown, level, 1 - level) + spread * jitter).clip(0, 1)
        groups = np.arange(n_steps) * 12 // n_steps
        whole = Half(scores, labels, groups)
        halves = [EventHalf(whole.take(groups % 2 == side)) for side in (0, 1)]
        for half in halves:
            half.sample_candidates(SIMULATED_WEIGHT)
        yield f"simulated__{noise}_{length}", halves


def judge(sets: dict[Path, list[EventHalf]], simulated: list[EventHalf]) -> None:
    print(f"{'':22}{'cut':>8}{'nothing':>8}{'labels':>8}")
    results, fitted, family = [], {}, dict(zip(sets, families(list(sets)), strict=True))
    for path, halves in sets.items():
        if family[path] not in fitted:
            others = [h for other in sets if family[other] != family[path] for h in sets[other]]
            fitted[family[path]] = fit(others + simulated)
        numbers, f1 = fitted[family[path]], []
        for train, test in (halves, halves[::-1]):
            ours = given_nothing(numbers, test), given_labels(numbers, train, test)
            f1.append([test.f1(model) for model in (given_a_cut(test), *ours)])
        results.append(np.mean(f1, axis=0))
        print(f"{path.stem:22}" + "".join(f"{value:8.1f}" for value in results[-1]), flush=True)
    print(f"{'mean':22}" + "".join(f"{value:8.1f}" for value in np.mean(results, axis=0)))


def as_c(values: np.ndarray) -> str:
    items = (as_c(row) for row in values) if values.ndim > 1 else (f"{x:.4g}" for x in values)
    return "{" + ", ".join(items) + "}"


def write(numbers: Numbers, n_sets: int) -> None:
    tables = {
        "STATISTIC_MEANS": ("Of the statistics of scores, over the sets", numbers.means),
        "STATISTIC_SPREADS": ("Their standard deviations", numbers.spreads),
        "LOG_LENGTH": ("Of a typical event: an intercept, then a slope each", numbers.log_length),
        "WEIGHTS_GIVEN_SCORES": ("The same for the bias, then each weight", numbers.given_scores),
        "WEIGHTS_GIVEN_LENGTHS": ("The bias, then each weight", numbers.given_lengths),
    }
    text = (
        f"/* Written by benchmarks/fit_decoder.py, from {n_sets} real sets and some simulated. */\n"
    )
    for name, (comment, values) in tables.items():
        shape = "".join(f"[{size}]" for size in values.shape)
        text += f"\n/* {comment}. */\nstatic const double {name}{shape} = {as_c(values)};\n"
    HEADER.write_text(text)
    print(f"wrote {HEADER}; run clang-format on it, and build again")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--write", action="store_true")
    args = parser.parse_args()
    sets = dict(read_sets(args.folder))
    simulated = [half for _, halves in simulated_sets(0) for half in halves]
    if args.write:
        write(fit([half for halves in sets.values() for half in halves] + simulated), len(sets))
    else:
        judge(sets, simulated)


if __name__ == "__main__":
    main()
