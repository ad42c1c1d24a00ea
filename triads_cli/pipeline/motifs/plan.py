"""Which files a triad analysis consists of, and what each is made from."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from triads_cli import __version__
from triads_cli.data.layers import LayerKey
from triads_cli.ingest.ledger import Entry
from triads_cli.motifs.statistics import STATISTICS, without_weights
from triads_cli.nulls.chain import arms
from triads_cli.nulls.fitted import MOST_WEIGHTED_PAIRS
from triads_cli.nulls.keys import Key, stream
from triads_cli.nulls.models import MODELS, Model
from triads_cli.pipeline.motifs.settings import MotifSettings
from triads_cli.pipeline.store import Artifact, file_name

_SEPARATOR = "\x1f"  # between a period and a name, so that no two keys give one file
_PART_LINKS = 24_000_000  # sampled links in one file and one task


class Layer(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What the manifest says about a layer: the paper's Table 1, and what sizes its work."""

    name: str
    period: str = ""
    digest: str  # of its links
    known: str = ""  # the digest of what the side files say of its nodes
    others: str = ""  # the digest of its period's layers, if they are given
    nodes: int
    links: int
    weight: float | None
    reciprocity: float | None
    weighted_reciprocity: float | None
    possible_links: int  # suppliers x users
    classes: int  # distinct sets of one-way and mutual degrees

    @property
    def key(self) -> LayerKey:
        return LayerKey(self.name, self.period)

    @property
    def given(self) -> str:
        """The digests of what its second baseline holds fixed. Empty if it has no such baseline."""
        return self.known + self.others


class Contents(msgspec.Struct, frozen=True):
    """The triad analysis's share of the manifest."""

    layers: list[Layer]
    ledger: list[Entry]
    is_public: bool = False
    labels: dict[str, dict[str, str]] = {}  # the publisher's own names for the codes of layers and of nodes
    known: str = ""  # the digest of the side files' content


class Folder(NamedTuple):
    """The output folder, the versions that made its fits and its samples, and the digest of the side files."""

    root: Path
    fits_version: str
    draws_version: str
    known: str


@dataclass(frozen=True)
class LayerPlan:
    """The files of one layer that no model has a part in."""

    folder: Folder
    layer: Layer
    settings: MotifSettings

    @cached_property
    def statistics(self) -> tuple[str, ...]:
        """Those that are measured on the observed network."""
        return without_weights(self.settings.statistics) if self.layer.weight is None else self.settings.statistics

    @property
    def uses_weights(self) -> bool:
        return any(STATISTICS[name].needs_weights for name in self.statistics)

    @property
    def tests_money(self) -> bool:
        return any(STATISTICS[name].test == "money" for name in self.statistics)

    @cached_property
    def models(self) -> list["ModelPlan"]:
        return [ModelPlan(self, name) for name in self.settings.models]

    @cached_property
    def links(self) -> Artifact:
        return Artifact(self.path("layers"), {"input": self.layer.digest}, self.folder.fits_version)

    @cached_property
    def money(self) -> Artifact:
        return self.test_file("money", given=self.layer.given)

    @cached_property
    def sensitivity(self) -> Artifact:
        settings = self.settings
        return self.test_file("sensitivity", alpha=settings.alpha, models=settings.models, money=self.tests_money)

    def random_key(self, *purpose: str | int) -> Key:
        """The period is no part of it, so a year's results are those of a run on that year alone."""
        return stream(self.settings.seed, self.layer.name, *purpose)

    def path(self, folder: str, part: int | None = None) -> Path:
        name, period = self.layer.key
        return self.folder.root / f"{folder}/{file_name(period + _SEPARATOR + name if period else name, part)}"

    def file(self, stage: str, version: str, model: str = "", part: int | None = None, **settings: Any) -> Artifact:
        recipe = {"stage": stage, "part": part, "input": self.layer.digest, "settings": settings}
        if model:
            settings["model"] = model
        return Artifact(self.path(f"{stage}/{model}" if model else stage, part), recipe, version)

    def test_file(self, stage: str, model: str = "", part: int | None = None, **settings: Any) -> Artifact:
        """A test needs only the links, so it is always made by this version, which can then also `explain` it."""
        drawn = {"seed": self.settings.seed, "samples": self.settings.samples}
        return self.file(stage, __version__, model, part, **drawn, **settings)


@dataclass(frozen=True)
class ModelPlan:
    """The files of one layer under one model."""

    of: LayerPlan
    name: str

    @property
    def model(self) -> Model:
        return MODELS[self.name]

    @property
    def fits_weights(self) -> bool:
        return self.of.uses_weights and self.of.layer.possible_links <= MOST_WEIGHTED_PAIRS

    def random_key(self, *purpose: str | int) -> Key:
        return self.of.random_key(self.name, *purpose)

    @cached_property
    def parts(self) -> list[range]:
        """The samples, split by the layer's size alone, so that the files do not depend on --jobs."""
        samples = self.of.settings.samples
        count = min(-(-samples * max(self.of.layer.links, 1000) // _PART_LINKS), samples)
        return [range(samples * part // count, samples * (part + 1) // count) for part in range(count)]

    @cached_property
    def fit(self) -> Artifact:
        settings = {"max_steps": self.of.settings.max_steps, "weighted": self.fits_weights}
        return self.of.file("fit", self.of.folder.fits_version, self.name, None, **settings)

    @cached_property
    def samples(self) -> list[Artifact]:
        return self._drawn("sample")

    @cached_property
    def counts(self) -> list[Artifact]:
        return self._drawn("count", statistics=self.of.statistics)

    @cached_property
    def chain(self) -> list[Artifact]:
        """A file for each arm of the chain at fixed degrees."""
        count = arms(self.of.layer.links, self.of.settings.samples)
        return [self.of.test_file("calibration", self.name, part) for part in _numbered(count)]

    @cached_property
    def given(self) -> Artifact:
        return self.of.test_file("given", self.name, given=self.of.layer.given, models=self.of.settings.models)

    def _drawn(self, stage: str, **more: Any) -> list[Artifact]:
        settings = self.of.settings
        more |= {"seed": settings.seed, "samples": settings.samples, "weighted": self.fits_weights}
        version = self.of.folder.draws_version
        return [self.of.file(stage, version, self.name, part, **more) for part in _numbered(len(self.parts))]


def _numbered(count: int) -> list[int | None]:
    """A lone part has no number."""
    return list(range(count)) if count > 1 else [None]
