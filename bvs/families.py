"""The response's distribution."""

import numpy as np

from bvs._errors import InputError, listing, unknown
from bvs._types import FloatArray

FAMILIES = ("gaussian",)


def resolve_family(family: str, label: str, y: FloatArray, levels: list[str]) -> str:
    """Settle the family. `levels` names the values of a categorical response."""
    if family not in ("auto", *FAMILIES):
        raise unknown("family", family, FAMILIES)
    if len(levels) == 1:
        raise InputError(f"The response {label!r} is constant: always {levels[0]!r}. Check that column.")
    if levels:
        raise InputError(f"The response {label!r} has categories ({listing(levels)}), and must be numeric.")
    if family == "auto" and y.min() < y.max() and np.isin(y, (y.min(), y.max())).all():
        raise InputError(
            f"The response {label!r} has two values, which calls for the binomial family, and bvs has only the "
            "Gaussian. Pass family='gaussian' to fit a linear model all the same."
        )
    return "gaussian"
