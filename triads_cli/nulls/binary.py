"""Fits DBCM, RBCM and BiCM: one convex problem over the states of pairs, solved by Newton's method.

Nodes with equal constraints are merged into classes, so a step costs O(classes^2) and holds O(classes) numbers.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from triads_cli.data.arrays import Bools, Floats, Ints, classes_of
from triads_cli.data.network import Network
from triads_cli.data.patterns import IN, MUTUAL, OUT
from triads_cli.errors import FitError
from triads_cli.kernels.fitting import Terms, hessian, state_probabilities, sum_moments, sum_responses
from triads_cli.nulls import forced
from triads_cli.nulls.linear import newton_step
from triads_cli.nulls.models import DIRECTED, Model

TOLERANCE = 1e-8
_AIM = 1e-11
MOST_STEPS = 200
_PROGRAM_CLASSES = 2048  # the linear program for forced links holds arrays of classes x classes
_LIKELY = 1e-6  # far above what a converged fit leaves on an impossible state


class Multipliers(NamedTuple):
    """A fitted model. Arrays have a row for each of the model's degrees and a column for each node."""

    model: Model
    log_x: Floats
    levels: Floats
    degrees: Floats

    @classmethod
    def from_columns(cls, model: Model, column: Callable[[str], Floats]) -> "Multipliers":
        """Rebuild the multipliers from a stored fit's `BinaryFit.columns`."""
        log_x, levels, degrees, _ = np.split(np.array([column(name) for name in model.degree_columns]), 4)
        return cls(model, log_x, levels, degrees)

    @property
    def terms(self) -> Terms:
        """Each node's share of the scores of a pair's states."""
        return Terms(self.model.design @ self.log_x, self.model.design @ self.levels)

    @property
    def out_degrees(self) -> Floats:
        """The number of each node's users."""
        return np.asarray(self.degrees[0] + self.degrees[2:].sum(0))  # with the mutual ones, where they stand apart


class BinaryFit(NamedTuple):
    """A fitted model of the links, with the degrees that it expects and how the fit went."""

    multipliers: Multipliers
    expected: Floats
    residual: float
    steps: int
    log_likelihood: float
    is_rigid: bool  # the degrees allow this one network alone

    def columns(self) -> dict[str, Floats]:
        """Return the arrays to store, by name."""
        model, log_x, levels, degrees = self.multipliers
        return dict(zip(model.degree_columns, np.concatenate([log_x, levels, degrees, self.expected]), strict=True))


def fit_binary(network: Network, model: Model, most_steps: int = MOST_STEPS) -> BinaryFit:
    """Fit the model of a network's links. Raises `FitError` if it does not converge."""
    design = model.design
    observed = design.T @ network.state_degrees
    first, node_class, sizes = classes_of(observed)
    level = forced.levels_from_degrees(model, observed[:, first], sizes)
    problem = _Problem(design, observed[:, first], sizes, level)
    point, steps, is_diverging = _minimise(problem, most_steps)
    if is_diverging and model.fixes_reciprocity and len(sizes) <= _PROGRAM_CLASSES:
        problem = replace(problem, level=_remaining_levels(point, network, node_class))
        point, more_steps, is_diverging = _minimise(problem, most_steps)
        steps += more_steps
    if not point.residual < TOLERANCE:
        raise FitError(f"{model.binary} did not converge (relative error {point.residual:.1e})")
    if is_diverging and len(sizes) > _PROGRAM_CLASSES and network.weight is not None:
        raise FitError(f"{model.binary} has forced links that cannot be made exact at this size; counts alone work")
    multipliers = Multipliers(
        model, point.multipliers[:, node_class], problem.level[: len(observed), node_class], observed
    )
    is_rigid = bool(point.curvature.max(initial=0) < 1e-9)
    return BinaryFit(multipliers, point.expected[:, node_class], point.residual, steps, -point.loss, is_rigid)


def fit_bipartite(matrix: Bools) -> BinaryFit:
    """Fit BiCM, which is DBCM on links from the rows, numbered first, to the columns."""
    row, column = np.nonzero(matrix)
    return fit_binary(Network(sum(matrix.shape), row, column + len(matrix)), DIRECTED)


@dataclass(frozen=True)
class _Problem:
    design: Floats
    degrees: Floats
    sizes: Floats
    level: Floats

    @cached_property
    def partners(self) -> Floats:
        """How many nodes of class b a node of class a can link to."""
        return self.sizes - np.eye(len(self.sizes))


