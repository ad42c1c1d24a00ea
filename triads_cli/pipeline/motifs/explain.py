"""Who is behind a motif: the nodes in each position of a triad, and its heaviest instances."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow.csv import open_csv

from triads_cli.data.arrays import Floats
from triads_cli.data.patterns import TRIADS
from triads_cli.errors import InputError
from triads_cli.kernels.census.participation import heaviest, participation
from triads_cli.kernels.patterns import POSITION
from triads_cli.pipeline import columns
from triads_cli.pipeline.motifs import costs, fits, layers
from triads_cli.pipeline.motifs.plan import STAGE_FOLDERS, Job
from triads_cli.pipeline.motifs.study import MotifStudy as Study
from triads_cli.pipeline.runner import Task
from triads_cli.pipeline.store import replacing
from triads_cli.report.choice import find_layer
from triads_cli.report.csv import to_csv
from triads_cli.text import aligned


class Explanation(NamedTuple):
    """`nodes` has a row for each position and node, the largest excess first. `heaviest` is empty without weights."""

    title: str
    nodes: pa.Table
    heaviest: pa.Table


def explain(out: Path, layer: str, triad: int, model: str | None, top: int, given: Mapping[str, Any]) -> Explanation:
    study = Study.stored(out, given)
    job = _job(study, layer, model or study.settings.models[-1])
    network, codes = layers.read(job.links, job.is_weighted)
    names = study.labels.name("node", codes)
    study.name_unlabelled("node", codes)

    observed = participation(network.batch(), 0, triad)
    tasks = [Task(partial(_sums, job, part, triad), 5 * costs.sampling(job, part)[0]) for part in range(len(job.parts))]
    mean, square = np.sum(study.runner.run("explain", tasks), axis=0) / job.settings.samples
    std = np.sqrt(np.maximum(square - mean**2, 0))
    z = np.divide(observed - mean, std, out=np.full(std.shape, np.nan), where=std > 1e-6 * mean)
    count = observed[..., 0].sum() / 3
    pattern, label = TRIADS[triad - 1], study.layer_labels[job.layer.name]
    title = (
        f"Triad {triad} ({pattern.links}: {pattern.description}) in {label!r}, against the {job.model_name} model\n"
        f"{count:,.0f} observed, {mean[..., 0].sum() / 3:,.1f} expected"
    )
    found = heaviest(network.batch(), triad, int(min(top, count))) if job.is_weighted else []
    instances: dict[str, Any] = {"flux": np.array([row[0] for row in found], float)}
    for seat, letter in enumerate("abc", 1):
        instances[letter] = columns.texts([codes[int(row[seat])] for row in found])
        instances[f"{letter}_label"] = columns.texts([names[int(row[seat])] for row in found])
    figures = np.stack([observed, mean, observed - mean, z], axis=-1)
    return Explanation(title, _node_table(triad, codes, names, figures, job.is_weighted), columns.table(instances))


def describe(explanation: Explanation, top: int) -> str:
    nodes = explanation.nodes.to_pylist()
    paragraphs = [explanation.title]
    for position in dict.fromkeys(row["position"] for row in nodes):
        for statistic in ("count", "flux") if nodes[0]["flux"] is not None else ("count",):
            shown = [statistic, *(f"{statistic}_{figure}" for figure in ("expected", "excess", "z"))]
            rows = sorted((row for row in nodes if row["position"] == position), key=lambda row: -row[shown[2]])
            # The nodes that fall furthest short explain an anti-motif.
            short = [row for row in rows[top:] if row[shown[2]] < 0][-max(top // 3, 1) :]
            body = [[row["label"], *(row[name] for name in shown)] for row in rows[:top] + short]
            table = aligned(["node", "observed", "expected", "excess", "z"], body)
            paragraphs.append(f"Position {position}, by {statistic}: most above and most below expectation\n{table}")
    if explanation.heaviest.num_rows:
        body = [[*(row[f"{seat}_label"] for seat in "abc"), row["flux"]] for row in explanation.heaviest.to_pylist()]
        paragraphs.append(f"Heaviest triads\n{aligned(['a', 'b', 'c', 'flux'], body)}")
    return "\n\n".join(paragraphs)


def check_destinations(out: Path, files: list[Path]) -> None:
    if len({file.resolve() for file in files}) < len(files):
        raise InputError("The two tables need two files.")
    for file in files:
        if file.suffix.lower() not in (".csv", ".parquet"):
            raise InputError(f"{file} must end in .csv or .parquet.")
        if any(file.resolve().is_relative_to((out / name).resolve()) for name in ("report", *STAGE_FOLDERS)):
            raise InputError(
                f"{file} would lie among the results, where node names may not belong. Write it elsewhere."
            )
        if file.exists() and not _is_explanation(file):
            raise InputError(f"{file} exists and was not written by `explain`. Choose another name, or delete it.")


def _is_explanation(file: Path) -> bool:
    try:
        names = pq.read_schema(file).names if file.suffix.lower() == ".parquet" else open_csv(file).schema.names
    except pa.ArrowInvalid:
        return False
    return "count_excess" in names or "c_label" in names


def write_table(table: pa.Table, file: Path) -> None:
    with replacing(file) as unfinished:
        if file.suffix.lower() == ".csv":
            unfinished.write_bytes(to_csv(table.to_pandas()))
        else:
            pq.write_table(table, unfinished)


def _job(study: Study, layer: str, model: str) -> Job:
    name = find_layer(layer, study.layer_labels)
    if all(known.name != name for known in study.layers):
        raise InputError(f"Layer {name!r} has no links left after cleaning.")
    jobs = [job for job in study.jobs if (job.layer.name, job.model_name) == (name, model)]
    if not jobs:
        raise InputError(f"{study.workspace.shown} has no {model} model. It has: {', '.join(study.settings.models)}.")
    study.require([jobs[0].links, jobs[0].fit], "fit")
    if failure := (study.notes(jobs[0].fit) or {}).get("failure"):
        raise InputError(f"Layer {name!r} has no fit to explain it by: {failure}.")
    return jobs[0]


def _sums(job: Job, part: int, triad: int) -> Floats:
    """Of the participation and of its square, over the very samples that the report used."""
    sums = np.zeros((2, job.layer.nodes, 3, 2))
    for batch in fits.read(job).ensemble(job).batches(job.parts[part]):
        for network in range(batch.size):
            values = participation(batch, network, triad)
            sums[0] += values
            sums[1] += values**2
    return sums


def _node_table(triad: int, codes: list[str], names: list[str], figures: Floats, is_weighted: bool) -> pa.Table:
    """From `figures[node, position, statistic]`: observed, expected, excess and z."""
    pattern = TRIADS[triad - 1]
    seats = [POSITION[pattern.states(seat, *(other for other in range(3) if other != seat))] for seat in range(3)]
    titles = [
        "/".join(letter for letter, seat in zip("abc", seats, strict=True) if seat == first) for first in range(3)
    ]
    node, position = np.nonzero(figures[:, :, 0, :2].any(-1))
    order = np.lexsort((-figures[node, position, 0, 2], position))
    node, position = node[order], position[order]
    content: dict[str, Any] = {
        "position": columns.texts([titles[index] for index in position]),
        "node": columns.texts([codes[index] for index in node]),
        "label": columns.texts([names[index] for index in node]),
    }
    for index, statistic in enumerate(("count", "flux")):
        values = figures[node, position, index] * (1 if index == 0 or is_weighted else np.nan)
        content |= zip(
            [statistic, f"{statistic}_expected", f"{statistic}_excess", f"{statistic}_z"], values.T, strict=True
        )
    return columns.table(content)
