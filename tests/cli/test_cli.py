"""The commands that fit and refine."""

import re
import subprocess
import sys

import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import cdmcf
from cdmcf.cli import main, methods


@pytest.fixture
def tables(world):
    scores, labels = world.frame(world.scores, 3), world.frame(world.labels, 3)
    scores.to_csv("s.csv")
    labels.to_csv("l.csv")
    return scores, labels


def run(line):
    return main(line.split())


def written(path):
    return pd.read_csv(path, engine="pyarrow").set_index(["video", "start", "end"])


@pytest.mark.parametrize("method", methods.METHODS)
def test_commands_give_what_python_gives(tables, method):
    scores, labels = tables
    estimator = getattr(cdmcf, methods.METHODS[method])()
    assert run(f"refine s.csv --labels l.csv --method {method} -o direct.csv") == 0
    assert_array_equal(written("direct.csv"), estimator.fit(None, labels).transform(scores))
    assert run(f"fit --labels l.csv --scores s.csv --method {method} -o m.cdmcf") == 0
    assert run("refine s.csv --model m.cdmcf -o saved.csv") == 0
    assert_array_equal(written("saved.csv"), estimator.fit_transform(scores, labels))
    assert written("saved.csv").index.tolist() == scores.index.tolist()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("refine absent.csv", "absent.csv"),
        ("refine logits.csv", "logits.csv.*video 'v0'.*column 'car'.*--scale logit"),
        ("refine s.csv --model l.csv", "l.csv: not a cdmcf model"),
        ("refine s.csv --method mcf", "needs --labels"),
        ("refine s.csv --model m.cdmcf --scale logit", "fitted with --scale probability"),
        ("fit --labels s.csv", "car"),
        ("fit --labels l.csv --precision 0.9", "needs --scores"),
    ],
)
def test_an_error_is_one_line_and_leaves_the_output(tables, tmp_path, capsys, line, message):
    (tables[0] - 2).to_csv("logits.csv")
    run("fit --labels l.csv -o m.cdmcf")
    (tmp_path / "out.csv").write_text("earlier")
    assert run(f"{line} -o out.csv") == 1
    assert re.fullmatch(f"cdmcf: error: .*{message}.*\n", capsys.readouterr().err)
    assert (tmp_path / "out.csv").read_text() == "earlier"


def test_fit_reports_what_it_validated(tables, capsys):
    assert run("fit --labels l.csv --scores s.csv -o m.cdmcf --summary cues.csv") == 0
    summary = cdmcf.load("m.cdmcf").summary()
    assert f"{summary['ap_after'].mean():.3f} after" in capsys.readouterr().err
    pd.testing.assert_frame_equal(pd.read_csv("cues.csv", index_col=0), summary, check_dtype=False)
    assert run("fit --labels l.csv -o m.cdmcf --summary ./m.cdmcf") == 1


def test_a_warning_is_one_line(tables, capfd):
    tables[1].drop(columns="sky").to_csv("l.csv")
    assert run("refine s.csv --labels l.csv --method mcf") == 0
    output, errors = capfd.readouterr()
    assert errors == "cdmcf: warning: the model does not know 'sky': left unchanged\n"
    assert len(output.splitlines()) == 1 + len(tables[0])


def test_the_demo_says_it_is_simulated_and_gains(capsys):
    assert run("demo") == 0
    output = capsys.readouterr().out
    raw, *refined = map(float, re.findall(r"0\.\d{3}", output))
    assert "Simulated" in output
    assert min(refined) > raw


@pytest.mark.lazy
def test_help_loads_neither_pandas_nor_scipy():
    command = [sys.executable, "-P", "-X", "importtime", "-m", "cdmcf", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "refine" in result.stdout
    assert not re.search(r"\| +(pandas|scipy)$", result.stderr, re.MULTILINE)


def test_fit_checks_its_options_first(tables, capsys):
    assert run("fit --labels l.csv -o -") == 1
    assert "standard output" in capsys.readouterr().err
    assert run("fit --labels l.csv --scores s.csv --precision 90 -o m.cdmcf") == 1
    assert capsys.readouterr().err.startswith("cdmcf: error: precision must be")


def test_a_warning_is_given_once(tables, capsys):
    tables[1].drop(columns="car").to_csv("l.csv")
    assert run("fit --labels l.csv --scores s.csv -o m.cdmcf") == 0
    assert capsys.readouterr().err.count("no labels for the scored 'car'") == 1


def test_events_of_named_shots_take_the_length_of_a_step(tables, tmp_path, capsys):
    (tmp_path / "shots.csv").write_text("video,shot,car\nv,shot1_2,0.1\nv,shot1_3,0.9\n")
    assert run("events shots.csv --step 2") == 0
    assert capsys.readouterr() == ("video,concept,start,end,score\nv,car,6,8,0.9\n", "")
