"""The settings of the synergy analysis."""

import re
from collections import Counter
from typing import Annotated

from msgspec import Meta, Struct

from triads_cli.errors import InputError
from triads_cli.ingest.spec import InputSpec
from triads_cli.pipeline.settings import Level, Samples, Settings
from triads_cli.synergy.published import ALL, RANDOM
from triads_cli.synergy.shuffling import PERMUTATIONS

_LAG_RANGE = re.compile(r"\s*(-?\d{1,4})\s*(?:-\s*(-?\d{1,4})\s*)?")
_Codes = Annotated[tuple[str, ...], Meta(min_length=1)]


class RegionSpec(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """A block of the assist matrix. A code that ends in `*` stands for every code that starts with the rest."""

    name: Annotated[str, Meta(min_length=1)]
    technologies: _Codes = ("*",)
    products: _Codes = ("*",)


class SynergySettings(Settings, frozen=True, kw_only=True):
    """All that a synergy run can be told. docs/synergies.md explains each."""

    samples: Samples = 1000
    alpha: Level = 0.01
    lags: str | int | Annotated[tuple[int, ...], Meta(min_length=1)] = (0,)
    permutations: Annotated[int, Meta(ge=99, le=999_999)] = PERMUTATIONS
    random_motifs: Annotated[int, Meta(ge=1)] = 5500
    regions: tuple[RegionSpec, ...] = ()
    technologies: InputSpec = InputSpec()
    products: InputSpec = InputSpec()

    def __post_init__(self) -> None:
        for name, uses in Counter([RANDOM, ALL, *(region.name for region in self.regions)]).items():
            if uses > 1:
                raise InputError(f"The region name {name!r} is taken. Give each region a name of its own.")

    @property
    def lag_list(self) -> list[int]:
        if isinstance(self.lags, tuple):
            return sorted(set(self.lags))
        return sorted({lag for part in str(self.lags).split(",") for lag in _lag_range(part)})

    def stored(self) -> dict[str, object]:
        return {**super().stored(), "lags": self.lag_list}


def _lag_range(text: str) -> range:
    ends = _LAG_RANGE.fullmatch(text)
    lags = range(int(ends[1]), int(ends[2] or ends[1]) + 1) if ends else range(0)
    if not lags:
        raise InputError(f"The lag {text.strip()!r} is not valid. Give years or rising ranges, such as 0,5 or 0-10.")
    return lags
