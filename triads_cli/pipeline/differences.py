"""What `compare` does alike for both analyses."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from triads_cli.errors import InputError
from triads_cli.pipeline import settings
from triads_cli.pipeline.motifs.publishing import read_results
from triads_cli.pipeline.motifs.settings import MotifSettings
from triads_cli.pipeline.results import belongs_to
from triads_cli.pipeline.synergy.settings import SynergySettings
from triads_cli.pipeline.workspace import Manifest, Workspace
from triads_cli.text import aligned


class Finished(NamedTuple):
    """A run whose report matches its manifest."""

    manifest: Manifest
    tables: dict[str, pd.DataFrame]
    folder: Path


def finished_pair(old: Path, new: Path) -> tuple[Finished, Finished]:
    pair = _finished(old), _finished(new)
    if pair[0].manifest.analysis != pair[1].manifest.analysis:
        raise InputError(f"{old} and {new} hold different analyses. Compare two runs of the same one.")
    return pair


def changed_data(old: Mapping[str, str], new: Mapping[str, str]) -> str:
    """From each run's layer names and digests."""
    rows = [
        [name, "added" if name not in old else "removed" if name not in new else "changed"]
        for name in {**old, **new}
        if old.get(name) != new.get(name)
    ]
    return section("Layers whose data changed", ["layer", "change"], rows)


def changed_settings(old: Manifest, new: Manifest) -> str:
    """Return the section on the settings that differ."""
    kind = SynergySettings if new.analysis == "synergy" else MotifSettings
    rows = settings.changed_settings(*(settings.with_defaults(kind, run.settings) for run in (old, new)))
    return section("Settings that changed", ["setting", "old", "new"], rows)


def section(title: str, header: list[str], rows: list[list[Any]], most: int | None = None) -> str:
    rest = f"\n... and {len(rows) - most:,} more" if most and len(rows) > most else ""
    return f"{title}: {len(rows):,}\n{aligned(header, rows[:most])}{rest}" if rows else f"{title}: none"


def _finished(out: Path) -> Finished:
    tables, record = read_results(out, complete=True)
    workspace = Workspace(out, record["analysis"])
    manifest = workspace.manifest()
    if "withheld" in record:  # a protected report hides its input's fingerprint, and `private/` is not there
        record = record | {"input_fingerprint": manifest.input_fingerprint}
    if not belongs_to(record, manifest):
        raise workspace.too_early("report", "a report older than its data or settings")
    return Finished(manifest, tables, out)
