"""Finds the coefficients that raise exact AP the most, by an evolution strategy."""

from typing import NamedTuple

import numba
import numpy as np
from adapting.tasks import COEFFICIENTS, POSITIVES, STATISTICS, TERMS, Table
from scipy.special import expit


class Recipe(NamedTuple):
    """Which terms have a weight, with its sign and unit, and which statistics set it."""

    factors: dict[str, float]
    statistics: tuple[str, ...]
    veto: tuple[str, ...]


WITHOUT_LABELS = Recipe(
    {
        "logit over 1 step": 1,
        "logit over the video": -0.5,
        "probability over 1 step": 1,
        "probability over 4 steps": 1,
        "probability over 16 steps": 1,
        "probability over the video": 1,
        "share of the peak": 3,
        "crowding": -1,
        "score links": 1,
        "score slow links": 1,
        "score trend links": 1,
        "score course": 1,
    },
    ("noise", "lasting", "middle", "overlap", "lowest", "haste"),
    ("dip", "brief_peaks"),
)
WITH_LABELS = Recipe(
    WITHOUT_LABELS.factors
    | {
        "logit over a run": 1,
        "probability over a run": 1,
        "markov": 0.5,
        "label slow links": 1,
        "label trend links": 1,
        "label course": 1,
    },
    (*WITHOUT_LABELS.statistics, "run"),
    ("dip",),
)


class Schedule(NamedTuple):
    steps: int = 300
    batch: int = 256
    directions: int = 2
    noise: float = 0.4  # in the log of each weight
    rate: float = 0.15
    tie: float = 0.01  # holds each term's slopes to those that all share
    shrink: float = 1e-3  # and those to zero
    harm: float = 0.7  # a table that loses counts this much more
    varied: float = 0.15  # the weight of such a table, where a real one has 1
    clean: float = 0.015
    clean_harm: float = 4.0


@numba.njit(fastmath=True)
def _precision(scores: np.ndarray, counts: np.ndarray) -> float:
    hits, misses = np.zeros(POSITIVES, np.float32), np.zeros(POSITIVES, np.float32)
    positives = scores[:POSITIVES].copy()
    for j in range(len(scores)):
        total, score, count = hits if j < POSITIVES else misses, scores[j], counts[j]
        for i in range(POSITIVES):
            total[i] += count if score >= positives[i] else np.float32(0)
    kept = np.count_nonzero(counts[:POSITIVES])
    hits -= (counts[0] - 1) / 2  # a sampled positive lies amid those that it stands for
    return (hits[:kept] / (hits[:kept] + misses[:kept])).mean()


