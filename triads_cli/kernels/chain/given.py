"""Rewires a network at fixed degrees while every class of pairs keeps its number of links.

A stub is one end of a link. Stubs stay with their nodes, and a move lets two stubs of one kind trade partners if that
keeps the classes. Each move undoes itself, so all networks that the chain reaches are equally likely. Nodes that are
alike have their stubs side by side, and most tries pair stubs that lie close together, which mostly succeeds.
"""

from typing import NamedTuple

import numpy as np

from triads_cli.data.arrays import Floats, Index, Ints
from triads_cli.data.patterns import IN, MUTUAL, NONE, OUT
from triads_cli.kernels.jit import inlined, kernel
from triads_cli.kernels.streams import random_bits

_RUN = 16  # stubs in a row that look equally far ahead, so that memory is read in order
_SAME_PLACE = 1e-14  # the square of about a metre, on a globe of radius 1
_MIXER = np.uint32(0x9E3779B1)


class PairClasses(NamedTuple):
    """Gives each ordered pair of nodes a class, from four parts. A part that is not known has empty arrays.

    - `group[node]`: each group's inside is a class, and so are the pairs from one to another of the `large_groups`
      first groups.
    - `position[node]`, on the unit sphere: the log of the distance, in steps of `distance_step`.
    - `levels[source, target]`.
    - `listed`, the sorted codes source x nodes + target of the pairs that have the `listed_levels`, and not level 0.

    A mutual pair gets the sum of its two levels.
    """

    nodes: int
    group: Ints
    large_groups: int
    position: Floats
    distance_step: float
    levels: Ints
    listed: Ints
    listed_levels: Ints


class Stubs(NamedTuple):
    """A network as stubs: those of outgoing links, then of incoming links, then, if `by_pair`, of mutual pairs.

    The stubs of the state s lie from `bounds[s - 1]` to `bounds[s]`, and those of one node from `first[s - 1, node]`
    on. Small networks also have `states[node, node]` and `classes[s - 1, node, node]`, which large ones work out.
    """

    node: Ints
    partner: Ints
    twin: Ints  # the stub at the link's other end
    link_class: Ints
    bounds: Ints
    first: Ints
    degree: Ints
    states: Ints
    classes: Ints
    by_pair: bool


@inlined
def _level(known: PairClasses, i: Index, j: Index) -> int:
    level = np.int64(known.levels[i, j]) if len(known.levels) else 0
    if len(known.listed):
        code = np.int64(i) * known.nodes + np.int64(j)
        low, size = 0, len(known.listed)
        while size > 1:
            low += size // 2 * (known.listed[low + size // 2] <= code)
            size -= size // 2
        level += known.listed_levels[low] * (known.listed[low] == code)
    return int(level)


@inlined
def _distance_class(known: PairClasses, i: Index, j: Index) -> int:
    if not len(known.position):
        return 0
    squared = _SAME_PLACE
    for axis in range(3):
        squared += (known.position[i, axis] - known.position[j, axis]) ** 2
    return int(np.log(4.5 / squared) / (2 * known.distance_step))


@inlined
def _class_at(known: PairClasses, state: int, i: Index, j: Index, distance_class: int) -> np.uint32:
    """The parts' classes, hashed into one number."""
    source, target = (j, i) if state == IN else (i, j)
    code = _level(known, source, target) + (_level(known, target, source) if state == MUTUAL else 0)
    code = code * _MIXER + distance_class
    if len(known.group):
        g, h = known.group[source], known.group[target]
        g, h = (h, g) if state == MUTUAL and g > h else (g, h)
        code = code * _MIXER + (g * known.nodes + h if g == h or max(g, h) < known.large_groups else -1)
    return np.uint32(code)


@inlined
def _class_of(known: PairClasses, state: int, i: Index, j: Index) -> np.uint32:
    """The class of a pair that is in this state from i to j."""
    return _class_at(known, state, i, j, _distance_class(known, i, j))


@kernel
def classify(known: PairClasses, state: int, source: Ints, target: Ints, classes: Ints) -> None:
    """Fill in the class of each listed pair, were it in this state."""
    for pair in range(len(classes)):
        classes[pair] = _class_of(known, state, source[pair], target[pair])


