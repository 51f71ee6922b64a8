"""A fit's leading period mode as the figures show it: all instruments on one zero point."""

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


class LeadingMode:
    """`velocity` is the data less offsets and activity terms, which `curves` describe."""

    def __init__(self, fit: StarFit) -> None:
        draws, self.model = leading_draws(fit), StarModel.from_fit(fit)
        self.data: Observations = self.model.observations
        self.planets = int(fit.summary["n_planets"] or 0)
        self.is_hypothetical = self.model.planets > self.planets
        self.draws = thinned(draws, _DRAWS)

        time, index = self.data.time, self.data.instrument_index
        self.scatter = np.hypot(self.data.error, np.median(draws["jitter"], axis=0)[index])
        self.is_outlier = np.zeros(len(self.data), dtype=bool)
        for row in fit.tables.get("outliers", []):
            self.is_outlier |= (time == row["time"]) & (self.data.rv == row["rv"])
        self._weights = np.where(self.is_outlier, 1e-9, 1.0) / self.scatter**2

        # Whatever the curves cannot show at other times, such as an activity term, is taken out of the data.
        shown = self.model.velocity(time, self.draws) + self.draws["offset"][:, index]
        corrected = np.median(self.model.residuals(self.draws) + shown, axis=0)
        self._offsets = np.median(draws["offset"], axis=0)
        if self.is_hypothetical:  # these offsets go with a companion that was not detected
            rest = corrected - np.median(self.curves(time), axis=0)
            self._offsets = np.bincount(index, self._weights * rest) / np.bincount(index, self._weights)
        self.velocity = corrected - self._offsets[index]
        self.residual = self.velocity - np.median(self.curves(time), axis=0)

    def planet(self, planet: int, time: np.ndarray) -> np.ndarray:
        """(draw, time): one planet's curves, counting from 0."""
        return np.asarray(self.model.velocity(time, self.draws, [planet + 1]))

    def curves(self, time: np.ndarray, without: tuple[int, ...] = ()) -> np.ndarray:
        """(draw, time): the planets but those `without`, the other signals and any correlated noise."""
        if self.is_hypothetical:
            return np.asarray(self.model.velocity(time, self.draws | {"k": 0 * self.draws["k"]}))
        return self.orbits(self.draws, time, without) + self._correlated_noise(time)

    def orbits(self, draws: Draws, time: np.ndarray, without: tuple[int, ...] = ()) -> np.ndarray:
        """(draw, time) for any draws of the fit, on the zero point of `velocity`."""
        # A long orbit trades against the offsets, so a curve follows the data only with its own offsets.
        shares = np.bincount(self.data.instrument_index, self._weights) / self._weights.sum()
        k = draws["k"] * ~np.isin(np.arange(self.model.planets), without)
        return ((draws["offset"] - self._offsets) @ shares)[:, None] + np.asarray(
            self.model.velocity(time, draws | {"k": k})
        )

    def _correlated_noise(self, time: np.ndarray) -> np.ndarray:
        """At the median hyperparameters, which takes one factorisation. Right at each time, not jointly."""
        medians = {name: np.median(self.draws[name], axis=0) for name in self.model.noise_parameters}
        mean, sd = self.model.correlated_noise(time, self.draws | medians)
        deviates = np.random.default_rng(0).standard_normal(len(mean))
        return mean + (deviates - np.median(deviates))[:, None] * sd