class _Point:
    """The negative log-likelihood and its derivatives at given multipliers."""

    def __init__(self, problem: _Problem, multipliers: Floats) -> None:
        self.problem, self.multipliers = problem, multipliers
        design, degrees, sizes = problem.design, problem.degrees, problem.sizes
        self.terms = Terms(design @ multipliers, problem.level)
        self._table = self.terms.table()
        sums = np.empty((10, len(sizes)))
        sum_moments(self._table, sizes, sums)
        self.expected = design.T @ sums[:3]
        self.gradient = sizes * (self.expected - degrees)
        self.loss = float(sizes @ (sums[9] / 2 - (multipliers * degrees).sum(0)))
        self.residual = float((np.abs(self.expected - degrees) / np.maximum(degrees, 1)).max(initial=0))
        covariance = sums[[[3, 6, 7], [6, 4, 8], [7, 8, 5]]]
        self.curvature = np.einsum("sk,tk,sta->ka", design, design, covariance)
        # Rounding leaves about this much curvature on a multiplier whose links are all forced.
        self._floor = 1e-13 * sizes * (1 + degrees)

    def direction(self) -> Floats:
        """Return the Newton step. Multipliers whose links are all forced stay out of it."""
        sizes, design = self.problem.sizes, self.problem.design
        free = self.curvature * sizes > self._floor
        step = np.zeros(free.shape)

        def product(vector: Floats) -> Floats:
            step[free] = vector
            result = sum_responses(self._table, sizes, design @ step)
            return np.asarray((sizes * (design.T @ result) + self._floor * step)[free])

        def matrix() -> Floats:
            probability = state_probabilities(self.terms, self.terms)
            result = _hessian(probability, sizes[:, None] * self.problem.partners, design, free)
            result.flat[:: len(result) + 1] += self._floor[free]
            return result

        unknowns = int(free.sum())
        if unknowns:
            iterations = 0 if unknowns < 150 else 40 + unknowns // 10
            diagonal = (sizes * self.curvature)[free]
            step[free] = newton_step(-self.gradient[free], lambda: diagonal, product, matrix, iterations)
        return step


def _minimise(problem: _Problem, most_steps: int) -> tuple[_Point, int, bool]:
    """Also says whether multipliers were still running off to infinity, the sign of a forced link not yet found."""
    totals = np.maximum(problem.degrees @ problem.sizes, 1)[:, None]
    point = _Point(problem, np.log(np.maximum(problem.degrees, 1) / np.sqrt(totals)))
    steps, stride = 0, 0.0
    while point.residual > _AIM and steps < most_steps:
        direction = point.direction()
        better = _line_search(point, direction)
        if better is None:
            break
        point, steps, stride = better, steps + 1, float(np.abs(direction).max())
    return point, steps, stride > 0.1


def _line_search(point: _Point, direction: Floats) -> _Point | None:
    slope = float((point.gradient * direction).sum())
    rounding = 1e-12 * (1 + abs(point.loss) + float(np.abs(point.multipliers * point.problem.degrees).sum()))
    length = min(1, 10 / max(np.abs(direction).max(), 1))
    for _ in range(30):
        trial = _Point(point.problem, point.multipliers + length * direction)
        change = trial.loss - point.loss
        # Near the optimum the loss is flat to rounding, and only the residual can tell progress.
        if change < min(1e-4 * length * slope, -rounding) or (change < rounding and trial.residual < point.residual):
            return trial
        length /= 2
    return None


def _hessian(probability: Floats, pairs: Floats, design: Floats, free: Bools) -> Floats:
    """Dense, over the `free` multipliers. `pairs[a, b]` weighs each ordered pair of classes."""
    return hessian(probability, pairs, design, free.cumsum().reshape(free.shape) * free - 1, int(free.sum()))


def _remaining_levels(point: _Point, network: Network, node_class: Ints) -> Floats:
    """Settle, state by state, whether what the fit drove towards zero is really impossible."""
    problem = point.problem
    exists = problem.partners > 0
    possible = (state_probabilities(*[Terms(np.zeros_like(problem.level), problem.level)] * 2) > 0) & exists
    likely = (state_probabilities(point.terms, point.terms) > _LIKELY) & exists
    state = np.where(network.mutual, MUTUAL, OUT)
    ends = node_class[network.source], node_class[network.target]
    linked = np.zeros(likely.shape)
    np.add.at(linked, (state, *ends), 1)
    linked[IN] = linked[OUT].T
    linked[0] = problem.sizes[:, None] * problem.partners - linked.sum(0)
    likely |= linked > 0  # an observed state is possible, however unlikely

    even = likely / np.maximum(likely.sum(0), 1)
    spread, directions = np.linalg.eigh(
        _hessian(even, exists * 1.0, problem.design, np.ones(problem.level.shape, bool))
    )
    free_directions = directions[:, spread < 1e-9].reshape(3, len(problem.sizes), -1)
    return forced.levels_from_program(problem.level, free_directions, likely, possible & ~likely)
