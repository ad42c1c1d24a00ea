"""Short names for array types, and the grouping of equal columns."""

import numpy as np

from triads_cli.kernels.arrays import Array, Bools, Floats, Index, Ints

__all__ = ["Array", "Bools", "Floats", "Index", "Ints", "classes_of"]


def classes_of(features: Floats) -> tuple[Ints, Ints, Floats]:
    """Group equal columns. Returns one column of each class, every column's class, and the classes' sizes."""
    order = np.lexsort(features)
    ordered = features[:, order]
    starts = np.ones(len(order), bool)
    starts[1:] = (ordered[:, 1:] != ordered[:, :-1]).any(0)
    membership = np.empty(len(order), np.int64)
    membership[order] = np.cumsum(starts) - 1
    return order[starts], membership, np.bincount(membership).astype(float)
