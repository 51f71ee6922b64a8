"""The likelihood under white noise and its gradient, in one hand-written pass: where a fit spends its time.

It equals `likelihood.log_likelihood`. Here epochs are the last axis, so that an orbit's coefficients stay in
registers, and the work at each epoch is in the precision of the `Series`.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike

from emulate import ForwardModel
from emulate.compiling import stored, total
from fit.keplerian import Orbits
from fit.likelihood import Data, Parameters, Scatter, offsets
from fit.noise import Gaussian, Robust


class Series(NamedTuple):
    """`Data`, with epochs last."""

    time: Any  # (epoch,), always in double precision
    velocity: Any  # (epoch,)
    variance: Any  # (epoch,)
    member: Any  # (instrument, epoch)
    averaging: Any  # (instrument, epoch)
    regressors: Any  # (term, epoch); the first is the time
    noise: Gaussian | Robust
    scatter: Scatter

    @classmethod
    def of(cls, data: Data, dtype: DTypeLike) -> "Series":
        per_epoch = data.velocity[:, 0], data.variance[:, 0], data.member.T, data.averaging, data.regressors.T
        noise = jax.tree.map(lambda values: np.asarray(values, dtype).ravel(), data.noise)
        return cls._make([data.time[:, 0], *(values.astype(dtype) for values in per_epoch), noise, data.scatter])


@jax.custom_vjp
def log_likelihood(model: ForwardModel, series: Series, parameters: Parameters) -> jax.Array:
    """(lane,), with the density of `level`. Differentiable in the parameters only."""
    return _value_and_gradient(model, series, parameters)[0]


def _value_and_gradient(model: ForwardModel, series: Series, parameters: Parameters) -> tuple[jax.Array, Parameters]:
    def column(values: jax.Array) -> jax.Array:
        return stored(values.astype(series.velocity.dtype))[..., None]

    frequency, anomaly, e = (stored(values)[..., None] for values in parameters.orbits[:3])
    tangent = model.tangent(series.time * frequency + anomaly, model.prepare(e), series.velocity.dtype)
    inverse = 2 / (1 + tangent * tangent)  # 1 + cos f
    e, k_cos, k_sin = map(column, parameters.orbits[2:])
    rest = series.velocity - _combine(column(parameters.linear), series.regressors)
    for n in range(len(e)):
        rest -= k_cos[n] * (inverse[n] - (1 - e[n])) - k_sin[n] * (tangent[n] * inverse[n])
    rest = stored(rest)

    mean = total(series.averaging[:, None] * rest)
    place = partial(offsets, series.scatter)
    (offset, log_level), pull_back = jax.vjp(place, mean, parameters.level, parameters.jitter)
    residual = stored(rest - _combine(column(offset), series.member))
    variance = stored(series.variance + _combine(column(parameters.jitter**2), series.member))
    factor, exponent = series.noise.density(residual, variance)
    value = total(series.noise.present * (jnp.log(factor) + exponent))
    by_residual, by_variance = (stored(series.noise.present * x) for x in series.noise.slopes(residual, variance))

    by_offset, by_square = stored([total(series.member[:, None] * slope) for slope in (-by_residual, by_variance)])
    by_mean, by_level, by_jitter = pull_back((by_offset, jnp.ones_like(log_level)))
    by_jitter += 2 * parameters.jitter * by_square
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
        frequency=total(along_phase * series.regressors[0]) * per_turn,
        anomaly=total(along_phase) * per_turn,
        e=total(along_f * sin_f * (1 + closeness)) * flattening + parameters.orbits.k_cos * total(by_signal),
        k_cos=total(by_signal * (cos_f + e)),
        k_sin=-total(by_signal * sin_f),
    )
    return value + log_level, stored(Parameters(by_orbits, by_level, by_jitter, by_linear, parameters.gp))


log_likelihood.defvjp(
    _value_and_gradient, lambda gradient, weight: (None, None, jax.tree.map(lambda slope: slope * weight, gradient))
)


def _combine(columns: jax.Array, rows: jax.Array) -> jax.Array:
    """(lane, epoch), from (term, lane, 1) and (term, epoch). Unlike a matrix product, this fuses with its users."""
    return sum((column * row for column, row in zip(columns[1:], rows[1:], strict=True)), columns[0] * rows[0])
