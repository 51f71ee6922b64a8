"""Activity indicators as regressors, and as witnesses against a planet."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fit.spec.nights import means_by
from fit.spec.observations import Observations

_WILD_SHARE = 0.03  # the most values that may be wild on each side
_SEASON = 120.0  # days: the width of the Gaussian that leaves a magnetic cycle and removes rotation
_FOLLOWED_POWER = 0.25
_FOLLOWED_CHANCE = 1e-6  # under white noise, which indicators do not have
_ROTATION_WIDTH = 0.04
# How much rarer than elsewhere a real planet is among signals at these periods.
_AT_ROTATION, _FOLLOWED = 1e-2, 1e-4


class ActivityTerm(NamedTuple):
    """A regressor made from one indicator. Its `form` is "given", "clipped" of wild values, or their "slow" part."""

    indicator: str
    form: str = "given"

    @property
    def label(self) -> str:
        return f"{self.indicator} (slow)" if self.form == "slow" else self.indicator


def activity_basis(observations: Observations, terms: Sequence[ActivityTerm]) -> np.ndarray:
    """(epoch, term): these `terms` of `observations`, standardised, and zero where not measured."""
    columns = [np.zeros((len(observations), 0))]
    for term in terms:
        alone = observations.with_activity([term.indicator])
        if term.form != "given":
            values = clipped(alone.activity[term.indicator], alone.instrument_index)
            alone.activity = {term.indicator: slow_part(alone, values) if term.form == "slow" else values}
        columns.append(alone.standardised_activity())
    return np.hstack(columns)


def clipped(values: np.ndarray, instrument: np.ndarray) -> np.ndarray:
    """`values` about the median of each one's `instrument`, with the wild ones drawn in. NaN stays NaN."""
    result = np.full(len(values), np.nan)
    for rows in (~np.isnan(values) & (instrument == j) for j in np.unique(instrument)):
        if rows.any():
            centred = values[rows] - np.median(values[rows])
            # By the bulk's range and not its width, since spots make an indicator spiky.
            low, high = np.sort(centred)[[(cut := math.ceil(_WILD_SHARE * max(len(centred) - 4, 0))), -1 - cut]]
            reach = high - low or math.inf
            result[rows] = np.clip(centred, low - reach, high + reach)
    return result


def slow_part(observations: Observations, values: np.ndarray) -> np.ndarray:
    """The running mean of `values` over each instrument's seasons, at all of its epochs among `observations`."""
    result = np.full(len(values), np.nan)
    for own in (observations.instrument_index == j for j in range(len(observations.instruments))):
        if (known := own & ~np.isnan(values)).any():
            # By the week, so that a night of many exposures does not outweigh a season.
            week = np.unique(observations.time[known] // 7, return_inverse=True)[1]
            lags = (observations.time[own, None] - means_by(week, observations.time[known])) / _SEASON
            weights = np.exp(-0.5 * (lags**2 - (lags**2).min(axis=1, keepdims=True)))
            result[own] = weights @ means_by(week, values[known]) / weights.sum(axis=1)
    return result


class Series(NamedTuple):
    """One indicator's nightly means."""

    name: str
    time: np.ndarray
    values: np.ndarray
    steady: np.ndarray  # (night, column): an orthonormal basis for each instrument's zero point, and for a drift

    def follows(self, frequency: ArrayLike) -> np.ndarray:
        """Whether a sine of each `frequency` is a large and secure part of how it varies."""
        phase = 2 * np.pi * np.multiply.outer(frequency, self.time)
        values, cos, sin = (
            row - row @ self.steady @ self.steady.T for row in (self.values, np.cos(phase), np.sin(phase))
        )
        # The ridge stops a period far beyond the data from standing for any slow change.
        cc, ss = (np.vecdot(wave, wave) + 0.02 * len(values) for wave in (cos, sin))
        cs, by_cos, by_sin = np.vecdot(cos, sin), cos @ values, sin @ values
        power = (ss * by_cos**2 - 2 * cs * by_cos * by_sin + cc * by_sin**2) / (cc * ss - cs**2) / (values @ values)
        chance = (1 - power) ** ((len(values) - self.steady.shape[1] - 2) / 2)
        return (power > _FOLLOWED_POWER) & (chance < _FOLLOWED_CHANCE)


class Rotation(NamedTuple):
    indicator: str
    period: float


class Suspicion(NamedTuple):
    reason: str
    log_odds: float


@dataclass(frozen=True)
class Witnesses:
    """What a star's indicators say of its periods."""

    series: tuple[Series, ...] = ()
    rotation: Rotation | None = None

    def suspicion(self, frequency: float) -> Suspicion | None:
        """Why a signal of this `frequency` is probably activity, if it is."""
        if name := next((each.name for each in self.series if each.follows(frequency)), None):
            return Suspicion(f"{name} varies with the same period", math.log(_FOLLOWED))
        return self._at_rotation(frequency)

    def _at_rotation(self, frequency: float) -> Suspicion | None:
        if self.rotation is None:
            return None
        name, period = self.rotation
        for harmonic, words in enumerate(("the", "half the", "a third of the", "a quarter of the"), 1):
            if abs(frequency * period / harmonic - 1) < _ROTATION_WIDTH / math.sqrt(harmonic):
                return Suspicion(f"it is {words} rotation period of {period:.3g} d in {name}", math.log(_AT_ROTATION))
        return None

    def log_odds(self, frequencies: np.ndarray) -> np.ndarray:
        """(lane,): what that takes from the prior of planets with these `frequencies` (planet, lane)."""
        if not self.series:
            return np.zeros(frequencies.shape[1])
        followed = np.any([each.follows(frequencies.ravel()) for each in self.series], axis=0)
        turning = [own.log_odds if (own := self._at_rotation(each)) else 0.0 for each in frequencies.ravel().tolist()]
        return np.where(followed, math.log(_FOLLOWED), turning).reshape(frequencies.shape).sum(axis=0)
