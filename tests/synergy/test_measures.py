"""The kernels against the formulas, on shapes that cross every boundary of words, strips and chunks."""

import numpy as np
import pytest

from tests.synergy import reference
from triads_cli.kernels.assist import assist, draws, scan
from triads_cli.synergy.panels import has_advantage, revealed_advantage

# countries, technologies, products, samples, density
SHAPES = [(2, 2, 1, 2, 0.5), (5, 7, 3, 64, 0.4), (9, 129, 2, 65, 0.3), (66, 17, 67, 130, 0.05), (130, 65, 3, 40, 0.5)]


def packed(samples):
    bits = draws.empty_draws(*samples.shape)
    data = np.packbits(samples, axis=2, bitorder="little")
    bits.view(np.uint8)[: len(samples), :, : data.shape[2]] = data
    return bits


def year_pair(seed, countries, technologies, products, samples, density):
    """The observed matrices come first. They are also among the samples, so that there are always ties."""
    random = np.random.default_rng(seed)
    held, exported = (random.random((samples, countries, width)) < density for width in (technologies, products))
    return held[0], exported[0], held, exported


def brute_force(held, exported, null_held, null_exported):
    """The least and the most extreme samples of each link and motif: values within 1e-4 of a tie may go either way."""
    observed, null = reference.assist(held, exported), reference.assist(null_held, null_exported)
    first, second = np.triu_indices(held.shape[1], 1)
    cases = (null, observed), (null[:, first] * null[:, second], observed[first] * observed[second])
    return [[reference.extreme(values, bar * slack).T for slack in (1, 1 - 1e-4)] for values, bar in cases]


def counted(held, exported, null_held, null_exported):
    first, second = np.triu_indices(held.shape[1], 1)
    products = exported.shape[1]
    parts = np.tile(first, products), np.tile(second, products), np.repeat(np.arange(products), len(first))
    motifs = assist.Motifs(*np.array(parts, np.int32))
    observed = assist.observed_assist(held, exported)
    return motifs, assist.count_extremes(observed, packed(null_held), packed(null_exported), len(null_held), motifs)


@pytest.mark.parametrize("shape", SHAPES)
def test_assist_and_extreme_samples_follow_the_formulas(shape):
    pair = year_pair(0, *shape)
    np.testing.assert_allclose(assist.observed_assist(*pair[:2]).T, reference.assist(*pair[:2]), rtol=1e-13)
    for found, (least, most) in zip(counted(*pair)[1], brute_force(*pair), strict=True):
        assert (least.ravel() <= found.ravel()).all()
        assert (found.ravel() <= most.ravel()).all()
        assert (least == most).mean() > 0.9


def test_ties_count_as_extreme_with_thousands_of_countries():
    random = np.random.default_rng(0)
    held, exported = random.random((3000, 6)) < 0.9, random.random((3000, 7)) < 0.9
    orders = [random.permutation(3000) for _ in range(20)]  # the same sums, rounded differently
    _, (links, motifs) = counted(held, exported, held[orders], exported[orders])
    assert set(links.ravel()) == set(motifs) == {20}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("limit", "top"), [(-1, 1), (3, 10), (20, 10**6)])
def test_stopping_early_changes_no_figure(shape, limit, top):
    pairs = [year_pair(seed, *shape) for seed in range(3)]
    products = range(shape[2] // 3, shape[2])
    years = [
        scan.YearPair(
            *pair[:2], draws.technology_draws(packed(pair[2])), draws.product_draws(packed(pair[3]), products)
        )
        for pair in pairs
    ]
    significant, best = scan.scan_block(years, products, shape[3], limit, top)

    motifs = counted(*pairs[0])[0]
    chosen = motifs.product >= products.start
    extreme = np.array([counted(*pair)[1][1] for pair in pairs])[:, chosen]
    assert significant.tolist() == (extreme <= min(limit, shape[3] - 1)).sum(1).tolist()
    assert best.extreme.tolist() == sorted(extreme.sum(0))[:top]
    totals = dict(zip(zip(*(part[chosen] for part in motifs), strict=True), extreme.sum(0), strict=True))
    assert [totals.pop(motif) for motif in zip(*best[:3], strict=True)] == best.extreme.tolist()


def test_an_rca_of_one_survives_rounding():
    rca = revealed_advantage(np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1]), np.array([0.1, 0.2, 0.2, 0.4]))
    assert has_advantage(rca).all()
    assert not has_advantage(rca * (1 - 1e-9)).any()
