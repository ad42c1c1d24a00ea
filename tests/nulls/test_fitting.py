from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize

from tests.reference import all_graphs, degrees_of, network_of, random_weights
from triads_cli.errors import FitError
from triads_cli.kernels.fitting import state_probabilities
from triads_cli.nulls import weights
from triads_cli.nulls.binary import fit_binary
from triads_cli.nulls.models import MODELS
from triads_cli.nulls.weights import fit_weights

each_model = pytest.mark.parametrize("model", MODELS)


def fitted(weight, model):
    network = network_of(weight)
    binary = fit_binary(network, MODELS[model])
    probability = state_probabilities(binary.multipliers.terms, binary.multipliers.terms)
    return binary, probability * ~np.eye(len(weight), dtype=bool), fit_weights(network, binary.multipliers)


def assert_reproduces_margins(weight, model, tolerance=1e-8):
    _, (_, one_way, _, mutual), fits = fitted(weight, model)
    both = (weight > 0) & (weight.T > 0)
    parts = (
        [(one_way + mutual, weight)] if model == "directed" else [(one_way, weight * ~both), (mutual, weight * both)]
    )
    for (chance, observed), fit in zip(parts, fits, strict=True):
        rate = np.add.outer(*fit.rates)
        assert (rate[chance > 1e-12] > 0).all()
        money = np.divide(chance, rate, out=np.zeros_like(chance), where=chance > 1e-12)
        for axis in (0, 1):
            np.testing.assert_allclose(chance.sum(axis), (observed > 0).sum(axis), rtol=1e-8)
            np.testing.assert_allclose(money.sum(axis), observed.sum(axis), rtol=tolerance)


