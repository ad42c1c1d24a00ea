"""The count test on generated networks: false alarms, power, and how often its intervals hold the true ratio."""

import argparse
from functools import partial

import numpy as np
from joblib import Parallel, delayed
from scipy import stats
from scipy.spatial.distance import cdist

from triads_cli.data.network import hubs_first
from triads_cli.example.economy import plant, structureless
from triads_cli.motifs.counts import count_chain, count_test, count_triads
from triads_cli.nulls import chain
from triads_cli.nulls.keys import stream
from triads_cli.nulls.models import MODELS

ALPHA = 0.05
SAMPLES = 500
BOTH = ("directed", "reciprocal")


def from_model(rng, nodes, links, reciprocity=0):
    return structureless(rng, rng.lognormal(0, 0.9, nodes), links, reciprocity)


def two_links_each(rng, nodes):
    linked = np.zeros((nodes, nodes), bool)
    linked[np.arange(nodes)[:, None], rng.integers(nodes, size=(nodes, 2))] = True
    np.fill_diagonal(linked, False)
    return linked


def with_odds(rng, odds, links):
    """Independent links, with odds in this proportion."""
    np.fill_diagonal(odds, 0)
    odds *= links / odds.sum()
    while (expected := (odds / (1 + odds)).sum()) < 0.98 * links:
        odds *= links / expected
    return rng.random(odds.shape) < odds / (1 + odds)


def like_trade(rng):
    """A few countries export nearly everything, most export nothing, and the large ones all trade with each other."""
    size = rng.lognormal(0, 1.6, 170)
    return with_odds(rng, np.outer(size * rng.lognormal(0, 1.8, 170) * (rng.random(170) < 0.5), size), 1200)


def like_firms(rng):
    size = np.minimum(rng.pareto(1.3, 700) + 1, 100)
    return with_odds(rng, np.outer(*size * rng.lognormal(0, 0.7, (2, 700))), 1500)


def with_copies(rng, triad, copies):
    weight = from_model(rng, 149, 680)
    plant(rng, weight, triad, copies)
    return weight


def with_some_copies(rng, triad, copies, nodes=149, links=680):
    """The same nodes every time, and a Poisson number of copies, so that there is one true ratio."""
    size = np.random.default_rng(0).lognormal(0, 0.7, (2, nodes))
    weight = with_odds(rng, np.outer(*size), links).astype(float)
    plant(rng, weight, triad, rng.poisson(copies))
    return weight


def on_a_map(rng, steepness, nodes=149, links=680):
    """The same nodes every time, with links that grow rarer with distance."""
    fixed = np.random.default_rng(0)
    place, size = fixed.random((nodes, 2)), fixed.lognormal(0, 0.7, (2, nodes))
    return with_odds(rng, np.outer(*size) / (cdist(place, place) + 0.02) ** steepness, links)


def in_groups(rng):
    """The same nodes every time, in ten groups whose members are 15 times as likely to be linked."""
    group, size = np.arange(150) % 10, np.random.default_rng(0).lognormal(0, 0.7, (2, 150))
    return with_odds(rng, np.outer(*size) * np.where(group[:, None] == group, 15, 1), 700)


def with_shortcuts(rng, chance):
    """Some buyers also turn to their supplier's supplier, and some links are returned."""
    linked = with_some_copies(rng, 9, 0, nodes=200, links=600)
    linked = (linked > 0) | (rng.random(linked.shape) < chance * (linked @ linked))
    np.fill_diagonal(linked, False)
    return linked | (linked.T & (rng.random(linked.shape) < chance))


# The generator, the models that it satisfies, and the number of arms.
NULL_KINDS = {
    "15 nodes, 35 links": (partial(from_model, nodes=15, links=35), BOTH, 1),
    "149 nodes, 680 links": (partial(from_model, nodes=149, links=680), BOTH, 1),
    "the same, on 32 arms": (partial(from_model, nodes=149, links=680), BOTH, 32),
    "the same, 30% of links mutual": (partial(from_model, nodes=149, links=680, reciprocity=0.3), ["reciprocal"], 1),
    "550 nodes, 2,000 links": (partial(from_model, nodes=550, links=2000), BOTH, 1),
    "dense: 40 nodes, 950 links": (partial(from_model, nodes=40, links=950), BOTH, 1),
    "700 nodes, two links each": (partial(two_links_each, nodes=700), BOTH, 1),
    "like trade: few exporters, a complete core": (like_trade, BOTH, 1),
    "like trade, on 32 arms": (like_trade, BOTH, 32),
    "like firms: sparse, with large hubs": (like_firms, BOTH, 32),
}
# The triad, and the numbers of copies that are planted in a network of 149 nodes and 680 links.
PLANTED_KINDS = {"cycles": (9, (20, 40)), "feed-forward loops": (5, (60, 120)), "mutual triangles": (13, (2, 4))}
# The generator, and the figures whose intervals are checked: triads, triangles or mutual pairs.
RATIO_KINDS = {
    "no structure": (partial(with_some_copies, triad=9, copies=0), [2, 5, 9, 10, "triangles", "mutual pairs"]),
    "20 cycles": (partial(with_some_copies, triad=9, copies=20), [2, 9]),
    "150 cycles": (partial(with_some_copies, triad=9, copies=150), [2, 9, "triangles"]),
    "120 feed-forward loops": (partial(with_some_copies, triad=5, copies=120), [1, 5]),
    "3 mutual triangles": (partial(with_some_copies, triad=13, copies=3), [13]),
    "30 mutual triangles": (partial(with_some_copies, triad=13, copies=30), [8, 13, "mutual pairs"]),
    "6 cycles, sparse": (partial(with_some_copies, triad=9, copies=6, nodes=300, links=300), [9, "triangles"]),
    "groups": (in_groups, [2, 5, 9, 13, "triangles"]),
    "shortcuts": (partial(with_shortcuts, chance=0.08), [1, 5, 6, 9, 12, "triangles", "mutual pairs"]),
    "mild distance": (partial(on_a_map, steepness=1.5), [2, 5, 9, 12, "triangles", "mutual pairs"]),
    "steep distance": (partial(on_a_map, steepness=3), [2, 5, 8, 9, 12, 13, "triangles", "mutual pairs"]),
    "distance, dense": (
        partial(on_a_map, steepness=2, nodes=50, links=700),
        [2, 5, 8, 13, "triangles", "mutual pairs"],
    ),
}


