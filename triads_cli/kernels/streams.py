"""Random streams. Number k of a stream is a function of its key and k alone (SplitMix64: Steele, Lea and Flood 2014).

So any worker can draw any sample, and buffers fill with vector instructions.
"""

import numpy as np

from triads_cli.kernels.arrays import Floats, Key
from triads_cli.kernels.intrinsics import log_of_positive
from triads_cli.kernels.jit import inlined


@inlined
def random_bits(key: Key, position: int) -> Key:
    """Return 64 random bits, which also serve as the key of a stream within the stream."""
    bits = key + np.uint64(position + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def uniform(key: Key, position: int) -> float:
    """Return a random number strictly between 0 and 1."""
    one_to_two = np.uint64(random_bits(key, position) >> np.uint64(12) | np.uint64(0x3FF0000000000000))
    return float(one_to_two.view(np.float64) - (1 - 2.0**-53))


@inlined
def fill_uniform(values: Floats, count: int, key: Key, position: int) -> None:
    """Write `count` uniform numbers, from this position of the stream on."""
    for index in range(count):
        values[index] = uniform(key, position + index)


@inlined
def fill_exponential(values: Floats, count: int, key: Key, position: int) -> None:
    """Write `count` exponential numbers with mean 1, from this position of the stream on."""
    for index in range(count):
        values[index] = -log_of_positive(uniform(key, position + index))
