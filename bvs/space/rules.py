"""The model space as compiled code sees it."""

from typing import NamedTuple

import numpy as np

from bvs._types import FloatArray, IntArray
from bvs.space.models import ModelSpace


class Rules(NamedTuple):
    widths: IntArray
    requires_start: IntArray
    requires: IntArray
    max_size: int
    max_columns: int
    log_size_weights: FloatArray
    log_odds: FloatArray


def compile_rules(space: ModelSpace, spare_sizes: int) -> Rules:
    """The sizes just past the cap, which a block can reach, have weight 0."""
    return Rules(
        np.array(space.widths, dtype=np.int64),
        np.cumsum([0, *map(len, space.requires)], dtype=np.int64),
        np.array([term for needs in space.requires for term in needs], dtype=np.int64),
        space.max_size,
        space.max_columns,
        np.append(space.log_size_weights, np.full(spare_sizes, -np.inf)),
        np.array(space.log_odds, dtype=np.float64),
    )
