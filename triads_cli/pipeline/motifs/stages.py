"""The four stages. Each does only what is not up to date. `given` holds settings, as in a config file."""

import logging
from functools import partial
from pathlib import Path

from triads_cli.errors import LayersFailed
from triads_cli.ingest.loading import Sources
from triads_cli.ingest.spec import AGGREGATE
from triads_cli.pipeline.motifs import costs, tasks
from triads_cli.pipeline.motifs.plan import Job
from triads_cli.pipeline.motifs.scoring import score
from triads_cli.pipeline.motifs.study import Study, begun
from triads_cli.pipeline.motifs.tables import report_tables
from triads_cli.pipeline.results import ResultFolder, new_record
from triads_cli.pipeline.runner import Task
from triads_cli.pipeline.study import Given
from triads_cli.pipeline.workspace import size_text
from triads_cli.report.csv import to_csv
from triads_cli.report.motifs import page as triad_page
from triads_cli.report.motifs.summary import summary
from triads_cli.text import Show, counted

log = logging.getLogger("triads")
_AS_CSV = ("layers", "motifs", "findings", "overview", "quartiles", "deviations", "prevalence", "ledger")
_ON_RECORD = ("samples", "seed", "alpha", "models", "statistics", "aggregate", "calibration")


def run(sources: Sources, out: Path, given: Given, show: Show | None = None) -> None:
    with begun(sources, out, given) as study:
        _fit(study)
        _count(study, stored=False)
        _report(study, show)
        _raise_failures(study)


def fit(sources: Sources, out: Path, given: Given) -> None:
    with begun(sources, out, given) as study:
        _fit(study)
        _raise_failures(study)


def sample(out: Path, given: Given) -> None:
    with Study.resumed(out, given) as study:
        parts = [(job, part) for job in study.fitted_jobs() for part in range(len(job.parts))]
        kept = {job.samples[part].path for job, part in parts if not study.lacks(job.samples[part])}
        parts = [(job, part) for job, part in parts if job.samples[part].path not in kept]
        if disk := sum(costs.disk_needed(*part) for part in parts):
            freed = sum(path.stat().st_size for path in {*study.workspace.root.glob("sample/*/*.parquet")} - kept)
            remedy = "Free some, give fewer --samples, or use `triads run`, which stores none."
            study.workspace.require_disk(disk - freed, remedy)
            log.info("sample: needs about %s of disk", size_text(disk))
        study.commit()
        study.do("sample", [Task(partial(tasks.sample, *part), *costs.sampling(*part)) for part in parts])
        _raise_failures(study)


def count(out: Path, given: Given) -> None:
    with Study.resumed(out, given) as study:
        _require_samples(study)
        study.commit()
        _count(study, stored=True)
        _raise_failures(study)


def report(out: Path, given: Given, show: Show | None = None) -> None:
    with Study.resumed(out, given) as study:
        _require_samples(study)
        study.require([artifact for job in study.fitted_jobs() for artifact in job.measured], "count")
        study.labels  # noqa: B018 (a bad table of labels must not be stored)
        study.commit()
        _report(study, show)
        _raise_failures(study)


def _fit(study: Study) -> None:
    study.do("fit", [Task(partial(tasks.fit, job), *costs.fitting(job)) for job in study.jobs if study.lacks(job.fit)])


def _count(study: Study, *, stored: bool) -> None:
    work = [Task(partial(tasks.count, *part, stored=stored), *costs.sampling(*part)) for part in _uncounted(study)]
    for job in study.fitted_jobs() if study.settings.calibration else ():
        if study.lacks(job.calibration):
            work.append(Task(partial(tasks.calibrate, job), *costs.calibrating(job)))
    study.do("count", work)


def _report(study: Study, show: Show | None) -> None:
    jobs, settings = study.fitted_jobs(), study.settings
    labels = study.layer_labels
    study.name_unlabelled("layer", [code for code in labels if code != AGGREGATE])
    made_from = [artifact.key for job in jobs for artifact in job.measured], study.failures(), labels
    record = new_record(study.manifest, {name: getattr(settings, name) for name in _ON_RECORD}, made_from)
    folder = ResultFolder(study.workspace.root, "report")
    if folder.is_current(record):
        log.info("report: up to date")
        tables = folder.tables(folder.record() or {})
    else:
        notes = [study.notes(job.fit) or {} for job in jobs]
        work = [Task(partial(score, job, noted), costs.scoring(job)) for job, noted in zip(jobs, notes, strict=True)]
        scored = [entry for entries in study.runner.run("report", work) for entry in entries]
        diagnostics = [
            {"layer": job.layer.name, "model": job.model_name, **part}
            for job, noted in zip(jobs, notes, strict=True)
            for part in noted["parts"]
        ]
        tables = report_tables(study.contents, settings, scored, diagnostics, study.failures(), labels)
        files = {f"{name}.csv": to_csv(tables[name]) for name in _AS_CSV}
        folder.publish(record, tables, {**files, "index.html": triad_page.render(tables, record).encode()})
    if show and not settings.quiet:
        show(summary(tables, settings, study.workspace.shown / "report"))


def _uncounted(study: Study) -> list[tuple[Job, int]]:
    parts = [(job, part) for job in study.fitted_jobs() for part in range(len(job.parts))]
    return [(job, part) for job, part in parts if any(map(study.lacks, job.made_from_samples(part)))]


def _require_samples(study: Study) -> None:
    study.require([job.samples[part] for job, part in _uncounted(study)], "sample")


def _raise_failures(study: Study) -> None:
    if failures := study.failures():
        reasons = "".join(f"\n  {name!r}: {reason}" for name, reason in failures.items())
        remedy = "A larger max_steps in the config can help, as can --min-weight where weights span very many digits."
        raise LayersFailed(f"{counted(len(failures), 'layer')} failed; any others are done.{reasons}\n{remedy}")