@kernel
def tabulate(known: PairClasses, classes: Ints) -> None:
    """Fill in `classes[state - 1, i, j]` for all pairs."""
    for i in range(known.nodes):
        for j in range(i + 1):
            distance_class = _distance_class(known, i, j)
            classes[OUT - 1, i, j] = classes[IN - 1, j, i] = _class_at(known, OUT, i, j, distance_class)
            classes[IN - 1, i, j] = classes[OUT - 1, j, i] = _class_at(known, IN, i, j, distance_class)
            if len(classes) == MUTUAL:
                classes[MUTUAL - 1, i, j] = classes[MUTUAL - 1, j, i] = _class_at(known, MUTUAL, i, j, distance_class)


@inlined
def _reversed(state: int) -> int:
    return (state >> 1 | state << 1) & MUTUAL


@inlined
def _stub_to(stubs: Stubs, state: int, i: Index, j: Index) -> int:
    """The stub of this state at i whose partner is j, or -1. It is sought from the end that has fewer."""
    is_turned = stubs.degree[_reversed(state) - 1, j] < stubs.degree[state - 1, i]
    row, own, other = (_reversed(state) - 1, j, i) if is_turned else (state - 1, i, j)
    first, found = np.uint64(stubs.first[row, own]), np.uint32(0)
    for place in range(stubs.degree[row, own]):
        found = np.uint32(found | (place + 1) * (stubs.partner[first + np.uint64(place)] == other))
    if not found:
        return -1
    stub = np.int64(first) + np.int64(found) - 1
    return int(np.int64(stubs.twin[stub]) if is_turned else stub)


@inlined
def _state_of(stubs: Stubs, sought: int, i: Index, j: Index) -> int:
    """The state from i to j. Unless `by_pair`, only its `sought` bit."""
    if len(stubs.states):
        return int(stubs.states[i, j] & (MUTUAL if stubs.by_pair else sought))
    for state in range(OUT, MUTUAL + 1):
        if (stubs.by_pair or state == sought) and _stub_to(stubs, state, i, j) >= 0:
            return state
    return NONE


@inlined
def _class_in(stubs: Stubs, known: PairClasses, state: int, i: Index, j: Index) -> np.uint32:
    return stubs.classes[np.uint64(state - 1), i, j] if len(stubs.states) else _class_of(known, state, i, j)  # type: ignore[no-any-return]


@inlined
def _keeps_classes(stubs: Stubs, p: Index, q: Index, at_p: np.uint32, at_q: np.uint32) -> bool:
    old_p, old_q = stubs.link_class[p], stubs.link_class[q]
    return bool((at_p == old_p) & (at_q == old_q) | (at_p == old_q) & (at_q == old_p))


@inlined
def _trade(stubs: Stubs, state: int, p: Index, q: Index, at_p: np.uint32, at_q: np.uint32) -> None:
    """Let two stubs trade partners, which puts their links in the classes `at_p` and `at_q`."""
    node, partner, twin, link_class = stubs.node, stubs.partner, stubs.twin, stubs.link_class
    j, m, i, k, far_p, far_q = node[p], node[q], partner[p], partner[q], twin[p], twin[q]
    partner[p], partner[q], partner[far_p], partner[far_q] = k, i, m, j
    twin[p], twin[q], twin[far_p], twin[far_q] = far_q, far_p, q, p
    link_class[p] = link_class[far_q] = at_p
    link_class[q] = link_class[far_p] = at_q
    if len(stubs.states):
        for own, other in ((j, i), (m, k), (j, k), (m, i)):
            stubs.states[own, other] ^= state
            stubs.states[other, own] ^= _reversed(state)


@inlined
def _try_trade(stubs: Stubs, known: PairClasses, state: int, p: Index, q: Index) -> bool:
    j, m, i, k = stubs.node[p], stubs.node[q], stubs.partner[p], stubs.partner[q]
    at_p, at_q = _class_in(stubs, known, state, j, k), _class_in(stubs, known, state, m, i)
    is_possible = _keeps_classes(stubs, p, q, at_p, at_q) & (j != k) & (m != i) & (j != m) & (i != k)
    if not len(stubs.states) and not is_possible:
        return False
    taken, also_taken = _state_of(stubs, state, j, k), _state_of(stubs, state, m, i)
    if not is_possible & (taken == also_taken) & (taken != state):
        return False
    if taken:
        # The two new pairs are both linked in another way, and their links move to the two old pairs.
        at_u, at_v = _class_in(stubs, known, taken, j, i), _class_in(stubs, known, taken, m, k)
        u, v = np.uint64(_stub_to(stubs, taken, j, k)), np.uint64(_stub_to(stubs, taken, m, i))
        if not _keeps_classes(stubs, u, v, at_u, at_v):
            return False
        _trade(stubs, taken, u, v, at_u, at_v)
    _trade(stubs, state, p, q, at_p, at_q)
    return True


