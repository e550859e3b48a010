"""The table of coefficients. Each has a spike at zero, from the models that leave its term out."""

from statistics import NormalDist

import numpy as np
import pandas as pd

from bvs._types import FloatArray
from bvs.design import Design
from bvs.posterior.estimators import Estimator


def coefficient_names(design: Design) -> pd.Index:
    names = ["`Intercept`" if name == "Intercept" else name for name in design.column_names]
    return pd.Index(["Intercept", *names], name="column")


def _is_well_sampled(estimator: Estimator, term: int) -> bool:
    sample, inclusion = estimator.sample, estimator.included[term]
    holds = estimator.analysis.holds(sample.models, term)
    mass, from_tail = sample.weight[holds].sum(), sample.weight[holds & sample.tail]
    return bool(mass > inclusion / 2 and np.linalg.norm(from_tail) < inclusion / 4)


def _intervals(estimator: Estimator, coefficient: int, term: int | None, given: FloatArray, tail: float) -> FloatArray:
    """The equal-tailed interval with the spike, then the one given inclusion, whose mean and sd are `given`."""
    included, excluded = (1.0, 0.0) if term is None else (estimator.included[term], estimator.excluded[term])
    if included == 0:
        return np.array([0.0, 0.0, np.nan, np.nan])
    # An end is a quantile given inclusion: one if it is negative, another if positive. Else it is the spike.
    ends = np.array([tail, 1 - tail])
    probability = np.concatenate([ends / included, (ends - excluded) / included, ends])
    inside = (probability > 0) & (probability < 1)
    quantiles = np.zeros(6)
    if term is None or _is_well_sampled(estimator, term):
        quantiles[inside] = estimator.mixture.coefficient_quantiles(coefficient, probability[inside])
    else:  # too rare for the sample, so a normal distribution with the exact moments stands in
        quantiles[inside] = [given[0] + given[1] * NormalDist().inv_cdf(p) for p in probability[inside]]
    return np.append(np.minimum(quantiles[:2], 0) + np.maximum(quantiles[2:4], 0), quantiles[4:])


def coefficient_table(estimator: Estimator, level: float) -> pd.DataFrame:
    design, moments = estimator.analysis.design, estimator.moments
    terms = [term for term, columns in enumerate(design.slices) for _ in columns]
    included, excluded = np.append(1.0, estimator.included[terms]), np.append(0.0, estimator.excluded[terms])
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = moments.mean / included
        sd = np.sqrt(np.maximum(moments.variance / included - excluded * mean**2, 0))
    given = np.column_stack([mean, sd])
    ends = np.array(
        [_intervals(estimator, i, term, given[i], (1 - level) / 2) for i, term in enumerate([None, *terms])]
    )
    table = {
        "mean": moments.mean,
        "sd": np.sqrt(moments.variance),
        "lower": ends[:, 0],
        "upper": ends[:, 1],
        "inclusion": included,
        "mean_if_included": mean,
        "sd_if_included": sd,
        "lower_if_included": ends[:, 2],
        "upper_if_included": ends[:, 3],
    }
    return pd.DataFrame(table, index=coefficient_names(design))
