import gzip
import os

import numpy as np
import pandas as pd
import pytest

import cdmcf
from cdmcf.io import read_labels, read_pair, read_qrels, read_run, read_scores

NAN = np.nan
WIDE = "video,start,end,car,road\n007,0,1.5,0.25,0.5\n007,1.5,3,0.75,\nNA,0,1.5,1,0\n"
BIRDNET = "Start (s),End (s),Scientific name,Common name,Confidence"
OWL, TIT = "Strix varia,Barred Owl", "Parus major,Great Tit"
RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)"
DESED = "filename\tonset\toffset\tevent_label\n"


@pytest.fixture
def save(tmp_path):
    def save(text, name="table.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return save


def check(table, keys, **columns):
    assert table.index.tolist() == keys
    assert list(table.columns) == list(columns)
    np.testing.assert_array_equal(table.to_numpy().T, list(columns.values()))


SAVED_AS = {
    "clean": lambda text: text,
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "tabs": lambda text: text.replace(",", "\t"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "letter case": lambda text: text.replace("video,start,end", "Video,START,End"),
    "spaces": lambda text: text.replace(",", " , ").replace("\n", " \n "),
    "empty rows": lambda text: text.replace("\n", "\n\n,,,,\n  \n"),
    "title": lambda text: "Scores by video, 2024\nsep=,\n\n" + text,
    "trailing separator": lambda text: text.replace("\n", ",\n"),
    "quoted": lambda text: '"' + text.replace(",", '","').replace("\n", '"\n"')[:-1],
    "row numbers": lambda text: "".join(f"{i or ''},{s}\n" for i, s in enumerate(text.split())),
}


@pytest.mark.parametrize("how", SAVED_AS)
def test_wide_table_however_saved(save, how):
    keys = [("007", 0, 1.5), ("007", 1.5, 3), ("NA", 0, 1.5)]
    check(read_scores(save(SAVED_AS[how](WIDE))), keys, car=[0.25, 0.75, 1], road=[0.5, NAN, 0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("video,step,car\n", "has no rows"),
        (WIDE.encode("utf-16"), "save it as UTF-8"),
        ((WIDE + "é,0,1,1,1\n").encode("latin-1"), "save it as UTF-8"),
        (b"PK\3\4 workbook", "save the table as CSV"),
        (b"PAR1 cut short", "cannot be read"),
        ("id,t,car\n1,0,0.5\n", "--video-column"),
        ("0.1\t0.9\t0.3\n", "no header"),
        ("video,step,car\na,0,0.5\n\na,1,high\n", "line 4, column 'car': 'high' is not a number"),
        ("video,step,car\na,0,0,5\n", "line 2: 4 fields where 3"),
        ("video,step,car\na,0,0.5\n,1,0.5\n", "line 3, column 'video'"),
        ("video,step,car\na,0,0.5\na,0.5,0.5\n", "line 3, column 'step'"),
        ("video,step,car,car\na,0,0.5,0.6\n", "two columns 'car'"),
        ("video,step,,car\na,0,0.5,0.6\n", "column 3 has no heading"),
        ("video,step,car\na,0,0.5\na,0,0.6\n", "two different values at video a, step 0"),
        (WIDE + "Total,1.5,6,2,0.5\n", "line 5.*totals"),
        ("video,car\na,0.5\na,0.6\n", "--step-column"),
        ("video,start,end,car\na,3,0,0.5\n", "before it starts"),
        ("video,start,end,car\na,,3,0.5\n", "column 'start'.*no time"),
        ("video,time,car\na,3,0.5\n", "--step SECONDS"),
        ("video;start;end;car\na;1.200;1.203;0,5\n", "mixes commas and points"),
        ('video,start,end,car\na,"1,200","1,203",1\n', "thousands"),
        ('step,score,concept\n0,0.5,"car\n1,0.5,road\n', "close its quote"),
        (f"{BIRDNET}\n1700000001,1700000004,{OWL},0.5\n", "past the limit"),
        (f"{BIRDNET}\n0.123,3.123,{OWL},0.5\n1,4,{OWL},0.5\n", "regular grid"),
        (f"{BIRDNET}\n0,3,{OWL},-2\n", "negative scores"),
        (DESED + "a\t0\t1\tDog\n", "--score-column"),
    ],
)
def test_bad_scores_name_the_cause(save, text, message):
    with pytest.raises(ValueError, match=message) as caught:
        read_scores(save(text))
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("video,step,car\na,0,0.5\n", "line 2, column 'car': 0.5 is no label"),
        (DESED + "a\t\t\t\n", "names no concept"),
        ("video,step,concept,label\na,0,car,2\n", "'2' is no label"),
        ("video,start_frame,end_frame,label\na,0,9,dog\n", "'start_frame' may be a time"),
        (DESED + "a\t\t\tDog\n", "has no start and end"),
        (DESED + "a\t0\t1\tDog\n", "--step SECONDS"),
        (f"{RAVEN}\tCall\n1\tS\t1\t0\t1\t0\t9\towl\n", "--concept-column"),
    ],
)
def test_bad_labels_name_the_cause(save, text, message):
    with pytest.raises(ValueError, match=message):
        read_labels(save(text))


