"""The coefficients' posterior under a weighted set of models, as weighted draws that keep its skewness."""

from functools import cached_property
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from bvs._numeric.linalg import compress_rows
from bvs._numeric.weights import draw_within_groups, log_sum_exp
from bvs._types import FloatArray, IntArray
from bvs.design import NewRows
from bvs.evidence.glm.auditing import Survey
from bvs.evidence.glm.problem import Problem
from bvs.evidence.interface import Moments

# Draws for a mean, which needs them only for the link's curvature, and for all else.
_FEW, _MANY = 2048, 8192
_ROWS_AT_ONCE = 128
_FARTHEST_TAIL = 1.5  # of the linear predictor, past its 97.5% point
# Edges of strata of the sorted linear predictor, narrow in the tails, for a new observation's quantiles.
_EDGES = np.unique([round(_MANY * NormalDist().cdf(z)) for z in np.linspace(-4, 4, 41)])


class _Thinned(NamedTuple):
    deviations: FloatArray  # of the coefficients from their mean, a draw in each column
    root: FloatArray  # of their covariance
    t: FloatArray
    weight: FloatArray


class DrawMixture:
    def __init__(self, problem: Problem, survey: Survey, weight: FloatArray) -> None:
        self._problem, self._survey, self._model_weight = problem, survey, weight

    @cached_property
    def _table(self) -> tuple[Any, FloatArray, FloatArray, IntArray]:
        """All draws, as a sparse matrix over the problem's coefficients, with their t, weight and model."""
        from scipy.sparse import csr_array

        findings = self._survey.findings
        values = np.concatenate([found.draws.ravel() for found in findings])
        index = np.concatenate([np.broadcast_to(f.coefficient[:, None], f.draws.shape).ravel() for f in findings])
        lengths = np.concatenate([np.full(found.t.size, found.draws.shape[2]) for found in findings])
        matrix = csr_array(
            (values, index, np.append(0, np.cumsum(lengths))), (len(lengths), 1 + len(self._problem.length))
        )
        model = np.concatenate([np.repeat(found.which, found.t.shape[1]) for found in findings])
        share, t = (np.concatenate([getattr(found, part).ravel() for found in findings]) for part in ("share", "t"))
        return matrix, t, share * self._model_weight[model], model

    @cached_property
    def _spread(self) -> tuple[IntArray, FloatArray, FloatArray]:
        """The coefficients in use (the centred intercept first), their mean, and a root of their covariance."""
        matrix, _, weight, _ = self._table
        used = np.unique(matrix.indices)[1:]
        matrix, mean = matrix[:, used], (weight @ matrix)[used]
        blocks = (slice(start, start + 4096) for start in range(0, len(weight), 4096))
        return used, mean, compress_rows((matrix[i].toarray() - mean) * np.sqrt(weight[i, None]) for i in blocks)

    def _thinned(self, chosen: IntArray, weight: FloatArray) -> _Thinned:
        matrix, t, _, _ = self._table
        values = matrix[chosen][:, self._spread[0]].toarray()
        values -= weight @ values
        return _Thinned(values.T, compress_rows([values * np.sqrt(weight[:, None])]), t[chosen], weight)

    @cached_property
    def _few(self) -> _Thinned:
        """The first of each model's draws, which are still evenly spread."""
        _, _, weight, model = self._table
        position = np.concatenate([np.tile(np.arange(f.t.shape[1]), len(f.t)) for f in self._survey.findings])
        counts = 2 ** np.ceil(np.log2((_FEW * self._model_weight).clip(2)) - 1e-6)
        chosen = np.flatnonzero(position < counts[model])
        weight, model = weight[chosen].clip(1e-300), model[chosen]
        return self._thinned(chosen, weight * (self._model_weight / np.bincount(model, weight))[model])

    @cached_property
    def _many(self) -> _Thinned:
        """Draws of equal weight. The irrational stride keeps them out of step with the pairs of opposite points."""
        places = (np.arange(_MANY) + np.arange(_MANY) * 0.618034 % 1) / _MANY
        chosen = np.searchsorted(np.cumsum(self._table[2])[:-1], places, side="right")
        return self._thinned(chosen, np.full(_MANY, 1 / _MANY))

    def _predictors(self, rows: NewRows, draws: _Thinned) -> FloatArray:
        """Each row's linear predictor under the thinned draws, given the mean and variance of all of them."""
        problem, (used, mean, root) = self._problem, self._spread
        centred = (rows.X - problem.design.reduction.centre[:-1])[:, problem.order]
        columns = (np.column_stack([np.ones(len(rows)), centred]) / problem.length)[:, used - 1]
        wanted, found = (np.linalg.norm(columns @ matrix.T, axis=1) for matrix in (root, draws.root))
        values = (columns * (wanted / found.clip(1e-300))[:, None]) @ draws.deviations
        values += (columns @ mean + rows.offset)[:, None]
        return values

    def _sizes(self, rows: NewRows) -> FloatArray:
        problem = self._problem
        return (rows.weights / problem.design.encoder.mean_weight if problem.family.has_scale else rows.trials)[:, None]

    def moments(self) -> Moments:
        problem = self._problem
        inclusion, mean, variance = self._survey.moments(self._model_weight, 1 + len(problem.length), true=True)
        variance = inclusion * (variance + (1 - inclusion).clip(0) * mean**2)
        return Moments(problem.to_design(inclusion * mean), problem.to_design(variance, power=2))

    def coefficient_quantiles(self, probability: FloatArray) -> FloatArray:
        problem, (matrix, _, weight, _) = self._problem, self._table
        by_coefficient, result = matrix.tocsc(), np.full(probability.shape, np.nan)
        for j, source, length in zip(
            [0, *(1 + problem.order)], [0, *range(2, matrix.shape[1])], [1, *problem.length[1:]], strict=True
        ):
            own = slice(by_coefficient.indptr[source], by_coefficient.indptr[source + 1])
            order = np.argsort(by_coefficient.data[own])
            share = weight[by_coefficient.indices[own][order]]
            if share.sum() > 0:
                below = (np.cumsum(share) - share / 2) / share.sum()
                result[j] = np.interp(probability[j], below, by_coefficient.data[own][order]) / length
        return result

    def mean(self, rows: NewRows, moments: Moments) -> FloatArray:
        family, weight, result = self._problem.family, self._few.weight, np.empty(len(rows))
        for some in (slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(rows), _ROWS_AT_ONCE)):
            predictors = self._predictors(rows[some], self._few)
            if family.dispersion_sd:  # the mean of exp(predictor) is then infinite, if only by its remotest tail
                order = np.argsort(-predictors, axis=1)
                upper = np.take_along_axis(
                    order, (np.cumsum(weight[order], axis=1) < 0.025).sum(axis=1)[:, None], axis=1
                )
                predictors = np.minimum(predictors, np.take_along_axis(predictors, upper, axis=1) + _FARTHEST_TAIL)
            result[some] = family.mean(predictors) @ weight
        return result

    def quantiles(self, rows: NewRows, probability: FloatArray) -> FloatArray:
        family, predictors = self._problem.family, self._predictors(rows, self._many)

        def by_stratum(values: FloatArray) -> FloatArray:
            return np.add.reduceat(values, _EDGES[:-1], axis=1) / np.diff(_EDGES)

        ordered, share = np.sort(predictors, axis=1), np.diff(_EDGES) / _MANY
        of_mean = family.mean(ordered[:, (probability * _MANY).astype(int).clip(max=_MANY - 1)])
        strata, t = family.mean(by_stratum(ordered)), np.zeros((len(rows), len(share)))
        if family.dispersion_sd:  # three Gauss points in each stratum, for the coefficient of variation
            variation = np.exp(-self._many.t.clip(-60, 60) / 2)[np.argsort(predictors, axis=1)]
            centre = by_stratum(variation)
            reach = np.sqrt(3 * (by_stratum(variation**2) - centre**2).clip(0))
            t = -2 * np.log(np.hstack([np.maximum(centre - reach, centre / 10), centre, centre + reach]))
            strata, share = np.tile(strata, 3), np.outer([1 / 6, 2 / 3, 1 / 6], share).ravel()
        of_new = [self._observation_quantile(strata, t, share, self._sizes(rows), level) for level in probability]
        return np.column_stack([*of_new, of_mean])

    def _observation_quantile(
        self, mean: FloatArray, t: FloatArray, share: FloatArray, size: FloatArray, level: float
    ) -> FloatArray:
        """By bisection, on whole numbers or on the log scale, between bounds from the mean and variance."""
        family = self._problem.family
        mean, trials = mean.clip(1e-100, 1e100), size[:, 0] if family.takes_trials else 1
        centre = mean @ share
        sd = np.sqrt((family.variance(mean, t, size) + np.square(mean - centre[:, None])) @ share)
        # Cantelli's inequality.
        low, high = (trials * (centre + sd * z) for z in (-np.sqrt((1 - level) / level), np.sqrt(level / (1 - level))))
        if family.is_discrete:
            low, high = (
                np.ceil(low).clip(0, 2.0**51) - 1,
                np.ceil(high).clip(max=trials if family.takes_trials else 2.0**52),
            )
        else:
            low = low.clip(1e-30 * centre)
        while (open_ := np.flatnonzero(high > (low + 1 if family.is_discrete else low * (1 + 1e-5)))).size:
            middle = (low + high)[open_] // 2 if family.is_discrete else np.sqrt(low * high)[open_]
            reached = family.cdf(middle[:, None], mean[open_], t[open_], size[open_]) @ share >= level
            high[open_[reached]], low[open_[~reached]] = middle[reached], middle[~reached]
        return high / trials

    def log_density(self, rows: NewRows) -> FloatArray:
        family = self._problem.family
        terms = family.log_density(rows.y[:, None], self._predictors(rows, self._many), self._many.t, self._sizes(rows))
        return (log_sum_exp(terms) - np.log(_MANY)) * (1 if family.has_scale else rows.weights)

    def draws(self, counts: IntArray, rng: Any) -> FloatArray:
        problem, (matrix, _, weight, model) = self._problem, self._table
        return problem.to_design(matrix[draw_within_groups(model, weight, counts, rng)].toarray())
