"""The amounts of money that a report holds about one layer: who contributes to each, and what they give away."""

from typing import NamedTuple

import numpy as np

from triads_cli.data.arrays import Bools, Floats, Ints
from triads_cli.data.network import Batch, Network
from triads_cli.data.patterns import TRIADS
from triads_cli.kernels.census.links import intensity_by_link, triads_by_link
from triads_cli.kernels.exposure import drop_revealing

TOTAL, MUTUAL_WEIGHT, ONE_WAY_WEIGHT = "total weight", "mutual weight", "one-way weight"
_PRECISION = 1e-6  # relative; amounts that agree so closely count as one


class Amounts(NamedTuple):
    """Sums over a layer's links. `parts[amount, link]` is what each of `links` adds. `triad` is 0 for the weights."""

    name: list[str]
    triad: Ints
    parts: Floats
    links: Batch


class Contributors(NamedTuple):
    """For each amount: its value, who adds to it, and the shares of the largest suppliers and the largest users.

    `node_share` is the most that one node knows of it, from the flows that it supplies or uses.
    """

    value: Floats
    links: Ints
    suppliers: Ints
    users: Ints
    supplier_share: Floats
    user_share: Floats
    node_share: Floats


def amounts_of(network: Network, with_intensity: bool) -> Amounts:
    """Split the total, mutual and one-way weight, and each triad's flux and intensity, over the links."""
    links = network.batch()
    counts, is_mutual = triads_by_link(links), np.arange(network.links) >= links.offsets[1]
    name = [TOTAL, MUTUAL_WEIGHT, ONE_WAY_WEIGHT] + ["flux"] * len(TRIADS)
    triad = [0, 0, 0] + [triad.number for triad in TRIADS]
    parts = np.vstack([np.ones(network.links), is_mutual, ~is_mutual, counts])
    parts *= links.weight
    if with_intensity:
        name, triad = name + ["intensity"] * len(TRIADS), triad + triad[-len(TRIADS) :]
        parts = np.vstack([parts, intensity_by_link(links) * (counts > 0)])
    return Amounts(name, np.array(triad), parts, links)


def contributors(amounts: Amounts, largest: int) -> Contributors:
    """Count the suppliers and users behind each amount, and find the share that the `largest` of each hold."""
    nodes, value = amounts.links.nodes, amounts.parts.sum(1)
    ends = amounts.links.source.astype(np.intp), amounts.links.target.astype(np.intp)
    held = np.array([[np.bincount(end, part, nodes) for part in amounts.parts] for end in ends])
    whole = np.where(value > 0, value, np.nan)
    links = np.count_nonzero(amounts.parts, axis=1)
    suppliers, users = np.count_nonzero(held, axis=2)
    supplier_share, user_share = np.minimum(np.sort(held)[:, :, -largest:].sum(2) / whole, 1)
    node_share = np.minimum(held.sum(0).max(1) / whole, 1)
    return Contributors(value, links, suppliers, users, supplier_share, user_share, node_share)


def safe_together(amounts: Amounts, wanted: Bools, margin: float) -> Bools:
    """Choose those of the `wanted` amounts that can be shown together, preferring the earlier ones.

    To someone who knows every link, one node's own flows and the chosen amounts, what any two other nodes trade could
    still be higher or lower by the share `margin`. For if a pair has the leverage h in the amounts, the other pairs can
    make up for that change, and none of them needs to change by more than the share margin x sqrt(h / (1 - h)).
    """
    links, value = amounts.links, amounts.parts.sum(1)
    chosen = np.flatnonzero(wanted & (value > 0))
    if not len(chosen) or not margin:
        return wanted
    one_way = int(links.offsets[1])
    firsts = np.r_[:one_way, one_way : len(links.source) : 2]
    shares = np.column_stack([np.add.reduceat(amounts.parts[amount], firsts) / value[amount] for amount in chosen])
    gram = shares.T @ shares + _PRECISION**2 * np.eye(len(chosen))
    whitened = shares @ np.linalg.inv(np.linalg.cholesky(gram)).T
    leverage = np.einsum("ij,ij->i", whitened, whitened)
    ends = np.column_stack([links.source[firsts], links.target[firsts]]).astype(np.int64)
    limit, safe = 1 / (1 + margin**2), wanted.copy()
    if leverage.max() + np.bincount(ends.ravel(), leverage.repeat(2)).max() > limit:
        order = np.argsort(-leverage, kind="stable")
        ends, shown = ends[order], np.ones(len(chosen), bool)
        own, starts = np.argsort(ends.ravel(), kind="stable") // 2, np.r_[0, np.bincount(ends.ravel()).cumsum()]
        drop_revealing(shares[order], gram, leverage[order], ends, own, starts, limit, shown)
        safe[chosen] = shown
    return safe
