"""Queries, feedback and results, on indexes of score tables."""

import json
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import cdmcf
from cdmcf.cli import main

SCORES = """video,start,end,car,road,night,Traffic_Light
a,0,2,1.0,1.0,0.0,0.0
a,2,4,1.0,0.5,1.0,0.0
a,4,6,0.0,0.0,0.0,1.0
b,0,2,0.5,0.25,0.0,0.5
b,2,4,0.0,0.5,0.5,0.0
b,4,6,0.0,0.0,0.0,0.0
"""
SUBTITLES = """1
00:00:00,500 --> 00:00:01,500
The <i>volcanoes</i> near Orléans

2
00:00:04,000 --> 00:00:05,000
a car, or not
"""


@pytest.fixture
def index():
    Path("s.csv").write_text(SCORES)
    Path("b.srt").write_text(SUBTITLES, "utf-8")
    assert main(["index", "-o", "i.db", "s.csv", "--refine", "none"]) == 0
    with cdmcf.Index("i.db") as opened:
        yield opened


def names(results):
    return results.shots["shot"].tolist()


def unrefined(path, scores):
    index = cdmcf.Index(path, create=True)
    index.add_scores(scores)
    index.refine("none")
    return index


def test_shots_are_ranked_by_the_weighted_sum(index):
    results = index.search("car road^2 -night")
    assert names(results) == ["a_0", "a_1", "b_0", "b_1", "a_2", "b_2"]
    assert results.shots["score"].tolist() == [3, 1, 1, 0.5, 0, 0]
    assert results.shots.loc[2, ["video", "start", "end"]].tolist() == ["a", 2, 4]
    assert results.shares.loc[2].to_dict() == {"car": 1, "road": 1, "night": -1}
    assert index.search({"car": 1, "road": 2, "night": -1}).shots.equals(results.shots)


@pytest.mark.parametrize("levels", [2, 30, 10**6])
def test_the_top_is_that_of_a_full_sort_whatever_the_ties(tmp_path, levels):
    rng = np.random.default_rng(levels)
    values = rng.integers(0, levels + 1, (40_000, 3)) ** 2 / levels**2 * [1, 1, 0.5]
    keys = pd.MultiIndex.from_product([["v"], range(len(values))], names=["video", "step"])
    scaled = (values - values.min(0)) / np.ptp(values, axis=0)
    total = scaled[:, 0] + 2 * scaled[:, 1] - scaled[:, 2]
    with unrefined(tmp_path / "i.db", pd.DataFrame(values, keys, list("abc"))) as index:
        for top in (1, 100, 700):
            steps = index.search("a b^2 -c", top=top).shots["step"]
            assert steps.tolist() == np.argsort(-total, kind="stable")[:top].tolist()


def test_a_missing_score_is_left_out_and_a_constant_adds_nothing(tmp_path):
    scores = {"video": "v", "step": [0, 1, 2], "a": [np.nan, 0.2, 0.9], "b": 0.5}
    with unrefined(tmp_path / "i.db", pd.DataFrame(scores)) as index:
        assert index.search("a b").shots["score"].tolist() == [1, 0]
        assert names(index.search("b -a")) == ["v_1", "v_2"]
        assert "left out 1 shot never scored" in index.search("a").explanation()


def test_extreme_logits_keep_their_order(tmp_path):
    scores = pd.DataFrame({"video": list("xyz"), "step": 0, "a": [20.0, 60, 45]})
    with cdmcf.Index(tmp_path / "i.db", create=True) as index:
        index.add_scores(scores, scale="logit")
        for raw in (True, False):
            assert names(index.search("a", raw=raw)) == ["y_0", "z_0", "x_0"]


def test_logits_are_summed_as_logits(tmp_path):
    scores = {"video": list("wxyz"), "step": 0, "a": [-14, -2, -14, -5], "b": [-14, -14, -2, -5]}
    with cdmcf.Index(tmp_path / "i.db", create=True) as index:
        index.add_scores(pd.DataFrame(scores), scale="logit")
        assert names(index.search("a b"))[0] == "z_0"


