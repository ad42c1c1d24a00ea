"""Short names for array types, and two array functions that NumPy lacks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bools = NDArray[np.bool_]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Index = int | np.integer[Any]


def aligned_zeros(shape: int | tuple[int, ...], dtype: type[np.generic]) -> Array:
    """Starting on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    spare = np.zeros(size + 64, np.uint8)
    return spare[-spare.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


def classes_of(features: Floats) -> tuple[Ints, Ints, Floats]:
    """For the distinct columns: one column of each, every column's class, and the sizes of the classes."""
    order = np.lexsort(features)
    ordered = features[:, order]
    starts = np.ones(len(order), bool)
    starts[1:] = (ordered[:, 1:] != ordered[:, :-1]).any(0)
    membership = np.empty(len(order), np.int64)
    membership[order] = np.cumsum(starts) - 1
    return order[starts], membership, np.bincount(membership).astype(float)
