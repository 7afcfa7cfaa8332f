"""Tells a model's own output from its input, so that no scores are refined twice."""

import numpy as np

from cdmcf._core.arrays import Indices, Matrix
from cdmcf._core.model_file import Model

N_TRAITS = 5
BLOCK, SAMPLED_CELLS, LEAST_SAMPLED_STEPS = 16, 1 << 16, 1024
LEAST_STEPS = 100  # fewer show too little
# Scores are the output only if they lie far from the input, and much nearer to the output.
LEAST_DISTANCE, MOST_RATIO = 0.5, 0.4
FLOOR = 1e-4


def profile(values: Matrix, starts: Indices) -> Matrix:
    """Traits that refining changes: roughness, and how the scores lie towards 0."""
    n_rows, width = values.shape
    n_blocks = min(n_rows, max(LEAST_SAMPLED_STEPS, SAMPLED_CELLS // width)) // BLOCK
    firsts = np.linspace(0, max(0, n_rows - BLOCK), max(1, n_blocks)).astype(np.int64)
    rows = (firsts[:, None] + np.arange(min(BLOCK, n_rows))).ravel()
    cells, videos = values[rows].clip(0, 1).astype(np.float32), starts.searchsorted(rows, "right")
    observed = cells[~np.isnan(cells)]
    if not observed.size:
        return np.full(N_TRAITS, np.nan)
    roots = np.sqrt(np.nan_to_num(cells))
    changes = [roots.var(axis=0).mean()]
    for lag in (1, 2):
        pairs = (videos[lag:] == videos[:-lag]) & (rows[lag:] - rows[:-lag] == lag)
        steps = (roots[lag:] - roots[:-lag])[pairs]
        changes.append(np.mean(steps**2) / 2 if steps.size else changes[0])
    whole, one, two = np.log(np.array(changes) + 1e-9)
    logs = np.log(observed + FLOOR)
    zeros = np.mean(observed == 0)
    return np.array([one - whole, 3 * (two - one), 4 * zeros, logs.mean() / 2, logs.std()])


def is_own_output(model: Model, values: Matrix, starts: Indices) -> bool:
    known = model.noted("profiles", 2, N_TRAITS)
    if known is None or len(values) < LEAST_STEPS:
        return False
    with np.errstate(over="ignore", invalid="ignore"):  # a file's notes may hold anything
        to_input, to_output = np.linalg.norm(known - profile(values, starts), axis=1)
    return bool(to_input > LEAST_DISTANCE and to_output < MOST_RATIO * to_input)
