"""Finds the coefficients that raise exact AP the most."""

import numpy as np
from adapting.ranking import precisions
from adapting.recipes import REACHES, TILTED_BY, VETOES, Recipe, Schedule
from adapting.tasks import COEFFICIENTS, STATISTICS, TERMS, Table
from adapting.vetoes import DAMPINGS, fit_vetoes
from scipy.special import expit

LARGEST_STRENGTH = 4  # as in csrc/src/refiner/adapt.c
SLOPED = np.arange(len(STATISTICS)) > 0


class Trainer:
    """A point has a row of slopes on the statistics for each term, the strength and the tilt."""

    def __init__(self, tables: list[Table], recipe: Recipe) -> None:
        self.recipe = recipe
        self.sizes = np.array([len(table.counts) for table in tables])
        self.table_of = np.repeat(np.arange(len(tables)), self.sizes)
        self.kinds = np.array([table.kind for table in tables])
        self.used = [TERMS.index(name) for name in recipe.factors]
        self.factors = np.array(list(recipe.factors.values()), np.float32)
        self.reaches = np.array([REACHES.get(name, 0) for name in recipe.factors])
        self.terms = np.concatenate([table.terms[:, [0, *self.used]] for table in tables])
        self.terms = np.ascontiguousarray(self.terms)
        self.counts = np.concatenate([table.counts for table in tables])
        self.statistics = np.concatenate([table.statistics for table in tables])
        self.tasks = np.arange(len(self.counts))
        nothing = np.zeros((len(self.tasks), 1, len(self.used)), np.float32)
        self.raw = precisions(self.terms, self.counts, self.tasks, nothing)

    def gains(self, tasks: np.ndarray, log_weights: np.ndarray) -> np.ndarray:
        weights = (self.factors * np.exp(log_weights)).astype(np.float32)
        return precisions(self.terms, self.counts, tasks, weights) - self.raw[tasks]

    def log_weights(self, lines: np.ndarray) -> np.ndarray:
        strength, tilt = lines[:, -2:-1].clip(None, LARGEST_STRENGTH), lines[:, -1:]
        return lines[:, :-2] + strength + tilt * self.reaches

    def train(self, allowed: np.ndarray, rng: np.random.Generator, by: Schedule) -> np.ndarray:
        """Coefficients from the `allowed` tables alone.

        The vetoes come last, so that they cannot take over the job of the slopes.
        """
        stakes = np.select([self.kinds == "real", self.kinds == "varied"], [1, by.varied]) * allowed
        chances = (stakes / self.sizes)[self.table_of] / stakes.sum()
        means = chances @ self.statistics * SLOPED
        spreads = np.sqrt(chances @ (self.statistics - means) ** 2) + 1e-9
        standard = (self.statistics - means) / spreads
        point = self._climb(standard, chances, rng, by)

        log_weights = self.log_weights(standard @ point.T)
        curves = self.gains(self.tasks, log_weights[:, None] - DAMPINGS[:, None])
        stakes = np.outer([1, 1 + by.harm], stakes)
        for kind in ("simulated", "clean"):
            stakes += np.outer(getattr(by, kind), allowed & (self.kinds == kind))
        stakes /= np.count_nonzero(allowed & (self.kinds == "real"))
        start = np.array([[v.get(name, np.nan) for name in STATISTICS] for v in VETOES])
        vetoes = fit_vetoes(curves, standard, self.table_of, stakes, start, by.veto_shrink)

        lines = np.vstack((point, vetoes)) / spreads
        lines[:, 0] -= lines @ means
        return self._coefficients(lines)

    def _climb(
        self, standard: np.ndarray, chances: np.ndarray, rng: np.random.Generator, by: Schedule
    ) -> np.ndarray:
        """An evolution strategy: Adam's steps on what pairs of opposite trials show; their mean."""
        n_terms, table_gains = len(self.used), np.zeros(len(self.sizes))
        given = [*n_terms * [("one",)], ("one", *self.recipe.statistics), TILTED_BY]
        free = np.array([np.isin(STATISTICS, names) for names in given])
        decay = by.shrink * SLOPED * free
        decay[:n_terms, 0] = by.even
        point, momentum, average = np.zeros((3, *free.shape))
        point[-2, 0], power = -1, np.zeros((len(point), 1))
        for step, tasks in enumerate(rng.choice(len(chances), (by.steps, by.batch), p=chances)):
            lines, tables = standard[tasks] @ point.T, self.table_of[tasks]
            noise = by.noise * rng.standard_normal((by.batch, by.directions, n_terms))
            gains = self.gains(tasks, self.log_weights(lines)[:, None] + np.hstack((noise, -noise)))
            table_gains[tables] += (gains.mean(axis=1) - table_gains[tables]) / 4
            worth = 1 + by.harm * expit(-table_gains[tables] / 0.003)
            rise = (gains[:, : by.directions] - gains[:, by.directions :]) * worth[:, None]
            slopes = np.einsum("td,tdk->tk", rise, noise) / (
                2 * by.directions * by.noise**2 * by.batch
            )
            pulls = np.c_[slopes, slopes.sum(axis=1), slopes @ self.reaches]
            gradient = (pulls.T @ standard[tasks] - decay * point) * free
            momentum += (gradient - momentum) / 5
            squares = (gradient**2).sum(axis=1, keepdims=True) / free.sum(axis=1, keepdims=True)
            squares[:n_terms] = squares[:n_terms].mean()
            power += (squares - power) / min(step + 1, 30)
            rate = by.rate * min(1, 2 - 1.8 * step / by.steps)
            point = point + rate * momentum / np.sqrt(power + 1e-14)
            if (counted := step - by.steps // 2) >= 0:
                average += (point - average) / (counted + 1)
        return average

    def _coefficients(self, lines: np.ndarray) -> np.ndarray:
        found, n_terms = np.zeros((), COEFFICIENTS), len(self.used)
        found["factors"][self.used] = (self.factors * np.exp(lines[:n_terms, 0])).round(3)
        found["reaches"][self.used] = self.reaches
        found["strength"], found["tilt"], *found["vetoes"][:] = lines[n_terms:].round(3)
        return found
