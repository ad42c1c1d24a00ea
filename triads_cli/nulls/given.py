"""Draws networks with a model's degrees, and with the observed number of links in every class of pairs.

The chain runs both ways from the observed network, which sits at a uniformly random place in it, so that a test is
exact however slowly it mixes (Besag and Clifford 1989). Until it has made enough progress, it doubles in length on a
random side and keeps every other sample. As in the no-U-turn sampler (Hoffman and Gelman 2014), a new half that would
have been enough on its own is dropped. Then each network of the final chain was as likely to lead to it, and the test
stays exact although the effort follows the data.

Expected values need more samples than a test does, but no such care. For them the chain walks on until they settle.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy

from triads_cli.data.arrays import Array, Floats, Ints
from triads_cli.data.network import Batch, Network
from triads_cli.data.patterns import IN, MUTUAL, OUT
from triads_cli.kernels.chain import given as kernels
from triads_cli.kernels.chain.given import PairClasses, Stubs
from triads_cli.nulls.chain import complement
from triads_cli.nulls.keys import Key, stream
from triads_cli.nulls.models import Model
from triads_cli.nulls.sampling import batch_size

TABULATED_NODES = 2048

# Work is counted in stubs offered for each link, over the whole of a chain of up to _USUAL_SAMPLES samples.
_FIRST_WORK = 2500
_ENOUGH_WORK = 18_000
_TRADE_WORK = 150  # what a trade counts for, so that a chain with many trades stops sooner
_ALLOWANCE = 50_000  # with the walk that only serves the expected values
_DIRECTED_SHARE = 0.6  # of that work: where mutual pairs can form and part, links move more freely
_USUAL_SAMPLES = 500
_FEW_LINKS, _MANY_LINKS = 300, 5000
_MOST_DOUBLINGS = 6
# Mutual pairs are few and tightly bound, so they get more than their share of the meetings.
_MUTUAL_WEIGHT, _MOST_FOR_MUTUAL = 10, 0.6
_STRAY = 1.5  # the standard deviation of the excess of affinity during an excursion, in log odds
_PULL = 1.15  # against losing affinity. It would be 1 if links followed their affinity exactly.
_FAR_REACHES = 4  # more chances for a meeting of any two nodes, as affinity is spread over all pairs


class Walk(NamedTuple):
    """What was measured on each sample, in the chain's order, with its signed distance from the observed network."""

    steps: Ints
    measurements: Array


class GivenChain(NamedTuple):
    """The samples of the `exact` test, and those of the `whole` walk, which may be longer.

    `moved` of the `links` were gone at the walk's far end. In a network where most pairs are linked, both count the
    absent links instead.
    """

    exact: Walk
    whole: Walk
    moved: int
    links: int


class _Start(NamedTuple):
    """All that both sides of a chain share. The `stubs` are those of the network, or of its complement."""

    network: Network
    is_complement: bool
    stubs: Stubs
    known: PairClasses
    excursions: int  # in a step
    measure: Callable[[Batch], Array]


def link_codes(known: PairClasses, source: Ints, target: Ints) -> Ints:
    """Return a number for each of these links, which is the same for those of one class and one affinity."""
    codes = np.empty(len(source), np.uint32)
    kernels.encode(known, source.astype(np.uint32), target.astype(np.uint32), codes)
    return codes


