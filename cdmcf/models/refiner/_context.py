"""What labelled steps teach about other concepts: links, and examples of whole scenes."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from cdmcf._core.arrays import Indices, Matrix
from cdmcf.data.columns import label_rates
from cdmcf.data.timelines import Timeline
from cdmcf.models.refiner._cells import Cells
from cdmcf.models.refiner._parts import EXAMPLE_FLOOR, EXAMPLE_PRIOR, SHARPNESS, Context
from cdmcf.models.refiner._statistics import centred, evenly, squared_lengths, without_self

LINKS = ("score links", "slow score links", "label links", "error links")
CONTEXT_CUES = tuple(
    f"{kind} {where}" for where in ("in the step", "over 16 steps") for kind in LINKS
)

# Few sources make few kinds of scene, and comparing with examples is then most of the work.
EXAMPLES_A_SOURCE, LEAST_EXAMPLES, MOST_EXAMPLES = 6, 32, 256
LABEL_SPAN = 2.0  # steps around an example over which its labels' weight falls by e
SCORE_RIDGE, ERROR_RIDGE = 1.0, 3.0
LINK_FLOOR = 0.3
DOUBT = 4.0  # how hard an error link shrinks when the folds disagree on it
ROWS_AT_ONCE = 2048


class Survey(NamedTuple):
    """Every concept at a sample of the training steps."""

    rows: Indices
    roots: Matrix
    slow_roots: Matrix


def _moments(values: Matrix, sources: Indices) -> Matrix:
    """Products of the sources with all concepts, then a row of sums and a row of squares."""
    squares = squared_lengths(values)
    return np.vstack((values.take(sources, axis=1).T @ values, values.sum(axis=0), squares))


def _correlation_from(moments: Matrix, count: int, sources: Indices) -> Matrix:
    products, mean, square = moments[:-2] / count, moments[-2] / count, moments[-1] / count
    spread = np.sqrt((square - mean**2).clip(0)) + 1e-4
    covariance = products - np.outer(mean[sources], mean)
    return without_self(covariance / np.outer(spread[sources], spread), sources)


def _regression(correlation: Matrix, sources: Indices) -> Matrix:
    """The ridge regression of each concept on the sources other than itself."""
    inverse = np.linalg.inv(correlation[:, sources] + (1 + SCORE_RIDGE) * np.eye(len(sources)))
    links = inverse.astype(np.float32) @ correlation
    links[:, sources] = -inverse / np.diag(inverse)
    return without_self(links, sources)


def _agreed(estimates: Matrix, sizes: Matrix) -> Matrix:
    """The mean of the folds' estimates, shrunk to zero where they disagree."""
    shares = (sizes / sizes.sum()).astype(np.float32)
    mean = np.tensordot(shares, estimates, 1)
    variance = np.tensordot(shares, (estimates - mean) ** 2, 1) / max(len(sizes) - 1, 1)
    return mean * mean**2 / (mean**2 + DOUBT * variance + 1e-30)


def _mean_and_gain(values: Matrix, floor: float) -> tuple[Matrix, Matrix]:
    """The floor keeps a concept that hardly varies from being blown up."""
    mean = values.mean(axis=0, dtype=np.float64).astype(np.float32)
    spread = np.sqrt(np.mean((values - mean) ** 2, axis=0))
    return mean, 1 / (spread + floor * spread.mean() + 1e-6)


