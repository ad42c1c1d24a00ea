"""A synthetic production network with one layer for each commodity, and ways to plant triads in a layer.

A layer is a dense matrix of weights here.
"""

from itertools import product

import numpy as np
import pandas as pd

from triads_cli.data.arrays import Bools, Floats, Ints
from triads_cli.data.patterns import TRIADS

_COMMODITIES = (
    *("Cereals", "Steel", "Machine parts", "Fuel", "Cement", "Timber", "Dairy", "Software", "Textiles", "Glass"),
    *("Plastics", "Paper", "Packaging", "Fertiliser", "Electronics", "Paint", "Sugar"),
)
_GRADES = ("", "basic", "refined", "bulk", "premium", "recycled", "custom", "imported", "organic", "heavy", "light")
_TRADES = (
    *("Farming", "Milling", "Baking", "Brewing", "Fishing", "Forestry", "Mining", "Smelting", "Casting", "Toolmaking"),
    *("Weaving", "Tailoring", "Printing", "Chemicals", "Refining", "Ceramics", "Joinery", "Building", "Shipyards"),
    *("Carmaking", "Haulage", "Shipping", "Warehousing", "Wholesale", "Retail", "Catering", "Utilities", "Repairs"),
    *("Telecoms", "Consulting"),
)
_PLACES = (
    *("North", "South", "East", "West", "Central", "Coastal", "Upland", "Lowland", "Harbour", "River", "Lake"),
    *("Valley", "Forest", "Island", "Border", "Capital", "Delta", "Highland", "Moor", "Plain", "Bay", "Canal"),
    *("Cape", "Dune", "Heath", "Marsh", "Ridge", "Shore", "Spring"),
)
# What the first layers of every twenty get: the triad, the statistic in which it shows, and what it is.
_PLANTED = (
    (9, "count", "one-way cycles"),
    (5, "count", "chains with a shortcut"),
    (13, "count", "mutual triangles"),
    (9, "flux", "money moved onto one-way cycles"),
)
_LOCAL_LAYER = _COMMODITIES.index("Cement")
_CYCLES_BY_YEAR = {2018: 0, 2019: 0, 2020: 12, 2021: 25, 2022: 40, 2023: 55}
_YEARLY_INDUSTRIES = 90
_YEARLY_TURNOVER = 0.25  # the share of pairs that are drawn anew each year
_CENTRE = (-30.0, -120.0)  # of an invented island in the open Pacific


def industry_table(industries: int, seed: int) -> pd.DataFrame:
    """Make a table of each industry's name as `node`, its region as `group`, and its `latitude` and `longitude`."""
    rng, region = np.random.default_rng([seed, 1]), np.arange(industries) // len(_TRADES)
    centres = rng.uniform(-3, 3, (len(_PLACES), 2))
    centres[:5] = (2, 0), (-2, 0), (0, 2), (0, -2), (0, 0)
    latitude, longitude = (_CENTRE + rng.normal(centres[region], 0.6)).round(3).T
    names = [f"{place} {trade}" for place, trade in product(_PLACES, _TRADES)][:industries]
    return pd.DataFrame(
        {"node": names, "group": np.array(_PLACES)[region], "latitude": latitude, "longitude": longitude}
    )


