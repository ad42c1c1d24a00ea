"""Two panels as yearly layers over the countries that both have, their advantages, and the pairs of years at a lag."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple, TypeVar

import numpy as np

from triads_cli.data.arrays import Bools, Floats, Ints
from triads_cli.errors import InputError
from triads_cli.ingest.ledger import Entry
from triads_cli.ingest.panels import Panel
from triads_cli.text import listing

TECHNOLOGIES, PRODUCTS = INPUTS = ("technologies", "products")
_ROUNDING = 1e-12  # in [[0.1, 0.2], [0.2, 0.4]] every RCA is 1, but not in floating point
Yearly = TypeVar("Yearly")


class Year(NamedTuple):
    """Names one yearly layer."""

    input: str
    year: int

    def __str__(self) -> str:
        return f"{self.input} {self.year}"


class Pair(NamedTuple):
    """A year of technologies, and the year of products that it is set against."""

    technology_year: int
    product_year: int

    @property
    def years(self) -> tuple[Year, Year]:
        return Year(TECHNOLOGIES, self.technology_year), Year(PRODUCTS, self.product_year)

    def of(self, yearly: Mapping[Year, Yearly]) -> tuple[Yearly, Yearly]:
        """Pick what belongs to the technologies' year and to the products'."""
        technologies, products = self.years
        return yearly[technologies], yearly[products]


class Codes(NamedTuple):
    """The sorted codes of all years, which name the rows and columns of every matrix."""

    countries: list[str]
    technologies: list[str]
    products: list[str]

    def axes(self, name: str) -> tuple[list[str], list[str]]:
        """Return the rows and the columns of one input's matrices."""
        return self.countries, self.technologies if name == TECHNOLOGIES else self.products


class Layer(NamedTuple):
    """The positive cells of one year of one input, on its own codes, so that nothing in it depends on other years."""

    name: Year
    countries: list[str]
    activities: list[str]
    country: Ints
    activity: Ints
    value: Floats


class Shared(NamedTuple):
    """One input without the countries that the other lacks. `left_out` has their shares of its value, largest first."""

    layers: list[Layer]
    left_out: dict[str, float]
    lost_years: list[int]
    ledger: list[Entry]


def revealed_advantage(country: Ints, activity: Ints, value: Floats) -> Floats:
    """Return the RCA of one year's positive cells (Balassa 1965; Eq. 1 of the synergy paper).

    That is the activity's share in the country, over its share in all countries.
    """
    own_share = value / np.bincount(country, value)[country]
    return np.asarray(own_share / (np.bincount(activity, value)[activity] / value.sum()))


def has_advantage(rca: Floats) -> Bools:
    """Tell where a country holds an activity (Eq. 2)."""
    return rca >= 1 - _ROUNDING


def pairs_at(lag: int, technology_years: Iterable[int], product_years: Collection[int]) -> list[Pair]:
    """List the pairs of years that lie `lag` years apart."""
    return [Pair(year, year + lag) for year in sorted(technology_years) if year + lag in product_years]


def years_of(pairs: Iterable[Pair]) -> list[Year]:
    """List the layers that these pairs need."""
    return sorted({year for pair in pairs for year in pair.years})


def spans(numbers: Iterable[int]) -> str:
    """Write whole numbers as in `1995 to 2003, 2007`."""
    present = set(numbers)
    starts, ends = (sorted(number for number in present if number + step not in present) for step in (-1, 1))
    return ", ".join(str(a) if a == b else f"{a} to {b}" for a, b in zip(starts, ends, strict=True))


def split(panels: Mapping[str, Panel]) -> tuple[Codes, dict[str, Shared]]:
    """Keep the countries that both inputs have, and cut each input into yearly layers."""
    countries = _shared_countries(panels[TECHNOLOGIES].countries, panels[PRODUCTS].countries)
    shared = {name: _shared(name, panels[name], np.isin(panels[name].countries, countries)) for name in INPUTS}
    technologies, products = (
        sorted({activity for layer in shared[name].layers for activity in layer.activities}) for name in INPUTS
    )
    if len(technologies) < 2:
        raise InputError("The technologies have only one code, and a motif needs two. Check the activity column.")
    return Codes(countries, technologies, products), shared


def _shared_countries(technologies: list[str], products: list[str]) -> list[str]:
    shared = sorted(set(technologies) & set(products))
    if len(shared) < 2:
        raise InputError(
            f"The two inputs have {'only one' if shared else 'no'} country in common. "
            f"The technologies have {listing(technologies, 5)}; the products have {listing(products, 5)}. "
            'Use the same codes in both, or map one side with a concordance of kind "country".'
        )
    return shared


def _shared(name: str, panel: Panel, is_shared: Bools) -> Shared:
    layers = list(_yearly(name, panel, is_shared[panel.country]))
    lost_years = sorted(set(panel.years) - {layer.name.year for layer in layers})
    rows, value = np.bincount(panel.country), np.bincount(panel.country, panel.value)
    left_out = {
        panel.countries[k]: float(value[k] / value.sum()) for k in np.argsort(-value, kind="stable") if not is_shared[k]
    }
    if not left_out:
        return Shared(layers, left_out, lost_years, panel.ledger)
    lost = Entry("of countries in one input only", int(rows[~is_shared].sum()), float(value[~is_shared].sum()))
    kept = Entry(panel.ledger[-1].item, int(rows[is_shared].sum()), float(value[is_shared].sum()))
    return Shared(layers, left_out, lost_years, [*panel.ledger[:-1], lost, kept])


def _yearly(name: str, panel: Panel, kept: Bools) -> Iterator[Layer]:
    starts = np.searchsorted(panel.year, np.arange(len(panel.years) + 1))
    for year, start, stop in zip(panel.years, starts, starts[1:], strict=False):
        rows = start + np.flatnonzero(kept[start:stop])
        if len(rows):
            countries, country = _in_use(panel.countries, panel.country[rows])
            activities, activity = _in_use(panel.activities, panel.activity[rows])
            yield Layer(Year(name, year), countries, activities, country, activity, panel.value[rows])


def _in_use(codes: list[str], index: Ints) -> tuple[list[str], Ints]:
    """Drop the codes that the index never names, and renumber it."""
    is_used = np.bincount(index, minlength=len(codes)) > 0
    return [codes[k] for k in np.flatnonzero(is_used)], (np.cumsum(is_used, dtype=np.int32) - 1)[index]
