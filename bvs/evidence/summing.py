"""The sums of moments over a list of weighted models, by the operations that enumeration uses."""

from typing import Any

import numpy as np

from bvs._numeric.compilation import kernel
from bvs._numeric.lanes import WIDTH, store
from bvs._types import FloatArray, IntArray, ModelArray
from bvs.evidence.interface import Block, Scorer, add_moments, add_term, column_counts, new_block, score_block


@kernel
def _add_models(
    state: Any,
    models: ModelArray,
    columns: IntArray,
    weight: FloatArray,
    block: Block,
    later: IntArray,
    sums: FloatArray,
    failed: IntArray,
) -> None:
    for m in range(len(models)):
        n_terms = size = 0
        while n_terms < models.shape[1] and models[m, n_terms] >= 0:
            n_terms += 1
        while size < n_terms:
            for j in range(n_terms - size - 1):
                later[j] = models[m, size + 1 + j]
            if not add_term(state, size, int(models[m, size]), later, n_terms - size - 1):
                break
            size += 1
        if size == n_terms:
            store(block.columns, 0, float(columns[m]))
            store(block.weight, 0, 0.0)
            block.weight[0] = weight[m]
            score_block(state, size, block, 0, False, WIDTH)
            add_moments(state, size, block, 0, False, WIDTH, sums)
            failed[m] = block.failed[0]


def sum_moments(
    scorer: Scorer, models: ModelArray, widths: IntArray, weight: FloatArray
) -> tuple[FloatArray, IntArray]:
    """The sums, and for each model 1 if its fit did not converge."""
    sums, failed, later = (
        np.zeros(scorer.n_sums),
        np.zeros(len(models), dtype=np.int64),
        np.zeros(models.shape[1], dtype=np.int64),
    )
    _add_models(scorer.new_state(), models, column_counts(models, widths), weight, new_block(0), later, sums, failed)
    return sums, failed
