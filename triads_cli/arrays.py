"""Short names for array types, and arrays that start on a cache line."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
Bools = NDArray[np.bool_]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Index = int | np.integer[Any]


def aligned(size: int, dtype: DTypeLike) -> Array:
    """Like `np.empty`."""
    spare = np.empty(size * np.dtype(dtype).itemsize + 64, np.uint8)
    return spare[-spare.ctypes.data % 64 :][: len(spare) - 64].view(dtype)
