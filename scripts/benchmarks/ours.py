"""Our side of every fit: the whole `fit_star` call."""

from typing import Any

import numpy as np
from benchmarks.worker import first_and_warm, serve

import fit


def first_planet(result: fit.StarFit) -> dict[str, np.ndarray]:
    return {name: result.draws[name][..., 0] for name in ("period", "k", "e", "omega", "tc", "offset", "jitter")}


def measure(time: np.ndarray, rv: np.ndarray, error: np.ndarray, settings: dict[str, Any]) -> dict[str, Any]:
    observations, parsed = fit.Observations(time, rv, error, unit="m/s"), fit.Settings.from_dict(settings)
    result, times = first_and_warm(lambda: fit.fit_star(observations, parsed))
    return times | {
        "draws": first_planet(result),
        "diagnostics": result.diagnostics,
        "summary": result.summary,
        "periods": [row["period"] for row in result.tables["planets"]],
    }


if __name__ == "__main__":
    serve(measure)
