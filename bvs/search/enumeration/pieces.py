"""A fixed division of the model space into pieces of like size, for threads to share."""

import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

from bvs.space import ModelSpace


class Piece(NamedTuple):
    """The models that extend `prefix`, and whose next term is from `start` to before `stop`.

    A `stop` of p + 1 takes in `prefix` itself.
    """

    prefix: tuple[int, ...]
    start: int
    stop: int


@functools.lru_cache(maxsize=4096)
def _subsets(terms: int, room: int) -> int:
    return 2**terms if room >= terms else sum(math.comb(terms, j) for j in range(room + 1))


def divide(space: ModelSpace, parts: int) -> list[Piece]:
    """About `parts` pieces, in the order of the walk. Sizes are judged by upper bounds."""
    target = _subsets(space.p, space.max_size) / parts

    def split(prefix: tuple[int, ...], later: list[int]) -> Iterator[Piece]:
        start, gathered = prefix[-1] + 1 if prefix else 0, 0
        room = space.max_size - len(prefix)
        while later and gathered + _subsets(len(later), room) > target:
            term, later = later[0], later[1:]
            size = _subsets(len(later), room - 1)
            if gathered and gathered + size > target:
                yield Piece(prefix, start, term)
                start, gathered = term, 0
            if size > target:
                yield from split((*prefix, term), later)
                start = term + 1
            else:
                gathered += size
            if space.has_heredity:
                later = [other for other in later if term not in space.requires[other]]
        yield Piece(prefix, start, space.p + 1)

    return list(split((), list(range(space.p))))
