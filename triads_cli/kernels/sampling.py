"""Draws networks from a fitted model: the links by one of two methods, and then their weights.

A dense model gets one random number for each pair that has a supplier. In a sparse one, nodes with similar odds form
groups, and two groups a block of pairs. Within a block, geometric skips propose pairs at the block's highest link
probability, and rejection brings each down to its exact one, so the cost follows the links drawn. One round over the
blocks serves a few samples: that makes small blocks worth a visit, and so rejection rare.
"""

from typing import NamedTuple

import numpy as np

from triads_cli.kernels.arrays import Array, Floats, Index, Ints, Key
from triads_cli.kernels.fitting import odds_of, scores_of
from triads_cli.kernels.intrinsics import lowest_bit
from triads_cli.kernels.jit import inlined, kernel
from triads_cli.kernels.lanes import matching
from triads_cli.kernels.patterns import IN, MUTUAL, OUT
from triads_cli.kernels.streams import fill_exponential, fill_uniform, random_bits, uniform

BUFFER = 256  # random numbers made at once
RUN = 64  # pairs whose states make one word of bits
BLOCK = np.dtype(
    [(name, np.uint32) for name in ("first_row", "first_column", "columns")]
    + [("pairs", np.int64)]
    + [(name, float) for name in ("row_share", "hazard", "spacing", "bound", "none", "out", "into", "mutual")],
    align=True,
)


class Drawn(NamedTuple):
    """A batch in the making, and the round of samples that is being drawn for it.

    Rows 2s and 2s + 1 of `found` have the one-way links and the mutual pairs of the round's sample s, as far as
    `filled`. Each is one word, with the source in its upper half.
    """

    offsets: Ints
    source: Ints
    target: Ints
    found: Ints
    filled: Ints


def room_for(samples: int, round_size: int, links: float) -> Drawn:
    """Make room for this many samples of a model with this many links on average."""
    source, target = np.empty((2, _most(samples * links)), np.uint32)
    found = np.empty((2 * round_size, _most(links) + BUFFER), np.uint64)
    return Drawn(np.zeros(2 * samples + 1, np.int64), source, target, found, np.empty(len(found), np.uint32))


def _most(mean: float) -> int:
    """Bernstein's inequality puts the chance of more links than this below 1e-40."""
    return int(mean + 20 * mean**0.5 + 200)


@inlined
def _check_room(drawn: Drawn, count: Index) -> None:
    for filled in drawn.filled:
        if filled + count >= drawn.found.shape[1]:
            raise OverflowError("a sample has far more links than its model allows")


