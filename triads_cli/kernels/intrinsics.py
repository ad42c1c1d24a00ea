"""Single machine instructions for numba kernels, and what it takes to declare more."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def operation(typing: Callable[..., Any]) -> Callable[..., Any]:
    compiled: Callable[..., Any] = intrinsic(prefer_literal=True)(typing)
    return compiled


def spread(builder: Any, scalar: Any, width: int) -> Any:
    """The code for a vector with the scalar in every lane."""
    single = builder.insert_element(ir.Constant(ir.VectorType(scalar.type, width), None), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(single, single, ir.Constant(ir.VectorType(ir.IntType(32), width), None))


@operation
def prefetch(_typing: Any, array: Any, _index: Any) -> Any:
    """Starts bringing `array.flat[index]` into the cache. It does no harm past the end of the array."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        address = builder.gep(context.make_array(array)(context, builder, arguments[0]).data, [arguments[1]])
        hints = [cgutils.int32_t(hint) for hint in (0, 3, 1)]  # for reading, into every cache level, data
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *(hint.type for hint in hints)])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.bitcast(address, cgutils.voidptr_t), *hints])

    return types.void(array, types.uint64), generate


@operation
def mask_of(_typing: Any, _condition: Any) -> Any:
    """All 64 bits set, or none. LLVM cannot see through it, and so cannot turn a masked choice into a branch."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        word = ir.IntType(64)
        return builder.asm(ir.FunctionType(word, [word]), "", "=r,0", [builder.sext(arguments[0], word)], False)

    return types.uint64(types.boolean), generate


@operation
def popcount(_typing: Any, _word: Any) -> Any:
    return types.int64(types.uint64), lambda _context, builder, _signature, word: builder.ctpop(word[0])


@operation
def lowest_bit(_typing: Any, _word: Any) -> Any:
    """Its position, in a word that is not zero."""
    return types.int64(types.uint64), lambda _context, builder, _signature, word: builder.cttz(
        word[0], cgutils.true_bit
    )
