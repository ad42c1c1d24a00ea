"""Short vectors for numba kernels. LLVM keeps them in the widest registers that the processor has.

Only kernels can call these, and nothing checks bounds.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

Lanes = Any


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: _LanesType) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), lanes.count))


def _operation(typing: Callable[..., Any]) -> Callable[..., Any]:
    compiled: Callable[..., Any] = intrinsic(prefer_literal=True)(typing)
    return compiled


def _address(context: Any, builder: Any, signature: Any, arguments: Any, vector: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(array.data, [index]), vector.as_pointer())


def _shuffle(builder: Any, first: Any, second: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(ir.IntType(32), len(picks)), picks))


def _call(builder: Any, name: str, *vectors: Any) -> Any:
    kind = vectors[0].type
    function_type = ir.FunctionType(kind, [kind] * len(vectors))
    full_name = f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}"
    return builder.call(cgutils.get_or_insert_function(builder.module, function_type, full_name), vectors)


@_operation
def load(_typing: Any, array: Any, index: Any, count: Any) -> Any:
    """`array.flat[index : index + count]`, for a contiguous array and a constant count."""
    lanes = _LanesType(array.dtype, count.literal_value)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments, context.get_value_type(lanes)), align=1)

    return lanes(array, index, count), generate


@_operation
def store(_typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments, arguments[2].type), align=1)

    return types.void(array, index, lanes), generate


@_operation
def zeros(_typing: Any, dtype: Any, count: Any) -> Any:
    lanes = _LanesType(dtype.instance_type, count.literal_value)
    return lanes(dtype, count), lambda context, *_: ir.Constant(context.get_value_type(lanes), None)


@_operation
def join(_typing: Any, first: Any, second: Any) -> Any:
    """One after the other. The first must be at least as long as the second."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        padded = _shuffle(builder, arguments[1], arguments[1], [k % second.count for k in range(first.count)])
        return _shuffle(builder, arguments[0], padded, list(range(first.count + second.count)))

    return _LanesType(first.dtype, first.count + second.count)(first, second), generate


@_operation
def shared_bits(_typing: Any, first: Any, second: Any) -> Any:
    """The number of bits that are set in both, lane by lane."""
    return first(first, second), lambda _c, builder, _s, both: _call(builder, "ctpop", builder.and_(*both))


@_operation
def add(_typing: Any, first: Any, second: Any) -> Any:
    """For integers."""
    return first(first, second), lambda _c, builder, _s, both: builder.add(*both)


@_operation
def add_multiple(_typing: Any, total: Any, integers: Any, factor: Any) -> Any:
    """`total + integers * factor`, in floating point."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        kind = arguments[0].type
        single = builder.insert_element(ir.Constant(kind, None), arguments[2], ir.IntType(32)(0))
        factors = _shuffle(builder, single, single, [0] * total.count)
        return _call(builder, "fmuladd", builder.sitofp(arguments[1], kind), factors, arguments[0])

    return total(total, integers, total.dtype), generate
