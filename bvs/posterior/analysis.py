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
from bvs.priors import ModelPrior, Prior
from bvs.search.enumeration import enumerate_models
from bvs.search.result import SearchResult
from bvs.search.sample import ModelSample, Reservoir, WeightedModels
from bvs.space import ModelSpace
from bvs.space.counting import prior_log_odds


@dataclass(frozen=True)
class Analysis:
    """It translates between the formula's terms and the search's, which are the candidates, reordered."""

    design: Design
    outcome: Outcome
    prior: Prior
    model_prior: ModelPrior
    space: ModelSpace
    evidence: Evidence
    searched: SearchResult
    threads: int | None
    progress: bool | None

    @cached_property
    def correction(self) -> Correction | None:
        return correct(self.searched, self.evidence, self.space) if self.evidence.needs_audit else None

    @property
    def result(self) -> SearchResult:
        """What the search found, with any approximation in its evidence corrected."""
        return self.correction.result if self.correction else self.searched

    @cached_property
    def moments(self) -> Moments:
        moments = self.evidence.moments(self.searched.sums)
        if self.correction is None:
            return moments
        before, after = (
            (self.by_column(r.included, 1), self.by_column(r.excluded, 0)) for r in (self.searched, self.result)
        )
        mean, variance = moments.given_inclusion(*before)
        mean, variance = (
            np.nan_to_num(mean) + self.correction.audit.shift,
            np.nan_to_num(variance) * self.correction.audit.stretch,
        )
        return Moments(after[0] * mean, after[0] * (variance + after[1] * mean**2))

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
