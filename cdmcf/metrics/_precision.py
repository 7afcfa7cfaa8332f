"""Average precision, and the thresholds that serve best."""

from typing import overload

import numpy as np
lazy import pandas as pd

from cdmcf._core import native, parallel
from cdmcf._core.arrays import FloatSeries, Matrix
from cdmcf._core.errors import check_number
from cdmcf.data import containers, tables
from cdmcf.data.tables import Data, Lengths, Table

COLUMNS_A_PART = 32  # what the C code reads in one pass
TALL_STEPS, TALL_CELLS = 1 << 17, 1 << 20  # the positives of many long columns overflow the cache


def paired(
    labels: Data, scores: Data, lengths: Lengths = None, scale: str = "logit"
) -> tuple[Matrix, Table]:
    """The labels on the rows and columns of the scores."""
    table = tables.as_scores(scores, scale, lengths=lengths)
    truth = tables.labels_for(table, labels)
    columns = tables.find_columns(truth, table.names, table.values.shape[1], "the scores")
    return tables.take_columns(truth.values, columns), table


@overload
def average_precision(
    labels: Data, scores: pd.DataFrame, *, lengths: Lengths = None, n_jobs: int | None = None
) -> FloatSeries: ...
@overload
def average_precision(
    labels: Data, scores: Data, *, lengths: Lengths = None, n_jobs: int | None = None
) -> FloatSeries | Matrix | float: ...
def average_precision(
    labels: Data, scores: Data, *, lengths: Lengths = None, n_jobs: int | None = None
) -> FloatSeries | Matrix | float:
    """Measure each concept's average precision (AP).

    Equal scores form one threshold, NaN ranks last with -inf, and unknown labels are left out.

    Parameters
    ----------
    labels : array, tensor, data frame or list of them
        Steps x concepts: 1, 0, or -1 for unknown.
    scores : array, tensor, data frame or list of them
        Scores of the same steps, on any scale. Data frames are joined by their ids and names.
    lengths : array-like, optional
        The steps of each video in a padded batch.
    n_jobs : int, optional
        Threads; by default, every core. It never changes a result.

    Returns
    -------
    pandas.Series, numpy.ndarray or float
        A value for each concept, by name if there are names; NaN if it has no positive. Two
        vectors give the AP of that one concept.

    Examples
    --------
    >>> import cdmcf, pandas as pd
    >>> labels = pd.DataFrame({"car": [1, 0, 1, 0], "sky": [0, 0, 1, 1]})
    >>> scores = pd.DataFrame({"car": [0.9, 0.8, 0.7, 0.1], "sky": [0.1, 0.2, 0.6, 0.9]})
    >>> cdmcf.metrics.average_precision(labels, scores).round(2).to_dict()
    {'car': 0.83, 'sky': 1.0}
    """
    if containers.depth(labels) == containers.depth(scores) == 1:
        return np.asarray(average_precision(*map(tables.as_column, (labels, scores))))[0]
    truth, table = paired(labels, scores, lengths, "rank")
    return table.per_concept(column_precisions(truth, table.values, n_jobs))


def mean_average_precision(
    labels: Data, scores: Data, *, lengths: Lengths = None, n_jobs: int | None = None
) -> float:
    """Measure the mean of `average_precision` over the concepts that have a positive.

    Parameters
    ----------
    labels : array, tensor, data frame or list of them
        Steps x concepts: 1, 0, or -1 for unknown.
    scores : array, tensor, data frame or list of them
        Scores of the same steps, on any scale. Data frames are joined by their ids and names.
    lengths : array-like, optional
        The steps of each video in a padded batch.
    n_jobs : int, optional
        Threads; by default, every core. It never changes a result.

    Returns
    -------
    float
        The mean AP.

    Examples
    --------
    >>> import cdmcf, pandas as pd
    >>> labels = pd.DataFrame({"car": [1, 0, 1, 0], "sky": [0, 0, 1, 1]})
    >>> scores = pd.DataFrame({"car": [0.9, 0.8, 0.7, 0.1], "sky": [0.1, 0.2, 0.6, 0.9]})
    >>> round(cdmcf.metrics.mean_average_precision(labels, scores), 2)
    0.92
    """
    precisions = np.asarray(average_precision(labels, scores, lengths=lengths, n_jobs=n_jobs))
    if np.isnan(precisions).all():
        raise ValueError("no scored concept has a positive label, so there is no mean AP")
    return float(np.nanmean(precisions))


def column_precisions(labels: Matrix, scores: Matrix, n_jobs: int | None) -> Matrix:
    """`average_precision` of two matrices that have been checked."""
    precisions = np.empty(scores.shape[1])
    columns = max(2, TALL_CELLS // len(scores)) if len(scores) > TALL_STEPS else COLUMNS_A_PART
    parallel.run_parts(
        lambda part, run: native.average_precision(labels, scores, *part, precisions, run),
        parallel.spans(scores.shape[1], columns),
        cells=scores.size,
        n_jobs=n_jobs,
        title="ranking",
    )
    return precisions


def best_thresholds(
    labels: Data, scores: Data, *, lengths: Lengths = None, precision: float | None = None
) -> FloatSeries | Matrix:
    """Find for each concept the score at or above which steps should count as present.

    Parameters
    ----------
    labels : array, tensor, data frame or list of them
        Steps x concepts: 1, 0, or -1 for unknown.
    scores : array, tensor, data frame or list of them
        Scores of the same steps, on any scale. Data frames are joined by their ids and names.
    lengths : array-like, optional
        The steps of each video in a padded batch.
    precision : float, optional
        Aim for the most recall at this precision or better, in place of the best F1.

    Returns
    -------
    pandas.Series or numpy.ndarray
        A threshold for each concept: NaN if it has no positive, and infinite if the precision is
        out of reach.

    Examples
    --------
    >>> import cdmcf, pandas as pd
    >>> labels = pd.DataFrame({"car": [1, 0, 1, 0], "sky": [0, 0, 1, 1]})
    >>> scores = pd.DataFrame({"car": [0.9, 0.8, 0.7, 0.1], "sky": [0.1, 0.2, 0.6, 0.9]})
    >>> cdmcf.metrics.best_thresholds(labels, scores).to_dict()
    {'car': 0.7, 'sky': 0.6}
    """
    if precision is not None:
        check_number("precision", precision, 0, 1)
    truth, table = paired(labels, scores, lengths)
    pairs = zip(np.ascontiguousarray(truth.T), table.values.T, strict=True)
    return table.per_concept(np.array([_threshold(*pair, precision) for pair in pairs]))


def _threshold(labels: Matrix, scores: Matrix, precision: float | None) -> float:
    scores = np.ascontiguousarray(scores)
    present = labels > 0
    cuts = np.sort(scores[present & ~np.isnan(scores)])
    if not cuts.size:
        return np.nan
    rivals = np.sort(scores[(labels == 0) & (scores >= cuts[0])])
    hits = len(cuts) - np.searchsorted(cuts, cuts)
    flagged = hits + len(rivals) - np.searchsorted(rivals, cuts)
    return choose_cut(cuts, hits, flagged, int(np.count_nonzero(present)), precision)


def choose_cut(
    cuts: Matrix, hits: Matrix, flagged: Matrix, n_positives: float, precision: float | None
) -> float:
    """The rule of `best_thresholds`, given how many steps each cut flags, and how many rightly."""
    if precision is None:
        return float(cuts[np.argmax(hits / (flagged + n_positives))])
    return float(cuts[hits / flagged >= precision].min(initial=np.inf))
