"""The checks and policies that every input goes through, in their order."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from msgspec.structs import replace

from triads_cli.arrays import Bools
from triads_cli.errors import InputError
from triads_cli.ingest.codes import as_text
from triads_cli.ingest.concordances import apply_concordance, read_concordance
from triads_cli.ingest.duplicates import repeated_rows
from triads_cli.ingest.ledger import Entry, balance
from triads_cli.ingest.loading import Schema
from triads_cli.ingest.rows import Rows
from triads_cli.ingest.spec import InputSpec
from triads_cli.ingest.threads import in_threads
from triads_cli.ingest.totals import find_sums, is_total_name
from triads_cli.ingest.wording import listing, option, quoted

_NO_CODE = {"", "#N/A", "#REF!", "#VALUE!", "#NAME?"}  # what a failed lookup leaves in a spreadsheet
_SMALLEST, _LARGEST = 1e-30, 1e30  # sampled weights are float32, and need room around the observed ones


class Cleaner:
    """The steps from loaded rows to sorted, unique rows with positive values."""

    def __init__(self, spec: InputSpec, schema: Schema, loaded: Rows) -> None:
        self._spec, self._schema = spec, schema
        self._value_role = schema.roles[-1]
        self._rows_read = len(loaded) + sum(loss.rows for loss in loaded.losses)
        self._parts = loaded.parts
        self.weighted = self._value_role in loaded.parts[0].positions

    def check(self, rows: Rows) -> Rows:
        """Apply the policies for totals, missing and negative values and repeats; the result is sorted and unique."""
        named = {
            kind: set(filter(is_total_name, rows.keys[roles[0]].names)) for kind, roles in self._summable().items()
        }
        rows = self._without_totals(rows, named, "by its name")
        rows = self._unique(self._without_negative(self._without_missing(rows)))
        if self.weighted and self._spec.totals != "keep" and len(rows):
            roles = [role for roles in self._summable().values() for role in roles]
            sums = dict(zip(roles, in_threads(partial(find_sums, rows), roles), strict=True))
            found = {kind: set().union(*(sums[role] for role in roles)) for kind, roles in self._summable().items()}
            rows = self._without_totals(rows, found, "since it equals the sum of the rest")
        return rows

    def coarsen(self, rows: Rows) -> Rows:
        """Apply the concordances in their order, then cut the activities' codes, and add up what falls together."""
        spec, digits = self._spec, self._spec.digits
        if not len(rows) or not (spec.concordances or digits):
            return rows
        for entry in spec.concordances:
            if entry.kind not in self._schema.kinds:
                raise InputError(
                    f"{entry.file}: {self._schema.section} have no codes of the kind {quoted(entry.kind)}. "
                    f"Set its `kind` to one of {listing(self._summable())}."
                )
            rows = apply_concordance(
                rows, read_concordance(entry, self._schema.section), self._schema.kinds[entry.kind]
            )
        if digits:
            rows = rows.with_keys({"activity": rows.keys["activity"].renamed(lambda code: code[:digits])})
        rows, repeats = rows.sorted()
        return rows.merged(repeats, "merged under a coarser code")

    def finish(self, rows: Rows) -> tuple[Rows, list[Entry]]:
        """Drop what carries nothing from one code to another, and close the ledger."""
        minimum = self._spec.min_weight
        if minimum and not self.weighted:
            raise InputError(
                f"{self._files()} has no weights to compare with {self._option('min_weight', f'{minimum:g}')}. "
                f"Leave that out, or say {self._option('columns.weight', 'NAME')}."
            )
        rows = rows.drop(
            {"self-loops": rows.self_loops(), "zeros": rows.value == 0, "below the minimum": rows.value < minimum}
        )
        if not len(rows):
            lost = ", ".join(f"{loss.item}: {loss.rows:,}" for loss in rows.losses if loss.rows)
            raise InputError(
                f"{self._files()}: none of the {self._rows_read:,} rows is left ({lost}). "
                "Check the choice of columns, the filters and the minimum."
            )
        self._refuse_extremes(rows)
        ledger = balance(self._rows_read, list(rows.losses), Entry("kept", len(rows), float(rows.value.sum())))
        return rows, ledger if self.weighted else [replace(entry, value=0.0) for entry in ledger]

    def _option(self, key: str, value: str) -> str:
        return option(self._schema.section, key, value)

    def _files(self) -> str:
        others = len(self._parts) - 1
        return self._parts[0].table.name + (f" (with {others} more)" if others else "")

    def _summable(self) -> dict[str, tuple[str, ...]]:
        return {kind: roles for kind, roles in self._schema.kinds.items() if kind != "year"}

    def _without_totals(self, rows: Rows, totals: Mapping[str, set[str]], evidence: str) -> Rows:
        marks = {
            role: rows.keys[role].where(codes.__contains__)
            for kind, codes in totals.items()
            for role in self._schema.kinds[kind]
            if codes and self._spec.totals != "keep"
        }
        if not marks:
            return rows
        marked = np.logical_or.reduce(list(marks.values()))
        if self._spec.totals == "refuse" and marked.any():
            row = rows.first(marked)
            role = next(role for role in marks if marks[role][row])
            found = sorted(
                {code for role in marks for code in rows.keys[role].take(np.flatnonzero(marks[role])).used()}
            )
            code, keep = rows.keys[role][row], self._option("totals", "keep")
            roles = next(roles for roles in self._schema.kinds.values() if role in roles)
            only_this = " ".join(
                self._option("where", f"{each}!={code}") for each in roles if code in rows.keys[each].used()
            )
            choice = f" To leave out one and keep the rest, use {keep} with, say, {only_this}." if found[1:] else ""
            raise InputError(
                f"{rows.place(row)}: the {role} {quoted(code)} looks like a total, {evidence}, "
                f"and would count everything twice. Leave out {listing(found)} with {self._option('totals', 'drop')}, "
                f"or say {keep}.{choice}"
            )
        return rows.drop({"totals": marked})

    def _without_missing(self, rows: Rows) -> Rows:
        no_code = np.zeros(len(rows), bool)
        for codes in rows.keys.values():
            no_code |= codes.where(_NO_CODE.__contains__)
        # A matrix often leaves its diagonal blank, and no self-loop is used anyway.
        unknown = np.isnan(rows.value)
        blank_diagonal = unknown & rows.self_loops() if self._spec.matrix else np.zeros(len(rows), bool)
        missing = no_code | (unknown & ~blank_diagonal)
        if self._spec.missing == "refuse" and missing.any():
            row = rows.first(missing)
            role = next((role for role, codes in rows.keys.items() if codes[row] in _NO_CODE), self._value_role)
            cell, wanted = (
                (rows.keys[role][row], "code") if role in rows.keys else (_cell(rows, row, role), "finite number")
            )
            problem = f"is {quoted(cell)}, which is not a {wanted}" if cell else "is empty"
            raise self._refusal(rows, missing, f"the {role} {problem}", "missing")
        return rows.drop({"self-loops": blank_diagonal, "missing codes": no_code, "missing values": unknown})

    def _without_negative(self, rows: Rows) -> Rows:
        negative = rows.value < 0
        if self._spec.negative == "refuse" and negative.any():
            problem = f"the {self._value_role} {rows.value[rows.first(negative)]:.15g} is negative"
            raise self._refusal(rows, negative, problem, "negative")
        return rows.drop({"negative values": negative})

    def _refusal(self, rows: Rows, marked: Bools, problem: str, policy: str) -> InputError:
        count = int(marked.sum())
        such = f"all {count:,} such rows" if count > 1 else "the row"
        return InputError(
            f"{rows.place(rows.first(marked))}: {problem}. "
            f"Correct it, or leave out {such} with {self._option(policy, 'drop')}."
        )

    def _unique(self, rows: Rows) -> Rows:
        rows, repeats = rows.sorted()
        if self._spec.duplicates == "refuse" and repeats.any():
            raise repeated_rows(rows, repeats, self._schema.request(self._spec))
        return rows.merged(repeats, "added to another row")

    def _refuse_extremes(self, rows: Rows) -> None:
        if rows.value.min() < _SMALLEST or rows.value.max() > _LARGEST:
            row = rows.first((rows.value < _SMALLEST) | (rows.value > _LARGEST))
            raise InputError(
                f"{rows.place(row)}: the {self._value_role} {rows.value[row]:g} lies outside {_SMALLEST:g} to "
                f"{_LARGEST:g}. Use another unit, or drop tiny values with {self._option('min_weight', '1e-30')}."
            )


def _cell(rows: Rows, row: int, role: str) -> str:
    """What the file says, read again: the text of numbers is not kept."""
    part, position = rows.locate(row)
    return as_text(part.table.read([], [part.positions[role]])[1][0][position].as_py())
