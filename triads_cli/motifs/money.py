"""The money test: do links that lie in a closed triad carry more than their two ends explain?

It regresses the log weights of the observed links on the triads that hold them, and needs no null networks.
docs/money.md gives the method.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from triads_cli.data.arrays import Bools, Floats, Ints
from triads_cli.data.network import Batch, Network
from triads_cli.data.patterns import CLOSED
from triads_cli.kernels.census.links import triads_by_link
from triads_cli.motifs.fixed_effects import FixedEffects
from triads_cli.nulls.monte_carlo import step_down

_FEWEST_PAIRS = 10  # that in effect carry a slope
_FEWEST_FREE = 10  # residual degrees of freedom
_FEWEST_LINKS = 18  # supplier and user effects leave at most (sqrt(links) - 1)^2 degrees of freedom
_NEGLIGIBLE = 1e-6  # a share of a sum of squares, or of a link's freedom
_LEAST_FREEDOM = 0.25  # so that no one pair decides a correction
_FLIPPED_PAIRS = 256
_LINKS_IN_A_CELL = 300
_FEWEST_STEPS, _MOST_STEPS = 3, 32

NO_WEIGHTS = "The links have no weights."
EQUAL_WEIGHTS = "All links have the same weight."
NO_TRIADS = "No closed triad occurs."
FEW_LINKS = "Too few links are left to compare, once suppliers and users are allowed for."
EXPLAINED = "The weights follow from the suppliers and users alone."


class MoneyTest(NamedTuple):
    """Arrays over the triads of `CLOSED`, with NaN where a triad is not `testable`.

    `factor` compares a link in one such triad with a link in none, and `low` and `high` bound it with 95% confidence.
    `t` has the sign of its logarithm. `obstacle` says why no triad is testable, and is empty if one is.
    """

    factor: Floats
    low: Floats
    high: Floats
    t: Floats
    p_adjusted: Floats
    testable: Bools
    obstacle: str


class _Residuals(NamedTuple):
    """What the nuisance terms leave of `money[link]` and `triads[triad, link]`, and 1 - each link's leverage."""

    links: Batch
    money: Floats
    triads: Floats
    freedom: Floats


def money_test(network: Network, key: np.uint64, flips: int, classes: Ints | None = None) -> MoneyTest:
    """Test each closed triad for links that are heavier or lighter than their supplier and user explain.

    `classes[kind, link]` are further classes of links to allow for. The p-values come from `flips` random changes of
    sign, so the least is 1 / (flips + 1). They are adjusted over the testable triads.
    """
    residuals = _residuals(network, classes)
    return _untestable(residuals) if isinstance(residuals, str) else _test_slopes(residuals, key, flips)


def money_by_node(network: Network) -> Floats:
    """`result[triad of CLOSED, node]`: what each node's links add to the numerator of the triad's log factor."""
    residuals = _residuals(network, None)
    if isinstance(residuals, str):
        return np.zeros((len(CLOSED), network.nodes))
    ends = np.concatenate([residuals.links.source, residuals.links.target])
    return np.array([np.bincount(ends, np.tile(row * residuals.money, 2), network.nodes) for row in residuals.triads])


def _residuals(network: Network, classes: Ints | None) -> _Residuals | str:
    """Take the nuisance terms out of the log weights and the triads, or say why nothing can be tested."""
    if network.weight is None:
        return NO_WEIGHTS
    if network.links < _FEWEST_LINKS:
        return FEW_LINKS
    if network.weight.min() == network.weight.max():
        return EQUAL_WEIGHTS
    links = network.batch()
    counts = triads_by_link(links)[np.array(CLOSED) - 1]
    if not counts.any():
        return NO_TRIADS
    given = [] if classes is None else list(classes[:, _batch_order(network)])
    residuals = _residualise(links, counts, given)
    if residuals.freedom.sum() < _FEWEST_FREE:
        return FEW_LINKS
    return residuals if residuals.money.any() else EXPLAINED


def _untestable(obstacle: str) -> MoneyTest:
    factor, low, high, t, p_adjusted = np.full((5, len(CLOSED)), np.nan)
    return MoneyTest(factor, low, high, t, p_adjusted, np.zeros(len(CLOSED), bool), obstacle)


def _batch_order(network: Network) -> Ints:
    """Where each link of `network.batch()` stands in the network."""
    numbered = Network(network.nodes, network.source, network.target, np.arange(network.links, dtype=float))
    return numbered.batch().weight.astype(np.int64)


def _residualise(links: Batch, counts: Ints, given: list[Ints]) -> _Residuals:
    """Remove the effects of the ends and the classes, the product of the ends' log degrees, and the fit's curvature."""
    suppliers, users = (_centred(np.log(np.bincount(end)[end])) for end in (links.source, links.target))
    is_mutual = np.arange(len(links.source)) >= links.offsets[1]
    effects = FixedEffects(links.source, links.target, [2 * _degree_cells(suppliers, users) + is_mutual, *given])
    rows = _centred(np.vstack([np.log(links.weight, dtype=float), np.log2(1.0 + counts), suppliers * users]))
    left, whole = effects.residuals(rows), np.vecdot(rows, rows)
    terms = _extended(np.empty((0, len(is_mutual))), left[-1], whole[-1])
    # Rounding and thresholds bend the relation between the ends and the weight.
    fitted = rows[0] - _without(terms, left[0])
    if fitted @ fitted > _NEGLIGIBLE * whole[0]:
        powers = _centred(np.array([fitted**2, fitted**2 * fitted]))
        for rest, power in zip(effects.residuals(powers), powers, strict=True):
            terms = _extended(terms, rest, power @ power)
    freedom = 1 - effects.leverage - (terms**2).sum(0)
    left = _without(terms, left[:-1])
    left[:, freedom <= _NEGLIGIBLE] = 0
    left[np.vecdot(left, left) <= _NEGLIGIBLE * whole[:-1]] = 0
    return _Residuals(links, left[0], left[1:], np.maximum(freedom, _NEGLIGIBLE))


