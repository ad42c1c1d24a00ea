"""Between Arrow, NumPy and lists. Arrow's own conversions import pandas, which takes longer than most files."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeAlias, TypeVar

import numpy as np
import pyarrow as pa

from triads_cli.arrays import Array

Column: TypeAlias = pa.ChunkedArray
Item = TypeVar("Item")
Result = TypeVar("Result")


def in_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Map on as many threads as Arrow uses. Worth it for Arrow and NumPy calls, which release the GIL."""
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(pool.map(function, items))


def to_numpy(chunk: pa.Array, dtype: type[np.generic], null: float = 0) -> Array:
    """The values of one chunk of numbers or booleans, without a copy where that is possible."""
    chunk = chunk.cast(pa.uint8() if dtype is np.bool_ else pa.from_numpy_dtype(dtype), safe=False)
    if not len(chunk):
        return np.empty(0, dtype)
    values = np.frombuffer(chunk.buffers()[1], dtype, len(chunk), chunk.offset * np.dtype(dtype).itemsize)
    return np.where(to_numpy(chunk.is_valid(), np.bool_), values, dtype(null)) if chunk.null_count else values


def joined(column: Column, dtype: type[np.generic], null: float = 0) -> Array:
    """A whole column as one new array."""
    return np.concatenate([np.empty(0, dtype), *in_threads(lambda chunk: to_numpy(chunk, dtype, null), column.chunks)])


def text_column(cells: Sequence[str]) -> Column:
    encoded = [cell.encode() for cell in cells]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.chunked_array([pa.Array.from_buffers(pa.large_string(), len(encoded), buffers)])
