"""Each kind of misread, in other files than the one that showed it."""

import gzip
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

import cdmcf
from cdmcf import read_events, read_labels, read_pair, read_scores, write_events, write_scores
from cdmcf.cli import main
from cdmcf.io import sources

BIRDNET = "Start (s),End (s),Scientific name,Common name,Confidence,File"
RAVEN = "Selection\tView\tBegin Time (s)\tEnd Time (s)"


def save(text, name="t.csv"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text.encode())
    return name


def export(rows, more=""):
    lines = (
        f"{s},{e},Strix aluco,owl,0.9,a.wav{''.join(f',{c}' for c in rest)}" for s, e, *rest in rows
    )
    return save("\n".join([BIRDNET + more, *lines]))


def listed(path, **options):
    return read_events(path, **options)[["video", "concept", "start", "end"]].to_numpy().tolist()


@pytest.mark.parametrize(
    ("heading", "right", "unsure", "wrong"),
    [
        ("Valid", "1", "", "0"),
        ("Correct (y/n)", "Y", "?", "n"),
        ("is_verified", "TRUE", "NA", "FALSE"),
        ("manual validation", "1.0", "-1", "0.0"),
        ("Anna", "TP", "unsure", "FP"),
        ("review", "correct", "", "false_positive"),
        ("false positive", "0", "", "1"),
        ("label", "1", "", "0"),
        ("True/False", "True", "", "False"),
        ("TP/FP", "1", "", "0"),
        ("FP or TP", "1", "", "0"),
        ("Correct/Incorrect", "y", "", "n"),
        ("correct (true/false)", "TRUE", "", "FALSE"),
        ("false positive (true/false)", "FALSE", "", "TRUE"),
        ("not_valid", "0", "", "1"),
        ("MANUAL ID", "Strix aluco", "", "nocall"),
    ],
)
def test_verdicts(heading, right, unsure, wrong):
    rows = [(0, 3, right), (3, 6, unsure), (9, 12, wrong)]
    table = [f"{RAVEN}\tSpecies\tScientific Name\t{heading}"]
    table += [f"1\tS\t{start}\t{end}\towl\tStrix aluco\t{word}" for start, end, word in rows]
    for path in (export(rows, f",{heading}"), save("\n".join(table), "a.txt")):
        assert read_labels(path, step=3).to_dict("list") == {"owl": [1, -1, -1, 0]}
        assert [event[2] for event in listed(path)] == [0]


@pytest.mark.parametrize(("right", "wrong"), [("1", "0"), ("x", ""), ("good", "bad")])
def test_a_column_that_may_hold_verdicts_is_asked_about(right, wrong):
    path = export([(0, 3, right), (6, 9, wrong)], ",checked")
    with pytest.raises(ValueError, match=r"'checked' may say which rows are right.*--label-column"):
        read_labels(path, step=3)
    assert read_labels(path, step=3, ignore=["checked"])["owl"].tolist() == [1, 0, 1]


def test_verdicts_and_true_names_may_stand_side_by_side():
    rows = [(0, 3, 1, ""), (3, 6, 0, "wren"), (6, 9, 0, ""), (9, 12, "", "wren"), (12, 15, "", "")]
    labels = read_labels(export(rows, ",valid,true species"))
    assert labels.to_dict("list") == {"owl": [1, 0, 0, 0, -1], "wren": [-1, 1, -1, 1, -1]}


def test_a_verdict_among_true_names_is_no_name():
    rows = [(0, 3, "yes"), (3, 6, "?"), (6, 9, "wren"), (9, 12, "wrong")]
    labels = read_labels(export(rows, ",correct species"))
    assert labels.to_dict("list") == {"owl": [1, -1, 0, 0], "wren": [-1, -1, 1, -1]}


