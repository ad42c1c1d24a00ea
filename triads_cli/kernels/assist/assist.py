"""The assist matrix B (Eq. 3) and its Lambda motifs (Eq. 4), observed and against their null ensembles.

The null values of one product are held as ratios to the observed ones, 64 samples to a chunk. A sample is extreme
for a link if its ratio is 1 or more, and for a motif if the product of the two ratios is. Only the countries that
hold the product are visited, so the cost is O(samples x technologies x links of the product layer / 16).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from triads_cli.kernels.arrays import Array, Bools, Floats, Ints, aligned_zeros
from triads_cli.kernels.assist.draws import (
    CHUNK,
    STRIP,
    ProductDraws,
    TechnologyDraws,
    padded,
    product_draws,
    sum_bit_rows,
    technology_draws,
)
from triads_cli.kernels.intrinsics import lowest_bit, popcount, prefetch
from triads_cli.kernels.jit import inlined, kernel
from triads_cli.kernels.lanes import Lanes, at_least, load_spaced, multiply, store, transposed

SIDE = 16  # of a tile of samples and technologies: the lanes of a vector
_ONE = np.uint64(1)


class Motifs(NamedTuple):
    """Triples of two technologies and a product, as int32 indices."""

    first: Ints
    second: Ints
    product: Ints


def observed_assist(technologies: Bools, products: Bools, chosen: slice = slice(None)) -> Floats:
    """Return `B[product, technology]` for the chosen products, from two country x activity matrices."""
    shares = np.ascontiguousarray((products[:, chosen] / np.maximum(products.sum(1), 1)[:, None]).T)
    assist = np.zeros((len(shares), technologies.shape[1]))
    _add_walks(np.ascontiguousarray(technologies, float), shares, assist)
    assist /= np.maximum(technologies.sum(0), 1)
    return assist


def holder_bits(matrices: Sequence[Bools]) -> Ints:
    """Return `bits[activity, word]`, with a bit for each country that holds it in each of these years."""
    packed = np.packbits(np.concatenate(matrices).T, axis=1)
    return np.ascontiguousarray(np.pad(packed, ((0, 0), (0, -packed.shape[1] % 8)))).view(np.uint64)


@kernel
def countries_holding(technologies: Ints, products: Ints, motifs: Motifs) -> Ints:
    """Count the countries that hold all three activities of each motif, summed over the years of the `holder_bits`."""
    shared = np.zeros(len(motifs.product), np.int64)
    for motif in range(len(shared)):
        first, second, product = motifs.first[motif], motifs.second[motif], motifs.product[motif]
        for word in range(products.shape[1]):
            shared[motif] += popcount(technologies[first, word] & technologies[second, word] & products[product, word])
    return shared


def ratio_scales(assist: Floats, countries: int) -> Floats:
    """Return what turns a null value into its ratio, or 0 where nothing was observed and every sample is extreme.

    The ratios are raised by the most that rounding can take from a float32 sum over the countries, so that a tie
    always counts as extreme.
    """
    scales = np.zeros((len(assist), padded(assist.shape[1], STRIP)), np.float32)
    np.divide(1 + (countries + 8) * 2.0**-24, assist, out=scales[:, : assist.shape[1]], where=assist > 0)
    return scales


def empty_ratios(chunks: tuple[int, ...], width: int) -> Floats:
    """Make room for ratios. A chunk is `[sample // 16, technology, sample % 16]`, the order of writing."""
    return aligned_zeros((*chunks, CHUNK // SIDE, width, SIDE), np.float32)


def count_extremes(
    assist: Floats, technology_bits: Ints, product_bits: Ints, samples: int, motifs: Motifs
) -> tuple[Ints, Ints]:
    """Count, for one year pair, the samples that reach the observed `links[product, technology]` and motifs.

    The motifs must be sorted by product.
    """
    technologies, products = technology_draws(technology_bits), product_draws(product_bits, range(len(assist)))
    scales = ratio_scales(assist, product_bits.shape[1])
    links, triples = np.zeros(scales.shape, np.int32), np.zeros(len(motifs.product), np.int32)
    starts = np.searchsorted(motifs.product, np.arange(len(assist) + 1))
    _count(technologies, products, scales, empty_ratios((), scales.shape[1]), motifs, starts, links, triples)
    is_void = assist == 0
    triples[is_void[motifs.product, motifs.first] | is_void[motifs.product, motifs.second]] = samples
    return np.where(is_void, np.int32(samples), links[:, : assist.shape[1]]), triples


@kernel
def fill_ratios(
    technologies: TechnologyDraws,
    products: ProductDraws,
    product: int,
    chunk: int,
    scale: Floats,
    ratios: Floats,
    is_cold: np.bool_,
) -> None:
    """Compute one product's ratios in one chunk. Arrays that are cold are fetched ahead, while the sums are made."""
    bits, inverse_ubiquity = technologies
    _, countries, words = bits.shape
    share = countries * STRIP // 64
    rows, weights = np.empty(SIDE * countries, np.int64), np.empty(SIDE * countries, np.float32)
    starts, sums = np.zeros(SIDE + 1, np.int64), np.empty(SIDE * STRIP + SIDE, np.float32)
    sums = sums[-sums.ctypes.data % 64 // 4 :]  # from the start of a cache line
    for first in range(chunk * CHUNK, (chunk + 1) * CHUNK, SIDE):
        _list_terms(products.holders, products.inverse_diversification, product, first, words, rows, weights, starts)
        for strip in range(len(inverse_ubiquity)):
            factors, to = (strip * len(bits) + first) * STRIP, first % CHUNK * len(scale) + strip * STRIP * SIDE
            for row in range(SIDE):
                if is_cold:
                    _prefetch_run(ratios, to + row * STRIP, STRIP)
                    _prefetch_run(inverse_ubiquity, factors + row * STRIP, STRIP)
                    _prefetch_run(bits, (first + SIDE) * countries * words + (strip * SIDE + row) * share, share)
                terms = range(starts[row], starts[row + 1])
                sum_bit_rows(bits, strip * STRIP // 64, rows, weights, terms, sums, row * STRIP)
            for tile in range(0, STRIP, SIDE):
                values = load_spaced(sums, tile, SIDE, SIDE, STRIP)
                values = multiply(values, load_spaced(inverse_ubiquity, factors + tile, SIDE, SIDE, STRIP))
                values = multiply(values, load_spaced(scale, strip * STRIP + tile, SIDE, SIDE, 0))
                store(ratios, to + tile * SIDE, transposed(values))


@inlined
def _list_terms(
    holders: Ints, inverse: Floats, product: int, first: int, words: int, rows: Ints, weights: Floats, starts: Ints
) -> None:
    """For 16 samples, the countries that hold the product: where their technologies' bits begin, and 1 / k_c."""
    terms = np.uint64(0)
    for sample in range(first, first + SIDE):
        for word in range(holders.shape[2]):
            left = holders[product, sample, word]
            while left:
                country = 64 * word + lowest_bit(left)
                rows[terms] = (sample * inverse.shape[1] + country) * words
                weights[terms] = inverse[np.uint64(sample), np.uint64(country)]
                terms, left = terms + _ONE, left & (left - _ONE)
        starts[sample - first + 1] = terms


@inlined
def _link_ratios(ratios: Floats, technology: int) -> Lanes:
    return load_spaced(ratios, np.int64(technology) * SIDE, 4, SIDE, ratios.shape[1] * SIDE)


@inlined
def motif_ratios(ratios: Floats, first: int, second: int) -> Lanes:
    """Return a motif's null values in the 64 samples of a chunk, as ratios to the observed one."""
    return multiply(_link_ratios(ratios, first), _link_ratios(ratios, second))


@inlined
def extreme_for_link(ratios: Floats, technology: int) -> np.uint64:
    """Return a bit for each sample of the chunk that reaches the link's observed value."""
    return np.uint64(at_least(_link_ratios(ratios, technology), 1))


@inlined
def extreme_for_motif(ratios: Floats, first: int, second: int) -> np.uint64:
    """Return a bit for each sample of the chunk that reaches the motif's observed value."""
    return np.uint64(at_least(motif_ratios(ratios, first, second), 1))


@kernel
def _count(
    technologies: TechnologyDraws,
    products: ProductDraws,
    scales: Floats,
    ratios: Floats,
    motifs: Motifs,
    starts: Ints,
    links: Ints,
    triples: Ints,
) -> None:
    for chunk in range(len(technologies.bits) // CHUNK):  # outermost, so that its samples stay in the cache
        for product in range(len(scales)):
            fill_ratios(technologies, products, product, chunk, scales[product], ratios, np.bool_(False))
            for technology in range(ratios.shape[1]):
                links[product, technology] += popcount(extreme_for_link(ratios, technology))
            for motif in range(starts[product], starts[product + 1]):
                triples[motif] += popcount(extreme_for_motif(ratios, motifs.first[motif], motifs.second[motif]))


@kernel
def _add_walks(technologies: Floats, shares: Floats, assist: Floats) -> None:
    """A matrix product in a fixed order: BLAS would let the last bits depend on the shape of the block."""
    for product in range(len(shares)):
        for country in range(len(technologies)):
            share = shares[product, country]
            if share > 0:
                for technology in range(technologies.shape[1]):
                    assist[product, technology] += share * technologies[country, technology]


@inlined
def _prefetch_run(values: Array, start: int, count: int) -> None:
    for offset in range(0, count, 64 // values.itemsize):
        prefetch(values, start + offset)
