"""Quadrature over g."""

import numpy as np

from bvs._errors import InputError
from bvs._types import FloatArray
from bvs.priors import GFamily

MOST_HALVINGS = 8


def grid_over_g(
    prior: GFamily, n: int, k: int, least: float, greatest: float, step: float
) -> tuple[FloatArray, FloatArray]:
    """Values of g and their log prior weights, for an integrand whose features lie from `least` to `greatest`.

    The trapezoid rule in log g converges geometrically. Further out the integrand is log-linear, and the
    grid is stretched double-exponentially to cover the tails in a few steps.
    """
    low, high = np.log(least) - 2, np.log(greatest) + 2
    x = np.arange(low - 3.5, high + 4.5, step)
    below, above = np.exp(low - x), np.exp(x - high)
    g, log_density = prior.hyperprior(x - below + above, n, k)
    return g, log_density + np.log(step * (1 + below + above))


def too_rough(prior: GFamily) -> InputError:
    return InputError(f"Cannot integrate over g under {prior}. Use a smoother density, or a fixed g.")
