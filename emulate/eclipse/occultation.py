"""The share of a distorted star's light that its companion hides, by Green's theorem.

About the centre of the star behind, let P(s, ψ) be the light at position angle ψ out to radius s. The hidden light is
the integral of P dψ around the outline of the star in front, whichever way the two overlap.
"""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.polynomial import polynomial

from ..polynomials import horner, sincos_turns
from .binary import Stars, Vector, limb_polynomial
from .harmonics import evaluate
from .roche import Roche, outline, trace
from .series import gauss_nodes, powers
from .surface import Surfaces

REACH = 1.25  # no outlines touch if the centres are further apart than so many summed radii
_RAYS, _RADII = 16, 8
_PSI = 2 * np.pi * np.arange(_RAYS) / _RAYS
_WAVES = np.arange(_RAYS // 2)
# From values on the rays to the coefficients (cosine or sine, wave) of a Fourier series.
_FOURIER = np.stack([f(_WAVES[:, None] * _PSI) for f in (np.cos, np.sin)]) * np.where(_WAVES, 2, 1)[:, None] / _RAYS
# Along a ray s = limb × sin α, in which the intensity is smooth. Polynomials are in 4α/π − 1.
_ALPHA = np.pi / 2 * gauss_nodes(_RADII)[0]
_INTEGRAL = (
    np.pi / 4 * polynomial.polyint(np.linalg.inv(polynomial.polyvander(4 * _ALPHA / np.pi - 1, _RADII - 1)), lbnd=-1)
)


def hidden_share(stars: Stars, surfaces: Surfaces, primary: Array, view: Vector, arc: int = 24) -> Array:
    """Of star 1 if `primary`, or else star 2, from the unit vector `view` in its frame, which is far from its pole.

    Each of the two arcs of the outline has `arc` nodes. Values need only 16, and slopes more.
    """
    stars, surfaces = jax.tree.map(lambda both: jnp.where(primary, both, both[::-1]), (stars, surfaces))
    (x, y, z), level = view, jnp.sqrt(view[0] ** 2 + view[1] ** 2)
    east, north = jnp.stack([-y, x, 0 * z]) / level, jnp.stack([-x * z, -y * z, level**2]) / level
    across = east[:, None] * np.cos(_PSI) + north[:, None] * np.sin(_PSI)
    mirror = np.array([[1, 1, 1], [-1, 1, 1]])
    shapes = Roche(stars.radius, stars.q, stars.spin, surfaces.level)
    sizes, depths = jax.vmap(lambda star, view, across: outline(star, tuple(view), tuple(across)))(
        shapes, mirror * jnp.stack(view), mirror[..., None] * across
    )

    sine, cosine = np.sin(_ALPHA)[:, None], np.cos(_ALPHA)[:, None]
    sky_x, sky_y, sky_z = (across[:, None] * sizes[0] * sine).reshape(3, -1)
    start = (depths[0] * sine + sizes[0] * cosine).ravel()
    direction, mu = trace(Roche(*(field[0] for field in shapes)), view, (sky_x, sky_y, sky_z), start)
    law = limb_polynomial(stars.limb_a[0], stars.limb_b[0])
    intensity = (evaluate(surfaces.intensity[0], direction) * horner(mu, law)).reshape(_RADII, _RAYS)
    light = _INTEGRAL @ (intensity * sizes[0] ** 2 * sine * cosine) @ _FOURIER.reshape(-1, _RAYS).T

    centre = jnp.stack([east[0], north[0]]) / stars.radius[0]
    back, front = _FOURIER @ sizes[0], _FOURIER @ sizes[1] * (stars.radius[1] / stars.radius[0])
    return _enclosed(light, back, front, centre, arc)


def _waves(cosine: Array, sine: Array) -> Array:
    """(cosine or sine, wave, point) of the multiples of an angle (point,)."""
    waves = powers(jax.lax.complex(cosine, sine), len(_WAVES))
    return jnp.stack([waves.real, waves.imag])


def _series(coefficients: Array, waves: Array) -> Array:
    """The Fourier series (cosine or sine, wave) at the angles that have these `_waves`."""
    return jnp.tensordot(coefficients, waves, 2)


def _place(back: Array, front: Array, centre: Array, turns: Array) -> tuple[Array, Array, Array, Array]:
    """At position angles `turns` on the front outline: s over the limb's radius, cos ψ, sin ψ, and dψ / d turns."""
    sine, cosine = sincos_turns(turns)
    waves = _waves(cosine, sine)
    size, slope = _series(front, waves), _series(front[::-1] * (_WAVES * np.array([[1], [-1]])), waves)
    x, y = centre[0] + size * cosine, centre[1] + size * sine
    inverse = 1 / jnp.sqrt(x * x + y * y + 1e-24)
    x, y = x * inverse, y * inverse
    rate = 2 * np.pi * inverse * (x * (slope * sine + size * cosine) - y * (slope * cosine - size * sine))
    return 1 / (inverse * _series(back, _waves(x, y))), x, y, rate


def _crossings(reach: Callable[[Array], Array]) -> Array:
    """The angles, in turns, at which the front outline enters and leaves the disc, within which `reach` is below 1.

    They only cut the integral where it has corners, so they need be neither exact nor all there are.
    """

    def zoom(step: Array, extremes: Array) -> Array:
        tried = extremes[:, None] + np.arange(-8, 8) / 16 * 0.125**step
        best = jnp.argmin(reach(tried) * np.array([[1], [-1]]), axis=1)
        return jnp.take_along_axis(tried, best[:, None], axis=1)[:, 0]

    nearest, furthest = jax.lax.fori_loop(0, 3, zoom, jnp.zeros(2))
    span = (furthest - nearest) % 1 - np.array([1, 0])

    def bisect(step: Array, share: Array) -> Array:
        return share + jnp.where(reach(nearest + share * span) < 1, 0.25, -0.25) * 0.5**step

    return nearest + jax.lax.fori_loop(0, 16, bisect, jnp.full(2, 0.5)) * span


def _enclosed(light: Array, back: Array, front: Array, centre: Array, arc: int) -> Array:
    """The share of `light`, which is P as (power, Fourier term), within the outline `front` about `centre`."""
    fixed = partial(_place, *jax.lax.stop_gradient((back, front, centre)))
    enters, leaves = _crossings(lambda turns: fixed(turns)[0])
    nodes, weights = gauss_nodes(arc)
    inner, outer = leaves - enters, 1 - (leaves - enters)
    turns = jnp.concatenate([enters + inner * nodes, leaves + outer * nodes, jnp.stack([enters, leaves])])
    reach, cosine, sine, rate = _place(back, front, centre, turns)
    waves, inside = _waves(cosine, sine).reshape(_RAYS, -1), reach < 1 - 1e-12
    alpha = jnp.where(inside, jnp.arcsin(jnp.where(inside, reach, 0)), np.pi / 2)
    on_rays = light @ waves
    enclosed, whole = horner(4 / np.pi * alpha - 1, list(on_rays)), on_rays.sum(axis=0)
    within, beyond = slice(arc), slice(arc, -2)
    arcs = inner * weights @ (enclosed * rate)[within] + outer * weights @ ((enclosed - whole) * rate)[beyond]

    # Beyond the limb P depends on ψ alone, and its series integrates term by term.
    (a, b), (cosines, sines) = light.sum(axis=0).reshape(2, -1), (waves[:, -2] - waves[:, -1]).reshape(2, -1)
    swept = jnp.arctan2(sine[-2] * cosine[-1] - cosine[-2] * sine[-1], cosine[-2] * cosine[-1] + sine[-2] * sine[-1])
    swept += 2 * np.pi * jnp.rint((outer * weights @ rate[beyond] - swept) / (2 * np.pi))
    limb = a[0] * swept + ((a * sines - b * cosines)[1:] / _WAVES[1:]).sum()
    return (arcs + limb) / (2 * np.pi * a[0])
