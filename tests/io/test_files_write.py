import csv
import html
import os
import warnings

import numpy as np
import pandas as pd
import pytest

from cdmcf.cli import options
from cdmcf.io import (
    read_events,
    read_labels,
    read_run,
    read_scores,
    write_events,
    write_scores,
    write_table,
)

NAMES = [
    "<script>",
    "=1+1",
    "a --> b",
    "'=x",
    "'Iiwi",
    "@a",
    "-b",
    'q"r,s;t',
    "a%20b",
    "start",
    "é",
]


def timed(videos, concepts, steps=3):
    keys = [(video, i * 0.5, i * 0.5 + 0.5) for video in videos for i in range(steps)]
    index = pd.MultiIndex.from_tuples(keys, names=["video", "start", "end"])
    values = np.random.default_rng(0).random((len(keys), len(concepts)))
    return pd.DataFrame(values, index=index, columns=concepts, copy=False)


def events_of(names, video="a.1"):
    starts = np.arange(len(names)) * 2.0
    columns = {"video": video, "concept": names, "start": starts, "end": starts + 1, "score": 0.5}
    return pd.DataFrame(columns)


def assert_no_formula(path, separator):
    with path.open(newline="", encoding="utf-8") as file:
        cells = [cell for row in csv.reader(file, delimiter=separator) for cell in row]
    assert cells
    assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]


def oracle(name):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return pytest.importorskip(name)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "npz"])
def test_scores_come_back_exactly(tmp_path, suffix):
    table = timed(["007", "=cmd", "-x,y", "NA"], [*NAMES, "two\nlines", "Video"], steps=150)
    table.iloc[0, :3] = np.nan, 1 - 2**-53, 5e-324
    path = tmp_path / f"out.{suffix}"
    write_scores(table, path)
    pd.testing.assert_frame_equal(read_scores(path), table, check_exact=True)
    if suffix.endswith("sv"):
        assert_no_formula(path, "," if suffix == "csv" else "\t")


@pytest.mark.parametrize("format", options.SCORE_FORMATS)
def test_saturated_scores_keep_their_order(tmp_path, format):
    table = timed(["a"], ["car"])
    table["car"] = 1 - np.array([3, 1, 2]) * 2.0**-53
    path = tmp_path / ("a.npz" if format == "npz" else "a")
    write_scores(table, path, format=format)
    assert read_scores(path)["car"].tolist() == table["car"].tolist()


def test_run_is_ranked_and_keeps_names(tmp_path):
    index = pd.MultiIndex.from_product([["v 1"], [9, 10, 11]], names=["video", "step"])
    write_scores(pd.DataFrame(dict.fromkeys(NAMES, (0.25, np.nan, 0.5)), index), tmp_path / "a.run")
    assert {len(line.split()) for line in (tmp_path / "a.run").read_bytes().splitlines()} == {6}
    expected = [[name, *row] for name in NAMES for row in [("v 1_11", 0.5), ("v 1_9", 0.25)]]
    assert read_run(tmp_path / "a.run").to_numpy().tolist() == expected


def test_each_video_gets_its_own_file_inside_the_folder(tmp_path):
    videos = ["../up", "/abs", "a", "A", "a/b", "a%2Fb", "..", "con", "C:\\x", "é", "e\u0301"]
    table = timed(videos, ["car"])
    write_scores(table, tmp_path / "out", format="sed_scores_eval")
    assert os.listdir(tmp_path) == ["out"]
    assert len({name.casefold() for name in os.listdir(tmp_path / "out")}) == len(videos)
    pd.testing.assert_frame_equal(read_scores(tmp_path / "out").sort_index(), table.sort_index())
    write_scores(
        timed(["x" * 300, "x" * 301], ["car"]), tmp_path / "long", format="sed_scores_eval"
    )
    assert len(os.listdir(tmp_path / "long")) == 2


def test_folders_are_written_whole_or_not_at_all(tmp_path):
    events = pd.concat([events_of(["x"], "a"), events_of(["x"], "b").assign(start=-1.0)])
    with pytest.raises(ValueError, match="before 0"):
        write_events(events, tmp_path / "out", format="webvtt")
    assert not os.listdir(tmp_path)
    with pytest.raises(ValueError, match="name a folder"):
        write_events(events, "-", format="webvtt")


def test_videos_without_events_get_empty_files(tmp_path):
    events = events_of(["x"], "a").astype({"video": pd.CategoricalDtype(["a", "b"])})
    for format in ("raven", "audacity"):
        write_events(events, tmp_path / format, format=format)
        labels = read_labels(tmp_path / format, step=1)
        assert labels["x"].to_dict() == {("a", 0, 1): 1, ("b", 0, 1): 0}
    with pytest.warns(UserWarning, match="from before: 'b.txt'"):
        write_events(events_of(["x"], "a"), tmp_path / "audacity", format="audacity")


