from collections import Counter

import numpy as np
import pytest
from scipy import stats

from tests.reference import all_graphs, degrees_of, matrices_of, network_of, random_weights
from triads_cli.kernels.chain import link_table
from triads_cli.kernels.chain.rewiring import rewired
from triads_cli.nulls.keys import stream
from triads_cli.nulls.models import MODELS

each_model = pytest.mark.parametrize("model", MODELS)


def visited(linked, model, samples):
    batches = rewired(network_of(linked).batch(), MODELS[model], stream(0), samples)
    return np.concatenate([matrices_of(batch) for batch in batches]).astype(bool)


def classes(nodes, model):
    graphs = all_graphs(nodes)
    degrees = degrees_of(graphs, model)
    code = degrees @ nodes ** np.arange(degrees.shape[1])
    order = np.argsort(code, kind="stable")
    return [group for group in np.split(graphs[order], np.flatnonzero(np.diff(code[order])) + 1) if len(group) > 1]


def assert_uniform(groups, model):
    statistic = freedom = 0
    for group in groups:
        visits = Counter(graph.tobytes() for graph in visited(group[0], model, 30 * 40 * len(group))[::30])
        assert visits.keys() == {graph.tobytes() for graph in group}
        statistic += stats.chisquare(list(visits.values())).statistic
        freedom += len(group) - 1
    assert stats.chi2.sf(statistic, freedom) > 1e-3


@each_model
@pytest.mark.parametrize("nodes", [3, 4])
def test_every_class_of_small_graphs_is_visited_evenly(model, nodes):
    assert_uniform(classes(nodes, model), model)


@each_model
def test_the_largest_classes_on_five_nodes_are_visited_evenly(model):
    assert_uniform(sorted(classes(5, model), key=len)[-400::50], model)


@each_model
@pytest.mark.parametrize("density", [0.05, 0.4, 1.5])
def test_degrees_are_kept_and_links_move(model, density):
    linked = random_weights(0, 60, density) > 0
    graphs = visited(linked, model, 50)
    assert (degrees_of(graphs, model) == degrees_of(linked, model)).all()
    assert (graphs[-1] != linked).sum() > 0.1 * min(linked.sum(), (~linked).sum())


@each_model
@pytest.mark.parametrize("crowding", [4, 11])
def test_the_hashed_table_gives_the_same_chain(model, crowding, monkeypatch):
    linked = random_weights(0, 300, 0.015) > 0
    linked |= linked.T & (np.random.default_rng(0).random(linked.shape) < 0.2)
    direct = visited(linked, model, 40)
    monkeypatch.setattr(link_table, "_DIRECT_CELLS", 0)
    monkeypatch.setattr(link_table, "_ITEMS_IN_BUCKET", crowding)
    table = link_table.link_table(network_of(linked), by_pair=False)
    assert table.buckets
    assert table.cells[15::16].any() == (crowding > 4), "items overflow into later buckets"
    assert (visited(linked, model, 40) == direct).all()
