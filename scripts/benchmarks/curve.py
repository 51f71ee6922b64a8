"""The velocity curve, in nanoseconds a point, for the same orbits in float64.

The peers are timed on their solvers alone; our times include the network, the phase and the velocity.
"""

from functools import partial

import exoplanet_core
import jax
import numpy as np
from benchmarks.harness import Bench
from benchmarks.report import Row
from benchmarks.worker import best_times, serve
from jaxoplanet.core import kepler as jaxoplanet_kepler

import emulate

SIZES = [(128, 1024), (32, 4096)]  # epochs, orbits; the targets are for the first
PEERS = ("exoplanet-core", "jaxoplanet")


def random_orbits(epochs: int, orbits: int) -> tuple[np.ndarray, ...]:
    """(t, period, tp, e, omega, k), with the orbits on the last axis as in a fit."""
    rng = np.random.default_rng(0)
    period = 10 ** rng.uniform(0, 3.5, orbits)
    t, tp = 2455000 + rng.uniform(0, 3000, (epochs, 1)), 2455000 + period * rng.random(orbits)
    return t, period, tp, rng.uniform(0, 0.99, orbits), rng.uniform(0, 2 * np.pi, orbits), np.ones(orbits)


def measure(epochs: int, orbits: int) -> dict[str, dict[str, float]]:
    arguments = t, period, tp, e, omega, k = random_orbits(epochs, orbits)
    on_device = jax.device_put(arguments)
    solver_input = 2 * np.pi * ((t - tp) / period % 1), np.tile(e, (epochs, 1))
    calls = {
        "emulator": partial(jax.jit(emulate.radial_velocity), *on_device),
        "exact": partial(jax.jit(partial(emulate.radial_velocity, model="exact")), *on_device),
        "exoplanet-core": partial(exoplanet_core.kepler, *solver_input),
        "jaxoplanet": partial(jax.jit(jaxoplanet_kepler), *jax.device_put(solver_input)),
    }
    curves = {name: np.asarray(call()) for name, call in calls.items()}
    for peer in PEERS:
        sin_f, cos_f = curves[peer]
        curves[peer] = k * (np.cos(omega) * (cos_f + e) - np.sin(omega) * sin_f)
    seconds = best_times({name: lambda call=call: jax.block_until_ready(call()) for name, call in calls.items()}, 30)
    return {
        "ns": {name: taken / epochs / orbits * 1e9 for name, taken in seconds.items()},
        "error": {name: np.abs(curve - curves["exact"]).max() for name, curve in curves.items()},
    }


def run(bench: Bench) -> list[Row]:
    rows = []
    for epochs, orbits in SIZES:
        answer = bench.work("curve", {"epochs": epochs, "orbits": orbits})
        ns = answer["ns"]
        rows += [
            {
                "Epochs × orbits": f"{epochs} × {orbits:,}",
                "Code": name,
                "ns a point": ns[name],
                "÷ emulator": ns[name] / ns["emulator"],
                "Δv / K from exact": error,
                "Agrees": bench.report.check(error <= emulate.TOLERANCE, f"the curve of {name}"),
            }
            for name, error in answer["error"].items()
        ]
        if (epochs, orbits) == SIZES[0]:
            faster = min(PEERS, key=ns.get)
            bench.report.target("Curve, ns a point", faster, ns["emulator"], ns[faster], 20)
            bench.report.target("Curve, ns a point", "our exact solver", ns["emulator"], ns["exact"], 4)
    return rows


if __name__ == "__main__":
    serve(measure)
