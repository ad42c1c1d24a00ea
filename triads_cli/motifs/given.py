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
from triads_cli.motifs.counts import ChainCounts, count_figures, count_triads
from triads_cli.nulls.binary import fit_binary
from triads_cli.nulls.chain import is_far
from triads_cli.nulls.given import TABULATED_NODES, Walk, given_chain, link_codes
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
_LARGEST_AFFINITY, _CERTAIN = 8, 31  # log odds. The second is so far out that no trade can make up for it.
_SHIFT = 2.5  # log odds
_THIN_CLASS = 10  # links
_FEWEST_MOVED, _LEAST_MOVED_SHARE = 10, 0.1
_TOLERANCE, _LEAST_TOLERANCE = 0.02, 2  # a share of an expected count, and for a rare triad a number of triads
# The standard error, as a share of the tolerance, at which a walk may stop, and above which a layer is not testable.
_AIMED_ERROR, _LARGEST_ERROR = 0.4, 0.75
_WORTH_AS_LONG_AGAIN = 0.6, 1.2  # errors so near the largest that a second allowance of work may decide
_BATCHES = 8
_EFFORT_FOR_PAIRS = 0.3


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

    `linked` counts the layers that have the link, and `possible` those whose degrees allow it. `predicted` is what
    their degrees predict for `linked`. So are `fewer` and `more`, with every layer's log odds lowered or raised by
    _SHIFT. `premium` adds up the link's log weights, less the effects of its two ends in each layer.
    """

    linked: Ints
    possible: Ints
    fewer: Ints
    predicted: Ints
    more: Ints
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
    """The samples of the `exact` test, and of the `whole` walk for expected counts. `obstacle` is empty if testable."""

    exact: ChainCounts
    whole: ChainCounts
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
    network: Network, model: Model, known: Known, key: Key, samples: int, effort: float = 1, *, only_pairs: bool = False
) -> GivenCounts:
    """Count the triads in networks with the layer's degrees and its number of links in every class of pairs.

    `effort` multiplies the work allowed. With `only_pairs`, only the expected number of mutual pairs has to settle.
    """

    def error(walk: Walk) -> float:
        *_, of_pairs = errors = _errors(network, walk)
        return float(of_pairs if only_pairs else errors.max())

    def is_done(walk: Walk, used: float) -> bool:
        least, most = (_AIMED_ERROR, np.inf) if used < 1 else _WORTH_AS_LONG_AGAIN
        return used >= 2 or not least < error(walk) <= most

    classes, effort = _pair_classes(network, known), effort * (_EFFORT_FOR_PAIRS if only_pairs else 1)
    chain = given_chain(network, model, classes, key, samples, count_triads, effort, is_done)
    obstacle = ""
    if known.layers is not None and known.layers.linked.sum() == network.links:
        obstacle = NO_OTHER_LAYER
    elif chain.moved < max(_FEWEST_MOVED, _LEAST_MOVED_SHARE * chain.links):
        obstacle = HARDLY_MOVES  # a chain that stays near the observed network would explain anything
    elif error(chain.whole) > _LARGEST_ERROR:
        obstacle = UNSETTLED
    return GivenCounts(ChainCounts(*chain.exact), ChainCounts(*chain.whole), obstacle)


def link_classes(network: Network, known: Known) -> Ints:
    """The classes of the layer's links that the money test allows for, as `result[kind, link]`."""
    ends = network.source, network.target
    parts = Known(groups=known.groups), Known(places=known.places), Known(pairs=known.pairs)
    kinds = [link_codes(_pair_classes(network, part), *ends) for part in parts if not part.is_empty]
    if known.groups is not None:
        # A class of a few links would only take them out of the test.
        _, kind, sizes = np.unique(kinds[0], return_inverse=True, return_counts=True)
        is_inside = known.groups[network.source] == known.groups[network.target]
        kinds[0] = np.where(is_inside | (sizes[kind] >= _THIN_CLASS), kind, -1)
    if known.layers is not None:
        # The layer's own link counts too: how it differs from the mean of all owes nothing to the shared map.
        linked, predicted, premium = (
            sums[ends] for sums in (known.layers.linked, known.layers.predicted, known.layers.premium)
        )
        for score in np.log(linked / (predicted / _UNIT + 0.5)), premium / _UNIT / linked:
            kinds.append(np.rint(score / _step(network)).astype(np.int64))
    return np.array([np.unique(kind, return_inverse=True)[1] for kind in kinds]).reshape(-1, network.links)


