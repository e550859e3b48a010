"""Moves within one chain. Each sets the chain's flips and gives the log of its Hastings factor, or -inf to pass.

Which terms a move acts on is fixed in the deck, so each card is a reversible step of its own, and the
deck can be as informed as warm-up makes it (compare Griffin, Latuszynski and Steel, 2021).
"""

from typing import NamedTuple

import numpy as np

from bvs._numeric.compilation import inlined
from bvs._types import FloatArray, IntArray
from bvs.search.emc.chain import N_DROPPED, N_FLIPS, SIZE, Chain

MOVES = ("mutation", "scan", "swap", "joint flip", "replacement", "crossover", "exchange")
MUTATION, SCAN, SWAP, JOINT_FLIP, REPLACEMENT, CROSSOVER, EXCHANGE = range(len(MOVES))


class Deck(NamedTuple):
    """Card i is a move on the terms from `start[i]` to `start[i + 1]`."""

    move: IntArray
    start: IntArray
    terms: IntArray
    # Where a replacement draws its new term from, and the log of how often each term is there.
    pool: IntArray
    log_share: FloatArray


@inlined
def mutation(chain: Chain, term: int) -> float:
    """Flip one term."""
    chain.flips[0], chain.integers[N_DROPPED], chain.integers[N_FLIPS] = term, chain.has[term], 1
    return 0.0


@inlined
def swap(chain: Chain, a: int, b: int) -> float:
    """Trade one of two correlated terms for the other."""
    if chain.has[a] == chain.has[b]:
        return -np.inf
    chain.flips[0], chain.flips[1] = (a, b) if chain.has[a] else (b, a)
    chain.integers[N_DROPPED], chain.integers[N_FLIPS] = 1, 2
    return 0.0


@inlined
def joint_flip(chain: Chain, terms: IntArray, start: int, stop: int) -> float:
    """Add or drop together terms that work together, such as an interaction and its margins."""
    for i in range(start, stop):
        if chain.has[terms[i]] != chain.has[terms[start]]:
            return -np.inf
        chain.flips[i - start] = terms[i]
    chain.integers[N_DROPPED], chain.integers[N_FLIPS] = (stop - start) * chain.has[terms[start]], stop - start
    return 0.0


@inlined
def replacement(chain: Chain, deck: Deck, first: float, second: float) -> float:
    """Trade any term of the model for one from the pool, by two uniform numbers. It can move at the size cap."""
    new = deck.pool[int(second * len(deck.pool))]
    if chain.integers[SIZE] == 0 or chain.has[new]:
        return -np.inf
    old = chain.terms[int(first * chain.integers[SIZE])]
    return swap(chain, old, new) + deck.log_share[old] - deck.log_share[new]
