"""How often the given baseline has a finding where only what is given matters, and finds what is planted on top."""

import argparse
from functools import partial

import numpy as np
from joblib import Parallel, delayed
from scipy import stats
from scipy.optimize import brentq
from scipy.special import expit

from triads_cli.data.network import hubs_first
from triads_cli.data.patterns import CLOSED
from triads_cli.example.economy import links_in, plant
from triads_cli.motifs.counts import count_chain, count_test, count_triads
from triads_cli.motifs.given import Known, PairScores, given_counts, link_classes, sum_layers
from triads_cli.motifs.money import money_test
from triads_cli.nulls.keys import stream
from triads_cli.nulls.models import DIRECTED, RECIPROCAL

ALPHA = 0.05
SAMPLES = 500
LONGER = 20  # times the samples, as a chain that has not settled walks on
SPARSE, DENSE = {"nodes": 149, "links": 680}, {"nodes": 80, "links": 2500}


def weights_from(rng, affinity, links, size=None):
    """Links whose log odds are their ends' effects plus `affinity`, half of which also enters their log weights."""
    nodes = len(affinity)
    size = rng.normal(0, 0.7, nodes) if size is None else size
    ends = np.add.outer(size + rng.normal(0, 0.6, nodes), size / 2 + rng.normal(0, 0.4, nodes))
    log_odds = np.where(np.eye(nodes, dtype=bool), -np.inf, ends + affinity)
    shift = brentq(lambda shift: expit(log_odds + shift).sum() - links, -60, 60, xtol=0.01)
    is_linked = rng.random(ends.shape) < expit(log_odds + shift)
    return is_linked * np.exp(ends + affinity / 2 + rng.normal(0, 1, ends.shape))


def scattered(rng, nodes):
    """Places in a square of about 1,000 km, half of them in five towns, and their distances in hundreds of km."""
    places = rng.uniform(0, 10, (nodes, 2))
    places[::2] = rng.normal(rng.uniform(0, 10, (5, 2))[rng.integers(5, size=len(places[::2]))], 0.6)
    return places - 5, np.linalg.norm(places[:, None] - places, axis=2) + np.eye(nodes)


def by_groups(rng, nodes, links, groups, inside, between=0):
    group = rng.integers(groups, size=nodes)
    blocks = np.log(inside) * np.eye(groups) + rng.normal(0, between, (groups, groups))
    return weights_from(rng, blocks[np.ix_(group, group)], links), Known(groups=group)


def by_distance(rng, nodes, links, power=0, rate=0):
    places, distance = scattered(rng, nodes)
    return weights_from(rng, -power * np.log(distance) - rate * distance, links), Known(places=places)


def by_groups_and_distance(rng, nodes, links):
    (places, distance), group = scattered(rng, nodes), rng.integers(8, size=nodes)
    affinity = 2 * (group[:, None] == group) - 1.5 * np.log(distance)
    return weights_from(rng, affinity, links), Known(groups=group, places=places)


def by_pairs(rng, nodes, links):
    """The cost of a delivery rises with the distance, and is higher uphill."""
    places, distance = scattered(rng, nodes)
    cost = distance * np.where(places[:, :1] < places[:, 0], 2, 1)
    source, target = np.nonzero(~np.eye(nodes, dtype=bool))
    pairs = PairScores.of(nodes, source, target, cost[source, target])
    return weights_from(rng, -2 * np.log(cost), links), Known(pairs=pairs)


def by_shared_map(rng, nodes, links, layers, cycles=0):
    """All layers follow one map that is not given: distances, and ties between single nodes.

    The other layers have from half to twice the links of the first, which alone gets the planted `cycles`.
    """
    size, (_, distance) = rng.normal(0, 0.7, nodes), scattered(rng, nodes)
    affinity = rng.normal(0, 0.5, distance.shape) - 1.5 * np.log(distance)
    sizes = links * np.append(1, 2 ** rng.uniform(-1, 1, layers - 1))
    weights = [weights_from(rng, affinity, own_links, size) for own_links in sizes]
    plant(rng, weights[0], 9, cycles)
    return weights[0], Known(layers=sum_layers(nodes, map(layer_of, weights)))


