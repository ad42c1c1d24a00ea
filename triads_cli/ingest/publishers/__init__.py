"""Reading a publisher's download by its entry in the catalogue. Whatever the user says comes first."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from triads_cli.data.arrays import Bools, Ints
from triads_cli.errors import InputError
from triads_cli.ingest.checks.totals import without_named_totals
from triads_cli.ingest.codes import (
    Codes,
    coded,
    combined,
    constant,
    holds,
    joined,
    on_common_names,
    parents,
    renamed,
    used,
)
from triads_cli.ingest.columns import find_column
from triads_cli.ingest.ledger import Rows
from triads_cli.ingest.publishers.catalogue import FILE_NAME, PUBLISHERS, Choice, Headings, Publisher
from triads_cli.ingest.readers.reshaping import PeriodsAcross, periods_among
from triads_cli.ingest.readers.tables import Table
from triads_cli.ingest.spec import JOIN, Condition, InputRequest, folded
from triads_cli.text import listed, listing, quoted

_PANEL_ROLES = {"period": "year", "source": "country", "layer": "activity", "weight": "value"}
_MOST_AREAS = 1000  # countries, groups of them and freight zones
_ENDS = {"source": "reporter", "target": "partner"}
_OWN_CODES = {**_ENDS, "layer": "commodity"}  # the publisher's own codes, whichever columns the user chose
_NEARLY_ALL = 0.95  # of a chapter's value, which its headings must hold; the rest is confidential


def recognise(headings: Sequence[str], request: InputRequest) -> Publisher | None:
    """Return the publisher whose download has these headings, if any."""
    if not request.spec.publisher or "country" in request.spec.columns:  # a panel that the user describes
        return None
    present = set(map(_bare, headings))
    for publisher in PUBLISHERS:
        across = publisher.period_columns
        optional = ("period", "weight") if across and periods_among(headings, across.pattern) else ("period",)
        needed = [names for role, names in publisher.columns.items() if role not in optional]
        needed += [publisher.flow.headings] if publisher.flow and FILE_NAME not in publisher.flow.headings else []
        if (
            (request.is_network or "layer" in publisher.columns)
            and (publisher.matrix or not request.matrix)
            and all(any(present.issuperset(_bare(name).split(JOIN)) for name in names) for names in needed)
            and (not publisher.signature or any(re.fullmatch(publisher.signature, heading) for heading in headings))
        ):
            return publisher
    return None


def _bare(heading: str) -> str:
    """Return one form for cmdCode, Cmd Code and cmd_code, as a publisher's site and its client libraries spell it."""
    return folded(heading).replace(" ", "")


def _matches(pattern: str) -> Callable[[str], object]:
    """Make a test of codes. It allows for a label after the code, as in AT:Austria, and for 0 saved as 0.0."""
    return re.compile(rf"({pattern})(:.*|\.0)?" if pattern else "(?!)", re.IGNORECASE).fullmatch


def _with_even_length(code: str) -> str:
    return f"0{code}" if code.isdecimal() and len(code) % 2 else code


def _heading(table: Table, names: Headings) -> str | None:
    """Return the first of these headings that the table has, as the table spells it."""
    spelt = {_bare(heading): heading for heading in table.headings if heading}
    for name in names:
        if all(_bare(part) in spelt for part in name.split(JOIN)):
            return JOIN.join(part if part in table.headings else spelt[_bare(part)] for part in name.split(JOIN))
    return None


def _links(rows: Rows, columns: Iterable[str] = ("commodity",)) -> Ints:
    """Number the rows by their period, reporter and partner, and their codes in these columns."""
    return combined(rows[column] for column in ("period", "year", *_ENDS.values(), *columns) if column in rows)


def _is(rows: Rows, role: str, pattern: str) -> Bools:
    """Mark the rows whose reporter, partner or commodity has such a code or name."""
    return rows.holding([_OWN_CODES[role], f"{role} name"], _matches(pattern))


