from collections import Counter

import numpy as np
import pytest
from scipy import stats

from tests.reference import degrees_of, matrices_of, network_of, random_weights
from triads_cli.kernels.chain.given import PairClasses
from triads_cli.nulls import given
from triads_cli.nulls.keys import stream
from triads_cli.nulls.models import MODELS

each_model = pytest.mark.parametrize("model", MODELS)
NOTHING = np.empty(0, np.int64)


def classes(nodes, levels=None, affinity=None, **parts):
    levels = np.empty((0, 0), np.int32) if levels is None else levels.astype(np.int32)
    affinity = np.empty((0, 0), np.uint8) if affinity is None else affinity.astype(np.uint8)
    plain = PairClasses(nodes, NOTHING, 0, np.empty((0, 3)), 1.0, 0.5, levels, NOTHING, NOTHING, affinity, 0.5)
    return plain._replace(**parts)


def walked(linked, model, known, samples, seed=0, effort=1):
    return given.given_chain(network_of(linked), MODELS[model], known, stream(seed), samples, matrices_of, effort)


def kept(graphs, model, levels, affinity):
    """For each graph, all that the chain has to keep."""
    graphs = graphs.astype(bool)
    moving = ~graphs & ~np.eye(len(levels), dtype=bool) if graphs[0].mean() > 0.5 - 0.5 / len(levels) else graphs
    mutual = moving & moving.transpose(0, 2, 1)
    kinds = [(moving, levels)] if model == "directed" else [(moving & ~mutual, levels), (mutual, levels + levels.T)]
    in_classes = [(links & (level == value)).sum((1, 2)) for links, level in kinds for value in np.unique(level)]
    totals = [(links * affinity).sum((1, 2)) for links, _ in kinds]
    return np.column_stack([degrees_of(graphs, model), *in_classes, *totals])


def with_out_degrees_of(linked):
    """All graphs in which each node has as many outgoing links, and no node more incoming ones."""
    nodes = len(linked)
    rows = (np.arange(1 << nodes)[:, None] >> np.arange(nodes) & 1).astype(np.int8)
    graphs = np.zeros((1, 0, nodes), np.int8)
    for node, degree in enumerate(linked.sum(1)):
        options = rows[(rows.sum(1) == degree) & (rows[:, node] == 0)]
        graphs = np.concatenate([graphs.repeat(len(options), 0), np.tile(options, (len(graphs), 1))[:, None]], 1)
        graphs = graphs[(graphs.sum(1) <= linked.sum(0)).all(1)]
    return graphs


@each_model
@pytest.mark.parametrize("known", ["levels", "affinity", "both"])
def test_the_chain_is_uniform_over_the_tiny_networks_that_it_reaches(model, known):
    rng, statistic, freedom, reached, allowed = np.random.default_rng(1), 0, 0, 0, 0
    for seed in range(16):
        linked = (rng.random((6, 6)) < (0.4, 0.6)[seed % 2]) & ~np.eye(6, dtype=bool)
        levels = (rng.random((6, 6)) < 0.25) * (known != "affinity")
        affinity = rng.integers(3, size=(6, 6)) * (known != "levels")
        graphs = with_out_degrees_of(linked)
        is_alike = (kept(graphs, model, levels * 1, affinity) == kept(linked[None], model, levels * 1, affinity)).all(1)
        alike = {graph.astype(bool).tobytes() for graph in graphs[is_alike]}
        chain = walked(linked, model, classes(6, levels, affinity), min(20 * len(alike), 1500), seed, effort=12)
        visits = Counter(graph.astype(bool).tobytes() for graph in chain.exact.measurements)
        assert visits.keys() <= alike
        statistic += stats.chisquare(list(visits.values())).statistic
        freedom, reached, allowed = freedom + len(visits) - 1, reached + len(visits), allowed + len(alike)
    assert freedom >= 10
    assert reached >= 0.6 * allowed
    assert stats.chi2.sf(statistic, freedom) > 1e-3


@each_model
@pytest.mark.parametrize("density", [0.08, 0.4, 1.5])
def test_degrees_classes_and_affinity_are_kept_while_links_move(model, density):
    linked, rng = random_weights(0, 90, density) > 0, np.random.default_rng(0)
    levels, affinity = rng.integers(3, size=(90, 90)), rng.integers(8, size=(90, 90))
    chain = walked(linked, model, classes(90, levels, affinity), 20, effort=0.05)
    assert (
        kept(chain.exact.measurements, model, levels, affinity) == kept(linked[None], model, levels, affinity)
    ).all()
    assert chain.moved > 0.2 * chain.links


@each_model
def test_a_network_too_large_for_tables_keeps_its_groups_and_listed_pairs(model, monkeypatch):
    monkeypatch.setattr(given, "TABULATED_NODES", 0)
    linked, rng = random_weights(0, 90, 0.1) > 0, np.random.default_rng(0)
    group, levels = rng.integers(4, size=90), rng.integers(2, size=(90, 90))
    listed = np.flatnonzero(levels)
    known = classes(90, group=group, large_groups=2, listed=listed, listed_levels=levels.flat[listed])
    chain = walked(linked, model, known, 20, effort=0.05)
    is_block = (group[:, None] == group) | (np.maximum.outer(group, group) < 2)
    for level in (levels, is_block * (1 + np.minimum.outer(group, group) + 4 * np.maximum.outer(group, group))):
        assert (kept(chain.exact.measurements, model, level, 0) == kept(linked[None], model, level, 0)).all()
    assert chain.moved > 0.5 * chain.links


def test_the_observed_network_has_a_uniform_place_after_the_chain_has_doubled():
    linked, samples = random_weights(0, 12, 0.2) > 0, 7
    known = classes(12, np.random.default_rng(0).integers(3, size=(12, 12)))
    steps = [walked(linked, "reciprocal", known, samples, seed, effort=0.02).exact.steps for seed in range(400)]
    assert {len(step) for step in steps} == {samples}
    assert stats.chisquare(np.bincount([(step < 0).sum() for step in steps], minlength=samples + 1)).pvalue > 1e-3


def test_the_walk_goes_on_until_it_is_done_and_leaves_the_test_alone():
    linked = random_weights(0, 12, 0.2) > 0
    arguments = network_of(linked), MODELS["reciprocal"], classes(12), stream(0), 50, matrices_of, 0.1
    rules = lambda *_: True, lambda walk, _: len(walk.steps) >= 60, lambda _, used: used >= 1
    at_once, later, never = (given.given_chain(*arguments, rule) for rule in rules)
    assert len(at_once.whole.steps) < 60 <= len(later.whole.steps) < len(never.whole.steps)
    assert np.array_equal(at_once.exact.measurements, never.exact.measurements)
