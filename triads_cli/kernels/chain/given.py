"""Rewires a network at fixed degrees while every class of pairs keeps its number of links.

A stub is one end of a link, and stays with its node. When two nodes meet, their stubs trade partners wherever that
keeps the classes. Sorting the stubs by their partners' classes finds those trades in linear time, where trying two
links at random would mostly fail. A meeting is as likely as its reverse, so all networks reached are equally likely.

The total affinity of the one-way links is kept too, and that of the mutual pairs. If every trade had to keep them, the
hubs' links would freeze. So they may stray during an excursion of meetings, and the chain is only looked at when both
are back.
"""

from typing import NamedTuple

import numpy as np

from triads_cli.kernels.arrays import Floats, Index, Ints, Key
from triads_cli.kernels.chain.rewiring import below, write_pairs
from triads_cli.kernels.intrinsics import log_of_positive, lowest_bit
from triads_cli.kernels.jit import inlined, kernel
from triads_cli.kernels.patterns import IN, MUTUAL, NONE, OUT
from triads_cli.kernels.streams import random_bits

WINDOW = 64  # the most stubs that a node offers in one meeting
LEAST_REACH = 16
MEETING_WORK = 30  # what a meeting costs beside the stubs offered, in stubs
MOST_AFFINITY = 127
_SLOT_BITS = 10
_LONGEST_EXCURSION = 400_000  # work
_SAME_PLACE = 1e-14  # the square of about a metre, on a globe of radius 1
_MIXER = np.uint32(0x9E3779B1)
# The parts of a pair's code.
_CLASS, _AFFINITY = np.uint32(0xFFFFFF00), np.uint32(0xFF)


class PairClasses(NamedTuple):
    """Gives each ordered pair of nodes a class and an affinity. A part that is not known has empty arrays.

    - `group[node]`: each group's inside is a class, and so are the pairs from one to another of the first
      `large_groups` groups.
    - `position[node]`, on the unit sphere: log(d) + d in steps of `distance_step`, where d is the distance over the
      `usual_distance`. That is fine enough whether links fall off by a power of distance or exponentially.
    - `levels[source, target]`, or for many nodes the `listed_levels` of the `listed` pairs, which are the sorted
      numbers source x nodes + target. Other pairs have level 0.
    - `affinity[source, target]`, from 0 to MOST_AFFINITY. One unit adds about `affinity_step` to a link's log odds.

    A mutual pair gets the sum of its two levels, and of its two affinities.
    """

    nodes: int
    group: Ints
    large_groups: int
    position: Floats
    usual_distance: float
    distance_step: float
    levels: Ints
    listed: Ints
    listed_levels: Ints
    affinity: Ints
    affinity_step: float


class Stubs(NamedTuple):
    """A network as stubs: those of outgoing links, then of incoming links, then, if `by_pair`, of mutual pairs.

    The stubs of the state s lie from `bounds[s - 1]` to `bounds[s]`, and those of one node from `first[s - 1, node]`
    on. Small networks also have `states[node, node]` and `codes[s - 1, node, node]`, which large ones work out.
    """

    node: Ints
    partner: Ints
    twin: Ints  # the stub at the link's other end
    bounds: Ints
    first: Ints
    degree: Ints
    states: Ints
    codes: Ints
    by_pair: bool
    mutual_share: float  # of the meetings
    reaches: int  # how many doublings of LEAST_REACH a meeting chooses from
    # The relative odds of each excess of affinity during an excursion. No excess is in the middle, and both ends are 0.
    excess_odds: Floats


class _Room(NamedTuple):
    """Working memory: a meeting's chained hash table, slots and matches, and an excursion's trades."""

    head: Ints
    following: Ints
    slots: Ints
    matches: Ints
    trades: Ints


