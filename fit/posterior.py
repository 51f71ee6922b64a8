"""One model of one star as a sampler's target, and the way back from its points to physical values."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import jax
import numpy as np

from emulate import ForwardModel
from fit import white
from fit.chart import TURN, Chart, make_chart
from fit.keplerian import Curves, Orbits, host_signal, signal
from fit.likelihood import Data, Parameters, log_likelihood, prepare_data, residuals
from fit.noise import Process, Robust
from fit.observations import Observations
from fit.settings import Settings
from fit.star_priors import StarPriors
from fit.target import Target

_HOST_POINTS = 16_384  # epochs × lanes at a time, which stay in the processor's cache
_SINGLE_PRECISION_RANGE = 400  # of the velocities, in median errors of the most precise instrument
_SINGLE_PRECISION_EPOCHS = 2048  # the rounding of a longer sum would reach ln Z


@dataclass(frozen=True)
class Star:
    """What every model of a star shares."""

    observations: Observations
    settings: Settings
    priors: StarPriors
    model: ForwardModel
    data: Data
    double: bool = False  # whether to work in double precision even where single should do

    @classmethod
    def of(cls, observations: Observations, settings: Settings, priors: StarPriors, model: ForwardModel) -> "Star":
        return cls(observations, settings, priors, model, prepare_data(observations, priors, settings))

    @property
    def time(self) -> np.ndarray:
        return self.data.time[: len(self.observations), 0]

    @cached_property
    def precision(self) -> type:
        """Of the work at each epoch. Rounding must stay far below the errors, even in differences of gradients."""
        errors, index = self.observations.error, self.observations.instrument_index
        best = min(np.median(errors[index == j]) for j in range(len(self.priors.offsets)))
        in_range = self.priors.spread < _SINGLE_PRECISION_RANGE * best and 1e-12 < errors.min() <= errors.max() < 1e12
        return np.float32 if in_range and not self.double and len(errors) <= _SINGLE_PRECISION_EPOCHS else np.float64

    @property
    def dof(self) -> int:
        """The epochs that the offsets leave."""
        return len(self.observations) - sum(not prior.fixed for prior in self.priors.offsets)


class Solution(NamedTuple):
    """One set of parameters (one lane), and what it leaves of each epoch."""

    parameters: Parameters
    residual: np.ndarray
    variance: np.ndarray
    inlier: np.ndarray  # the probability of not being an outlier

    @property
    def weights(self) -> np.ndarray:
        return np.maximum(self.inlier, 1e-9) / self.variance


class Posterior:
    """In coordinates fitted around `guide`, whose number of planets it has. See `make_chart` for `final`."""

    def __init__(self, star: Star, trend: bool, guide: Solution, final: bool = True) -> None:
        self.star, self.trend, self.final = star, trend, final
        self.data = star.data.weighted(guide.weights)
        velocity_error = float(np.sqrt(2 / guide.weights.sum()))
        self.chart = make_chart(star.priors, self.data, trend, guide.parameters.orbits, velocity_error, final)
        epochs = len(self.data.time)
        cost = epochs / 32 * (0.5 + 0.5 * self.planets + len(star.priors.gp) * epochs / 400)
        if isinstance(self.data.noise, Process):
            cost += epochs**2 / 4
        if star.priors.gp:
            self.target = Target(_log_density, (star.model, self.data, self.chart), self.chart.free, cost)
        else:
            series = white.Series.of(self.data, star.precision)
            self.target = Target(
                _white_log_density, (star.model, series, self.chart), self.chart.free, cost, plain=True
            )

    @property
    def planets(self) -> int:
        return self.chart.planets

    def points(self, parameters: Parameters) -> np.ndarray:
        """(points, dimension), with each offset at its best value."""
        return self.chart.encode(parameters._replace(level=0 * parameters.level))[self.chart.free].T

    def parameters(self, points: np.ndarray) -> Parameters:
        return self.decode(points)[0]

    def log_density(self, points: np.ndarray, model: ForwardModel) -> np.ndarray:
        """The target's value under any forward model, with no kernel to compile for it."""
        parameters, log_prior = self.decode(points)
        _, likelihood, log_level = evaluate(self.data, model, parameters)
        return np.nan_to_num(log_prior + likelihood + log_level, nan=-np.inf, neginf=-np.inf)

    def solution(self, point: np.ndarray) -> Solution:
        return solution(self.star, self.data, self.parameters(point[None]))

    def monitor(self, points: np.ndarray) -> np.ndarray:
        """The quantities that must converge, free of the labels of planets and of wrapping."""
        parameters = self.parameters(points)
        frequency, anomaly, e, k_cos, k_sin = by_period(parameters.orbits)
        k = np.hypot(k_cos, k_sin)
        phase = TURN * anomaly + np.arctan2(k_sin, k_cos)
        centre = np.angle(np.exp(1j * phase[:, ::16]).sum(axis=1, keepdims=True))
        columns = [frequency, k, e, e * k_cos / k, e * k_sin / k, np.sin(phase - centre), *parameters[1:]]
        stacked = np.concatenate(columns)
        varies = np.ptp(stacked, axis=1) > 1e-12 * np.abs(stacked).max(axis=1)
        return stacked[varies].T

    def decode(self, points: np.ndarray) -> tuple[Parameters, np.ndarray]:
        x = np.zeros((self.chart.free.size, len(points)))
        x[self.chart.free] = points.T
        with np.errstate(all="ignore"):
            return self.chart.decode(x)


