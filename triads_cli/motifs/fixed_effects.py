"""Least squares on the supplier, the user and further classes of each link, at any size."""

from collections import deque

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from triads_cli.data.arrays import Floats, Ints

_RIDGE = 1e-8
_EXACT_WORK = 3e7  # multiplications; beyond them, conjugate gradients are faster than an inverse
_TOLERANCE = 1e-4
_ROUNDING = 1e-14
_MOST_STEPS = 300
_CAVITY_STEPS = 3


class FixedEffects:
    """Removes one effect for each supplier, user and class from values that the links carry.

    The side with more nodes is eliminated by taking means. That leaves a system for the other effects, which is
    inverted if it is small, and otherwise solved by conjugate gradients in O(links) a step. `leverage` is the share of
    each link's own value in its fit.
    """

    def __init__(self, source: Ints, target: Ints, classes: list[Ints]) -> None:
        ends = sorted((_numbered(source), _numbered(target)), key=np.max, reverse=True)
        classes = [_numbered(members) for members in classes]
        self._many, self._few = _indicators(ends[:1]), _indicators([ends[1], *classes])
        self._sum_by_many, self._sum_by_few = self._many.T, self._few.T
        self._sizes = np.bincount(ends[0])[:, None].astype(float)
        self._crossed = self._sum_by_many.tocsr() @ self._few
        self._crossed_back, self._gram = self._crossed.T, self._sum_by_few.tocsr() @ self._few
        many, few = self._crossed.shape
        self._inverse = self._invert() if (many + few) * few**2 <= _EXACT_WORK else None
        self.leverage = (
            _estimated_leverage(ends[0], ends[1], classes) if self._inverse is None else self._leverage(self._inverse)
        )

    def residuals(self, rows: Floats) -> Floats:
        """What the effects leave of each row of values, `rows[row, link]`."""
        values = np.ascontiguousarray(rows.T)
        means = self._sum_by_many @ values / self._sizes
        sums = self._sum_by_few @ values - self._crossed_back @ means
        squares = np.vecdot(rows, rows) - (self._sizes * means**2).sum(0)
        effects = self._iterate(sums, squares) if self._inverse is None else self._inverse @ sums
        fitted = self._few @ effects
        fitted += self._many @ (means - self._crossed @ effects / self._sizes)
        return np.asarray(np.subtract(rows, fitted.T, order="C"))

    def _invert(self) -> Floats:
        crossed = self._crossed.toarray()
        system = self._gram.toarray() - crossed.T @ (crossed / self._sizes) + _RIDGE * np.eye(crossed.shape[1])
        upper = lapack.dpotri(lapack.dpotrf(system)[0])[0]
        return np.asarray(upper + np.triu(upper, 1).T)

    def _leverage(self, inverse: Floats) -> Floats:
        shares = self._crossed.toarray() / self._sizes
        pulled = shares @ inverse
        node, effects = self._many.indices, self._few.indices.reshape(len(self._many.indices), -1).T
        of_node = 1 / self._sizes[:, 0] + (pulled * shares).sum(1)
        own = inverse[effects[:, None], effects].sum((0, 1))
        return np.asarray(of_node[node] + own - 2 * pulled[node, effects].sum(0))

    def _iterate(self, sums: Floats, squares: Floats) -> Floats:
        """Conjugate gradients on all columns at once, until further steps would hardly lower their sums of `squares`.

        The error of a slope is the product of the errors of two residuals, so this need not be very exact.
        """
        weights, rounding = 1 / self._gram.diagonal()[:, None], _ROUNDING * np.abs(squares)
        effects, gradient = np.zeros(sums.shape), sums.copy()
        direction = weights * gradient
        size, gains = np.einsum("ij,ij->j", gradient, direction), deque([squares], maxlen=3)
        for steps in range(1, _MOST_STEPS):
            unfinished = (size > rounding) & (steps * np.max(gains, axis=0) > _TOLERANCE * squares)
            if not unfinished.any():
                break
            change = self._gram @ direction - self._crossed_back @ (self._crossed @ direction / self._sizes)
            curvature = np.einsum("ij,ij->j", direction, change)
            unfinished &= curvature > 0
            step = np.divide(size, curvature, out=np.zeros(len(size)), where=unfinished)
            effects += step * direction
            gradient -= step * change
            gains.append(step * size)
            squares = squares - gains[-1]
            scaled = weights * gradient
            previous, size = size, np.einsum("ij,ij->j", gradient, scaled)
            direction *= np.divide(size, previous, out=np.zeros(len(size)), where=unfinished)
            direction += scaled
        return effects


def _numbered(labels: Ints) -> Ints:
    """The same classes, numbered from 0 without gaps."""
    shifted = labels.astype(np.int64) - labels.min()
    if shifted.max() > 16 * len(labels):
        return np.unique(labels, return_inverse=True)[1]
    return np.asarray((np.cumsum(np.bincount(shifted) > 0) - 1)[shifted])


def _indicators(classes: list[Ints]) -> sparse.csr_array:
    """A row for each link, with a 1 in the column of each of its classes."""
    firsts = np.cumsum([0, *(members.max() + 1 for members in classes)])
    columns = (np.column_stack(classes) + firsts[:-1]).ravel()
    starts = np.arange(0, len(columns) + 1, len(classes))
    return sparse.csr_array((np.ones(len(columns)), columns, starts), shape=(len(starts) - 1, firsts[-1]))


def _estimated_leverage(first: Ints, second: Ints, classes: list[Ints]) -> Floats:
    """Leverages from each link's surroundings, taken as a tree.

    A link's leverage is the electrical resistance between its ends, when every link is a resistor of 1. `onward` is the
    conductance from each end into the rest of the network, without the link itself.
    """
    through_first = through_second = np.ones(len(first))
    for _ in range(_CAVITY_STEPS):
        onward_first = np.maximum(np.bincount(first, through_second)[first] - through_second, 0)
        onward_second = np.maximum(np.bincount(second, through_first)[second] - through_first, 0)
        through_first, through_second = onward_first / (1 + onward_first), onward_second / (1 + onward_second)
    around = onward_first * onward_second / np.maximum(onward_first + onward_second, _RIDGE)
    free = around / (1 + around)
    for members in classes:
        free *= 1 - free / np.maximum(np.bincount(members, free), _RIDGE)[members]
    return np.asarray(1 - free)
