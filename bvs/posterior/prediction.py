"""Predictions and their scores, for new rows."""

import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd

from bvs._errors import BVSWarning, InputError, listing
from bvs._numeric.threads import Progress, in_threads
from bvs._types import FloatArray
from bvs.design import NewRows
from bvs.posterior.estimators import Estimator

_ROWS_A_TASK = 64


def _weights(estimator: Estimator, rows: NewRows) -> FloatArray:
    if rows.weights is not None:
        return rows.weights
    if (argument := estimator.analysis.design.encoder.weights) is not None:
        message = f"The fit has weights but the new rows have none, so each has the mean weight. {argument.remedy}"
        warnings.warn(message, BVSWarning, stacklevel=4)
    return np.ones(len(rows.X))


def _by_blocks(estimator: Estimator, n: int, function: Callable[[slice], FloatArray]) -> FloatArray:
    """Apply a function of some rows to them all, on threads."""

    def task(start: int) -> FloatArray:
        values = function(slice(start, start + _ROWS_A_TASK))
        progress.advance(len(values))
        return values

    with Progress(n, "rows", estimator.analysis.progress) as progress:
        starts = range(0, max(n, 1), _ROWS_A_TASK)
        return np.concatenate(list(in_threads(task, starts, estimator.analysis.threads, progress)))


def predict(estimator: Estimator, rows: NewRows, interval: float | None) -> pd.DataFrame:
    values = estimator.analysis.evidence.mean_response(rows.X, estimator.moments)[:, None]
    names = ["mean"]
    if interval is not None:
        weights, mixture = _weights(estimator, rows), estimator.mixture
        probability = np.array([1 - interval, 1 + interval]) / 2

        def ends(block: slice) -> FloatArray:
            X, known = rows.X[block], weights[block] > 0
            observation = mixture.quantiles(X, probability, np.where(known, weights[block], 1.0))
            observation[~known] = -np.inf, np.inf  # a weight of 0 is an infinite variance
            return np.hstack([observation, mixture.quantiles(X, probability, None)])

        values = np.hstack([values, _by_blocks(estimator, len(values), ends)])
        names += ["lower", "upper", "mean_lower", "mean_upper"]
    table = np.full((len(rows.index), len(names)), np.nan)
    table[rows.complete] = values + rows.offset[:, None]
    return pd.DataFrame(table, index=rows.index, columns=names)


def log_score(estimator: Estimator, rows: NewRows) -> float:
    assert rows.y is not None
    if not rows.complete.any():
        raise InputError("No row of the test data is complete, so there is nothing to score.")
    if rows.incomplete_columns:
        lost = f"{(~rows.complete).sum():,} of {len(rows.index):,} rows"
        message = f"The log score leaves out {lost} for missing values in {listing(rows.incomplete_columns)}."
        warnings.warn(message, BVSWarning, stacklevel=3)
    weights, mixture = _weights(estimator, rows), estimator.mixture
    X, y, weights = rows.X[weights > 0], (rows.y - rows.offset)[weights > 0], weights[weights > 0]
    return -float(_by_blocks(estimator, len(y), lambda i: mixture.log_density(X[i], y[i], weights[i])).sum())
