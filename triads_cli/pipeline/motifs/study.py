"""The triad analysis as the stage driver sees it: its layers, and the steps of each stage."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import groupby
from pathlib import Path
from typing import Any

import msgspec

from triads_cli.data.layers import AGGREGATE, LayerKey
from triads_cli.errors import InputError, LayersFailed
from triads_cli.ingest.flows import read_flows
from triads_cli.ingest.loading import Sources
from triads_cli.motifs.sensitivity import Repeat
from triads_cli.pipeline.motifs import costs, ensembles, known, layers, verdicts
from triads_cli.pipeline.motifs.plan import Contents, Folder, LayerPlan, ModelPlan
from triads_cli.pipeline.motifs.publishing import Report
from triads_cli.pipeline.motifs.scoring import Rows, assess_layer, report_tables, score_layer, stacked
from triads_cli.pipeline.motifs.settings import MotifSettings
from triads_cli.pipeline.results import new_record
from triads_cli.pipeline.runner import Cost, Task, one_blas_thread
from triads_cli.pipeline.stages import Given, Reading, Step, Study, reportable
from triads_cli.pipeline.store import Artifact
from triads_cli.pipeline.workspace import STAGE_FOLDERS
from triads_cli.report.motifs.summary import summary
from triads_cli.text import Show, counted, listing

log = logging.getLogger("triads")
_READING = ("flows", "aggregate", "given_groups", "given_places", "given_pairs", "given_other_layers")
_ON_RECORD = ("samples", "seed", "alpha", "models", "statistics", "aggregate", "calibration", "disclosure")


class MotifStudy(Study[MotifSettings]):
    analysis, settings_type, folders = "triads", MotifSettings, STAGE_FOLDERS
    fixed_by_fit = (*_READING, "period_column", "models", "max_steps")

    @cached_property
    def contents(self) -> Contents:
        return msgspec.convert(self.manifest.contents, Contents)

    @cached_property
    def folder(self) -> Folder:
        return Folder(self.workspace.root, self.manifest.version, self.manifest.draws_version, self.contents.known)

    @cached_property
    def plans(self) -> list[LayerPlan]:
        """One for each layer that has links."""
        return [LayerPlan(self.folder, layer, self.settings) for layer in self.contents.layers if layer.links]

    @cached_property
    def failures(self) -> dict[LayerKey, str]:
        """Why a layer has no results. Known once `fit` is done."""
        return self._fit_notes("failure")

    @cached_property
    def fitted(self) -> list[LayerPlan]:
        """The layers whose links every model fits."""
        return [plan for plan in self.plans if plan.layer.key not in self.failures]

    @cached_property
    def layer_labels(self) -> dict[str, str]:
        codes = list(dict.fromkeys(layer.name for layer in self.contents.layers))
        return dict(zip(codes, self.names_of("layer", codes), strict=True))

    @property
    def is_public(self) -> bool:
        return self.contents.is_public if self.settings.public is None else self.settings.public

    def names_of(self, kind: str, codes: Sequence[str]) -> list[str]:
        """Return each code's name: from the user's labels, or else from the publisher, or else the code itself."""
        published = self.contents.labels.get(kind, {})
        named = zip(codes, self.labels.name(kind, codes), strict=True)
        return [published.get(code, code) if name == code else name for code, name in named]

    @staticmethod
    def reading_settings(settings: MotifSettings) -> Any:
        return [getattr(settings, name) for name in _READING]

    @staticmethod
    def read(inputs: Sequence[Sources], settings: MotifSettings) -> Reading:
        flows = read_flows(inputs[0], settings.flows)
        fresh = list(layers.split(flows, settings.aggregate))
        log.info("rows: %s", ", ".join(f"{entry.rows:,} {entry.item}" for entry in flows.ledger))
        side = known.read_side_files(settings, flows.node_names)
        described = known.with_digests(fresh, side, other_layers=settings.given_other_layers)
        contents = Contents(described, flows.ledger, flows.is_public, flows.labels, side.digest() if side else "")
        return Reading(contents, ({entry.layer.key: entry.links for entry in fresh}, side), flows.warnings, flows.notes)

    @staticmethod
    def check_report(settings: MotifSettings) -> None:
        if problem := settings.lack_of_samples():
            raise InputError(problem)

    def check(self) -> None:
        layers.refuse_oversized(self.contents.layers)
        self.labels  # noqa: B018 (a bad table of labels is bad input too)

    def write_layers(self, fresh: tuple[dict[LayerKey, layers.Links], known.SideData | None]) -> None:
        links, side = fresh
        if side and any(map(self.lacks, known.side_files(self.folder))):
            known.write_side_data(self.folder, side)
        for plan in self.plans:
            if self.lacks(plan.links):
                layers.write_links(plan, links[plan.layer.key])

    def layer_files(self) -> Iterable[Artifact]:
        return [*(plan.links for plan in self.plans), *known.side_files(self.folder)]

    def files(self) -> Iterator[Artifact]:
        """Switching calibration off deletes nothing."""
        yield from (*known.side_files(self.folder), *(step.makes for step in self._sum_steps()))
        for plan in self.plans:
            yield from (plan.links, plan.money, plan.sensitivity)
            for model in plan.models:
                yield from (model.fit, *model.samples, *model.counts, *model.chain, model.given)

    def fit_steps(self) -> list[Step]:
        models = (model for plan in self.plans for model in plan.models)
        fits = [Step(Task(partial(ensembles.fit, model), *costs.fitting(model)), model.fit) for model in models]
        return fits + self._sum_steps()

    def sample_steps(self) -> list[Step]:
        return [
            Step(
                Task(partial(ensembles.write_samples, model, part), *costs.sampling(model, part)),
                model.samples[part],
                disk=costs.disk_needed(model, part),
            )
            for model, part in self._parts()
        ]

    def count_steps(self, *, stored: bool = True) -> list[Step]:
        return [
            Step(
                Task(partial(ensembles.count, model, part, stored=stored), *costs.sampling(model, part)),
                model.counts[part],
                [model.samples[part]] if stored else (),
            )
            for model, part in self._parts()
        ]

    def count_unstored(self) -> None:
        steps = [*self.count_steps(stored=False), *self.test_steps()]
        self.do("count", sorted(steps, key=lambda step: step.makes.path.name))  # by layer, to share its links

    def test_steps(self) -> list[Step]:
        """A large layer's chain is shared out by its arms, so this first walks to the hubs where they start."""
        plans = self.fitted if self.settings.calibration else []
        models = [model for plan in plans for model in plan.models if any(map(self.lacks, model.chain))]
        steps = [
            Step(Task(partial(verdicts.weigh_money, plan), *costs.money(plan)), plan.money)
            for plan in plans
            if plan.tests_money
        ]
        for model in (model for plan in plans if plan.layer.given for model in plan.models):
            steps.append(Step(Task(partial(verdicts.walk_given, model), *costs.given(model)), model.given))
        for model in models:
            if len(model.chain) == 1:
                steps.append(Step(Task(partial(verdicts.walk_chain, model), *costs.chain(model)), model.chain[0]))
        large = [model for model in models if len(model.chain) > 1]
        hubs = self.runner.run(
            "count", [Task(partial(verdicts.walk_to_hub, model), *costs.chain(model)) for model in large]
        )
        for model, start in zip(large, hubs, strict=True):
            for arm, file in enumerate(model.chain):
                steps.append(Step(Task(partial(verdicts.walk_arm, model, *start, arm), *costs.chain(model)), file))
        return steps

    def publish(self, show: Show | None) -> None:
        self.name_unlabelled("layer", [code for code in self.layer_labels if code != AGGREGATE])
        settings = {name: self.manifest.settings[name] for name in _ON_RECORD}
        settings |= {"given": self.settings.given, "public": self.is_public}
        made_from = [file.key for file in self._scored_files()], list(self.failures.items()), self.layer_labels
        report = Report(self.workspace.root, new_record(self.manifest, settings, made_from))
        if 0 < len(self._repeated) < len(self.fitted):
            changed = counted(len(self.fitted) - len(self._repeated), "layer")
            log.warning(
                "The report's sensitivity leaves out %s that changed since. Run `triads sensitivity` again.", changed
            )
        if report.is_current():
            log.info("report: up to date")
        else:
            self._score(report)
        if show:
            show(summary(*report.as_shared(), self.workspace.shown))

    def finish(self) -> None:
        if without := self._fit_notes("weights_failure"):
            log.warning(
                "The weighted model did not converge for %s. Counts and money are tested, but the paper's z-scores "
                "of flux are missing. A larger max_steps in the config may help.",
                listing(map(str, without), 3),
            )
        if self.failures:
            reasons = "".join(f"\n  {str(key)!r}: {reason}" for key, reason in self.failures.items())
            raise LayersFailed(
                f"{counted(len(self.failures), 'layer')} failed; any others are done.{reasons}\n"
                "A larger max_steps in the config may help."
            )

    def _fit_notes(self, name: str) -> dict[LayerKey, str]:
        """Return this note of each layer that has it in one of its fits."""
        notes = ((plan, self.notes(model.fit) or {}) for plan in self.plans for model in plan.models)
        return {plan.layer.key: noted[name] for plan, noted in notes if name in noted}

    def _sum_steps(self) -> list[Step]:
        """One for each period whose layers are given."""
        given = (plan for plan in self.plans if plan.layer.others)
        periods = [list(plans) for _, plans in groupby(given, lambda plan: plan.layer.period)]
        return [
            Step(Task(partial(known.sum_period, plans), 0.003 * len(plans)), known.sums_file(plans[0]))
            for plans in periods
        ]

    def _parts(self) -> Iterator[tuple[ModelPlan, int]]:
        return ((model, part) for plan in self.fitted for model in plan.models for part in range(len(model.parts)))

    @cached_property
    def _repeated(self) -> set[LayerKey]:
        """The layers for which `triads sensitivity` has been run, and still holds."""
        plans = self.fitted if self.settings.calibration and (self.workspace.root / "sensitivity").exists() else []
        return {plan.layer.key for plan in plans if not self.lacks(plan.sensitivity)}

    def _scored_files(self) -> Iterator[Artifact]:
        for plan in self.fitted:
            if plan.layer.key in self._repeated:
                yield plan.sensitivity
            yield from (file for model in plan.models for file in model.counts)
            if self.settings.calibration:
                yield from (plan.money, *(file for model in plan.models for file in model.chain))

    def _score(self, report: Report) -> None:
        """Make the tables and, unless the input is public, find out which of their amounts may be shared."""
        tasks: dict[tuple[str, LayerKey], Task[Rows]] = {}
        for plan in self.plans:
            key, fit_notes = plan.layer.key, [self.notes(model.fit) or {} for model in plan.models]
            if key not in self.failures:
                scoring = partial(score_layer, plan, fit_notes, key in self._repeated)
                tasks["scored", key] = Task(scoring, *costs.scoring(plan))
            if not self.is_public and plan.layer.weight is not None:
                tasks["assessed", key] = Task(partial(assess_layer, plan), *costs.assessing(plan))
        done = list(zip(tasks, self.runner.run("report", list(tasks.values())), strict=True))
        scored, assessed = ([rows for (kind, _), rows in done if kind == name] for name in ("scored", "assessed"))
        # A task too, because a worker has already loaded the statistics that it needs.
        joining = partial(report_tables, self.contents, scored, self.failures, self.layer_labels, self.settings.alpha)
        [tables] = self.runner.run("report", [Task(joining, seconds=0.5)])
        report.publish(tables, None if self.is_public else stacked(assessed), self.settings.disclosure)


