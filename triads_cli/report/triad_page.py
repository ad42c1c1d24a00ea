"""The triad report's index.html."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa


def render(tables: Mapping[str, pa.Table], record: Mapping[str, Any]) -> str:
    return f"<!doctype html><title>Report</title><p>{len(tables)} tables, seed {record['settings']['seed']}."