def test_long_table_orders_text_steps_and_keeps_gaps(save):
    text = "shot,concept,score\nshot1_10,car,0.1\nshot1_2,car,0.2\nshot2_1,car,0.4\nshot1_9,car,0.3"
    keys = [("shot1", "shot1_2"), ("shot1", "shot1_9"), ("shot1", "shot1_10"), ("shot2", "shot2_1")]
    check(read_scores(save(text)), keys, car=[0.2, 0.3, 0.1, 0.4])


def test_long_table_is_sparse_only_when_told(save):
    path = save("video,frame,class,confidence\na,0,3,0.5\na,10,17,0.25\na,15,3,0.75\n")
    with pytest.raises(ValueError, match=r"--sparse.*--no-sparse"):
        read_scores(path)
    dense = read_scores(path, sparse=False)
    check(
        dense, [("a", 0), ("a", 10), ("a", 15)], **{"3": [0.5, NAN, 0.75], "17": [NAN, 0.25, NAN]}
    )
    keys = [("a", step) for step in (0, 5, 10, 15)]
    check(read_scores(path, sparse=True), keys, **{"3": [0.5, 0, 0, 0.75], "17": [0, 0, 0.25, 0]})


def test_options_name_the_columns(save):
    path = save("id,t,hour,car\n1,00:01:00,7,0.5\n1,00:01:02,7,0.25\n1,00:01:06,7,1\n")
    scores = read_scores(path, columns={"video": "ID", "start": "t"}, ignore=["hour"])
    check(scores, [("1", 60, 62), ("1", 62, 64), ("1", 66, 68)], car=[0.5, 0.25, 1])
    with pytest.warns(UserWarning, match="no column 'vid'"):
        read_scores(save(WIDE), columns={"video": "vid"})


def test_step_turns_numbers_into_times(save):
    scores = read_scores(save("video,step,car\na,2,0.5\n"), step=0.1)
    check(scores, [("a", 0.2, 0.3)], car=[0.5])


@pytest.mark.parametrize("name", ["frame", "Birds", "label", "class", "clip", "time", "stop"])
@pytest.mark.parametrize("keys", ["video,step\na,0", "video,start,end\na,0,1"])
def test_concepts_may_sound_like_roles(save, keys, name):
    header, row = keys.split()
    for read, value in [(read_scores, 0.5), (read_labels, 1)]:
        table = read(save(f"{header},{name},car\n{row},{value},0\n"))
        assert table.to_dict("list") == {name: [value], "car": [0]}


def test_text_columns_are_reported(save):
    with pytest.warns(UserWarning, match="columns of text 'site'"):
        scores = read_scores(save("audio_filename,site,car\na.wav,S1,0.5\nb.wav,S2,1\n"))
    check(scores, [("a.wav", 0), ("b.wav", 0)], car=[0.5, 1])


def test_folder_names_videos_after_files(save, tmp_path):
    save("onset\toffset\tDog\tCat\n0\t1\t0.5\t0\n", "in/x/a.1.tsv")
    save("onset\toffset\tCat\tDog\n0\t1\t1\t0.25\n", "in/y/a.1.tsv")
    save(gzip.compress(b"onset\toffset\tDog\n0\t1\t0.75\n"), "in/z.tsv.gz")
    save("Notes on the run", "in/README.txt")
    save(b"\xff", "in/._z.tsv")
    with pytest.warns(UserWarning, match="left out 'README.txt'"):
        scores = read_scores(tmp_path / "in")
    keys = [("x/a.1", 0, 1), ("y/a.1", 0, 1), ("z", 0, 1)]
    check(scores, keys, Dog=[0.5, 0.25, 0.75], Cat=[0, 1, NAN])
    with pytest.raises(ValueError, match="one kind"):
        read_scores([tmp_path / "in/x", save("video,step,Dog\na,0,1\n")])


