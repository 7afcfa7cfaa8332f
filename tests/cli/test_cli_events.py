"""Events from files to files, and measured there."""

import json

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import cdmcf
from cdmcf.cli import main


@pytest.fixture(params=["any concepts", "one class a step"])
def folder(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, rows = np.random.default_rng(0), np.arange(6000)
    truth = (
        np.eye(3)[rng.integers(3, size=300)]
        if "one" in request.param
        else rng.random((300, 3)) < 0.3
    )
    truth = truth.repeat(20, axis=0).astype(int)
    keys = {"video": np.char.add("v", (rows // 500).astype(str)), "start": rows % 500 / 2}
    keys["end"] = keys["start"] + 0.5
    scores = (0.3 + 0.4 * truth + rng.normal(0, 0.15, truth.shape)).clip(0, 1).round(3)
    for name, values in {"raw": scores, "labels": truth}.items():
        pd.DataFrame(keys | dict(zip("abc", values.T, strict=True))).to_csv(
            f"{name}.csv", index=False
        )
    cdmcf.Refiner().fit(*cdmcf.read_pair("raw.csv", "labels.csv")).save("m")
    return request.param


def evaluated(capsys, *arguments):
    assert not main(["evaluate", *arguments, "--json"])
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("output", ["e.csv", "e.tsv", "raven"])
def test_our_own_events_are_measured(folder, capsys, output):
    form = ["--format", "raven"] if output == "raven" else []
    assert not main(["events", "raw.csv", "--model", "m", "-o", output, *form])
    assert not main(["events", "labels.csv", "-o", "true.tsv"])
    events = cdmcf.find_events(cdmcf.read_scores("raw.csv"), model=cdmcf.load("m"))
    labels = cdmcf.read_labels("labels.csv")
    for truth in ("labels.csv", "true.tsv"):
        result = evaluated(
            capsys, output, "--labels", truth, "--before", "raw.csv", "--collar", "1"
        )
        for match in ("overlap", "collar"):
            f1 = cdmcf.metrics.evaluate_events(labels, events, match=match, collar=1)["f1"].mean()
            assert result[match]["mean"]["f1"] == pytest.approx(f1)
            assert result[match]["gain"]["interval"][0] > 0.2
        assert ("segments" in result) == ("one" in folder)
    assert not main(["evaluate", output, "--labels", "labels.csv", "--before", "true.tsv"])
    text = capsys.readouterr().out
    assert "mean overlap F1 1.0000 before" in text
    assert ("f1_50" in text) == ("one" in folder)


def test_a_long_table_of_scores_is_not_taken_for_events(folder, capsys):
    long = pd.read_csv("raw.csv").melt(
        ["video", "start", "end"], var_name="concept", value_name="score"
    )
    long[["video", "concept", "start", "end", "score"]].to_csv("long.csv", index=False)
    assert evaluated(capsys, "long.csv", "--labels", "labels.csv")["measure"] == "AP"


@pytest.mark.parametrize("with_model", [False, True])
def test_batches_give_the_events_of_the_whole_table(folder, with_model):
    model, options = cdmcf.load("m") if with_model else None, {"merge_gap": 10, "min_duration": 12}
    cdmcf.decode_archive("raw.csv", "parts.csv", model, batch_cells=2000, **options)
    events = cdmcf.find_events(cdmcf.read_scores("raw.csv"), model=model, **options)
    cdmcf.write_events(events, "whole.csv")
    assert len(events) > 10
    assert_frame_equal(pd.read_csv("parts.csv"), pd.read_csv("whole.csv"))


@pytest.mark.parametrize("with_model", [False, True])
def test_events_cross_the_batches_of_a_long_recording(folder, with_model):
    table = pd.concat([pd.read_csv("raw.csv")] * 5)
    start = np.arange(len(table)) / 2
    table.assign(video="day", start=start, end=start + 0.5).to_csv("day.csv", index=False)
    model = cdmcf.load("m") if with_model else None
    cdmcf.decode_archive("day.csv", "e.csv", model, batch_cells=2000)
    found, whole = (
        cdmcf.read_events("e.csv"),
        cdmcf.find_events(cdmcf.read_scores("day.csv"), model=model),
    )
    f1 = cdmcf.metrics.evaluate_events(whole, found, overlap=0.999)["f1"].mean()
    assert f1 >= (0.98 if with_model else 1)
    assert len(found) == pytest.approx(len(whole), abs=2 * with_model)
    if with_model and "one" in folder:
        assert found["start"][1:].tolist() == found["end"][:-1].tolist()


def test_the_report_counts_the_decoded_events(folder):
    pytest.importorskip("matplotlib")
    assert not main(["report", "raw.csv", "--model", "m", "--labels", "labels.csv", "-o", "r.html"])
    raw, labels = cdmcf.read_pair("raw.csv", "labels.csv")
    before, after = (
        cdmcf.metrics.evaluate_events(labels, cdmcf.find_events(raw, model=model))["f1"].mean()
        for model in (None, cdmcf.load("m"))
    )
    with open("r.html", encoding="utf-8") as page:
        assert f"Mean F1 went from {before:.4f} to {after:.4f}" in page.read()


@pytest.mark.filterwarnings("ignore:took .* for the same video")
@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("l.tsv", "filename\tonset\toffset\tevent_label\na.wav\t1\t3\tTawny_owl"),
        ("l.txt", "1\t3\tTawny Owl"),
    ],
)
def test_events_find_their_labels_under_other_spellings(
    tmp_path, monkeypatch, capsys, name, labels
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "e.csv").write_text("video,concept,start,end,score\na,Tawny Owl,1,3,0.9\n")
    (tmp_path / name).write_text(labels)
    assert evaluated(capsys, "e.csv", "--labels", name)["collar"]["mean"]["f1"] == 1
