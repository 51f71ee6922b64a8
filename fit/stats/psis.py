"""Pareto-smoothed importance sampling (Vehtari et al. 2024)."""

from dataclasses import dataclass

import numpy as np

from fit.stats.mixture import log_sum_exp

MAX_KHAT = 0.7  # above it, no practical number of draws makes the estimates reliable
_SHORTEST_TAIL = 5


@dataclass(frozen=True)
class SmoothedWeights:
    weights: np.ndarray  # summing to one
    khat: float  # the shape of their tail; infinite where too few draws carry weight to fit one
    ln_z: float  # the log of the mean ratio

    @property
    def ess(self) -> float:
        return float(1 / np.sum(self.weights**2))

    @property
    def ln_z_err(self) -> float:
        return float(np.sqrt(max(1 / self.ess - 1 / len(self.weights), 0.0)))


def resample(weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """The indices of `count` equally weighted draws among those with these `weights`, in an order from `rng`.

    Systematic resampling repeats the fewest.
    """
    edges = np.cumsum(weights)
    return rng.permutation(np.searchsorted(edges, (np.arange(1, count + 1) - rng.random()) / count * edges[-1]))


def smooth(log_ratios: np.ndarray) -> SmoothedWeights:
    """Weights from `log_ratios` (draw,) of target to proposal, the largest replaced by a fitted Pareto tail."""
    count, peak = len(log_ratios), log_ratios.max()
    if peak == -np.inf:
        return SmoothedWeights(np.full(count, 1 / count), np.inf, -np.inf)
    ratios = np.exp(log_ratios - peak)
    largest = np.argsort(ratios)[-int(np.ceil(min(count / 5, 3 * np.sqrt(count)))) - 1 :]
    threshold = max(ratios[largest[0]], 1e-200)
    tail = largest[ratios[largest] > threshold]
    khat = np.inf
    if len(tail) >= _SHORTEST_TAIL:
        khat, scale = _fit_pareto(ratios[tail] - threshold)
        survival = 1 - (np.arange(len(tail)) + 0.5) / len(tail)
        with np.errstate(over="ignore"):
            ratios[tail] = np.minimum(threshold + scale * np.expm1(-khat * np.log(survival)) / khat, 1.0)
    return SmoothedWeights(ratios / ratios.sum(), khat, float(peak + np.log(ratios.mean())))


def _fit_pareto(excess: np.ndarray) -> tuple[float, float]:
    """Shape and scale for sorted values, by Zhang & Stephens (2009), with the shape drawn weakly towards ½."""
    count = len(excess)
    nodes = 30 + int(np.sqrt(count))
    quartile = excess[int(count / 4 + 0.5) - 1]
    thetas = 1 / excess[-1] + (1 - np.sqrt(nodes / (np.arange(nodes) + 0.5))) / (3 * quartile)
    shapes = np.log1p(-np.outer(thetas, excess)).mean(axis=1)
    profile = count * (np.log(-thetas / shapes) - shapes - 1)
    theta = np.exp(profile - log_sum_exp(profile)) @ thetas
    shape = np.log1p(-theta * excess).mean()
    return float((count * shape + 5) / (count + 10)), float(-shape / theta)
