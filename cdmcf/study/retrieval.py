"""How well a weighted sum of concepts can answer a query (Hauptmann, Yan and Lin, section 2.2)."""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from cdmcf._core import parallel
from cdmcf._core.arrays import FloatSeries, Matrix
from cdmcf._core.errors import check_number, warn
from cdmcf.data import tables
from cdmcf.data.columns import observed_mean
from cdmcf.data.tables import Data, Table
from cdmcf.data.timelines import Groups
from cdmcf.study._oracle import Collection, Found, Search, best_of, videos_of

MOST_STARTS = 1000


@dataclass(frozen=True)
class Combination:
    """What `oracle_combination` found.

    Attributes
    ----------
    weights : pandas.Series or numpy.ndarray
        A weight for each concept.
    average_precision : float
        The AP of those weights.
    held_out_average_precision : float or None
        The AP of such weights on videos that they did not see; None if the videos are not known.

    Examples
    --------
    >>> import cdmcf, pandas as pd
    >>> scores = pd.DataFrame({"car": [0.9, 0.8, 0.1, 0.2], "night": [0.9, 0.1, 0.8, 0.1]})
    >>> best = cdmcf.retrieval.oracle_combination(scores, [0, 1, 0, 0])  # a car by day
    >>> (best.weights > 0).to_dict()
    {'car': True, 'night': False}
    """

    weights: FloatSeries | Matrix
    average_precision: float
    held_out_average_precision: float | None


def oracle_combination(
    scores: Data,
    relevant: ArrayLike,
    *,
    bounds: tuple[float, float] = (-1, 1),
    groups: Groups = None,
    n_starts: int = 5,
    stop_at: float = 1.0,
    n_jobs: int | None = None,
) -> Combination:
    """Search for the weights with which ``scores @ weights`` ranks the relevant steps best.

    An oracle overfits. Where the videos are known, from `groups` or the index, the search is
    repeated on each half of them and measured on the other, which gives the held-out AP.

    Parameters
    ----------
    scores : array or data frame
        Steps x concepts. A NaN counts as its concept's mean. A text score can be one more column.
    relevant : array-like
        For each step 1, 0, or -1 or NaN for unknown.
    bounds : (float, float), default (-1, 1)
        The lowest and the highest weight. They must include 0.
    groups : array-like, optional
        Each row's video. The held-out AP about doubles the time.
    n_starts : int, default 5
        How many points the search climbs from.
    stop_at : float, default 1.0
        An AP that ends the search early.
    n_jobs : int, optional
        Threads; by default, every core. It never changes a result.

    Returns
    -------
    Combination
        The best weights found, with no proof that none are better.

    Examples
    --------
    >>> import cdmcf, pandas as pd
    >>> scores = pd.DataFrame({"car": [0.9, 0.8, 0.1, 0.2], "night": [0.9, 0.1, 0.8, 0.1]})
    >>> best = cdmcf.retrieval.oracle_combination(scores, [0, 1, 0, 0])  # a car by day
    >>> best.average_precision
    1.0
    """
    check_number("n_starts", n_starts, 1, MOST_STARTS, whole=True)
    check_number("stop_at", stop_at, 0, 1)
    bounds = _check_bounds(bounds)
    table = tables.as_scores(scores, "logit", groups=groups)
    labels = _relevance(table, relevant)
    timeline = table.timeline if table.has_videos else None

    def solve(search: Search) -> Found:
        starts = search.starts(n_starts)
        batches = [[start] for start in starts] if stop_at < 1 else [starts[:2], starts[2:]]
        found: list[Found] = []
        for batch in batches:
            found += parallel.run_parts(
                lambda start, run: start(run),
                batch,
                cells=table.values.size // 16,  # Python sees Ctrl-C between the steps of a climb
                n_jobs=n_jobs,
                title="searching",
            )
            if best_of(found)[0] >= stop_at:
                break
        return best_of(found)

    whole = Search(Collection(_filled(table.values)), labels, bounds)
    precision, weights = solve(whole)
    held_out = None
    if timeline is not None:
        held_out = whole.held_out(videos_of(timeline), solve)
        if np.isnan(held_out):
            warn("there is no held-out AP, since the relevant steps are all in one video")
    return Combination(table.per_concept(weights), precision, held_out)


def realistic_precision[Precisions: ArrayLike](
    oracle_precision: Precisions, loss: float = 0.5
) -> Precisions:
    """Discount an oracle's AP to that of weights which come from a query's words.

    Parameters
    ----------
    oracle_precision : float or array-like
        The oracle's AP.
    loss : float, default 0.5
        The share that is lost. The paper puts it at 0.3 to 0.5, and assumes the worse.

    Returns
    -------
    float or array-like
        The discounted AP.

    Examples
    --------
    >>> import cdmcf
    >>> float(cdmcf.retrieval.realistic_precision(0.6))
    0.3
    """
    check_number("loss", loss, 0, 1)
    return cast(Precisions, np.multiply(cast(Any, oracle_precision), 1 - loss))


def _check_bounds(bounds: tuple[float, float]) -> tuple[float, float]:
    if np.shape(bounds) != (2,):
        raise ValueError(f"bounds must be the lowest and the highest weight, not {bounds!r}")
    check_number("the lowest weight", bounds[0], -1e9, 0)
    check_number("the highest weight", bounds[1], 0, 1e9)
    if bounds[0] == bounds[1]:
        raise ValueError("bounds allow no weight but 0; widen them, as to (-1, 1) or (0, 1)")
    return float(bounds[0]), float(bounds[1])


def _relevance(table: Table, relevant: Any) -> Matrix:
    labels = tables.labels_for(table, tables.as_column(relevant)).values
    if labels.shape[1] != 1:
        raise ValueError(f"relevant has {labels.shape[1]} columns; give one query at a time")
    if not (labels > 0).any():
        raise ValueError("no step is relevant, so there is no AP; mark at least one with 1")
    return labels[:, 0]


def _filled(scores: Matrix) -> Matrix:
    missing = np.isnan(scores)
    if not missing.any():
        return scores
    return np.where(missing, observed_mean(scores).astype(scores.dtype), scores)
