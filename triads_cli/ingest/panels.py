"""Reading the country x activity panels of the synergy analysis."""

import re
from dataclasses import dataclass, field

import numpy as np

from triads_cli.data.arrays import Floats, Ints
from triads_cli.errors import InputError
from triads_cli.ingest.checks import checked, coarsened, finished
from triads_cli.ingest.codes import holds, is_total_name, positions_in, renamed, used
from triads_cli.ingest.ledger import Entry, Rows
from triads_cli.ingest.loading import Sources, load
from triads_cli.ingest.spec import InputRequest, InputSpec
from triads_cli.text import listing, quoted

_YEAR = re.compile(r"(\d{1,4})(\.0*|-01-01|-12-31|52)?")  # Comext calls a whole year its month 52


@dataclass(frozen=True)
class Panel:
    """Positive values, unique and sorted by year, country and activity, which index the three sorted lists."""

    years: list[int]
    countries: list[str]
    activities: list[str]
    year: Ints
    country: Ints
    activity: Ints
    value: Floats
    ledger: list[Entry]
    warnings: list[str] = field(default_factory=list)  # whatever casts doubt on the result
    notes: list[str] = field(default_factory=list)  # what was recognised and chosen


def read_panel(sources: Sources, spec: InputSpec, name: str) -> Panel:
    """Read, check and clean one panel. `name` is its table in the config: "technologies" or "products"."""
    request = InputRequest(
        spec,
        section=name,
        roles=("year", "country", "activity", "value"),
        optional=() if spec.year is None else ("year",),
        kinds={"year": ("year",), "country": ("country",), "activity": ("activity",)},
    )
    rows, request, *_ = load(sources, request)
    rows = checked(_with_years(rows, request), request)
    rows = finished(coarsened(rows, request), request)
    years, countries, activities = (used(rows[role]) for role in rows.keys)
    return Panel(
        years=list(map(int, years)),
        countries=countries,
        activities=activities,
        year=positions_in(rows["year"], years),
        country=positions_in(rows["country"], countries),
        activity=positions_in(rows["activity"], activities),
        value=np.require(rows.value, requirements=("C", "W")),
        ledger=rows.ledger(),
        warnings=list(dict.fromkeys(request.warnings)),
        notes=list(dict.fromkeys(request.notes)),
    )


def _with_years(rows: Rows, request: InputRequest) -> Rows:
    """Write the years with four digits, so that they sort, and keep only the year that the user chose, if any."""
    spec = request.spec
    if spec.totals == "drop":
        rows = rows.drop({"totals": holds(rows["year"], is_total_name)})
    written = rows["year"]
    wrong = holds(written, lambda year: year and not _YEAR.fullmatch(year))
    if wrong.any():
        row = rows.first(wrong)
        remedy = request.option("where", f"year!={written[row]}")
        raise InputError(
            f"{rows.place(row)}: {quoted(rows.code('year', row))} is not a year. Correct it, or say {remedy}."
        )
    years = renamed(written, lambda year: parsed[1].zfill(4) if (parsed := _YEAR.fullmatch(year)) else year)
    rows = rows.assign(year=years)
    if spec.year is None:
        return rows
    others = holds(years, lambda year: year not in ("", f"{spec.year:04}"))
    if others.all():
        raise InputError(
            f"{rows.name} has no row for {spec.year}, only for {listing(used(years), 30)}. "
            f"Change or remove `year` under [{request.section}] in the config."
        )
    return rows.drop({"other years": others})
