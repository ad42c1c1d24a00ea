"""Vectors for numba kernels. LLVM fits them to the widest registers that the processor has.

A value is a run of vectors, each with eight lanes, or sixteen of float32. Only kernels can call these operations, and
nothing checks bounds. Arrays are contiguous, and an index counts their items as in `array.flat`.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from triads_cli.kernels.intrinsics import operation

Lanes = Any
_INT32 = ir.IntType(32)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, vectors: int) -> None:
        self.dtype, self.vectors, self.width = dtype, vectors, 16 if dtype == types.float32 else 8
        super().__init__(f"Lanes({dtype}, {vectors})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: _LanesType) -> None:
        vector = ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), lanes.width)
        super().__init__(manager, lanes, ir.ArrayType(vector, lanes.vectors))


def _addresses(context: Any, builder: Any, signature: Any, arguments: Any, run: Any) -> list[Any]:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    first = builder.bitcast(builder.gep(array.data, [index]), run.element.as_pointer())
    return [builder.gep(first, [_INT32(k)], source_etype=run.element) for k in range(run.count)]


def _shuffle(builder: Any, first: Any, second: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INT32, len(picks)), picks))


def _spread(builder: Any, scalar: Any, width: int) -> Any:
    single = builder.insert_element(ir.Constant(ir.VectorType(scalar.type, width), None), scalar, _INT32(0))
    return _shuffle(builder, single, single, [0] * width)


def _each(builder: Any, operation: Callable[..., Any], *runs: Any) -> Any:
    vectors = zip(*(cgutils.unpack_tuple(builder, run) for run in runs), strict=True)
    return cgutils.pack_array(builder, [operation(*operands) for operands in vectors])


def _call(builder: Any, name: str, *vectors: Any) -> Any:
    kind = vectors[0].type
    function_type = ir.FunctionType(kind, [kind] * len(vectors))
    full_name = f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}"
    return builder.call(cgutils.get_or_insert_function(builder.module, function_type, full_name), vectors)


@operation
def load(_typing: Any, array: Any, index: Any, vectors: Any) -> Any:
    """Load a constant number of vectors from `index` on."""
    lanes = _LanesType(array.dtype, vectors.literal_value)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        addresses = _addresses(context, builder, signature, arguments, context.get_value_type(lanes))
        return cgutils.pack_array(builder, [builder.load(address, align=1) for address in addresses])

    return lanes(array, index, vectors), generate


@operation
def load_spaced(_typing: Any, array: Any, _index: Any, vectors: Any, _spacing: Any) -> Any:
    """Load a constant number of vectors that start `spacing` items apart."""
    lanes = _LanesType(array.dtype, vectors.literal_value)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        run, (values, start, _, spacing) = context.get_value_type(lanes), arguments
        starts = [builder.add(start, builder.mul(spacing, spacing.type(k))) for k in range(lanes.vectors)]
        addresses = [_addresses(context, builder, signature, (values, at), run)[0] for at in starts]
        return cgutils.pack_array(builder, [builder.load(address, align=1) for address in addresses])

    return lanes(array, types.int64, vectors, types.int64), generate


@operation
def store(_typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Write a run to the array from `index` on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        addresses = _addresses(context, builder, signature, arguments, arguments[2].type)
        for vector, address in zip(cgutils.unpack_tuple(builder, arguments[2]), addresses, strict=True):
            builder.store(vector, address, align=1)

    return types.void(array, index, lanes), generate


@operation
def zeros(_typing: Any, dtype: Any, vectors: Any) -> Any:
    """Make a constant number of vectors of zeros."""
    lanes = _LanesType(dtype.instance_type, vectors.literal_value)
    return lanes(dtype, vectors), lambda context, *_: ir.Constant(context.get_value_type(lanes), None)


@operation
def filled_with(_typing: Any, value: Any, vectors: Any) -> Any:
    """Put one value in every lane of a constant number of vectors."""
    lanes = _LanesType(value, vectors.literal_value)

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return cgutils.pack_array(builder, [_spread(builder, arguments[0], lanes.width)] * lanes.vectors)

    return lanes(value, vectors), generate


@operation
def counting_from(_typing: Any, first: Any, vectors: Any) -> Any:
    """Count up from an integer, through a constant number of vectors."""
    lanes = _LanesType(first, vectors.literal_value)

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        kind = context.get_value_type(lanes).element
        steps = [ir.Constant(kind, list(range(kind.count * k, kind.count * (k + 1)))) for k in range(lanes.vectors)]
        start = _spread(builder, arguments[0], kind.count)
        return cgutils.pack_array(builder, [builder.add(start, step) for step in steps])

    return lanes(first, vectors), generate


@operation
def join(_typing: Any, first: Any, second: Any) -> Any:
    """Put one run after the other."""

    def generate(_context: Any, builder: Any, _signature: Any, runs: Any) -> Any:
        return cgutils.pack_array(builder, [vector for run in runs for vector in cgutils.unpack_tuple(builder, run)])

    return _LanesType(first.dtype, first.vectors + second.vectors)(first, second), generate


@operation
def part(_typing: Any, lanes: Any, start: Any, stop: Any) -> Any:
    """Take the vectors of a run between constant bounds."""
    chosen = slice(start.literal_value, stop.literal_value)

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return cgutils.pack_array(builder, cgutils.unpack_tuple(builder, arguments[0])[chosen])

    return _LanesType(lanes.dtype, chosen.stop - chosen.start)(lanes, start, stop), generate


@operation
def swap_halves(_typing: Any, lanes: Any) -> Any:
    """Exchange the two halves of each vector."""

    def generate(_context: Any, builder: Any, _signature: Any, runs: Any) -> Any:
        order = [lane ^ lanes.width // 2 for lane in range(lanes.width)]
        return _each(builder, lambda vector: _shuffle(builder, vector, vector, order), *runs)

    return lanes(lanes), generate


@operation
def transposed(_typing: Any, lanes: Any) -> Any:
    """Transpose a run of as many vectors as each has lanes, by repeated perfect shuffles."""
    side, half = lanes.width, lanes.width // 2

    def generate(_context: Any, builder: Any, _signature: Any, runs: Any) -> Any:
        rows = cgutils.unpack_tuple(builder, runs[0])
        halves = [[first + k // 2 + side * (k % 2) for k in range(side)] for first in (0, half)]
        for _ in range(side.bit_length() - 1):
            rows = [_shuffle(builder, rows[k], rows[k + half], picks) for k in range(half) for picks in halves]
        return cgutils.pack_array(builder, rows)

    return lanes(lanes), generate


@operation
def shared_bits(_typing: Any, first: Any, second: Any) -> Any:
    """Keep the bits that are set in both."""
    return first(first, second), lambda _context, builder, _signature, runs: _each(builder, builder.and_, *runs)


@operation
def shared_count(_typing: Any, first: Any, second: Any) -> Any:
    """Count the bits that are set in both, lane by lane."""

    def generate(_context: Any, builder: Any, _signature: Any, runs: Any) -> Any:
        return _each(builder, lambda a, b: _call(builder, "ctpop", builder.and_(a, b)), *runs)

    return first(first, second), generate


@operation
def add(_typing: Any, first: Any, second: Any) -> Any:
    """Add integers, lane by lane."""
    return first(first, second), lambda _context, builder, _signature, runs: _each(builder, builder.add, *runs)


@operation
def subtract(_typing: Any, first: Any, second: Any) -> Any:
    """Subtract integers, lane by lane."""
    return first(first, second), lambda _context, builder, _signature, runs: _each(builder, builder.sub, *runs)


@operation
def multiply(_typing: Any, first: Any, second: Any) -> Any:
    """Multiply floats, lane by lane."""
    return first(first, second), lambda _context, builder, _signature, runs: _each(builder, builder.fmul, *runs)


@operation
def add_multiple(_typing: Any, total: Any, integers: Any, factor: Any) -> Any:
    """Return `total + integers * factor`, in floating point."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        kind, factors = arguments[0].type.element, _spread(builder, arguments[2], total.width)
        return _each(
            builder, lambda a, b: _call(builder, "fmuladd", builder.sitofp(b, kind), factors, a), *arguments[:2]
        )

    return total(total, integers, total.dtype), generate


