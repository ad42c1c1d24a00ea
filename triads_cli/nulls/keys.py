"""Names the random streams."""

import hashlib
import json

import numpy as np

from triads_cli.kernels.arrays import Key

__all__ = ["Key", "stream"]


def stream(seed: int, *purpose: str | int) -> Key:
    """Return the key for a seed and a purpose, such as a layer's name and a model."""
    return np.uint64(int.from_bytes(hashlib.sha256(json.dumps([seed, *purpose]).encode()).digest()[:8]))
