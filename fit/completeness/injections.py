"""Injected planets, and the rule by which a reported orbit counts as one of them. This loads without JAX."""

import math

import numpy as np
from numpy.typing import ArrayLike

from fit.result import StarFit

# One row for each injection. `searched` is the full search's verdict, or UNSEARCHED.
INJECTION = np.dtype(
    [(name, float) for name in ("period", "k", "e", "omega", "tp", "k_scale", "log_odds")]
    + [("shortcut", np.int8), ("searched", np.int8)]
)
UNSEARCHED = -1  # in either column of verdicts; the others are 0 and 1
WEAKEST, STRONGEST = 0.2, 20.0  # K over `k_scale`, which is roughly the star's threshold at that period
TOP = 10.0  # the injections stronger than this also stand for all planets beyond STRONGEST

_CYCLES, _PERIOD_FACTOR, _K_FACTOR = 0.5, 1.25, 2.0


def is_same_period(period: ArrayLike, other: ArrayLike, baseline: float) -> np.ndarray:
    """Whether `period` and the `other` drift apart by under half a cycle in the `baseline`, and are within 25%."""
    ratio = np.divide(period, other)
    return (np.abs(1 - ratio) * baseline < _CYCLES * np.asarray(period)) & _within(ratio, _PERIOD_FACTOR)


def is_same_signal(
    period: ArrayLike, k: ArrayLike, other_period: ArrayLike, other_k: ArrayLike, baseline: float
) -> np.ndarray:
    """Whether `period` is the `other_period` over this `baseline`, and `k` within a factor of two of the `other_k`."""
    return is_same_period(period, other_period, baseline) & _within(np.divide(k, other_k), _K_FACTOR)


def _within(ratio: np.ndarray, factor: float) -> np.ndarray:
    return (ratio < factor) & (ratio > 1 / factor)


def is_reported(period: float, k: float, after: StarFit, before: StarFit) -> bool:
    """Whether the fit `after` the injection of this `period` and `k` has it among its planets.

    A planet that is more like one of those from `before` is that one.
    """
    baseline = float(before.summary["baseline"] or 0)
    for found, amplitude in _planets(after):
        rivals = [old for own, old in _planets(before) if is_same_period(found, own, baseline)]
        nearest = min([k, *rivals], key=lambda each: abs(math.log(each / amplitude)))
        if nearest == k and is_same_signal(found, amplitude, period, k, baseline):
            return True
    return False


def _planets(fit: StarFit) -> list[tuple[float, float]]:
    return [(float(row["period"] or 0), float(row["k"] or 1e-300)) for row in fit.tables.get("planets", [])]


def recovered(injections: np.ndarray) -> np.ndarray:
    """Of each of the `injections`: by the full search where that was run, and otherwise by the shortcut."""
    return np.where(injections["searched"] == UNSEARCHED, injections["shortcut"], injections["searched"]) == 1