@inlined
def _add_sample(drawn: Drawn, index: int, sample: int, node: Ints) -> None:
    """Make a sample of the round the batch's network `index`. `node` undoes the sampler's own numbering."""
    offsets, source, target, found, filled = drawn
    one, half = np.uint64(1), np.uint64(32)
    one_way, mutual = found[2 * sample, : filled[2 * sample]], found[2 * sample + 1, : filled[2 * sample + 1]]
    start = offsets[2 * index]
    middle = offsets[2 * index + 1] = start + len(one_way)
    offsets[2 * index + 2] = middle + 2 * len(mutual)
    if offsets[2 * index + 2] > len(source):
        raise OverflowError("the samples have far more links than their model allows")
    # The two halves are shuffled together: neighbours that share a node slow down the census and Parquet's encoder.
    for place, links in enumerate((one_way[: (len(one_way) + 1) // 2], one_way[(len(one_way) + 1) // 2 :])):
        for k in range(len(links)):
            at = np.uint64(start + place + 2 * k)
            source[at], target[at] = node[links[k] >> half], node[np.uint32(links[k])]
    for k in range(len(mutual)):
        at = np.uint64(middle + 2 * k)
        source[at] = target[at + one] = node[mutual[k] >> half]
        target[at] = source[at + one] = node[np.uint32(mutual[k])]


@inlined
def _collect(states: Ints, first: int, state: int, i: int, drawn: Drawn) -> None:
    """File the pairs of node i in a run that are in this state."""
    bits = 0
    for quarter in range(0, RUN, 16):
        bits |= matching(states, first + quarter, MUTUAL, state) << quarter
    found, filled, half = drawn.found[int(state == MUTUAL)], drawn.filled[int(state == MUTUAL)], np.uint64(32)
    while bits:
        j = np.uint64(i + 1 + first + lowest_bit(bits))
        found[filled] = j << half | np.uint64(i) if state == IN else np.uint64(i) << half | j
        filled, bits = np.uint32(filled + 1), bits & bits - 1
    drawn.filled[int(state == MUTUAL)] = filled


@kernel
def draw_pairwise(key: Key, first: int, suppliers: int, node: Ints, table: Floats, drawn: Drawn) -> None:
    """Draw the links of the samples from `first` on, trying every pair of a supplier with a later node."""
    states = np.empty(len(node) + RUN, np.uint32)
    for index in range(len(drawn.offsets) // 2):
        drawn.filled[:] = 0
        sample_key = random_bits(random_bits(key, 0), first + index)
        for i in range(suppliers):
            own, later, row_key = scores_of(table, i), len(node) - i - 1, random_bits(sample_key, i)
            for k in range((later + RUN - 1) // RUN * RUN):
                _, out, into, mutual, total = odds_of(own, scores_of(table, np.uint64(i + 1 + k)))
                mark = uniform(row_key, k) * total
                state = MUTUAL - (mark < out) - (mark < out + into)
                states[k] = state * ((mark < out + into + mutual) & (k < later))
            for run in range(0, later, RUN):
                _check_room(drawn, RUN)
                _collect(states, run, OUT, i, drawn)
                _collect(states, run, IN, i, drawn)
                _collect(states, run, MUTUAL, i, drawn)
        _add_sample(drawn, index, 0, node)


@inlined
def _sweep(key: Key, odds: Floats, blocks: Array, reals: Floats, proposals: Ints, drawn: Drawn) -> None:
    """Propose the pairs of a round, a buffer at a time. A block's cells are its pairs in each of the samples."""
    round_size = len(drawn.filled) // 2
    fill_exponential(reals[0], 1, random_bits(key, 0), 0)
    wait, used, index, cell = reals[0, 0], 1, np.uint64(0), 0
    while index < len(blocks):
        fill_exponential(reals[0], BUFFER, random_bits(key, 0), used)
        fill_uniform(reals[1], BUFFER, random_bits(key, 1), used)
        used, count = used + BUFFER, np.uint64(0)
        while index < len(blocks) and count < BUFFER:
            cells, spacing = blocks[index].pairs * round_size, blocks[index].spacing
            while wait * spacing < cells - cell and count < BUFFER:
                cell += int(wait * spacing) + 1
                proposals[0, count], proposals[1, count] = index, cell - 1
                wait, count = reals[0, count], count + np.uint64(1)
            if count < BUFFER:
                wait = max(wait - (cells - cell) * blocks[index].hazard, 0.0)  # the rest of an exponential is one too
                index, cell = index + np.uint64(1), 0
        _settle(odds, blocks, reals, proposals, np.int64(count), round_size)
        _file(proposals, np.int64(count), drawn)


@inlined
def _settle(odds: Floats, blocks: Array, reals: Floats, proposals: Ints, count: np.int64, round_size: int) -> None:
    """Turn each (block, cell) into (2 x its row of `found` + whether it is kept, its two nodes).

    The look-ups have loops of their own, so that the arithmetic can use vector instructions.
    """
    round_bits, half = np.uint64(np.log2(round_size)), np.uint64(32)
    chance, out, into, mutual, none = reals[1], reals[2], reals[3], reals[4], reals[5]
    tag, cell, first, second = proposals[0], proposals[1], proposals[2], proposals[3]
    for k in range(count):
        block, pair = blocks[tag[k]], np.int64(cell[k] >> round_bits)
        row = int((pair + 0.5) * block.row_share)
        first[k], second[k] = block.first_row + row, block.first_column + pair - row * block.columns
    for k in range(count):
        block, i, j = blocks[tag[k]], first[k], second[k]
        out[k] = block.out * odds[i, 0] * odds[j, 1]
        into[k] = block.into * odds[i, 1] * odds[j, 0]
        mutual[k] = block.mutual * odds[i, 2] * odds[j, 2]
        none[k], chance[k] = block.none, chance[k] * block.bound
    for k in range((count + 31) // 32 * 32):
        one_way = out[k] + into[k]
        mark = chance[k] * (none[k] + (one_way + mutual[k]))
        is_kept = (mark < one_way + mutual[k]) & (first[k] < second[k])  # a diagonal block holds each pair twice
        tag[k] = (cell[k] & np.uint64(round_size - 1)) << np.uint64(2) | np.uint64(2 * (mark >= one_way) + is_kept)
        turn = np.uint64(mark >= out[k]) * half
        cell[k] = first[k] << (half - turn) | second[k] << turn


@inlined
def _file(proposals: Ints, count: np.int64, drawn: Drawn) -> None:
    found, filled = drawn.found, drawn.filled
    _check_room(drawn, count)
    for k in range(count):
        # Always write, and advance only to keep: a branch here could not be predicted.
        kind = proposals[0, k] >> np.uint64(1)
        found[kind, filled[kind]] = proposals[1, k]
        filled[kind] += proposals[0, k] & np.uint64(1)


@kernel
def draw_skipping(key: Key, first: int, node: Ints, odds: Floats, blocks: Array, drawn: Drawn) -> None:
    """Draw the links of the samples from `first` on, skipping through the blocks."""
    reals, proposals = np.zeros((6, BUFFER)), np.zeros((4, BUFFER), np.uint64)
    for index in range(len(drawn.offsets) // 2):
        number, sample = divmod(first + index, len(drawn.found) // 2)
        if index == 0 or sample == 0:
            drawn.filled[:] = 0
            _sweep(random_bits(random_bits(key, 0), number), odds, blocks, reals, proposals, drawn)
        _add_sample(drawn, index, sample, node)


@kernel
def draw_weights(
    key: Key, first: int, rates: Floats, offsets: Ints, source: Ints, target: Ints, weight: Floats
) -> None:
    """Draw an exponential weight for each link. The two weights of a mutual pair are independent (Eq. 36)."""
    amounts, link_rates = np.empty(BUFFER), np.empty(BUFFER)
    for run in range(len(offsets) - 1):
        run_key = random_bits(random_bits(key, 1), 2 * first + run)
        out_rate, in_rate = rates[run % len(rates), 0], rates[run % len(rates), 1]
        for start in range(offsets[run], offsets[run + 1], BUFFER):
            count = min(BUFFER, offsets[run + 1] - start)
            whole_vectors = (count + 31) // 32 * 32
            fill_exponential(amounts, whole_vectors, run_key, start - offsets[run])
            for k in range(count):
                link_rates[k] = out_rate[source[np.uint64(start + k)]] + in_rate[target[np.uint64(start + k)]]
            for k in range(count):
                weight[np.uint64(start + k)] = amounts[k] / abs(link_rates[k])  # a negligible link's rate is left free