class ContextLearner:
    """Learns the context once from all folds, and once without each."""

    def __init__(
        self,
        sources: Indices,
        inputs: Matrix,
        survey: Survey,
        labels: Matrix,
        timeline: Timeline,
        folds: Indices,
    ) -> None:
        """`inputs` holds the sources' roots, slow roots and keys at each step; it is taken over."""
        self._sources, self._inputs, self._folds = sources, inputs, folds
        root_mean, root_gain = _mean_and_gain(survey.roots, 0.3)
        key_mean, key_gain = _mean_and_gain(inputs[survey.rows, 2], 0.1)
        self._scales = np.array([root_mean[sources], root_gain[sources], key_mean, key_gain])
        inputs -= self._scales[[0, 0, 2]]
        inputs *= self._scales[[1, 1, 3]]

        known = labels[survey.rows] >= 0
        rates = label_rates(labels[survey.rows]).astype(np.float32)
        truth = np.where(known, labels[survey.rows], rates)
        errors = centred(np.where(known, truth - survey.roots**2, 0))
        errors /= np.sqrt(truth.var(axis=0) + np.float32(0.002))
        tables = [(roots - root_mean) * root_gain for roots in (survey.roots, survey.slow_roots)]
        self._fold_ids, self._sizes = np.unique(folds[survey.rows], return_counts=True)
        members = [np.flatnonzero(folds[survey.rows] == fold) for fold in self._fold_ids]
        self._moments = np.array(
            [[_moments(table[rows], sources) for table in (*tables, truth)] for rows in members]
        )
        gram = self._moments[:, 0, :-2].sum(axis=0)[:, sources] / len(survey.rows)
        whiten = np.linalg.inv(gram + ERROR_RIDGE * np.eye(len(sources))).astype(np.float32)
        roots = tables[0].take(sources, axis=1)
        self._errors = np.array(
            [whiten @ (roots[rows].T @ errors[rows]) / len(rows) for rows in members]
        )

        wanted = min(max(EXAMPLES_A_SOURCE * len(sources), LEAST_EXAMPLES), MOST_EXAMPLES)
        self._examples = evenly(len(labels), -(-wanted // 16) * 16)  # whole vectors
        self._nearby = _labels_around(self._examples, labels, rates, timeline)

    def _links(self, without: int) -> Matrix:
        """LINKS x sources x concepts."""
        kept = self._fold_ids != without
        count, sources = int(self._sizes[kept].sum()), self._sources
        roots, slow, labels = (
            _correlation_from(moments, count, sources)
            for moments in self._moments[kept].sum(axis=0)
        )
        together = labels.clip(0)
        errors = without_self(_agreed(self._errors[kept], self._sizes[kept]), sources)
        regressions = _regression(roots, sources), _regression(slow, sources)
        return np.array(
            [*regressions, together / (together.sum(axis=0) + LINK_FLOOR), errors], np.float32
        )

    def _keys(self, rows: Indices) -> Matrix:
        keys = self._inputs[rows, 2]
        return keys / (np.sqrt(np.einsum("ts,ts->t", keys, keys))[:, None] + np.float32(1e-6))

    def _keys_and_values(self, without: int) -> tuple[Matrix, Matrix]:
        kept = self._folds[self._examples] != without
        rates = self._nearby[kept].mean(axis=0)
        return self._keys(self._examples[kept]), (self._nearby[kept] - rates) / (rates + 1e-4)

    def held_out_cues(self, cells: Cells) -> Matrix:
        """The examples' cue and then CONTEXT_CUES, each from the folds that a cell is not in."""
        cues = np.empty((1 + len(CONTEXT_CUES), len(cells.rows)), np.float32)
        for fold in np.unique(self._folds):
            chosen = np.flatnonzero(self._folds[cells.rows] == fold)
            inside = cells.select(chosen)
            cues[0, chosen] = self._example_cue(inside.rows, inside.concepts, fold)
            links = np.ascontiguousarray(self._links(fold).transpose(2, 1, 0))
            for concept, own in inside.by_concept():
                around = self._inputs[inside.rows[own], :2].reshape(-1, len(self._sources))
                cues[1:, chosen[own]] = (around @ links[concept]).reshape(-1, len(CONTEXT_CUES)).T
        return cues

    def _example_cue(self, rows: Indices, concepts: Indices, without: int) -> Matrix:
        keys, values = self._keys_and_values(without)
        steps, places = np.unique(rows, return_inverse=True)
        excess = np.empty(len(rows), np.float32)
        for first in range(0, len(steps), ROWS_AT_ONCE):
            likeness = self._keys(steps[first : first + ROWS_AT_ONCE]) @ (SHARPNESS * keys.T)
            likeness -= SHARPNESS
            np.exp(likeness, out=likeness)
            found = likeness @ values / (likeness.sum(axis=1, keepdims=True) + EXAMPLE_PRIOR)
            inside = np.flatnonzero((places >= first) & (places < first + ROWS_AT_ONCE))
            excess[inside] = found[places[inside] - first, concepts[inside]]
        return np.log(np.maximum(1 + excess, 0) + EXAMPLE_FLOOR)

    def context(self, weights: Matrix) -> Context:
        """The context of all folds, its links summed under `weights`: CONTEXT_CUES x concepts."""
        by_span = weights.reshape(-1, len(LINKS), weights.shape[1]).astype(np.float32)
        links = np.einsum("pkc,ksc->psc", by_span, self._links(without=-1))
        return Context(self._sources, self._scales, links, *self._keys_and_values(without=-1))


def _labels_around(rows: Indices, labels: Matrix, rates: Matrix, timeline: Timeline) -> Matrix:
    offsets = np.arange(-6 * int(LABEL_SPAN), 6 * int(LABEL_SPAN) + 1)
    stretch = timeline.starts.searchsorted(rows, "right")
    around = rows[:, None] + offsets
    inside = around.clip(timeline.starts[stretch - 1, None], timeline.starts[stretch, None] - 1)
    weights = (np.exp(-abs(offsets) / LABEL_SPAN) * (around == inside)).astype(np.float32)
    truth = np.where(labels[inside] >= 0, labels[inside], rates)
    return np.einsum("eo,eoc->ec", weights / weights.sum(axis=1, keepdims=True), truth)
