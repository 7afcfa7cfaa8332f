"""What a Refiner's decoder makes of scores."""

import itertools
import struct

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal
from scipy.special import expit, logit

import cdmcf
from cdmcf._core.model_file import Model, Section
from cdmcf.data.timelines import from_groups
from cdmcf.models import decoder
from cdmcf.models.decoder import _decoding, _section

AMOUNTS = ["nothing", "labels", "both"]


def world(seed, length=15, width=4, steps=6000, exclusive=False, noise=1.6):
    """Scores, labels and groups of a detector whose errors are white."""
    rng = np.random.default_rng(seed)

    def states(count):
        spans = np.ceil(rng.lognormal(np.log(length), 0.4, steps)).astype(int)
        return np.arange(steps).repeat(spans)[:steps] % count

    if exclusive:
        labels = np.eye(width, dtype=np.int8)[states(width)]
    else:
        labels = np.column_stack([states(4) == 1 for _ in range(width)]).astype(np.int8)
    scores = expit(3 * labels - 1.5 + noise * rng.standard_normal(labels.shape))
    if exclusive:
        scores /= scores.sum(axis=1, keepdims=True)
    return scores, labels, np.arange(steps) // 300


def fitted(amount, scores, labels, groups, **options):
    given = None if amount == "labels" else scores, None if amount == "nothing" else labels
    return cdmcf.Refiner(**options).fit(*given, groups=groups)


def f1(labels, events, groups, **options):
    return cdmcf.metrics.evaluate_events(labels, events, groups=groups, **options)["f1"].mean()


def blocks(steps, spans, low=0.05, high=0.9):
    scores = np.full((steps, 1), low)
    for first, last in spans:
        scores[first:last] = high
    return scores


def spans_of(scores, model=None):
    model = model or cdmcf.Refiner().fit(scores, groups="single")
    events = cdmcf.find_events(scores, model=model, groups="single")
    return list(zip(events["start"], events["end"], strict=True))


def painted(events, shape, steps_a_video=300):
    cells = np.zeros(shape, np.int8)
    for video, concept, start, end, _ in events.itertuples(index=False):
        cells[video * steps_a_video + int(start) : video * steps_a_video + int(end), concept] += 1
    return cells


@pytest.mark.parametrize("exclusive", [False, True])
@pytest.mark.parametrize("amount", AMOUNTS)
def test_it_removes_flicker_and_predict_agrees(amount, exclusive, tmp_path):
    model = fitted(amount, *world(0, exclusive=exclusive))
    scores, labels, groups = world(1, exclusive=exclusive)
    events = cdmcf.find_events(scores, model=model, groups=groups)
    assert f1(labels, cdmcf.find_events(scores, groups=groups), groups) < 0.3
    assert f1(labels, events, groups) > (0.85 if amount == "both" else 0.7)
    cells, predicted = painted(events, scores.shape), model.predict(scores, groups=groups)
    assert_array_equal(cells, np.eye(4)[predicted] if exclusive else predicted)
    model.save(tmp_path / "m")
    again = cdmcf.load(tmp_path / "m").set_params(n_jobs=2)
    assert_frame_equal(cdmcf.find_events(scores, model=again, groups=groups), events)


@pytest.mark.parametrize("amount", AMOUNTS)
def test_one_step_events_are_left_alone(amount):
    rng, groups = np.random.default_rng(0), np.arange(3000) // 300
    labels = (rng.random((3000, 2)) < 0.1).astype(np.int8)
    labels[1:] &= 1 - labels[:-1]
    scores = 0.7 * labels + 0.25 * rng.random(labels.shape)
    assert_array_equal(
        fitted(amount, scores, labels, groups).predict(scores, groups=groups), labels
    )


@pytest.mark.parametrize("noise", [0, 0.05])
@pytest.mark.parametrize(
    "spans", [[(50, 120), (200, 300), (500, 900)], [(k, k + 10) for k in range(10, 150, 13)]]
)
def test_clear_events_are_found_to_the_step(spans, noise):
    jitter = noise * np.random.default_rng(0).standard_normal((1000, 1))
    assert spans_of((blocks(1000, spans, 0.1, 0.85) + jitter).clip(0, 1)) == spans


def test_a_dip_splits_nothing_and_a_spike_is_no_event():
    scores = blocks(400, [(50, 120), (200, 300)])
    scores[[70, 90, 250]], scores[[20, 160, 350]] = 0.2, 0.7
    assert spans_of(scores) == [(50, 120), (200, 300)]


def test_without_labels_an_event_must_reach_a_half():
    assert spans_of(blocks(300, [(50, 100)], 0.02, 0.45)) == []
    assert spans_of(blocks(300, [(50, 100)], 0.02, 0.5)) == [(50, 100)]


def test_a_clear_event_of_an_odd_length_is_kept():
    labels = blocks(3000, [(k, k + 10) for k in range(10, 3000, 50)], 0, 1)
    model = cdmcf.Refiner().fit(None, labels, groups="single")
    assert spans_of(blocks(5000, [(100, 4000)]), model) == [(100, 4000)]


