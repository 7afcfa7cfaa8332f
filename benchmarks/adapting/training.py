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
    vetoes: tuple[tuple[str, ...], ...]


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
    (("dip",), ("brief_peaks", "overlap", "noise")),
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
    (("dip",), ("brief_peaks", "overlap", "noise", "run")),
)


class Schedule(NamedTuple):
    steps: int = 200
    batch: int = 256
    directions: int = 2
    noise: float = 0.4  # in the log of each weight
    rate: float = 0.15
    tie: float = 0.01  # holds each term's slopes to those that all share
    even: float = 1e-4  # holds the terms' weights to each other
    shrink: float = 1e-3  # and those to zero
    harm: float = 1.2  # a table that loses counts this much more
    varied: float = 0.15  # the weight of such a table, where a real one has 1
    clean: float = 0.05
    clean_harm: float = 7.0
    dip_harm: float = 6.0  # and this much more for the first veto, which costs real sets little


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
        """Coefficients from the `allowed` tables alone.

        The slopes come first and the vetoes last, so that neither can take over the other's job.
        """
        stakes = np.select([self.kinds == "varied", self.kinds == "clean"], [by.varied, 0], 1)
        chances = self._chances(stakes * allowed)
        means = chances @ self.statistics * (np.arange(len(STATISTICS)) > 0)
        spreads = np.sqrt(chances @ (self.statistics - means) ** 2) + 1e-9
        standard = (self.statistics - means) / spreads
        # Each term's own slopes, then those that all share, then the two vetoes'.
        given = (len(self.used) + 1) * [self.recipe.statistics] + list(self.recipe.vetoes)
        free = np.array([np.isin(STATISTICS, ("one", *names)) for names in given])
        point, is_veto = np.zeros(free.shape), np.arange(len(free))[:, None] >= len(free) - 2
        point[-3:, 0] = -1, -6, -6
        point[-2, STATISTICS.index("dip")], point[-1, STATISTICS.index("brief_peaks")] = -2, 3
        point = self._climb(point, free & ~is_veto, standard, chances, rng, by)
        chances = self._chances((stakes + by.clean * (self.kinds == "clean")) * allowed)
        point = self._climb(point, free & is_veto, standard, chances, rng, by)
        return self._unstandardised(point / spreads, means)

    def _chances(self, stakes: np.ndarray) -> np.ndarray:
        return (stakes / self.sizes)[self.table_of] / stakes.sum()

    def _climb(
        self,
        point: np.ndarray,
        free: np.ndarray,
        standard: np.ndarray,
        chances: np.ndarray,
        rng: np.random.Generator,
        by: Schedule,
    ) -> np.ndarray:
        """Steps like Adam's along the gradient that pairs of opposite trials show; their mean."""
        n_terms, table_gains = len(self.used), np.zeros(len(self.sizes))
        decay = np.r_[np.full(n_terms, by.tie), by.shrink, 0, 0][:, None] * (
            np.arange(point.shape[1]) > 0
        )
        decay[:n_terms, 0] = by.even
        momentum, power, average = np.zeros_like(point), np.zeros((len(point), 1)), 0 * point
        for step, tasks in enumerate(rng.choice(len(chances), (by.steps, by.batch), p=chances)):
            lines, tables = standard[tasks] @ point.T, self.table_of[tasks]
            shared = lines[:, -3] - np.logaddexp(0, lines[:, -2:]).sum(axis=1)
            noise = by.noise * rng.standard_normal((by.batch, by.directions, n_terms))
            trials = (lines[:, :-3] + shared[:, None])[:, None] + np.hstack((noise, -noise))
            gains = self.measure(tasks, trials) - self.raw[tasks]
            table_gains[tables] += (gains.mean(axis=1) - table_gains[tables]) / 4
            losing = expit(-table_gains[tables] / 0.003)
            # A made-up detector counts only by what it loses.
            worth = np.where(
                self.kinds[tables] == "clean", by.clean_harm * losing**2, 1 + by.harm * losing
            )
            rise = (gains[:, : by.directions] - gains[:, by.directions :]) * worth[:, None]
            slopes = np.einsum("td,tdk->tk", rise, noise) / (
                2 * by.directions * by.noise**2 * by.batch
            )
            overall = slopes.sum(axis=1, keepdims=True)
            pulls = np.c_[slopes, overall, -overall * expit(lines[:, -2:])]
            pulls[self.kinds[tables] == "clean", -2] *= by.dip_harm
            gradient = (pulls.T @ standard[tasks] - decay * point) * free
            momentum += (gradient - momentum) / 5
            squares = (gradient**2).sum(axis=1, keepdims=True) / free.sum(
                axis=1, keepdims=True
            ).clip(1)
            squares[:n_terms] = squares[:n_terms].mean()
            power += (squares - power) / min(step + 1, 30)
            rate = by.rate * min(1, 2 - 1.8 * step / by.steps)
            point = point + rate * momentum / np.sqrt(power + 1e-14)
            if (counted := step - by.steps // 2) >= 0:
                average += (point - average) / (counted + 1)
        return average

    def _unstandardised(self, point: np.ndarray, means: np.ndarray) -> np.ndarray:
        point[:, 0] -= point @ means
        found = np.zeros((), COEFFICIENTS)
        found["factors"][self.used] = self.factors
        found["slopes"][self.used] = (point[:-3] + point[-3]).round(3)
        found["vetoes"] = point[-2:].round(3)
        return found

    def gains(self, coefficients: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """Each `chosen` table's gain in mean AP on its sampled cells."""
        tasks = np.flatnonzero(chosen[self.table_of])
        veto = np.logaddexp(0, self.statistics[tasks] @ coefficients["vetoes"].T).sum(axis=1)
        logs = self.statistics[tasks] @ coefficients["slopes"][self.used].T - veto[:, None]
        gains = (self.measure(tasks, logs[:, None]) - self.raw[tasks])[:, 0]
        return (np.bincount(self.table_of[tasks], gains, len(chosen)) / self.sizes)[chosen]
