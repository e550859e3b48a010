"""The compiled evidence of every prior under which it depends on k and R^2 alone."""

from typing import NamedTuple

from bvs._numeric.compilation import implements
from bvs._types import IntArray
from bvs.evidence.gaussian.moments import add_block_moments
from bvs.evidence.gaussian.neighbours import fit_block
from bvs.evidence.gaussian.shrinkage import Shrinkage, score
from bvs.evidence.gaussian.stack import Stack, push
from bvs.evidence.gaussian.subsets import Workspace
from bvs.evidence.interface import Block, add_moments, add_term, score_block


class ZellnerState(NamedTuple):
    stack: Stack
    work: Workspace
    shrinkage: Shrinkage


@implements(add_term, ZellnerState)
def _add_term(state: ZellnerState, size: int, term: int, later: IntArray, n_later: int) -> bool:
    return push(state.stack, size, term, later, n_later)


@implements(score_block, ZellnerState)
def _score_block(state: ZellnerState, size: int, block: Block, n_terms: int, subsets: bool, length: int) -> bool:
    if not fit_block(state.stack, state.work, size, block.terms, n_terms, subsets):
        return False
    score(state.shrinkage, state.work.data, block, length)
    return True


implements(add_moments, ZellnerState)(add_block_moments)
