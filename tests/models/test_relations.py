import numpy as np
import pandas as pd
import pytest
import twins
from numpy.testing import assert_allclose, assert_array_equal

import cdmcf


def awkward_labels(seed, unknown, wide):
    rng = np.random.default_rng(seed)
    labels, _ = cdmcf.simulate.concept_labels(1, int(rng.integers(200, 500)), 5, seed)
    labels ^= rng.random(labels.shape) < 0.05
    constant = np.ones((len(labels), 1), np.int8)
    empty = [0 * constant] * (7 if wide else 1)  # over twelve concepts are counted another way
    labels = np.hstack([labels, labels[:, :1], constant, *empty])
    labels[rng.random(labels.shape) < unknown] = -1
    return labels, np.cumsum(rng.random(len(labels)) < 0.05)


@pytest.mark.parametrize("unknown", [0, 0.1])
@pytest.mark.parametrize(("pruning", "weak"), [("top-down", 0), ("bottom-up", 2)])
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("wide", [False, True])
def test_trees_equal_the_twins(wide, seed, pruning, weak, unknown):
    labels, groups = awkward_labels(seed, unknown, wide)
    context = cdmcf.mine_context(labels, tau=4.9, pruning=pruning)
    temporal = cdmcf.mine_temporal(labels, groups=groups, tau=4.9, pruning=pruning, reach=4)
    assert context.nodes.tolist() == twins.mine(labels, tau=4.9, weak=weak)
    assert temporal.nodes.tolist() == twins.mine(labels, groups, tau=4.9, reach=4, weak=weak)
    assert context.n_leaves.sum() + temporal.n_leaves.sum() > 32


@pytest.mark.parametrize("unknown", [False, True])
def test_a_cue_is_found_among_many_concepts(isa, unknown):
    rng = np.random.default_rng(0)
    labels = (rng.random((700, 600)) < 0.4).astype(np.int8)
    partner = np.arange(600)[::-1]
    labels[:, 300:] = labels[:, partner[300:]]
    labels[0] = -1 if unknown else labels[0]
    relations = cdmcf.mine_context(labels)
    assert_array_equal(relations.nodes["cue"][::3], partner)
    assert_array_equal(relations.nodes["positives"][1::3], (labels > 0).sum(axis=0))


def test_every_instruction_set_mines_the_same_trees(isa, large_world, monkeypatch):
    found = cdmcf.mine_context(large_world.labels)
    monkeypatch.setenv("CDMCF_ISA", "portable")
    assert_array_equal(found.nodes, cdmcf.mine_context(large_world.labels, n_jobs=1).nodes)


def test_bottom_up_pruning_finds_what_no_single_cue_shows():
    a, b = np.random.default_rng(3).random((2, 400)) < 0.5
    labels = np.column_stack([a ^ b, a, b])
    assert cdmcf.mine_context(labels).n_leaves[0] == 1
    assert cdmcf.mine_context(labels, pruning="bottom-up").n_leaves[0] == 4


def test_rules_read_in_concept_names():
    labels = pd.DataFrame({"car": [1] * 20 + [0] * 30, "road": [1] * 25 + [0] * 25})
    context = cdmcf.mine_context(labels)
    assert list(map(str, context.rules("car"))) == [
        "P(car | road) = 0.8 (25 steps)",
        "P(car | not road) = 0 (25 steps)",
    ]
    temporal = cdmcf.mine_temporal(labels, groups="single")
    assert str(temporal.rules("car")[0]) == "P(car | car[+1]) = 1 (19 steps)"
    with pytest.raises(ValueError, match="did you mean 'car'"):
        context.rules("Cars")


def test_inference_equals_the_sum_over_leaves(isa, world):
    groups = np.repeat(np.arange(5), [1, 2, 150, 17, 70])
    scores = world.scores[: len(groups)]
    for relations in (
        cdmcf.mine_context(world.labels),
        cdmcf.mine_temporal(world.labels, groups=world.groups, tau=2),
    ):
        expected = np.vstack([twins.infer(relations, scores[groups == v]) for v in range(5)])
        assert_allclose(relations.infer(scores, groups=groups), expected, atol=1e-6)


def test_no_rows_give_empty_trees():
    assert cdmcf.mine_context(np.zeros((0, 2))).n_leaves.tolist() == [1, 1]
