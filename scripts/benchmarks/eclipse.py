"""A binary's light curve at 500 even phases, in microseconds: medians of runs that take turns.

PHOEBE has its default mesh, with black bodies and our laws so that the curves can be compared. jaxoplanet has two
spheres, which is far less physics: through its orbits and with its defaults, and tuned, with one occultation a phase
and the order that it puts at 1 ppm. "Mixed" is the network in single precision and the geometry in double. Targets
are for the eccentric binary, since on a circular orbit PHOEBE makes its meshes only once.
"""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from benchmarks.harness import Bench
from benchmarks.report import DOUBLE, SINGLE, Row
from benchmarks.worker import median_times, serve
from jaxoplanet.core import kepler, limb_dark
from jaxoplanet.light_curves import limb_dark_light_curve
from jaxoplanet.orbits.keplerian import Central, System

import emulate
from emulate.eclipse import Binary, passband

MIXED, ROUNDS = "mixed", 3
ECCENTRIC = Binary(0.2, 1.0, 1.5, 0.2, 0.15, 0.8, 7000.0, 6000.0, (0.4, 0.2), (0.5, 0.2), 1.0, 0.32, 1.0, 0.6)
BINARIES = {"eccentric": ECCENTRIC, "circular": ECCENTRIC._replace(e=0.0)}
PHASE, SECTOR = np.arange(500) / 500, np.linspace(0, 10, 20_000)
LAYOUT = jax.tree.structure(ECCENTRIC)


def ours(model: str, t: jax.Array, values: jax.Array) -> jax.Array:
    return emulate.light_curve(t, 1.0, 0.0, **LAYOUT.unflatten(list(values))._asdict(), passband="V", model=model)


def spheres(share: float, t: jax.Array, values: jax.Array) -> jax.Array:
    """Each star in turn as the host of a planet. `share` is star 1's part of the light."""
    b, flux = LAYOUT.unflatten(list(values)), 1.0
    for host, other, limb, omega, light in (
        (b.r1, b.r2, b.limb1, b.omega, share),
        (b.r2, b.r1, b.limb2, b.omega + np.pi, 1 - share),
    ):
        central = Central.from_orbital_properties(period=1.0, semimajor=1.0, radius=host)
        orbit = {"period": 1.0, "time_peri": 0.0, "eccentricity": b.e, "omega_peri": omega, "inclination": b.incl}
        flux += light * limb_dark_light_curve(System(central).add_body(radius=other, **orbit), jnp.stack(limb))(t)[:, 0]
    return flux


def tuned_spheres(share: float, t: jax.Array, values: jax.Array) -> jax.Array:
    b = LAYOUT.unflatten(list(values))
    sin_f, cos_f = kepler(2 * np.pi * t, b.e)
    sin_u = sin_f * jnp.cos(b.omega) + cos_f * jnp.sin(b.omega)
    apart = (1 - b.e**2) / (1 + b.e * cos_f) * jnp.sqrt(1 - (sin_u * jnp.sin(b.incl)) ** 2)
    back, front = jnp.where(sin_u > 0, b.r1, b.r2), jnp.where(sin_u > 0, b.r2, b.r1)
    deficits = limb_dark.deficit_vector(2, order=20)(apart / back, front / back)
    laws = (limb_dark.greens_basis_transform(jnp.stack(limb)) for limb in (b.limb1, b.limb2))
    first, second = (deficits @ (law / (np.pi * (law[0] + law[1] / 1.5))) for law in laws)
    return 1 + jnp.where(sin_u > 0, share * first, (1 - share) * second)


def measure(orbit: str) -> list[dict[str, Any]]:
    binary = BINARIES[orbit]
    light = np.array([binary.r1, binary.r2]) ** 2 * passband("V").radiance(jnp.array([binary.t1, binary.t2]))
    share, arguments = float(light[0] / light.sum()), (PHASE, np.array(jax.tree.leaves(binary)))
    t, values = jax.device_put(arguments)
    calls = {}
    for model, precision in (("emulator", MIXED), ("exact", DOUBLE)):
        calls[model, precision] = partial(
            emulate.light_curve, t, 1.0, 0.0, **binary._asdict(), passband="V", model=model
        )
        calls[f"{model} under jit", precision] = partial(jax.jit(partial(ours, model)), t, values)
        if orbit == "eccentric":
            slope = jax.jit(jax.value_and_grad(lambda x, t, model=model: ours(model, t, x).var()))
            calls[f"{model}, 20,000 times and gradient", precision] = partial(slope, values, jax.device_put(SECTOR))
    calls["jaxoplanet", DOUBLE] = partial(jax.jit(partial(spheres, share)), t, values)
    calls["jaxoplanet tuned", DOUBLE] = partial(jax.jit(partial(tuned_spheres, share)), t, values)
    with jax.enable_x64(False):  # or its constants would be doubles
        rounded = jax.device_put([array.astype(np.float32) for array in arguments])
        single = jax.jit(partial(tuned_spheres, share)).lower(*rounded).compile()
    calls["jaxoplanet tuned", SINGLE] = partial(single, *rounded)

    curves = {key: jax.block_until_ready(call()) for key, call in calls.items()}
    seconds = median_times({key: lambda call=call: jax.block_until_ready(call()) for key, call in calls.items()}, 20)
    return [
        {"code": key[0], "precision": key[1], "seconds": seconds[key], "flux": None if "gradient" in key[0] else curve}
        for key, curve in curves.items()
    ]


def misfit(flux: list[float], reference: list[float]) -> float:
    """The rms difference in ppm, after fitting one factor."""
    a, b = np.array(flux), np.array(reference)
    return float(1e6 * np.sqrt(np.mean((a * (a @ b) / (a @ a) - b) ** 2)))


def run(bench: Bench) -> list[Row]:
    table = []
    for orbit, binary in BINARIES.items():
        rounds = []
        for turn in range(ROUNDS):
            phoebe = bench.peer("phoebe", f"-{orbit}-{turn}", phase=PHASE, binary=binary._asdict())
            rounds.append([*bench.work("eclipse", {"orbit": orbit}), phoebe | {"code": "PHOEBE", "precision": DOUBLE}])
        curves = {(row["code"], row["precision"]): row["flux"] for row in rounds[0]}
        times = dict(
            zip(curves, 1e6 * np.median([[row["seconds"] for row in rows] for rows in rounds], 0), strict=True)
        )
        for (code, precision), flux in curves.items():
            taken = times[code, precision]
            row = {"Orbit": orbit, "Code": code, "Precision": precision, "µs": taken}
            if flux:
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
    serve(measure)
