"""Draws weighted networks from a fitted model. Its density chooses how the links are drawn."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from triads_cli.data.arrays import Array, Floats, Ints, classes_of
from triads_cli.data.network import Batch
from triads_cli.kernels.fitting import Terms, state_probabilities
from triads_cli.kernels.sampling import BLOCK, RUN, Drawn, draw_pairwise, draw_skipping, draw_weights, room_for
from triads_cli.nulls.binary import Multipliers
from triads_cli.nulls.forced import levels_from_degrees
from triads_cli.nulls.keys import Key

_CERTAIN = 50.0  # a hazard above every exponential that 52 random bits can give
_NEARLY_CERTAIN = 0.99 + 1e-3 / np.pi  # no simple fraction, which a small layer's probability could equal
_FEW_GROUPS = 16
_CELLS = (64, 45, 32, 23, 16, 11, 8, 6, 4, 3, 2, 1)  # of a grid over a node's total degree and each degree's share
_BATCH_LINKS = 1 << 19
_LARGEST_ROUND = 32
_PAIRS_FOR_A_LINK = 5  # up to here it is cheaper to try every pair than to skip


class Pairwise(NamedTuple):
    """The sampler for a dense model, which tries every pair."""

    suppliers: int
    node: Ints  # the suppliers first
    table: Floats  # their `Terms.table`, padded to whole runs
    round_size: int = 1

    def draw(self, key: Key, first: int, drawn: Drawn) -> None:
        draw_pairwise(key, first, self.suppliers, self.node, self.table, drawn)


class Skipping(NamedTuple):
    """The sampler for a sparse model, which skips from one proposed pair to the next."""

    round_size: int  # the samples that one pass over the blocks serves
    node: Ints  # in the order of their groups
    odds: Floats  # each node's out, in and mutual odds, relative to the largest in its group
    blocks: Array

    def draw(self, key: Key, first: int, drawn: Drawn) -> None:
        draw_skipping(key, first, self.node, self.odds, self.blocks, drawn)


class Ensemble(NamedTuple):
    """A fitted model's samples. Sample k depends on the key and on k alone.

    `rates[part, end, node]` is None for a model without weights.
    """

    key: Key
    links: float
    sampler: Pairwise | Skipping
    rates: Floats | None

    def batches(self, samples: range) -> Iterator[Batch]:
        """Draw these samples in batches of a bounded size."""
        size = batch_size(self.links)
        for first in range(samples.start - samples.start % size, samples.stop, size):
            yield self.draw(range(max(first, samples.start), min(first + size, samples.stop)))

    def draw(self, samples: range) -> Batch:
        """Draw these samples as one batch."""
        drawn = room_for(len(samples), self.sampler.round_size, self.links)
        self.sampler.draw(self.key, samples.start, drawn)
        ends = drawn.source[: drawn.offsets[-1]], drawn.target[: drawn.offsets[-1]]
        return self.weighed(Batch(len(self.sampler.node), drawn.offsets, *ends, np.empty(0, np.float32)), samples.start)

    def weighed(self, batch: Batch, first_sample: int) -> Batch:
        """Draw weights on a batch's links, as float32 so that stored and streamed samples measure the same."""
        if self.rates is None:
            return batch
        weight = np.empty(len(batch.source), np.float32)
        draw_weights(self.key, first_sample, self.rates, batch.offsets, batch.source, batch.target, weight)
        return batch._replace(weight=weight)


def batch_size(links: float) -> int:
    """Return how many networks of this size make a batch: a power of two, so that it is made of whole rounds."""
    return 1 << int(np.clip(np.log2(_BATCH_LINKS / max(links, 1)), 0, 12))


def ensemble(fit: Multipliers, rates: Floats | None, key: Key) -> Ensemble:
    """Prepare a fitted model for drawing, with the sampler that suits its density."""
    links = float(fit.out_degrees.sum())
    if _pairs_to_try(fit) <= _PAIRS_FOR_A_LINK * links:
        return Ensemble(key, links, _pairwise(fit), rates)
    return Ensemble(key, links, _skipping(fit, links, min(batch_size(links), _LARGEST_ROUND)), rates)


def _pairs_to_try(fit: Multipliers) -> int:
    suppliers = int(np.count_nonzero(fit.out_degrees))
    return suppliers * (2 * len(fit.out_degrees) - suppliers + RUN) // 2


def _pairwise(fit: Multipliers) -> Pairwise:
    is_supplier = fit.out_degrees > 0
    node = np.argsort(~is_supplier, kind="stable")
    table = fit.terms.of(np.resize(node, len(node) + RUN)).table()
    return Pairwise(int(is_supplier.sum()), node.astype(np.uint32), table)


def _skipping(fit: Multipliers, links: float, round_size: int) -> Skipping:
    terms = fit.terms
    group = _groups(fit, links * round_size)
    node = np.argsort(group, kind="stable")
    sizes = np.bincount(group)
    starts = np.cumsum(sizes) - sizes
    log_odds = terms.log_odds[:, node]
    tops = Terms(np.maximum.reduceat(log_odds, starts, axis=1), terms.level[:, node[starts]])
    odds = np.exp(log_odds - np.repeat(tops.log_odds, sizes, axis=1))
    blocks = _blocks(state_probabilities(tops, tops), starts, sizes)
    return Skipping(round_size, node.astype(np.uint32), np.ascontiguousarray(odds.T), blocks)


def _groups(fit: Multipliers, links: float) -> Ints:
    """Group similar nodes, as finely as leaves the blocks several of these links each.

    Only whole numbers decide it. Multipliers are not unique, and another processor finds other ones.
    """
    first, node_class, sizes = classes_of(fit.degrees)
    degrees, levels, most = fit.degrees[:, first], fit.levels[:, first], max((links / 3) ** 0.5, _FEW_GROUPS)
    # Nor are the levels of the linear program unique, so there each class of equal degrees stays on its own.
    if len(sizes) <= most or (levels != levels_from_degrees(fit.model, degrees, sizes)[: len(levels)]).any():
        return node_class
    totals = degrees.sum(0) + 0.5
    for cells in _CELLS:
        _, group, sizes = classes_of(np.vstack([np.log(totals) * 1.5 * cells // 1, degrees * cells // totals, levels]))
        if len(sizes) <= most:
            break
    return np.asarray(group[node_class])


def _blocks(probability: Floats, starts: Ints, sizes: Ints) -> Array:
    linked, pairs = probability[1:].sum(0), np.outer(sizes, sizes)
    row, column = np.nonzero(np.triu((linked > 0) & (pairs > np.eye(len(sizes)))))
    blocks = np.empty(len(row), BLOCK)
    blocks["first_row"], blocks["first_column"], blocks["columns"] = starts[row], starts[column], sizes[column]
    blocks["pairs"], blocks["row_share"] = pairs[row, column], 1 / sizes[column]
    blocks["hazard"] = hazard = _hazards(linked[row, column])
    blocks["bound"], blocks["spacing"] = -np.expm1(-hazard), 1 / hazard
    for state, name in enumerate(("none", "out", "into", "mutual")):
        blocks[name] = probability[state, row, column]
    return blocks


def _hazards(chances: Floats) -> Floats:
    """The rates at which to propose pairs, rounded up so that the fit's last digits cannot move a long skip."""
    digits, exponent = np.frexp(-np.log1p(-np.minimum(chances, _NEARLY_CERTAIN)))
    return np.where(chances < _NEARLY_CERTAIN, np.ldexp(np.ceil(digits * 128) / 128, exponent), _CERTAIN)
