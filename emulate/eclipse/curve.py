"""The light curve of a detached eclipsing binary."""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.core import Tracer
from jax.typing import ArrayLike

from ..compiling import as_one_routine, compiler_options, hints_on
from . import passbands
from .binary import Binary
from .emulator import load_emulator
from .exact import ROCHE
from .model import LightModel
from .passbands import NODES, Passband, PassbandLike

_NUMBERS = {float, int, np.float64}
_LEAVES, _STRUCTURE = jax.tree.flatten(Binary(0, 0, 0, 0, 0, 0, 0, 0, (0, 0), (0, 0), 0, 0, 0, 0))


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
    chosen = _named(model) if isinstance(model, str) else model
    if not isinstance(chosen, LightModel):
        raise ValueError(f'model must be "emulator", "exact" or a LightModel, not {model!r}')
    try:
        (a1, b1), (a2, b2) = limb1, limb2
    except (TypeError, ValueError):
        raise ValueError("limb1 and limb2 must each be a pair of coefficients, (a, b)") from None
    given = period, tp, e, omega, incl, r1, r2, q, t1, t2, a1, b1, a2, b2, beta1, beta2, albedo1, albedo2
    band, t = passbands.passband(passband), t if isinstance(t, Array) else _array(t)
    values = _stacked(given)
    if values.ndim == 1 and 0 < t.size <= chosen.routine_times and not _traced((t, values, *band, model)):
        flux = _routine(chosen, t.shape, t.dtype)(*band, t, values)
        suspect = math.isnan(np.asarray(flux).item(0))
    else:
        flux = _light_curve(chosen, band, t, values)
        suspect = not isinstance(flux, Tracer) and bool(np.isnan(np.asarray(flux)).any())
    if suspect:
        with jax.ensure_compile_time_eval():  # the caller may be inside jit, with constants for arguments
            chosen.domain.check(jax.tree.unflatten(_STRUCTURE, list(values[2:])), band)
    return flux


def _named(name: str) -> LightModel | None:
    return load_emulator() if name == "emulator" else ROCHE if name == "exact" else None


def _traced(values: Any) -> bool:
    return any(issubclass(kind, Tracer) for kind in set(map(type, jax.tree.leaves(values))))


def _array(values: Any) -> Any:
    return jnp.asarray(values, float) if _traced(values) else np.asarray(values, float)


def _stacked(parameters: tuple[ArrayLike, ...]) -> Any:
    """As one array (parameter, ...): handing JAX eighteen scalars would take as long as the curve."""
    if _NUMBERS.issuperset(map(type, parameters)):
        return np.array(parameters, float)
    xp: Any = jnp if _traced(parameters) else np
    return xp.stack(xp.broadcast_arrays(*map(_array, parameters)))


@functools.lru_cache(maxsize=64)
def _routine(model: LightModel, shape: tuple[int, ...], dtype: np.dtype) -> Callable[..., Array]:
    """`_light_curve` for one binary at times of this `shape`, compiled whole with the weights in it.

    Loop by loop, most of a short curve's time would go on starting the loops. The options that a routine needs cannot
    be given inside a caller's jit, so this serves plain calls only.
    """
    curve = as_one_routine(lambda nm, weight, *rest: _light_curve(model, Passband(nm, weight), *rest))
    band, values = (jax.ShapeDtypeStruct((size,), float) for size in (NODES, 2 + len(_LEAVES)))
    options: dict[str, Any] = compiler_options() | ({"xla_cpu_prefer_vector_width": 512} if hints_on() else {})
    return jax.jit(curve).lower(band, band, jax.ShapeDtypeStruct(shape, dtype), values).compile(options)


@jax.jit
def _light_curve(model: LightModel, band: Passband, t: Array, values: Array) -> Array:
    """Each binary is prepared once, for all of its times."""
    period, tp, parameters = values[0], values[1], values[2:]
    shape = jnp.broadcast_shapes(t.shape, period.shape)
    binaries = (1,) * (len(shape) - period.ndim) + period.shape
    order = sorted(range(len(shape)), key=lambda axis: binaries[axis] == 1)
    timed = jnp.where((period > 0) & (period < math.inf), 1.0, math.nan)
    phase = ((t.astype(float) - tp) * (timed / period)).transpose(order)
    if not phase.size:
        return jnp.zeros(shape)

    def one(row: tuple[Array, Array]) -> Array:
        phase, parameters = row
        binary = jax.tree.unflatten(_STRUCTURE, list(parameters))
        inside = model.domain.margin(binary, band) >= 0
        # Dividing makes the gradients of a binary outside the domain NaN too.
        return model.flux(phase, model.prepare(binary, band)) / jnp.where(inside, 1.0, math.nan)

    rows = phase.reshape(period.size, -1), parameters.reshape(-1, period.size).T
    flux = one((rows[0][0], rows[1][0])) if period.size == 1 else jax.lax.map(one, rows)
    return flux.reshape(phase.shape).transpose(np.argsort(order).tolist())
