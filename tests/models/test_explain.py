import json

import numpy as np
import pytest
import twins
from conftest import noisy_world

import cdmcf
from cdmcf.cli import main

MODELS = {
    "stack": lambda scores, labels: cdmcf.Refiner().fit(scores, labels),
    "smoother": lambda scores, labels: cdmcf.Refiner().fit(None, labels),
    "unlabelled": lambda scores, labels: cdmcf.Refiner().fit(),
    "mcf": lambda scores, labels: cdmcf.MCF().fit(None, labels),
    "average": lambda scores, labels: cdmcf.MCF(combine="average").fit(None, labels),
    "cdmcf": lambda scores, labels: cdmcf.CDMCF().fit(None, labels),
}


@pytest.fixture(scope="module")
def tables():
    world = noisy_world(0, n_concepts=8)
    return world.frame(world.scores, seconds=3), world.frame(world.labels, seconds=3)


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.filterwarnings("ignore:indexing past lexsort depth")
def test_the_parts_add_up_to_the_change(tables, kind):
    model, scores = MODELS[kind](*tables), tables[0].sample(frac=1, random_state=0).iloc[:, ::-1]
    scores.loc[("v1", 6, 9), "road"] = np.nan
    refined = model.transform(scores)
    for key in ("v0", 0, 3), ("v1", 6, 9), ("v39", 177, 180):
        found = cdmcf.explain(model, scores, (key[0], key[1] + 1), "road")
        assert found.after == refined.loc[key, "road"]
        assert found.before == pytest.approx(scores.loc[key, "road"], nan_ok=True)
        change = found.after - np.nan_to_num(found.before)
        assert found.parts["change"].sum() == pytest.approx(change, abs=1e-12)
        assert len(found.parts) > 3
        assert found.parts["change"].abs().max() < 1.5


@pytest.mark.parametrize("kind", ["stack", "smoother", "mcf"])
def test_the_cause_is_named(tables, kind):
    model = MODELS[kind](*tables)
    model = model if kind == "mcf" else model.adapt(tables[0])
    quiet = tables[0].loc[["v0"]] * 0 + 0.1

    def largest_rise(scores):
        before, after = (
            cdmcf.explain(model, table, 30, "car").parts.set_index(["cue", "detail"])["change"]
            for table in (quiet, scores)
        )
        return after.sub(before, fill_value=0).idxmax()

    cue, detail = largest_rise(quiet.assign(sky=0.99))  # the two share a scene
    assert cue.startswith("context")
    assert "sky" in detail
    around = np.where(np.arange(60) == 30, 0.1, 0.6)
    assert largest_rise(quiet.assign(car=around))[0] in ("time", "temporal rule")


def test_the_rules_of_a_tree_sum_to_its_pull(tables):
    model, scores = MODELS["mcf"](*tables), tables[0].loc[["v0"]]
    refined, raw = model.transform(scores).to_numpy(), scores.to_numpy()
    parts = cdmcf.explain(model, scores, 1, 0).parts.groupby("cue")["change"].sum()
    for relations, weights in zip(model.relations_, model.weights_[1:], strict=True):
        pull = twins.infer(relations, refined, raw)[1, 0] - raw[1, 0]
        expected = pull * weights[0] / model.weights_[:, 0].sum()
        assert parts[f"{relations.kind} rule"] == pytest.approx(expected)


def test_a_stack_with_nothing_around_only_calibrates(tables):
    scores, labels = (table[["car"]] for table in tables)
    found = cdmcf.explain(cdmcf.Refiner().fit(scores, labels), scores.iloc[:1], 0, "car")
    assert found.parts["cue"][0] == "calibration"
    assert found.parts["change"][1:].abs().sum() < 1e-5


@pytest.mark.parametrize(
    ("at", "concept", "message"),
    [
        (("v0", 1), "Cars", "did you mean 'car'"),
        (("V0", 1), "car", "did you mean 'v0'"),
        (("take", 1), "car", "there are 'v0', 'v1' and 38 more"),
        (("v0", 180), "car", "no step at 180; the rows run from video 'v0', start 0"),
        (("v0", "noon"), "car", "no step at 'noon'"),
        (10**6, "car", "at must be a whole number"),
    ],
)
def test_a_wrong_place_is_named(tables, at, concept, message):
    with pytest.raises(ValueError, match=message):
        cdmcf.explain(cdmcf.Refiner().fit(), tables[0], at, concept)


def test_the_command_gives_what_python_gives(tables, tmp_path, capsys):
    scores = tables[0].rename(columns={"sky": "\x1b[2J<script>"})
    scores.to_csv(tmp_path / "s.csv")
    at = (scores["car"].xs("v2") - 0.7).abs().idxmin()[0] + 1.5  # where no part rounds to 0
    line = ["explain", str(tmp_path / "s.csv"), "--at", str(at), "--concept", "car"]
    assert main([*line, "--video", "v2", "--json"]) == 0
    expected = cdmcf.explain(cdmcf.Refiner().fit(), scores, ("v2", at), "car")
    assert json.loads(capsys.readouterr().out)["parts"] == expected.parts.to_dict("records")
    assert main([*line, "--video", "v2", "--top", str(len(expected.parts) - 1)]) == 0
    text = capsys.readouterr().out
    assert "context: \\x1b[2J<script>" in text
    listed = sum(float(row.split()[0]) for row in text.splitlines()[1:])
    assert listed == pytest.approx(expected.after - expected.before, abs=1e-3)
    assert main(line) == 1
    assert "choose one with --video" in capsys.readouterr().err


def test_rows_in_any_order_are_found_by_their_key(tables):
    model, scores = cdmcf.Refiner().fit(), tables[0].sample(frac=1, random_state=0)
    assert cdmcf.explain(model, scores, scores.index[7], "car").before == scores["car"].iloc[7]
    with pytest.raises(ValueError, match=r"from video 'v0', start 0, .* start 177,"):
        cdmcf.explain(model, scores, ("v0", 180), "car")
