"""The parts of a comparison that are alike for both analyses."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from triads_cli.pipeline import settings
from triads_cli.pipeline.workspace import Manifest
from triads_cli.text import aligned


class Finished(NamedTuple):
    """A run whose report matches its manifest."""

    manifest: Manifest
    tables: dict[str, pd.DataFrame]
    folder: Path


def changed_data(old: Mapping[str, str], new: Mapping[str, str]) -> str:
    """Return the section on the layers that differ, from each run's digest of each layer."""
    rows = [
        [name, "added" if name not in old else "removed" if name not in new else "changed"]
        for name in {**old, **new}
        if old.get(name) != new.get(name)
    ]
    return section("Layers whose data changed", ["layer", "change"], rows)


def changed_settings(old: Manifest, new: Manifest) -> str:
    """Return the section on the settings that differ."""
    rows = settings.changed_settings(old.settings, new.settings)
    return section("Settings that changed", ["setting", "old", "new"], rows)


def section(title: str, header: list[str], rows: list[list[Any]], most: int | None = None) -> str:
    """Lay out a title, the number of rows, and the first `most` of them."""
    rest = f"\n... and {len(rows) - most:,} more" if most and len(rows) > most else ""
    return f"{title}: {len(rows):,}\n{aligned(header, rows[:most])}{rest}" if rows else f"{title}: none"
