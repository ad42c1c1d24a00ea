"""Directed networks as arrays: one observed layer, and a batch of networks on the same nodes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from triads_cli.data.arrays import Bools, Floats, Ints
from triads_cli.kernels.arrays import Batch

__all__ = ["Batch", "Network", "hubs_first"]


@dataclass(frozen=True, eq=False)
class Network:
    """Distinct links without self-loops between the nodes 0 to `nodes` - 1."""

    nodes: int
    source: Ints
    target: Ints
    weight: Floats | None = None

    @property
    def links(self) -> int:
        return len(self.source)

    @cached_property
    def _by_pair(self) -> tuple[Ints, Bools]:
        """The order that puts the links of a pair side by side, and which links are mutual."""
        low, high = np.minimum(self.source, self.target), np.maximum(self.source, self.target)
        pair = low.astype(np.int64) * self.nodes + high
        order = np.argsort(2 * pair + (self.source > self.target))
        twins = np.flatnonzero(np.diff(pair[order]) == 0)
        mutual = np.zeros(self.links, bool)
        mutual[order[twins]] = mutual[order[twins + 1]] = True
        return order, mutual

    @property
    def mutual(self) -> Bools:
        """Whether each link is returned."""
        return self._by_pair[1]

    def margins(self, chosen: Bools | slice = slice(None), weight: Floats | None = None) -> Floats:
        """Return each node's out-degree and in-degree on the chosen links, or its strengths if `weight` is given."""
        amounts = None if weight is None else weight[chosen]
        return np.array([np.bincount(end[chosen], amounts, self.nodes) for end in (self.source, self.target)], float)

    @cached_property
    def state_degrees(self) -> Floats:
        """One-way out, one-way in and mutual degrees (Eq. 15), a row each."""
        return np.vstack([self.margins(~self.mutual), self.margins(self.mutual)[0]])

    def batch(self) -> Batch:
        """Return the network as a batch of one, for the kernels."""
        order, mutual = self._by_pair
        order = order[np.argsort(mutual[order], kind="stable")]
        offsets = np.array([0, self.links - mutual.sum(), self.links])
        weight = np.empty(0) if self.weight is None else self.weight[order]
        source, target = (end[order].astype(np.uint32) for end in (self.source, self.target))
        return Batch(self.nodes, offsets, source, target, weight)


def hubs_first(source: Ints, target: Ints, weight: Floats | None) -> tuple[Network, Ints]:
    """Number the linked nodes by falling degree, which the census needs for its speed. Also returns the old numbers."""
    degree = np.bincount(np.concatenate([source, target]))
    old = np.argsort(-degree, kind="stable")[: np.count_nonzero(degree)]
    new = np.empty(len(degree), np.int32)
    new[old] = np.arange(len(old))
    return Network(len(old), new[source], new[target], weight), old