@pytest.mark.skipif(os.name != "posix" or not os.path.isdir("/dev/fd"), reason="needs /dev/fd")
def test_pipe():
    reading, writing = os.pipe()
    os.write(writing, WIDE.encode())
    os.close(writing)
    assert read_scores(f"/dev/fd/{reading}")["car"].tolist() == [0.25, 0.75, 1]
    os.close(reading)


def test_npz_and_parquet_from_other_tools(tmp_path):
    path, keys = tmp_path / "set.npz", [("5", 0), ("6", 0), ("5", 1)]
    values = np.array([[0.5], [0.25], [1]], np.float32)
    np.savez(path, scores=values, labels=values == 1, groups=[5, 6, 5], concepts=["car"])
    scores, labels = read_pair(path, path)
    check(scores, keys, car=[0.5, 0.25, 1])
    check(labels, keys, car=[0, 0, 1])
    scores.to_parquet(tmp_path / "set.parquet")
    pd.testing.assert_frame_equal(read_scores(tmp_path / "set.parquet"), scores)
    np.savez(path, scores=values, concepts=np.array(["car"], dtype=object))
    with pytest.raises(ValueError, match="arrays of str"):
        read_scores(path)


@pytest.mark.parametrize(
    "text",
    [
        f"{BIRDNET}\n6.0,9.0,{OWL},0.25\n0,3,{OWL},0.5\n0,3,{TIT},0.75\n",
        "filepath,start,end,scientific_name,common_name,confidence,lat,overlap\n"
        + "".join(f"a,{r},-1,0\n" for r in [f"6,9,{OWL},.25", f"0,3,{OWL},.5", f"0,3,{TIT},.75"]),
        "6.0\t9.0\tStrix varia, Barred Owl\t0.25\n0\t3\tStrix varia, Barred Owl\t0.5\n"
        "0\t3\tParus major_Great Tit\t0.75\n",
        f"{RAVEN}\tCommon Name\tScientific Name\tConfidence\tBegin Path\tFile Offset (s)\n"
        "1\tS\t1\t66\t69\t0\t9\tBarred Owl\tStrix varia\t0.25\ta\t6\n"
        "2\tS\t1\t60\t63\t0\t9\tBarred Owl\tStrix varia\t0.5\ta\t0\n"
        "3\tS\t1\t60\t63\t0\t9\tGreat Tit\tParus major\t0.75\ta\t0\n",
        "IN FILE,OFFSET,DURATION,scientific_name,common_name,confidence\n"
        f"a,6,3,{OWL},0.25\na,0,3,{OWL},0.5\na,0,3,{TIT},0.75\n",
    ],
)
def test_birdnet_steps_with_no_row_scored_zero(save, text):
    scores = read_scores(save(text, "a.BirdNET.results.txt"))
    keys = [("a", 0, 3), ("a", 3, 6), ("a", 6, 9)]
    check(scores, keys, **{"Barred Owl": [0.5, 0, 0.25], "Great Tit": [0.75, 0, 0]})
    labels = read_labels(save("3\t4\tstrix  varia\n7\t8\tgreat_tit\n", "a.txt"), like=scores)
    check(labels, keys, **{"Barred Owl": [0, 1, 0], "Great Tit": [0, 0, 1]})


@pytest.mark.parametrize(
    ("spans", "starts", "values"),
    [
        (["1.5,4.5", "6,9"], [0, 1.5, 3, 4.5, 6], [0, 1, 0, 0, 1]),  # overlapping windows
        (["0,6", "9,12", "15,16.2"], [0, 3, 6, 9, 12, 15], [1, 1, 0, 1, 0, 1]),  # merged, cut short
    ],
)
def test_birdnet_grids(save, spans, starts, values):
    scores = read_scores(save(BIRDNET + "".join(f"\n{span},{OWL},1" for span in spans)))
    assert scores.index.get_level_values("start").tolist() == starts
    assert scores.index[-1][2] == float(spans[-1].split(",")[1])
    assert scores["Barred Owl"].tolist() == values


