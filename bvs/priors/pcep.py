"""The power-conditional-expected-posterior prior."""

from dataclasses import dataclass
from typing import Self, TypeVar

from bvs._errors import InputError, check_number
from bvs._types import FloatArray
from bvs.priors.base import GFamily, GMixture

_Values = TypeVar("_Values", float, FloatArray)


@dataclass(frozen=True)
class PCEP(GFamily):
    """PCEP prior of Fouskakis, Ntzoufras and Perrakis (2014), with imaginary data on the observed design.

    It is the g-prior with g = delta w (1 + w), where w = g0 / (g0 + delta).

    Parameters
    ----------
    delta
        The imaginary data count as 1 / delta of the sample. A number, None for n, or a mixture of g
        such as `ZellnerSiow()`, which is then delta's hyperprior.
    g0
        The baseline prior's g. None is n times delta.
    variance_prior
        The shape and scale of an inverse gamma prior on the variance, in the response's units.
        None is Jeffreys' prior, which is free of units. Only the Gaussian family uses it.
    """

    delta: float | GMixture | None = None
    g0: float | None = None
    variance_prior: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.delta, GMixture) and self.delta.information not in ("zero", self.information):
            raise InputError("Give information to PCEP itself, not to its delta.")
        if not isinstance(self.delta, GMixture | None):
            check_number("PCEP's delta, unless it is a mixture of g such as ZellnerSiow(),", self.delta, 0)
        if self.g0 is not None:
            check_number("PCEP's g0", self.g0, above=0)
        if self.variance_prior is not None:
            if not isinstance(self.variance_prior, tuple | list) or len(self.variance_prior) != 2:
                raise InputError(f"variance_prior must be (shape, scale), not {self.variance_prior!r}.")
            for value in self.variance_prior:
                check_number("Each part of variance_prior", value, above=0)

    @classmethod
    def published(cls) -> Self:
        """The setting behind the paper's Table 1."""
        return cls(variance_prior=(0.01, 0.01))

    def _g(self, delta: _Values, n: int) -> _Values:
        w = n / (n + 1) if self.g0 is None else self.g0 / (self.g0 + delta)
        return delta * w * (1 + w)

    def inverse_gamma(self) -> tuple[float, float] | None:
        return self.variance_prior

    def fixed_g(self, n: int) -> float | None:
        return None if isinstance(self.delta, GMixture) else self._g(float(self.delta or n), n)

    def hyperprior(self, t: FloatArray, n: int, k: int) -> tuple[FloatArray, FloatArray]:
        if not isinstance(self.delta, GMixture):
            return super().hyperprior(t, n, k)
        delta, log_density = self.delta.hyperprior(t, n, k)
        return self._g(delta, n), log_density
