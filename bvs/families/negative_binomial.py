"""Counts with variance mu + mu^2 / theta, where theta is exp(t).

The likelihood is written with Stirling's remainder, which keeps it accurate all the way to the Poisson limit.
"""

import numpy as np

from bvs._numeric.compilation import kernel
from bvs._numeric.elementary import GREATEST_EXPONENT, bounded_exp, log_ratio, stirling_remainder
from bvs._numeric.lanes import WIDTH, broadcast, load, minimum, store, total
from bvs._types import BoolArray, FloatArray
from bvs.families.base import GLMFamily, not_counts, tally
from bvs.families.rows import CONSTANTS, THIRD, read, write, write_weights

# Further out, rounding errors would be multiplied by more than they can bear.
_FARTHEST_T = 40.0


@kernel
def _likelihood(
    data: FloatArray, stride: int, top: int, bottom: int, t: float, work: FloatArray, totals: FloatArray
) -> None:
    theta = np.exp(min(max(t, -_FARTHEST_T), _FARTHEST_T))
    value = slope = bend = broadcast(0.0)  # the last two in theta
    for i in range(top, bottom, WIDTH):
        y, weight, eta = read(data, work, stride, i)
        mean = bounded_exp(eta)
        inverse = 1.0 / (theta + mean)
        miss, ratio = (y - mean) * inverse, (theta + y) * inverse
        logarithm = log_ratio(ratio, miss)
        value += weight * ((theta + y) * logarithm + y * (minimum(eta, GREATEST_EXPONENT) - 1.0))
        slope += weight * (logarithm - miss)
        bend += weight * miss * miss / (theta + y)
        write(work, stride, i, weight * theta * miss, weight * theta * ratio * mean * inverse)
        store(work, THIRD * stride + i, -weight * theta * miss * mean * inverse)
    constants = data[CONSTANTS * stride :]
    half = len(constants) // 2
    base = stirling_remainder(broadcast(theta))
    for i in range(0, half if top == 0 else 0, WIDTH):
        y, count = load(constants, i), load(constants, half + i)
        rest, gap = stirling_remainder(theta + y), y / (theta * (theta + y))
        value += count * (rest[0] - base[0] - 0.5 * log_ratio(1.0 + y / theta, y / theta))
        slope += count * (rest[1] - base[1] + 0.5 * gap)
        bend += count * (rest[2] - base[2] - 0.5 * gap * (1.0 / theta + 1.0 / (theta + y)))
    totals[0] += total(value)
    totals[1] += theta * total(slope)
    totals[2] -= theta * total(slope + theta * bend)


@kernel
def _fisher(
    data: FloatArray, stride: int, top: int, bottom: int, t: float, work: FloatArray, totals: FloatArray
) -> None:
    theta = np.exp(t)
    for i in range(top, bottom, WIDTH):
        _, weight, eta = read(data, work, stride, i)
        mean = bounded_exp(eta)
        share = theta / (theta + mean)
        write_weights(work, stride, i, weight * mean * share, share, -share * share * mean / theta)


class NegativeBinomial(GLMFamily):
    name = "negative_binomial"
    link = "log"
    ratio = "rate_ratio"
    likelihood = _likelihood
    fisher = _fisher
    dispersion_sd = 5.0

    def faults(self, y: FloatArray, trials: FloatArray) -> dict[str, BoolArray]:
        return not_counts(y)

    def constants(self, y: FloatArray, weight: FloatArray) -> FloatArray:
        return tally(y, weight)

    def variance(self, mean: FloatArray, t: FloatArray, size: FloatArray) -> FloatArray:
        return mean + mean**2 / np.exp(t)

    def log_density(self, y: FloatArray, predictor: FloatArray, t: FloatArray, size: FloatArray) -> FloatArray:
        from scipy.special import betaln

        theta = np.exp(t)
        return (
            y * (predictor - t)
            - (theta + y) * np.logaddexp(0, predictor - t)
            - betaln(y + 1, theta)
            - np.log(y + theta)
        )

    def cdf(self, y: FloatArray, mean: FloatArray, t: FloatArray, size: FloatArray) -> FloatArray:
        from scipy.special import betainc

        return 1 - betainc(y + 1, np.exp(t), mean / (mean + np.exp(t)))
