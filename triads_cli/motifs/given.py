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
from triads_cli.data.patterns import CLOSED, MUTUAL, OUT
from triads_cli.errors import InputError
from triads_cli.kernels.chain.given import PairClasses
from triads_cli.kernels.fitting import link_probabilities
from triads_cli.motifs.counts import count_triads
from triads_cli.nulls.binary import fit_binary
from triads_cli.nulls.chain import is_far
from triads_cli.nulls.given import TABULATED_NODES, GivenChain, given_chain, link_codes
from triads_cli.nulls.keys import Key
from triads_cli.nulls.models import DIRECTED, Model

MOST_NODES_FOR_OTHER_LAYERS = 3000

NO_OTHER_LAYER = "No other layer links any two of this layer's nodes."
HARDLY_MOVES = "What is given leaves too few links free to move."
UNSETTLED = "The links move too slowly under what is given for the expected counts to settle."

_UNIT = 4096  # sums over layers are whole numbers of 1 / _UNIT, so that their order cannot matter
_LARGE_GROUP = 10  # nodes
_FEW_VALUES = 16
_AFFINITY_STEP = 0.5  # log odds
_PRIOR_LINKS = 6  # what a pair's neighbours count for, beside its own links in other layers
_THIN_CLASS = 10  # links
_FEWEST_MOVED, _LEAST_MOVED_SHARE = 10, 0.1
_TOLERANCE = 0.02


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
    `squares` adds up the squares of the same probabilities. `premium` adds up the link's log weights, less the
    effects of its two ends in each layer.
    """

    linked: Ints
    predicted: Ints
    squares: Ints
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
    totals = LayerSums(*np.zeros((len(LayerSums._fields), nodes, nodes), np.int32))
    for network, numbers in layers:
        for total, share in zip(totals, _share_of(network), strict=True):
            total[np.ix_(numbers, numbers)] += share
    return totals


def given_counts(
    network: Network, model: Model, known: Known, key: Key, samples: int, effort: float = 1
) -> GivenCounts:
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
    parts = Known(groups=known.groups), Known(places=known.places), Known(pairs=known.pairs)
    kinds = [link_codes(_pair_classes(network, part), *ends) for part in parts if not part.is_empty]
    if known.groups is not None:
        # A class of a few links would only take them out of the test.
        _, kind, sizes = np.unique(kinds[0], return_inverse=True, return_counts=True)
        is_inside = known.groups[network.source] == known.groups[network.target]
        kinds[0] = np.where(is_inside | (sizes[kind] >= _THIN_CLASS), kind, -1)
    if others is not None:
        linked, predicted, _, premium = (sums[ends] for sums in others)
        for score in np.log((linked + 0.5) / (predicted / _UNIT + 0.5)), premium / _UNIT / (linked + 1):
            kinds.append(np.rint(score / _step(network)).astype(np.int64))
    return np.array([np.unique(kind, return_inverse=True)[1] for kind in kinds]).reshape(-1, network.links)


def _share_of(network: Network) -> LayerSums:
    """One layer's part of the sums."""
    ends = network.source, network.target
    linked, premium = np.zeros((2, network.nodes, network.nodes), np.int32)
    terms = fit_binary(Network(network.nodes, *ends), DIRECTED).multipliers.terms
    chance = link_probabilities(terms, terms, (OUT, MUTUAL))
    np.fill_diagonal(chance, 0)
    predicted, squares = ((_UNIT * values + 0.5).astype(np.int32) for values in (chance, chance**2))
    linked[ends] = 1
    if network.weight is not None:
        rest = np.log(network.weight)
        for end in ends * 8:
            rest -= np.bincount(end, rest)[end] / np.bincount(end)[end]
        premium[ends] = np.rint(_UNIT * rest)
    return LayerSums(linked, predicted, squares, premium)


def _without_own_share(network: Network, sums: LayerSums | None) -> LayerSums | None:
    if sums is None:
        return None
    return LayerSums(*(total - own for total, own in zip(sums, _share_of(network), strict=True)))


