"""One star's Roche equipotential, in units of the radius of the sphere with its volume."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jax import Array
from numpy.typing import NDArray

from .binary import Vector, dot

State = TypeVar("State")


class Roche(NamedTuple):
    """The `radius`, `q` and `spin` of `Stars`, and the potential at the surface."""

    radius: Array
    q: Array
    spin: Array
    level: Array

    def field(self, point: Vector) -> tuple[Array, Vector]:
        """The potential less `level`, which is positive inside, and its gradient."""
        (x, y, z), rho = point, self.radius
        r2 = dot(point, point)
        own, other = 1 / jnp.sqrt(r2), 1 / jnp.sqrt(1 - 2 * rho * x + rho * rho * r2)
        potential = own + self.q * rho * (other - 1 - rho * x) + self.spin / 2 * (x * x + y * y)
        pull = own**3 + self.q * (rho * other) ** 3
        along = (self.spin - pull) * x + self.q * rho * rho * (other**3 - 1)
        return potential - self.level, (along, (self.spin - pull) * y, -pull * z)


def _solve(step: Callable[[Roche, State], State], star: Roche, start: State, steps: int) -> State:
    """Newton's method. At the root, one last step has the root's own derivatives, so the loop needs none."""
    fixed, start = jax.lax.stop_gradient((star, start))
    return step(star, jax.lax.stop_gradient(jax.lax.fori_loop(1, steps, lambda _, x: step(fixed, x), start)))


def _along(direction: Vector, distance: Array) -> Vector:
    return direction[0] * distance, direction[1] * distance, direction[2] * distance


def _shifted(point: Vector, direction: Vector, distance: Array) -> Vector:
    x, y, z = _along(direction, distance)
    return point[0] + x, point[1] + y, point[2] + z


def with_volume(radius: Array, q: Array, spin: Array, direction: Vector, weights: NDArray) -> tuple[Roche, Array]:
    """The star, and its radii toward `direction`: the nodes of a mean over the sphere with these `weights`."""

    def step(star: Roche, state: tuple[Array, Array]) -> tuple[Array, Array]:
        r = state[0]
        potential, gradient = star.field(_along(direction, r))
        slope = dot(gradient, direction)
        by_level = weights * r * r / slope
        level = ((1 - weights @ r**3) / 3 + by_level @ potential) / by_level.sum()
        return r + (level - potential) / slope, level

    star = Roche(radius, q, spin, jnp.zeros(()))
    radii, level = _solve(step, star, (jnp.ones(len(weights)), jnp.ones(())), 6)
    return star._replace(level=level), radii


def outline(star: Roche, view: Vector, across: Vector) -> tuple[Array, Array]:
    """The limb's radius on the sky in the directions `across`, and its depth toward the observer at `view`."""

    def step(star: Roche, state: tuple[Array, Array]) -> tuple[Array, Array]:
        size, depth = state
        point = _shifted(_along(across, size), view, depth)
        (potential, gradient), (_, bend) = jax.jvp(star.field, (point,), (_along(view, jnp.ones_like(size)),))
        tilt = dot(gradient, view)
        deeper = -tilt / dot(bend, view)
        wider = -(potential + tilt * deeper / 2) / dot(gradient, across)
        return size + wider, depth + deeper - wider * dot(bend, across) / dot(bend, view)

    return _solve(step, star, (jnp.ones_like(across[0]), jnp.zeros_like(across[0])), 4)


def trace(star: Roche, view: Vector, sky: Vector, depth: Array) -> tuple[Vector, Array]:
    """The direction from the centre, and μ, where lines of sight through `sky` meet the surface near `depth`."""

    def step(star: Roche, depth: Array) -> Array:
        potential, gradient = star.field(_shifted(sky, view, depth))
        return depth - potential / dot(gradient, view)

    point = _shifted(sky, view, _solve(step, star, depth, 4))
    gradient = star.field(point)[1]
    return _along(point, 1 / jnp.sqrt(dot(point, point))), -dot(gradient, view) / jnp.sqrt(dot(gradient, gradient))