def given_chain(
    network: Network,
    model: Model,
    known: PairClasses,
    key: Key,
    samples: int,
    measure: Callable[[Batch], Array],
    effort: float = 1,
    is_done: Callable[[Walk, float], bool] = lambda _walk, _used: True,
) -> GivenChain:
    """Measure `samples` networks of the chain, and walk on until `is_done`.

    That gets the walk so far, and the share of its allowance of work that is used. `effort` multiplies all work.
    """
    random = np.random.Generator(np.random.PCG64(int(stream(int(key), "layout"))))
    # In a dense network few trades succeed, but its complement is sparse and follows the same kind of model.
    is_dense = network.links > network.nodes * (network.nodes - 1) / 2
    known = known._replace(affinity=kernels.MOST_AFFINITY - known.affinity) if is_dense else known
    is_tabulated = is_dense or network.nodes <= TABULATED_NODES
    stubs = _stubs(complement(network) if is_dense else network, model, known, is_tabulated, random)
    links = len(stubs.node) // 2
    size = effort * _links_for_work(links) * max(samples / _USUAL_SAMPLES, 1)
    excursions = int(np.ceil(size * _FIRST_WORK / _work_of_excursion(stubs, known) / samples))
    start = _Start(network, is_dense, stubs, known, excursions, measure)
    sides = [_Side(start, stream(int(key), "side", side)) for side in range(2)]

    before = int(random.integers(samples + 1))
    lengths, spacing = [before, samples - before], 1
    progress = sum(int(side.advance(length, spacing).sum()) for side, length in zip(sides, lengths, strict=True))
    enough = size * _ENOUGH_WORK * (1 if model.fixes_reciprocity else _DIRECTED_SHARE)
    while progress < enough and spacing < 1 << _MOST_DOUBLINGS:
        chosen = int(random.integers(2))
        added = sides[chosen].advance((samples + 1) * spacing, 2 * spacing)
        if added[1:].sum() >= enough:
            break
        lengths[chosen] += len(added)
        progress, spacing = progress + int(added.sum()), 2 * spacing

    exact = _walk_of(sides, lengths, spacing)

    spacing, farther = max(side.spacing for side in sides), max(sides, key=lambda side: side.steps)
    while True:
        whole = _walk_of(sides, [side.steps for side in sides], spacing)
        if is_done(whole, sum(side.progress for side in sides) / (size * _ALLOWANCE)):
            return GivenChain(exact, whole, _moved(stubs, farther.stubs, network.nodes), links)
        more = (len(whole.steps) // 4 + 1) * spacing
        spacing *= 1 if len(whole.steps) < 1.5 * max(samples, _USUAL_SAMPLES) else 2
        farther.advance(more, spacing)


class _Side:
    """The chain on one side of the observed network."""

    def __init__(self, start: _Start, key: Key) -> None:
        stubs = start.stubs
        self.stubs = stubs._replace(partner=stubs.partner.copy(), twin=stubs.twin.copy(), states=stubs.states.copy())
        self._start, self._key = start, key
        self.steps, self.progress, self.spacing = 0, 0, 1
        self._measured: dict[int, Array] = {}

    def advance(self, steps: int, spacing: int) -> Ints:
        """Walk on, and measure at the multiples of `spacing`. Returns each step's progress in trades and work."""
        network, is_complement, _, known, excursions, measure = self._start
        trades, work = np.zeros((2, steps), np.int64)
        at_once = batch_size(network.links) * spacing
        for done in range(0, steps, at_once):
            first, part = self.steps + done + 1, slice(done, done + at_once)
            sampled = range(first + -first % spacing, first + len(trades[part]), spacing)
            offsets = np.arange(2 * len(sampled) + 1) // 2 * network.links
            source, target = np.empty((2, len(sampled) * network.links + 1), np.uint32)
            results = trades[part], work[part], offsets, source, target
            kernels.walk(self.stubs, known, self._key, excursions, first, spacing, is_complement, *results)
            if sampled:
                batch = Batch(network.nodes, offsets, source[:-1], target[:-1], np.empty(0, np.float32))
                self._measured.update(zip(sampled, measure(batch), strict=True))
        progress = np.asarray(work + _TRADE_WORK * trades)
        self.steps, self.progress, self.spacing = self.steps + steps, self.progress + int(progress.sum()), spacing
        return progress

    def measured(self, steps: int, spacing: int) -> list[Array]:
        """Return the measurements at the multiples of `spacing`, up to this many steps out."""
        return [self._measured[step] for step in range(spacing, steps + 1, spacing)]


def _walk_of(sides: list[_Side], lengths: list[int], spacing: int) -> Walk:
    backwards, forwards = (side.measured(length, spacing) for side, length in zip(sides, lengths, strict=True))
    steps = np.concatenate([np.arange(-len(backwards), 0), np.arange(1, len(forwards) + 1)])
    return Walk(steps, np.array(backwards[::-1] + forwards))


def _stubs(
    network: Network, model: Model, known: PairClasses, is_tabulated: bool, random: np.random.Generator
) -> Stubs:
    nodes, by_pair, batch = network.nodes, model.fixes_reciprocity, network.batch()
    one_way = int(batch.offsets[1]) if by_pair else network.links
    source, target = (np.concatenate([end[:one_way], end[one_way::2]]) for end in (batch.source, batch.target))
    is_mutual = np.arange(len(source)) >= one_way
    node, partner = np.concatenate([source, target]), np.concatenate([target, source])
    row = np.concatenate([np.where(is_mutual, MUTUAL, OUT), np.where(is_mutual, MUTUAL, IN)]) - 1
    alike = _alike_together(known)
    rank = np.argsort(alike)
    # A node's stubs start in random order, as they would be after any length of chain.
    shuffled = random.permutation(len(node))
    order = shuffled[np.argsort((row * nodes + rank[node])[shuffled], kind="stable")]
    degree = np.bincount(row * nodes + node, minlength=MUTUAL * nodes).reshape(MUTUAL, nodes)
    ends = np.cumsum(degree[:, alike]).reshape(degree.shape)

    size = nodes if is_tabulated else 0
    states, codes = np.zeros((size, size), np.uint8), np.empty((MUTUAL if by_pair else IN, size, size), np.uint32)
    if is_tabulated:
        states[network.source, network.target] = OUT
        states[network.target, network.source] += IN
        kernels.tabulate(known, codes)
    mutual = int(is_mutual.sum())
    shares = [weight * mutual / max(weight * mutual + one_way, 1) for weight in (1, _MUTUAL_WEIGHT)]
    return Stubs(
        node=node[order],
        partner=partner[order],
        twin=np.roll(np.argsort(order), len(source))[order].astype(np.uint32),
        bounds=np.concatenate([[0], ends[:, -1]]),
        first=np.ascontiguousarray(ends[:, rank] - degree),
        degree=degree,
        states=states,
        codes=codes,
        by_pair=by_pair,
        mutual_share=max(shares[0], min(shares[1], _MOST_FOR_MUTUAL)),
        reaches=max((len(node) // kernels.LEAST_REACH).bit_length(), 1) + _FAR_REACHES * bool(len(known.affinity)),
        excess_odds=_excess_odds(known),
    )


def _alike_together(known: PairClasses) -> Ints:
    """Order the nodes so that groups and neighbourhoods stay together. The links have no bearing on it."""
    order = scipy.spatial.KDTree(known.position, leafsize=1).indices if len(known.position) else np.arange(known.nodes)
    return np.asarray(order[np.argsort(known.group[order], kind="stable")] if len(known.group) else order)


def _excess_odds(known: PairClasses) -> Floats:
    """Offset the many ways to lose affinity, so that excursions soon end. Any odds would give the same distribution."""
    reach = int(4 * _STRAY / known.affinity_step)
    excess = np.arange(-reach, reach + 1) * known.affinity_step
    return np.pad(np.exp(_PULL * excess - (excess / _STRAY) ** 2 / 2), 1)


def _links_for_work(links: int) -> float:
    """Give a small layer more than its share of work, which is cheap, and a large one less, as it settles sooner."""
    return float(min(max(links, _FEW_LINKS), 4 * links, links**0.75 * _MANY_LINKS**0.25))


def _work_of_excursion(stubs: Stubs, known: PairClasses) -> float:
    """Estimate it from the degrees, which every network of the chain shares."""
    offered = (stubs.degree * np.minimum(stubs.degree, kernels.WINDOW)).sum(1) / np.maximum(np.diff(stubs.bounds), 1)
    shares = (1 - stubs.mutual_share) / 2, (1 - stubs.mutual_share) / 2, stubs.mutual_share
    totals = (2 if stubs.mutual_share else 1) if len(known.affinity) else 0
    meetings = (np.sqrt(2 * np.pi) * _STRAY / known.affinity_step) ** totals
    return float(meetings * (kernels.MEETING_WORK + 2 * (offered * shares).sum()))


def _moved(start: Stubs, end: Stubs, nodes: int) -> int:
    """Count the links and mutual pairs of `start` that are not in `end`."""
    kind = np.repeat(np.arange(MUTUAL), np.diff(start.bounds))
    owner = (kind * nodes + start.node) * nodes
    return (len(owner) - len(np.intersect1d(owner + start.partner, owner + end.partner, assume_unique=True))) // 2
