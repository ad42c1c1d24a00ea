"""A synthetic production network with one layer for each commodity."""

from itertools import product

import numpy as np
import pandas as pd

from triads_cli.example.networks import links_in, plant, structureless

_COMMODITIES = (
    *("Cereals", "Steel", "Machine parts", "Fuel", "Packaging", "Timber", "Dairy", "Software", "Textiles", "Glass"),
    *("Plastics", "Paper", "Cement", "Fertiliser", "Electronics", "Paint", "Sugar"),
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


def economy(industries: int, layers: int, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The flows, and a list of what was planted. The other layers are draws from the null models."""
    rng = np.random.default_rng(seed)
    names = np.array([f"{place} {trade}" for place, trade in product(_PLACES, _TRADES)][:industries])
    commodities = [f"{base} ({grade})" if grade else base for grade, base in product(_GRADES, _COMMODITIES)][:layers]
    size = rng.lognormal(0, 0.9, industries)
    # Layers range from a handful of industries to nearly all, with the quartiles of the paper's Table 1.
    shares = np.interp((rng.permutation(layers) + 0.5) / layers, [0, 0.25, 0.5, 0.75, 1], [0.01, 0.08, 0.19, 0.66, 1])
    flows, planted = [], []
    for index, (commodity, share) in enumerate(zip(commodities, shares, strict=True)):
        is_planted = index % 20 < len(_PLANTED)
        nodes = min(
            max(round(share * industries), 100 if is_planted else industries // 4 if industries < 200 else 8, 3),
            industries,
        )
        members = rng.choice(industries, nodes, replace=False, p=size**0.5 / (size**0.5).sum())
        # Among large hubs every triad is common, which would drown the planted ones.
        sizes = size[members] ** (0.2 if is_planted else 1)
        weight = structureless(rng, sizes, nodes * (4.5 + 14 * (nodes / 862) ** 4))
        if not weight.any():
            weight[0, 1] = 1
        if is_planted:
            triad, statistic, what = _PLANTED[index % 20]
            if statistic == "count":
                plant(rng, weight, triad, max(nodes // {9: 2, 5: 1, 13: 8}[triad], 1))
            else:
                weight += links_in(weight, triad) * rng.uniform(5, 10, weight.shape) * weight[weight > 0].mean()
            planted.append({"layer": commodity, "statistic": statistic, "triad": triad, "planted": what})
        source, target = np.nonzero(weight)
        value = np.ceil(weight[source, target] * rng.lognormal(6, 1) * 100) / 100
        flows.append(
            pd.DataFrame(
                {
                    "layer": commodity,
                    "source": names[members[source]],
                    "target": names[members[target]],
                    "weight": value,
                }
            )
        )
    return pd.concat(flows, ignore_index=True), pd.DataFrame(planted)
