"""Small problems of every kind, on which the sampler's standard errors are held against enumeration."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

import bvs

FAMILIES = [
    {"family": "gaussian"},
    {"family": "gaussian", "prior": bvs.IMR()},
    {"family": "gaussian", "prior": bvs.GPrior()},
    {"family": "binomial"},
    {"family": "binomial", "link": "probit", "prior": bvs.IMR()},
    {"family": "poisson", "prior": bvs.BIC()},
    {"family": "gamma"},
    {"family": "negative_binomial"},
]
KINDS = ("collinear", "two modes", "p > n", "heredity")


def two_modes(n: int, p: int, rng: np.random.Generator, size: int = 3) -> tuple[np.ndarray, np.ndarray]:
    """Two groups of columns with almost the same sum, which is the signal. Part of a group is of little use."""
    X, signal = rng.standard_normal((n, p)), rng.standard_normal(n)
    for group in (slice(size), slice(size, 2 * size)):
        X[:, group] += (signal - X[:, group].sum(axis=1) + 0.01 * rng.standard_normal(n))[:, None] / size
    return X, signal


def problem(kind: str, settings: dict[str, Any], seed: int) -> dict[str, Any]:
    rng = np.random.default_rng(seed)
    n, p = (24, 30) if kind == "p > n" else (100, 12)
    X, extra = rng.standard_normal((n, p)), {"formula": "y ~ ."}
    if kind == "collinear":
        X = 0.3 * X + np.repeat(rng.standard_normal((n, 3)), 4, axis=1)
    eta = X[:, [0, 4, 9]] @ [0.7, -0.4, 0.2]
    if kind == "two modes":
        X, eta = two_modes(n, p, rng)
    table = pd.DataFrame(X).add_prefix("x")
    if kind == "p > n":
        extra["max_size"] = 3
    if kind == "heredity":
        table["f"], eta = np.resize(["a", "b", "c"], n), eta + 0.4 * X[:, 0] * X[:, 4]
        extra = {"formula": "y ~ (x0 + x4 + x9 + f)**2 + x1 + x2 + x3", "always": ["x3"], "max_size": 8}
    draw = {
        "gaussian": lambda: eta + 0.7 * rng.standard_normal(n),
        "binomial": lambda: rng.binomial(1, 1 / (1 + np.exp(-1.5 * eta))),
        "poisson": lambda: rng.poisson(np.exp(0.5 + 0.6 * eta)),
        "gamma": lambda: rng.gamma(3, np.exp(0.6 * eta)),
        "negative_binomial": lambda: rng.poisson(rng.gamma(3, np.exp(0.6 * eta))),
    }
    return {"data": table.assign(y=draw[settings["family"]]()), **extra, **settings}


def comparisons(repeats: int, tolerance: float = 0.005) -> Iterator[pd.DataFrame]:
    """For each problem, by candidate term: the sampler's miss, its reported error, and whether it converged."""
    for seed, (_, kind, settings) in enumerate(itertools.product(range(repeats), KINDS, FAMILIES)):
        arguments = problem(kind, settings, seed)
        exact = bvs.select(**arguments, search="enumerate")
        sampled = bvs.select(**arguments, search=bvs.EMC(tolerance, max_seconds=60), seed=seed)
        found = {"miss": (sampled.inclusion - exact.inclusion).abs(), "error": sampled.inclusion_error}
        yield pd.DataFrame(found).query("error > 0").assign(kind=kind, converged=sampled.converged, problem=seed)
