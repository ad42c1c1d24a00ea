"""Who is behind a motif: the nodes in each position of a triad, and its heaviest instances.

Nodes are compared with the networks that gave the verdict: the chain's, or the ensemble's if only the band was run.
"""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from triads_cli.data.arrays import Bools, Floats
from triads_cli.data.network import Batch, Network
from triads_cli.data.patterns import TRIADS
from triads_cli.kernels.census.participation import heaviest, participation
from triads_cli.kernels.patterns import POSITION
from triads_cli.nulls.chain import Hub, arms, near_steps, random_tree, walk_arm, walk_to_hub
from triads_cli.nulls.keys import Key, stream
from triads_cli.nulls.models import Model

_STATISTICS = ("count", "flux")  # the last axis of `participation`
_ROUNDING = 1e-6


class ParticipationSums(NamedTuple):
    """Sums over some samples of `[node, position, statistic]`, and of its square."""

    samples: int
    total: Floats
    squares: Floats


class Explanation(NamedTuple):
    """The layer's `observed` and `expected` number of one triad, and who is in them.

    `nodes` has a row for each position and node, the largest excess first. `heaviest` is empty without weights.
    """

    observed: int
    expected: float
    nodes: pd.DataFrame
    heaviest: pd.DataFrame


class _Sales(NamedTuple):
    """What it takes to put weights on a rewired network. Arrays are `[kind of link, node]`.

    Each supplier keeps its `sales`. It shares them among its users in proportion to each user's `mean_purchase`,
    times one of the layer's own `deviations` from that rule, picked at random. A model that fixes reciprocity has two
    kinds of link, one-way and mutual.
    """

    sales: Floats
    mean_purchase: Floats
    deviations: Floats


def explain_to_hub(network: Network, model: Model, key: Key, samples: int, triad: int) -> tuple[Hub, ParticipationSums]:
    """Sum the nodes' part in a triad on the way to the hub. The arguments must be those of `count_to_hub`."""
    near = near_steps(random_tree(arms(network.links, samples), samples, key).steps())
    sales, random = _sales(network, model, key), _generator(key, "hub")
    hub, parts = walk_to_hub(
        network,
        model,
        key,
        samples,
        lambda batch, steps: participation_sums(network.nodes, _far(batch, steps > near, sales, random), triad),
    )
    return hub, _added(network.nodes, parts)


def explain_arm(network: Network, hub: Hub, arm: int, triad: int) -> ParticipationSums:
    """Sum the nodes' part in a triad along one of the `hub.arms` arms."""
    near, sales, random = near_steps(hub.tree.steps()), _sales(network, hub.model, hub.key), _generator(hub.key, arm)
    networks = (_far(batch, steps > near, sales, random) for batch, steps in walk_arm(hub, arm))
    return participation_sums(network.nodes, chain.from_iterable(networks), triad)


def participation_sums(nodes: int, batches: Iterable[Batch], triad: int) -> ParticipationSums:
    """Sum the nodes' part in a triad over all networks of these batches, such as an ensemble's."""
    samples, (total, squares) = 0, np.zeros((2, nodes, 3, len(_STATISTICS)))
    for batch in batches:
        for index in range(batch.size):
            values = participation(batch, index, triad)
            total += values
            squares += values**2
        samples += batch.size
    return ParticipationSums(samples, total, squares)


def explanation(
    network: Network,
    triad: int,
    parts: Iterable[ParticipationSums],
    codes: Sequence[str],
    labels: Sequence[str],
    top: int,
) -> Explanation:
    """Compare each node with the samples summed in `parts`, and list the `top` heaviest triads.

    Flux is NaN where the layer has no weights, and so is its expectation where the samples have none.
    """
    batch, sums = network.batch(), _added(network.nodes, parts)
    observed, mean = participation(batch, 0, triad), sums.total / sums.samples
    count, expected = round(observed[..., 0].sum() / 3), float(mean[..., 0].sum() / 3)
    if network.weight is None:
        observed[..., 1] = np.nan
    if network.weight is None or (expected and not mean[..., 1].any()):
        mean[..., 1] = np.nan
    std = np.sqrt(np.maximum(sums.squares / sums.samples - mean**2, 0))
    z = np.divide(observed - mean, std, out=np.full(std.shape, np.nan), where=std > _ROUNDING * mean)
    figures = {"": observed, "_expected": mean, "_excess": observed - mean, "_z": z}
    names = pd.DataFrame({"node": codes, "label": labels}, dtype="str")
    found = [] if network.weight is None else heaviest(batch, triad, min(top, count))
    return Explanation(count, expected, _node_table(triad, names, figures), _heaviest_table(found, names))


