"""Operations on single numbers that numba lacks: machine instructions, and a logarithm that vectorises."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from triads_cli.kernels.jit import inlined

_LOG_2 = math.log(2)
_BITS_OF_ONE = 1023 << 52
_BITS_OF_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))
_ARTANH_SERIES = tuple(1 / power for power in range(17, 0, -2))


def operation(typing: Callable[..., Any]) -> Callable[..., Any]:
    """Declare an operation for kernels. `typing` returns its signature and a function that writes its LLVM code."""
    compiled: Callable[..., Any] = intrinsic(prefer_literal=True)(typing)
    return compiled


@operation
def prefetch(_typing: Any, array: Any, _index: Any) -> Any:
    """Start bringing `array.flat[index]` into the cache. It does no harm past the end of the array."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        address = builder.gep(context.make_array(array)(context, builder, arguments[0]).data, [arguments[1]])
        hints = [cgutils.int32_t(hint) for hint in (0, 3, 1)]  # for reading, into every cache level, data
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *(hint.type for hint in hints)])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.bitcast(address, cgutils.voidptr_t), *hints])

    return types.void(array, types.uint64), generate


@operation
def mask_of(_typing: Any, _condition: Any) -> Any:
    """Return 64 set bits, or none. LLVM cannot see through it, so cannot turn a masked choice into a branch."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        word = ir.IntType(64)
        return builder.asm(ir.FunctionType(word, [word]), "", "=r,0", [builder.sext(arguments[0], word)], False)

    return types.uint64(types.boolean), generate


@operation
def popcount(_typing: Any, _word: Any) -> Any:
    """Count the bits that are set."""
    return types.int64(types.uint64), lambda _context, builder, _signature, word: builder.ctpop(word[0])


@operation
def lowest_bit(_typing: Any, _word: Any) -> Any:
    """Return the position of the lowest set bit, in a word that is not zero."""
    return types.int64(types.uint64), lambda _context, builder, _signature, word: builder.cttz(
        word[0], cgutils.true_bit
    )


@inlined
def log_of_positive(x: float) -> float:
    """Return the logarithm to about 1e-14, by plain arithmetic: a loop over libm's cannot use vector instructions."""
    bits = np.float64(x).view(np.int64)
    shifted = np.uint64(bits + (_BITS_OF_ONE - _BITS_OF_ROOT_HALF))
    near_one = np.int64(np.int64(shifted & np.uint64(2**52 - 1)) + _BITS_OF_ROOT_HALF).view(np.float64)
    # Under the exponent of 2^52 an integer is the last digits of a float, which spares AVX2 a conversion that it lacks.
    twos = np.uint64(shifted >> np.uint64(52) | np.uint64(0x433 << 52)).view(np.float64) - (2.0**52 + 1023)
    ratio = (near_one - 1) / (near_one + 1)
    series = 0.0
    for coefficient in _ARTANH_SERIES:
        series = series * (ratio * ratio) + coefficient
    return float(2 * ratio * series + twos * _LOG_2)
