"""Every Lambda motif of a block of products: how many are significant in each year pair, and the best over all pairs.

A sample that is extreme for both links is extreme for the motif, so one popcount per 64 samples gives a lower bound
on its count. That rules out most motifs. The others have their remaining samples added chunk by chunk, and are
dropped once they pass the limit. A count only grows, so whatever is not dropped is exact.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from triads_cli.kernels.arrays import Bools, Floats, Ints, aligned_zeros
from triads_cli.kernels.assist.assist import (
    Motifs,
    countries_holding,
    empty_ratios,
    extreme_for_link,
    extreme_for_motif,
    fill_ratios,
    holder_bits,
    motif_ratios,
    observed_assist,
    ratio_scales,
)
from triads_cli.kernels.assist.draws import CHUNK, STRIP, ProductDraws, TechnologyDraws, padded
from triads_cli.kernels.intrinsics import lowest_bit, popcount
from triads_cli.kernels.jit import inlined, kernel
from triads_cli.kernels.lanes import add, filled_with, largest_lane, load, shared_count, store, zeros

ENOUGH_COUNTRIES = 3  # with fewer, one coincidence of rare activities outdoes every sample

# A candidate is one word: its count so far, its first technology and its second.
_COUNT, _FIRST, _INDEX = np.uint64(32), np.uint64(16), np.uint64(0xFFFF)


class YearPair(NamedTuple):
    """The observed matrices, and their ensembles."""

    held: Bools
    exported: Bools
    technologies: TechnologyDraws
    products: ProductDraws


class Ranking(NamedTuple):
    """Motifs with what ranks them, each summed over the year pairs."""

    first: Ints
    second: Ints
    product: Ints
    extreme: Ints
    extreme_first: Ints
    extreme_second: Ints
    backing: Ints  # countries that hold all three activities, up to ENOUGH_COUNTRIES a pair
    largest_null: Floats  # relative to the observed value
    observed: Floats


def best_of(rankings: Sequence[Ranking], top: int) -> Ranking:
    """Return the `top` motifs by mean p. Ties go by backing, by the distance from the largest null value, by codes."""
    both = Ranking._make(map(np.concatenate, zip(*rankings, strict=True)))
    order = np.lexsort((both.product, both.second, both.first, both.largest_null, -both.backing, both.extreme))[:top]
    return Ranking._make(column[order] for column in both)


def scan_block(pairs: Sequence[YearPair], products: range, samples: int, limit: int, top: int) -> tuple[Ints, Ranking]:
    """Return the number of motifs with at most `limit` extreme samples in each pair, and the `top` best motifs."""
    limit = min(limit, samples - 1)  # p = 1 is never significant, and `_screen` relies on that
    chosen = slice(products.start, products.stop)
    assists = np.stack([observed_assist(pair.held, pair.exported, chosen) for pair in pairs], axis=1)
    holders = holder_bits([pair.held for pair in pairs]), holder_bits([pair.exported for pair in pairs])
    (countries, count), chunks = pairs[0].held.shape, padded(samples, CHUNK) // CHUNK
    width = padded(count, STRIP)
    ratios, marks = empty_ratios((len(pairs), chunks), width), aligned_zeros((len(pairs), chunks, width), np.uint64)
    bounds, candidates = aligned_zeros((count, width), np.uint32), np.empty(count * count // 2 + 1, np.uint64)
    significant = np.zeros(len(pairs), np.int64)
    best: list[Ranking] = []
    bar = None
    for place, (product, assist) in enumerate(zip(products, assists, strict=True)):
        bounds[:] = 0
        for year, (pair, scale) in enumerate(zip(pairs, ratio_scales(assist, countries), strict=True)):
            _fill(pair.technologies, pair.products, place, scale, ratios[year], marks[year])
            alive = _screen(marks[year], scale, samples, limit, bounds, candidates)
            significant[year] += _narrow(ratios[year], marks[year], candidates[:alive], limit)
        found = _contenders(ratios, marks, bounds, candidates, bar, top)
        best.append(_described(found, product, ratios, marks, assist, holders, samples))
        if sum(len(ranking.extreme) for ranking in best) >= 1.25 * top:  # sorting for every product would cost more
            best = [best_of(best, top)]
            bar = int(best[0].extreme[-1])
    return significant, best_of(best, top)


def _contenders(ratios: Floats, marks: Ints, bounds: Ints, candidates: Ints, bar: int | None, top: int) -> Ints:
    """One product's `top` motifs and their ties, of those whose extreme samples in all year pairs do not pass `bar`."""
    ratios, marks = ratios.reshape(-1, *ratios.shape[2:]), marks.reshape(-1, marks.shape[2])
    if bar is None:  # any `top` motifs set one, and those with the lowest bounds a good one
        no_bar = len(marks) * CHUNK
        likely = _lowest(candidates[: _within(bounds, no_bar, candidates)], top)
        _narrow(ratios, marks, likely, no_bar)
        bar = _highest_count(likely)
    found = candidates[: _narrow(ratios, marks, candidates[: _within(bounds, bar, candidates)], bar)]
    # A loose bar can let millions through, and describing a motif costs more than counting it.
    return np.extract(found >> _COUNT <= _highest_count(_lowest(found, top)), found)