@inlined
def _sweep(stubs: Stubs, known: PairClasses, key: np.uint64) -> int:
    """Try a trade for every stub, forwards or backwards as a coin falls, which makes the sweep reversible."""
    is_backwards, trades = bool(random_bits(key, 0) & np.uint64(1)), 0
    for phase in range(MUTUAL):
        state = MUTUAL - phase if is_backwards else OUT + phase
        first, size = stubs.bounds[state - 1], stubs.bounds[state] - stubs.bounds[state - 1]
        runs, state_key = (size + _RUN - 1) // _RUN, random_bits(key, state)
        # The reach is _RUN times a power of two. Its greatest value spans all stubs, and is drawn more often.
        scales = max(int(np.log2(runs + 1)), 1) + 2
        for turn in range(runs):
            run = runs - 1 - turn if is_backwards else turn
            bits, jitters = random_bits(state_key, 2 * run), random_bits(state_key, 2 * run + 1)
            reach = min(_RUN << (np.int64(bits & np.uint64(0xFFFF)) * scales >> 16), size)
            ahead = np.int64((bits >> np.uint64(32)) * np.uint64(reach) >> np.uint64(32))
            count = min(_RUN, size - run * _RUN)
            for step in range(count):
                place = count - 1 - step if is_backwards else step
                own = run * _RUN + place
                other = own + ahead + np.int64(jitters >> np.uint64(4 * place) & np.uint64(15))
                other -= size * (other >= size)
                if other >= size:
                    other %= size
                trades += _try_trade(stubs, known, state, np.uint64(first + own), np.uint64(first + other))
    return trades


@inlined
def _write(stubs: Stubs, is_complement: bool, pairs: Ints, start: int, source: Ints, target: Ints) -> int:
    """Write the one-way links, and then the mutual pairs, which wait in `pairs`. Returns where those begin."""
    at, mutuals = np.uint64(start), np.uint64(0)
    if is_complement:
        for i in range(len(stubs.states)):
            for j in range(i):
                state = MUTUAL - stubs.states[i, j]
                source[at], target[at] = (j, i) if state == IN else (i, j)
                pairs[mutuals, 0], pairs[mutuals, 1] = i, j
                at, mutuals = at + np.uint64((state == OUT) | (state == IN)), mutuals + np.uint64(state == MUTUAL)
    else:
        for kind in (OUT, MUTUAL):
            for stub in range(np.uint64(stubs.bounds[kind - 1]), np.uint64(stubs.bounds[kind])):
                own, other = stubs.node[stub], stubs.partner[stub]
                is_mutual = kind == MUTUAL if stubs.by_pair else _state_of(stubs, IN, own, other) != NONE
                source[at], target[at], pairs[mutuals, 0], pairs[mutuals, 1] = own, other, own, other
                at, mutuals = at + np.uint64(not is_mutual), mutuals + np.uint64(is_mutual & (own < other))
    middle = np.int64(at)
    for pair in range(mutuals):
        source[at] = target[at + np.uint64(1)] = pairs[pair, 0]
        target[at] = source[at + np.uint64(1)] = pairs[pair, 1]
        at += np.uint64(2)
    return int(middle)


@kernel
def walk(
    stubs: Stubs,
    known: PairClasses,
    key: np.uint64,
    sweeps: int,
    first_step: int,
    spacing: int,
    is_complement: bool,
    trades: Ints,
    offsets: Ints,
    source: Ints,
    target: Ints,
) -> None:
    """Take a step of several sweeps for each entry of `trades`, and count its trades there.

    After each step whose number is a multiple of `spacing`, the network, or its complement, is written to the batch.
    """
    pairs, sample = np.empty((offsets[min(2, len(offsets) - 1)] // 2 + 1, 2), np.uint32), 0
    for index in range(len(trades)):
        for sweep in range(sweeps):
            trades[index] += _sweep(stubs, known, random_bits(random_bits(key, first_step + index), sweep))
        if (first_step + index) % spacing == 0:
            offsets[2 * sample + 1] = _write(stubs, is_complement, pairs, offsets[2 * sample], source, target)
            sample += 1
