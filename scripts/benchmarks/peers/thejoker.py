"""The Joker's rejection sampler, in memory. A survey draws the prior once for all its stars, so that is not timed."""

from typing import Any

import numpy as np
import pymc
import thejoker
from astropy import units
from astropy.time import Time
from benchmarks.worker import first_and_warm, serve
from thejoker.units import with_unit

SPEED = units.m / units.s


def measure(time: np.ndarray, rv: np.ndarray, error: np.ndarray, priors: dict, prior_draws: int) -> dict[str, Any]:
    with pymc.Model():
        prior = thejoker.JokerPrior.default(
            P_min=priors["period"]["low"] * units.day,
            P_max=priors["period"]["high"] * units.day,
            sigma_v=priors["offset"]["sd"] * SPEED,
            pars={"K": with_unit(pymc.Normal("K", 0.0, priors["k"]["sd"]), SPEED)},
        )
    library = prior.sample(size=prior_draws, rng=np.random.default_rng(0))
    data = thejoker.RVData(Time(time, format="jd", scale="tcb"), rv * SPEED, error * SPEED)
    sampler = thejoker.TheJoker(prior, rng=np.random.default_rng(1))
    kept, times = first_and_warm(lambda: sampler.rejection_sample(data, library, in_memory=True))
    draws = {"period": kept["P"].to_value(units.day), "k": abs(kept["K"].to_value(SPEED)), "e": kept["e"].value}
    return times | {"draws": {name: values[None] for name, values in draws.items()}}


if __name__ == "__main__":
    serve(measure)
