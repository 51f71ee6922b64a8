"""Gaussian ln L and its gradient under correlated noise, at 500 epochs, in microseconds a lane of 256.

Both codes have the same covariance and no planet. Ours is the target that the samplers call, so it also has a fit's
priors and coordinates, and a term for what a night shares. celerite2 has only double precision. It runs through its
JAX interface, and through its `backprop` functions with the chain rule written by hand. Targets are against the faster.
"Recursions alone" is its four C++ calls with the matrices ready made: no gradient yet, but a floor for any use of it.

Slopes are checked against differences of celerite2's ln L. Its own are only shown: version 0.3.3 keeps too little of
its workspace when a kernel has over four columns, as rotation's nine are, and they come out wrong. It is timed all the
same. Its loops for such kernels are also not unrolled.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from benchmarks.harness import SHORT_TURNS, Bench, Entry, timings
from benchmarks.lanes import TOLERANCE, Lanes, difference
from benchmarks.report import Row
from benchmarks.worker import DOUBLE, DTYPES, serve, short_turns

from fit import Observations
from fit.model.noise.correlated import BLOCK
from fit.model.parameters import Parameters

EPOCHS, LANES = 500, 256
# The jitter, then `correlated.LABELS` after the white fraction, which is one where no night has two epochs.
CENTRES = {"short-lived": [1.5, 3, 2], "rotation": [1.5, 3, 2, 5, 23, 3, 0.3]}
WHOLE = "celerite2, JAX", "celerite2, backprop"


def star() -> Observations:
    rng = np.random.default_rng(0)
    time = np.sort(rng.choice(1500, EPOCHS, replace=False)) + rng.uniform(0, 0.3, EPOCHS)
    rv = 6 * np.sin(2 * np.pi * time / 23) + rng.normal(0, 4, EPOCHS)
    return Observations(time, rv, rng.uniform(1, 2, EPOCHS))


def lanes(noise: str, precision: str) -> Lanes:
    x = (CENTRES[noise] * np.random.default_rng(1).uniform(0.7, 1.3, (LANES, len(CENTRES[noise])))).T
    return Lanes.of(star(), precision, 0, {"jitter": x[:1], BLOCK: np.vstack([np.ones(LANES), x[1:]])}, noise=noise)


def rows(parameters: Parameters) -> np.ndarray:
    return np.vstack([parameters["jitter"], parameters[BLOCK][1:]])


def turns(noise: str) -> Iterator[dict[str, Any]]:
    return short_turns({("rvemu", precision): lanes(noise, precision).call() for precision in DTYPES})


def run(bench: Bench) -> list[Row]:
    data, table = star(), []
    for noise in CENTRES:
        ours = lanes(noise, DOUBLE)
        request = {"time": data.time, "rv": data.rv, "error": data.error, "x": ours.physical(rows)}
        entries = {"rvemu": Entry("correlated", {"noise": noise}, SHORT_TURNS)}
        runs = bench.in_turn(entries | {"celerite2": Entry("peers.celerite2", request, SHORT_TURNS)})
        measured, reference = timings(runs.values()), runs["celerite2"][0]["reference"]
        costs = {key: timing.seconds / LANES * 1e6 for key, timing in measured.items()}
        for (code, precision), (_, result) in measured.items():
            row = {"Noise": noise, "Code": code, "Precision": precision, "µs a lane": costs[code, precision]}
            row["÷ rvemu in double"] = costs[code, precision] / costs["rvemu", DOUBLE]
            if code in ("rvemu", *WHOLE):
                expected = ours.expected(rows, reference) if code == "rvemu" else reference
                row["Largest Δ ln L"] = gap = np.abs(result - expected)[:, 0].max()
                row["Largest relative Δ of a slope"] = slope_gap = difference(result[:, 1:], expected[:, 1:])
                same = gap <= 0.01 and (code in WHOLE or slope_gap <= TOLERANCE)
                agrees = bench.report.check(same, f"ln L or its gradient from {code} ({precision}), {noise}")
                row["Agrees"] = "in ln L only" if same and not slope_gap <= TOLERANCE else agrees
            table.append(row)
        peer = min(WHOLE, key=lambda code: costs[code, DOUBLE])
        for precision in DTYPES:
            pair = costs["rvemu", precision], costs[peer, DOUBLE]
            bench.report.target(f"ln L and gradient, {noise}, µs a lane", peer, *pair, 5, (precision, DOUBLE))
    return table


if __name__ == "__main__":
    serve(turns)
