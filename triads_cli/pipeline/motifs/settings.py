"""The settings of the triad analysis."""

from typing import Annotated, Literal

from msgspec import Meta, structs

from triads_cli.ingest.spec import InputSpec
from triads_cli.motifs.significance import samples_needed
from triads_cli.pipeline.settings import Level, Samples, Settings

ModelName = Literal["directed", "reciprocal"]
Statistic = Literal["count", "flux", "intensity"]
_MODELS: tuple[ModelName, ...] = ("directed", "reciprocal")
_STATISTICS: tuple[Statistic, ...] = ("count", "flux", "intensity")

# Only `fit` reads these. The others may also be changed at a later stage.
FIXED_BY_FIT = ("flows", "aggregate", "models", "max_steps")


class TriadSettings(Settings, frozen=True, kw_only=True):
    samples: Samples = 500
    alpha: Level = 0.05
    models: Annotated[tuple[ModelName, ...], Meta(min_length=1)] = _MODELS
    statistics: tuple[Statistic, ...] = ("count", "flux")
    aggregate: bool = True
    calibration: bool = True
    max_steps: Annotated[int, Meta(ge=1)] = 200
    flows: InputSpec = InputSpec()

    def __post_init__(self) -> None:
        # In one order, so that the order given changes no result. The other statistics are tested with the counts.
        structs.force_setattr(self, "models", tuple(name for name in _MODELS if name in self.models))
        statistics = tuple(name for name in _STATISTICS if name in ("count", *self.statistics))
        structs.force_setattr(self, "statistics", statistics)
        fewest = samples_needed(self.alpha)
        if self.calibration and self.samples < fewest:
            raise ValueError(
                f"With {self.samples} samples no p-value can reach the level {self.alpha}. "
                f"Give --samples {fewest} or more (500 is usual), or --no-calibration."
            )
