"""Splits the flows into layers, and keeps each layer's links in `layers/`."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from triads_cli.data.arrays import Array, Floats, Ints, classes_of
from triads_cli.data.layers import AGGREGATE, LayerKey
from triads_cli.data.network import Network, hubs_first
from triads_cli.errors import InputError
from triads_cli.ingest.flows import Flows
from triads_cli.nulls.fitted import MOST_CLASSES
from triads_cli.pipeline.motifs.plan import Layer, LayerPlan
from triads_cli.pipeline.provenance import fingerprint

MOST_LINKS = 20_000_000
_FEW_LINKS = 10_000


class Links(NamedTuple):
    """A layer's network, and the code of each of its nodes."""

    network: Network
    codes: list[str]


_last_read: dict[tuple[str, bool], Links] = {}  # a small layer's tasks come one after the other


class FreshLayer(NamedTuple):
    """A layer as it comes from the input. `nodes` are the places of its nodes among those of all layers."""

    layer: Layer
    links: Links
    nodes: Ints


def split(flows: Flows, with_aggregate: bool) -> Iterator[FreshLayer]:
    """Yield each period's layers, followed by their sum if two or more of them have links."""
    bounds = np.searchsorted(flows.layer, np.arange(len(flows.layer_keys) + 1)).tolist()
    keyed = [(key, slice(*bounds[index : index + 2])) for index, key in enumerate(flows.layer_keys)]
    for period, of_period in groupby(keyed, lambda entry: entry[0].period):
        layers = list(of_period)
        for key, rows in layers:
            weight = None if flows.weight is None else flows.weight[rows]
            yield _fresh(key, flows.node_names, flows.source[rows], flows.target[rows], weight)
        if with_aggregate and sum(rows.stop > rows.start for _, rows in layers) > 1:
            rows, nodes = slice(layers[0][1].start, layers[-1][1].stop), len(flows.node_names)
            pairs, link = np.unique(
                flows.source[rows].astype(np.int64) * nodes + flows.target[rows], return_inverse=True
            )
            weight = None if flows.weight is None else np.bincount(link, flows.weight[rows]).astype(float)
            yield _fresh(LayerKey(AGGREGATE, period), flows.node_names, *np.divmod(pairs, nodes), weight)


def refuse_oversized(layers: Sequence[Layer]) -> None:
    """Stop at the first layer that is beyond a stated limit."""
    remedy = "Map the nodes to coarser ones with a concordance, or keep fewer links with --where or --min-weight."
    for layer in layers:
        limits = {"links": (layer.links, MOST_LINKS), "distinct combinations of degrees": (layer.classes, MOST_CLASSES)}
        for what, (size, limit) in limits.items():
            if size > limit:
                other = " Or leave it out with --no-aggregate." if layer.name == AGGREGATE else ""
                raise InputError(
                    f"Layer {str(layer.key)!r} has {size:,} {what}, and the limit is {limit:,}. {remedy}{other}"
                )


def write_links(plan: LayerPlan, links: Links) -> None:
    network, codes = links.network, pa.array(links.codes, pa.string())
    content = {
        "source": coded(network.source, codes),
        "target": coded(network.target, codes),
        "weight": pa.nulls(network.links, pa.float64()) if network.weight is None else network.weight,
    }
    plan.links.write(layer_table(plan.layer.key, content))


def read_links(plan: LayerPlan, *, with_weights: bool = False) -> Links:
    """Return the network as the models and the census take it: hubs first, and with weights only if they are used."""
    key = plan.layer.digest, with_weights or plan.uses_weights
    links = _last_read.get(key) or _read_links(plan, key[1])
    if plan.layer.links <= _FEW_LINKS:
        _last_read.clear()
        _last_read[key] = links
    return links


def _read_links(plan: LayerPlan, with_weights: bool) -> Links:
    ends = ["source", "target"]
    table = plan.links.read([*ends, "weight"] if with_weights else ends, coded=ends)
    codes = sorted({code for end in ends for chunk in table[end].chunks for code in chunk.dictionary.to_pylist()})
    source, target = (positions(table[end], pa.array(codes, pa.string())) for end in ends)
    network, old = hubs_first(source, target, table["weight"].to_numpy() if with_weights else None)
    return Links(network, [codes[index] for index in old.tolist()])


def layer_table(key: LayerKey, columns: Mapping[str, Any]) -> pa.Table:
    """Make a stage file's table: `layer`, `period` if there is one, and then the columns."""
    first = np.zeros(len(next(iter(columns.values()))), np.int8)
    names = {"layer": key.name, "period": key.period} if key.period else {"layer": key.name}
    return pa.table({name: coded(first, [text]) for name, text in names.items()} | dict(columns))


def coded(indices: Array, texts: Sequence[str] | pa.Array) -> pa.Array:
    """Return the column `texts[indices]`, without repeating the texts in memory."""
    dictionary = texts if isinstance(texts, pa.Array) else pa.array(texts, pa.string())
    return pa.DictionaryArray.from_arrays(indices, dictionary, safe=False)


def positions(column: pa.ChunkedArray, texts: pa.Array) -> Ints:
    """Return where each entry of a dictionary column stands among the texts."""
    parts = [np.empty(0, np.int32)]
    for chunk in column.chunks:
        indices = chunk.indices.to_numpy()
        is_same = chunk.dictionary.equals(texts)
        parts.append(indices if is_same else pc.index_in(chunk.dictionary, texts).to_numpy()[indices])
    return np.concatenate(parts)


def _fresh(key: LayerKey, all_codes: list[str], source: Ints, target: Ints, weight: Floats | None) -> FreshLayer:
    present, ends = np.unique(np.concatenate([source, target]), return_inverse=True)
    codes = [all_codes[index] for index in present.tolist()]
    source, target = ends.astype(np.int32).reshape(2, -1)
    network = Network(len(codes), source, target, weight)
    total = None if weight is None else float(weight.sum())
    suppliers, users = np.count_nonzero(network.margins(), axis=1).tolist()
    mutual_share = float(weight[network.mutual].sum() / total) if weight is not None and total else None
    layer = Layer(
        name=key.name,
        period=key.period,
        digest=fingerprint(key.name, codes, network.source, network.target, weight),
        nodes=network.nodes,
        links=network.links,
        weight=total,
        reciprocity=float(network.mutual.mean()) if network.links else None,  # Eq. 1
        weighted_reciprocity=mutual_share,  # Eq. 2
        possible_links=suppliers * users,
        classes=len(classes_of(network.state_degrees)[0]),
    )
    return FreshLayer(layer, Links(network, codes), present)
