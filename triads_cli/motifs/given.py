"""The second baseline: counts and money given the nodes' groups and places, a value for pairs, or the other layers.

What is known sorts the pairs of nodes into classes. The count test then keeps the number of links in each class, and
the money test allows for the classes. docs/given.md gives the method.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import logit

from triads_cli.data.arrays import Floats, Ints
from triads_cli.data.network import Network
from triads_cli.data.patterns import MUTUAL, OUT
from triads_cli.errors import InputError
from triads_cli.kernels.chain.given import PairClasses
from triads_cli.kernels.fitting import link_probabilities
from triads_cli.motifs.counts import count_triads
from triads_cli.nulls.binary import fit_binary
from triads_cli.nulls.given import TABULATED_NODES, GivenChain, classes_of_pairs, given_chain
from triads_cli.nulls.keys import Key
from triads_cli.nulls.models import DIRECTED, Model

MOST_NODES_FOR_OTHER_LAYERS = 3000

NO_OTHER_LAYER = "No other layer links any two of this layer's nodes."
HARDLY_MOVES = "What is given leaves too few links free to move."
UNSETTLED = "The links move too slowly under what is given for the expected counts to settle."

_UNIT = 4096  # sums over layers are whole numbers of 1 / _UNIT, so that their order cannot matter
_LARGE_GROUP = 10  # nodes
_FEW_VALUES = 16
_THIN_CLASS = 10  # links
_LEVELS_OF_OTHERS = 256  # more than the levels that other layers give a mutual pair


class PairScores(NamedTuple):
    """The pairs that the user lists, as a sparse matrix of positive scores that rise with their values."""

    scores: sparse.csr_array

    @classmethod
    def of(cls, nodes: int, source: Ints, target: Ints, value: Floats) -> "PairScores":
        """Score distinct pairs of distinct nodes. Only the order of their values matters.

        A value holds both ways unless the opposite direction has a value of its own. Pairs that are not listed form a
        class of their own.
        """
        values, kind, sizes = np.unique(value, return_inverse=True, return_counts=True)
        # The logit of a value's rank keeps the rare values at either end apart, such as the shortest distances.
        ranks = logit((np.cumsum(sizes) - sizes / 2) / len(value))
        scores = np.arange(len(values), dtype=float) if len(values) <= _FEW_VALUES else ranks - ranks[0]
        listed = sparse.csr_array(((1 + scores[kind]).astype(np.float32), (source, target)), shape=(nodes, nodes))
        return cls(sparse.csr_array(listed + (listed.T - listed.T.multiply(listed > 0))))


class LayerSums(NamedTuple):
    """For each `[source, target]`, sums over all layers of a period, in whole units.

    `linked` counts the layers that have the link, and `predicted` is what their degrees predict for that count.
    `premium` adds up the link's log weights, less the effects of its two ends in each layer.
    """

    linked: Ints
    predicted: Ints
    premium: Ints


class Known(NamedTuple):
    """What is known of some nodes and their pairs, by node number. Each part is optional.

    `groups[node]` are any whole numbers, and `places[node]` a latitude and a longitude in degrees. `layers` includes
    the layer under test, whose own share is taken out. The aggregate holds every link of every layer, so its
    `layers` must be None.
    """

    groups: Ints | None = None
    places: Floats | None = None
    pairs: PairScores | None = None
    layers: LayerSums | None = None

    @property
    def is_empty(self) -> bool:
        return all(part is None for part in self)

    def among(self, nodes: Ints) -> "Known":
        """What is known of these nodes, numbered from 0 in the order given."""
        return Known(
            None if self.groups is None else self.groups[nodes],
            None if self.places is None else self.places[nodes],
            None if self.pairs is None else PairScores(self.pairs.scores[nodes][:, nodes]),
            None if self.layers is None else LayerSums(*(sums[nodes][:, nodes] for sums in self.layers)),
        )


class GivenCounts(NamedTuple):
    """The samples' signed distances from the layer, and `counts[sample, triad]`. `obstacle` is empty if testable."""

    steps: Ints
    counts: Floats
    obstacle: str


def check_size_for_other_layers(nodes: int) -> None:
    """Refuse an input whose pairs of nodes are too many to compare across layers."""
    if nodes > MOST_NODES_FOR_OTHER_LAYERS:
        raise InputError(
            f"--given-other-layers compares every pair of nodes, and works for up to {MOST_NODES_FOR_OTHER_LAYERS:,} "
            f"nodes. This input has {nodes:,}. Give --given-groups or --given-places instead, which have no such limit."
        )


def sum_layers(nodes: int, layers: Iterable[tuple[Network, Ints]]) -> LayerSums:
    """Sum over a period's layers, without its aggregate. Each comes with its nodes' numbers among all `nodes`."""
    check_size_for_other_layers(nodes)
    totals = LayerSums(*np.zeros((3, nodes, nodes), np.int32))
    for network, numbers in layers:
        for total, share in zip(totals, _share_of(network), strict=True):
            total[np.ix_(numbers, numbers)] += share
    return totals


