"""The radial velocity of a star on a Keplerian orbit."""

import math

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from .emulator import load_emulator
from .exact import EXACT
from .guard import Guarded, guarded
from .model import ForwardModel, true_anomaly_slopes
from .polynomials import sincos_turns


def radial_velocity(
    t: ArrayLike,
    period: ArrayLike,
    tp: ArrayLike,
    e: ArrayLike,
    omega: ArrayLike,
    k: ArrayLike,
    model: str | ForwardModel = "emulator",
) -> Array:
    """K [cos(f + ω) + e cos ω], positive when the star recedes, as in RadVel.

    `t`, `period` and the time of periastron `tp` share a unit; `omega` is the star's argument of periastron, in
    radians; the result has the unit of `k`. The arguments broadcast, and jit, vmap and grad all work.

    `model` is "emulator", "exact" or a `ForwardModel`. Beyond an emulator's domain the exact solver answers.
    The result is NaN where `e` is outside [0, 1) or `period` is not positive and finite.
    """
    if not isinstance(model, ForwardModel):
        if model not in ("emulator", "exact"):
            raise ValueError(f'model must be "emulator", "exact" or a ForwardModel, not {model!r}')
        model = EXACT if model == "exact" else load_emulator()
    return _guarded_velocity(guarded(model), *(jnp.asarray(x, float) for x in (t, period, tp, e, omega, k)))


@jax.jit
def _guarded_velocity(
    model: ForwardModel, t: Array, period: Array, tp: Array, e: Array, omega: Array, k: Array
) -> Array:
    orbit = (t, period, tp, e, omega, k)
    if not isinstance(model, Guarded):
        return _velocity(model, *orbit)
    # Branching here as well as inside the model leaves the usual case as one loop with no intermediate arrays.
    inner = model.inner
    return jax.lax.cond(
        jnp.any(e > inner.max_eccentricity), lambda: _velocity(model, *orbit), lambda: _velocity(inner, *orbit)
    )


def _velocity(model: ForwardModel, t: Array, period: Array, tp: Array, e: Array, omega: Array, k: Array) -> Array:
    validity = jnp.where((e >= 0) & (e < 1) & (period > 0) & (period < math.inf), 1.0, math.nan)
    # Dividing makes the gradients of an impossible orbit NaN too. It also keeps this work out of the loop over
    # epochs, where XLA would repeat anything that does not end in an operation it thinks costly.
    k_sin, k_cos = (k * part / validity for part in sincos_turns(omega / (2 * math.pi)))
    cos_f, sin_f = differentiable_shape(model, (t - tp) * (1 / period), e)
    return k_cos * (cos_f + e) - k_sin * sin_f


@jax.custom_jvp
def differentiable_shape(model: ForwardModel, phase: Array, e: Array) -> tuple[Array, Array]:
    """(cos f, sin f) of `model` at `phase`, in turns, and eccentricity `e`.

    Their slopes come from those values, and not from the model's insides.
    """
    return model.shape(phase, model.prepare(e))


@differentiable_shape.defjvp
def _shape_jvp(primals: tuple, tangents: tuple) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
    (model, phase, e), (_, d_phase, d_e) = primals, tangents
    cos_f, sin_f = differentiable_shape(model, phase, e)
    by_mean_anomaly, by_e = true_anomaly_slopes(cos_f, sin_f, e)
    d_f = 2 * math.pi * by_mean_anomaly * d_phase + by_e * d_e
    return (cos_f, sin_f), (-sin_f * d_f, cos_f * d_f)
