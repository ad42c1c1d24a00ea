"""The catalogue of statistics: the ways in which the triads of a network are measured."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from triads_cli.data.arrays import Floats
from triads_cli.data.network import Batch


class Statistic(NamedTuple):
    """One number for each of the 13 triads.

    `test` is the measure of the table `effects` that gives its verdicts, if any does. `measure` returns
    `[network, triad]` for a batch. Those without one come from the census, which finds them in one pass.
    """

    name: str
    needs_weights: bool
    test: str | None
    seconds_per_link: float  # a rough cost, by which work is shared out
    measure: Callable[[Batch], Floats] | None = None


STATISTICS = {
    statistic.name: statistic
    for statistic in (
        Statistic("count", needs_weights=False, test="count", seconds_per_link=1e-8),
        Statistic("flux", needs_weights=True, test="money", seconds_per_link=5e-9),
        Statistic("intensity", needs_weights=True, test=None, seconds_per_link=5e-8),
    )
}


def without_weights(names: Sequence[str]) -> tuple[str, ...]:
    """Those of the statistics that need the links alone."""
    return tuple(name for name in names if not STATISTICS[name].needs_weights)


def measure(batch: Batch, names: Sequence[str]) -> dict[str, Floats]:
    """Measure every network of a batch. Each statistic has a row for each network and a column for each triad."""
    from triads_cli.motifs.census import census  # settings need the catalogue, and no compiled code

    own = {name: function(batch) for name in names if (function := STATISTICS[name].measure)}
    counted = [name for name in names if name not in own]
    measured = own | dict(zip(counted, np.moveaxis(census(batch, counted), 1, 0), strict=True))
    return {name: measured[name] for name in names}
