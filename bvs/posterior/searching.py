"""Choosing a search, and bringing what it finds to the one form that a posterior uses."""

from dataclasses import dataclass

import numpy as np

from bvs._errors import InputError, unknown
from bvs.evidence.interface import Evidence, column_counts
from bvs.evidence.source import EvidenceSource
from bvs.evidence.summing import sum_moments
from bvs.search.emc import EMC, Run
from bvs.search.emc.estimates import model_sample
from bvs.search.emc.run import Subject
from bvs.search.enumeration import enumerate_models, is_quick
from bvs.search.result import SearchResult
from bvs.search.sample import Reservoir, masses_by_term
from bvs.space import ModelSpace

_SEARCHES = ("auto", "enumerate", "emc")
_ALWAYS_ENUMERATED = 15
# Enumeration works on dense copies of the columns, several for each thread.
_MOST_CELLS_TO_ENUMERATE = 2e7
# And so does a sampled posterior, on the columns of its models.
_MOST_CELLS_TO_KEEP = 10**6


def check_search(search: object) -> None:
    if not isinstance(search, EMC | str):
        raise InputError(f"search must be 'auto', 'enumerate', 'emc' or bvs.EMC(...), not {search!r}.")
    if not isinstance(search, EMC) and search not in _SEARCHES:
        raise unknown("search", search, _SEARCHES)


@dataclass(frozen=True)
class Sampling:
    """A run, with what it takes to go on with it."""

    source: EvidenceSource
    run: Run

    def finish(self) -> tuple[Evidence, SearchResult]:
        """Advance the run to its end. Moments come from its sample of models, on those models' columns alone."""
        run, space = self.run, self.run.subject.space
        run.advance(self.source.threads, self.source.progress)
        inclusion = run.inclusion
        sample, n_models = model_sample(
            space, run.records, inclusion.effective_size, _MOST_CELLS_TO_KEEP // len(self.source.response)
        )
        terms = np.unique(sample.models[sample.models >= 0]).astype(np.int64)
        evidence = self.source.for_terms(
            terms, sample.models.shape[1], int(column_counts(sample.models, space.widths).max())
        )
        weighted = sample.weighted(sample.size)
        sums, failed = sum_moments(evidence, evidence.renumbered(weighted.models), space.widths[terms], weighted.weight)
        failures = np.append(masses_by_term(weighted.models, failed.astype(float), space.p)[0], failed.sum()).astype(
            np.int64
        )
        summed = masses_by_term(weighted.models, weighted.weight, space.p)
        result = SearchResult(
            inclusion.included, inclusion.excluded, sums, sample, n_models, failures, inclusion.error, summed
        )
        return evidence, result


def run_search(
    source: EvidenceSource, space: ModelSpace, search: str | EMC, seed: int
) -> tuple[Evidence, SearchResult, Sampling | None]:
    must = search == "enumerate" or space.max_size == 0 or (search == "auto" and space.p <= _ALWAYS_ENUMERATED)
    columns = int(space.widths.sum())
    could = search == "auto" and (columns <= 500 or columns * len(source.response) <= _MOST_CELLS_TO_ENUMERATE)
    if must or (could and is_quick(space, lambda subsets: 50.0)):  # no evidence is cheaper
        evidence = source.for_enumeration(space.max_size, space.max_columns)
        if must or is_quick(space, evidence.operations):
            return evidence, enumerate_models(space, evidence, Reservoir(space), source.threads, source.progress), None
    products = source.products
    promise = np.maximum.reduceat(np.abs(products.with_y), products.term_start[:-1]).round(9)
    subject = Subject(space, source.design.n, source.for_sampling, products.term_correlations, promise)
    sampling = Sampling(source, Run(subject, search if isinstance(search, EMC) else EMC(), seed))
    return *sampling.finish(), sampling