class _Excursion(NamedTuple):
    """How far an excursion has come. An excess is a total affinity, less that of the observed network."""

    excess: int  # of the one-way links
    mutual_excess: int
    trades: int
    work: int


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
    ratio = np.sqrt(squared) / known.usual_distance
    return int(np.floor((log_of_positive(ratio) + ratio) / known.distance_step))


@inlined
def _code_at(known: PairClasses, state: int, i: Index, j: Index, distance_class: int) -> np.uint32:
    """The pair's classes, hashed into one, and its affinity."""
    source, target = (j, i) if state == IN else (i, j)
    code = _level(known, source, target) + (_level(known, target, source) if state == MUTUAL else 0)
    code = code * int(_MIXER) + distance_class
    if len(known.group):
        g, h = known.group[source], known.group[target]
        g, h = (h, g) if state == MUTUAL and g > h else (g, h)
        code = code * int(_MIXER) + (g * known.nodes + h if g == h or max(g, h) < known.large_groups else -1)
    affinity = 0
    if len(known.affinity):
        affinity = known.affinity[source, target] + (known.affinity[target, source] if state == MUTUAL else 0)
    return np.uint32(np.uint32(code * _MIXER) & _CLASS | affinity)


@inlined
def _code_of(known: PairClasses, state: int, i: Index, j: Index) -> np.uint32:
    """The code of a pair that is in this state from i to j."""
    return _code_at(known, state, i, j, _distance_class(known, i, j))


@kernel
def encode(known: PairClasses, source: Ints, target: Ints, codes: Ints) -> None:
    """Fill in the code of each of these links."""
    for pair in range(len(codes)):
        codes[pair] = _code_of(known, OUT, source[pair], target[pair])


@kernel
def tabulate(known: PairClasses, codes: Ints) -> None:
    """Fill in `codes[state - 1, i, j]` for all pairs."""
    for i in range(known.nodes):
        for j in range(i + 1):
            distance_class = _distance_class(known, i, j)
            codes[OUT - 1, i, j] = codes[IN - 1, j, i] = _code_at(known, OUT, i, j, distance_class)
            codes[IN - 1, i, j] = codes[OUT - 1, j, i] = _code_at(known, IN, i, j, distance_class)
            if len(codes) == MUTUAL:
                codes[MUTUAL - 1, i, j] = codes[MUTUAL - 1, j, i] = _code_at(known, MUTUAL, i, j, distance_class)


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
def _code(stubs: Stubs, known: PairClasses, state: int, i: Index, j: Index) -> np.uint32:
    return np.uint32(stubs.codes[np.uint64(state - 1), i, j]) if len(stubs.states) else _code_of(known, state, i, j)


@inlined
def _change(stubs: Stubs, known: PairClasses, state: int, j: Index, m: Index, i: Index, k: Index) -> tuple[bool, int]:
    """Whether turning the links (j, i) and (m, k) into (j, k) and (m, i) keeps the classes, and the affinity gained."""
    ji, mk = _code(stubs, known, state, j, i), _code(stubs, known, state, m, k)
    jk, mi = _code(stubs, known, state, j, k), _code(stubs, known, state, m, i)
    is_alike = ((jk ^ ji | mi ^ mk) <= _AFFINITY) | ((jk ^ mk | mi ^ ji) <= _AFFINITY)
    return bool(is_alike), int(np.int64(jk) + np.int64(mi) - np.int64(ji) - np.int64(mk))


@inlined
def _trade(stubs: Stubs, state: int, p: Index, q: Index) -> None:
    """Let two stubs trade partners. Doing so again undoes it."""
    node, partner, twin = stubs.node, stubs.partner, stubs.twin
    j, m, i, k, far_p, far_q = node[p], node[q], partner[p], partner[q], twin[p], twin[q]
    partner[p], partner[q], partner[far_p], partner[far_q] = k, i, m, j
    twin[p], twin[q], twin[far_p], twin[far_q] = far_q, far_p, q, p
    if len(stubs.states):
        for own, other in ((j, i), (m, k), (j, k), (m, i)):
            stubs.states[own, other] ^= state
            stubs.states[other, own] ^= _reversed(state)


