"""The four stages and the scan. Each does only what is not up to date. `given` holds settings, as in a config file."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from triads_cli.errors import InputError
from triads_cli.ingest.loading import Sources
from triads_cli.motifs.significance import samples_needed
from triads_cli.pipeline.runner import Task
from triads_cli.pipeline.store import Artifact
from triads_cli.pipeline.study import Given
from triads_cli.pipeline.synergy import costs, counting, ensembles, publishing
from triads_cli.pipeline.synergy.contents import Pair, Year, years_of
from triads_cli.pipeline.synergy.plan import SCAN_PARTS, SCRATCH
from triads_cli.pipeline.synergy.scanning import Scan
from triads_cli.pipeline.synergy.settings import SynergySettings
from triads_cli.pipeline.synergy.study import Study, begun
from triads_cli.report.synergy.summary import report_summary, scan_summary
from triads_cli.text import Show

log = logging.getLogger("triads")
MOST_TOP = 100_000


def run(technologies: Sources, products: Sources, out: Path, given: Given, show: Show | None = None) -> None:
    with begun(technologies, products, out, given) as study:
        _fit(study)
        with _drawn(study, _uncounted(study)) as draws:
            _count(study, draws)
        _report(study, show)


def fit(technologies: Sources, products: Sources, out: Path, given: Given) -> None:
    with begun(technologies, products, out, given) as study:
        _fit(study)


def sample(out: Path, given: Given) -> None:
    with _resumed(out, given) as study:
        _commit(study)
        _draw(study, {year: study.plan.sample(year) for year in years_of(study.plan.pairs)})


def count(out: Path, given: Given) -> None:
    with _resumed(out, given) as study:
        draws = _stored_draws(study)
        _commit(study)
        _count(study, draws)


def report(out: Path, given: Given, show: Show | None = None) -> None:
    with _resumed(out, given) as study:
        _stored_draws(study)
        study.require(map(study.plan.count, study.plan.pairs), "count")
        _commit(study)
        _report(study, show)


def scan(out: Path, given: Given, show: Show | None = None, *, lag: int | None = None, top: int = 1000) -> None:
    """Every motif at one lag, by default the smallest of the settings' lags. It needs only `fit`."""
    if not 1 <= top <= MOST_TOP:
        raise InputError(f"--top must be between 1 and {MOST_TOP:,}.")
    with _resumed(out, given) as study:
        chosen = Scan(study.plan, study.settings.lag_list[0] if lag is None else lag, top)
        memory = chosen.cost(max(map(len, chosen.parts))).memory
        costs.refuse_hungry("The scan", memory, "Give fewer --samples or fewer years")
        study.commit()
        _scan(study, chosen)
        tables = publishing.publish_scan(study, chosen)
        if publishing.has_report(study) and not _uncounted(study):
            publishing.publish_report(study)
        if show and not study.settings.quiet:
            show(scan_summary(study.plan, tables, study.workspace.shown / "scan"))


@contextmanager
def _resumed(out: Path, given: Given) -> Iterator[Study]:
    with Study.resumed(out, given) as study:
        study.require_fits()
        yield study


def _commit(study: Study) -> None:
    study.commit()
    publishing.refresh_scan(study)


def _fit(study: Study) -> None:
    publishing.refresh_scan(study)
    years = [year for year in study.plan.contents.years if study.lacks(study.plan.fit(year))]
    study.do("fit", [Task(partial(ensembles.fit_layer, study.plan, year), *costs.FITTING) for year in years])


def _uncounted(study: Study) -> list[Pair]:
    return [pair for pair in study.plan.pairs if study.lacks(study.plan.count(pair))]


def _stored_draws(study: Study) -> dict[Year, Artifact]:
    """Those that are still to be counted."""
    draws = {year: study.plan.sample(year) for year in years_of(_uncounted(study))}
    study.require(draws.values(), "sample")
    return draws


@contextmanager
def _drawn(study: Study, pairs: Sequence[Pair]) -> Iterator[dict[Year, Artifact]]:
    """Many tasks need each ensemble, so those that `sample` has not stored are kept until the block has ended well."""
    plan = study.plan
    draws = {
        year: plan.sample(year, SCRATCH if study.lacks(plan.sample(year)) else "sample") for year in years_of(pairs)
    }
    _draw(study, draws)
    yield draws
    study.workspace.sweep([SCRATCH], [])


def _draw(study: Study, draws: dict[Year, Artifact]) -> None:
    plan, years = study.plan, [year for year, file in draws.items() if study.lacks(file)]
    disk = sum(costs.ensemble_bytes(plan, year) for year in years)
    study.workspace.require_disk(disk, "Free some, or give fewer --samples.")
    tasks = [Task(partial(ensembles.draw_layer, plan, year, draws[year]), *costs.drawing(plan, year)) for year in years]
    study.do("sample", tasks)


def _count(study: Study, draws: dict[Year, Artifact]) -> None:
    plan, cost = study.plan, costs.counting(study.plan)
    study.do("count", [Task(partial(counting.count_pair, plan, pair, draws), *cost) for pair in _uncounted(study)])


def _report(study: Study, show: Show | None) -> None:
    _warn_of_few_samples(study.settings)
    signal = publishing.publish_report(study)
    if show and not study.settings.quiet:
        show(report_summary(study.plan, signal, study.workspace.shown / "report"))


def _scan(study: Study, scan: Scan) -> None:
    _warn_of_few_samples(study.settings)
    publishing.discard_stale_scan(study)
    study.workspace.sweep([SCAN_PARTS], scan.parts.values())
    blocks = [block for block, file in scan.parts.items() if not file.is_current()]
    pairs = scan.pairs if blocks else []
    with _drawn(study, pairs) as draws:
        write_part = partial(scan.write_part, study.plan.matrices(pairs), draws)
        study.do("scan", [Task(partial(write_part, block), *scan.cost(len(block))) for block in blocks])


def _warn_of_few_samples(settings: SynergySettings) -> None:
    if settings.most_extreme < 0:
        log.warning(
            "With %d samples no p can reach alpha, so phi is 0. Give --samples %d or more.",
            settings.samples,
            samples_needed(settings.alpha),
        )
