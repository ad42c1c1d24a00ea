"""A synergy analysis in its output folder."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from triads_cli.ingest.loading import Sources
from triads_cli.ingest.panels import read_panel
from triads_cli.pipeline.provenance import fingerprint, input_fingerprint
from triads_cli.pipeline.settings import checked
from triads_cli.pipeline.study import BaseStudy, Given
from triads_cli.pipeline.synergy import costs, layers
from triads_cli.pipeline.synergy.contents import Contents
from triads_cli.pipeline.synergy.plan import FOLDERS, Plan
from triads_cli.pipeline.synergy.settings import SynergySettings
from triads_cli.pipeline.workspace import Workspace
from triads_cli.report.synergy.schemas import INPUTS

log = logging.getLogger("triads")


class Study(BaseStudy[SynergySettings]):
    analysis, settings_type, fixed_by_fit = "synergy", SynergySettings, INPUTS

    @cached_property
    def plan(self) -> Plan:
        return Plan(self.workspace.root, self.manifest.version, self.settings, Contents.of(self.manifest))

    @cached_property
    def names(self) -> dict[str, dict[str, str]]:
        """For technologies and for products, the label of every code."""
        kinds = {"technology": self.plan.technologies, "product": self.plan.products}
        return {kind: dict(zip(codes, self.labels.name(kind, codes), strict=True)) for kind, codes in kinds.items()}

    def require_fits(self) -> None:
        plan = self.plan
        self.require((file for year in plan.contents.years for file in (plan.layer(year), plan.fit(year))), "fit")

    def commit(self) -> None:
        """Bad lags, regions, labels or sizes are refused before anything changes."""
        costs.refuse_oversized(self.plan)
        self.names  # noqa: B018 (reads the labels)
        self.keep_only(FOLDERS, self.plan.artifacts())


@contextmanager
def begun(technologies: Sources, products: Sources, out: Path, given: Given) -> Iterator[Study]:
    """Lock the folder and bring `layers/` up to date."""
    settings = checked(SynergySettings, given)
    inputs = {
        name: (sources, getattr(settings, name)) for name, sources in zip(INPUTS, (technologies, products), strict=True)
    }
    files = [list(sources) if isinstance(sources, list | tuple) else [] for sources, _ in inputs.values()]
    workspace = Workspace(out, Study.analysis)
    with workspace.locked(create=True):
        digests = [input_fingerprint(paths, spec) for paths, (_, spec) in zip(files, inputs.values(), strict=True)]
        digest = fingerprint(digests) if all(files) else None
        study, fresh = Study.of_same_input(workspace, settings, digest), list[layers.Layer]()
        if study is None or any(study.lacks(study.plan.layer(year)) for year in study.plan.contents.years):
            contents, fresh = layers.split({name: read_panel(*source, name) for name, source in inputs.items()})
            study = Study.of_input(workspace, settings, [*files[0], *files[1]], digest, contents)
            _tell_what_was_read(contents)
        study.commit()
        while fresh:  # letting go of each layer as it is written
            layer = fresh.pop()
            if study.lacks(file := study.plan.layer(layer.name)):
                layer.write(file)
        yield study


def _tell_what_was_read(contents: Contents) -> None:
    for name, side in contents.sides.items():
        log.info("rows of %s: %s", name, ", ".join(f"{entry.rows:,} {entry.item}" for entry in side.ledger))
