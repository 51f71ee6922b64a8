"""harv's rejection sampler, compiled. It always draws the prior itself."""

from typing import Any

import harv
import jax
import numpy as np
from benchmarks.worker import first_and_warm, serve
from harv.distributions import QuantityDistribution
from harv.models import StandardRV
from numpyro.distributions import Normal
from unxt import Q

BATCH = 4096  # small enough to stay in the processor's cache, unlike the default


def measure(time: np.ndarray, rv: np.ndarray, error: np.ndarray, priors: dict, prior_draws: int) -> dict[str, Any]:
    prior = StandardRV().default_prior(
        period_min=Q(priors["period"]["low"], "day"),
        period_max=Q(priors["period"]["high"], "day"),
        sigma_v0=Q(priors["offset"]["sd"], "m/s"),
        rv_semiamp=QuantityDistribution(Normal(0.0, priors["k"]["sd"]), "m/s"),
    )
    data = harv.RVData(time=Q(time - time.mean(), "day"), rv=Q(rv, "m/s"), rv_err=Q(error, "m/s"))
    sampler = harv.RejectionSampler(prior, harv.RVModel(), batch_size=BATCH)
    kept, times = first_and_warm(lambda: jax.block_until_ready(sampler.run(data, n_prior_samples=prior_draws, seed=0)))
    draws = {"period": kept["period"], "k": abs(kept["rv_semiamp"]), "e": kept["eccentricity"]}
    return times | {
        "draws": {name: np.asarray(getattr(values, "value", values))[None] for name, values in draws.items()}
    }


if __name__ == "__main__":
    jax.config.update("jax_enable_x64", True)
    serve(measure)
