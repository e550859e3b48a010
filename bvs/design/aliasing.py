"""Columns that say nothing new: dropped where no model could use them, and named where only some can."""

from collections.abc import Sequence

import numpy as np

from bvs._errors import InputError, listing
from bvs._numeric.linalg import column_lengths, independent_columns
from bvs._types import BoolArray, FloatArray
from bvs.design.reduction import MOST_COLUMNS_TO_ROTATE, Reduction
from bvs.design.terms import Term, column_slices


def usable_columns(reduction: Reduction, terms: Sequence[Term], always: Sequence[int]) -> BoolArray:
    """Flag the columns that are not aliased within their term, its margins and the `always` terms."""
    slices = column_slices(terms)
    usable = np.zeros(reduction.root.shape[1] - 1, dtype=bool)
    fixed = [column for term in always for column in slices[term]]
    usable[fixed] = reduction.independent(fixed)
    residual, rounding, _ = reduction.adjust_for(np.flatnonzero(usable).tolist())
    varies = column_lengths(residual) > rounding
    if not varies[-1]:
        raise InputError(
            f"The terms in always ({listing(terms[i].label for i in always)}) fit the response exactly, "
            "which leaves nothing to select on. Take some out of always."
        )
    for i, (term, own) in enumerate(zip(terms, slices, strict=True)):
        if i in always or not own:
            continue
        if len(own) == 1 and not term.margins:
            usable[own.start] = varies[own.start]
        else:
            margins = [c for margin in term.margins if margin not in always for c in slices[margin] if usable[c]]
            both = [*margins, *own]
            usable[own] = independent_columns(residual[:, both], rounding[both])[len(margins) :]
    return usable


def unexplained_lengths(root: FloatArray, which: list[int]) -> FloatArray | None:
    """The length of each of these columns' residual on the others; None if there are too many to tell."""
    rows, columns = len(root), len(which)
    if not 0 < columns <= min(rows - 1, MOST_COLUMNS_TO_ROTATE):
        return None
    _, singular, directions = np.linalg.svd(root[:, which], full_matrices=False)
    return 1 / np.linalg.norm(directions / np.hypot(singular, 1e-15)[:, None], axis=0)
