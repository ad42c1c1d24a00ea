"""The synergy analysis as the stage driver sees it, and its scan."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from triads_cli.errors import InputError
from triads_cli.ingest.loading import Sources
from triads_cli.ingest.panels import read_panel
from triads_cli.nulls.monte_carlo import samples_needed
from triads_cli.pipeline.runner import Task
from triads_cli.pipeline.stages import Given, Reading, Step, Study
from triads_cli.pipeline.store import Artifact
from triads_cli.pipeline.synergy import costs, counting, ensembles, layers, publishing
from triads_cli.pipeline.synergy.contents import Contents, Pair, Year, years_of
from triads_cli.pipeline.synergy.plan import FOLDERS, SCAN_PARTS, SCRATCH, Plan
from triads_cli.pipeline.synergy.scanning import Scan
from triads_cli.pipeline.synergy.settings import SynergySettings
from triads_cli.report.synergy.schemas import INPUTS
from triads_cli.report.synergy.summary import report_summary, scan_summary
from triads_cli.text import Show

log = logging.getLogger("triads")
MOST_TOP = 100_000


class SynergyStudy(Study[SynergySettings]):
    analysis, settings_type, folders, fixed_by_fit = "synergy", SynergySettings, FOLDERS, INPUTS

    @cached_property
    def plan(self) -> Plan:
        versions = self.manifest.version, self.manifest.draws_version
        return Plan(self.workspace.root, *versions, self.settings, Contents.of(self.manifest))

    @cached_property
    def names(self) -> dict[str, dict[str, str]]:
        """For technologies and for products, the label of every code."""
        kinds = {"technology": self.plan.technologies, "product": self.plan.products}
        return {kind: dict(zip(codes, self.labels.name(kind, codes), strict=True)) for kind, codes in kinds.items()}

    @staticmethod
    def reading_settings(settings: SynergySettings) -> Any:
        return settings.technologies, settings.products

    @staticmethod
    def read(inputs: Sequence[Sources], settings: SynergySettings) -> Reading:
        named = zip(INPUTS, inputs, strict=True)
        contents, fresh = layers.split({name: read_panel(data, getattr(settings, name), name) for name, data in named})
        for name, side in contents.sides.items():
            log.info("rows of %s: %s", name, ", ".join(f"{entry.rows:,} {entry.item}" for entry in side.ledger))
        return Reading(contents, fresh)

    def write_layers(self, layers: list[layers.Layer]) -> None:
        while layers:  # letting go of each layer as it is written
            layer = layers.pop()
            if self.lacks(file := self.plan.layer(layer.name)):
                layer.write(file)

    def layer_files(self) -> Iterable[Artifact]:
        return map(self.plan.layer, self.plan.contents.years)

    def files(self) -> Iterable[Artifact]:
        return self.plan.artifacts()

    def check(self) -> None:
        costs.refuse_oversized(self.plan)
        self.names  # noqa: B018 (reads the labels)

    def commit(self) -> None:
        super().commit()
        publishing.refresh_scan(self)

    def fit_steps(self) -> list[Step]:
        plan = self.plan
        return [
            Step(Task(partial(ensembles.fit_layer, plan, year), *costs.FITTING), plan.fit(year))
            for year in plan.contents.years
        ]

    def sample_steps(self) -> list[Step]:
        return self._draw_steps({year: self.plan.sample(year) for year in years_of(self.plan.pairs)})

    def count_steps(self) -> list[Step]:
        return self._count_steps({year: self.plan.sample(year) for year in years_of(self.plan.pairs)})

    def count_unstored(self) -> None:
        pairs = self.uncounted()
        with self.drawn(pairs) as draws:
            self.do("count", self._count_steps(draws))

    def publish(self, show: Show | None) -> None:
        _warn_of_few_samples(self.settings)
        signal = publishing.publish_report(self)
        if show:
            show(report_summary(self.plan, signal, self.workspace.shown / "report"))

    def uncounted(self) -> list[Pair]:
        return [pair for pair in self.plan.pairs if self.lacks(self.plan.count(pair))]

    @contextmanager
    def drawn(self, pairs: Sequence[Pair]) -> Iterator[dict[Year, Artifact]]:
        """Many tasks need each ensemble, so those that `sample` has not stored are kept until the block ends well."""
        plan = self.plan
        draws = {
            year: plan.sample(year, SCRATCH if self.lacks(plan.sample(year)) else "sample") for year in years_of(pairs)
        }
        steps = self.undone(self._draw_steps(draws))
        self.require_disk(steps)
        self.do("sample", steps)
        yield draws
        self.workspace.sweep([SCRATCH], [])

    def _draw_steps(self, draws: dict[Year, Artifact]) -> list[Step]:
        plan = self.plan
        return [
            Step(
                Task(partial(ensembles.draw_layer, plan, year, file), *costs.drawing(plan, year)),
                file,
                disk=costs.ensemble_bytes(plan, year),
            )
            for year, file in draws.items()
        ]

    def _count_steps(self, draws: dict[Year, Artifact]) -> list[Step]:
        plan, cost = self.plan, costs.counting(self.plan)
        return [
            Step(
                Task(partial(counting.count_pair, plan, pair, draws), *cost),
                plan.count(pair),
                [draws[year] for year in pair.years],
            )
            for pair in self.uncounted()
        ]


def scan(out: Path, given: Given, show: Show | None = None, *, lag: int | None = None, top: int = 1000) -> None:
    """Test every motif at one lag, by default the smallest of the settings' lags. It needs only `fit`."""
    if not 1 <= top <= MOST_TOP:
        raise InputError(f"--top must be between 1 and {MOST_TOP:,}.")
    with SynergyStudy.resumed(out, given) as study:
        chosen = Scan(study.plan, study.settings.lag_list[0] if lag is None else lag, top)
        memory = chosen.cost(max(map(len, chosen.parts))).memory
        costs.refuse_hungry("The scan", memory, "Give fewer --samples or fewer years")
        study.commit()
        study.replace_scan(lag=chosen.lag, top=top)
        _scan(study, chosen)
        tables = publishing.publish_scan(study, chosen)
        if publishing.has_report(study) and not study.uncounted():
            publishing.publish_report(study)
        if show and not study.settings.quiet:
            show(scan_summary(study.plan, tables, study.workspace.shown / "scan"))


def _scan(study: SynergyStudy, scan: Scan) -> None:
    _warn_of_few_samples(study.settings)
    study.workspace.sweep([SCAN_PARTS], scan.parts.values())
    blocks = [block for block, file in scan.parts.items() if not file.is_current()]
    pairs = scan.pairs if blocks else []
    with study.drawn(pairs) as draws:
        write_part = partial(scan.write_part, study.plan.matrices(pairs), draws)
        tasks = {block: Task(partial(write_part, block), *scan.cost(len(block))) for block in blocks}
        study.do("scan", [Step(task, scan.parts[block]) for block, task in tasks.items()])


def _warn_of_few_samples(settings: SynergySettings) -> None:
    if settings.most_extreme < 0:
        log.warning(
            "With %d samples no p can reach alpha, so phi is 0. Give --samples %d or more.",
            settings.samples,
            samples_needed(settings.alpha),
        )