@pytest.mark.parametrize("name", ["e.csv", "e.tsv", "a.1.Table.1.selections.txt", "a.1.txt"])
def test_events_come_back_as_labels(tmp_path, name):
    write_events(events_of(NAMES), tmp_path / name)
    labels = read_labels(tmp_path / name, like=timed(["a.1"], NAMES, steps=4 * len(NAMES)))
    assert list(labels.columns) == NAMES
    expected = np.kron(np.eye(len(NAMES)), [[1], [1], [0], [0]])
    np.testing.assert_array_equal(labels.to_numpy(), expected)
    if name != "a.1.txt":
        assert_no_formula(tmp_path / name, "," if name == "e.csv" else "\t")


@pytest.mark.parametrize("format", options.EVENT_FORMATS)
def test_no_events(tmp_path, format):
    write_events(events_of([]), tmp_path / "out", format=format)
    assert len((tmp_path / "out").read_text().splitlines()) == (format != "audacity")


def test_standard_output_and_other_tables(capsys, tmp_path):
    frame = pd.DataFrame({"+gain": [-0.5, np.nan]}, index=pd.Index(["=1+1", "car"], name="concept"))
    write_table(frame, "-")
    assert capsys.readouterr().out == "concept,'+gain\n'=1+1,-0.5\ncar,\n"
    with pytest.raises(ValueError, match="--format"):
        write_scores(timed(["a"], ["car"]), tmp_path / "out.xlsx")


@pytest.mark.filterwarnings("ignore")
def test_sed_scores_eval_reads_scores_and_events(tmp_path):
    io = oracle("sed_scores_eval").io
    table = timed(["a.1", "b.wav"], ["Dog", "a --> b"])
    write_scores(table.iloc[::-1], tmp_path / "scores", format="sed_scores_eval")
    events = pd.concat([events_of(["Dog"], "a.1"), events_of(["a --> b"], "b.wav")])
    write_events(events, tmp_path / "events.tsv")
    truth = io.read_ground_truth_events(tmp_path / "events.tsv")
    assert truth == {"a.1": [[0, 1, "Dog"]], "b": [[0, 1, "a --> b"]]}
    scores, ids = io.parse_scores(tmp_path / "scores")
    assert ids == sorted(truth)
    assert list(scores["b"].columns) == ["onset", "offset", "Dog", "a --> b"]
    np.testing.assert_allclose(scores["b"], table.loc["b.wav"].reset_index())


@pytest.mark.filterwarnings("ignore")
def test_sed_scores_eval_accepts_windows_that_overlapped(tmp_path):
    validate = oracle("sed_scores_eval.base_modules.scores").validate_score_dataframe
    rows = pd.DataFrame({"video": "a", "start": np.arange(9) * 0.48, "Dog": 0.5}).drop(
        index=[4, 5, 6]
    )
    table = rows.assign(end=rows["start"] + 0.96).set_index(["video", "start", "end"])
    write_scores(table, tmp_path / "a.tsv", format="sed_scores_eval")
    times, _ = validate(pd.read_csv(tmp_path / "a.tsv", sep="\t"))
    assert [times[0], times[-1]] == pytest.approx([0, 4.8])


@pytest.mark.filterwarnings("ignore")
def test_crowsetta_reads_raven_and_audacity(tmp_path):
    formats, names = oracle("crowsetta").formats, ["<script>", "Barred Owl", "a --> b"]
    write_events(events_of(names), tmp_path / "a.selections.txt")
    write_events(events_of(names), tmp_path / "a.txt")
    expected = [(0, 1, names[0]), (2, 3, names[1]), (4, 5, names[2])]
    boxes = formats.bbox.Raven.from_file(tmp_path / "a.selections.txt").to_bbox()
    assert [(box.onset, box.offset, box.label) for box in boxes] == expected
    segments = formats.seq.AudSeq.from_file(tmp_path / "a.txt").to_seq().segments
    assert [(s.onset_s, s.offset_s, s.label) for s in segments] == expected


def test_webvtt_py_reads_captions(tmp_path):
    events = events_of([*NAMES, "x\n\ny"]).assign(end=3599.9996)
    write_events(events, tmp_path / "a.vtt")
    captions = oracle("webvtt").read(str(tmp_path / "a.vtt"))
    assert [html.unescape(caption.text) for caption in captions] == [*NAMES, "x  y"]
    assert (captions[1].start, captions[1].end) == ("00:00:02.000", "01:00:00.000")


def test_a_table_written_in_pieces_keeps_its_rows(large_world, tmp_path):
    table = large_world.frame(large_world.scores)
    write_scores(table, tmp_path / "s.csv")
    found = pd.read_csv(tmp_path / "s.csv", engine="pyarrow")
    assert found["step"].tolist() == table.index.get_level_values("step").tolist()
    assert np.array_equal(found.iloc[:, 2:], table)


def test_events_come_back_as_events(tmp_path):
    events = events_of(NAMES)
    for name, columns in [("e.csv", list(events)), ("a.1.txt", list(events)[:4])]:
        write_events(events, tmp_path / name)
        assert read_events(tmp_path / name).to_dict("list") == events[columns].to_dict("list")
