"""Spreading NumPy and Arrow calls, which release the GIL, over the cores."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
import pyarrow as pa

from triads_cli.data.arrays import Array, Ints

Item = TypeVar("Item")
Result = TypeVar("Result")

_BLOCK = 1 << 17  # rows whose temporary arrays stay in the processor's cache


def in_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    items = list(items)
    if len(items) < 2:
        return list(map(function, items))
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(pool.map(function, items))


def in_blocks(function: Callable[[slice], Result], length: int, block: int = _BLOCK) -> list[Result]:
    return in_threads(function, (slice(start, min(start + block, length)) for start in range(0, length, block)))


def gather(values: Array, positions: Ints) -> Array:
    """`values[positions]`, for positions known to be in range."""
    result = np.empty(len(positions), values.dtype)
    in_blocks(lambda block: values.take(positions[block], out=result[block], mode="clip"), len(positions))
    return result
