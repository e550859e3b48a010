"""Quantiles of mixtures of Student t distributions that share their degrees of freedom."""

import functools

import numpy as np
from scipy import special

from bvs._numeric.compilation import kernel
from bvs._numeric.lanes import WIDTH, broadcast, if_less, load, maximum, minimum, padded, total
from bvs._numeric.piecewise import look_up, tabulate
from bvs._types import FloatArray

_OCTAVES = 50
_FARTHEST = 2.0 ** (_OCTAVES - 1)


def log_density(z: FloatArray, df: float) -> FloatArray:
    """The standard t distribution's log density."""
    return -special.betaln(df / 2, 0.5) - np.log(df) / 2 - (df + 1) / 2 * np.log1p(z * z / df)


@functools.lru_cache(maxsize=8)
def _table(df: float) -> tuple[FloatArray, int]:
    """The upper tail, the density and minus its slope, as functions of 1 + |z|."""

    def functions(q: FloatArray) -> FloatArray:
        z = q - 1
        density = np.exp(log_density(z, df))
        return np.stack([special.stdtr(df, -z), density, density * (df + 1) * z / (df + z * z)], axis=-1)

    table, cells = tabulate(functions, _OCTAVES, lambda values: np.array([1e-12, 1e-8, 1e-8]))
    return table.ravel(), cells


@kernel
def _solve(
    weight: FloatArray,
    location: FloatArray,
    precision: FloatArray,
    probability: FloatArray,
    table: FloatArray,
    cells: int,
    bounds: FloatArray,
    quantile: FloatArray,
) -> None:
    """Refine each guess in `quantile` by Halley's method, bisecting when a step leaves the bracket."""
    for row in range(quantile.shape[0]):
        first = row * len(weight)
        for j in range(quantile.shape[1]):
            x, low, high = quantile[row, j], bounds[0, row, j], bounds[1, row, j]
            for step in range(200):
                cdf = density = slope = broadcast(0.0)
                for i in range(0, len(weight), WIDTH):
                    w, scaling = load(weight, i), load(precision, first + i)
                    z = (x - load(location, first + i)) * scaling
                    q = minimum(1.0 + maximum(z, -z), _FARTHEST)
                    tail, height, fall = look_up(table, broadcast(0.0), cells, q)
                    cdf += w * if_less(z, 0.0, tail, 1.0 - tail)
                    density += w * scaling * height
                    slope += w * scaling * scaling * if_less(z, 0.0, fall, -fall)
                miss, rate = total(cdf) - probability[j], total(density)
                low, high = (x, high) if miss < 0 else (low, x)
                halley = x - miss / (rate - 0.5 * miss * total(slope) / rate)
                inside = low <= halley <= high
                # Convergence is cubic, so the step from this close is good to about 1e-9 of the tail.
                if inside and abs(miss) < 1e-3 * min(probability[j], 1 - probability[j]):
                    x = halley
                    break
                x = halley if inside and step % 8 < 6 else 0.5 * (low + high)
                if not low < x < high:
                    break
            quantile[row, j] = x


def mixture_quantiles(
    weight: FloatArray, location: FloatArray, scale: FloatArray, df: float, probability: FloatArray
) -> FloatArray:
    """Quantiles, of shape (mixtures, probabilities); `location` and `scale` are (mixtures, components)."""
    weight = weight / weight.sum()
    centre = location @ weight
    deviation = location - centre[:, None]
    spread = np.sqrt((deviation**2 + scale**2) @ weight).clip(1e-150)[:, None]
    # In units of the spread. A component of scale 0 is a point mass; a very narrow one stands in for it.
    deviation /= spread
    scale = (scale / spread).clip(1e-14)
    standard = special.stdtrit(df, probability)
    reach = np.abs(deviation).max(axis=1)[:, None] + np.outer(scale.max(axis=1), np.abs(standard))
    quantile = np.tile(standard, (len(location), 1))
    padding = (0, padded(len(weight)) - len(weight))
    _solve(
        np.pad(weight, padding),
        np.pad(deviation, ((0, 0), padding)).ravel(),
        np.pad(1 / scale, ((0, 0), padding)).ravel(),
        np.array(probability),
        *_table(df),
        np.stack([-reach, reach]),
        quantile,
    )
    return centre[:, None] + spread * quantile
