"""NumPyro's NUTS on jaxoplanet's solver, with all chains and their warm-up compiled as one function.

The dense metric is the curvature at the optimum, so that a short warm-up need only find the step.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from benchmarks.peers.jax_tuning import compiled, use_precision
from benchmarks.worker import seeded_turns, serve
from jax.flatten_util import ravel_pytree
from jaxoplanet.core import kepler
from numpyro.distributions import Normal, Uniform
from numpyro.infer import MCMC, NUTS, init_to_value
from numpyro.infer.util import potential_energy, unconstrain_fn

# Vectorised chains all wait for the deepest tree, and with this metric even a lone one gains nothing from a deeper.
TUNING = {"dense_mass": True, "adapt_mass_matrix": False, "step_size": 0.5, "max_tree_depth": 3}
WARM_UP = 60


def turns(
    time: np.ndarray,
    rv: np.ndarray,
    error: np.ndarray,
    optimum: dict,
    bounds: dict,
    chains: int,
    draws: int,
    precision: str,
) -> Iterator[dict[str, Any]]:
    use_precision(precision)
    # In single precision, a Julian date is good only to a quarter of a day.
    time, start, half = time - optimum["tc"], optimum | {"tc": 0.0}, optimum["period"] / 2
    ranges = bounds | {"tc": (-half, half), "secosw": (-1, 1), "sesinw": (-1, 1)}

    def model() -> None:
        p = {name: numpyro.sample(name, Uniform(*map(float, ranges[name]))) for name in optimum}
        e = p["secosw"] ** 2 + p["sesinw"] ** 2
        numpyro.factor("inside", jnp.where(e < bounds["e"][1], 0.0, -jnp.inf))
        cos_w, sin_w = p["secosw"] / jnp.sqrt(e), p["sesinw"] / jnp.sqrt(e)
        eccentric = jnp.arctan2(jnp.sqrt(1 - e**2) * cos_w, e + sin_w)  # at conjunction
        sin_f, cos_f = kepler(2 * jnp.pi * (time - p["tc"]) / p["period"] + eccentric - e * jnp.sin(eccentric), e)
        curve = p["offset"] + p["k"] * (cos_w * (cos_f + e) - sin_w * sin_f)
        numpyro.sample("rv", Normal(curve, jnp.sqrt(error**2 + p["jitter"] ** 2)), obs=rv)

    centre, unravel = ravel_pytree(unconstrain_fn(model, (), {}, start))
    metric = np.linalg.inv(jax.jit(jax.hessian(lambda x: potential_energy(model, (), {}, unravel(x))))(centre))

    @compiled
    def sample(key: jax.Array) -> dict[str, jax.Array]:
        start_at = init_to_value(values=start)
        kernel = NUTS(model, **TUNING, inverse_mass_matrix=jnp.asarray(metric), init_strategy=start_at)
        lengths = {"num_warmup": WARM_UP, "num_samples": draws, "num_chains": chains}
        sampler = MCMC(kernel, **lengths, chain_method="vectorized", progress_bar=False)
        sampler.run(key)
        return sampler.get_samples(group_by_chain=True)

    def describe(samples: dict[str, jax.Array]) -> dict[str, Any]:
        p = {name: np.asarray(values, dtype=float) for name, values in samples.items()}
        return {"draws": p | {"tc": p["tc"] + optimum["tc"], "e": p["secosw"] ** 2 + p["sesinw"] ** 2}}

    return seeded_turns(lambda seed: partial(sample, jax.random.key(seed)), describe)


if __name__ == "__main__":
    serve(turns)
