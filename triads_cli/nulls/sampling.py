"""Draws networks from a fitted model at a cost that follows the links drawn, not the pairs of nodes.

Nodes with similar multipliers form groups, and two groups a block of pairs. Within a block, geometric skips
propose pairs at the block's highest link probability, and rejection brings each down to its exact one.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from triads_cli.arrays import Floats, Ints
from triads_cli.jit import kernel
from triads_cli.network import Batch
from triads_cli.nulls.binary import Multipliers, classes_of
from triads_cli.nulls.pairs import Terms, state_probabilities
from triads_cli.nulls.streams import Key, fill_exponential, fill_uniform, random_bits

_BATCH_LINKS = 1 << 19
_BUFFER = 256
_CERTAIN = 50.0  # a hazard above every exponential that 52 random bits can give
_BLOCK = np.dtype(
    [(name, np.uint32) for name in ("first_row", "first_column", "columns")]
    + [("pairs", np.int64)]
    + [(name, float) for name in ("hazard", "spacing", "bound", "none", "out", "into", "mutual")],
    align=True,
)


class Ensemble(NamedTuple):
    """Sample k depends on the key and on k alone. `rates[mutual, end, node]` is None for a model without weights."""

    key: Key
    links: float
    node: Ints  # in the order of their groups
    odds: Floats  # each node's out, in and mutual odds, relative to the largest in its group
    blocks: np.ndarray
    rates: Floats | None

    def batches(self, samples: range) -> Iterator[Batch]:
        size = batch_size(self.links)
        for first in range(0, len(samples), size):
            yield self.draw(samples[first : first + size])

    def draw(self, samples: range) -> Batch:
        room = int(self.links + 20 * self.links**0.5 + 200)  # for one network; Bernstein's bound puts more at 1e-40
        capacity = int(len(samples) * self.links + 20 * (len(samples) * self.links) ** 0.5 + 200)
        offsets = np.zeros(2 * len(samples) + 1, np.int64)
        source, target = np.empty((2, capacity), np.uint32)
        found = np.empty((3, room + _BUFFER + 1), np.uint64)
        _draw_links(self.key, samples.start, self.node, self.odds, self.blocks, found, offsets, source, target)
        batch = Batch(len(self.node), offsets, source[: offsets[-1]], target[: offsets[-1]], np.empty(0, np.float32))
        return self.weighed(batch, samples.start)

    def weighed(self, batch: Batch, first_sample: int) -> Batch:
        """With weights drawn on its links, as float32 so that stored and streamed samples measure the same."""
        if self.rates is None:
            return batch
        weight = np.empty(len(batch.source), np.float32)
        _draw_weights(self.key, first_sample, self.rates, batch.offsets, batch.source, batch.target, weight)
        return batch._replace(weight=weight)


def batch_size(links: float) -> int:
    return int(np.clip(_BATCH_LINKS // max(links, 1), 1, 4096))


def ensemble(fit: Multipliers, rates: Floats | None, key: Key) -> Ensemble:
    terms = fit.terms
    links = float(fit.degrees[0].sum() + fit.degrees[2:].sum())
    group = _groups(fit, links)
    node = np.argsort(group, kind="stable")
    sizes = np.bincount(group)
    starts = np.cumsum(sizes) - sizes
    log_odds = terms.log_odds[:, node]
    tops = Terms(np.maximum.reduceat(log_odds, starts, axis=1), terms.level[:, node[starts]]).of(slice(None))
    odds = np.exp(log_odds - np.repeat(tops.log_odds, sizes, axis=1))
    blocks = _blocks(state_probabilities(tops, tops)[0], starts, sizes)
    return Ensemble(key, links, node.astype(np.uint32), np.ascontiguousarray(odds.T), blocks, rates)


def _groups(fit: Multipliers, links: float) -> Ints:
    """The finest grid over the multipliers whose blocks still hold several links each."""
    first, node_class, _ = classes_of(fit.degrees)
    for width in 0.125 * 1.5 ** np.arange(9):
        _, group, sizes = classes_of(np.vstack([np.floor(fit.log_x[:, first] / width), fit.levels[:, first]]))
        if len(sizes) ** 2 <= links / 3:
            break
    return np.asarray(group[node_class])


def _blocks(probability: Floats, starts: Ints, sizes: Ints) -> np.ndarray:
    bound = np.minimum(probability[1:].sum(0), 1)
    bound[probability[0] == 0] = 1
    pairs = np.outer(sizes, sizes)
    row, column = np.nonzero(np.triu((bound > 0) & (pairs > np.eye(len(sizes)))))
    blocks = np.empty(len(row), _BLOCK)
    blocks["first_row"], blocks["first_column"], blocks["columns"] = starts[row], starts[column], sizes[column]
    blocks["pairs"], blocks["bound"] = pairs[row, column], bound[row, column]
    with np.errstate(divide="ignore"):
        blocks["hazard"] = np.minimum(-np.log1p(-blocks["bound"]), _CERTAIN)
    blocks["spacing"] = 1 / blocks["hazard"]
    for state, name in enumerate(("none", "out", "into", "mutual")):
        blocks[name] = probability[state, row, column]
    return blocks


@kernel
def _draw_links(
    key: Key,
    first_sample: int,
    node: Ints,
    odds: Floats,
    blocks: np.ndarray,
    found: Ints,
    offsets: Ints,
    source: Ints,
    target: Ints,
) -> None:
    waits, chances = np.empty(_BUFFER), np.empty(_BUFFER)
    one, half = np.uint64(1), np.uint64(32)
    for sample in range(len(offsets) // 2):
        sample_key = random_bits(key, first_sample + sample)
        wait_key, chance_key = random_bits(sample_key, 0), random_bits(sample_key, 1)
        fill_exponential(waits, 1, wait_key, 0)
        wait, drawn, used = waits[0], 1, np.uint64(_BUFFER)
        outs = ins = mutuals = np.uint64(0)
        for index in range(len(blocks)):
            block = blocks[index]
            pairs, hazard, spacing, bound = block.pairs, block.hazard, block.spacing, block.bound
            first_row, first_column, columns = block.first_row, block.first_column, block.columns
            none, out_odds, in_odds, mutual_odds = block.none, block.out, block.into, block.mutual
            row_share = 1 / columns
            cell = 0
            while wait * spacing < pairs - cell:
                if used == _BUFFER:
                    if max(outs, ins, mutuals) + _BUFFER >= found.shape[1]:
                        raise OverflowError("a sample has far more links than its model allows")
                    fill_exponential(waits, _BUFFER, wait_key, drawn)
                    fill_uniform(chances, _BUFFER, chance_key, drawn)
                    drawn, used = drawn + _BUFFER, np.uint64(0)
                cell += int(wait * spacing)
                row = int((cell + 0.5) * row_share)
                i, j = np.uint64(first_row + row), np.uint64(first_column + cell - row * columns)
                out = out_odds * odds[i, 0] * odds[j, 1]
                one_way = out + in_odds * odds[i, 1] * odds[j, 0]
                linked = one_way + mutual_odds * odds[i, 2] * odds[j, 2]
                mark = chances[used] * bound * (none + linked)
                is_pair = i < j  # a diagonal block holds each pair twice
                # Write to every list and keep it in one, since a branch here could not be predicted.
                found[0, outs] = found[1, ins] = found[2, mutuals] = i << half | j
                is_out, is_one_way = np.uint64((mark < out) & is_pair), np.uint64((mark < one_way) & is_pair)
                outs += is_out
                ins += is_one_way - is_out
                mutuals += np.uint64((mark < linked) & is_pair) - is_one_way
                wait, used, cell = waits[used], used + one, cell + 1
            wait = max(wait - (pairs - cell) * hazard, 0.0)  # what is left of an exponential is exponential

        start = np.uint64(offsets[2 * sample])
        middle = start + outs + ins
        if middle + mutuals + mutuals > len(source):
            raise OverflowError("the samples have far more links than their model allows")
        for k in range(outs):
            source[start + k], target[start + k] = node[found[0, k] >> half], node[np.uint32(found[0, k])]
        for k in range(ins):
            at = start + outs + k
            target[at], source[at] = node[found[1, k] >> half], node[np.uint32(found[1, k])]
        for k in range(mutuals):
            at = middle + k + k
            source[at] = target[at + one] = node[found[2, k] >> half]
            target[at] = source[at + one] = node[np.uint32(found[2, k])]
        offsets[2 * sample + 1], offsets[2 * sample + 2] = middle, middle + mutuals + mutuals


@kernel
def _draw_weights(
    key: Key, first_sample: int, rates: Floats, offsets: Ints, source: Ints, target: Ints, weight: Floats
) -> None:
    """Every link gets an exponential of its own, so the two weights of a mutual pair are independent (Eq. 36)."""
    amounts = np.empty(_BUFFER)
    for run in range(len(offsets) - 1):
        run_key = random_bits(random_bits(key, first_sample + run // 2), 2 + run % 2)
        out_rate, in_rate = rates[run % 2, 0], rates[run % 2, 1]
        for first in range(offsets[run], offsets[run + 1], _BUFFER):
            count = min(_BUFFER, offsets[run + 1] - first)
            fill_exponential(amounts, count, run_key, first - offsets[run])
            for k in range(count):
                link = np.uint64(first + k)
                weight[link] = amounts[k] / (out_rate[source[link]] + in_rate[target[link]])