def test_sparse_export_gains_what_is_labelled(save, tmp_path):
    scores = save(f"{BIRDNET},File\n0,3,{OWL},0.5,C:\\audio\\a.WAV\n")
    save(f"{RAVEN}\tSpecies\n1\tS\t1\t4\t5\t0\t9\tStrix varia\n", "raven/a.Table.1.selections.txt")
    save("", "raven/b.txt")
    with pytest.warns(UserWarning, match="1 labelled recordings have no detections"):
        table, labels = read_pair(scores, tmp_path / "raven")
    keys = [("C:\\audio\\a.WAV", 0, 3), ("C:\\audio\\a.WAV", 3, 6), ("b", 0, 3)]
    check(table, keys, **{"Barred Owl": [0.5, 0, 0]})
    check(labels, keys, **{"Barred Owl": [0, 1, 0]})

    wide = save("video,start,end,barred owl\na,6,9,1\na,3,6,0\na,0,3,1\n", "wide.csv")
    assert read_pair(scores, wide)[1]["Barred Owl"].tolist() == [1, 0, 1]
    assert len(read_scores(scores, durations=save("filename,duration\na.wav,12", "d.csv"))) == 4
    with pytest.raises(ValueError, match="no labelled video has scores"):
        read_pair(scores, save(DESED + "other\t0\t1\tBarred Owl\n", "other.tsv"))


def test_overlapping_intervals_are_one_stretch(save):
    path = save(DESED + "a.wav\t0\t4\tDog\na.wav\t3\t6\tDog\nb.wav\t\t\t\n")
    durations = save("filename\tduration\na.wav\t8\nb.wav\t4\nc.wav\t9\n", "durations.tsv")
    labels = read_labels(path, step=2, durations=durations)
    keys = [("a.wav", t, t + 2) for t in (0, 2, 4, 6)] + [("b.wav", 0, 2), ("b.wav", 2, 4)]
    check(labels, keys, Dog=[1, 1, 1, 0, 0, 0])
    assert labels["Dog"].dtype == np.int8


@pytest.mark.parametrize("seed", range(5))
def test_intervals_agree_with_a_loop(save, seed):
    rng = np.random.default_rng(seed)
    keys = [(video, t / 2, t / 2 + 1.5) for video in "abc" for t in rng.permutation(30)[:20]]
    index = pd.MultiIndex.from_tuples(keys, names=["video", "start", "end"])
    events = [
        (rng.choice(["a", "b"]), start, start + rng.integers(1, 8) / 4, rng.choice(["x", "y"]))
        for start in rng.integers(0, 60, 14) / 4
    ]
    path = save(DESED + "".join("{}.wav\t{}\t{}\t{}\n".format(*event) for event in events))
    with pytest.warns(UserWarning, match=r"1 scored videos have no labels \('c'\)"):
        labels = read_labels(path, like=pd.DataFrame({"x": 0.5, "y": 0.5}, index=index))
    for name in "xy":
        own = [event for event in events if event[3] == name]
        expected = [
            -1 if video == "c" else any(v == video and a < end and b > start for v, a, b, _ in own)
            for video, start, end in keys
        ]
        assert labels[name].tolist() == expected


def test_audacity_with_frequencies_quotes_and_instants(save):
    text = '0.0\t1.0\t"song\n\\\t1609.0\t4750.0\n2.0\t2.0\tstart\n2.5\t3.0\t12\n'
    keys = [("a", 0, 1), ("a", 1, 2), ("a", 2, 3)]
    expected = {'"song': [1, 0, 0], "start": [0, 0, 1], "12": [0, 0, 1]}
    check(read_labels(save(text, "a.txt"), step=1), keys, **expected)


def test_single_recordings_pair_up(save):
    scores = save("onset,offset,Dog\n0,1,0.5\n1,2,0.5\n", "rec1_scores.csv")
    assert read_pair(scores, save("1\t2\tdog\n", "rec1_labels.txt"))[1]["Dog"].tolist() == [0, 1]
    with pytest.warns(UserWarning, match="took 'rec2' and 'rec1_scores' for the same video"):
        read_pair(scores, save("1\t2\tdog\n", "rec2.txt"))


