"""Where a depth-first walk stands, and which terms may come next."""

from typing import NamedTuple

import numpy as np

from bvs._numeric.compilation import routine
from bvs._types import FloatArray, IntArray
from bvs.space import ModelSpace


class Rules(NamedTuple):
    """The model space as compiled code sees it."""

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


class Path(NamedTuple):
    """A model, and those on the way to it. The arrays are by size, apart from `status`."""

    terms: IntArray
    # The next term to add is at least `next` and below `stop`. A `stop` past the last term means that
    # the model itself is still to be scored too.
    next: IntArray
    first: IntArray  # what `next` starts from
    stop: IntArray
    columns: IntArray
    status: IntArray  # by term


OUT, POSSIBLE, IN = range(3)


def new_path(space: ModelSpace) -> Path:
    lengths = [space.max_size + 1] * 5 + [space.p]
    return Path(*(np.zeros(length, dtype=np.int64) for length in lengths))


@routine
def list_candidates(rules: Rules, path: Path, size: int, candidates: IntArray) -> tuple[int, bool]:
    """List the terms from `path.next[size]` on that some extension of the model can take.

    Returns their number, and whether the model can take each of them directly. It can take the first.
    """
    room, spare_columns = rules.max_size - size, rules.max_columns - path.columns[size]
    count, direct, start = 0, True, path.next[size]
    for term in range(start, len(rules.widths) if room > 0 else 0):
        lacking, possible = 0, rules.widths[term] <= spare_columns
        for i in range(rules.requires_start[term], rules.requires_start[term + 1]):
            margin = rules.requires[i]
            if path.status[margin] != IN:
                lacking += 1
                possible &= (margin >= start) & (path.status[margin] == POSSIBLE)
        possible &= lacking < room
        path.status[term] = POSSIBLE if possible else OUT
        if possible:
            candidates[count] = term
            count += 1
            direct &= lacking == 0
    return count, direct
