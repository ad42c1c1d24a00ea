"""The count test: a layer's triads, triangles and mutual pairs against networks with exactly its degrees."""

from collections.abc import Iterable
from itertools import permutations
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from triads_cli.data.arrays import Array, Floats, Ints
from triads_cli.data.network import Batch, Network
from triads_cli.data.patterns import CLOSED, TRIADS
from triads_cli.motifs.census import census
from triads_cli.nulls.chain import Hub, is_far, walk_arm, walk_to_hub
from triads_cli.nulls.keys import Key
from triads_cli.nulls.models import Model
from triads_cli.nulls.monte_carlo import rank_test

NO_TRIADS = "No triad occurs, in the layer or in its samples."
NO_VARIATION = "Every network found with these degrees has the same counts."

_TRIANGLES, _MUTUAL_PAIRS = 13, 14  # the columns after the 13 triads
_IS_CLOSED = np.array([triad.number in CLOSED for triad in TRIADS])
_TWO_STEP_PATHS = np.array(
    [sum({(i, j), (j, k)} <= triad.arcs for i, j, k in permutations(range(3))) for triad in TRIADS], float
)
_IS_OPEN = np.append(~_IS_CLOSED, [False, False])
_CLOSED_COLUMNS = np.flatnonzero(_IS_CLOSED)
# Of each closed triad's three sides, the shares that are one-way links and mutual pairs.
_SHARE_OF_SIDES = np.array([[TRIADS[column].links.count(sign) / 3 for sign in ">="] for column in _CLOSED_COLUMNS])
_TINY = 1e-9
_CLUMPING = 0.6  # chosen so that intervals keep their level on networks with groups and with distance


class ChainCounts(NamedTuple):
    """The 13 counts of each sample, as `counts[sample, triad]`, and the sample's distance from the observed network."""

    steps: Ints
    counts: Floats


class Comparison(NamedTuple):
    """Observed against expected counts: arrays over the 13 triads, or single numbers.

    `low` and `high` bound `ratio` at 95%. If no sample has the triad, `ratio` is as if one had, and `high` is
    infinite; if the layer has none either, all three are NaN. `side` is the sign of observed minus expected, whatever
    `p_adjusted` is. `z` is NaN where the samples do not vary and differ from the layer.
    """

    observed: Floats
    expected: Floats
    std: Floats
    z: Floats
    ratio: Floats
    low: Floats
    high: Floats
    p_adjusted: Floats
    side: Ints


class CountTest(NamedTuple):
    """The 15 figures of one layer, with p adjusted over all of them. `obstacle` says why it is no test, if so."""

    triads: Comparison
    triangles: Comparison
    mutual_pairs: Comparison
    obstacle: str

    @property
    def p(self) -> float:
        """The layer's p: the least of the 15."""
        return float(min(self.triads.p_adjusted.min(), self.triangles.p_adjusted, self.mutual_pairs.p_adjusted))


def count_to_hub(network: Network, model: Model, key: Key, samples: int) -> tuple[Hub, ChainCounts]:
    """Count the triads on the way from the observed network to the chain's hub, from which `count_arm` goes on."""
    hub, parts = walk_to_hub(network, model, key, samples, _counted)
    return hub, joined(parts)


def count_arm(hub: Hub, arm: int) -> ChainCounts:
    """Count the triads along one of the `hub.arms` arms."""
    return joined(_counted(batch, steps) for batch, steps in walk_arm(hub, arm))


def count_chain(network: Network, model: Model, key: Key, samples: int) -> ChainCounts:
    """Count the triads of the whole chain in this process."""
    hub, first = count_to_hub(network, model, key, samples)
    return joined([first, *(count_arm(hub, arm) for arm in range(hub.arms))])


def joined(parts: Iterable[ChainCounts]) -> ChainCounts:
    """The parts of a chain, one after the other."""
    steps, counts = zip(ChainCounts(np.empty(0, int), np.empty((0, 13))), *parts, strict=True)
    return ChainCounts(np.concatenate(steps), np.concatenate(counts))


def count_triads(batch: Batch) -> Floats:
    """The 13 counts of each network."""
    return census(batch, ["count"])[:, 0]


