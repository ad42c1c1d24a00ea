"""The money test, against a slow and obvious version, and on weights whose structure is known."""

from itertools import permutations

import numpy as np
import pytest

from tests.reference import network_of, random_weights, triads_of
from tests.validation import money as validation
from triads_cli.data.network import Network
from triads_cli.data.patterns import CLOSED
from triads_cli.kernels.census.links import intensity_by_link, triads_by_link
from triads_cli.motifs import fixed_effects, money
from triads_cli.motifs.money import money_by_node, money_test

KEY = np.uint64(1)


def layer(seed, nodes=60, links=500, weights=validation.like_trade):
    rng = np.random.default_rng(seed)
    network = validation.random_links(rng, nodes, links)
    return validation.weighted(network, weights(rng, network))


def obvious(network, classes=(), flips=0):
    """The log factor, its standard error, t, the effective number of pairs and p, from the whole hat matrix."""
    y = np.log(network.weight)
    kinds = (network.source, network.target, network.mutual, *classes)
    out, into = (np.log(np.bincount(end)[end]) for end in kinds[:2])
    design = np.column_stack([*(kind[:, None] == np.unique(kind) for kind in kinds), out * into])
    fitted = design @ np.linalg.pinv(design, 1e-9) @ y
    fitted = (fitted - fitted.mean()) / fitted.std()
    design = np.column_stack([design, fitted**2, fitted**3])
    hat = design @ np.linalg.pinv(design, 1e-9)
    r, free = y - hat @ y, np.maximum(1 - np.diag(hat), 1e-9)
    pair = np.minimum(*kinds[:2]) * network.nodes + np.maximum(*kinds[:2])
    by_pair, rows, scores = np.unique(pair)[:, None] == pair, [], []
    same_pair = pair[:, None] == pair
    restored = (same_pair & ~np.eye(len(pair), dtype=bool)) * (1 / np.maximum(np.outer(free, free) ** 0.5, 0.25) - 1)

    def deviation(u):
        return (u @ same_pair @ u + max(u @ restored @ u, 0)) ** 0.5

    for triad in CLOSED:
        x = np.log2(1 + validation.holding(network, triad))
        e = x - hat @ x
        slope, u, mass = e @ r / (e @ e), by_pair @ (e * r / free**0.5), by_pair @ e**2
        error = deviation(e * (r - slope * e) / np.maximum(free - e**2 / (e @ e), 1e-9) ** 0.5) / (e @ e)
        rows.append([slope, error, e @ r / deviation(e * r / free**0.5), mass.sum() ** 2 / (mass @ mass)])
        scores.append(u / np.linalg.norm(u))
    slope, error, t, pairs = np.transpose(rows)
    if not flips:
        return slope, error, t, pairs, None
    flipped = np.abs(np.random.default_rng(0).choice([-1.0, 1.0], (flips, len(by_pair))) @ np.transpose(scores))
    raw = np.array([(flipped[:, np.abs(t) <= own].max(1) >= own).sum() / flips for own in np.abs(t)])
    return slope, error, t, pairs, np.array([raw[np.abs(t) >= own].max() for own in np.abs(t)])


@pytest.mark.parametrize(("nodes", "density"), [(14, 0.45), (45, 0.015)], ids=["bit rows", "triangle walk"])
def test_each_links_triads_and_intensity_agree_with_brute_force(nodes, density):
    weight = random_weights(3, nodes, density)
    weight[:5, :5] = random_weights(4, 5, 0.7)
    counts, intensity = np.zeros((2, 13, nodes, nodes))
    for number, seatings, amounts in triads_of(weight):
        for i, j in permutations(seatings[0], 2):
            counts[number - 1, i, j] += 1
            intensity[number - 1, i, j] += np.exp(np.log(amounts).mean()) / len(amounts)
    links = network_of(weight).batch()
    assert counts[np.array(CLOSED) - 1].any()
    assert np.array_equal(triads_by_link(links), counts[:, links.source, links.target])
    assert intensity_by_link(links) == pytest.approx(intensity[:, links.source, links.target], abs=1e-12)


@pytest.mark.parametrize("kinds", [0, 2])
def test_it_agrees_with_the_obvious_version(kinds):
    network = layer(0)
    classes = np.random.default_rng(1).integers(-3, 4, (kinds, network.links)) * 10**12
    test = money_test(network, KEY, 20_000, classes if kinds else None)
    slope, error, t, pairs, p = obvious(network, classes, 20_000)
    assert test.testable.all() and (pairs >= 10).all()
    assert np.log(test.factor) == pytest.approx(slope, abs=1e-5)
    assert test.t == pytest.approx(t, abs=1e-4)
    assert test.p_adjusted == pytest.approx(p, abs=0.02)
    # The interval's multiplier is Student's, so it lies between the normal one and that of ten pairs.
    multiplier = np.log(test.high / test.low) / 2 / error
    assert ((multiplier > 1.96) & (multiplier < 2.23)).all()


