"""Multi-cue fusion as a skilled user would write it with Numba and SciPy.

The stated speed baseline (no other implementation is public) and a second opinion on results.
Outside a video, a neighbour is absent while mining and holds the edge score while fusing.
"""

from typing import NamedTuple

import numpy as np
from numba import njit, uint64
from numba.extending import intrinsic
from scipy.optimize import minimize

TAU = 10.827
REACH = 40  # farthest neighbour tried
BLOCK = 64  # shots evaluated together


class Forest(NamedTuple):
    """Trees in preorder; concept i owns nodes start[i]:start[i + 1]. A leaf has cue -1."""

    cue: np.ndarray
    offset: np.ndarray
    absent: np.ndarray
    present: np.ndarray
    value: np.ndarray
    start: np.ndarray


@intrinsic
def _popcount(context, word):
    return uint64(uint64), lambda context, builder, signature, args: builder.ctpop(args[0])


@njit
def _chi_square(cues, rows, target, n, positives):
    chi, seen, both = np.zeros(len(cues)), np.zeros(len(cues)), np.zeros(len(cues))
    for j in range(len(cues)):
        a = b = uint64(0)
        for w in range(len(rows)):
            a += _popcount(cues[j, w] & rows[w])
            b += _popcount(cues[j, w] & rows[w] & target[w])
        seen[j], both[j] = a, b
        spread = seen[j] * (n - seen[j]) * positives * (n - positives)
        if spread > 0:
            chi[j] = n * (n * both[j] - seen[j] * positives) ** 2 / spread
    return chi, seen, both


def _bits(columns: np.ndarray) -> np.ndarray:
    padded = np.pad(columns.T.astype(bool), ((0, 0), (0, -len(columns) % 64)))
    return np.packbits(np.ascontiguousarray(padded), axis=1, bitorder="little").view(np.uint64)


def _neighbours(column: np.ndarray, groups: np.ndarray) -> np.ndarray:
    index = np.arange(len(column))[:, None] + np.arange(-REACH, REACH + 1)
    inside = index.clip(0, len(column) - 1)
    return _bits(column[inside] * ((index == inside) & (groups[inside] == groups[:, None])))


def mine(labels: np.ndarray, groups: np.ndarray | None = None) -> Forest:
    """Algorithm 1, or Algorithm 2 when `groups` is given. Ties: lowest column; forward."""
    bits, nodes, start = _bits(labels), [], [0]

    def grow(rows, n, positives, back, forward):
        node = [-1, 0, 0, 0, positives / n]
        nodes.append(node)
        if positives in (0, n) or max(back, forward) > REACH:
            return
        cues = bits if groups is None else window[[REACH + forward, REACH - back]]
        chi, seen, both = _chi_square(cues, rows, bits[i], n, positives)
        if groups is None:
            chi[i] = 0
        j = chi.argmax()
        if chi[j] < TAU:
            return
        if groups is None:
            node[0] = j
        else:
            node[:2] = i, -back if j else forward
            back, forward = back + j, forward + 1 - j
        node[3] = len(nodes)
        grow(rows & cues[j], seen[j], both[j], back, forward)
        node[2] = len(nodes)
        grow(rows & ~cues[j], n - seen[j], positives - both[j], back, forward)

    for i in range(labels.shape[1]):
        window = None if groups is None else _neighbours(labels[:, i], groups)
        grow(
            _bits(np.ones((len(labels), 1)))[0], float(len(labels)), float(labels[:, i].sum()), 1, 1
        )
        start.append(len(nodes))
    *links, value = np.array(nodes).T
    return Forest(*(a.astype(np.int64) for a in links), value.copy(), np.array(start))


@njit(fastmath=True)
def _add_term(x, forest, weight, gradient):
    """Energy of one kind of relation (Eq. 9 and 10); its gradient is added in place."""
    cue, offset, absent, present, value, start = forest
    shots, energy = x.shape[1] - 2 * REACH, 0.0
    inferred = np.empty((np.diff(start).max(), BLOCK))
    reach = np.empty_like(inferred)
    for first in range(REACH, REACH + shots, BLOCK):
        width = uint64(min(BLOCK, REACH + shots - first))
        for i in range(len(x)):
            root = start[i]
            for k in range(start[i + 1] - 1, root - 1, -1):
                me = uint64(k - root)
                if cue[k] < 0:
                    inferred[me] = value[k]
                    continue
                j, at = uint64(cue[k]), uint64(first + offset[k])
                lo, hi = uint64(absent[k] - root), uint64(present[k] - root)
                for t in range(width):
                    reach[me, t] = inferred[lo, t] + x[j, at + t] * (
                        inferred[hi, t] - inferred[lo, t]
                    )
                for t in range(width):
                    inferred[me, t] = reach[me, t]
            for t in range(width):
                miss = x[i, uint64(first) + t] - inferred[0, t]
                energy += weight * miss * miss
                gradient[i, uint64(first) + t] += 2 * weight * miss
                reach[0, t] = -2 * weight * miss
            for k in range(root, start[i + 1]):
                if cue[k] < 0:
                    continue
                me, j, at = uint64(k - root), uint64(cue[k]), uint64(first + offset[k])
                lo, hi = uint64(absent[k] - root), uint64(present[k] - root)
                for t in range(width):
                    gradient[j, at + t] += reach[me, t] * (inferred[hi, t] - inferred[lo, t])
                    inferred[me, t] = reach[me, t]
                for t in range(width):
                    reach[hi, t] = inferred[me, t] * x[j, at + t]
                for t in range(width):
                    reach[lo, t] = inferred[me, t] - inferred[me, t] * x[j, at + t]
    return energy


def energy(
    refined: np.ndarray, scores: np.ndarray, forests: list[Forest]
) -> tuple[float, np.ndarray]:
    """Eq. 12 with equal weights and its gradient, for one video."""
    weight = 1 / (1 + len(forests))
    observed = np.ascontiguousarray(
        np.pad(scores.T.astype(float), ((0, 0), (REACH, REACH)), mode="edge")
    )
    x = observed.copy()
    x[:, REACH:-REACH] = refined.T
    gradient = 2 * weight * (x - observed)
    total = weight * ((x - observed) ** 2).sum() + sum(
        _add_term(x, f, weight, gradient) for f in forests
    )
    return total, gradient[:, REACH:-REACH].T


def fuse(scores: np.ndarray, forests: list[Forest], tolerance: float) -> np.ndarray:
    """Minimise the energy of one video until no gradient entry exceeds `tolerance`."""

    def objective(x: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = energy(x.reshape(scores.shape), scores, forests)
        return value, gradient.ravel()

    found = minimize(
        objective, scores.astype(float).ravel(), jac=True, method="CG", options={"gtol": tolerance}
    )
    return found.x.reshape(scores.shape)
