"""Bayesian variable selection and model averaging."""

from bvs import datasets
from bvs._errors import BVSWarning, InputError
from bvs.api import select
from bvs.posterior import Posterior
from bvs.priors import (
    AIC,
    BIC,
    IMR,
    PCEP,
    Bernoulli,
    BetaBinomial,
    EmpiricalBayes,
    GMixture,
    GPrior,
    HyperG,
    HyperGN,
    Normal,
    Robust,
    Uniform,
    ZellnerSiow,
)
from bvs.search.emc import EMC

__version__ = "0.1.0"

__all__ = [
    "AIC",
    "BIC",
    "EMC",
    "IMR",
    "PCEP",
    "BVSWarning",
    "Bernoulli",
    "BetaBinomial",
    "EmpiricalBayes",
    "GMixture",
    "GPrior",
    "HyperG",
    "HyperGN",
    "InputError",
    "Normal",
    "Posterior",
    "Robust",
    "Uniform",
    "ZellnerSiow",
    "datasets",
    "select",
]
