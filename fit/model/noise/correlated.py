"""A star's own noise: shared within a night, short-lived, and rotating. All of it takes linear time."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from emulate import sincos_turns
from emulate.compiling import stored
from fit import native
from fit.model.layout import Block
from fit.model.noise.base import Noise, WhiteNoise
from fit.model.noise.gaussian import Gaussian
from fit.model.noise.kalman import FilterWhitener, States, innovations
from fit.model.noise.native import WHITE_NOISES, white_fields
from fit.model.noise.robust import Robust
from fit.model.noise.whitening import Whitener
from fit.model.parameters import TURN, Parameters
from fit.model.part import static
from fit.model.scalars import Scalars
from fit.model.star_priors import StarPriors
from fit.runtime.arrays import Array, namespace
from fit.runtime.padding import pad, shape_key
from fit.spec.nights import night_index
from fit.spec.observations import Observations

BLOCK = "correlated"
# Nightly noise has the first of these, short-lived noise the first three, and rotation all.
LABELS = (
    "white_fraction",
    "short_amplitude",
    "short_timescale",
    "rotation_amplitude",
    "rotation_period",
    "rotation_turns",
    "rotation_harmonic",
)
_WITHOUT_ROTATION = 3
# The share of the spots' variance that does not turn with the star, as in the usual quasi-periodic kernel. With less,
# or fading as slowly as the rest, it would leave false planets of about a year.
_STEADY = 0.45
_FADED = 16.0  # time scales


class _Filtering(NamedTuple):
    noise: Any  # of `fit.native`
    arguments: tuple[Array, ...]  # that each of its methods takes first


class Correlated(Noise):
    """Of each jitter, `white_fraction` is independent and the rest is shared by its night. To that it adds

    short_amplitude² [2 exp(−Δt/τ) − exp(−2Δt/τ)], with τ = `short_timescale`, which is smooth as Matérn-3/2 is, and

    rotation_amplitude² [0.45 d² + 0.55 d Σ wₙ cos(2πnΔt/P)], with d = exp(−Δt / (rotation_turns P)).

    P is `rotation_period`. The harmonics' weights are (1 − h)², 2h(1 − h) and h², with h = `rotation_harmonic`.
    Each point's likelihood is that of `white` noise about the prediction from the points before it, so outliers are
    discounted and the whole is still a normalised density.
    """

    white: WhiteNoise
    time: Array  # (epoch, 1), as are the next two
    gap: Array  # since the epoch before
    same_night: Array
    member: Array  # (epoch, instrument)
    rotating: bool = static()

    padded = True

    @classmethod
    def for_star(cls, observations: Observations, priors: StarPriors, epochs: int) -> Self:
        time = observations.time - priors.reference_time
        columns = time, np.diff(time, prepend=time[0]), np.diff(night_index(time), prepend=-1) == 0
        time, gap, same_night = (pad(column, epochs)[:, None] for column in columns)
        member = pad(np.eye(shape_key(observations)[1])[observations.instrument_index], epochs)
        white = (Robust if priors.robust else Gaussian).for_star(observations, priors, epochs)
        return cls(white, time, gap, same_night, member, len(priors.correlated) > _WITHOUT_ROTATION)

    def blocks(self, priors: StarPriors) -> Sequence[Block]:
        count, period = len(priors.correlated), (LABELS.index("rotation_period"),) * self.rotating
        padding, labels = max(_WITHOUT_ROTATION - count, 0), LABELS[:count]
        sizes = tuple(row for row, label in enumerate(labels) if label.endswith("amplitude"))
        return [
            Scalars(BLOCK, priors.correlated, labels=labels, padding=padding, multimodal=period, in_quadrature=sizes)
        ]

    def log_likelihood(self, residual: Array, variance: Array, parameters: Parameters) -> Array:
        return self.white.log_likelihood(*self._innovations(residual, variance, parameters), parameters)

    def outlier_probability(self, residual: np.ndarray, variance: np.ndarray, parameters: Parameters) -> np.ndarray:
        return 1 - np.asarray(self.white.inlier(*self._innovations(residual, variance, parameters)))

    def without_outliers(self) -> Self:
        return replace(self, white=self.white.without_outliers())

    def covariance(self, parameters: Parameters, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """What a night shares is left out: like jitter, it says nothing of other times."""
        lag, (_, short, timescale, *rotation) = np.abs(first[:, None] - second), parameters[BLOCK][:, 0]
        kept = np.exp(-lag / max(timescale, 1e-9))
        total = short**2 * kept * (2 - kept)
        if self.rotating:
            amplitude, period, turns, harmonic = rotation
            (steady, *weights), kept = _harmonics(harmonic), np.exp(-lag / (turns * period))
            waves = sum(weight * np.cos(TURN * n * lag / period) for n, weight in enumerate(weights, 1))
            total += amplitude**2 * kept * (steady * kept + waves)
        return total

    def whitener(self, parameters: Parameters, time: np.ndarray, variance: np.ndarray) -> Whitener:
        if filtering := self._native(parameters, variance):
            return FilterWhitener(*filtering.noise.filter(*filtering.arguments))
        return FilterWhitener.of(self.first(len(time))._states(parameters, variance))

    def gram(
        self, parameters: Parameters, time: np.ndarray, variance: np.ndarray, columns: np.ndarray, single: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        if filtering := self._native(parameters, variance):
            return tuple(filtering.noise.gram(*filtering.arguments, columns, single))
        return super().gram(parameters, time, variance, columns, single)

    def cost(self, epochs: int) -> float:
        return epochs / 32 * (10 if self.rotating else 4)

    def native_fields(self, epochs: int, instruments: int, nightly: bool) -> dict[str, Any]:
        """As the native kernels take it, cut to so many `epochs` and `instruments`; `nightly` if it has no more."""
        fields = white_fields(self.white, self.time[:epochs], self.member[:epochs, :instruments])
        return fields | {
            "states": 10 if self.rotating else 1 if nightly else 3,
            "gap": self.gap[:epochs],
            "same_night": self.same_night[:epochs],
            "steady_share": _STEADY,
            "faded": _FADED,
        }

    def _native(self, parameters: Parameters, variance: Array) -> _Filtering | None:
        block, jitter, library = parameters[BLOCK], parameters["jitter"], native.library()
        known = type(self) is Correlated and type(self.white) in WHITE_NOISES
        if not (library and known and namespace(block, jitter, variance, self.time) is np):
            return None
        nightly = not self.rotating and not block[1].any()
        fields = self.native_fields(len(variance), len(jitter), nightly)
        rows = (
            np.broadcast_to(each, (len(each), variance.shape[1])) for each in (block[: 1 if nightly else None], jitter)
        )
        return _Filtering(library.Noise(fields), (*rows, variance))

    def _innovations(self, residual: Array, variance: Array, parameters: Parameters) -> tuple[Array, Array]:
        if (
            namespace(residual) is np
            and residual.shape == variance.shape
            and (filtering := self._native(parameters, variance))
        ):
            return tuple(filtering.noise.innovations(*filtering.arguments, residual))
        return innovations(self._states(parameters, variance), residual, self.white)

    def _states(self, parameters: Parameters, variance: Array) -> States:
        xp = namespace(parameters[BLOCK], variance)
        fraction, short, timescale, *rotation = parameters[BLOCK]

        def fading(scale: Array) -> Array:
            return stored(xp.exp(-xp.minimum(self.gap * (1 / xp.maximum(scale, 1e-9)), _FADED).astype(variance.dtype)))

        nightly = stored(self.member @ (parameters["jitter"] * xp.sqrt(xp.maximum(1 - fraction**2, 1e-30))))
        kept = fading(timescale)
        decays, loadings = [self.same_night, kept, kept * kept], [nightly, 2**0.5 * short, short]
        if self.rotating:
            amplitude, period, turns, harmonic = rotation
            phase = self.time * (1 / period)
            first = (np.sin(TURN * phase), np.cos(TURN * phase)) if xp is np else sincos_turns(phase)
            sin, cos = first = stored(tuple(wave.astype(variance.dtype) for wave in first))
            steady, *sizes = stored([(amplitude * xp.sqrt(w)).astype(variance.dtype) for w in _harmonics(harmonic)])
            for size in sizes:
                loadings += [size * cos, size * sin]
                sin, cos = sin * first[1] + cos * first[0], cos * first[1] - sin * first[0]
            loadings.append(steady)
            kept = fading(turns * period)
            decays += [*[kept] * 2 * len(sizes), kept * kept]
        decay, loading = (
            stored(xp.stack([xp.broadcast_to(row.astype(variance.dtype), variance.shape) for row in rows], axis=1))
            for rows in (decays, loadings)
        )
        signs = np.where(np.arange(len(loadings)) == 2, -1, 1).astype(variance.dtype)[:, None]
        return States(decay, loading, signs * loading, variance - loading[:, 0] ** 2)


def _harmonics(h: Array) -> list[Array | float]:
    """The shares of the spots' variance that are steady, and in each harmonic."""
    return [_STEADY, *((1 - _STEADY) * share for share in ((1 - h) ** 2, 2 * h * (1 - h), h**2))]
