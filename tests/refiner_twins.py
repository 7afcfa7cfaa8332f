"""The Refiner's models in plain NumPy, with a matrix of weights where C has a recurrence."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit, logit

from cdmcf._core.model_file import Section
from cdmcf.models.refiner.format1 import Smoother, Stack
from cdmcf.models.refiner.weights import Weights


def squash(logits):
    size = abs(logits)
    return np.sign(logits) * (size.clip(max=14) + np.log1p((size - 14).clip(0)))


def unsquash(logits):
    size = abs(logits)
    return np.sign(logits) * (size.clip(max=14) + np.expm1((size - 14).clip(0)))


def soft_logit(p):
    return np.log((p + 1e-7) / ((1 - p).clip(0) + 1e-7))


def posteriors(likelihoods, start, moves, delay):
    """Each step's distribution over the states, given the steps up to `delay` after it."""
    found, belief = [], start
    for t, likelihood in enumerate(likelihoods):
        future = np.ones(len(start))
        for later in likelihoods[t + 1 : t + 1 + delay][::-1]:
            future = moves @ (later * future)
            future /= future.sum()
        found.append(belief * likelihood * future / (belief * likelihood @ future))
        belief = belief * likelihood @ moves / (belief @ likelihood)
    return np.array(found)


def markov(model, z, delay):
    weights = Weights.of(model)
    rows = weights.concepts
    evidence = weights.settings["markov_power"] * (
        z - rows["slope"] * rows["neutral"] - rows["bias"]
    )
    likelihoods = np.exp(evidence.clip(-14, 14))
    if len(chain := model.numbers(Section.CHAIN, "<f4").reshape(-1, model.width)):
        return soft_logit(posteriors(likelihoods, chain[0], chain[1:], delay))
    pairs = (
        posteriors(
            np.c_[0 * x + 1, x],
            np.array([off, on]),
            np.array([[1 - on, on], [off, 1 - off]]),
            delay,
        )
        for x, on, off in zip(likelihoods.T, rows["onset"], rows["offset"], strict=True)
    )
    return np.transpose([np.log(pair[:, 1] / pair[:, 0]) for pair in pairs])


def features(model, scores):
    """docs/model-file.md, "Features", for one video of probabilities."""
    weights, n_steps = Weights.of(model), len(scores)
    settings, rows = weights.settings, weights.concepts
    delay = n_steps if model.delay is None else model.delay
    lags = np.arange(n_steps) - np.arange(n_steps)[:, None]  # how much later each column is

    logits = squash(
        np.log((scores + settings["zero_offset"]) / (1 - scores + settings["one_offset"]))
    )
    near = settings["fill_decay"] ** abs(lags) * (lags <= (delay if model.delay is None else 0))
    prior = settings["fill_prior"]
    guesses = (near @ np.nan_to_num(logits) + prior * rows["fill"]) / (
        near @ ~np.isnan(scores) + prior
    )
    z = squash(rows["slope"] * np.where(np.isnan(scores), guesses, logits) + rows["bias"])
    p = expit(z)

    def decayed(decay, side):
        return decay ** abs(lags)[..., None] * ((lags <= delay) & (side * lags >= 0))[..., None]

    def mean(values, span, side=0):
        shares = decayed(rows["decays"][span], side)
        return (shares * values).sum(axis=1) / shares.sum(axis=1)

    def peak(decay, side=0):
        return (decayed(decay, side) * p).max(axis=1)

    spans, sides = range(5), [peak(settings["peak_decay"], side) for side in (-1, 1)]
    elapsed = np.arange(n_steps)[:, None] + 0.5 + 0 * z
    whole = n_steps if model.delay is None else elapsed + settings["position_steps"]
    crowd = mean(p, 1) * rows["crowds"]
    others = crowd.sum(axis=1, keepdims=True) - crowd
    return np.array(
        [
            z,
            np.sqrt(p),
            *(mean(z, span) for span in spans),
            *(soft_logit(mean(p, span)) for span in spans),
            *(np.sqrt(mean(p, span)) for span in spans),
            mean(z, 0, 1) - mean(z, 0, -1),
            np.sqrt(mean(p, 1, 1)) - np.sqrt(mean(p, 1, -1)),
            mean(abs(np.diff(np.sqrt(p), axis=0, prepend=np.sqrt(p[:1]))), 1),
            soft_logit(np.maximum(*sides)),
            soft_logit(np.minimum(*sides)),
            np.sqrt(mean(p, 0) / np.maximum(peak(rows["decays"][4]), mean(p, 0))),
            elapsed / whole - 0.5,
            (2 * elapsed / whole - 1) ** 2,
            np.log1p(others / settings["crowding_floor"]),
            markov(model, z, delay),
        ]
    )


