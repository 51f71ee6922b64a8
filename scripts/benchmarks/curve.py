"""The velocity curve, in nanoseconds a point, for the same orbits.

The peers are timed on their solvers alone; our times include the network, the phase and the velocity.
"In a fit" is the layout and precision of the likelihood: a phase in float64, which the exact solver also needs, and
the rest in float32. The other rows are in float64.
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
from emulate.compiling import as_one_routine, compiler_options, stored
from fit.target import WIDTH

SIZES = [(128, 1024), (32, 4096)]  # epochs, orbits; the targets are for the first
PEERS = ("exoplanet-core", "jaxoplanet")


def random_orbits(epochs: int, orbits: int) -> tuple[np.ndarray, ...]:
    """(t, period, tp, e, omega, k), with the orbits on the last axis."""
    rng = np.random.default_rng(0)
    period = 10 ** rng.uniform(0, 3.5, orbits)
    t, tp = 2455000 + rng.uniform(0, 3000, (epochs, 1)), 2455000 + period * rng.random(orbits)
    return t, period, tp, rng.uniform(0, 0.99, orbits), rng.uniform(0, 2 * np.pi, orbits), np.ones(orbits)


def in_a_fit(model: emulate.ForwardModel, t: jax.Array, *elements: jax.Array) -> jax.Array:
    """(block, orbit, epoch), from elements (block, orbit, 1)."""

    def block(elements: tuple[jax.Array, ...]) -> jax.Array:
        period, tp, e, omega, k = elements
        frequency, (sin_omega, cos_omega) = stored(1 / period), emulate.sincos_turns(omega / (2 * np.pi))
        cos_f, sin_f = model.shape_for_reuse((t - tp) * frequency, model.prepare(e), np.float32)
        e, k_cos, k_sin = stored([part.astype(np.float32) for part in (e, k * cos_omega, k * sin_omega)])
        return k_cos * (cos_f + e) - k_sin * sin_f

    return jax.lax.map(block, elements)


def measure(epochs: int, orbits: int) -> dict[str, dict[str, float]]:
    arguments = t, period, tp, e, omega, k = random_orbits(epochs, orbits)
    on_device = jax.device_put(arguments)
    solver_input = 2 * np.pi * ((t - tp) / period % 1), np.tile(e, (epochs, 1))
    blocks = jax.device_put((t[:, 0], *(values.reshape(-1, WIDTH, 1) for values in arguments[1:])))
    models = {"emulator in a fit": emulate.load_emulator(), "exact in a fit": emulate.EXACT}
    calls = {
        name: partial(jax.jit(as_one_routine(in_a_fit), compiler_options=compiler_options()), model, *blocks)
        for name, model in models.items()
    }
    calls |= {
        "emulator": partial(jax.jit(emulate.radial_velocity), *on_device),
        "exact": partial(jax.jit(partial(emulate.radial_velocity, model="exact")), *on_device),
        "exoplanet-core": partial(exoplanet_core.kepler, *solver_input),
        "jaxoplanet": partial(jax.jit(jaxoplanet_kepler), *jax.device_put(solver_input)),
    }
    curves = {name: np.asarray(call()) for name, call in calls.items()}
    curves |= {name: curves[name].reshape(orbits, epochs).T for name in models}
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
        ours, exact = ns["emulator in a fit"], min(ns["exact"], ns["exact in a fit"])
        rows += [
            {
                "Epochs × orbits": f"{epochs} × {orbits:,}",
                "Code": name,
                "ns a point": ns[name],
                "÷ emulator in a fit": ns[name] / ours,
                "Δv / K from exact": error,
                "Agrees": bench.report.check(error <= emulate.TOLERANCE, f"the curve of {name}"),
            }
            for name, error in answer["error"].items()
        ]
        if (epochs, orbits) == SIZES[0]:
            faster = min(PEERS, key=ns.get)
            bench.report.target("Curve, ns a point", faster, ours, ns[faster], 20)
            bench.report.target("Curve, ns a point", "our exact solver", ours, exact, 4)
    return rows


if __name__ == "__main__":
    serve(measure)
