"""Reading the flows of the triad analysis."""

from dataclasses import dataclass

from triads_cli.data.arrays import Floats, Ints
from triads_cli.errors import InputError
from triads_cli.ingest.cleaning import checked, coarsened, finished
from triads_cli.ingest.ledger import Entry
from triads_cli.ingest.loading import Sources, load
from triads_cli.ingest.request import InputRequest
from triads_cli.ingest.rows import Rows
from triads_cli.ingest.spec import AGGREGATE, InputSpec


@dataclass(frozen=True)
class Flows:
    """Links that are unique and sorted by layer, source and target, without self-loops, with positive weights."""

    layer_names: list[str]  # sorted; includes layers that have only zeros, self-loops or links below the minimum
    node_names: list[str]  # sorted; each has a link
    layer: Ints
    source: Ints
    target: Ints
    weight: Floats | None
    ledger: list[Entry]  # its values are 0 where there are no weights


def read_flows(sources: Sources, spec: InputSpec) -> Flows:
    """Read, check and clean files of flows, or a data frame. No bit of the result depends on the order of the rows."""
    if spec.year is not None or spec.digits is not None:
        raise InputError("`year` and `digits` do not apply to [flows]. Use `where` or a concordance there.")
    request = InputRequest(
        spec,
        section="flows",
        roles=("layer", "source", "target", "weight"),
        optional=("layer", "weight"),
        kinds={"layer": ("layer",), "node": ("source", "target")},
    )
    rows = checked(load(sources, request), request)
    rows = _without_reserved_name(coarsened(rows, request))
    layers = rows.keys["layer"].used()
    rows, ledger = finished(rows, request)
    nodes = sorted({*rows.keys["source"].used(), *rows.keys["target"].used()})
    return Flows(
        layer_names=layers,
        node_names=nodes,
        layer=rows.keys["layer"].against(layers).to_int32(),
        source=rows.keys["source"].against(nodes).to_int32(),
        target=rows.keys["target"].against(nodes).to_int32(),
        weight=rows.value if rows.weighted else None,
        ledger=ledger,
    )


def _without_reserved_name(rows: Rows) -> Rows:
    """A layer `(all)` that the user keeps must not pass for the aggregate that the analysis makes."""
    layers, name = rows.keys["layer"], AGGREGATE
    if name not in layers.names:
        return rows
    while name in layers.names:
        name += " as given"
    return rows.with_keys({"layer": layers.renamed(lambda layer: name if layer == AGGREGATE else layer)}).sorted()[0]
