"""Where both samplers put the links that they draw."""

from typing import NamedTuple

import numpy as np

from triads_cli.data.arrays import Index, Ints
from triads_cli.kernels.jit import inlined

BUFFER = 256  # random numbers made at once


class Drawn(NamedTuple):
    """A batch in the making, and the clutch of samples that is being drawn for it.

    Rows 2s and 2s + 1 of `found` have the one-way links and the mutual pairs of the clutch's sample s, as far as
    `filled`. Each is one word, with the source in its upper half.
    """

    offsets: Ints
    source: Ints
    target: Ints
    found: Ints
    filled: Ints


def room_for(samples: int, clutch: int, links: float) -> Drawn:
    source, target = np.empty((2, _most(samples * links)), np.uint32)
    found = np.empty((2 * clutch, _most(links) + BUFFER), np.uint64)
    return Drawn(np.zeros(2 * samples + 1, np.int64), source, target, found, np.empty(len(found), np.uint32))


def _most(mean: float) -> int:
    """Bernstein's inequality puts the chance of more links than this below 1e-40."""
    return int(mean + 20 * mean**0.5 + 200)


@inlined
def check_room(drawn: Drawn, count: Index) -> None:
    for filled in drawn.filled:
        if filled + count >= drawn.found.shape[1]:
            raise OverflowError("a sample has far more links than its model allows")


@inlined
def add_sample(drawn: Drawn, index: int, sample: int, node: Ints) -> None:
    """Makes a sample of the clutch the batch's network `index`. `node` undoes the sampler's own numbering."""
    offsets, source, target, found, filled = drawn
    one, half = np.uint64(1), np.uint64(32)
    one_way, mutual = found[2 * sample, : filled[2 * sample]], found[2 * sample + 1, : filled[2 * sample + 1]]
    start = offsets[2 * index]
    middle = offsets[2 * index + 1] = start + len(one_way)
    offsets[2 * index + 2] = middle + 2 * len(mutual)
    if offsets[2 * index + 2] > len(source):
        raise OverflowError("the samples have far more links than their model allows")
    # The two halves are shuffled together: neighbours that share a node slow down the census and Parquet's encoder.
    for place, links in enumerate((one_way[: (len(one_way) + 1) // 2], one_way[(len(one_way) + 1) // 2 :])):
        for k in range(len(links)):
            at = np.uint64(start + place + 2 * k)
            source[at], target[at] = node[links[k] >> half], node[np.uint32(links[k])]
    for k in range(len(mutual)):
        at = np.uint64(middle + 2 * k)
        source[at] = target[at + one] = node[mutual[k] >> half]
        target[at] = source[at + one] = node[np.uint32(mutual[k])]
