"""The logarithm as plain arithmetic, good to about 1e-14. Loops over it vectorise; loops over libm's do not."""

import math

import numpy as np

from triads_cli.kernels.jit import inlined

_LOG_2 = math.log(2)
_BITS_OF_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))
_ARTANH_SERIES = tuple(1 / power for power in range(17, 0, -2))


@inlined
def log_of_positive(x: float) -> float:
    bits = np.float64(x).view(np.int64)
    twos = (bits - _BITS_OF_ROOT_HALF) >> 52
    near_one = np.int64(bits - (twos << 52)).view(np.float64)
    ratio = (near_one - 1) / (near_one + 1)
    series = 0.0
    for coefficient in _ARTANH_SERIES:
        series = series * (ratio * ratio) + coefficient
    return float(2 * ratio * series + twos * _LOG_2)