def with_copies(rng, draw, triad, copies):
    weight, known = draw(rng)
    plant(rng, weight, triad, copies)
    return weight, known


def with_money(rng, draw, triad, factor):
    weight, known = draw(rng)
    return weight * np.where(links_in(weight, triad), factor, 1), known


NULLS = {
    "groups, sparse, weak": partial(by_groups, **SPARSE, groups=6, inside=4),
    "groups, sparse, steep": partial(by_groups, **SPARSE, groups=20, inside=60),
    "groups, dense, weak": partial(by_groups, **DENSE, groups=12, inside=4),
    "groups, dense, steep": partial(by_groups, **DENSE, groups=5, inside=60),
    "groups with ties between them": partial(by_groups, **SPARSE, groups=6, inside=4, between=1.5),
    "distance, sparse, weak": partial(by_distance, **SPARSE, power=1),
    "distance, sparse, steep": partial(by_distance, **SPARSE, power=3),
    "distance, dense, weak": partial(by_distance, **DENSE, power=1),
    "distance, dense, steep": partial(by_distance, **DENSE, power=3),
    "distance, dense, exponential": partial(by_distance, **DENSE, rate=0.7),
    "groups and distance": partial(by_groups_and_distance, **SPARSE),
    "pairs, with a direction": partial(by_pairs, **SPARSE),
    "other layers, 40 on one map": partial(by_shared_map, nodes=60, links=500, layers=40),
    "other layers, only 10 on one map": partial(by_shared_map, nodes=100, links=600, layers=10),
    "other layers, 20 on one map": partial(by_shared_map, nodes=80, links=550, layers=20),
    "other layers, 7 dense on one map": partial(by_shared_map, nodes=80, links=1500, layers=7),
}
_BASE = partial(by_distance, **SPARSE, power=2)
_DENSER = partial(by_distance, nodes=100, links=1200, power=2)
# The generator and the triad.
PLANTED = {
    **{
        f"{copies} cycles on distance": (partial(with_copies, draw=_BASE, triad=9, copies=copies), 9)
        for copies in (25, 50)
    },
    "25 cycles on groups": (partial(with_copies, draw=NULLS["groups, sparse, weak"], triad=9, copies=25), 9),
    **{
        f"ten times the money in triad {triad}, on distance": (
            partial(with_money, draw=_DENSER, triad=triad, factor=10),
            triad,
        )
        for triad in (9, 5, 13)
    },
    "50 cycles on a shared map": (partial(NULLS["other layers, only 10 on one map"], cycles=50), 9),
}


def layer_of(weight):
    source, target = np.nonzero(weight)
    return hubs_first(source, target, weight[source, target])


def drawn(draw, seed):
    weight, known = draw(np.random.default_rng(seed))
    network, numbers = layer_of(weight)
    return network, known.among(numbers), count_triads(network.batch())[0], stream(0, *seed)


def findings(draw, seed):
    """Whether one layer has a finding in each test, or NaN if it is not testable."""
    network, known, observed, key = drawn(draw, seed)
    found = [count_test(network, observed, count_chain(network, RECIPROCAL, key, 99)).p <= ALPHA]
    for model in (DIRECTED, RECIPROCAL):
        chain = given_counts(network, model, known, key, SAMPLES, only_pairs=model is DIRECTED)
        found.append(np.nan if chain.obstacle else count_test(network, observed, chain.exact, chain.whole).p <= ALPHA)
    for classes in (None, link_classes(network, known)):
        money = money_test(network, key, SAMPLES, classes)
        found.append(np.nan if money.obstacle else (money.p_adjusted <= ALPHA).any())
    return found


