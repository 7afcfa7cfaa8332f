"""The algorithms in plain NumPy, written for clarity, as oracles for the C core."""

import numpy as np
from scipy.optimize import minimize


def chi_square(cue, target):
    known = cue >= 0
    table = np.bincount(2 * cue[known] + target[known], minlength=4).reshape(2, 2)
    expected = np.outer(table.sum(1), table.sum(0)) / max(1, table.sum())
    return ((table - expected) ** 2 / expected).sum() if expected.all() else 0.0


def neighbour(column, groups, offset):
    shifted = np.zeros_like(column)
    for step in range(len(column)):
        if 0 <= step + offset < len(column) and groups[step + offset] == groups[step]:
            shifted[step] = column[step + offset]
    return shifted


def mine(labels, groups=None, tau=10.827, reach=40, weak=0):
    """Nodes in preorder: Algorithm 1, or Algorithm 2 if there are groups."""

    def grow(target, rows, back, forward, weak):
        truth = labels[rows, target]
        counts = len(rows), int(truth.sum())
        if groups is None:
            cues = [(j, 0, labels[rows, j]) for j in range(labels.shape[1]) if j != target]
        else:
            offsets = (forward, -back) if max(back, forward) <= reach else ()
            cues = [(target, k, neighbour(labels[:, target], groups, k)[rows]) for k in offsets]
        chis = [round(chi_square(values, truth), 9) for *_, values in cues]
        best = max(chis, default=0)
        if best == 0 or (best < tau and not weak):
            return [(-1, 0, *counts)]
        cue, offset, values = cues[chis.index(best)]
        below = back + (offset < 0), forward + (offset > 0), weak - (best < tau)
        present, absent = (grow(target, rows[values == side], *below) for side in (1, 0))
        if best < tau and len(present) == len(absent) == 1:
            return [(-1, 0, *counts)]
        return [(cue, offset, *counts), *present, *absent]

    roots = [np.flatnonzero(column >= 0) for column in labels.T]
    return [node for target, rows in enumerate(roots) for node in grow(target, rows, 1, 1, weak)]


def infer(relations, values, observed=None):
    """Eq. 9 for one video, leaf by leaf. Outside it stand the edge steps of `observed`."""
    observed = values if observed is None else observed
    n_steps, width = values.shape
    names = relations.concepts or [str(column) for column in range(width)]
    padded = np.vstack([observed[[0] * 50], values, observed[[-1] * 50]])
    inferred = np.zeros_like(values)
    for target in range(width):
        for rule in relations.rules(target):
            share = 1
            for concept, offset, present in rule.conditions:
                cue = padded[50 + offset : 50 + offset + n_steps, names.index(concept)]
                share = share * (cue if present else 1 - cue)
            inferred[:, target] += rule.probability * share
    return inferred


def energy(point, scores, relations, weights):
    """Eq. 12 for one video with no missing score."""
    targets = [scores, *(infer(trees, point, scores) for trees in relations)]
    terms = [
        weight * (point - target) ** 2 for weight, target in zip(weights, targets, strict=True)
    ]
    return (sum(terms) / weights.sum(axis=0)).sum()


def fuse(scores, relations, weights):
    def objective(flat):
        return energy(flat.reshape(scores.shape), scores, relations, weights)

    found = minimize(objective, scores.ravel(), method="BFGS", options={"gtol": 1e-6})
    return found.x.reshape(scores.shape)
