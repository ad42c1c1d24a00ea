"""What identifies a layer."""

from typing import NamedTuple

AGGREGATE = "(all)"  # the sum of a period's layers, whose name no input may take


class LayerKey(NamedTuple):
    """One commodity in one period, both as the user's own text. `period` is empty for an input without periods."""

    name: str
    period: str = ""

    def __str__(self) -> str:
        return f"{self.name} in {self.period}" if self.period else self.name
