"""Random weighted networks without any triadic structure, and ways to plant some. All are dense weight matrices."""

import numpy as np

from triads_cli.data.arrays import Bools, Floats
from triads_cli.data.patterns import TRIADS


def structureless(rng: np.random.Generator, size: Floats, links: float, reciprocity: float = 0) -> Floats:
    """A draw from the null models themselves, for nodes of these sizes, with about this many links.

    With `reciprocity` 0 it is a draw from both. Otherwise about that share of the links is in mutual pairs,
    which only the reciprocal model expects.
    """
    nodes = len(size)
    sells, buys = size * rng.lognormal(0, 0.8, nodes), size**0.5 * rng.lognormal(0, 0.4, nodes)
    one_way = _odds_for(np.outer(sells, buys), links * (1 - reciprocity))
    mutual = _odds_for(np.outer(size, size), links * reciprocity) if reciprocity else one_way * one_way.T
    mark = np.triu(rng.random((nodes, nodes)), 1) * (1 + one_way + one_way.T + mutual)
    forward = mark < one_way + mutual
    backward = (mark >= one_way) & (mark < one_way + mutual + one_way.T)
    linked = np.triu(forward, 1) | np.triu(backward, 1).T
    return np.asarray(linked * rng.exponential(size=linked.shape) / np.add.outer(1 / sells, 1 / buys))


def plant(rng: np.random.Generator, weight: Floats, number: int, copies: int) -> None:
    """Put copies of a triad, with ordinary weights, on random sets of three nodes."""
    amounts = weight[weight > 0] if weight.any() else np.ones(1)
    for _ in range(copies):
        nodes = rng.choice(len(weight), 3, replace=False)
        weight[np.ix_(nodes, nodes)] = 0
        for i, j in sorted(TRIADS[number - 1].arcs):
            weight[nodes[i], nodes[j]] = rng.choice(amounts)


def links_in(weight: Floats, number: int) -> Bools:
    """Which links lie in a closed triad of this type."""
    linked, triad = weight > 0, TRIADS[number - 1]
    state = linked + 2 * linked.T
    member = np.zeros_like(linked)
    for i, j in triad.arcs:
        own, first, second = triad.states(i, j, 3 - i - j)
        member |= (state == own) & ((state == first).astype(np.float32) @ (state == second).T > 0)
    return member


def _odds_for(pull: Floats, links: float) -> Floats:
    """Odds in proportion to `pull` that give this many links on average."""
    np.fill_diagonal(pull, 0)
    links = min(links, 0.95 * len(pull) * (len(pull) - 1))
    odds = pull * (links / pull.sum())
    while (expected := (odds / (1 + odds)).sum()) < 0.99 * links:
        odds *= links / expected
    return np.asarray(odds)
