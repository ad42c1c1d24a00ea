"""The few lines that `report` and `scan` print."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from triads_cli.kernels.assist.scan import ENOUGH_COUNTRIES
from triads_cli.report.results import records
from triads_cli.synergy.panels import spans
from triads_cli.synergy.triples import RANDOM
from triads_cli.text import aligned, counted

_SHOWN = 10
_SHOWN_COUNTRIES = 5
_CODES = ("technology_a", "technology_b", "product")
_HEADINGS = {"phi_std": "spread", "p": "mean p", "p_a": "link a", "p_b": "link b"}


def report_summary(plan: Any, signal: pd.DataFrame, folder: Path) -> str:
    settings = plan.settings
    heading = (
        f"{len(plan.contents.countries):,} countries, {len(plan.codes.technologies):,} technologies, "
        f"{counted(len(plan.codes.products), 'product')}, {counted(len(plan.pairs), 'year pair')}, "
        f"{settings.samples:,} samples."
    )
    rows = sorted(records(signal), key=lambda row: (row["region"] != RANDOM, row["region"], row["lag"]))
    shown = ("region", "lag", "phi", "phi_std", "year_pairs", "motifs")
    paragraphs = [
        "\n".join([heading, *_left_out(plan)]),
        f"The share phi of motifs with p <= {settings.alpha}; chance alone gives about {settings.alpha:.2g}:\n"
        + _table(rows, shown),
        f"Open {folder / 'index.html'}. The tables are beside it.",
    ]
    return "\n\n".join(paragraphs)


def scan_summary(plan: Any, tables: Mapping[str, pd.DataFrame], folder: Path) -> str:
    (signal,), best = records(tables["signal"]), records(tables["top"][:_SHOWN])
    years = spans(pair.technology_year for pair in plan.pairs_at(signal["lag"]))
    spread = "" if signal["phi_std"] is None else f" +- {signal['phi_std']:.2g}"
    for row in best:
        row |= {column: _code_and_label(row, column) for column in _CODES}
    paragraphs = [
        f"All {counted(signal['motifs'], 'motif')} at lag {signal['lag']}, "
        f"in {counted(signal['year_pairs'], 'year pair')} ({years}): phi = {signal['phi']:.3g}{spread}.\n"
        f"In one year pair, {signal['phi'] * signal['motifs']:,.0f} have p <= {plan.settings.alpha} on average, "
        f"and chance alone would give about {signal['expected_by_chance']:,.0f}.",
        "The best by mean p. That is a ranking, not a test: among so many, some come first by chance.\n"
        f"Ties go to motifs that {ENOUGH_COUNTRIES} or more countries hold, then to the furthest above all samples.\n"
        + _table(best, (*_CODES, "p", "p_a", "p_b", "countries")),
        f"The best {len(tables['top']):,} are in {folder / 'top.csv'}.",
    ]
    return "\n\n".join(paragraphs)


def _left_out(plan: Any) -> list[str]:
    lines = []
    for name, side in plan.contents.sides.items():
        if shares := side.left_out:
            largest = ", ".join(f"{code} {share:.1%}" for code, share in list(shares.items())[:_SHOWN_COUNTRIES])
            rest = f" and {len(shares) - _SHOWN_COUNTRIES:,} more" if len(shares) > _SHOWN_COUNTRIES else ""
            lines.append(
                f"Left out, as only the {name} have them ({sum(shares.values()):.1%} of the value): {largest}{rest}."
            )
    return lines


def _code_and_label(row: Mapping[str, str], column: str) -> str:
    code = row[column]
    label = row.get(f"{column}_label", code)
    return code if label == code else f"{code} {label}"


def _table(rows: list[dict[str, Any]], shown: Sequence[str]) -> str:
    headings = [_HEADINGS.get(name, name.replace("_", " ")) for name in shown]
    return aligned(headings, [[row[name] for name in shown] for row in rows])