def test_a_triad_that_few_pairs_carry_is_not_testable():
    networks = [layer(seed, 25, 110) for seed in range(8)]
    with np.errstate(invalid="ignore"):
        enough = np.array([obvious(network)[3] >= 10 for network in networks])
    tests = [money_test(network, KEY, 99) for network in networks]
    assert 0 < enough.mean() < 1
    assert np.array_equal([test.testable for test in tests], enough)
    assert np.array_equal(np.isnan([test.p_adjusted for test in tests]), ~enough)


@pytest.mark.parametrize("links", [validation.random_links, validation.local_links])
def test_the_sparse_solver_agrees_with_the_exact_one(links, monkeypatch):
    rng = np.random.default_rng(2)
    network = links(rng, 600, 3000)
    network, classes = (
        validation.weighted(network, validation.like_trade(rng, network)),
        rng.integers(9, size=(1, 3000)),
    )
    results = []
    for work in (0, np.inf):
        monkeypatch.setattr(fixed_effects, "_EXACT_WORK", work)
        results.append(money_test(network, KEY, 99, classes))
    sparse, exact = results
    assert exact.testable.sum() >= 6
    assert sparse.factor == pytest.approx(exact.factor, rel=2e-3, nan_ok=True)
    assert sparse.t == pytest.approx(exact.t, rel=0.02, abs=0.01, nan_ok=True)
    assert sparse.high == pytest.approx(exact.high, rel=0.02, nan_ok=True)


def test_neither_the_order_of_the_links_nor_the_unit_matters():
    network, rng = layer(3), np.random.default_rng(3)
    order, classes = rng.permutation(network.links), rng.integers(4, size=(1, network.links))
    test = money_test(network, KEY, 499, classes)
    shuffled = Network(network.nodes, network.source[order], network.target[order], network.weight[order])
    assert np.array_equal(money_test(shuffled, KEY, 499, classes[:, order])[:5], test[:5])
    scaled = Network(network.nodes, network.source, network.target, network.weight * 1e-200)
    assert np.allclose(money_test(scaled, KEY, 499, classes)[:5], test[:5])


@pytest.mark.parametrize(("nodes", "links"), [(60, 500), (2000, 8000)], ids=["exact", "sparse"])
def test_weights_that_say_nothing_give_an_obstacle(nodes, links):
    equal = layer(4, nodes, links, lambda rng, network: np.full(network.links, 0.1))
    from_ends = layer(4, nodes, links, lambda rng, network: np.exp(sum(validation.ends(rng, network))))
    assert money_test(equal, KEY, 99).obstacle == money.EQUAL_WEIGHTS
    assert money_test(from_ends, KEY, 99).obstacle == money.EXPLAINED
    assert money_test(Network(equal.nodes, equal.source, equal.target), KEY, 99).obstacle == money.NO_WEIGHTS
    assert money_test(layer(4, nodes, links), KEY, 99, np.arange(links)[None]).obstacle == money.FEW_LINKS


@pytest.mark.parametrize(("leaves", "obstacle"), [(3, money.FEW_LINKS), (500, money.NO_TRIADS)])
def test_a_star_gives_nothing(leaves, obstacle):
    star = Network(leaves + 1, np.zeros(leaves, int), np.arange(1, leaves + 1), np.geomspace(21.04, 913.24, leaves))
    test = money_test(star, KEY, 99)
    assert test.obstacle == obstacle
    assert not test.testable.any() and np.isnan(test[:5]).all()
    assert not money_by_node(star).any()


def test_planted_money_is_found_with_the_least_p_and_its_factor():
    network = layer(
        5, 400, 4000, lambda rng, links: validation.lognormal(rng, links) * (1 + validation.holding(links, 9)) ** 3.0
    )
    test, cycles = money_test(network, KEY, 199), CLOSED.index(9)
    assert test.p_adjusted[cycles] == 1 / 200
    assert 4 < test.low[cycles] < 8 < test.high[cycles] < 16
    assert np.array_equal(np.sign(test.t), np.sign(np.log(test.factor)))
    assert np.array_equal(np.sign(test.t), np.sign(money_by_node(network).sum(1)))


def test_classes_explain_the_money_that_they_carry():
    rng = np.random.default_rng(6)
    links = validation.local_links(rng, 150, 1500)
    near = validation.holding(links, 9) > 1
    network = Network(links.nodes, links.source, links.target, validation.lognormal(rng, links) * 30.0**near)
    assert np.nanmin(money_test(network, KEY, 199).p_adjusted) == 1 / 200
    assert np.nanmin(money_test(network, KEY, 199, near[None].astype(int)).p_adjusted) > 0.05


def test_it_keeps_its_level_on_weights_like_trade():
    links = validation.SYNTHETIC_LINKS["149 nodes, 680 links"][0]
    tested, found = validation.false_alarms(links, validation.like_trade, 300, 0)
    assert tested == 300
    assert validation.is_plausible(found, tested, 0.02, 0.05, cells=1)


def test_a_large_layer_does_not_show_a_misfit_of_its_ends_as_money():
    rng = np.random.default_rng(7)
    links = validation.random_links(rng, 20_000, 200_000)
    test = money_test(validation.weighted(links, validation.papers_model(rng, links)), KEY, 199)
    assert np.abs(test.t).max() < 3
