"""Zellner's g-prior, and the ways to choose or to average over g."""

from dataclasses import dataclass

import numpy as np

from bvs._errors import check_number
from bvs._types import FloatArray
from bvs.priors.base import GFamily, GMixture, Zellner


@dataclass(frozen=True)
class GPrior(GFamily):
    """Zellner's g-prior with a fixed g; None is the unit-information value, g = n."""

    g: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.g is not None:
            check_number("GPrior's g", self.g, above=0)

    def fixed_g(self, n: int) -> float:
        return n if self.g is None else self.g


@dataclass(frozen=True)
class EmpiricalBayes(Zellner):
    """The g-prior with, in each model, the g that maximises its evidence."""


@dataclass(frozen=True)
class HyperG(GMixture):
    """Hyper-g prior of Liang et al. (2008): g / (1 + g) is Beta(1, a/2 - 1)."""

    a: float = 3.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number(f"{type(self).__name__}'s a", self.a, above=2)

    def log_density(self, g: FloatArray, n: int, k: int) -> FloatArray:
        return np.log(self.a / 2 - 1) - self.a / 2 * np.log1p(g)


@dataclass(frozen=True)
class HyperGN(HyperG):
    """Hyper-g/n prior of Liang et al. (2008): g / n has the hyper-g density."""

    def log_density(self, g: FloatArray, n: int, k: int) -> FloatArray:
        return super().log_density(g / n, n, k) - np.log(n)


@dataclass(frozen=True)
class ZellnerSiow(GMixture):
    """Cauchy prior of Zellner and Siow (1980): g is InvGamma(1/2, n/2)."""

    def log_density(self, g: FloatArray, n: int, k: int) -> FloatArray:
        return np.log(n / (2 * np.pi)) / 2 - 1.5 * np.log(g) - n / (2 * g)


@dataclass(frozen=True)
class Robust(GMixture):
    """Robust prior of Bayarri et al. (2012): 1 + g is Pareto with shape 1/2, above (n + 1) / (k + 1)."""

    def lower_bound(self, n: int, k: int) -> float:
        return (n + 1) / (k + 1) - 1

    def log_density(self, g: FloatArray, n: int, k: int) -> FloatArray:
        return np.log1p(self.lower_bound(n, k)) / 2 - np.log(2) - 1.5 * np.log1p(g)
