"""Fits CReMa and each half of CRWCM: one convex problem over exponential weights (Eqs. 30, 38 and 39).

A link that exists with probability f has the rate z = b_source + b_target and the expected weight m = f / z.
Newton's method runs on m z = f with the margins of m fixed, keeping m as a variable of its own (primal-dual).
Time and memory are O(suppliers x users).
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas

from triads_cli.arrays import Floats, Ints
from triads_cli.errors import FitError
from triads_cli.jit import summing_kernel
from triads_cli.network import Network
from triads_cli.nulls.binary import MOST_STEPS, TOLERANCE, Multipliers
from triads_cli.nulls.elementary import log_of_positive
from triads_cli.nulls.linear import newton_step
from triads_cli.nulls.models import WeightPart
from triads_cli.nulls.pairs import link_probabilities
from triads_cli.patterns import MUTUAL, OUT

_TO_BOUNDARY = 0.99
_NEGLIGIBLE = 1e-12  # a link less likely than this gets no money: no sample would ever show it


class WeightFit(NamedTuple):
    """Arrays have a row for out and a row for in, and a column for each node."""

    part: WeightPart
    rates: Floats
    observed: Floats
    expected: Floats
    residual: float
    steps: int
    log_likelihood: float
    total_variance: float  # of a sampled network's weight on these links


def fit_weights(
    network: Network, binary: Multipliers, most_steps: int = MOST_STEPS, aim: float = 1e-10
) -> tuple[WeightFit, ...]:
    """A looser `aim`, the relative error at which to stop, also loosens what counts as converged."""
    if network.weight is None:
        return ()
    return tuple(
        _fit_part(network, network.weight, binary, part, most_steps, aim) for part in binary.model.weight_parts
    )


def _fit_part(
    network: Network, weight: Floats, binary: Multipliers, part: WeightPart, most_steps: int, aim: float
) -> WeightFit:
    chosen = np.where(network.mutual, MUTUAL in part.states, OUT in part.states)
    observed = network.margins(chosen, weight)
    rates, expected = np.zeros((2, *observed.shape))
    if not chosen.any():
        return WeightFit(part, rates, observed, expected, 0.0, 0, 0.0, 0.0)

    # The side with fewer nodes goes in the rows, where the system that is left to solve is smallest.
    sides = sorted((0, 1), key=lambda side: np.count_nonzero(observed[side]))
    nodes = [np.flatnonzero(observed[side]) for side in sides]
    terms = binary.terms if sides[0] == 0 else binary.terms.reversed()
    unit = float(weight[chosen].mean())
    solver = _Solver(
        link_probabilities(terms, part.states, *nodes),
        *(observed[side, active] / unit for side, active in zip(sides, nodes, strict=True)),
    )
    with np.errstate(all="ignore"):  # a breakdown shows in the residual
        steps = solver.solve(most_steps, aim)
    if not solver.residual < max(TOLERANCE, aim):
        raise FitError(f"{part.name} did not converge (relative error {solver.residual:.1e})")
    for side, active, rate, mean in zip(sides, nodes, solver.rates, solver.expected, strict=True):
        rates[side, active], expected[side, active] = rate / unit, mean * unit
    log_rates, variance = _summarise(solver.chance, *solver.rates)
    log_likelihood = log_rates - chosen.sum() * np.log(unit) - float((rates * observed).sum())  # Eq. 25
    return WeightFit(part, rates, observed, expected, solver.residual, steps, float(log_likelihood), variance * unit**2)


class _Solver:
    """Pairs of arrays are (rows, columns). `slope` is m / z, which stands in for m."""

    def __init__(self, chance: Floats, row_strength: Floats, column_strength: Floats) -> None:
        self.chance = chance
        chance[chance < _NEGLIGIBLE] = 0
        self.strengths = row_strength, column_strength
        self.rates = chance.sum(1) / (2 * row_strength), chance.sum(0) / (2 * column_strength)
        self.expected = np.empty_like(row_strength), np.empty_like(column_strength)
        self.curvature = np.empty_like(row_strength), np.empty_like(column_strength)
        self.slope = np.zeros_like(chance)
        self.component = _row_components(chance)
        self._advance(np.zeros_like(row_strength), np.zeros_like(column_strength), 0.0, 1.0)

    def solve(self, most_steps: int, aim: float) -> int:
        for step in range(most_steps):
            before = self.residual
            if not before > aim:
                return step
            change = self._direction()
            rate_fall, weight_fall = _steepest_falls(self.chance, self.slope, *self.rates, *change)
            self._advance(*change, *(_TO_BOUNDARY / max(fall, _TO_BOUNDARY) for fall in (rate_fall, weight_fall)))
            if before / 2 < self.residual < TOLERANCE:  # rounding allows no better
                return step + 1
        return most_steps

    def _advance(self, row_change: Floats, column_change: Floats, rate_step: float, weight_step: float) -> None:
        rates = self.rates[0] + rate_step * row_change, self.rates[1] + rate_step * column_change
        change = row_change, column_change
        _update(self.chance, self.slope, self.rates, change, rates, weight_step, self.expected, self.curvature)
        self.rates = rates
        errors = [np.abs(mean / wanted - 1) for mean, wanted in zip(self.expected, self.strengths, strict=True)]
        self.residual = float(np.concatenate(errors).max())

    def _direction(self) -> tuple[Floats, Floats]:
        """Eliminates the columns, which leaves a Laplacian over the rows."""
        slope, (row_curvature, column_curvature) = self.slope, self.curvature
        row_excess, column_excess = (mean - wanted for mean, wanted in zip(self.expected, self.strengths, strict=True))
        floor = 1e-15 * row_curvature

        def diagonal() -> Floats:
            own = np.einsum("ij,ij,j->i", slope, slope, 1 / column_curvature)
            return np.asarray(np.maximum(row_curvature - own, 0) + 100 * floor)

        def product(vector: Floats) -> Floats:
            return np.asarray(row_curvature * vector - slope @ (vector @ slope / column_curvature))

        def matrix() -> Floats:
            laplacian = _negative_gram(slope, column_curvature**-0.5)
            # Summing the rest of the row is exact, where subtracting from the curvature would cancel.
            np.fill_diagonal(laplacian, 0)
            np.fill_diagonal(laplacian, 1e-15 * floor - laplacian.sum(1))
            return laplacian

        right_side = row_excess - slope @ (column_excess / column_curvature)
        row_change = newton_step(right_side, diagonal, product, matrix, len(slope) // 12)
        # Adding c to the rows and -c to the columns changes no rate. Choosing c to keep the heaviest nodes near
        # zero stops their small rates from being the difference of two large numbers.
        drift = np.bincount(self.component, row_curvature * (self.rates[0] + row_change))
        row_change -= (drift / np.bincount(self.component, row_curvature))[self.component]
        return row_change, (column_excess - row_change @ slope) / column_curvature


def _negative_gram(matrix: Floats, column_scale: Floats) -> Floats:
    """-A A' for A = matrix * column_scale, without a whole copy of A."""
    gram = np.zeros((len(matrix), len(matrix)), order="F")
    for first in range(0, matrix.shape[1], 1024):
        piece = matrix[:, first : first + 1024] * column_scale[first : first + 1024]
        gram = blas.dsyrk(-1.0, piece.T, 1.0, gram, trans=1, lower=1, overwrite_c=1)
    gram += gram.T
    return gram.T