@dataclass(frozen=True)
class Download:
    """The files of one input that come from one publisher. `request` has the user's own settings."""

    publisher: Publisher
    request: InputRequest

    @property
    def _has_own_ends(self) -> bool:
        """Whether the user has said who supplies whom."""
        return bool(_ENDS.keys() & self.request.spec.columns.keys())

    @property
    def _choices(self) -> list[Choice]:
        return [*filter(None, [self.publisher.flow]), *self.publisher.choices]

    def is_public(self, rows: Rows) -> bool:
        """Tell whether the nodes could be the publisher's, and not firms in someone's own file with its headings."""
        nodes = {code for role in _ENDS for code in rows[role].categories if code} if self.request.is_network else ()
        is_few = self.publisher.input_output or len(nodes) <= _MOST_AREAS
        return is_few and all(map(_matches(self.publisher.node_codes), nodes))

    def reshaped(self, table: Table) -> Table:
        """Turn a column for each year into rows, unless the user wants one of the table's own columns as the value."""
        if not self.publisher.matrix:  # Eurostat may head a column of labels like the codes before it
            table.headings = ["" if name in table.headings[:at] else name for at, name in enumerate(table.headings)]
        across, wanted = self.publisher.period_columns, self.request.spec.columns.get(self.request.value_role)
        if not across or (wanted and find_column(table, wanted) is not None):
            return table
        periods = periods_among(table.headings, across.pattern)
        return PeriodsAcross(table, periods, across.period, across.value) if periods else table

    def request_for(self, table: Table | None = None) -> InputRequest:
        """Complete the user's settings with the publisher's policies, and with the columns of this table."""
        spec, publisher = self.request.spec, self.publisher
        columns: dict[str, str | int | bool] = {}
        if table is not None:
            roles = {role: role for role in self.request.roles} if self.request.is_network else _PANEL_ROLES
            taken = [find_column(table, column) for column in spec.columns.values() if column]
            columns = {role: False for role in self.request.optional if role != "weight"}
            for role, names in publisher.columns.items():
                heading = _heading(table, names)
                if heading and role in roles and (role in _ENDS or find_column(table, heading) not in taken):
                    columns[roles[role]] = heading
        return self.request.with_settings(
            columns=columns | spec.columns,
            matrix=publisher.matrix,
            input_output=spec.input_output or publisher.input_output,
            directed=True,
            missing=spec.missing or "drop",
            negative=spec.negative or "drop",
            totals=spec.totals or "drop",
        )

    def extra_columns(self, table: Table) -> dict[str, int]:
        """Find the columns that the entry needs beside those of the roles, under the names that they get in `Rows`."""
        publisher = self.publisher
        wanted = {end: publisher.columns.get(role, (role,)) for role, end in _ENDS.items()}
        wanted["commodity"] = publisher.columns.get("layer", ())
        wanted["classification"] = publisher.classification
        wanted |= {f"{role} name": names for role, names in publisher.names.items()}
        wanted |= {choice.headings[0]: choice.headings for choice in self._choices}
        wanted |= {name: (name,) for name in publisher.parts if name not in wanted}
        headings = {name: _heading(table, names) for name, names in wanted.items()}
        found = {name: find_column(table, heading) for name, heading in headings.items() if heading}
        return {name: position for name, position in found.items() if position is not None}

    def completed(self, columns: dict[str, Codes], table: Table) -> dict[str, Codes]:
        """Add lost zeros and what only a file's name tells. Turn imports round, so that a source is a supplier."""
        flow, count = self.publisher.flow, len(next(iter(columns.values())))
        file_name = Path(table.name).name
        if flow and flow.headings[0] not in columns:
            columns[flow.headings[0]] = constant(file_name, count)
        if "classification" in columns and holds(columns["classification"], _matches(self.publisher.even_codes)).all():
            columns["commodity"] = renamed(columns["commodity"], _with_even_length)
        if "layer" not in self.publisher.columns:
            columns.setdefault("layer", constant("use" if self._has_own_ends else "intermediate use", count))
            years = re.findall(r"(?<!\d)(?:19|20)\d\d(?!\d)", file_name)
            if "period" not in self.publisher.columns and self.request.spec.columns.get("period") is None:
                columns["period"] = constant(years[-1] if years else file_name, count)
        if not self.request.is_network:
            return columns
        for role, end in _ENDS.items():  # a code in parts, which only its whole shows to be a total
            if end not in columns and (heading := _heading(table, self.publisher.columns.get(role, ()))):
                columns[end] = joined(table.read(list(map(table.headings.index, heading.split(JOIN))))[0])
        # Until the rows are turned round, each name stands beside its code.
        columns |= {f"{role} code": columns[role] for role in _ENDS if f"{role} name" in columns}
        if flow and not self._has_own_ends:
            is_import = holds(columns[flow.headings[0]], _matches(self.publisher.imports))
            ends = on_common_names([columns[role] for role in _ENDS])
            for role, own, other in zip(_ENDS, ends, ends[::-1], strict=True):
                columns[role] = coded(list(own.categories), np.where(is_import, other.codes, own.codes))
        return columns

    def selected(self, rows: Rows, *, is_public: bool) -> tuple[Rows, InputRequest]:
        """Keep one flow in one unit between countries, at one level of codes. Return the settings that then apply."""
        request = self.request_for()
        roles = (f"{quoted(rows.heading(role))} as the {role}" for role in rows.files[0].positions if role != "period")
        layout = "a matrix whose rows supply its columns" if self.publisher.matrix else listed(roles)
        status = "which is public" if is_public else "but not its nodes, so the data counts as confidential"
        request.notes.insert(0, f"Recognised {self.publisher.name}, {status}, with {layout}.")
        if request.spec.missing == "drop":  # or a stray row might pass for a period of its own
            rows = rows.drop({"missing codes": rows.holding(rows.keys, lambda code: not code)})
        rows = self._with_one_flow(rows)
        selecting = {_bare(Condition.parse(text).column) for text in request.spec.where}
        for choice in self.publisher.choices:
            if not (choice.is_advice and (self._has_own_ends or _bare(choice.headings[0]) in selecting)):
                rows = self._with_one_value(rows, choice)
        rows = self._between_countries(rows)
        if "commodity" in rows:  # the publisher's own codes show the levels, whichever column the user chose
            role = request.commodity_role
            rows = without_named_totals(rows.assign(chosen=rows[role], **{role: rows["commodity"]}), request)
            if self.publisher.stem and request.spec.totals != "keep":
                rows = self._at_one_level(rows, self.publisher.stem)
            rows = rows.assign(**{role: rows["chosen"]})
        self._refuse_two_classifications(rows)
        self._warn_of_gaps(rows)
        rows = self._with_periods(rows)
        breakdowns = self.publisher.parts if request.is_network else (*self.publisher.parts, "partner")
        parts = [name for name in breakdowns if name in rows and len(used(rows[name])) > 1]
        if parts and request.spec.duplicates is None and not rows.frame.duplicated([*rows.keys, *parts]).any():
            request.notes.append(f"Added up the rows that differ only in {listing(parts)}.")
            request = request.with_settings(duplicates="sum")
        return rows, request

    def labels(self, rows: Rows, others: Iterable[Table]) -> dict[str, dict[str, str]]:
        """Collect the names of layers and nodes, from the rows and from the other tables of the archive."""
        labels: dict[str, dict[str, str]] = {"layer": {}, "node": {}}
        for role in self.publisher.names:
            code, kind = (f"{role} code", "node") if role in _ENDS else (role, role)
            is_own = role == "layer" and "layer" in self.request.spec.columns
            if f"{role} name" in rows and code in rows:
                pairs = rows.frame[[code, f"{role} name"]].drop_duplicates().astype(str).to_numpy().tolist()
                if not is_own or len(dict(pairs)) == len(pairs):
                    labels[kind] |= {code: name for code, name in sorted(pairs) if name not in ("", code)}
        for table in others:
            for kind, headings in self.publisher.code_lists.items():
                if set(headings) <= set(table.headings):
                    labels[kind] |= dict(zip(*table.read(list(map(table.headings.index, headings)))[0], strict=True))
        return {kind: names for kind, names in labels.items() if names}

    def _with_one_flow(self, rows: Rows) -> Rows:
        """Keep exports or imports, say which, and refuse a flow that the user's columns would reverse."""
        flow, request = self.publisher.flow, self.request
        if flow is None:
            return rows
        is_import, file = _matches(self.publisher.imports), rows.files[0]
        source = file.table.headings[file.positions["source"]] if self._has_own_ends else ""
        from_partner = "partner" in folded(source)
        rows = self._with_one_value(rows, flow, lambda value: bool(is_import(value)) != from_partner and bool(source))
        for value in used(rows[flow.headings[0]]):
            kind = "imports" if is_import(value) else "exports"
            if not any(_matches(pattern)(value) for pattern in flow.preferred):
                if not source:
                    ends = [_heading(file.table, self.publisher.columns[role]) or role for role in _ENDS]
                    ends = ends[::-1] if is_import(value) else ends
                    other = " ".join(map(request.column_option, _ENDS, ends[::-1]))
                    remedy = f" If that is wrong, say {other}." if request.is_network else ""
                    request.warnings.append(
                        f"{rows.name} does not say whether it holds exports or imports. It was read as {kind}, "
                        f"in which {quoted(ends[0])} supplies {quoted(ends[1])}.{remedy}"
                    )
            elif source and bool(is_import(value)) != from_partner:
                raise InputError(
                    f"{rows.name}: the rows of the flow {quoted(value)} are {kind}, so with {quoted(source)} as the "
                    "source every link would be reversed. Swap the source and target columns, or name neither."
                )
            elif is_import(value) and request.is_network:
                request.notes.append("The rows are imports, so each link runs from the partner to the reporter.")
            elif is_import(value):
                request.warnings.append(f"{rows.name}: the values are each country's imports, and not its exports.")
        return rows

    def _with_one_value(self, rows: Rows, choice: Choice, is_unfit: Callable[[str], bool] = lambda _: False) -> Rows:
        """Keep the best value that each period has. A link whose total is absent keeps its parts."""
        name = choice.headings[0]
        if name not in rows or len(values := used(rows[name])) < 2:
            return rows
        tests, unknown = list(map(_matches, choice.preferred)), len(choice.preferred)
        ranks = {value: next((at for at, test in enumerate(tests) if test(value)), unknown) for value in values}
        order = [ranks.get(value, 0) + (unknown + 1) * is_unfit(value) for value in rows[name].categories]
        rank = pd.Series(np.array(order, np.int8)[rows[name].codes])
        scope = _links(rows) if name in self.publisher.parts else rows.period_numbers()
        rows = rows.drop({choice.item: (rank > rank.groupby(scope).transform("min")).to_numpy()})
        kept, heading = used(rows[name]), _heading(rows.files[0].table, choice.headings) or name
        if left_out := [value for value in values if value not in kept]:
            self.request.notes.append(f"Of {quoted(heading)}, kept {listing(kept)} and left out {listing(left_out)}.")
        if name in self.publisher.parts:
            return rows
        if len(unranked := [value for value in kept if value and ranks[value] == unknown]) > 1:
            options = " or ".join(self.request.option("where", f"{heading}={value}") for value in unranked[:8])
            raise InputError(f"{rows.name}: rows that differ in {quoted(heading)} cannot be mixed. Add {options}.")
        if len({ranks[value] for value in kept}) > 1:
            self.request.warnings.append(
                f"The periods differ in {quoted(heading)} ({listing(kept)}), so their results may not be comparable."
            )
        return rows

    def _between_countries(self, rows: Rows) -> Rows:
        """Apply the policies to the publisher's totals, and to its codes that are no countries."""
        publisher, request = self.publisher, self.request
        totals = {role: _is(rows, role, publisher.world) | _is(rows, role, publisher.totals) for role in _ENDS}
        if "commodity" in rows:
            totals["layer"] = np.zeros(len(rows), bool)
        for group, member in publisher.groups.items():
            periods = rows.period_numbers()
            beside = np.isin(periods, periods[np.logical_or.reduce([_is(rows, role, member) for role in totals])])
            totals = {role: marks | (_is(rows, role, group) & beside) for role, marks in totals.items()}
        strays = {role: _is(rows, role, publisher.non_countries) for role in _ENDS}
        parts = np.zeros(len(rows), bool)
        if not request.is_network:  # a country's exports are those to the world, or else to all its partners
            is_world = _is(rows, "target", publisher.world)
            cells = rows.numbers(rows.keys)
            parts = np.isin(cells, cells[is_world]) & ~is_world
            totals["target"] = totals["target"] & ~is_world
            del strays["target"]

        def codes(marks: dict[str, Bools]) -> str:
            columns = {role: rows[f"{role} name" if f"{role} name" in rows else _OWN_CODES[role]] for role in marks}
            return listing(sorted({code for role in marks for code in used(columns[role][marks[role]])}))

        reasons = {}
        if (is_total := np.logical_or.reduce(list(totals.values()))).any() and request.spec.totals != "keep":
            if is_total.all():
                raise InputError(
                    f"{rows.name} has only totals ({codes(totals)}), and no flow from one country to another. "
                    "Download it again, with every single country as a reporter and as a partner."
                )
            if request.spec.totals == "refuse":
                raise InputError(
                    f"{rows.place(rows.first(is_total))} is a total, and would count its parts twice. "
                    f"Leave out {codes(totals)} with {request.option('totals', 'drop')}."
                )
            request.notes.append(f"Left out as totals: {codes(totals)}.")
            reasons["totals"] = is_total
        if (is_stray := np.logical_or.reduce(list(strays.values()))).any():
            if request.spec.non_countries is None and self._has_own_ends:
                request.warnings.append(
                    f"These are no countries, but are analysed as nodes since you chose the columns: {codes(strays)}. "
                    f"Leave them out with {request.option('non_countries', 'drop')}."
                )
            elif request.spec.non_countries != "keep":
                request.notes.append(f"Left out as being no country: {codes(strays)}.")
                reasons["no country"] = is_stray
        return rows.drop(reasons | {"parts of a total": parts})

    def _at_one_level(self, rows: Rows, stem: Callable[[str], str]) -> Rows:
        """Leave out each commodity whose parts are all there. If only some are, the user must choose."""
        request, column = self.request, rows[self.request.commodity_role]
        periods = rows.period_numbers()
        heading = _heading(rows.files[0].table, self.publisher.columns["layer"])
        coarse = np.zeros(len(rows), bool)
        for members in pd.Series(periods).groupby(periods).indices.values():
            sums = np.bincount(column.codes[members], np.nan_to_num(rows.value[members]), len(column.categories))
            present = np.flatnonzero(sums > 0)
            codes = list(column.categories[present])
            parent = parents(list(map(stem, codes)))
            below = np.bincount(parent[parent >= 0], sums[present][parent >= 0], len(present))
            is_exceeded = _NEARLY_ALL * below > sums[present]
            if (is_doubtful := is_exceeded | ((below > 0) & (below < _NEARLY_ALL * sums[present]))).any():
                position = int(is_doubtful.argmax())
                whole, finer = codes[position], [codes[at] for at in np.flatnonzero(parent == position)]
                options = [request.option("code_length", length) for length in sorted(set(map(len, codes)))]
                if len(options) == 1 or not whole.isdecimal():
                    options = [request.option("where", f"{heading}{sign}{whole}") for sign in ("=", "!=")]
                problem = f"{quoted(whole)} includes {listing(finer, 3)}, and more. Choose"
                if is_exceeded[position]:
                    problem = (
                        f"{quoted(whole)} seems to include {listing(finer, 3)}, but is smaller. If a spreadsheet has "
                        "removed leading zeros, use the file as it was downloaded. If not, choose"
                    )
                raise InputError(f"{rows.name} mixes levels of codes: {problem} one level with {' or '.join(options)}.")
            coarse[members] = np.isin(column.codes[members], present[below > 0])
        if coarse.any():
            request.notes.append(
                f"Kept the finest codes, and left out those that sum them: {listing(used(column[coarse]))}. "
                f"For a coarser level, say {request.option('code_length', min(map(len, used(column[coarse]))))}."
            )
        return rows.drop({"totals": coarse})

    def _refuse_two_classifications(self, rows: Rows) -> None:
        """Refuse one pair's trade in two classifications. Different reporters may use different ones."""
        if "classification" not in rows or len(values := used(rows["classification"])) < 2:
            return
        if len(pd.unique(_links(rows, ["classification"]))) > len(pd.unique(_links(rows, []))):
            heading = _heading(rows.files[0].table, self.publisher.classification)
            options = " or ".join(self.request.option("where", f"{heading}={value}") for value in values)
            raise InputError(f"{rows.name} has the same trade in several classifications. Add {options}.")

    def _warn_of_gaps(self, rows: Rows) -> None:
        """Warn of empty cells in a column of values that the user chose, such as the weight in kilograms."""
        request = self.request
        column = request.spec.columns.get(request.value_role)
        if column and request.spec.missing is None and (gaps := np.count_nonzero(np.isnan(rows.value))):
            request.warnings.append(
                f"{quoted(str(column))} has no value in {gaps:,} of the {len(rows):,} selected rows, which were left "
                f"out. To accept that, say {request.option('missing', 'drop')}."
            )

    def _with_periods(self, rows: Rows) -> Rows:
        """Take the period out of the keys if there is only one, or if the user names the ends and adds up repeats."""
        spec = self.request.spec
        if "period" not in rows.keys or spec.columns.get("period"):
            return rows
        periods = used(rows["period"][~np.isnan(rows.value)])
        if len(periods) < 2 or (self._has_own_ends and spec.duplicates == "sum"):
            if "period" in self.publisher.columns:
                together = ", taken together" if len(periods) > 1 else ""
                self.request.notes.append(f"The rows are of {listing(periods)}{together}.")
            return replace(rows, keys=rows.keys[1:])
        self.request.notes.append(f"Each of the {len(periods):,} periods is analysed apart.")
        return rows
