"""The synergy figures for print: each picks its rows from the report and gives them to a chart."""

from triads_cli.errors import InputError
from triads_cli.report.choice import Choice, one_of
from triads_cli.report.printing import Figure
from triads_cli.report.results import Row, distinct, matching, records
from triads_cli.report.synergy import charts
from triads_cli.report.synergy.results import SynergyResults
from triads_cli.report.synergy.sentences import p_text, years_note
from triads_cli.report.theme import panel_title, with_rows
from triads_cli.synergy.findings import LINKED
from triads_cli.text import counted, quoted

_TOP = 12
_DESCRIPTIVE = "φ describes the data and is not a test."


def signal(results: SynergyResults, choice: Choice) -> Figure:
    """Draw phi by lag, and with `beside` that of a second report next to it, as in the paper's Fig. 3."""
    reports = [results, *([results.beside] if results.beside else [])]
    _require_triples(reports, choice)
    rows = [own.same_years or own.signal for own in reports]
    chosen = _of_regions([row for own in rows for row in own], choice)
    names, years = distinct(chosen, "name"), list(dict.fromkeys(map(years_note, reports)))
    if years[1:]:
        years = [f"Left panel. {years[0]}", f"Right panel. {years[1]}"]
    panels = [
        with_rows(
            charts.signal(names, len(own.lags), own.alpha, 760 // len(reports)), [row for row in mine if row in chosen]
        )
        for own, mine in zip(reports, rows, strict=True)
    ]
    spec = panels[0]
    if results.beside:
        titled = [panel | {"title": panel_title(_resolution(own))} for panel, own in zip(panels, reports, strict=True)]
        spec = {"hconcat": titled, "resolve": {"scale": {"y": "shared"}}}
    return Figure(spec, "The signal φ by lag", [*years, f"Bars are one standard deviation. {_DESCRIPTIVE}"])


def years(results: SynergyResults, choice: Choice) -> Figure:
    """Draw phi by year at one lag."""
    _require_triples([results], choice)
    rows = _of_regions(results.years, choice)
    lag = one_of("lag", choice.lag, sorted({row["lag"] for row in rows}))
    rows = matching(rows, lag=lag)
    spec = with_rows(charts.years(distinct(rows, "name"), results.alpha), rows)
    return Figure(spec, f"The signal φ by year, lag {lag}", _DESCRIPTIVE)


def region(results: SynergyResults, choice: Choice) -> Figure:
    """Draw the countries behind one region's test."""
    if "regions" not in results.tables:
        raise InputError(
            "An older version wrote this report, without the test of regions. Run `triads synergy report`."
        )
    _require_regions(results)
    if not (tested := matching(results.rows("regions"), tested=True)):
        raise InputError(f"No region of this report was tested: {results.rows('regions')[0]['note']}.")
    name = one_of("tested region", _one_region(choice), distinct(tested, "region"))
    lag = one_of("lag", choice.lag, [row["lag"] for row in matching(tested, region=name)])
    (row,) = matching(tested, region=name, lag=lag)
    verdict = LINKED if row["verdict"] == LINKED else "no finding"
    subtitle = [
        f"{verdict.capitalize()}: correlation {row['correlation']:z.2f}, adjusted p = {p_text(row['p_adjusted'])}.",
        *([f"It {row['note']}."] if row["note"] else []),
        "Size and wealth are taken out of both scores.",
        "The named countries give half of what adds to the correlation.",
    ]
    spec = with_rows(charts.region(), matching(results.rows("scores"), region=name, lag=lag))
    return Figure(spec, f"{name}, lag {lag}", subtitle)


def links(results: SynergyResults, choice: Choice) -> Figure:
    """Draw the heat map of all links, or of one region's."""
    lag, name = one_of("lag", choice.lag, results.lags), _one_region(choice)
    if name is not None:
        _require_regions(results)
    cells = results.link_cells(lag, name and one_of("region", name, results.regions))
    subtitle = ["The colour describes the data and is not a test."]
    subtitle += ["A dot marks a validated link."] if cells["validated"].any() else []
    title = f"Links in {name}" if name else "Links from technologies to products"
    return Figure(with_rows(charts.links(cells, results.alpha), records(cells)), f"{title}, lag {lag}", subtitle)


def triples(results: SynergyResults, choice: Choice) -> Figure:
    """Draw the table of one region's best triples, or of the scan's."""
    _require_triples([results], choice)
    name = one_of("region", _one_region(choice), distinct(results.signal, "region"))
    own = matching(results.signal, region=name)
    lag = one_of("lag", choice.lag, [row["lag"] for row in own])
    rows = records(results.best_triples(name, lag, choice.top or _TOP))
    title = f"The best of {f'the triples in {name}' if name in results.regions else own[0]['name']}, lag {lag}"
    return Figure(
        with_rows(charts.triples(rows), rows), title, "A mean p over the year pairs is a ranking, not a test."
    )


def _require_regions(results: SynergyResults) -> None:
    if not results.regions:
        raise InputError("This report has no regions. Name one under [[regions]] in a config.")


def _require_triples(reports: list[SynergyResults], choice: Choice) -> None:
    for name in choice.regions:
        if name in reports[0].regions and not any(matching(own.signal, region=name) for own in reports):
            raise InputError(
                f"The region {quoted(name)} has one technology, and so no triples and no phi. "
                "Draw it with --figure region or --figure links."
            )


def _one_region(choice: Choice) -> str | None:
    if choice.regions[1:]:
        raise InputError("This figure shows one region. Give --region once.")
    return choice.regions[0] if choice.regions else None


def _of_regions(rows: list[Row], choice: Choice) -> list[Row]:
    known = distinct(rows, "region")
    regions = [one_of("region", name, known) for name in choice.regions] or known
    return [row for row in rows if row["region"] in regions]


def _resolution(results: SynergyResults) -> str:
    return f"{len(results.names['technology']):,} technologies, {counted(len(results.names['product']), 'product')}"


# Each figure with the fields of `Choice` that it reads; the first is the default.
FIGURES = {
    "signal": (signal, {"regions", "beside"}),
    "years": (years, {"regions", "lag"}),
    "region": (region, {"regions", "lag"}),
    "links": (links, {"regions", "lag"}),
    "triples": (triples, {"regions", "lag", "top"}),
}
