"""Array types."""

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]
IntArray = NDArray[np.int64]
BoolArray = NDArray[np.bool_]
# One model a row: its terms in increasing order, padded with -1.
ModelArray = NDArray[np.int32]