@pytest.mark.parametrize(
    ("query", "weights"),
    [
        ("CARS, roads!", {"car": 1, "road": 1}),
        ("car traffic light", {"car": 1, "Traffic_Light": 1}),
        ("-traffic lights^0.5", {"Traffic_Light": -0.5}),
        ('-"traffic light" traffic-light^3', {"Traffic_Light": 2}),
        ("road with no cars", {"road": 1, "car": -1}),
        ("without a car night", {"car": -1, "night": 1}),
        ("car - road", {"car": 1, "road": 1}),
    ],
)
def test_words_name_concepts(index, query, weights):
    assert index.search(query).weights == weights


def test_near_names_are_suggested(index):
    with pytest.warns(UserWarning, match=r"'rood' \(did you mean 'road'\?\): left out"):
        results = index.search("cars rood")
    assert results.matches == {"cars": "car", "rood": None}
    assert "'car' (as 'cars')" in results.explanation()
    with pytest.raises(ValueError, match="did you mean 'Traffic_Light'"):
        index.search("traffic")


@pytest.mark.parametrize(
    ("query", "options", "message"),
    [
        ("", {}, "no words"),
        ("car^x", {}, "weight of 'car'"),
        ("car^nan", {}, "weight of 'car'"),
        ("car " * 600, {}, "keep to 2,000"),
        ("car", {"top": 0}, "top must be"),
        ("car", {"relevant": ["a_9"]}, "no shot 'a_9'"),
        ("car", {"relevant": ["a_1"], "irrelevant": ["a_1"]}, "both"),
    ],
    ids=range(7),
)
def test_bad_queries_are_refused(index, query, options, message):
    with pytest.raises(ValueError, match=message):
        index.search(query, **options)


def test_what_is_said_adds_its_bm25(index):
    assert index.add_subtitles("b.srt") == {}
    results = index.search("volcano orleans")
    assert names(results) == ["b_0"]
    assert results.shots.loc[1, "text"] == "The volcanoes near Orléans"
    # One of three shots has the word, once in 4 words; the mean length is 8 / 3.
    assert_allclose(results.shares.loc[1], 2.2 / (1 + 1.2 * (0.25 + 0.75 * 4 / (8 / 3))), 1e-6)

    both = index.search("car")
    assert both.weights == {"car": 1, '"car" said': 1}
    assert names(both)[:4] == ["a_0", "a_1", "b_2", "b_0"]
    assert_allclose(both.shares.sum(axis=1), both.shots["score"], 1e-6)
    assert names(index.search("road -volcano"))[:4] == ["a_0", "a_1", "b_1", "a_2"]


@pytest.mark.parametrize("n_said", [1, 3, 5, 10])
def test_a_common_word_counts_less_but_still_counts(tmp_path, n_said):
    cues = [f"00:0{k}.100 --> 00:0{k}.900\n{'rain' if k < n_said else 'sun'}" for k in range(10)]
    Path("v.vtt").write_text("\n\n".join(["WEBVTT", *cues]))
    table = pd.DataFrame({"video": "v", "start": range(10), "end": range(1, 11), "car": 0.5})
    with unrefined(tmp_path / "i.db", table) as index:
        index.add_subtitles("v.vtt")
        scores = index.search("rain").shots["score"]
    rarity = math.sqrt(math.log(11 / (n_said + 0.5)) / math.log(11 / 1.5))
    assert_allclose(scores, [rarity] * n_said, 1e-5)


@pytest.mark.filterwarnings("ignore:no concept or subtitle")
@pytest.mark.parametrize(
    "text",
    [
        "x OR car",
        "volc*",
        "text:volcano",
        "NEAR(volcano near)",
        'x" OR "car',
        "x\0y",
        "x\udcff",
        "x'); DROP TABLE shots; --",
    ],
    ids=range(8),
)
def test_query_text_is_never_syntax(index, text):
    index.add_subtitles("b.srt")
    assert index.search({"road": 1, text: 1}).weights == {"road": 1}
    assert len(index.search(f"road {text}")) == len(index) == 6


def test_operators_of_the_text_engine_are_plain_words(index):
    index.add_subtitles("b.srt")
    assert names(index.search("NOT")) == names(index.search('"OR NOT"')) == ["b_2"]


