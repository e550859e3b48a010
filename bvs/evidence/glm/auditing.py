"""The audit of a weighted set of models: a glance at each, and a thorough look at those that carry the mass."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bvs._numeric.threads import Progress, in_threads
from bvs._numeric.weights import normalized
from bvs._types import BoolArray, FloatArray, IntArray, ModelArray
from bvs.evidence.audit import mean_by_size
from bvs.evidence.glm.importance import Proposal, Weighed, first_proposal, refine, weigh
from bvs.evidence.glm.imr_constant import log_constant_errors
from bvs.evidence.glm.listed import Approximations, approximate
from bvs.evidence.glm.problem import Problem
from bvs.evidence.glm.state import LOG_EVIDENCE
from bvs.evidence.interface import column_counts

_GLANCE = 16
_POINTS_IN_ALL = 8192
_LEAST_POINTS, _MOST_POINTS = 128, 8192
# If the true and approximate log posteriors differ by less than this over a glance, more would add nothing.
_NEGLIGIBLE_GAP = 0.02
# Only a model of this weight is worth adapting its proposal for.
_WORTH_REFINING = 0.02


class Findings(NamedTuple):
    """For some models with the same number of columns. Coefficients are by slot, as in `Fits`."""

    which: IntArray
    coefficient: IntArray  # each slot's position among the problem's coefficients
    log_evidence: FloatArray  # Laplace's
    correction: FloatArray
    error: FloatArray
    moments: FloatArray  # the approximate means and variances, then the true ones
    draws: FloatArray
    t: FloatArray
    share: FloatArray  # of each draw in its model


def _findings(which: IntArray, fitted: Approximations, weighed: Weighed) -> Findings:
    draws, share = weighed.points @ fitted.recipe, normalized(weighed.log_true)

    def moments(weight: FloatArray) -> tuple[FloatArray, FloatArray]:
        mean = weight[:, None] @ draws
        return mean[:, 0], (weight[:, None] @ np.square(draws - mean))[:, 0]

    (mean, variance), (control_mean, control_variance) = moments(share), moments(normalized(weighed.log_approximate))
    controlled = weighed.controlled[:, None]
    mean = np.where(controlled, mean + (fitted.mean - control_mean), mean)
    variance = np.where(controlled, variance * fitted.variance / control_variance.clip(1e-300), variance)
    coefficient = fitted.column.astype(np.int64) + 1
    coefficient[:, 0] = 0
    all_moments = np.stack([fitted.mean, fitted.variance, mean, variance], axis=1)
    evidence = fitted.totals[:, LOG_EVIDENCE]
    return Findings(
        which,
        coefficient,
        evidence,
        weighed.correction,
        weighed.error,
        all_moments,
        draws,
        weighed.points[..., 0],
        share,
    )


@dataclass(frozen=True)
class Survey:
    """The findings for every model. `correction` includes that of IMR's constant."""

    findings: list[Findings]
    log_evidence: FloatArray
    correction: FloatArray
    error: FloatArray

    def corrected(self, weight: FloatArray) -> FloatArray:
        return normalized(np.log(weight.clip(1e-300)) + self.correction)

    def moments(self, weight: FloatArray, count: int, true: bool) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Each of `count` coefficients' inclusion, and its mean and variance given inclusion."""
        index = np.concatenate([found.coefficient.ravel() for found in self.findings])
        share = np.concatenate([np.repeat(weight[f.which], f.coefficient.shape[1]) for f in self.findings])
        means, variances = (np.concatenate([f.moments[:, 2 * true + i].ravel() for f in self.findings]) for i in (0, 1))
        inclusion = np.bincount(index, share, count)
        share = share / inclusion[index].clip(1e-300)
        mean = np.bincount(index, share * means, count)
        return inclusion, mean, np.bincount(index, share * (variances + np.square(means - mean[index])), count)


def survey(
    problem: Problem,
    models: ModelArray,
    weight: FloatArray,
    thorough: BoolArray,
    truly: bool,
    threads: int | None,
    show: bool | None,
) -> Survey:
    """Sample each model's posterior: the true one if `truly`, else its approximation. No model may be aliased."""
    columns = column_counts(models, problem.widths)
    points = 2 ** np.ceil(np.log2((weight * _POINTS_IN_ALL).clip(_LEAST_POINTS, _MOST_POINTS))).astype(int)
    if len(models) <= 16:
        points = points.clip(1024)
    constant_errors = np.zeros(len(models))

    def look(k: int) -> list[Findings]:
        group = np.flatnonzero(columns == k)
        state = problem.new_state(1, k)
        fitted = approximate(state, models[group], k)
        proposal = first_proposal(state, fitted)
        df = 10 + 3 * proposal.centre.shape[1]
        glance = weigh(state, fitted, proposal, _GLANCE, df, np.full(len(group), truly))
        differs = truly & (
            ~glance.controlled | (np.abs(glance.log_true - glance.log_approximate).max(axis=1) > _NEGLIGIBLE_GAP)
        )
        light = ~thorough[group]
        found = (
            [_findings(group[light], fitted.take(light), Weighed(*(part[light] for part in glance)))]
            if light.any()
            else []
        )
        for count in np.unique(points[group[~light]]).tolist():
            some = np.flatnonzero(~light & (points[group] == count))
            own, own_proposal = fitted.take(some), Proposal(*(part[some] for part in proposal))
            weighed = weigh(state, own, own_proposal, count, df, differs[some])
            careful = differs[some] & ((weight[group[some]] >= _WORTH_REFINING) | (len(models) <= 16))
            if not careful.all():
                found.append(
                    _findings(group[some[~careful]], own.take(~careful), Weighed(*(p[~careful] for p in weighed)))
                )
            for i in np.flatnonzero(careful)[:, None]:
                better = refine(
                    state, own.take(i), Proposal(*(p[i] for p in own_proposal)), Weighed(*(p[i] for p in weighed))
                )
                found.append(_findings(group[some[i]], own.take(i), better))
                progress.advance(0)
            if problem.settings.informed:
                constant_errors[group[some]] = log_constant_errors(state, own)
        progress.advance(len(group))
        return found

    with Progress(len(models), "models audited", show) as progress:
        findings = [
            found for group in in_threads(look, np.unique(columns).tolist(), threads, progress) for found in group
        ]
    order = np.argsort(np.concatenate([found.which for found in findings]))
    log_evidence, correction, error = (
        np.concatenate([getattr(found, part) for found in findings])[order]
        for part in ("log_evidence", "correction", "error")
    )
    pooled = mean_by_size(columns[thorough], -constant_errors[thorough], np.ones(thorough.sum()), columns)
    return Survey(
        findings, log_evidence, correction * truly + np.where(thorough, -constant_errors, pooled), error * truly
    )
