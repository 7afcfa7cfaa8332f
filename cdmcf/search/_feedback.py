"""Weights fitted again to the shots that a user marked."""

import numpy as np

from cdmcf._core.arrays import Indices, Matrix
from cdmcf.search._evidence import Evidence, Source

BACKGROUND = 2000  # unmarked shots that stand for the collection
NEW_CONCEPTS = 5
SHARPNESS = 8.0  # log odds for one unit of the query's sum
STIFFNESS = 0.3  # how firmly the weights are held to the query's


def refit(
    weights: dict[Source, float], evidence: Evidence, relevant: Indices, irrelevant: Indices
) -> dict[Source, float]:
    """Logistic regression of the marks on the query's terms and on the most telling concepts.

    A few marks would be overfitted, so a penalty holds the weights near the query's.
    """
    if len(np.intersect1d(relevant, irrelevant)):
        raise ValueError("a shot is marked both relevant and irrelevant; keep one mark")
    sample = np.random.default_rng(0).permutation(evidence.n_shots)[:BACKGROUND]
    background = np.setdiff1d(sample, np.concatenate([relevant, irrelevant]))
    places = np.concatenate([relevant, irrelevant, background])
    # The background as a whole counts as much as the marks do.
    counts = np.ones(len(places))
    counts[len(places) - len(background) :] = max(len(relevant), 1) / max(len(background), 1)
    is_relevant = np.arange(len(places)) < len(relevant)

    prior = dict(weights)
    for concept in _telling_concepts(evidence, places, is_relevant, counts):
        prior.setdefault(Source(concept), 0.0)
    if not prior:
        raise ValueError("with no query, mark some shots as relevant, but not all")
    features = np.column_stack([evidence.at(source, places) for source in prior])
    fitted = _logistic(features, is_relevant, counts, SHARPNESS * np.array([*prior.values()]))
    return dict(zip(prior, (fitted / SHARPNESS).tolist(), strict=True))


def _telling_concepts(
    evidence: Evidence, places: Indices, is_relevant: Matrix, counts: Matrix
) -> list[str]:
    """The concepts whose mean differs most between the relevant shots and the others."""
    if is_relevant.all() or not is_relevant.any():
        return []
    contrast = np.where(is_relevant, 1 / is_relevant.sum(), -counts / counts[~is_relevant].sum())
    gaps = np.array([evidence.scaled(name)[places] @ contrast for name in evidence.concepts])
    return [evidence.concepts[i] for i in np.argsort(-abs(gaps), kind="stable")[:NEW_CONCEPTS]]


def _logistic(features: Matrix, labels: Matrix, counts: Matrix, prior: Matrix) -> Matrix:
    from scipy import optimize, special

    centred = features - np.average(features, axis=0, weights=counts)

    def loss(point: Matrix) -> tuple[float, Matrix]:
        margins, moved = centred @ point[1:] + point[0], point[1:] - prior
        errors = counts * (special.expit(margins) - labels)
        value = counts @ (np.logaddexp(0, margins) - labels * margins)
        gradient = np.append(errors.sum(), errors @ centred + STIFFNESS * moved)
        return value + STIFFNESS * moved @ moved / 2, gradient

    return optimize.minimize(loss, np.append(0.0, prior), jac=True, method="L-BFGS-B").x[1:]
