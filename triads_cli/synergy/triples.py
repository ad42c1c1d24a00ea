"""The regions that a user names, and the triples that a report lists: a random draw, and all of each region's."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from triads_cli.data.arrays import Ints
from triads_cli.errors import InputError
from triads_cli.kernels.assist.assist import Motifs
from triads_cli.nulls.keys import stream
from triads_cli.text import listing

RANDOM, ALL = "random", "all"  # the regions that are always there


class Region(NamedTuple):
    """A named block of technologies and products, as their columns."""

    name: str
    technologies: Ints
    products: Ints


class Listed(NamedTuple):
    """Triples, region after region, with the number of each region's."""

    sizes: dict[str, int]
    motifs: Motifs

    @property
    def region(self) -> Ints:
        """Each triple's place in `sizes`."""
        return np.repeat(np.arange(len(self.sizes), dtype=np.int32), list(self.sizes.values()))


def triple_count(technologies: int, products: int) -> int:
    """Count the ways to choose two technologies and a product."""
    return technologies * (technologies - 1) // 2 * products


def shortened(pattern: str, digits: int | None) -> str:
    """Cut a pattern as the codes were cut, so that it names the coarser code that now holds its activities."""
    return pattern[:digits] if digits and len(pattern.removesuffix("*")) > digits else pattern


def matching(patterns: Sequence[str], codes: Sequence[str], digits: int | None, region: str, kind: str) -> Ints:
    """Find the codes that a region names. A pattern that ends in `*` stands for every code that starts so."""
    chosen: set[int] = set()
    for pattern in patterns:
        cut = shortened(pattern, digits)
        found = [k for k, code in enumerate(codes) if (code.startswith(cut[:-1]) if cut.endswith("*") else code == cut)]
        if not found:
            raise InputError(
                f"The region {region!r} names {pattern!r}, which matches no {kind}. The codes are {listing(codes)}. "
                "Correct it, or end it with * for every code that starts so."
            )
        chosen.update(found)
    return np.array(sorted(chosen))


def listed_sizes(regions: Sequence[Region], technologies: int, products: int, at_random: int) -> dict[str, int]:
    """Count the triples that `list_triples` would give for each region."""
    sizes = {region.name: triple_count(len(region.technologies), len(region.products)) for region in regions}
    return {RANDOM: min(at_random, triple_count(technologies, products)), **sizes}


def list_triples(regions: Sequence[Region], technologies: int, products: int, at_random: int, seed: int) -> Listed:
    """Draw `at_random` of all triples, and add all those of each region, in the order of their codes."""
    sizes = listed_sizes(regions, technologies, products, at_random)
    everything = Region(RANDOM, np.arange(technologies), np.arange(products))
    triples = [_triples(region, sizes[region.name], seed) for region in (everything, *regions)]
    return Listed(sizes, Motifs(*np.concatenate(triples, axis=1)))


def _triples(region: Region, wanted: int, seed: int) -> Ints:
    count, total = len(region.technologies), triple_count(len(region.technologies), len(region.products))
    numbers = np.arange(wanted)
    if wanted < total:
        generator = np.random.Generator(np.random.PCG64(int(stream(seed, "motifs"))))
        numbers = np.sort(generator.choice(total, wanted, replace=False))
    pair, product = np.divmod(numbers, len(region.products))
    ends = np.cumsum(np.arange(count - 1, 0, -1))  # of the pairs that start with each technology
    first = np.searchsorted(ends, pair, side="right")
    second = count - (ends[first] - pair)
    return np.array([region.technologies[first], region.technologies[second], region.products[product]], np.int32)
