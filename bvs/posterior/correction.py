"""Reweighting a search's result by the audit of its evidence. Every search shares this rule."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bvs._numeric.weights import log_sum_exp
from bvs._types import FloatArray, ModelArray
from bvs.evidence.audit import Audit
from bvs.evidence.interface import Conditional, Evidence, column_counts
from bvs.search.result import SearchResult
from bvs.search.sample import ModelSample, WeightedModels
from bvs.space import ModelSpace


@dataclass(frozen=True)
class Correction:
    searched: SearchResult
    space: ModelSpace
    sample: WeightedModels  # the models audited
    audit: Audit
    mixture: Conditional

    def _of(self, models: ModelArray) -> FloatArray:
        return self.audit.corrections(models, column_counts(models, self.space.widths))

    @cached_property
    def _factors(self) -> tuple[WeightedModels, FloatArray, float]:
        """The search's full sample, each model's factor, and the log of the mean that they were divided by."""
        sample = self.searched.sample.weighted()
        corrections = self._of(sample.models)
        log_mean = float(log_sum_exp(np.log(sample.weight.clip(1e-300)) + corrections))
        return sample, np.exp(corrections - log_mean), log_mean

    def apply(self, sample: ModelSample) -> ModelSample:
        return replace(sample, correction=self._of(sample.models), total_correction=self._factors[2])

    @cached_property
    def result(self) -> SearchResult:
        """Each term's two masses are multiplied by the mean factor of their models, so exact sums stay in use."""
        (sample, factor, _), p = self._factors, self.space.p
        row, place = np.nonzero(sample.models >= 0)
        terms = sample.models[row, place]
        mass, corrected = (np.bincount(terms, weight[row], p) for weight in (sample.weight, sample.weight * factor))
        with_term = np.divide(corrected, mass, out=np.ones(p), where=mass > 0)
        without = np.divide(1 - corrected, 1 - mass, out=np.ones(p), where=mass < 1)
        for term in np.flatnonzero(mass > 0.5):  # where those subtractions could cancel
            lacks = ~(sample.models == term).any(axis=1) & (sample.weight > 0)
            without[term] = np.average(factor[lacks], weights=sample.weight[lacks]) if lacks.any() else 1
        included, excluded = self.searched.included * with_term, self.searched.excluded * without
        either = included + excluded
        return replace(
            self.searched,
            included=included / either,
            excluded=excluded / either,
            sample=self.apply(self.searched.sample),
        )

    def report(self) -> dict[str, float]:
        audit = self.audit
        return {
            "models": int(audit.thorough.sum()),
            "mass": float(audit.weight[audit.thorough].sum()),
            "largest_correction": float(np.abs(audit.correction[audit.thorough]).max()),
            "inclusion_shift": float(np.abs(self.result.included - self.searched.included).max(initial=0)),
            "remaining_error": audit.remaining_error,
        }


def correct(searched: SearchResult, evidence: Evidence, space: ModelSpace) -> Correction:
    sample = searched.sample.weighted(evidence.mixture_size)
    return Correction(searched, space, sample, *evidence.audit(sample.models, sample.weight, sample.log_bayes_factor))
