"""Fixed quasi-random points."""

import functools

import numpy as np

from bvs._types import FloatArray


@functools.lru_cache(maxsize=64)
def uniform_points(count: int, dimension: int) -> FloatArray:
    """Scrambled Sobol points, the same on every run."""
    from scipy.stats import qmc

    return qmc.Sobol(dimension, seed=0).random(count).clip(1e-12, 1 - 1e-12)


@functools.lru_cache(maxsize=64)
def student_points(count: int, dimension: int, df: float) -> tuple[FloatArray, FloatArray]:
    """Points from the standard multivariate t, in adjacent pairs of opposite sign, and their log densities."""
    from scipy.special import gammaincinv, gammaln, ndtri

    uniform = uniform_points(count // 2, dimension + 1)
    half = ndtri(uniform[:, 1:]) / np.sqrt(gammaincinv(df / 2, uniform[:, :1]) / (df / 2))
    points = np.stack([half, -half], axis=1).reshape(count, dimension)
    constant = gammaln((df + dimension) / 2) - gammaln(df / 2) - dimension / 2 * np.log(df * np.pi)
    return points, constant - (df + dimension) / 2 * np.log1p(np.square(points).sum(axis=1) / df)
