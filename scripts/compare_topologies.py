"""Train several emulator topologies from one seed and compare their errors and speeds. Takes a few minutes."""

import os
import timeit
from collections.abc import Iterator
from dataclasses import dataclass

os.environ["PJRT_NPROC"] = "1"  # read when JAX starts

import jax
import jax.numpy as jnp
import numpy as np
import optax

import emulate
from emulate.emulator import network_input
from emulate.synthetic import random_curves

TOPOLOGIES = [(8, 6), (8, 7), (8, 8), (4, 7), (12, 7)]  # width, degree


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Perceptron(emulate.ForwardModel):
    """The obvious design: a network from (phase, e) to (cos f, sin f), run at every point."""

    layers: list[tuple[jax.Array, jax.Array]]
    name = "emulator"
    max_eccentricity = 0.99

    def prepare(self, e):
        return network_input(e, self.max_eccentricity)

    def shape(self, phase, coefficients):
        turns = phase - jnp.rint(phase)
        x = jnp.stack(jnp.broadcast_arrays(3 * jnp.sqrt(jnp.abs(turns)) - 1, coefficients), axis=-1)
        for kernel, bias in self.layers[:-1]:
            x = jnp.tanh(x @ kernel + bias)
        x = x @ self.layers[-1][0] + self.layers[-1][1]
        return x[..., 0], jnp.sign(turns) * x[..., 1]

    def tangent(self, phase, coefficients, dtype=float):
        cos_f, sin_f = self.shape(phase, coefficients)
        return (sin_f / (1 + cos_f)).astype(dtype)


def train_perceptron(width: int = 32, steps: int = 10_000) -> Perceptron:
    rng = np.random.default_rng(0)
    e, phase, f = random_curves(rng, 32, 48, Perceptron.max_eccentricity)
    sizes = [(2, width), (width, width), (width, 2)]
    model = Perceptron([(rng.normal(size=size) / size[0] ** 0.5, rng.normal(size=size[1]) / 2) for size in sizes])
    optimiser = optax.adam(optax.cosine_decay_schedule(1e-2, steps))

    def loss(model):
        cos_f, sin_f = model.shape(phase, model.prepare(e))
        return jnp.mean((cos_f - np.cos(f)) ** 2 + (sin_f - np.sin(f)) ** 2)

    def step(_, carry):
        model, state = carry
        update, state = optimiser.update(jax.grad(loss)(model), state)
        return optax.apply_updates(model, update), state

    return jax.lax.fori_loop(0, steps, step, (model, optimiser.init(model)))[0]


def nanoseconds_a_point(model: emulate.ForwardModel, epochs: int, orbits: int) -> float:
    rng = np.random.default_rng(0)
    arguments = jax.device_put((rng.uniform(0, 1000, (epochs, 1)), *rng.uniform(0.01, 0.99, (5, orbits)), model))
    curve = jax.jit(emulate.radial_velocity)
    seconds = timeit.repeat(lambda: curve(*arguments).block_until_ready(), number=1, repeat=100)
    return min(seconds) / epochs / orbits * 1e9


def candidates() -> Iterator[tuple[str, emulate.ForwardModel]]:
    shipped = emulate.load_emulator()
    yield "perceptron 2×32 at every point", train_perceptron()
    for width, degree in TOPOLOGIES:
        mark = " (shipped)" if (width, degree) == (shipped.width, shipped.degree) else ""
        yield f"width {width}, degree {degree}{mark}", emulate.train(width=width, degree=degree).emulator


if __name__ == "__main__":
    print(f"The largest error may be {emulate.TOLERANCE:.0e} K. Times are ns a point, for 1,024 orbits.")
    print(f"{'':32}{'error / K':>10}{'16 epochs':>12}{'128 epochs':>12}")
    for label, model in candidates():
        times = "".join(f"{nanoseconds_a_point(model, epochs, 1024):12.1f}" for epochs in (16, 128))
        print(f"{label:32}{emulate.quick_error(model):10.1e}{times}", flush=True)
