"""Section 2.2: oracle retrieval with more and more concepts, and worse and worse detectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from cdmcf import simulate
from cdmcf._core import native, parallel
from cdmcf._core.arrays import FloatSeries, Matrix
from cdmcf._core.errors import check_number, find_names, some_of, warn
from cdmcf.data import tables
from cdmcf.data.columns import names_or_numbers
from cdmcf.data.tables import Data, Table
from cdmcf.data.timelines import Groups
from cdmcf.simulate import RandomState
from cdmcf.study._fits import GOOD_PRECISION, ConceptCurve, Zipf, fit_concept_curve, fit_zipf
from cdmcf.study._oracle import Collection, Found, Search, best_of, videos_of
from cdmcf.study.retrieval import MOST_STARTS, realistic_precision

PAPER_SHARES = 39 / 300, 75 / 300, 1
NEARLY_PERFECT = 0.999  # stands in for a mean AP of 1, which no curve reaches


@dataclass(frozen=True)
class Study:
    """What `measure` found.

    Attributes
    ----------
    per_query : pandas.DataFrame
        The oracle and held-out AP, by detector precision, number of concepts and query.
    concepts : list of str
        A set of n concepts is the first n of these.
    chance : float
        The mean AP with no concept.
    zipf : Zipf
        The law of the concepts' frequencies.

    Examples
    --------
    >>> import cdmcf, numpy as np
    >>> rng = np.random.default_rng(0)
    >>> labels = rng.random((900, 1)) * rng.uniform(1, 2, (900, 20)) < 1 / np.arange(1, 21)
    >>> study = cdmcf.study.measure(labels, 2, groups=np.arange(900) // 90, precisions=[1, 0.5])
    >>> study.per_query.columns.tolist()
    ['oracle', 'held-out']
    """

    per_query: pd.DataFrame
    concepts: list[str]
    chance: float
    zipf: Zipf

    @property
    def mean_aps(self) -> pd.DataFrame:
        """A row for each combination and detector precision, and a column for each count."""
        means: Any = self.per_query.groupby(["precision", "concepts"], sort=False).mean()
        means.insert(1, "realistic", realistic_precision(means["oracle"]))
        blocks = {name: column.unstack(sort=False) for name, column in means.items()}
        return pd.concat(blocks, names=["combination"])

    @property
    def curves(self) -> dict[Any, ConceptCurve]:
        """The curve through each row of `mean_aps` that is defined."""
        rows = self.mean_aps.dropna().clip(upper=NEARLY_PERFECT).iterrows()
        return {key: fit_concept_curve(row.index, row) for key, row in rows}

    def concepts_needed(self, mean_ap: float = GOOD_PRECISION) -> FloatSeries:
        """Extrapolate each row of `mean_aps` to a goal.

        Parameters
        ----------
        mean_ap : float, default 0.65
            The goal.

        Returns
        -------
        pandas.Series
            The number of concepts, by combination and detector precision.

        Examples
        --------
        >>> import cdmcf, numpy as np
        >>> rng = np.random.default_rng(0)
        >>> labels = rng.random((900, 1)) * rng.uniform(1, 2, (900, 20)) < 1 / np.arange(1, 21)
        >>> study = cdmcf.study.measure(labels, 2, groups=np.arange(900) // 90, precisions=[1, 0.5])
        >>> needed = study.concepts_needed(0.9)
        >>> bool(needed["oracle", 1] < needed["oracle", 0.5])
        True
        """
        needed = {key: curve.concepts_needed(mean_ap) for key, curve in self.curves.items()}
        return pd.Series(needed).reindex(self.mean_aps.index)


def measure(
    labels: Data,
    queries: Data | Sequence[str] | int | None = None,
    *,
    groups: Groups = None,
    concept_counts: Sequence[int] | None = None,
    precisions: Sequence[float] = (1, 0.5, 0.2, 0.1),
    n_starts: int = 2,
    random_state: RandomState = 0,
    n_jobs: int | None = None,
) -> Study:
    """Answer queries with nested random sets of concepts, from detectors of several precisions.

    Parameters
    ----------
    labels : array or data frame
        Steps x concepts: 1, 0, or -1 for unknown.
    queries : array, data frame, list of str or int, optional
        Labels with one column a query, or concepts to hold out as queries: their names, or how
        many to draw. By default a fifth, and at most 20.
    groups : array-like, optional
        Each row's video.
    concept_counts : sequence of int, optional
        The sizes of the sets. By default 13%, 25% and all of the concepts, as in the paper.
    precisions : sequence of float, default (1, 0.5, 0.2, 0.1)
        The simulated detectors' break-even precisions.
    n_starts : int, default 2
        How many points each search for weights climbs from.
    random_state : int, numpy.random.Generator or None, default 0
        The seed of the draws.
    n_jobs : int, optional
        Threads; by default, every core. It never changes a result.

    Returns
    -------
    Study
        Each query's AP, and what follows from them.

    Examples
    --------
    >>> import cdmcf, numpy as np
    >>> rng = np.random.default_rng(0)
    >>> labels = rng.random((900, 1)) * rng.uniform(1, 2, (900, 20)) < 1 / np.arange(1, 21)
    >>> study = cdmcf.study.measure(labels, 2, groups=np.arange(900) // 90, precisions=[1, 0.5])
    >>> study.mean_aps.columns.tolist()  # the numbers of concepts
    [2, 4, 18]
    """
    check_number("n_starts", n_starts, 1, MOST_STARTS, whole=True)
    precisions = sorted(set(precisions), reverse=True)
    for precision in precisions or [np.nan]:
        check_number("each precision", precision, 0, 1)
    table, rng = tables.as_labels(labels, groups=groups), np.random.default_rng(random_state)
    frequencies = (table.values > 0).sum(axis=0)
    relevance, spare = _choose_queries(table, queries, np.flatnonzero(frequencies), rng)
    videos = videos_of(table.timeline)
    columns, counts = rng.permutation(spare), _choose_counts(concept_counts, len(spare))
    names = [_names(table)[column] for column in columns[: counts[-1]]]
    truth = table.values.take(columns[: counts[-1]], axis=1)
    # A detector below chance would help again, with a negative weight.
    floors = (truth > 0).sum(axis=0) / (truth >= 0).sum(axis=0)

    found = {}
    with tqdm(total=len(precisions) * sum(counts), desc="study", leave=False, disable=None) as bar:
        for precision in precisions:
            detected = simulate.break_even(truth, np.maximum(precision, floors), rng) > 0
            for count in counts:
                collection = Collection(np.ascontiguousarray(detected[:, :count], np.float32))
                answers = parallel.run_parts(
                    partial(_answer, collection, videos, n_starts),
                    list(relevance.values()),
                    cells=collection.scores.size * len(relevance),
                    n_jobs=n_jobs,
                    title="queries",
                )
                found[precision, count] = pd.DataFrame(
                    answers, list(relevance), ["oracle", "held-out"]
                )
                bar.update(count)
    per_query = pd.concat(found, names=["precision", "concepts", "query"])
    if lopsided := per_query.index[per_query["held-out"].isna()].unique("query").tolist():
        warn(f"no held-out AP for {some_of(lopsided)}: the relevant steps are all in one video")
    chance = np.mean([np.mean(query[query >= 0]) for query in relevance.values()])
    return Study(per_query, names, float(chance), fit_zipf(frequencies))


def _answer(
    collection: Collection, videos: Matrix, n_starts: int, relevant: Matrix, run: native.Run
) -> tuple[float, float]:
    def solve(search: Search) -> Found:
        return best_of([start(run) for start in search.starts(n_starts)])

    whole = Search(collection, relevant, (-1, 1))
    return solve(whole)[0], whole.held_out(videos, solve)


def _names(table: Table) -> list[str]:
    return names_or_numbers(table.names, table.values.shape[1])


def _choose_queries(
    table: Table, queries: Any, occurring: Matrix, rng: np.random.Generator
) -> tuple[dict[str, Matrix], Matrix]:
    """Each query's labels, and the concepts that are left to answer them."""
    if len(occurring) < 2:
        raise ValueError("a study needs two or more concepts with a positive label")
    if np.ndim(queries) == 2:
        source = tables.labels_for(table, queries)
        chosen, spare = np.arange(source.values.shape[1]), occurring
    else:
        source, chosen = table, _held_out(_names(table), queries, occurring, rng)
        spare = np.setdiff1d(occurring, chosen)
    relevance = {_names(source)[c]: source.values[:, c].copy() for c in chosen}
    usable = {name: q for name, q in relevance.items() if (q > 0).any() and (q == 0).any()}
    if not usable:
        raise ValueError("no query has both a relevant and an irrelevant step; label some of each")
    if unusable := [name for name in relevance if name not in usable]:
        warn(f"left out {some_of(unusable)}: a query needs a relevant and an irrelevant step")
    return usable, spare


def _held_out(
    names: list[str], queries: Any, occurring: Matrix, rng: np.random.Generator
) -> Matrix:
    if queries is None:
        queries = min(20, -(-len(occurring) // 5))
    if isinstance(queries, Integral):
        check_number("the number of queries", queries, 1, len(occurring) - 1, whole=True)
        return np.sort(rng.choice(occurring, int(queries), replace=False))
    return np.array(find_names(np.atleast_1d(queries), names, "labelled concept"), int)


def _choose_counts(given: Sequence[int] | None, available: int) -> list[int]:
    if available < 2:
        raise ValueError("fewer than two concepts with a positive are left; hold out fewer")
    counts = (
        [max(1, round(share * available)) for share in PAPER_SHARES] if given is None else given
    )
    for count in counts:
        check_number("each concept count", count, 1, available, whole=True)
    if len(set(counts)) < 2:
        raise ValueError("a curve needs two or more different concept counts")
    return sorted(set(counts))
