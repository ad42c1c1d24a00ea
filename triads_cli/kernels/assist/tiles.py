"""The vector steps of the assist kernels, on runs of 16 floats. LLVM fits them to whatever the processor has.

Only kernels can call these, and nothing checks bounds. Arrays are contiguous, and positions count their elements.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from triads_cli.kernels.intrinsics import operation, spread

SIDE = 16
STRIP = 128  # columns summed at once: eight registers, which hides the latency of an addition

_FLOATS = ir.VectorType(ir.FloatType(), SIDE)
_INDEX = ir.IntType(64)
_at = types.int64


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


def _four_runs(builder: Any, values: Any, start: Any, stride: Any) -> list[Any]:
    return [_load(builder, values, builder.add(start, builder.mul(stride, _INDEX(k))), _FLOATS) for k in range(4)]


def _four_products(builder: Any, values: Any, first: Any, second: Any, stride: Any) -> list[Any]:
    return list(map(builder.fmul, *(_four_runs(builder, values, start, stride) for start in (first, second))))


def _reaching_one(builder: Any, runs: list[Any]) -> Any:
    flags = [builder.fcmp_ordered(">=", run, ir.Constant(_FLOATS, [1.0] * SIDE)) for run in runs]
    halves = [_shuffle(builder, flags[k], flags[k + 1], list(range(2 * SIDE))) for k in (0, 2)]
    return builder.bitcast(_shuffle(builder, halves[0], halves[1], list(range(4 * SIDE))), _INDEX)


@operation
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
            amounts = spread(builder, weight, SIDE)
            for step, total in enumerate(totals):
                word = spread(builder, _load(builder, bits, row, ir.IntType(32), step // 2), SIDE)
                own_bits = ir.Constant(word.type, [1 << (lane + step % 2 * SIDE) for lane in range(SIDE)])
                is_set = builder.icmp_unsigned("!=", builder.and_(word, own_bits), ir.Constant(word.type, None))
                before = builder.load(total)
                builder.store(builder.select(is_set, builder.fadd(before, amounts), before), total)
        for step, total in enumerate(totals):
            builder.store(builder.load(total), _address(builder, sums, to, _FLOATS, step), align=1)

    return types.void(bits, _at, rows, weights, _at, _at, sums, _at), _code(generate)


@operation
def transpose_scaled(
    _typing: Any, source: Any, start: Any, factors: Any, first: Any, scale: Any, column: Any, target: Any, to: Any
) -> Any:
    """Turn a SIDE x SIDE tile of `source`, whose rows are STRIP apart, into a contiguous one of `target`.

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
            builder.store(row, _address(builder, target, to, _FLOATS, number), align=1)

    return types.void(source, _at, factors, _at, scale, _at, target, _at), _code(generate)


@operation
def reach_one(_typing: Any, values: Any, start: Any, stride: Any) -> Any:
    """For four runs, `stride` apart: a word whose bit k says whether value k is 1 or more."""

    def generate(builder: Any, values: Any, start: Any, stride: Any) -> Any:
        return _reaching_one(builder, _four_runs(builder, values, start, stride))

    return types.uint64(values, _at, _at), _code(generate)


@operation
def products_reach_one(_typing: Any, values: Any, first: Any, second: Any, stride: Any) -> Any:
    """As `reach_one`, for the products of the values from `first` on with those from `second` on."""

    def generate(builder: Any, values: Any, first: Any, second: Any, stride: Any) -> Any:
        return _reaching_one(builder, _four_products(builder, values, first, second, stride))

    return types.uint64(values, _at, _at, _at), _code(generate)


@operation
def largest_product(_typing: Any, values: Any, first: Any, second: Any, stride: Any) -> Any:
    """Of the same 64 products, which must not be negative: such floats are ordered as their bits are."""

    def generate(builder: Any, values: Any, first: Any, second: Any, stride: Any) -> Any:
        runs, word = _four_products(builder, values, first, second, stride), ir.IntType(32)
        largest, *others = (builder.bitcast(run, ir.VectorType(word, SIDE)) for run in runs)
        for other in others:
            largest = builder.select(builder.icmp_unsigned(">", other, largest), other, largest)
        kind = ir.FunctionType(word, [largest.type])
        reduce = cgutils.get_or_insert_function(builder.module, kind, "llvm.vector.reduce.umax.v16i32")
        return builder.bitcast(builder.call(reduce, [largest]), ir.FloatType())

    return types.float32(values, _at, _at, _at), _code(generate)


@operation
def count_shared_bits(_typing: Any, words: Any, own: Any, start: Any, stride: Any, rows: Any, counts: Any) -> Any:
    """`counts[k]`, for k below 64, becomes the bits that the columns `own` and `start + k` of `words` share."""

    def generate(builder: Any, words: Any, own: Any, start: Any, stride: Any, rows: Any, counts: Any) -> None:
        kind = ir.VectorType(_INDEX, SIDE)
        popcounts = cgutils.get_or_insert_function(builder.module, ir.FunctionType(kind, [kind]), "llvm.ctpop.v16i64")
        totals = [cgutils.alloca_once_value(builder, ir.Constant(kind, None)) for _ in range(64 // SIDE)]
        with cgutils.for_range(builder, rows) as loop:
            row = builder.gep(words, [builder.mul(loop.index, stride)])
            mine = spread(builder, _load(builder, row, own, _INDEX), SIDE)
            for step, total in enumerate(totals):
                shared = builder.call(popcounts, [builder.and_(mine, _load(builder, row, start, kind, step))])
                builder.store(builder.add(builder.load(total), shared), total)
        narrow = ir.VectorType(ir.IntType(32), SIDE)
        for step, total in enumerate(totals):
            builder.store(
                builder.trunc(builder.load(total), narrow), _address(builder, counts, _INDEX(0), narrow, step), align=1
            )

    return types.void(words, _at, _at, _at, _at, counts), _code(generate)
