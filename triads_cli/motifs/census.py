"""The count, flux and intensity of the 13 triads. The method follows from the shape of the networks."""

import math
from collections.abc import Sequence

import numpy as np

from triads_cli.data.arrays import Floats
from triads_cli.data.network import Batch
from triads_cli.kernels.census import bit_rows, hub_rows, triangles, walks
from triads_cli.kernels.lanes import BITS_IN_WORD

_FEW_NODES = 32 * BITS_IN_WORD  # up to here rows of bits are fastest, however sparse the network


def census(batch: Batch, statistics: Sequence[str]) -> Floats:
    """Measure each network's triads. Returns `result[network, statistic, triad]`, with triads 1 to 13 at 0 to 12."""
    measured = {}
    if "flux" in statistics:
        # An observed network, in float64, is measured once and deserves every digit.
        engine = bit_rows if _suits_bit_rows(batch) and batch.weight.dtype == np.float32 else walks
        measured["count"], measured["flux"] = engine.counts_and_fluxes(batch)
    else:
        measured["count"] = _counts(batch)
    if "intensity" in statistics:
        measured["intensity"] = walks.intensities(batch)
    result = np.empty((batch.size, len(statistics), 13))
    for index, name in enumerate(statistics):
        # Sums over open triads are differences, which leave rounding errors where there is no triad.
        result[:, index] = np.where(measured["count"] > 0, np.maximum(measured[name], 0), 0)
    return result


def _counts(batch: Batch) -> Floats:
    """Most triangles have a hub, so even a large network needs bits for few nodes, and a walk only among the rest."""
    degree = len(batch.source) / max(batch.size * batch.nodes, 1)
    if batch.nodes <= max(_FEW_NODES, 40 * degree):
        lines = math.ceil(batch.nodes / hub_rows.LINE_HUBS)
    else:
        lines = max(round(55 * degree**0.5 / hub_rows.LINE_HUBS), 1)  # about the fastest on networks of firms
    closed, wedges = hub_rows.triangles_and_wedges(batch, lines)
    if batch.nodes > (first_other := lines * hub_rows.LINE_HUBS):
        closed += triangles.triangles_beyond(batch, first_other)
    return triangles.counts_from(closed, wedges)


def _suits_bit_rows(batch: Batch) -> bool:
    return batch.nodes <= _FEW_NODES or len(batch.source) / batch.size >= batch.nodes**2 / (4 * BITS_IN_WORD)
