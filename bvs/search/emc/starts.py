"""Starting models, from the empty one to large ones, so that populations that agree have earned it."""

import numpy as np

from bvs._types import FloatArray, IntArray
from bvs.space import ModelSpace


def dispersed_starts(
    space: ModelSpace, promise: FloatArray, capacity: int, streams: list[np.random.Generator]
) -> list[IntArray]:
    """One for each stream, padded with -1. Half favour the terms that are most correlated with the response."""
    most = capacity if capacity == space.max_columns else capacity // 2
    width, starts = min(capacity, space.max_size), []
    for i, rng in enumerate(streams):
        columns = round(most * min(1.2 * (i / (len(streams) - 1)) ** 2, 1))
        chosen: set[int] = set()
        merit = rng.random(space.p) * (promise if i % 2 else 1)
        for term in np.argsort(-merit, kind="stable")[: 2 * width].tolist():
            larger = chosen | {term, *space.requires[term]}
            if space.widths[list(larger)].sum() <= columns and space.allows(list(larger)):
                chosen = larger
        starts.append(np.array(sorted(chosen) + [-1] * (width - len(chosen)), dtype=np.int64))
    return starts
