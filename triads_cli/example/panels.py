"""A small synthetic pair of panels, unrelated to each other but for one planted synergy."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from triads_cli.data.arrays import Bools, Floats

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
_MARK = "# Synthetic data from `triads example`. It describes no real country."
_CONFIG = f"""{_MARK}
# triads synergy run --technologies technologies.csv --products products.csv --config synergy.toml -o synergy

lags = "0-3"

[[regions]]  # holds the planted synergy
name = "energy and vehicles"
technologies = ["energy/*"]
products = ["vehicles/*"]

[[regions]]  # holds nothing but chance
name = "farming and clothing"
technologies = ["farming/*"]
products = ["clothing/*"]
"""


def write_panels(folder: Path, seed: int) -> None:
    """Nine countries lead in both planted technologies and three more in each; only the nine lead in the product."""
    generator = np.random.Generator(np.random.PCG64(seed))
    rank = generator.permutation(len(_COUNTRIES))
    has_both = rank < 9
    leaders = dict(zip(PLANTED, (rank < 12, has_both | (rank >= len(rank) - 3), has_both), strict=True))
    files = {
        "technologies.csv": _panel(generator, _TECHNOLOGIES, leaders),
        "products.csv": _panel(generator, _PRODUCTS, leaders),
        "planted_synergy.csv": f"{_MARK}\ntechnology_a,technology_b,product\n{','.join(PLANTED)}\n",
        "synergy.toml": _CONFIG,
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8", newline="\n")


def _panel(generator: np.random.Generator, fields: Mapping[str, tuple[str, ...]], leaders: dict[str, Bools]) -> str:
    activities = [f"{field}/{name}" for field, names in fields.items() for name in names]
    value = _values(generator, [leaders.get(activity) for activity in activities])
    rows = (
        f"{_YEARS[year]},{_COUNTRIES[country]},{activities[activity]},{amount:.1f}"
        for (year, country, activity), amount in np.ndenumerate(value)
    )
    return "\n".join([_MARK, "year,country,activity,value", *rows, ""])


def _values(generator: np.random.Generator, leaders: list[Bools | None]) -> Floats:
    """`value[year, country, activity]`: a country's size, a lasting talent for the activity, and yearly noise."""
    talent = generator.normal(0, 0.9, (len(_COUNTRIES), len(leaders)))
    for activity, leads in enumerate(leaders):
        if leads is not None:
            talent[:, activity] = np.where(leads, 1.5, -2.0)
    size = generator.normal(5, 0.6, (len(_COUNTRIES), 1))
    return np.exp(size + talent + generator.normal(0, 0.3, (len(_YEARS), *talent.shape))) + 0.1
