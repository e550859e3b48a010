"""A selection problem: which terms are in every model, which are candidates, and their columns."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bvs._errors import InputError, listing
from bvs._types import BoolArray, FloatArray, IntArray
from bvs.design.aliasing import unexplained_lengths, usable_columns
from bvs.design.encoder import Encoder
from bvs.design.observations import Observations
from bvs.design.reduction import Reduction, reduce_rows
from bvs.design.terms import Term, column_slices, find_terms

# A column that the others explain to within this share of its length is a difficult one.
_COLLINEAR = 0.02
# And to within this share, probably a rounded total of them.
_NEARLY_ALIASED = 1e-4


@dataclass(frozen=True)
class Design:
    """The problem, without its rows. Terms and columns are numbered in the formula's order.

    `candidates` lists the terms to select among in the order of the search, margins before their
    interactions. A term left with no column is neither there nor of any effect in `always`.
    `may_be_aliased` is False if every set of candidates is known to have independent columns.
    """

    encoder: Encoder
    reduction: Reduction
    source_columns: IntArray  # where each column is in the observations' X
    n: int  # trials count as observations
    always: list[int]
    candidates: list[int]
    may_be_aliased: bool
    cautions: list[str]

    @property
    def terms(self) -> list[Term]:
        return self.encoder.terms

    @cached_property
    def labels(self) -> list[str]:
        return [term.label for term in self.terms]

    @cached_property
    def slices(self) -> list[range]:
        return column_slices(self.terms)

    @cached_property
    def column_names(self) -> list[str]:
        return [name for term in self.terms for name in term.column_names]

    def columns_of(self, terms: list[int]) -> list[int]:
        return [column for term in terms for column in self.slices[term]]

    def standardizer(self, scale_numbers: bool) -> FloatArray:
        """The matrix that turns slopes into those of standardised columns.

        A numeric column is divided by its standard deviation, if asked. A term with a factor is made
        orthogonal to its margins and then orthonormal, so that its coding does not matter.
        """
        data = self.reduction.root[:, :-1] * self.reduction.length[:-1] / np.sqrt(self.n)
        matrix = np.diag(self.reduction.length[:-1] / np.sqrt(self.n) if scale_numbers else np.ones(data.shape[1]))
        standard = data / np.diag(matrix)
        for term, own in zip(self.terms, self.slices, strict=True):
            if term.has_factor and own:
                margins = self.columns_of(list(term.margins))
                length = np.linalg.norm(standard[:, margins], axis=0)
                slopes = np.linalg.lstsq(standard[:, margins] / length, data[:, own])[0] / length[:, None]
                matrix[np.ix_(margins, own)] = slopes
                standard[:, own], matrix[np.ix_(own, own)] = np.linalg.qr(data[:, own] - standard[:, margins] @ slopes)
        return matrix


def make_design(observed: Observations, y: FloatArray, always: Any, heredity: bool) -> Design:
    """`y` is the response per trial or, in a linear model, less the offset."""
    terms = observed.encoder.terms
    fixed = find_terms(terms, () if always is None else always, "always")
    if heredity:
        fixed = sorted({*fixed, *(margin for term in fixed for margin in terms[term].margins)})
    weights = observed.weights * observed.trials
    reduction = reduce_rows(observed.X, y, weights * (observed.n / weights.sum()))
    if not reduction.root[:, -1].any():
        raise InputError(f"The response {observed.encoder.response.label!r} is constant. Check that column.")

    usable = usable_columns(reduction, terms, fixed)
    cautions = list(observed.cautions)
    if not usable.all() or not all(term.kept for term in terms):
        cautions += _dropped_terms(terms, reduction, usable)
        terms = [
            replace(term, kept=tuple(np.flatnonzero(usable[own.start : own.stop]).tolist()))
            for term, own in zip(terms, column_slices(terms), strict=True)
        ]
        reduction = reduction.take(np.flatnonzero(usable))
    candidates = [i for i, term in enumerate(terms) if term.kept and i not in fixed]
    design = Design(
        replace(observed.encoder, terms=terms),
        reduction,
        np.flatnonzero(usable),
        observed.n,
        fixed,
        candidates,
        True,
        cautions,
    )
    return _arrange(design)


def _dropped_terms(terms: list[Term], reduction: Reduction, usable: BoolArray) -> list[str]:
    constant: list[str] = []
    aliased: list[str] = []
    for term, own in zip(terms, column_slices(terms), strict=True):
        if not usable[own.start : own.stop].any():
            (aliased if reduction.root[:, own.start : own.stop].any() else constant).append(term.label)
    reasons = {"constant": constant, "adding nothing to their margins and the terms in always": aliased}
    return [f"No model uses {listing(names)}: dropped as {reason}." for reason, names in reasons.items() if names]


def _arrange(design: Design) -> Design:
    """Order the candidates for the search, and name any that cannot all be in one model.

    The search is quickest when its last terms are free of heredity, single columns, far from
    collinear and weak. The order also ignores that of the data's columns, and so do sampled results.
    """
    residual, rounding, _ = design.reduction.adjust_for(design.columns_of(design.always))
    columns = design.columns_of(design.candidates)
    unexplained: FloatArray = np.ones(len(rounding))
    lengths = unexplained_lengths(residual[:, columns]) if len(columns) + len(design.always) < design.n else None
    aliased, cautions = lengths is None, list(design.cautions)
    if lengths is not None:
        unexplained[columns] = lengths
        limit = 100 * rounding[columns].max()
        aliased = not design.reduction.independent(
            design.columns_of(design.always) + [column for column in columns if unexplained[column] < limit]
        ).all()
        suspects = [
            design.labels[term]
            for term in design.candidates
            if unexplained[design.slices[term]].min() < (limit if aliased else _NEARLY_ALIASED)
        ]
        if aliased:
            cautions.append(f"The terms {listing(suspects)} are linearly dependent, so no model has them all.")
        elif suspects and not any(term.margins for term in design.terms if term.label in suspects):
            cautions.append(
                f"The columns of {listing(suspects)} are almost linearly dependent, which makes their "
                "coefficients huge and unstable. Drop one if it is a rounded total; centre or use poly() if not."
            )
    required = {margin for term in design.candidates for margin in design.terms[term].margins}
    overlap = residual[:, -1] @ residual / np.maximum(np.linalg.norm(residual, axis=0), rounding)

    def priority(i: int) -> tuple[Any, ...]:
        own = slice(design.slices[i].start, design.slices[i].stop)
        strength = abs(overlap[own.start])
        if len(design.slices[i]) > 1:
            strength = np.linalg.norm(np.linalg.qr(residual[:, own])[0].T @ residual[:, -1])
        order = len(design.terms[i].variables) if i in required else np.inf
        return order, unexplained[own].min() > _COLLINEAR, -len(design.slices[i]), -round(float(strength), 9)

    return replace(
        design, candidates=sorted(design.candidates, key=priority), may_be_aliased=aliased, cautions=cautions
    )
