"""The light curve of a detached eclipsing binary."""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from . import passbands
from .binary import Binary
from .emulator import load_emulator
from .exact import ROCHE
from .model import LightModel
from .passbands import Passband, PassbandLike

_STRUCTURE = jax.tree.structure(Binary(0, 0, 0, 0, 0, 0, 0, 0, (0, 0), (0, 0), 0, 0, 0, 0))


def light_curve(
    t: ArrayLike,
    period: ArrayLike,
    tp: ArrayLike,
    e: ArrayLike,
    omega: ArrayLike,
    incl: ArrayLike,
    *,
    r1: ArrayLike,
    r2: ArrayLike,
    q: ArrayLike,
    t1: ArrayLike,
    t2: ArrayLike,
    limb1: tuple[ArrayLike, ArrayLike] = (0.4, 0.25),
    limb2: tuple[ArrayLike, ArrayLike] = (0.4, 0.25),
    beta1: ArrayLike = 0.32,
    beta2: ArrayLike = 0.32,
    albedo1: ArrayLike = 0.6,
    albedo2: ArrayLike = 0.6,
    passband: PassbandLike = "TESS",
    model: str | LightModel = "emulator",
) -> Array:
    """The flux of a detached binary, over that of its two stars as lone, uniform spheres.

    `t`, `period` and the time of periastron `tp` share a unit. `e` is the eccentricity. `omega`, star 1's argument of
    periastron, and the inclination `incl` are in radians: star 1 is eclipsed where f + ω = π/2.

    `r1` and `r2` are the radii of spheres with the stars' volumes, over the semi-major axis, and `q` is M₂/M₁. `t1` and
    `t2` are effective temperatures in kelvin, before irradiation. `limb1` and `limb2` are pairs (a, b), with
    I ∝ 1 − a (1 − μ) − b (1 − μ)². Local T⁴ goes as gravity to the power `beta1` or `beta2`, and gains the share
    `albedo1` or `albedo2` of the incident flux. The defaults are typical of stars like the Sun.

    `passband` is a name, or a pair of arrays: nm and transmission. `model` is "emulator", "exact" or a `LightModel`.
    All else broadcasts, and jit, vmap and grad work. The result is NaN where `period` is not positive and finite.

    Raises:
        DomainError: If the model does not cover the binary. Where that is traced, the result is NaN instead.
    """
    if not isinstance(model, LightModel):
        if model not in ("emulator", "exact"):
            raise ValueError(f'model must be "emulator", "exact" or a LightModel, not {model!r}')
        model = ROCHE if model == "exact" else load_emulator()
    try:
        (a1, b1), (a2, b2) = limb1, limb2
    except (TypeError, ValueError):
        raise ValueError("limb1 and limb2 must each be a pair of coefficients, (a, b)") from None
    given = period, tp, e, omega, incl, r1, r2, q, t1, t2, a1, b1, a2, b2, beta1, beta2, albedo1, albedo2
    # As one array: handing JAX eighteen scalars would take as long as the curve.
    if all(isinstance(value, float | int) for value in given):
        values: ArrayLike = np.array(given, float)
    else:
        values = jnp.stack(jnp.broadcast_arrays(*(jnp.asarray(value, float) for value in given)))
    band = passbands.passband(passband)
    flux, inside = _light_curve(model, band, t if isinstance(t, Array) else np.asarray(t, float), values)
    if not isinstance(inside, jax.core.Tracer) and not np.asarray(inside):
        concrete = jax.lax.stop_gradient((values, band))
        model.domain.check(_STRUCTURE.unflatten(list(concrete[0][2:])), concrete[1])
    return flux


@jax.jit
def _light_curve(model: LightModel, band: Passband, t: Array, values: Array) -> tuple[Array, Array]:
    """The fluxes, and whether every binary is in the domain. Each binary is prepared once, for all of its times."""
    period, tp, parameters = values[0], values[1], values[2:]
    shape = jnp.broadcast_shapes(t.shape, period.shape)
    binaries = (1,) * (len(shape) - period.ndim) + period.shape
    order = sorted(range(len(shape)), key=lambda axis: binaries[axis] == 1)
    timed = jnp.where((period > 0) & (period < math.inf), 1.0, math.nan)
    phase = ((t.astype(float) - tp) * (timed / period)).transpose(order)
    if not phase.size:
        return jnp.zeros(shape), jnp.array(True)

    def one(row: tuple[Array, Array]) -> tuple[Array, Array]:
        phase, parameters = row
        binary = _STRUCTURE.unflatten(list(parameters))
        inside = model.domain.margin(binary, band) >= 0
        # Dividing makes the gradients of a binary outside the domain NaN too.
        return model.flux(phase, model.prepare(binary, band)) / jnp.where(inside, 1.0, math.nan), inside

    rows = phase.reshape(period.size, -1), parameters.reshape(-1, period.size).T
    flux, inside = one((rows[0][0], rows[1][0])) if period.size == 1 else jax.lax.map(one, rows)
    return flux.reshape(phase.shape).transpose(np.argsort(order).tolist()), inside.all()
