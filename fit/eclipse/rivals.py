"""Choosing among the periods that the search could not tell apart."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from fit.eclipse.solving import Solution

_ALIKE = 25.0  # in χ²: two eclipses that differ by less may be one
_ROUGH, _DOUBT = 20.0, 0.1  # a lead in ln Z that does not settle it, and the weight that the other then keeps


class Rival(NamedTuple):
    period: float
    weight: float


def choose(solutions: Sequence[Solution]) -> tuple[Solution, list[Rival]]:
    """The likeliest of the `solutions`, and the other periods that may be right."""
    used = [np.all([own.bands[n].used for own in solutions], axis=0) for n in range(len(solutions[0].bands))]
    evidences = np.array([own.log_evidence(used) for own in solutions] if len(solutions) > 1 else [0.0])
    periods, first = [float(own.best.period[0]) for own in solutions], int(evidences.argmax())
    weights, best = dict(zip(periods, softmax(evidences).tolist(), strict=True)), solutions[first]
    # Laplace's method is too rough to tell equal twins from one star's eclipse at half their period.
    if best.posterior.motion is None and not best.request.known_period():
        for own, period, evidence in zip(solutions, periods, evidences, strict=True):
            if evidence > evidences[first] - _ROUGH and _may_be_one_eclipse(own):
                half = next((other for other in periods if abs(2 * other / period - 1) < 1e-3), period / 2)
                if periods[first] in (period, half) and half >= best.request.period_range()[0]:
                    weights |= {each: max(weights.get(each, 0.0), _DOUBT) for each in (period, half)}
    total = sum(weights.values())
    return best, [Rival(period, weight / total) for period, weight in weights.items() if period != periods[first]]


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
