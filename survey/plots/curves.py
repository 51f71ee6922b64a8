"""A fit's leading period mode as the figures show it: all instruments on one zero point."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from fit import InputError, Observations, StarFit, StarModel

Draws = dict[str, np.ndarray]  # each with draws on the first axis

_DRAWS = 256


def flat_draws(fit: StarFit) -> Draws:
    if not fit.draws:
        raise InputError(f"{fit.name} has no draws to plot: {fit.summary.get('message')}")
    count = fit.draws["mode"].size
    return {name: values.reshape(count, *values.shape[2:]) for name, values in fit.draws.items()}


def leading_draws(fit: StarFit) -> Draws:
    """Those of the most probable period mode. A median across modes would describe no orbit at all."""
    draws = flat_draws(fit)
    return select(draws, draws["mode"] == 0)


def select(draws: Draws, which: np.ndarray) -> Draws:
    return {name: values[which] for name, values in draws.items()}


def thinned(draws: Draws, most: int) -> Draws:
    count = len(draws["mode"])
    return select(draws, np.linspace(0, count - 1, min(count, most)).astype(int))


def listed_outliers(fit: StarFit, data: Observations) -> np.ndarray:
    listed = np.zeros(len(data), dtype=bool)
    for row in fit.tables.get("outliers", []):
        listed |= (data.time == row["time"]) & (data.rv == row["rv"])
    return listed


def with_jitter(data: Observations, draws: Draws, component: np.ndarray) -> np.ndarray:
    """Each velocity's error, with the median jitter of its instrument and its `component`."""
    names = ("jitter", "secondary_jitter")[: 1 + data.double_lined]
    jitters = [np.median(draws[name], axis=0)[data.instrument_index] for name in names]
    return np.hypot(data.error, np.choose(component - 1, jitters))


class LeadingMode:
    """`velocity` is the data less offsets and activity terms, which `curves` describe.

    `component` is the star of a double-lined binary that each velocity belongs to, which is not always as it was filed.
    """

    def __init__(self, fit: StarFit, most_draws: int = _DRAWS) -> None:
        if fit.eclipsing:
            raise InputError(f"{fit.name} is an eclipsing binary: draw it with light_fold and velocity_fold")
        if fit.astrometric and not fit.summary["n_obs"]:
            raise InputError(f"{fit.name} has no velocities: draw it with sky_orbit and positions")
        draws, self.model = leading_draws(fit), StarModel.from_fit(fit)
        self.data: Observations = self.model.observations
        self.planets = int(fit.summary["n_planets"] or 0)
        self.is_hypothetical = self.model.planets > self.planets
        self.draws = thinned(draws, most_draws)

        time, index = self.data.time, self.data.instrument_index
        self.stars, self.component = (1, 2)[: 1 + self.data.double_lined], self.model.components()
        self.scatter = with_jitter(self.data, draws, self.component)
        self.is_outlier = listed_outliers(fit, self.data)
        self._weights = np.where(self.is_outlier, 1e-9, 1.0) / self.scatter**2

        # Whatever the curves cannot show at other times, such as an activity term, is taken out of the data.
        shown = self.at_data(partial(self.model.velocity, time, self.draws, None)) + self.draws["offset"][:, index]
        corrected = np.median(self.model.residuals(self.draws) + shown, axis=0)
        self._offsets = np.median(draws["offset"], axis=0)
        if self.is_hypothetical:  # these offsets go with a companion that was not detected
            rest = corrected - np.median(self.curves(time), axis=0)
            self._offsets = np.bincount(index, self._weights * rest) / np.bincount(index, self._weights)
        self.velocity = corrected - self._offsets[index]
        self.residual = self.velocity - np.median(self.at_data(partial(self.curves, time, ())), axis=0)

    def at_data(self, curves: Callable[[int], Any]) -> np.ndarray:
        """(draw, epoch): for each velocity, the `curves` of its own star."""
        return np.choose(self.component - 1, [np.asarray(curves(star)) for star in self.stars])

    def planet(self, planet: int, time: np.ndarray, star: int = 1) -> np.ndarray:
        """(draw, time): one planet's curves, counting from 0."""
        return np.asarray(self.model.velocity(time, self.draws, [planet + 1], star))

    def curves(self, time: np.ndarray, without: tuple[int, ...] = (), star: int = 1) -> np.ndarray:
        """(draw, time): the planets but those `without`, the other signals and any correlated noise."""
        if self.is_hypothetical:
            return np.asarray(self.model.velocity(time, self.draws | {"k": 0 * self.draws["k"]}))
        return self.orbits(self.draws, time, without, star) + self.correlated_noise(time)

    def orbits(self, draws: Draws, time: np.ndarray, without: tuple[int, ...] = (), star: int = 1) -> np.ndarray:
        """(draw, time) for any draws of the fit, on the zero point of `velocity`."""
        k = draws["k"] * ~np.isin(np.arange(self.model.planets), without)
        return self.zero(draws, star)[:, None] + np.asarray(self.model.velocity(time, draws | {"k": k}, component=star))

    def zero(self, draws: Draws, star: int = 1) -> np.ndarray:
        """(draw,): what puts the signals of any draws of the fit on the zero point of `velocity`."""
        # A long orbit trades against the offsets, so a curve follows the data only with its own offsets.
        shares = np.bincount(self.data.instrument_index, self._weights) / self._weights.sum()
        zero = (draws["offset"] - self._offsets) @ shares
        if star == 2:
            zero += draws["secondary_offset"] - np.median(self.draws["secondary_offset"])
        return zero

    def correlated_noise(self, time: np.ndarray) -> np.ndarray:
        """(draw, time), at the median hyperparameters, for one factorisation. Right at each time, not jointly."""
        medians = {name: np.median(self.draws[name], axis=0) for name in self.model.noise_parameters}
        mean, sd = self.model.correlated_noise(time, self.draws | medians)
        deviates = np.random.default_rng(0).standard_normal(len(mean))
        return mean + (deviates - np.median(deviates))[:, None] * sd
