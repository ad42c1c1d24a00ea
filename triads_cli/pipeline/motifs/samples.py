"""Draws one part of an ensemble into `sample/`, and reads it back."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from triads_cli.data.network import Batch
from triads_cli.pipeline import columns
from triads_cli.pipeline.motifs import fits
from triads_cli.pipeline.motifs.plan import Job

_TEXT = pa.dictionary(pa.int32(), pa.string())
_OPTIONS = {
    "compression": {"sample": "lz4"},  # the other columns are random, and do not compress
    "write_page_checksum": False,  # `_checksum` is several times faster
    "write_batch_size": 1 << 16,
    "max_rows_per_page": 1 << 20,
    "dictionary_pagesize_limit": 1 << 30,
}


def write(job: Job, part: int) -> None:
    """A row group holds one batch. The notes have its offsets and its checksum."""
    fit = fits.read(job)
    names = columns.texts(fit.names)
    required = {"layer": _TEXT, "sample": pa.int32(), "source": _TEXT, "target": _TEXT}
    fields = [pa.field(name, kind, nullable=False) for name, kind in required.items()]
    schema = pa.schema([*fields, pa.field("weight", pa.float32(), nullable=not job.is_weighted)])
    groups: list[tuple[list[int], int]] = []
    first = job.parts[part].start
    with job.samples[part].writing(schema, {"groups": groups}, **_OPTIONS) as writer:
        for batch in fit.ensemble(job).batches(job.parts[part]):
            links = len(batch.source)
            content = [
                columns.repeated(job.layer.name, links),
                columns.numbers(
                    np.repeat(np.arange(first, first + batch.size, dtype=np.int32), np.diff(batch.offsets[::2]))
                ),
                columns.coded(batch.source.view(np.int32), names),
                columns.coded(batch.target.view(np.int32), names),
                columns.numbers(batch.weight) if job.is_weighted else pa.nulls(links, pa.float32()),
            ]
            writer.write_table(pa.Table.from_arrays(content, schema=schema), row_group_size=max(links, 1))
            groups.append((batch.offsets.tolist(), _checksum(batch)))
            first += batch.size


def read(job: Job, part: int, names: list[str]) -> Iterator[Batch]:
    artifact = job.samples[part]
    ends = ["source", "target"]
    groups = artifact.row_groups(ends + ["weight"] * job.is_weighted, coded=ends)
    with artifact.damage_noticed():
        for table, (offsets, checksum) in zip(groups, (artifact.notes() or {})["groups"], strict=True):
            source, target = (columns.positions(table[end], names).view(np.uint32) for end in ends)
            weight = columns.values(table["weight"], copy=False) if job.is_weighted else np.empty(0)
            batch = Batch(len(names), np.array(offsets), source, target, weight.astype(np.float32, copy=False))
            if _checksum(batch) != checksum:
                raise ValueError("its checksum is wrong")
            yield batch


def _checksum(batch: Batch) -> int:
    parts = batch.offsets, batch.source, batch.target, batch.weight
    return sum(int(part.view(np.uint32).sum(dtype=np.uint32)) << 8 * index for index, part in enumerate(parts))
