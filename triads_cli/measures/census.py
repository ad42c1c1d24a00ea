"""The count, flux and intensity of the 13 triads. The method follows from the shape of the networks."""

from collections.abc import Sequence

import numpy as np

from triads_cli.arrays import Floats
from triads_cli.measures import bit_rows, triangles
from triads_cli.network import Batch


def census(batch: Batch, statistics: Sequence[str]) -> Floats:
    """`result[network, statistic, triad]`, with the triads 1 to 13 at 0 to 12."""
    engine = bit_rows if _suits_bit_rows(batch) else triangles
    counts, fluxes = engine.counts_and_fluxes(batch).transpose(1, 0, 2)
    measured = {"count": counts, "flux": fluxes}
    if "intensity" in statistics:
        measured["intensity"] = triangles.intensities(batch)
    # Sums over open triads are differences, which leave rounding errors where there is no triad.
    return np.stack([np.where(counts > 0, np.maximum(measured[name], 0), 0) for name in statistics], axis=1)


def _suits_bit_rows(batch: Batch) -> bool:
    if batch.weight.dtype == np.float64:  # an observed network, which is measured once and deserves every digit
        return False
    links = len(batch.source) / batch.size
    return batch.nodes <= 1024 or links >= batch.nodes**2 / 256
