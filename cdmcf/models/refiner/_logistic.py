"""Logistic regression with weights that all concepts share, and an intercept for each."""

from typing import NamedTuple

import numpy as np

from cdmcf._core.arrays import Indices, Matrix
from cdmcf.models.refiner._cells import Cells
from cdmcf.models.refiner._statistics import expit

CALIBRATION_RIDGE = 0.3  # pulls each concept's intercept toward the shared one
SLOPE_PENALTY = 15.0  # and its slope
LEAST_SLOPE = 0.01  # a calibration never reverses a ranking
MOST_HALVINGS = 12  # of a step that does not lower the loss


class Equations(NamedTuple):
    """The gradient and Hessian of the log likelihood; the intercepts' block is diagonal."""

    gradient: Matrix
    intercept_gradient: Matrix
    hessian: Matrix
    cross: Matrix
    diagonal: Matrix


def _losses(logits: Matrix, present: Matrix) -> Matrix:
    return np.maximum(logits, 0) - present * logits + np.log1p(np.exp(-abs(logits)))


def _equations(features: Matrix, cells: Cells, importance: Matrix, logits: Matrix) -> Equations:
    p = expit(logits)
    miss, curvature = importance * (cells.present - p), importance * p * (1 - p)
    weighted = features * curvature
    hessian = (weighted @ features.T).astype(np.float64)
    return Equations(
        features @ miss, cells.sums(miss), hessian, cells.sums(weighted), cells.sums(curvature)
    )


class SharedLogistic:
    """Fits features x cells. `penalty` pulls weights to `prior`, `ridge` intercepts together."""

    def __init__(
        self,
        features: Matrix,
        cells: Cells,
        importance: Matrix,
        penalty: Matrix | float,
        prior: Matrix,
        ridge: float,
    ) -> None:
        self._features = np.vstack(
            (features, np.ones(features.shape[1], np.float32)), dtype=np.float32
        )
        self._cells, self._importance, self._ridge = cells, importance.astype(np.float32), ridge
        self._penalty, self._prior = (
            np.append(np.broadcast_to(penalty, len(prior)), 1e-3),
            np.append(prior.astype(np.float64), 0),
        )
        present, absent = (
            cells.sums(importance * side) for side in (cells.present, 1 - cells.present)
        )
        odds = np.log((present + 0.05) / (absent + 0.05))
        self._weights, self._offsets = (
            np.append(np.zeros(len(prior)), odds.mean()),
            odds - odds.mean(),
        )
        self._minimise()
        self.weights, self.intercepts = self._weights[:-1], self._offsets + self._weights[-1]

    def _evaluate(self, weights: Matrix, offsets: Matrix) -> tuple[Matrix, float]:
        logits = weights.astype(np.float32) @ self._features
        logits += offsets.astype(np.float32)[self._cells.concepts]
        losses = _losses(logits, self._cells.present)
        cost = self._penalty @ (weights - self._prior) ** 2 + self._ridge * offsets @ offsets
        return logits, float(np.sum(self._importance * losses, dtype=np.float64) + cost / 2)

    def _newton_step(self, equations: Equations) -> tuple[Matrix, Matrix]:
        gradient, intercept_gradient, hessian, cross, diagonal = equations
        gradient = gradient - self._penalty * (self._weights - self._prior)
        intercept_gradient = intercept_gradient - self._ridge * self._offsets
        diagonal = diagonal + self._ridge
        reduced = hessian + np.diag(self._penalty) - cross / diagonal @ cross.T
        step = np.linalg.solve(reduced, gradient - cross @ (intercept_gradient / diagonal))
        return step, (intercept_gradient - step @ cross) / diagonal

    def _minimise(self) -> None:
        self._logits, value = self._evaluate(self._weights, self._offsets)
        for _ in range(25):
            equations = _equations(self._features, self._cells, self._importance, self._logits)
            step, offset_step = self._newton_step(equations)
            for size in 0.5 ** np.arange(MOST_HALVINGS):
                trial = self._weights + size * step, self._offsets + size * offset_step
                logits, lower = self._evaluate(*trial)
                if lower <= value:
                    break
            else:
                return
            (self._weights, self._offsets), self._logits = trial, logits
            if size == 1 and value - lower <= 1e-4 * lower:
                return
            value = lower

    def held_out(self, folds: Indices) -> Matrix:
        """Each cell's weighted features, under the weights that the other folds would give.

        Those are one Newton step from the fit. Intercepts are left out, so that the folds can be
        ranked together.
        """
        members = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
        pieces = [self._features.take(chosen, axis=1) for chosen in members]
        parts = [
            _equations(
                features, self._cells.select(chosen), self._importance[chosen], self._logits[chosen]
            )
            for features, chosen in zip(pieces, members, strict=True)
        ]
        total = Equations(*(np.sum(terms, axis=0) for terms in zip(*parts, strict=True)))
        centres = total.cross / (total.diagonal + self._ridge)
        held = self._logits - self.intercepts[self._cells.concepts]
        for features, chosen, part in zip(pieces, members, parts, strict=True):
            step, _ = self._newton_step(Equations(*map(np.subtract, total, part, strict=True)))
            shift = (step @ centres)[self._cells.concepts[chosen]]
            held[chosen] += step.astype(np.float32) @ features - shift
        return held

    def corrections(self, folds: Indices, penalties: Matrix) -> tuple[Matrix, Matrix, Matrix]:
        """Each concept's own change to the weights (features x concepts), to its intercept, and to
        `held_out`. A change is one Newton step from the fit, which `penalties` hold back.
        """
        cells, p = self._cells, expit(self._logits)
        curvature = self._importance * p * (1 - p)
        names, folds = np.unique(folds, return_inverse=True)
        # A row for each fold, which is left out of it, and one for them all.
        stakes = (folds != np.arange(len(names) + 1)[:, None]) * self._importance
        shares = np.append(np.full(len(names), 1 - 1 / len(names)), 1)[:, None, None]
        misses, ridge = cells.present - p, np.diag(penalties)
        losses = _losses(self._logits, cells.present)
        changes, levels = np.zeros((len(penalties), cells.width)), np.zeros(cells.width)
        held = np.empty(stakes.shape, np.float32)
        for concept, own in cells.by_concept():
            features = self._features[:-1, own]
            centre = features @ curvature[own] / (curvature[own].sum() + 1e-9)
            features = features - centre[:, None]
            hessians = shares * ((features * curvature[own]) @ features.T) + ridge
            gradients = (stakes[:, own] * misses[own]) @ features.T
            steps = np.linalg.solve(hessians, gradients[..., None])[..., 0]
            moves = steps.astype(np.float32) @ features
            # Where the shared fit is sure and wrong, a whole step overshoots by far.
            for _ in range(MOST_HALVINGS):
                saved = losses[own] - _losses(self._logits[own] + moves, cells.present[own])
                saved = np.einsum("fn,fn->f", saved, stakes[:, own]) - steps**2 @ penalties / 2
                if not (too_far := saved < np.einsum("fk,fk->f", gradients, steps) / 4).any():
                    break
                steps[too_far] /= 2
                moves[too_far] /= 2
            changes[:, concept], levels[concept], held[:, own] = (
                steps[-1],
                -centre @ steps[-1],
                moves,
            )
        return changes, levels, held[folds, np.arange(len(folds))]


