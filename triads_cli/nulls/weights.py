"""Fits CReMa and each half of CRWCM: one convex problem over exponential weights (Eqs. 30, 38 and 39).

A link that exists with probability f has the rate z = b_source + b_target and the expected weight m = f / z.
Newton's method runs on m z = f with the margins of m fixed, keeping m as a variable of its own (primal-dual).
Time and memory are O(suppliers x users).

Where cents stand beside billions, the exact solution can make a heavy link's tiny rate the difference of two large
multipliers, which floating point cannot hold. The fit then adds penalty / 2 x (strength x multiplier)^2 for each node
of one side. That bounds the cancellation, and moves the expected strengths by about the root of the penalty.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas

from triads_cli.data.arrays import Floats, Ints, classes_of
from triads_cli.data.network import Network
from triads_cli.data.patterns import MUTUAL, OUT
from triads_cli.errors import FitError
from triads_cli.kernels import fitting as passes
from triads_cli.kernels.fitting import PossibleLinks, Sides, link_probabilities
from triads_cli.nulls.binary import MOST_STEPS, TOLERANCE, Multipliers
from triads_cli.nulls.linear import newton_step
from triads_cli.nulls.models import WeightPart

NEGLIGIBLE = 1e-12  # a link less likely than this gets no money: no sample would ever show it
WIDE_TOLERANCE = 1e-6  # for a fit that needs a penalty
_PENALTIES = (0.0, 1e-16, 1e-15, 1e-14, 1e-13)
_AIM = 1e-10
_TO_BOUNDARY = 0.99
_CACHED_PAIRS = 4_000_000


class WeightFit(NamedTuple):
    """One fitted part of the weights. Arrays have a row for out and a row for in, and a column for each node."""

    part: WeightPart
    rates: Floats
    observed: Floats
    expected: Floats
    residual: float
    steps: int
    log_likelihood: float
    total_variance: float  # of a sampled network's weight on these links


def fit_weights(network: Network, binary: Multipliers, most_steps: int = MOST_STEPS) -> tuple[WeightFit, ...]:
    """Fit each part of the model's weights, or none if the network has no weights. Raises `FitError` if one fails."""
    if network.weight is None:
        return ()
    return tuple(_fit_part(network, network.weight, binary, part, most_steps) for part in binary.model.weight_parts)


def _fit_part(network: Network, weight: Floats, binary: Multipliers, part: WeightPart, most_steps: int) -> WeightFit:
    chosen = np.where(network.mutual, MUTUAL in part.states, OUT in part.states)
    observed = network.margins(chosen, weight)
    rates, expected = np.zeros((2, *observed.shape))
    if not chosen.any():
        return WeightFit(part, rates, observed, expected, 0.0, 0, 0.0, 0.0)

    # The side with fewer nodes goes in the columns, where the system that is left to solve is smallest.
    sides = sorted((0, 1), key=lambda side: -np.count_nonzero(observed[side]))
    links, nodes = _possible_links(binary, part, sides[0] == 1, *(np.flatnonzero(observed[side]) for side in sides))
    unit, degrees = float(weight[chosen].mean()), network.margins(chosen)
    strengths = observed[sides[0], nodes[0]] / unit, observed[sides[1], nodes[1]] / unit
    start = degrees[sides[0], nodes[0]] / (2 * strengths[0]), degrees[sides[1], nodes[1]] / (2 * strengths[1])
    with np.errstate(all="ignore"):  # a breakdown shows in the residual
        solver, steps = _solved(links, strengths, start, most_steps)
    if not solver.has_converged:
        raise FitError(f"{part.name} did not converge (relative error {solver.residual:.1e})")
    for side, active, rate, mean in zip(sides, nodes, solver.rates, solver.expected, strict=True):
        rates[side, active], expected[side, active] = rate / unit, mean * unit
    log_rates, variance = passes.summarise(links, *solver.rates)
    log_likelihood = log_rates - chosen.sum() * np.log(unit) - float((rates * observed).sum())  # Eq. 25
    return WeightFit(part, rates, observed, expected, solver.residual, steps, float(log_likelihood), variance * unit**2)


def _solved(links: PossibleLinks, strengths: Sides, start: Sides, most_steps: int) -> tuple["_Solver", int]:
    """The exact solution if floating point can hold it, or else the first with a penalty that is close enough."""
    total = 0
    for penalty in _PENALTIES:
        solver = _Solver(links, strengths, start, penalty)
        total += solver.solve(most_steps)
        if solver.has_converged:
            break
    return solver, total


def _possible_links(
    binary: Multipliers, part: WeightPart, is_reversed: bool, rows: Ints, columns: Ints
) -> tuple[PossibleLinks, tuple[Ints, Ints]]:
    """Also returns the nodes of the rows, in an order that keeps a class's chances in the cache, and of the columns."""
    terms = binary.terms.reversed() if is_reversed else binary.terms
    first, row_class, _ = classes_of(binary.degrees[:, rows])
    chance = link_probabilities(terms.of(rows[first]), terms.of(columns), part.states)
    chance[chance < NEGLIGIBLE] = 0
    order = np.argsort(row_class, kind="stable")
    column_of = np.full(binary.degrees.shape[1], -1)
    column_of[columns] = np.arange(len(columns))
    return PossibleLinks(chance, row_class[order], column_of[rows[order]]), (rows[order], columns)


