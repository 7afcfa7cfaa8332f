"""What moved one of a Refiner's results, on the scale on which its parts add up."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from cdmcf._core.arrays import Indices, Matrix
from cdmcf._core.chunks import with_overlaps
from cdmcf._core.model_file import Model
from cdmcf.models.refiner import format1
from cdmcf.models.refiner.weights import FEATURES, MEANS, SPANS, VIEWS, Weights, read_features

type Part = tuple[str, str, float]  # a cue, what in it acted, and by how much

PARTS = {
    **{
        ("time", f"its scores over {span}"): [f"{form} over {span}" for form in MEANS]
        for span in SPANS
    },
    ("time", "whether its scores are rising"): ["trend over 1 step", "trend over 4 steps"],
    ("time", "how much its scores flicker"): ["roughness"],
    ("time", "its peaks nearby"): ["higher peak", "lower peak"],
    ("time", "its share of the video's peak"): ["share of the peak"],
    ("time", "the place in the video"): ["position", "distance from the middle"],
    ("time", "how long it lasts, and what it follows"): ["markov"],
    ("crowding", "how many other concepts score high"): ["crowding"],
}


class Cell(NamedTuple):
    model: Model
    scores: Matrix
    starts: Indices
    row: int
    column: int
    names: list[str]


def parts(cell: Cell, after: float) -> list[Part]:
    """Changes in probability from what the score would have become alone to `after`."""
    of = {"refiner": _of_weights, "stack": _of_stack, "smoother": _of_smoother}[cell.model.method]
    found, alone = of(cell, after)
    total = sum(part[2] for part in found)
    factor = max(0, (after - alone) / total) if total else 0
    return [(cue, detail, factor * amount) for cue, detail, amount in found]


def _of_weights(cell: Cell, after: float) -> tuple[list[Part], float]:
    model, column = cell.model, cell.column
    video = cell.starts[cell.starts.searchsorted(cell.row, "right") - 1 :][:2]
    if model.delay is None:
        bounds = with_overlaps(video)
        video = bounds[bounds[:, 1].searchsorted(cell.row, "right") - 1, [0, -1]]
    scores, row = cell.scores[video[0] : video[1]], cell.row - video[0]

    def read(steps: Matrix, row: int) -> tuple[Matrix, Matrix]:
        whole, at = np.array([0, len(steps)]), (np.array([row]), np.array([column]))
        features, inputs = read_features(model, steps, whole, *at, n_jobs=1)
        return features[0].astype(np.float64), inputs[row]

    (features, inputs), (alone, _) = read(scores, row), read(scores[row : row + 1], 0)
    weights = Weights.of(model)
    own = weights.concepts["weights"][:, column]
    alone[FEATURES.index("crowding")] = 0
    moved = dict(zip(FEATURES, own * (features - alone), strict=True))
    found = [(*part, sum(moved[name] for name in names)) for part, names in PARTS.items()]
    amounts = inputs.reshape(weights.centres.shape) * weights.links[:, :, column]
    for view, by_source in zip(VIEWS, amounts, strict=False):
        cue = "context" if view == VIEWS[0] else f"context {view}"
        found += [
            (cue, cell.names[s], float(a)) for s, a in zip(weights.sources, by_source, strict=True)
        ]
    total = own @ features + amounts.sum() + weights.concepts["intercept"][column]
    excess = np.fmax(
        model.logits(scores[row : row + 1])[column, 0] - weights.concepts["ceiling"][column], 0
    )
    return found, expit(_mapped(weights, column, total - sum(part[2] for part in found)) + excess)


def _mapped(weights: Weights, column: int, total: float) -> float:
    knots, gradients = (weights.concepts[name][:, column] for name in ("knots", "gradients"))
    starts = np.append(knots[0], knots)
    lengths = np.clip(total, np.append(-np.inf, knots), np.append(knots, np.inf)) - starts
    return float(weights.concepts["level"][column] + gradients @ lengths)


def _of_stack(cell: Cell, after: float) -> tuple[list[Part], float]:
    stack, column = format1.Stack.of(cell.model), cell.column
    cues = format1.read_cues(*cell[:4])
    weights = dict(zip(format1.STACK_CUES, stack.weights[:, column], strict=True))

    def moved(cue: str, alone: float) -> float:
        """`alone` is the cue's value for a step that has no neighbour and resembles nothing."""
        return float(weights[cue] * (cues[cue][column] - alone))

    own, root = cues["logit"][column], cues["root"][column]
    forms = {"logit": own, "root": root, "probability": own}
    found = [
        (
            "time",
            f"its scores over {span}",
            sum(moved(f"{form} over {span}", alone) for form, alone in forms.items()),
        )
        for span in format1.SPANS
    ]
    found.append(("time", "its share of the video's peak", moved("share of the peak", 1)))
    usual = np.log(1 + stack.example_floor)
    found.append(("examples", "labels of similar training steps", moved("similar examples", usual)))
    views = {"root": "context", "root over 16 steps": "context over 16 steps"}
    for (cue, where), links in zip(views.items(), stack.links, strict=True):
        amounts = (cues[cue][stack.sources] - stack.scales[0]) * stack.scales[1] * links[:, column]
        found += [(where, cell.names[s], a) for s, a in zip(stack.sources, amounts, strict=True)]
    return found, expit(logit(after) - sum(part[2] for part in found))


def _of_smoother(cell: Cell, after: float) -> tuple[list[Part], float]:
    smoother, column = format1.Smoother.of(cell.model), cell.column
    cues = format1.read_cues(*cell[:4])
    alone, root, blended, discounted = (cues[name][column] for name in format1.SMOOTHER_CUES)
    missing = np.isnan(cell.scores[cell.row, column])
    pull, sources = (
        max(smoother.context, 1) if missing else smoother.context,
        smoother.sources[column],
    )
    amounts = pull * smoother.weights[column] * (cues["with crowding"] - smoother.centre)[sources]
    found = [
        ("time", "its scores in similar steps nearby", blended - root),
        ("crowding", "how many other concepts score high", discounted - blended),
        *(("context", cell.names[s], a) for s, a in zip(sources, amounts, strict=True)),
    ]
    return found, expit(alone)
