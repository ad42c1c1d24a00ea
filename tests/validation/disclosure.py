"""Which flows can be worked out from a report, by someone who knows every link and one node's own flows.

Every figure that is linear in the flows becomes a constraint, allowing for its rounding, and linear programs bound
each other flow. By default this runs on FAOSTAT, from the folder that TRIADS_REAL_DATA names.
"""

import argparse
import os
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.optimize import linprog

from tests.reference import report_of
from tests.validation.money import holding
from triads_cli.api import find_motifs
from triads_cli.data.network import Network

WITHIN = 0.1
EXACT = 9  # digits, for tables that are not rounded


def interval(value, digits):
    """The numbers that would be rounded to this one."""
    half = 10.0 ** (np.floor(np.log10(abs(value))) + 1 - digits) / 2 if value else 0
    return np.array([value - half, value + half])


def coefficients(links):
    """For each link, whether its pair is mutual, and how many triads of each type hold it. Links may repeat."""
    source, target = pd.factorize(np.r_[links.source, links.target])[0].reshape(2, -1)
    network, pairs = Network(max(source.max(), target.max()) + 1, source, target), set(zip(source, target, strict=True))
    mutual = np.array([pair in pairs for pair in zip(target, source, strict=True)], float)
    return mutual, np.array([holding(network, triad) for triad in range(1, 14)])


def layer_constraints(tables, name, links, digits):
    """(coefficients, [lowest, highest]) for all that the tables say about one layer's links."""
    (mutual, held), ones = coefficients(links), np.ones(len(links))

    def ratio(part, whole, value):
        low, high = interval(value, digits)
        return [(part - low * whole, [0, np.inf]), (part - high * whole, [-np.inf, 0])] if 0 < value < 1 else []

    layer = tables["layers"].set_index("layer").loc[name]
    if pd.notna(layer.weight):
        yield ones, interval(layer.weight, digits)
    yield from ratio(mutual, ones, layer.weighted_reciprocity)
    motifs = tables["motifs"]
    for row in motifs[(motifs.layer == name) & (motifs.statistic == "flux")].itertuples():
        if pd.notna(row.observed):
            yield held[row.triad - 1], interval(row.observed, digits)
        yield from ratio(held[row.triad - 1], held.sum(0), row.share)
        if row.std > 0 and pd.notna([row.mean, row.z]).all():
            deviations = np.outer(interval(row.z, digits), interval(row.std, digits))
            yield held[row.triad - 1], interval(row.mean, digits) + np.array([deviations.min(), deviations.max()])


def constraints(tables, flows, names, digits):
    """The constraints on the flows of these layers. With all layers, the aggregate's own figures are among them."""
    layer = flows.layer[flows.layer.isin(names)].to_numpy()
    totals = tables["layers"].set_index("layer").weight
    for name in names:
        for row, bounds in layer_constraints(tables, name, flows[flows.layer == name], digits):
            spread = np.zeros(len(layer))
            spread[layer == name] = row
            yield spread, bounds
    if len(layer) == len(flows) and "(all)" in totals:
        yield from layer_constraints(tables, "(all)", flows, digits)
    others = [
        interval(value, digits) if pd.notna(value) else [0, np.inf]
        for value in totals.drop([*names, "(all)"], errors="ignore")
    ]
    least, most = np.sum([[0, 0], *others], axis=0)
    ledger = tables["ledger"].set_index("item").value
    for whole in pd.Series([totals.get("(all)"), ledger["kept"]]).dropna():
        yield np.ones(len(layer)), interval(whole, digits) - [most, least]
    cuts = tables["quartiles"].set_index("quantity").loc["weight"]
    # As if the attacker guessed which layers are the lightest and the heaviest.
    ranked = flows.groupby("layer").weight.sum()
    for name, value in ((ranked.idxmin(), cuts["min"]), (ranked.idxmax(), cuts["max"])):
        if name in names and pd.notna(value):
            yield 1.0 * (layer == name), interval(value, digits)


