"""Every Lambda motif of a block of products: how many are significant in each year pair, and the best over all pairs.

A sample that is extreme for both links is extreme for the motif, so one popcount per 64 samples gives a lower bound
on its count. That rules out most motifs. The others have their remaining samples added chunk by chunk, and are
dropped once they pass the limit. A count only grows, so whatever is not dropped is exact.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from triads_cli.arrays import Floats, Ints
from triads_cli.jit import kernel
from triads_cli.measures.assist import (
    CHUNK,
    ProductDraws,
    TechnologyDraws,
    aligned_zeros,
    extreme_for_link,
    extreme_for_motif,
    fill_ratios,
    ratio_scales,
)
from triads_cli.measures.tiles import popcount

GROUP = 4  # products that share one pass over the technologies' samples

# A candidate is one word: its count so far, its first technology and its second.
_COUNT, _FIRST, _INDEX = np.uint64(32), np.uint64(16), np.uint64(0xFFFF)


class YearPair(NamedTuple):
    technologies: TechnologyDraws
    products: ProductDraws
    assist: Floats  # [product of the block, technology]


class Ranking(NamedTuple):
    """Motifs with their extreme samples, those of their two links, and their Lambda, each summed over the pairs."""

    first: Ints
    second: Ints
    product: Ints
    extreme: Ints
    extreme_first: Ints
    extreme_second: Ints
    observed: Floats


def best_of(rankings: Sequence[Ranking], top: int) -> Ranking:
    """By mean p. Ties go to the smaller p of the weaker link, then the larger Lambda, then the earlier codes."""
    both = Ranking(*map(np.concatenate, zip(*rankings, strict=True)))
    weaker = np.maximum(both.extreme_first, both.extreme_second)
    order = np.lexsort((both.product, both.second, both.first, -both.observed, weaker, both.extreme))[:top]
    return Ranking(*(column[order] for column in both))


def scan_block(pairs: Sequence[YearPair], products: range, samples: int, limit: int, top: int) -> tuple[Ints, Ranking]:
    """The motifs with at most `limit` extreme samples in each pair, and the `top` best. The products share a word."""
    scales = np.stack([ratio_scales(pair.assist, pair.technologies.bits.shape[1]) for pair in pairs], axis=1)
    assist = np.stack([pair.assist for pair in pairs], axis=1)
    count, chunks = assist.shape[2], len(pairs[0].technologies.bits) // CHUNK
    ratios = aligned_zeros((min(GROUP, len(products)), len(pairs), chunks, scales.shape[2], CHUNK), np.float32)
    marks = aligned_zeros(ratios.shape[:-1], np.uint64)
    bounds = aligned_zeros((len(ratios), count, scales.shape[2]), np.uint32)
    candidates = np.empty(count * count // 2 + 1, np.uint64)
    significant = np.zeros(len(pairs), np.int64)
    best: list[Ranking] = []
    for start in range(0, len(products), GROUP):
        group, members = products[start : start + GROUP], slice(start, start + GROUP)
        bounds[:] = 0
        for year, (technologies, exports, _) in enumerate(pairs):
            scale = np.ascontiguousarray(scales[members, year])
            _fill_group(technologies, exports, group.start % 64, scale, year, ratios, marks)
            for k in range(len(group)):
                alive = _screen(marks[k, year], scale[k], samples, limit, bounds[k], candidates)
                significant[year] += _narrow(ratios[k, year], marks[k, year], candidates[:alive], limit)
        for k, product in enumerate(group):
            bar = best[0].extreme[-1] if best and len(best[0].extreme) == top else None
            found = _contenders(ratios[k], marks[k], bounds[k], candidates, bar, top)
            best = [best_of([*best, _described(found, product, marks[k], assist[start + k], samples)], top)]
    return significant, best[0]


def _contenders(ratios: Floats, marks: Ints, bounds: Ints, candidates: Ints, bar: int | None, top: int) -> Ints:
    """One product's motifs whose extreme samples in all year pairs together do not pass `bar`."""
    ratios, marks = ratios.reshape(-1, *ratios.shape[2:]), marks.reshape(-1, marks.shape[2])
    if bar is None:  # any `top` motifs set one, and those with the lowest bounds a good one
        no_bar = len(marks) * CHUNK
        likely = np.sort(candidates[: _within(bounds, no_bar, candidates)])[:top]
        _narrow(ratios, marks, likely, no_bar)
        bar = int(likely.max() >> _COUNT)
    return candidates[: _narrow(ratios, marks, candidates[: _within(bounds, bar, candidates)], bar)]


