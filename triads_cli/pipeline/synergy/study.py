"""The synergy analysis as the stage driver sees it, with `scan` and `explain`."""

import itertools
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
from triads_cli.pipeline.synergy.files import Draws, Scan
from triads_cli.pipeline.synergy.inference import Inference
from triads_cli.pipeline.synergy.plan import FOLDERS, SCRATCH, Contents, Plan, Side
from triads_cli.pipeline.synergy.publishing import Publisher
from triads_cli.pipeline.synergy.settings import SynergySettings
from triads_cli.pipeline.workspace import SCAN_PARTS
from triads_cli.report.choice import find_layer
from triads_cli.report.synergy.results import titled
from triads_cli.report.synergy.summary import report_summary, scan_summary, triple_summary
from triads_cli.synergy.interaction import triple_table, triple_test
from triads_cli.synergy.panels import INPUTS, Layer, Pair, spans, split, years_of
from triads_cli.synergy.regions import cut_pattern
from triads_cli.synergy.shuffling import FEWEST_COUNTRIES
from triads_cli.text import Show, listing

log = logging.getLogger("triads")
MOST_TOP = 100_000
_CLUSTER_WORKERS = 64  # that a scan is cut for, unless --jobs says otherwise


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

    @property
    def _stored_draws(self) -> Draws:
        return {year: self.plan.sample(year) for year in years_of(self.plan.pairs)}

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
        self._warn_of_settings()
        self.publisher.refresh_scan()

    def fit_steps(self) -> list[Step]:
        plan = self.plan
        return [Step(Task(partial(files.write_fit, plan, year), *costs.FITTING), plan.fit(year)) for year in plan.years]

    def sample_steps(self) -> list[Step]:
        return self._draw_steps(self._stored_draws)

    def count_steps(self) -> list[Step]:
        return self._count_steps(self._stored_draws)

    def count_unstored(self) -> None:
        pairs = self.uncounted()
        with self.drawn(pairs) as draws:
            self.do("count", self._count_steps(draws))

    def publish(self, show: Show | None) -> None:
        results = self.publisher.publish_report()
        if not any(row["tested"] for row in results.rows("overview")):
            log.warning("Regions and links cannot be tested with fewer than %d countries.", FEWEST_COUNTRIES)
        if show:
            show(report_summary(results, self.workspace.shown / "report"))

    def uncounted(self) -> list[Pair]:
        return [pair for pair in self.plan.pairs if self.lacks(self.plan.count(pair))]

    @contextmanager
    def drawn(self, pairs: Sequence[Pair]) -> Iterator[Draws]:
        """Draw the ensembles of these pairs that `sample` has not stored, and yield where each year's is.

        Many tasks need each, so they are kept until the block ends well.
        """
        plan = self.plan
        draws = {
            year: plan.sample(year, SCRATCH if self.lacks(plan.sample(year)) else "sample") for year in years_of(pairs)
        }
        steps = self.undone(self._draw_steps(draws))
        self.require_disk(steps)
        self.do("sample", steps)
        yield draws
        self.workspace.sweep([SCRATCH], [])

    def _warn_of_settings(self) -> None:
        settings, needed = self.settings, samples_needed(self.settings.alpha)
        if impossible := set(settings.lag_list) - self.plan.possible_lags:
            log.warning("%s This run has only %s.", self.plan.why_impossible(impossible), spans(self.plan.lags))
        if settings.samples < needed:
            text = "With %d samples no p can reach alpha, so phi is 0. Give --samples %d or more."
            log.warning(text, settings.samples, needed)
        if settings.permutations < needed:
            text = "With %d permutations no link can be validated. Give --permutations %d or more."
            log.warning(text, settings.permutations, needed)
        for region, name in itertools.product(settings.regions, INPUTS):
            digits = getattr(settings, name).digits
            if cut := [pattern for pattern in getattr(region, name) if cut_pattern(pattern, digits) != pattern]:
                text = "The region %r grows, as %s are cut to %d characters like the %s."
                log.warning(text, region.name, listing(cut), digits, name)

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
        lag, is_counted = study.plan.lags[0] if lag is None else lag, not study.uncounted()
        chosen = Scan(study.plan, lag, top)
        if chosen.unfinished() and any(study.lacks(study.plan.sample(year)) for year in years_of(chosen.pairs)):
            study = study.ready_to_draw()
            chosen = Scan(study.plan, lag, top)
        workers = study.runner.jobs if study.settings.jobs or not study.settings.scheduler else _CLUSTER_WORKERS
        memory = chosen.cost(max(map(len, chosen.unfinished(workers)), default=0)).memory
        costs.refuse_memory("The scan", memory, "Give fewer --samples or fewer years")
        study.commit()
        study.replace_scan(lag=lag, top=top)
        _scan(study, chosen, workers)
        results = study.publisher.publish_scan(chosen)
        if is_counted and study.uncounted():  # they were of another version's samples
            study.count_unstored()
        if study.publisher.report_folder.path.exists() and not study.uncounted():
            study.publisher.publish_report()
        if show and not study.settings.quiet:
            show(scan_summary(results, study.workspace.shown / "scan"))


def explain(out: Path, technologies: Sequence[str], product: str, lag: int | None = None) -> str:
    """Test one triple, given by codes or labels, and describe its four cells of countries. It needs only `fit`."""
    study = SynergyStudy.stored(out, {})
    study.require(study.layer_files(), "fit")
    plan, names = study.plan, study.publisher.names
    chosen = [find_layer(name, names["technology"], "technology", "technologies") for name in technologies]
    if len(chosen) != 2 or chosen[0] == chosen[1]:
        raise InputError("A triple has two different technologies. Give --technology twice.")
    first, second = map(plan.codes.technologies.index, chosen)
    product = find_layer(product, names["product"], "product", "products")
    triple, lag = (first, second, plan.codes.products.index(product)), plan.lags[0] if lag is None else lag
    inference = Inference(plan, study.runner, [lag])
    test = triple_test(inference.comparisons[lag], *triple, inference.shuffles.get(lag))
    table = triple_table(test, triple, plan.pairs_at(lag), inference.values, plan.codes.countries)
    titles = [*(titled(code, names["technology"][code]) for code in chosen), titled(product, names["product"][product])]
    return triple_summary(test, table, titles, plan.pairs_at(lag))


def _scan(study: SynergyStudy, scan: Scan, workers: int) -> None:
    """Scan the products that have no current part, and delete the other parts."""
    study.workspace.sweep([SCAN_PARTS], map(scan.part, scan.finished()))
    blocks = scan.unfinished(workers)
    pairs = scan.pairs if blocks else []
    with study.drawn(pairs) as draws:
        write = partial(scan.write, files.read_advantages(study.plan, pairs), draws)
        steps = [Step(Task(partial(write, block), *scan.cost(len(block))), scan.part(block)) for block in blocks]
        study.do("scan", steps)
