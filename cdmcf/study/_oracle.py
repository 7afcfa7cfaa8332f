"""The search behind `retrieval`: climb a smoothed AP, then search each weight exactly."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from cdmcf._core import native
from cdmcf._core.arrays import Matrix
from cdmcf.data.tables import UNKNOWN
from cdmcf.data.timelines import Timeline

SPARSE_SHARE = 0.1  # below it, products are quicker on a sparse matrix
GUESS_STEPS = 0, 12
FIRST_STEPS, MOST_STEPS = 40, 320  # each start climbs twice as long as the last
FIRST_BLUR = 0.2  # in standard deviations of the summed scores; a longer climb ends sharper
STRIDE = 4.0  # in blurs
MOMENTUM = 0.8
CELLS_A_SEARCHED_ROW = 256  # a line search spends as long on a row as a climb does on these
SPARE_CELLS = 1 << 17  # lets the exact search of a small table run to its end
SINGLES_TRIED = 8

type Found = tuple[float, Matrix]  # an AP and its weights
type Start = Callable[[native.Run], Found]


class Judgements(NamedTuple):
    """A step for each distinct row, the relevant rows first, and how many steps it stands for."""

    steps: Matrix
    relevant: Matrix
    judged: Matrix


class Collection:
    """Scores without NaN, made ready for any number of queries. Equal rows are kept once."""

    def __init__(self, scores: Matrix) -> None:
        self.scores = scores
        self.steps, self.row_of_step = _distinct_rows(scores)
        rows = scores if len(self.steps) == len(scores) else scores[self.steps]
        self.matrix: Any
        with np.errstate(over="ignore", invalid="ignore"):
            if np.count_nonzero(present := rows != 0) < SPARSE_SHARE * rows.size:
                cells = np.flatnonzero(present)
                entries: Any = rows.ravel()[cells], np.divmod(cells, rows.shape[1])
                self.matrix = sparse.csr_array(entries, rows.shape, np.float32)
                squares = self.matrix.power(2).sum(axis=0)
            else:
                # Taking away a row first leaves exact zeros in a constant column.
                self.matrix = np.subtract(rows, rows[0], out=np.empty(rows.shape, np.float32))
                self.matrix -= np.full(len(rows), 1 / len(rows), np.float32) @ self.matrix
                squares = np.einsum("ij,ij->j", self.matrix, self.matrix)
        if not np.isfinite(squares).all():
            raise ValueError("the scores are too large to combine; scale them to below 1e15")
        self.units = 1 / np.sqrt(np.where(squares > 1e-30, squares, np.inf) / len(rows))

    def judge(self, labels: Matrix) -> tuple[Matrix, Judgements]:
        """The rows that have a known label, and their counts."""
        relevant, judged = (
            np.bincount(self.row_of_step, chosen, len(self.steps))
            for chosen in (labels > 0, labels >= 0)
        )
        rows = np.concatenate(
            (np.flatnonzero(relevant > 0), np.flatnonzero((relevant == 0) & (judged > 0)))
        )
        return rows, Judgements(self.steps[rows], relevant[rows], judged[rows])


def _distinct_rows(scores: Matrix) -> tuple[Matrix, Matrix]:
    """The first step of each distinct row, and each step's number among them."""
    hashes = np.einsum("ij,j->i", scores, np.sin(np.arange(1, scores.shape[1] + 1) ** 2))
    steps = np.arange(len(scores))
    if np.diff(np.sort(hashes)).all():
        return steps, steps
    _, first, numbers = np.unique(hashes, return_index=True, return_inverse=True)
    twins = first[numbers]
    later = np.flatnonzero(twins != steps)
    collided = later[(scores[later] != scores[twins[later]]).any(axis=1)]
    twins[collided] = collided
    return steps[twins == steps], np.cumsum(twins == steps)[twins] - 1


