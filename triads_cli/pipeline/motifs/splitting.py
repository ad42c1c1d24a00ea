"""Splits the flows into layers, and refuses those that are too large."""

from collections.abc import Iterator, Sequence

import numpy as np

from triads_cli.data.arrays import Floats, Ints, classes_of
from triads_cli.data.network import Network
from triads_cli.errors import InputError
from triads_cli.ingest.flows import Flows
from triads_cli.ingest.spec import AGGREGATE
from triads_cli.pipeline.motifs.layers import Layer, Links
from triads_cli.pipeline.provenance import fingerprint

MOST_LINKS = 20_000_000
MOST_CLASSES = 100_000
MOST_WEIGHTED_PAIRS = 100_000_000


def split(flows: Flows, with_aggregate: bool) -> Iterator[tuple[Layer, Links]]:
    bounds = np.searchsorted(flows.layer, np.arange(len(flows.layer_keys) + 1))
    for (name, _), first, last in zip(flows.layer_keys, bounds, bounds[1:], strict=False):
        weight = None if flows.weight is None else flows.weight[first:last]
        yield _layer(name, flows.node_names, flows.source[first:last], flows.target[first:last], weight)
    if with_aggregate and np.count_nonzero(np.diff(bounds)) > 1:
        nodes = len(flows.node_names)
        links, link = np.unique(flows.source.astype(np.int64) * nodes + flows.target, return_inverse=True)
        weight = None if flows.weight is None else np.bincount(link, flows.weight).astype(float)
        yield _layer(AGGREGATE, flows.node_names, *np.divmod(links, nodes), weight)


def refuse_oversized(layers: Sequence[Layer], is_weighted: bool) -> None:
    coarser = "Map the nodes to coarser ones with a concordance, or keep fewer links with --where or --min-weight."
    counts_alone = "Counts alone work at this size: give --statistics count."
    for layer in layers:
        limits = [
            (layer.links, MOST_LINKS, "links", coarser),
            (layer.classes, MOST_CLASSES, "distinct combinations of degrees", coarser),
            (layer.possible_links * is_weighted, MOST_WEIGHTED_PAIRS, "supplier-user pairs for fluxes", counts_alone),
        ]
        for size, limit, what, remedy in limits:
            if size > limit:
                other = " Or leave it out with --no-aggregate." if layer.name == AGGREGATE else ""
                raise InputError(
                    f"Layer {layer.name!r} has {size:,} {what}, and the limit is {limit:,}. {remedy}{other}"
                )


def _layer(name: str, all_names: list[str], source: Ints, target: Ints, weight: Floats | None) -> tuple[Layer, Links]:
    present, ends = np.unique(np.concatenate([source, target]), return_inverse=True)
    names = [all_names[index] for index in present.tolist()]
    source, target = ends.astype(np.int32).reshape(2, -1)
    network = Network(len(names), source, target, weight)
    total = None if weight is None else float(weight.sum())
    suppliers, users = np.count_nonzero(network.margins(), axis=1).tolist()
    layer = Layer(
        name=name,
        digest=fingerprint(name, names, network.source, network.target, weight),
        nodes=network.nodes,
        links=network.links,
        weight=total,
        reciprocity=float(network.mutual.mean()) if network.links else None,  # Eq. 1
        weighted_reciprocity=float(weight[network.mutual].sum() / total)
        if weight is not None and total
        else None,  # Eq. 2
        possible_links=suppliers * users,
        classes=len(classes_of(network.state_degrees)[0]),
    )
    return layer, Links(names, network)
