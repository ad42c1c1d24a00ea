"""The vector steps of the assist kernels, on runs of 16 floats. LLVM fits them to whatever the processor has.

Only kernels can call these, and nothing checks bounds. Arrays are contiguous, and positions count their elements.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

SIDE = 16
STRIP = 128  # columns summed at once: eight registers, which hides the latency of an addition

_FLOATS = ir.VectorType(ir.FloatType(), SIDE)
_FLAGS = ir.VectorType(ir.IntType(1), SIDE)
_INDEX = ir.IntType(64)
_at = types.int64


def _operation(typing: Callable[..., Any]) -> Callable[..., Any]:
    compiled: Callable[..., Any] = intrinsic(typing)
    return compiled


def _code(generate: Callable[..., Any]) -> Callable[..., Any]:
    """Call `generate(builder, *arguments)` with each array replaced by the address of its first element."""

    def wrapped(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        plain = [
            context.make_array(kind)(context, builder, value).data if isinstance(kind, types.Array) else value
            for kind, value in zip(signature.args, arguments, strict=True)
        ]
        return generate(builder, *plain)

    return wrapped


def _address(builder: Any, data: Any, position: Any, kind: Any, step: int = 0) -> Any:
    """Of item `step` in a run of `kind` that starts at `data[position]`."""
    first = builder.bitcast(builder.gep(data, [position]), kind.as_pointer())
    return builder.gep(first, [_INDEX(step)], source_etype=kind)


def _load(builder: Any, data: Any, position: Any, kind: Any, step: int = 0) -> Any:
    return builder.load(_address(builder, data, position, kind, step), align=1)


def _shuffle(builder: Any, first: Any, second: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(ir.IntType(32), len(picks)), picks))


def _reaching_one(builder: Any, runs: list[Any]) -> Any:
    flags = [builder.fcmp_ordered(">=", run, ir.Constant(_FLOATS, [1.0] * SIDE)) for run in runs]
    halves = [_shuffle(builder, flags[k], flags[k + 1], list(range(2 * SIDE))) for k in (0, 2)]
    return builder.bitcast(_shuffle(builder, halves[0], halves[1], list(range(4 * SIDE))), _INDEX)


@_operation
def sum_bit_rows(
    _typing: Any, bits: Any, first: Any, rows: Any, weights: Any, start: Any, stop: Any, sums: Any, to: Any
) -> Any:
    """`sums[to + k]`, for k below STRIP, becomes the sum of those `weights[start:stop]` whose row has bit k set.

    The row of `weights[n]` begins at `bits[first + rows[n]]`. Terms are added in order, on every processor.
    """

    def generate(builder: Any, *arguments: Any) -> None:
        bits, first, rows, weights, start, stop, sums, to = arguments
        totals = [cgutils.alloca_once_value(builder, ir.Constant(_FLOATS, None)) for _ in range(STRIP // SIDE)]
        with cgutils.for_range(builder, stop, start=start) as loop:
            row = builder.add(first, builder.load(builder.gep(rows, [loop.index])))
            weight = builder.load(builder.gep(weights, [loop.index]))
            single = builder.insert_element(ir.Constant(_FLOATS, None), weight, _INDEX(0))
            amounts = _shuffle(builder, single, single, [0] * SIDE)
            for step, total in enumerate(totals):
                is_set = builder.bitcast(_load(builder, bits, row, ir.IntType(SIDE), step), _FLAGS)
                before = builder.load(total)
                builder.store(builder.select(is_set, builder.fadd(before, amounts), before), total)
        for step, total in enumerate(totals):
            builder.store(builder.load(total), _address(builder, sums, to, _FLOATS, step), align=1)

    return types.void(bits, _at, rows, weights, _at, _at, sums, _at), _code(generate)


@_operation
def transpose_scaled(
    _typing: Any, source: Any, start: Any, factors: Any, first: Any, scale: Any, column: Any, target: Any, to: Any
) -> Any:
    """Turn a SIDE x SIDE tile of `source`, whose rows are STRIP apart, into one of `target` with rows 64 apart.

    Each element is multiplied by its own factor, laid out like `source`, and by its column's scale.
    """

    def generate(builder: Any, *arguments: Any) -> None:
        source, start, factors, first, scale, column, target, to = arguments
        scales, rows = _load(builder, scale, column, _FLOATS), []
        for step in range(0, STRIP, STRIP // SIDE):
            values = _load(builder, source, start, _FLOATS, step), _load(builder, factors, first, _FLOATS, step)
            rows.append(builder.fmul(builder.fmul(*values), scales))
        halves = [[half + k // 2 + SIDE * (k % 2) for k in range(SIDE)] for half in (0, SIDE // 2)]
        for _ in range(4):  # four perfect shuffles make a transposition
            rows = [_shuffle(builder, rows[k], rows[k + 8], picks) for k in range(8) for picks in halves]
        for number, row in enumerate(rows):
            builder.store(row, _address(builder, target, to, _FLOATS, 4 * number), align=1)

    return types.void(source, _at, factors, _at, scale, _at, target, _at), _code(generate)


@_operation
def reach_one(_typing: Any, values: Any, start: Any) -> Any:
    """A word whose bit k says whether `values[start + k]` is 1 or more."""

    def generate(builder: Any, values: Any, start: Any) -> Any:
        return _reaching_one(builder, [_load(builder, values, start, _FLOATS, step) for step in range(4)])

    return types.uint64(values, _at), _code(generate)


@_operation
def products_reach_one(_typing: Any, values: Any, first: Any, second: Any) -> Any:
    """A word whose bit k says whether `values[first + k] * values[second + k]` is 1 or more."""

    def generate(builder: Any, values: Any, *starts: Any) -> Any:
        runs = [[_load(builder, values, start, _FLOATS, step) for start in starts] for step in range(4)]
        return _reaching_one(builder, [builder.fmul(*both) for both in runs])

    return types.uint64(values, _at, _at), _code(generate)


@_operation
def popcount(_typing: Any, _word: Any) -> Any:
    return types.int64(types.uint64), _code(lambda builder, word: builder.ctpop(word))


@_operation
def lowest_bit(_typing: Any, _word: Any) -> Any:
    """Its position, in a word that is not zero."""
    return types.int64(types.uint64), _code(lambda builder, word: builder.cttz(word, cgutils.true_bit))
