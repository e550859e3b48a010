"""The calls that users make."""

import secrets
import warnings
from typing import Any

from bvs._errors import BVSWarning, InputError, check_count, unknown
from bvs.design import make_design, observe
from bvs.evidence.gaussian.evidence import GaussianEvidence
from bvs.families import resolve_family
from bvs.posterior import Posterior
from bvs.posterior.analysis import Analysis
from bvs.priors import PCEP, BetaBinomial, ModelPrior, Prior, ZellnerSiow, names
from bvs.search.enumeration import enumerate_models
from bvs.search.sample import Reservoir
from bvs.space import make_space

_SEARCHES = ("auto", "enumerate")


def select(
    formula: str | None = None,
    data: Any = None,
    *,
    X: Any = None,
    y: Any = None,
    family: str = "auto",
    prior: Prior | str | None = None,
    model_prior: ModelPrior | str | None = None,
    always: Any = (),
    heredity: bool = True,
    max_size: int | None = None,
    weights: Any = None,
    offset: Any = None,
    search: str = "auto",
    seed: int | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Posterior:
    """Weigh every model that the terms can make, and average over them.

    Parameters
    ----------
    formula, data
        A formula such as "y ~ a*b + np.log(c)" or "y ~ .", and a DataFrame or a CSV file's path.
    X, y
        In their place: an array or DataFrame whose columns are the terms, and the response.
    family
        "gaussian", or "auto" to go by the response.
    prior
        The prior on each model's coefficients. None is `PCEP(delta=ZellnerSiow())`.
    model_prior
        The prior on models. None is `BetaBinomial(1, 1)`.
    always
        Terms in every model, with a flat prior. Under heredity their margins join them.
    heredity
        Whether an interaction enters only together with its margins.
    max_size
        The most candidate terms in one model. With None, models have at most n // 2 columns if the
        full model would fit exactly, or under BIC and AIC; otherwise there is no cap.
    weights, offset
        A column's name, or an array. Weights are precisions, and a row of weight 0 is left out.
    search
        "auto" or "enumerate".
    seed
        For whatever is random. None draws one and records it. Enumeration does not depend on it.
    threads
        None uses every core. The result does not depend on it.
    progress
        Whether to show a bar for work over a second. None shows one on a terminal.

    Examples
    --------
    >>> import bvs
    >>> post = bvs.select("y ~ .", bvs.datasets.load_crime())
    >>> post.inclusion.idxmax()
    'Ineq'
    """
    for name, count, least in (("max_size", max_size, 0), ("threads", threads, 1), ("seed", seed, 0)):
        if count is not None:
            check_count(name, count, least)
    if heredity not in (True, False):
        raise InputError(f"heredity must be True or False, not {heredity!r}.")
    if search not in _SEARCHES:
        raise unknown("search", search, _SEARCHES)
    prior = names.resolve(PCEP(delta=ZellnerSiow()) if prior is None else prior, "prior", Prior, names.PRIORS)
    model_prior = BetaBinomial() if model_prior is None else model_prior
    model_prior = names.resolve(model_prior, "model prior", ModelPrior, names.MODEL_PRIORS)

    observed = observe(formula, data, X, y, weights=weights, offset=offset)
    response = observed.encoder.response
    family = resolve_family(family, response.label, observed.y, response.levels)
    design = make_design(observed, always, heredity)
    space = make_space(design, prior, model_prior, heredity, max_size)
    evidence = GaussianEvidence(design, prior, space.max_size, space.max_columns)
    result = enumerate_models(space, evidence, Reservoir(space), threads, progress)

    analysis = Analysis(design, family, prior, model_prior, space, evidence, result, threads, progress)
    for caution in analysis.cautions:
        warnings.warn(caution, BVSWarning, stacklevel=2)
    return Posterior(analysis, secrets.randbits(32) if seed is None else int(seed))
