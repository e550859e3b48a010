"""Sums over a model space that need no walk through it."""

from collections import Counter

import numpy as np

from bvs._types import BoolArray, FloatArray
from bvs.space.models import ModelSpace

_POPULATION = 2048


def log_binomials(n: int, most: int) -> FloatArray:
    """log C(n, j) for j from 0 to the smaller of n and `most`."""
    j = np.arange(min(n, most))
    return np.append(0.0, np.cumsum(np.log((n - j) / (j + 1))))


def _log_sum(values: FloatArray) -> float:
    return float(np.logaddexp.reduce(values, axis=None, initial=-np.inf))


class _Lattice:
    """Models without heredity as paths through (size, columns beyond one a term), a group of like terms
    at a time. Where the size cap implies the column cap, columns are not followed."""

    def __init__(self, space: ModelSpace, log_odds: FloatArray) -> None:
        binds = np.sort(space.widths)[::-1][: space.max_size].sum() > space.max_columns
        self.kinds = list(zip(((space.widths - 1) * binds).tolist(), log_odds.tolist(), strict=True))
        self.groups = Counter(self.kinds)
        self.shape = (space.max_size + 1, space.max_columns + 1 if binds else 1)
        self.allowed = np.add.outer(*map(np.arange, self.shape)) <= space.max_columns

    def steps(self, kind: tuple[int, float]) -> list[tuple[float, tuple[slice, slice], tuple[slice, slice]]]:
        """For each number of a group's terms to take: its log weight, and where it leads from and to."""
        (extra, log_odds), (sizes, extras) = kind, self.shape
        return [
            (log_count + j * log_odds, np.s_[: sizes - j, : extras - j * extra], np.s_[j:, j * extra :])
            for j, log_count in enumerate(log_binomials(self.groups[kind], sizes - 1))
            if j * extra < extras
        ]

    def completions(self, log_size_weights: FloatArray) -> list[FloatArray]:
        """Before each group, and at the end: the log weight of all the ways to finish from each point."""
        tables = [np.where(self.allowed, log_size_weights[:, None], -np.inf)]
        for kind in reversed(self.groups):
            table = np.full(self.shape, -np.inf)
            for weight, source, target in self.steps(kind):
                table[source] = np.logaddexp(table[source], weight + tables[-1][target])
            tables.append(table)
        return tables[::-1]


def prior_log_odds(space: ModelSpace) -> FloatArray:
    """Each term's prior log odds of inclusion, in a space without heredity."""
    lattice = _Lattice(space, space.log_odds)
    reached = np.full(lattice.shape, -np.inf)
    reached[0, 0] = 0.0
    found = {}
    for (kind, count), rest in zip(
        lattice.groups.items(), lattice.completions(space.log_size_weights)[1:], strict=True
    ):
        before, reached, masses = reached, np.full(lattice.shape, -np.inf), []
        for weight, source, target in lattice.steps(kind):
            reached[target] = np.logaddexp(reached[target], weight + before[source])
            masses.append(weight + _log_sum(before[source] + rest[target]))
        taken = np.arange(len(masses))
        with np.errstate(divide="ignore"):
            found[kind] = _log_sum(masses + np.log(taken)) - _log_sum(masses + np.log(count - taken))
    return np.array([found[kind] for kind in lattice.kinds])


def log_count(space: ModelSpace) -> float:
    """The log of the number of models: exact without heredity, and an estimate with it."""
    if space.has_heredity:
        return _log_count_with_heredity(space)
    return float(_Lattice(space, np.zeros(space.p)).completions(np.zeros(space.max_size + 1))[0][0, 0])


def _log_count_with_heredity(space: ModelSpace) -> float:
    """List the choices of the terms that others require, thinning the list within each size when it
    grows long. Given such a choice, the terms that it frees can be counted."""
    required = sorted({term for needs in space.requires for term in needs})
    place = {term: i for i, term in enumerate(required)}
    chosen, log_weight = np.zeros((1, len(required)), dtype=bool), np.zeros(1)
    size, columns = np.zeros((2, 1), dtype=int)

    def frees(needs: tuple[int, ...]) -> BoolArray:
        return np.asarray(chosen[:, [place[term] for term in needs]].all(axis=1))

    rng = np.random.default_rng(0)
    for term in required:
        takes = (size < space.max_size) & (columns + space.widths[term] <= space.max_columns)
        rows = np.append(np.arange(len(size)), np.flatnonzero(takes & frees(space.requires[term])))
        new = np.arange(len(rows)) >= len(size)
        size = size[rows] + new
        peers = np.bincount(size)[size]
        chance = np.minimum(1, _POPULATION / (size.max() + 1) / peers)
        kept = rng.random(len(rows)) < chance
        rows, new, size = rows[kept], new[kept], size[kept]
        chosen, columns = chosen[rows], columns[rows] + new * space.widths[term]
        chosen[:, place[term]] = new
        log_weight = log_weight[rows] - np.log(chance[kept])

    others = [term for term in range(space.p) if term not in place]
    free = sum(count * frees(needs) for needs, count in Counter(space.requires[term] for term in others).items())
    room = np.minimum(space.max_size - size, (space.max_columns - columns) // space.widths[others].mean())
    cases, which = np.unique(np.column_stack([free, room]).astype(int), axis=0, return_inverse=True)
    return _log_sum(log_weight + np.array([_log_sum(log_binomials(*case)) for case in cases])[which.ravel()])