def tested(draw, model, arms, seed):
    """The count test of one generated network. Small networks have one arm unless they are told otherwise."""
    network = hubs_first(*np.nonzero(draw(np.random.default_rng(seed))), None)[0]
    usual, chain.arms = chain.arms, lambda *_: arms
    try:
        samples = count_chain(network, MODELS[model], stream(*seed), SAMPLES)
    finally:
        chain.arms = usual
    return count_test(network, count_triads(network.batch())[0], samples)


def figure_of(test, figure):
    if isinstance(figure, str):
        return getattr(test, figure.replace(" ", "_"))
    return type(test.triads)(*(column[figure - 1] for column in test.triads))


def coverage(tests, figure):
    """The mean observed count, the true ratio, and the share of intervals that hold it."""
    rows = [figure_of(test, figure) for test in tests]
    observed, expected, low, high = np.array([(row.observed, row.expected, row.low, row.high) for row in rows]).T
    ratio, has_interval = observed.sum() / expected.sum(), ~np.isnan(low)
    return observed.mean(), ratio, ((low <= ratio) & (ratio <= high))[has_interval].mean()


def print_row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def print_heading(title, *columns):
    print(f"\n{title}\n")
    print_row(*columns)
    print_row(*["---"] * len(columns))


def false_alarms(run, kinds):
    print_heading("Share of networks without structure that have any finding:", "Networks", *BOTH)
    for kind, (draw, models, arms) in kinds.items():
        shares = {model: np.mean([test.p <= ALPHA for test in run(kind, draw, model, arms)]) for model in models}
        print_row(kind, *(f"{shares[model]:.1%}" if model in shares else "" for model in BOTH))
        yield from shares.values()


def power(run, kinds):
    cases = [("directed", 1), ("reciprocal", 1), ("reciprocal", 32)]
    print_heading("Share in which the planted triad is a motif:", "Planted", *BOTH, "reciprocal, on 32 arms")
    for kind, (triad, amounts) in kinds.items():
        for copies in amounts:
            draw = partial(with_copies, triad=triad, copies=copies)
            rows = [[figure_of(test, triad) for test in run(kind, draw, *case)] for case in cases]
            shares = [np.mean([row.p_adjusted <= ALPHA and row.side > 0 for row in case]) for case in rows]
            print_row(f"{copies} {kind}", *(f"{share:.1%}" for share in shares))


def intervals(run, kinds):
    print_heading("Share of 95% intervals that hold the true ratio:", "Networks", "Figure", "Count", "Ratio", "Held")
    for kind, (draw, figures) in kinds.items():
        tests = {"reciprocal": run(kind, draw, "reciprocal", 1)}
        tests["directed"] = run(kind, draw, "directed", 1) if "mutual pairs" in figures else []
        for figure in figures:
            count, ratio, share = coverage(tests["directed" if figure == "mutual pairs" else "reciprocal"], figure)
            name = figure if isinstance(figure, str) else f"triad {figure}"
            print_row(kind, name, f"{count:,.1f}", f"{ratio:,.2f}", f"{share:.1%}")
            yield share


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--only", default="", help="run the rows whose name, or whose table's, holds this text")
    options = parser.parse_args()
    networks = options.networks

    def run(kind, draw, model, arms):
        seeds = [(options.seed, int(stream(0, kind)), index) for index in range(networks)]
        return Parallel(options.jobs)(delayed(tested)(draw, model, arms, seed) for seed in seeds)

    def among(kinds, table):
        return {kind: entry for kind, entry in kinds.items() if options.only in f"{table}: {kind}"}

    def most(share, cells):
        """A correct method passes this share in one of so many cells in 5% of all runs."""
        return stats.binom.ppf(1 - 0.05 / cells, networks, share) / networks

    print(f"The count test, on {networks} networks of each kind with {SAMPLES} samples.")
    has_failed = False
    if chosen := among(NULL_KINDS, "false alarms"):
        alarms = list(false_alarms(run, chosen))
        limit = most(ALPHA, len(alarms))
        print(f"\nMean {np.mean(alarms):.1%}, highest {max(alarms):.1%}; binomial error allows {limit:.1%}.")
        has_failed |= max(alarms) > limit
    if chosen := among(PLANTED_KINDS, "power"):
        power(run, chosen)
    if chosen := among(RATIO_KINDS, "intervals"):
        held = list(intervals(run, chosen))
        limit = 1 - most(0.1, len(held))
        print(f"\nMean {np.mean(held):.1%}, from {min(held):.1%} to {max(held):.1%}; 90% allows {limit:.1%}.")
        has_failed |= min(held) < limit
    raise SystemExit(int(has_failed))


if __name__ == "__main__":
    main()
