"""Pair states that the degrees rule out, expressed as the levels of `pairs.Terms`.

Levels are a direction in which the likelihood never falls. Such directions add up, and each is a proof that the
states below the top cannot occur in any mixture of networks with these mean degrees.
"""

from typing import Any

import numpy as np

from triads_cli.data.arrays import Bools, Floats, Ints
from triads_cli.data.patterns import IN, MUTUAL, OUT, REVERSED
from triads_cli.errors import FitError
from triads_cli.nulls.models import Model

# Sets of states that make a 0/1 matrix whose margins the reciprocal degrees fix.
RECIPROCAL_VIEWS = ((OUT,), (MUTUAL,), (OUT, MUTUAL), (OUT, IN), (OUT, IN, MUTUAL))
DIRECTED_VIEWS = ((OUT, MUTUAL),)


def levels_from_views(state_degrees: Floats, sizes: Floats, views: tuple[tuple[int, ...], ...]) -> Floats:
    """Levels for classes of `sizes` nodes. Complete for the directed model, nearly so for the reciprocal one."""
    level = np.zeros(state_degrees.shape)
    for states in views:
        forward, backward = [state - 1 for state in states], [REVERSED[state] - 1 for state in states]
        row, column = _tight_cuts(state_degrees[forward].sum(0), state_degrees[backward].sum(0), sizes)
        level[forward] += row
        level[backward] += column
    return level


def _tight_cuts(out_degree: Floats, in_degree: Floats, sizes: Floats) -> tuple[Ints, Ints]:
    """Levels for a 0/1 matrix with an empty diagonal, from Fulkerson's (1960) inequalities.

    The k largest rows hold at most sum_j min(in_j, k - [j is among them]) links. Where they hold exactly that,
    each column is either full within those rows or empty outside them.
    """
    order = np.lexsort((-in_degree, -out_degree))
    out, into, size = out_degree[order], in_degree[order], sizes[order]
    cuts = np.concatenate([[0], np.cumsum(size)])
    held = np.concatenate([[0], np.cumsum(size * out)])
    # Few cuts come close, so a quick lower bound sifts them. Cuts among the empty rows add nothing.
    at_least = np.cumsum(np.bincount(into.astype(int), size)[::-1])[::-1]
    capped_sums = np.concatenate([[0], np.cumsum(at_least[1:])])
    is_close = held >= capped_sums[np.clip(cuts - 1, 0, len(capped_sums) - 1).astype(int)]
    candidates = np.flatnonzero(is_close[: np.count_nonzero(out) + 1])
    row, column = np.zeros((2, len(order)), np.int64)
    for chosen in np.array_split(candidates, 1 + len(candidates) * len(order) // 1_000_000):
        is_inside = np.arange(len(order)) < chosen[:, None]
        offered = cuts[chosen, None] - is_inside
        is_tight = held[chosen] == np.minimum(into, offered) @ size
        row[order] += 2 * is_inside[is_tight].sum(0)
        column[order] -= (1 + np.sign(offered[is_tight] - into)).sum(0).astype(np.int64)
    return row, column


def levels_from_program(level: Floats, free_directions: Floats, likely: Bools, doubtful: Bools) -> Floats:
    """Add the levels that rule out as many `doubtful[state, a, b]` as can be, by a small linear program.

    `free_directions[:, :, k]` are terms that give all `likely` states of a pair the same score.
    """
    from scipy import optimize, sparse  # slow to import, and seldom needed

    state, first, second = np.nonzero(doubtful & np.tri(level.shape[1], dtype=bool))
    padded = np.concatenate([np.zeros((1, *free_directions.shape[1:])), free_directions])

    def score(states: Ints) -> Floats:
        return np.asarray(padded[states, first] + padded[np.array(REVERSED)[states], second])

    gaps = score(state) - score(likely[:, first, second].argmax(0))
    gaps[np.abs(gaps) < 1e-8] = 0
    gaps = gaps[np.unique(gaps.round(7), axis=0, return_index=True)[1]]
    gaps = gaps[gaps.any(axis=1)]
    cases, directions = gaps.shape
    if not cases:
        return level
    # Each gap is pushed to -1 or below if it can be, and none may be positive.
    constraints: Any = sparse.hstack([sparse.csr_array(gaps), sparse.eye_array(cases)])
    solution = optimize.linprog(
        np.concatenate([np.zeros(directions), -np.ones(cases)]),
        A_ub=constraints,
        b_ub=np.zeros(cases),
        bounds=[(None, None)] * directions + [(0, 1)] * cases,
    )
    if solution.x is None:
        raise FitError("the forced links could not be determined")
    extra = np.round(free_directions @ solution.x[:directions] * 64) / 64
    return np.asarray(level * np.ceil(4 * np.abs(extra).max() + 2) + extra)


def levels_from_degrees(model: Model, degrees: Floats, sizes: Floats) -> Floats:
    """Return the levels that inequalities prove for classes of `sizes` nodes with these degrees."""
    views = RECIPROCAL_VIEWS if model.fixes_reciprocity else DIRECTED_VIEWS
    return levels_from_views(np.pad(degrees, ((0, 3 - len(degrees)), (0, 0))), sizes, views)
