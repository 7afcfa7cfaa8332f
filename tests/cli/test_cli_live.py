"""Rows on a pipe. The oracle is the same command on a file of those rows."""

import io
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from conftest import make_world, one_class_world
from pandas.testing import assert_frame_equal

import cdmcf
from cdmcf.cli import live, main


def interleaved(world, seconds):
    """With a few rows missing in one video, and in another too many to bridge."""
    rows = world.frame(world.scores, seconds).reset_index()
    rows = rows.drop([20, 21, 22, *range(80, 95)]).replace({"video": {"v2": "=cam, 2"}})
    return rows.sort_values("start" if seconds else "step", kind="stable")


def fit(rows, options="--delay 3"):
    rows.to_csv("s.csv", index=False)
    assert main(f"fit --scores s.csv -o m.cdmcf {options}".split()) == 0


@pytest.fixture
def pipe(monkeypatch, capsys):
    def run(command, text):
        content = text if isinstance(text, bytes) else text.encode()
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
        capsys.readouterr()
        return main([*command.split(), "-", "--model", "m.cdmcf"]), *capsys.readouterr()

    return run


@pytest.fixture
def rows():
    fit(found := interleaved(make_world(4), None))
    return found


def table(text):
    found = pd.read_csv(io.StringIO(text), engine="pyarrow")
    return found.sort_values(list(found)[:3], ignore_index=True)


@pytest.mark.parametrize("command", ["refine", "events"])
@pytest.mark.parametrize(
    ("world", "seconds", "delay", "options"),
    [
        (make_world(4), None, 0, ""),
        (make_world(4), None, 3, "--step 0.1"),
        (make_world(4), 0.5, 40, ""),
        (one_class_world(0, n_videos=4), 2, 3, ""),
    ],
)
def test_a_pipe_gives_what_a_file_gives(pipe, command, world, seconds, delay, options):
    fit(interleaved(world, seconds), f"--delay {delay} {options}")
    assert main(f"{command} s.csv --model m.cdmcf -o whole.csv {options}".split()) == 0
    status, out, _ = pipe(f"{command} {options}", Path("s.csv").read_text())
    assert status == 0
    assert "'=cam" in out
    assert_frame_equal(table(out), table(Path("whole.csv").read_text()), check_exact=True)


def test_each_result_is_written_as_soon_as_it_is_ready(rows):
    text = rows[rows["video"] == "v3"].to_csv(index=False, lineterminator="\n")
    header, *lines = text.splitlines(keepends=True)
    command = [sys.executable, "-m", "cdmcf", "refine", "-", "--model", "m.cdmcf"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, text=True, bufsize=1, **pipes) as child:
        child.stdin.writelines([header, *lines[:3]])
        assert child.stdout.readline() == header
        for step in range(5):
            child.stdin.write(lines[step + 3])
            assert child.stdout.readline().startswith(f"v3,{step},")
        child.stdin.write("v3\n")  # ends the video
        assert [child.stdout.readline()[:5] for _ in range(3)] == ["v3,5,", "v3,6,", "v3,7,"]
    assert child.returncode == 0


@pytest.mark.parametrize("source", ["-", "s.csv"])
def test_a_reader_that_stops_early_is_no_error(rows, source):
    command = [sys.executable, "-m", "cdmcf", "refine", source, "--model", "m.cdmcf"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with open("s.csv") as file, subprocess.Popen(command, stdin=file, **pipes) as child:
        child.stdout.close()
        assert b"error" not in child.stderr.read().lower()
    assert child.returncode == 141


def test_starts_come_before_their_ends(pipe, rows):
    text = rows.to_csv(index=False)
    events = pd.read_csv(io.StringIO(pipe("events --starts", text)[1]))
    for _, own in events.groupby(["video", "concept", "start"]):
        assert own["end"].isna().tolist() == [True, False]
    assert len(events) == 2 * len(table(pipe("events", text)[1])) > 0


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (b"v3,9,0.5", "3 fields where 8"),
        (b"v3,9,0,0,x,0,0,0", "'x' in column 'sky' is not a number"),
        (b"v3,900,0,0,7,0,0,0", "7 in column 'sky' is no probability"),
        (b"v3,1.5,0,0,0,0,0,0", "no whole number"),
        (b"v3,0,0,0,0,0,0,0", "no later than"),
        (b",9,0,0,0,0,0,0", "names no video"),
        (b"v\xff,9,0,0,0,0,0,0", "not UTF-8"),
    ],
)
def test_a_bad_line_is_named_and_changes_nothing(pipe, rows, line, words):
    lines = rows.to_csv(index=False).encode().splitlines()
    status, out, err = pipe("refine", b"\n".join([*lines[:30], line, *lines[30:]]))
    assert status == 1
    assert re.search(f"error: standard input, line 31: .*{words}", err)
    assert out == pipe("refine", b"\n".join(lines))[1]


