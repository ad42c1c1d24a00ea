"""`triads explain`: finds the layer in a folder, shares out the work, and lays out who is behind a motif."""

import logging
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from triads_cli import __version__
from triads_cli.data.patterns import TRIADS
from triads_cli.errors import InputError
from triads_cli.motifs.effects import strictest
from triads_cli.motifs.explain import (
    Explanation,
    ParticipationSums,
    explain_arm,
    explain_to_hub,
    explanation,
    participation_sums,
)
from triads_cli.pipeline.files import replacing
from triads_cli.pipeline.motifs import costs, ensembles
from triads_cli.pipeline.motifs.layers import Links, read_links
from triads_cli.pipeline.motifs.plan import ModelPlan
from triads_cli.pipeline.motifs.study import MotifStudy
from triads_cli.pipeline.motifs.verdicts import chain_key
from triads_cli.pipeline.results import ResultFolder, belongs_to
from triads_cli.pipeline.runner import Task
from triads_cli.pipeline.stages import Given
from triads_cli.pipeline.workspace import STAGE_FOLDERS
from triads_cli.report.choice import find_layer
from triads_cli.report.csv import to_csv
from triads_cli.report.motifs.sentences import interval_text, ratio_text
from triads_cli.text import aligned, listing, quoted

log = logging.getLogger("triads")
_SLOWER_THAN_COUNTING = 5
_OWN_HEADINGS = ("count_excess", "c_label")  # by which a file of `explain` is known


class Question(NamedTuple):
    """Which triad to explain. Without a `period` it is the last, and without a `model` the strictest."""

    layer: str | None
    triad: int
    period: str | None = None
    model: str | None = None
    top: int = 10


def explain(out: Path, question: Question, given: Given) -> tuple[str, Explanation]:
    """Return a title, and the nodes against the networks that gave the verdict. Changes nothing in the folder."""
    study = MotifStudy.stored(out, given)
    plan, triad = _find(study, question), question.triad
    links = read_links(plan.of)
    study.name_unlabelled("node", links.codes)
    is_calibrated = study.settings.calibration
    parts = _along_chain(study, plan, links, triad) if is_calibrated else _over_ensemble(study, plan, triad)
    found = explanation(links.network, triad, parts, links.codes, study.names_of("node", links.codes), question.top)

    pattern, (name, period) = TRIADS[triad - 1], plan.of.layer.key
    baseline = "networks with the same degrees" if is_calibrated else "the paper's ensemble"
    title = (
        f"Triad {triad} ({pattern.links}: {pattern.description}) in {study.layer_labels[name]!r}"
        f"{f' in {period}' if period else ''}, against {baseline} ({plan.name} model)\n"
        f"{found.observed:,} observed, {found.expected:,.1f} expected"
    )
    return "\n".join([title, *_reported(study, plan, triad)]), found


