"""Gaussian ln L and its gradient, in nanoseconds a point, for 128 epochs × 1,024 orbits.

Ours is the target that the samplers call, so it also has a fit's priors and coordinates, which jaxoplanet is spared.
jaxoplanet is under autodiff, in the best of its layouts. All form the phase in double precision.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from benchmarks.harness import Bench
from benchmarks.lanes import TOLERANCE, Lanes, difference
from benchmarks.report import Row
from benchmarks.worker import DOUBLE, DTYPES, serve, short_turns

from fit import Observations
from fit.model.parameters import Orbits, Parameters

EPOCHS, ORBITS = 128, 1024
MODELS = "emulator", "exact"
STAR = Observations(*np.random.default_rng(0).uniform([0, -30, 1], [3000, 30, 3], (EPOCHS, 3)).T)


def lanes(model: str, precision: str) -> Lanes:
    x = np.random.default_rng(1).uniform([1e-3, 0, 0, -20, -20, 1], [1, 1, 0.95, 20, 20, 20], (ORBITS, 6)).T
    return Lanes.of(STAR, precision, 1, {"orbits": Orbits(*x[:5, None]), "jitter": x[5:]}, noise="white", model=model)


def rows(parameters: Parameters) -> np.ndarray:
    return np.vstack([*parameters.orbits, parameters["jitter"]])


def turns() -> Iterator[dict[str, Any]]:
    return short_turns({(model, precision): lanes(model, precision).call() for precision in DTYPES for model in MODELS})


def run(bench: Bench) -> list[Row]:
    ours = lanes("exact", DOUBLE)
    star = {"time": STAR.time - np.median(STAR.time), "rv": STAR.rv, "error": STAR.error}
    timings = bench.short_calls({"gradient": {}, "peers.jaxoplanet_gradient": star | {"x": ours.physical(rows)}})
    ns = {key: timing.seconds / EPOCHS / ORBITS * 1e9 for key, timing in timings.items()}
    reference, table = timings["jaxoplanet", DOUBLE].result, []
    for (code, precision), (_, result) in timings.items():
        gap = difference(result, ours.expected(rows, reference) if code in MODELS else reference)
        agrees = bench.report.check(gap <= TOLERANCE, f"ln L or its gradient from {code} ({precision})")
        row = {"Code": code, "Precision": precision, "ns a point": ns[code, precision]}
        row["÷ emulator"] = ns[code, precision] / ns["emulator", precision]
        table.append(row | {"Largest relative difference from jaxoplanet in double": gap, "Agrees": agrees})
    for precision in DTYPES:
        for code, wanted in ("jaxoplanet", 20), ("exact", 1.7):
            costs = ns["emulator", precision], ns[code, precision]
            bench.report.target("ln L and gradient, ns a point", code, *costs, wanted, (precision,) * 2)
    return table


if __name__ == "__main__":
    serve(turns)
