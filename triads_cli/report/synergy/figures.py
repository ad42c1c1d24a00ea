"""The synergy figures for print: each picks its rows from the report and gives them to a chart."""

from triads_cli.errors import InputError
from triads_cli.report.choice import Choice, one_of
from triads_cli.report.printing import Figure
from triads_cli.report.synergy import charts as synergy_charts
from triads_cli.report.synergy.results import REGIONS, SynergyResults
from triads_cli.report.synergy.tables import rows_of
from triads_cli.report.theme import with_rows
from triads_cli.text import percent

_TOP = 12
_RANKING = "A mean p over the year pairs is a ranking, not a test."


def signal(results: SynergyResults, choice: Choice) -> Figure:
    regions = [one_of("region", region, results.regions) for region in choice.regions] or results.regions
    rows = [row for row in results.signal if row["region"] in regions]
    subtitle = "Mean over the year pairs, with bars of one standard deviation."
    return Figure(with_rows(synergy_charts.signal(rows, results.alpha), rows), "Synergy signal by lag", subtitle)


def links(results: SynergyResults, choice: Choice) -> Figure:
    lag = one_of("lag", choice.lag, results.lags)
    spec = with_rows(synergy_charts.links(results.heat_map.shape, results.alpha), rows_of(results.link_cells(lag)))
    subtitle = f"Each link is tested in each year pair. Chance alone makes up to {percent(results.alpha)} significant."
    return Figure(spec, f"Links from technologies to products, lag {lag}", subtitle)


def triples(results: SynergyResults, choice: Choice) -> Figure:
    if choice.regions[1:]:
        raise InputError("The table of triples shows one region. Give --region once.")
    region = one_of("region", choice.regions[0] if choice.regions else None, results.regions)
    lag = one_of("lag", choice.lag, results.region_lags(region))
    rows = results.best_triples(region, lag, choice.top or _TOP)
    title = f"The best of {REGIONS.get(region, f'the triples in {region}')}, lag {lag}"
    return Figure(with_rows(synergy_charts.triples(rows), rows), title, _RANKING)


# Each figure with the fields of `Choice` that it reads; the first is the default.
FIGURES = {
    "signal": (signal, {"regions"}),
    "links": (links, {"lag"}),
    "triples": (triples, {"regions", "lag", "top"}),
}
