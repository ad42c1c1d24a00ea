"""From two panels to yearly layers over the countries that both have."""

import logging
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from triads_cli.data.arrays import Bools, Floats, Ints
from triads_cli.errors import InputError
from triads_cli.ingest.ledger import Entry
from triads_cli.ingest.panels import Panel
from triads_cli.pipeline import columns
from triads_cli.pipeline.provenance import fingerprint
from triads_cli.pipeline.store import Artifact
from triads_cli.pipeline.synergy.contents import Contents, Side, Year
from triads_cli.report.synergy.schemas import PRODUCTS, TECHNOLOGIES
from triads_cli.synergy.advantage import has_advantage, revealed_advantage
from triads_cli.text import listing

log = logging.getLogger("triads")


class Layer(NamedTuple):
    """One year of one input, on its own codes, so that nothing in it depends on other years."""

    name: Year
    countries: list[str]
    activities: list[str]
    country: Ints
    activity: Ints
    value: Floats

    def fingerprint(self) -> str:
        return fingerprint(*self.name, *self[1:])

    def write(self, file: Artifact) -> None:
        file.write(self._table(), use_dictionary=["input", "year", "country", "activity"])

    def _table(self) -> pa.Table:
        rca = revealed_advantage(self.country, self.activity, self.value)
        return columns.table(
            {
                "input": columns.repeated(self.name.input, len(rca)),
                "year": np.full(len(rca), self.name.year, np.int32),
                "country": columns.coded(self.country, self.countries),
                "activity": columns.coded(self.activity, self.activities),
                "value": self.value,
                "rca": rca,
                "advantage": has_advantage(rca),
            }
        )


def split(panels: Mapping[str, Panel]) -> tuple[Contents, list[Layer]]:
    countries = _shared_countries(panels)
    sides, layers = {}, []
    for name, panel in panels.items():
        is_shared = np.isin(panel.countries, countries)
        own = list(_yearly(name, panel, is_shared[panel.country]))
        activities = sorted({activity for layer in own for activity in layer.activities})
        years = {layer.name.year: layer.fingerprint() for layer in own}
        if lost := [str(year) for year in panel.years if year not in years]:
            log.warning("%s: left out %s, in which no country is also in the other input", name, ", ".join(lost))
        sides[name] = Side(activities, years, *_losses(panel, is_shared))
        layers += own
    if len(sides[TECHNOLOGIES].activities) < 2:
        raise InputError("The technologies have only one code, and a motif needs two. Check the activity column.")
    return Contents(countries, sides), layers


def read_matrix(layer: Artifact, countries: list[str], activities: list[str]) -> Bools:
    """The binary country x activity matrix, on the codes of all years."""
    table = layer.read(["country", "activity", "advantage"], coded=["country", "activity"])
    row, column = (
        columns.positions(table[name], codes) for name, codes in (("country", countries), ("activity", activities))
    )
    matrix = np.zeros((len(countries), len(activities)), bool)
    matrix[row, column] = columns.values(table["advantage"].cast(pa.uint8()))
    return matrix


def _shared_countries(panels: Mapping[str, Panel]) -> list[str]:
    technologies, products = panels[TECHNOLOGIES].countries, panels[PRODUCTS].countries
    shared = sorted(set(technologies) & set(products))
    if len(shared) < 2:
        raise InputError(
            f"The two inputs have {'only one' if shared else 'no'} country in common. "
            f"The technologies have {listing(technologies, 5)}; the products have {listing(products, 5)}. "
            'Use the same codes in both, or map one side with a concordance of kind "country".'
        )
    return shared


def _yearly(name: str, panel: Panel, kept: Bools) -> Iterator[Layer]:
    starts = np.searchsorted(panel.year, np.arange(len(panel.years) + 1))
    for year, start, stop in zip(panel.years, starts, starts[1:], strict=False):
        rows = start + np.flatnonzero(kept[start:stop])
        if len(rows):
            countries, country = _in_use(panel.countries, panel.country[rows])
            activities, activity = _in_use(panel.activities, panel.activity[rows])
            yield Layer(Year(name, year), countries, activities, country, activity, panel.value[rows])


def _in_use(codes: list[str], index: Ints) -> tuple[list[str], Ints]:
    is_used = np.bincount(index, minlength=len(codes)) > 0
    return [codes[k] for k in np.flatnonzero(is_used)], (np.cumsum(is_used, dtype=np.int32) - 1)[index]


def _losses(panel: Panel, is_shared: Bools) -> tuple[dict[str, float], list[Entry]]:
    """The countries that are left out, and the ledger with their rows as one more loss."""
    rows, value = np.bincount(panel.country), np.bincount(panel.country, panel.value)
    shares = {
        panel.countries[k]: float(value[k] / value.sum()) for k in np.argsort(-value, kind="stable") if not is_shared[k]
    }
    if not shares:
        return shares, panel.ledger
    lost = Entry("of countries in one input only", int(rows[~is_shared].sum()), float(value[~is_shared].sum()))
    kept = Entry(panel.ledger[-1].item, int(rows[is_shared].sum()), float(value[is_shared].sum()))
    return shares, [*panel.ledger[:-1], lost, kept]
