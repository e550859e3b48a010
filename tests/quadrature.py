"""GLM evidence by tensor-product quadrature, from the definitions. It shares no code with bvs."""

import functools
from itertools import product

import numpy as np
from scipy import interpolate, optimize, special

import bvs
from brute import LOG_G, g_grid

DISPERSION_SD = {"gamma": 10, "negative_binomial": 5}


def success(link, eta):
    """The probabilities of success and of failure, and the slope of the first."""
    if link == "probit":
        return special.ndtr(eta), special.ndtr(-eta), np.exp(-(eta**2) / 2) / np.sqrt(2 * np.pi)
    if link == "cloglog":
        return -np.expm1(-np.exp(eta)), np.exp(-np.exp(eta)), np.exp(eta - np.exp(eta))
    return special.expit(eta), special.expit(-eta), special.expit(eta) * special.expit(-eta)


def tensor(nodes, log_weights, dimension):
    index = np.array(list(product(range(len(nodes)), repeat=dimension)), dtype=int).reshape(-1, dimension)
    return nodes[index], log_weights[index].sum(axis=1)


@functools.cache
def hermite(points, dimension):
    nodes, weights = np.polynomial.hermite_e.hermegauss(points)
    return tensor(nodes, np.log(weights) + nodes**2 / 2, dimension)


