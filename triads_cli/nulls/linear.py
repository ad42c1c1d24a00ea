"""The linear system of a Newton step."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack
from scipy.sparse.linalg import LinearOperator, cg

from triads_cli.data.arrays import Floats

LARGEST_MATRIX = 10_000
_RIDGE = 1e-13


def newton_step(
    right_side: Floats,
    diagonal: Callable[[], Floats],
    product: Callable[[Floats], Floats],
    matrix: Callable[[], Floats],
    iterations: int,
) -> Floats:
    """Solve a semi-definite system, given as its `product` with a vector and as a `matrix` that may be overwritten.

    Conjugate gradients get `iterations` tries, which the caller sets to about the cost of factorising.
    """
    size = len(right_side)
    if iterations >= 15:
        scale = 1 / np.sqrt(diagonal())
        operator = LinearOperator((size, size), lambda x: scale * product(scale * x) + _RIDGE * x, dtype=float)
        step, unfinished = cg(operator, scale * right_side, rtol=1e-3, maxiter=iterations)
        if not unfinished or size > LARGEST_MATRIX:
            return np.asarray(scale * step)
    ridge = _RIDGE
    while ridge < 1:
        system = matrix()
        system.flat[:: size + 1] *= 1 + ridge
        _, step, indefinite = lapack.dposv(system.T, right_side, lower=True, overwrite_a=True)
        if not indefinite:
            return np.asarray(step)
        ridge *= 1e3
    return np.zeros(size)
