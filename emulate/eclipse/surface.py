"""Both stars' shapes and brightness at one separation: gravity darkening, irradiation and the passband."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ..compiling import stored_values as stored
from .binary import Stars, dot
from .harmonics import as_polynomials, project
from .passbands import Passband
from .roche import with_volume

ORDERS, TERMS = 4, 17
_RINGS, _SECTORS = 24, 4  # about the line of centres, on the quarter of a star that has y > 0 and z > 0
_BOUNCES = 3  # there and back; each is a few per cent of the last, at most
_RAMP = 4.8 / _RINGS  # one and a half rings

_cosines, _weights = np.polynomial.legendre.leggauss(_RINGS)
_x, _azimuth = np.repeat(_cosines, _SECTORS), np.tile((np.arange(_SECTORS) + 0.5) * np.pi / 2 / _SECTORS, _RINGS)
_DIRECTION = np.stack([_x, np.sqrt(1 - _x**2) * np.cos(_azimuth), np.sqrt(1 - _x**2) * np.sin(_azimuth)])
_WEIGHTS = np.repeat(_weights, _SECTORS) / 2 / _SECTORS
_NIGHT = _RINGS // 4 * _SECTORS  # so many nodes at the back, beyond 135°, never see the companion


class Surfaces(NamedTuple):
    """Both stars, along the first axis. Light is in units of a uniform sphere's at the star's mean temperature."""

    level: Array  # of `Roche`
    light: Array  # (2, order, term): harmonics of the light over the directions of the normals
    intensity: Array  # (2, order, power): `as_polynomials` of the intensity over directions from the centre


class _Mesh(NamedTuple):
    level: Array
    point: Array  # (3, node), in units of the separation
    normal: Array  # (3, node)
    area: Array  # over the sphere's, with the node's three mirror images
    flux: Array  # T⁴ over its mean, before irradiation


def surfaces(stars: Stars, band: Passband) -> Surfaces:
    """Of `stars` at one separation, seen through `band`."""
    mesh = jax.vmap(_mesh)(stars)
    heat = _irradiated(mesh, stars) / stars.t[:, None] ** 4
    # The rounded horizon dips a little below zero, which the fiercest irradiation would magnify.
    local = stars.t[:, None] * jnp.sqrt(jnp.sqrt(jnp.maximum(heat, mesh.flux / 4)))
    intensity = stored(band.radiance(local) / band.radiance(stars.t)[:, None])
    light = jax.vmap(lambda values, normal: project(values, tuple(normal), ORDERS, TERMS))
    x, y, z = jnp.asarray(_DIRECTION)
    by_direction = jax.vmap(lambda values: project(values * _WEIGHTS, (x, y, z), ORDERS, TERMS))(intensity)
    return Surfaces(mesh.level, light(intensity * mesh.area, mesh.normal), as_polynomials(by_direction))


def _mesh(star: Stars) -> _Mesh:
    x, y, z = jnp.asarray(_DIRECTION)
    roche, r = with_volume(star.radius, star.q, star.spin, (x, y, z), _WEIGHTS)
    gradient = roche.field((r * x, r * y, r * z))[1]
    gravity = jnp.sqrt(dot(gradient, gradient))
    area = -jnp.asarray(_WEIGHTS) * r * r * gravity / dot(gradient, (x, y, z))
    flux = jnp.exp(star.beta * jnp.log(gravity))
    normal = -jnp.stack(gradient) / gravity
    return _Mesh(roche.level, star.radius * r * _DIRECTION, normal, area, flux * area.sum() / (flux @ area))


def _irradiated(mesh: _Mesh, stars: Stars) -> Array:
    """T⁴ (2, node), with the share of the incident flux that each star returns."""
    kernel = _view_factors(mesh.point[..., _NIGHT:], mesh.normal[..., _NIGHT:])
    own = mesh.flux * stars.t[:, None] ** 4
    day, size = own[:, _NIGHT:], mesh.area[:, _NIGHT:] * stars.radius[:, None] ** 2

    def bounce(_: int, flux: Array) -> Array:
        first = day[0] + stars.albedo[0] * (kernel @ (size[1] * flux[1]))
        return jnp.stack([first, day[1] + stars.albedo[1] * ((size[0] * first) @ kernel)])

    return own.at[:, _NIGHT:].set(jax.lax.fori_loop(0, _BOUNCES, bounce, day))


def _view_factors(point: Array, normal: Array) -> Array:
    """cos θ₁ cos θ₂ / distance² between nodes (of star 1, of star 2), summed over mirror images."""
    point, normal = stored((point, normal))
    (x1, y1, z1), (a1, b1, c1) = point[0][..., None], normal[0][..., None]
    (x2, y2, z2), (a2, b2, c2) = point[1][:, None], normal[1][:, None]
    dx, total = 1 - x1 - x2, jnp.zeros(())
    for y_sign, z_sign in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
        dy, dz = y_sign * y2 - y1, z_sign * z2 - z1
        inverse = 1 / jnp.sqrt(dx * dx + dy * dy + dz * dz)
        first, second = a1 * dx + b1 * dy + c1 * dz, a2 * dx - y_sign * b2 * dy - z_sign * c2 * dz
        total = total + _ramp(first * inverse) * _ramp(second * inverse) * inverse**2
    return stored(total)


def _ramp(cosine: Array) -> Array:
    """max(cosine, 0) with its corner rounded and its integral kept, so that a sum over nodes has no mesh noise."""
    u = (cosine * (1 / _RAMP)) ** 2
    return (cosine + jnp.where(u < 1, _RAMP * (3 / 16 + u * (9 / 8 - 5 / 16 * u)), jnp.abs(cosine))) / 2