@pytest.mark.parametrize(
    "text",
    [
        "row_id,site,seconds,birds\nr_1_5,S,5,owl tit\nr_1_10,S,10,nocall\nr_1_20,S,20,tit\n",
        "video,start,end,labels\nr_1,0,5,owl; tit\nr_1,5,10,\nr_1,15,20,tit\n",
        "video,start,end,labels\nr_1,0,5,\"['owl', 'tit']\"\nr_1,5,10,[]\nr_1,15,20,['tit']\n",
        "video,start,end,owl,tit\nr_1,0,5,TRUE,yes\nr_1,5,10,False,no\nr_1,15,20,false,Yes\n",
        "row_id,true__owl,pred__owl,true__tit,pred__tit,epoch\n"
        "r_1_5,1,.5,1,.5,4\nr_1_10,0,.5,0,.5,4\nr_1_20,0,.5,1,.5,4\n",
        "video,start,end,concept,label\n"
        "r_1,0,5,owl,1\nr_1,5,10,owl,0\nr_1,15,20,owl,0\nr_1,0,5,tit,1\nr_1,5,10,tit,0\n"
        "r_1,15,20,tit,1\n",
    ],
)
def test_labels_by_step(save, text):
    keys = [("r_1", 0, 5), ("r_1", 5, 10), ("r_1", 15, 20)]
    check(read_labels(save(text)), keys, owl=[1, 0, 0], tit=[1, 0, 1])


def test_labels_without_negatives_are_reported(save):
    with pytest.warns(UserWarning, match="no negative label"):
        labels = read_labels(save("video,step,car\na,0,1\na,1,-1\na,2,\n"))
    assert labels["car"].tolist() == [1, -1, -1]


def test_slips_in_names_are_merged_or_reported(save):
    path = save("0\t1\tBarred Owl\t\n1\t2E0\tbarred\u00a0owl.\t\n", "a.txt")
    with pytest.warns(UserWarning, match="separate concepts"):
        assert read_labels(path, step=1).shape == (2, 2)
    scores = read_scores(save(f"{BIRDNET}\n0,3,{OWL},0.5\n"))
    labels = read_labels(path, named_like=scores, step=1)
    check(labels, [("a", 0, 1), ("a", 1, 2)], **{"Barred Owl": [1, 1]})


def test_model_sees_zero_for_what_a_sparse_export_never_lists(save):
    owl = np.arange(400) // 10 % 2
    labels = pd.DataFrame({"Barred Owl": owl, "Great Tit": owl})
    model = cdmcf.MCF(weights="equal").fit(None, labels, groups="single")
    scores = read_scores(save(f"{BIRDNET}\n0,3,{OWL},0.5\n6,9,{OWL},0.9\n"))
    full = model.transform(scores.assign(**{"Great Tit": 0.0}))
    pd.testing.assert_series_equal(model.transform(scores)["Barred Owl"], full["Barred Owl"])


def test_concepts_on_one_side_are_reported(save):
    labels = save("video,step,car,roads\na,0,1,0\n", "labels.csv")
    with pytest.warns(UserWarning, match="labelled 'roads' .did you mean 'road'.*scored 'road'"):
        read_pair(save("video,step,car,road\na,0,0.5,0.5\n"), labels)


def test_labels_of_whole_videos(save):
    labels = save("filename\tevent_labels\na.wav\tDog,Cat\nb.wav\tCat\n", "weak.tsv")
    _, table = read_pair(save("file,Dog,Cat\nb,0.5,0.5\na,0.5,0.5\n"), labels)
    check(table, [("b", 0), ("a", 0)], Dog=[0, 1], Cat=[1, 1])
    with pytest.raises(ValueError, match="labels whole videos"):
        read_pair(save("video,step,Dog\na,0,0.5\na,1,0.5\n"), labels)


@pytest.mark.parametrize(
    "text",
    [
        "file,offset,duration,frame\na,2,1,0.5\n",
        "file,onset_s,offset_s,frame\na,2,3,0.5\n",
        "video,step,start,end,frame\na,7,2,3,0.5\n",
        "frame,video,start,end\n0.5,a,2,3\n",
        "row_id,video_id,start,end,frame\n1,a,2,3,0.5\n",
    ],
)
def test_keys_in_other_places(save, text):
    check(read_scores(save(text)), [("a", 2, 3)], frame=[0.5])


def test_parquet_with_lists_and_records(tmp_path):
    path = tmp_path / "a.parquet"
    pd.DataFrame({"step": [0, 1], "labels": [["a, b", "c"], []]}).to_parquet(path)
    check(read_labels(path), [("a", 0), ("a", 1)], **{"a, b": [1, 0], "c": [1, 0]})
    pd.DataFrame({"step": [0], "car": [0.5], "box": [{"x": 1}]}).to_parquet(path)
    with pytest.raises(ValueError, match="'box' holds neither"):
        read_scores(path)


