"""The assist matrix B (Eq. 3) and its Lambda motifs (Eq. 4), observed and against their null ensembles.

The null values of one product are held as ratios to the observed ones, 64 samples to a chunk. A sample is extreme
for a link if its ratio is 1 or more, and for a motif if the product of the two ratios is. Only the countries that
hold the product are visited, so the cost is O(samples x technologies x links of the product layer / 16).
"""

from typing import NamedTuple

import numpy as np

from triads_cli.arrays import Array, Bools, Floats, Ints
from triads_cli.jit import inlined, kernel
from triads_cli.measures.tiles import (
    SIDE,
    STRIP,
    lowest_bit,
    popcount,
    products_reach_one,
    reach_one,
    sum_bit_rows,
    transpose_scaled,
)

CHUNK = 64
_ONE = np.uint64(1)


class TechnologyDraws(NamedTuple):
    """A technology layer's ensemble, padded with empty samples to whole chunks."""

    bits: Ints  # [sample, country, word]
    inverse_ubiquity: Floats  # [strip, sample, technology within the strip]


class ProductDraws(NamedTuple):
    """The same for a product layer, and for the 64 products of one word."""

    holders: Ints  # [sample, word of countries, product]
    inverse_diversification: Floats  # [sample, country]


class Motifs(NamedTuple):
    """Triples as indices, sorted by product."""

    first: Ints
    second: Ints
    product: Ints


