"""`fit_layer`, against enumeration, samples and the ranks of explicit matrices."""

import json
from itertools import combinations
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from tests.reference import all_graphs, degrees_of, flows_of, network_of, random_weights, triads_of
from triads_cli import layer_model
from triads_cli.api import fit_layer
from triads_cli.data.network import hubs_first
from triads_cli.errors import InputError
from triads_cli.kernels.fitting import state_probabilities
from triads_cli.motifs.census import census
from triads_cli.nulls import fitted
from triads_cli.nulls.fitted import fit_model
from triads_cli.nulls.keys import stream
from triads_cli.nulls.models import MODELS

each_model = pytest.mark.parametrize("model", MODELS)


def states_and_rates(fit):
    """The chances of each pair's four states, and each link's rate where it is one-way and where it is mutual."""
    terms = fit.binary.multipliers.terms
    rates = [np.add.outer(*fit.weights[part].rates) for part in (0, -1)]
    return state_probabilities(terms, terms), np.where(np.equal(rates, 0), 1, rates)


@each_model
@pytest.mark.parametrize("seed", range(12))
def test_exact_means_against_every_state_of_every_three_nodes(model, seed, monkeypatch):
    monkeypatch.setattr(fitted, "_PAIRS_AT_ONCE", 12)
    weight = random_weights(seed, 4 + seed % 6, 0.45)
    fit = fit_model(network_of(weight), MODELS[model])
    chance, (one_way, mutual) = states_and_rates(fit)
    graphs = all_graphs(3)
    number = [next((found[0] for found in triads_of(linked)), 0) for linked in graphs]
    back, (i, j) = graphs.swapaxes(1, 2), np.triu_indices(3, 1)
    counts, fluxes = np.zeros((2, 14))
    for nodes in map(np.array, combinations(range(len(weight)), 3)):
        probability = chance[(graphs + 2 * back)[:, i, j], nodes[i], nodes[j]].prod(1)
        money = graphs / np.where(back, mutual[np.ix_(nodes, nodes)], one_way[np.ix_(nodes, nodes)])
        counts += np.bincount(number, probability)
        fluxes += np.bincount(number, probability * money.sum((1, 2)))
    means = fit.expected_triads()
    np.testing.assert_allclose(means["count"], counts[1:], rtol=1e-10)
    np.testing.assert_allclose(means["flux"], fluxes[1:], rtol=1e-9)


def assert_means_match_samples(network, model):
    fit = fit_model(network, MODELS[model])
    drawn = np.concatenate([census(batch, ["count", "flux"]) for batch in fit.ensemble(stream(1)).batches(range(3000))])
    exact = np.array(list(fit.expected_triads().values()))
    assert (np.abs(drawn.mean(0) - exact) <= 4.5 * drawn.std(0) / 3000**0.5).all()


@each_model
def test_exact_means_against_samples(model):
    assert_means_match_samples(network_of(random_weights(0, 120, 0.06)), model)


@each_model
def test_exact_means_against_samples_on_real_layers(model, real_data):
    flows = pd.read_csv(real_data / "faostat_2010.csv.gz").query("weight > 0 and o_code != d_code")
    for item in flows.item.value_counts().index[[20, 150]]:
        links = flows[flows.item == item]
        source, target = pd.factorize(pd.concat([links.o_code, links.d_code]))[0].reshape(2, -1)
        assert_means_match_samples(hubs_first(source, target, links.weight.to_numpy(float))[0], model)


@each_model
def test_free_parameters_are_the_ranks_of_the_models_equations(model):
    rng = np.random.default_rng(0)
    for seed in range(120):
        nodes = int(rng.integers(2, 9))
        weight = random_weights(seed, nodes, rng.uniform(0.1, 1.5))
        fit = fit_model(network_of(weight), MODELS[model])
        chance = states_and_rates(fit)[0] * ~np.eye(nodes, dtype=bool)
        changes = [np.zeros_like(degrees_of(weight > 0, model))]
        for i, j in combinations(range(nodes), 2):
            options = np.zeros((4, nodes, nodes), bool)
            options[[1, 3], i, j] = options[[2, 3], j, i] = True
            changes += list(np.diff(degrees_of(options[chance[:, i, j] > 0], model), axis=0))
        ranks = [np.linalg.matrix_rank(changes)]
        for part in fit.weights:
            source, target = np.nonzero(chance[list(part.part.states)].sum(0))
            graph = nx.Graph(zip(source, target + nodes, strict=True))
            ranks.append(len(graph) - nx.number_connected_components(graph))
        assert [part.parameters for part in fit.summaries()] == ranks, seed


def test_a_layer_without_forced_links_has_the_textbook_parameters():
    links = flows_of(wheat=(np.random.default_rng(0).random((30, 30)) < 0.5) * (1 - np.eye(30)))
    assert fit_layer(links, "directed").fits().parameters.tolist() == [59, 59]
    fits = fit_layer(links).fits()
    assert fits.parameters.tolist() == [89, 59, 59]
    assert (fits.aic == 2 * fits.parameters - 2 * fits.log_likelihood).all()