def _added(nodes: int, parts: Iterable[ParticipationSums]) -> ParticipationSums:
    samples, (total, squares) = 0, np.zeros((2, nodes, 3, len(_STATISTICS)))
    for part in parts:
        samples, total, squares = samples + part.samples, total + part.total, squares + part.squares
    return ParticipationSums(samples, total, squares)


def _generator(key: Key, purpose: str | int) -> np.random.Generator:
    return np.random.Generator(np.random.PCG64(int(stream(int(key), "weights", purpose))))


def _far(batch: Batch, is_far: Bools, sales: _Sales | None, random: np.random.Generator) -> Iterable[Batch]:
    """The chosen networks one by one, with weights if the layer has them."""
    for index in np.flatnonzero(is_far).tolist():
        single = batch.single(index)
        if sales is not None:
            deviations = np.roll(sales.deviations, random.integers(len(sales.deviations)))
            weight = _shared_out(single, sales._replace(deviations=deviations))
            single = single._replace(weight=weight.astype(np.float32))  # as all samples have, for the fast kernels
        yield single


def _sales(network: Network, model: Model, key: Key) -> _Sales | None:
    if network.weight is None:
        return None
    batch, kinds = network.batch(), len(model.weight_parts)
    sales, mean_purchase = np.zeros((2, kinds, network.nodes))
    for kind, links in enumerate(_links_by_kind(batch, kinds)):
        users, weight = batch.target[links], batch.weight[links]
        sales[kind] = np.bincount(batch.source[links], weight, network.nodes)
        mean_purchase[kind] = np.bincount(users, weight, network.nodes) / np.bincount(users, None, network.nodes).clip(
            1
        )
    by_rule = _shared_out(batch, _Sales(sales, mean_purchase, np.ones(network.links)))
    return _Sales(sales, mean_purchase, _generator(key, "order").permutation(batch.weight / by_rule))


def _shared_out(batch: Batch, sales: _Sales) -> Floats:
    """The weights for the links of one network."""
    weight = np.empty(len(batch.source))
    for kind, links in enumerate(_links_by_kind(batch, len(sales.sales))):
        suppliers = batch.source[links].astype(np.intp)
        claims = sales.mean_purchase[kind].take(batch.target[links]) * sales.deviations[links]
        all_claims = np.bincount(suppliers, claims, batch.nodes)
        weight[links] = claims * (sales.sales[kind] / np.where(all_claims > 0, all_claims, 1)).take(suppliers)
    return weight


def _links_by_kind(batch: Batch, kinds: int) -> list[slice]:
    return [slice(None)] if kinds == 1 else [slice(batch.offsets[1]), slice(batch.offsets[1], None)]


def _node_table(triad: int, names: pd.DataFrame, figures: dict[str, Floats]) -> pd.DataFrame:
    """From arrays `[node, position, statistic]`, each named by the ending of its columns."""
    pattern = TRIADS[triad - 1]
    # Positions that the pattern cannot tell apart go under the first of them.
    first_alike = [POSITION[pattern.states(own, *sorted({0, 1, 2} - {own}))] for own in range(3)]
    titles = ["/".join("abc"[own] for own in range(3) if first_alike[own] == first) for first in range(3)]
    node, position = np.nonzero(figures[""][..., 0] + figures["_expected"][..., 0])
    order = np.lexsort((-figures["_excess"][node, position, 0], position))
    node, position = node[order], position[order]
    table = names.iloc[node].reset_index(drop=True)
    table.insert(0, "position", pd.Series(np.array(titles)[position], dtype="str"))
    for index, statistic in enumerate(_STATISTICS):
        for ending, values in figures.items():
            table[statistic + ending] = values[node, position, index]
    return table


def _heaviest_table(found: list[tuple[float, int, int, int]], names: pd.DataFrame) -> pd.DataFrame:
    table = pd.DataFrame(found, columns=["flux", *"abc"]).astype({"flux": float})
    for position in "abc":
        nodes = names.iloc[table.pop(position).to_numpy(int)].reset_index(drop=True)
        table[position], table[f"{position}_label"] = nodes["node"], nodes["label"]
    return table
