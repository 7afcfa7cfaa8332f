"""Turns sets into ranking tasks: one concept's statistics, and the terms of some of its cells."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import robustness
from protocol import MIN_POSITIVES, Half, clipped_logit, splits
from scipy.ndimage import uniform_filter1d
from scipy.special import expit

from cdmcf._core import native
from cdmcf._core.chunks import chunk_starts
from cdmcf.data.timelines import from_groups
from cdmcf.models.exclusive import is_exclusive
from cdmcf.models.refiner._adapting import Form, adapt
from cdmcf.models.refiner._labels import LabelSummary
from cdmcf.models.refiner.weights import FEATURES, Weights, read_features

# These follow csrc/src/refiner/interface.h.
STATISTICS = (
    *("one", "noise", "lasting", "brief_peaks", "middle", "overlap", "lowest"),
    *("spread", "dip", "correlation", "drift", "run", "haste"),
)
SHOWN = ("links", "slow links", "trend links", "course")
TERMS = (*FEATURES, *(f"{origin} {name}" for origin in ("score", "label") for name in SHOWN))
COEFFICIENTS = np.dtype(
    [
        ("factors", float, len(TERMS)),
        ("reaches", float, len(TERMS)),
        ("strength", float, len(STATISTICS)),
        ("tilt", float, len(STATISTICS)),
        ("vetoes", float, (3, len(STATISTICS))),
    ]
)
POSITIVES, NEGATIVES = 64, 320
VARIED_STEPS, VARIED_CELLS = 20_000, 400_000

SIMULATED_CONCEPTS = 64

Rng = np.random.Generator


class Table(NamedTuple):
    """The tasks of one table."""

    name: str
    kind: str  # "real", "varied", "simulated", or "clean" for a detector that has little to gain
    statistics: np.ndarray  # concepts x STATISTICS
    terms: np.ndarray  # concepts x TERMS x cells, positives first
    counts: np.ndarray  # concepts x cells: how many cells each stands for


def some_videos(half: Half, n_steps: int, rng: Rng) -> Half:
    videos, lengths = np.unique(half.groups, return_counts=True)
    order = rng.permutation(len(videos))
    kept = videos[order[: np.cumsum(lengths[order]).searchsorted(n_steps) + 1]]
    return half.take(np.isin(half.groups, kept))


def weak_detectors(half: Half, rng: Rng) -> Iterator[Half]:
    """With any mix of errors, of these events and of briefer ones."""
    for share in (1, rng.uniform(0.2, 0.7)):
        thinned = half._replace(labels=half.labels * (rng.random(half.labels.shape) < share))
        mix = rng.dirichlet([1.5, 1, 0.5]) if rng.random() < 0.7 else (1, 0, 0)
        memory = rng.uniform(0.6, 0.97)
        scores = robustness.drifting(thinned, rng, rng.uniform(1.2, 3), mix, memory)
        yield thinned._replace(scores=scores)


def variations(
    train: Half, test: Half, side: int, rng: Rng
) -> Iterator[tuple[str, Half, Half, int | None]]:
    """Other detectors and rates of steps that a set could have had; half of them for each side."""
    yield "real", train, test, None
    test = some_videos(test, min(VARIED_STEPS, VARIED_CELLS // test.labels.shape[1]), rng)
    train, test = some_videos(train, VARIED_STEPS, rng), test.as_probabilities()
    yield "varied", train, test, (0, 3)[side]
    length = len(test.groups) / len(np.unique(test.groups))
    for every in ((3, 9), (2, 5))[side]:
        if length > 4 * every:
            yield "varied", *(h.take(slice(None, None, every)) for h in (train, test)), None
    logits, p = clipped_logit(test.scores), test.scores
    if side:
        detectors = [expit(rng.normal(logits, 0.5 * logits.std(axis=0)))]
        detectors += [expit(uniform_filter1d(logits, 5, axis=0))] * (length > 20)
    else:
        detectors = [p * (p > np.quantile(p, 1 - min(0.5, 1.5 * test.labels.mean())))]
        n_votes = rng.integers(3, 12)
        detectors += [(p * n_votes).round() / n_votes]
    # Events of one step, which the detector smears a little.
    order = rng.permutation(len(p))
    smeared = p[order] + rng.uniform(0.1, 0.4) * np.roll(p[order], 1, axis=0)
    shuffled = train._replace(labels=rng.permutation(train.labels))
    yield "varied", shuffled, Half(smeared / 1.4, test.labels[order], test.groups), None
    for scores in detectors:
        yield "varied", train, test._replace(scores=scores), None
    # A detector that has had its time model, over a few steps and over many.
    if length > 20:
        near, far = (uniform_filter1d(p, rng.integers(*n), axis=0) for n in ((3, 12), (20, 100)))
        yield "clean", train, test._replace(scores=((2 * near + far) / 3).clip(0, 1)), None
    # A good detector of brief events, whose errors last longer than they do.
    phases = np.arange(len(p))[:, None] + rng.integers(99, size=p.shape[1])
    brief = test._replace(labels=test.labels * (phases // rng.integers(2, 9) % 2))
    scores = robustness.drifting(brief, rng, rng.uniform(3, 5))
    yield "clean", (brief, train)[side], brief._replace(scores=scores), None
    for made in weak_detectors(test, rng):
        yield "simulated", (made, train)[side], made, None
    makers = [*robustness.CHANGED_DETECTORS.values(), *robustness.SIMULATED_DETECTORS.values()]
    for make in makers[side::2]:
        if rng.random() < 0.6:
            yield "clean", train, test._replace(scores=make(test, rng)), None


def draw(truth: np.ndarray, interest: np.ndarray, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    """Rows, and how many each stands for. Negatives are drawn by their rank in `interest`."""
    order = np.argsort(-interest)
    positives, negatives = order[truth[order] > 0], order[truth[order] == 0]
    rows, counts = np.full(POSITIVES + NEGATIVES, -1), np.zeros(POSITIVES + NEGATIVES, np.float32)
    n_kept = min(len(positives), POSITIVES)
    rows[:n_kept] = positives[((np.arange(n_kept) + 0.5) * len(positives) / n_kept).astype(int)]
    counts[:n_kept] = len(positives) / n_kept
    chances = (np.arange(len(negatives)) + len(positives) / 2 + 3) ** -1.1
    for _ in range(8):
        chances = np.minimum(chances * (NEGATIVES - 1) / chances.sum(), 1)
    running = np.cumsum(chances)
    drawn = running.searchsorted(np.arange(rng.random(), running[-1]))
    rows[POSITIVES:][: len(drawn)], counts[POSITIVES:][: len(drawn)] = (
        negatives[drawn],
        1 / chances[drawn],
    )
    return rows, counts


def table_of(
    name: str, kind: str, train: Half, test: Half, delay: int | None, rng: Rng
) -> Table | None:
    hits = test.labels.sum(axis=0)
    judged = np.flatnonzero((hits >= MIN_POSITIVES) & (hits < len(test.labels)))
    judged = np.sort(rng.permutation(judged)[: 48 if kind == "real" else 8])
    if not len(judged):
        return None
    scores, labels = np.ascontiguousarray(test.scores, np.float32), train.labels.astype(np.int8)
    starts = chunk_starts(from_groups(test.groups, len(scores)).starts)
    form = Form(test.scale, is_exclusive("auto", None, labels, test.scale), delay)
    summary = LabelSummary.of(labels, from_groups(train.groups, len(labels)), form.exclusive)
    statistics, models = np.empty((len(hits), native.STATISTICS)), []
    for origin in ("score", "label"):  # a model for each, in which its terms have weights of 1
        probe = np.zeros((), COEFFICIENTS)
        probe["factors"], probe["vetoes"][:, 0] = [name.startswith(origin) for name in TERMS], -50
        options = {"weights_only": True, "coefficients": probe, "statistics": statistics}
        models.append(adapt(scores, starts, form, summary, **options))
    ranks = np.sqrt(test.as_probabilities().scores[:, judged].astype(float))
    interest = ranks + 2 * uniform_filter1d(ranks, 7, axis=0) + uniform_filter1d(ranks, 33, axis=0)
    drawn = [draw(test.labels[:, c], interest[:, k], rng) for k, c in enumerate(judged)]
    rows, counts = map(np.array, zip(*drawn, strict=True))
    used, columns = rows >= 0, judged[:, None] + 0 * rows
    features, inputs = read_features(models[0], scores, starts, rows[used], columns[used], 1)
    terms = np.zeros((*rows.shape, len(TERMS)), np.float32)
    terms[used, : len(FEATURES)] = features
    places = FEATURES.index("position") + np.arange(2)
    for first, weights in zip(
        len(FEATURES) + np.array([0, len(SHOWN)]), map(Weights.of, models), strict=True
    ):
        by_view = inputs[rows].reshape(*rows.shape, *weights.centres.shape)
        linked = np.einsum("ctvs,vsc->ctv", by_view, weights.links[:, :, judged])
        terms[..., first : first + linked.shape[2]] = linked
        course = weights.concepts["weights"][places][:, judged]
        terms[..., first + len(SHOWN) - 1] = np.einsum("ctk,kc->ct", terms[..., places], course)
    return Table(name, kind, statistics[judged], terms.swapaxes(1, 2), counts)


def simulated_tables(path: Path, rng: Rng) -> Iterator[Table]:
    """Made-up detectors of a set that has only labels."""
    data = np.load(path)
    whole = Half(None, data["labels"][:, :SIMULATED_CONCEPTS], data["groups"])
    for make in 2 * [*robustness.SIMULATED_DETECTORS.values()]:
        train, test = (some_videos(whole, VARIED_STEPS // 2, rng) for _ in range(2))
        cases = [("simulated", made) for made in weak_detectors(test, rng)]
        for kind, case in [
            ("clean", test._replace(scores=make(test, rng))),
            cases[rng.integers(2)],
        ]:
            if table := table_of(path.stem, kind, train, case, None, rng):
                yield table


def tables_of(path: Path, rng: Rng) -> Iterator[Table]:
    if path.stem.endswith(".labels"):
        yield from simulated_tables(path, rng)
        return
    for side, pair in enumerate(splits(path)):
        for kind, *case in variations(*pair, side, rng):
            if table := table_of(path.stem, kind, *case, rng):
                yield table
