"""Choosing among the periods that the search could not tell apart."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from fit.eclipse.solving import Solution

_ALIKE = 25.0  # in χ²: two eclipses that differ by less may be one


class Rival(NamedTuple):
    period: float
    weight: float


def choose(solutions: Sequence[Solution]) -> tuple[Solution, list[Rival]]:
    """The likeliest of the `solutions`, and the periods of the others."""
    used = [np.all([own.bands[n].used for own in solutions], axis=0) for n in range(len(solutions[0].bands))]
    weights = softmax([own.log_evidence(used) for own in solutions]) if len(solutions) > 1 else np.ones(1)
    best = solutions[weights.argmax()]
    periods = [float(own.best.period[0]) for own in solutions]
    rivals = [
        Rival(*pair)
        for pair, own in zip(zip(periods, weights.tolist(), strict=True), solutions, strict=True)
        if own is not best
    ]
    if best.posterior.motion is None and best.request.orbit.period is None and _may_be_one_eclipse(best):
        # An eccentric orbit of half the period, with one eclipse only, is a model that was not fitted.
        half = float(best.best.period[0]) / 2
        weight = sum(rival.weight for rival in rivals if abs(rival.period / half - 1) < 1e-3)
        rivals = [rival for rival in rivals if abs(rival.period / half - 1) >= 1e-3]
        rivals += [Rival(half, max(weight, 0.1))] * (half >= best.request.period_range()[0])
    return best, rivals


def _may_be_one_eclipse(solution: Solution) -> bool:
    """Whether the data do as well with a curve that repeats after half a turn."""
    loss = 0.0
    for band, spline in zip(solution.bands, solution.curve.splines, strict=True):
        assert band.change is not None
        reference, reduced = band.comparison.reference, band.reduced()
        phase = band.comparison.nodes + (reference.t0 - solution.curve.t0) / reference.period
        evened = band.change + np.r_[(spline.at(phase + 0.5) - spline.at(phase)) / 2, 0]
        loss += 2 * float(reduced.log_likelihood(band.change) - reduced.log_likelihood(evened))
    return loss < _ALIKE
