"""Which model Gaia's positions of a star ask for."""

import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from fit.astrometry.posterior import SkyStar
from fit.astrometry.sampling import SkyDraws, draw, from_the_prior
from fit.astrometry.search import Solution, periodogram, with_orbit, without_orbit
from fit.astrometry.trials import SkyScan
from fit.model.key import ModelKey
from fit.sample.base import MIN_ESS
from fit.search.record import DETECTION_ODDS
from fit.stats.importance import Evidence
from fit.stats.mixture import log_sum_exp

_BOTH_ODDS = 0.1  # of an acceleration beside an orbit, which takes a third body
_NEARLY = 2.0  # in log odds: a rough evidence so near the threshold is measured again
_HINT_OF_ACCELERATION = 8.0  # in χ²
_FURTHER_SIGNAL = 12.0  # in ln L, beyond the logarithm of the number of cycles searched

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Choice:
    """The models of Gaia's star that were tried."""

    star: SkyStar
    solutions: Mapping[ModelKey, Solution]
    tempered: Mapping[ModelKey, SkyDraws]
    required: int  # the number of orbits that the user asks for at least
    further: float | None = None  # the period of a signal that the best orbit leaves

    def evidence(self, key: ModelKey) -> Evidence:
        """Of the model that `key` names. Each estimate runs low where it fails."""
        rough, tempered = self.solutions[key], self.tempered.get(key)
        return rough.evidence if tempered is None else max(tempered.evidence, rough.in_modes)

    def probabilities(self) -> dict[ModelKey, float]:
        logs = self._logs()
        return dict(zip(logs, np.exp(list(logs.values()) - log_sum_exp(np.array([*logs.values()]))), strict=True))

    def log_odds(self) -> float:
        """Of an orbit, against the models that have none."""
        logs = self._logs()
        none, one = (np.logaddexp.reduce([-np.inf, *(logs[key] for key in logs if key.planets == n)]) for n in (0, 1))
        return float(one - none)

    def best(self, planets: int) -> ModelKey:
        """Of those with so many `planets`. An acceleration needs the same odds as an orbit."""
        logs, single, accelerating = self._logs(), ModelKey(0, False), ModelKey(0, True)
        if planets or single not in logs:
            keys = [key for key in logs if key.planets == planets]
            return max(keys, key=lambda key: logs[key] - key.trend * math.log(DETECTION_ODDS))
        # An arc that is not secure as an orbit still shows that the path curves.
        curved = [log for key, log in logs.items() if key.trend or (key.planets and self.is_arc(key))]
        curves = np.logaddexp.reduce([-np.inf, *curved]) - logs[single] > math.log(DETECTION_ODDS)
        return accelerating if curves and logs.get(accelerating, -np.inf) > logs[single] else single

    @property
    def chosen(self) -> ModelKey:
        return self.best(int(self.log_odds() > math.log(DETECTION_ODDS)))

    def draws(self, rng: np.random.Generator) -> SkyDraws:
        """Of the chosen model, from `rng`."""
        return draw(self.solutions[self.chosen], rng, self.tempered.get(self.chosen))

    def is_arc(self, key: ModelKey) -> bool:
        """Whether the best orbit of the model `key` is longer than the data."""
        return bool(self.solutions[key].peaks.orbits.frequency[0, 0] * self.star.baseline < 1)

    def _logs(self) -> dict[ModelKey, float]:
        odds = _BOTH_ODDS if self.star.settings.trend == "auto" else 1.0
        keys = (key for key in sorted(self.solutions) if key.planets >= self.required)
        return {key: self.evidence(key).log_z + (key.planets and key.trend) * math.log(odds) for key in keys}


def choose_for_gaia(star: SkyStar, fewest: int, most: int, rng: np.random.Generator) -> Choice:
    """Among the models of `star` with from `fewest` to `most` orbits, each 0 or 1. `rng` makes every choice."""
    trends = {"auto": (False, True), "no": (False,), "yes": (True,)}[star.settings.trend]
    solutions = {ModelKey(0, trend): without_orbit(star, trend, rng) for trend in trends}
    if not most:
        return Choice(star, solutions, {}, fewest)
    rival = -np.inf if fewest else max(solution.evidence.log_z for solution in solutions.values())
    logger.info("seeking an orbit on the sky")
    further = None
    for trend in trends:  # an orbit beside an acceleration is sought only if the plain search leaves a hint of one
        found = solutions[ModelKey(1, trend)] = with_orbit(star, trend, rival, rng)
        if found.evidence.log_z < rival - _NEARLY and (trend or len(trends) == 1 or _is_straight(solutions)):
            break
        period = _further_period(found)
        further = period if found.evidence.log_z >= max(each.evidence.log_z for each in solutions.values()) else further
        if period is None and _acceleration_left(found) < _HINT_OF_ACCELERATION:
            break
    choice = Choice(star, solutions, {}, fewest, further)
    if choice.log_odds() > math.log(DETECTION_ODDS) - _NEARLY and (best := solutions[choice.best(1)]).diffuse:
        choice = replace(choice, tempered={best.posterior.key: from_the_prior(best.proposal(), MIN_ESS, rng)})
    return choice


def _is_straight(solutions: Mapping[ModelKey, Solution]) -> bool:
    """Whether a single star beats an acceleration, which could hide an orbit."""
    return solutions[ModelKey(0, False)].evidence.log_z > solutions[ModelKey(0, True)].evidence.log_z


def _further_period(found: Solution) -> float | None:
    star, posterior = found.posterior.star, found.posterior
    grid, gain = periodogram(star, SkyScan(star, posterior.scatter, posterior.key.trend, less=found.signal()[0]))
    clear = gain.max() > _FURTHER_SIGNAL + math.log1p(grid[-1] * star.baseline)
    return float(1 / grid[gain.argmax()]) if clear else None


def _acceleration_left(found: Solution) -> float:
    positions = found.posterior.star.positions(found.posterior.scatter, accelerated=True)
    residual = found.signal()[1]
    return float(np.sum((positions.projector[:, : len(residual)] @ residual) ** 2))