def test_an_event_spans_missing_steps_but_does_not_end_in_them():
    scores = blocks(200, [(50, 100)])
    scores[70:74] = scores[100:105] = np.nan
    assert spans_of(scores) == [(50, 100)]
    table = pd.DataFrame({"video": "v", "step": range(200), "a": scores[:, 0]}).dropna()
    events = cdmcf.find_events(table, model=cdmcf.Refiner().fit(table))
    assert events[["start", "end"]].to_numpy().tolist() == [[50, 100]]


def test_events_cross_the_windows_of_a_long_video():
    spans = [(100, 160), (24_990, 25_050), (40_000, 90_000)]
    assert spans_of(blocks(100_000, spans)) == spans


def test_logits_give_the_events_of_their_probabilities():
    scores, _, groups = world(0, steps=1200)
    found = [
        cdmcf.Refiner(scale=scale).fit(values, groups=groups).predict(values, groups=groups)
        for scale, values in {"probability": scores, "logit": logit(scores)}.items()
    ]
    assert np.mean(found[0] == found[1]) > 0.999


@pytest.mark.parametrize("size", [100, 9999, 1e300])
def test_huge_logits_are_sure_scores(size):
    scores = blocks(300, [(50, 100)], -size, size)
    model = cdmcf.Refiner(scale="logit").fit(scores, groups="single")
    assert spans_of(scores, model) == [(50, 100)]