class _Solver:
    """Newton's method for one part of the weights, with its suppliers and users as rows and columns.

    `slope` is m / z, which stands in for m. It can outgrow every cache, so each pass over it does all it can.
    """

    def __init__(self, links: PossibleLinks, strengths: Sides, start: Sides, penalty: float) -> None:
        self.links, self.strengths, self.penalty = links, strengths, penalty
        self.rates = start[0].copy(), start[1].copy()
        self._stiffness, self._has_settled = penalty * strengths[1] ** 2, False
        rows, columns = map(len, strengths)
        self.slope: Floats = np.zeros((rows, columns), _slope_type(strengths))
        self._row_sums, self._column_sums = np.empty((2, rows)), np.empty((4, columns))
        self.expected = self._row_sums[0], self._column_sums[0]
        passes.rescale(links, strengths, self.rates)
        self.component = passes.column_components(links)
        self._advance((np.zeros(rows), np.zeros(columns)), 0.0, 1.0)

    @property
    def has_converged(self) -> bool:
        return self.residual < TOLERANCE or self._has_settled

    def solve(self, most_steps: int) -> int:
        """Take Newton steps, and return their number."""
        for step in range(most_steps):
            before = self.residual
            if not before > _AIM:
                return step
            change = np.empty(len(self.slope)), self._column_change()
            falls = passes.complete_step(self.links, self.slope, self.rates, self.strengths[0], self._row_sums, change)
            self._advance(change, *(_TO_BOUNDARY / max(fall, _TO_BOUNDARY) for fall in falls.max(1).tolist()))
            self._has_settled = self.penalty > 0 and 0.9 * before < self.residual < WIDE_TOLERANCE
            if self._has_settled or before / 2 < self.residual < TOLERANCE:  # rounding allows no better
                return step + 1
        return most_steps

    def _advance(self, change: Sides, rate_step: float, weight_step: float) -> None:
        old = self.rates
        self.rates = old[0] + rate_step * change[0], old[1] + rate_step * change[1]
        sums = self._row_sums, self._column_sums
        passes.update(self.links, self.slope, old, change, self.rates, weight_step, self.strengths[0], sums)
        self.residual = float(np.abs(np.concatenate(self.expected) / np.concatenate(self.strengths) - 1).max())

    def _column_change(self) -> Floats:
        """Eliminates the rows, which leaves a Laplacian over the columns."""
        slope, row_curvature = self.slope, self._row_sums[1]
        expected, curvature, taken_back, passed_on = self._column_sums
        floor = 1e-15 * curvature

        def diagonal() -> Floats:
            return np.asarray(np.maximum(curvature - taken_back, 0) + 100 * floor)

        def product(vector: Floats) -> Floats:
            return np.asarray(curvature * vector - passes.through_rows(slope, row_curvature, vector))

        def matrix() -> Floats:
            laplacian = _negative_gram(slope, row_curvature**-0.5)
            # Summing the rest of the row is exact, where subtracting from the curvature would cancel.
            np.fill_diagonal(laplacian, 0)
            np.fill_diagonal(laplacian, 1e-15 * floor - laplacian.sum(1) + self._stiffness)
            return laplacian

        excess = expected - self.strengths[1] - passed_on - self._stiffness * self.rates[1]
        change = newton_step(excess, diagonal, product, matrix, 0 if self.penalty else len(floor) // 12)
        # Adding c to the columns and -c to the rows changes no rate. Choosing c to keep the heaviest nodes near
        # zero stops their small rates from being the difference of two large numbers.
        heaviness = self._stiffness if self.penalty else curvature
        drift = np.bincount(self.component, heaviness * (self.rates[1] + change))
        return np.asarray(change - drift[self.component] / np.bincount(self.component, heaviness)[self.component])


def _slope_type(strengths: Sides) -> type:
    """Slopes only steer, so a large matrix is held in single precision where that has the range for them."""
    is_large = len(strengths[0]) * len(strengths[1]) > _CACHED_PAIRS
    return np.float32 if is_large and np.concatenate(strengths).min() > 1e-9 else np.float64


def _negative_gram(matrix: Floats, row_scale: Floats) -> Floats:
    """-A'A for the matrix with its rows scaled, without a whole copy of it."""
    gram = np.zeros((matrix.shape[1], matrix.shape[1]), order="F")
    for first in range(0, len(matrix), 1024):
        piece = matrix[first : first + 1024] * row_scale[first : first + 1024, None]
        gram = blas.dsyrk(-1.0, piece.T, 1.0, gram, lower=1, overwrite_c=1)
    gram += gram.T
    return gram.T
