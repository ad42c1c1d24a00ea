"""Pair states that the degrees rule out, expressed as the levels of `Terms`.

Levels are a direction in which the likelihood never falls. Such directions add up, and each is a proof that the
states below the top cannot occur in any mixture of networks with these mean degrees.
"""

from functools import cache
from typing import Any

import numpy as np

from triads_cli.data.arrays import Bools, Floats, Ints
from triads_cli.data.patterns import IN, MUTUAL, OUT, REVERSED
from triads_cli.errors import FitError
from triads_cli.kernels.fitting import add_tight_cuts
from triads_cli.nulls.models import Model

# Sets of states that make a 0/1 matrix whose margins the reciprocal degrees fix.
_RECIPROCAL_VIEWS = ((OUT,), (MUTUAL,), (OUT, MUTUAL), (OUT, IN), (OUT, IN, MUTUAL))
_DIRECTED_VIEWS = ((OUT, MUTUAL),)


def levels_from_degrees(model: Model, degrees: Floats, sizes: Floats) -> Floats:
    """Return the levels that inequalities prove for classes of `sizes` nodes with these degrees.

    They are complete for the directed model, and nearly so for the reciprocal one.
    """
    views = _RECIPROCAL_VIEWS if model.fixes_reciprocity else _DIRECTED_VIEWS
    forward, backward = _view_matrices(views)
    # The directed model's two degrees already hold the mutual pairs.
    out, into = (np.array([forward, backward])[:, :, : len(degrees)] @ degrees).astype(np.int64)
    orders, counts, levels = np.lexsort((-into, -out)), sizes.astype(np.int64), np.zeros((len(views), 2, len(sizes)))
    for view, order in enumerate(orders):
        at_least = np.bincount(into[view], sizes, minlength=1)[::-1].cumsum()[::-1]
        add_tight_cuts(out[view], into[view], counts, order, at_least.cumsum() - at_least[0], levels[view])
    return np.asarray(forward.T @ levels[:, 0] + backward.T @ levels[:, 1])


@cache
def _view_matrices(views: tuple[tuple[int, ...], ...]) -> tuple[Floats, Floats]:
    """Which of the three linked states count in each view, from a pair's first node and from its second."""
    forward = np.array([[state in view for state in (OUT, IN, MUTUAL)] for view in views], float)
    return forward, forward[:, [1, 0, 2]]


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
