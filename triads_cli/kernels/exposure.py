"""Finds the amounts that, together with others, would give a flow away to a node that knows its own."""

import numpy as np

from triads_cli.kernels.arrays import Bools, Floats, Ints
from triads_cli.kernels.jit import kernel


@kernel
def drop_revealing(
    shares: Floats, gram: Floats, leverage: Floats, ends: Ints, own: Ints, starts: Ints, limit: float, shown: Bools
) -> None:
    """Clear `shown[amount]` where it would lift a pair's leverage above `limit`, once any node's pairs are left out.

    `shares[pair, amount]` come by falling `leverage`, which is that among all pairs and amounts, with their `gram`
    matrix. `ends[pair]` are a pair's two nodes, and `own[starts[node] : starts[node + 1]]` are a node's pairs.
    Earlier amounts take precedence.
    """
    amounts = len(shown)
    unknown, basis, images = np.empty_like(gram), np.empty_like(gram), np.empty_like(gram)
    reached, trial = np.empty(len(shares)), np.empty(len(shares))
    for node in range(len(starts) - 1):
        # Leaving pairs out adds at most their own leverage to that of any other.
        known, at_risk = 0.0, 0
        for pair in own[starts[node] : starts[node + 1]]:
            known += leverage[pair]
        while at_risk < len(shares) and leverage[at_risk] + known > limit:
            reached[at_risk] = 0
            at_risk += 1
        if not at_risk:
            continue
        for first in range(amounts):
            for second in range(amounts):
                unknown[first, second] = gram[first, second]
        for pair in own[starts[node] : starts[node + 1]]:
            for first in range(amounts):
                for second in range(amounts):
                    unknown[first, second] -= shares[pair, first] * shares[pair, second]
        for amount in range(amounts):
            if not shown[amount]:
                continue
            _orthonormalise(amount, shown, unknown, basis, images)
            for pair in range(at_risk):
                part = 0.0
                for other in range(amount + 1):
                    part += shares[pair, other] * basis[amount, other]
                trial[pair] = reached[pair] + part * part
                if not trial[pair] <= limit and ends[pair, 0] != node and ends[pair, 1] != node:
                    shown[amount] = False
                    break
            if shown[amount]:
                reached, trial = trial, reached


@kernel
def _orthonormalise(amount: int, shown: Bools, gram: Floats, basis: Floats, images: Floats) -> None:
    """One Gram-Schmidt step: `basis[amount]` becomes the combination of amounts that this one adds to those before.

    `images` holds each combination times `gram`.
    """
    amounts = len(shown)
    for other in range(amounts):
        basis[amount, other], images[amount, other] = other == amount, gram[amount, other]
    for earlier in range(amount):
        if shown[earlier]:
            overlap = images[earlier, amount]
            for other in range(amounts):
                basis[amount, other] -= overlap * basis[earlier, other]
                images[amount, other] -= overlap * images[earlier, other]
    length = np.sqrt(images[amount, amount])
    for other in range(amounts):
        basis[amount, other] /= length
        images[amount, other] /= length