def padded(count: int, unit: int) -> int:
    return -(-count // unit) * unit


def aligned_zeros(shape: tuple[int, ...], dtype: type[np.generic]) -> Array:
    """Starting on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    spare = np.zeros(size + 64, np.uint8)
    return spare[-spare.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


def empty_draws(samples: int, countries: int, activities: int) -> Ints:
    """Room for an ensemble as `bits[sample, country, word]`, in which activity a is bit a % 64 of word a // 64."""
    return np.zeros((padded(samples, CHUNK), countries, padded(activities, STRIP) // 64), np.uint64)


@kernel
def set_links(bits: Ints, offsets: Ints, source: Ints, target: Ints, place: Ints) -> None:
    """Enter a batch of networks, whose nodes are the countries and activities `place[node]`."""
    for sample in range(len(offsets) // 2):
        matrix = bits[sample]
        for link in range(np.uint64(offsets[2 * sample]), np.uint64(offsets[2 * sample + 2])):
            activity = place[target[link]]
            matrix[place[source[link]], activity >> np.uint64(6)] |= _ONE << (activity & np.uint64(63))


def technology_draws(bits: Ints) -> TechnologyDraws:
    inverse = aligned_zeros((bits.shape[2] * 64 // STRIP, len(bits), STRIP), np.float32)
    _invert_ubiquities(bits, inverse)
    return TechnologyDraws(bits, inverse)


def inverse_diversification(bits: Ints) -> Floats:
    inverse = np.empty(bits.shape[:2], np.float32)
    _invert_diversifications(bits, inverse)
    return inverse


def product_draws(bits: Ints, inverse: Floats, word: int) -> ProductDraws:
    holders = np.zeros((len(bits), padded(bits.shape[1], 64) // 64, 64), np.uint64)
    _list_holders(bits, word, holders)
    return ProductDraws(holders, inverse)


def observed_assist(technologies: Bools, products: Bools, chosen: slice = slice(None)) -> Floats:
    """`B[product, technology]` for the chosen products, from two country x activity matrices."""
    shares = np.ascontiguousarray((products[:, chosen] / np.maximum(products.sum(1), 1)[:, None]).T)
    assist = np.zeros((len(shares), technologies.shape[1]))
    _add_walks(np.ascontiguousarray(technologies, float), shares, assist)
    assist /= np.maximum(technologies.sum(0), 1)
    return assist


def countries_holding(technologies: Bools, products: Bools, motifs: Motifs) -> Ints:
    """How many countries hold all three activities of each motif."""
    holders, exporters = (np.packbits(matrix, axis=0) for matrix in (technologies, products))
    shared = np.zeros(len(motifs.product), np.int64)
    for held, exported in zip(holders, exporters, strict=True):
        shared += np.bitwise_count(held[motifs.first] & held[motifs.second] & exported[motifs.product])
    return shared


def ratio_scales(assist: Floats, countries: int) -> Floats:
    """What turns a null value into its ratio, or 0 where nothing was observed and every sample is extreme.

    The ratios are raised by the most that rounding can take from a float32 sum over the countries, so that a tie
    always counts as extreme.
    """
    scales = np.zeros((len(assist), padded(assist.shape[1], STRIP)), np.float32)
    np.divide(1 + (countries + 8) * 2.0**-24, assist, out=scales[:, : assist.shape[1]], where=assist > 0)
    return scales


def count_extremes(
    assist: Floats, technology_bits: Ints, product_bits: Ints, samples: int, motifs: Motifs
) -> tuple[Ints, Ints]:
    """For one year pair: the samples that reach the observed value, for `links[product, technology]` and motifs."""
    technologies, inverse = technology_draws(technology_bits), inverse_diversification(product_bits)
    scales = ratio_scales(assist, product_bits.shape[1])
    ratios = aligned_zeros((scales.shape[1], CHUNK), np.float32)
    links, triples = np.zeros(scales.shape, np.int32), np.zeros(len(motifs.product), np.int32)
    starts = np.searchsorted(motifs.product, np.arange(len(assist) + 1))
    first, second = motifs.first.astype(np.uint32), motifs.second.astype(np.uint32)
    for word, product in enumerate(range(0, len(assist), 64)):
        products, block = product_draws(product_bits, inverse, word), slice(product, product + 64)
        _count(technologies, products, scales[block], ratios, first, second, starts[product:], links[block], triples)
    is_void = assist == 0
    triples[is_void[motifs.product, first] | is_void[motifs.product, second]] = samples
    return np.where(is_void, np.int32(samples), links[:, : assist.shape[1]]), triples


@kernel
def fill_ratios(
    technologies: TechnologyDraws, products: ProductDraws, product: int, chunk: int, scale: Floats, ratios: Floats
) -> None:
    """`ratios[technology, sample]` for one chunk and one of the 64 products."""
    bits, inverse_ubiquity = technologies
    holders, inverse = products
    _, countries, words = bits.shape
    rows, weights = np.empty(SIDE * countries, np.int64), np.empty(SIDE * countries, np.float32)
    starts, sums = np.zeros(SIDE + 1, np.int64), np.empty(SIDE * STRIP + SIDE, np.float32)
    sums = sums[-sums.ctypes.data % 64 // 4 :]
    for first in range(chunk * CHUNK, (chunk + 1) * CHUNK, SIDE):
        terms = np.uint64(0)
        for sample in range(first, first + SIDE):
            for word in range(holders.shape[1]):
                left = holders[sample, word, product]
                while left:
                    country = np.uint64(64 * word + lowest_bit(left))
                    rows[terms] = (sample * countries + np.int64(country)) * words
                    weights[terms] = inverse[np.uint64(sample), country]
                    terms, left = terms + _ONE, left & (left - _ONE)
            starts[sample - first + 1] = terms
        for strip in range(len(inverse_ubiquity)):
            for row in range(SIDE):
                sum_bit_rows(bits, strip * STRIP // 64, rows, weights, starts[row], starts[row + 1], sums, row * STRIP)
            factors = (strip * len(bits) + first) * STRIP
            for tile in range(0, STRIP, SIDE):
                column = strip * STRIP + tile
                to = column * CHUNK + first % CHUNK
                transpose_scaled(sums, tile, inverse_ubiquity, factors + tile, scale, column, ratios, to)


@inlined
def extreme_for_link(ratios: Floats, technology: int) -> np.uint64:
    """A bit for each sample of the chunk."""
    return np.uint64(reach_one(ratios, np.int64(technology) * CHUNK))


@inlined
def extreme_for_motif(ratios: Floats, first: int, second: int) -> np.uint64:
    return np.uint64(products_reach_one(ratios, np.int64(first) * CHUNK, np.int64(second) * CHUNK))


@kernel
def _count(
    technologies: TechnologyDraws,
    products: ProductDraws,
    scales: Floats,
    ratios: Floats,
    first: Ints,
    second: Ints,
    starts: Ints,
    links: Ints,
    triples: Ints,
) -> None:
    for chunk in range(len(technologies.bits) // CHUNK):  # outermost, so that its samples stay in the cache
        for product in range(len(scales)):
            fill_ratios(technologies, products, product, chunk, scales[product], ratios)
            for technology in range(len(ratios)):
                links[product, technology] += popcount(extreme_for_link(ratios, technology))
            for motif in range(starts[product], starts[product + 1]):
                triples[motif] += popcount(extreme_for_motif(ratios, first[motif], second[motif]))


@kernel
def _add_walks(technologies: Floats, shares: Floats, assist: Floats) -> None:
    """A matrix product in a fixed order: BLAS would let the last bits depend on the shape of the block."""
    for product in range(len(shares)):
        for country in range(len(technologies)):
            share = shares[product, country]
            if share > 0:
                for technology in range(technologies.shape[1]):
                    assist[product, technology] += share * technologies[country, technology]


@kernel
def _invert_ubiquities(bits: Ints, inverse: Floats) -> None:
    samples, countries, words = bits.shape
    rows, ones = np.empty(countries, np.int64), np.empty(countries, np.float32)
    for country in range(countries):
        rows[country], ones[country] = country * words, 1
    for strip in range(len(inverse)):
        for sample in range(samples):
            first = sample * countries * words + strip * STRIP // 64
            sum_bit_rows(bits, first, rows, ones, 0, countries, inverse, (strip * samples + sample) * STRIP)
            for column in range(STRIP):
                inverse[strip, sample, column] = np.float32(1) / max(inverse[strip, sample, column], np.float32(1))


@kernel
def _invert_diversifications(bits: Ints, inverse: Floats) -> None:
    for sample in range(len(bits)):
        for country in range(bits.shape[1]):
            held = 0
            for word in range(bits.shape[2]):
                held += popcount(bits[sample, country, word])
            inverse[sample, country] = 1 / max(held, 1)


@kernel
def _list_holders(bits: Ints, word: int, holders: Ints) -> None:
    for sample in range(len(bits)):
        for country in range(bits.shape[1]):
            basket, group, shift = bits[sample, country, word], country // 64, np.uint64(country % 64)
            for product in range(holders.shape[2]):
                holders[sample, group, product] |= (basket >> np.uint64(product) & _ONE) << shift
