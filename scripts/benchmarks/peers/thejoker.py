"""The Joker's rejection sampler, in memory. A survey draws the prior once for all its stars, so that is not timed."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pymc
import thejoker
from astropy import units
from astropy.time import Time
from benchmarks.worker import seeded_turns, serve
from thejoker.units import with_unit

SPEED = units.m / units.s
KIPPING = 0.867, 3.03


def draw_prior(period: dict, size: int, seed: int) -> thejoker.JokerSamples:
    """What `JokerPrior.sample` gives, which would take ten times as long as the job that is timed."""
    rng, library = np.random.default_rng(seed), thejoker.JokerSamples()
    library["P"] = period["low"] * (period["high"] / period["low"]) ** rng.random(size) * units.day
    library["e"] = rng.beta(*KIPPING, size) * units.one
    library["omega"], library["M0"] = rng.uniform(-np.pi, np.pi, (2, size)) * units.rad
    library["s"] = np.zeros(size) * SPEED
    return library


def turns(time: np.ndarray, rv: np.ndarray, error: np.ndarray, priors: dict, batch: int) -> Iterator[dict[str, Any]]:
    with pymc.Model():
        prior = thejoker.JokerPrior.default(
            P_min=priors["period"]["low"] * units.day,
            P_max=priors["period"]["high"] * units.day,
            sigma_v=priors["offset"]["sd"] * SPEED,
            pars={"K": with_unit(pymc.Normal("K", 0.0, priors["k"]["sd"]), SPEED)},
        )
    data = thejoker.RVData(Time(time, format="jd", scale="tcb"), rv * SPEED, error * SPEED)
    sampler = thejoker.TheJoker(prior, rng=np.random.default_rng([0, 1]))

    def sample(library: thejoker.JokerSamples) -> dict[str, np.ndarray]:
        kept = sampler.rejection_sample(data, library, in_memory=True)
        return {"period": kept["P"].to_value(units.day), "k": abs(kept["K"].to_value(SPEED)), "e": kept["e"].value}

    return seeded_turns(
        lambda seed: partial(sample, draw_prior(priors["period"], batch, seed)), lambda kept: {"draws": kept}
    )


if __name__ == "__main__":
    serve(turns)
