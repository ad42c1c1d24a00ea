"""A Markov chain that is uniform over networks with exactly a model's degrees.

Two moves, each as likely as its reverse, with a rejected move counting as a step:
- swap the users of two links, or the partners of two mutual pairs;
- redraw all links among four nodes from every arrangement that gives them the same degrees. This reverses cycles
  and exchanges one-way with mutual pairs.
"""

from collections.abc import Iterator
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from triads_cli.arrays import Ints
from triads_cli.jit import inlined, kernel
from triads_cli.network import Batch, Network
from triads_cli.nulls.binary import classes_of
from triads_cli.nulls.models import MODELS, Model
from triads_cli.nulls.sampling import batch_size
from triads_cli.nulls.streams import Key, random_bits
from triads_cli.patterns import IN, MUTUAL, NONE, OUT, REVERSED

_QUARTET = tuple(combinations(range(4), 2))
_DIRECT_CELLS = 1 << 22


class _Graph(NamedTuple):
    """The chain's state: a list of items, and a table that finds an item by its ends.

    Items are links. Where reciprocity is fixed, those from `one_way` on are mutual pairs, and a pair of nodes has
    one cell. A cell holds an item's index plus one. With `width` 0 the table is hashed, else `width` squared.
    """

    ends: Ints
    cells: Ints
    one_way: int
    width: int
    is_unordered: bool


