"""The likelihood and its gradient, in one hand-written pass: where a fit spends its time.

It equals `Likelihood.log_density`, and docs/benchmarks.md has what it gains. Here epochs are the last axis, so that an
orbit's coefficients stay in registers, and the work at each epoch may be in single precision.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike

from emulate import ForwardModel
from emulate.compiling import stored, total
from fit.model.likelihood import Likelihood
from fit.model.noise.base import Noise, WhiteNoise
from fit.model.offsets import STANDARDISED, MeanErrors
from fit.model.parameters import Orbits, Parameters
from fit.model.part import Part, static
from fit.model.signals.linear import Linear
from fit.model.term import Term
from fit.model.velocities import Velocities
from fit.runtime.arrays import Array


class FusedLikelihood(Part):
    forward: ForwardModel
    time: Array  # (epoch,), always in double precision
    rounded_time: Array  # this and the rest are in the working precision
    velocity: Array  # (epoch,)
    variance: Array  # (epoch,)
    member: Array  # (instrument, epoch)
    averaging: Array  # (instrument, epoch)
    regressors: Array  # (coefficient, epoch)
    noise: Noise  # in double precision and with epochs first, unless it is white
    mean_errors: MeanErrors
    others: tuple[Term, ...]
    linear: tuple[str, ...] = static()  # the blocks that multiply the regressors
    noise_precision: str = static()  # of correlated noise, whose variances are differences of far larger ones

    @classmethod
    def of(cls, likelihood: Likelihood, dtype: DTypeLike, noise_dtype: DTypeLike = float) -> "FusedLikelihood | None":
        """None unless `likelihood` is one star's planets, linear signals and padded noise, and self-contained terms.

        `dtype` is the precision of the work at each epoch, and `noise_dtype` that of correlated noise.
        """
        term, data = likelihood.velocities, likelihood.velocities.data
        linear = [signal for signal in term.signals if isinstance(signal, Linear)]
        if not likelihood.plain or type(term) is not Velocities:
            return None
        noise = term.noise
        if isinstance(noise, WhiteNoise):
            noise = jax.tree.map(lambda values: np.asarray(values, dtype).ravel(), noise)
        return cls(
            term.keplerians.forward,
            time=data.time[:, 0],
            rounded_time=data.time[:, 0].astype(dtype),
            velocity=data.velocity[:, 0].astype(dtype),
            variance=data.variance[:, 0].astype(dtype),
            member=data.member.T.astype(dtype),
            averaging=data.averaging.astype(dtype),
            regressors=np.hstack([signal.basis(data) for signal in linear]).T.astype(dtype),
            noise=noise,
            mean_errors=data.mean_errors,
            others=likelihood.others,
            linear=tuple(signal.name for signal in linear),
            noise_precision=np.dtype(noise_dtype if noise.correlated else dtype).name,
        )

    def log_density(self, parameters: Parameters) -> Array:
        """As `Likelihood.log_density`. Differentiable in `parameters` only."""
        linear = jnp.concatenate([parameters[name] for name in self.linear])
        of_noise = {
            name: parameters[name] for name in parameters.blocks.keys() - {"orbits", STANDARDISED, *self.linear}
        }
        own = _log_density(self, _Inputs(parameters.orbits, parameters[STANDARDISED], Parameters(of_noise), linear))
        return sum((term.evaluate(parameters).log_density for term in self.others), own)


class _Inputs(NamedTuple):
    orbits: Orbits
    standardised_offset: Array
    noise: Parameters  # the jitter, and any of its own
    linear: Array


@jax.custom_vjp
def _log_density(series: FusedLikelihood, parameters: _Inputs) -> jax.Array:
    return _value_and_gradient(series, parameters)[0]


def _value_and_gradient(series: FusedLikelihood, parameters: _Inputs) -> tuple[jax.Array, _Inputs]:
    def column(values: Array) -> jax.Array:
        return stored(values.astype(series.velocity.dtype))[..., None]

    frequency, anomaly, e = (stored(values)[..., None] for values in parameters.orbits[:3])
    tangent = series.forward.tangent(
        series.time * frequency + anomaly, series.forward.prepare(e), series.velocity.dtype
    )
    inverse = 2 / (1 + tangent * tangent)  # 1 + cos f
    e, k_cos, k_sin = map(column, parameters.orbits[2:])
    rest = series.velocity - _combine(column(parameters.linear), series.regressors)
    for n in range(len(e)):
        rest -= k_cos[n] * (inverse[n] - (1 - e[n])) - k_sin[n] * (tangent[n] * inverse[n])
    rest = stored(rest)

    mean = total(series.averaging[:, None] * rest)
    (offset, log_offset), pull_back = jax.vjp(
        series.mean_errors.offsets, mean, parameters.standardised_offset, parameters.noise["jitter"]
    )
    residual = stored(rest - _combine(column(offset), series.member))
    value, by_residual, by_noise = _noise(series, residual, parameters.noise)

    by_offset = stored(total(-by_residual * series.member[:, None]))
    by_mean, by_standardised, by_jitter = pull_back((by_offset, jnp.ones_like(log_offset)))
    by_noise = by_noise.set(jitter=by_noise["jitter"] + by_jitter)
    by_signal = stored(-by_residual - _combine(column(by_mean), series.averaging))
    by_linear = total(series.regressors[:, None] * by_signal)

    # The orbits' slopes follow from the curve itself, which is several times cheaper than differentiating the model.
    cos_f, sin_f = inverse - 1, tangent * inverse
    along_f = -by_signal * (k_cos * sin_f + k_sin * cos_f)
    closeness = 1 + e * cos_f
    along_phase = along_f * closeness**2
    flattening = 1 / (1 - parameters.orbits.e**2)
    per_turn = 2 * jnp.pi * flattening * jnp.sqrt(flattening)
    by_orbits = Orbits(
        frequency=total(along_phase * series.rounded_time) * per_turn,
        anomaly=total(along_phase) * per_turn,
        e=total(along_f * sin_f * (1 + closeness)) * flattening + parameters.orbits.k_cos * total(by_signal),
        k_cos=total(by_signal * (cos_f + e)),
        k_sin=-total(by_signal * sin_f),
    )
    return value + log_offset, stored(_Inputs(by_orbits, by_standardised, by_noise, by_linear))


def _noise(series: FusedLikelihood, residual: jax.Array, own: Parameters) -> tuple[jax.Array, jax.Array, Parameters]:
    """ln L, and its slopes by `residual` (lane, epoch) and by the noise's `own` parameters."""
    noise, dtype = series.noise, residual.dtype
    if isinstance(noise, WhiteNoise):
        squares = stored((own["jitter"] ** 2).astype(dtype))[..., None]
        variance = stored(series.variance + _combine(squares, series.member))
        factor, exponent = noise.density(residual, variance)
        value = total(jnp.multiply(noise.present, jnp.log(factor) + (0.0 if exponent is None else exponent)))
        by_residual, by_variance = (stored(noise.present * x) for x in noise.slopes(residual, variance))
        by_jitter = 2 * own["jitter"] * stored(total(series.member[:, None] * by_variance))
        return value, by_residual, jax.tree.map(jnp.zeros_like, own).set(jitter=by_jitter)

    def log_likelihood(residual: jax.Array, own: Parameters) -> jax.Array:
        variance = series.variance[:, None] + series.member.T.astype(float) @ own["jitter"] ** 2
        return jnp.asarray(noise.log_likelihood(residual, variance.astype(series.noise_precision), own))

    value, pull_back = jax.vjp(log_likelihood, stored(residual.T), own)
    by_residual, by_own = pull_back(jnp.ones_like(value))
    return value, stored(by_residual.T.astype(dtype)), by_own


_log_density.defvjp(
    _value_and_gradient, lambda gradient, weight: (None, jax.tree.map(lambda slope: slope * weight, gradient))
)


def _combine(columns: jax.Array, rows: Array) -> jax.Array:
    """(lane, epoch), from (term, lane, 1) and (term, epoch). Unlike a matrix product, this fuses with its users."""
    return sum((column * row for column, row in zip(columns[1:], rows[1:], strict=True)), columns[0] * rows[0])
