"""Our whole fits of one star from many seeds, since how long a fit runs and how near it comes are both random."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from benchmarks.ours import first_orbit
from benchmarks.worker import serve, timed

import fit


def measure(
    time: np.ndarray, rv: np.ndarray, error: np.ndarray, variants: dict[str, dict], seeds: int
) -> dict[str, dict[str, Any]]:
    """For each variant of the settings: the median CPU seconds, those spent compiling, and each seed's draws."""
    observations = fit.Observations(time, rv, error, unit="m/s")
    settings = {name: fit.Settings.from_dict(variant) for name, variant in variants.items()}

    def timed_fit(name: str, seed: int) -> tuple[fit.StarFit, float]:
        return timed(partial(fit.fit_star, observations, replace(settings[name], seed=seed)))

    first = {name: timed_fit(name, 0)[1] for name in variants}
    runs = [{name: timed_fit(name, seed) for name in variants} for seed in range(seeds)]  # a busy spell slows all alike
    return {
        name: {
            "seconds": np.median([run[name][1] for run in runs]),
            "compiling": first[name] - runs[0][name][1],
            "draws": [first_orbit(run[name][0].draws) for run in runs],
        }
        for name in variants
    }


if __name__ == "__main__":
    serve(lambda **request: [measure(**request)])
