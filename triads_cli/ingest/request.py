"""What is wanted from a file, and how its user would ask for something else."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass

from triads_cli.ingest.cells import folded
from triads_cli.ingest.spec import InputSpec, TableSpec

_FLAGS = {"duplicates": "--sum-duplicates", "header": "--no-header", "matrix": "--matrix"}


@dataclass(frozen=True)
class Request:
    """Any table: the user's settings for it, and the roles that its columns play."""

    spec: TableSpec
    section: str  # of the config, for messages
    roles: tuple[str, ...]

    @property
    def matrix(self) -> bool:
        return isinstance(self.spec, InputSpec) and self.spec.matrix

    def recognised(self, headings: Iterable[str]) -> int:
        """How many of the wanted columns these headings name."""
        if self.matrix or not self.spec.header:
            return 0
        wanted = (self.spec.columns.get(role, role) for role in self.roles)
        return len({folded(name) for name in wanted if isinstance(name, str)} & set(map(folded, headings)))

    def option(self, key: str, value: str | float) -> str:
        """A setting as the user would type it: a flag for the flows, a config key for every other table."""
        if self.section != "flows":
            setting = json.dumps([value] if key == "where" else value, ensure_ascii=False)
            table = f"[{self.section}]" if isinstance(self.spec, InputSpec) else f"[[{self.section}]]"
            return f"`{key} = {setting}` under {table} in the config"
        if key.startswith("columns."):
            return f"--{key.removeprefix('columns.')}-column {value or 'none'}"
        if key == "where" and re.search(r"[\s()'&;|<>]", str(value)):  # which a shell would take apart
            value = json.dumps(value, ensure_ascii=False)
        return _FLAGS.get(key, f"--{key.replace('_', '-')} {value}")

    def column_option(self, role: str, column: str | bool = "NAME") -> str:
        return self.option(f"columns.{role}", column)


@dataclass(frozen=True)
class InputRequest(Request):
    """The flows or a panel. Its roles are a slice (layer or year), two codes within it, and a value."""

    spec: InputSpec
    optional: tuple[str, ...]  # the roles that need no column
    kinds: dict[str, tuple[str, ...]]  # the roles that share one list of codes

    @property
    def value_role(self) -> str:
        return self.roles[-1]

    @property
    def summable(self) -> dict[str, tuple[str, ...]]:
        """The kinds whose codes may be parts of a whole."""
        return {kind: roles for kind, roles in self.kinds.items() if kind not in ("year", "period")}