def is_found(draw, triad, is_money, seed):
    """A layer that is not testable counts as a miss."""
    network, known, observed, key = drawn(draw, seed)
    if is_money:
        money, index = money_test(network, key, SAMPLES, link_classes(network, known)), CLOSED.index(triad)
        return money.p_adjusted[index] <= ALPHA and money.factor[index] > 1
    chain = given_counts(network, RECIPROCAL, known, key, SAMPLES)
    triads = count_test(network, observed, chain.exact, chain.whole).triads
    return not chain.obstacle and triads.p_adjusted[triad - 1] <= ALPHA and triads.side[triad - 1] > 0


def gaps_to_a_long_chain(draw, seed):
    """The gaps to the expected counts of a far longer chain, and those counts: 13 triads, then triangles."""
    network, known, observed, key = drawn(draw, seed)
    chain = given_counts(network, RECIPROCAL, known, key, SAMPLES)
    if chain.obstacle:
        return np.full((2, 14), np.nan)
    longer = given_counts(network, RECIPROCAL, known, stream(1, *seed), LONGER * SAMPLES)
    short, long = (count_test(network, observed, counts.whole) for counts in (chain, longer))
    short_mean, long_mean = (np.append(test.triads.expected, test.triangles.expected) for test in (short, long))
    return np.abs(short_mean - long_mean), long_mean


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", type=int, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--only", default="", help="run the rows whose name holds this text")
    options = parser.parse_args()

    def repeated(function, row, networks=options.networks):
        calls = (delayed(function)([options.seed, row, index]) for index in range(networks))
        return np.array(Parallel(options.jobs)(calls), float)

    nulls = {row: kind for row, kind in enumerate(NULLS) if options.only in f"null: {kind}"}
    # A test that is exactly at its level exceeds this in one of the cells in 5% of all runs.
    limit = stats.binom.ppf(1 - 0.05 / (3 * len(NULLS)), options.networks, ALPHA) / options.networks
    highest = 0
    print(f"Share of {options.networks} layers with a finding, among those that are testable.\n")
    print("| Links and weights depend on | Counts, degrees alone | Given, directed | Given, reciprocal ", end="")
    print("| Money, ends alone | Money, given | Counts testable |\n" + "| --- " * 7 + "|")
    for row, kind in nulls.items():
        found = repeated(partial(findings, NULLS[kind]), row)
        shares = np.nanmean(found, 0)
        highest = max(highest, *shares[[1, 2, 4]])
        cells = [*shares, np.isfinite(found[:, 1:3]).mean()]
        print(f"| {kind} | {' | '.join(f'{share:.0%}' for share in cells)} |", flush=True)
    print(f"\nThe highest share is {highest:.0%}; binomial error allows {limit:.0%}.")

    print("\n| Planted | Found, given what is known |\n| --- | --- |")
    for row, (kind, (draw, triad)) in enumerate(PLANTED.items(), len(NULLS)):
        if options.only in f"planted: {kind}":
            print(
                f"| {kind} | {repeated(partial(is_found, draw, triad, 'money' in kind), row).mean():.0%} |", flush=True
            )

    print("\n| Against 20 times the samples | Largest gap in triangles | Counts of 100 or more within 2% ", end="")
    print("| All counts within 2% or 2 triads |\n" + "| --- " * 4 + "|")
    for row, kind in enumerate(NULLS):
        if options.only in f"long: {kind}":
            gaps = repeated(partial(gaps_to_a_long_chain, NULLS[kind]), row, max(options.networks // 12, 1))
            gap, mean = gaps[np.isfinite(gaps[:, 0, 0])].transpose(1, 0, 2)
            if not len(gap):
                print(f"| {kind} | not testable | | |", flush=True)
                continue
            is_close = gap <= 0.02 * mean
            cells = (
                (gap[:, -1] / mean[:, -1]).max(initial=0),
                is_close[mean >= 100].mean(),
                (is_close | (gap <= 2)).mean(),
            )
            print(f"| {kind} | {' | '.join(f'{share:.1%}' for share in cells)} |", flush=True)
    raise SystemExit(int(highest > limit))


if __name__ == "__main__":
    from tests.validation import given  # by name, or the workers could not find its functions

    given.main()
