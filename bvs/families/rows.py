"""How compiled code and a family exchange rows.

A family has two kernels, `(data, stride, top, bottom, t, work, totals)`. They read the rows from `top` to
`bottom` of `data` and of the linear predictor in `work`, which both stack arrays `stride` apart. t is the log
of the dispersion parameter (a shape: larger is tighter), if the family has one. Padding rows have weight 0.

- `likelihood` writes the first derivative of the log likelihood in the linear predictor, minus the second,
  and minus the mixed one with t. To `totals` it adds the log likelihood, up to a constant, its derivative
  in t, and minus its second. Parts that do not depend on the linear predictor are added when `top` is 0.
- `fisher` writes the Fisher weights and their first two derivatives in the linear predictor.
"""

from numba import types

from bvs._numeric.compilation import caller, inlined
from bvs._numeric.lanes import Lanes, load, store
from bvs._types import FloatArray

RESPONSE, WEIGHT, CONSTANTS = range(3)  # in `data`; the family's constants run to its end
PREDICTOR, FIRST, SECOND, THIRD, WORK_ROWS = range(5)  # in `work`

_ARRAY = types.float64[::1]
SIGNATURE = types.none(_ARRAY, types.intp, types.intp, types.intp, types.float64, _ARRAY, _ARRAY)
call_family = caller(SIGNATURE)


@inlined
def read(data: FloatArray, work: FloatArray, stride: int, i: int) -> tuple[Lanes, Lanes, Lanes]:
    """The response, the weight and the linear predictor."""
    return load(data, RESPONSE * stride + i), load(data, WEIGHT * stride + i), load(work, PREDICTOR * stride + i)


@inlined
def write(work: FloatArray, stride: int, i: int, first: Lanes, second: Lanes) -> None:
    store(work, FIRST * stride + i, first)
    store(work, SECOND * stride + i, second)


@inlined
def write_weights(work: FloatArray, stride: int, i: int, weight: Lanes, slope: Lanes, bend: Lanes) -> None:
    """Write Fisher weights, given the first two derivatives of their log."""
    write(work, stride, i, weight, weight * slope)
    store(work, THIRD * stride + i, weight * (slope * slope + bend))
