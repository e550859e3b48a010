"""Priors on coefficients and on models."""

from bvs.priors.base import GFamily, GMixture, InformationCriterion, ModelPrior, Prior
from bvs.priors.criteria import AIC, BIC
from bvs.priors.imr import IMR
from bvs.priors.models import Bernoulli, BetaBinomial, Uniform
from bvs.priors.pcep import PCEP
from bvs.priors.zellner import EmpiricalBayes, GPrior, HyperG, HyperGN, Robust, ZellnerSiow

__all__ = [
    "AIC",
    "BIC",
    "IMR",
    "PCEP",
    "Bernoulli",
    "BetaBinomial",
    "EmpiricalBayes",
    "GFamily",
    "GMixture",
    "GPrior",
    "HyperG",
    "HyperGN",
    "InformationCriterion",
    "ModelPrior",
    "Prior",
    "Robust",
    "Uniform",
    "ZellnerSiow",
]
