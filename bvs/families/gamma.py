"""Positive values with a constant coefficient of variation. The shape is exp(t) times the weight."""

import numpy as np

from bvs._numeric.compilation import kernel
from bvs._numeric.elementary import bounded_exp, log, stirling_remainder
from bvs._numeric.lanes import WIDTH, broadcast, load, store, total
from bvs._types import BoolArray, FloatArray
from bvs.families.base import GLMFamily, tally
from bvs.families.rows import CONSTANTS, THIRD, read, write, write_weights

# Added to each row's half deviance, so that a perfect fit has a finite shape, well clear of rounding.
_LEAST_DEVIANCE = 1e-11


@kernel
def _likelihood(
    data: FloatArray, stride: int, top: int, bottom: int, t: float, work: FloatArray, totals: FloatArray
) -> None:
    shape, value = np.exp(t), broadcast(0.0)
    for i in range(top, bottom, WIDTH):
        log_y, weight, eta = read(data, work, stride, i)
        own, ratio = shape * weight, bounded_exp(log_y - eta)
        value += own * ((log_y - eta) - (ratio - 1.0) - _LEAST_DEVIANCE)
        write(work, stride, i, own * (ratio - 1.0), own * ratio)
        store(work, THIRD * stride + i, own * (1.0 - ratio))
    first, second = value, -value
    constants = data[CONSTANTS * stride :]
    half = len(constants) // 2
    for i in range(0, half if top == 0 else 0, WIDTH):
        own, count = shape * load(constants, i), load(constants, half + i)
        rest, slope, bend = stirling_remainder(own)
        value += count * (0.5 * log(own) - rest)
        first += count * (0.5 - own * slope)
        second += count * own * (slope + own * bend)
    totals[0] += total(value)
    totals[1] += total(first)
    totals[2] += total(second)


@kernel
def _fisher(
    data: FloatArray, stride: int, top: int, bottom: int, t: float, work: FloatArray, totals: FloatArray
) -> None:
    for i in range(top, bottom, WIDTH):
        write_weights(work, stride, i, np.exp(t) * read(data, work, stride, i)[1], broadcast(0.0), broadcast(0.0))


class Gamma(GLMFamily):
    name = "gamma"
    link = "log"
    default_prior = "zellner-siow"
    ratio = "mean_ratio"
    has_scale = True
    likelihood = _likelihood
    fisher = _fisher
    dispersion_sd = 10.0
    is_discrete = False

    def faults(self, y: FloatArray, trials: FloatArray) -> dict[str, BoolArray]:
        return {"positive": y <= 0}

    def response(self, y: FloatArray, trials: FloatArray) -> FloatArray:
        return np.log(y)

    def constants(self, y: FloatArray, weight: FloatArray) -> FloatArray:
        return tally(weight[weight > 0], np.ones((weight > 0).sum()))

    def variance(self, mean: FloatArray, t: FloatArray, size: FloatArray) -> FloatArray:
        return mean**2 / (size * np.exp(t))

    def log_density(self, y: FloatArray, predictor: FloatArray, t: FloatArray, size: FloatArray) -> FloatArray:
        from scipy.special import gammaln

        shape, log_ratio = size * np.exp(t), np.log(y) - predictor
        return shape * (np.log(shape) + log_ratio - self.mean(log_ratio)) - gammaln(shape) - np.log(y)

    def cdf(self, y: FloatArray, mean: FloatArray, t: FloatArray, size: FloatArray) -> FloatArray:
        from scipy.special import gammainc

        shape = size * np.exp(t)
        return gammainc(shape, shape * y / mean)
