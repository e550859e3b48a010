"""The result of a search: inclusion, coefficients and predictions."""

from bvs.posterior.posterior import Posterior

__all__ = ["Posterior"]
