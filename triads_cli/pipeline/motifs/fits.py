"""Fits one layer under one model, and keeps the result in `fit/`."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from triads_cli.data.arrays import Floats
from triads_cli.errors import FitError
from triads_cli.nulls.binary import Multipliers, fit_binary
from triads_cli.nulls.sampling import Ensemble, ensemble
from triads_cli.nulls.weights import fit_weights
from triads_cli.pipeline import columns
from triads_cli.pipeline.motifs import layers
from triads_cli.pipeline.motifs.plan import Job

# Each with the way in which the parts of a model make one figure.
_DIAGNOSTICS: dict[str, Callable[..., float]] = {"residual": max, "steps": sum, "log_likelihood": sum}


class StoredFit(NamedTuple):
    names: list[str]
    multipliers: Multipliers
    rates: Floats | None
    strengths: Floats | None

    def ensemble(self, job: Job) -> Ensemble:
        return ensemble(self.multipliers, self.rates, job.key())


def fit(job: Job) -> None:
    """A fit that fails leaves a file without rows, whose notes give the reason."""
    network, names = layers.read(job.links, job.is_weighted)
    content: dict[str, Any] = {}
    try:
        binary = fit_binary(network, job.model, job.settings.max_steps)
        weights = fit_weights(network, binary.multipliers, job.settings.max_steps)
    except FitError as error:
        notes: dict[str, Any] = {"failure": str(error)}
        names = []
    else:
        content |= binary.columns()
        for weight in weights:
            arrays_of_part = np.concatenate([weight.rates, weight.observed, weight.expected])
            content |= zip(_strength_columns(weight.part.strengths), arrays_of_part, strict=True)
        fitted = {job.model.binary: binary, **{weight.part.name: weight for weight in weights}}
        parts = [
            {"part": part, **{name: getattr(done, name) for name in _DIAGNOSTICS}} for part, done in fitted.items()
        ]
        for name, combined in _DIAGNOSTICS.items():
            content[name] = np.full(len(names), combined(part[name] for part in parts))
        noise = sum(weight.total_variance for weight in weights) ** 0.5 / (job.layer.weight or 1)
        notes = {"parts": parts, "is_rigid": binary.is_rigid, "weight_noise": noise}

    strengths = [name for part in job.model.weight_parts for name in _strength_columns(part.strengths)]
    numeric = [*job.model.degree_columns, *strengths, *_DIAGNOSTICS]
    table = {
        "layer": columns.repeated(job.layer.name, len(names)),
        "node": columns.texts(names),
        **{name: content.get(name, np.full(len(names), 0 if name == "steps" else np.nan)) for name in numeric},
    }
    job.fit.write(columns.table(table), notes)


def read(job: Job) -> StoredFit:
    table = job.fit.read()

    def column(name: str) -> Floats:
        return columns.values(table[name])

    rates = strengths = None
    if job.is_weighted:
        parts = np.array([list(map(column, _strength_columns(part.strengths))) for part in job.model.weight_parts])
        rates, strengths = parts[:, :2].copy(), parts[:, 2:4].copy()
    return StoredFit(table["node"].to_pylist(), Multipliers.from_columns(job.model, column), rates, strengths)


def _strength_columns(strengths: tuple[str, str]) -> list[str]:
    return [f"{kind}_{name}" for kind in ("beta", "strength", "expected_strength") for name in strengths]
