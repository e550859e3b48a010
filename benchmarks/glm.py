"""GLM enumeration. Each function gives the rows of one table, the header first."""

from functools import partial
from unittest import mock

import numpy as np
from measure import Rows, run_peer, seconds, select
from problems import PROBLEMS, Problem

import bvs
from bvs.evidence.glm import evidence


def peers() -> Rows:
    yield ["problem", "package", "models a second", "bvs with BIC is faster by", "with its default", "gap in inclusion"]
    for name in ("logit15", "poisson15"):
        table, family, models = PROBLEMS[name].table(), PROBLEMS[name].family, 2**15
        searches = [partial(select, table, family=family, prior=prior) for prior in (bvs.BIC(), None)]
        ours = [seconds(search) for search in searches]
        for label, time in zip(("bvs, BIC", "bvs, default"), ours, strict=True):
            yield [name, label, f"{models / time:,.0f}", "", "", ""]
        for package in ("BAS", "mombf"):
            if (run := run_peer(package, table, family)) is None:
                yield [name, package, "not installed", "", "", ""]
            else:
                gap = np.abs(run.inclusion - searches[0]().inclusion).max()
                ratios = [f"{run.seconds / time:.1f}x" for time in ours]
                yield [name, f"{package} {run.version}", f"{models / run.seconds:,.0f}", *ratios, f"{gap:.0e}"]


def priors() -> Rows:
    choices = [bvs.BIC(), bvs.GPrior(), bvs.HyperG(), bvs.ZellnerSiow(), bvs.EmpiricalBayes(), bvs.Normal(), bvs.IMR()]
    yield ["family", *(type(prior).__name__ for prior in choices)]
    binary, counts = PROBLEMS["logit15"].table(), PROBLEMS["poisson15"].table()
    spread = np.random.default_rng(0).gamma(3, 1 / 3, len(counts))
    cases = {
        **{link: (binary, {"link": link}) for link in ("logit", "probit", "cloglog")},
        "poisson": (counts, {"family": "poisson"}),
        "gamma": (counts.assign(y=(1 + counts["y"]) * spread), {"family": "gamma"}),
        "negative binomial": (counts.assign(y=np.round(3 * counts["y"] * spread)), {"family": "negative_binomial"}),
    }
    for name, (table, settings) in cases.items():
        yield [name, *(f"{seconds(partial(select, table, prior=prior, **settings), 3):.2f}" for prior in choices)]


def rows() -> Rows:
    sizes = (1_000, 10_000, 100_000)
    yield ["prior", *(f"{n:,} rows" for n in sizes)]
    for prior in (bvs.BIC(), bvs.GPrior(), bvs.IMR()):
        times = [seconds(partial(select, Problem(n, 10, family="binomial").table(), prior=prior), 1) / n for n in sizes]
        yield [f"`{prior}`", *(f"{1e6 * time:.0f}" for time in times)]


def imr_constants() -> Rows:
    yield ["prior", "time, relative to the g-prior", "largest gap in inclusion"]
    table = PROBLEMS["logit12"].table()
    unit = seconds(partial(select, table))
    for prior in (bvs.IMR(), bvs.IMR.published()):
        search = partial(select, table, prior=prior)
        with (
            mock.patch.object(evidence.GLMEvidence, "mixture_size", 2**12),
            mock.patch.object(evidence, "_THOROUGH", [2**12]),
        ):
            in_full = search().inclusion
        yield [f"`{prior}`", f"{seconds(search) / unit:.1f}", f"{np.abs(search().inclusion - in_full).max():.4f}"]
