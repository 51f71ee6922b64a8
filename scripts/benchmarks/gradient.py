"""Gaussian ln L and its gradient, in nanoseconds a point, for 128 epochs × 1,024 orbits.

Ours is the sampler's own kernel, in single precision with either model, timed over a leapfrog path of 1,024
evaluations: with the bare likelihood, and with the priors and coordinates of a real fit. The general path is the same
likelihood without the fused kernel, by autodiff in double precision. jaxoplanet gets the
best of six layouts, in double precision and, once the phase is formed, in single.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from benchmarks.harness import Bench
from benchmarks.report import DOUBLE, SINGLE, Row
from benchmarks.worker import best_times, serve
from jaxoplanet.core import kepler

import emulate
from fit import Observations, Settings, StarFacts
from fit.model.family import ModelFamily
from fit.model.offsets import STANDARDISED
from fit.model.parameters import Orbits, Parameters
from fit.model.posterior import Posterior
from fit.model.star_priors import resolve_priors
from fit.runtime.target import WIDTH, Target

EPOCHS, ORBITS = 128, 1024
PEERS = {"jaxoplanet, float64": np.float64, "jaxoplanet, float32": np.float32}
TOLERANCE = 1e-3  # of each value or slope's root mean square
# With the offset fixed, our standardised offset has no density to add, so all codes compute the same function.
SETTINGS = Settings(noise="white", likelihood="gaussian", eccentricity="free", priors={"offset": 0})


class Bare(NamedTuple):
    """Coordinates with no prior: the five rows of `Orbits` and the jitter."""

    zeros: Any  # (padded instrument, 1)

    def decode(self, x: Any) -> tuple[Parameters, float]:
        zeros = self.zeros + 0 * x[0]
        orbits = Orbits(*(x[n : n + 1] for n in range(5)))
        return Parameters({"orbits": orbits, STANDARDISED: zeros, "jitter": zeros + x[5], "trend": zeros[:1]}), 0.0


def path(target: Target, points: np.ndarray) -> Callable[[], Any]:
    """With steps of length zero, which cost what any others do."""
    start = points[:WIDTH]
    strides = np.zeros((WIDTH, target.dimension, target.dimension))
    return partial(target.leapfrog, start, 0 * start, 0 * start, strides, ORBITS // WIDTH)


def autodiff(star: Observations, x: np.ndarray, epoch_axis: int, width: int, dtype: type) -> Callable[[], jax.Array]:
    """A call that gives jaxoplanet's ln L and slopes, (block, 7, width)."""
    columns = star.time - np.median(star.time), star.rv.astype(dtype), star.error.astype(dtype)
    time, rv, error = (np.expand_dims(column, 1 - epoch_axis) for column in columns)

    def log_likelihood(block: jax.Array) -> jax.Array:
        rows = jnp.expand_dims(block, 1 + epoch_axis)
        phase, (e, k_cos, k_sin, jitter) = time * rows[0] + rows[1], rows[2:].astype(dtype)
        sin_f, cos_f = kepler(2 * jnp.pi * (phase - jnp.floor(phase)).astype(dtype), e)
        residual, variance = rv - k_cos * (cos_f + e) + k_sin * sin_f, error**2 + jitter**2
        return -0.5 * (residual**2 / variance + jnp.log(2 * jnp.pi * variance)).sum(axis=epoch_axis)

    def with_slopes(block: jax.Array) -> jax.Array:
        value, pullback = jax.vjp(log_likelihood, block)
        return jnp.vstack([value, *pullback(jnp.ones_like(value))])

    call, blocks = jax.jit(partial(jax.lax.map, with_slopes)), jnp.stack(np.split(x, ORBITS // width, axis=1))
    return lambda: call(blocks).block_until_ready()


def measure() -> dict[str, dict[str, float]]:
    rng = np.random.default_rng(0)
    observations = Observations(*rng.uniform([0, -30, 1], [3000, 30, 3], (EPOCHS, 3)).T)
    priors = resolve_priors(observations, SETTINGS, StarFacts())
    x = rng.uniform([1e-3, 0, 0, -20, -20, 1], [1, 1, 0.95, 20, 20, 20], (ORBITS, 6)).T

    calls, results = {}, {}
    for name, dtype in PEERS.items():
        layouts = {(axis, n): autodiff(observations, x, axis, n, dtype) for axis in (0, 1) for n in (8, 64, ORBITS)}
        seconds = best_times(layouts, 2)
        calls[name] = layouts[min(seconds, key=seconds.get)]
        results[name] = np.hstack(np.asarray(calls[name]()))

    for name, model in (("emulator", emulate.load_emulator()), ("exact", emulate.EXACT)):
        family = ModelFamily.of(observations, SETTINGS, priors, model)
        coordinates = Bare(np.zeros_like(family.velocities.data.medians))
        posterior = Posterior(family, False, family.velocities.point_fit(coordinates.decode(x[:, :1])[0]))
        whole = posterior.target
        bare = replace(whole, arguments=(*whole.arguments[:-1], coordinates), free=np.ones(len(x), dtype=bool))
        value, slopes = bare.value_and_gradient(x.T)
        results[name] = np.vstack([value, slopes.T])
        calls[name] = path(bare, x.T)
        general = replace(bare, arguments=(posterior.likelihood, coordinates), plain=False)
        results[f"{name}, general path"] = np.column_stack(general.value_and_gradient(x.T)).T
        calls[f"{name}, general path"] = path(general, x.T)
        calls[f"{name}, with priors and coordinates"] = path(whole, posterior.points(coordinates.decode(x)[0]))

    reference = results["jaxoplanet, float64"]
    scale = np.sqrt(np.mean(reference**2, axis=1, keepdims=True))
    errors = {name: np.abs((result - reference) / scale).max() for name, result in results.items()}
    return {"ns": {name: t / EPOCHS / ORBITS * 1e9 for name, t in best_times(calls, 20).items()}, "error": errors}


def run(bench: Bench) -> list[Row]:
    answer = bench.work("gradient", {})
    ns = answer["ns"]
    rows = {name: {"Code": name, "ns a point": ns[name], "÷ emulator": ns[name] / ns["emulator"]} for name in ns}
    for name, error in answer["error"].items():
        agrees = bench.report.check(error <= TOLERANCE, f"ln L or its gradient from {name}")
        rows[name] |= {"Largest relative difference from the first": error, "Agrees": agrees}
    for name, wanted in (dict.fromkeys(PEERS, 20) | {"exact": 1.7}).items():
        precisions = SINGLE, DOUBLE if PEERS.get(name) is np.float64 else SINGLE
        bench.report.target("ln L and gradient, ns a point", name, ns["emulator"], ns[name], wanted, precisions)
    return list(rows.values())


if __name__ == "__main__":
    serve(measure)
