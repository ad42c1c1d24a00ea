"""A yearly layer's null model: its fit and its samples, to and from their files."""

import numpy as np
import pyarrow as pa

from triads_cli.data.arrays import Ints
from triads_cli.errors import FitError
from triads_cli.kernels.assist.draws import empty_draws, set_links
from triads_cli.nulls.binary import Multipliers, fit_bipartite
from triads_cli.nulls.keys import stream
from triads_cli.nulls.models import DIRECTED
from triads_cli.nulls.sampling import ensemble
from triads_cli.pipeline import columns
from triads_cli.pipeline.store import Artifact
from triads_cli.pipeline.synergy.contents import Year
from triads_cli.pipeline.synergy.layers import read_matrix
from triads_cli.pipeline.synergy.plan import Plan

_KINDS = ("country", "activity")
_ROW_GROUP_BYTES = 1 << 24


def fit_layer(plan: Plan, year: Year) -> None:
    """Codes that are absent in this year stay out of the fit, so that it does not depend on other years."""
    matrix = read_matrix(plan.layer(year), *plan.axes(year))
    present = np.flatnonzero(matrix.any(1)), np.flatnonzero(matrix.any(0))
    try:
        fit = fit_bipartite(matrix[np.ix_(*present)])
    except FitError as error:
        raise FitError(f"The {year.input} of {year.year} could not be fitted: {error}.") from error
    codes = [axis[k] for axis, chosen in zip(plan.axes(year), present, strict=True) for k in chosen]
    kind = np.arange(len(codes)) >= len(present[0])
    table = {
        "input": columns.repeated(year.input, len(codes)),
        "year": np.full(len(codes), year.year, np.int32),
        "kind": columns.coded(kind.astype(np.int32), _KINDS),
        "code": columns.texts(codes),
        **fit.columns(),
        **{name: np.full(len(codes), getattr(fit, name)) for name in ("residual", "steps", "log_likelihood")},
    }
    plan.fit(year).write(columns.table(table))


def draw_layer(plan: Plan, year: Year, file: Artifact) -> None:
    """One row for each sample and country, with a bit for each activity: rows of links would be many times larger."""
    (countries, activities), samples = plan.axes(year), plan.settings.samples
    fit, place = _read_fit(plan.fit(year), countries, activities)
    bits, done = empty_draws(samples, len(countries), len(activities)), 0
    for batch in ensemble(fit, None, stream(plan.settings.seed, *year)).batches(range(samples)):
        set_links(bits[done:], batch.offsets, batch.source, batch.target, place)
        done += batch.size
    rows, width = samples * len(countries), bits[0, 0].nbytes
    offsets = np.arange(rows + 1, dtype=np.int64) * width
    table = {
        "input": columns.repeated(year.input, rows),
        "year": np.full(rows, year.year, np.int32),
        "sample": np.repeat(np.arange(samples, dtype=np.int32), len(countries)),
        "country": columns.coded(np.tile(np.arange(len(countries), dtype=np.int32), samples), countries),
        "activities": pa.Array.from_buffers(pa.large_binary(), rows, [None, pa.py_buffer(offsets), pa.py_buffer(bits)]),
    }
    drawn = columns.table(table)
    options = {"compression": "none", "use_dictionary": ["input", "year", "sample", "country"]}
    with file.writing(drawn.schema, None, **options) as writer:
        writer.write_table(drawn, row_group_size=max(_ROW_GROUP_BYTES // width, 1))


def read_draws(plan: Plan, year: Year, file: Artifact) -> Ints:
    bits = empty_draws(plan.settings.samples, *map(len, plan.axes(year)))
    rest = bits.reshape(-1)
    for group in file.row_groups(["activities"]):
        for chunk in group["activities"].chunks:
            words = len(chunk) * bits.shape[2]
            rest[:words], rest = np.frombuffer(chunk.buffers()[2], np.uint64, words), rest[words:]
    return bits


def _read_fit(file: Artifact, *axes: list[str]) -> tuple[Multipliers, Ints]:
    """Also where each of its nodes stands among the countries or the activities of all years."""
    table = file.read()
    fit = Multipliers.from_columns(DIRECTED, lambda name: columns.values(table[name]))
    places = {(kind, code): k for kind, codes in zip(_KINDS, axes, strict=True) for k, code in enumerate(codes)}
    nodes = zip(table["kind"].to_pylist(), table["code"].to_pylist(), strict=True)
    return fit, np.array([places[node] for node in nodes], np.uint64)
