"""Priors on models. They count terms, not columns, and are renormalised over the allowed models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bvs._errors import InputError, check_number, listing, unknown
from bvs._types import FloatArray
from bvs.priors.base import ModelPrior


@dataclass(frozen=True)
class Uniform(ModelPrior):
    """Every model is equally likely."""


@dataclass(frozen=True)
class Bernoulli(ModelPrior):
    """Terms enter independently with probability `prob`: one number, or a mapping from term to number."""

    prob: float | Mapping[str, float] = 0.5

    def __post_init__(self) -> None:
        for value in self.prob.values() if isinstance(self.prob, Mapping) else [self.prob]:
            check_number("Bernoulli's prob (use always for a term that is certain)", value, above=0, below=1)

    def log_odds(self, candidates: Sequence[str], terms: Sequence[str]) -> FloatArray:
        by_term = self.prob if isinstance(self.prob, Mapping) else dict.fromkeys(candidates, self.prob)
        if strangers := by_term.keys() - set(terms):
            raise unknown("term in Bernoulli's prob:", min(strangers, key=str), terms)
        if missing := [term for term in candidates if term not in by_term]:
            raise InputError(f"Bernoulli's prob has no entry for {listing(missing)}. Give every term one.")
        prob = np.array([by_term[term] for term in candidates], dtype=float)
        return np.log(prob) - np.log1p(-prob)


@dataclass(frozen=True)
class BetaBinomial(ModelPrior):
    """Terms share an inclusion probability that is Beta(a, b). The default makes all sizes equally likely."""

    a: float = 1.0
    b: float = 1.0

    def __post_init__(self) -> None:
        check_number("BetaBinomial's a", self.a, above=0)
        check_number("BetaBinomial's b", self.b, above=0)

    def log_size_weights(self, p: int) -> FloatArray:
        size = np.arange(p)
        return np.append(0.0, np.cumsum(np.log(size + self.a) - np.log(p - 1 - size + self.b)))
