"""A triad report's tables, with the choices that its page and its figures both make."""

from collections import Counter
from collections.abc import Mapping
from functools import cached_property

from triads_cli.data.layers import AGGREGATE
from triads_cli.report.results import Results, Row

MODELS = {"directed": "Directed model", "reciprocal": "Reciprocal model"}
STATISTICS = {"count": "Count", "flux": "Flux", "intensity": "Intensity"}
RULES = {"verdict": "Calibrated test", "band": "Published band"}


def layer_title(name: str) -> str:
    """A name that can stand alone as a heading, as a bare `2` cannot."""
    if name == AGGREGATE:
        return f"{name}, the sum of all layers"
    return f"Layer {name}" if name.replace(".", "").isdigit() else name


def distinct_names(labels: Mapping[str, str]) -> dict[str, str]:
    """Each code's label, with the code added where two codes share a label."""
    uses = Counter(labels.values())
    return {code: label if uses[label] == 1 else f"{label} ({code})" for code, label in labels.items()}


class TriadResults(Results):
    @cached_property
    def names(self) -> dict[str, str]:
        """Each layer's name by its code."""
        return distinct_names({row["layer"]: row["label"] for row in self.rows("layers")})

    @cached_property
    def layers(self) -> list[Row]:
        named = [(row, self.names[row["layer"]]) for row in self.rows("layers")]
        return [row | {"name": name, "title": layer_title(name)} for row, name in named]

    @cached_property
    def own_layers(self) -> list[Row]:
        """The user's layers, without their sum."""
        return [row for row in self.layers if row["layer"] != AGGREGATE]

    @cached_property
    def models(self) -> list[str]:
        """From the loosest to the strictest."""
        return [model for model in MODELS if model in self.settings["models"]]

    @cached_property
    def statistics(self) -> list[str]:
        """Those measured, which for a file without weights are fewer than those asked for."""
        measured = set(self.tables["motifs"]["statistic"]) or {"count"}
        return [statistic for statistic in STATISTICS if statistic in measured]

    @cached_property
    def rules(self) -> list[str]:
        """The columns of `motifs` that say what is a motif, the leading one first."""
        return list(RULES) if self.settings["calibration"] else ["band"]
