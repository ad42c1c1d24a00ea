"""How often the real pipeline finds something in networks without structure, and finds what was planted."""

import argparse
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

from triads_cli.api import find_motifs
from triads_cli.example.networks import links_in, plant, structureless

ALPHA = 0.05
STATISTICS = ["count", "flux", "intensity"]


def from_model(rng, nodes, links, reciprocity=0):
    return structureless(rng, rng.lognormal(0, 0.9, nodes), links, reciprocity)


def two_links_each(rng, nodes):
    weight = np.zeros((nodes, nodes))
    for node in range(nodes):
        weight[node, (node + 1 + rng.choice(nodes - 1, 2, replace=False)) % nodes] = rng.exponential(size=2)
    return weight


def lognormal_weights(rng):
    """Unrelated to the links, and with a far heavier tail than the models expect."""
    return (from_model(rng, 149, 680) > 0) * rng.lognormal(0, 3, (149, 149))


def with_copies(rng, triad, strength):
    weight = from_model(rng, 149, 680)
    plant(rng, weight, triad, strength)
    return weight


def with_money(rng, triad, strength):
    weight = from_model(rng, 149, 680)
    return weight * np.where(links_in(weight, triad), strength, 1)


BOTH = ["directed", "reciprocal"]
NULL_KINDS = {
    "small: 15 nodes, 35 links": (partial(from_model, nodes=15, links=35), BOTH),
    "median: 149 nodes, 680 links": (partial(from_model, nodes=149, links=680), BOTH),
    "median, 30% of links mutual": (partial(from_model, nodes=149, links=680, reciprocity=0.3), ["reciprocal"]),
    "median, lognormal weights": (lognormal_weights, BOTH),
    "550 nodes, 2,000 links": (partial(from_model, nodes=550, links=2000), BOTH),
    "730 nodes, 7,500 links": (partial(from_model, nodes=730, links=7500), BOTH),
    "dense: 40 nodes, 950 links": (partial(from_model, nodes=40, links=950), BOTH),
    "1,500 nodes, two links each": (partial(two_links_each, nodes=1500), BOTH),
}
# What is planted in a median layer: the generator, the triad, the statistics that should show it, the strengths.
PLANTED_KINDS = {
    "{} cycles": (with_copies, 9, ["count"], (20, 40, 80)),
    "{} feed-forward loops": (with_copies, 5, ["count"], (60, 120, 180)),
    "{} mutual triangles": (with_copies, 13, ["count"], (2, 4, 8)),
    "money on cycles times {}": (with_money, 9, ["flux", "intensity"], (3, 10, 30)),
}


def analysed(draw, networks, seed, **settings):
    """The motifs table for this many networks, each a layer of one run."""
    rng = np.random.default_rng(seed)
    layers = []
    for layer in range(networks):
        weight = draw(rng)
        source, target = np.nonzero(weight)
        layers.append(
            pd.DataFrame({"layer": layer, "source": source, "target": target, "weight": weight[source, target]})
        )
    settings = {"statistics": STATISTICS, "aggregate": False, "seed": seed, **settings}
    tables = find_motifs(pd.concat(layers), flows={"totals": "keep"}, **settings)
    assert (tables["layers"].status == "ok").all()
    return tables["motifs"]


def share_of_layers(motifs, is_hit):
    """By model and statistic, for both rules."""
    hits = motifs.assign(verdict=is_hit(motifs.verdict), band=is_hit(motifs.band))
    return hits.groupby(["model", "statistic", "layer"])[["verdict", "band"]].any().groupby(level=[0, 1]).mean()


def false_alarms(draw, networks, seed, **settings):
    return share_of_layers(analysed(draw, networks, seed, **settings), lambda rule: rule != "none")


def power(draw, triad, networks, seed, **settings):
    motifs = analysed(draw, networks, seed, **settings)
    return share_of_layers(motifs[motifs.triad == triad], lambda rule: rule == "motif")


def most_allowed(networks, cells):
    """A test that is exactly at the level passes this share in one of the cells in 5% of all runs."""
    return stats.binom.ppf(1 - 0.05 / cells, networks, ALPHA) / networks


def print_row(kind, shares, statistics):
    cells = [
        "{verdict:.1%} ({band:.0%})".format(**shares.loc[model, statistic])
        if (model, statistic) in shares.index and statistic in statistics
        else ""
        for model in BOTH
        for statistic in STATISTICS
    ]
    print(f"| {kind} | {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="run the rows whose name holds this text")
    options = parser.parse_args()

    print(f"Share of {options.networks} networks with a finding: verdict (published band).\n")
    print(f"| Networks | {' | '.join(f'{model} {statistic}' for model in BOTH for statistic in STATISTICS)} |")
    print("| --- " * 7 + "|")
    rates = []
    for index, (kind, (draw, models)) in enumerate(NULL_KINDS.items()):
        if options.only in kind:
            shares = false_alarms(draw, options.networks, 100 * options.seed + index, models=models)
            print_row(kind, shares, STATISTICS)
            rates += list(shares.verdict)
    for kind, (draw, triad, statistics, strengths) in PLANTED_KINDS.items():
        for strength in strengths if options.only in kind else ():
            planted = partial(draw, triad=triad, strength=strength)
            shares = power(planted, triad, options.networks, options.seed, statistics=statistics)
            print_row(f"planted: {kind.format(strength)}", shares, statistics)
    if rates:
        limit = most_allowed(options.networks, len(rates))
        print(
            f"\nFalse alarms: mean {np.mean(rates):.1%}, highest {max(rates):.1%}; binomial error allows {limit:.1%}."
        )
        raise SystemExit(int(max(rates) > limit))


if __name__ == "__main__":
    main()