def shared_slope(logits: Matrix, cells: Cells, importance: Matrix) -> tuple[float, Matrix]:
    """One rising sigmoid of the logits, shifted for each concept: a slope and the intercepts."""
    centre, spread = float(logits.mean()), float(logits.std()) or 1.0
    standard = ((logits - centre) / spread)[None]
    fit = SharedLogistic(standard, cells, importance, 0.1, np.ones(1), CALIBRATION_RIDGE)
    slope = max(fit.weights[0], LEAST_SLOPE) / spread
    # A slope that was raised must keep the level of the fit.
    level = (fit.weights[0] / spread - slope) * cells.sums(importance * (logits - centre))
    return slope, fit.intercepts + level / cells.sums(importance).clip(1e-9) - slope * centre


def platt(logits: Matrix, cells: Cells, importance: Matrix) -> tuple[Matrix, Matrix]:
    """A positive slope and an intercept for each concept, both shrunk toward shared ones."""
    centre = np.average(logits, weights=importance)
    x = (logits - centre).astype(np.float32)
    shared, intercepts = shared_slope(x, cells, importance)
    slopes, common, penalty = (
        np.full(cells.width, shared),
        intercepts.mean(),
        SLOPE_PENALTY / shared**2,
    )
    for _ in range(50):
        p = expit(slopes[cells.concepts] * x + intercepts[cells.concepts])
        miss, curvature = importance * (cells.present - p), importance * p * (1 - p)
        by_slope = cells.sums(miss * x) - penalty * (slopes - shared)
        by_level = cells.sums(miss) - CALIBRATION_RIDGE * (intercepts - common)
        aa, ab = cells.sums(curvature * x * x) + penalty, cells.sums(curvature * x)
        bb = cells.sums(curvature) + CALIBRATION_RIDGE
        step = ((by_slope - ab * by_level / bb) / (aa - ab * ab / bb)).clip(
            -0.3 * slopes, 0.3 * slopes
        )
        rise = ((by_level - ab * step) / bb).clip(-1, 1)
        slopes, intercepts = slopes + step, intercepts + rise
        if max(abs(rise).max(), abs(step / slopes).max()) < 0.01:
            break
    return slopes, intercepts - slopes * centre
