"""Reading the flows of the triad analysis."""

import datetime
import math
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from triads_cli.data.arrays import Floats, Ints
from triads_cli.data.layers import AGGREGATE, LayerKey
from triads_cli.errors import InputError
from triads_cli.ingest.checks import checked, coarsened, finished
from triads_cli.ingest.codes import positions_in, renamed, used
from triads_cli.ingest.ledger import Entry, Rows
from triads_cli.ingest.loading import Sources, load
from triads_cli.ingest.spec import InputRequest, InputSpec

MOST_LAYERS = 100_000  # over all periods
MOST_PERIODS = 2_000

_LAYER_KEY = ["period", "layer"]
_MONTHS = (
    "january february march april may june july august september october november december",
    "januari februari maart april mei juni juli augustus september oktober november december",
    "januar februar märz april mai juni juli august september oktober november dezember",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
)
_MONTH_NUMBERS = {
    name[:letters]: number
    for names in _MONTHS[::-1]
    for number, name in enumerate(names.split(), 1)
    for letters in (3, 4, None)
}
_DAY_FORMATS = ("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y")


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
    warnings: list[str] = field(default_factory=list)  # whatever casts doubt on the result; may quote codes
    notes: list[str] = field(default_factory=list)  # what was recognised and chosen


def read_flows(sources: Sources, spec: InputSpec) -> Flows:
    """Read, check and clean files of flows, or a data frame. No bit of the result depends on the order of the rows."""
    if spec.year is not None or spec.digits is not None:
        raise InputError("`year` and `digits` do not apply to [flows]. Use `where` or a concordance there.")
    request = InputRequest(
        spec,
        section="flows",
        roles=("period", "layer", "source", "target", "weight"),
        optional=("period", "layer", "weight"),
        kinds={"period": ("period",), "layer": ("layer",), "node": ("source", "target")},
    )
    rows, request, is_public, labels = load(sources, request)
    if not spec.concordances:
        _refuse_too_many(rows, request)
    rows = _without_reserved_name(coarsened(checked(rows, request), request))
    _refuse_too_many(rows, request)
    periods, names = [""], list(rows["layer"].categories)
    if "period" in rows.keys:
        periods = in_natural_order(used(rows["period"]))
        rows = rows.assign(period=rows["period"].set_categories(periods)).sorted()[0]
    layers = _runs(rows.numbers(_LAYER_KEY))[0]
    rows = finished(rows, request)
    linked, lengths = _runs(rows.numbers(_LAYER_KEY))
    nodes = used(rows["source"], rows["target"])
    return Flows(
        layer_keys=[LayerKey(names[number % len(names)], periods[number // len(names)]) for number in layers],
        node_names=nodes,
        layer=np.repeat(layers.searchsorted(linked).astype(np.int32), lengths),
        source=positions_in(rows["source"], nodes),
        target=positions_in(rows["target"], nodes),
        weight=np.require(rows.value, requirements=("C", "W")) if rows.weighted else None,
        ledger=rows.ledger(),
        is_public=is_public,
        labels=labels,
        warnings=list(dict.fromkeys(request.warnings)),
        notes=list(dict.fromkeys(request.notes)),
    )


def _runs(numbers: Ints) -> tuple[Ints, Ints]:
    """Return the distinct values of a sorted array, and how often each occurs."""
    starts = np.flatnonzero(np.concatenate([np.ones(min(len(numbers), 1), bool), numbers[1:] != numbers[:-1]]))
    return numbers[starts], np.diff(starts, append=len(numbers))


def _refuse_too_many(rows: Rows, request: InputRequest) -> None:
    for what, key, limit in (("periods", ["period"], MOST_PERIODS), ("layers", _LAYER_KEY, MOST_LAYERS)):
        possible = math.prod(len(rows[role].categories) for role in key if role in rows.keys)
        if possible > limit and (count := len(pd.unique(rows.numbers(key)))) > limit:
            raise InputError(
                f"{rows.name} has {count:,} {what}, and the limit is {limit:,}. Check the {key[-1]} column, or select "
                f"some rows with {request.option('where', 'COLUMN=VALUE')}."
            )


def _without_reserved_name(rows: Rows) -> Rows:
    """Rename a layer `(all)` that the user keeps, lest it pass for the aggregate that the analysis makes."""
    layers, name = rows["layer"], AGGREGATE
    if name not in layers.categories:
        return rows
    while name in layers.categories:
        name += " as given"
    return rows.assign(layer=renamed(layers, lambda layer: name if layer == AGGREGATE else layer)).sorted()[0]


def in_natural_order(periods: Iterable[str]) -> list[str]:
    """Sort periods by time: 9 before 10, Q4 2019 before Q1 2020, Jan before Feb, 31/12/2019 before 01/01/2020."""
    periods = sorted(periods)
    with suppress(ValueError):
        return sorted(periods, key=float)
    for layout in _DAY_FORMATS:
        with suppress(ValueError):
            days = {period: datetime.datetime.strptime(re.sub(r"[.-]", "/", period), layout) for period in periods}
            return sorted(periods, key=days.__getitem__)
    return sorted(periods, key=_by_parts)


def _by_parts(period: str) -> list[tuple[int, str]]:
    """Make a sort key of the year, the month if it is named, and then the other numbers and words as they come."""
    parts = re.findall(r"\d+|[^\W\d_]+", period.casefold())
    months = [part for part in parts if part in _MONTH_NUMBERS]
    years = [part for part in parts if part.isdecimal() and len(part) == 4]
    if months and not years and len(parts) > 1 and parts[-1].isdecimal():  # Jan-20, as a spreadsheet writes it
        years = parts[-1:]
    ordered = [*years[:1], *months, *parts]
    return [(int(part), "") if part.isdecimal() else (_MONTH_NUMBERS.get(part, -1), part) for part in ordered]
