"""Gaussian enumeration. Each function gives the rows of one table, the header first."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from measure import PEERS, Rows, command, run_peer, seconds, select
from problems import PROBLEMS, Problem

import bvs


def peers() -> Rows:
    yield ["problem", "package", "models a second", "bvs is faster by", "largest gap in inclusion"]
    for name in ("gauss15", "gauss20", "gauss25"):
        table, models = PROBLEMS[name].table(), 2 ** PROBLEMS[name].columns
        search = partial(select, table, prior=bvs.GPrior())
        ours = seconds(search)
        yield [name, "bvs", f"{models / ours:,.0f}", "", ""]
        # BAS keeps every model, which at 25 terms would take tens of gigabytes.
        for package in PEERS if name != "gauss25" else ():
            if (run := run_peer(package, table, "gaussian")) is None:
                yield [name, package, "not installed", "", ""]
            else:
                gap = np.abs(run.inclusion - search().inclusion).max()
                speed = [f"{models / run.seconds:,.0f}", f"{run.seconds / ours:,.0f}x"]
                yield [name, f"{package} {run.version}", *speed, f"{gap:.0e}"]


def priors() -> Rows:
    yield ["prior", "one thread (s)", "relative to a fixed g", "speed-up on two threads"]
    table, fixed = PROBLEMS["gauss25"].table(), None
    default = bvs.PCEP(delta=bvs.ZellnerSiow())
    for prior in (bvs.GPrior(), bvs.BIC(), bvs.EmpiricalBayes(), default, bvs.HyperG(), bvs.Robust(), bvs.IMR()):
        one, two = (seconds(partial(select, table, prior=prior, threads=n), 15) for n in (1, 2))
        fixed = fixed or one
        yield [f"`{prior}`", f"{one:.3f}", f"{one / fixed:.2f}", f"{one / two:.2f}"]


def calls() -> Rows:
    yield ["call (default priors, one thread)", "milliseconds"]
    default = partial(bvs.select, "y ~ .", threads=1)
    crime, other = bvs.datasets.load_crime(), Problem(350, 22, 0.9).table(seed=1)
    factors = other.assign(
        **{f"x{j}": np.array(list("abcd"))[np.digitize(other[f"x{j}"], [-1, 0, 1])] for j in range(11)}
    )
    interactions = "y ~ (x0 + x1 + x2 + x3 + x4 + x5 + x6)**2"
    post, many = default(crime), crime.sample(1000, replace=True, random_state=0)
    diabetes = bvs.datasets.load_diabetes()
    logistic, women = bvs.select("type ~ .", diabetes, threads=1), diabetes.sample(1000, replace=True, random_state=0)
    cases = {
        "crime": partial(default, crime),
        "22 terms correlated at 0.9": partial(default, other),
        "the same, 11 of them factors of 4 levels": partial(default, factors),
        "7 terms and their 21 interactions": partial(bvs.select, interactions, other, threads=1),
        "gauss200 with `max_size=3`": partial(default, PROBLEMS["gauss200"].table(), max_size=3),
        "a million rows, 20 terms": partial(default, PROBLEMS["tall20"].table()),
        "crime, then `coefficients()`": lambda: default(crime).coefficients(),
        "`predict`, one row": partial(post.predict, crime.head(1)),
        "`predict`, 1,000 rows with intervals": partial(post.predict, many, interval=0.95),
        "`log_score`, 1,000 rows": partial(post.log_score, many),
        "diabetes (logistic)": partial(bvs.select, "type ~ .", diabetes, threads=1),
        "logistic `predict`, 1,000 rows": partial(logistic.predict, women),
        "logistic `predict`, 1,000 rows with intervals": partial(logistic.predict, women, interval=0.95),
        "logistic `log_score`, 1,000 rows": partial(logistic.log_score, women),
    }
    for name, call in cases.items():
        yield [name, f"{1e3 * seconds(call):,.1f}"]


def commands() -> Rows:
    yield ["`bvs select`, on all threads", "seconds", "peak MB"]
    crime = ["select", "crime", "--response", "y", "--prior", "pcep-published", "--model-prior", "uniform"]
    with tempfile.TemporaryDirectory() as folder:
        PROBLEMS["gauss30"].table().to_csv(path := Path(folder) / "gauss30.csv", index=False)
        diabetes = ["select", "diabetes", "--response", "type"]
        cases = {"crime, compiling": crime, "crime": crime, "gauss30": ["select", str(path), "--response", "y"]}
        cases |= {"diabetes (logistic), compiling": diabetes, "diabetes": diabetes}
        for p in (16, 21):
            Problem(500, p, family="binomial").table().to_csv(path := Path(folder) / f"logit{p}.csv", index=False)
            cases[f"logit{p}, enumerated"] = ["select", str(path), "--response", "y", "--search", "enumerate"]
        for name, arguments in cases.items():
            wall, peak = command(arguments, NUMBA_CACHE_DIR=folder)
            yield [name, f"{wall:.2f}", f"{peak:.0f}"]
