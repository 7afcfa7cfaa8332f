"""Before against after, with confidence intervals from resampling videos or topics."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
lazy import pandas as pd
lazy from scipy.special import ndtr, stdtrit

from cdmcf._core import parallel
from cdmcf._core.arrays import Frame, Indices, Matrix
from cdmcf._core.errors import check_number, warn
from cdmcf._core.text import counted
from cdmcf.data.tables import Data, Lengths
from cdmcf.data.timelines import Groups
from cdmcf.metrics._precision import COLUMNS_A_PART, column_precisions, paired
from cdmcf.metrics._runs import Measure, evaluate_run
lazy from cdmcf.data.common import common_part

RESAMPLES = 1000
# These two bound the cost of a resample, whatever the size of the table.
MOST_BUNDLES = 1000
MOST_CUTS = 256


class Change(NamedTuple):
    """A figure before and after, and how sure the gain is.

    Attributes
    ----------
    before, after : float
        The two figures.
    gain : float
        Their difference.
    low, high : float
        The ends of the gain's confidence interval.

    Examples
    --------
    >>> import cdmcf
    >>> labels, videos = cdmcf.simulate.concept_labels(random_state=0)
    >>> scores = cdmcf.simulate.detector_scores(labels, random_state=0)
    >>> refined = cdmcf.refine(scores, groups=videos)
    >>> found = cdmcf.metrics.compare(labels, scores, refined, groups=videos)
    >>> found.mean.low < found.mean.gain < found.mean.high
    True
    """

    before: float
    after: float
    gain: float
    low: float
    high: float


@dataclass(frozen=True)
class Comparison:
    """What `compare` or `compare_runs` found.

    Attributes
    ----------
    mean : Change
        The change in the mean.
    per_concept : pandas.DataFrame
        A row with the same fields for each concept or topic.
    measure : str
        "AP", "infAP" or "xinfAP".
    confidence : float
        The intervals' coverage.
    resampled : str
        What the intervals rest on.

    Examples
    --------
    >>> import cdmcf
    >>> labels, videos = cdmcf.simulate.concept_labels(random_state=0)
    >>> scores = cdmcf.simulate.detector_scores(labels, random_state=0)
    >>> refined = cdmcf.refine(scores, groups=videos)
    >>> found = cdmcf.metrics.compare(labels, scores, refined, groups=videos)
    >>> found.measure, found.resampled, len(found.per_concept)
    ('AP', '60 videos', 20)
    """

    mean: Change
    per_concept: Frame
    measure: str
    confidence: float
    resampled: str


def compare(
    labels: Data,
    before: Data,
    after: Data,
    *,
    groups: Groups = None,
    lengths: Lengths = None,
    confidence: float = 0.95,
    random_state: int | None = 0,
    n_jobs: int | None = None,
) -> Comparison:
    """Measure the gain in AP from `before` to `after`, with confidence intervals.

    The intervals come from drawing whole videos with replacement, the same ones for both tables.
    A concept whose positives all lie in one video has none (NaN).

    Parameters
    ----------
    labels : array, tensor, data frame or list of them
        Steps x concepts: 1, 0, or -1 for unknown.
    before, after : array, tensor, data frame or list of them
        Two tables of scores. The steps and concepts that both have are compared.
    groups, lengths : array-like, optional
        Which rows make each video, as in `Refiner.fit`.
    confidence : float, default 0.95
        The intervals' coverage.
    random_state : int or None, default 0
        The seed of the draws.
    n_jobs : int, optional
        Threads; by default, every core. It never changes a result.

    Returns
    -------
    Comparison
        The change in the mean AP, and in each concept's.

    Examples
    --------
    >>> import cdmcf
    >>> labels, videos = cdmcf.simulate.concept_labels(random_state=0)
    >>> scores = cdmcf.simulate.detector_scores(labels, random_state=0)
    >>> refined = cdmcf.refine(scores, groups=videos)
    >>> found = cdmcf.metrics.compare(labels, scores, refined, groups=videos)
    >>> found.mean.low > 0  # the gain is more than chance
    True
    """
    check_number("confidence", confidence, 0.5, 0.999)
    first, second = common_part(before, after, groups, lengths)
    truth, _ = paired(labels, second)
    timeline = second.timeline
    videos = timeline.unsort(timeline.row_videos)
    old, new = (column_precisions(truth, table.values, n_jobs) for table in (first, second))
    if np.isnan(new).all():
        raise ValueError("no scored concept has a positive label, so there is no AP")

    rng = np.random.default_rng(random_state)
    labelled = np.unique(videos[truth.max(axis=1) >= 0])
    bundle_of = np.zeros(videos.max() + 1, np.int64)
    bundle_of[labelled] = rng.permutation(len(labelled)) % MOST_BUNDLES
    bundles, draws = bundle_of[videos], _draws(min(len(labelled), MOST_BUNDLES), rng)
    shifts = np.full((truth.shape[1], RESAMPLES), np.nan)
    spread = np.zeros(truth.shape[1], bool)

    def resample(part: tuple[int, int], _: object) -> None:
        strips = (np.ascontiguousarray(t[:, slice(*part)].T) for t in tables)
        for column, known, *pair in zip(range(*part), *strips, strict=True):
            if (holders := bundles[known > 0]).size:
                spread[column] = np.ptp(holders) > 0
                moves = [_shifts(known, scores, bundles, draws) for scores in pair]
                shifts[column] = moves[1] - moves[0]

    tables = truth, first.values, second.values
    parts = parallel.spans(truth.shape[1], min(COLUMNS_A_PART, 1 + (1 << 21) // len(truth)))
    parallel.run_parts(resample, parts, cells=truth.size, n_jobs=n_jobs, title="resampling")

    table = _table(old, new, second.names or range(len(new)), "concept")
    gain = (new - old)[:, None]
    gains, margins = gain + shifts, _margins(shifts[spread], len(draws), confidence)
    table.loc[spread, ["low", "high"]] = gain[spread] + margins
    table["positives"] = np.count_nonzero(truth > 0, axis=0)
    drawn = np.isfinite(gains).sum(axis=0)
    means = np.nansum(gains, axis=0) / np.where(drawn, drawn, np.nan)
    return _summed_up(table, means, len(labelled), "video", "AP", confidence)


def compare_runs(
    qrels: pd.DataFrame,
    before: pd.DataFrame,
    after: pd.DataFrame,
    *,
    measure: Measure | None = None,
    depth: int | None = None,
    confidence: float = 0.95,
    random_state: int | None = 0,
) -> Comparison:
    """Measure the gain from one ranked run to another, with a confidence interval.

    It uses the topics that both runs have, and draws topics where `compare` draws videos.

    Parameters
    ----------
    qrels : pandas.DataFrame
        The judgements, as in `evaluate_run`.
    before, after : pandas.DataFrame
        The two runs.
    measure, depth : optional
        As in `evaluate_run`.
    confidence : float, default 0.95
        The intervals' coverage.
    random_state : int or None, default 0
        The seed of the draws.

    Returns
    -------
    Comparison
        The change in the mean, and in each topic.

    Examples
    --------
    >>> import cdmcf, pandas as pd
    >>> shots = pd.DataFrame({"topic": ["car", "car", "sky", "sky"], "shot": ["a", "b"] * 2})
    >>> qrels, run = shots.assign(relevance=[1, 0, 0, 1]), shots.assign(score=[2, 1, 2, 1])
    >>> cdmcf.metrics.compare_runs(qrels, run, run.assign(score=[2, 1, 1, 2])).mean.gain
    0.25
    """
    check_number("confidence", confidence, 0.5, 0.999)
    old, new = (evaluate_run(run, qrels, measure=measure, depth=depth) for run in (before, after))
    new, old = new.align(old, join="inner")
    table = _table(old.to_numpy(), new.to_numpy(), new.index.tolist(), "topic")
    gains = table["gain"].dropna().to_numpy()
    if not len(gains):
        raise ValueError("no topic of both runs has a relevant shot, so there is no AP")
    means = gains @ _draws(len(gains), np.random.default_rng(random_state))[:, 1:] / len(gains)
    return _summed_up(table, means, len(gains), "topic", str(new.name), confidence)


def _draws(count: int, rng: np.random.Generator) -> Matrix:
    """How often each item is drawn: a column of ones for the data as it is, then each resample."""
    drawn = rng.multinomial(count, np.full(count, 1 / count), RESAMPLES).T
    return np.column_stack((np.ones(count), drawn)).astype(np.float32)


def _shifts(labels: Matrix, scores: Matrix, bundles: Indices, draws: Matrix) -> Matrix:
    """How far each resample moves one concept's AP; NaN where it holds no positive.

    The steps above each positive are counted once for each bundle of videos, so that a resample
    is a weighted sum of those counts and needs no sorting.
    """
    scores = np.where(np.isnan(scores), -np.inf, scores)
    present = labels > 0
    found = np.sort(scores[present])
    # Many positives share each cut, but not the lowest: that is often a tie of most of the steps.
    cuts = np.union1d(found[:: -(-len(found) // MOST_CUTS)], found[found > found[0]][:1])
    rows = np.flatnonzero((labels >= 0) & (scores >= cuts[0]))
    cells = (len(cuts) - np.searchsorted(cuts, scores[rows], "right")) * len(draws) + bundles[rows]
    hits, flagged = (
        np.bincount(counted, minlength=len(cuts) * len(draws))
        .reshape(len(cuts), -1)
        .cumsum(axis=0)
        .astype(np.float32)
        @ draws
        for counted in (cells[present[rows]], cells)
    )
    gained = np.diff(hits, axis=0, prepend=np.float32(0))
    sums = np.sum(gained * (hits / flagged.clip(1)), axis=0, dtype=np.float64)
    precisions = sums / np.where(hits[-1] > 0, hits[-1], np.nan)
    return precisions[1:] - precisions[0]


def _margins(samples: Matrix, count: int, confidence: float) -> Matrix:
    """How far each row's percentiles lie from its median; further out if `count` is small.

    Repeating some videos and dropping others biases a rare concept's AP. Over hundreds of concepts
    that bias outgrows the spread, so an interval takes only its shape from the resamples.
    """
    if count < 2 or not samples.size:
        return np.full((*samples.shape[:-1], 2), np.nan)
    tail = ndtr(np.sqrt(count / (count - 1)) * stdtrit(count - 1, (1 - confidence) / 2))
    quantiles = np.nanquantile(samples, [tail, 0.5, 1 - tail], axis=-1)
    return (quantiles[::2] - quantiles[1]).T


def _table(before: Matrix, after: Matrix, names: Sequence[str | int], kind: str) -> pd.DataFrame:
    columns = Change._fields, (before, after, after - before, np.nan, np.nan)
    return pd.DataFrame(dict(zip(*columns, strict=True)), pd.Index(names, name=kind))


def _summed_up(
    table: pd.DataFrame, means: Matrix, count: int, unit: str, measure: str, confidence: float
) -> Comparison:
    if count < 2:
        warn(f"a confidence interval needs labels for at least two {unit}s, so there is none")
    before, after, gain = table[["before", "after", "gain"]].mean().tolist()
    mean = Change(before, after, gain, *(gain + _margins(means, count, confidence)).tolist())
    return Comparison(mean, table, measure, confidence, counted(count, unit))