def check_sensitivity(out: Path, given: Given, show: Show | None = None) -> None:
    """Repeat the tests behind every finding on thinned layers, and add to the report whether each holds."""
    with reportable(MotifStudy, out, given) as study:
        if not study.settings.calibration:
            raise InputError(f"{out} has no verdicts to check. Run `triads report {out} --calibration` first.")
        _repeat_tests(study)
        study.publish(None if study.settings.quiet else show)
        study.finish()


def _repeat_tests(study: MotifStudy) -> None:
    """Make each layer one task, unless the other cores would wait for it. Then each of its repeats is one."""

    def spread(cost: Cost, repeats: list[Repeat]) -> list[Any]:
        tasks = [Task(repeat, cost.seconds / len(repeats), cost.memory) for repeat in repeats]
        return study.runner.run("sensitivity", tasks, in_threads=True)

    plans = [plan for plan in study.fitted if study.lacks(plan.sensitivity)]
    fair_share, steps = sum(costs.sensitivity(plan).seconds for plan in plans) / study.runner.jobs, []
    for plan in plans:
        if (cost := costs.sensitivity(plan)).seconds > fair_share:
            with one_blas_thread():
                verdicts.repeat_tests(plan, partial(spread, cost))
        else:
            steps.append(Step(Task(partial(verdicts.repeat_tests, plan), *cost), plan.sensitivity))
    if plans and not steps:
        log.info("sensitivity: done")
    else:
        study.do("sensitivity", steps)
