"""NumPy to Arrow and back through the buffers: `pyarrow.array` would import pandas into every worker."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from triads_cli.data.arrays import Array, Bools, Ints


def numbers(values: Array) -> pa.Array:
    """Without a copy, and without nulls."""
    values = np.ascontiguousarray(values)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(values)])


def texts(values: Sequence[str | None]) -> pa.Array:
    encoded = [(value or "").encode() for value in values]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    present = _bits(np.array([value is not None for value in values], bool)) if None in values else None
    return pa.Array.from_buffers(
        pa.string(), len(encoded), [present, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    )


def coded(indices: Ints, names: Sequence[str] | pa.Array) -> pa.Array:
    """The text `names[indices]`, held as a dictionary."""
    dictionary = names if isinstance(names, pa.Array) else texts(names)
    return pa.DictionaryArray.from_arrays(numbers(indices), dictionary, safe=False)


def repeated(name: str, rows: int) -> pa.Array:
    return coded(np.zeros(rows, np.int32), [name])


def table(columns: Mapping[str, Any], types: Mapping[str, str] | None = None) -> pa.Table:
    """A table in which NaN and None are null. `types` orders the columns and gives each "text" or a NumPy type."""
    types = types or dict.fromkeys(columns, "")
    return pa.Table.from_arrays([_column(columns[name], kind) for name, kind in types.items()], names=list(types))


def values(column: pa.Array | pa.ChunkedArray, *, copy: bool = True) -> Array:
    """A numeric column, with NaN for null. Always writable, since numba would compile again for a read-only array."""
    if isinstance(column, pa.ChunkedArray):
        parts = [values(chunk, copy=copy) for chunk in column.chunks]
        return parts[0] if len(parts) == 1 else np.concatenate(parts or [np.empty(0)])
    if column.null_count:
        return np.array(column.to_pylist(), float)
    view = np.from_dlpack(column)
    if copy or not len(view) or not column.buffers()[1].is_mutable:
        return view.copy()
    return np.frombuffer(column.buffers()[1], view.dtype, len(view), column.offset * view.itemsize)


def positions(column: pa.ChunkedArray, names: Sequence[str]) -> Ints:
    """Where each text of a dictionary column stands among the names."""
    parts = []
    for chunk in column.chunks:
        indices, dictionary = values(chunk.indices, copy=False), chunk.dictionary.to_pylist()
        if dictionary != names:
            position = {name: index for index, name in enumerate(names)}
            indices = np.array([position[name] for name in dictionary], np.int32)[indices]
        parts.append(indices)
    return parts[0] if len(parts) == 1 else np.concatenate(parts or [np.empty(0, np.int32)])


def _column(data: Any, kind: str) -> pa.Array:
    if isinstance(data, pa.Array | pa.ChunkedArray):
        return data
    if kind == "text":
        return texts(data)
    array = np.ascontiguousarray(data, dtype=kind or None)
    if array.dtype == bool:
        return pa.Array.from_buffers(pa.bool_(), len(array), [None, _bits(array)])
    if array.dtype.kind == "f" and np.isnan(array).any():
        buffers = [_bits(~np.isnan(array)), pa.py_buffer(array)]
        return pa.Array.from_buffers(pa.from_numpy_dtype(array.dtype), len(array), buffers)
    return numbers(array)


def _bits(flags: Bools) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))