class Quadrature:
    """Parameters are the intercept, the slopes of standardised columns, and then any log dispersion."""

    def __init__(self, family, link, X, y, offset=0.0, points=7):
        self.family, self.link, self.y, self.offset, self.points = family, link, np.asarray(y, float), offset, points
        self.n, self.sd = len(y), X.std(axis=0)
        self.centre, self.X = X.mean(axis=0), (X - X.mean(axis=0)) / self.sd
        self.extra = int(family in DISPERSION_SD)
        fit = optimize.minimize(lambda p: -self.log_likelihood([], p[None])[0], np.zeros(1 + self.extra), tol=1e-10)
        self.null, self.null_t = fit.x[0] + offset + np.zeros(self.n), fit.x[-1]

    def predictor(self, model, points):
        return np.clip(points[:, :1] + points[:, 1 : 1 + len(model)] @ self.X[:, model].T + self.offset, -200, 200)

    def pointwise(self, eta, t, y):
        if self.family == "binomial":
            p, q, _ = success(self.link, eta)
            return np.log(np.where(y == 1, p, q).clip(1e-300))
        if self.family == "poisson":
            return y * eta - np.exp(eta) - special.gammaln(y + 1)
        shape = np.exp(np.clip(t, -20, 20))
        if self.family == "gamma":
            return shape * (np.log(shape * y) - eta - y * np.exp(-eta)) - special.gammaln(shape) - np.log(y)
        total = np.log(shape + np.exp(eta))
        combinations = special.gammaln(y + shape) - special.gammaln(shape) - special.gammaln(y + 1)
        return combinations + y * (eta - total) + shape * (np.log(shape) - total)

    def log_likelihood(self, model, points):
        return self.pointwise(self.predictor(model, points), points[:, -1:], self.y).sum(axis=1)

    def fisher(self, eta):
        if self.family == "binomial":
            p, q, slope = success(self.link, eta)
            return slope**2 / (p * q).clip(1e-300)
        if self.family == "gamma":
            return np.ones_like(eta)
        return np.exp(eta) / (1 + self.extra * np.exp(eta - self.null_t))

    def integrate(self, model, log_prior):
        """Gauss-Hermite around the mode: the log integral, the points and their posterior weights."""
        k = len(model)
        dimension = 1 + k + self.extra

        def log_posterior(points):
            on_t = (
                -0.5 * (points[:, -1] / DISPERSION_SD[self.family]) ** 2 - 0.2 * np.exp(-points[:, -1])
                if self.extra
                else 0
            )
            slopes = log_prior(points[:, 1 : 1 + k], points[:, -1]) if k else 0
            return self.log_likelihood(model, points) + slopes + on_t

        mode = optimize.minimize(lambda p: -log_posterior(p[None])[0], np.zeros(dimension)).x
        steps = 1e-4 * np.eye(dimension)
        corners = [(mode + a * steps[:, None] + b * steps, a * b) for a in (-1, 1) for b in (-1, 1)]
        hessian = -sum(sign * log_posterior(c.reshape(-1, dimension)) for c, sign in corners) / 4e-8
        root = np.linalg.cholesky(np.linalg.inv(hessian.reshape(dimension, dimension)))
        nodes, log_weights = hermite(self.points, dimension)
        if self.family == "negative_binomial":  # its likelihood levels off in t, so that tail needs a long reach
            root = np.linalg.inv(np.linalg.cholesky(hessian.reshape(dimension, dimension))).T
            x, (others, log_others) = np.arange(-1.6, 3.7, 0.35), hermite(self.points, dimension - 1)
            nodes = np.column_stack([np.tile(others, (len(x), 1)), np.repeat(2 * np.sinh(x), len(others))])
            log_weights = np.add.outer(np.log(0.7 * np.cosh(x)), log_others).ravel()
        points = mode + nodes @ root.T
        values = log_posterior(points) + log_weights
        return special.logsumexp(values) + np.log(np.diag(root)).sum(), points, special.softmax(values)

    def normal(self, precision, scaled, mean=0.0):
        def log_prior(slopes, t):
            t, apart = t * scaled, slopes - mean
            form = np.exp(np.clip(t, -20, 20)) * np.einsum("ni,ij,nj->n", apart, precision, apart)
            return (np.linalg.slogdet(precision / (2 * np.pi))[1] + len(precision) * t - form) / 2

        return log_prior

    def zellner(self, model, g, information):
        weights = self.fisher(self.null * (information == "null"))
        centred = self.X[:, model] - weights @ self.X[:, model] / weights.sum()
        return self.normal(centred.T * weights @ centred / g, self.family == "gamma")

    def imr(self, model, prior):
        c0, lam = prior.c0 or self.n, self.n / 2 if prior.lam is None else prior.lam
        X, k, mean = self.X[:, model], len(model), prior.mean * self.sd[model]
        if self.family == "gamma":
            return self.normal((X.T @ X + lam * np.eye(k)) / c0, True, mean)
        squares = (X[:, :, None] * X[:, None, :]).reshape(self.n, -1)

        def kernel(slopes):
            weights = self.fisher(np.clip(self.null + slopes @ X.T, -60, 20))
            G = (weights @ squares).reshape(-1, k, k) + lam * np.eye(k)
            return np.linalg.slogdet(G)[1] / 2 - np.einsum("ni,nij,nj->n", slopes - mean, G, slopes - mean) / (2 * c0)

        # Even steps in asinh, from the width of the centre out to that of the far shell.
        near = np.sqrt(c0 / (self.fisher(self.null).sum() + lam))
        far = 7 * np.sqrt(c0 / lam) if lam else 30 * near
        x = np.linspace(-1, 1, 45) * np.arcsinh(far / near)
        nodes, log_weights = tensor(near * np.sinh(x), np.log(near * np.cosh(x) * (x[1] - x[0])), k)
        log_constant = special.logsumexp(kernel(mean + nodes) + log_weights)
        return lambda slopes, t: kernel(slopes) - log_constant

    @functools.cache  # noqa: B019
    def by_log_g(self, model, information):
        knots = np.append(np.arange(-9, 9.1, 1.2), [12, 16])
        values = [self.integrate(list(model), self.zellner(list(model), np.exp(x), information))[0] for x in knots]
        spline = interpolate.CubicSpline(knots, values)
        return lambda x: spline(np.clip(x, -9, 16)) - len(model) / 2 * np.maximum(x - 16, 0)

    def posterior(self, model, prior):
        """For any prior without a hyperprior."""
        if isinstance(prior, bvs.Normal):
            return self.integrate(model, self.normal(np.eye(len(model)) / prior.variance, False))
        if isinstance(prior, bvs.IMR):
            return self.integrate(model, self.imr(model, prior) if model else None)
        ((g,), _) = g_grid(prior, self.n, 1, 0, 0, 0)
        return self.integrate(model, self.zellner(model, g, prior.information))

    def log_bayes_factor(self, model, prior):
        null = self.integrate([], None)[0]
        if isinstance(prior, bvs.GMixture) or isinstance(getattr(prior, "delta", None), bvs.GMixture):
            g, log_weights = g_grid(prior, self.n, len(model), 0, 0, 0)
            assert len(g) == len(LOG_G)
            return special.logsumexp(self.by_log_g(tuple(model), prior.information)(np.log(g)) + log_weights) - null
        return self.posterior(model, prior)[0] - null
