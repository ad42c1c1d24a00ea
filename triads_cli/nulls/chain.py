"""Draws networks with exactly a model's degrees, for an exact test that many cores can share.

The samples and the observed network form a fixed tree: a hub, and arms of equal length that leave it. Neighbours are
one step of a reversible Markov chain apart, and the observed network sits at a uniformly random node. Without
structure it is then equally likely to be any of the tree's networks, however slowly the chain mixes (Besag and
Clifford 1989). The way from the observed network to the hub is walked first; after that the arms are independent.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple, TypeVar

import numpy as np

from triads_cli.data.arrays import Bools, Ints, classes_of
from triads_cli.data.network import Batch, Network
from triads_cli.data.patterns import REVERSED
from triads_cli.kernels.chain.link_table import Items, link_table
from triads_cli.kernels.chain.rewiring import QUARTET_PAIRS, Effort, shuffle, take_steps
from triads_cli.nulls.keys import Key, stream
from triads_cli.nulls.models import MODELS, Model
from triads_cli.nulls.sampling import batch_size

Measurement = TypeVar("Measurement")

_LINKS_FOR_AN_ARM = 12_000
_MOST_ARMS = 32
_SHORTEST_ARM = 15
_NEAR_SHARE = 0.05
_CROWDED = 0.3


class Tree(NamedTuple):
    """The length of each arm, and the observed network's place: on arm 0, `depth` steps from the hub."""

    lengths: tuple[int, ...]
    depth: int

    def steps_to_hub(self) -> Ints:
        """The distances from the observed network on the way to the hub, which is the last."""
        return np.arange(1, self.depth + 1)

    def steps_on_arm(self, arm: int) -> Ints:
        """The distances from the observed network along an arm. Of arm 0, only the part beyond it is left."""
        if arm == 0:
            return np.arange(1, self.lengths[0] - self.depth + 1)
        return self.depth + np.arange(1, self.lengths[arm] + 1)

    def steps(self) -> Ints:
        """The distances of all samples: the way to the hub, and then arm after arm."""
        return np.concatenate([self.steps_to_hub(), *map(self.steps_on_arm, range(len(self.lengths)))])


class State(NamedTuple):
    """Where a chain stands: a network of `links` links.

    In a dense network few trades succeed, but its complement is sparse and has fixed degrees too. So the `items` may
    be those of the complement.
    """

    links: int
    is_complement: bool
    items: Items


class Hub(NamedTuple):
    """All that is needed to walk any arm, in any process."""

    tree: Tree
    model: Model
    key: Key
    observed: State
    centre: State

    @property
    def arms(self) -> int:
        return len(self.tree.lengths)


