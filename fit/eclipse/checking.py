"""The exact check, on a budget: the exact model against every point, for a sample of the draws."""

import logging
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from emulate.eclipse import ROCHE
from fit.eclipse.curve import Curve
from fit.eclipse.solving import Solution
from fit.stats.psis import resample
from fit.summary.exact_check import LikelihoodCheck

SAMPLE, CORRECTION = 64, 1024  # draws that are checked; and that are weighed if the check fails
_AT_ONCE = 128

logger = logging.getLogger(__name__)


class Checked(NamedTuple):
    draws: np.ndarray  # (chain, draw): places among those given
    delta: np.ndarray  # for each of those given: ln L as sampled less the exact one, about its mean; or NaN
    check: LikelihoodCheck
    worth: float | None  # if the draws were weighed and resampled, their effective number


def checked(solution: Solution, x: np.ndarray, chains: int, correct: bool | None, rng: np.random.Generator) -> Checked:
    """The draws `x` (row, draw) of so many `chains` on `solution`.

    They are resampled by `rng` if told to `correct` them or, if that is None, where the error would show.
    """
    places, delta = np.arange(x.shape[1]), np.full(x.shape[1], np.nan)

    def measured(count: int) -> tuple[np.ndarray, LikelihoodCheck]:
        chosen = np.unique(np.linspace(0, len(places) - 1, count).astype(int))
        delta[chosen] = _errors(solution, x[:, chosen])
        delta[chosen] -= delta[chosen].mean()  # a constant changes no posterior
        return chosen, LikelihoodCheck.of(delta[chosen])

    if not correct:
        _, check = measured(SAMPLE)
        if correct is not None or check.efficient:
            return Checked(places.reshape(chains, -1), delta, check, None)
    chosen, check = measured(CORRECTION)
    if not check.efficiency:
        return Checked(places.reshape(chains, -1), delta, check, 0.0)
    drawn = np.sort(chosen[resample(softmax(-delta[chosen]), len(chosen) // chains * chains, rng)])
    return Checked(drawn.reshape(chains, -1), delta, check, check.efficiency * len(chosen))


def _errors(solution: Solution, x: np.ndarray) -> np.ndarray:
    posterior, errors = solution.posterior, []
    for start in range(0, x.shape[1], _AT_ONCE):
        logger.info("checking against the exact model: draw %d of %d", start, x.shape[1])
        own = x[:, start : start + _AT_ONCE]
        curves = Curve.each_of(posterior.optics, posterior.optics.stars(own)[1], ROCHE)
        exact = (band.comparison.of_curves(curves).allowing(band.patterns.loading()) for band in solution.bands)
        errors.append(posterior.light.constant + posterior.parts(own)[0] - sum(band.log_likelihood() for band in exact))
    return np.concatenate(errors)