def _log_density(arguments: tuple[ForwardModel, Data, Chart], x: jax.Array) -> jax.Array:
    model, data, chart = arguments
    parameters, log_prior = chart.decode(x)
    return log_prior + log_likelihood(data, parameters, signal(model, data.time, parameters.orbits))


def _white_log_density(arguments: tuple[ForwardModel, white.Series, Chart], x: jax.Array) -> jax.Array:
    model, series, chart = arguments
    parameters, log_prior = chart.decode(x)
    return log_prior + white.log_likelihood(model, series, parameters)


def evaluate(data: Data, model: ForwardModel, parameters: Parameters) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The offsets (instrument, lane), the log likelihood (lane,) and the log density of `level` (lane,)."""
    data = data.unpadded()
    lanes, size = parameters.level.shape[1], max(_HOST_POINTS // len(data.time) // 128, 1) * 128
    curves, parts = Curves(model, data.time), []
    for start in range(0, lanes, size):
        some = take(parameters, slice(start, start + size))
        with np.errstate(all="ignore"):
            fit = residuals(data, some, curves(some.orbits))
            parts.append((fit.offset, data.noise.log_likelihood(fit.residual, fit.variance, some.gp), fit.log_prior))
    offset, likelihood, log_level = (np.concatenate(part, axis=-1) for part in zip(*parts, strict=True))
    return offset + data.zero_point, likelihood, log_level


def solution(star: Star, data: Data, parameters: Parameters) -> Solution:
    epochs = len(star.observations)
    fit = residuals(data, parameters, host_signal(star.model, data.time, parameters.orbits))
    inlier = np.ones_like(fit.residual)
    if isinstance(data.noise, Robust):
        inlier -= data.noise.outlier_probability(fit.residual, fit.variance)
    return Solution(parameters, fit.residual[:epochs, 0], fit.variance[:epochs, 0], inlier[:epochs, 0])


def take(parameters: Parameters, lanes: Any) -> Parameters:
    return jax.tree.map(lambda values: values[:, lanes], parameters)


def join(parts: Sequence[Parameters]) -> Parameters:
    return jax.tree.map(lambda *values: np.concatenate(values, axis=1), *parts)


def by_period(orbits: Orbits) -> Orbits:
    order = np.argsort(-orbits.frequency, axis=0)
    return Orbits(*(np.take_along_axis(values, order, axis=0) for values in orbits))
