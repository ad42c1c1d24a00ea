"""The Python interface, for notebooks: DataFrames in, the report's tables out.

Keyword arguments are the settings of a config file, such as `samples=1000` or `flows={"duplicates": "sum"}`.
With `out`, the usual folder is written and reused. Without it, a temporary one is used and deleted.
"""

import logging
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from logging.handlers import BufferingHandler
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from triads_cli.errors import LayersFailed
from triads_cli.layer_model import fit_layer as fit_layer
from triads_cli.pipeline import stages
from triads_cli.pipeline.motifs.publishing import as_stored, read_results
from triads_cli.pipeline.motifs.study import MotifStudy, check_sensitivity
from triads_cli.pipeline.settings import gather, plain
from triads_cli.pipeline.synergy.study import SynergyStudy, scan

File = str | os.PathLike[str]
Data = pd.DataFrame | File | Sequence[File]
Tables = dict[str, pd.DataFrame]


def find_motifs(
    data: Data, /, *, sensitivity: bool = False, out: File | None = None, config: File | None = None, **settings: Any
) -> Tables:
    """`triads run` on flows with the columns layer, source, target and weight.

    The tables are complete, as in `private/`. `given_groups`, `given_places` and `given_pairs` take a path or a
    DataFrame. Bad input raises `InputError`. A layer that fails gives a warning, and its reason is in `layers.status`.
    With `sensitivity` it also runs `triads sensitivity`, which adds the table of that name.
    """

    def analyse(folder: Path) -> None:
        with suppress(LayersFailed) if sensitivity else nullcontext():  # the second step tells of them too
            stages.run(MotifStudy, [_source(data)], folder, given)
        if sensitivity:
            check_sensitivity(folder, given)

    with TemporaryDirectory(prefix="triads-") as scratch:
        for name, value in settings.items():
            if name.startswith("given_") and isinstance(value, pd.DataFrame):
                settings[name] = Path(scratch, f"{name}.parquet")
                value.to_parquet(settings[name])
        given = _given(config, settings)
        return _tables(out, analyse)


def find_synergies(
    technologies: Data,
    products: Data,
    /,
    *,
    scan_lag: int | None = None,
    top: int = 1000,
    out: File | None = None,
    config: File | None = None,
    **settings: Any,
) -> Tables:
    """`triads synergy run` on two panels with the columns year, country, activity and value.

    The verdicts are in `regions`, and in `validated` of `links`.
    With `scan_lag` it also scans every triple at that lag, which adds the tables `scan_top` and `scan_signal`.
    """
    given = _given(config, settings)

    def analyse(folder: Path) -> None:
        stages.run(SynergyStudy, [_source(technologies), _source(products)], folder, given)
        if scan_lag is not None:
            scan(folder, given, lag=plain(scan_lag), top=plain(top))

    return _tables(out, analyse)


def _source(data: Data) -> pd.DataFrame | list[Path]:
    if isinstance(data, pd.DataFrame):
        return data
    return [Path(data)] if isinstance(data, str | os.PathLike) else [Path(file) for file in data]


def _given(config: File | None, settings: dict[str, Any]) -> dict[str, Any]:
    """Merge the config with the keywords, which may give a list of names as one text, and `labels` as a path."""
    for name, value in settings.items():
        if name == "labels" and isinstance(value, str | os.PathLike):
            settings[name] = [{"file": os.fspath(value)}]
        elif name in ("models", "statistics") and isinstance(value, str):
            settings[name] = value.split(",")
    return gather(Path(config) if config else None, settings)


@contextmanager
def _as_python_warnings() -> Iterator[None]:
    """Issue what the command would print as a warning, once the block has ended."""
    log, handler = logging.getLogger("triads"), BufferingHandler(capacity=1 << 30)
    handler.setLevel(logging.WARNING)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        for message in dict.fromkeys(record.getMessage() for record in handler.buffer):
            warnings.warn(message, stacklevel=5)


def _tables(out: File | None, analyse: Callable[[Path], None]) -> Tables:
    """Run the analysis in `out`, or in a temporary folder, and read its complete tables."""
    with _as_python_warnings(), ExitStack() as stack:
        folder = Path(out or stack.enter_context(TemporaryDirectory(prefix="triads-")))
        try:
            analyse(folder)
        except LayersFailed as failure:
            warnings.warn(str(failure), stacklevel=3)
        tables, record = read_results(folder, complete=True)
        return as_stored(tables) if record["analysis"] == MotifStudy.analysis else tables
