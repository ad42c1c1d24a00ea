"""The tasks of the paper's procedure for one layer and model, and their files: `fit/`, `sample/` and `count/`."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from triads_cli.data.arrays import Floats, Ints
from triads_cli.data.network import Batch, Network
from triads_cli.errors import FitError
from triads_cli.motifs.statistics import measure, without_weights
from triads_cli.nulls.binary import Multipliers
from triads_cli.nulls.fitted import FittedModel, aic, fit_model, free_parameters
from triads_cli.nulls.sampling import Ensemble, ensemble
from triads_cli.pipeline.motifs.layers import coded, layer_table, positions, read_links
from triads_cli.pipeline.motifs.plan import ModelPlan

_OBSERVED = -1  # the observed network's number among the samples
# Each with the way in which the parts of a model make one figure.
_DIAGNOSTICS: dict[str, Callable[..., float]] = {"residual": max, "steps": sum, "log_likelihood": sum}
_SAMPLE_OPTIONS = {
    "compression": {"sample": "lz4"},  # the other columns are random, and do not compress
    "write_page_checksum": False,  # `_checksum` is several times faster
    "max_rows_per_page": 1 << 20,
    "dictionary_pagesize_limit": 1 << 30,
}


class StoredFit(NamedTuple):
    """A fitted model. `rates` is None where it has no weights."""

    codes: pa.Array
    multipliers: Multipliers
    rates: Floats | None

    def ensemble(self, plan: ModelPlan) -> Ensemble:
        return ensemble(self.multipliers, self.rates, plan.random_key())


class Measured(NamedTuple):
    """For each statistic, its 13 observed values and its samples. Without a weighted model, some have no samples."""

    observed: dict[str, Floats]
    samples: dict[str, Floats]


def fit(plan: ModelPlan) -> None:
    """Fit one model. If that fails, the file has no rows; if only its weights fail, they are null. Notes say why."""
    network, codes = read_links(plan.of)
    content: dict[str, Any] = {}
    notes: dict[str, Any] = {}
    try:
        binary, weights = fitted = _fitted(plan, network, notes)
    except FitError as error:
        notes, codes = {"failure": str(error)}, []
    else:
        content |= binary.columns()
        for weight in weights:
            arrays_of_part = np.concatenate([weight.rates, weight.observed, weight.expected])
            content |= zip(_strength_columns(weight.part.strengths), arrays_of_part, strict=True)
        parts = [summary._asdict() for summary in fitted.summaries()]
        for name, combined in _DIAGNOSTICS.items():
            content[name] = np.full(len(codes), combined(part[name] for part in parts))
        noise = sum(weight.total_variance for weight in weights) ** 0.5 / (plan.of.layer.weight or 1)
        notes |= {"parts": parts, "is_rigid": binary.is_rigid, "weight_noise": noise}

    strengths = [name for part in plan.model.weight_parts for name in _strength_columns(part.strengths)]
    numbers = {
        name: content[name]
        if name in content
        else pa.nulls(len(codes), pa.int64() if name == "steps" else pa.float64())
        for name in [*plan.model.degree_columns, *strengths, *_DIAGNOSTICS]
    }
    plan.fit.write(layer_table(plan.of.layer.key, {"node": pa.array(codes, pa.string()), **numbers}), notes)


def read_fit(plan: ModelPlan) -> StoredFit:
    table = plan.fit.read()

    def column(name: str) -> Floats:
        return np.array(table[name], float)

    rates = np.array([[column(f"beta_{name}") for name in part.strengths] for part in plan.model.weight_parts])
    multipliers = Multipliers.from_columns(plan.model, column)
    return StoredFit(table["node"].combine_chunks(), multipliers, None if np.isnan(rates).all() else rates)


def fit_summaries(plan: ModelPlan, notes: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Return how each part of the model fits. The notes of format 1 lack the free parameters."""
    parts: list[dict[str, Any]] = notes["parts"]
    if "parameters" in parts[0]:
        return parts
    counts = free_parameters(read_fit(plan).multipliers, plan.fits_weights)
    return [
        part | {"parameters": counts[part["part"]], "aic": aic(part["log_likelihood"], counts[part["part"]])}
        for part in parts
    ]


