"""Weights fitted again to the shots that a user marked."""

import numpy as np
lazy from scipy import optimize, special

from cdmcf._core.arrays import Indices, Matrix
from cdmcf.search._snapshot import Feature, Snapshot

BACKGROUND = 2000  # unmarked shots that stand for the collection
NEW_CONCEPTS = 5
LIKENESS_WEIGHT = 0.5  # before the fit, which a few marks move little
UNLIKE_SHARE = 0.25
SHARPNESS = 8.0  # log odds for one unit of the query's sum
L2_PENALTY = 0.3  # how firmly the weights are held to the query's


def refit(
    weights: dict[Feature, float], snapshot: Snapshot, relevant: Indices, irrelevant: Indices
) -> dict[Feature, float]:
    """Logistic regression of the marks on the query's terms and on the most telling concepts.

    A few marks would be overfitted, so a penalty holds the weights near the query's.
    """
    if len(np.intersect1d(relevant, irrelevant)):
        raise ValueError("a shot is marked both relevant and irrelevant; keep one mark")
    sample = np.random.default_rng(0).permutation(snapshot.n_shots)[:BACKGROUND]
    background = np.setdiff1d(sample, np.concatenate([relevant, irrelevant]))
    places = np.concatenate([relevant, irrelevant, background])
    # The background as a whole counts as much as the marks do.
    counts = np.ones(len(places))
    counts[len(places) - len(background) :] = max(len(relevant), 1) / max(len(background), 1)
    is_relevant = np.arange(len(places)) < len(relevant)

    prior = dict(weights)
    for concept in _telling_concepts(snapshot, places, is_relevant, counts):
        prior.setdefault(Feature(concept), 0.0)
    if snapshot.has_embeddings and not snapshot.n_lacking:
        if len(relevant):
            prior[_rocchio(snapshot, relevant, irrelevant)] = LIKENESS_WEIGHT
        elif prior:
            prior[_rocchio(snapshot, irrelevant, relevant)] = -LIKENESS_WEIGHT
    if not prior:
        raise ValueError("with no query, mark some shots as relevant, but not all")
    features = np.column_stack([snapshot.at(feature, places) for feature in prior])
    features = np.nan_to_num(features)
    fitted = _logistic(features, is_relevant, counts, SHARPNESS * np.array([*prior.values()]))
    return dict(zip(prior, (fitted / SHARPNESS).tolist(), strict=True))


def _rocchio(snapshot: Snapshot, like: Indices, unlike: Indices) -> Feature:
    """Likeness to some marked shots, which holds what no concept names."""
    direction = np.concatenate(snapshot.views(like)).mean(axis=0)
    if len(unlike):
        direction -= UNLIKE_SHARE * np.concatenate(snapshot.views(unlike)).mean(axis=0)
    return Feature("the marks", "like", direction[None])


def _telling_concepts(
    snapshot: Snapshot, places: Indices, is_relevant: Matrix, counts: Matrix
) -> list[str]:
    """The concepts whose mean differs most between the relevant shots and the others."""
    if is_relevant.all() or not is_relevant.any():
        return []
    contrast = np.where(is_relevant, 1 / is_relevant.sum(), -counts / counts[~is_relevant].sum())
    gaps = {}
    for name in snapshot.concepts:
        column = snapshot.scaled(name)
        if not np.isnan(column.min()):  # it would drop the shots that were never scored for it
            gaps[name] = abs(column[places] @ contrast)
    return sorted(gaps, key=lambda name: -gaps[name])[:NEW_CONCEPTS]


def _logistic(features: Matrix, labels: Matrix, counts: Matrix, prior: Matrix) -> Matrix:
    centred = features - np.average(features, axis=0, weights=counts)

    def loss(point: Matrix) -> tuple[float, Matrix]:
        logits, moved = centred @ point[1:] + point[0], point[1:] - prior
        errors = counts * (special.expit(logits) - labels)
        value = counts @ (np.logaddexp(0, logits) - labels * logits)
        gradient = np.append(errors.sum(), errors @ centred + L2_PENALTY * moved)
        return value + L2_PENALTY * moved @ moved / 2, gradient

    return optimize.minimize(loss, np.append(0.0, prior), jac=True, method="L-BFGS-B").x[1:]
