"""NumPyro's NUTS on jaxoplanet's solver, with a dense mass matrix, and the whole chain compiled as one function."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from benchmarks.worker import first_and_warm, serve
from jaxoplanet.core import kepler
from numpyro.distributions import Normal, Uniform
from numpyro.infer import MCMC, NUTS, init_to_value

WARM_UP, DRAWS = 300, 4000
# Regularising swamps this posterior's narrow directions, and deep trees only waste the warm-up.
TUNING = {"dense_mass": True, "regularize_mass_matrix": False, "max_tree_depth": 6}


def measure(time: np.ndarray, rv: np.ndarray, error: np.ndarray, optimum: dict, bounds: dict) -> dict[str, Any]:
    half = optimum["period"] / 2
    ranges = bounds | {"tc": (optimum["tc"] - half, optimum["tc"] + half), "secosw": (-1, 1), "sesinw": (-1, 1)}

    def model() -> None:
        p = {name: numpyro.sample(name, Uniform(*map(float, ranges[name]))) for name in optimum}
        e = numpyro.deterministic("e", p["secosw"] ** 2 + p["sesinw"] ** 2)
        numpyro.factor("inside", jnp.where(e < bounds["e"][1], 0.0, -jnp.inf))
        cos_w, sin_w = p["secosw"] / jnp.sqrt(e), p["sesinw"] / jnp.sqrt(e)
        eccentric = jnp.arctan2(jnp.sqrt(1 - e**2) * cos_w, e + sin_w)  # at conjunction
        sin_f, cos_f = kepler(2 * jnp.pi * (time - p["tc"]) / p["period"] + eccentric - e * jnp.sin(eccentric), e)
        curve = p["offset"] + p["k"] * (cos_w * (cos_f + e) - sin_w * sin_f)
        numpyro.sample("rv", Normal(curve, jnp.sqrt(error**2 + p["jitter"] ** 2)), obs=rv)

    @jax.jit
    def chain(key: jax.Array) -> dict[str, jax.Array]:
        kernel = NUTS(model, **TUNING, init_strategy=init_to_value(values=optimum))
        sampler = MCMC(kernel, num_warmup=WARM_UP, num_samples=DRAWS, progress_bar=False)
        sampler.run(key)
        return sampler.get_samples(group_by_chain=True)

    draws, times = first_and_warm(lambda: jax.block_until_ready(chain(jax.random.key(0))))
    return times | {"draws": draws}


if __name__ == "__main__":
    numpyro.enable_x64()
    serve(measure)
