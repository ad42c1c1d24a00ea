"""Vectors for numba kernels. LLVM fits them to the widest registers that the processor has.

A value is a run of vectors, whose number and width are constants. Only kernels can call these operations, and
nothing checks bounds. Arrays are contiguous, and an index counts their items as in `array.flat`.
"""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from triads_cli.kernels.intrinsics import operation
from triads_cli.kernels.jit import inlined, processor

Lanes = Any
_INT32 = ir.IntType(32)
_BYTES = ir.VectorType(ir.IntType(8), 32)


def _counts_bits_by_table() -> bool:
    """Whether the processor has AVX2 and no instruction that counts a vector's bits. LLVM's own code for it tells."""
    triple, name, features = processor()
    binding.initialize_native_target()
    machine = binding.Target.from_triple(triple).create_target_machine(cpu=name, features=features)
    module, kind = ir.Module(), ir.VectorType(ir.IntType(64), 4)
    function = ir.Function(module, ir.FunctionType(kind, [kind]), "count")
    builder = ir.IRBuilder(function.append_basic_block())
    builder.ret(builder.call(ir.Function(module, function.ftype, "llvm.ctpop.v4i64"), function.args))
    return bool(re.search("vpshufb.*ymm", machine.emit_assembly(binding.parse_assembly(str(module)))))


# Such a processor looks bits up four at a time, so rows of bits are fastest if they leave half of each byte empty.
_BY_TABLE = _counts_bits_by_table()
BITS_IN_WORD = 32 if _BY_TABLE else 64
WORDS_IN_VECTOR = 4 if _BY_TABLE else 8
MOST_PARTIAL_COUNTS = 63  # that may be added up before they become `counts_of`


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, vectors: int, width: int) -> None:
        self.dtype, self.vectors, self.width = dtype, vectors, width
        super().__init__(f"Lanes({dtype}, {vectors}, {width})")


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


def _joined(builder: Any, vectors: list[Any]) -> Any:
    while len(vectors) > 1:
        both = list(range(2 * vectors[0].type.count))
        vectors = [_shuffle(builder, low, high, both) for low, high in zip(vectors[::2], vectors[1::2], strict=True)]
    return vectors[0]


def _by_avx2(builder: Any, name: str, result: Any, words: Any, operands: Callable[[Any], list[Any]]) -> Any:
    """Apply an AVX2 instruction to a vector of words, 32 bytes at a time."""
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(result, [_BYTES] * 2), f"llvm.x86.{name}")
    pieces = [_shuffle(builder, words, words, list(range(at, at + 4))) for at in range(0, words.type.count, 4)]
    results = [builder.call(function, operands(builder.bitcast(piece, _BYTES))) for piece in pieces]
    return builder.bitcast(_joined(builder, results), words.type)


def _each(builder: Any, operation: Callable[..., Any], *runs: Any) -> Any:
    vectors = zip(*(cgutils.unpack_tuple(builder, run) for run in runs), strict=True)
    return cgutils.pack_array(builder, [operation(*operands) for operands in vectors])


def _call(builder: Any, name: str, *vectors: Any) -> Any:
    kind = vectors[0].type
    function_type = ir.FunctionType(kind, [kind] * len(vectors))
    full_name = f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}"
    return builder.call(cgutils.get_or_insert_function(builder.module, function_type, full_name), vectors)


@operation
def load(_typing: Any, array: Any, index: Any, vectors: Any, width: Any) -> Any:
    """Load a constant number of vectors from `index` on."""
    lanes = _LanesType(array.dtype, vectors.literal_value, width.literal_value)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        addresses = _addresses(context, builder, signature, arguments, context.get_value_type(lanes))
        return cgutils.pack_array(builder, [builder.load(address, align=1) for address in addresses])

    return lanes(array, index, vectors, width), generate


@operation
def load_spaced(_typing: Any, array: Any, _index: Any, vectors: Any, width: Any, _spacing: Any) -> Any:
    """Load a constant number of vectors that start `spacing` items apart."""
    lanes = _LanesType(array.dtype, vectors.literal_value, width.literal_value)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        run, (values, start, _, _, spacing) = context.get_value_type(lanes), arguments
        starts = [builder.add(start, builder.mul(spacing, spacing.type(k))) for k in range(lanes.vectors)]
        addresses = [_addresses(context, builder, signature, (values, at), run)[0] for at in starts]
        return cgutils.pack_array(builder, [builder.load(address, align=1) for address in addresses])

    return lanes(array, types.int64, vectors, width, types.int64), generate


