"""What a search finds."""

from dataclasses import dataclass

from bvs._types import FloatArray, IntArray
from bvs.search.sample import ModelSample


@dataclass(frozen=True)
class SearchResult:
    """`excluded` is summed apart from `included`, so the odds stay accurate when one rounds to 1."""

    included: FloatArray
    excluded: FloatArray
    sums: FloatArray  # of the evidence's moments, with weights that add to 1
    sample: ModelSample
    n_models: int
    failures: IntArray  # the fits that did not converge: those with each term, and last all of them
    # After sampling: the standard errors, and each term's masses in and out among the models behind `sums`.
    error: FloatArray | None = None
    summed: FloatArray | None = None
