"""The likelihood of one star's data, written once for NumPy and JAX. Epochs come first and lanes last."""

import math
from typing import Any, NamedTuple

import numpy as np

from emulate.compiling import stored
from fit.keplerian import Orbits
from fit.noise import OUTLIER_SHARE, FixedProcess, Gaussian, Noise, Process, Robust, process_covariance
from fit.observations import Observations
from fit.padding import pad, shape_key
from fit.settings import Settings
from fit.star_priors import StarPriors


class Parameters(NamedTuple):
    orbits: Orbits
    level: Any  # (instrument, lane): the offset, in standard errors from the value that fits best
    jitter: Any  # (instrument, lane)
    linear: Any  # (term, lane): the trend, then the activity terms
    gp: Any  # (4 or 0, lane)


class OffsetPriors(NamedTuple):
    """Each (instrument, 1), relative to `Data.zero_point`. `free` is 0 for a fixed offset and in padding."""

    free: Any
    mean: Any
    precision: Any
    low: Any
    high: Any
    constant: Any


class Scatter(NamedTuple):
    """Each (instrument, 1): how well an instrument's weighted mean and its prior fix its offset."""

    stated: Any  # the mean's variance from the errors alone
    share: Any  # of the squared jitter, in that variance
    prior: OffsetPriors

    def of_mean(self, jitter: Any) -> Any:
        return self.stated + self.share * jitter**2 + (1 - self.prior.free)

    def of_offset(self, jitter: Any) -> Any:
        return 1 / (1 / self.of_mean(jitter) + self.prior.precision)


