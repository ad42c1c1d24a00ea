"""The synergy figures for print: each picks its rows from the report and gives them to a chart."""

from triads_cli.errors import InputError
from triads_cli.report import synergy_charts
from triads_cli.report.choice import Choice, Figure, one_of
from triads_cli.report.synergy_study import SynergyStudy
from triads_cli.report.tables import Row, rows_of
from triads_cli.report.theme import Spec, with_rows
from triads_cli.report.wording import REGIONS, percent

_TOP = 12
_RANKING = "A mean p over the year pairs is a ranking, not a test."


def signal(study: SynergyStudy, choice: Choice) -> Figure:
    regions = [one_of("region", region, study.regions) for region in choice.regions] or study.regions
    rows = [row for row in study.signal if row["region"] in regions]
    subtitle = "Mean over the year pairs, with bars of one standard deviation."
    return Figure(with_rows(signal_chart(study, rows), rows), "Synergy signal by lag", subtitle)


def links(study: SynergyStudy, choice: Choice) -> Figure:
    lag = one_of("lag", choice.lag, study.lags)
    spec = with_rows(synergy_charts.links(study.heat_map.shape, study.alpha), rows_of(study.link_cells(lag)))
    subtitle = f"Each link is tested in each year pair. Chance alone makes up to {percent(study.alpha)} significant."
    return Figure(spec, f"Links from technologies to products, lag {lag}", subtitle)


def triples(study: SynergyStudy, choice: Choice) -> Figure:
    if choice.regions[1:]:
        raise InputError("The table of triples shows one region. Give --region once.")
    region = one_of("region", choice.regions[0] if choice.regions else None, study.regions)
    lag = one_of("lag", choice.lag, study.region_lags(region))
    rows = study.best_triples(region, lag, choice.top or _TOP)
    title = f"The best of {REGIONS.get(region, f'the triples in {region}')}, lag {lag}"
    return Figure(with_rows(synergy_charts.triples(rows), rows), title, _RANKING)


def signal_chart(study: SynergyStudy, rows: list[Row]) -> Spec:
    names = list(dict.fromkeys(row["name"] for row in rows))
    return synergy_charts.signal(study.alpha, names, len({row["lag"] for row in rows}))


# Each figure with the fields of `Choice` that it reads; the first is the default.
FIGURES = {
    "signal": (signal, {"regions"}),
    "links": (links, {"lag"}),
    "triples": (triples, {"regions", "lag", "top"}),
}
