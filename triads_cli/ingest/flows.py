"""Reading the flows of the triad analysis."""

from dataclasses import dataclass, field

import numpy as np

from triads_cli.data.arrays import Floats, Ints
from triads_cli.data.layers import AGGREGATE, LayerKey
from triads_cli.errors import InputError
from triads_cli.ingest.cleaning import checked, coarsened, finished
from triads_cli.ingest.ledger import Entry
from triads_cli.ingest.loading import Sources, load
from triads_cli.ingest.periods import in_natural_order
from triads_cli.ingest.request import InputRequest
from triads_cli.ingest.rows import Rows, combined
from triads_cli.ingest.spec import InputSpec


@dataclass(frozen=True)
class Flows:
    """Links that are unique and sorted by layer, source and target, without self-loops, with positive weights."""

    layer_keys: list[LayerKey]  # by period, in natural order, then by name; a layer may have lost all its links
    node_names: list[str]  # sorted; each has a link
    layer: Ints
    source: Ints
    target: Ints
    weight: Floats | None
    ledger: list[Entry]  # its values are 0 where there are no weights
    is_public: bool = False  # a publisher's download
    labels: dict[str, dict[str, str]] = field(default_factory=dict)  # for layer and node, the publisher's names
    warnings: list[str] = field(default_factory=list)  # whatever casts doubt on the result
    notes: list[str] = field(default_factory=list)  # what was recognised and chosen


def read_flows(sources: Sources, spec: InputSpec) -> Flows:
    """Read, check and clean files of flows, or a data frame. No bit of the result depends on the order of the rows."""
    if spec.year is not None or spec.digits is not None:
        raise InputError("`year` and `digits` do not apply to [flows]. Use `where` or a concordance there.")
    period = ("period",) if spec.columns.get("period") else ()
    request = InputRequest(
        spec,
        section="flows",
        roles=(*period, "layer", "source", "target", "weight"),
        optional=("layer", "weight"),
        kinds={role: (role,) for role in period} | {"layer": ("layer",), "node": ("source", "target")},
    )
    rows = checked(load(sources, request), request)
    rows = _without_reserved_name(coarsened(rows, request))
    if period:
        periods = rows.keys["period"]
        rows = rows.with_keys({"period": periods.against(in_natural_order(periods.used()))}).sorted()[0]
    numbers = np.unique(_layer_numbers(rows))
    period_names, names = rows.keys["period"].names if period else [""], rows.keys["layer"].names
    rows, ledger = finished(rows, request)
    nodes = sorted({*rows.keys["source"].used(), *rows.keys["target"].used()})
    return Flows(
        layer_keys=[LayerKey(names[number % len(names)], period_names[number // len(names)]) for number in numbers],
        node_names=nodes,
        layer=numbers.searchsorted(_layer_numbers(rows)).astype(np.int32),
        source=rows.keys["source"].against(nodes).to_int32(),
        target=rows.keys["target"].against(nodes).to_int32(),
        weight=rows.value if rows.weighted else None,
        ledger=ledger,
    )


def _layer_numbers(rows: Rows) -> Ints:
    return combined([rows.keys[role] for role in ("period", "layer") if role in rows.keys])


def _without_reserved_name(rows: Rows) -> Rows:
    """A layer `(all)` that the user keeps must not pass for the aggregate that the analysis makes."""
    layers, name = rows.keys["layer"], AGGREGATE
    if name not in layers.names:
        return rows
    while name in layers.names:
        name += " as given"
    return rows.with_keys({"layer": layers.renamed(lambda layer: name if layer == AGGREGATE else layer)}).sorted()[0]
