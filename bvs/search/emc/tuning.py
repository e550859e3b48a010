"""What warm-up learns besides the deck: the ladder of temperatures, and the modes."""

from statistics import NormalDist

import numpy as np

from bvs._types import FloatArray
from bvs.search.emc.estimates import Records

Modes = dict[frozenset[int], float]  # with their log posteriors

_EXCHANGE_RATE = 0.35
_WIDEST_GAP = 1.0  # in log beta
_MOST_MODES = 10
_DEEPEST_MODE = 20.0


def _distance(rate: float) -> float:
    """Between two rungs that exchange at this rate. It adds along the ladder if log Bayes factors are normal."""
    return -NormalDist().inv_cdf(min(max(rate, 0.005), 0.98) / 2)


def respaced(betas: FloatArray, rates: FloatArray) -> FloatArray:
    """A ladder whose rungs would all exchange at the same, moderate rate."""
    if len(betas) == 1:
        return betas
    distance, depth = np.cumsum([0, *map(_distance, rates)]), -np.log(betas)
    wanted = _distance(_EXCHANGE_RATE) * np.arange(len(betas))
    new = np.interp(wanted, distance, depth) + (wanted - distance[-1]).clip(0) * depth[-1] / distance[-1]
    return np.exp(-np.cumsum([0, *np.diff(new).clip(0.02, _WIDEST_GAP)]))


def updated_modes(known: Modes, records: Records, log_posterior: FloatArray) -> Modes:
    """The best models, old and new, that are at least three flips from any better one."""
    _, first = np.unique(records.key, return_index=True)
    bests = [np.where(records.population == i, log_posterior, -np.inf).argmax() for i in np.unique(records.population)]
    rows = [*first[np.argsort(-log_posterior[first])[:200]], *bests]
    found = known | {frozenset(records.models[row].tolist()) - {-1}: float(log_posterior[row]) for row in rows}
    modes: Modes = {}
    ranked = sorted(found, key=lambda model: (-found[model], sorted(model)))
    for i, model in enumerate(ranked):
        is_high = len(modes) < _MOST_MODES and found[model] > found[ranked[0]] - _DEEPEST_MODE
        if is_high and all(len(model ^ better) > 2 for better in ranked[:i]):
            modes[model] = found[model]
    return modes
