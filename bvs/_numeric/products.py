"""Products with a stack of long columns, each `stride` from the last. Row ranges are multiples of `ROW_STEP`."""

from bvs._numeric.compilation import routine
from bvs._numeric.lanes import WIDTH, broadcast, load, store, total
from bvs._types import FloatArray

ROW_STEP = 4 * WIDTH


@routine
def add_inner_products(
    vector: FloatArray, columns: FloatArray, stride: int, first: int, stop: int, top: int, bottom: int, out: FloatArray
) -> None:
    """out[j] += the product of `vector` and column j over rows `top` to `bottom`, for j from `first` to `stop`."""
    for j in range(first, stop, 4):
        # Four columns and two sets of rows at a time, so that no sum waits for the one before.
        a, last = j * stride, (stop - 1) * stride
        b, c, d = min(a + stride, last), min(a + 2 * stride, last), min(a + 3 * stride, last)
        a0 = b0 = c0 = d0 = a1 = b1 = c1 = d1 = broadcast(0.0)
        for i in range(top, bottom, 2 * WIDTH):
            v = load(vector, i)
            a0, b0 = a0 + v * load(columns, a + i), b0 + v * load(columns, b + i)
            c0, d0 = c0 + v * load(columns, c + i), d0 + v * load(columns, d + i)
            k = i + WIDTH
            v = load(vector, k)
            a1, b1 = a1 + v * load(columns, a + k), b1 + v * load(columns, b + k)
            c1, d1 = c1 + v * load(columns, c + k), d1 + v * load(columns, d + k)
        out[j] += total(a0 + a1)
        if j + 1 < stop:
            out[j + 1] += total(b0 + b1)
        if j + 2 < stop:
            out[j + 2] += total(c0 + c1)
        if j + 3 < stop:
            out[j + 3] += total(d0 + d1)


@routine
def add_combination(
    base: FloatArray,
    coefficients: FloatArray,
    columns: FloatArray,
    stride: int,
    first: int,
    stop: int,
    top: int,
    bottom: int,
    out: FloatArray,
) -> None:
    """out = base + the sum of coefficients[j] times column j, over the same ranges."""
    for i in range(top, bottom, ROW_STEP):
        a, b, c, d = load(base, i), load(base, i + WIDTH), load(base, i + 2 * WIDTH), load(base, i + 3 * WIDTH)
        for j in range(max(first, 0), stop):
            k, factor = j * stride + i, coefficients[j]
            a, b = a + factor * load(columns, k), b + factor * load(columns, k + WIDTH)
            c, d = c + factor * load(columns, k + 2 * WIDTH), d + factor * load(columns, k + 3 * WIDTH)
        store(out, i, a)
        store(out, i + WIDTH, b)
        store(out, i + 2 * WIDTH, c)
        store(out, i + 3 * WIDTH, d)


@routine
def multiply(a: FloatArray, b: FloatArray, top: int, bottom: int, out: FloatArray) -> None:
    for i in range(top, bottom, WIDTH):
        store(out, i, load(a, i) * load(b, i))
