"""A binary's light curve at 500 even phases, in microseconds: medians of runs that take turns.

PHOEBE has its default mesh, with black bodies and our laws so that the curves can be compared. jaxoplanet has two
spheres, which is far less physics: through its orbits and with its defaults, and tuned, with one occultation a phase
and the order that it puts at 1 ppm. "Mixed" is the network in single precision and the geometry in double. Targets
are for the eccentric binary, since on a circular orbit PHOEBE makes its meshes only once.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from benchmarks.harness import SHORT_TURNS, Bench, Entry, Timing, median, timings
from benchmarks.report import Row
from benchmarks.worker import DOUBLE, serve, short_turns

import emulate
from emulate.eclipse import Binary, passband

MIXED = "mixed"
ECCENTRIC = Binary(0.2, 1.0, 1.5, 0.2, 0.15, 0.8, 7000.0, 6000.0, (0.4, 0.2), (0.5, 0.2), 1.0, 0.32, 1.0, 0.6)
BINARIES = {"eccentric": ECCENTRIC, "circular": ECCENTRIC._replace(e=0.0)}
PHASE, SECTOR = np.arange(500) / 500, np.linspace(0, 10, 20_000)
LAYOUT = jax.tree.structure(ECCENTRIC)


def ours(model: str, t: jax.Array, values: jax.Array) -> jax.Array:
    return emulate.light_curve(t, 1.0, 0.0, **LAYOUT.unflatten(list(values))._asdict(), passband="V", model=model)


def turns(orbit: str) -> Iterator[dict[str, Any]]:
    binary = BINARIES[orbit]
    t, sector, values = jax.device_put((PHASE, SECTOR, np.array(jax.tree.leaves(binary))))
    calls = {}
    for model, precision in (("emulator", MIXED), ("exact", DOUBLE)):
        calls[model, precision] = partial(
            emulate.light_curve, t, 1.0, 0.0, **binary._asdict(), passband="V", model=model
        )
        calls[f"{model} under jit", precision] = partial(jax.jit(partial(ours, model)), t, values)
        if orbit == "eccentric":
            slope = jax.jit(jax.value_and_grad(lambda x, t, model=model: ours(model, t, x).var()))
            calls[f"{model}, 20,000 times and gradient", precision] = partial(
                lambda *given, slope=slope: slope(*given)[1], values, sector
            )
    return short_turns({key: lambda call=call: jax.block_until_ready(call()) for key, call in calls.items()})


def measure(bench: Bench, orbit: str) -> dict[tuple[str, str], Timing]:
    binary = BINARIES[orbit]
    light = np.array([binary.r1, binary.r2]) ** 2 * passband("V").radiance(jnp.array([binary.t1, binary.t2]))
    request, share = {"phase": PHASE, "binary": binary._asdict()}, float(light[0] / light.sum())
    entries = {
        "rvemu": Entry("eclipse", {"orbit": orbit}, SHORT_TURNS),
        "jaxoplanet": Entry("peers.jaxoplanet_eclipse", request | {"share": share}, SHORT_TURNS),
        "PHOEBE": Entry("peers.phoebe", request, 3),
    }
    *short, phoebe = bench.in_turn(entries).values()
    return timings(short) | {("PHOEBE", DOUBLE): Timing(median(phoebe), phoebe[0]["flux"])}


def misfit(a: np.ndarray, b: np.ndarray) -> float:
    """The rms difference in ppm, after fitting one factor."""
    a, b = a.astype(float), b.astype(float)
    return float(1e6 * np.sqrt(np.mean((a * (a @ b) / (a @ a) - b) ** 2)))


def run(bench: Bench) -> list[Row]:
    table = []
    for orbit in BINARIES:
        measured = measure(bench, orbit)
        curves = {key: timing.result for key, timing in measured.items()}
        times = {key: 1e6 * timing.seconds for key, timing in measured.items()}
        for (code, precision), flux in curves.items():
            taken = times[code, precision]
            row = {"Orbit": orbit, "Code": code, "Precision": precision, "µs": taken}
            if "gradient" not in code:
                row |= {
                    "÷ emulator": taken / times["emulator", MIXED],
                    "ppm from exact": misfit(flux, curves["exact", DOUBLE]),
                }
                # Spheres are held to each other, and PHOEBE's default mesh has about 60 ppm of noise.
                reference, limit = ("jaxoplanet", 5) if code.startswith("jaxoplanet") else ("exact", 200)
                near = misfit(flux, curves[reference, DOUBLE]) <= limit
                row["Agrees"] = bench.report.check(near, f"the {orbit} light curve of {code} ({precision})")
            table.append(row)
        if orbit == "eccentric":
            fastest_exact = min((("exact", DOUBLE), ("exact under jit", DOUBLE)), key=times.get)
            peers = {key: 1 for key in times if key[0].startswith("jaxoplanet")}
            for key, wanted in ({("PHOEBE", DOUBLE): 250_000, fastest_exact: 1000} | peers).items():
                bench.report.target(
                    "Light curve, µs", key[0], times["emulator", MIXED], times[key], wanted, (MIXED, key[1])
                )
    return table


if __name__ == "__main__":
    serve(turns)
