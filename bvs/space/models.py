"""The set of allowed models, with their prior weights."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bvs._types import BoolArray, FloatArray, IntArray, ModelArray
from bvs.design import Design
from bvs.priors import InformationCriterion, ModelPrior, Prior


@dataclass(frozen=True)
class ModelSpace:
    """Subsets of the candidate terms, which are numbered in the order of the search.

    A term needs all the terms that it `requires`, and they come before it. Up to a constant, a model's
    log prior is the weight of its size plus the log odds of its terms.
    """

    widths: IntArray
    requires: list[tuple[int, ...]]
    max_size: int
    max_columns: int
    log_size_weights: FloatArray
    log_odds: FloatArray

    @property
    def p(self) -> int:
        return len(self.widths)

    @property
    def has_heredity(self) -> bool:
        return any(self.requires)

    @property
    def is_capped(self) -> bool:
        return self.max_size < self.p or self.max_columns < self.widths.sum()

    def allows(self, terms: Sequence[int]) -> bool:
        return (
            len(terms) <= self.max_size
            and self.widths[list(terms)].sum() <= self.max_columns
            and all(set(self.requires[term]) <= set(terms) for term in terms)
        )

    def at_cap(self, models: ModelArray) -> BoolArray:
        """Flag the models to which the cap lets no term be added."""
        size, columns = (models >= 0).sum(axis=1), np.append(self.widths, 0)[models].sum(axis=1)
        # A model that lacks a term of this width lacks one of the narrowest `size + 1`.
        narrowest = np.append(np.sort(self.widths), 0)[size]
        return (size >= self.max_size) | (columns + narrowest > self.max_columns)


def make_space(
    design: Design, prior: Prior, model_prior: ModelPrior, heredity: bool, max_size: int | None
) -> ModelSpace:
    widths = np.array([len(design.slices[term]) for term in design.candidates], dtype=np.int64)
    number = {term: i for i, term in enumerate(design.candidates)}
    requires = [
        tuple(number[margin] for margin in design.terms[term].margins if heredity and margin in number)
        for term in design.candidates
    ]
    rows = design.n - len(design.columns_of(design.always))
    max_columns = max(rows - 2, 0)  # every model keeps a residual degree of freedom
    if max_size is None and (widths.sum() > max_columns or isinstance(prior, InformationCriterion)):
        max_columns = min(max_columns, rows // 2)
    size = int((np.cumsum(np.sort(widths)) <= max_columns).sum())
    size = size if max_size is None else min(size, int(max_size))
    return ModelSpace(
        widths,
        requires,
        max_size=size,
        max_columns=min(max_columns, int(np.sort(widths)[::-1][:size].sum())),
        log_size_weights=model_prior.log_size_weights(len(widths))[: size + 1],
        log_odds=model_prior.log_odds([design.labels[term] for term in design.candidates], design.labels),
    )
