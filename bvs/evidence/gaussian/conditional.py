"""The coefficients' posterior under a weighted set of models: a mixture of t distributions."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bvs._types import FloatArray, IntArray
from bvs.evidence.gaussian.fits import Fits, project
from bvs.evidence.gaussian.problem import Problem
from bvs.evidence.gaussian.shrinkage import Rule
from bvs.evidence.interface import Moments

# Values of g for each model, by the least weight that earns them. Two match its mean and variance exactly.
_POINTS = {1e-2: 16, 1e-3: 8, 1e-4: 4, 0.0: 2}
_ROWS_AT_ONCE = 32


class StudentMixture:
    """One component for each model and each of its values of g."""

    def __init__(self, problem: Problem, rule: Rule, fits: Fits, weight: FloatArray) -> None:
        self._problem, self._fits = problem, fits
        k = np.diff(fits.start)
        points = np.select([weight >= least for least in _POINTS], list(_POINTS.values()))
        parts = []
        for columns, count in sorted(set(zip(k.tolist(), points.tolist(), strict=True))):
            group = np.flatnonzero((k == columns) & (points == count))
            u, share = rule.nodes(columns, fits.rho[group], fits.u[group], count)
            parts.append((np.repeat(group, u.shape[1]), u.ravel(), (weight[group, None] * share).ravel()))
        self._model, u, self._weight = map(np.concatenate, zip(*parts, strict=True))
        self._weight /= self._weight.sum()
        self._shrink = 1 - u
        rho = fits.rho[self._model]
        self._squared_scale = (rho + u * (1 - rho)) / problem.df

    def _components(self, combinations: FloatArray) -> Iterator[tuple[slice, FloatArray, FloatArray]]:
        """For linear combinations of the coefficients, a few at a time: each component's location, and
        its variance over sigma^2. The first entry of a combination multiplies the intercept."""
        problem = self._problem
        for start in range(0, len(combinations), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            standard = combinations[rows][:, problem.position] * problem.unit
            fixed, free = standard[:, : problem.n_fixed], standard[:, problem.n_fixed :]
            fitted, leverage = project(self._fits, free - fixed @ problem.fixed[:, :-1])
            base = combinations[rows, 0] * problem.y_centre + fixed @ problem.fixed[:, -1]
            base_variance = np.square(fixed @ problem.fixed_root).sum(axis=1)
            yield (
                rows,
                base[:, None] + fitted[:, self._model] * self._shrink,
                base_variance[:, None] + leverage[:, self._model] * self._shrink,
            )

    def _responses(self, X: FloatArray, weights: FloatArray | None) -> Iterator[tuple[slice, FloatArray, FloatArray]]:
        """Each component's location and scale for the mean response or, with weights, a new observation."""
        for rows, location, variance in self._components(np.column_stack([np.ones(len(X)), X])):
            if weights is not None:
                variance += self._problem.y_length**2 / weights[rows, None]
            yield rows, location, np.sqrt(variance * self._squared_scale)

    def moments(self) -> Moments:
        problem = self._problem
        mean, variance = np.zeros((2, len(problem.position)))
        for rows, location, within in self._components(np.eye(len(mean))):
            mean[rows] = location @ self._weight
            within *= self._squared_scale * problem.df * problem.per_df
            variance[rows] = (np.square(location - mean[rows, None]) + within) @ self._weight
        return Moments(mean, problem.if_variance_exists(variance))

    def coefficient_quantiles(self, coefficient: int, probability: FloatArray) -> FloatArray:
        from bvs._numeric.student import mixture_quantiles

        problem = self._problem
        ((_, location, variance),) = self._components(np.eye(1, len(problem.position), coefficient))
        has_it = np.ones(len(self._model), dtype=bool)
        if coefficient not in problem.position[: problem.n_fixed]:
            entries = np.flatnonzero(problem.position[problem.n_fixed + self._fits.column] == coefficient)
            has_it = np.isin(self._model, np.searchsorted(self._fits.start, entries, side="right") - 1)
        scale = np.sqrt(variance * self._squared_scale)
        return mixture_quantiles(self._weight[has_it], location[:, has_it], scale[:, has_it], problem.df, probability)[
            0
        ]

    def quantiles(self, X: FloatArray, probability: FloatArray, weights: FloatArray | None) -> FloatArray:
        from bvs._numeric.student import mixture_quantiles

        result = np.empty((len(X), len(probability)))
        for rows, location, scale in self._responses(X, weights):
            result[rows] = mixture_quantiles(self._weight, location, scale, self._problem.df, probability)
        return result

    def log_density(self, X: FloatArray, y: FloatArray, weights: FloatArray) -> FloatArray:
        from bvs._numeric.student import log_density

        result = np.empty(len(X))
        log_weight = np.log(self._weight.clip(1e-300))
        for rows, location, scale in self._responses(X, weights):
            terms = log_density((y[rows, None] - location) / scale, self._problem.df) - np.log(scale) + log_weight
            peak = terms.max(axis=1)
            result[rows] = peak + np.log(np.exp(terms - peak[:, None]).sum(axis=1))
        return result

    def draws(self, counts: IntArray, rng: Any) -> FloatArray:
        problem, fits, size = self._problem, self._fits, counts.sum()
        model = rng.permutation(np.repeat(np.arange(len(counts)), counts))
        # With the components in order of model, model m's share out the interval from m to m + 1.
        order = np.argsort(self._model, kind="stable")
        ends = np.cumsum((self._weight / np.bincount(self._model, self._weight)[self._model])[order])
        component = order[np.searchsorted(ends[:-1], model + rng.random(size))]
        model, shrink = self._model[component], self._shrink[component, None]
        sigma = np.sqrt(self._squared_scale[component] * problem.df / rng.chisquare(problem.df, size))[:, None]
        k = np.diff(fits.start)
        triangle_start = np.cumsum(k * (k + 1) // 2) - k * (k + 1) // 2
        slopes = np.zeros((size, len(problem.position) - problem.n_fixed))
        for columns in np.unique(k[model]):
            group = np.flatnonzero(k[model] == columns)
            noise = np.zeros((len(group), columns))
            for j in range(columns):
                row = triangle_start[model[group], None] + j * (j + 1) // 2 + np.arange(j + 1)
                noise[:, : j + 1] += fits.triangles[row] * rng.standard_normal((len(group), 1))
            entries = fits.start[model[group], None] + np.arange(columns)
            values = shrink[group] * fits.slope[entries] + sigma[group] * np.sqrt(shrink[group]) * noise
            slopes[group[:, None], fits.column[entries]] = values
        fixed = problem.fixed[:, -1] - slopes @ problem.fixed[:, :-1].T
        fixed += sigma * rng.standard_normal(fixed.shape) @ problem.fixed_root.T
        return problem.in_data_units(np.hstack([fixed, slopes]))
