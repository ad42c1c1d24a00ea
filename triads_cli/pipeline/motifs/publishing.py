"""Writes the triad analysis's `report/` and `private/`, and reads them back in today's form."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from triads_cli.motifs.effects import effect_size
from triads_cli.motifs.tables import COLUMNS, Tables, conformed, with_statistics_across_layers
from triads_cli.pipeline.provenance import fingerprint
from triads_cli.pipeline.results import Record, ResultFolder, read_report
from triads_cli.report.csv import to_csv
from triads_cli.report.motifs.disclosure import Rules, protect, what_is_withheld
from triads_cli.report.motifs.page import render

_NO_CSV = ("fits", "normality")


class Report:
    """The results that may be shared, in `report/`, and the complete ones, in `private/`."""

    def __init__(self, out: Path, record: Record) -> None:
        self._out, self._record = out, record
        self._shared, self._private = ResultFolder(out, "report"), ResultFolder(out, "private")
        self._published: tuple[Tables, Record] | None = None

    def is_current(self) -> bool:
        is_private_current = self._private.is_current(self._record)
        return is_private_current and self._shared.is_current({"key": (self._private.record() or {})["shared_key"]})

    def publish(self, complete: Tables, contributions: pd.DataFrame | None, rules: Rules) -> None:
        """Write both folders. Without `contributions`, the input is public and nothing is withheld."""
        shared, record = complete, self._record
        if contributions is not None:
            shared, audit = protect(complete, contributions, rules)
            complete = complete | {"audit": audit}
        tables, copies = shared_files = _as_files(shared)
        if contributions is not None:
            # Whoever knows all flows but one could try values until a digest of the input matches.
            digest = fingerprint(*(np.frombuffer(copy, np.uint8) for copy in copies.values()))
            record = record | {"input_fingerprint": digest, "key": "", "withheld": what_is_withheld(audit)}
            record["key"] = fingerprint(record)
        page = render(shared, record).encode()
        private_files = shared_files if contributions is None else _as_files(complete)
        self._private.publish(self._record | {"shared_key": record["key"]}, *private_files)
        self._shared.publish(record, tables, copies | {"index.html": page})
        self._published = shared, record

    def as_shared(self) -> tuple[Tables, Record]:
        return self._published or read_results(self._out)


def read_results(out: Path, *, complete: bool = False) -> tuple[Tables, Record]:
    """Return the tables and the record of either analysis's report. A triad report comes in today's form.

    With `complete` they are those of `private/`, where that is there and belongs to the same report.
    """
    tables, record = read_report(out)
    if record["analysis"] != "triads":
        return tables, record
    if record["format"] == 1:
        return _from_format_1(tables, record)
    private = ResultFolder(out, "private")
    if complete and (own := private.record()) and own["shared_key"] == record["key"]:
        return _with_periods(private.tables(own)), own
    return _with_periods(tables), record


def as_stored(tables: Tables) -> Tables:
    """Return the tables as users see them: without `period`, unless the input has periods."""
    if (tables["layers"]["period"] != "").any():
        return tables
    return {name: table.drop(columns="period", errors="ignore") for name, table in tables.items()}


def _with_periods(tables: Tables) -> Tables:
    """Undo `as_stored`, and give back the whole numbers that Parquet's nulls turned into floats."""
    restored = {}
    for name, table in tables.items():
        columns = COLUMNS.get(name, {})
        if "period" not in table and ("period" in columns or "layer" in table):
            table = table.assign(period="")
        restored[name] = table.astype({key: "Int64" for key, kind in columns.items() if kind == "whole or null"})
    return restored


def _as_files(tables: Tables) -> tuple[dict[str, pa.Table], dict[str, bytes]]:
    stored = as_stored(tables)
    copies = {f"{name}.csv": to_csv(table) for name, table in stored.items() if name not in _NO_CSV}
    return {name: _as_arrow(table) for name, table in stored.items()}, copies


def _as_arrow(table: pd.DataFrame) -> pa.Table:
    """A column of text stays one even if it is empty or all null."""
    types = {name: pa.string() if pd.api.types.is_string_dtype(kind) else None for name, kind in table.dtypes.items()}
    return pa.table({name: pa.array(table[name], kind, from_pandas=True) for name, kind in types.items()})


def _from_format_1(stored: Tables, record: Record) -> tuple[Tables, Record]:
    """Give a report of format 1 the effects of its counts, and take away its verdicts on flux and intensity.

    Those came from tests that did not keep their level. `triads report` adds the money test.
    """
    tables = {name: conformed(name, table) for name, table in _with_periods(stored).items()}
    motifs, findings, settings = tables["motifs"], tables["findings"], record["settings"]
    if settings["calibration"]:
        calibrated = ["calibrated_mean", "calibrated_std", "calibrated_z", "p_adjusted", "verdict"]
        motifs.loc[motifs["statistic"] != "count", calibrated] = None
        findings.loc[findings["statistic"] != "count", ["fingerprint", "p", "tested"]] = None, None, False
    counts = motifs[(motifs["statistic"] == "count") & (motifs["model"] == settings["models"][-1])]
    counts = counts.dropna(subset="verdict").merge(findings[["layer", "model", "statistic", "tested", "note"]])
    expected = counts["calibrated_mean"].where(counts["tested"])
    ratio = counts["observed"] / expected.where(expected > 0)
    leeway = np.exp(1.96 * counts["calibrated_std"] / expected)
    ratios = {"ratio": ratio, "ratio_low": ratio / leeway, "ratio_high": (ratio * leeway).where(ratio > 0)}
    effects = counts.assign(baseline="degrees", measure="count", expected=expected, **ratios)
    effects["size"] = effect_size(effects["ratio_low"].to_numpy(), effects["ratio_high"].to_numpy())
    tables["effects"] = conformed("effects", effects)
    settings = settings | {"public": True, "given": []}
    return with_statistics_across_layers(tables, settings["alpha"]), record | {"settings": settings}
