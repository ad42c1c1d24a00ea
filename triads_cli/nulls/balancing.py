"""Pulls sampled weights towards the observed strengths.

The models fix strengths only on average, so samples vary in a way that the observed network cannot, and that
variation hides real effects. One symmetric step of proportional fitting removes most of it.
"""

import numpy as np

from triads_cli.data.arrays import Floats, Ints
from triads_cli.data.network import Batch
from triads_cli.kernels.jit import kernel


def balanced(batch: Batch, strengths: Floats) -> Batch:
    """`strengths[part, end, node]`. Every network gets exactly the observed total."""
    weight = np.empty_like(batch.weight)
    _balance(batch.offsets, batch.source, batch.target, batch.weight, strengths, strengths.sum() / 2, weight)
    return batch._replace(weight=weight)


@kernel
def _balance(
    offsets: Ints, source: Ints, target: Ints, weight: Floats, strengths: Floats, wanted: float, result: Floats
) -> None:
    factors = np.empty_like(strengths)
    flat_factors, flat_strengths = factors.ravel(), strengths.ravel()
    for first_run in range(0, len(offsets) - 1, 2):
        flat_factors[:] = 1e-300
        for run in range(first_run, first_run + 2):
            out, into = factors[run % len(factors), 0], factors[run % len(factors), 1]
            for link in range(np.uint64(offsets[run]), np.uint64(offsets[run + 1])):
                out[source[link]] += weight[link]
                into[target[link]] += weight[link]
        for index in range(len(flat_factors)):
            flat_factors[index] = np.sqrt(flat_strengths[index] / flat_factors[index])
        total = 0.0
        for run in range(first_run, first_run + 2):
            out, into = factors[run % len(factors), 0], factors[run % len(factors), 1]
            for link in range(np.uint64(offsets[run]), np.uint64(offsets[run + 1])):
                result[link] = weight[link] * out[source[link]] * into[target[link]]
                total += result[link]
        for link in range(np.uint64(offsets[first_run]), np.uint64(offsets[first_run + 2])):
            result[link] *= wanted / total
