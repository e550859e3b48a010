"""Integrals over g for a mixture of g-priors.

With odds = R^2 / (1 - R^2), a model's Bayes factor is (1 - R^2)^(-df/2) times the prior mean of
(1 + g)^(-k/2) (1 + odds / (1 + g))^(-df/2). That mean, the *remainder*, varies slowly enough to tabulate.
"""

from dataclasses import dataclass

import numpy as np

from bvs._numeric.piecewise import tabulate
from bvs._types import FloatArray, IntArray
from bvs.evidence.hyperprior import MOST_HALVINGS, grid_over_g, too_rough
from bvs.priors import GFamily

_TABLE_TOLERANCE = 5e-8
_MOST_CELLS_AT_ONCE = 2**18


@dataclass(frozen=True)
class Mixture:
    prior: GFamily
    n: int
    n_always: int  # columns
    df: float

    def _grid(self, k: int, greatest_odds: float, halvings: int) -> tuple[FloatArray, FloatArray]:
        """u = 1 / (1 + g) and the log of its weight, (1 + g)^(-k/2) included."""
        step = min(0.35, 1.1 / np.sqrt(k + 1)) / 2**halvings
        greatest = max(self.n, self.df * greatest_odds)
        g, log_weight = grid_over_g(self.prior, self.n, k + self.n_always, 1 / (k + 2), greatest, step)
        return 1 / (1 + g), log_weight - k / 2 * np.log1p(g)

    def _integrand(self, u: FloatArray, log_weight: FloatArray, odds: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The posterior weights of the grid, of shape (odds, grid), and the log remainder."""
        values = np.multiply.outer(odds, u)
        np.log1p(values, out=values)
        values *= -self.df / 2
        values += log_weight
        peak = values.max(axis=1)
        values -= peak[:, None]
        np.exp(np.maximum(values, -100.0, out=values), out=values)
        mass = values.sum(axis=1)
        values /= mass[:, None]
        return values, peak + np.log(mass)

    def _checked_grid(self, k: int, odds: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The coarsest grid whose alternate points agree, which leaves about the square of their error."""
        probes = np.append(0.0, np.geomspace(1 / self.df, max(odds.max(), 1.0), 8))
        for halvings in range(MOST_HALVINGS):
            u, log_weight = self._grid(k, odds.max(), halvings)
            weights, _ = self._integrand(u, log_weight, probes)
            if np.abs(2 * weights[:, ::2].sum(axis=1) - 1).max() < 1e-4:
                return u, log_weight
        raise too_rough(self.prior)

    def _integrals(self, k: int, odds: FloatArray) -> FloatArray:
        """For each value of the odds: the log remainder, and the posterior means of u and u^2."""
        result = np.zeros((len(odds), 3))
        if k > 0:
            u, log_weight = self._checked_grid(k, odds)
            step = 1 + _MOST_CELLS_AT_ONCE // len(u)
            for rows in (slice(start, start + step) for start in range(0, len(odds), step)):
                weights, result[rows, 0] = self._integrand(u, log_weight, odds[rows])
                result[rows, 1], result[rows, 2] = weights @ u, weights @ u**2
        return result

    def table(self, column_counts: IntArray, least_rho: float) -> tuple[FloatArray, int]:
        """The three integrals as functions of q = 1 + df * odds, a table for each number of columns."""

        def integrals(q: FloatArray) -> FloatArray:
            return np.stack([self._integrals(k, (q - 1) / self.df) for k in column_counts])

        def tolerance(values: FloatArray) -> FloatArray:
            return _TABLE_TOLERANCE * np.stack([np.ones(values.shape[:-1]), *[4 * values[..., 1]] * 2], axis=-1)

        # The margin covers rounding in a model that fits as well as the full one.
        octaves = int(np.log2(1 + self.df * (1.01 / least_rho - 1))) + 1
        return tabulate(integrals, octaves, tolerance)

    def gauss_rule(self, k: int, rho: FloatArray, points: int) -> tuple[FloatArray, FloatArray]:
        """For each model, the values of u and their weights that match 2 * points - 1 posterior moments."""
        if k == 0:
            return np.zeros((len(rho), points)), np.full((len(rho), points), 1 / points)
        odds = np.maximum(1 / rho - 1, 0)
        u, log_weight = self._checked_grid(k, odds)
        weights, _ = self._integrand(u, log_weight, odds)
        # Lanczos's recurrence gives the Jacobi matrix, whose eigenvalues are the nodes (Golub and Welsch).
        jacobi = np.zeros((len(rho), points, points))
        previous, current, link = 0.0 * weights, np.sqrt(weights * (weights > 1e-30)), np.zeros((len(rho), 1))
        for j in range(points):
            jacobi[:, j, j] = current**2 @ u
            if j + 1 < points:
                following = (u - jacobi[:, j, j, None]) * current - link * previous
                link = np.linalg.norm(following, axis=1, keepdims=True)
                jacobi[:, j + 1, j] = link[:, 0]
                previous, current = current, following / link.clip(1e-300)
        nodes, vectors = np.linalg.eigh(jacobi)
        return nodes.clip(0, 1), vectors[:, 0] ** 2
