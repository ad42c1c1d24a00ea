"""Which files a triad analysis consists of, and what each is made from."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from triads_cli.ingest.ledger import Entry
from triads_cli.nulls.keys import Key, stream
from triads_cli.nulls.models import MODELS, Model
from triads_cli.pipeline.motifs.layers import Layer
from triads_cli.pipeline.motifs.settings import TriadSettings
from triads_cli.pipeline.store import Artifact, file_name

STAGE_FOLDERS = ("layers", "fit", "sample", "count", "calibration")
_PART_LINKS = 24_000_000  # sampled links in one file and one task


class Contents(msgspec.Struct, frozen=True):
    """The triad analysis's share of the manifest."""

    layers: list[Layer]
    ledger: list[Entry]


@dataclass(frozen=True)
class Job:
    """One layer under one model."""

    root: Path
    version: str
    layer: Layer
    model_name: str
    settings: TriadSettings

    @property
    def model(self) -> Model:
        return MODELS[self.model_name]

    @property
    def statistics(self) -> tuple[str, ...]:
        return ("count",) if self.layer.weight is None else self.settings.statistics

    @property
    def is_weighted(self) -> bool:
        return len(self.statistics) > 1

    def key(self, *purpose: str | int) -> Key:
        return stream(self.settings.seed, self.layer.name, self.model_name, *purpose)

    @property
    def links(self) -> Artifact:
        return Artifact(self.root / "layers" / file_name(self.layer.name), {"input": self.layer.digest}, self.version)

    @cached_property
    def parts(self) -> list[range]:
        """The samples, split by the layer's size alone, so that the files do not depend on --jobs."""
        samples = self.settings.samples
        count = min(-(-samples * max(self.layer.links, 1000) // _PART_LINKS), samples)
        return [range(samples * part // count, samples * (part + 1) // count) for part in range(count)]

    @cached_property
    def fit(self) -> Artifact:
        return self._file("fit", max_steps=self.settings.max_steps)

    @cached_property
    def samples(self) -> list[Artifact]:
        return self._in_parts("sample")

    @cached_property
    def counts(self) -> list[Artifact]:
        return self._in_parts("count", statistics=self.statistics)

    @cached_property
    def balanced(self) -> list[Artifact]:
        """The weighted statistics of the samples after balancing. Always numbered, unlike the chain beside them."""
        parts = range(len(self.parts) if self.is_weighted else 0)
        return [self._sampled("calibration", part, statistics=self.statistics) for part in parts]

    @cached_property
    def calibration(self) -> Artifact:
        return self._sampled("calibration", None, statistics=self.statistics)

    @property
    def files(self) -> list[Artifact]:
        """All that may stay in the folder. Switching calibration off deletes nothing."""
        return [self.links, self.fit, *self.samples, *self.counts, *self.balanced, self.calibration]

    @property
    def measured(self) -> list[Artifact]:
        """All that the report reads."""
        return [*self.counts, *self.balanced, self.calibration] if self.settings.calibration else self.counts

    def made_from_samples(self, part: int) -> list[Artifact]:
        return [self.counts[part], *self.balanced[part : part + self.settings.calibration]]

    def _in_parts(self, stage: str, **settings: Any) -> list[Artifact]:
        numbers = range(len(self.parts)) if len(self.parts) > 1 else [None]
        return [self._sampled(stage, number, **settings) for number in numbers]

    def _sampled(self, stage: str, part: int | None, **settings: Any) -> Artifact:
        return self._file(stage, part, seed=self.settings.seed, samples=self.settings.samples, **settings)

    def _file(self, stage: str, part: int | None = None, **settings: Any) -> Artifact:
        settings |= {"model": self.model_name, "weighted": self.is_weighted}
        path = self.root.joinpath(stage, self.model_name, file_name(self.layer.name, part))
        recipe = {"stage": stage, "part": part, "input": self.layer.digest, "settings": settings}
        return Artifact(path, recipe, self.version)
