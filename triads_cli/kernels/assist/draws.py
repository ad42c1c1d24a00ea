"""The samples of a country x activity matrix as bits, laid out for the assist kernels."""

from typing import NamedTuple

import numpy as np

from triads_cli.kernels.arrays import Floats, Ints, aligned_zeros
from triads_cli.kernels.intrinsics import popcount
from triads_cli.kernels.jit import inlined, kernel
from triads_cli.kernels.lanes import add_where_set, store, zeros

CHUNK = 64  # samples, so that one word can mark the extreme ones
STRIP = 128  # columns summed at once: eight vectors, which hides the latency of an addition
_ONE = np.uint64(1)


class TechnologyDraws(NamedTuple):
    """A technology layer's ensemble, padded with empty samples to whole chunks."""

    bits: Ints  # [sample, country, word]
    inverse_ubiquity: Floats  # [strip, sample, technology within the strip]


class ProductDraws(NamedTuple):
    """A product layer's ensemble, for a block of its products."""

    holders: Ints  # [product, sample, word of countries]
    inverse_diversification: Floats  # [sample, country]


def padded(count: int, unit: int) -> int:
    """Round a count up to a multiple of the unit."""
    return -(-count // unit) * unit


def empty_draws(samples: int, countries: int, activities: int) -> Ints:
    """Make room for an ensemble as `bits[sample, country, word]`. Activity a is bit a % 64 of word a // 64."""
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
    """Prepare the sampled bits of a technology layer for the assist kernels."""
    inverse = aligned_zeros((bits.shape[2] * 64 // STRIP, len(bits), STRIP), np.float32)
    _invert_ubiquities(bits, inverse)
    return TechnologyDraws(bits, inverse)


def product_draws(bits: Ints, products: range) -> ProductDraws:
    """Prepare the sampled bits of a product layer for the assist kernels, for these products."""
    inverse = np.empty(bits.shape[:2], np.float32)
    holders = np.empty((len(products), len(bits), padded(bits.shape[1], 64) // 64), np.uint64)
    _invert_diversifications(bits, inverse)
    _list_holders(bits, products.start, holders)
    return ProductDraws(holders, inverse)


@inlined
def sum_bit_rows(bits: Ints, first: int, rows: Ints, weights: Floats, terms: range, sums: Floats, to: int) -> None:
    """Set `sums.flat[to + k]`, for k below STRIP, to the sum of the weights of those terms whose row has bit k set.

    The row of term n begins at `bits.flat[first + rows[n]]`. Terms are added in order, on every processor.
    """
    totals = zeros(np.float32, 8, 16)
    for term in range(np.uint64(terms.start), np.uint64(terms.stop)):
        totals = add_where_set(totals, bits, first + rows[term], weights[term])
    store(sums, to, totals)


@kernel
def _invert_ubiquities(bits: Ints, inverse: Floats) -> None:
    samples, countries, words = bits.shape
    rows, ones = np.empty(countries, np.int64), np.empty(countries, np.float32)
    for country in range(countries):
        rows[country], ones[country] = country * words, 1
    for strip in range(len(inverse)):
        for sample in range(samples):
            first = sample * countries * words + strip * STRIP // 64
            sum_bit_rows(bits, first, rows, ones, range(countries), inverse, (strip * samples + sample) * STRIP)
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
def _list_holders(bits: Ints, start: int, holders: Ints) -> None:
    """Transposes the bits, 64 products and 64 countries at a time."""
    stop, square = start + len(holders), np.empty(64, np.uint64)
    for word in range(start // 64, (stop + 63) // 64):
        for sample in range(len(bits)):
            for group in range(holders.shape[2]):
                square[:] = 0
                for country in range(64 * group, min(64 * group + 64, bits.shape[1])):
                    basket, shift = bits[sample, country, word], np.uint64(country % 64)
                    for lane in range(len(square)):
                        square[lane] |= (basket >> np.uint64(lane) & _ONE) << shift
                for product in range(max(64 * word, start), min(64 * word + 64, stop)):
                    holders[product - start, sample, group] = square[product % 64]
