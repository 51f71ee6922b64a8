"""harv's rejection sampler, compiled and in single precision, as we are. It always draws the prior itself."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import harv
import numpy as np
from benchmarks.worker import Call, seeded_turns, serve
from harv.distributions import QuantityDistribution
from harv.models import StandardRV
from numpyro.distributions import Normal
from unxt import Q

CHUNK = 4096  # small enough to stay in the processor's cache, unlike the default


def turns(time: np.ndarray, rv: np.ndarray, error: np.ndarray, priors: dict, batch: int) -> Iterator[dict[str, Any]]:
    prior = StandardRV().default_prior(
        period_min=Q(priors["period"]["low"], "day"),
        period_max=Q(priors["period"]["high"], "day"),
        sigma_v0=Q(priors["offset"]["sd"], "m/s"),
        rv_semiamp=QuantityDistribution(Normal(0.0, priors["k"]["sd"]), "m/s"),
    )
    data = harv.RVData(time=Q(time - time.mean(), "day"), rv=Q(rv, "m/s"), rv_err=Q(error, "m/s"))
    sampler = harv.RejectionSampler(prior, harv.RVModel(), batch_size=CHUNK)

    def sample(seed: int) -> dict[str, np.ndarray]:
        kept = sampler.run(data, n_prior_samples=batch, seed=seed)
        draws = {"period": kept["period"], "k": abs(kept["rv_semiamp"]), "e": kept["eccentricity"]}
        return {name: np.asarray(getattr(values, "value", values)) for name, values in draws.items()}

    def prepare(seed: int) -> Call:
        sample(seed)  # it compiles again for each new number of kept draws
        return partial(sample, seed)

    return seeded_turns(prepare, lambda kept: {"draws": kept})


if __name__ == "__main__":
    serve(turns)
