"""Compares two synergy runs, and tells changes of significance from sampling noise."""

import math
from collections.abc import Callable, Iterator
from statistics import NormalDist
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from triads_cli.report.synergy_page import is_above_chance
from triads_cli.runtime.console import Show
from triads_cli.runtime.differences import Finished, changed_data, changed_settings, section
from triads_cli.synergy.schemas import PRODUCTS, TECHNOLOGIES

Row = dict[str, Any]
_LISTED = 20
_FALSE_ALARMS = 0.01  # at most, among all rows of a table
_KEYS = {
    "links": ["lag", "technology", "product"],
    "lambda": ["region", "lag", "technology_a", "technology_b", "product"],
}


class _Change(NamedTuple):
    row: list[Any]
    is_real: bool


class _Run:
    def __init__(self, finished: Finished) -> None:
        self.tables, settings = finished.tables, finished.manifest.settings
        self.alpha, self.samples, self.lags = settings["alpha"], settings["samples"], settings["lags"]
        sides = finished.manifest.contents["sides"]
        self.digests = {f"{name} {year}": digest for name in sides for year, digest in sides[name]["years"].items()}
        self._years = [
            {int(year): digest for year, digest in sides[n]["years"].items()} for n in (TECHNOLOGIES, PRODUCTS)
        ]
        rows = (
            row for name in ("scan_signal", "signal") if name in self.tables for row in self.tables[name].to_pylist()
        )
        self.signal = {(row["region"], row["lag"]): row for row in rows}
        self.regions = {region["name"]: region for region in settings["regions"]}

    def data_at(self, lag: int) -> list[tuple[str, str]]:
        earlier, later = self._years
        return [(earlier[year], later[year + lag]) for year in sorted(earlier) if year + lag in later]


def compare(old: Finished, new: Finished, show: Show) -> bool:
    """Returns whether a link, a motif or a signal changed its significance by more than sampling noise."""
    before, after = _Run(old), _Run(new)
    sections, is_changed = (
        [changed_data(before.digests, after.digests), changed_settings(old.manifest, new.manifest)],
        False,
    )
    for subject, header, changes in (
        ("Signals whose place above chance", ["region", "lag", "old phi", "new phi"], list(_signals(before, after))),
        ("Links whose significance", [*_KEYS["links"], "old p", "new p"], _crossings(before, after, "links")),
        ("Motifs whose significance", [*_KEYS["lambda"], "old p", "new p"], _crossings(before, after, "lambda")),
    ):
        real = [change.row for change in changes if change.is_real]
        noise = (
            f"\nAnother {len(changes) - len(real):,} differ within sampling noise." if len(real) < len(changes) else ""
        )
        sections.append(section(f"{subject} changed", header, real, _LISTED) + noise)
        is_changed |= bool(real)
    show("\n\n".join(sections))
    return is_changed


def _signals(old: _Run, new: _Run) -> Iterator[_Change]:
    for region, lag in sorted(old.signal.keys() & new.signal.keys()):
        before, after = old.signal[region, lag], new.signal[region, lag]
        if is_above_chance(before, old.alpha) != is_above_chance(after, new.alpha):
            is_same_question = (old.data_at(lag), old.alpha, old.regions.get(region)) == (
                new.data_at(lag),
                new.alpha,
                new.regions.get(region),
            )
            error = math.hypot(_phi_error(before, old), _phi_error(after, new))
            is_far = abs(before["phi"] - after["phi"]) > _standard_errors(len(new.signal)) * error
            yield _Change([region, lag, before["phi"], after["phi"]], is_far and not is_same_question)


def _phi_error(row: Row, run: _Run) -> float:
    """Generous: as if all motifs shared one error in where their threshold lies, beside that of drawing them."""
    return math.sqrt((row["phi"] ** 2 / (run.alpha * run.samples) + row["phi"] / row["motifs"]) / row["year_pairs"])


def _crossings(old: _Run, new: _Run, name: str) -> list[_Change]:
    """The rows whose mean p is at most alpha in one run only, largest change first."""
    changes = []
    for lag in sorted(set(old.lags) & set(new.lags)):
        before, after = (_at_lag(run.tables[name], lag, _KEYS[name], p) for run, p in ((old, "old"), (new, "new")))
        # A link that one run lacks has gained or lost a code. A motif may simply not have been chosen.
        both = before.join(after, _KEYS[name], join_type="full outer" if name == "links" else "inner")
        was, now = (pc.less_equal(both[p], run.alpha).fill_null(False) for run, p in ((old, "old"), (new, "new")))
        is_real = _judge(old, new, lag, new.tables[name].num_rows)
        for row in both.filter(pc.xor(was, now)).to_pylist():
            changes.append(
                _Change([row[key] for key in (*_KEYS[name], "old", "new")], is_real(row["old"] or 1, row["new"] or 1))
            )
    return sorted(changes, key=lambda change: (-abs((change.row[-1] or 1) - (change.row[-2] or 1)), change.row[:-2]))


def _at_lag(table: pa.Table, lag: int, keys: list[str], p: str) -> pa.Table:
    return table.select([*keys, "p"]).filter(pc.equal(table["lag"], lag)).rename_columns([*keys, p])


def _judge(old: _Run, new: _Run, lag: int, rows: int) -> Callable[[float, float], bool]:
    """Whether two mean p, on different sides of their alpha, are further from agreeing than sampling explains."""
    if old.data_at(lag) == new.data_at(lag) and old.alpha == new.alpha:  # the same question, of other random numbers
        return lambda _before, _after: False
    share = sum(1 / (run.samples * len(run.data_at(lag))) for run in (old, new))
    errors = _standard_errors(rows)

    def is_real(before: float, after: float) -> bool:
        gap = abs(before - old.alpha) + abs(after - new.alpha)
        return bool(gap > errors * math.sqrt((before + after) / 2 * share))

    return is_real


def _standard_errors(tests: int) -> float:
    """So many that noise alone seldom passes them in any of the tests."""
    return NormalDist().inv_cdf(1 - _FALSE_ALARMS / 2 / tests)
