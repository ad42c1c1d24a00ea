"""A triad analysis in its output folder: the layers, the settings, and which files are up to date."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import msgspec

from triads_cli.ingest.flows import read_flows
from triads_cli.ingest.loading import Sources
from triads_cli.pipeline.motifs import layers, splitting
from triads_cli.pipeline.motifs.plan import STAGE_FOLDERS, Contents, Job
from triads_cli.pipeline.motifs.settings import FIXED_BY_FIT, TriadSettings
from triads_cli.pipeline.provenance import fingerprint, input_fingerprint
from triads_cli.pipeline.settings import checked
from triads_cli.pipeline.study import BaseStudy, Given
from triads_cli.pipeline.workspace import Manifest, Workspace

log = logging.getLogger("triads")


class Study(BaseStudy[TriadSettings]):
    analysis, settings_type, fixed_by_fit = "triads", TriadSettings, FIXED_BY_FIT

    def __init__(self, workspace: Workspace, manifest: Manifest, settings: TriadSettings) -> None:
        super().__init__(workspace, manifest, settings)
        self.contents = msgspec.convert(manifest.contents, Contents)
        self.layers = [layer for layer in self.contents.layers if layer.links]
        self.jobs = [
            Job(workspace.root, manifest.version, layer, model, settings)
            for layer in self.layers
            for model in settings.models
        ]

    @cached_property
    def layer_labels(self) -> dict[str, str]:
        codes = [layer.name for layer in self.contents.layers]
        return dict(zip(codes, self.labels.name("layer", codes), strict=True))

    def fitted_jobs(self) -> list[Job]:
        """Those of the layers that every model fits."""
        self.require((file for job in self.jobs for file in (job.links, job.fit)), "fit")
        failures = self.failures()
        return [job for job in self.jobs if job.layer.name not in failures]

    def failures(self) -> dict[str, str]:
        reasons = ((job.layer.name, (self.notes(job.fit) or {}).get("failure")) for job in self.jobs)
        return {name: reason for name, reason in reasons if reason}

    def commit(self) -> None:
        self.keep_only(STAGE_FOLDERS, (artifact for job in self.jobs for artifact in job.files))


@contextmanager
def begun(sources: Sources, out: Path, given: Given) -> Iterator[Study]:
    """Lock the folder and bring `layers/` up to date. Nothing changes until all input has been found good."""
    settings = checked(TriadSettings, given)
    workspace = Workspace(out, "triads")
    with workspace.locked(create=True):
        files = list(sources) if isinstance(sources, Sequence) else []
        digest = fingerprint(input_fingerprint(files, settings.flows), settings.aggregate) if files else None
        study, fresh = Study.of_same_input(workspace, settings, digest), []
        if study is None or any(study.lacks(job.links) for job in study.jobs):
            flows = read_flows(sources, settings.flows)
            fresh = list(splitting.split(flows, settings.aggregate))
            contents = Contents([layer for layer, _ in fresh], flows.ledger)
            study = Study.of_input(workspace, settings, files, digest, contents)
            log.info("rows: %s", ", ".join(f"{entry.rows:,} {entry.item}" for entry in flows.ledger))
        splitting.refuse_oversized(study.layers, any(job.is_weighted for job in study.jobs))
        study.labels  # noqa: B018 (a bad table of labels is bad input too)
        study.commit()
        lacking = {job.layer.name: job.links for job in study.jobs if study.lacks(job.links)}
        for layer, links in fresh:
            if layer.name in lacking:
                layers.write(lacking[layer.name], layer, links)
        yield study
