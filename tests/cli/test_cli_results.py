"""The commands that give back events, figures and a report."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import cdmcf
from cdmcf import metrics
from cdmcf.cli import main


@pytest.fixture(autouse=True)
def tables(world):
    scores, labels = world.frame(world.scores, 3), world.frame(world.labels, 3)
    model = cdmcf.MCF().fit(scores, labels)
    model.save("m.cdmcf")
    for name, table in ("s", scores), ("l", labels), ("r", model.transform(scores)):
        table.to_csv(f"{name}.csv")
    Path("run").write_text("".join(f"7 Q0 {s} {k} {9 - k} me\n" for k, s in enumerate("xabcd")))
    Path("qrels").write_text("7 0 a 1\n7 0 b -1\n7 0 c 0\n7 0 d 1\n7 0 e 1\n")
    return scores, labels, model


@pytest.fixture
def run(capsys):
    def run(line, status=0):
        assert main(line.split()) == status
        return capsys.readouterr()

    return run


def test_events_are_those_of_python(run, tables):
    scores, _, model = tables
    for options, expected in [
        ("--model m.cdmcf", cdmcf.find_events(scores, model=model)),
        ("", cdmcf.find_events(scores, 0.5)),
        ("--threshold 0", cdmcf.find_events(scores, 0)),
        (
            "--threshold 0.3 --merge-gap 3 --min-duration 6",
            cdmcf.find_events(scores, 0.3, merge_gap=3, min_duration=6),
        ),
    ]:
        assert run(f"events s.csv {options} -o e.csv") == ("", "")
        found = pd.read_csv("e.csv")
        assert found.iloc[:, :4].to_numpy().tolist() == expected.iloc[:, :4].to_numpy().tolist()
        assert_allclose(found["score"], expected["score"])


def test_events_say_what_they_assume(run):
    Path("t.csv").write_text("video,step,=1+1\nv,0,-9\nv,1,8\nv,2,7\nv,3,-9\nv,4,9\nv,5,-9\n")
    out, err = run("events t.csv --merge-gap 1")
    assert out == "video,concept,start,end,score\nv,'=1+1,1,5,9\n"
    assert re.fullmatch(r".*give --threshold\n.*each step counts as 1 s; set it with --step\n", err)
    out, err = run("events t.csv --threshold 0 --step 0.5 --min-duration 1")
    assert (out.splitlines()[1:], err) == (["v,'=1+1,0.5,1.5,8"], "")


def test_a_video_with_no_event_gets_an_empty_file(run):
    run("events s.csv --threshold 2 --format webvtt -o cues")
    assert [path.read_text() for path in Path("cues").iterdir()] == ["WEBVTT\n"] * 30


def test_evaluate_keeps_names_as_text_and_reports_what_it_leaves_out(run):
    names = '<script>,"\x1b[2J",a --> b'
    Path("t.csv").write_text(f"video,step,{names}\nv,0,0.5,7,1\nv,1,0.5,-3,2\n")
    Path("u.csv").write_text(f"video,step,{names},cow\nv,0,1,1,0,1\nv,1,0,0,0,0\n")
    out, err = run("evaluate t.csv --labels u.csv --json")
    each = {"<script>": 0.5, "\x1b[2J": 1.0, "a --> b": None}
    assert json.loads(out) == {"measure": "AP", "mean": 0.75, "per_concept": each}
    assert "'cow'" in err
    assert run("evaluate t.csv --labels u.csv").out.splitlines() == [
        "concept       AP",
        "<script>  0.5000",
        r"\x1b[2J   1.0000",
        "a --> b        -",
        "mean AP 0.7500 over 2 concepts, leaving out 1 with no positive",
    ]


def test_evaluate_compares_with_before(run, tables):
    scores, labels, model = tables
    expected = metrics.compare(labels, scores, model.transform(scores))
    found = json.loads(run("evaluate r.csv --before s.csv --labels l.csv --json").out)
    figures = found["before"]["mean"], found["mean"], found["gain"]["mean"]
    assert (*figures, *found["gain"]["interval"]) == pytest.approx(expected.mean)
    car = expected.per_concept.loc["car"]
    assert found["gain"]["intervals"]["car"] == pytest.approx([car["low"], car["high"]])
    assert run("evaluate r.csv --before s.csv --labels l.csv").out.endswith(
        "gain {2:+.4f} (95% interval {3:+.4f} to {4:+.4f}, from resampling 30 videos)\n".format(
            *expected.mean
        )
    )


def test_a_sparse_export_before_is_charged_for_what_it_missed(run):
    Path("u.csv").write_text("video,start,end,owl\na,0,3,1\na,3,6,0\nb,0,3,0\nb,3,6,1\n")
    Path("old.csv").write_text("video,start,end,concept,score\na,0,3,owl,0.9\n")
    Path("new.csv").write_text("video,start,end,concept,score\na,0,3,owl,0.9\nb,3,6,owl,0.8\n")
    found = json.loads(run("evaluate new.csv --before old.csv --labels u.csv --sparse --json").out)
    assert (found["before"]["mean"], found["mean"]) == (0.75, 1)


def test_evaluate_judges_a_run(run):
    found = json.loads(run("evaluate run --qrels qrels --json").out)
    third = pytest.approx(1 / 3, abs=1e-5)
    assert found == {"measure": "infAP", "mean": third, "per_concept": {"7": third}}
    assert run("evaluate run --qrels qrels --measure AP").out.endswith("AP 0.3000 over 1 topic\n")
    assert "0.1667" in run("evaluate run --qrels qrels --measure AP --depth 2").out
    out, err = run("evaluate run --qrels qrels --before run --json")
    assert json.loads(out)["gain"]["interval"] is None
    assert "at least two topics" in err
    assert run("evaluate run --qrels qrels --before run").out.endswith("\ngain +0.0000\n")


@pytest.mark.parametrize("source", ["--model m.cdmcf", "--refined r.csv", "--method cdmcf"])
def test_the_report_never_learns_from_the_labels_that_judge_it(run, tables, source):
    scores, labels, model = tables
    model = cdmcf.CDMCF().fit() if "--method" in source else model
    run(f"report s.csv --labels l.csv {source} --video v3 --concept sky -o page.html")
    page = Path("page.html").read_text("utf-8")
    assert f" to {model.score(scores, labels):.4f}</strong>" in page
    assert re.findall("<h3>Video (.*?)<", page) == ["v3"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("events s.csv -o s.csv", "would replace the input"),
        ("events s.csv --model m.cdmcf -o m.cdmcf --format csv", "would replace the input"),
        ("events s.csv --min-duration -1", "min_duration must be"),
        ("evaluate s.csv --labels l.csv --depth 5", "give --qrels"),
        ("evaluate run run --qrels qrels", "one run at a time"),
        ("report s.csv --labels l.csv -o l.csv", "would replace the input"),
        ("report s.csv --refined r.csv -o r.csv", "would replace the input"),
        ("report s.csv --refined r.csv --method cdmcf -o p.html", "drop --method"),
        ("report s.csv --method mcf -o p.html", "needs --model"),
        ("report s.csv --refined r.csv --video v99 -o p.html", "no video is named 'v99'"),
    ],
)
def test_mistakes_get_one_line_and_change_no_file(run, line, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    out, err = run(line, status=1)
    assert (out, err.count("\n")) == ("", 1)
    assert message in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_explain_takes_a_clock_and_the_name_of_a_recording(run, tables):
    tables[0].rename(index={"v0": "C:/audio/v0.WAV"}).to_csv("paths.csv")
    found = run("explain paths.csv --model m.cdmcf --video v0 --at 1:04 --concept car --json")
    assert found == run("explain s.csv --model m.cdmcf --video v0 --at 64 --concept car --json")
    elsewhere = "explain paths.csv --model m.cdmcf --video other/v0.WAV --at 64 --concept car"
    assert "other/v0.WAV" in run(elsewhere, 1).err


def test_a_threshold_in_percent_is_noticed(run):
    assert "none reaches the threshold 50" in run("events s.csv --threshold 50").err