@numba.njit(fastmath=True)
def precisions(
    terms: np.ndarray, counts: np.ndarray, tasks: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Tasks x trials of AP. The first term, the logit, has a weight of 1."""
    found = np.empty(weights.shape[:2], np.float32)
    for at, task in enumerate(tasks):
        for trial in range(weights.shape[1]):
            scores = terms[task, 0].copy()
            for k in range(weights.shape[2]):
                weight, term = weights[at, trial, k], terms[task, k + 1]
                for j in range(len(scores)):
                    scores[j] += weight * term[j]
            found[at, trial] = _precision(scores, counts[task])
    return found


class Trainer:
    def __init__(self, tables: list[Table], recipe: Recipe) -> None:
        self.tables, self.recipe = tables, recipe
        self.sizes = np.array([len(table.counts) for table in tables])
        self.table_of = np.repeat(np.arange(len(tables)), self.sizes)
        self.kinds = np.array([table.kind for table in tables])
        self.used = [TERMS.index(name) for name in recipe.factors]
        self.factors = np.array(list(recipe.factors.values()), np.float32)
        self.terms = np.concatenate([table.terms[:, [0, *self.used]] for table in tables])
        self.terms = np.ascontiguousarray(self.terms)
        self.counts = np.concatenate([table.counts for table in tables])
        self.statistics = np.concatenate([table.statistics for table in tables])
        everything = np.arange(len(self.counts))
        self.raw = self.measure(everything, np.full((len(everything), 1, len(self.used)), -np.inf))

    def measure(self, tasks: np.ndarray, log_weights: np.ndarray) -> np.ndarray:
        weights = (self.factors * np.exp(log_weights.clip(None, 4))).astype(np.float32)
        return precisions(self.terms, self.counts, tasks, weights)

    def train(self, allowed: np.ndarray, rng: np.random.Generator, by: Schedule) -> np.ndarray:
        """Coefficients from the `allowed` tables alone."""
        stakes = np.select(
            [self.kinds == "varied", self.kinds == "clean"], [by.varied, by.clean], 1
        )
        chances = (stakes * allowed / self.sizes)[self.table_of]
        chances /= chances.sum()
        means = chances @ self.statistics * (np.arange(len(STATISTICS)) > 0)
        spreads = np.sqrt(chances @ (self.statistics - means) ** 2) + 1e-9
        standard = (self.statistics - means) / spreads
        in_slopes, in_veto = (
            np.isin(STATISTICS, ("one", *names))
            for names in (self.recipe.statistics, self.recipe.veto)
        )
        # Each term's own slopes, then those that all share, then the veto's.
        n_terms, penalised = len(self.used), np.arange(len(STATISTICS)) > 0
        point = np.zeros((n_terms + 2, len(STATISTICS)))
        point[-2, 0], point[-1, 0] = -1, -4
        point[-1, in_veto & penalised] = -1
        free = np.vstack((np.tile(in_slopes, (n_terms + 1, 1)), in_veto))
        decay = np.r_[np.full(n_terms, by.tie), by.shrink, by.shrink / 10][:, None] * penalised
        momentum, power, average = np.zeros_like(point), np.zeros((len(point), 1)), 0
        table_gains = np.zeros(len(self.sizes))
        for step, tasks in enumerate(rng.choice(len(chances), (by.steps, by.batch), p=chances)):
            lines, tables = standard[tasks] @ point.T, self.table_of[tasks]
            centre = lines[:, :-2] + (lines[:, -2] - np.logaddexp(0, lines[:, -1]))[:, None]
            noise = rng.standard_normal((by.batch, by.directions, n_terms))
            trials = centre[:, None] + by.noise * np.concatenate((noise, -noise), axis=1)
            gains = self.measure(tasks, trials) - self.raw[tasks]
            table_gains[tables] += (gains.mean(axis=1) - table_gains[tables]) / 4
            harm = np.where(self.kinds[tables] == "clean", by.clean_harm * 4, by.harm)
            gains *= (1 + harm * expit(-table_gains[tables] / 0.005))[:, None]
            rise = gains[:, : by.directions] - gains[:, by.directions :]
            slopes = np.einsum("td,tdk->tk", rise, noise) / (
                2 * by.directions * by.noise * by.batch
            )
            shared = slopes.sum(axis=1)
            gradient = np.c_[slopes, shared, -shared * expit(lines[:, -1])].T @ standard[tasks]
            gradient = (gradient - decay * point) * free
            momentum += (gradient - momentum) / 5
            squares = (gradient**2).sum(axis=1, keepdims=True) / free.sum(axis=1, keepdims=True)
            squares[:n_terms] = squares[:n_terms].mean()
            power += (squares - power) / min(step + 1, 30)
            point += by.rate * min(1, 2 - 1.8 * step / by.steps) * momentum / np.sqrt(power + 1e-14)
            if (counted := step - by.steps // 2) >= 0:
                average += (point - average) / (counted + 1)
        return self._unstandardised(average / spreads, means)

    def _unstandardised(self, point: np.ndarray, means: np.ndarray) -> np.ndarray:
        point[:, 0] -= point @ means
        found = np.zeros((), COEFFICIENTS)
        found["factors"][self.used] = self.factors
        found["slopes"][self.used], found["veto"] = (
            (point[:-2] + point[-2]).round(3),
            point[-1].round(3),
        )
        return found

    def gains(self, coefficients: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """Each `chosen` table's gain in mean AP on its sampled cells."""
        tasks = np.flatnonzero(chosen[self.table_of])
        veto = np.logaddexp(0, self.statistics[tasks] @ coefficients["veto"])
        logs = self.statistics[tasks] @ coefficients["slopes"][self.used].T - veto[:, None]
        gains = (self.measure(tasks, logs[:, None]) - self.raw[tasks])[:, 0]
        return (np.bincount(self.table_of[tasks], gains, len(chosen)) / self.sizes)[chosen]
