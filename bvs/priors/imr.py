"""The information matrix ridge prior."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from bvs._errors import InputError, check_number
from bvs.priors.base import Prior


@dataclass(frozen=True)
class IMR(Prior):
    """IMR prior of Gupta and Ibrahim (2009): Gaussian slopes are N(mean, c0 sigma^2 (X'X + lam I)^-1).

    Parameters
    ----------
    c0
        The prior's dispersion. None is n.
    lam
        The ridge. None is n / 2, and 0 gives the information matrix (IM) prior.
    mean
        The slopes' prior mean in the data's own units: one number, or a mapping from column name to
        number, in which a column left out has mean 0.
    standardize
        Whether the ridge applies to numeric columns divided by their standard deviations.
    """

    c0: float | None = None
    lam: float | None = None
    mean: float | Mapping[str, float] = 0
    standardize: bool = True

    def __post_init__(self) -> None:
        if self.c0 is not None:
            check_number("IMR's c0", self.c0, above=0)
        if self.lam is not None and self.lam != 0:
            check_number("IMR's lam, unless it is 0,", self.lam, above=0)
        for value in self.mean.values() if isinstance(self.mean, Mapping) else [self.mean]:
            check_number("IMR's mean", value)
        if self.standardize not in (True, False):
            raise InputError(f"IMR's standardize must be True or False, not {self.standardize!r}.")

    @classmethod
    def published(cls) -> Self:
        """The paper's setting, c0 = 1 and lam = 0.5."""
        return cls(c0=1, lam=0.5)