def _row_components(chance: Floats) -> Ints:
    """Labels the rows that are connected through possible links."""
    possible = chance > 0
    component = np.full(len(chance), -1)
    while (unseen := component < 0).any():
        reached = np.arange(len(chance)) == unseen.argmax()
        while not reached.all() and (further := (possible & possible[reached].any(0)).any(1)).sum() > reached.sum():
            reached = further
        component[reached] = component.max() + 1
    return component


@summing_kernel
def _steepest_falls(
    chance: Floats, slope: Floats, row_rate: Floats, column_rate: Floats, row_change: Floats, column_change: Floats
) -> tuple[float, float]:
    """The largest share of a rate, and of an expected weight, that a full step would take away."""
    rate_fall, weight_fall = np.zeros(chance.shape[1]), np.zeros(chance.shape[1])  # by column, so as to vectorise
    for i in range(chance.shape[0]):
        for j in range(chance.shape[1]):
            possible = chance[i, j] > 0
            mean = 1 / (row_rate[i] + column_rate[j] if possible else 1.0)
            growth = (row_change[i] + column_change[j]) * mean if possible else 0.0
            balance = chance[i, j] * mean * mean / slope[i, j] if possible else 1.0
            rate_fall[j] = max(rate_fall[j], -growth)
            weight_fall[j] = max(weight_fall[j], 1 + growth - balance)
    return rate_fall.max(), weight_fall.max()


Sides = tuple[Floats, Floats]


@summing_kernel
def _update(
    chance: Floats, slope: Floats, old: Sides, change: Sides, new: Sides, step: float, expected: Sides, curvature: Sides
) -> None:
    """Move the expected weights by `step`, and sum f / z and m / z along the rows and columns at the new rates."""
    column_expected, column_curvature = expected[1], curvature[1]
    column_expected[:] = column_curvature[:] = 0
    for i in range(chance.shape[0]):
        row_expected = row_curvature = 0.0
        row_old, row_change, row_new = old[0][i], change[0][i], new[0][i]
        for j in range(chance.shape[1]):
            possible = chance[i, j] > 0
            rate = row_old + old[1][j] if possible else 1.0
            mean = 1 / (row_new + new[1][j] if possible else 1.0)
            goal = chance[i, j] / rate - slope[i, j] * (row_change + change[1][j])
            moved = ((1 - step) * slope[i, j] * rate + step * goal) * mean
            slope[i, j] = moved
            row_expected += chance[i, j] * mean
            column_expected[j] += chance[i, j] * mean
            row_curvature += moved
            column_curvature[j] += moved
        expected[0][i], curvature[0][i] = row_expected, row_curvature


@summing_kernel
def _summarise(chance: Floats, row_rate: Floats, column_rate: Floats) -> tuple[float, float]:
    """The sum of f log z, and the variance of the total weight."""
    log_rates = variance = 0.0
    for i in range(chance.shape[0]):
        for j in range(chance.shape[1]):
            rate = row_rate[i] + column_rate[j] if chance[i, j] > 0 else 1.0
            log_rates += chance[i, j] * log_of_positive(rate)
            variance += chance[i, j] * (2 - chance[i, j]) / (rate * rate)
    return log_rates, variance
