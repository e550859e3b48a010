"""Everything that went into a search, and what came out."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bvs._types import BoolArray, FloatArray, ModelArray
from bvs.design import Design, find_terms
from bvs.evidence.flat import FlatEvidence
from bvs.evidence.interface import Evidence
from bvs.priors import ModelPrior, Prior
from bvs.search.enumeration import enumerate_models
from bvs.search.result import SearchResult
from bvs.search.sample import ModelSample, Reservoir, WeightedModels
from bvs.space import ModelSpace
from bvs.space.counting import prior_log_odds

# The share of the posterior that may lie on the largest models allowed before the cap gets a warning.
_PRESSURE = 0.1


@dataclass(frozen=True)
class Analysis:
    """It translates between the formula's terms and the search's, which are the candidates, reordered."""

    design: Design
    family: str
    prior: Prior
    model_prior: ModelPrior
    space: ModelSpace
    evidence: Evidence
    result: SearchResult
    threads: int | None
    progress: bool | None

    def by_term(self, values: FloatArray, always: float, unused: float) -> FloatArray:
        """Spread the candidates' values over all the formula's terms."""
        spread = np.full(len(self.design.terms), unused, dtype=float)
        spread[[term for term in self.design.always if self.design.slices[term]]] = always
        spread[self.design.candidates] = values
        return spread

    @cached_property
    def included(self) -> FloatArray:
        return self.by_term(self.result.included, 1, 0)

    @cached_property
    def excluded(self) -> FloatArray:
        return self.by_term(self.result.excluded, 0, 1)

    @cached_property
    def prior_log_odds(self) -> FloatArray:
        if not self.space.has_heredity:
            return self.by_term(prior_log_odds(self.space), np.inf, -np.inf)
        nothing = Reservoir(self.space, size=0)
        prior = enumerate_models(self.space, FlatEvidence(), nothing, self.threads, self.progress)
        with np.errstate(divide="ignore"):
            return self.by_term(np.log(prior.included) - np.log(prior.excluded), np.inf, -np.inf)

    @cached_property
    def weighted(self) -> WeightedModels:
        return self.result.sample.weighted()

    def ranked_sample(self, top: int) -> ModelSample:
        """A sample that is sure to hold the best `top` models, from a new search if need be."""
        top = min(top, self.result.n_models)
        if top <= self.result.sample.n_ranked:
            return self.result.sample
        reservoir = Reservoir(self.space, n_best=top)
        return enumerate_models(self.space, self.evidence, reservoir, self.threads, self.progress).sample

    def find(self, labels: Any, argument: str) -> list[int]:
        return find_terms(self.design.terms, labels, argument)

    def as_model(self, terms: list[int]) -> ModelArray:
        """The candidates among these terms, as an array of one model."""
        return np.flatnonzero(np.isin(self.design.candidates, terms)).astype(np.int32)[None]

    def labels_of(self, model: ModelArray) -> tuple[str, ...]:
        design = self.design
        return tuple(design.labels[term] for term in sorted(design.candidates[i] for i in model.tolist() if i >= 0))

    def holds(self, models: ModelArray, term: int) -> BoolArray:
        """Flag the models that have this term of the formula."""
        if term in self.design.candidates:
            return np.asarray((models == self.design.candidates.index(term)).any(axis=1))
        return np.full(len(models), self.included[term] == 1)

    @cached_property
    def cautions(self) -> list[str]:
        found = self.design.cautions + self.evidence.cautions(self.result.sample.best)
        space = self.space
        if space.is_capped and (pressure := self.weighted.weight[space.at_cap(self.weighted.models)].sum()) > _PRESSURE:
            found.append(
                f"The posterior presses on the size cap: {pressure:.0%} of it is on models that can take no "
                f"more (terms: {space.max_size}, columns: {space.max_columns}). The results depend on the cap; "
                "raise max_size, or use a sparser model prior."
            )
        return found
