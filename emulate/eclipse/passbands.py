"""Passbands, each reduced to a few wavelengths at which to sum Planck's law."""

import functools
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from .series import gauss_nodes

NODES = 8
SECOND_RADIATION_CONSTANT = 1.438776877e7  # hc/k, in nm K


class Passband(NamedTuple):
    """A Gauss rule for the mean over ln λ, weighted by the transmission: `wavelength` in nm, and `weight`."""

    wavelength: Array
    weight: Array

    @property
    def mean(self) -> Array:
        """The geometric mean wavelength, in nm."""
        return jnp.exp(self.weight @ jnp.log(self.wavelength))

    @property
    def width(self) -> Array:
        """The standard deviation of ln λ."""
        return jnp.sqrt(self.weight @ jnp.log(self.wavelength / self.mean) ** 2)

    def spectrum(self, t: Array) -> tuple[Array, Array]:
        """Each node's part of the `radiance` at temperatures `t` (...), and its d ln B / d ln T; both (node, ...)."""
        wavelength, weight = (values.reshape(-1, *[1] * t.ndim) for values in self)
        x = SECOND_RADIATION_CONSTANT / wavelength * (1 / t)
        occupancy = 1 / (jnp.exp(x) - 1)
        return weight * (1000 / wavelength) ** 4 * occupancy, x * (1 + occupancy)

    def radiance(self, t: Array) -> Array:
        """Of a black body at temperatures `t`, on an arbitrary scale."""
        return functools.reduce(jnp.add, self.spectrum(t)[0])


PassbandLike = str | Passband | tuple[ArrayLike, ArrayLike]


def passband_names() -> tuple[str, ...]:
    """The names that `passband` knows."""
    return tuple(_tables())


def passband(band: PassbandLike) -> Passband:
    """`band` ready for use: a name, or wavelengths in nm with the transmission there, which weights the energy."""
    if isinstance(band, Passband):
        return band
    if isinstance(band, str):
        return _named(band)
    try:
        wavelength, transmission = band
    except (TypeError, ValueError):
        raise ValueError("a passband is a name, or a pair of arrays: nm and transmission") from None
    traced = any(isinstance(values, jax.core.Tracer) for values in (wavelength, transmission))
    xp: Any = jnp if traced else np
    wavelength, transmission = xp.asarray(wavelength, float), xp.asarray(transmission, float)
    if wavelength.ndim != 1 or wavelength.shape != transmission.shape or len(wavelength) < 2:
        raise ValueError("a passband needs at least two wavelengths, and one transmission for each")
    steps = xp.diff(wavelength)
    ordered = xp.isfinite(wavelength).all() & (wavelength > 0).all() & ((steps > 0).all() | (steps < 0).all())
    positive = xp.isfinite(transmission).all() & (transmission >= 0).all() & (transmission > 0).any()
    if not traced and not ordered:
        raise ValueError("a passband's wavelengths must be positive, finite and in order, with none repeated")
    if not traced and not positive:
        raise ValueError("a passband's transmission must be finite, nowhere negative and somewhere positive")
    nodes, weights = _gauss_rule(xp, wavelength, transmission)
    with jax.ensure_compile_time_eval():  # a named band is cached, and may first be asked for inside jit
        return Passband(jnp.asarray(nodes), jnp.asarray(xp.where(ordered & positive, weights, np.nan)))


def _gauss_rule(xp: Any, wavelength: Array, transmission: Array) -> tuple[Array, Array]:
    """By Stieltjes's recurrence and Golub and Welsch's eigenproblem, for a transmission that is linear in between."""
    share, weights = (values[:, None] for values in gauss_nodes(NODES + 1))
    fine, height = (values[:-1] + share * xp.diff(values) for values in (wavelength, transmission))
    x, mass = xp.log(fine).ravel(), (weights * xp.abs(xp.diff(wavelength)) * height / fine).ravel()
    mass = mass / mass.sum()
    diagonal, beside, previous, current = [], [0.0], 0 * x, 1 + 0 * x
    for _ in range(NODES):
        diagonal.append(mass @ (x * current**2))
        following = (x - diagonal[-1]) * current - beside[-1] * previous
        beside.append(xp.sqrt(mass @ following**2))
        previous, current = current, following / beside[-1]
    off = xp.diag(xp.stack(beside[1:-1]), 1)
    nodes, vectors = xp.linalg.eigh(xp.diag(xp.stack(diagonal)) + off + off.T)
    return xp.exp(nodes), vectors[0] ** 2


@functools.cache
def _tables() -> dict[str, dict[str, Any]]:
    return tomllib.loads(Path(__file__).with_name("passbands.toml").read_text(encoding="utf-8"))


@functools.cache
def _named(name: str) -> Passband:
    if name not in _tables():
        raise ValueError(f"there is no passband {name!r}; give nm and transmission, or one of {', '.join(_tables())}")
    table = _tables()[name]
    transmission = np.array(table["transmission"], float)
    wavelength = table["start"] + table["step"] * np.arange(len(transmission))
    return passband((wavelength, transmission * wavelength if table["counts_photons"] else transmission))
