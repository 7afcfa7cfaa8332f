"""The fits, the experiment, its figures and `cdmcf study`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cdmcf import study
from cdmcf.cli import main
from cdmcf.retrieval import oracle_combination

QUICK = {"precisions": [1, 0.3], "n_starts": 1}


def test_the_curve_recovers_planted_parameters():
    counts = np.array([39, 75, 300])
    curve = study.fit_concept_curve(counts, 1 - np.exp(-0.0012 * counts - 0.1))
    assert (curve.a, curve.b) == pytest.approx((-0.0012, -0.1))
    assert curve.concepts_needed(0.65) == pytest.approx(791.518, abs=1e-3)
    assert curve.predict(curve.concepts_needed(0.9)) == pytest.approx(0.9)
    assert curve.concepts_needed(0.05) == 0
    assert curve.concepts_needed(1) == np.inf


def test_the_curve_survives_noise():
    counts = np.arange(20, 500, 20)
    noise = np.random.default_rng(0).normal(0, 0.005, len(counts))
    curve = study.fit_concept_curve(counts, 1 - np.exp(-0.002 * counts - 0.05) + noise)
    assert curve.concepts_needed() == pytest.approx(500, rel=0.03)


@pytest.mark.parametrize("mean_aps", [[0.1, 0.1, 0.1], [0.3, 0.2, 0.1]])
def test_a_curve_that_does_not_rise_never_arrives(mean_aps):
    assert study.fit_concept_curve([39, 75, 300], mean_aps).concepts_needed() == np.inf


def test_zipf_recovers_a_planted_vocabulary():
    frequencies = np.random.default_rng(0).permutation([0, 0, *(90_000 / np.arange(1, 301))])
    zipf = study.fit_zipf(frequencies)
    assert (zipf.slope, zipf.decay, zipf.vocabulary_size) == pytest.approx((-1, 0, 90_000))
    assert zipf.concepts_above(100) == pytest.approx(900)
    assert zipf.counts().to_dict("index") == {
        "labelled": {"size": 300, "> 1000": 89, "> 500": 179, "> 100": 300},
        "Zipf": {"size": 90_000, "> 1000": 90, "> 500": 180, "> 100": 900},
    }


def weighted_line(frequencies, decay):
    ranks = np.arange(1, len(frequencies) + 1)
    return np.polyfit(np.log(ranks), np.log(frequencies), 1, w=np.exp(-decay * ranks / 2))


def test_the_decay_discounts_a_tail_that_annotators_thinned():
    ranks = np.arange(1, 301)
    frequencies = 90_000 / ranks**0.95 * np.exp(-np.maximum(0, ranks - 100) / 40)
    zipf = study.fit_zipf(frequencies)
    assert zipf.slope == pytest.approx(-1)
    assert (zipf.slope, zipf.intercept) == pytest.approx(weighted_line(frequencies, zipf.decay))
    assert zipf.vocabulary_size == pytest.approx(90_000, rel=0.2)
    assert study.fit_zipf(frequencies, decay=0).slope < -1.5


@pytest.mark.filterwarnings("ignore:these frequencies")
@pytest.mark.parametrize("seed", range(10))
def test_no_decay_brings_the_slope_nearer(seed):
    frequencies = np.sort(np.random.default_rng(seed).lognormal(5, 0.5 + seed / 4, 60))[::-1]
    nearest = min(abs(weighted_line(frequencies, d)[0] + 1) for d in np.linspace(0, 1, 300))
    assert abs(study.fit_zipf(frequencies).slope + 1) <= nearest + 1e-8


def test_equal_frequencies_are_not_zipfian():
    with pytest.warns(UserWarning, match="do not follow Zipf's law"):
        zipf = study.fit_zipf([300] * 7)
    assert (zipf.vocabulary_size, zipf.concepts_above(500)) == (np.inf, 0)


@pytest.mark.parametrize(
    ("fit", "arguments", "message"),
    [
        (study.fit_concept_curve, ([10, 10], [0.1, 0.2]), "two or more different"),
        (study.fit_concept_curve, ([10, 20], [0.1]), "2 counts and 1"),
        (study.fit_concept_curve, ([10, 20], [12, 37]), "not percentages"),
        (study.fit_concept_curve, ([10, 20], [0.1, np.nan]), r"mean_aps\[1\] is nan"),
        (study.fit_zipf, ([5, 0],), "two or more concepts"),
        (study.fit_zipf, ([5, -1],), r"frequencies\[1\] is -1"),
        (study.fit_zipf, (np.eye(2),), "list of numbers"),
    ],
)
def test_a_fit_names_bad_input(fit, arguments, message):
    with pytest.raises(ValueError, match=message):
        fit(*arguments)


@pytest.fixture(scope="module")
def labels():
    """Independent concepts by Zipf's law, in 20 videos."""
    present = np.random.default_rng(0).random((1200, 12)) < 0.4 / np.arange(1, 13)
    videos = [f"v{number}" for number in range(20)]
    index = pd.MultiIndex.from_product([videos, range(60)], names=["video", "step"])
    return pd.DataFrame(present.astype(np.int8), index, [f"c{k}" for k in range(12)])


