"""The data, family and prior of one call, and each form of their evidence."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bvs._types import FloatArray, IntArray
from bvs.design import Design, Observations
from bvs.design.cross_products import CrossProducts, cross_products
from bvs.evidence.flips import FlipScorer
from bvs.evidence.gaussian.evidence import GaussianEvidence
from bvs.evidence.gaussian.sampling import gaussian_flips
from bvs.evidence.glm.evidence import GLMEvidence
from bvs.evidence.interface import Evidence
from bvs.evidence.restricted import RestrictedEvidence
from bvs.families import Family, GLMFamily
from bvs.priors import Prior


def working_response(observed: Observations, response: FloatArray, family: Family) -> FloatArray:
    """What a design takes as y. In a GLM it only orders the search."""
    if not isinstance(family, GLMFamily):
        return response - observed.offset
    exposure = np.exp((observed.offset - observed.offset.mean()).clip(-40, 40)) if family.link == "log" else 1
    return response / observed.trials / exposure


@dataclass(frozen=True)
class EvidenceSource:
    design: Design
    observed: Observations
    response: FloatArray
    family: Family
    prior: Prior
    threads: int | None
    progress: bool | None

    @cached_property
    def _y(self) -> FloatArray:
        return working_response(self.observed, self.response, self.family)

    @cached_property
    def products(self) -> CrossProducts:
        return cross_products(self.design, self.observed, self._y)

    def _glm(
        self, design: Design, observed: Observations, family: GLMFamily, max_size: int, max_columns: int
    ) -> GLMEvidence:
        return GLMEvidence(
            design, observed, self.response, family, self.prior, max_size, max_columns, self.threads, self.progress
        )

    def _on(self, design: Design, observed: Observations, max_size: int, max_columns: int) -> Evidence:
        if isinstance(self.family, GLMFamily):
            return self._glm(design, observed, self.family, max_size, max_columns)
        return GaussianEvidence(design, self.prior, max_size, max_columns)

    def _on_some(self, candidates: list[int], max_size: int, max_columns: int) -> tuple[Design, Evidence]:
        design, observed = self.design.restricted(self.observed, self._y, candidates)
        return design, self._on(design, observed, max_size, max_columns)

    def for_enumeration(self, max_size: int, max_columns: int) -> Evidence:
        if self.design.encoder.is_sparse:
            return self.for_terms(np.arange(len(self.design.candidates)), max_size, max_columns)
        return self._on(self.design, self.observed, max_size, max_columns)

    def for_terms(self, terms: IntArray, max_size: int, max_columns: int) -> RestrictedEvidence:
        return RestrictedEvidence(self.design, self._on_some, terms, (max_size, max_columns))

    def for_sampling(self, max_columns: int, any_fit: bool) -> FlipScorer:
        if isinstance(self.family, GLMFamily):
            return self._glm(self.design, self.observed, self.family, 1, max_columns).flip_scorer()
        return gaussian_flips(self.design, self.products, self.prior, max_columns, any_fit)
