"""The exponential and the logarithm on lanes, to within a few units in the last place."""

import math

from bvs._numeric.compilation import inlined
from bvs._numeric.lanes import Lanes, broadcast, exponent, floor, if_less, maximum, minimum, power_of_two

# Weights below exp(UNDERFLOW) count as zero, which keeps their products clear of slow subnormal numbers.
UNDERFLOW = -600.0
GREATEST_EXPONENT = 230.0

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


@inlined
def bounded_exp(x: Lanes) -> Lanes:
    """exp(x), held between 1e-100 and 1e100 so that products of a few stay finite."""
    return exp(minimum(maximum(x, -GREATEST_EXPONENT), GREATEST_EXPONENT))


@inlined
def log_ratio(ratio: Lanes, less_one: Lanes) -> Lanes:
    """log(ratio), with full relative accuracy near 1 if `less_one` is ratio - 1 to that accuracy."""
    return log(ratio) + if_less(0.5, ratio, (less_one - (ratio - 1.0)) / ratio, 0.0)


@inlined
def stirling_remainder(x: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """log Gamma(x) - (x - 1/2) log x + x - log(2 pi) / 2, and its first two derivatives."""
    # The series is good from 12 on. Smaller x are moved up by the recurrence.
    steps = if_less(x, 12.0, 12.0, 0.0)
    product, slope, bend = broadcast(1.0), broadcast(0.0), broadcast(0.0)
    for i in range(12):
        inverse = if_less(x, 12.0, 1.0 / (x + i), 0.0)
        product *= if_less(x, 12.0, x + i, 1.0)
        slope, bend = slope + inverse, bend + inverse * inverse
    r, s = 1.0 / (x + steps), 1.0 / x
    r2, gap = r * r, log(x + steps) - log(x)
    value = r * (1 / 12 - r2 * (1 / 360 - r2 * (1 / 1260 - r2 * (1 / 1680 - r2 / 1188))))
    first = -r2 * (1 / 12 - r2 * (1 / 120 - r2 * (1 / 252 - r2 * (1 / 240 - r2 / 132))))
    second = r * r2 * (1 / 6 - r2 * (1 / 30 - r2 * (1 / 42 - r2 * (1 / 30 - r2 * 5 / 66))))
    return (
        value + ((x - 0.5) * gap + steps * (log(x + steps) - 1.0) - log(product)),
        first + (gap + 0.5 * (s - r) - slope),
        second + ((r - s) + 0.5 * (r2 - s * s) + bend),
    )