def chain(network: Network, model: Model, key: Key, samples: int) -> Iterator[Batch]:
    """`samples` successive networks of a chain that starts at `network`."""
    # In a dense network few swaps find two empty places, but its complement is sparse and has fixed degrees too.
    is_dense = network.links > network.nodes * (network.nodes - 1) / 2
    graph = _graph(_complement(network) if is_dense else network, model)
    items = len(graph.ends)
    swaps = items + min(4 * items, 400)
    quartets = 6 + min(items // 8, 10 + items // 128)
    lottery = np.sort(graph.ends, axis=None)  # nodes in proportion to their degree, which no move changes
    size = batch_size(network.links)
    for first in range(0, samples, size):
        count = min(size, samples - first)
        offsets = np.zeros(2 * count + 1, np.int64)
        source, target = np.empty((2, count * network.links + 2), np.uint32)
        for sample in range(count):
            _advance(graph, _arrangements(model.name), lottery, key, first + sample, swaps, quartets)
            _write(graph, network.nodes if is_dense else 0, network.links, sample, offsets, source, target)
        yield Batch(network.nodes, offsets, source[:-2], target[:-2], np.empty(0, np.float32))


def _complement(network: Network) -> Network:
    absent = ~np.eye(network.nodes, dtype=bool)
    absent[network.source, network.target] = False
    return Network(network.nodes, *np.nonzero(absent))


def _graph(network: Network, model: Model) -> _Graph:
    batch = network.batch()
    one_way = int(batch.offsets[1]) if model.fixes_reciprocity else network.links
    ends = np.column_stack([batch.source, batch.target])
    ends = np.concatenate([ends[:one_way], ends[one_way::2]])
    width = network.nodes if network.nodes**2 <= max(_DIRECT_CELLS, 16 * len(ends)) else 0
    cells = np.zeros(width**2 or 1 << (6 * len(ends)).bit_length(), np.uint32)
    graph = _Graph(ends, cells, one_way, width, model.fixes_reciprocity)
    _enter_all(graph)
    return graph


@cache
def _arrangements(model: str) -> Ints:
    """For the 4096 networks on four nodes, coded in two bits a pair: rows of start, count and the sorted codes.

    The codes from start to start + count are the networks with the same degrees.
    """
    codes = np.arange(4096)
    degrees = np.zeros((4, 4, len(codes)))
    for pair, (i, j) in enumerate(_QUARTET):
        state = codes >> 2 * pair & 3
        degrees[i, state, codes] += 1
        degrees[j, np.array(REVERSED)[state], codes] += 1
    _, kind, sizes = classes_of(np.vstack(MODELS[model].design.T @ degrees[:, 1:]))
    return np.array([(np.cumsum(sizes) - sizes)[kind], sizes[kind], np.argsort(kind, kind="stable")], np.int64)


@inlined
def _code(graph: _Graph, i: int, j: int) -> np.uint64:
    first, second = (min(i, j), max(i, j)) if graph.is_unordered else (i, j)
    return np.uint64(first) * np.uint64(graph.width if graph.width else 1 << 32) + np.uint64(second)


@inlined
def _home(graph: _Graph, code: np.uint64) -> np.uint64:
    return (code * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32) & np.uint64(len(graph.cells) - 1)


@inlined
def _code_in(graph: _Graph, cell: np.uint64) -> np.uint64:
    item = np.uint64(graph.cells[cell]) - np.uint64(1)
    return _code(graph, graph.ends[item, 0], graph.ends[item, 1])


@inlined
def _cell(graph: _Graph, i: int, j: int) -> np.uint64:
    """Where the item between i and j is, or would go."""
    code = _code(graph, i, j)
    if graph.width:
        return code
    cell = _home(graph, code)
    while graph.cells[cell] and _code_in(graph, cell) != code:
        cell = (cell + np.uint64(1)) & np.uint64(len(graph.cells) - 1)
    return cell


@inlined
def _enter(graph: _Graph, item: int, i: int, j: int) -> None:
    graph.ends[item, 0], graph.ends[item, 1] = i, j
    graph.cells[_cell(graph, i, j)] = item + 1


@inlined
def _remove(graph: _Graph, i: int, j: int) -> None:
    gap = _cell(graph, i, j)
    if not graph.width:  # close the gap, or the items behind it could not be found
        mask = np.uint64(len(graph.cells) - 1)
        cell = (gap + np.uint64(1)) & mask
        while graph.cells[cell]:
            if (cell - _home(graph, _code_in(graph, cell))) & mask >= (cell - gap) & mask:
                graph.cells[gap], gap = graph.cells[cell], cell
            cell = (cell + np.uint64(1)) & mask
    graph.cells[gap] = 0


@kernel
def _enter_all(graph: _Graph) -> None:
    for item in range(len(graph.ends)):
        _enter(graph, item, graph.ends[item, 0], graph.ends[item, 1])


@inlined
def _state(graph: _Graph, i: int, j: int) -> int:
    held = int(graph.cells[_cell(graph, i, j)])
    if not graph.is_unordered:
        return (held > 0) * OUT + int(graph.cells[_cell(graph, j, i)] > 0) * IN
    if held == 0:
        return NONE
    return MUTUAL if held > graph.one_way else OUT if graph.ends[held - 1, 0] == i else IN


@inlined
def _below(bits: np.uint64, limit: int) -> np.uint32:
    """From the low 32 bits. Its slight unevenness does no harm: a move and its reverse pick the same places."""
    return np.uint32((np.uint64(np.uint32(bits)) * np.uint64(limit)) >> np.uint64(32))


@inlined
def _swap(graph: _Graph, first: int, count: int, flips: bool, bits: np.uint64) -> None:
    e, f = np.uint32(first + _below(bits, count)), np.uint32(first + _below(bits >> np.uint64(32), count))
    side = np.uint32(bits & np.uint64(flips))
    i, j = graph.ends[e, 0], graph.ends[e, 1]
    k, m = graph.ends[f, side], graph.ends[f, np.uint32(1 - side)]
    if (graph.cells[_cell(graph, i, m)] | graph.cells[_cell(graph, k, j)] | (i == m) | (k == j)) == 0:
        _remove(graph, i, j)
        _remove(graph, k, m)
        _enter(graph, e, i, m)
        _enter(graph, f, k, j)


@inlined
def _redraw_quartet(graph: _Graph, arrangements: Ints, lottery: Ints, key: Key, nodes: Ints, freed: Ints) -> None:
    for seat in range(4):
        nodes[seat] = lottery[_below(random_bits(key, seat), len(lottery))]
        for earlier in range(seat):
            if nodes[earlier] == nodes[seat]:
                nodes[seat] = -1  # an empty seat, which keeps its degree of zero
    old = 0
    for pair in range(6):
        i, j = nodes[_QUARTET[pair][0]], nodes[_QUARTET[pair][1]]
        if min(i, j) >= 0:
            old |= _state(graph, i, j) << 2 * pair
    new = arrangements[2, arrangements[0, old] + _below(random_bits(key, 4), arrangements[1, old])]
    if new == old:
        return
    # Take the old items out, and hand their places in the list to new ones of the same kind.
    freed[:, 0] = 0
    for step in range(24):
        is_new, pair, is_back = step >= 12, step % 12 // 2, step % 2
        state = (new if is_new else old) >> 2 * pair & 3
        kind = int(graph.is_unordered and state == MUTUAL)
        if state >> is_back & 1 and not (kind and is_back):
            i, j = nodes[_QUARTET[pair][is_back]], nodes[_QUARTET[pair][1 - is_back]]
            if is_new:
                _enter(graph, freed[kind, freed[kind, 0]], i, j)
                freed[kind, 0] -= 1
            else:
                freed[kind, 0] += 1
                freed[kind, freed[kind, 0]] = graph.cells[_cell(graph, i, j)] - 1
                _remove(graph, i, j)


@kernel
def _advance(
    graph: _Graph, arrangements: Ints, lottery: Ints, key: Key, sample: int, swaps: int, quartets: int
) -> None:
    """The phases read the same backwards, which makes the whole step reversible."""
    items = len(graph.ends)
    nodes, freed = np.empty(4, np.int64), np.empty((2, 13), np.int64)
    for phase in range(5 if items else 0):
        phase_key = random_bits(random_bits(key, sample), phase)
        if phase == 2:
            for step in range(quartets):
                _redraw_quartet(graph, arrangements, lottery, random_bits(phase_key, step), nodes, freed)
        else:
            is_mutual = phase % 2 == 1
            first, count = (graph.one_way, items - graph.one_way) if is_mutual else (0, graph.one_way)
            for step in range((swaps * count // items + 1) // 2):
                _swap(graph, first, count, is_mutual, random_bits(phase_key, step))


@kernel
def _write(
    graph: _Graph, complement_of: int, links: int, sample: int, offsets: Ints, source: Ints, target: Ints
) -> None:
    """One-way links fill the sample's place from the front, and mutual pairs from the back."""
    front, back = sample * links, (sample + 1) * links
    items = 0 if complement_of else len(graph.ends)
    i, j = 0, 0
    for step in range(items + complement_of * (complement_of - 1) // 2):
        if complement_of:
            i, j = (i, j + 1) if j + 1 < i else (i + 1, 0)
            state = MUTUAL - _state(graph, i, j)
        else:
            i, j = graph.ends[step, 0], graph.ends[step, 1]
            state = MUTUAL if step >= graph.one_way else OUT
            if not graph.is_unordered and graph.cells[_cell(graph, j, i)]:
                state = MUTUAL if i < j else NONE
        if state == MUTUAL:
            back -= 2
            source[back] = target[back + 1] = i
            target[back] = source[back + 1] = j
        elif state != NONE:
            source[front], target[front] = (i, j) if state == OUT else (j, i)
            front += 1
    offsets[2 * sample + 1], offsets[2 * sample + 2] = front, (sample + 1) * links
