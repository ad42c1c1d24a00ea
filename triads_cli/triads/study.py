"""A triad analysis in its output folder: the layers, the settings, and which files are up to date."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Union

import msgspec

from triads_cli.ingest.flows import read_flows
from triads_cli.ingest.labels import Labels, read_labels
from triads_cli.runtime.provenance import fingerprint, input_fingerprint
from triads_cli.runtime.runner import Runner
from triads_cli.runtime.settings import checked, merged
from triads_cli.runtime.store import Artifact
from triads_cli.runtime.workspace import Manifest, Workspace
from triads_cli.triads import layers
from triads_cli.triads.plan import STAGE_FOLDERS, Contents, Job, layer_file
from triads_cli.triads.settings import FIXED_BY_FIT, TriadSettings

if TYPE_CHECKING:
    import pandas as pd

Sources = Union[Sequence[Path], "pd.DataFrame"]
log = logging.getLogger("triads")


class Study:
    def __init__(self, workspace: Workspace, manifest: Manifest, settings: TriadSettings) -> None:
        self.workspace, self.settings = workspace, settings
        self.manifest = msgspec.structs.replace(manifest, settings=settings.stored())
        self.contents = msgspec.convert(manifest.contents, Contents)
        self.runner = Runner(settings)
        self.layers = [layer for layer in self.contents.layers if layer.links]
        self.jobs = [Job(workspace.root, layer, model, settings) for layer in self.layers for model in settings.models]
        self._notes: dict[Path, dict[str, Any] | None] = {}

    @classmethod
    def stored(cls, out: Path, given: Mapping[str, Any]) -> "Study":
        """As `fit` left it, under the settings that a later stage may change."""
        workspace = Workspace(out, "triads")
        manifest = workspace.manifest()
        changes = {name: value for name, value in given.items() if name not in FIXED_BY_FIT}
        return cls(workspace, manifest, checked(TriadSettings, merged(manifest.settings, changes)))

    @cached_property
    def labels(self) -> Labels:
        return read_labels(self.settings.labels)

    def notes(self, artifact: Artifact) -> dict[str, Any] | None:
        """None until the file is up to date."""
        if self._notes.get(artifact.path) is None:
            self._notes[artifact.path] = artifact.notes()
        return self._notes[artifact.path]

    def lacks(self, artifact: Artifact) -> bool:
        return self.notes(artifact) is None

    def require(self, artifacts: Sequence[Artifact], stage: str) -> None:
        self.workspace.require(filter(self.lacks, artifacts), stage)

    def fitted_jobs(self) -> list[Job]:
        """Those of the layers that every model fits."""
        self.require(
            [*(layer_file(self.workspace.root, layer) for layer in self.layers), *(job.fit for job in self.jobs)], "fit"
        )
        failures = self.failures()
        return [job for job in self.jobs if job.layer.name not in failures]

    def failures(self) -> dict[str, str]:
        reasons = ((job.layer.name, (self.notes(job.fit) or {}).get("failure")) for job in self.jobs)
        return {name: reason for name, reason in reasons if reason}

    def commit(self) -> None:
        """Store the settings, and delete what was made from other data or with other settings."""
        self.workspace.save(self.manifest)
        wanted = [layer_file(self.workspace.root, layer) for layer in self.layers]
        wanted += [artifact for job in self.jobs for artifact in (job.fit, *job.samples, *job.measured)]
        self.workspace.sweep(STAGE_FOLDERS, wanted, is_current=lambda artifact: not self.lacks(artifact))


@contextmanager
def begun(sources: Sources, out: Path, given: Mapping[str, Any]) -> Iterator[Study]:
    """Lock the folder and bring `layers/` up to date. Nothing changes until all input has been found good."""
    settings = checked(TriadSettings, given)
    workspace = Workspace(out, "triads")
    with workspace.locked(create=True):
        files = list(sources) if isinstance(sources, Sequence) else []
        digest = fingerprint(input_fingerprint(files, settings.flows), settings.aggregate)
        manifest, fresh = workspace.stored_manifest(), []
        study = (
            Study(workspace, manifest, settings)
            if files and manifest and manifest.input_fingerprint == digest
            else None
        )
        if study is None or any(study.lacks(job.links) for job in study.jobs):
            flows = read_flows(sources, settings.flows)
            fresh = list(layers.split(flows, settings.aggregate))
            contents = Contents([layer for layer, _ in fresh], flows.ledger)
            manifest = Manifest(
                analysis="triads",
                settings={},
                inputs=[path.name for path in files],
                input_fingerprint=digest if files else fingerprint(contents),
                contents=msgspec.json.decode(msgspec.json.encode(contents)),
            )
            study = Study(workspace, manifest, settings)
            log.info("rows: %s", ", ".join(f"{entry.rows:,} {entry.item}" for entry in flows.ledger))
        layers.refuse_oversized(study.layers, any(job.is_weighted for job in study.jobs))
        study.labels  # noqa: B018 (a bad table of labels is bad input too)
        study.commit()
        for layer, links in fresh:
            if layer.links and study.lacks(artifact := layer_file(workspace.root, layer)):
                layers.write(artifact, layer, links)
        yield study


@contextmanager
def resumed(out: Path, given: Mapping[str, Any]) -> Iterator[Study]:
    with Workspace(out, "triads").locked():
        yield Study.stored(out, given)