@pytest.mark.parametrize(
    "saved",
    [
        lambda rows: "\ufeffScores\n\n" + rows.to_csv(index=False, lineterminator="\r\n"),
        lambda rows: rows.to_csv(index=False, sep=";", decimal=","),
        lambda rows: rows.rename(columns={"video": "File", "step": "Frame"}).to_csv(sep="\t"),
        lambda rows: rows[:50].to_csv(index=False) + rows[50:].to_csv(index=False),
    ],
)
def test_tables_as_people_save_them(pipe, rows, saved):
    assert pipe("refine", saved(rows))[:2] == pipe("refine", rows.to_csv(index=False))[:2]


def test_scores_alone_are_one_video_and_are_matched_by_name(pipe, rows):
    scores = rows[rows["video"] == "v3"].iloc[:, :1:-1]
    expected = cdmcf.load("m.cdmcf").transform(scores, groups="single").reset_index(drop=True)
    found = table(pipe("refine", scores.to_csv(index=False))[1])
    assert_frame_equal(found.drop(columns=["video", "step"]), expected, check_exact=True)


def test_each_video_has_its_own_rhythm_and_an_early_row_does_not_change_it(pipe, rows):
    expected = table(pipe("refine", rows.to_csv(index=False))[1]).drop(columns="step")
    rows.loc[rows["video"] == "v3", "step"] *= 20
    rows.loc[(rows["video"] == "v3") & (rows["step"] >= 200), "step"] -= 19
    found = table(pipe("refine", rows.to_csv(index=False))[1])
    assert_frame_equal(found.drop(columns="step"), expected)


def test_only_so_many_videos_stay_open(pipe, rows, monkeypatch):
    text = rows.sort_values(["video", "step"]).to_csv(index=False)
    expected = table(pipe("refine", text)[1])
    monkeypatch.setattr(live, "MOST_OPEN_VIDEOS", 1)
    _, out, err = pipe("refine", text)
    assert_frame_equal(table(out), expected)
    assert pd.read_csv(io.StringIO(out))["video"].is_monotonic_increasing
    assert "silent longest" in err


@pytest.mark.parametrize(
    ("command", "text", "words"),
    [
        ("refine", "0.1,0.2\n", "has no header"),
        ("refine", "video,step,boat\n", "no concept in common"),
        ("refine", "video,step,concept,score\n", "a column for each concept"),
        ("refine", "camera,step,car\n", "--video-column"),
        ("refine", "video,time,car\n", "--step"),
        ("refine --format parquet", "", "--format csv"),
        ("events --merge-gap 1", "", "drop --merge-gap"),
    ],
)
def test_what_cannot_be_live_is_refused(pipe, rows, command, text, words):
    status, out, err = pipe(command, text)
    assert (status, out) == (1, "")
    assert words in err


def test_steps_of_another_length_are_refused(pipe):
    fit(interleaved(make_world(4), 1))
    status, _, err = pipe("refine", interleaved(make_world(4), 3).to_csv(index=False))
    assert status == 1
    assert "steps of 1 s, but these are 3 s apart" in err


def test_a_model_with_no_delay_names_the_cure(pipe, rows):
    fit(rows, "")
    assert re.search("m.cdmcf: .*--delay 8", pipe("refine", "")[2])


def test_fit_takes_scores_alone_and_both_commands_say_what_was_done(rows, capsys):
    capsys.readouterr()
    fit(rows, "--exclusive --delay 2")
    model = cdmcf.Refiner(exclusive=True, delay=2).fit(scores := cdmcf.read_scores("s.csv"))
    assert capsys.readouterr().err == f"cdmcf: {model.status_}\n"
    assert_frame_equal(cdmcf.load("m.cdmcf").transform(scores), model.transform(scores))
    assert main(["refine", "s.csv", "-o", "out.csv"]) == 0
    assert capsys.readouterr().err == f"cdmcf: {cdmcf.Refiner().fit(scores).status_}\n"
    assert main(["fit", "-o", "none.cdmcf"]) == 1
    assert "give --labels, --scores or both" in capsys.readouterr().err
