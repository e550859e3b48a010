"""Running the walk on threads, with progress and Ctrl-C, and merging what the pieces found."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bvs._errors import InputError
from bvs._numeric.threads import Progress, in_threads
from bvs._types import FloatArray, IntArray
from bvs.evidence.interface import MOST_SUBSET_TERMS, Scorer, new_block
from bvs.search.enumeration import tally as tallies
from bvs.search.enumeration.path import new_path
from bvs.search.enumeration.pieces import Piece, divide
from bvs.search.enumeration.walk import walk
from bvs.search.result import SearchResult
from bvs.search.sample import Reservoir
from bvs.space import ModelSpace
from bvs.space.counting import log_count
from bvs.space.rules import compile_rules

_OPERATIONS_A_SECOND = 2e10  # on one thread, roughly
_QUICK_SECONDS = 4
_MOST_HOURS = 2
_OPERATIONS_A_PIECE = 5e7
_MOST_PIECES = 256
_SECONDS_A_STEP = 0.02


@dataclass
class _Sums:
    """The total mass, each term's two masses and the moments, all divided by exp(log_scale)."""

    log_scale: float
    values: FloatArray
    n_models: int
    failures: IntArray

    def __add__(self, other: "_Sums") -> "_Sums":
        scale = max(self.log_scale, other.log_scale)
        values = self.values * math.exp(self.log_scale - scale) + other.values * math.exp(other.log_scale - scale)
        return _Sums(scale, values, self.n_models + other.n_models, self.failures + other.failures)


class _Walker:
    """One thread's working memory."""

    def __init__(self, space: ModelSpace, scorer: Scorer) -> None:
        self.path, self.tally = new_path(space), tallies.new_tally(space, scorer.n_sums)
        rules = compile_rules(space, MOST_SUBSET_TERMS)
        self.arguments = (scorer.new_state(), rules, self.path, new_block(space.p), self.tally)
        self.budget = 2**12

    def run(self, piece: Piece, reservoir: Reservoir, progress: Progress) -> _Sums:
        path, tally, scalars = self.path, self.tally, self.tally.scalars
        for array in (scalars, tally.included, tally.excluded, tally.sums, tally.failures, path.first):
            array.fill(0)
        scalars[tallies.LOG_SCALE] = -1e300
        path.stop[:] = len(path.status) + 1
        depth = len(piece.prefix)
        path.first[: depth + 1] = (*piece.prefix, piece.start)
        path.stop[: depth + 1] = (*(term + 1 for term in piece.prefix), piece.stop)
        path.next[0] = path.first[0]
        size = 0
        while size >= 0:
            best_cut, scalars[tallies.PRIORITY_CUT] = reservoir.cuts
            scalars[tallies.BEST_CUT] = math.nextafter(best_cut, -math.inf)
            before, started = scalars[tallies.N_MODELS], time.perf_counter()
            size = walk(*self.arguments, size, self.budget)
            # The clock only sets where the walk pauses, which changes no result.
            seconds, entries = time.perf_counter() - started, int(scalars[tallies.N_ENTRIES])
            if size >= 0 and (entries < tallies.ENTRIES_AT_ONCE or seconds > _SECONDS_A_STEP):
                self.budget = 1 + int(self.budget * min(16, _SECONDS_A_STEP / max(seconds, 1e-6)))
            if entries:
                reservoir.offer(tally.entry_models[:entries], tally.entry_values[:entries])
                scalars[tallies.N_ENTRIES] = 0
            progress.advance(scalars[tallies.N_MODELS] - before)
        values = np.concatenate([[scalars[tallies.MASS]], tally.included, tally.excluded, tally.sums])
        return _Sums(scalars[tallies.LOG_SCALE], values, int(scalars[tallies.N_MODELS]), tally.failures.copy())


def _log_work(space: ModelSpace, operations: Callable[[bool], float]) -> tuple[float, float]:
    """The logs of the number of models and of the operations to enumerate them."""
    log_models = log_count(space)
    return log_models, log_models + math.log(operations(3 * space.max_size >= min(space.p, 40)))


def is_quick(space: ModelSpace, operations: Callable[[bool], float]) -> bool:
    """Whether enumeration takes a few seconds at most, by a count of operations."""
    return _log_work(space, operations)[1] <= math.log(_QUICK_SECONDS * _OPERATIONS_A_SECOND)


def _refuse_if_too_long(space: ModelSpace, log_models: float, log_operations: float) -> None:
    log_hours = log_operations - math.log(3600 * _OPERATIONS_A_SECOND)
    if log_hours <= math.log(_MOST_HOURS):
        return

    def about(log_value: float) -> str:
        return f"{math.exp(log_value):,.0f}" if log_value < 15 else f"10^{log_value / math.log(10):.0f}"

    years = log_hours - math.log(24 * 365)
    duration = f"{about(years)} years" if years > 1 else f"{about(log_hours)} hours"
    raise InputError(
        f"Enumerating about {about(log_models)} models of {space.p:,} terms would take about {duration} on one "
        f"thread, and the limit is {_MOST_HOURS} hours. Use search='emc', or set a smaller max_size."
    )


def enumerate_models(
    space: ModelSpace, scorer: Scorer, reservoir: Reservoir, threads: int | None, progress: bool | None
) -> SearchResult:
    """The pieces and the order of merging do not depend on `threads`, so nor does any bit of the result."""
    log_models, log_operations = _log_work(space, scorer.operations)
    _refuse_if_too_long(space, log_models, log_operations)
    pieces = divide(space, min(math.ceil(math.exp(log_operations) / _OPERATIONS_A_PIECE), _MOST_PIECES))

    # Compile here, where Ctrl-C can reach it.
    spare = [_Walker(space, scorer)]
    walk(*spare[0].arguments, 0, 0)
    local, lock = threading.local(), threading.Lock()

    def run(piece: Piece) -> _Sums:
        if not hasattr(local, "walker"):
            with lock:
                local.walker = spare.pop() if spare else _Walker(space, scorer)
        return local.walker.run(piece, reservoir, bar)

    with Progress(math.exp(log_models), "models", progress) as bar:
        parts = in_threads(run, pieces, threads, bar)
        sums = sum(parts, next(parts))
    mass, p = sums.values[0], space.p
    included, excluded, moments = np.split(sums.values[1:] / mass, [p, 2 * p])
    either = included + excluded
    sample = reservoir.sample(sums.log_scale + math.log(mass))
    return SearchResult(included / either, excluded / either, moments, sample, sums.n_models, sums.failures)
