"""Keeps each layer's links in `layers/`."""

from typing import NamedTuple

import msgspec
import numpy as np

from triads_cli.data.network import Network, hubs_first
from triads_cli.pipeline import columns
from triads_cli.pipeline.store import Artifact


class Layer(msgspec.Struct, frozen=True):
    """What the manifest says about a layer: Table 1's statistics, and what sizes its work."""

    name: str
    digest: str
    nodes: int
    links: int
    weight: float | None
    reciprocity: float | None
    weighted_reciprocity: float | None
    possible_links: int  # suppliers x users
    classes: int  # distinct sets of one-way and mutual degrees


class Links(NamedTuple):
    """A layer's content. Nodes are numbered in the order of their names."""

    names: list[str]
    network: Network


def write(artifact: Artifact, layer: Layer, links: Links) -> None:
    network, names = links.network, columns.texts(links.names)
    content = {
        "layer": columns.repeated(layer.name, layer.links),
        "source": columns.coded(network.source, names),
        "target": columns.coded(network.target, names),
        "weight": np.full(layer.links, np.nan) if network.weight is None else network.weight,
    }
    artifact.write(columns.table(content))


def read(artifact: Artifact, is_weighted: bool) -> tuple[Network, list[str]]:
    """The network as the models and the census take it, and its nodes' names."""
    ends = ["source", "target"]
    table = artifact.read(ends + ["weight"] * is_weighted, coded=ends)
    names = sorted({name for end in ends for chunk in table[end].chunks for name in chunk.dictionary.to_pylist()})
    source, target = (columns.positions(table[end], names) for end in ends)
    network, old = hubs_first(source, target, columns.values(table["weight"]) if is_weighted else None)
    return network, [names[index] for index in old.tolist()]