@operation
def store(_typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Write a run to the array from `index` on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        addresses = _addresses(context, builder, signature, arguments, arguments[2].type)
        for vector, address in zip(cgutils.unpack_tuple(builder, arguments[2]), addresses, strict=True):
            builder.store(vector, address, align=1)

    return types.void(array, index, lanes), generate


@operation
def zeros(_typing: Any, dtype: Any, vectors: Any, width: Any) -> Any:
    """Make a constant number of vectors of zeros."""
    lanes = _LanesType(dtype.instance_type, vectors.literal_value, width.literal_value)

    def generate(context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        # Sums that outnumber the registers go on the stack, which LLVM aligns for them only if a variable needs it.
        variable = cgutils.alloca_once(builder, _INT32)
        variable.align = 64
        builder.asm(ir.FunctionType(ir.VoidType(), [variable.type]), "", "r", [variable], True)
        return ir.Constant(context.get_value_type(lanes), None)

    return lanes(dtype, vectors, width), generate


@operation
def filled_with(_typing: Any, value: Any, vectors: Any, width: Any) -> Any:
    """Put one value in every lane of a constant number of vectors."""
    lanes = _LanesType(value, vectors.literal_value, width.literal_value)

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return cgutils.pack_array(builder, [_spread(builder, arguments[0], lanes.width)] * lanes.vectors)

    return lanes(value, vectors, width), generate


@operation
def counting_from(_typing: Any, first: Any, vectors: Any, width: Any) -> Any:
    """Count up from an integer, through a constant number of vectors."""
    lanes = _LanesType(first, vectors.literal_value, width.literal_value)

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        kind = context.get_value_type(lanes).element
        steps = [ir.Constant(kind, list(range(kind.count * k, kind.count * (k + 1)))) for k in range(lanes.vectors)]
        start = _spread(builder, arguments[0], kind.count)
        return cgutils.pack_array(builder, [builder.add(start, step) for step in steps])

    return lanes(first, vectors, width), generate


@operation
def join(_typing: Any, first: Any, second: Any) -> Any:
    """Put one run after the other."""

    def generate(_context: Any, builder: Any, _signature: Any, runs: Any) -> Any:
        return cgutils.pack_array(builder, [vector for run in runs for vector in cgutils.unpack_tuple(builder, run)])

    return _LanesType(first.dtype, first.vectors + second.vectors, first.width)(first, second), generate


@operation
def part(_typing: Any, lanes: Any, start: Any, stop: Any) -> Any:
    """Take the vectors of a run between constant bounds."""
    chosen = slice(start.literal_value, stop.literal_value)

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return cgutils.pack_array(builder, cgutils.unpack_tuple(builder, arguments[0])[chosen])

    return _LanesType(lanes.dtype, chosen.stop - chosen.start, lanes.width)(lanes, start, stop), generate


@operation
def rearranged(_typing: Any, lanes: Any, picks: Any) -> Any:
    """Put each vector's lanes in the order of a constant string of digits, such as "1032"."""
    order = [int(digit) for digit in picks.literal_value]

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _each(builder, lambda vector: _shuffle(builder, vector, vector, order), arguments[0])

    return lanes(lanes, picks), generate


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


@inlined
def bit_for(index: np.uint64) -> np.uint64:
    """Return the bit for an index in its word of a row of bits. A word holds BITS_IN_WORD successive indices."""
    place = index & np.uint64(27) | (index & np.uint64(4)) << np.uint64(3) if _BY_TABLE else index & np.uint64(63)
    return np.uint64(1) << place


@operation
def partial_counts(_typing: Any, first: Any, second: Any) -> Any:
    """Count the bits that two runs of words made by `bit_for` share. The result needs `counts_of`, after any `add`."""

    def count(builder: Any, words: Any) -> Any:
        if not _BY_TABLE:
            return _call(builder, "ctpop", words)
        table = ir.Constant(_BYTES, [(index % 16).bit_count() for index in range(32)])
        return _by_avx2(builder, "avx2.pshuf.b", _BYTES, words, lambda piece: [table, piece])

    def generate(_context: Any, builder: Any, _signature: Any, runs: Any) -> Any:
        return _each(builder, lambda a, b: count(builder, builder.and_(a, b)), *runs)

    return first(first, second), generate


@operation
def counts_of(_typing: Any, partial: Any) -> Any:
    """Turn `partial_counts` into one count in each lane."""

    def add_bytes(builder: Any, words: Any) -> Any:
        sums = ir.VectorType(ir.IntType(64), 4)
        return _by_avx2(builder, "avx2.psad.bw", sums, words, lambda piece: [piece, ir.Constant(_BYTES, None)])

    def generate(_context: Any, builder: Any, _signature: Any, runs: Any) -> Any:
        return _each(builder, lambda words: add_bytes(builder, words), *runs) if _BY_TABLE else runs[0]

    return partial(partial), generate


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
def add_floats(_typing: Any, first: Any, second: Any) -> Any:
    """Add floats, lane by lane."""
    return first(first, second), lambda _context, builder, _signature, runs: _each(builder, builder.fadd, *runs)


@operation
def add_multiple(_typing: Any, total: Any, integers: Any, factor: Any) -> Any:
    """Return `total + integers * factor` in float64, for integers from 0 to 2^52."""

    def as_floats(builder: Any, vector: Any, kind: Any) -> Any:
        if not _BY_TABLE or integers.dtype.bitwidth < 64:
            return builder.sitofp(vector, kind)
        # AVX2 cannot convert them, but under the exponent of 2^52 they are the last digits of a float.
        offset = ir.Constant(kind, [2.0**52] * kind.count)
        return builder.fsub(builder.bitcast(builder.or_(vector, builder.bitcast(offset, vector.type)), kind), offset)

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        kind, factors = arguments[0].type.element, _spread(builder, arguments[2], total.width)
        return _each(
            builder, lambda a, b: _call(builder, "fmuladd", as_floats(builder, b, kind), factors, a), *arguments[:2]
        )

    return total(total, integers, total.dtype), generate


@operation
def add_where_set(_typing: Any, total: Any, bits: Any, _index: Any, _amount: Any) -> Any:
    """Add a float32 to lane k of `total`, of width 16, if bit k is set, counting from `bits.flat[index]` on."""

    def by_masks(builder: Any, start: Any, k: int, before: Any, amounts: Any) -> Any:
        address = builder.gep(builder.bitcast(start, _INT32.as_pointer()), [_INT32(k // 2)], source_etype=_INT32)
        word = _spread(builder, builder.load(address), 16)
        own_bits = ir.Constant(word.type, [1 << (lane + k % 2 * 16) for lane in range(16)])
        is_set = builder.icmp_unsigned("!=", builder.and_(word, own_bits), ir.Constant(word.type, None))
        return builder.select(is_set, builder.fadd(before, amounts), before)

    def by_table(builder: Any, start: Any, k: int, before: Any, amounts: Any) -> Any:
        row, first = ir.VectorType(ir.FloatType(), 8), builder.bitcast(start, cgutils.voidptr_t)
        if not (table := builder.module.globals.get("bits_as_floats")):
            rows = [ir.Constant(row, [float(byte >> bit & 1) for bit in range(8)]) for byte in range(256)]
            table = cgutils.global_constant(builder.module, "bits_as_floats", ir.Constant.literal_array(rows))
        octets = (builder.zext(builder.load(builder.gep(first, [_INT32(2 * k + half)])), _INT32) for half in (0, 1))
        ones = _joined(builder, [builder.load(builder.gep(table, [_INT32(0), octet])) for octet in octets])
        return _call(builder, "fmuladd", ones, amounts, before)

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        start = builder.gep(context.make_array(bits)(context, builder, arguments[1]).data, [arguments[2]])
        amounts, added = _spread(builder, arguments[3], 16), by_table if _BY_TABLE else by_masks
        vectors = enumerate(cgutils.unpack_tuple(builder, arguments[0]))
        return cgutils.pack_array(builder, [added(builder, start, k, before, amounts) for k, before in vectors])

    return total(total, bits, types.int64, types.float32), generate


@operation
def at_least(_typing: Any, lanes: Any, _bar: Any) -> Any:
    """Return a word with a bit for each of 64 floats that reaches the bar."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        bars = _spread(builder, arguments[1], lanes.width)
        flags = [builder.fcmp_ordered(">=", vector, bars) for vector in cgutils.unpack_tuple(builder, arguments[0])]
        return builder.bitcast(_joined(builder, flags), ir.IntType(64))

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