def possible_states(linked, model):
    """By one linear program over all pairs: the states that some mixture with these mean degrees uses."""
    nodes = len(linked)
    cases = [(state, i, j) for i in range(nodes) for j in range(i) for state in range(4)]
    columns = []
    for index, (state, i, j) in enumerate(cases):
        single = np.zeros_like(linked)
        single[i, j], single[j, i] = state & 1, state >> 1
        columns.append([*degrees_of(single, model), *(np.arange(len(cases) // 4) == index // 4)])
    margins, size = np.transpose(columns), len(cases)
    wanted = np.concatenate([degrees_of(linked, model), np.ones(size // 4)])
    # The amounts are capped + rest, scaled freely, so every usable state can reach the cap.
    solution = optimize.linprog(
        np.concatenate([-np.ones(size), np.zeros(size + 1)]),
        A_eq=np.column_stack([margins, margins, -wanted]),
        b_eq=0 * wanted,
        bounds=[(0, 1)] * size + [(0, None)] * (size + 1),
    )
    return tuple(np.transpose(cases)), solution.x[:size] > 0.5


@each_model
def test_forced_states_are_exactly_those_of_a_linear_program(model):
    rng = np.random.default_rng(0)
    for seed in range(250):
        weight = random_weights(seed, rng.integers(2, 10), rng.uniform(0.1, 1.2))
        cases, possible = possible_states(weight > 0, model)
        assert ((fitted(weight, model)[1][cases] > 0) == possible).all(), seed


@each_model
@given(st.integers(0, 10**6), st.integers(2, 40), st.floats(0.02, 3), st.floats(0, 4))
def test_random_layers_fit(model, seed, nodes, density, spread):
    assert_reproduces_margins(random_weights(seed, nodes, density, spread), model)


@each_model
def test_cents_beside_hundreds_of_billions(model):
    for _, links in pd.read_csv(Path(__file__).with_name("wide_weights.csv")).groupby("layer"):
        weight = np.zeros((8, 8))
        weight[links.source.str[1].astype(int), links.target.str[1].astype(int)] = links.weight
        assert_reproduces_margins(weight, model, 1e-7)


WIDE = {
    "14 orders of magnitude": lambda rng, shape: 10 ** rng.uniform(-2, 12, shape),
    "25 orders of magnitude": lambda rng, shape: 10 ** rng.uniform(0, 25, shape),
    "only cents and billions": lambda rng, shape: rng.choice([0.01, 5e11], shape) * rng.lognormal(0, 1, shape),
}


@each_model
@pytest.mark.parametrize("kind", WIDE)
def test_weights_of_any_spread_fit(model, kind):
    rng = np.random.default_rng(0)
    for seed, nodes in enumerate([4, 6, 8, 12, 30] * 25 + [300]):
        linked = random_weights(seed, nodes, rng.uniform(0.5, 4) / nodes) > 0
        assert_reproduces_margins(linked * WIDE[kind](rng, linked.shape), model, 1.1e-6)


def test_too_few_steps_give_a_failure_and_never_a_looser_fit():
    network = network_of(random_weights(0, 30, 0.2, 2))
    multipliers = fit_binary(network, MODELS["directed"]).multipliers
    residuals = []
    for steps in range(1, 15):
        try:
            residuals.append(fit_weights(network, multipliers, steps)[0].residual)
        except FitError:
            assert not residuals
    assert 0 < len(residuals) < 14
    assert max(residuals) < 1e-8


def staircase(nodes, noise):
    rng = np.random.default_rng(0)
    rank = np.arange(nodes)
    return np.add.outer(rank, rank) + noise * rng.normal(size=(nodes, nodes)) < nodes


AWKWARD = {
    "one link": np.array([[0, 1], [0, 0]]),
    "one mutual pair": np.array([[0, 1], [1, 0]]),
    "complete": np.ones((9, 9)),
    "ranked": np.triu(np.ones((60, 60))),
    "nested": staircase(80, 0),
    "nearly nested": staircase(80, 1.5),
    "two blocks": np.kron(np.eye(2), np.ones((5, 5))),
    "star": np.pad(np.ones((1, 300)), ((0, 299), (0, 0))),
    "large enough for conjugate gradients": random_weights(0, 500, 0.05) > 0,
}


@each_model
@pytest.mark.parametrize("shape", AWKWARD)
def test_awkward_layers_fit(model, shape):
    linked = AWKWARD[shape] * ~np.eye(len(AWKWARD[shape]), dtype=bool)
    assert_reproduces_margins(linked * np.random.default_rng(1).lognormal(0, 2, linked.shape), model)


@each_model
@pytest.mark.parametrize("spread", [1, 4])
def test_single_precision_slopes_reach_the_same_margins(model, spread, monkeypatch):
    monkeypatch.setattr(weights, "_CACHED_PAIRS", 0)
    for seed, (nodes, density) in enumerate([(8, 0.5), (30, 0.1), (30, 1.5), (400, 0.03)] * 5):
        assert_reproduces_margins(random_weights(seed, nodes, density, spread), model)


@each_model
def test_log_likelihood_against_enumeration(model):
    linked = np.array([[0, 1, 1, 0], [1, 0, 0, 0], [0, 0, 0, 1], [0, 1, 1, 0]], bool)
    excess = degrees_of(all_graphs(4), model) - degrees_of(linked, model)
    best = optimize.minimize(lambda x: np.logaddexp.reduce(excess @ x), np.zeros(excess.shape[1]), tol=1e-10)
    assert fitted(linked, model)[0].log_likelihood == pytest.approx(-best.fun, abs=1e-5)


def test_weight_log_likelihood_is_equation_25():
    weight = random_weights(5, 12, 0.4) * 1000
    _, (_, one_way, _, mutual), (fit,) = fitted(weight, "directed")
    chance, rate = one_way + mutual, np.add.outer(*fit.rates)
    assert fit.log_likelihood == pytest.approx(chance[chance > 0] @ np.log(rate[chance > 0]) - (rate * weight).sum())


@each_model
def test_rigid_layers_are_recognised(model):
    assert fitted(np.triu(np.ones((6, 6)), 1), model)[0].is_rigid
    assert not fitted(np.roll(np.eye(3), 1, 0), model)[0].is_rigid
