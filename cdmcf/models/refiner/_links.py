"""What labelled steps teach about other concepts."""

from typing import NamedTuple

import numpy as np

from cdmcf._core.arrays import Indices, Matrix
from cdmcf.data.columns import label_rates
from cdmcf.models.refiner._cells import Cells
from cdmcf.models.refiner._statistics import regression, squared_lengths, without_self
from cdmcf.models.refiner.weights import VIEWS


class Kind(NamedTuple):
    """A matrix that is learned from one view of the sources, and applied to the same or another."""

    name: str
    learned: int
    applied: int
    penalty: float = 0  # the L2 penalty of its regression


KINDS = (
    Kind("score", 0, 0, 1.0),
    Kind("score", 0, 1, 1.0),
    Kind("slow score", 1, 1, 1.0),
    Kind("label", 0, 0),
    Kind("label", 0, 1),
    Kind("error", 0, 0, 3.0),
    Kind("error", 1, 1, 2.0),
    Kind("error", 2, 2, 0.2),
    Kind("error", 3, 3, 0.4),
)
LINKS = tuple(f"{kind.name} links {VIEWS[kind.applied]}" for kind in KINDS)

LABEL_FLOOR = 0.3  # added to the sum of a concept's correlations before they are shared out
SPREAD_FLOOR = 0.3  # of the mean spread, so that a concept that hardly varies is not blown up


class LinkLearner:
    """Learns the links once from all folds, and once without each."""

    def __init__(
        self,
        sources: Indices,
        inputs: Matrix,
        rows: Indices,
        probabilities: Matrix,
        labels: Matrix,
        folds: Indices,
    ) -> None:
        """`inputs` is steps x views x sources. `probabilities` and `labels` are those of `rows`."""
        self._sources, self._inputs, self._folds = sources, inputs, folds
        sample = inputs[rows]
        self.centres = sample.mean(axis=0)
        sample -= self.centres
        spreads = np.sqrt(np.einsum("tvs,tvs->vs", sample, sample) / len(rows))
        self._gains = 1 / (spreads + SPREAD_FLOOR * spreads.mean(axis=1, keepdims=True) + 1e-6)
        sample *= self._gains

        known = labels >= 0
        truth = (labels - label_rates(labels).astype(np.float32)) * known
        own = (probabilities - probabilities.mean(axis=0)) * known
        slopes = np.einsum("tc,tc->c", own, truth) / (squared_lengths(own) + np.float32(1e-12))
        errors = (truth - slopes * own) / np.sqrt(squared_lengths(truth) / len(rows) + 0.002)

        self._fold_ids, self._sizes = np.unique(folds[rows], return_counts=True)
        members = [np.flatnonzero(folds[rows] == fold) for fold in self._fold_ids]
        views = [np.ascontiguousarray(sample[some].transpose(1, 0, 2)) for some in members]
        self._grams = np.array([[view.T @ view for view in fold] for fold in views])
        self._errors = np.array(
            [fold.swapaxes(1, 2) @ errors[some] for fold, some in zip(views, members, strict=True)]
        )
        self._together = np.array([truth[some][:, sources].T @ truth[some] for some in members])
        self._squares = np.array([squared_lengths(truth[some]) for some in members])

    def _links(self, without: int) -> Matrix:
        """KINDS x sources x concepts, from inputs that are centred but not scaled."""
        kept, sources = self._fold_ids != without, self._sources
        count = np.float32(max(int(self._sizes[kept].sum()), 1))
        grams, errors = (sums[kept].sum(axis=0) / count for sums in (self._grams, self._errors))
        lengths = np.sqrt(self._squares[kept].sum(axis=0)) + np.float32(1e-6)
        together = self._together[kept].sum(axis=0) / lengths / lengths[sources, None]
        together = without_self(together.clip(0), sources)
        links = np.zeros((len(KINDS), *together.shape), np.float32)
        for found, (kind, view, _, penalty) in zip(links, KINDS, strict=True):
            if view >= len(grams):
                continue
            if kind == "label":
                found[:] = together / (together.sum(axis=0) + LABEL_FLOOR)
            elif kind == "error":
                found[:] = regression(grams[view], errors[view], sources, penalty)
            else:
                spreads = np.sqrt(np.diag(grams[view])) + 1e-4
                among = grams[view] / spreads / spreads[:, None]
                found[:, sources] = regression(among, among, np.arange(len(sources)), penalty)
            found *= self._gains[view, :, None]
        return links

    def held_out_features(self, cells: Cells) -> Matrix:
        """KINDS x cells, each from the folds that its cell is not in."""
        features = np.empty((len(cells.rows), len(KINDS)), np.float32)
        n_views, n_sources = self.centres.shape
        inputs = self._inputs.reshape(len(self._inputs), -1)
        for fold in np.unique(self._folds).tolist():
            chosen = np.flatnonzero(self._folds[cells.rows] == fold)
            inside = cells.select(chosen)
            links = np.zeros((cells.width, n_views, n_sources, len(KINDS)), np.float32)
            for k, (found, (_, _, view, _)) in enumerate(
                zip(self._links(fold), KINDS, strict=True)
            ):
                links[:, view : view + 1, :, k] = found.T[:, None]
            flat = links.reshape(cells.width, -1, len(KINDS))
            usual = self.centres.ravel() @ flat
            for concept, own in inside.by_concept():
                around = inputs.take(inside.rows[own], axis=0)
                features[chosen[own]] = around @ flat[concept] - usual[concept]
        return features.T

    def combined(self, weights: Matrix) -> Matrix:
        """Views x sources x concepts: the links of all folds under KINDS x concepts `weights`."""
        total = np.zeros((len(VIEWS), len(self._sources), weights.shape[1]), np.float32)
        for found, weight, (_, _, view, _) in zip(self._links(-1), weights, KINDS, strict=True):
            total[view] += found * weight
        return total[: len(self.centres)]