def test_runs_and_qrels(save):
    run = save("\ufeff007  Q0\tshot1_10 1 0.9 tag \r\n\r\n007 Q0 shot1_2 2 1e-3 tag\r\n", "run")
    shots = ["shot1_10", "shot1_2"]
    expected = {"topic": ["007", "007"], "shot": shots}
    assert read_run(run).to_dict("list") == {**expected, "score": [0.9, 0.001]}
    qrels = save("007 0 shot1_10 1 2\n007 0 shot1_2 2 0\n", "qrels")
    judged = {**expected, "relevance": [2, 0], "stratum": ["1", "2"]}
    assert read_qrels(qrels).to_dict("list") == judged
    assert read_qrels(save("1 0 a -1\n")).to_dict("list")["relevance"] == [-1]
    scores, labels = read_pair(run, qrels)
    keys = [("shot1", "shot1_2"), ("shot1", "shot1_10")]
    check(scores, keys, **{"007": [0.001, 0.9]})
    check(labels, keys, **{"007": [0, 1]})


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_run, WIDE, "not a TREC run"),
        (read_run, "1 Q0 a 1 0.5 t\n1 Q0 b 2 0.4\n", "line 2: 5 fields"),
        (read_run, "1 Q0 a 1 0.5 t\n1 Q0 a 2 0.4 t\n", "line 2.*twice"),
        (read_run, "1 Q0 a 1 nan t\n", "not a number"),
        (read_qrels, "1 Q0 a 1 0.5 t\n", "not qrels"),
        (read_qrels, "1 0 a 1\n1 0 b 0.5\n", "line 2.*no relevance"),
        (read_qrels, "1 0 a x\n1 0 b 1\n", "not qrels|line 1"),
        (read_run, "1 Q0 a 0.5 t\n1 Q0 b 2 0.4 t\n", "not a TREC run|line 1"),
    ],
)
def test_bad_runs_and_qrels(save, read, text, message):
    with pytest.raises(ValueError, match=message):
        read(save(text))


def test_a_partition_names_the_video_of_all_its_files(world):
    scores = world.frame(world.scores, 3.0)
    rows = scores.rename(index={"v1": "site a/1"}).reset_index()
    for half in (rows[::2], rows[1::2]):
        half.to_parquet("in", partition_cols=["video"], index=False)
    expected = rows.set_index(scores.index.names).sort_index()
    pd.testing.assert_frame_equal(cdmcf.read_scores("in").sort_index(), expected)


@pytest.mark.parametrize("suffix", ["csv", "npz"])
def test_ignoring_a_column_keeps_those_that_are_spelled_alike(suffix):
    table = pd.DataFrame({"video": "v", "step": [0], "C": 0.5, "C++": 0.25, "Hour": 7})
    cdmcf.write_scores(table.set_index(["video", "step"]), f"a.{suffix}")
    assert list(read_scores(f"a.{suffix}", ignore=["C++", "hour"])) == ["C"]


def test_a_tag_of_whole_clips_may_be_named_like_a_step(save):
    labels = read_labels(save("filename,window,door\na,1,0\nb,0,1\n"))
    check(labels, [("a", 0), ("b", 0)], window=[1, 0], door=[0, 1])
    check(
        read_labels(save("filename,window,door\na,1,0\na,0,1\n")), [("a", 1), ("a", 0)], door=[0, 1]
    )


@pytest.mark.parametrize(
    "second", ["1  Q0 b 2 0.25 t", "1\tQ0\tb\t2\t0.25\tt ", "\n 1 Q0 b 2 0.25 t"]
)
def test_a_run_may_be_spaced_unevenly(save, second):
    tidy = read_run(save("1 Q0 a 1 0.5 t\n1 Q0 b 2 0.25 t\n"))
    pd.testing.assert_frame_equal(read_run(save(f"1 Q0 a 1 0.5 t\n{second}\n")), tidy)


def test_two_spaces_in_a_run_hide_no_missing_field(save):
    with pytest.raises(ValueError, match="line 2: 5 fields"):
        read_run(save("1 Q0 a 1 0.5 t\n1  Q0 b 2 0.25\n"))


