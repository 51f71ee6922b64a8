"""What a fit's draws expect of one instrument at new times, period mode by period mode."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

import emulate
from fit.errors import InputError
from fit.model.signals.not_planets import STORED
from fit.result import CERTAIN, StarFit
from fit.star_model import StarModel
from fit.summary.tables import LISTED_MODE_WEIGHT

Draws = Mapping[str, np.ndarray]  # each with draws on the first axis

_RECENT = 20  # velocities, whose errors a new one is taken to have
_JITTERS = ("jitter", "secondary_jitter")


class Mode(NamedTuple):
    number: int | None  # as in modes.csv; None for several together
    weight: float
    draws: Draws


class Forecast:
    """For the star of `fit`, as this `instrument` would see it: by default, that of the latest epoch."""

    def __init__(self, fit: StarFit, instrument: str | None = None) -> None:
        data = fit.observations
        if not fit.draws or data is None:
            raise InputError(f"{fit.name} has no solution to predict from: {fit.summary.get('message')}")
        if not len(data):
            given = "astrometry" if data.astrometry else "a light curve"
            raise InputError(f"{fit.name} has only {given}; to predict its velocities, fit it with some")
        self.instrument = str(data.instrument[-1]) if instrument is None else instrument
        if self.instrument not in data.instruments:
            raise InputError(f"{fit.name} has no instrument {instrument!r}, only {', '.join(data.instruments)}")
        self.fit, self.observations, self._own = fit, data, data.instrument == self.instrument
        self._column = data.instruments.index(self.instrument)
        self._model = None if fit.eclipsing else StarModel.from_fit(fit)
        count = fit.draws["mode"].size
        self.draws = {name: values.reshape(count, *values.shape[2:]) for name, values in fit.draws.items()}
        if fit.eclipsing:  # its modes are geometries, of one period
            self.draws["mode"] = np.zeros(count, dtype=int)
        self.components = (1, 2)[: 1 + data.double_lined]
        self.correlated = fit.summary.get("noise") in ("short-lived", "rotation", "gp")

    def measures(self, component: int) -> bool:
        """Whether the instrument has measured this `component`, so that its error and jitter are known."""
        return bool((self._own & (self.observations.component == component)).any())

    def error(self, component: int) -> float:
        """The median of the instrument's recent errors for this `component`."""
        return float(
            np.median(self.observations.error[self._own & (self.observations.component == component)][-_RECENT:])
        )

    def jitter(self, draws: Draws, component: int) -> float:
        """The instrument's median among `draws`, for this `component`."""
        return float(np.median(draws[_JITTERS[component - 1]][:, self._column]))

    def modes(self, most: int) -> Iterator[Mode]:
        """Those of modes.csv, and then any others together, each with at `most` so many draws."""
        labels = self.draws["mode"]
        weights = np.bincount(labels) / len(labels)
        listed = np.flatnonzero(weights >= min(LISTED_MODE_WEIGHT, weights[0]))
        for number in listed.tolist():
            yield Mode(number, float(weights[number]), self._thinned(labels == number, most))
        if (rest := ~np.isin(labels, listed)).any():
            yield Mode(None, float(rest.mean()), self._thinned(rest, most))

    def whole(self, most: int) -> Mode:
        """All modes together, with at `most` so many draws."""
        return Mode(None, 1.0, self._thinned(self.draws["mode"] >= 0, most))

    @property
    def probability(self) -> float:
        """That the draws describe the star: a sparse one's companion may not exist, and eclipses may have aliases."""
        summary: dict[str, Any] = self.fit.summary
        if self.fit.eclipsing:
            return float(self.fit.tables["binaries"][0]["mode_weight"] or 0)
        if self.draws["k"].shape[1] > summary["n_planets"] and summary.get("p_companion") is not None:
            return float(summary["p_companion"])
        return 1.0

    @property
    def conditions(self) -> str | None:
        """What every prediction rests on, besides the number of planets and the kind of noise."""
        if self.fit.eclipsing:
            period = f"if the period is {np.median(self.draws['period']):.6g} d, which has {self.probability:.0%}"
            held = [period] * (self.probability < CERTAIN) + ["outside the eclipses"]
        else:
            held = [f"if there is a companion, which has {self.probability:.0%}"] * (
                self.draws["k"].shape[1] > int(self.fit.summary["n_planets"] or 0)
            )
            held += ["at the star's mean activity"] * ("activity" in self.draws and bool(self.draws["activity"].size))
            held += ["if the signals that are no planets keep their phase"] * (STORED in self.fit.priors)
        return "; ".join(held) or None

    def expected(self, time: np.ndarray, draws: Draws, component: int) -> np.ndarray:
        """(draw, time): the velocities of this `component` at `time` for `draws`, without any noise."""
        if self._model is not None:
            return self._model.expected(time, draws, self.instrument, component)
        period, tp, e, omega = (draws[name][:, None] for name in ("period", "tp", "e", "omega"))
        shape = np.asarray(emulate.radial_velocity(time, period, tp, e, omega, 1.0, model="exact"))
        k, zero = (draws["k1"], 0.0) if component == 1 else (-draws["k2"], draws["secondary_offset"])
        drift = np.outer(draws["trend"], time - float(self.fit.summary["reference_time"] or 0))
        return k[:, None] * shape + (zero + draws["offset"][:, self._column])[:, None] + drift

    def noise(self, time: np.ndarray, draws: Draws) -> tuple[np.ndarray, np.ndarray]:
        """The mean and standard deviation (draw, time) of the correlated noise at `time`, for each of `draws`."""
        if self._model is None or not self.correlated:
            return (zeros := np.zeros((len(draws["mode"]), len(time)))), zeros
        return self._model.correlated_noise(time, draws)

    def sharing_noise(self, draws: Draws, kinds: int) -> Draws:
        """`draws`, each with the noise of one of the first so many `kinds`, since each kind takes a factorisation."""
        if self._model is None or not self.correlated:
            return draws
        return {
            **draws,
            **{name: draws[name][np.arange(len(draws[name])) % kinds] for name in self._model.noise_parameters},
        }

    def noise_correlation(self, time: np.ndarray, others: np.ndarray, draws: Draws, which: int) -> np.ndarray:
        """Between `time` and `others`, for the one of `draws` that `which` numbers."""
        assert self._model is not None
        own = {name: values[which] for name, values in draws.items()}
        variance = self._model.noise_covariance(time[:1], time[:1], own).item()
        return self._model.noise_covariance(time, others, own) / max(variance, math.ulp(0))

    def _thinned(self, which: np.ndarray, most: int) -> Draws:
        """In an order that mixes the chains."""
        rows = np.random.default_rng(0).permutation(np.flatnonzero(which))[:most]
        return {name: values[rows] for name, values in self.draws.items()}
