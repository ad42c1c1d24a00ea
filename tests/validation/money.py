"""How often the money test finds something in weights without structure, and finds and sizes what is planted.

All weights are synthetic. So are the links, beside those of FAOSTAT and FAF if TRIADS_REAL_DATA names their folder.
"""

import argparse
import os
from functools import cache, partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import stats

from triads_cli.data.network import hubs_first
from triads_cli.data.patterns import CLOSED, TRIADS
from triads_cli.motifs.money import money_test

ALPHA, FLIPS = 0.05, 499
REAL_FILES = {
    "FAOSTAT": ("faostat_2010.csv.gz", ["item", "o_code", "d_code"]),
    "FAF": ("faf5_food_2017.csv", ["sctg2", "source", "target"]),
}


def distinct(source, target, nodes, most=None):
    pairs = pd.unique((source * nodes + target)[source != target])[:most]
    return hubs_first(pairs // nodes, pairs % nodes, None)[0]


def random_links(rng, nodes, links, returned=0.15):
    """Heavy-tailed degrees, with this share of the links returned."""
    size = np.minimum(rng.pareto(1.3, nodes) + 1, max(nodes / 50, 20))
    source, target = (
        rng.choice(nodes, 8 * links, p=pull / pull.sum()) for pull in size * rng.lognormal(0, 0.7, (2, nodes))
    )
    back = np.flatnonzero(rng.random(len(source) - 1) < returned)
    source[back + 1], target[back + 1] = target[back], source[back]
    return distinct(source, target, nodes, links)


def local_links(rng, nodes, links):
    """Firms on a ring that trade with near neighbours: many triangles, and the sparse solver's hardest case."""
    source = rng.integers(nodes, size=2 * links)
    target = (source + rng.geometric(0.1, len(source)) * rng.choice([-1, 1], len(source))) % nodes
    return distinct(source, target, nodes, links)


@cache
def real_layers(name):
    """The links of each layer that has at least 100."""
    file, columns = REAL_FILES[name]
    table = pd.read_csv(Path(os.environ["TRIADS_REAL_DATA"]) / file, usecols=columns, keep_default_na=False)[columns]
    layer, source, target = columns
    table = table[table[source] != table[target]].drop_duplicates()
    codes = [pd.factorize(np.r_[rows[source], rows[target]])[0].reshape(2, -1) for _, rows in table.groupby(layer)]
    return [hubs_first(*ends, None)[0] for ends in codes if ends.shape[1] >= 100]


def real_links(rng, name):
    return real_layers(name)[rng.integers(len(real_layers(name)))]


def rewired(rng, links):
    """Links that have swapped their ends at random, so that every node keeps its one-way and mutual degrees."""
    pairs = np.column_stack([links.source, links.target])
    one_way, mutual = pairs[~links.mutual].tolist(), pairs[links.mutual & (links.source < links.target)].tolist()
    linked = set(map(frozenset, pairs.tolist()))
    for kind in filter(None, (one_way, mutual)):
        for first, second in rng.integers(len(kind), size=(10 * len(kind), 2)).tolist():
            if kind is mutual:
                kind[first].reverse()
            (a, b), (c, d) = kind[first], kind[second]
            new = {frozenset((a, d)), frozenset((c, b))}
            if len({a, b, c, d}) == 4 and linked.isdisjoint(new):
                linked ^= {frozenset((a, b)), frozenset((c, d)), *new}
                kind[first], kind[second] = [a, d], [c, b]
    return hubs_first(*np.array(one_way + mutual + [pair[::-1] for pair in mutual]).T, None)[0]


def ends(rng, links):
    """The log sizes of each link's supplier and user. Nodes with more links are larger."""
    sells, buys = 0.8 * np.log1p(links.margins()) + rng.normal(0, 1, (2, links.nodes))
    return sells[links.source] - sells[links.source].mean(), buys[links.target] - buys[links.target].mean()


def of_pair(rng, links):
    """Standard normal numbers that the two links of a mutual pair share."""
    pair = np.minimum(links.source, links.target).astype(np.int64) * links.nodes + np.maximum(
        links.source, links.target
    )
    return rng.normal(size=links.links)[np.unique(pair, return_inverse=True)[1]]


def lognormal(rng, links):
    return np.exp(sum(ends(rng, links)) + rng.normal(0, 2, links.links))


def heavy_tailed(rng, links):
    return np.exp(sum(ends(rng, links)) + 1.2 * rng.standard_t(3, links.links))


def mutual_premium(rng, links):
    noise = 1.7 * of_pair(rng, links) + rng.normal(0, 1, links.links)
    return np.exp(sum(ends(rng, links)) + 1.5 * links.mutual + noise)


def uneven(rng, links):
    sells, buys = ends(rng, links)
    return np.exp(sells + buys + np.exp(0.3 * (sells + buys).clip(-4, 4)) * rng.normal(0, 1.5, links.links))


def heavy_and_mutual(rng, links):
    noise = 1.3 * of_pair(rng, links) + rng.standard_t(4, links.links)
    return np.exp(sum(ends(rng, links)) + links.mutual + noise)


def like_trade(rng, links):
    """Heavy tails, a premium and a correlation on mutual pairs, and whole numbers, all at once."""
    return np.ceil(30 * heavy_and_mutual(rng, links))


def at_quantile(rng, links, share, treat):
    weight = lognormal(rng, links)
    return treat(weight, np.quantile(weight, share))


def papers_model(rng, links):
    """Exponential weights whose rate is the sum of the ends' rates, so that their logs are not additive."""
    sells, buys = ends(rng, links)
    return rng.exponential(size=links.links) / (np.exp(-sells) + np.exp(-buys))


WEIGHTS = {
    "ends and lognormal noise": lognormal,
    "heavy-tailed noise": heavy_tailed,
    "shuffled": lambda rng, links: rng.permutation(like_trade(rng, links)),
    "premium and correlation on mutual pairs": mutual_premium,
    "uneven variance": uneven,
    "small integers": lambda rng, links: 1.0 + rng.poisson(np.exp(0.3 * sum(ends(rng, links)))),
    "rounded up, 30% to 1": partial(at_quantile, share=0.3, treat=lambda weight, unit: np.ceil(weight / unit)),
    "cut off below, 30%": partial(at_quantile, share=0.3, treat=np.maximum),
    "seen only above a threshold, 70%": partial(
        at_quantile, share=0.3, treat=lambda weight, low: weight * (weight > low)
    ),
    "capped above, 10%": partial(at_quantile, share=0.9, treat=np.minimum),
    "the paper's exponential weights": papers_model,
    "all 1, but for 2% of the links": lambda rng, links: np.where(rng.random(links.links) < 0.02, 1000.0, 1),
    "like trade: tails, premium, correlation, whole numbers": like_trade,
}
# For each kind of links: its generator, and the share of --networks that it gets.
SYNTHETIC_LINKS = {
    "30 nodes, 150 links": (partial(random_links, nodes=30, links=150), 1),
    "149 nodes, 680 links": (partial(random_links, nodes=149, links=680), 1),
    "2,000 firms, 12,000 links": (partial(random_links, nodes=2000, links=12_000), 0.25),
    "1,000 neighbours, 6,000 links": (partial(local_links, nodes=1000, links=6000), 0.25),
    "20,000 firms, 200,000 links": (partial(random_links, nodes=20_000, links=200_000), 0.02),
}
REAL_LINKS = {"FAOSTAT": (partial(real_links, name="FAOSTAT"), 1), "FAF": (partial(real_links, name="FAF"), 0.25)}
REWIRED = "FAOSTAT, rewired"
# For power: the triad whose links are multiplied by ten, and the share of rewired FAOSTAT layers that must show it.
LEAST_POWER = {9: 0.66, 5: 0.57, 13: 0.68}
PLANTED_FACTORS = [(5, 0.5), (5, 2), (9, 3), (9, 100), (12, 1.5), (13, 0.1), (13, 10)]


def weighted(links, weight):
    """The network of the links that have a weight above 0."""
    seen = weight > 0
    return hubs_first(links.source[seen], links.target[seen], weight[seen])[0]


def holding(links, triad):
    """How many triads of this type hold each link, from products of matrices."""
    linked = np.zeros((links.nodes, links.nodes), int)
    linked[links.source, links.target] = 1
    state, shape = linked + 2 * linked.T, TRIADS[triad - 1]
    np.fill_diagonal(state, -1)
    ways = {shape.states(i, j, 3 - i - j) for i, j in shape.arcs}
    held = sum((state == own) * (1.0 * (state == first) @ (state == second).T) for own, first, second in ways)
    return held[links.source, links.target]


def trials(draw_links, draw_weights, networks, seed):
    rng = np.random.default_rng(seed)
    for _ in range(networks):
        links = draw_links(rng)
        yield money_test(weighted(links, draw_weights(rng, links)), rng.integers(2**63, dtype=np.uint64), FLIPS)


def false_alarms(draw_links, draw_weights, networks, seed):
    """The numbers of testable layers, and of those with a finding."""
    tests = [test for test in trials(draw_links, draw_weights, networks, seed) if not test.obstacle]
    return len(tests), sum((test.p_adjusted <= ALPHA).any() for test in tests)


def planted(draw_links, triad, multiplier, draw_weights, networks, seed):
    """The triad's figures in each layer that has it, with weights times `multiplier(triads that hold a link)`."""
    rng, rows = np.random.default_rng(seed), []
    for _ in range(networks):
        links = draw_links(rng)
        if (held := holding(links, triad)).any():
            network = weighted(links, draw_weights(rng, links) * multiplier(held))
            test = money_test(network, rng.integers(2**63, dtype=np.uint64), FLIPS)
            rows.append(
                {name: column[CLOSED.index(triad)] for name, column in test._asdict().items() if name != "obstacle"}
            )
    return pd.DataFrame(rows)


def power(draw_links, triad, networks, seed):
    """The numbers of layers with the triad, of those in which it is testable, and of those that show its money."""
    rows = planted(draw_links, triad, lambda held: np.where(held, 10, 1), lognormal, networks, seed)
    return len(rows), rows.testable.sum(), ((rows.p_adjusted <= ALPHA) & (rows.factor > 1)).sum()


def coverage(draw_links, triad, factor, networks, seed):
    """The numbers of testable layers, and of those whose interval holds the planted factor."""
    rows = planted(draw_links, triad, lambda held: factor ** np.log2(1 + held), heavy_and_mutual, networks, seed)
    return rows.testable.sum(), ((rows.low <= factor) & (factor <= rows.high)).sum()


def is_plausible(hits, trials, lowest, highest, cells):
    """Whether a true share between these limits gives such a result, in one of so many cells, in 5% of all runs."""
    return min(stats.binom.cdf(hits, trials, lowest), stats.binom.sf(hits - 1, trials, highest)) > 0.05 / cells


def share(hits, trials):
    return f"{hits / trials:.1%} of {trials}" if trials else "none testable"


def run_table(title, measure, rows, kinds, options):
    """Run `measure` on each row's arguments and each kind of links. Returns the results by row and kind."""
    cells = [(row, kind) for row, kind in product(rows, kinds) if options.only in f"{title} {row} {kind}"]
    results = Parallel(options.jobs)(
        delayed(measure)(
            kinds[kind][0],
            *rows[row],
            max(round(options.networks * kinds[kind][1]), 1),
            [options.seed, *f"{row} {kind}".encode()],
        )
        for row, kind in cells
    )
    return dict(zip(cells, results, strict=True))


def print_table(title, cells):
    rows, kinds = (list(dict.fromkeys(names)) for names in zip(*cells, strict=True))
    print(f"\n| {title} | {' | '.join(kinds)} |\n" + "| --- " * (len(kinds) + 1) + "|")
    for row in rows:
        print(f"| {row} | {' | '.join(cells.get((row, kind), '') for kind in kinds)} |", flush=True)


def check_level(kinds, options):
    title = "Layers with a false finding"
    results = run_table(title, false_alarms, {name: (draw,) for name, draw in WEIGHTS.items()}, kinds, options)
    for (_, kind), result in list(results.items()):
        results["all kinds", kind] = np.add(results.get(("all kinds", kind), 0), result)
    if results:
        print_table(title, {cell: share(found, tested) for cell, (tested, found) in results.items()})
    return [
        cell for cell, (tested, found) in results.items() if not is_plausible(found, tested, 0, ALPHA, len(results))
    ]


def check_power(kinds, options):
    title, rows = "Power: money times 10", {f"triad {triad}": (triad,) for triad in LEAST_POWER}
    results = run_table(title, power, rows, kinds, options)
    if results:
        texts = {cell: f"{share(found, had)}, {tested} testable" for cell, (had, tested, found) in results.items()}
        print_table(title, texts)
    return [
        (row, kind)
        for (row, kind), (had, _, found) in results.items()
        if kind == REWIRED and not is_plausible(found, had, LEAST_POWER[rows[row][0]], 1, len(rows))
    ]


def check_coverage(kinds, options):
    title = "Intervals that hold the factor"
    rows = {f"triad {triad}, factor {factor}": (triad, factor) for triad, factor in PLANTED_FACTORS}
    results = run_table(title, coverage, rows, kinds, options)
    if results:
        print_table(title, {cell: share(held, tested) for cell, (tested, held) in results.items()})
    return [cell for cell, (tested, held) in results.items() if not is_plausible(held, tested, 0.9, 0.98, len(results))]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--only", default="", help="run the cells whose table, row or column holds this text")
    options = parser.parse_args()

    kinds = dict(SYNTHETIC_LINKS)
    to_plant_in = dict(list(kinds.items())[:2])
    if os.environ.get("TRIADS_REAL_DATA"):
        kinds |= REAL_LINKS
        to_plant_in |= {**REAL_LINKS, REWIRED: (lambda rng: rewired(rng, real_links(rng, "FAOSTAT")), 1)}
    print(f"The money test at {ALPHA:.0%}. Power is of the layers with the triad; other shares are of testable ones.")
    failures = check_level(kinds, options) + check_power(to_plant_in, options) + check_coverage(to_plant_in, options)
    print(f"\nBeyond binomial error: {failures or 'nothing'}.")
    raise SystemExit(bool(failures))


if __name__ == "__main__":
    from tests.validation import money  # by name, or the workers could not find its cached functions

    money.main()