def test_feedback_finds_the_concept_that_the_query_left_out(tmp_path):
    values = np.random.default_rng(0).random((3000, 12))
    wanted = (values[:, 0] > 0.7) & (values[:, 5] > 0.7)
    keys = pd.MultiIndex.from_product([["v"], range(3000)], names=["video", "step"])
    with unrefined(tmp_path / "i.db", pd.DataFrame(values, keys).add_prefix("c")) as index:
        first = index.search("c0", top=100).shots
        hits = wanted[first["step"]]
        marks = {"relevant": first["shot"][hits], "irrelevant": first["shot"][~hits]}
        second = index.search("c0", top=100, **marks)
        assert set(pd.Series(second.weights).nlargest(2).index) == {"c0", "c5"}
        assert hits.mean() < 0.5 < 0.8 < wanted[second.shots["step"]].mean()
        by_example = index.search(relevant=marks["relevant"], top=100)
        assert wanted[by_example.shots["step"]].mean() > 0.8


def test_pairs_of_concepts_are_found_better_after_refining(world, tmp_path):
    with cdmcf.Index(tmp_path / "i.db", create=True) as index:
        index.add_scores(world.frame(world.scores))
        labels, means = world.frame(world.labels), []
        for raw in (True, False):
            precisions = []
            for a, b in [("car", "road"), ("road", "sky"), ("car", "sky")]:
                shots = index.search(f"{a} {b}", top=len(index), raw=raw).shots
                truth = (labels[a] & labels[b]).loc[list(zip(shots.video, shots.step, strict=True))]
                precisions.append(cdmcf.metrics.average_precision(truth.to_numpy(), shots["score"]))
            means.append(np.nanmean(precisions))
    assert means[1] > means[0]


def test_the_command_writes_each_format(index, capsys):
    capsys.readouterr()
    assert main(["search", "i.db", "--top", "2", "cars -night"]) == 0
    out, err = capsys.readouterr()
    assert [line.split() for line in out.splitlines()[:2]] == [
        ["rank", "shot", "video", "start", "end", "score", "car", "night"],
        ["1", "a_0", "a", "0.000", "2.000", "1.000", "1.000", "0.000"],
    ]
    assert err == "cdmcf: matched 'car' (as 'cars'), 'night'; score = +1 car -1 night\n"

    for name in ("r.json", "r.csv", "r.run"):
        assert main(["search", "i.db", "car road", "--topic", "q 7", "-o", name]) == 0
    second = json.loads(Path("r.json").read_text())["shots"][1]
    assert (second["shot"], second["end"], second["shares"]) == ("a_1", 4, {"car": 1, "road": 0.5})
    assert pd.read_csv("r.csv").loc[1, ["shot", "share of road"]].tolist() == ["a_1", 0.5]
    assert cdmcf.read_run("r.run").iloc[1].tolist() == ["q 7", "a_1", 1.5]

    assert main(["search", "i.db", "--concepts"]) == 0
    assert capsys.readouterr().out.split() == ["Traffic_Light", "car", "night", "road"]
    assert main(["search", "i.db", "car", "-o", "i.db", "--format", "csv"]) == 1
    assert main(["search", "i.db", "car", "-o", "r.xls"]) == 1
    assert len(index) == 6


def test_names_and_subtitles_stay_text(tmp_path):
    name = "=<b>\x1b[2J"
    (tmp_path / "s.vtt").write_text("WEBVTT\n\n00:00.000 --> 00:01.000\n&lt;script&gt;")
    scores = pd.DataFrame({"video": [name], "start": 0, "end": 1, "<u>": 0.5})
    with unrefined(tmp_path / "i.db", scores) as index:
        index.add_subtitles(tmp_path / "s.vtt", video=name)
        results = index.search("<u>")
    results.write(tmp_path / "r.html")
    results.write(tmp_path / "r.csv")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "&lt;script&gt;" in page
    assert not any(markup in page for markup in ("<script", "<u>", "=<b>"))
    assert pd.read_csv(tmp_path / "r.csv").loc[0, "video"] == f"'{name}"
    assert "\x1b" not in repr(results)