def bounded_flows(tables, flows, names, digits, attackers=None):
    """The (attacker, layer, source, target) of each flow of these layers that is bounded within 10%.

    `attackers` is how many of the largest nodes try, beside all nodes in rare triads. By default every node does.
    """
    links = flows[flows.layer.isin(names)]
    sides = [
        (sign * row * links.weight.to_numpy(), sign * bound)
        for row, (low, high) in constraints(tables, flows, names, digits)
        for sign, bound in ((-1, low), (1, high))
        if np.isfinite(bound) and row.any()
    ]
    if not sides:
        return []
    # The unknowns are the flows as multiples of their true values, which only scales the problem.
    system = np.unique([np.r_[row, bound] / np.abs(row).sum() for row, bound in sides], axis=0)
    assert (system[:, :-1].sum(1) <= system[:, -1] + 1e-9).all(), "the true flows do not fit the tables"
    found = []
    for node in pd.unique(np.r_[links.source, links.target]) if attackers is None else best_placed(links, attackers):
        is_known = ((links.source == node) | (links.target == node)).to_numpy()
        pinned = pinned_down(system[:, :-1][:, ~is_known], system[:, -1] - system[:, :-1][:, is_known].sum(1))
        found += [(node, *link) for link in links[~is_known][["layer", "source", "target"]].to_numpy()[pinned]]
    return found


def best_placed(links, count):
    """The nodes with most money, those with most links, and those in a type of triad that holds few links."""
    ends = pd.DataFrame({"node": np.r_[links.source, links.target], "weight": np.tile(links.weight, 2)})
    sizes, held = ends.groupby("node").weight, coefficients(links)[1] > 0
    in_rare = ends.node[np.tile(held[held.sum(1) <= 8].any(0), 2)]
    return sorted({*sizes.sum().nlargest(count).index, *sizes.size().nlargest(count).index, *in_rare})


def pinned_down(rows, limits):
    """Which unknowns z >= 0 lie within 10% of 1 in every solution of rows @ z <= limits."""
    suspects = np.ones(rows.shape[1], bool)

    def clears_any(objective):
        solution = linprog(objective, rows, limits + 1e-9, bounds=(0, 1e4), options={"presolve": False})
        assert solution.status == 0, solution.message
        cleared = suspects & (np.abs(solution.x - 1) > WITHIN)
        suspects[cleared] = False
        return cleared.any()

    while suspects.any() and clears_any(1.0 * suspects):
        pass
    for unknown in np.flatnonzero(suspects):
        for sign in (1.0, -1.0):
            if suspects[unknown]:
                clears_any(sign * (np.arange(len(suspects)) == unknown))
    return suspects


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", type=int, help="try only this many layers, evenly spread by size")
    parser.add_argument("--only", default="", help="run the rows whose name holds this text")
    parser.add_argument("--attackers", type=int, default=3, help="how many of each layer's largest nodes try")
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    if not os.environ.get("TRIADS_REAL_DATA"):
        print("The check of what a report gives away needs FAOSTAT, from TRIADS_REAL_DATA.")
        return

    file = Path(os.environ["TRIADS_REAL_DATA"]) / "faostat_2010.csv.gz"
    names = {"item": "layer", "o_code": "source", "d_code": "target", "weight": "weight"}
    flows = (
        pd.read_csv(file, usecols=list(names), dtype={"item": "category"})
        .rename(columns=names)
        .query("source != target and weight > 0")
    )
    sizes = flows.layer.value_counts().sort_index().sort_values(kind="stable")
    sizes = sizes[:: max(len(sizes) // (options.networks or len(sizes)), 1)]
    rows = {
        "report/, as by default": ({}, "report", 3, sizes),
        "private/, layers of up to 100 links": ({}, "private", EXACT, sizes[sizes <= 100]),
        "report/ with margin = 0, layers of up to 400 links": ({"margin": 0}, "report", 3, sizes[sizes <= 400]),
    }
    print(
        f"| Tables of FAOSTAT | Layers | With a flow bounded within {WITHIN:.0%} | Such flows |\n" + "| --- " * 4 + "|"
    )
    warnings.filterwarnings("ignore", "Changed since")
    with TemporaryDirectory() as out:
        for row, (rules, folder, digits, layers) in rows.items():
            if options.only not in row:
                continue
            jobs = {"jobs": options.jobs} if options.jobs > 0 else {}
            find_motifs(flows, out=out, samples=20, calibration=False, disclosure=rules, quiet=True, **jobs)
            tables = report_of(Path(out), folder)
            found = Parallel(options.jobs, prefer="threads")(
                delayed(bounded_flows)(tables, flows, [name], digits, options.attackers) for name in layers.index
            )
            leaks = {tuple(link) for of_layer in found for _, *link in of_layer}
            print(f"| {row} | {len(layers)} | {sum(map(bool, found))} | {len(leaks)} |", flush=True)
            if not rules and bool(leaks) != (folder == "private"):
                raise SystemExit(f"Expected the opposite: {sorted(leaks)[:5]}")


if __name__ == "__main__":
    main()
