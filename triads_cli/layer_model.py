"""`fit_layer`: one layer's null model in a notebook, with DataFrames in and out and no folder."""

import warnings
from collections.abc import Hashable, Iterable, Mapping
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from triads_cli.data.arrays import Ints, classes_of
from triads_cli.data.network import Network, hubs_first
from triads_cli.errors import InputError
from triads_cli.ingest.flows import Flows, read_flows
from triads_cli.ingest.readers.cells import as_text
from triads_cli.ingest.spec import folded
from triads_cli.nulls.fitted import MOST_CLASSES, MOST_WEIGHTED_PAIRS, FittedModel, fit_model
from triads_cli.nulls.keys import stream
from triads_cli.nulls.models import MODELS
from triads_cli.pipeline.motifs.settings import MotifSettings
from triads_cli.pipeline.settings import checked, gather

MOST_ROWS = 50_000_000
_OPTIONS = (
    "In fit_layer, such an option is a key of `flows`, as in "
    'flows={"columns": {"source": "from"}, "duplicates": "sum", "missing": "drop", "negative": "drop"}.'
)


class LayerModel:
    """A null model fitted to one layer. Nodes keep the names that they were given."""

    def __init__(self, fitted: FittedModel, layer: str, names: "pd.Index[Any]", numbers: Ints) -> None:
        """`numbers` gives each of the `names` its node in the fitted model."""
        self._fitted, self._layer, self._names, self._numbers = fitted, layer, names, numbers
        self._model = fitted.binary.multipliers.model.name
        self._links = round(fitted.binary.multipliers.out_degrees.sum())

    def __repr__(self) -> str:
        weights = "with" if self._fitted.weights else "without"
        return f"<The {self._model} model of {len(self._names):,} nodes and {self._links:,} links, {weights} weights>"

    def probabilities(self, sources: Iterable[Hashable] | None = None) -> pd.DataFrame:
        """Return `source`, `target`, `probability` and `expected_weight` for every ordered pair, or for some sources.

        The expected weight counts an absent link as 0, so a node's expected weights add up to its strength.
        """
        rows = np.arange(len(self._names)) if sources is None else self._positions(sources)
        _check_rows(len(rows) * (len(self._names) - 1), "Name some nodes, as in probabilities(sources=[...]).")
        row, column = np.nonzero(rows[:, None] != np.arange(len(self._names)))
        nodes, cells = self._numbers[rows], (row, self._numbers[column])
        columns = {
            "source": self._names.take(rows[row]),
            "target": self._names.take(column),
            "probability": self._fitted.probabilities(nodes)[cells],
            "expected_weight": self._fitted.expected_weights(nodes)[cells] if self._fitted.weights else np.nan,
        }
        return pd.DataFrame(columns, copy=False)

    def expected(self) -> pd.DataFrame:
        """Return `statistic`, `triad` and its exact `mean`: the count, and the flux if the layer has weights."""
        means = self._fitted.expected_triads()
        rows = [(statistic, triad, mean) for statistic in means for triad, mean in enumerate(means[statistic], 1)]
        return pd.DataFrame(rows, columns=["statistic", "triad", "mean"])

    def sample(self, samples: int = 1, seed: int = 0) -> pd.DataFrame:
        """Draw networks, numbered from 0, and return `sample`, `source`, `target` and `weight` for each link."""
        for name, value, least in (("number of samples", samples, 1), ("seed", seed, 0)):
            if not isinstance(value, Integral) or value < least:
                raise InputError(f"The {name} must be a whole number of at least {least}, not {value!r}.")
        _check_rows(int(samples) * self._links, "Draw fewer at a time, with another seed for each call.")
        batches = list(self._fitted.ensemble(stream(int(seed), self._layer, self._model)).batches(range(samples)))
        links = np.concatenate([np.diff(batch.offsets[::2]) for batch in batches])
        names = self._names.take(np.argsort(self._numbers))
        weights = np.concatenate([batch.weight for batch in batches], dtype=float)
        columns = {
            "sample": np.repeat(np.arange(samples), links),
            "source": names.take(np.concatenate([batch.source for batch in batches])),
            "target": names.take(np.concatenate([batch.target for batch in batches])),
            "weight": weights if self._fitted.weights else np.nan,
        }
        return pd.DataFrame(columns, copy=False)

    def fits(self) -> pd.DataFrame:
        """Return each `part` of the model with its `residual`, `steps`, `log_likelihood`, `parameters` and `aic`."""
        return pd.DataFrame(self._fitted.summaries())

    def _positions(self, sources: Iterable[Hashable]) -> Ints:
        position = {name: index for index, name in enumerate(self._names)}
        is_one = isinstance(sources, str) or not isinstance(sources, Iterable)
        wanted = [sources] if is_one or (isinstance(sources, tuple) and sources in position) else list(sources)
        if unknown := [name for name in wanted if name not in position]:
            raise InputError(f"The layer has no node {unknown[0]!r}. Its nodes are named like {self._names[0]!r}.")
        return np.array([position[name] for name in wanted], np.int64)