@pytest.fixture(scope="module")
def queries(labels):
    return pd.DataFrame({"either": labels.c3 | labels.c7, "only": labels.c1 & (1 - labels.c2)})


@pytest.fixture(scope="module")
def result(labels, queries):
    return study.measure(labels, queries.iloc[::-1], **QUICK)


def test_all_perfect_concepts_answer_queries_that_are_made_of_them(result, labels, queries):
    means = result.mean_aps
    assert means.columns.tolist() == [2, 3, 12]
    assert means.loc[[("oracle", 1), ("held-out", 1)], 12].tolist() == [1, 1]
    assert result.chance == pytest.approx(queries.mean().mean())
    assert result.chance < means.loc[("oracle", 0.3), 12] < 0.5
    assert (means.loc["realistic"] == means.loc["oracle"] / 2).all(axis=None)
    needed = result.concepts_needed()
    assert needed["oracle", 1] < 12 < needed["oracle", 0.3] < needed["realistic", 0.3]
    assert result.zipf.frequencies.tolist() == sorted(labels.sum(), reverse=True)


def test_each_cell_is_the_oracle_of_those_concepts(result, labels, queries):
    found = oracle_combination(labels[result.concepts[:3]], queries["only"], n_starts=1)
    expected = [found.average_precision, found.held_out_average_precision]
    assert result.per_query.sort_index().loc[1, 3, "only"].tolist() == expected


@pytest.mark.parametrize(("chosen", "count"), [(None, 3), (2, 2), (["c0", "c5"], 2), ("c4", 1)])
def test_a_held_out_concept_cannot_answer_itself(labels, chosen, count):
    found = study.measure(labels, chosen, precisions=[1], n_starts=1)
    held_out = found.per_query.index.unique("query").tolist()
    assert len(held_out) == count
    assert sorted(held_out + found.concepts) == sorted(labels)
    assert found.mean_aps.loc["held-out"].max(axis=None) < found.chance + 0.05


@pytest.mark.filterwarnings("ignore:these frequencies")
def test_the_worst_detectors_are_no_better_than_chance(labels):
    common = 1 - labels
    found = study.measure(common, common[["c0"]], precisions=[0], n_starts=1)
    assert found.mean_aps.loc[("held-out", 0), 12] == pytest.approx(found.chance, abs=0.05)


def test_arrays_and_threads_give_the_same_study(result, labels, queries, threads_for_any_job):
    groups = np.arange(1200) // 60
    plain = study.measure(labels.to_numpy(), queries.to_numpy(), groups=groups, n_jobs=3, **QUICK)
    assert plain.per_query.to_numpy().tolist() == result.per_query.to_numpy().tolist()