def _described(found: Ints, product: int, marks: Ints, assist: Floats, samples: int) -> Ranking:
    first, second, extreme = (
        part.astype(np.int64) for part in (found >> _FIRST & _INDEX, found & _INDEX, found >> _COUNT)
    )
    links = np.where(assist > 0, np.bitwise_count(marks).sum(1, np.int64)[:, : assist.shape[1]], samples).sum(0)
    observed = np.zeros(len(found))
    for year in assist:
        observed += year[first] * year[second]
    return Ranking(first, second, np.full(len(found), product), extreme, links[first], links[second], observed)


@kernel
def _fill_group(
    technologies: TechnologyDraws,
    products: ProductDraws,
    first: int,
    scales: Floats,
    year: int,
    ratios: Floats,
    marks: Ints,
) -> None:
    """`marks` gets a bit for each sample that is extreme for a link."""
    for chunk in range(ratios.shape[2]):
        for k in range(len(scales)):
            filled = ratios[k, year, chunk]
            fill_ratios(technologies, products, first + k, chunk, scales[k], filled)
            for technology in range(len(filled)):
                marks[k, year, chunk, technology] = extreme_for_link(filled, technology)


@kernel
def _screen(marks: Ints, scale: Floats, samples: int, limit: int, bounds: Ints, candidates: Ints) -> int:
    """Add one year pair's lower bounds to `bounds[first, second]`, and list the motifs that may be significant."""
    alive = np.uint64(0)
    width = np.uint64(marks.shape[1])
    shared = np.empty(width, np.uint64)
    floor = np.empty(width, np.uint64)
    for t in range(width):
        floor[t] = 0 if scale[t] > 0 else samples
    for first in range(len(bounds)):
        start = np.uint64(first // 64 * 64)
        for second in range(start, width):
            shared[second] = max(floor[first], floor[second])
        if scale[first] > 0:
            for chunk in range(len(marks)):
                own = marks[chunk, first]
                for second in range(start, width):
                    shared[second] += np.uint64(popcount(own & marks[chunk, second]))
            for second in range(np.uint64(first + 1), np.uint64(len(bounds))):
                candidates[alive] = shared[second] << _COUNT | np.uint64(first) << _FIRST | second
                alive += np.uint64(shared[second] <= np.uint64(limit))
        for second in range(start, width):
            bounds[first, second] += np.uint32(shared[second])
    return int(alive)


@kernel
def _within(bounds: Ints, bar: int, candidates: Ints) -> int:
    alive = 0
    for first in range(len(bounds)):
        for second in range(first + 1, len(bounds)):
            bound = bounds[first, second]
            candidates[alive] = np.uint64(bound) << _COUNT | np.uint64(first) << _FIRST | np.uint64(second)
            alive += bound <= bar
    return alive


@kernel
def _narrow(ratios: Floats, marks: Ints, candidates: Ints, limit: int) -> int:
    """Turn bounds into exact counts, and move the candidates that stay within `limit` to the front."""
    alive, too_many = np.uint64(len(candidates)), np.uint64(limit + 1) << _COUNT
    for chunk in range(len(ratios)):
        values, marked, kept = ratios[chunk], marks[chunk], np.uint64(0)
        for index in range(alive):
            candidate = candidates[index]
            first, second = candidate >> _FIRST & _INDEX, candidate & _INDEX
            uncounted = extreme_for_motif(values, first, second) & ~(marked[first] & marked[second])
            candidate += np.uint64(popcount(uncounted)) << _COUNT
            candidates[kept] = candidate  # kept or not, since a branch here could not be predicted
            kept += np.uint64(candidate < too_many)
        alive = kept
    return int(alive)