def given_counts(network: Network, model: Model, known: Known, key: Key, samples: int, effort: int = 1) -> GivenCounts:
    """Count the triads in networks with the layer's degrees and its number of links in every class of pairs.

    `effort` makes the chain that many times as long.
    """
    others = _without_own_share(network, known.layers)
    classes = _pair_classes(network, known._replace(layers=others))
    chain = given_chain(network, model, classes, key, samples, count_triads, effort)
    is_alone = others is not None and known._replace(layers=None).is_empty and not others.linked.any()
    return GivenCounts(chain.steps, chain.measurements, NO_OTHER_LAYER if is_alone else _obstacle(chain))


def link_classes(network: Network, known: Known) -> Ints:
    """The classes of the layer's links that the money test allows for, as `result[kind, link]`."""
    others = _without_own_share(network, known.layers)
    ends = network.source, network.target
    parts = Known(groups=known.groups), Known(places=known.places), Known(pairs=known.pairs), Known(layers=others)
    kinds = [classes_of_pairs(_pair_classes(network, part), OUT, *ends) for part in parts if not part.is_empty]
    if known.groups is not None:
        # A class of a few links would only take them out of the test.
        _, kind, sizes = np.unique(kinds[0], return_inverse=True, return_counts=True)
        is_inside = known.groups[network.source] == known.groups[network.target]
        kinds[0] = np.where(is_inside | (sizes[kind] >= _THIN_CLASS), kind, -1)
    if others is not None:
        premium = others.premium[ends] / _UNIT / (others.linked[ends] + 1)
        kinds.append(np.rint(premium / _step(network)).astype(np.int64))
    return np.array([np.unique(kind, return_inverse=True)[1] for kind in kinds]).reshape(-1, network.links)


def _share_of(network: Network) -> LayerSums:
    """One layer's part of the sums."""
    ends = network.source, network.target
    linked, premium = np.zeros((2, network.nodes, network.nodes), np.int32)
    terms = fit_binary(Network(network.nodes, *ends), DIRECTED).multipliers.terms
    predicted = np.rint(_UNIT * link_probabilities(terms, terms, (OUT, MUTUAL))).astype(np.int32)
    np.fill_diagonal(predicted, 0)
    linked[ends] = 1
    if network.weight is not None:
        rest = np.log(network.weight)
        for end in ends * 8:
            rest -= np.bincount(end, rest)[end] / np.bincount(end)[end]
        premium[ends] = np.rint(_UNIT * rest)
    return LayerSums(linked, predicted, premium)


def _without_own_share(network: Network, sums: LayerSums | None) -> LayerSums | None:
    if sums is None:
        return None
    return LayerSums(*(total - own for total, own in zip(sums, _share_of(network), strict=True)))


def _step(network: Network) -> float:
    """The width of a class, in log distance. A larger layer can tell smaller differences, and needs finer classes."""
    return float(np.clip(0.3 * (network.links / 1000) ** -0.25, 0.05, 0.4))


def _pair_classes(network: Network, known: Known) -> PairClasses:
    """The classes of a layer's pairs. Here `known.layers` holds the other layers alone."""
    nodes, step, nothing = network.nodes, _step(network), np.empty(0, np.int64)
    group, large_groups = nothing, 0
    if known.groups is not None:
        _, kind, sizes = np.unique(known.groups, return_inverse=True, return_counts=True)
        group, large_groups = np.argsort(np.argsort(-sizes, kind="stable"))[kind], int((sizes >= _LARGE_GROUP).sum())
    position = np.empty((0, 3))
    if known.places is not None:
        latitude, longitude = np.radians(known.places.astype(float)).T
        across = np.cos(latitude)
        position = np.column_stack([across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)])
    levels, listed, listed_levels = np.empty((0, 0), np.int32), nothing, nothing
    if known.layers is not None:
        affinity = np.log((known.layers.linked + 0.5) / (known.layers.predicted / _UNIT + 0.5))
        levels = np.rint(np.clip(affinity, -3, 3) / step).astype(np.int32, order="C")
    if known.pairs is not None:
        scores = known.pairs.scores.sorted_indices().tocoo()
        listed = scores.row.astype(np.int64) * nodes + scores.col
        listed_levels = _LEVELS_OF_OTHERS * (scores.data / (2 * step)).astype(np.int64)
        if nodes <= TABULATED_NODES:
            levels = levels if len(levels) else np.zeros((nodes, nodes), np.int32)
            levels[scores.row, scores.col] += listed_levels
            listed = listed_levels = nothing
    return PairClasses(nodes, group, large_groups, position, step, levels, listed, listed_levels)


def _obstacle(chain: GivenChain) -> str:
    return HARDLY_MOVES if chain.moved < max(10, 0.1 * chain.links) else ""
