"""The evidence by importance sampling from a mixture, which it also improves."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fit.runtime.target import Target
from fit.stats.mixture import Mixture, log_sum_exp


class Evidence(NamedTuple):
    log_z: float
    error: float


NO_EVIDENCE = Evidence(-np.inf, 0.0)


def weigh(target: Target, mixture: Mixture, rng: np.random.Generator, count: int) -> tuple[Evidence, Mixture]:
    """The evidence of `target` from `count` ≥ 8 draws of `mixture` by `rng`, and the mixture refitted to them."""
    points = mixture.sample(rng, count)
    log_weights = target.log_density(points) - mixture.log_density(points)
    total = float(log_sum_exp(log_weights))
    if not np.isfinite(total):
        return Evidence(-np.inf, np.inf), mixture
    weights = np.exp(log_weights - total)
    # The usual error misses a heavy tail of weights, of which the largest one drawn is a measure.
    error = np.sqrt(max(weights @ weights - 1 / count, 0.0) + 4 * weights.max() ** 2)
    evidence = Evidence(total - np.log(count), float(error))
    # A few wild weights would collapse a component onto them.
    capped = np.minimum(weights, np.partition(weights, -8)[-8] + 1e-300)
    return evidence, mixture.refit(points, capped, capped.sum() ** 2 / max(capped @ capped, 1e-300))


def combine(first: Evidence, second: Evidence) -> Evidence:
    """The evidence of two separate regions together, from the independent estimates `first` and `second`."""
    total = log_sum([first.log_z, second.log_z])
    errors = [math.exp(part.log_z - total) * part.error for part in (first, second) if math.isfinite(part.log_z)]
    return Evidence(total, math.hypot(*errors))


def log_sum(logs: Sequence[float]) -> float:
    """Of the numbers that have these `logs`. A search asks so often that NumPy's overhead would show."""
    peak = max(logs, default=-math.inf)
    return float(peak + math.log(sum(math.exp(each - peak) for each in logs)) if math.isfinite(peak) else peak)
