"""The likelihood of a star's velocities: data, signals and noise."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar, NamedTuple, Self

import numpy as np

from emulate import ForwardModel
from fit.model.data import Epochs, VelocityData
from fit.model.key import ModelKey
from fit.model.layout import Block
from fit.model.noise import NOISES
from fit.model.noise.base import Noise
from fit.model.noise.whitening import Whitener
from fit.model.offsets import STANDARDISED, Offsets
from fit.model.parameters import Parameters
from fit.model.scalars import Scalars
from fit.model.signals import SIGNALS
from fit.model.signals.base import Signal
from fit.model.signals.keplerian import Keplerians
from fit.model.star_priors import StarPriors
from fit.model.term import Evaluation, Term
from fit.runtime.arrays import Array
from fit.runtime.padding import pad, shape_key
from fit.spec.observations import Observations
from fit.stats.quantiles import median

_WELL_MEASURED = 8  # epochs: with fewer, an instrument's jitter has a tail that only its logarithm tames


class PointFit(NamedTuple):
    """One lane of parameters, and what it leaves of each epoch."""

    parameters: Parameters
    residual: np.ndarray
    variance: np.ndarray  # the white part
    inlier: np.ndarray  # the probability of not being an outlier

    @property
    def weights(self) -> np.ndarray:
        return np.maximum(self.inlier, 1e-9) / self.variance

    @property
    def scatter(self) -> float:
        """The residuals' weighted rms."""
        return float(np.sqrt(self.weights @ self.residual**2 / self.weights.sum()))