@pytest.mark.parametrize("seed", range(5))
def test_the_index_is_the_one_that_pandas_makes(seed):
    rng = np.random.default_rng(seed)
    keys = pd.DataFrame({"video": rng.choice(list("cab"), 20).repeat(3)})
    keys["step"] = rng.permutation(60) * [1, 2, 1000, -1, 3][seed]
    keys.assign(car=0.5).to_parquet("a.parquet")
    found, expected = read_scores("a.parquet").index, pd.MultiIndex.from_frame(keys)
    pd.testing.assert_index_equal(found, expected)
    assert [list(level) for level in found.levels] == [list(level) for level in expected.levels]


def test_a_list_may_have_any_separator(save):
    labels = read_labels(save("video,step,labels\nv,0,a;b+c\n"), list_separator="+")
    assert list(labels) == ["a;b", "c"]


def test_refined_scores_join_labels_as_the_raw_ones_do(save):
    raw = read_scores(save(f"{BIRDNET}\n0,3,{OWL},0.9\n6,9,{TIT},0.5\n", "a.csv"))
    labels = save(f"{DESED}a\t0\t3\tStrix varia\na\t6\t9\tGreat Tit\n", "labels.tsv")
    assert list(read_labels(labels, like=cdmcf.refine(raw))) == ["Barred Owl", "Great Tit"]


def test_frames_may_be_image_files(save):
    path = save("filename,car\na/img_10.jpg,0.5\na/img_2.JPG,0.25\nb/img_2.jpg,1\n")
    with pytest.warns(UserWarning, match="a video of its own.*--step-column filename"):
        assert len(read_scores(path).index.unique("video")) == 3
    keys = [("a", "a/img_10.jpg"), ("a", "a/img_2.JPG"), ("b", "b/img_2.jpg")]
    check(read_scores(path, columns={"step": "filename"}), keys, car=[0.5, 0.25, 1])


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_the_index_that_pandas_saves_may_number_the_steps(suffix):
    table, path = (
        pd.DataFrame({"car": [0.5, 0.25], "sky": 1}, pd.RangeIndex(5, 15, 5)),
        f"a.{suffix}",
    )
    getattr(table.rename_axis("frame"), f"to_{suffix}")(path)
    check(read_scores(path), [("a", 5), ("a", 10)], car=[0.5, 0.25], sky=[1, 1])
    getattr(table, f"to_{suffix}")(path)
    with pytest.raises(ValueError, match='--step-column ""'):
        read_scores(path)
    check(
        read_scores(path, columns={"step": ""}), [("a", 5), ("a", 10)], car=[0.5, 0.25], sky=[1, 1]
    )


def test_a_concept_column_that_an_export_lacks_is_reported(save):
    with pytest.warns(UserWarning, match="no column 'Latin'"):
        read_scores(save(f"{BIRDNET}\n0,3,{OWL},0.9\n"), columns={"concept": "Latin"})


@pytest.mark.parametrize(
    ("name", "content", "cure"),
    [
        ("m.cdmcf", b"\x89CDMCF\r\n\0", "--model"),
        ("a.mp4", b"\0\0\0 ftyp\xff", "cdmcf index"),
        ("a.csv", "take,step,car\n1,0,0.5\n2,0,0.25\n", "--video-column"),
    ],
)
def test_what_is_no_table_of_scores_gets_its_cure(save, name, content, cure):
    with pytest.raises(ValueError, match=cure):
        read_scores(save(content, name))


def test_a_mistyped_column_to_ignore_is_reported(save):
    with pytest.warns(UserWarning, match=r"no column 'ixd' .did you mean 'idx'.*to ignore"):
        read_scores(save("video,step,idx,car\na,0,0,0.5\n"), ignore=["ixd", "annotator"])


@pytest.mark.parametrize(("yes", "no"), [("1.0", "0.0"), ("True", "False")])
def test_a_window_may_tag_clips_in_any_spelling(save, yes, no):
    labels = read_labels(save(f"filename,window,door\na,{yes},{no}\nb,{no},{yes}\n"))
    assert labels.to_dict("list") == {"window": [1, 0], "door": [0, 1]}


def test_a_file_of_starts_may_have_no_rows(save):
    paths = save("time,car\n0,0.5\n2,1\n", "a.csv"), save("time,car\n", "b.csv")
    check(read_scores(paths), [("a", 0, 2), ("a", 2, 4)], car=[0.5, 1])
