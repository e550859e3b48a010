"""Information criteria, used as approximate evidence."""

import math
from dataclasses import dataclass

from bvs.priors.base import InformationCriterion


@dataclass(frozen=True)
class BIC(InformationCriterion):
    """Schwarz's criterion: each column costs log(n) / 2."""

    def penalty(self, n: int) -> float:
        return math.log(n) / 2


@dataclass(frozen=True)
class AIC(InformationCriterion):
    """Akaike's criterion: each column costs 1."""

    def penalty(self, n: int) -> float:
        return 1.0
