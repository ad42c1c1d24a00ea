import pickle
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from tests.reference import all_graphs, degrees_of, matrices_of, network_of, random_weights
from triads_cli.kernels.chain import link_table
from triads_cli.nulls import chain
from triads_cli.nulls.keys import stream
from triads_cli.nulls.models import MODELS

each_model = pytest.mark.parametrize("model", MODELS)


def graphs_of(batches):
    return np.concatenate([matrices_of(batch) for batch in batches]).astype(bool)


def visited(linked, model, samples, seed=0):
    return graphs_of(chain.rewired(network_of(linked), MODELS[model], stream(seed), samples))


def classes(nodes, model):
    """All graphs on these nodes, grouped by their degrees, without those that are alone in their group."""
    graphs = all_graphs(nodes)
    degrees = degrees_of(graphs, model)
    code = degrees @ nodes ** np.arange(degrees.shape[1])
    order = np.argsort(code, kind="stable")
    return [group for group in np.split(graphs[order], np.flatnonzero(np.diff(code[order])) + 1) if len(group) > 1]


def assert_uniform(groups, model):
    statistic = freedom = 0
    for seed, group in enumerate(groups):
        visits = Counter(graph.tobytes() for graph in visited(group[0], model, 20 * 30 * len(group), seed)[::20])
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
    assert_uniform(sorted(classes(5, model), key=len)[-400::100], model)


@each_model
@pytest.mark.parametrize("effort", [(1, 1, 0), (1, 1, 1)])
def test_a_first_step_is_as_likely_as_its_reverse(model, effort, monkeypatch):
    """With so little effort that the start shows, and with it any trace of the order in which links were given."""
    monkeypatch.setattr(chain, "_effort", lambda _: chain.Effort(*effort))
    linked = np.zeros((6, 6), bool)
    linked[[0, 0, 1, 2, 3, 1, 4, 2, 5], [2, 3, 3, 4, 5, 4, 1, 5, 2]] = True
    group = np.unique(np.concatenate([visited(linked, model, 300, seed) for seed in range(3)]), axis=0)
    group = group[np.argsort((group != linked).sum((1, 2)), kind="stable")[:8]]
    number = {graph.tobytes(): index for index, graph in enumerate(group)}
    moves = np.zeros((len(group), len(group) + 1))
    for seed in range(600 * len(group)):
        start = seed % len(group)
        moves[start, number.get(visited(group[start], model, 1, seed)[0].tobytes(), -1)] += 1
    upper = np.triu_indices(len(group), 1)
    there, back = moves[:, :-1][upper], moves[:, :-1].T[upper]
    used = there + back > 0
    assert there.sum() > 100
    assert stats.chi2.sf(((there - back)[used] ** 2 / (there + back)[used]).sum(), used.sum()) > 1e-3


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
    table = link_table.link_table(chain._state_of(network_of(linked), MODELS[model], stream(0)).items)
    assert table.buckets
    assert crowding == 4 or table.cells[15::16].any(), "items overflow into later buckets"
    assert (visited(linked, model, 40) == direct).all()


def test_the_observed_network_is_at_each_node_of_one_tree_equally_often():
    trees = [chain.random_tree(3, 7, stream(seed)) for seed in range(4000)]
    assert {tuple(sorted(tree.lengths)) for tree in trees} == {(2, 2, 3)}
    assert {len(tree.steps()) for tree in trees} == {7}
    places = Counter((tree.lengths[0] if tree.depth else 0, tree.depth) for tree in trees)
    nodes = {(0, 0): 1, (2, 1): 2, (2, 2): 2, (3, 1): 1, (3, 2): 1, (3, 3): 1}
    assert places.keys() == nodes.keys()
    assert stats.chisquare([places[place] for place in nodes], [500 * count for count in nodes.values()]).pvalue > 1e-3


@pytest.mark.parametrize("density", [0.15, 0.7])
def test_steps_are_the_distances_from_the_observed_network(density, monkeypatch):
    """A step redraws one quartet here, so a network that many steps away can differ in at most that many quartets."""
    monkeypatch.setattr(chain, "_effort", lambda _: chain.Effort(0, 0, 1))
    monkeypatch.setattr(chain, "arms", lambda *_: 4)
    linked = random_weights(1, 12, density) > 0
    changes = 0
    for seed in range(20):
        hub, parts = chain.walk_to_hub(network_of(linked), MODELS["directed"], stream(seed), 18, lambda *part: part)
        arms = [list(chain.walk_arm(pickle.loads(pickle.dumps(hub)), arm)) for arm in range(hub.arms)]
        assert np.concatenate([steps for way in (parts, *arms) for _, steps in way]).tolist() == list(hub.tree.steps())
        centre = graphs_of(batch for batch, _ in parts)[-1] if parts else linked
        for way, start in zip((parts, *arms), (linked, linked, centre, centre, centre), strict=True):
            path = np.concatenate([[start], *(graphs_of([batch]) for batch, _ in way)])
            moved = path[1:] != path[:-1]
            assert ((moved.any(1) | moved.any(2)).sum(1) <= 4).all()
            changes += moved.sum()
    assert changes > 50


def test_an_arm_gives_the_same_networks_each_time():
    hub, _ = chain.walk_to_hub(
        network_of(random_weights(2, 30, 0.1)), MODELS["reciprocal"], stream(1), 50, lambda *_: 0
    )
    first, second = (graphs_of(batch for batch, _ in chain.walk_arm(hub, 0)) for _ in range(2))
    assert (first == second).all()


def test_the_number_of_arms_follows_the_size():
    assert [chain.arms(links, 500) for links in (1, 20_000, 224_000, 10**6, 10**8)] == [1, 1, 16, 32, 32]
    assert chain.arms(10**6, 19) == 1


@pytest.mark.parametrize("arms", [1, 32])
def test_at_least_half_of_the_samples_are_far(arms):
    for seed in range(200):
        steps = chain.random_tree(arms, 500, stream(seed)).steps()
        far = steps[chain.is_far(steps)]
        assert len(far) >= 250
        assert far.min() > (25 if arms == 1 else 7)