def write_samples(plan: ModelPlan, part: int) -> None:
    """Draw one part of the ensemble. A row group holds one batch, and the notes have its offsets and its checksum."""
    fit, first = read_fit(plan), plan.parts[part].start

    def table_of(batch: Batch) -> pa.Table:
        numbers = np.arange(first, first + batch.size, dtype=np.int32)
        content = {
            "sample": np.repeat(numbers, np.diff(batch.offsets[::2])),
            "source": coded(batch.source.view(np.int32), fit.codes),
            "target": coded(batch.target.view(np.int32), fit.codes),
            "weight": pa.nulls(len(batch.source), pa.float32()) if fit.rates is None else batch.weight,
        }
        return layer_table(plan.of.layer.key, content)

    nobody = np.empty(0, np.uint32)
    empty = table_of(Batch(0, np.zeros(1, int), nobody, nobody, np.empty(0, np.float32)))
    # Required columns are quicker to write.
    schema = pa.schema(field.with_nullable(field.name == "weight" and fit.rates is None) for field in empty.schema)
    groups: list[tuple[list[int], int]] = []
    with plan.samples[part].writing(schema, {"groups": groups}, **_SAMPLE_OPTIONS) as writer:
        for batch in fit.ensemble(plan).batches(plan.parts[part]):
            table = pa.Table.from_arrays(table_of(batch).columns, schema=schema)
            writer.write_table(table, row_group_size=max(len(table), 1))
            groups.append((batch.offsets.tolist(), _checksum(batch)))
            first += batch.size


def batches(plan: ModelPlan, part: int, fit: StoredFit, *, stored: bool) -> Iterator[Batch]:
    """Yield one part of the ensemble: read from `sample/`, or drawn afresh."""
    if not stored:
        yield from fit.ensemble(plan).batches(plan.parts[part])
        return
    artifact, ends = plan.samples[part], ["source", "target"]
    groups = artifact.row_groups(ends if fit.rates is None else [*ends, "weight"], coded=ends)
    with artifact.damage_noticed():
        for table, (offsets, checksum) in zip(groups, (artifact.notes() or {})["groups"], strict=True):
            source, target = (positions(table[end], fit.codes).view(np.uint32) for end in ends)
            # A copy, since numba would compile again for an array that is read-only.
            weight = np.array([] if fit.rates is None else table["weight"], np.float32)
            batch = Batch(len(fit.codes), np.array(offsets), source, target, weight)
            if _checksum(batch) != checksum:
                raise ValueError("its checksum is wrong")
            yield batch


def count(plan: ModelPlan, part: int, *, stored: bool) -> None:
    """Measure one part of the ensemble. The first part's file starts with the observed network."""
    fit = read_fit(plan)
    names = without_weights(plan.of.statistics) if fit.rates is None else plan.of.statistics
    measured = [measure(batch, names) for batch in batches(plan, part, fit, stored=stored)]
    samples = {name: np.concatenate([batch[name] for batch in measured]) for name in names}
    blocks = [long_columns(np.array(plan.parts[part]), samples)]
    if part == 0:
        observed = measure(read_links(plan.of).network.batch(), plan.of.statistics)
        blocks.insert(0, long_columns(np.array([_OBSERVED]), observed))
    plan.counts[part].write(pa.concat_tables(layer_table(plan.of.layer.key, block) for block in blocks))


def read_counts(plan: ModelPlan, *, has_weights: bool) -> Measured:
    names = plan.of.statistics
    sampled = names if has_weights else without_weights(names)
    values = np.concatenate([file.read(["value"])["value"].to_numpy() for file in plan.counts]).reshape(-1, 13)
    samples = values[len(names) :].reshape(-1, len(sampled), 13).swapaxes(0, 1)
    return Measured(dict(zip(names, values, strict=False)), dict(zip(sampled, samples, strict=True)))


def long_columns(samples: Ints, values: Mapping[str, Floats]) -> dict[str, Any]:
    """Lay out each statistic's `[sample, triad]` as the columns `sample, statistic, triad, value`, in that order."""
    statistic, triad = np.indices((len(values), 13), np.int32).reshape(2, -1)
    return {
        "sample": np.repeat(samples.astype(np.int32), len(triad)),
        "statistic": coded(np.tile(statistic, len(samples)), list(values)),
        "triad": np.tile(triad + 1, len(samples)),
        "value": np.stack(list(values.values()), axis=1).ravel(),
    }


def _fitted(plan: ModelPlan, network: Network, notes: dict[str, Any]) -> FittedModel:
    """Fit links and weights if that is possible, and otherwise the links alone."""
    most_steps = plan.of.settings.max_steps
    if plan.fits_weights:
        try:
            return fit_model(network, plan.model, most_steps)
        except FitError as error:
            notes["weights_failure"] = str(error)
    return fit_model(replace(network, weight=None), plan.model, most_steps)


def _strength_columns(strengths: tuple[str, str]) -> list[str]:
    return [f"{kind}_{name}" for kind in ("beta", "strength", "expected_strength") for name in strengths]


def _checksum(batch: Batch) -> int:
    parts = batch.offsets, batch.source, batch.target, batch.weight
    return sum(int(part.view(np.uint32).sum(dtype=np.uint32)) << 8 * index for index, part in enumerate(parts))
