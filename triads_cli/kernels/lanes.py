"""Runs of eight-lane vectors for numba kernels. LLVM keeps them in the widest registers that the processor has.

Only kernels can call these, and nothing checks bounds.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from triads_cli.kernels.intrinsics import operation, spread

Lanes = Any
WIDTH = 8


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, vectors: int) -> None:
        self.dtype, self.vectors = dtype, vectors
        super().__init__(f"Lanes({dtype}, {vectors})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: _LanesType) -> None:
        vector = ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), WIDTH)
        super().__init__(manager, lanes, ir.ArrayType(vector, lanes.vectors))


def _addresses(context: Any, builder: Any, signature: Any, arguments: Any, run: Any) -> list[Any]:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    first = builder.bitcast(builder.gep(array.data, [index]), run.element.as_pointer())
    return [builder.gep(first, [ir.IntType(32)(k)], source_etype=run.element) for k in range(run.count)]


def _each(builder: Any, operation: Callable[..., Any], *runs: Any) -> Any:
    vectors = zip(*(cgutils.unpack_tuple(builder, run) for run in runs), strict=True)
    return cgutils.pack_array(builder, [operation(*operands) for operands in vectors])


def _call(builder: Any, name: str, *vectors: Any) -> Any:
    kind = vectors[0].type
    function_type = ir.FunctionType(kind, [kind] * len(vectors))
    full_name = f"llvm.{name}.v{WIDTH}{kind.element.intrinsic_name}"
    return builder.call(cgutils.get_or_insert_function(builder.module, function_type, full_name), vectors)


@operation
def load(_typing: Any, array: Any, index: Any, vectors: Any) -> Any:
    """A constant number of vectors from `array.flat[index]` on, for a contiguous array."""
    lanes = _LanesType(array.dtype, vectors.literal_value)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        addresses = _addresses(context, builder, signature, arguments, context.get_value_type(lanes))
        return cgutils.pack_array(builder, [builder.load(address, align=1) for address in addresses])

    return lanes(array, index, vectors), generate


@operation
def store(_typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        addresses = _addresses(context, builder, signature, arguments, arguments[2].type)
        for vector, address in zip(cgutils.unpack_tuple(builder, arguments[2]), addresses, strict=True):
            builder.store(vector, address, align=1)

    return types.void(array, index, lanes), generate


@operation
def zeros(_typing: Any, dtype: Any, vectors: Any) -> Any:
    lanes = _LanesType(dtype.instance_type, vectors.literal_value)
    return lanes(dtype, vectors), lambda context, *_: ir.Constant(context.get_value_type(lanes), None)


@operation
def counting_from(_typing: Any, first: Any, vectors: Any) -> Any:
    """Successive integers, for a constant number of vectors."""
    lanes = _LanesType(first, vectors.literal_value)

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        kind = context.get_value_type(lanes).element
        steps = [ir.Constant(kind, list(range(WIDTH * k, WIDTH * (k + 1)))) for k in range(lanes.vectors)]
        return cgutils.pack_array(builder, [builder.add(spread(builder, arguments[0], WIDTH), step) for step in steps])

    return lanes(first, vectors), generate


@operation
def join(_typing: Any, first: Any, second: Any) -> Any:
    """One run after the other."""

    def generate(_context: Any, builder: Any, _signature: Any, runs: Any) -> Any:
        return cgutils.pack_array(builder, [vector for run in runs for vector in cgutils.unpack_tuple(builder, run)])

    return _LanesType(first.dtype, first.vectors + second.vectors)(first, second), generate


@operation
def part(_typing: Any, lanes: Any, start: Any, stop: Any) -> Any:
    """A slice of a run, between constant bounds."""
    chosen = slice(start.literal_value, stop.literal_value)

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return cgutils.pack_array(builder, cgutils.unpack_tuple(builder, arguments[0])[chosen])

    return _LanesType(lanes.dtype, chosen.stop - chosen.start)(lanes, start, stop), generate


@operation
def swap_halves(_typing: Any, lanes: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, runs: Any) -> Any:
        order = ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), [lane ^ WIDTH // 2 for lane in range(WIDTH)])
        return _each(builder, lambda vector: builder.shuffle_vector(vector, vector, order), *runs)

    return lanes(lanes), generate


@operation
def shared_bits(_typing: Any, first: Any, second: Any) -> Any:
    return first(first, second), lambda _context, builder, _signature, runs: _each(builder, builder.and_, *runs)


@operation
def shared_count(_typing: Any, first: Any, second: Any) -> Any:
    """The number of bits that are set in both, lane by lane."""

    def generate(_context: Any, builder: Any, _signature: Any, runs: Any) -> Any:
        return _each(builder, lambda a, b: _call(builder, "ctpop", builder.and_(a, b)), *runs)

    return first(first, second), generate


@operation
def add(_typing: Any, first: Any, second: Any) -> Any:
    """For integers."""
    return first(first, second), lambda _context, builder, _signature, runs: _each(builder, builder.add, *runs)


@operation
def subtract(_typing: Any, first: Any, second: Any) -> Any:
    """For integers."""
    return first(first, second), lambda _context, builder, _signature, runs: _each(builder, builder.sub, *runs)


@operation
def add_multiple(_typing: Any, total: Any, integers: Any, factor: Any) -> Any:
    """`total + integers * factor`, in floating point."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        kind, factors = arguments[0].type.element, spread(builder, arguments[2], WIDTH)
        return _each(
            builder, lambda a, b: _call(builder, "fmuladd", builder.sitofp(b, kind), factors, a), *arguments[:2]
        )

    return total(total, integers, total.dtype), generate


@operation
def matching(_typing: Any, array: Any, index: Any, mask: Any, value: Any) -> Any:
    """A bit for each of the 16 items from `array[index]` on that equal `value` under the mask."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        run = ir.ArrayType(ir.VectorType(context.get_value_type(array.dtype), 16), 1)
        items = builder.load(_addresses(context, builder, signature, arguments, run)[0], align=1)
        masks, values = (spread(builder, argument, 16) for argument in arguments[2:])
        is_equal = builder.icmp_unsigned("==", builder.and_(items, masks), values)
        return builder.zext(builder.bitcast(is_equal, ir.IntType(16)), ir.IntType(64))

    return types.int64(array, index, array.dtype, array.dtype), generate
