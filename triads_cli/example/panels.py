"""A small synthetic pair of panels, in which one product needs two technologies and another just gains from each."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from triads_cli.data.arrays import Floats

_YEARS = range(2011, 2021)
_COUNTRIES = [f"Country {number:02d}" for number in range(1, 49)]
_TECHNOLOGIES = {
    "chemistry": ("catalysts", "dyes", "fermentation", "glues", "polymers"),
    "computing": ("displays", "encryption", "memory", "optics", "sensors"),
    "energy": ("batteries", "electric motors", "fuel cells", "solar cells", "turbines"),
    "farming": ("harvesting", "irrigation", "milking", "pest control", "seeds"),
    "metals": ("alloys", "casting", "plating", "rolling", "welding"),
}
_PRODUCTS = {
    "clothing": ("coats", "gloves", "hats", "shirts", "shoes", "socks"),
    "food": ("cheese", "chocolate", "coffee", "fish", "flour", "wine"),
    "household": ("carpets", "chairs", "clocks", "cutlery", "lamps", "toys"),
    "materials": ("cement", "glass", "paint", "paper", "rubber", "steel"),
    "vehicles": ("bicycles", "buses", "electric cars", "ships", "tractors", "trains"),
}
PLANTED = ("energy/batteries", "energy/electric motors", "vehicles/electric cars")
ADDITIVE = ("metals/alloys", "metals/rolling", "materials/steel")
# How many countries hold both of a triple's technologies, the first, the second and neither.
_PLANTED_CELLS, _ADDITIVE_CELLS = (9, 4, 4, 31), (10, 10, 10, 18)
_MARK = "# Synthetic data from `triads example`. It describes no real country."
_CONFIG = f"""{_MARK}
# triads synergy run --technologies technologies.csv --products products.csv --config synergy.toml -o synergy

lags = "0-3"

[[regions]]  # holds the planted synergy, in a field that the same countries lead in
name = "energy and vehicles"
technologies = ["energy/*"]
products = ["vehicles/*"]

[[regions]]  # holds two links that merely add up
name = "metals and steel"
technologies = ["metals/alloys", "metals/rolling"]
products = ["materials/steel"]

[[regions]]  # holds nothing but wealth: poorer countries lean towards both
name = "farming and clothing"
technologies = ["farming/*"]
products = ["clothing/*"]
"""
# How much more of a field a richer country has.
_TILT = {"chemistry": 0.7, "computing": 0.8, "farming": -1.3, "clothing": -1.3, "food": -0.7, "household": 0.7}


def write_panels(folder: Path, seed: int) -> None:
    """Write both panels, their config and what was planted.

    Only the countries that hold both planted technologies lead in the planted product. In the additive triple each
    technology multiplies the product by the same factor, with or without the other.
    """
    generator = np.random.Generator(np.random.PCG64(seed))
    cells = [(True, True), (True, False), (False, True), (False, False)]
    needed, added = (
        generator.permutation(np.repeat(cells, sizes, axis=0)) for sizes in (_PLANTED_CELLS, _ADDITIVE_CELLS)
    )
    wealth, talent = generator.normal(size=(2, len(needed)))
    field = 0.6 * talent + 0.6 * (needed.all(1) - 0.5)
    # Centred in each cell, so that the cells differ by just what was planted.
    luck = (
        pd.Series(generator.normal(0, 0.4, len(added))).groupby(added @ [1, 2]).transform(lambda own: own - own.mean())
    )
    planted = {
        **dict(zip((*PLANTED[:2], *ADDITIVE[:2]), np.where(np.hstack([needed, added]), 1.5, -1.0).T, strict=True)),
        PLANTED[2]: np.where(needed.all(1), 2.3, -1.0),
        ADDITIVE[2]: 1.4 * added.sum(1) - 1.5 + luck.to_numpy(),
    }
    fields = {name: tilt * wealth for name, tilt in _TILT.items()} | {"energy": field, "vehicles": field}
    heading = f"{_MARK}\ntechnology_a,technology_b,product\n"
    files = {
        "technologies.csv": _panel(generator, _TECHNOLOGIES, wealth, fields, planted),
        "products.csv": _panel(generator, _PRODUCTS, wealth, fields, planted),
        "planted_synergy.csv": f"{heading}{','.join(PLANTED)}\n",
        "additive_links.csv": f"{heading}{','.join(ADDITIVE)}\n",
        "synergy.toml": _CONFIG,
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8", newline="\n")


def _panel(
    generator: np.random.Generator,
    activities: Mapping[str, tuple[str, ...]],
    wealth: Floats,
    fields: Mapping[str, Floats],
    planted: Mapping[str, Floats],
) -> str:
    """Make one file. A value's logarithm is its country's size, a lasting talent for the activity, and yearly noise."""
    talents = {}
    for field, names in activities.items():
        for code in (f"{field}/{name}" for name in names):
            talents[code] = planted.get(code, fields.get(field, 0) + generator.normal(0, 0.7, len(wealth)))
    codes, talent = list(talents), np.column_stack(list(talents.values()))
    size = generator.normal(5 + 0.4 * wealth, 0.4)[:, None]
    value = np.exp(size + talent + generator.normal(0, 0.3, (len(_YEARS), *talent.shape))) + 0.1
    rows = (
        f"{_YEARS[year]},{_COUNTRIES[country]},{codes[activity]},{amount:.1f}"
        for (year, country, activity), amount in np.ndenumerate(value)
    )
    return "\n".join([_MARK, "year,country,activity,value", *rows, ""])