def refined(model, scores):
    weights, found = Weights.of(model), features(model, scores)
    rows = weights.concepts
    sums = rows["intercept"] + np.einsum("ktc,kc->tc", found, rows["weights"])
    for view, centres, links in zip((1, 14, 18, 3), weights.centres, weights.links, strict=False):
        sums += (found[view][:, weights.sources] - centres) @ links
    for c, (knots, gradients) in enumerate(zip(rows["knots"].T, rows["gradients"].T, strict=True)):
        xs = np.r_[knots[0] - 1e4, knots, knots[-1] + 1e4]
        ys = np.r_[0, np.cumsum(gradients * np.diff(xs))]
        sums[:, c] = np.interp(sums[:, c], xs, ys - ys[1] + rows["level"][c])
    logits = (unsquash(found[0]) - rows["bias"]) / rows["slope"]
    p = expit(squash(sums + (logits - rows["ceiling"]).clip(0)))
    for _ in range(2 * model.exclusive):
        give = p * (1 - p)
        shifts = rows["share"] * ((1 - p.sum(axis=1)) / (give @ rows["share"]))[:, None]
        p = p + shifts.clip(-0.9, 0.9) * give
    return p / p.sum(axis=1, keepdims=True) if model.exclusive else p


def calibrated(model, scores):
    """Format 1's working logits for one video of probabilities, from its file's sections."""
    offset, rows = np.split(model.numbers(Section.CALIBRATION), [1])
    slope, bias, fill = rows.reshape(3, -1)
    margins = squash(np.log((scores + offset) / (1 - scores + 1e-8)))
    near = 0.6 ** distances(len(scores))
    guesses = (near @ np.nan_to_num(margins) + 1e-3 * fill) / (near @ ~np.isnan(scores) + 1e-3)
    return squash(slope * np.where(np.isnan(scores), guesses, margins) + bias), slope, bias


def distances(n_steps):
    return abs(np.subtract.outer(np.arange(n_steps), np.arange(n_steps)))


def stack(model, scores):
    """A stack of format 1, on one video."""
    parts, z = Stack.of(model), calibrated(model, scores)[0]
    p = expit(z)

    def mean(values, span):
        weights = np.exp(-distances(len(z)) / span)
        return weights @ values / weights.sum(axis=1, keepdims=True)

    cues = [z, np.sqrt(p)]
    for span in (1, 4, 16, np.inf):
        odds = (mean(p, span) + 1e-7) / (1 - mean(p, span) + 1e-7)
        cues += [mean(z, span), mean(np.sqrt(p), span), np.log(odds)]
    cues.append(np.sqrt(mean(p, 1) / p.max(axis=0)))
    n, m, examples = model.width, len(parts.sources), model.numbers(Section.EXAMPLES, "<f4")
    known, values = np.split(examples, [len(examples) // (m + n) * m])
    known, values = known.reshape(-1, m), values.reshape(-1, n)
    root_mean, root_gain, key_mean, key_gain = parts.scales
    keys = (cues[7][:, parts.sources] - key_mean) * key_gain
    likeness = np.exp(6 * (keys @ known.T / np.linalg.norm(keys, axis=1)[:, None] - 1))
    excess = likeness @ values / (likeness.sum(axis=1, keepdims=True) + 0.3)
    cues.append(np.log((1 + excess).clip(0) + 0.1))
    total = model.numbers(Section.STACK)[3 : 3 + n] + np.einsum("ktc,kc->tc", cues, parts.weights)
    for roots, links in zip((cues[1], cues[9]), parts.links, strict=True):
        total += (roots[:, parts.sources] - root_mean) * root_gain @ links
    return expit(squash(total))


def smoother(model, scores):
    """A smoother of format 1, on one video."""
    m, (z, slope, bias) = Smoother.of(model), calibrated(model, scores)
    p, apart = expit(z), distances(len(z))
    bandwidth, _, _, _, *rest = model.numbers(Section.SMOOTHER)
    mean = np.array(rest[: model.width])
    unlike = cdist(np.sqrt(p), np.sqrt(p), "sqeuclidean")
    weights = np.exp(-unlike / bandwidth - apart / 12) * (apart <= 24)
    around = weights @ p**2 / weights.sum(axis=1, keepdims=True)
    root = ((p**2 + m.smoothing * around) / (1 + m.smoothing)) ** 0.25
    usual, crowd = mean.sum() - mean, p.sum(axis=1, keepdims=True) - p
    root *= (1 + usual + m.crowding * usual) / (1 + usual + m.crowding * crowd)
    pull = np.where(np.isnan(scores), max(m.context, 1), m.context)
    root += pull * ((root - m.centre)[:, m.sources] * m.weights).sum(axis=2)
    low, high = ((x + np.hypot(x, 0.02 * (pull + m.crowding))) / 2 for x in (root, 1 - root))
    return expit(squash((logit((low / (low + high)) ** 2) - bias) / slope))
