"""Training the light curve's emulator on examples from the exact model."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx
from jax import Array

from .binary import limb_polynomial
from .emulator import EclipseEmulator
from .head import Overlap
from .network import StarNetwork
from .soap import soap
from .synthetic import Examples, random_examples

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
Progress = Callable[[str, int, int], None]

BINARIES, STEPS = 240_000, 100_000
_TASK = 2000  # binaries
_BATCH = 512
_BLOCK = 50  # steps between reports of progress, and between eigenbases
_RATE = 3e-3
_FLOOR = 10  # ppm. Above it an example's loss is its error, not the square, so that rare extremes do not rule the fit


def train(
    seed: int = 0,
    progress: Progress | None = None,
    *,
    mapper: Mapper = map,
    binaries: int = BINARIES,
    steps: int = STEPS,
    width: int = 64,
    depth: int = 3,
) -> EclipseEmulator:
    """Train from `seed`, calling any `progress` with (stage, done, total). Check the result with `validate`.

    Args:
        mapper: Works like `map`, and may spread the making of the training set over a cluster.
        binaries: How many the training set has.
        steps: Of the optimiser.
        width: The number of units in a hidden layer.
        depth: The number of hidden layers.
    """
    if not 0 <= seed < 2**32:
        raise ValueError(f"the seed must be between 0 and {2**32 - 1}, not {seed}")
    if min(binaries, steps, width, depth) < 1:
        raise ValueError("training needs at least one binary, step, unit and layer")
    report = progress or (lambda *_: None)
    size = min(binaries, _TASK)
    seeds, parts = [(seed, task) for task in range(-(-binaries // size))], []
    for part in mapper(partial(random_examples, count=size), seeds):
        parts.append(part)
        report("training set", len(parts), len(seeds))
    examples = jax.tree.map(lambda *columns: jnp.asarray(np.concatenate(columns)[: 2 * binaries]), *parts)

    network = StarNetwork(width, depth, nnx.Rngs(seed))
    for done, _ in _optimise(network, examples, steps, np.random.default_rng(seed)):
        report("training", done, steps)
    return EclipseEmulator(network.weights(), seed)


def _loss(network: StarNetwork, batch: Examples) -> Array:
    """The mean over stars of the rms error in the binary's flux, in ppm: over all directions, and in eclipse."""
    overlap = Overlap(batch.x2.T, batch.y2.T, batch.k, limb_polynomial(*batch.limb.T))
    light, hidden = network(batch.inputs, overlap)
    unocculted = ((1e6 * batch.response * (light - batch.light)) ** 2).sum(axis=1)
    eclipsed = ((1e6 * batch.brightness * (hidden - batch.hidden.T)) ** 2).mean(axis=0)
    return jnp.sqrt(unocculted + eclipsed / 2 + _FLOOR**2).mean()


def _optimise(
    network: StarNetwork, examples: Examples, steps: int, rng: np.random.Generator
) -> Iterator[tuple[int, float]]:
    """Moves the weights of `network`, and now and then yields the steps done and the loss."""
    graph, weights = nnx.split(network)
    warm = steps // 50 + 1
    rate = optax.join_schedules(
        [optax.linear_schedule(0, _RATE, warm), optax.linear_schedule(_RATE, 0, steps - warm)], [warm]
    )
    optimiser = optax.chain(soap(_BLOCK), optax.scale_by_learning_rate(rate))

    @jax.jit
    def block(carry: tuple, examples: Examples, rows: Array) -> tuple[tuple, Array]:
        def step(carry: tuple, rows: Array) -> tuple[tuple, Array]:
            batch = jax.tree.map(lambda column: column[rows], examples)
            loss, gradient = jax.value_and_grad(lambda x: _loss(nnx.merge(graph, x), batch))(carry[0])
            updates, state = optimiser.update(gradient, carry[1])
            return (optax.apply_updates(carry[0], updates), state), loss

        return jax.lax.scan(step, carry, rows)

    carry = weights, optimiser.init(weights)
    for done in range(0, steps, _BLOCK):
        size = min(_BLOCK, steps - done)
        carry, losses = block(carry, examples, rng.integers(len(examples.k), size=(size, _BATCH)))
        nnx.update(network, carry[0])
        yield done + size, float(losses.mean())
