"""Draws networks with exactly a model's degrees, for an exact test that many cores can share.

The samples and the observed network form a fixed tree: a hub, and arms of equal length that leave it. Neighbours are
one step of a reversible Markov chain apart, and the observed network sits at a uniformly random node. Without
structure it is then equally likely to be any of the tree's networks, however slowly the chain mixes (Besag and
Clifford 1989). The way from the observed network to the hub is walked first; after that the arms are independent.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from triads_cli.data.arrays import Bools, Ints
from triads_cli.data.network import Batch, Network
from triads_cli.kernels.chain.rewiring import rewired
from triads_cli.nulls.keys import Key, stream
from triads_cli.nulls.models import Model

Measurement = TypeVar("Measurement")

_LINKS_FOR_AN_ARM = 8_000
_MOST_ARMS = 32
_SHORTEST_ARM = 15
_NEAR_SHARE = 0.05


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


class Hub(NamedTuple):
    """All that is needed to walk any arm, in any process."""

    tree: Tree
    model: Model
    key: Key
    observed: Batch
    network: Batch

    @property
    def arms(self) -> int:
        return len(self.tree.lengths)


def arms(links: int, samples: int) -> int:
    """The number of arms for a layer of this size. A small layer has one, as a long chain mixes best."""
    return max(1, min(links // _LINKS_FOR_AN_ARM, samples // _SHORTEST_ARM, _MOST_ARMS))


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
    observed = last = network.batch()._replace(weight=np.empty(0, np.float32))
    measurements = []
    for batch, steps in _walk(observed, model, stream(int(key), "hub"), tree.steps_to_hub()):
        measurements.append(measure(batch, steps))
        last = batch
    return Hub(tree, model, key, observed, last.single(last.size - 1)), measurements


def walk_arm(hub: Hub, arm: int) -> Iterator[tuple[Batch, Ints]]:
    """The networks of one arm in batches, each with its networks' distances from the observed one."""
    start = hub.network if arm else hub.observed
    return _walk(start, hub.model, stream(int(hub.key), "arm", arm), hub.tree.steps_on_arm(arm))


def near_steps(steps: Ints) -> int:
    """Up to this distance, samples may still resemble the observed network, and are left out of expected values.

    `steps` are the distances of all samples. At least half of the samples lie beyond it.
    """
    return min(int(_NEAR_SHARE * len(steps)), int(np.sort(steps)[len(steps) // 2]) - 1)


def is_far(steps: Ints) -> Bools:
    """Which of all the samples count towards expected values."""
    return steps > near_steps(steps)


def _walk(start: Batch, model: Model, key: Key, steps: Ints) -> Iterator[tuple[Batch, Ints]]:
    done = 0
    for batch in rewired(start, model, key, len(steps)):
        yield batch, steps[done : done + batch.size]
        done += batch.size
