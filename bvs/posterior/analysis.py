"""Everything that went into a search, and what came out."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bvs._types import BoolArray, FloatArray, ModelArray
from bvs.design import Design, find_terms
from bvs.evidence.flat import FlatEvidence
from bvs.evidence.interface import Evidence, Moments
from bvs.posterior.correction import Correction, correct
from bvs.posterior.outcome import Outcome
from bvs.posterior.searching import Sampling
from bvs.priors import ModelPrior, Prior
from bvs.search.enumeration import enumerate_models, is_quick
from bvs.search.result import SearchResult
from bvs.search.sample import ModelSample, Reservoir, WeightedModels
from bvs.space import ModelSpace
from bvs.space.counting import estimated_prior_log_odds, prior_log_odds


@dataclass(frozen=True)
class Analysis:
    """It translates between the formula's terms and the search's, which are the candidates, reordered."""

    design: Design
    outcome: Outcome
    prior: Prior
    model_prior: ModelPrior
    space: ModelSpace
    threads: int | None
    progress: bool | None
    evidence: Evidence
    searched: SearchResult
    sampling: Sampling | None  # None after enumeration

    @cached_property
    def correction(self) -> Correction | None:
        return correct(self.searched, self.evidence, self.space) if self.evidence.needs_audit else None

    @property
    def result(self) -> SearchResult:
        """What the search found, with any approximation in its evidence corrected."""
        return self.correction.result if self.correction else self.searched

    @cached_property
    def moments(self) -> Moments:
        """The sums give each coefficient's moments given inclusion, and the best estimate of that is applied."""
        searched, moments = self.searched, self.evidence.moments(self.searched.sums)
        if self.correction is None and searched.summed is None:
            return moments
        summed = (searched.included, searched.excluded) if searched.summed is None else searched.summed
        mean, variance = map(
            np.nan_to_num, moments.given_inclusion(self.by_column(summed[0], 1), self.by_column(summed[1], 0))
        )
        if self.correction:
            mean, variance = mean + self.correction.audit.shift, variance * self.correction.audit.stretch
        included, excluded = self.by_column(self.result.included, 1), self.by_column(self.result.excluded, 0)
        return Moments(included * mean, included * (variance + excluded * mean**2))

    @property
    def error(self) -> FloatArray:
        return self.by_term(np.zeros(self.space.p) if self.result.error is None else self.result.error, 0, 0)

    def by_column(self, values: FloatArray, always: float) -> FloatArray:
        """Spread the candidates' values over the intercept and the design's columns."""
        widths = [len(columns) for columns in self.design.slices]
        return np.append(always, np.repeat(self.by_term(values, always, 0), widths))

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
        if self.sampling and not is_quick(self.space, FlatEvidence().operations):
            return self.by_term(estimated_prior_log_odds(self.space), np.inf, -np.inf)
        nothing = Reservoir(self.space, size=0)
        prior = enumerate_models(self.space, FlatEvidence(), nothing, self.threads, self.progress)
        with np.errstate(divide="ignore"):
            return self.by_term(np.log(prior.included) - np.log(prior.excluded), np.inf, -np.inf)

    @cached_property
    def weighted(self) -> WeightedModels:
        return self.result.sample.weighted()

    def ranked_sample(self, top: int) -> ModelSample:
        """A sample that is sure to hold the best `top` models, from a new search if need be; or the chains' own."""
        top = min(top, self.result.n_models)
        if self.sampling or top <= self.result.sample.n_ranked:
            return self.result.sample
        reservoir = Reservoir(self.space, n_best=top)
        sample = enumerate_models(self.space, self.evidence, reservoir, self.threads, self.progress).sample
        return self.correction.apply(sample) if self.correction else sample

    def log_bayes_factor(self, model: ModelArray) -> float:
        """For a model that the audit has measured, the same value as in the list of models."""
        if self.correction and (position := self.correction.audit.find(model)[0]) >= 0:
            return float(self.correction.sample.log_bayes_factor[position] + self.correction.audit.correction[position])
        return float(self.evidence.log_bayes_factors(model)[0])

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