def test_queries_that_cannot_be_judged_are_named(labels, queries):
    odd = queries.assign(never=0, early=(np.arange(1200) < 9).astype(int))
    with pytest.warns(UserWarning, match="left out 'never'|no held-out AP for 'early'") as caught:
        found = study.measure(labels, odd, precisions=[1], n_starts=1)
    assert len(caught) == 2
    assert found.per_query.index.unique("query").tolist() == ["either", "only", "early"]
    assert found.mean_aps.loc[("held-out", 1), 12] == 1


def test_the_figures_show_the_study(result):
    pytest.importorskip("matplotlib")
    bars, curves, ranks = study.draw(result, 0.5).axes
    rows = result.mean_aps.loc[[("oracle", 1), ("oracle", 0.3), ("realistic", 0.3)]]
    assert [bar.get_height() for bar in bars.patches] == rows.to_numpy().ravel().tolist()
    x, y = curves.lines[2].get_data()
    assert np.interp(0.5, y, x) == pytest.approx(result.concepts_needed(0.5)["oracle", 0.3], 0.01)
    assert ranks.lines[0].get_ydata().tolist() == result.zipf.frequencies.tolist()


@pytest.fixture
def files(labels, queries):
    labels.to_csv("l.csv")
    queries.to_csv("q.csv")
    hits = [(name, *key) for name, column in queries.items() for key in column.index[column > 0]]
    Path("qrels").write_text("".join(f"{name} 0 {video}_{step} 1\n" for name, video, step in hits))


def run(line):
    return main(["study", "l.csv", "--precisions", "1", *line.split()])


@pytest.mark.parametrize("option", ["--queries q.csv", "--qrels qrels"])
def test_the_command_gives_what_python_gives(files, labels, queries, option, capsys):
    assert run(f"{option} --json --seed 3 --concept-counts 4 8") == 0
    printed = capsys.readouterr()
    assert printed.err == ""
    found = json.loads(printed.out)
    expected = study.measure(labels, queries, precisions=[1], concept_counts=[4, 8], random_state=3)
    assert found["concepts"] == expected.concepts
    assert [row["oracle"] for row in found["per_query"]] == pytest.approx(
        expected.per_query["oracle"].tolist()
    )
    assert found["concepts_needed"][0]["concepts"] == pytest.approx(
        expected.concepts_needed().iloc[0]
    )
    assert found["zipf"]["counts"]["labelled"]["> 100"] == (labels.sum() > 100).sum()


def test_the_command_prints_tables_and_draws(files, capsys):
    pytest.importorskip("matplotlib")
    assert run("--hold-out c2 --goal 0.5 -o study.SVG") == 0
    assert "needed for 0.5" in capsys.readouterr().out
    assert "Zipf's law" in Path("study.SVG").read_text()


def test_judged_shots_without_labels_are_reported(files, capsys):
    Path("qrels").write_text("t 0 v0_1 1\nt 0 v1_1 1\nt 0 shot9_9 1\n")
    assert run("--qrels qrels") == 0
    assert "no labels for 'shot9_9'" in capsys.readouterr().err
    Path("qrels").write_text("t 0 shot9_9 1\n")
    assert run("--qrels qrels") == 1
    assert "ids are like 'v0_0'" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--hold-out C11", "l.csv: no labelled concept is named 'C11' (did you mean 'c11'?)"),
        ("--n-queries 0", "number of queries must be a whole number from 1 to 11"),
        ("--n-queries 11", "hold out fewer"),
        ("--concept-counts 3 300", "from 1 to 9, not 300"),
        ("--concept-counts 3", "two or more different"),
        ("--precisions 20", "each precision must be a number from 0 to 1"),
        ("--goal 65", "--goal must be"),
        ("-o study.csv", "the suffix of study.csv must be one of"),
    ],
)
def test_the_command_names_bad_input(files, line, message, capsys):
    assert run(line) == 1
    assert message in capsys.readouterr().err
