"""A few dropped rows are steps that were not observed."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

import cdmcf


@pytest.fixture(scope="module")
def kept():
    """All but some single rows and a run of eight, away from the ends of the videos."""
    kept = np.random.default_rng(0).random((30, 60)) > 0.1
    kept[:, [0, -1]] = True
    kept[3, 19:29] = [True, *[False] * 8, True]
    return kept.ravel()


@pytest.mark.parametrize("method", [cdmcf.Refiner, cdmcf.CDMCF])
@pytest.mark.parametrize(("hop", "window"), [(None, None), (3, 3), (0.1, 0.1), (1, 5), (60, 20)])
def test_they_are_rows_of_nan(world, kept, method, hop, window):
    def framed(values):
        frame = world.frame(values, hop).reset_index()
        return frame.assign(end=frame["start"] + window) if hop else frame

    scores = framed(np.where(kept[:, None], world.scores, np.nan))
    labels = framed(np.where(kept[:, None], world.labels, -1))
    expected = method().fit_transform(scores, labels)[kept]
    order = np.lexsort((-np.arange(kept.sum()), world.groups[kept]))  # each video backwards
    found = method().fit_transform(scores[kept].iloc[order], labels[kept].iloc[order])
    assert_frame_equal(found.sort_index(), expected, check_exact=True)


def test_nine_cut_the_video(world):
    model = cdmcf.Refiner().fit(world.scores, world.labels, groups=world.groups)
    steps = np.r_[:20, 29:60]
    found = model.transform(world.frame(world.scores).iloc[steps])
    assert_array_equal(found, model.transform(world.scores[steps], groups=steps > 20))


def test_a_hole_of_any_length_takes_no_memory(world):
    rows = world.frame(world.scores).iloc[:4].reset_index().assign(step=[0, 1, 10**15, 10**15 + 1])
    assert_array_equal(
        cdmcf.refine(rows).iloc[:, 2:], cdmcf.refine(world.scores[:4], groups=[0, 0, 1, 1])
    )


def test_explaining_and_the_energy_find_their_rows(world, kept):
    scores = world.frame(world.scores)[kept]
    model = cdmcf.MCF().fit(None, world.frame(world.labels))
    refined = model.transform(scores)
    why = cdmcf.explain(model, scores, ("v3", 28), "sky")
    assert (why.before, why.after) == pytest.approx(
        (scores["sky"]["v3", 28], refined["sky"]["v3", 28])
    )
    value, gradient = model.energy(refined, scores)
    assert np.isfinite(value)
    assert gradient.index.equals(scores.index)