def arms(links: int, samples: int) -> int:
    """The number of arms for a layer of this size, a power of two. A small layer has one: a long chain mixes best."""
    most = max(1, min(links // _LINKS_FOR_AN_ARM, samples // _SHORTEST_ARM, _MOST_ARMS))
    return 1 << int(most).bit_length() - 1


def random_tree(arm_count: int, samples: int, key: Key) -> Tree:
    """A tree of `samples` + 1 networks, with the observed one at a uniformly random node."""
    lengths = [len(range(arm, samples, arm_count)) for arm in range(arm_count)]
    place = int(stream(int(key), "place")) % (samples + 1)
    if place == samples:
        return Tree(tuple(lengths), 0)
    steps_in, own_arm = divmod(place, arm_count)
    lengths.insert(0, lengths.pop(own_arm))
    return Tree(tuple(lengths), steps_in + 1)


def walk_to_hub(
    network: Network, model: Model, key: Key, samples: int, measure: Callable[[Batch, Ints], Measurement]
) -> tuple[Hub, list[Measurement]]:
    """Walk from the observed network to the hub. Returns the hub, and `measure(batch, steps)` of each batch."""
    tree = random_tree(arms(network.links, samples), samples, key)
    observed = centre = _state_of(network, model, key)
    measurements = []
    for batch, steps, centre in _walk(observed, model, stream(int(key), "hub"), tree.steps_to_hub()):  # noqa: B007
        measurements.append(measure(batch, steps))
    return Hub(tree, model, key, observed, centre), measurements


def walk_arm(hub: Hub, arm: int) -> Iterator[tuple[Batch, Ints]]:
    """The networks of one arm in batches, each with its networks' distances from the observed one."""
    start, key = hub.centre if arm else hub.observed, stream(int(hub.key), "arm", arm)
    for batch, steps, _ in _walk(start, hub.model, key, hub.tree.steps_on_arm(arm)):
        yield batch, steps


def rewired(network: Network, model: Model, key: Key, samples: int) -> Iterator[Batch]:
    """The successive networks of one chain that starts at `network`. This alone is no exact test."""
    for batch, _, _ in _walk(_state_of(network, model, key), model, key, np.arange(1, samples + 1)):
        yield batch


def near_steps(steps: Ints) -> int:
    """Up to this distance, samples may still resemble the observed network, and are left out of expected values.

    `steps` are the distances of all samples. At least half of the samples lie beyond it.
    """
    return min(int(_NEAR_SHARE * len(steps)), int(np.sort(steps)[len(steps) // 2]) - 1)


def is_far(steps: Ints) -> Bools:
    """Which of all the samples count towards expected values."""
    return steps > near_steps(steps)


def _state_of(network: Network, model: Model, key: Key) -> State:
    """The network's items in a random order, as they are anywhere else in the chain."""
    is_complement = network.links > network.nodes * (network.nodes - 1) / 2
    batch = (complement(network) if is_complement else network).batch()
    one_way = int(batch.offsets[1 if model.fixes_reciprocity else 2])
    links = np.column_stack([batch.source, batch.target])
    ends = np.concatenate([np.zeros((1, 2), np.uint32), links[:one_way], links[one_way::2]]).ravel()
    order_key = stream(int(key), "order")
    shuffle(ends, 1, one_way + 1, order_key)
    shuffle(ends, one_way + 1, len(ends) // 2, order_key)
    return State(network.links, is_complement, Items(network.nodes, ends, one_way + 1, model.fixes_reciprocity))


def complement(network: Network) -> Network:
    """Return the network of the links that this one lacks."""
    absent = ~np.eye(network.nodes, dtype=bool)
    absent[network.source, network.target] = False
    source, target = np.nonzero(absent)
    return Network(network.nodes, source, target)


def _walk(start: State, model: Model, key: Key, steps: Ints) -> Iterator[tuple[Batch, Ints, State]]:
    """Take a step for each of `steps`. Yields batches, their part of `steps`, and the chain's own state."""
    if not len(steps):
        return
    table, links = link_table(start.items), start.links
    state = start._replace(items=start.items._replace(ends=table.ends))
    moves = (_arrangements(model.name), np.array(start.items.ends[2:]), _effort(start.items))
    size = batch_size(links)
    for first in range(0, len(steps), size):
        count = min(size, len(steps) - first)
        offsets = np.arange(2 * count + 1) // 2 * links
        source, target = np.empty((2, count * links + 1), np.uint32)
        take_steps(table, *moves, key, first, start.is_complement, offsets, source, target)
        batch = Batch(start.items.nodes, offsets, source[:-1], target[:-1], np.empty(0, np.float32))
        yield batch, steps[first : first + count], state


def _effort(items: Items) -> Effort:
    """The work between two samples. It may depend only on the degrees, which all networks of a chain share."""
    one_way, mutual = items.first_mutual - 1, len(items.ends) // 2 - items.first_mutual
    degrees = np.bincount(items.ends[2:])
    # About the chance that the ends of two random items are linked already, so that they cannot trade.
    crowding = float(degrees @ degrees) ** 2 / (8 * (one_way + mutual) ** 3 + 1)
    sweeps = 1 if crowding < _CROWDED else 2
    # Few items are cheap, and get more sweeps. Mutual pairs move more slowly, as more pairs are closed to them.
    one_way_sweeps = sweeps + min(2, 100 // one_way) if one_way > 1 else 0
    mutual_sweeps = max(2 * sweeps, min(8, (one_way + 200) // (2 * mutual))) if mutual > 1 else 0
    links = one_way + 2 * mutual
    return Effort(one_way_sweeps, mutual_sweeps, 4 + min(links // 8, 4 + links // 512))


@cache
def _arrangements(model: str) -> Ints:
    """For the 4096 networks on four nodes, coded in two bits a pair: rows of start, count and the sorted codes.

    The codes from start to start + count are the networks with the same degrees.
    """
    codes = np.arange(4096)
    degrees = np.zeros((4, 4, len(codes)))
    for pair, (i, j) in enumerate(QUARTET_PAIRS):
        state = codes >> 2 * pair & 3
        degrees[i, state, codes] += 1
        degrees[j, np.array(REVERSED)[state], codes] += 1
    _, kind, sizes = classes_of((MODELS[model].design.T @ degrees[:, 1:]).reshape(-1, len(codes)))
    return np.array([(np.cumsum(sizes) - sizes)[kind], sizes[kind], np.argsort(kind, kind="stable")], np.int64)
