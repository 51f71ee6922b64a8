"""What the network is told about a star, and the sizes of the effects that its outputs multiply."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from .binary import Stars
from .passbands import Passband

FEATURES, LIGHT_SCALES, ECLIPSE_SCALES = 20, 6, 3


class Inputs(NamedTuple):
    """Each is (star, ..., its own count). Every scale vanishes with its effect, so small stars are exact spheres."""

    features: Array
    light_scales: Array
    eclipse_scales: Array


def network_inputs(stars: Stars, band: Passband) -> Inputs:
    """For both `stars`, each with the other as its companion. Temperatures and `band` enter only through ratios."""
    rho, tide, spin = stars.radius, stars.tide, stars.spin
    # The heat that a star's nearest point returns, over its own; first of direct light, then with one more bounce.
    dilution = stars.albedo * (rho[::-1] / (1 - rho)) ** 2
    direct = dilution * (stars.t[::-1] / stars.t) ** 4
    heat = direct * (1 + 0.6 * direct[::-1])

    parts, slopes = band.spectrum(stars.t)
    radiance = parts.sum(axis=0)
    slope = (parts * slopes).sum(axis=0) / radiance
    spread = (parts * slopes**2).sum(axis=0) / radiance / slope**2 - 1
    # Planck's law is applied here, where it is far from linear. The network need only say how much surface is so hot.
    noon, evening = band.radiance(stars.t * jnp.sqrt(jnp.sqrt(1 + jnp.stack([heat, heat / 3])))) / radiance - 1
    darkening = stars.beta * slope / 4

    features = [
        *(7 * both - 1.3 for both in (rho, rho[::-1])),
        *(30 * both - 0.5 for both in (tide, tide[::-1], spin, spin[::-1])),
        *(3 * both - 1.5 for both in (stars.beta, stars.beta[::-1])),
        *(3 * both / (both + 0.3) - 0.5 for both in (heat, direct[::-1])),
        jnp.log(stars.q),
        jnp.log(rho[::-1] / rho),
        2 * jnp.log(slope / 4),
        1.5 * darkening - 0.8,
        25 * spread - 0.5,
        jnp.log(1 + heat),
        jnp.log(1 + noon) / 2,
        2 * stars.albedo * stars.albedo[::-1] - 0.7,
        3 * stars.limb_a - 1.5,
        3 * stars.limb_b - 0.5,
    ]
    light = [tide, spin, tide * darkening, spin * darkening, noon / 4, evening]
    eclipse = [tide + spin, (tide + spin)[::-1], noon / (noon + 2)]
    return Inputs(*(jnp.stack(columns, axis=-1) for columns in (features, light, eclipse)))