@inlined
def _logged_trade(stubs: Stubs, state: int, p: Index, q: Index, room: _Room, trades: int) -> int:
    _trade(stubs, state, p, q)
    room.trades[trades, 0], room.trades[trades, 1], room.trades[trades, 2] = state, p, q
    return trades + 1


@inlined
def _odds(stubs: Stubs, excess: int) -> float:
    odds = stubs.excess_odds
    return float(odds[np.uint64(min(max(len(odds) // 2 + excess, 0), len(odds) - 1))])


@inlined
def _try_trade(
    stubs: Stubs, known: PairClasses, state: int, p: Index, q: Index, key: Key, room: _Room, so_far: _Excursion
) -> _Excursion:
    """Trade if that keeps the degrees and the classes, and if Metropolis's rule accepts the new excess."""
    j, m, i, k = stubs.node[p], stubs.node[q], stubs.partner[p], stubs.partner[q]
    is_alike, gain = _change(stubs, known, state, j, m, i, k)
    if not (is_alike & (j != k) & (m != i)):
        return so_far
    taken = _state_of(stubs, state, j, k)
    if taken == state or taken != _state_of(stubs, state, m, i):
        return so_far
    # If the two new pairs are both linked in another way, their links move to the two old pairs.
    is_alike, loss = _change(stubs, known, taken, j, m, i, k) if taken else (True, 0)
    excess, mutual_excess, trades, work = so_far
    mutual_gain = gain * (state == MUTUAL) - loss * (taken == MUTUAL)
    new, new_mutual = excess + gain - loss - mutual_gain, mutual_excess + mutual_gain
    old_odds = _odds(stubs, excess) * _odds(stubs, mutual_excess)
    if not (is_alike & (np.uint32(key) * 2.0**-32 * old_odds < _odds(stubs, new) * _odds(stubs, new_mutual))):
        return so_far
    if taken:
        u, v = np.uint64(_stub_to(stubs, taken, j, k)), np.uint64(_stub_to(stubs, taken, m, i))
        trades = _logged_trade(stubs, taken, u, v, room, trades)
    return _Excursion(new, new_mutual, _logged_trade(stubs, state, p, q, room, trades), work)


@inlined
def _offer(
    stubs: Stubs, known: PairClasses, state: int, j: Index, m: Index, side: int, key: Key, slots: Ints
) -> tuple[np.uint64, np.uint64]:
    """Find the slots of the stubs that j offers, or on side 1 m. Returns the first of them and their number.

    A hub offers a random stretch of its stubs.
    """
    row, (own, other) = np.uint64(state - 1), (m, j) if side else (j, m)
    degree, salt = stubs.degree[row, own], np.uint32(key | np.uint64(1))
    start = np.int64(below(random_bits(key, side), degree + WINDOW)) - WINDOW
    first = np.uint64(stubs.first[row, own] + max(min(start, degree - WINDOW), 0))
    count, seen = np.uint64(min(degree, WINDOW)), np.uint8(MUTUAL if stubs.by_pair else state)
    if len(stubs.states):
        for place in range(count):
            i = stubs.partner[first + place]
            taken = stubs.states[other, i] & seen
            slot = _slot(stubs.codes[row, j, i], stubs.codes[row, m, i], taken, salt)
            slots[side, place] = (1 << _SLOT_BITS) + side if taken == state else slot  # a partner of both stays
    else:
        for place in range(count):
            i = stubs.partner[first + place]
            slots[side, place] = _slot(_code_of(known, state, j, i), _code_of(known, state, m, i), NONE, salt)
    return first, count


@inlined
def _slot(towards_j: Index, towards_m: Index, taken: Index, salt: np.uint32) -> np.uint32:
    """Partners can be traded if they have the same classes towards the two nodes, or if each has one class for both.

    The trade is likely to be accepted if they also lean about equally towards j, in affinity.
    """
    classes = np.uint32((towards_j & _CLASS) * _MIXER + (towards_m >> 8)) * np.uint32(towards_j ^ towards_m > _AFFINITY)
    coarseness, shift = np.uint32(1 + (salt >> 1 & 1) + (salt >> 2 & 1)), salt >> 16
    leaning = np.uint32((towards_j & _AFFINITY) - (towards_m & _AFFINITY) + shift) >> coarseness
    return np.uint32(np.uint32((classes + (4 * leaning + taken) * _MIXER) * salt) >> np.uint32(32 - _SLOT_BITS))


@inlined
def _match(room: _Room, count_j: np.uint64, count_m: np.uint64, place: np.uint64) -> np.uint64:
    """Match the stubs of m, from `place` on and round, with stubs of j in the same slot. Returns how many match."""
    head, following, slots, matches, _ = room
    found, one = np.uint64(0), np.uint64(1)
    for own in range(count_j):
        following[own + one], head[slots[0, own]] = head[slots[0, own]], own + one
    for _ in range(count_m):
        match = head[slots[1, place]]
        head[slots[1, place]] = following[match]
        matches[found, 0], matches[found, 1] = match - one, place
        found += np.uint64(match != 0)
        place = (place + one) * np.uint64(place + one < count_m)
    for own in range(count_j):
        head[slots[0, own]] = 0
    return found


@inlined
def _after_work(so_far: _Excursion, work: int) -> _Excursion:
    return _Excursion(so_far.excess, so_far.mutual_excess, so_far.trades, so_far.work + work)


@inlined
def _meet(stubs: Stubs, known: PairClasses, state: int, key: Key, room: _Room, so_far: _Excursion) -> _Excursion:
    """Let the nodes of two random stubs of this state meet, and try the trades of about half of their matches.

    A trade leaves both stubs in their slot, so the same meeting would find the same matches, and undo them if it took
    them in the opposite order. The second stub lies within a random reach of the first, as neighbours trade easily.
    """
    bits, more_bits, half = random_bits(key, 0), random_bits(key, 1), np.uint64(32)
    start, size = stubs.bounds[state - 1], stubs.bounds[state] - stubs.bounds[state - 1]
    stub = np.int64(below(bits, size))
    reach = min(LEAST_REACH << np.int64(below(bits >> half, stubs.reaches)), size)
    other = stub + 1 + np.int64(below(more_bits, reach))
    j, m = stubs.node[np.uint64(start + stub)], stubs.node[np.uint64(start + other - size * (other >= size))]
    if j == m:
        return _after_work(so_far, MEETING_WORK // 3)
    first_j, count_j = _offer(stubs, known, state, j, m, 0, random_bits(key, 2), room.slots)
    first_m, count_m = _offer(stubs, known, state, j, m, 1, random_bits(key, 2), room.slots)
    found = _match(room, count_j, count_m, np.uint64(below(more_bits >> half, count_m)))
    so_far = _after_work(so_far, MEETING_WORK + int(np.int64(count_j + count_m)))
    if not found:
        return so_far
    coins, one = random_bits(key, 3), np.uint64(1)
    is_backwards = bool(coins & one)
    coins = (coins | one) & ~np.uint64(0) >> np.uint64(WINDOW) - found  # a lone match is always tried
    chosen = np.uint64(0)
    while coins:
        index = np.uint64(lowest_bit(coins))
        room.matches[chosen, 0], room.matches[chosen, 1] = room.matches[index, 0], room.matches[index, 1]
        coins, chosen = coins & coins - one, chosen + one
    for turn in range(np.int64(chosen)):
        index = chosen - one - np.uint64(turn) if is_backwards else np.uint64(turn)
        p, q = first_j + room.matches[index, 0], first_m + room.matches[index, 1]
        so_far = _try_trade(stubs, known, state, p, q, random_bits(key, 4 + turn), room, so_far)
    return so_far


@inlined
def _excursion(stubs: Stubs, known: PairClasses, key: Key, room: _Room) -> _Excursion:
    """Hold meetings until both totals of affinity are back. If that takes too long, undo them all."""
    so_far = _Excursion(0, 0, 0, 0)
    while so_far.work <= _LONGEST_EXCURSION and (so_far.excess or so_far.mutual_excess or not so_far.work):
        bits = random_bits(key, so_far.work)
        state = MUTUAL if np.uint32(bits) * 2.0**-32 < stubs.mutual_share else IN if bits >> np.uint64(63) else OUT
        so_far = _meet(stubs, known, state, bits, room, so_far)
    if so_far.work <= _LONGEST_EXCURSION:
        return so_far
    for trade in range(so_far.trades - 1, -1, -1):
        _trade(stubs, int(np.int64(room.trades[trade, 0])), room.trades[trade, 1], room.trades[trade, 2])
    return _Excursion(0, 0, 0, so_far.work)


@inlined
def _write(stubs: Stubs, is_complement: bool, pairs: Ints, start: int, source: Ints, target: Ints) -> int:
    """Write the one-way links, and then the mutual pairs, which wait in `pairs`. Returns where those begin."""
    at, mutuals = np.uint64(start), 0
    if is_complement:
        for i in range(len(stubs.states)):
            for j in range(i):
                state = MUTUAL - stubs.states[i, j]
                source[at], target[at] = (j, i) if state == IN else (i, j)
                pairs[2 * mutuals], pairs[2 * mutuals + 1] = i, j
                at, mutuals = at + np.uint64((state == OUT) | (state == IN)), mutuals + (state == MUTUAL)
    else:
        for kind in (OUT, MUTUAL):
            for stub in range(np.uint64(stubs.bounds[kind - 1]), np.uint64(stubs.bounds[kind])):
                own, other = stubs.node[stub], stubs.partner[stub]
                is_mutual = kind == MUTUAL if stubs.by_pair else _state_of(stubs, IN, own, other) != NONE
                source[at], target[at] = pairs[2 * mutuals], pairs[2 * mutuals + 1] = own, other
                at, mutuals = at + np.uint64(not is_mutual), mutuals + (is_mutual & (own < other))
    return write_pairs(pairs[: 2 * mutuals], int(np.int64(at)), source, target)


@kernel
def walk(
    stubs: Stubs,
    known: PairClasses,
    key: Key,
    excursions: int,
    first_step: int,
    spacing: int,
    is_complement: bool,
    trades: Ints,
    work: Ints,
    offsets: Ints,
    source: Ints,
    target: Ints,
) -> None:
    """Take a step of several excursions for each entry of `trades` and `work`, and add those up there.

    After each step whose number is a multiple of `spacing`, the network, or its complement, is written to the batch.
    """
    pairs, sample = np.empty(offsets[min(2, len(offsets) - 1)] + 2, np.uint32), 0
    room = _Room(
        np.zeros((1 << _SLOT_BITS) + 2, np.uint8),
        np.zeros(WINDOW + 1, np.uint8),
        np.empty((2, WINDOW), np.uint16),
        np.empty((WINDOW + 1, 2), np.uint8),
        np.empty((_LONGEST_EXCURSION + 2 * WINDOW, 3), np.uint32),
    )
    for index in range(len(trades)):
        step_key = random_bits(key, first_step + index)
        for excursion in range(excursions):
            done = _excursion(stubs, known, random_bits(step_key, excursion), room)
            trades[index] += done.trades
            work[index] += done.work
        if (first_step + index) % spacing == 0:
            offsets[2 * sample + 1] = _write(stubs, is_complement, pairs, offsets[2 * sample], source, target)
            sample += 1
