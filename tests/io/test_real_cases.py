"""Small files in the forms of real ones, through the command line."""

import io
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import cdmcf
from cdmcf.cli import main

OWL = "Tawny Owl"
AB = "evaluate scores-ab.csv --labels"


@pytest.fixture(autouse=True)
def _among_the_cases(tmp_path):
    shutil.copytree(Path(__file__).with_name("cases"), tmp_path, dirs_exist_ok=True)


@pytest.fixture
def run(capfd):
    def run(line, status=0):
        found = main(line.split())
        printed = capfd.readouterr()
        assert found == status, printed.err
        return printed

    return run


def table(text):
    return pd.read_csv(io.StringIO(text))


@pytest.mark.parametrize(
    ("line", "events"),
    [
        (
            "bn-kaleidoscope-two-sites.csv",
            [("north/20240501_050000.WAV", OWL, 0, 3), ("south/20240501_050000.WAV", OWL, 3, 6)],
        ),
        (
            "bn-custom-names.csv",
            [("a.wav", "owl_song", 0, 3), ("a.wav", "wren_song", 3, 6), ("a.wav", "call", 9, 12)],
        ),
        (
            "bn-merged.csv",
            [("a.wav", "owl", 0, 6), ("a.wav", "owl", 12, 21), ("a.wav", "blackbird", 30, 33)],
        ),
        (
            "bn-combined-float32.txt",
            [("a.wav", "owl", t, t + 3) for t in (0, 6)]
            + [("k.wav", "owl", t, t + 3) for t in (69, 90, 300)],
        ),
        ("bn-short-last.csv", [("a.wav", "owl", 57, 58.4)]),
        *(
            (
                f"BirdDB.txt {options}",
                [
                    ("2024-05-01", OWL, 18003, 18006),
                    ("2024-05-01", "Eurasian Blackbird", 18009, 18012),
                    ("2024-05-02", OWL, 18006, 18009),
                ],
            )
            for options in ("", "--concept-column Com_Name --sparse --step 3")
        ),
        (
            "batdetect2.wav.csv --threshold 0.5 --step 0.01",
            [
                ("batdetect2.wav", "Pipistrellus pipistrellus", *t)
                for t in [(0.02, 0.03), (0.11, 0.12)]
            ],
        ),
        (
            "bn-kaleidoscope-2026.csv",
            [("north/a.wav", OWL, 0, 3), ("north/a.wav", "Eurasian Wren", 9, 12)],
        ),
        *(
            (
                f"birdnet-lib.csv {options}",
                [
                    ("a.wav", OWL, 0, 3),
                    ("b.wav", OWL, 3, 6),
                    ("b.wav", "Eurasian Blackbird", 9, 12),
                ],
            )
            for options in ("", "--concept-column species_name --sparse")
        ),
        (
            "perch.csv --threshold 0.5",
            [("a.wav", "owl", 0, 5), ("a.wav", "owl", 20, 25), ("b.wav", "wren", 5, 10)],
        ),
        ("bn-some-common-names.csv", [("a.wav", OWL, 0, 3), ("a.wav", "chainsaw", 3, 6)]),
        (
            "hawkears_scores.txt",
            [
                ("hawkears_scores", *e)
                for e in [("OVEN", 0, 3.25), ("OVEN", 7.5, 12), ("WIWR", 9.25, 11)]
            ],
        ),
        ("bn-concatenated.csv", [("a.wav", "owl", 0, 3), ("b.wav", "owl", 3, 6)]),
        ("bn-header-only.csv", []),
    ],
)
def test_events(run, line, events):
    printed = run(f"events {line}")
    found = table(printed.out)[["video", "concept", "start", "end"]]
    assert sorted(map(tuple, found.to_numpy())) == sorted(events)
    assert not printed.err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("refine two-detectors/birdnet two-detectors/perch", "last 3 s and others 5 s"),
        ("evaluate bn-ab --labels raven-no-offset.txt", "'File Offset (s)'"),
        ("events BirdNET_AudacityLabels.txt", "several recordings, and names none"),
        ("events batdetect2.wav.csv --threshold 0.5", "--step"),
        ("refine boxes.csv", "--no-sparse"),
        (f"{AB} audacity-unnamed.txt", "the labels have no names"),
        (f"{AB} raven-unnamed.txt", "--concept-name"),
    ],
)
def test_refusals(run, line, message):
    assert message in run(line, 1).err


def positives(scores, labels, **options):
    found = cdmcf.read_pair(scores, labels, **options)[1]
    assert (found.to_numpy() >= 0).all()
    return {(video[-5], start, name) for (video, start, _, name), on in found.stack().items() if on}


A_OWL, A_WREN, B_OWL = ("a", 0, "owl"), ("a", 3, "wren"), ("b", 6, "owl")