def _affinity(others: LayerSums) -> Floats:
    """Estimate how far the other layers put each pair's log odds of a link above what degrees predict.

    Most pairs are linked in too few layers to speak for themselves. So a pair starts from the ratio of links to
    predicted links between each of its nodes and the other's neighbours. Its opposite direction corrects that, and
    then its own links do.
    """
    linked, predicted = others.linked.astype(float), others.predicted / _UNIT
    either, predicted_either = linked + linked.T, predicted + predicted.T
    nearness = ((either + 0.5) / (predicted_either + 0.5)) ** 2
    np.fill_diagonal(nearness, 0)
    nearness /= nearness.sum(1, keepdims=True)
    around, predicted_around = nearness @ either + 0.005, nearness @ predicted_either + 0.005
    # Averaging over neighbours flattens the map, and the square restores its contrast.
    ratio = ((around + around.T) / (predicted_around + predicted_around.T)) ** 2
    for seen, expected in ((linked.T, predicted.T), (linked, predicted)):
        ratio = (seen + _PRIOR_LINKS) / (expected + _PRIOR_LINKS / ratio)
    # The neighbours may not overrule a pair's own links by more than about two standard errors.
    least, most = np.maximum(np.sqrt(linked) - 1, 0) ** 2, (np.sqrt(linked + 1) + 1) ** 2
    ratio = np.clip(ratio, least / (predicted + 0.01), most / (predicted + 0.01))
    # A pair cannot be linked in more layers than there are, so the layers that lack it count too.
    layers = np.maximum(predicted**2 * _UNIT / (others.squares + 1), np.maximum(linked, predicted))
    return np.asarray(np.log(ratio * (layers - predicted + 0.5) / (layers - linked + 0.5)))


def _step(network: Network) -> float:
    """The width of a class, in log distance. A larger layer can tell smaller differences, and needs finer classes."""
    return float(np.clip(0.3 * (network.links**2 / network.nodes / 5000) ** -0.2, 0.05, 0.5))


def _pair_classes(network: Network, known: Known) -> PairClasses:
    """The classes of a layer's pairs. Here `known.layers` holds the other layers alone."""
    nodes, step, nothing = network.nodes, _step(network), np.empty(0, np.int64)
    group, large_groups = nothing, 0
    if known.groups is not None:
        _, kind, sizes = np.unique(known.groups, return_inverse=True, return_counts=True)
        group, large_groups = np.argsort(np.argsort(-sizes, kind="stable"))[kind], int((sizes >= _LARGE_GROUP).sum())
    position, usual = np.empty((0, 3)), 1.0
    if known.places is not None:
        latitude, longitude = np.radians(known.places.astype(float)).T
        across = np.cos(latitude)
        position = np.column_stack([across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)])
        usual = float(np.sqrt(2 * position.var(0).sum()) + 1e-6)  # the root mean square of the distances
    levels, listed, listed_levels = np.empty((0, 0), np.int32), nothing, nothing
    affinity = np.empty((0, 0), np.uint8)
    if known.layers is not None:
        affinity = np.rint((np.clip(_affinity(known.layers), -5, 5) + 5) / _AFFINITY_STEP).astype(np.uint8, order="C")
    if known.pairs is not None:
        scores = known.pairs.scores.sorted_indices().tocoo()
        listed = scores.row.astype(np.int64) * nodes + scores.col
        listed_levels = (scores.data / (2 * step)).astype(np.int64)
        if nodes <= TABULATED_NODES:
            levels = np.zeros((nodes, nodes), np.int32)
            levels[scores.row, scores.col] = listed_levels
            listed = listed_levels = nothing
    return PairClasses(
        nodes, group, large_groups, position, usual, step, levels, listed, listed_levels, affinity, _AFFINITY_STEP
    )


def _obstacle(chain: GivenChain) -> str:
    """Say why the chain is no test, if so. One that stays near the observed network would explain anything."""
    if chain.moved < max(_FEWEST_MOVED, _LEAST_MOVED_SHARE * chain.links):
        return HARDLY_MOVES
    distance = np.abs(chain.steps)
    counts = chain.measurements[np.argsort(distance, kind="stable")][np.count_nonzero(~is_far(distance)) :]
    counts = np.column_stack([counts, counts[:, np.array(CLOSED) - 1].sum(1)])
    nearer, farther = np.array_split(counts, [len(counts) // 2])
    if not len(nearer):
        return UNSETTLED
    # A rare triad cannot be held to a share: it may be off by the noise of a single count.
    tolerance = np.maximum(_TOLERANCE * counts.mean(0), np.sqrt(counts.mean(0) + 1))
    sampling_noise = 3 * farther.std(0) / np.sqrt(len(counts))  # what even independent samples would have
    # The mean is off by half the gap between the chain's halves if they vary at random, and by more if they drift.
    error = np.abs(nearer.mean(0) - farther.mean(0)) * 2 / 3
    return UNSETTLED if (error > np.maximum(tolerance, sampling_noise)).any() else ""