def count_test(
    network: Network, observed_counts: Floats, chain: ChainCounts, longer: ChainCounts | None = None
) -> CountTest:
    """Test a layer's counts against any reversible chain that keeps its in-degrees and out-degrees.

    The expected counts come from the `longer` walk of the same chain, if there is one.
    """
    figures = count_figures(network, np.vstack([observed_counts, chain.counts]))
    observed, samples = figures[0], figures[1:]
    p_adjusted, tail = rank_test(observed, samples)
    steps, counts = longer or chain
    far = count_figures(network, counts[is_far(np.abs(steps))])
    expected, std = far.mean(0), far.std(0, ddof=min(1, len(far) - 1))
    side = np.sign(observed - expected).astype(int)
    p_adjusted[side * tail <= 0] = 1  # a count between the median and the mean is neither high nor low
    z = np.divide(observed - expected, std, out=np.where(side == 0, 0, np.nan), where=std > 0)
    columns: tuple[Array, ...] = (observed, expected, std, z, *_ratios(observed, far, network.links), p_adjusted, side)
    triads, triangles, mutual_pairs = (
        Comparison(*(column[part] for column in columns)) for part in (slice(13), _TRIANGLES, _MUTUAL_PAIRS)
    )
    obstacle = "" if (samples != observed).any() else NO_VARIATION if observed_counts.any() else NO_TRIADS
    return CountTest(triads, triangles, mutual_pairs, obstacle)


def _counted(batch: Batch, steps: Ints) -> ChainCounts:
    return ChainCounts(steps, count_triads(batch))


def count_figures(network: Network, counts: Floats) -> Floats:
    """Each row's 13 counts, then its triangles and its mutual pairs."""
    # The degrees fix the number of walks of two steps. Each lies in a triad, or goes to and fro in a mutual pair.
    walks = np.dot(*network.margins())
    return np.column_stack([counts, counts @ _IS_CLOSED, (walks - counts @ _TWO_STEP_PATHS) / 2])


def _ratios(observed: Floats, samples: Floats, links: int) -> tuple[Floats, Floats, Floats]:
    """Observed over expected, and its 95% interval.

    The interval is Jeffreys' for the ratio of two Poisson counts, the layer's and that of all samples together, both
    in units of the dispersion. So it is skewed for a rare triad, and allows for the error of a tiny expected value.
    """
    size, total, variance = len(samples), samples.sum(0), samples.var(0)
    dispersion = _dispersion(observed, total / size, variance, links)
    is_towards_one = np.array([size * observed > total, size * observed < total]) & _IS_OPEN
    dispersion = dispersion * np.where(is_towards_one, _narrowing(observed, total / size, variance, dispersion), 1)
    unit = np.where(dispersion > 0, dispersion, 1)
    shares = betaincinv(observed / unit + 0.5, total / unit + 0.5, [[0.025], [0.975]])
    low, high = np.where(dispersion > 0, size * shares / (1 - shares), 1)
    ratio = np.where(observed + total > 0, size * observed / np.maximum(total, 1), np.nan)
    return ratio, np.minimum(low, ratio), np.maximum(np.where(total > 0, high, np.inf), ratio)


def _dispersion(observed: Floats, expected: Floats, variance: Floats, links: int) -> Floats:
    """Each figure's variance over its mean, among networks with as much structure as the observed one.

    `expected` and `variance` are those of the samples, which have no structure and so vary less.
    """
    in_samples = np.divide(variance, expected, out=np.ones(len(expected)), where=expected > 0)
    # The triads that structure adds or removes are not held in place by the degrees, and vary as free counts do.
    free, excess = np.maximum(in_samples, 1), np.abs(observed - expected)
    dispersion = np.minimum((variance + free * excess) / (observed + _TINY), free)
    # Triangles that share a side come and go together, and take the open triads with them.
    pairs = np.array([links - 2 * observed[_MUTUAL_PAIRS], observed[_MUTUAL_PAIRS]])  # one-way and mutual
    on_a_side = np.full(len(observed), 3 * excess[_TRIANGLES] / max(pairs.sum(), 1))
    on_a_side[_CLOSED_COLUMNS] = 3 * excess[_CLOSED_COLUMNS] / np.maximum(_SHARE_OF_SIDES @ pairs, 1)
    dispersion *= 1 + _CLUMPING * on_a_side
    dispersion[_MUTUAL_PAIRS] = in_samples[_MUTUAL_PAIRS] or dispersion[_MUTUAL_PAIRS]
    return np.asarray(dispersion)


def _narrowing(observed: Floats, expected: Floats, variance: Floats, dispersion: Floats) -> Floats:
    """The variance at the interval's end nearest the expected value, over that at the observed value.

    The degrees hold an open triad so tightly that its variance falls steeply on that way. It is taken to fall in a
    straight line, and the end is where the observed value is 1.96 of its standard deviations away.
    """
    own = np.maximum(observed, 0.5) * dispersion + _TINY
    fall = np.maximum(own - variance, 0) / (np.abs(observed - expected) + _TINY)
    at_end = (2 * own / (1.96 * fall + np.sqrt((1.96 * fall) ** 2 + 4 * own))) ** 2
    return np.asarray(np.clip(np.maximum(at_end, variance) / own, 0, 1))
