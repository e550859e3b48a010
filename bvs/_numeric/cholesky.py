"""L D L' factors of eight symmetric matrices at once, one in each lane.

Entry (i, j), j <= i, starts at `at(side, i, j)`. The factor overwrites it: L below the diagonal, 1 / D on it.
"""

from bvs._numeric.compilation import inlined, routine
from bvs._numeric.elementary import log
from bvs._numeric.lanes import WIDTH, Lanes, broadcast, less_bits, load, maximum, store
from bvs._types import FloatArray


@inlined
def at(side: int, i: int, j: int) -> int:
    return (i * side + j) * WIDTH


@routine
def factor(matrix: FloatArray, side: int, first: int, stop: int) -> bool:
    """Factor the rows and columns from `first` to `stop`. False, with pivots floored, if not positive definite."""
    failed = 0
    for i in range(first, stop):
        row = at(side, i, 0)
        for j in range(first + 1, i):
            entry, other = load(matrix, row + j * WIDTH), at(side, j, 0)
            for k in range(first * WIDTH, j * WIDTH, WIDTH):
                entry -= load(matrix, row + k) * load(matrix, other + k)
            store(matrix, row + j * WIDTH, entry)
        diagonal = pivot = load(matrix, row + i * WIDTH)
        for j in range(first, i):
            entry = load(matrix, row + j * WIDTH)
            scaled = entry * load(matrix, at(side, j, j))
            pivot -= entry * scaled
            store(matrix, row + j * WIDTH, scaled)
        least = maximum(1e-15 * maximum(diagonal, -diagonal), 1e-30)
        failed |= less_bits(pivot, least)
        store(matrix, row + i * WIDTH, 1.0 / maximum(pivot, least))
    return failed == 0


@inlined
def log_determinant(matrix: FloatArray, side: int, first: int, stop: int) -> Lanes:
    result = broadcast(0.0)
    for start in range(first, stop, 6):  # few enough for the product to stay in range
        product = broadcast(1.0)
        for i in range(start, min(start + 6, stop)):
            product *= load(matrix, at(side, i, i))
        result -= log(product)
    return result


@inlined
def whiten(matrix: FloatArray, side: int, first: int, stop: int, vector: FloatArray) -> Lanes:
    """Overwrite b, which is 0 before `first`, with L^-1 b. Returns b' A^-1 b."""
    form = broadcast(0.0)
    for i in range(first, stop):
        entry = load(vector, i * WIDTH)
        for j in range(first, i):
            entry -= load(matrix, at(side, i, j)) * load(vector, j * WIDTH)
        store(vector, i * WIDTH, entry)
        form += entry * entry * load(matrix, at(side, i, i))
    return form


@inlined
def finish_solve(matrix: FloatArray, side: int, first: int, stop: int, vector: FloatArray) -> None:
    """Turn what `whiten` left into A^-1 b."""
    for i in range(stop - 1, first - 1, -1):
        entry = load(vector, i * WIDTH) * load(matrix, at(side, i, i))
        for j in range(stop - 1, i, -1):
            entry -= load(matrix, at(side, j, i)) * load(vector, j * WIDTH)
        store(vector, i * WIDTH, entry)