@each_model
def test_tables_keep_the_users_names_and_margins(model):
    weight = random_weights(3, 25, 0.2)
    source, target = np.nonzero(weight)
    links = pd.DataFrame({"source": 7 * source, "target": 7 * target, "weight": weight[source, target]})
    layer = fit_layer(links, model=model)
    pairs, drawn = layer.probabilities(), layer.sample(np.int64(2000), seed=np.int64(3))
    assert pairs.source.dtype == drawn.target.dtype == np.int64
    for end in ("source", "target"):
        observed = links.groupby(end).weight.agg(["size", "sum"])
        fitted_margins = pairs.groupby(end)[["probability", "expected_weight"]].sum().loc[observed.index]
        np.testing.assert_allclose(fitted_margins, observed, rtol=1e-7)
    pairs = pairs.set_index(["source", "target"])
    seen = drawn.groupby(["source", "target"]).size().reindex(pairs.index, fill_value=0) / 2000
    assert (seen - pairs.probability).abs().max() < 0.05
    assert drawn.weight.sum() / 2000 == pytest.approx(links.weight.sum(), rel=0.02)
    pd.testing.assert_frame_equal(layer.probabilities([14]).set_index(["source", "target"]), pairs.loc[[14]])
    shuffled = fit_layer(links.sample(frac=1, random_state=0), model)
    pd.testing.assert_frame_equal(shuffled.sample(3, seed=3), drawn[drawn["sample"] < 3])
    assert not layer.sample(3, seed=4).equals(shuffled.sample(3, seed=3))


def test_a_graph_gives_what_its_edge_list_gives():
    weight = random_weights(5, 15, 0.3)
    graph = nx.relabel_nodes(nx.DiGraph(weight), lambda node: ("firm", node))
    layer = fit_layer(graph)
    np.testing.assert_allclose(layer.expected()["mean"], fit_layer(flows_of(a=weight)).expected()["mean"], rtol=1e-7)
    assert set(layer.probabilities().source) == set(graph)
    assert set(layer.sample().target) <= set(graph)
    unweighted = fit_layer(nx.DiGraph(list(graph.edges)))
    assert set(unweighted.expected().statistic) == {"count"}
    assert unweighted.probabilities().expected_weight.isna().all()
    assert unweighted.sample().weight.isna().all()


LINKS = flows_of(wheat=random_weights(0, 10, 0.4))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: fit_layer(LINKS, "DBCM"), "'directed' or 'reciprocal'"),
        (lambda: fit_layer(np.ones((3, 3))), "not a ndarray"),
        (lambda: fit_layer(nx.path_graph(4)), "undirected"),
        (lambda: fit_layer(nx.DiGraph([(1, "1"), (1, 2)])), "read the same"),
        (lambda: fit_layer(pd.concat([LINKS, LINKS.assign(layer="rye")])), "2 layers"),
        (lambda: fit_layer(LINKS.assign(weight=-LINKS.weight)), "negative"),
        (lambda: fit_layer(LINKS).sample(2.5), "whole number"),
        (lambda: fit_layer(LINKS).sample(10**9), "limit"),
        (lambda: fit_layer(LINKS).probabilities(["nobody"]), "no node 'nobody'"),
    ],
)
def test_mistakes_are_named(call, words):
    with pytest.raises(InputError, match=words):
        call()


@pytest.mark.parametrize(
    ("module", "limit"),
    [(fitted, "MOST_EXACT_CLASSES"), (layer_model, "MOST_CLASSES"), (layer_model, "MOST_WEIGHTED_PAIRS")],
)
def test_layers_past_a_limit_are_refused(module, limit, monkeypatch):
    monkeypatch.setattr(module, limit, 3)
    with pytest.raises(InputError, match=r"limit.* is 3\."):
        fit_layer(LINKS).expected()


def test_the_example_in_the_manual_runs(monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[1])
    names = {}
    exec(Path("docs/models.md").read_text().split("```")[1].removeprefix("python"), names)
    assert names["networks"]["sample"].nunique() == 3


def test_an_error_that_names_an_option_says_how_to_give_it():
    links = pd.DataFrame({"from": [1, 1, 2, 3, 3], "target": [2, 2, 3, 1, 2], "weight": [1, 2, 3, -1, None]})
    with pytest.raises(InputError, match="a key of `flows`") as raised:
        fit_layer(links)
    flows = json.loads(str(raised.value).partition("flows=")[2].rstrip("."))
    assert fit_layer(links, flows=flows).probabilities().expected_weight.sum() == pytest.approx(6)


def test_one_source_may_be_a_tuple():
    model = fit_layer(nx.DiGraph([((0, 0), (0, 1)), ((0, 1), (1, 1))]))
    assert model.probabilities((0, 0)).source.tolist() == [(0, 0)] * 2
