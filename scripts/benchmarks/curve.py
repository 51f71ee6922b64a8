"""The velocity curve, in nanoseconds a point, for the same orbits.

The peers are timed on their solvers alone; our times include the network, the phase and the velocity. "In blocks" is
the layout of a likelihood. Every code gets its phase in double precision, and does the rest in the precision of its
row. Ratios are at equal precision, between each code's best rows.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import jax
import numpy as np
from benchmarks.harness import Bench
from benchmarks.report import Row
from benchmarks.worker import DOUBLE, DTYPES, SINGLE, serve, short_turns

import emulate
from emulate.compiling import as_one_routine, compiler_options, stored

SIZES = [(128, 1024), (32, 4096)]  # epochs, orbits; the targets are for the first
WIDTH = 16  # orbits in a block
PEERS = {SINGLE: ("jaxoplanet",), DOUBLE: ("exoplanet-core", "jaxoplanet")}  # exoplanet-core has no single precision
PEER_ROUNDING = 1e-4  # of K: in single precision, jaxoplanet loses digits near periastron
REFERENCE = "exact"  # in double precision


def random_orbits(epochs: int, orbits: int) -> tuple[np.ndarray, ...]:
    """(t, period, tp, e, omega, k), with the orbits on the last axis."""
    rng = np.random.default_rng(0)
    period = 10 ** rng.uniform(0, 3.5, orbits)
    t, tp = 2455000 + rng.uniform(0, 3000, (epochs, 1)), 2455000 + period * rng.random(orbits)
    return t, period, tp, rng.uniform(0, 0.99, orbits), rng.uniform(0, 2 * np.pi, orbits), np.ones(orbits)


def in_blocks(dtype: type, model: emulate.ForwardModel, t: jax.Array, *elements: jax.Array) -> jax.Array:
    """(block, orbit, epoch), from elements (block, orbit, 1)."""

    def block(elements: tuple[jax.Array, ...]) -> jax.Array:
        period, tp, e, omega, k = elements
        frequency, (sin_omega, cos_omega) = stored(1 / period), emulate.sincos_turns(omega / (2 * np.pi))
        cos_f, sin_f = model.shape_for_reuse((t - tp) * frequency, model.prepare(e), dtype)
        e, k_cos, k_sin = stored([part.astype(dtype) for part in (e, k * cos_omega, k * sin_omega)])
        return k_cos * (cos_f + e) - k_sin * sin_f

    return jax.lax.map(block, elements)


def turns(epochs: int, orbits: int) -> Iterator[dict[str, Any]]:
    arguments, calls = random_orbits(epochs, orbits), {}
    blocks = jax.device_put((arguments[0][:, 0], *(values.reshape(-1, WIDTH, 1) for values in arguments[1:])))
    for model in (emulate.load_emulator(), emulate.EXACT):
        velocity = jax.jit(partial(emulate.radial_velocity, model=model.name))
        calls[model.name, DOUBLE] = partial(velocity, *jax.device_put(arguments))
        for precision, dtype in DTYPES.items():
            kernel = jax.jit(as_one_routine(partial(in_blocks, dtype)), compiler_options=compiler_options())
            calls[f"{model.name} in blocks", precision] = partial(kernel, model, *blocks)
    return short_turns({key: lambda call=call: call().block_until_ready() for key, call in calls.items()})


def measure(bench: Bench, epochs: int, orbits: int) -> list[Row]:
    t, period, tp, e, omega, k = random_orbits(epochs, orbits)
    phase = (t - tp) / period
    solver_input = {"anomaly": 2 * np.pi * (phase - np.rint(phase)), "e": e}
    timings = bench.short_calls({"curve": {"epochs": epochs, "orbits": orbits}, "peers.jaxoplanet_curve": solver_input})

    def curve(code: str, precision: str) -> np.ndarray:
        result = timings[code, precision].result
        if code in PEERS[precision]:
            sin_f, cos_f = result
            return k * (np.cos(omega) * (cos_f + e) - np.sin(omega) * sin_f)
        return result.reshape(orbits, epochs).T if code.endswith("in blocks") else result

    return [
        {
            "Code": code,
            "Precision": precision,
            "ns a point": timing.seconds / epochs / orbits * 1e9,
            "Δv / K from exact": np.abs(curve(code, precision) - curve(REFERENCE, DOUBLE)).max(),
        }
        for (code, precision), timing in timings.items()
    ]


def best(rows: list[Row], code: str) -> float:
    return min(row["ns a point"] for row in rows if row["Code"].startswith(code))


def run(bench: Bench) -> list[Row]:
    table = []
    for epochs, orbits in SIZES:
        answer = measure(bench, epochs, orbits)
        for precision, peers in PEERS.items():
            rows = [row for row in answer if row["Precision"] == precision]
            ours = best(rows, "emulator")
            for row in rows:
                table.append(
                    {"Epochs × orbits": f"{epochs} × {orbits:,}", **row, "÷ emulator": row["ns a point"] / ours}
                )
                if row["Code"] != REFERENCE:
                    rough = precision == SINGLE and row["Code"] in peers
                    near = row["Δv / K from exact"] <= (PEER_ROUNDING if rough else emulate.TOLERANCE)
                    table[-1]["Agrees"] = bench.report.check(near, f"the curve of {row['Code']} ({precision})")
            if (epochs, orbits) == SIZES[0]:
                for code, wanted in (dict.fromkeys(peers, 20) | {"exact": 4}).items():
                    bench.report.target("Curve, ns a point", code, ours, best(rows, code), wanted, (precision,) * 2)
    return table


if __name__ == "__main__":
    serve(turns)
