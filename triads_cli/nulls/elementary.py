"""exp and log as plain arithmetic, good to about 1e-14. Loops over these vectorise; loops over libm's do not."""

import math

import numpy as np

from triads_cli.jit import inlined

_LOG_2 = math.log(2)
_BITS_OF_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(12, -1, -1))
_ARTANH_SERIES = tuple(1 / power for power in range(17, 0, -2))


@inlined
def exp_of_negative(x: float) -> float:
    """Exactly 0 below -200, so that products of probabilities never become subnormal."""
    clipped = max(x, -200.0)
    twos = np.floor(clipped * (1 / _LOG_2) + 0.5)
    rest = clipped - twos * _LOG_2
    series = 0.0
    for coefficient in _EXP_SERIES:
        series = series * rest + coefficient
    power_of_two = np.int64((np.int64(twos) + 1023) << 52).view(np.float64)
    return series * power_of_two if x > -200.0 else 0.0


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