def test_the_confidence_ranks_events():
    model, (scores, labels, groups) = fitted("both", *world(0, noise=3)), world(1, noise=3)
    events = cdmcf.find_events(scores, model=model, groups=groups).sort_values("score")
    low, high = (
        cdmcf.metrics.evaluate_events(labels, part, groups=groups)["precision"].mean()
        for part in (events[: len(events) // 3], events[-len(events) // 3 :])
    )
    assert 0 < events["score"].min() < events["score"].max() <= 1
    assert high > 0.95 > 0.9 > low


def test_transitions_settle_what_the_scores_cannot():
    model = cdmcf.Refiner().fit(None, world(0, exclusive=True)[1], groups="single")
    for before, after, between in (0, 2, 1), (2, 0, 3):
        rows = np.array([np.eye(4)[before], [0, 0.5, 0, 0.5], np.eye(4)[after]]).repeat(15, axis=0)
        assert model.predict(0.96 * rows + 0.01, groups="single")[22] == between


@pytest.mark.parametrize("options", [{}, {"min_duration": 12}, {"merge_gap": 12}])
def test_segments_tile_even_where_windows_overlap(options):
    scores, labels, groups = world(0, exclusive=True, steps=1200)
    start = np.arange(1200.0) % 300
    index = pd.MultiIndex.from_arrays([groups, start, start + 3], names=["video", "start", "end"])
    scores, labels = (pd.DataFrame(x, index, list("abcd")) for x in (scores, labels))
    events = cdmcf.find_events(scores, model=cdmcf.Refiner().fit(scores, labels), **options)
    assert (events["end"] - events["start"]).min() >= options.get("min_duration", 1)
    for _, own in events.groupby("video", observed=True):
        assert [*own["start"], 302] == [0, *own["end"]]
        assert (own["concept"] != own["concept"].shift()).all()


def test_a_threshold_stays_a_plain_cut():
    scores, labels, groups = world(0, steps=1200)
    model = fitted("both", scores, labels, groups)
    events = cdmcf.find_events(scores, 0.4, model=model, groups=groups)
    assert_array_equal(painted(events, scores.shape), model.transform(scores, groups=groups) >= 0.4)


def test_a_precision_holds_on_new_videos_and_is_summarised():
    scores, labels, groups = world(0, noise=3, steps=12_000)
    model = fitted("both", scores, labels, groups, precision=0.8)
    flagged, summary = model.predict(scores, groups=groups) > 0, model.summary()
    assert_array_equal(flagged, model.transform(scores, groups=groups) >= model.thresholds_)
    hits = (flagged & (labels > 0)).sum(axis=0)
    assert summary["precision"].tolist() == pytest.approx(hits / flagged.sum(axis=0), abs=0.03)
    assert summary["recall"].tolist() == pytest.approx(hits / labels.sum(axis=0), abs=0.03)
    scores, labels, groups = world(1, noise=3, steps=12_000)
    assert 0.8 <= labels[model.predict(scores, groups=groups) > 0].mean() < 0.95


@pytest.mark.parametrize("precision", [None, 0.9])
def test_checked_detections_say_nothing_of_lower_scores(precision):
    scores, labels, groups = world(0, noise=1)
    checked = (scores > 0.7) & (np.random.default_rng(0).random(scores.shape) < 0.3)
    model = fitted("both", scores, np.where(checked, labels, -1), groups, precision=precision)
    assert not model.predict(np.zeros((50, 4)), groups="single").any()
    flagged = model.predict(scores, groups=groups) > 0
    assert flagged.sum() > 1000
    assert scores[flagged].min() > 0.7


def test_tuning_for_a_collar_learns_a_detectors_delay():
    def late(seed):
        _, labels, groups = world(seed, length=30)
        noise = np.random.default_rng(seed).standard_normal(labels.shape)
        return expit(4 * np.roll(labels, 2, axis=0) - 2 + noise), labels, groups

    model, (scores, labels, groups) = fitted("both", *late(0), tune_for="collar", collar=1), late(1)
    events = cdmcf.find_events(scores, model=model, groups=groups)
    assert f1(labels, events, groups, match="collar", collar=1) > 0.6


def test_tuning_for_psds_lists_unlikely_events_too():
    scores, labels, groups = world(0, noise=3)
    usual, ranked = (
        cdmcf.find_events(
            scores, model=fitted("both", scores, labels, groups, tune_for=goal), groups=groups
        )
        for goal in ("overlap", "psds")
    )
    assert len(ranked) > len(usual)
    assert ranked["score"].min() < 0.05 < usual["score"].min()


def test_a_model_refuses_its_own_output_and_only_that():
    model, (scores, _, groups) = fitted("both", *world(0)), world(1)
    refined = model.transform(scores, groups=groups)
    with pytest.raises(ValueError, match=r"refined twice.*assume_raw"):
        cdmcf.find_events(refined.round(4), model=model, groups=groups)
    assert len(cdmcf.find_events(refined, model=model, groups=groups, assume_raw=True))
    others = [world(2, noise=noise, length=length)[0] for noise, length in [(0.5, 60), (3, 3)]]
    for raw in [*others, np.zeros((300, 4)), *np.split(scores, 20)]:
        cdmcf.find_events(raw, model=model, groups="single")


@pytest.mark.parametrize("exclusive", [False, True])
@pytest.mark.parametrize("lag", [0, 5])
def test_a_live_decoder_settles_each_step_within_its_lag(lag, exclusive):
    scores, labels, groups = world(0, exclusive=exclusive)
    timeline, scoring = (
        from_groups(groups, len(groups)),
        fitted("both", scores, labels, groups)._model,
    )
    model = decoder.from_both(scoring, scores, labels, timeline, decoder.Goal(), lag)
    refined = model.apply(scores, timeline.starts, 1)

    def decided(steps):
        runs = decoder.decode(model, scores[:steps], np.array([0, steps]), 1, refined[:steps])[0]
        return runs.as_cells(steps, 4)

    whole = decided(300)
    assert np.mean(whole == labels[:300]) > 0.9
    for steps in range(10, 300, 7):
        assert_array_equal(decided(steps)[: steps - lag - 1], whole[: steps - lag - 1])


def best_path(evidence, penalty):
    """The two-state path with the most evidence less penalties, by trying them all."""
    paths = np.array(list(itertools.product((0, 1), repeat=len(evidence))))
    return paths[np.argmax(paths @ evidence - penalty / 2 * abs(np.diff(paths)).sum(axis=1))]


@pytest.mark.parametrize("seed", range(5))
def test_candidates_are_the_runs_of_viterbi_paths_and_the_best_are_chosen(seed):
    rng, starts = np.random.default_rng(seed), np.array([0, 12])
    scores = expit(rng.normal(0.5, 3, (12, 1)))
    model = cdmcf.Refiner().fit(None, blocks(9, [(2, 6)], 0, 1), groups="single")
    model = model.adapt(scores, groups="single")._model if model._model.adapts else model._model
    (rule,) = _section.Decoder.of(model).rules
    logits, lowest = (np.log((p + 1e-3) / (1.001 - p)) for p in (scores[:, 0], rule["cut"]))
    expected = set()
    for k, factor in itertools.product(range(16), (0, 1, 4, 16)):
        path = best_path(logits - lowest - k * rule["cut_step"], factor * rule["penalty"])
        expected |= set(map(tuple, np.flatnonzero(np.diff([0, *path, 0])).reshape(-1, 2)))
    expected = {(first, last) for first, last in expected if scores[first:last].max() >= 0.5}
    candidates = _decoding.find_candidates(model, scores, None, starts)[0]
    spans = list(zip(candidates["first"], candidates["last"], strict=True))
    assert sorted(spans) == sorted(expected)

    def most(after):
        rest = (gain + most(b) for gain, (a, b) in zip(gains, spans, strict=True) if a > after)
        return max([0, *rest])

    gains = rng.normal(0.5, 1, len(spans))
    assert gains[_decoding.choose(candidates, gains)].sum() == pytest.approx(most(-1))


def test_a_spoilt_decoder_is_damaged():
    model = fitted("labels", *world(0, exclusive=True, steps=600))._model
    for tag in (Section.DECODER, Section.TRANSITIONS):
        content = model.numbers(tag).tobytes()
        for spoilt in (content[:-8], content + bytes(8), content[:-8] + struct.pack("<d", np.nan)):
            with pytest.raises(ValueError, match="damaged"):
                Model([(tag, spoilt), *model.handle.sections()])
