"""Draws networks with a model's degrees and with the observed number of links in every class of pairs.

The chain runs both ways from the observed network, which sits at a uniformly random place in it, so that a test is
exact however slowly it mixes (Besag and Clifford 1989). While it has made too few trades, it doubles in length on a
random side and keeps every other sample. As in the no-U-turn sampler (Hoffman and Gelman 2014), a new half that would
have stopped on its own is dropped. Then each network of the final chain would have led to the same chain, and the test
stays exact although the effort follows the data.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy

from triads_cli.data.arrays import Array, Ints
from triads_cli.data.network import Batch, Network
from triads_cli.data.patterns import IN, MUTUAL, OUT
from triads_cli.kernels.chain.given import PairClasses, Stubs, classify, tabulate, walk
from triads_cli.nulls.keys import Key, stream
from triads_cli.nulls.models import Model
from triads_cli.nulls.sampling import batch_size

TABULATED_NODES = 2048
_LEAST_SWEEPS = 500  # in the whole chain, however few the samples
_LEAST_TRIES = 500_000
_TRADES_FOR_A_LINK = 60
_MOST_DOUBLINGS = 3


class GivenChain(NamedTuple):
    """What was measured on each sample, in the chain's order, with its signed distance from the observed network.

    `moved` of the `links` were gone at the chain's far end. In a network where most pairs are linked, both count the
    absent links instead.
    """

    steps: Ints
    measurements: Array
    moved: int
    links: int


def classes_of_pairs(known: PairClasses, state: int, source: Ints, target: Ints) -> Ints:
    """The class of each of these pairs, were it in this state. Classes are arbitrary numbers."""
    classes = np.empty(len(source), np.uint32)
    classify(known, state, source.astype(np.uint32), target.astype(np.uint32), classes)
    return classes


def given_chain(
    network: Network,
    model: Model,
    known: PairClasses,
    key: Key,
    samples: int,
    measure: Callable[[Batch], Array],
    effort: int = 1,
) -> GivenChain:
    """Measure `samples` networks of the chain. `effort` makes it that many times as long."""
    random = np.random.Generator(np.random.PCG64(int(stream(int(key), "layout"))))
    # In a dense network few trades change anything, but its complement is sparse and follows the same kind of model.
    is_dense = network.links > network.nodes * (network.nodes - 1) / 2
    moving = _complement(network) if is_dense else network
    start = _stubs(moving, model, known, is_dense or network.nodes <= TABULATED_NODES, random)
    links = len(start.node) // 2
    sweeps = effort * int(np.ceil(max(_LEAST_SWEEPS, _LEAST_TRIES / max(2 * links, 100)) / samples))
    sides = [
        _Side(start, known, stream(int(key), "side", side), sweeps, is_dense, network, measure) for side in range(2)
    ]
    before = int(random.integers(samples + 1))
    lengths, spacing = [before, samples - before], 1
    trades = sum(int(side.advance(length, spacing).sum()) for side, length in zip(sides, lengths, strict=True))
    enough = effort * _TRADES_FOR_A_LINK * links
    while trades < enough and spacing < 1 << _MOST_DOUBLINGS:
        chosen = int(random.integers(2))
        added = sides[chosen].advance((samples + 1) * spacing, 2 * spacing)
        if added[1:].sum() >= enough:
            break
        lengths[chosen] += len(added)
        trades, spacing = trades + int(added.sum()), 2 * spacing
    backwards, forwards = (side.measured(length, spacing) for side, length in zip(sides, lengths, strict=True))
    steps = np.concatenate([np.arange(-len(backwards), 0), np.arange(1, len(forwards) + 1)])
    moved = _moved(start, sides[int(np.argmax(lengths))].stubs, network.nodes)
    return GivenChain(steps, np.array(backwards[::-1] + forwards), moved, links)


class _Side:
    """The chain on one side of the observed network."""

    def __init__(
        self,
        start: Stubs,
        known: PairClasses,
        key: Key,
        sweeps: int,
        is_complement: bool,
        network: Network,
        measure: Callable[[Batch], Array],
    ) -> None:
        changing = ("partner", "twin", "link_class", "states")
        self.stubs = start._replace(**{name: getattr(start, name).copy() for name in changing})
        self._known, self._key, self._sweeps, self._is_complement = known, key, sweeps, is_complement
        self._network, self._measure = network, measure
        self._steps = 0
        self._measured: dict[int, Array] = {}

    def advance(self, steps: int, spacing: int) -> Ints:
        """Walk on, and measure at the multiples of `spacing`. Returns the number of trades in each step."""
        trades, links = np.zeros(steps, np.int64), self._network.links
        at_once = batch_size(links) * spacing
        for part in np.split(trades, range(at_once, steps, at_once)):
            first = self._steps + 1
            sampled = range(first + -first % spacing, first + len(part), spacing)
            offsets = np.arange(2 * len(sampled) + 1) // 2 * links
            source, target = np.empty((2, len(sampled) * links + 1), np.uint32)
            walk(
                *(self.stubs, self._known, self._key, self._sweeps, first, spacing, self._is_complement),
                *(part, offsets, source, target),
            )
            if sampled:
                batch = Batch(self._network.nodes, offsets, source[:-1], target[:-1], np.empty(0, np.float32))
                self._measured.update(zip(sampled, self._measure(batch), strict=True))
            self._steps += len(part)
        return trades

    def measured(self, steps: int, spacing: int) -> list[Array]:
        """The measurements at the multiples of `spacing`, up to this many steps out."""
        return [self._measured[step] for step in range(spacing, steps + 1, spacing)]


def _complement(network: Network) -> Network:
    absent = ~np.eye(network.nodes, dtype=bool)
    absent[network.source, network.target] = False
    source, target = np.nonzero(absent)
    return Network(network.nodes, source, target)


def _stubs(
    network: Network, model: Model, known: PairClasses, is_tabulated: bool, random: np.random.Generator
) -> Stubs:
    nodes, by_pair, batch = network.nodes, model.fixes_reciprocity, network.batch()
    one_way = int(batch.offsets[1]) if by_pair else network.links
    source, target = (np.concatenate([end[:one_way], end[one_way::2]]) for end in (batch.source, batch.target))
    is_mutual = np.arange(len(source)) >= one_way
    link_class = np.concatenate(
        [
            classes_of_pairs(known, OUT, source[:one_way], target[:one_way]),
            classes_of_pairs(known, MUTUAL, source[one_way:], target[one_way:]),
        ]
    )
    node, partner = np.concatenate([source, target]), np.concatenate([target, source])
    row = np.concatenate([np.where(is_mutual, MUTUAL, OUT), np.where(is_mutual, MUTUAL, IN)]) - 1
    alike = _alike_together(known)
    rank = np.argsort(alike)
    # A node's stubs start in random order, as they would be after any length of chain.
    shuffled = random.permutation(len(node))
    order = shuffled[np.argsort((row * nodes + rank[node])[shuffled], kind="stable")]
    twin = np.roll(np.argsort(order), len(source))[order].astype(np.uint32)
    degree = np.bincount(row * nodes + node, minlength=MUTUAL * nodes).reshape(MUTUAL, nodes)
    ends = np.cumsum(degree[:, alike]).reshape(degree.shape)
    first, bounds = np.ascontiguousarray(ends[:, rank] - degree), np.concatenate([[0], ends[:, -1]])
    size = nodes if is_tabulated else 0
    states, classes = np.zeros((size, size), np.uint8), np.empty((MUTUAL if by_pair else IN, size, size), np.uint32)
    if is_tabulated:
        states[network.source, network.target] = OUT
        states[network.target, network.source] += IN
        tabulate(known, classes)
    link_class = np.tile(link_class, 2)[order]
    return Stubs(node[order], partner[order], twin, link_class, bounds, first, degree, states, classes, by_pair)


def _alike_together(known: PairClasses) -> Ints:
    """The nodes in an order that keeps groups and neighbourhoods together. It does not depend on the links."""
    order = scipy.spatial.KDTree(known.position, leafsize=1).indices if len(known.position) else np.arange(known.nodes)
    return np.asarray(order[np.argsort(known.group[order], kind="stable")] if len(known.group) else order)


def _moved(start: Stubs, end: Stubs, nodes: int) -> int:
    """How many of the links and mutual pairs of `start` are not in `end`."""
    kind = np.repeat(np.arange(MUTUAL), np.diff(start.bounds))
    owner = (kind * nodes + start.node) * nodes
    return (len(owner) - len(np.intersect1d(owner + start.partner, owner + end.partner, assume_unique=True))) // 2