@operation
def add_where_set(_typing: Any, total: Any, bits: Any, _index: Any, _amount: Any) -> Any:
    """Add a float32 to lane k of `total` if bit k is set, counting from the lowest bit of `bits.flat[index]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = builder.gep(context.make_array(bits)(context, builder, arguments[1]).data, [arguments[2]])
        words, amounts, sums = builder.bitcast(start, _INT32.as_pointer()), _spread(builder, arguments[3], 16), []
        for k, before in enumerate(cgutils.unpack_tuple(builder, arguments[0])):
            word = _spread(builder, builder.load(builder.gep(words, [_INT32(k // 2)], source_etype=_INT32)), 16)
            own_bits = ir.Constant(word.type, [1 << (lane + k % 2 * 16) for lane in range(16)])
            is_set = builder.icmp_unsigned("!=", builder.and_(word, own_bits), ir.Constant(word.type, None))
            sums.append(builder.select(is_set, builder.fadd(before, amounts), before))
        return cgutils.pack_array(builder, sums)

    return total(total, bits, types.int64, types.float32), generate


@operation
def at_least(_typing: Any, lanes: Any, _bar: Any) -> Any:
    """Return a word with a bit for each of 64 floats that reaches the bar."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        bars = _spread(builder, arguments[1], lanes.width)
        flags = [builder.fcmp_ordered(">=", vector, bars) for vector in cgutils.unpack_tuple(builder, arguments[0])]
        while len(flags) > 1:
            both = list(range(2 * flags[0].type.count))
            flags = [_shuffle(builder, low, high, both) for low, high in zip(flags[::2], flags[1::2], strict=True)]
        return builder.bitcast(flags[0], ir.IntType(64))

    return types.uint64(lanes, lanes.dtype), generate


@operation
def largest_lane(_typing: Any, lanes: Any) -> Any:
    """Return the largest float32 of a run. None may be negative: the others are ordered as their bits are."""

    def generate(_context: Any, builder: Any, _signature: Any, runs: Any) -> Any:
        kind = ir.VectorType(_INT32, lanes.width)
        largest, *others = (builder.bitcast(vector, kind) for vector in cgutils.unpack_tuple(builder, runs[0]))
        for other in others:
            largest = _call(builder, "umax", largest, other)
        name = "llvm.vector.reduce.umax.v16i32"
        reduce = cgutils.get_or_insert_function(builder.module, ir.FunctionType(_INT32, [kind]), name)
        return builder.bitcast(builder.call(reduce, [largest]), ir.FloatType())

    return types.float32(lanes), generate


@operation
def matching(_typing: Any, array: Any, index: Any, mask: Any, value: Any) -> Any:
    """Return a bit for each of the 16 items from `array[index]` on that equal `value` under the mask."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        run = ir.ArrayType(ir.VectorType(context.get_value_type(array.dtype), 16), 1)
        items = builder.load(_addresses(context, builder, signature, arguments, run)[0], align=1)
        masks, values = (_spread(builder, argument, 16) for argument in arguments[2:])
        is_equal = builder.icmp_unsigned("==", builder.and_(items, masks), values)
        return builder.zext(builder.bitcast(is_equal, ir.IntType(16)), ir.IntType(64))

    return types.int64(array, index, array.dtype, array.dtype), generate
