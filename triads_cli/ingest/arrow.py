"""Between Arrow, NumPy and lists. Arrow's own conversions import pandas, which takes longer than most files."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike

from triads_cli.data.arrays import Array
from triads_cli.ingest.threads import in_threads

Column: TypeAlias = pa.ChunkedArray


def to_numpy(chunk: pa.Array, dtype: type[np.generic], null: float = 0) -> Array:
    """The values of one chunk of numbers or booleans, without a copy where that is possible."""
    chunk = chunk.cast(pa.uint8() if dtype is np.bool_ else pa.from_numpy_dtype(dtype), safe=False)
    if not len(chunk):
        return np.empty(0, dtype)
    values = np.frombuffer(chunk.buffers()[1], dtype, len(chunk), chunk.offset * np.dtype(dtype).itemsize)
    return np.where(to_numpy(chunk.is_valid(), np.bool_), values, dtype(null)) if chunk.null_count else values


def assembled(column: Column, dtype: DTypeLike, convert: Callable[[int], Array]) -> Array:
    """One new array, made of what `convert` gives for the number of each chunk."""
    bounds = np.cumsum([0, *map(len, column.chunks)])
    result = np.empty(len(column), dtype)
    in_threads(
        lambda number: np.copyto(result[bounds[number] : bounds[number + 1]], convert(number)), range(column.num_chunks)
    )
    return result


def joined(column: Column, dtype: type[np.generic], null: float = 0) -> Array:
    return assembled(column, dtype, lambda number: to_numpy(column.chunk(number), dtype, null))


def text_column(cells: Sequence[str]) -> Column:
    encoded = [cell.encode() for cell in cells]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.chunked_array([pa.Array.from_buffers(pa.large_string(), len(encoded), buffers)])