def economy(industries: int, layers: int, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Make the flows, and a list of what was planted. The other layers are draws from the null models."""
    rng = np.random.default_rng(seed)
    table = industry_table(industries, seed)
    commodities = [f"{base} ({grade})" if grade else base for grade, base in product(_GRADES, _COMMODITIES)][:layers]
    size = rng.lognormal(0, 0.9, industries)
    # Layers range from a handful of industries to nearly all, with the quartiles of the paper's Table 1.
    shares = np.interp((rng.permutation(layers) + 0.5) / layers, [0, 0.25, 0.5, 0.75, 1], [0.01, 0.08, 0.19, 0.66, 1])
    flows, planted = [], []
    for index, (commodity, share) in enumerate(zip(commodities, shares, strict=True)):
        is_planted = index % 20 < len(_PLANTED)
        fewest = max(industries // 4, 3) if industries < 200 else 8
        if is_planted or index == _LOCAL_LAYER:
            fewest = 100  # or the motif would be too weak to find
        nodes = min(max(round(share * industries), fewest), industries)
        members = rng.choice(industries, nodes, replace=False, p=size**0.5 / (size**0.5).sum())
        # Among large hubs every triad is common, which would drown the planted ones.
        sizes = size[members] ** (0.2 if is_planted else 1)
        weight = structureless(rng, sizes, nodes * (4.5 + 14 * (nodes / 862) ** 4))
        if index == _LOCAL_LAYER:
            chance, amounts = _gravity(rng, _distances(table.iloc[members]) ** -2.0)
            weight = amounts * (rng.random(chance.shape) < chance)
            planted.append((commodity, "count", 12, "triangles that come from distance alone"))
        if not weight.any():
            weight[0, 1] = 1
        if is_planted:
            triad, statistic, what = _PLANTED[index % 20]
            if statistic == "count":
                plant(rng, weight, triad, max(nodes // {9: 2, 5: 1, 13: 8}[triad], 1))
            else:
                weight += links_in(weight, triad) * rng.uniform(5, 10, weight.shape) * weight[weight > 0].mean()
            planted.append((commodity, statistic, triad, what))
        flows.append(_flows_of(commodity, weight * rng.lognormal(6, 1), table, members))
    columns = ["layer", "statistic", "triad", "planted"]
    return pd.concat(flows, ignore_index=True), pd.DataFrame(planted, columns=columns)


def economy_by_year(industries: int, seed: int) -> pd.DataFrame:
    """Make the flows of two layers whose links mostly last from year to year.

    Cement's links depend on distance alone. Timber's do not, and it gains more one-way cycles every year from 2020.
    """
    rng, table = np.random.default_rng([seed, 2]), industry_table(industries, seed)
    flows = []
    for commodity, power in (("Cement", -2.0), ("Timber", 0.0)):
        members = rng.permutation(industries)[:_YEARLY_INDUSTRIES]
        chance, amounts = _gravity(rng, _distances(table.iloc[members]) ** power)
        luck = rng.random(chance.shape)
        for year, cycles in _CYCLES_BY_YEAR.items():
            luck = np.where(rng.random(luck.shape) < _YEARLY_TURNOVER, rng.random(luck.shape), luck)
            weight = amounts * (luck < chance) * rng.lognormal(6, 0.3, luck.shape)
            if commodity == "Timber":
                # The same random numbers every year, so that a cycle stays once it is there.
                plant(np.random.default_rng([seed, 3]), weight, 9, cycles * len(members) // _YEARLY_INDUSTRIES)
            flows.append(_flows_of(commodity, weight, table, members).assign(year=year))
    return pd.concat(flows, ignore_index=True)[["year", "layer", "source", "target", "weight"]]


def structureless(rng: np.random.Generator, size: Floats, links: float, reciprocity: float = 0) -> Floats:
    """Draw a layer from the null models themselves, for nodes of these sizes, with about this many links.

    With `reciprocity` 0 it is a draw from both. Otherwise about that share of the links is in mutual pairs,
    which only the reciprocal model expects.
    """
    nodes = len(size)
    sells, buys = size * rng.lognormal(0, 0.8, nodes), size**0.5 * rng.lognormal(0, 0.4, nodes)
    one_way = _odds_for(np.outer(sells, buys), links * (1 - reciprocity))
    mutual = _odds_for(np.outer(size, size), links * reciprocity) if reciprocity else one_way * one_way.T
    mark = np.triu(rng.random((nodes, nodes)), 1) * (1 + one_way + one_way.T + mutual)
    forward = mark < one_way + mutual
    backward = (mark >= one_way) & (mark < one_way + mutual + one_way.T)
    linked = np.triu(forward, 1) | np.triu(backward, 1).T
    return np.asarray(linked * rng.exponential(size=linked.shape) / np.add.outer(1 / sells, 1 / buys))


def plant(rng: np.random.Generator, weight: Floats, number: int, copies: int) -> None:
    """Put copies of a triad, with ordinary weights, on random sets of three nodes."""
    amounts = weight[weight > 0] if weight.any() else np.ones(1)
    for _ in range(copies):
        nodes = rng.choice(len(weight), 3, replace=False)
        weight[np.ix_(nodes, nodes)] = 0
        for i, j in sorted(TRIADS[number - 1].arcs):
            weight[nodes[i], nodes[j]] = rng.choice(amounts)


def links_in(weight: Floats, number: int) -> Bools:
    """Mark the links that lie in a closed triad of this type."""
    linked, triad = weight > 0, TRIADS[number - 1]
    state = linked + 2 * linked.T
    member = np.zeros_like(linked)
    for i, j in triad.arcs:
        own, first, second = triad.states(i, j, 3 - i - j)
        member |= (state == own) & ((state == first).astype(np.float32) @ (state == second).T > 0)
    return member


def _odds_for(pull: Floats, links: float) -> Floats:
    """Find odds in proportion to `pull` that give this many links on average."""
    np.fill_diagonal(pull, 0)
    links = min(links, 0.95 * len(pull) * (len(pull) - 1))
    odds = pull * (links / pull.sum())
    while (expected := (odds / (1 + odds)).sum()) < 0.99 * links:
        odds *= links / expected
    return np.asarray(odds)


def _distances(industries: pd.DataFrame) -> Floats:
    """Measure the distances between industries, in degrees of latitude on a flat map."""
    places = industries[["latitude", "longitude"]].to_numpy() * (1, np.cos(np.radians(_CENTRE[0])))
    return np.asarray(np.linalg.norm(places[:, None] - places, axis=2) + 0.01)


def _gravity(rng: np.random.Generator, closeness: Floats) -> tuple[Floats, Floats]:
    """Return each link's probability and weight, which both rise with the sizes of its ends and their closeness."""
    pull = closeness * np.outer(*rng.lognormal(0, 0.5, (2, len(closeness))))
    odds = _odds_for(pull, 4.5 * len(pull))
    return odds / (1 + odds), np.sqrt(pull) * rng.lognormal(0, 0.8, pull.shape)


def _flows_of(commodity: str, weight: Floats, industries: pd.DataFrame, members: Ints) -> pd.DataFrame:
    names, (source, target) = industries["node"].to_numpy()[members], np.nonzero(weight)
    value = np.ceil(weight[source, target] * 100) / 100
    return pd.DataFrame({"layer": commodity, "source": names[source], "target": names[target], "weight": value})
