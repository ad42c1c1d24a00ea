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
from triads_cli.pipeline.provenance import fingerprint
from triads_cli.pipeline.runner import Task
from triads_cli.pipeline.stages import Given, Reading, Step, Study
from triads_cli.pipeline.store import Artifact
from triads_cli.pipeline.synergy import costs, files
from triads_cli.pipeline.synergy.files import Draws
from triads_cli.pipeline.synergy.plan import FOLDERS, SCRATCH, Contents, Plan, Side
from triads_cli.pipeline.synergy.publishing import Publisher, Scan
from triads_cli.pipeline.synergy.settings import SynergySettings
from triads_cli.pipeline.workspace import SCAN_PARTS
from triads_cli.report.synergy.summary import report_summary, scan_summary
from triads_cli.synergy.panels import INPUTS, Layer, Pair, spans, split, years_of
from triads_cli.text import Show

log = logging.getLogger("triads")
MOST_TOP = 100_000


class SynergyStudy(Study[SynergySettings]):
    """Two panels in their output folder."""

    analysis, settings_type, folders, fixed_by_fit = "synergy", SynergySettings, FOLDERS, INPUTS

    @cached_property
    def plan(self) -> Plan:
        versions = self.manifest.version, self.manifest.draws_version
        return Plan(self.workspace.root, *versions, self.settings, Contents.of(self.manifest))

    @cached_property
    def publisher(self) -> Publisher:
        kinds = {"technology": self.plan.codes.technologies, "product": self.plan.codes.products}
        names = {kind: dict(zip(codes, self.labels.name(kind, codes), strict=True)) for kind, codes in kinds.items()}
        return Publisher(self, self.plan, names)

    @staticmethod
    def reading_settings(settings: SynergySettings) -> Any:
        return settings.technologies, settings.products

    @staticmethod
    def read(inputs: Sequence[Sources], settings: SynergySettings) -> Reading:
        panels = {
            name: read_panel(data, getattr(settings, name), name) for name, data in zip(INPUTS, inputs, strict=True)
        }
        (codes, shared), sides, warnings, notes = split(panels), {}, list[str](), list[str]()
        for name, own in shared.items():
            digests = {layer.name.year: fingerprint(*layer.name, *layer[1:]) for layer in own.layers}
            sides[name] = Side(codes.axes(name)[1], digests, own.left_out, own.ledger)
            log.info("rows of %s: %s", name, ", ".join(f"{entry.rows:,} {entry.item}" for entry in own.ledger))
            warnings += panels[name].warnings
            notes += panels[name].notes
            if own.lost_years:
                lost = spans(own.lost_years)
                warnings.append(f"{name}: left out {lost}, in which no country is also in the other input")
        layers = [layer for own in shared.values() for layer in own.layers]
        return Reading(Contents(codes.countries, sides), layers, warnings, notes)

    def write_layers(self, layers: list[Layer]) -> None:
        while layers:  # letting go of each layer as it is written
            layer = layers.pop()
            if self.lacks(file := self.plan.layer(layer.name)):
                files.write_layer(layer, file)

    def layer_files(self) -> Iterable[Artifact]:
        return map(self.plan.layer, self.plan.years)

    def files(self) -> Iterable[Artifact]:
        return self.plan.artifacts()

    def check(self) -> None:
        costs.refuse_oversized(self.plan)
        self.publisher  # noqa: B018 (reads the labels)

    def commit(self) -> None:
        super().commit()
        self.publisher.refresh_scan()

    def fit_steps(self) -> list[Step]:
        plan = self.plan
        return [Step(Task(partial(files.write_fit, plan, year), *costs.FITTING), plan.fit(year)) for year in plan.years]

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
        signal = self.publisher.publish_report()
        if show:
            show(report_summary(self.plan, signal, self.workspace.shown / "report"))

    def uncounted(self) -> list[Pair]:
        return [pair for pair in self.plan.pairs if self.lacks(self.plan.count(pair))]

    @contextmanager
    def drawn(self, pairs: Sequence[Pair]) -> Iterator[Draws]:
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

    def _draw_steps(self, draws: Draws) -> list[Step]:
        plan = self.plan
        return [
            Step(
                Task(partial(files.write_samples, plan, year, file), *costs.drawing(plan, year)),
                file,
                disk=costs.ensemble_bytes(plan, year),
            )
            for year, file in draws.items()
        ]

    def _count_steps(self, draws: Draws) -> list[Step]:
        plan, cost = self.plan, costs.counting(self.plan)
        return [
            Step(
                Task(partial(files.write_counts, plan, pair, draws), *cost),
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
        chosen = Scan(study.plan, study.plan.lags[0] if lag is None else lag, top)
        memory = costs.scanning(study.plan, chosen.pairs, max(map(len, chosen.parts))).memory
        costs.refuse_memory("The scan", memory, "Give fewer --samples or fewer years")
        study.commit()
        study.replace_scan(lag=chosen.lag, top=top)
        _scan(study, chosen)
        tables = study.publisher.publish_scan(chosen)
        if study.publisher.report_folder.path.exists() and not study.uncounted():
            study.publisher.publish_report()
        if show and not study.settings.quiet:
            show(scan_summary(study.plan, tables, study.workspace.shown / "scan"))


def _scan(study: SynergyStudy, scan: Scan) -> None:
    _warn_of_few_samples(study.settings)
    study.workspace.sweep([SCAN_PARTS], scan.parts.values())
    plan, blocks = study.plan, [block for block, file in scan.parts.items() if not file.is_current()]
    pairs = scan.pairs if blocks else []
    advantages = files.read_advantages(plan, pairs)
    with study.drawn(pairs) as draws:
        calls = {
            block: partial(files.write_scan_part, plan, scan.lag, scan.top, block, advantages, draws)
            for block in blocks
        }
        tasks = {block: Task(call, *costs.scanning(plan, pairs, len(block))) for block, call in calls.items()}
        study.do("scan", [Step(task, scan.parts[block]) for block, task in tasks.items()])


def _warn_of_few_samples(settings: SynergySettings) -> None:
    if settings.samples < (needed := samples_needed(settings.alpha)):
        log.warning(
            "With %d samples no p can reach alpha, so phi is 0. Give --samples %d or more.", settings.samples, needed
        )