def test_segments_are_measured_where_every_25th_frame_has_a_class(capsys):
    save("frame,phase\n0,cut\n25,cut\n50,sew\n75,sew", "a.csv")
    save("video,concept,start,end,score\na,cut,0,25,0.9\na,sew,25,76,0.9", "e.csv")
    assert main(["evaluate", "e.csv", "--events", "--labels", "a.csv", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["segments"]["edit"] == 1


def test_notes_that_call_a_detection_wrong_do_not_make_it_true():
    path = export([(0, 3, "nice call"), (6, 9, "wrong: a dog")], ",notes")
    with pytest.raises(ValueError, match="'notes' calls some rows wrong"):
        read_labels(path, step=3)


@pytest.mark.parametrize(
    ("heading", "first", "second", "is_asked_about"),
    [
        ("outcome", "goal", "miss", False),
        ("true_start", "0.3", "3.2", False),
        ("present_count", "1", "1", False),
        ("side", "right", "right", True),
        ("valence", "positive", "negative", True),
        ("split", "valid", "valid", True),
    ],
)
def test_an_annotators_everyday_words_are_no_verdicts(heading, first, second, is_asked_about):
    path = save(f"video,start,end,label,{heading}\na,0,2,kick,{first}\na,3,5,kick,{second}")
    if is_asked_about:
        with pytest.raises(ValueError, match="--label-column"):
            read_labels(path, step=1)
    labels = read_labels(path, step=1, ignore=[heading] * is_asked_about)
    assert labels.to_dict("list") == {"kick": [1, 1, 0, 1, 1]}


@pytest.mark.parametrize("heading", ["sequence", "name"])
def test_runs_of_text_in_a_wide_table_may_be_its_videos(heading):
    path = save(f"{heading},frame,car\nx,0,.1\nx,1,.2\ny,2,.3\ny,3,.3")
    with pytest.raises(ValueError, match="may name the recordings: give --video-column"):
        read_scores(path)


def test_a_wide_tables_best_class_is_not_its_video():
    with pytest.warns(UserWarning, match="left out the columns of text 'best'"):
        table = read_scores(save("frame,best,p_car,p_bus\n0,car,.9,.1\n1,car,.8,.2\n2,bus,0,1"))
    assert table.shape == (3, 2)


@pytest.mark.parametrize("name", ["e.csv", "e.tsv"])
def test_the_events_of_an_array_of_two_columns_read_back(name):
    write_events(cdmcf.find_events([[0.9, 0.1], [0.1, 0.8]], groups="single"), name)
    assert listed(name) == [["0", "0", 0, 1], ["0", "1", 1, 2]]


@pytest.mark.parametrize(("frames", "n_steps"), [([10, 50], 41), ([10, 15, 20, 25, 50], 9)])
def test_two_detections_do_not_show_that_frames_were_skipped(frames, n_steps):
    rows = "".join(f"\n{frame},dog,0.9,1,2,3,4" for frame in frames)
    path = save(f"frame,class,confidence,x1,y1,x2,y2{rows}")
    assert len(read_scores(path)) == n_steps


@pytest.mark.parametrize("name", ["e.csv", "a.selections.txt", "a.txt"])
def test_annotations_with_no_scores_can_be_written_in_another_format(name):
    events = read_events(save("0.5 2.5 owl\n3.0 4.0 wren", "a.lab"))
    write_events(events, name)
    assert_frame_equal(read_events(name), events)


def test_events_may_be_a_frame_of_another_library():
    events = read_events(save("0.5 2.5 owl\n3.0 4.0 wren", "a.lab"))
    other = pa.table(events)
    write_events(other, "e.csv")
    assert_frame_equal(read_events("e.csv"), events)
    assert cdmcf.metrics.evaluate_events(other, other)["f1"].tolist() == [1, 1]


def test_events_match_labels_by_a_species_other_names(capsys):
    path = export([(0, 3)])
    save("filename,onset,offset,event_label\na.wav,0,3,Strix aluco", "truth.csv")
    assert main(["evaluate", path, "--events", "--labels", "truth.csv", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["overlap"]["mean"]["f1"] == 1
    assert main(["evaluate", "truth.csv", "--before", path, "--labels", "truth.csv", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["overlap"]["before"]["mean"] == 1


def test_a_header_between_spaces_is_named_as_the_fault():
    with pytest.raises(ValueError, match="put commas or tabs between the columns"):
        read_scores(save("video step car\na 0 0.1"))


def test_a_verdict_is_for_its_own_window_among_those_that_overlap():
    path = export([(0, 3, 1), (1.5, 4.5, ""), (3, 6, 0), (6, 9, "")], ",valid")
    assert read_pair(path, path)[1]["owl"].tolist() == [1, -1, 0, -1, -1]
    with pytest.warns(UserWarning, match="whatever 'valid' says"):
        read_scores(path)


def test_exports_that_nobody_checked_may_lie_among_the_others():
    save(f"{BIRDNET},valid\n0,3,x,owl,0.9,a.wav,1\n3,6,x,owl,0.9,a.wav,0", "in/a.csv")
    save(f"{BIRDNET}\n0,3,x,owl,0.9,b.wav", "in/b.csv")
    assert read_pair("in", "in")[1]["owl"].tolist() == [1, 0, -1]


def test_from_a_checked_export_to_a_model(world):
    scores = world.frame(world.scores, 3.0)
    write_scores(scores, "all.csv", format="birdnet", min_score=0.2)
    rows = pd.read_csv("all.csv")
    truth = world.frame(world.labels, 3.0).stack()
    cells = pd.MultiIndex.from_frame(rows[["File", "Start (s)", "End (s)", "Common name"]])
    rows["valid"] = pd.Series(truth[cells].to_numpy()).sample(frac=0.5, random_state=0)
    rows.to_csv("checked.csv", index=False)
    labels = read_pair("all.csv", "checked.csv")[1].stack()
    assert (labels >= 0).sum() == rows["valid"].count()
    assert labels[cells].tolist() == rows["valid"].fillna(-1).tolist()
    assert main(["fit", "--scores", "checked.csv", "--labels", "checked.csv", "-o", "m.cdmcf"]) == 0
    assert (
        main(["refine", "all.csv", "--model", "m.cdmcf", "-o", "out.csv", "--format", "birdnet"])
        == 0
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rec,start,end,label\nr1,0,1,owl\nr2,5,6,owl", "'rec' may name the recordings"),
        ("Aufnahme,start,end,label\nr1,0,1,owl\nr2,5,6,owl", "'Aufnahme' may name the recordings"),
        ("session,start,end,label\n1,0,1,owl\n2,5,6,owl", "'session' may name the recordings"),
        ("site,file,start,end,label\nN,a,0,1,owl\nS,a,5,6,owl", "'site' may tell recordings"),
        (
            "file,start,end,category,label\na,0,1,bird,owl\na,5,6,bird,tit",
            "'label' may name the con",
        ),
        ("file,start,finish,label\na,0,1,owl\na,1,6,owl", "'finish' may end the rows"),
        ("file,time,label\na,0.3,owl\na,5,owl\na,7.2,owl", "one time each"),
        (f"{RAVEN}\tFile Offset (s)\tTag\n1\tS\t0\t1\t0\tx\n2\tS\t70\t71\t10\tx", "'Begin File'"),
        ("start,end,label\n0,1,owl\nstart,end,label\n5,6,owl", "repeats its header"),
    ],
)
def test_what_could_change_the_labels_is_not_dropped(text, message):
    with pytest.raises(ValueError, match=message):
        read_labels(save(text), step=1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,start,end,Art,score\na,0,3,owl,0.5", "'Art' may name each row's concept"),
        ("take,start,end,owl\nx,0,3,0.5\ny,3,6,0.5", "'take' may name the recordings"),
        ("start,end,label,prob\n3,6,owl,0.9\n30,33,owl,0.8", "--sparse"),
        ("video,step,car,road\na,0,0.5,0.5\na,1,0.", "line 3: 3 fields where 4"),
        (f"{BIRDNET}\n0,3,a,b,0.5,a.wav\n3,6,a,b", "line 3: 4 fields where 6"),
        (f"{BIRDNET}\n0,3,a,b,0.5,a.wav\n99999999,100000002,a,b,0.5,a.wav", "past the limit"),
        ("frame,class,conf,bbox\n0,a,0.5,x\n1,a,0.5,x\n100000000,a,0.5,x", "past the limit"),
        ("timestamp_s,label,logit,common_name,confidence\n0,a,1,a,1", "birdnet or perch; choose"),
    ],
)
def test_what_could_change_the_scores_is_not_dropped(text, message):
    with pytest.raises(ValueError, match=message):
        read_scores(save(text))


def test_a_video_may_take_several_columns_in_one_file_or_many():
    files = [save(f"site,file,start,end,label\n{s},a,0,1,owl", f"{s}.csv") for s in "NS"]
    save("site;file;start;end;label\nS;a;0;1;owl", "other.csv")
    for paths in (files, [files[0], "other.csv"]):
        with pytest.raises(ValueError, match="has the site 'S', and in another file 'N'"):
            read_events(paths)
        assert [e[0] for e in listed(paths, columns={"video": ["site", "file"]})] == ["N/a", "S/a"]


@pytest.mark.parametrize(
    "text",
    [
        "Tonspur,start_ms,end_ms,label\na.wav,500,2000,owl",
        "sound.files,selec,start,end,species,notes\na.wav,1,0.5,2,owl,faint",
        "recording_id,species_id,t_min,t_max\na.wav,owl,0.5,2",
        "a.wav\tstreet\t0.5\t2\towl\tmixture\ta001",
        "a.wav,0.5,2,owl",
        "a.wav 0.5 2.0 owl",
        "FileName,StartTime,EndTime,CommonName\na.wav,0.5,2,owl",
        "Time offset (s),0.0,,,,\nage,12,,,,\nTime,Media file path,FPS,Subject,Behavior,Status\n"
        "0.5,a.wav,25,s,owl,START\n2,a.wav,25,s,owl,STOP",
        "Audiofilename,Starttime,Endtime,owl,tit\na.wav,0.5,2,POS,NEG\na.wav,3,4,UNK,NEG",
        "Observation id,Subject,Behavior,Behavior type,Time,Media file name\n"
        "o,s,owl,START,0.5,a.wav\no,s,owl,STOP,2,a.wav",
        f"{RAVEN}\tBegin File\tSpecies\n1\tW\t0.5\t2\ta.wav\towl\n1\tS\t0.5\t2\ta.wav\towl\t\t",
    ],
)
def test_events_of_other_tools(text):
    assert listed(save(text)) == [["a.wav", "owl", 0.5, 2]]


def test_unknown_events_leave_their_steps_unknown():
    path = save("Audiofilename,Starttime,Endtime,Q\na.wav,0.5,1,POS\na.wav,2.2,2.4,UNK")
    assert read_labels(path, step=1)["Q"].tolist() == [1, 0, -1]


def test_raven_times_that_start_anew_need_no_offset():
    path = save(f"{RAVEN}\tBegin File\tTag\n1\tS\t1\t2\ta.wav\tx\n2\tS\t8\t9\tb.wav\tx")
    assert listed(path, columns={"start": "Begin Time (s)"})[1] == ["b.wav", "x", 8, 9]
    path = save(Path(path).read_text() + "\n3\tS\t9\t10\ta.wav\tx")
    assert len(listed(path)) == 3


def test_a_format_may_be_asked_for(capfd):
    path = save("file,start,end,species,score\na,3,6,owl,0.9\na,12,15,owl,0.8")
    assert read_scores(path, format="birdnet")["owl"].tolist() == [0, 0.9, 0, 0, 0.8]
    assert main(["events", path, "--score-format", "birdnet"]) == 0
    assert len(capfd.readouterr().out.splitlines()) == 3
    with pytest.raises(ValueError, match=r"did you mean 'birdnet'.*raven"):
        read_scores(path, format="birdnett")
    with pytest.raises(ValueError, match="as lists"):
        read_labels(path, format="lists")


def test_boxes_score_as_their_best_and_nothing_else_is_seen():
    rows = ["0,car,0.5", "0,car,0.75", "1,dog,0.25", "3,car,0.5"]
    path = save("frame,name,confidence,x1,y1,x2,y2\n" + "".join(f"{r},1,2,3,4\n" for r in rows))
    assert read_scores(path).to_dict("list") == {"car": [0.75, 0, 0, 0.5], "dog": [0, 0.25, 0, 0]}


def test_unlisted_logits_are_below_all_that_are_listed():
    scores = read_scores(save("filename,timestamp_s,label,logit\na,0,owl,-1.5\na,10,owl,2"))
    assert scores["owl"].tolist() == [-1.5, -2.5, 2]


def test_species_of_one_common_name_stay_apart_across_files():
    for name in ("owl", "wren"):
        save(f"{BIRDNET}\n0,3,{name},song,0.9,{name}.wav\n", f"in/{name}.csv")
    save(f"{BIRDNET}\n0,3,owl,song,0.9,c.wav\n".replace(",", ";"), "in/z.csv")
    assert list(read_scores("in")) == ["owl_song", "wren_song"]
    cdmcf.refine_archive("in", "o.csv", batch_cells=1)
    assert list(read_scores("o.csv")) == ["owl_song", "wren_song"]


@pytest.mark.parametrize("seed", range(40))
def test_the_windows_are_found_from_merged_and_rounded_rows(seed):
    rng = np.random.default_rng(seed)
    length, hop = [(3, 3), (3, 1.5), (3, 1), (5, 5), (3, 2.3), (0.9, 0.69), (0.96, 0.48)][seed % 7]
    firsts = np.cumsum(rng.integers(4, 9, 40))
    firsts, counts = np.r_[0, 1, firsts], np.r_[1, 1, rng.integers(1, 4, 40)]
    times = np.c_[firsts * hop, (firsts + counts - 1) * hop + length]
    times = [times.round(2), times.round(1), times.astype(np.float32)][seed % 3]
    expected = np.zeros(firsts[-1] + counts[-1])
    for first, count in zip(firsts, counts, strict=True):
        expected[first : first + count] = 0.9
    assert read_scores(export(times))["owl"].tolist() == expected.tolist()


@pytest.mark.parametrize("name", ["X.selections.txt", "X.Table.1.selections.txt"])
def test_our_selection_table_is_of_its_video(name):
    events = pd.DataFrame({"video": ["X"], "concept": "a", "start": 3.0, "end": 6.0, "score": 0.5})
    write_events(events, name)
    assert read_events(name).to_dict("list") == events.to_dict("list")


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("video,step,label\na,0,walk\na,1,walk\na,2,sit", "t.csv"),
        ("Frame\tSchritt\n0\twalk\n1\twalk\n2\tsit", "a.txt"),
        ("walk\nwalk\nsit\n", "a.txt"),
        ("action\nwalk\nwalk\nsit\n", "a.csv"),
        (["walk", "walk", "sit"], "a.npy"),
    ],
)
def test_one_class_a_step_is_one_hot(text, name):
    save(text, name) if isinstance(text, str) else np.save(name, text)
    labels = read_labels(name)
    assert labels.index.tolist() == [("a", 0), ("a", 1), ("a", 2)]
    assert labels.to_dict("list") == {"walk": [1, 1, 0], "sit": [0, 0, 1]}


def test_a_folder_of_arrays():
    Path("s").mkdir(), Path("l").mkdir()
    for name in "ab":
        np.save(f"s/{name}.npy", np.eye(3, dtype=np.float32))
        np.save(f"l/{name}.npy", [2, -1, 0])
    with pytest.warns(UserWarning, match="no labels for the scored '1'"):
        scores, labels = read_pair("s", "l", step=0.5)
    assert scores.loc[("b", 0.5, 1)].tolist() == [0, 1, 0]
    assert labels.loc["b"].to_dict("list") == {"0": [0, -1, 1], "2": [1, -1, 0]}
    np.save("o.npy", np.array([{}]))
    Path("cut.npy").write_bytes(Path("s/a.npy").read_bytes()[:-4])
    for name in ("o.npy", "cut.npy"):
        with pytest.raises(ValueError, match="no NumPy file"):
            read_scores(name)


def test_a_quoted_line_break_far_into_a_file():
    rows = "".join(f"{'v' * 1000},{step},0.5\n" for step in range(8300))
    rows += "".join(f'"two\n{"w" * 1000}\nlines",{step},0.25\n' for step in range(9000))
    scores = read_scores(save("video,step,car\n" + rows))
    assert scores.groupby("video")["car"].sum().tolist() == [2250, 4150]


def test_a_file_that_expands_too_far_is_refused():
    Path("a.csv.gz").write_bytes(
        gzip.compress(b"video,step,car\n") + gzip.compress(b"a,0,0.5\n" * (1 << 20)) * 1000
    )
    np.savez_compressed("a.npz", scores=np.broadcast_to(np.uint8(0), (1 << 27, 1)))
    for name in ("a.csv.gz", "a.npz"):
        with pytest.raises(ValueError, match="expands past the limit"):
            read_scores(name)


@pytest.mark.parametrize("trip", ["ours.parquet", "pandas.parquet", "ours.npz"])
def test_a_sparse_table_stays_one_when_it_is_saved(trip):
    scores = read_scores(export([(0, 3), (6, 9)]))
    scores.to_parquet(trip) if "pandas" in trip else write_scores(scores, trip)
    labels = pd.DataFrame(dict.fromkeys(["owl", "tit"], np.arange(400) // 10 % 2))
    model = cdmcf.MCF(weights="equal").fit(None, labels, groups="single")
    assert_frame_equal(model.transform(read_scores(trip)), model.transform(scores))
    assert read_scores(trip).attrs["sparse"]


@pytest.mark.parametrize("batch_cells", [None, 10])
@pytest.mark.parametrize(
    ("format", "output"), [("birdnet", "o.csv"), ("birdnet", "o/"), ("birdnet-raven", "o")]
)
def test_refined_detections_go_back_into_birdnets_forms(format, output, batch_cells):
    rows = [
        f"{t},{t + 3},Strix aluco,Tawny Owl,0.9,D:\\x\\{v}.wav" for v in "ab" for t in (0, 3, 30)
    ]
    path = save("\n".join([BIRDNET, *rows, "9,12,Parus major,Great Tit,0.8,D:\\x\\b.wav"]))
    cdmcf.refine_archive(path, output, format=format, min_score=0.3, batch_cells=batch_cells)
    files = sorted(Path("o").iterdir()) if output != "o.csv" else [output]
    written = pd.concat(pd.read_csv(f, sep="\t" if "raven" in format else ",") for f in files)
    written.columns = written.columns.str.lower()
    refined = cdmcf.refine(read_scores(path)).stack()
    assert sorted(written["confidence"]) == pytest.approx(sorted(refined[refined >= 0.3]))
    assert set(written["scientific name"] + "_" + written["common name"]) <= {
        "Strix aluco_Tawny Owl",
        "Parus major_Great Tit",
    }
    back = read_scores(output).stack()
    assert back[back > 0].to_dict() == refined[refined >= 0.3].to_dict()


def test_sed_scores_eval_gets_windows_that_touch():
    spans = [(0, 3), (1, 4), (2, 5), (20, 23)]
    index = pd.MultiIndex.from_tuples(
        [("a", *span) for span in spans], names=["video", "start", "end"]
    )
    write_scores(
        pd.DataFrame({"x": [0.1, 0.2, 0.3, 0.4]}, index), "a.tsv", format="sed_scores_eval"
    )
    expected = [[0, 2, 0.1], [2, 3, 0.2], [3, 5, 0.3], [5, 20, 0], [20, 23, 0.4]]
    assert pd.read_csv("a.tsv", sep="\t").to_numpy().tolist() == expected


@pytest.mark.parametrize("seed", range(8))
def test_small_files_read_together_give_what_each_gives_alone(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    header, row = [
        ("Start (s),End (s),Common name,Confidence\n", "{},{},sp{},0.5"),
        (BIRDNET + "\r\n", "{0},{1},G s{2},sp{2},0.5,{3}.wav\r"),
        ("", "{0}\t{1}\tGenus s{2}_sp{2}\t0.5"),
        ("Scores\nonset,offset,a,b\n", "{},{},0.{},0.5"),
    ][seed % 4]
    for name in "abcdefgh":
        starts = 3 * np.sort(rng.choice(20, rng.integers(0, 5), replace=False))
        rows = [row.format(t, t + 3, rng.integers(4), name) for t in starts]
        save(header + "\n".join(rows) + "\n" * rng.integers(3), f"in/{name}.txt")
    together = read_scores("in")
    monkeypatch.setattr(sources, "_read_together", lambda *_: None)
    assert_frame_equal(together, read_scores("in"))
    assert together.attrs == read_scores("in").attrs


def test_a_fault_among_small_files_names_its_own():
    for name in "abc":
        save(f"{BIRDNET}\n0,3,x,y,{'high' if name == 'b' else 1},{name}.wav\n", f"in/{name}.csv")
    with pytest.raises(ValueError, match=r"b\.csv, line 2, column 'Confidence'"):
        read_scores("in")


def test_other_folders_use_only_public_names():
    root = Path(cdmcf.__file__).parent
    others = [file for file in root.rglob("*.py") if root / "io" not in file.parents]
    private = re.compile(r"cdmcf\.io(\.| import )_")
    assert not [file for file in others if private.search(file.read_text(encoding="utf-8"))]
