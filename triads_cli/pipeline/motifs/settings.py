"""The settings of the triad analysis."""

from collections.abc import Collection
from typing import Annotated

from msgspec import Meta, structs

from triads_cli.ingest.spec import InputSpec, TableSpec
from triads_cli.motifs.statistics import STATISTICS
from triads_cli.nulls.models import MODELS
from triads_cli.nulls.monte_carlo import samples_needed
from triads_cli.pipeline.settings import Level, Samples, Settings
from triads_cli.report.motifs.disclosure import Rules
from triads_cli.text import listed, quoted


class SideFile(TableSpec, frozen=True, kw_only=True):
    """A table of what is known about the nodes or their pairs."""

    file: str


class MotifSettings(Settings, frozen=True, kw_only=True):
    samples: Samples = 500
    alpha: Level = 0.05
    models: Annotated[tuple[str, ...], Meta(min_length=1)] = tuple(MODELS)
    statistics: tuple[str, ...] = ("count", "flux")
    aggregate: bool = True
    calibration: bool = True
    public: bool | None = None  # unless it is set, only a publisher's download is public
    disclosure: Rules = Rules()
    max_steps: Annotated[int, Meta(ge=1)] = 200
    flows: InputSpec = InputSpec()
    period_column: str | int | None = None
    given_groups: SideFile | None = None
    given_places: SideFile | None = None
    given_pairs: SideFile | None = None
    given_other_layers: bool = False

    def __post_init__(self) -> None:
        structs.force_setattr(self, "models", _in_order("models", self.models, MODELS))
        # The other statistics are measured with the counts.
        structs.force_setattr(self, "statistics", _in_order("statistics", ("count", *self.statistics), STATISTICS))
        if self.period_column is not None:
            columns = self.flows.columns | {"period": self.period_column}
            structs.force_setattr(self, "flows", structs.replace(self.flows, columns=columns))
            structs.force_setattr(self, "period_column", None)

    @property
    def given(self) -> list[str]:
        """What the second baseline holds fixed. Empty if there is none."""
        chosen = {
            "groups": self.given_groups,
            "places": self.given_places,
            "pairs": self.given_pairs,
            "other layers": self.given_other_layers,
        }
        return [name for name, value in chosen.items() if value]

    def lack_of_samples(self) -> str:
        """Say why these samples can give no verdict, or return an empty text if they can."""
        fewest = samples_needed(self.alpha)
        if not self.calibration or self.samples >= fewest:
            return ""
        return (
            f"With {self.samples} samples no p-value can reach the level {self.alpha}. "
            f"Give --samples {fewest} or more (500 is usual), or --no-calibration."
        )


def _in_order(setting: str, chosen: Collection[str], catalogue: Collection[str]) -> tuple[str, ...]:
    """Return the chosen names in the catalogue's order, so that the order given changes no result."""
    for name in chosen:
        if name not in catalogue:
            raise ValueError(f"The setting {setting} cannot hold {quoted(name)}. It may hold {listed(catalogue)}.")
    return tuple(name for name in catalogue if name in chosen)
