"""AP of ranked runs, estimated where only a sample of the pool was judged.

infAP is from Yilmaz and Aslam, "Estimating Average Precision with Incomplete and Imperfect
Judgments"; xinfAP from Yilmaz, Kanoulas and Aslam, "A Simple and Efficient Sampling Method for
Estimating AP and NDCG". The constants are those of NIST's trec_eval and sample_eval.
"""

from typing import Literal

import numpy as np
lazy import pandas as pd

from cdmcf._core.arrays import FloatSeries, Matrix
from cdmcf._core.errors import check_choice, check_number, some_of, warn

type Measure = Literal["AP", "infAP", "xinfAP"]

MEASURES = ("AP", "infAP", "xinfAP")
EPSILON = 1e-5
RESULT_SIZE = 1000


def evaluate_run(
    run: pd.DataFrame,
    qrels: pd.DataFrame,
    *,
    measure: Measure | None = None,
    depth: int | None = None,
) -> FloatSeries:
    """Measure each topic's AP in a ranked run, as TREC does.

    Parameters
    ----------
    run : pandas.DataFrame
        The columns topic, shot and score. Ties go to the shot whose id is last as text.
    qrels : pandas.DataFrame
        The columns topic, shot, relevance (negative for pooled but not judged) and perhaps stratum.
    measure : {"AP", "infAP", "xinfAP"}, optional
        By default xinfAP if there are strata, infAP if a shot is unjudged, and otherwise AP.
    depth : int, optional
        Where each topic's ranking is cut: by default at 1,000 for xinfAP, or else nowhere.

    Returns
    -------
    pandas.Series
        A value for each topic, named after the measure; NaN if nothing is relevant.

    Examples
    --------
    >>> import cdmcf, pandas as pd
    >>> shots = pd.DataFrame({"topic": ["car", "car", "sky", "sky"], "shot": ["a", "b"] * 2})
    >>> qrels, run = shots.assign(relevance=[1, 0, 0, 1]), shots.assign(score=[2, 1, 2, 1])
    >>> cdmcf.metrics.evaluate_run(run, qrels).to_dict()
    {'car': 1.0, 'sky': 0.5}
    """
    run, qrels = _checked(run, "score", "run"), _checked(qrels, "relevance", "qrels")
    if measure is None:
        sampled = (qrels["relevance"] < 0).any()
        measure = "xinfAP" if "stratum" in qrels else "infAP" if sampled else "AP"
    check_choice("measure", measure, MEASURES)
    if depth is not None:
        check_number("depth", depth, 1, np.inf, whole=True)
    elif measure == "xinfAP":
        depth = RESULT_SIZE

    topics = pd.Index(run["topic"].unique(), name="topic")
    _report_unmatched(topics.tolist(), qrels["topic"].unique().tolist())
    shots, ids = pd.factorize(pd.concat([run["shot"], qrels["shot"]]), sort=True)
    run_topics, pool_topics = (topics.get_indexer(pd.Index(t["topic"])) for t in (run, qrels))
    run_keys = pd.Index(run_topics * len(ids) + shots[: len(run)])
    pools = pd.Series(pool_topics).groupby(pool_topics).indices
    kept = np.flatnonzero(pool_topics >= 0)
    pool_keys = pd.Index((pool_topics * len(ids) + shots[len(run) :])[kept])
    _refuse_repeats(run, run_keys, "run")
    _refuse_repeats(qrels.iloc[kept], pool_keys, "qrels")
    judgements = np.append(kept, -1)[pool_keys.get_indexer(run_keys)]
    if (judgements < 0).all():
        warn(
            f"no shot of the run is in the qrels: it has {run['shot'].iloc[0]!r} and they have "
            f"{qrels['shot'].iloc[0]!r}; do the ids agree?"
        )

    relevance, scores = qrels["relevance"].to_numpy(), run["score"].to_numpy()
    stratified = measure == "xinfAP" and "stratum" in qrels
    strata = pd.factorize(qrels["stratum"])[0] if stratified else np.zeros(len(qrels), int)
    values = np.full(len(topics), np.nan)
    for topic, rows in enumerate(pd.Series(run_topics).groupby(run_topics).indices.values()):
        if topic in pools:
            ranked = judgements[rows[np.lexsort((-shots[rows], -scores[rows]))[:depth]]]
            pool = np.asarray(pools[topic])
            values[topic] = _estimate(measure, ranked, pool, relevance, strata, depth)
    return pd.Series(values, topics, name=measure)


def _estimate(
    measure: str, ranked: Matrix, pool: Matrix, relevance: Matrix, strata: Matrix, depth: int | None
) -> float:
    """One topic's value. `ranked` and `pool` are rows of the qrels; -1 is a shot outside them."""
    if not (relevance[pool] > 0).any():
        return np.nan
    ranks = np.flatnonzero(ranked >= 0) + 1
    grades, layers = relevance[ranked[ranks - 1]], strata[ranked[ranks - 1]]
    found = grades > 0
    above, weights, n_relevant = np.zeros(len(ranks)), np.ones(len(ranks)), 0.0
    for stratum in np.unique(strata[pool]):
        inside, whole = layers == stratum, relevance[pool[strata[pool] == stratum]]
        pooled, judged, relevant = (
            np.cumsum(kind) - kind for kind in (inside, inside & (grades >= 0), inside & found)
        )
        if measure == "AP":
            above += relevant
        else:
            smoothing = (3 if measure == "xinfAP" else 2) * EPSILON
            above += pooled * (relevant + EPSILON) / (judged + smoothing)
        weight = len(whole) / (np.sum(whole >= 0) or 1) if measure == "xinfAP" else 1
        weights[inside] = weight
        n_relevant += weight * np.count_nonzero(whole > 0)
    if measure == "xinfAP" and depth is not None:
        n_relevant = min(n_relevant, depth)
    return float(np.sum(weights * (1 + above) / ranks, where=found) / n_relevant)


def _checked(table: pd.DataFrame, number: str, what: str) -> pd.DataFrame:
    for name in ("topic", "shot", number):
        if name not in table:
            raise ValueError(f"the {what} must have the columns topic, shot and {number}")
        if (empty := table[name].isna().to_numpy()).any():
            raise ValueError(f"row {empty.argmax()} of the {what} has no {name}; drop that row")
    return table.astype({"topic": str, "shot": str, number: float})


def _refuse_repeats(table: pd.DataFrame, keys: pd.Index, what: str) -> None:
    if keys.has_duplicates:
        topic, shot = table[["topic", "shot"]].iloc[int(keys.duplicated().argmax())]
        raise ValueError(f"topic {topic!r} has the shot {shot!r} twice in the {what}; keep one")


def _report_unmatched(ranked: list[str], judged: list[str]) -> None:
    common = set(ranked) & set(judged)
    if not common:
        raise ValueError(
            f"no topic in common: the run has {some_of(ranked) or 'none'} and the qrels "
            f"{some_of(judged) or 'none'}; give both the same ids"
        )
    for topics, lacking in (ranked, "qrels"), (judged, "run"):
        if alone := [topic for topic in topics if topic not in common]:
            warn(f"topics that are not in the {lacking} are left out of the mean: {some_of(alone)}")