class Search:
    """One query on a collection. Starts are independent of each other, and may run on threads."""

    def __init__(self, collection: Collection, labels: Matrix, bounds: tuple[float, float]) -> None:
        self.collection, self.labels, self.bounds = collection, labels, bounds
        self.rows, self.query = collection.judge(labels)
        self.signs = -np.inf if bounds[0] else 0, np.inf if bounds[1] else 0

    @cached_property
    def matrix(self) -> Any:
        matrix = self.collection.matrix[self.rows]
        return matrix.tocsc() if isinstance(matrix, sparse.csr_array) else matrix

    def starts(self, n_climbs: int) -> list[Start]:
        """The quickest first: guesses with no exact search, then a climb, one concept, climbs."""
        guesses = (partial(self._guess, n_steps) for n_steps in GUESS_STEPS)
        first, *longer = (partial(self._from_climb, number) for number in range(n_climbs))
        return [*guesses, first, self._from_one_concept, *longer]

    def held_out(self, videos: Matrix, solve: Callable[[Search], Found]) -> float:
        """The mean AP of each half of the videos under the weights solved for the other half."""
        # Videos are dealt out by their relevant steps, so that a rare query reaches both halves.
        order = np.argsort(-np.bincount(videos, self.labels > 0), kind="stable")
        halves = np.argsort(order)[videos] % 2
        sides = [np.where(halves == half, self.labels, UNKNOWN) for half in (0, 1)]
        if not all((side > 0).any() for side in sides):
            return np.nan
        first, second = (Search(self.collection, side, self.bounds) for side in sides)
        pairs = (first, solve(second)), (second, solve(first))
        return sum(test._search(found[1], 0, native.Run(0))[0] for test, found in pairs) / 2

    def _guess(self, n_steps: int, run: native.Run) -> Found:
        point = self._difference(self.query.relevant)
        point = self._climb(point, n_steps, run) if n_steps else point
        return self._search(self._stretch(point), 0, run)

    def _from_one_concept(self, run: native.Run) -> Found:
        """A climb cannot see the order of scores that crowd together, as tiny ones do."""
        difference = self._difference(self.query.relevant)
        columns = np.argsort(-abs(difference), kind="stable")[:SINGLES_TRIED]
        scores = self.collection.scores[np.ix_(self.query.steps, columns)]
        scores *= np.sign(difference[columns])
        labels = np.repeat(self.query.relevant[:, None] > 0, len(columns), axis=1).view(np.int8)
        precisions = np.empty(len(columns))
        native.average_precision(labels, scores, 0, len(columns), precisions, run)
        difference[np.arange(len(difference)) != columns[precisions.argmax()]] = 0
        return self._search(self._stretch(difference), FIRST_STEPS, run)

    def _from_climb(self, number: int, run: native.Run) -> Found:
        emphasis = self.query.relevant
        if number:
            emphasis = emphasis * np.random.default_rng(number).exponential(size=len(emphasis))
        n_steps = min(FIRST_STEPS << number, MOST_STEPS)
        point = self._climb(self._difference(emphasis), n_steps, run)
        return self._search(self._stretch(point), n_steps, run)

    def _difference(self, emphasis: Matrix) -> Matrix:
        """How far the relevant steps' mean lies from that of all, in standard deviations."""
        shares = np.zeros(len(self.collection.steps), np.float32)
        shares[self.rows] = emphasis / emphasis.sum() - self.query.judged / self.query.judged.sum()
        return np.clip(shares @ self.collection.matrix * self.collection.units, *self.signs)

    def _climb(self, point: Matrix, n_steps: int, run: native.Run) -> Matrix:
        """Gradient ascent with momentum, as the blur shrinks. `point` is in standard deviations."""
        matrix, transposed, units = self.matrix, self.matrix.T, self.collection.units
        ascent, velocity = np.empty(len(self.rows), np.float32), np.zeros_like(point)
        for step in range(n_steps):
            blur = FIRST_BLUR * (FIRST_BLUR * n_steps) ** (-step / (n_steps - 1))
            scores = matrix @ (point * units)
            scores -= scores.sum() / len(scores)
            spread = np.sqrt(scores @ scores / len(scores))
            if not spread:
                break
            point, scores = point / spread, scores / spread
            native.precision_ascent(self.query, scores, blur, ascent, run)
            ascent -= ascent @ scores / len(scores) * scores  # stretching all scores gains nothing
            gradient = transposed @ ascent * units
            if 0 in self.bounds:
                gradient[(point == 0) & (gradient * sum(self.bounds) < 0)] = 0
            velocity = MOMENTUM * velocity + gradient / (np.sqrt(gradient @ gradient) or 1)
            point = (point + STRIDE * (1 - MOMENTUM) * blur * velocity).clip(*self.signs)
        return point

    def _stretch(self, point: Matrix) -> Matrix:
        """The weights where the direction of `point` meets the bounds."""
        (lowest, highest), direction = self.bounds, point * self.collection.units
        excess = max(direction.max() / (highest or 1), direction.min() / (lowest or -1))
        return np.clip((direction / (excess or 1)).astype(np.float64), lowest, highest)

    def _search(self, weights: Matrix, n_steps: int, run: native.Run) -> Found:
        """Search exactly, for about as long as `n_steps` of a climb take."""
        cells = n_steps and n_steps * (self.matrix.size + SPARE_CELLS)
        searches = -(-cells // (CELLS_A_SEARCHED_ROW * len(self.rows)))
        scores = self.collection.scores
        precision = native.coordinate_search(
            self.query, scores, *self.bounds, min(searches, 1 << 30), weights, run
        )
        return precision, weights


def best_of(found: list[Found]) -> Found:
    return max(found, key=lambda pair: pair[0])


def videos_of(timeline: Timeline) -> Matrix:
    """Each step's video. A single video is cut into two."""
    return timeline.unsort(timeline.folds(max(2, timeline.videos[-1] + 1)))
