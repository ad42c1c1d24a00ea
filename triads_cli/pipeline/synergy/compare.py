"""Compares two synergy runs, and tells changes of significance from sampling noise."""

import math
from collections.abc import Callable, Iterator
from statistics import NormalDist
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from triads_cli.pipeline.differences import Finished, changed_data, changed_settings, section
from triads_cli.pipeline.synergy.plan import Contents
from triads_cli.report.synergy.page import is_above_chance
from triads_cli.synergy.panels import pairs_at
from triads_cli.text import Show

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
        self.tables = {name: pa.Table.from_pandas(frame) for name, frame in finished.tables.items()}
        settings = finished.manifest.settings
        self.alpha, self.samples, self.lags = settings["alpha"], settings["samples"], settings["lags"]
        self.regions = {region["name"]: region for region in settings["regions"]}
        self.contents = Contents.of(finished.manifest)
        self.digests = {str(year): digest for year, digest in self.contents.digests.items()}
        signals = (self.tables[name] for name in ("scan_signal", "signal") if name in self.tables)
        self.signal = {(row["region"], row["lag"]): row for table in signals for row in table.to_pylist()}

    def pairs_at(self, lag: int) -> list[Any]:
        return pairs_at(lag, *(side.years for side in self.contents.sides.values()))

    def question(self, lag: int, region: str | None = None) -> tuple[Any, ...]:
        """Two runs that ask the same one differ only in their random numbers."""
        data = [self.digests[str(year)] for pair in self.pairs_at(lag) for year in pair.years]
        return data, self.alpha, self.regions.get(region)


def compare(old: Finished, new: Finished, show: Show) -> bool:
    """Returns whether a link, a motif or a signal changed its significance by more than sampling noise."""
    before, after = _Run(old), _Run(new)
    sections = [changed_data(before.digests, after.digests), changed_settings(old.manifest, new.manifest)]
    is_changed = False
    for subject, header, changes in (
        ("Signals whose place above chance", ["region", "lag", "old phi", "new phi"], list(_signals(before, after))),
        ("Links whose significance", [*_KEYS["links"], "old p", "new p"], _crossings(before, after, "links")),
        ("Motifs whose significance", [*_KEYS["lambda"], "old p", "new p"], _crossings(before, after, "lambda")),
    ):
        real = [change.row for change in changes if change.is_real]
        text = section(f"{subject} changed", header, real, _LISTED)
        if noise := len(changes) - len(real):
            text += f"\nAnother {noise:,} differ within sampling noise."
        sections.append(text)
        is_changed |= bool(real)
    show("\n\n".join(sections))
    return is_changed


def _signals(old: _Run, new: _Run) -> Iterator[_Change]:
    for region, lag in sorted(old.signal.keys() & new.signal.keys()):
        before, after = old.signal[region, lag], new.signal[region, lag]
        if is_above_chance(before, old.alpha) != is_above_chance(after, new.alpha):
            error = math.hypot(_phi_error(before, old), _phi_error(after, new))
            is_far = abs(before["phi"] - after["phi"]) > _standard_errors(len(new.signal)) * error
            is_real = is_far and old.question(lag, region) != new.question(lag, region)
            yield _Change([region, lag, before["phi"], after["phi"]], is_real)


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
            shown = [row[key] for key in (*_KEYS[name], "old", "new")]
            changes.append(_Change(shown, is_real(row["old"] or 1, row["new"] or 1)))
    return sorted(changes, key=lambda change: (-abs((change.row[-1] or 1) - (change.row[-2] or 1)), change.row[:-2]))


def _at_lag(table: pa.Table, lag: int, keys: list[str], p: str) -> pa.Table:
    return table.select([*keys, "p"]).filter(pc.equal(table["lag"], lag)).rename_columns([*keys, p])


def _judge(old: _Run, new: _Run, lag: int, rows: int) -> Callable[[float, float], bool]:
    """Whether two mean p, on different sides of their alpha, are further from agreeing than sampling explains."""
    if old.question(lag) == new.question(lag):
        return lambda _before, _after: False
    share = sum(1 / (run.samples * len(run.pairs_at(lag))) for run in (old, new))
    errors = _standard_errors(rows)

    def is_real(before: float, after: float) -> bool:
        gap = abs(before - old.alpha) + abs(after - new.alpha)
        return bool(gap > errors * math.sqrt((before + after) / 2 * share))

    return is_real


def _standard_errors(tests: int) -> float:
    """So many that noise alone seldom passes them in any of the tests."""
    return NormalDist().inv_cdf(1 - _FALSE_ALARMS / 2 / tests)