def _share_of(network: Network) -> LayerSums:
    """One layer's part of the sums."""
    ends = network.source, network.target
    linked, premium = np.zeros((2, network.nodes, network.nodes), np.int32)
    terms = fit_binary(Network(network.nodes, *ends), DIRECTED).multipliers.terms
    chance = link_probabilities(terms, terms, (OUT, MUTUAL))
    np.fill_diagonal(chance, 0)
    shifted = (chance / (chance + (1 - chance) * np.exp(-shift)) for shift in (-_SHIFT, 0, _SHIFT))
    fewer, predicted, more = ((_UNIT * values + 0.5).astype(np.int32) for values in shifted)
    linked[ends] = 1
    if network.weight is not None:
        rest = np.log(network.weight)
        for end in ends * 8:
            rest -= np.bincount(end, rest)[end] / np.bincount(end)[end]
        premium[ends] = np.rint(_UNIT * rest)
    return LayerSums(linked, (more + linked > 0).astype(np.int32), fewer, predicted, more, premium)


def _without_own_share(network: Network, sums: LayerSums) -> LayerSums:
    return LayerSums(*(total - own for total, own in zip(sums, _share_of(network), strict=True)))


def _affinity(linked: Ints, others: LayerSums) -> Floats:
    """The log odds, beside its degrees, that this layer is among the `linked` layers that have each link.

    Once that number is given, the pair's place on the shared map drops out, however little the layers show of it. The
    odds are then P(linked - 1) / P(linked) for the number of other layers with the link. That is about the shift in
    their log odds at which they would have their share of the `linked` links.
    """
    possible = np.maximum(others.possible, 1)
    fewer, predicted, more = (
        logit((sums + 0.5) / (_UNIT * possible + 1)) for sums in (others.fewer, others.predicted, others.more)
    )
    share = logit(np.clip(linked, 1, possible) / (possible + 1))
    within = np.clip(share, fewer, more)
    slope = np.where(share < predicted, predicted - fewer, more - predicted) / _SHIFT
    shift = (within - predicted) / np.maximum(slope, 1e-9) + share - within
    shift = np.clip(shift, -_LARGEST_AFFINITY, _LARGEST_AFFINITY)
    return np.select([linked == 0, linked > others.possible], [-_CERTAIN, _CERTAIN], shift)


def _step(network: Network) -> float:
    """The width of a class, in log distance. A larger layer can tell smaller differences, and needs finer classes."""
    return float(np.clip(0.3 * (network.links**2 / network.nodes / 5000) ** -0.2, 0.05, 0.5))


def _pair_classes(network: Network, known: Known) -> PairClasses:
    """The classes of a layer's pairs."""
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
        log_odds = _affinity(known.layers.linked, _without_own_share(network, known.layers))
        affinity = np.rint((log_odds + _CERTAIN) / _AFFINITY_STEP).astype(np.uint8, order="C")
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


def _errors(network: Network, walk: Walk) -> Floats:
    """The standard errors of the expected `count_figures`, over their tolerances, by overlapping batch means."""
    figures = count_figures(network, walk.measurements[is_far(np.abs(walk.steps))])
    expected, batch = figures.mean(0), len(figures) // _BATCHES
    if not batch:
        return np.full(len(expected), np.inf)
    sums = np.cumsum(figures - expected, axis=0)
    variance = (((sums[batch:] - sums[:-batch]) / batch) ** 2).mean(0) / (_BATCHES - 1)
    return np.asarray(np.sqrt(variance) / np.maximum(_TOLERANCE * expected, _LEAST_TOLERANCE))
