"""Moves within one chain. Each sets the chain's flips and gives the log of its Hastings factor, or -inf to pass.

Which terms a move acts on is fixed in the deck, so each card is a reversible step of its own, and the
deck can be as informed as warm-up makes it (compare Griffin, Latuszynski and Steel, 2021).
"""

from typing import NamedTuple

import numpy as np

from bvs._numeric.compilation import inlined
from bvs._types import FloatArray, IntArray
from bvs.search.emc.chain import N_DROPPED, N_FLIPS, SIZE, Chain

MOVES = ("mutation", "scan", "swap", "joint flip", "jump", "replacement", "crossover", "exchange")
MUTATION, SCAN, SWAP, JOINT_FLIP, JUMP, REPLACEMENT, CROSSOVER, EXCHANGE = range(len(MOVES))


class Deck(NamedTuple):
    """Card i is a move on the terms from `start[i]` to `start[i + 1]`."""

    move: IntArray
    start: IntArray
    middle: IntArray  # where its second set begins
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
def trade(chain: Chain, terms: IntArray, start: int, middle: int, stop: int) -> float:
    """If the model has all of one set of terms and none of another, give it the other in their place.

    A swap trades two correlated terms. A joint flip has an empty second set, for terms that work together,
    such as an interaction and its margins. A jump trades the terms in which two modes differ.
    """
    has_first = chain.has[terms[start]]
    for i in range(start, stop):
        if chain.has[terms[i]] != (has_first if i < middle else 1 - has_first):
            return -np.inf
    shift = 0 if has_first else middle - start
    for i in range(stop - start):
        chain.flips[i] = terms[start + (i + shift if i + shift < stop - start else i + shift - stop + start)]
    chain.integers[N_DROPPED], chain.integers[N_FLIPS] = middle - start if has_first else stop - middle, stop - start
    return 0.0


@inlined
def replacement(chain: Chain, deck: Deck, first: float, second: float) -> float:
    """Trade any term of the model for one from the pool, by two uniform numbers. It can move at the size cap."""
    new = deck.pool[int(second * len(deck.pool))]
    if chain.integers[SIZE] == 0 or chain.has[new]:
        return -np.inf
    old = chain.terms[int(first * chain.integers[SIZE])]
    chain.flips[0], chain.flips[1], chain.integers[N_DROPPED], chain.integers[N_FLIPS] = old, new, 1, 2
    return deck.log_share[old] - deck.log_share[new]
