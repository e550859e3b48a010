"""Least squares for the models that add one column to a base model."""

from bvs._numeric.compilation import inlined, routine
from bvs._numeric.elementary import log
from bvs._numeric.lanes import WIDTH, broadcast, load, store, total
from bvs._types import IntArray
from bvs.evidence.gaussian.stack import Stack, dot, locate, response
from bvs.evidence.gaussian.subsets import GREATEST_FALL, LOG_DETERMINANT, PIVOT, RESIDUAL, SLOPE, Workspace, fit_subsets


@inlined
def _fit_neighbours(stack: Stack, work: Workspace, size: int, terms: IntArray, n_terms: int) -> bool:
    """As `fit_subsets`, also filling PIVOT and SLOPE for the added column. Wider terms are declined."""
    for b in range(n_terms):
        if stack.term_start[terms[b] + 1] - stack.term_start[terms[b]] > 1:
            return False
    data, vectors, stride = work.data, stack.vectors, work.stride
    y = locate(stack, size, response(stack))
    base = dot(vectors, stack.rows, y, y)
    for i in range(0, n_terms + 1, WIDTH):
        store(data, RESIDUAL * stride + i, base)
        store(data, PIVOT * stride + i, 1.0)
    for b in range(n_terms):
        x = locate(stack, size, stack.term_start[terms[b]])
        squares = products = broadcast(0.0)
        for i in range(0, stack.rows, WIDTH):
            column = load(vectors, x + i)
            squares += column * column
            products += column * load(vectors, y + i)
        pivot, product = total(squares), total(products)
        slope = product / pivot
        residual = base - slope * product
        if not (pivot > stack.least_pivot and residual >= GREATEST_FALL * base):
            return False
        data[RESIDUAL * stride + 1 + b] = residual
        data[PIVOT * stride + 1 + b] = pivot
        data[SLOPE * stride + 1 + b] = slope
    if work.determinants:
        for i in range(0, n_terms + 1, WIDTH):
            store(data, LOG_DETERMINANT * stride + i, log(load(data, PIVOT * stride + i)))
    return True


@routine
def fit_block(stack: Stack, work: Workspace, size: int, terms: IntArray, n_terms: int, subsets: bool) -> bool:
    """Least squares for either kind of block."""
    if subsets:
        return fit_subsets(stack, work, size, terms, n_terms)
    return _fit_neighbours(stack, work, size, terms, n_terms)
