"""Tables of three smooth functions of q >= 1, as polynomials on equal cells within each power of two."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev

from bvs._numeric.compilation import inlined
from bvs._numeric.lanes import WIDTH, Lanes, evens, exponent, floor, lane, load, odds, power_of_two
from bvs._types import FloatArray

_ORDER = 8
# A cell holds each power's coefficient for the three functions and a blank, so one load gets two powers.
_CELL_LENGTH = 4 * _ORDER
_MOST_CELLS = 256
_NODES = chebyshev.chebpts1(_ORDER)
_INTERPOLATE = np.linalg.inv(np.vander(_NODES, increasing=True))


def tabulate(
    functions: Callable[[FloatArray], FloatArray],
    octaves: int,
    tolerance: Callable[[FloatArray], FloatArray | float],
) -> tuple[FloatArray, int]:
    """Interpolate for 1 <= q < 2**octaves, halving the cells until the error is within tolerance.

    `functions` maps q of shape (n,) to values of shape (tables, n, 3), and `tolerance` maps values to
    the errors allowed in them. Returns coefficients of shape (tables, length), and the cells an octave.
    """
    # The error is checked at each cell's left edge, where interpolation at Chebyshev nodes is worst.
    within = (np.append(_NODES, -1.0) + 1) / 2
    cells = 2
    while cells <= _MOST_CELLS:
        q = np.multiply.outer(2.0 ** np.arange(octaves), 1 + (np.arange(cells)[:, None] + within) / cells)
        values = functions(q.ravel()).reshape(-1, octaves * cells, _ORDER + 1, 3)
        edge = values[:, :, _ORDER]
        coefficients = np.zeros((len(values), octaves * cells, _ORDER, 4))
        coefficients[..., :3] = _INTERPOLATE @ (values[:, :, :_ORDER] - edge[:, :, None])
        error = (-1.0) ** np.arange(_ORDER) @ coefficients[..., :3]
        if (np.abs(error) <= tolerance(edge)).all():
            coefficients[:, :, 0, :3] += edge
            return coefficients.reshape(len(values), -1), cells
        cells *= 2
    raise FloatingPointError("the functions are too rough to tabulate")


@inlined
def cells_per_octave(length: int, octaves: int) -> int:
    return length // (octaves * _CELL_LENGTH)


def greatest_argument(length: int, cells: int) -> float:
    """The largest q that a table of this length covers."""
    return float(np.nextafter(2.0 ** (length // (cells * _CELL_LENGTH)), 0))


@inlined
def _in_lane(table: FloatArray, starts: Lanes, squares: Lanes, i: int) -> Lanes:
    """For lane i's cell, the even parts of the three polynomials, a blank, their odd parts, a blank."""
    start, square = int(lane(starts, i)), lane(squares, i)
    high = load(table, start + 3 * WIDTH) * square + load(table, start + 2 * WIDTH)
    return (high * square + load(table, start + WIDTH)) * square + load(table, start)


@inlined
def look_up(table: FloatArray, start: Lanes, cells: int, q: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """The three functions at q, from the tables that begin at `start` in the flat array `table`."""
    octave = exponent(q)
    position = (q * power_of_two(-octave) - 1.0) * cells
    cell = floor(position)
    x = (position - cell) * 2.0 - 1.0
    starts, squares = start + (octave * cells + cell) * _CELL_LENGTH, x * x
    a, b = _in_lane(table, starts, squares, 0), _in_lane(table, starts, squares, 1)
    c, d = _in_lane(table, starts, squares, 2), _in_lane(table, starts, squares, 3)
    e, f = _in_lane(table, starts, squares, 4), _in_lane(table, starts, squares, 5)
    g, h = _in_lane(table, starts, squares, 6), _in_lane(table, starts, squares, 7)
    # Three rounds of unshuffling transpose the eight results; the blanks are left behind.
    ab, cd, ef, gh = evens(a, b), evens(c, d), evens(e, f), evens(g, h)
    first = evens(ab, cd), evens(ef, gh)
    second = evens(odds(a, b), odds(c, d)), evens(odds(e, f), odds(g, h))
    third = odds(ab, cd), odds(ef, gh)
    return (
        evens(*first) + x * odds(*first),
        evens(*second) + x * odds(*second),
        evens(*third) + x * odds(*third),
    )
