"""The light model, called for many binaries at once."""

from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np

from emulate import eclipse
from emulate.eclipse import Binary, LightModel, Passband
from emulate.eclipse.passbands import NODES
from fit.eclipse.coordinates import Coordinates, Stars
from fit.errors import InputError
from fit.model.part import Part
from fit.runtime.arrays import Array, namespace
from fit.runtime.kernels import Kernel
from fit.runtime.padding import pad
from fit.spec.photometry import UNSTATED_BAND, Photometry

ASSUMED_BAND = "Kepler"  # broad, and in the middle of the optical
# Gravity darkening and albedo of each star, between those of convective and of radiative envelopes.
SURFACE, SURFACE_SD = np.array([0.6, 0.6, 0.7, 0.7]), np.array([0.3, 0.3, 0.25, 0.25])
_LEAVES, _STRUCTURE = jax.tree.flatten(Binary(0, 0, 0, 0, 0, 0, 0, 0, (0, 0), (0, 0), 0, 0, 0, 0))
_BLOCK = 64  # binaries in one call from the host


class Optics(Part):
    model: LightModel
    bands: Array  # (band, node's wavelength and then its weight)

    @classmethod
    def of(cls, model: LightModel, photometry: Photometry) -> Self:
        """With this `model`, for the bands of `photometry`."""
        try:
            bands = [eclipse.passband(ASSUMED_BAND if name == UNSTATED_BAND else name) for name in photometry.bands]
        except ValueError:
            known = eclipse.passband_names()
            unknown = next(name for name in photometry.bands if name not in (*known, UNSTATED_BAND))
            raise InputError(f"there is no passband {unknown!r}; the names are {', '.join(known)}") from None
        return cls(model, np.array([np.concatenate([np.asarray(part) for part in band]) for band in bands]))

    @property
    def wavelengths(self) -> Array:
        """(band,): their means, in nm."""
        xp = namespace(self.bands)
        return xp.exp((xp.log(self.bands[:, :NODES]) * self.bands[:, NODES:]).sum(axis=1))

    def stars(self, x: Array) -> tuple[Coordinates, Stars]:
        """What the rows `x` (row, lane) stand for."""
        named = Coordinates.of(x, len(self.bands))
        return named, Stars.at(named, self.model.domain, self.wavelengths[0])

    def flux(self, stars: Stars, phase: Array, surface: np.ndarray = SURFACE) -> Array:
        """(band, lane, point): of `stars` with their third light, at `phase` (lane, point) from their conjunction.

        `surface` has the two stars' β, and then their albedos.
        """
        xp, shape = namespace(stars.e, phase), stars.third_light.shape
        binary = Binary._make([*(getattr(stars, name) for name in Binary._fields[: -len(surface)]), *surface])
        numbers = xp.stack([xp.broadcast_to(value, shape) for value in jax.tree.leaves(binary)], axis=-1)
        parts = numbers, self.bands[:, None], phase + stars.conjunction[:, None]
        rows = xp.concat([xp.broadcast_to(part, (*shape, part.shape[-1])) for part in parts], axis=-1)
        flux = (self._on_host if xp is np else self._traced)(rows.reshape(-1, rows.shape[-1]))
        return 1 + (1 - stars.third_light[:, :, None]) * (flux.reshape(*shape, -1) - 1)

    def _traced(self, rows: Any) -> Array:
        def one(row: jax.Array) -> jax.Array:
            return _flux(self.model, row)

        # The exact model branches, so it gains nothing from lanes.
        return jax.vmap(one)(rows) if self.model.routine_times else jax.lax.map(one, rows)

    def _on_host(self, rows: Array) -> Array:
        kernel = Kernel(_fluxes, (self.model, np.zeros(1)), plain=self.model.routine_times > 0)
        blocks = (rows[start : start + _BLOCK] for start in range(0, len(rows), _BLOCK))
        return np.concatenate([kernel(pad(block, _BLOCK), np.array(len(block)))[: len(block)] for block in blocks])


def _flux(model: LightModel, row: jax.Array) -> jax.Array:
    numbers, wavelength, weight, phase = jnp.split(row, len(_LEAVES) + NODES * np.arange(3))
    binary = jax.tree.unflatten(_STRUCTURE, jnp.unstack(numbers))
    return model.flux_near_eclipses(phase, model.prepare(binary, Passband(wavelength, weight)))


def _fluxes(constants: tuple[LightModel, jax.Array], rows: jax.Array, count: jax.Array) -> jax.Array:
    def add(index: jax.Array, fluxes: jax.Array) -> jax.Array:
        return jax.lax.dynamic_update_index_in_dim(fluxes, _flux(constants[0], rows[index]), index, 0)

    return jax.lax.fori_loop(0, count, add, jnp.zeros((len(rows), rows.shape[1] - len(_LEAVES) - 2 * NODES)))