def _degree_cells(suppliers: Floats, users: Floats) -> Ints:
    """Each link's cell in a grid over the log degrees of its ends, which is finer in a larger layer.

    Both weights and triads rise with the degrees. A large layer would show the least misfit of that as a finding.
    """
    steps = min(int(np.sqrt(len(suppliers) / _LINKS_IN_A_CELL)), _MOST_STEPS)
    if steps < _FEWEST_STEPS:
        return np.zeros(len(suppliers), np.int64)
    row, column = (np.digitize(end, np.linspace(end.min(), end.max(), steps + 1)[1:-1]) for end in (suppliers, users))
    return row * steps + column


def _extended(terms: Floats, rest: Floats, whole: float) -> Floats:
    """Add a term to the orthonormal `terms`, given what the effects leave of it and its `whole` sum of squares."""
    rest = _without(terms, rest)
    is_new = rest @ rest > _NEGLIGIBLE * whole
    return np.vstack([terms, rest / np.linalg.norm(rest)]) if is_new else terms


def _without(terms: Floats, values: Floats) -> Floats:
    return np.asarray(values - values @ terms.T @ terms)


def _centred(values: Floats) -> Floats:
    return np.asarray(values - values.mean(-1, keepdims=True))


def _test_slopes(residuals: _Residuals, key: np.uint64, flips: int) -> MoneyTest:
    """The two links of a mutual pair count as one observation, since their weights may be correlated."""
    links, money, triads, freedom = residuals
    one_way = int(links.offsets[1])
    there, back = slice(one_way, None, 2), slice(one_way + 1, None, 2)

    def by_pair(values: Floats) -> Floats:
        return np.hstack([values[:, :one_way], values[:, there] + values[:, back]])

    def variance(scores: Floats) -> Floats:
        """The fit shrinks the covariance within a pair by more than dividing by the freedom restores."""
        shrunk = np.maximum(np.sqrt(freedom[there] * freedom[back]), _LEAST_FREEDOM)
        missed = 2 * (scores[:, there] * scores[:, back]) @ (1 / shrunk - 1)
        return np.asarray((by_pair(scores) ** 2).sum(1) + np.maximum(missed, 0))

    mass = by_pair(triads**2)
    pairs = mass.sum(1) ** 2 / np.maximum((mass**2).sum(1), np.finfo(float).tiny)
    testable = pairs >= _FEWEST_PAIRS
    if not testable.any():
        return _untestable(FEW_LINKS)
    triads, spread = triads[testable], mass.sum(1)[testable]
    slope = triads @ money / spread
    scores = triads * (money / np.sqrt(freedom))
    # Where a triad's links fit exactly, its scores are rounding errors, which must not count as evidence.
    t = slope * spread / np.sqrt(np.maximum(variance(scores), _NEGLIGIBLE * spread * money.var()))
    p = step_down(np.abs(np.vstack([t, _flipped_sums(by_pair(scores), key, flips)])))
    freedom_left = np.maximum(freedom - triads**2 / spread[:, None], _NEGLIGIBLE)
    error = np.sqrt(variance(triads * (money - slope[:, None] * triads) / np.sqrt(freedom_left))) / spread
    degrees_of_freedom = np.minimum(pairs[testable], freedom.sum())
    margin = stdtrit(degrees_of_freedom, 0.975) * error
    # No p may be below the interval's own, so that a verdict never comes with an interval that holds 1.
    interval_p = 2 * stdtr(degrees_of_freedom, -np.abs(slope) / np.maximum(error, np.finfo(float).eps))
    p = np.maximum(p, np.ceil(interval_p * (flips + 1)) / (flips + 1))
    figures = np.full((5, len(CLOSED)), np.nan)
    figures[:, testable] = *np.exp([slope, slope - margin, slope + margin]), t, p
    factor, low, high, t, p_adjusted = figures
    return MoneyTest(factor, low, high, t, p_adjusted, testable, "")


def _flipped_sums(scores: Floats, key: np.uint64, flips: int) -> Floats:
    """`result[flip, triad]`: standardised sums of `scores[triad, pair]` under random signs, shared by the triads.

    Only the pairs with the largest scores are flipped one by one. The sum over the many others is normal.
    """
    random = np.random.Generator(np.random.PCG64(int(key)))
    scores = scores / np.maximum(np.linalg.norm(scores, axis=1, keepdims=True), np.finfo(float).tiny)
    size = (scores**2).sum(0)
    is_large = size > (np.partition(size, -_FLIPPED_PAIRS)[-_FLIPPED_PAIRS] if len(size) > _FLIPPED_PAIRS else 0)
    large, small = scores[:, is_large], scores * ~is_large
    variances, axes = np.linalg.eigh(small @ small.T)
    sums = random.standard_normal((flips, len(scores))) @ (axes * np.sqrt(np.maximum(variances, 0)) @ axes.T)
    for block in np.split(sums, range(4096, flips, 4096)):
        words = random.integers(256, size=(len(block), _FLIPPED_PAIRS // 8), dtype=np.uint8)
        block += np.unpackbits(words, axis=1, count=large.shape[1]) @ (2 * large.T) - large.sum(1)
    return np.asarray(sums)
