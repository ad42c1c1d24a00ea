"""The arrays that kernels take: short names for their types, and a batch of networks."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bools = NDArray[np.bool_]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Index = int | np.integer[Any]
Key = np.uint64  # names a stream of random numbers


class Batch(NamedTuple):
    """Networks laid end to end, in the order that the kernels rely on.

    Network s has its one-way links from `offsets[2s]` to `offsets[2s + 1]`, and then, up to `offsets[2s + 2]`,
    its mutual pairs, with the two links of a pair side by side. `weight` is empty where there are no weights.
    """

    nodes: int
    offsets: Ints
    source: Ints
    target: Ints
    weight: Floats

    @property
    def size(self) -> int:
        """The number of networks."""
        return len(self.offsets) // 2

    def single(self, index: Index) -> "Batch":
        """Return a copy of one of the networks."""
        offsets = self.offsets[2 * index : 2 * index + 3]
        links = slice(offsets[0], offsets[2])
        source, target, weight = self.source[links].copy(), self.target[links].copy(), self.weight[links].copy()
        return Batch(self.nodes, offsets - offsets[0], source, target, weight)


def aligned_zeros(shape: int | tuple[int, ...], dtype: type[np.generic]) -> Array:
    """Return zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape if isinstance(shape, tuple) else (shape,)) * np.dtype(dtype).itemsize
    spare = np.zeros(size + 64, np.uint8)
    return spare[-spare.ctypes.data % 64 :][:size].view(dtype).reshape(shape)