class Velocities(Term):
    """The sum of the signals, each instrument's offset and jitter, and the noise."""

    data: VelocityData
    signals: tuple[Signal, ...]
    noise: Noise

    jitters: ClassVar[tuple[str, ...]] = ("jitter",)  # the blocks that hold them

    @classmethod
    def of(
        cls, observations: Observations, priors: StarPriors, forward: ForwardModel, extra: Sequence[Signal] = ()
    ) -> Self:
        """For `observations` under `priors`, with `forward` for Kepler's equation and some `extra` signals."""
        epochs = shape_key(observations)[0] if NOISES[priors.noise].padded else len(observations)
        return cls.padded_to(epochs, observations, priors, forward, extra)

    @classmethod
    def padded_to(
        cls, epochs: int, observations: Observations, priors: StarPriors, forward: ForwardModel, extra: Sequence[Signal]
    ) -> Self:
        """In arrays of so many `epochs`. `observations`, `priors`, `forward` and `extra` are as for `of`."""
        noise = NOISES[priors.noise]
        signals = (*filter(None, (kind.for_star(priors, forward) for kind in SIGNALS)), *extra)
        return cls(VelocityData.of(observations, priors, epochs), signals, noise.for_star(observations, priors, epochs))

    @property
    def keplerians(self) -> Keplerians:
        assert isinstance(self.signals[0], Keplerians)
        return self.signals[0]

    @property
    def epochs(self) -> Epochs:
        """Those at which the likelihood needs the signals."""
        return self.data

    def blocks(self, priors: StarPriors, key: ModelKey) -> Sequence[Block]:
        padding, counts = len(self.data.medians) - len(priors.offsets), self.data.member.sum(axis=0)
        traded = tuple(np.flatnonzero(counts >= _WELL_MEASURED).tolist()) if self.noise.correlated else ()
        return [
            *(block for signal in self.signals for block in signal.blocks(priors, key)),
            Offsets(Scalars("offset", priors.offsets, padding=padding)),
            Scalars("jitter", priors.jitters, scale=priors.widest, padding=padding, in_quadrature=traded),
            *self.noise.blocks(priors),
        ]

    def log_likelihood(self, parameters: Parameters) -> Array:
        return self.noise.log_likelihood(*self.residuals(parameters), parameters)

    def exact(self) -> Self:
        return replace(self, signals=tuple(signal.exact() for signal in self.signals))

    def background(self, parameters: Parameters, epochs: Epochs) -> Array:
        """(epoch, lane): all signals but the planets, for `parameters` at `epochs`."""
        first, *rest = (signal.predict(parameters, epochs) for signal in self.signals[1:])
        return sum(rest, first)

    def predict(self, parameters: Parameters, epochs: Epochs) -> Array:
        """(epoch, lane): all signals, for `parameters` at `epochs`."""
        return self.keplerians.predict(parameters, epochs) + self.background(parameters, epochs)

    def variance(self, parameters: Parameters) -> Array:
        """(epoch, lane): each error squared, plus its instrument's jitter in `parameters` squared."""
        return self.data.variance + self.data.member @ parameters["jitter"] ** 2

    def residuals(self, parameters: Parameters) -> tuple[Array, Array]:
        """Those of `parameters`, which have physical offsets, and their white variances. Each (epoch, lane)."""
        offsets = self.data.member @ (parameters["offset"] - self.data.medians)
        return self.data.velocity - self.predict(parameters, self.data) - offsets, self.variance(parameters)

    def evaluate(self, parameters: Parameters, signal: Array | None = None) -> Evaluation:
        """For `parameters` with standardised offsets. `signal` is their `predict`, if that is at hand."""
        data = self.data
        rest = data.velocity - (self.predict(parameters, data) if signal is None else signal)
        offset, log_density = data.mean_errors.offsets(
            data.averaging @ rest, parameters[STANDARDISED], parameters["jitter"]
        )
        log_likelihood = self.noise.log_likelihood(rest - data.member @ offset, self.variance(parameters), parameters)
        return Evaluation(parameters.set(offset=offset + data.medians), log_likelihood, log_density)

    def point_fit(self, parameters: Parameters) -> PointFit:
        """What one lane of `parameters`, with standardised offsets, leaves of the real epochs."""
        data = self.data
        rest = data.velocity - self.predict(parameters, data)
        offset, _ = data.mean_errors.offsets(data.averaging @ rest, parameters[STANDARDISED], parameters["jitter"])
        return self.fit_of(parameters, rest - data.member @ offset, self.variance(parameters))

    def fit_of(self, parameters: Parameters, residual: Array, variance: Array) -> PointFit:
        """That of one lane of `parameters`, which leave this `residual` with this `variance`."""
        residual, variance, epochs = np.asarray(residual), np.asarray(variance), int(self.data.member.sum())
        inlier = 1 - self.noise.outlier_probability(residual, variance, parameters)
        return PointFit(parameters, residual[:epochs, 0], variance[:epochs, 0], inlier[:epochs, 0])

    def directions(self, base: PointFit, priors: StarPriors, trend: bool, signals: Sequence[Signal]) -> np.ndarray:
        """(epoch, column): how the offsets and `signals` of `base`, a fit under `priors` and `trend`, can move."""
        data, key = self.data.first(len(base.residual)), ModelKey(base.parameters.planets, trend)
        columns = [signal.directions(base.parameters, data, signal.blocks(priors, key)) for signal in signals]
        return np.hstack([data.member[:, data.offset_priors.free[:, 0] > 0], *columns])

    def look_alikes(self, parameters: Parameters) -> list[Parameters]:
        """Starts far from `parameters` that the data can hardly tell from them."""
        return []

    def whitener(self, parameters: Parameters, weights: np.ndarray) -> Whitener:
        """Of the noise in `parameters`, where the real epochs' white parts have these `weights` (epoch, lane)."""
        return self.noise.whitener(parameters, np.asarray(self.data.time[: len(weights), 0]), 1 / weights)

    def gram(
        self, parameters: Parameters, weights: np.ndarray, columns: np.ndarray, single: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """That of `columns` (epoch, column), under these `parameters` and `weights`. `Noise.gram` has `single`."""
        return self.noise.gram(parameters, np.asarray(self.data.time[: len(weights), 0]), 1 / weights, columns, single)

    def near(self, fit: PointFit) -> Self:
        """The same posterior, with offsets standardised about the means and errors that suit `fit`."""
        data = self.data.weighted(fit.weights)
        if not self.noise.correlated:
            return replace(self, data=data)
        # Correlated noise leaves a mean far less certain. Its variance is taken to be linear in the squared jitter.
        member, typical = np.asarray(data.member[: len(fit.residual)]), median(fit.variance)
        real, variances = np.asarray(member.any(axis=0)), []
        for jitter in (0.0, np.sqrt(typical)):
            parameters = fit.parameters.set(jitter=np.full(data.medians.shape, jitter))
            weights = (fit.weights * fit.variance)[:, None] / np.asarray(self.variance(parameters))[: len(member)]
            precision = self.gram(parameters, weights, member[:, real])[0][0]
            variances.append(pad(np.diag(np.linalg.inv(precision)), len(real))[:, None])
        errors = data.mean_errors._replace(stated=variances[0], share=(variances[1] - variances[0]) / typical)
        return replace(self, data=replace(data, mean_errors=errors))

    def unpadded(self) -> Self:
        """Cut to a multiple of eight epochs, which share each logarithm."""
        if not self.noise.padded:
            return self
        epochs = -(-int(self.data.member.sum()) // 8) * 8
        return replace(self, data=self.data.first(epochs), noise=self.noise.first(epochs))
