"""Keeps in `known/` what the second baseline holds fixed: the side files' content, and the sums over all layers."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from triads_cli.data.arrays import Floats, Ints
from triads_cli.data.layers import AGGREGATE
from triads_cli.ingest.known import read_groups, read_pairs, read_places
from triads_cli.motifs.given import Known, LayerSums, PairScores, check_size_for_other_layers, sum_layers
from triads_cli.pipeline.motifs.layers import FreshLayer, coded, positions, read_links
from triads_cli.pipeline.motifs.plan import Folder, Layer, LayerPlan
from triads_cli.pipeline.motifs.settings import MotifSettings
from triads_cli.pipeline.provenance import fingerprint
from triads_cli.pipeline.store import Artifact, file_name


class SideData(NamedTuple):
    """The content of the side files, for all nodes of the input. `pairs` holds 1 + each pair's place in `values`."""

    codes: "pd.Index[str]"
    groups: Ints | None
    places: Floats | None
    pairs: sparse.csr_array | None
    values: Floats

    def of_nodes(self, nodes: Ints) -> Known:
        """Return what is known of one layer's nodes. No other node has any bearing on it."""
        scores = None
        if self.pairs is not None:
            own = self.pairs[nodes][:, nodes].sorted_indices().tocoo()
            scores = PairScores.of(len(nodes), own.row, own.col, self.values[own.data - 1])
        groups = None if self.groups is None else np.unique(self.groups[nodes], return_inverse=True)[1]
        return Known(groups, None if self.places is None else self.places[nodes], scores)

    def digest(self) -> str:
        return fingerprint(list(self.codes), self.groups, self.places, *_arrays_of(self.pairs), self.values)


def read_side_files(settings: MotifSettings, codes: list[str]) -> SideData | None:
    """Read and check the user's files for these nodes. Returns None if there is no such file."""
    groups, places, pairs = settings.given_groups, settings.given_places, settings.given_pairs
    if not (groups or places or pairs):
        return None
    source, target, values = read_pairs(pairs.file, codes, pairs) if pairs else np.empty((3, 0))
    return SideData(
        pd.Index(codes),
        read_groups(groups.file, codes, groups).astype(np.int64) if groups else None,
        read_places(places.file, codes, places) if places else None,
        _numbered_pairs(len(codes), source, target) if pairs else None,
        values,
    )


def with_digests(fresh: Sequence[FreshLayer], side: SideData | None, *, other_layers: bool) -> list[Layer]:
    """Give each layer the digest of all that its second baseline depends on, so that reruns know when to redo it."""
    layers = []
    for _, entries in groupby(fresh, lambda entry: entry.layer.period):
        period = list(entries)
        own = [entry for entry in period if entry.layer.name != AGGREGATE and entry.layer.links]
        others = fingerprint([entry.layer.digest for entry in own]) if other_layers else ""
        if other_layers and own:
            check_size_for_other_layers(len(np.unique(np.concatenate([entry.nodes for entry in own]))))
        for entry in period:
            known = ""
            if side and entry.layer.links:
                groups, places, pairs, _ = side.of_nodes(entry.nodes)
                known = fingerprint(groups, places, *_arrays_of(pairs.scores if pairs else None))
            among = "" if entry.layer.name == AGGREGATE else others
            layers.append(msgspec.structs.replace(entry.layer, known=known, others=among))
    return layers


def side_files(folder: Folder) -> list[Artifact]:
    """Return the files of the nodes and of the pairs, or none where no side file was given."""
    names = ("nodes", "pairs") if folder.known else ()
    return [_file(folder, name, folder.known) for name in names]


def sums_file(plan: LayerPlan) -> Artifact:
    """Return the file of the sums over all layers of this layer's period."""
    return _file(plan.folder, f"layers {plan.layer.period}", plan.layer.others)


def write_side_data(folder: Folder, side: SideData) -> None:
    nodes_file, pairs_file = side_files(folder)
    codes = pa.array(side.codes, pa.string())
    nodes: dict[str, Any] = {"node": codes} | ({} if side.groups is None else {"group": side.groups})
    if side.places is not None:
        nodes |= {"latitude": side.places[:, 0], "longitude": side.places[:, 1]}
    nodes_file.write(pa.table(nodes))
    pairs = sparse.coo_array((1, 1)) if side.pairs is None else side.pairs.tocoo()
    ends = {"source": coded(pairs.row, codes), "target": coded(pairs.col, codes)}
    pairs_file.write(pa.table(ends | {"value": side.values[pairs.data.astype(int) - 1]}))


def sum_period(plans: Sequence[LayerPlan]) -> None:
    """Sum a period's layers. The file has a row for each ordered pair of the nodes that its notes list."""
    layers = [read_links(plan, with_weights=plan.layer.weight is not None) for plan in plans]
    codes = pd.Index(sorted({code for layer in layers for code in layer.codes}))
    sums = sum_layers(len(codes), ((network, codes.get_indexer(pd.Index(own))) for network, own in layers))
    table = pa.table({name: values.ravel() for name, values in sums._asdict().items()})
    sums_file(plans[0]).write(table, {"nodes": list(codes)})


def read_known(plan: LayerPlan, codes: list[str]) -> Known:
    """Return what is known of a layer's nodes, which are given in the order of its network."""
    known, nodes = Known(), pd.Index(codes)
    if plan.layer.known:
        side = _stored_side_data(plan.folder, has_pairs=bool(plan.settings.given_pairs))
        known = side.of_nodes(side.codes.get_indexer(nodes))
    if plan.layer.others:
        file = sums_file(plan)
        all_codes, sums = _stored_sums(file.path, file.version, plan.layer.others)
        known = known._replace(layers=Known(layers=sums).among(all_codes.get_indexer(nodes)).layers)
    return known


def _file(folder: Folder, name: str, digest: str) -> Artifact:
    return Artifact(folder.root / "known" / file_name(name), {"input": digest}, folder.fits_version)


def _numbered_pairs(nodes: int, source: Any, target: Any) -> sparse.csr_array:
    return sparse.csr_array((np.arange(1, len(source) + 1), (source, target)), shape=(nodes, nodes))


def _arrays_of(matrix: sparse.csr_array | None) -> list[Any]:
    return [] if matrix is None else [matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data]


# Every task of a layer needs these, so a worker reads them once. The arguments hold the digest of the content.
@lru_cache(1)
def _stored_side_data(folder: Folder, *, has_pairs: bool) -> SideData:
    nodes_file, pairs_file = side_files(folder)
    nodes, pairs = nodes_file.read().to_pandas(), pairs_file.read(coded=["source", "target"])
    codes = pa.array(nodes["node"].tolist(), pa.string())
    return SideData(
        pd.Index(nodes["node"]),
        nodes["group"].to_numpy() if "group" in nodes else None,
        nodes[["latitude", "longitude"]].to_numpy() if "latitude" in nodes else None,
        _numbered_pairs(len(codes), *(positions(pairs[end], codes) for end in ("source", "target")))
        if has_pairs
        else None,
        pairs["value"].to_numpy(),
    )


@lru_cache(1)
def _stored_sums(path: Path, version: str, digest: str) -> "tuple[pd.Index[str], LayerSums]":
    file = Artifact(path, {"input": digest}, version)
    table, codes = file.read(), pd.Index((file.notes() or {})["nodes"])
    return codes, LayerSums(*(table[name].to_numpy().reshape(len(codes), -1) for name in LayerSums._fields))
