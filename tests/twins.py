"""The algorithms in plain NumPy, written for clarity, as oracles for the C core."""

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import expit, logit

from cdmcf._core.model_file import Section
from cdmcf.models.refiner._parts import Smoother, Stack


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


def squash(logits):
    size = abs(logits)
    return np.sign(logits) * (size.clip(max=14) + np.log1p((size - 14).clip(0)))


def calibrated(model, scores):
    """A Refiner's working logits for one video of probabilities, from its file's sections."""
    offset, rows = np.split(model.numbers(Section.CALIBRATION), [1])
    slope, bias, fill = rows.reshape(3, -1)
    margins = squash(np.log((scores + offset) / (1 - scores + 1e-8)))
    near = 0.6 ** distances(len(scores))
    guesses = (near @ np.nan_to_num(margins) + 1e-3 * fill) / (near @ ~np.isnan(scores) + 1e-3)
    return squash(slope * np.where(np.isnan(scores), guesses, margins) + bias), slope, bias


def distances(n_steps):
    return abs(np.subtract.outer(np.arange(n_steps), np.arange(n_steps)))


def stack(model, scores):
    """docs/method.md, "Given scores with labels", for one video."""
    parts, z = Stack.read(model), calibrated(model, scores)[0]
    p = expit(z)

    def mean(values, span):
        weights = np.exp(-distances(len(z)) / span)
        return weights @ values / weights.sum(axis=1, keepdims=True)

    cues = [z, np.sqrt(p)]
    for span in (1, 4, 16, np.inf):
        odds = (mean(p, span) + 1e-7) / (1 - mean(p, span) + 1e-7)
        cues += [mean(z, span), mean(np.sqrt(p), span), np.log(odds)]
    cues.append(np.sqrt(mean(p, 1) / p.max(axis=0)))
    context = parts.context
    root_mean, root_gain, key_mean, key_gain = context.scales
    keys = (cues[7][:, context.sources] - key_mean) * key_gain
    likeness = np.exp(6 * (keys @ context.keys.T / np.linalg.norm(keys, axis=1)[:, None] - 1))
    excess = likeness @ context.values / (likeness.sum(axis=1, keepdims=True) + 0.3)
    cues.append(np.log((1 + excess).clip(0) + 0.1))
    total = parts.intercept + np.einsum("ktc,kc->tc", cues, parts.weights)
    for roots, links in zip((cues[1], cues[9]), context.links, strict=True):
        total += (roots[:, context.sources] - root_mean) * root_gain @ links
    return expit(squash(total))


def smoother(model, scores):
    """docs/method.md, "Given labels alone, or nothing", for one video."""
    m, (z, slope, bias) = Smoother.read(model), calibrated(model, scores)
    p, apart = expit(z), distances(len(z))
    unlike = cdist(np.sqrt(p), np.sqrt(p), "sqeuclidean")
    weights = np.exp(-unlike / m.bandwidth - apart / 12) * (apart <= 24)
    around = weights @ p**2 / weights.sum(axis=1, keepdims=True)
    root = ((p**2 + m.smoothing * around) / (1 + m.smoothing)) ** 0.25
    usual, crowd = m.mean.sum() - m.mean, p.sum(axis=1, keepdims=True) - p
    root *= (1 + usual + m.crowding * usual) / (1 + usual + m.crowding * crowd)
    pull = np.where(np.isnan(scores), max(m.context, 1), m.context)
    root += pull * ((root - m.centre)[:, m.sources] * m.weights).sum(axis=2)
    low, high = ((x + np.hypot(x, 0.02 * (pull + m.crowding))) / 2 for x in (root, 1 - root))
    return expit(squash((logit((low / (low + high)) ** 2) - bias) / slope))
