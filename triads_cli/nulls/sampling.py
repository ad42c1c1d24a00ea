"""Draws weighted networks from a fitted model. Its density chooses how the links are drawn."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from triads_cli.data.arrays import Floats, Ints
from triads_cli.data.network import Batch
from triads_cli.kernels.jit import kernel
from triads_cli.kernels.sampling.drawn import BUFFER, room_for
from triads_cli.kernels.sampling.pairwise import Pairwise, pairs_to_try, pairwise
from triads_cli.kernels.sampling.skipping import Skipping, skipping
from triads_cli.kernels.streams import fill_exponential, random_bits
from triads_cli.nulls.binary import Multipliers
from triads_cli.nulls.keys import Key

_BATCH_LINKS = 1 << 19
_LARGEST_CLUTCH = 32
_PAIRS_FOR_A_LINK = 5  # up to here it is cheaper to try every pair than to skip


class Ensemble(NamedTuple):
    """Sample k depends on the key and on k alone. `rates[part, end, node]` is None for a model without weights."""

    key: Key
    links: float
    sampler: Pairwise | Skipping
    rates: Floats | None

    def batches(self, samples: range) -> Iterator[Batch]:
        size = batch_size(self.links)
        for first in range(samples.start - samples.start % size, samples.stop, size):
            yield self.draw(range(max(first, samples.start), min(first + size, samples.stop)))

    def draw(self, samples: range) -> Batch:
        drawn = room_for(len(samples), self.sampler.clutch, self.links)
        self.sampler.draw(self.key, samples.start, drawn)
        ends = drawn.source[: drawn.offsets[-1]], drawn.target[: drawn.offsets[-1]]
        return self.weighed(Batch(len(self.sampler.node), drawn.offsets, *ends, np.empty(0, np.float32)), samples.start)

    def weighed(self, batch: Batch, first_sample: int) -> Batch:
        """With weights drawn on its links, as float32 so that stored and streamed samples measure the same."""
        if self.rates is None:
            return batch
        weight = np.empty(len(batch.source), np.float32)
        _draw_weights(self.key, first_sample, self.rates, batch.offsets, batch.source, batch.target, weight)
        return batch._replace(weight=weight)


def batch_size(links: float) -> int:
    """A power of two, so that a batch is made of whole clutches."""
    return 1 << int(np.clip(np.log2(_BATCH_LINKS / max(links, 1)), 0, 12))


def ensemble(fit: Multipliers, rates: Floats | None, key: Key) -> Ensemble:
    links = float(fit.out_degrees.sum())
    if pairs_to_try(fit) <= _PAIRS_FOR_A_LINK * links:
        return Ensemble(key, links, pairwise(fit), rates)
    return Ensemble(key, links, skipping(fit, links, min(batch_size(links), _LARGEST_CLUTCH)), rates)


@kernel
def _draw_weights(
    key: Key, first: int, rates: Floats, offsets: Ints, source: Ints, target: Ints, weight: Floats
) -> None:
    """Every link gets an exponential of its own, so the two weights of a mutual pair are independent (Eq. 36)."""
    amounts, link_rates = np.empty(BUFFER), np.empty(BUFFER)
    for run in range(len(offsets) - 1):
        run_key = random_bits(random_bits(key, 1), 2 * first + run)
        out_rate, in_rate = rates[run % len(rates), 0], rates[run % len(rates), 1]
        for start in range(offsets[run], offsets[run + 1], BUFFER):
            count = min(BUFFER, offsets[run + 1] - start)
            whole_vectors = (count + 31) // 32 * 32
            fill_exponential(amounts, whole_vectors, run_key, start - offsets[run])
            for k in range(count):
                link_rates[k] = out_rate[source[np.uint64(start + k)]] + in_rate[target[np.uint64(start + k)]]
            for k in range(count):
                weight[np.uint64(start + k)] = amounts[k] / abs(link_rates[k])  # a negligible link's rate is left free