def describe(title: str, found: Explanation, top: int) -> str:
    """Lay out the nodes that stand furthest above and below expectation, and the heaviest triads."""
    paragraphs = [title]
    for position, nodes in found.nodes.groupby("position", sort=False):
        for statistic in ("count", "flux") if nodes["flux"].notna().any() else ("count",):
            excess = f"{statistic}_excess"
            shown = nodes[["label", statistic, f"{statistic}_expected", excess, f"{statistic}_z"]]
            ranked = shown.sort_values([excess, statistic], ascending=False, kind="stable")
            # The nodes that fall furthest short explain an anti-motif.
            short = ranked[top:][lambda rest, excess=excess: rest[excess] < 0].tail(max(top // 3, 1))
            rows = pd.concat([ranked[:top], short]).to_numpy(object).tolist()
            table = aligned(["node", "observed", "expected", "excess", "z"], rows)
            paragraphs.append(f"Position {position}, by {statistic}: most above and most below expectation\n{table}")
    if len(found.heaviest):
        rows = found.heaviest[["a_label", "b_label", "c_label", "flux"]].to_numpy(object).tolist()
        paragraphs.append(f"Heaviest triads\n{aligned(['a', 'b', 'c', 'flux'], rows)}")
    return "\n\n".join([*paragraphs, "The z of a node only ranks it, and is no test."])


def check_destinations(out: Path, files: list[Path]) -> None:
    """Refuse to put node names among the results, or to overwrite a file that `explain` did not write."""
    if len({file.resolve() for file in files}) < len(files):
        raise InputError("The two tables need two files.")
    for file in files:
        if file.suffix.lower() not in (".csv", ".parquet"):
            raise InputError(f"{file} must end in .csv or .parquet.")
        if any(
            file.resolve().is_relative_to((out / name).resolve()) for name in ("report", "previous", *STAGE_FOLDERS)
        ):
            raise InputError(
                f"{file} would lie among the results, where node names may not belong. Write it elsewhere."
            )
        if file.exists() and not _is_explanation(file):
            raise InputError(f"{file} exists and was not written by `explain`. Choose another name, or delete it.")


def write_table(table: pd.DataFrame, file: Path) -> None:
    with replacing(file) as unfinished:
        if file.suffix.lower() == ".csv":
            unfinished.write_bytes(to_csv(table))
        else:
            table.to_parquet(unfinished, index=False)


def _is_explanation(file: Path) -> bool:
    try:
        names = pq.read_schema(file).names if file.suffix.lower() == ".parquet" else pd.read_csv(file, nrows=0).columns
    except (pa.ArrowException, ValueError):
        return False
    return any(heading in names for heading in _OWN_HEADINGS)


def _find(study: MotifStudy, question: Question) -> ModelPlan:
    labels = study.layer_labels
    if question.layer is None and len(labels) > 1:
        raise InputError(f"Name a layer with --layer. The layers are {listing(labels.values())}.")
    name = next(iter(labels)) if question.layer is None else find_layer(question.layer, labels)
    periods = {plan.layer.period: plan for plan in study.plans if plan.layer.name == name}
    if not periods:
        raise InputError(f"Layer {name!r} has no links left after cleaning.")
    period = list(periods)[-1] if question.period is None else question.period
    if period not in periods:
        known = "This run has no periods." if "" in periods else f"It has links in {listing(periods)}."
        raise InputError(f"Layer {name!r} has no period {quoted(period)}. {known}")
    models = {plan.name: plan for plan in periods[period].models}
    model = question.model or strictest(models)
    if model not in models:
        raise InputError(f"{study.workspace.shown} has no {model} model. It has: {', '.join(models)}.")
    study.require([periods[period].links, models[model].fit], "fit")
    if failure := (study.notes(models[model].fit) or {}).get("failure"):
        raise InputError(f"Layer {name!r} has no fit to explain it by: {failure}.")
    return models[model]


def _reported(study: MotifStudy, plan: ModelPlan, triad: int) -> Iterator[str]:
    """Yield the report's ratios and verdicts for this triad, if it has an up-to-date report."""
    private = ResultFolder(study.workspace.root, "private")
    if not belongs_to(private.record(), study.manifest):
        return
    effects = private.tables({"files": ["effects.parquet"]})["effects"]
    name, period = plan.of.layer.key
    is_own = (effects["layer"] == name) & (effects.get("period", "") == period) & (effects["triad"] == triad)
    for row in effects[is_own & (effects["baseline"] == "degrees") & effects["ratio"].notna()].to_dict("records"):
        if row["measure"] == "money" or row["model"] == plan.name:
            figure = "money factor" if row["measure"] == "money" else "ratio"
            interval = interval_text(row["ratio_low"], row["ratio"], row["ratio_high"])
            verdict = "no finding" if row["verdict"] == "none" else row["verdict"]
            yield f"The report's {figure} is {ratio_text(row['ratio'])} ({interval}): {verdict}."


def _along_chain(study: MotifStudy, plan: ModelPlan, links: Links, triad: int) -> list[ParticipationSums]:
    if study.manifest.version != __version__ and any(map(study.lacks, plan.chain)):
        log.warning("An earlier version made this report. `triads report` makes its expected counts equal to these.")
    hub, first = explain_to_hub(links.network, plan.model, chain_key(plan), study.settings.samples, triad)
    seconds = _SLOWER_THAN_COUNTING * costs.chain(plan).seconds
    tasks = [Task(partial(explain_arm, links.network, hub, arm, triad), seconds) for arm in range(hub.arms)]
    return [first, *study.runner.run("explain", tasks, in_threads=True)]


def _over_ensemble(study: MotifStudy, plan: ModelPlan, triad: int) -> list[ParticipationSums]:
    """Use the report's own samples. This version draws them again, but another's can only be read."""
    is_older = study.manifest.draws_version != __version__
    stored = is_older and not any(map(study.lacks, plan.samples))
    if is_older and not stored:
        log.warning("An earlier version drew the report's samples, so these means differ from its own by chance.")
    tasks = [
        Task(
            partial(_sums_of_part, plan, part, triad, stored),
            _SLOWER_THAN_COUNTING * costs.sampling(plan, part).seconds,
        )
        for part in range(len(plan.parts))
    ]
    return study.runner.run("explain", tasks, in_threads=True)


def _sums_of_part(plan: ModelPlan, part: int, triad: int, stored: bool) -> ParticipationSums:
    batches = ensembles.batches(plan, part, ensembles.read_fit(plan), stored=stored)
    return participation_sums(plan.of.layer.nodes, batches, triad)
