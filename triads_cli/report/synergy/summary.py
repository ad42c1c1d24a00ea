"""What `report`, `scan` and `explain` print."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from triads_cli.report.results import matching, records
from triads_cli.report.synergy import sentences
from triads_cli.report.synergy.results import SynergyResults
from triads_cli.synergy.findings import STRONGEST_LINKS
from triads_cli.synergy.interaction import CELLS, FEWEST_IN_CELL, TripleTest
from triads_cli.synergy.panels import INPUTS, Pair, spans
from triads_cli.synergy.shuffling import FEWEST_COUNTRIES
from triads_cli.text import aligned, counted, listed, printable, quoted

_SHOWN = 10
_SHOWN_COUNTRIES = 5
_WIDTH = 110
_CELL_NAMES = ("neither", "A only", "B only", "both")


def report_summary(results: SynergyResults, folder: Path) -> str:
    """Lead with the verdicts of the permutation test."""
    overview, names = results.rows("overview"), results.names
    heading = (
        f"{max(row['countries'] for row in overview):,} countries, {len(names['technology']):,} technologies, "
        f"{counted(len(names['product']), 'product')}, {sentences.lags_text(overview)}."
    )
    regions = [f"{row['region']}: {row['verdict']}. {row['details']}" for row in sentences.region_sentences(results)]
    return _paragraphs(
        "\n".join([heading, *_left_out(results)]),
        _wrapped(f"{sentences.headline(results)}."),
        "\n".join(_wrapped(region, "  ") for region in regions)
        or "No region is named. Add [[regions]] to a config: a block of activities is easier to find than one link.",
        _wrapped(sentences.link_sentence(results)),
        _validated_links(results),
        f"Open {folder / 'index.html'}. The tables are beside it, with the paper's phi. They name countries.",
    )


def scan_summary(results: SynergyResults, folder: Path) -> str:
    """Show the best triples, and say whether any of their links passed a test."""
    (signal,), top = results.rows("scan_signal"), results.tables["scan_top"]
    years = spans(row["technology_year"] for row in results.rows("scan_years"))
    spread = "" if signal["phi_std"] is None else f" +- {signal['phi_std']:.2g}"
    shown = ("technology_a", "technology_b", "product", "p", "p_adjusted_a", "p_adjusted_b", "countries")
    rows = records(results.named(top[:_SHOWN]))
    best = [[*(row[column] for column in shown), sentences.thinnest_text(row)] for row in rows]
    headings = ["technology a", "technology b", "product", "mean p", "link a", "link b", "countries"]
    return _paragraphs(
        f"All {counted(signal['motifs'], 'triple')} at lag {signal['lag']}, "
        f"in {counted(signal['year_pairs'], 'year pair')} ({years}): phi = {signal['phi']:.3g}{spread}.",
        _wrapped(sentences.scan_sentence(results)),
        aligned([*headings, "thinnest support"], best),
        _wrapped(
            'The mean p is a ranking, not a test. "link a" and "link b" are the adjusted p of the two links. '
            '"countries" hold all three activities, and the thinnest support is the least that one of them has in '
            "either technology."
        ),
        f"The best {len(top):,} are in {folder / 'top.csv'}.",
    )


def triple_summary(test: TripleTest, table: pd.DataFrame, titles: Sequence[str], pairs: Sequence[Pair]) -> str:
    """Show one triple's test and its four cells of countries. `titles` name its technologies and its product."""
    cells = {_CELL_NAMES[cell]: table[table["cell"] == cell] for cell in reversed(CELLS)}
    sizes = [[name, len(own), own["rca_product"].median()] for name, own in cells.items()]
    ordered = table.sort_values(["cell", "rca_product"], ascending=False, kind="stable")
    countries = ordered.assign(cell=[_CELL_NAMES[cell] for cell in ordered["cell"]]).to_numpy().tolist()
    figures = [f"{figure} in {activity}" for activity in ("A", "B", "product") for figure in ("RCA", "value")]
    years = (spans(years) for years in zip(*pairs, strict=True))
    return _paragraphs(
        _wrapped("A is {}, B is {}, and the product is {}.".format(*titles)),
        _wrapped(_triple_verdict(test, [name for name, own in cells.items() if len(own) < FEWEST_IN_CELL])),
        _wrapped(
            "This test is only for a triple chosen before looking at the data. It is not valid for one taken from the "
            "scan or from a report's ranking, which come first partly by chance."
        ),
        aligned(["holds", "countries", "median RCA in product"], sizes),
        _wrapped(
            "Means over the technologies of {} and the products of {}. RCA is averaged as RCA / (1 + RCA), so that one "
            "odd year counts for little, and 1 or more is holding.".format(*years)
        ),
        aligned(["country", "holds", *figures], countries),
    )


def _validated_links(results: SynergyResults) -> str:
    """List the strongest validated links, each with its lags, since none of them is the best."""
    links = results.tables["strongest_links"]
    validated = links[links["validated"]].sort_values("correlation", ascending=False, kind="stable")
    first = validated.drop_duplicates(["technology", "product"])[:_SHOWN]
    rows = []
    for link, named in zip(records(first), records(results.named(first)), strict=True):
        own = validated[(validated["technology"] == link["technology"]) & (validated["product"] == link["product"])]
        rows.append(
            [named["technology"], named["product"], spans(own["lag"]), link["correlation"], own["p_adjusted"].min()]
        )
    lists_all = len(validated) == results.tables["overview"]["validated"].sum()
    lags = "validated at lags" if lists_all else f"among the {STRONGEST_LINKS} strongest at lags"
    headings = ["technology", "product", lags, "largest correlation", "least adjusted p"]
    return aligned(headings, rows) if rows else ""


def _triple_verdict(test: TripleTest, thin: Sequence[str]) -> str:
    if thin:
        names = listed(map(quoted, thin))
        return f"Cannot test: each cell needs {FEWEST_IN_CELL} countries, and there are fewer in {names}."
    if len(test.countries) < FEWEST_COUNTRIES:
        return f"Cannot test with fewer than {FEWEST_COUNTRIES} countries."
    figures = f"p = {sentences.p_text(test.p)}, partial correlation {test.correlation:.2f}"
    if test.needs_both:
        return f"Holding both technologies gives more than their separate effects add up to ({figures})."
    return f"No evidence that holding both technologies gives more than their separate effects add up to ({figures})."


def _left_out(results: SynergyResults) -> list[str]:
    lines = []
    for name in INPUTS:
        if rows := matching(results.rows("countries"), input=name):
            largest = ", ".join(f"{row['country']} {row['share']:.1%}" for row in rows[:_SHOWN_COUNTRIES])
            rest = f" and {len(rows) - _SHOWN_COUNTRIES:,} more" if len(rows) > _SHOWN_COUNTRIES else ""
            share = sum(row["share"] for row in rows)
            lines.append(
                _wrapped(f"Left out, as only the {name} have them ({share:.1%} of the value): {largest}{rest}.")
            )
    return lines


def _wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(
        printable(text), _WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))
