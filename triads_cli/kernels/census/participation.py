"""Who takes part in the triads of one type, and which of those triads are heaviest."""

import heapq
from collections.abc import Iterator
from itertools import permutations

import numpy as np

from triads_cli.kernels.arrays import Batch, Floats, Index, Ints
from triads_cli.kernels.census.triangles import Pairs, Work, pairs_of, sides, triangles_at, workspace
from triads_cli.kernels.intrinsics import popcount
from triads_cli.kernels.jit import inlined, kernel
from triads_cli.kernels.lanes import add_where_set, store, zeros
from triads_cli.kernels.patterns import IN, LINKED_PAIRS, LINKS, MUTUAL, NONE, OUT, POSITION, REVERSED, TRIAD, states_of

_RUN = 256  # pairs taken at once, which are few enough to be summed in float32


def participation(batch: Batch, network: int, triad: int) -> Floats:
    """Return, as `result[node, position]`, the number of these triads with the node there, and their flux."""
    offsets = batch.offsets[2 * network : 2 * network + 3]
    # An observed network, in float64, is measured once and deserves every digit.
    if offsets[2] - offsets[0] > batch.nodes**2 / 20 and (batch.weight.dtype == np.float32 or not len(batch.weight)):
        by_position, weight = np.zeros((3, 2, -(-batch.nodes // 64) * 64)), batch.weight.astype(np.float32, copy=False)
        _dense_participation(batch.nodes, offsets, batch.source, batch.target, weight, triad, by_position)
        return by_position[:, :, : batch.nodes].transpose(2, 0, 1)
    pairs = pairs_of(batch, network)
    result = np.zeros((batch.nodes, 3, 2))
    closed = np.zeros((len(pairs.state), 2, 4, 2) if LINKED_PAIRS[triad - 1] == 2 else (0, 2, 4, 2))
    _participation(*pairs[:3], _money(pairs, batch), triad, workspace(pairs), closed, result)
    return result


def heaviest(batch: Batch, triad: int, count: int) -> list[tuple[float, int, int, int]]:
    """Return the flux and the nodes a, b and c of the heaviest triads in the first network."""
    pairs = pairs_of(batch, 0)
    money = _money(pairs, batch)
    later = np.repeat(np.arange(batch.nodes), np.diff(pairs.starts))
    state_of = dict(zip(zip(later.tolist(), pairs.earlier.tolist(), strict=True), pairs.state.tolist(), strict=True))

    def state(i: int, j: int) -> int:
        return int(state_of.get((i, j), NONE) if i > j else REVERSED[state_of.get((j, i), NONE)])

    if LINKED_PAIRS[triad - 1] == 3:
        found = heapq.nlargest(count, _heavy_triangles(pairs, money, triad, count))
    else:
        found = []
        for flux, i, j, k in _wedges_by_weight(pairs, money, later, triad):
            if len(found) == count:
                break
            if state(j, k) == NONE:
                found.append((flux, i, j, k))

    def in_positions(*nodes: int) -> tuple[int, int, int]:
        wanted = states_of(LINKS[triad - 1], 0, 1, 2)
        return next(
            (a, b, c) for a, b, c in permutations(sorted(nodes)) if (state(a, b), state(a, c), state(b, c)) == wanted
        )

    return [(flux, *in_positions(*nodes)) for flux, *nodes in found]


def _money(pairs: Pairs, batch: Batch) -> Floats:
    return pairs.money(batch.weight) if len(batch.weight) else np.zeros(len(pairs.state))


def _heavy_triangles(pairs: Pairs, money: Floats, triad: int, count: int) -> Iterator[tuple[float, int, int, int]]:
    """The `count` heaviest at each node."""
    work = workspace(pairs)
    for u in range(len(pairs.starts) - 1):
        found = _triangles_at(u, pairs.starts, pairs.earlier, work)
        found = found[TRIAD[tuple(pairs.state[found].T)] == triad]
        flux = money[found].sum(1)
        for index in np.argsort(-flux, kind="stable")[:count]:
            yield float(flux[index]), u, int(pairs.earlier[found[index, 0]]), int(pairs.earlier[found[index, 1]])


def _wedges_by_weight(pairs: Pairs, money: Floats, later: Ints, triad: int) -> Iterator[tuple[float, int, int, int]]:
    """Two pairs at one centre in the triad's states, heaviest first, whether or not a third pair closes them."""
    centre, leaf = np.concatenate([later, pairs.earlier]), np.concatenate([pairs.earlier, later])
    state, money = np.concatenate([pairs.state, np.array(REVERSED)[pairs.state]]), np.tile(money, 2)
    order = np.lexsort((-money, state, centre))
    starts = np.searchsorted((4 * centre + state)[order], np.arange(4 * len(pairs.starts))).tolist()
    leaves, amounts = leaf[order].tolist(), money[order].tolist()
    first, second = np.argwhere(TRIAD[:, :, NONE] == triad)[0].tolist()
    queue: list[tuple[float, int, int, int]] = []

    def offer(node: int, i: int, j: int) -> None:
        if i < starts[4 * node + first + 1] and j < starts[4 * node + second + 1]:
            heapq.heappush(queue, (-amounts[i] - amounts[j], node, i, j))

    def first_partner(node: int, i: int) -> int:
        return int(i + 1 if first == second else starts[4 * node + second])

    for node in range(len(pairs.starts) - 1):
        offer(node, starts[4 * node + first], first_partner(node, starts[4 * node + first]))
    while queue:
        flux, node, i, j = heapq.heappop(queue)
        yield -flux, node, leaves[i], leaves[j]
        offer(node, i, j + 1)
        if j == first_partner(node, i):
            offer(node, i + 1, first_partner(node, i + 1))


@kernel
def _triangles_at(u: int, starts: Ints, earlier: Ints, work: Work) -> Ints:
    found = np.empty((triangles_at(u, starts, earlier, work), 3), np.int64)
    for index in range(len(found)):
        found[index, 0], found[index, 1], found[index, 2] = sides(index, earlier, work)
    return found


@inlined
def _add(totals: Floats, first: Index, second: Index, count: float, flux: float) -> None:
    totals[first, second, 0] += count
    totals[first, second, 1] += flux


@kernel
def _participation(
    starts: Ints,
    earlier: Ints,
    state: Ints,
    money: Floats,
    triad: int,
    work: Work,
    closed: Floats,
    result: Floats,
) -> None:
    """For an open triad, `closed[pair, end, s]` has the number and money of the end's s-pairs that close a triangle."""
    arms = np.zeros((len(starts), 4, 2))
    by_end = closed.reshape(-1, 4, 2)
    for u in range(len(starts) - 1):
        for pair in range(starts[u], starts[u + 1]):
            _add(arms, u, state[pair], 1, money[pair])
            _add(arms, earlier[pair], REVERSED[state[pair]], 1, money[pair])
        for index in range(triangles_at(u, starts, earlier, work)):
            uv, uw, vw = sides(index, earlier, work)
            a, b, c = state[uv], state[uw], state[vw]
            if len(closed):
                _add(by_end, 2 * np.int64(uv), b, 1, money[uw])
                _add(by_end, 2 * np.int64(uv) + 1, c, 1, money[vw])
                _add(by_end, 2 * np.int64(uw), a, 1, money[uv])
                _add(by_end, 2 * np.int64(uw) + 1, REVERSED[c], 1, money[vw])
                _add(by_end, 2 * np.int64(vw), REVERSED[a], 1, money[uv])
                _add(by_end, 2 * np.int64(vw) + 1, REVERSED[b], 1, money[uw])
            elif TRIAD[a, b, c] == triad:
                flux = money[uv] + money[uw] + money[vw]
                _add(result, u, POSITION[a, b, c], 1, flux)
                _add(result, earlier[uv], POSITION[REVERSED[a], c, b], 1, flux)
                _add(result, earlier[uw], POSITION[REVERSED[b], REVERSED[c], a], 1, flux)

    for u in range(len(starts) - 1 if len(closed) else 0):
        for pair in range(starts[u], starts[u + 1]):
            for end in range(2):
                centre, leaf = (np.int64(earlier[pair]), u) if end else (u, np.int64(earlier[pair]))
                own = REVERSED[state[pair]] if end else np.int64(state[pair])
                for other in range(1, 4):
                    count = arms[centre, other, 0] - (other == own) - closed[pair, end, other, 0]
                    if TRIAD[own, other, NONE] == triad and count > 0:
                        others = arms[centre, other, 1] - (other == own) * money[pair] - closed[pair, end, other, 1]
                        flux = count * money[pair] + others
                        _add(result, leaf, POSITION[REVERSED[own], NONE, other], count, flux)
                        _add(result, centre, POSITION[own, other, NONE], count / 2, flux / 2)  # met from both arms


@inlined
def _set(rows: Ints, node: np.uint32, state: int, other: np.uint32) -> None:
    rows[state, other >> np.uint32(6), node] |= np.uint64(1) << np.uint64(other & np.uint32(63))


@kernel
def _state_rows(nodes: int, offsets: Ints, source: Ints, target: Ints) -> Ints:
    """`result[state, word, node]` has a bit for each other node to which the node is in that state."""
    rows = np.zeros((4, (nodes + 63) // 64, nodes), np.uint64)
    for link in range(np.uint64(offsets[0]), np.uint64(offsets[1])):
        _set(rows, source[link], OUT, target[link])
        _set(rows, target[link], IN, source[link])
    for link in range(np.uint64(offsets[1]), np.uint64(offsets[2])):
        _set(rows, source[link], MUTUAL, target[link])
    for word in range(rows.shape[1]):
        everyone = ~np.uint64(0) >> np.uint64(max(64 * (word + 1) - nodes, 0))
        for node in range(nodes):
            linked = rows[OUT, word, node] | rows[IN, word, node] | rows[MUTUAL, word, node]
            rows[NONE, word, node] = everyone & ~linked & ~(np.uint64(node >> 6 == word) << np.uint64(node & 63))
    return rows


@inlined
def _credit_third_nodes(thirds: Ints, money: Floats, pairs: np.int64, sums: Floats, fluxes: Floats) -> None:
    """Add each pair's money to the fluxes of the 64 nodes for which its word of `thirds` has bits."""
    total = zeros(np.float32, 4, 16)
    for pair in range(pairs):
        total = add_where_set(total, thirds, pair, money[pair])
    store(sums, 0, total)
    for node in range(64):
        fluxes[node] += sums[node]


@kernel
def _dense_participation(
    nodes: int, offsets: Ints, source: Ints, target: Ints, weight: Floats, triad: int, result: Floats
) -> None:
    """`result[position, statistic, node]`. Each linked pair (u, v) tries every third node, 64 at a time."""
    rows = _state_rows(nodes, offsets, source, target)
    us, vs, counts = np.empty(_RUN, np.uint32), np.empty(_RUN, np.uint32), np.empty(_RUN, np.int64)
    money, sums = np.zeros(_RUN, np.float32), np.empty(64, np.float32)
    thirds, their_money = np.empty(_RUN, np.uint64), np.empty(_RUN, np.float32)
    for states, number in enumerate(TRIAD.ravel()):
        own, from_u, from_v = states >> 4, states >> 2 & 3, states & 3
        if number != triad or own in (NONE, IN):
            continue
        of_u, of_v = result[POSITION[own, from_u, from_v]], result[POSITION[REVERSED[own], from_v, from_u]]
        of_third = result[POSITION[REVERSED[from_u], REVERSED[from_v], own], 1]
        # A node that is in two of the triad's pairs meets it twice.
        share_u, share_v, step = 1 / (1 + (from_u != NONE)), 1 / (1 + (from_v != NONE)), 1 + own // MUTUAL
        for start in range(offsets[step - 1], offsets[step], step * _RUN):
            pairs = min((offsets[step] - start) // step, _RUN)
            for pair in range(pairs):
                link = np.uint64(start + step * pair)
                us[pair], vs[pair], counts[pair] = source[link], target[link], 0
                if len(weight):
                    money[pair] = weight[link] + weight[link + np.uint64(1)] if own == MUTUAL else weight[link]
            for word in range(rows.shape[1]):
                found = np.uint64(0)
                for pair in range(pairs):
                    bits = rows[from_u, word, us[pair]] & rows[from_v, word, vs[pair]]
                    thirds[found], their_money[found] = bits, money[pair]
                    counts[pair] += popcount(bits)
                    found += np.uint64(bits != 0)
                if len(weight):
                    _credit_third_nodes(thirds, their_money, np.int64(found), sums, of_third[64 * word :])
            for pair in range(pairs):
                of_u[0, us[pair]] += counts[pair] * share_u
                of_v[0, vs[pair]] += counts[pair] * share_v
                of_u[1, us[pair]] += counts[pair] * np.float64(money[pair])
                of_v[1, vs[pair]] += counts[pair] * np.float64(money[pair])
