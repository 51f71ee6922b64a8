"""Two limb-darkened spheres that eclipse each other, by jaxoplanet."""

from collections.abc import Iterator
from functools import partial
from types import SimpleNamespace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from benchmarks.peers.jax_tuning import compiled, use_precision
from benchmarks.worker import DOUBLE, SINGLE, serve, short_turns
from jax.flatten_util import ravel_pytree
from jaxoplanet.core import kepler, limb_dark
from jaxoplanet.light_curves import limb_dark_light_curve
from jaxoplanet.orbits.keplerian import Central, System


def spheres(share: float, t: jax.Array, binary: dict[str, Any]) -> jax.Array:
    """Each star in turn as the host of a planet. `share` is star 1's part of the light."""
    b, flux = SimpleNamespace(**binary), 1.0
    for host, other, limb, omega, light in (
        (b.r1, b.r2, b.limb1, b.omega, share),
        (b.r2, b.r1, b.limb2, b.omega + np.pi, 1 - share),
    ):
        central = Central.from_orbital_properties(period=1.0, semimajor=1.0, radius=host)
        orbit = {"period": 1.0, "time_peri": 0.0, "eccentricity": b.e, "omega_peri": omega, "inclination": b.incl}
        flux += light * limb_dark_light_curve(System(central).add_body(radius=other, **orbit), jnp.stack(limb))(t)[:, 0]
    return flux


def tuned_spheres(share: float, t: jax.Array, binary: dict[str, Any]) -> jax.Array:
    b = SimpleNamespace(**binary)
    sin_f, cos_f = kepler(2 * np.pi * t, b.e)
    sin_u = sin_f * jnp.cos(b.omega) + cos_f * jnp.sin(b.omega)
    apart = (1 - b.e**2) / (1 + b.e * cos_f) * jnp.sqrt(1 - (sin_u * jnp.sin(b.incl)) ** 2)
    back, front = jnp.where(sin_u > 0, b.r1, b.r2), jnp.where(sin_u > 0, b.r2, b.r1)
    deficits = limb_dark.deficit_vector(2, order=20)(apart / back, front / back)
    laws = (limb_dark.greens_basis_transform(jnp.stack(limb)) for limb in (b.limb1, b.limb2))
    first, second = (deficits @ (law / (np.pi * (law[0] + law[1] / 1.5))) for law in laws)
    return 1 + jnp.where(sin_u > 0, share * first, (1 - share) * second)


def turns(phase: np.ndarray, binary: dict[str, Any], share: float) -> Iterator[dict[str, Any]]:
    use_precision(DOUBLE)

    def prepared(curve: Any) -> Any:
        """With the binary in one array, which is quicker to pass than many."""
        values, unravel = ravel_pytree(binary)
        return partial(compiled(lambda t, values: curve(share, t, unravel(values))), jnp.asarray(phase), values)

    calls = {("jaxoplanet", DOUBLE): prepared(spheres), ("jaxoplanet tuned", DOUBLE): prepared(tuned_spheres)}
    with jax.enable_x64(False):  # or its constants would be doubles
        single = prepared(tuned_spheres)
    return short_turns(calls | {("jaxoplanet tuned", SINGLE): jax.enable_x64(False)(single)})


if __name__ == "__main__":
    serve(turns)
