"""Which motifs a report tests: a random draw, and every motif of each region."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from triads_cli.data.arrays import Ints
from triads_cli.errors import InputError
from triads_cli.kernels.assist.assist import Motifs
from triads_cli.nulls.keys import stream
from triads_cli.pipeline import columns
from triads_cli.pipeline.synergy.settings import SynergySettings
from triads_cli.report.synergy.schemas import RANDOM
from triads_cli.text import listing


class Block(NamedTuple):
    """`motifs` of the motifs that these technologies and products make; drawn at random if that is not all."""

    name: str
    technologies: Ints
    products: Ints
    motifs: int


def motif_count(technologies: int, products: int) -> int:
    return technologies * (technologies - 1) // 2 * products


def choose_blocks(settings: SynergySettings, technologies: Sequence[str], products: Sequence[str]) -> list[Block]:
    drawn = min(settings.random_motifs, motif_count(len(technologies), len(products)))
    blocks = [Block(RANDOM, np.arange(len(technologies)), np.arange(len(products)), drawn)]
    for region in settings.regions:
        held = _matching(region.technologies, technologies, region.name, "technology")
        exported = _matching(region.products, products, region.name, "product")
        if len(held) < 2:
            raise InputError(f"The region {region.name!r} has one technology, and a motif needs two. Add another.")
        blocks.append(Block(region.name, held, exported, motif_count(len(held), len(exported))))
    return blocks


def list_motifs(blocks: Sequence[Block], seed: int) -> Motifs:
    """Block after block, each in the order of its codes."""
    return Motifs(*np.concatenate([_triples(block, seed) for block in blocks], axis=1))


def region_column(blocks: Sequence[Block]) -> pa.Array:
    """The region of each motif of `list_motifs`."""
    index = np.repeat(np.arange(len(blocks), dtype=np.int32), [block.motifs for block in blocks])
    return columns.coded(index, [block.name for block in blocks])


def _triples(block: Block, seed: int) -> Ints:
    count, total = len(block.technologies), motif_count(len(block.technologies), len(block.products))
    numbers = np.arange(block.motifs)
    if block.motifs < total:
        generator = np.random.Generator(np.random.PCG64(int(stream(seed, "motifs"))))
        numbers = np.sort(generator.choice(total, block.motifs, replace=False))
    pair, product = np.divmod(numbers, len(block.products))
    ends = np.cumsum(np.arange(count - 1, 0, -1))  # of the pairs that start with each technology
    first = np.searchsorted(ends, pair, side="right")
    second = count - (ends[first] - pair)
    return np.array([block.technologies[first], block.technologies[second], block.products[product]], np.int32)


def _matching(patterns: Sequence[str], codes: Sequence[str], region: str, kind: str) -> Ints:
    chosen: set[int] = set()
    for pattern in patterns:
        is_prefix = pattern.endswith("*")
        found = [k for k, code in enumerate(codes) if (code.startswith(pattern[:-1]) if is_prefix else code == pattern)]
        if not found:
            raise InputError(
                f"The region {region!r} names {pattern!r}, which matches no {kind}. The codes are {listing(codes)}. "
                "Correct it, or end it with * for every code that starts so."
            )
        chosen.update(found)
    return np.array(sorted(chosen))