@pytest.mark.filterwarnings("ignore:no labels for the scored")
@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ("crowsetta-generic.csv", {A_OWL, B_OWL}),
        ("raven-empty-with-file-column", {A_OWL}),
        ("raven-empty-no-species", {A_OWL}),
        ("desed-name-only.tsv", {A_OWL}),
        ("cornell.csv", {A_OWL, B_OWL}),
        ("stop-seconds.csv", {A_OWL, A_WREN, B_OWL, ("b", 9, "wren")}),
        ("dcase-no-header.txt", {A_OWL, B_OWL}),
        ("boris-aggregated.csv", {A_OWL, A_WREN, B_OWL}),
        ("raven-offset-no-unit.txt", {A_OWL, B_OWL}),
    ],
)
def test_labels_of_both_recordings(run, labels, expected):
    assert positives("scores-ab.csv", labels) == expected
    assert "mean AP" in run(f"{AB} {labels}").out


@pytest.mark.parametrize(
    ("line", "mean", "warning"),
    [
        ("evaluate bn-ab --labels raven-offset-no-unit.txt", 1, ""),
        ("evaluate raven-score-column.txt --labels labels-owl.tsv", 0.7576, ""),
        (f"{AB} raven-short-rows.txt", 1, "'b.wav'"),
        (f"{AB} aud2", 1, "left out 1 rows with no name"),
        (f"{AB} raven-unnamed.txt --concept-name owl", 1, "'b.wav'"),
        ("evaluate run-extra.txt --qrels qrels-junk.txt", 0.5, ""),
    ],
)
def test_mean_ap(run, line, mean, warning):
    printed = run(f"{line} --json")
    expected = mean
    if "run-extra" in line:  # its negative relevance makes the measure infAP
        Path("plain.run").write_text("1 Q0 d1 1 3 t\n1 Q0 d2 2 2 t\n")
        expected = json.loads(run("evaluate plain.run --qrels qrels-junk.txt --json").out)["mean"]
    assert json.loads(printed.out)["mean"] == pytest.approx(expected, abs=1e-4)
    assert warning in printed.err
    assert bool(warning) == bool(printed.err)


def test_a_lab_file_is_read_with_spaces_as_with_tabs(run):
    Path("a.lab").write_text(Path("chords.lab").read_text())
    Path("a.txt").write_text(Path("chords.lab").read_text().replace(" ", "\t"))
    assert run(f"{AB} a.lab").out == run(f"{AB} a.txt").out
    assert cdmcf.read_events("chords.lab")["concept"].tolist() == ["owl", "wren"]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ("checked-valid.csv", {"Barred Owl": [1, -1, 0]}),
        ("crowsetta-generic.csv", {"owl": [1, 0, 0, 1]}),
        ("stop-seconds-one.csv", {"owl": [1, 0, 0, 1, 0, 0, 0], "wren": [0] * 6 + [1]}),
    ],
)
def test_fit_from_labels_alone(run, labels, expected):
    assert cdmcf.read_labels(labels, step=3).to_dict("list") == expected
    run(f"fit --labels {labels} --step 3 -o m.cdmcf")


def test_a_name_that_two_concepts_bear_matches_neither():
    with pytest.warns(UserWarning, match="no scores for the labelled 'wren'"):
        labels = cdmcf.read_pair("bn-custom-names.csv", "labels-wren.tsv")[1]
    assert list(labels) == ["owl_song", "wren"]


@pytest.mark.parametrize(
    ("line", "count", "length", "hop"),
    [
        ("bn-merged-last.csv", 7, 3, 3),
        ("bn-merged-last.csv --step 3", 7, 3, 3),
        ("bn-rounded-times.csv", 7, 0.9, 0.69),
        ("bn-rounded-times.csv --step 0.69", 7, 0.9, 0.69),
        ("bn-half-times.csv --step 2.3", 46, 3, 2.3),
        ("bn-half-times.csv", 46, 3, 2.3),
    ],
)
def test_grids(run, line, count, length, hop):
    printed = run(f"refine {line}")
    steps = table(printed.out)
    assert len(steps) == count
    assert (steps["end"] - steps["start"]).tolist() == pytest.approx([length] * count)
    assert steps.groupby("video")["start"].diff().dropna().to_numpy() == pytest.approx(
        hop, abs=0.011
    )
    assert "detections" not in printed.err


def test_starts_snap_to_the_step(run):
    starts = table(run("events bn-half-times.csv --step 2.3").out)["start"]
    assert starts.tolist() == pytest.approx([0, 69, 101.2], abs=0.36)


def test_what_an_object_detector_did_not_list_is_not_there(run):
    assert (table(run("refine boxes.csv --sparse").out)["dog"] > 0.3).sum() <= 1


def test_warnings(run):
    assert "look alike, but are separate videos" in run("refine nbsp-id.csv").err
    printed = run("refine opso-unreadable-file.csv --scale logit")
    assert "left out 1 rows" in printed.err
    assert table(printed.out)["video"].tolist() == ["a.wav"] * 2