def _lowest(candidates: Ints, most: int) -> Ints:
    """In no order."""
    return np.partition(candidates, most)[:most] if len(candidates) > most else candidates


def _highest_count(candidates: Ints) -> int:
    return int(candidates.max(initial=0) >> _COUNT)


def _described(
    found: Ints, product: int, ratios: Floats, marks: Ints, assist: Floats, holders: tuple[Ints, Ints], samples: int
) -> Ranking:
    first, second = (found >> _FIRST & _INDEX).astype(np.int32), (found & _INDEX).astype(np.int32)
    links = np.where(assist > 0, np.bitwise_count(marks).sum(1, np.int64)[:, : assist.shape[1]], samples).sum(0)
    motifs, extreme = Motifs(first, second, np.full(len(found), product, np.int32)), (found >> _COUNT).astype(np.int64)
    largest, observed = np.zeros((2, len(found)))
    _add_sizes(ratios, assist, first, second, largest, observed)
    backing = np.minimum(countries_holding(*holders, motifs), ENOUGH_COUNTRIES * len(assist))
    return Ranking(*motifs, extreme, links[first], links[second], backing, largest, observed)


@kernel
def _add_sizes(ratios: Floats, assist: Floats, first: Ints, second: Ints, largest: Floats, observed: Floats) -> None:
    """Each year pair's largest ratio of a null value to the observed Lambda, taken as 1 where that is 0, and Lambda."""
    highest = np.empty(len(first), np.float32)
    for year in range(len(ratios)):
        highest[:] = 0
        for chunk in range(ratios.shape[1]):
            values = ratios[year, chunk]
            for motif in range(len(first)):
                ratio = largest_lane(motif_ratios(values, first[motif], second[motif]))
                highest[motif] = max(highest[motif], ratio)
        for motif in range(len(first)):
            value = assist[year, first[motif]] * assist[year, second[motif]]
            largest[motif] += highest[motif] if value > 0 else 1.0
            observed[motif] += value


@kernel
def _fill(
    technologies: TechnologyDraws, products: ProductDraws, product: int, scale: Floats, ratios: Floats, marks: Ints
) -> None:
    """`marks` gets a bit for each sample that is extreme for a link."""
    for chunk in range(len(ratios)):
        filled = ratios[chunk]
        fill_ratios(technologies, products, product, chunk, scale, filled, np.bool_(True))
        for technology in range(len(scale)):
            marks[chunk, technology] = extreme_for_link(filled, technology)


@kernel
def _screen(marks: Ints, scale: Floats, samples: int, limit: int, bounds: Ints, candidates: Ints) -> int:
    """Add one year pair's lower bounds to `bounds[first, second]`, and list the motifs that may be significant."""
    alive, width = 0, marks.shape[1]
    shared, floor = np.empty(64, np.uint64), np.empty(width, np.uint32)
    for technology in range(width):
        floor[technology] = 0 if scale[technology] > 0 else samples
    for start in range(0, width, 64):  # outermost, so that the marks of these 64 stay in the cache
        for first in range(min(start + 63, len(bounds))):
            counts = zeros(np.uint64, 8, 8)
            for chunk in range(len(marks) if scale[first] > 0 else 0):
                own = filled_with(marks[np.uint64(chunk), np.uint64(first)], 8, 8)
                counts = add(counts, shared_count(own, load(marks, chunk * width + start, 8, 8)))
            store(shared, 0, counts)
            left, least = np.uint64(0), floor[first]
            for lane in range(np.uint64(len(shared))):
                second = np.uint64(start) + lane
                bound = np.uint32(max(np.uint32(shared[lane]), max(least, floor[second])))
                bounds[np.uint64(first), second] += bound
                left |= np.uint64(bound <= limit) << lane
            left &= ~np.uint64(0) << np.uint64(max(first + 1 - start, 0))
            while left:
                found = lowest_bit(left)
                candidates[alive] = _candidate(shared[found], first, start + found)
                alive, left = alive + 1, left & (left - np.uint64(1))
    return alive


@inlined
def _candidate(count: int, first: int, second: int) -> np.uint64:
    return np.uint64(count) << _COUNT | np.uint64(first) << _FIRST | np.uint64(second)


@kernel
def _within(bounds: Ints, bar: int, candidates: Ints) -> int:
    alive = 0
    for first in range(len(bounds)):
        for second in range(first + 1, len(bounds)):
            bound = bounds[first, second]
            candidates[alive] = _candidate(bound, first, second)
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