def fit_layer(links: Any, model: str = "reciprocal", *, flows: Mapping[str, Any] | None = None) -> LayerModel:
    """Fit the `directed` or the `reciprocal` null model to one layer.

    `links` is a DataFrame of source, target and perhaps weight, or a directed networkx graph. It is read as
    `triads run` reads a file, with `flows` as a config file's table [flows], such as `{"duplicates": "sum"}`.
    Bad input raises `InputError`, and a fit that does not converge `FitError`.
    """
    if not isinstance(model, str) or model not in MODELS:
        raise InputError(f"There is no model {model!r}. Choose {' or '.join(map(repr, MODELS))}.")
    spec = checked(MotifSettings, gather(None, {"flows": flows})).flows
    frame = links if isinstance(links, pd.DataFrame) else _frame_of(links)
    try:
        read = read_flows(frame, spec)
    except InputError as error:
        raise InputError(f"{error} {_OPTIONS}" if " --" in str(error) else str(error)) from None
    if len(read.layer_keys) > 1:
        raise InputError(
            f"The links hold {len(read.layer_keys):,} layers, such as {str(read.layer_keys[0])!r} and "
            f"{str(read.layer_keys[1])!r}. Give the rows of one, or use find_motifs for all."
        )
    for warning in read.warnings:
        warnings.warn(warning, stacklevel=2)
    network, positions = hubs_first(read.source, read.target, read.weight)
    _check_size(network)
    if isinstance(links, pd.DataFrame):
        own_names = _own_names(links, read, spec.columns)
    else:
        own_names = {as_text(str(node)): node for node in links}
    names = pd.Index([own_names.get(name, name) for name in read.node_names], tupleize_cols=False)
    return LayerModel(fit_model(network, MODELS[model]), read.layer_keys[0].name, names, np.argsort(positions))


def _frame_of(graph: Any) -> pd.DataFrame:
    if not hasattr(graph, "is_multigraph"):
        raise InputError(
            f"fit_layer takes a pandas DataFrame or a networkx graph, not a {type(graph).__name__}. "
            "Give one with the columns source, target and perhaps weight."
        )
    if not graph.is_directed():
        raise InputError(
            "The graph is undirected, and the models need to know who supplies whom. "
            "If every link really goes both ways, give graph.to_directed()."
        )
    if len({as_text(str(node)) for node in graph}) < len(graph):
        raise InputError("Two of the graph's nodes have names that read the same, as 1 and '1' do. Rename one.")
    if not graph.number_of_edges():
        raise InputError("The graph has no edges, so there is nothing to fit.")
    edges = [(str(source), str(target), weight) for source, target, weight in graph.edges(data="weight")]
    frame = pd.DataFrame(edges, columns=["source", "target", "weight"])
    return frame if frame.weight.notna().any() else frame.drop(columns="weight")


def _own_names(frame: pd.DataFrame, read: Flows, chosen: Mapping[str, str | int | bool]) -> dict[str, Any]:
    """Reading turns names into text. This finds the values that they came from, such as integers."""
    own: dict[str, Any] = {}
    columns = list(frame.reset_index(allow_duplicates=True, drop=not any(frame.index.names)).items())
    for role, ends in (("target", read.target), ("source", read.source)):
        wanted = {read.node_names[node] for node in np.unique(ends)}
        heading = folded(str(chosen.get(role, role)))
        for _, column in sorted(columns, key=lambda item: folded(str(item[0])) != heading):
            values = {as_text(value): value for value in column.dropna().drop_duplicates().tolist()}
            if wanted <= values.keys():
                own |= {name: values[name] for name in wanted}
                break
    return own


def _check_size(network: Network) -> None:
    classes = len(classes_of(network.state_degrees)[0])
    if classes > MOST_CLASSES:
        raise InputError(
            f"The layer has {classes:,} distinct combinations of degrees, and the limit is {MOST_CLASSES:,}. "
            "Map the nodes to coarser ones."
        )
    pairs = int(np.count_nonzero(network.margins(), axis=1).prod())
    if network.weight is not None and pairs > MOST_WEIGHTED_PAIRS:
        raise InputError(
            f"The layer has {pairs:,} supplier-user pairs, and the limit for weights is {MOST_WEIGHTED_PAIRS:,}. "
            "Its links alone can be fitted: leave the weights out."
        )


def _check_rows(rows: int, remedy: str) -> None:
    if rows > MOST_ROWS:
        raise InputError(f"The table would have {rows:,} rows, and the limit is {MOST_ROWS:,}. {remedy}")