class Data(NamedTuple):
    time: Any  # (epoch, 1), from `reference_time`
    velocity: Any  # (epoch, 1), from `zero_point`
    variance: Any  # (epoch, 1)
    member: Any  # (epoch, instrument): one-hot
    averaging: Any  # (instrument, epoch): rows of weights that sum to one
    regressors: Any  # (epoch, term)
    offsets: OffsetPriors
    noise: Noise
    reference_time: Any
    zero_point: Any  # (instrument, 1)

    def weighted(self, weights: np.ndarray) -> "Data":
        """The same posterior, with `level` measured from means under these weights (epoch,)."""
        averaging = self.member.T * pad(weights, len(self.time))
        return self._replace(averaging=averaging / np.maximum(averaging.sum(axis=1, keepdims=True), 1e-300))

    def unpadded(self) -> "Data":
        """Cut to a multiple of eight epochs, which share each logarithm."""
        if not isinstance(self.noise, Gaussian | Robust):
            return self
        end = -(-int(self.noise.present.sum()) // 8) * 8
        cut = {name: getattr(self, name)[:end] for name in ("time", "velocity", "variance", "member", "regressors")}
        noise = type(self.noise)(*(values[:end] if values.ndim else values for values in self.noise))
        return self._replace(averaging=self.averaging[:, :end], noise=noise, **cut)

    @property
    def scatter(self) -> Scatter:
        square = self.averaging**2
        return Scatter(square @ self.variance, square.sum(axis=1, keepdims=True), self.offsets)


class Residuals(NamedTuple):
    residual: Any  # (epoch, lane)
    variance: Any  # (epoch, lane)
    offset: Any  # (instrument, lane), from `Data.zero_point`
    log_prior: Any  # (lane,): the density of `level`


def residuals(data: Data, parameters: Parameters, signal: Any) -> Residuals:
    rest = data.velocity - signal - data.regressors @ parameters.linear
    offset, log_prior = offsets(data.scatter, data.averaging @ rest, parameters.level, parameters.jitter)
    return Residuals(rest - data.member @ offset, data.variance + data.member @ parameters.jitter**2, offset, log_prior)


def offsets(scatter: Scatter, mean: Any, level: Any, jitter: Any) -> tuple[Any, Any]:
    """The offsets, and the log density of `level`, given each instrument's `mean` of what the orbits leave.

    Offsets follow the rest of the model, which removes their correlations and their funnel with jitter.
    """
    xp, prior, variance = mean.__array_namespace__(), scatter.prior, scatter.of_offset(jitter)
    best = (mean / scatter.of_mean(jitter) + prior.mean * prior.precision) * variance
    offset = xp.where(prior.free > 0, best + level * xp.sqrt(variance), prior.mean)
    # A wall much steeper than the posterior, where an infinite one would leave the optimiser no way back.
    outside = (offset - xp.clip(offset, prior.low, prior.high)) * 30
    log_prior = prior.constant + 0.5 * (
        xp.log(variance) - (offset - prior.mean) ** 2 * prior.precision - outside**2 / variance
    )
    return offset, stored(prior.free * log_prior).sum(axis=0)


def log_likelihood(data: Data, parameters: Parameters, signal: Any) -> Any:
    """With the density of `level`, which depends on the whole model."""
    fit = residuals(data, parameters, signal)
    return data.noise.log_likelihood(fit.residual, fit.variance, parameters.gp) + fit.log_prior


def prepare_data(observations: Observations, priors: StarPriors, settings: Settings) -> Data:
    epochs, instruments = shape_key(observations)
    if priors.gp:
        epochs = len(observations)  # padding would cost a Gaussian process more than compiling does
    index = observations.instrument_index
    zero_point = np.array([np.median(observations.rv[index == j]) for j in range(len(priors.offsets))])
    reference = float(np.median(observations.time))
    time = observations.time - reference
    observations = observations.with_activity(settings.activity)
    columns = [time, observations.standardised_activity()]
    data = Data(
        time=pad(time, epochs)[:, None],
        velocity=pad(observations.rv - zero_point[index], epochs)[:, None],
        variance=pad(observations.variance(), epochs, 1.0)[:, None],
        member=pad(np.eye(instruments)[index], epochs),
        averaging=None,
        regressors=pad(np.column_stack(columns), epochs),
        offsets=_offset_priors(priors, zero_point, instruments),
        noise=_noise(observations, time, priors, settings, epochs),
        reference_time=reference,
        zero_point=pad(zero_point, instruments)[:, None],
    )
    return data.weighted(1 / (observations.error**2 + np.median(observations.error) ** 2))


def _offset_priors(priors: StarPriors, zero_point: np.ndarray, size: int) -> OffsetPriors:
    rows: list[tuple] = []
    for prior, zero in zip(priors.offsets, zero_point, strict=True):
        terms = prior.terms()
        mean = prior.low if prior.fixed else terms.mean
        rows.append(
            (not prior.fixed, mean - zero, terms.inverse_sd**2, prior.low - zero, prior.high - zero, terms.constant)
        )
    rows += [(0.0, 0.0, 0.0, -math.inf, math.inf, 0.0)] * (size - len(rows))
    return OffsetPriors(*np.array(rows, dtype=float).T[:, :, None])


def _noise(observations: Observations, time: np.ndarray, priors: StarPriors, settings: Settings, size: int) -> Noise:
    if priors.gp:
        if len(priors.offsets) > 1 or not all(prior.fixed for prior in priors.gp):
            return Process(time)
        covariance = process_covariance([prior.low for prior in priors.gp], time, time)
        values, vectors = np.linalg.eigh(covariance + np.diag(observations.variance()))
        return FixedProcess(vectors.T, (values - observations.variance())[:, None])
    present = pad(np.ones(len(time)), size)[:, None] > 0
    if settings.likelihood == "gaussian":
        return Gaussian(present)
    # Among one or two points of an instrument, nothing says which is the wild one.
    index = observations.instrument_index
    share = np.where(np.bincount(index)[index] > 2, OUTLIER_SHARE, 1e-12)
    return Robust(present, pad(share, size, OUTLIER_SHARE)[:, None], np.float64(priors.spread / 2))
