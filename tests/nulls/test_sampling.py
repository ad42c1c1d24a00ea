import numpy as np
import pytest
from scipy import stats

from tests.reference import all_graphs, matrices_of, network_of, random_weights
from triads_cli.kernels.fitting import state_probabilities
from triads_cli.nulls import sampling
from triads_cli.nulls.binary import fit_binary
from triads_cli.nulls.keys import stream
from triads_cli.nulls.models import MODELS
from triads_cli.nulls.sampling import ensemble
from triads_cli.nulls.weights import fit_weights

each_model = pytest.mark.parametrize("model", MODELS)


@pytest.fixture(params=["Skipping", "Pairwise"])
def method(request, monkeypatch):
    monkeypatch.setattr(sampling, "_PAIRS_FOR_A_LINK", 0 if request.param == "Skipping" else 1e9)
    return request.param


def sampler(weight, model):
    network = network_of(weight)
    multipliers = fit_binary(network, MODELS[model]).multipliers
    rates = np.array([fit.rates for fit in fit_weights(network, multipliers)])
    return ensemble(multipliers, rates, stream(0, model)), state_probabilities(*[multipliers.terms] * 2)


def states_of(linked):
    return linked + 2 * np.swapaxes(linked, -1, -2)


@each_model
def test_whole_graphs_come_with_their_exact_probabilities(model, method):
    linked = np.array([[0, 1, 1, 0], [1, 0, 0, 0], [0, 0, 0, 1], [0, 1, 1, 0]])
    draws, probability = sampler(linked, model)
    assert type(draws.sampler).__name__ == method
    i, j = np.triu_indices(4, 1)
    graphs = states_of(all_graphs(4))[:, i, j]
    expected = 200_000 * probability[graphs, i, j].prod(1)
    drawn = states_of(matrices_of(draws.draw(range(200_000))) > 0)[:, i, j]
    seen = np.bincount(drawn @ 4 ** np.arange(6), minlength=4096)[graphs @ 4 ** np.arange(6)]
    assert not seen[expected == 0].any()
    common = expected > 5
    assert common.sum() > 5
    assert stats.chi2.sf(((seen - expected)[common] ** 2 / expected[common]).sum(), common.sum() - 1) > 1e-3


@each_model
@pytest.mark.parametrize("density", [0.03, 0.6])
def test_each_pair_comes_with_its_exact_probabilities(model, density, method, monkeypatch):
    monkeypatch.setattr(sampling, "_LARGEST_ROUND", 2)  # which makes the groups coarse
    draws, probability = sampler(random_weights(1, 90, density), model)
    assert method == "Pairwise" or (draws.sampler.odds < 0.95).any(), "groups are mixed"
    seen = np.zeros(probability.shape)
    for first in range(0, 4000, 500):
        matrices = matrices_of(draws.draw(range(first, first + 500))._replace(weight=np.empty(0)))
        assert matrices.max() == 1
        assert not matrices.diagonal(axis1=1, axis2=2).any()
        seen += (states_of(matrices > 0) == np.arange(4)[:, None, None, None]).sum(1)
    i, j = np.triu_indices(90, 1)
    seen, chance = seen[:, i, j], probability[:, i, j]
    assert not seen[chance == 0].any()
    is_free = (chance > 0.003) & (chance < 0.997)
    z = (seen - 4000 * chance)[is_free] / np.sqrt(4000 * chance * (1 - chance))[is_free]
    assert abs(z.std() - 1) < 0.05
    assert np.abs(z).max() < 5.5


@each_model
def test_the_weights_of_a_mutual_pair_are_independent_exponentials(model):
    draws, _ = sampler(np.array([[0, 3.0], [50, 0]]), model)
    drawn = matrices_of(draws.draw(range(50_000)))
    there, back = drawn[:, 0, 1] / 3, drawn[:, 1, 0] / 50
    assert stats.kstest(np.concatenate([there, back]), "expon").pvalue > 1e-3
    for first, second in ((there, back), (there[1:], there[:-1]), (there[1:], back[:-1])):
        assert abs(np.corrcoef(first, second)[0, 1]) < 4 / 50_000**0.5


@pytest.mark.usefixtures("method")
def test_a_sample_does_not_depend_on_the_others_drawn_with_it():
    draws, _ = sampler(random_weights(2, 30, 0.2), "reciprocal")
    assert (matrices_of(draws.draw(range(60)))[13:41] == matrices_of(draws.draw(range(13, 41)))).all()
