"""The exponential and the logarithm on lanes, to within a few units in the last place."""

import math

from bvs._numeric.compilation import inlined
from bvs._numeric.lanes import Lanes, broadcast, exponent, floor, if_less, maximum, power_of_two

# Weights below exp(UNDERFLOW) count as zero, which keeps their products clear of slow subnormal numbers.
UNDERFLOW = -600.0

_LOG_2 = math.log(2)
# log 2 in two parts, the first short enough for its multiples to be exact.
_LOG_2_HEAD = 0.693359375
_LOG_2_TAIL = -2.1219444005469058277e-4
_EXP_SERIES = tuple(1 / math.factorial(i) for i in reversed(range(14)))
_ATANH_SERIES = tuple(2 / (2 * i + 1) for i in reversed(range(10)))


@inlined
def _polynomial(x: Lanes, coefficients: tuple[float, ...]) -> Lanes:
    """Horner's rule on the odd and the even powers apart, which halves the chain of dependent steps."""
    square = x * x
    odd, even = broadcast(coefficients[0]), broadcast(coefficients[1])
    for i in range(2, len(coefficients), 2):
        odd = odd * square + coefficients[i]
        even = even * square + coefficients[i + 1]
    return odd * x + even


@inlined
def exp(x: Lanes) -> Lanes:
    """exp(x) for x up to 700, and 0 below `UNDERFLOW`."""
    bounded = maximum(x, UNDERFLOW)
    power = floor(bounded * (1 / _LOG_2) + 0.5)
    rest = bounded - power * _LOG_2_HEAD - power * _LOG_2_TAIL
    return if_less(x, UNDERFLOW, 0.0, _polynomial(rest, _EXP_SERIES) * power_of_two(power))


@inlined
def log(x: Lanes) -> Lanes:
    """log(x) for x from 1e-300 to 1e300."""
    power = exponent(x * 2**0.5)
    near_one = x * power_of_two(-power)
    z = (near_one - 1.0) / (near_one + 1.0)
    return power * _LOG_2 + z * _polynomial(z * z, _ATANH_SERIES)
