"""Short names for array types, and two array functions that NumPy lacks."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
Bools = NDArray[np.bool_]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Index = int | np.integer[Any]


def aligned(size: int, dtype: DTypeLike) -> Array:
    """Like `np.empty`, starting on a cache line."""
    spare = np.empty(size * np.dtype(dtype).itemsize + 64, np.uint8)
    return spare[-spare.ctypes.data % 64 :][: len(spare) - 64].view(dtype)


def classes_of(features: Floats) -> tuple[Ints, Ints, Floats]:
    """For the distinct columns: one column of each, every column's class, and the sizes of the classes."""
    order = np.lexsort(features)
    ordered = features[:, order]
    starts = np.ones(len(order), bool)
    starts[1:] = (ordered[:, 1:] != ordered[:, :-1]).any(0)
    membership = np.empty(len(order), np.int64)
    membership[order] = np.cumsum(starts) - 1
    return order[starts], membership, np.bincount(membership).astype(float)
