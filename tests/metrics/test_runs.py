"""AP, infAP and xinfAP of ranked runs."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

from cdmcf import metrics


def run_of(shots, topic="t"):
    return pd.DataFrame({"topic": topic, "shot": list(shots), "score": -np.arange(len(shots))})


def qrels_of(*strata, topic="t"):
    rows = [(topic, *pair, k) for k, stratum in enumerate(strata) for pair in stratum.items()]
    qrels = pd.DataFrame(rows, columns=["topic", "shot", "relevance", "stratum"])
    return qrels if len(strata) > 1 else qrels.drop(columns="stratum")


def random_case(seed):
    rng = np.random.default_rng(seed)
    run, qrels = [], []
    for topic in map(str, rng.permutation(12)):
        shots = [f"{rng.choice(['shot', 'Shot', 'é'])}{k}" for k in range(rng.integers(2, 150))]
        for shot in rng.permutation(shots)[: rng.integers(1, len(shots))]:
            run.append((topic, str(shot), float(rng.integers(-8, 8))))
        for shot in rng.permutation(shots)[: rng.integers(1, len(shots))]:
            qrels.append((topic, str(shot), int(rng.integers(-1, 3)), int(rng.integers(3))))
    run = pd.DataFrame(run, columns=["topic", "shot", "score"])
    qrels = pd.DataFrame(qrels, columns=["topic", "shot", "relevance", "stratum"])
    return run.sample(frac=1, random_state=seed), qrels.sample(frac=1, random_state=seed)


SAMPLED = {"a": 1, "b": -1, "c": 0, "d": 1, "e": 1}
STRATA = {"a": 1, "b": -1, "c": 0}, {"d": 1, "e": 1, "f": -1, "g": -1}


@pytest.mark.parametrize(
    ("shots", "strata", "asked", "measure", "expected"),
    [
        ("xabcd", [SAMPLED], "AP", "AP", 0.3),
        ("xabcd", [SAMPLED], None, "infAP", 0.33333),
        ("xabcd", STRATA, None, "xinfAP", 0.3182),
        ("ba", [{"b": -1, "a": 1}], None, "infAP", 0.75),
        ("ba", [{"b": -1, "a": 1}], "xinfAP", "xinfAP", 0.6667),
        ("ba", [{"b": 0, "a": 1}], None, "AP", 0.5),
    ],
)
def test_worked_examples(shots, strata, asked, measure, expected):
    values = metrics.evaluate_run(run_of(shots), qrels_of(*strata), measure=asked)
    assert values.name == measure
    assert values["t"] == pytest.approx(expected, abs=5e-5)


@pytest.mark.parametrize(("relevant", "expected"), [("shot9", 1), ("shot10", 0.5)])
def test_a_tie_goes_to_the_id_that_is_last_as_text(relevant, expected):
    for shots in ["shot9", "shot10"], ["shot10", "shot9"]:
        run = run_of(shots).assign(score=0.5)
        assert metrics.evaluate_run(run, qrels_of({relevant: 1}))["t"] == expected


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(("ours", "theirs"), [("AP", "map"), ("infAP", "infAP")])
def test_random_runs_agree_with_trec_eval(seed, ours, theirs):
    pytrec_eval = pytest.importorskip("pytrec_eval")
    run, qrels = random_case(seed)
    judged, ranked = (
        {topic: rows.set_index("shot")[name].to_dict() for topic, rows in table.groupby("topic")}
        for table, name in [(qrels, "relevance"), (run, "score")]
    )
    expected = pytrec_eval.RelevanceEvaluator(judged, {theirs}).evaluate(ranked)
    found = metrics.evaluate_run(run, qrels, measure=ours).fillna(0)
    assert found.to_dict() == pytest.approx({t: v[theirs] for t, v in expected.items()}, abs=1e-12)


def plain_xinfap(run, qrels, size):
    pool = {shot: (grade, stratum) for _, shot, grade, stratum in qrels.to_numpy()}
    ratio = {s: len(g) / max(1, (g >= 0).sum()) for s, g in qrels.groupby("stratum")["relevance"]}
    pooled, judged, relevant, total = Counter(), Counter(), Counter(), 0
    ranked = sorted(zip(run["score"], run["shot"], strict=True), reverse=True)[:size]
    for rank, (_, shot) in enumerate(ranked, 1):
        if shot in pool:
            grade, stratum = pool[shot]
            above = sum(pooled[s] * (relevant[s] + 1e-5) / (judged[s] + 3e-5) for s in pooled)
            total += (grade > 0) * ratio[stratum] * (1 + above) / rank
            pooled[stratum] += 1
            judged[stratum] += grade >= 0
            relevant[stratum] += grade > 0
    estimate = sum(ratio[stratum] for grade, stratum in pool.values() if grade > 0)
    return total / min(estimate, size) if estimate else np.nan


@pytest.mark.parametrize("depth", [None, 10])
@pytest.mark.parametrize("seed", range(3))
def test_xinfap_follows_its_formula(seed, depth):
    run, qrels = random_case(seed)
    for topic, value in metrics.evaluate_run(run, qrels, depth=depth).items():
        own = (table[table["topic"] == topic] for table in (run, qrels))
        assert value == pytest.approx(plain_xinfap(*own, depth or 1000), nan_ok=True)


def test_only_xinfap_is_cut_by_default():
    shots = [str(k) for k in range(1001)]
    run, qrels = run_of(shots), qrels_of({"1000": 1})
    assert metrics.evaluate_run(run, qrels)["t"] == 1 / 1001
    with pytest.warns(UserWarning, match="no shot of the run"):
        metrics.evaluate_run(run_of(["x"]), qrels)
    assert metrics.evaluate_run(run, qrels, measure="xinfAP")["t"] == 0
    assert metrics.evaluate_run(run, qrels, depth=1000)["t"] == 0


def test_topics_that_do_not_match_are_reported():
    run = pd.concat([run_of("ab", topic) for topic in ("unjudged", "t", "barren")])
    judged = {"unranked": 1, "t": 1, "barren": 0}
    qrels = pd.concat([qrels_of({"b": grade}, topic=topic) for topic, grade in judged.items()])
    with pytest.warns(UserWarning, match="qrels .*'unjudged'|run .*'unranked'") as caught:
        values = metrics.evaluate_run(run, qrels)
    assert len(caught) == 2
    assert values.dropna().to_dict() == {"t": 0.5}


@pytest.mark.parametrize(
    ("run", "options", "message"),
    [
        (run_of("aa"), {}, "the shot 'a' twice in the run"),
        (run_of("a", "other"), {}, "no topic in common.*'other'.*'t'"),
        (run_of(""), {}, "no topic in common"),
        (run_of("ab").assign(score=[1, np.nan]), {}, "row 1 of the run has no score"),
        (run_of("a").drop(columns="shot"), {}, "must have the columns"),
        (run_of("a"), {"depth": 0}, "depth must be"),
        (run_of("a"), {"measure": "map"}, "measure must be one of"),
    ],
)
def test_bad_runs_are_refused(run, options, message):
    with pytest.raises(ValueError, match=message):
        metrics.evaluate_run(run, qrels_of(SAMPLED), **options)


def test_two_runs_are_compared_by_topic():
    before, qrels = random_case(0)
    grades = before.merge(qrels, how="left")["relevance"].fillna(0).to_numpy()
    after = before.assign(score=before["score"] + 5 * grades)
    result = metrics.compare_runs(qrels, before, after.iloc[::-1])
    gains = metrics.evaluate_run(after, qrels) - metrics.evaluate_run(before, qrels)
    assert result.per_concept["gain"].to_dict() == pytest.approx(gains.to_dict(), nan_ok=True)
    assert (result.measure, result.resampled) == ("xinfAP", f"{gains.count()} topics")
    assert result.mean.low < gains.mean() < result.mean.high
    assert result.mean.high - result.mean.low == pytest.approx(2 * 2.2 * gains.sem(), rel=0.15)
