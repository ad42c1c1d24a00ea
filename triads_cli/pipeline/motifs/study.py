"""The triad analysis as the stage driver sees it."""

import logging
from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from typing import Any

import msgspec

from triads_cli.errors import LayersFailed
from triads_cli.ingest.flows import read_flows
from triads_cli.ingest.loading import Sources
from triads_cli.ingest.spec import AGGREGATE
from triads_cli.pipeline.motifs import costs, layers, splitting, tasks
from triads_cli.pipeline.motifs.plan import STAGE_FOLDERS, Contents, Job
from triads_cli.pipeline.motifs.scoring import score
from triads_cli.pipeline.motifs.settings import FIXED_BY_FIT, TriadSettings
from triads_cli.pipeline.motifs.tables import report_tables
from triads_cli.pipeline.results import ResultFolder, new_record
from triads_cli.pipeline.runner import Task
from triads_cli.pipeline.stages import Reading, Step, Study
from triads_cli.pipeline.store import Artifact
from triads_cli.report.csv import to_csv
from triads_cli.report.motifs import page as triad_page
from triads_cli.report.motifs.summary import summary
from triads_cli.text import Show, counted

log = logging.getLogger("triads")
_AS_CSV = ("layers", "motifs", "findings", "overview", "quartiles", "deviations", "prevalence", "ledger")
_ON_RECORD = ("samples", "seed", "alpha", "models", "statistics", "aggregate", "calibration")


class MotifStudy(Study[TriadSettings]):
    analysis, settings_type, folders, fixed_by_fit = "triads", TriadSettings, STAGE_FOLDERS, FIXED_BY_FIT

    @cached_property
    def contents(self) -> Contents:
        return msgspec.convert(self.manifest.contents, Contents)

    @cached_property
    def layers(self) -> list[layers.Layer]:
        return [layer for layer in self.contents.layers if layer.links]

    @cached_property
    def jobs(self) -> list[Job]:
        root, version, settings = self.workspace.root, self.manifest.version, self.settings
        return [Job(root, version, layer, model, settings) for layer in self.layers for model in settings.models]

    @cached_property
    def layer_labels(self) -> dict[str, str]:
        codes = [layer.name for layer in self.contents.layers]
        return dict(zip(codes, self.labels.name("layer", codes), strict=True))

    def fitted_jobs(self) -> list[Job]:
        failures = self.failures()
        return [job for job in self.jobs if job.layer.name not in failures]

    def failures(self) -> dict[str, str]:
        reasons = ((job.layer.name, (self.notes(job.fit) or {}).get("failure")) for job in self.jobs)
        return {name: reason for name, reason in reasons if reason}

    @staticmethod
    def reading_settings(settings: TriadSettings) -> Any:
        return settings.flows, settings.aggregate

    @staticmethod
    def read(inputs: Sequence[Sources], settings: TriadSettings) -> Reading:
        flows = read_flows(inputs[0], settings.flows)
        fresh = list(splitting.split(flows, settings.aggregate))
        log.info("rows: %s", ", ".join(f"{entry.rows:,} {entry.item}" for entry in flows.ledger))
        return Reading(Contents([layer for layer, _ in fresh], flows.ledger), fresh)

    def write_layers(self, fresh: Any) -> None:
        lacking = {job.layer.name: job.links for job in self.jobs if self.lacks(job.links)}
        for layer, links in fresh:
            if layer.name in lacking:
                layers.write(lacking[layer.name], layer, links)

    def layer_files(self) -> Iterable[Artifact]:
        return (job.links for job in self.jobs)

    def files(self) -> Iterable[Artifact]:
        return (artifact for job in self.jobs for artifact in job.files)

    def check(self) -> None:
        splitting.refuse_oversized(self.layers, any(job.is_weighted for job in self.jobs))
        self.labels  # noqa: B018

    def _parts(self) -> list[tuple[Job, int]]:
        return [(job, part) for job in self.fitted_jobs() for part in range(len(job.parts))]

    def fit_steps(self) -> list[Step]:
        return [Step(Task(partial(tasks.fit, job), *costs.fitting(job)), job.fit) for job in self.jobs]

    def sample_steps(self) -> list[Step]:
        return [
            Step(
                Task(partial(tasks.sample, job, part), *costs.sampling(job, part)),
                job.samples[part],
                (),
                costs.disk_needed(job, part),
            )
            for job, part in self._parts()
        ]

    def count_steps(self, stored: bool = True) -> list[Step]:
        return [
            Step(
                Task(partial(tasks.count, job, part, stored=stored), *costs.sampling(job, part)),
                job.made_from_samples(part)[-1],
                [job.samples[part]],
            )
            for job, part in self._parts()
        ]

    def test_steps(self) -> list[Step]:
        jobs = self.fitted_jobs() if self.settings.calibration else []
        return [Step(Task(partial(tasks.calibrate, job), *costs.calibrating(job)), job.calibration) for job in jobs]

    def count_unstored(self) -> None:
        self.do("count", [*self.count_steps(stored=False), *self.test_steps()])

    def publish(self, show: Show | None) -> None:
        jobs, settings = self.fitted_jobs(), self.settings
        labels = self.layer_labels
        self.name_unlabelled("layer", [code for code in labels if code != AGGREGATE])
        made_from = [artifact.key for job in jobs for artifact in job.measured], self.failures(), labels
        record = new_record(self.manifest, {name: getattr(settings, name) for name in _ON_RECORD}, made_from)
        folder = ResultFolder(self.workspace.root, "report")
        if folder.is_current(record):
            log.info("report: up to date")
            tables = folder.tables(folder.record() or {})
        else:
            notes = [self.notes(job.fit) or {} for job in jobs]
            work = [
                Task(partial(score, job, noted), costs.scoring(job)) for job, noted in zip(jobs, notes, strict=True)
            ]
            scored = [entry for entries in self.runner.run("report", work) for entry in entries]
            diagnostics = [
                {"layer": job.layer.name, "model": job.model_name, **part}
                for job, noted in zip(jobs, notes, strict=True)
                for part in noted["parts"]
            ]
            arrow = report_tables(self.contents, settings, scored, diagnostics, self.failures(), labels)
            tables = {name: table.to_pandas() for name, table in arrow.items()}
            files = {f"{name}.csv": to_csv(tables[name]) for name in _AS_CSV}
            folder.publish(record, arrow, {**files, "index.html": triad_page.render(tables, record).encode()})
        if show:
            show(summary(tables, record, self.workspace.shown))

    def finish(self) -> None:
        if failures := self.failures():
            reasons = "".join(f"\n  {name!r}: {reason}" for name, reason in failures.items())
            remedy = "A larger max_steps in the config can help."
            raise LayersFailed(f"{counted(len(failures), 'layer')} failed; any others are done.{reasons}\n{remedy}")
