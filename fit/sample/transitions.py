"""HMC's iterations, compiled: a mode label, a leapfrog path under that mode's metric, and an independent jump."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from emulate.compiling import stored, total
from fit.runtime.arrays import Array
from fit.runtime.padding import pad
from fit.runtime.target import leapfrog_path
from fit.sample.hamiltonian import State, transition
from fit.stats.mixture import DEGREES, Mixture

MAX_STEPS = 48
ITERATIONS = 64  # the most in one call
_COMPONENTS = 36  # a mixture is padded to a multiple of this


class Ellipsoids(NamedTuple):
    """A `Mixture`, padded so that neither its components nor its free coordinates decide a shape."""

    components: Array | int
    exponent: Array | float
    log_scales: Array  # (component,)
    means: Array  # (component, coordinate)
    whitening: Array  # (component, coordinate, coordinate)

    @classmethod
    def of(cls, mixture: Mixture, size: int) -> "Ellipsoids":
        """`mixture`, with its coordinates padded to `size`."""
        inverse_roots, log_scales = mixture.whitening
        parts = log_scales, mixture.means, inverse_roots.swapaxes(1, 2)
        return cls(len(mixture), (DEGREES + mixture.means.shape[1]) / 2, *(by_component(x, size) for x in parts))

    def shares(self, points: Array, uniform: Array, label: Array | int) -> tuple[jax.Array, ...]:
        """The log density; a label drawn by the components' shares of it; and the log shares of that and of `label`.

        Each is (chain,), at `points` (chain, coordinate). The numbers `uniform` (chain,), in [0, 1), decide the draw.
        """

        def add(index: jax.Array, carry: tuple[jax.Array, ...]) -> tuple[jax.Array, ...]:
            whole, uniform, drawn, drawn_part, given_part = carry
            white = total(self.whitening[index] * stored(points - self.means[index])[:, None])
            part = stored(self.log_scales[index] - self.exponent * jnp.log1p(total(white * white) / DEGREES))
            whole = jnp.logaddexp(whole, part)
            # Reservoir sampling, with what is left of one uniform number serving for the next component.
            share = jnp.exp(part - whole)
            taken = uniform < share
            uniform = jnp.where(taken, uniform / share, (uniform - share) / (1 - share))
            drawn, drawn_part = jnp.where(taken, index, drawn), jnp.where(taken, part, drawn_part)
            return whole, uniform, drawn, drawn_part, jnp.where(label == index, part, given_part)

        nothing = jnp.full(len(points), -jnp.inf)
        start = nothing, uniform, jnp.zeros(len(points), int), nothing, nothing
        whole, _, drawn, drawn_part, given_part = jax.lax.fori_loop(0, self.components, add, start)
        return whole, drawn, drawn_part - whole, given_part - whole


class Moves(NamedTuple):
    """What is drawn beforehand, each (iteration, chain, ...)."""

    momenta: Array
    uniform: Array  # (iteration, chain, 4): for the label, the step's size, and the two Metropolis tests
    offers: State  # independent proposals
    log_weights: Array  # of those: the target's density over the proposal's


class Plan(NamedTuple):
    iterations: int
    done: int  # before this call; adaptation slows with it
    adaptation: bool
    acceptance: float  # aimed at
    duration: float  # of the longest paths
    leading: int  # the mode whose step size sets the number of steps


class Outcome(NamedTuple):
    state: State
    log_step: Any  # (component,)
    steps: Array | int  # taken in all
    points: Array  # (iteration, chain, coordinate)
    log_ratios: Array  # (iteration, chain): of the Hamiltonian proposals


def by_component(values: np.ndarray, size: int) -> np.ndarray:
    """`values` (component, ...), padded with zeros along the components, and to `size` along every other axis."""
    for axis in range(values.ndim - 1, 0, -1):
        values = pad(values, size, axis=axis)
    return pad(values, -(-len(values) // _COMPONENTS) * _COMPONENTS)


def iterate(
    function: Callable, constants: tuple, state: State, log_step: jax.Array, moves: Moves, plan: jax.Array
) -> tuple:
    """A kernel for `Target.kernel`. It gives the fields of the last `State`, then the rest of the `Outcome`.

    Args:
        function: The target's log density.
        constants: The target's; then the modes, their roots, and the mixture for jumps, all padded.
        state: Where the chains are, on padded coordinates.
        log_step: The log of each mode's step size, (component,).
        moves: The random numbers and proposals, padded to ITERATIONS.
        plan: The fields of a `Plan`, as one vector of floats.
    """
    target, (modes, roots, jumps) = constants
    iterations, done, adaptation, acceptance, duration, leading = plan

    def iteration(index: jax.Array, so_far: Outcome) -> Outcome:
        (old, log_step, *_), move = so_far, jax.tree.map(lambda values: values[index], moves)
        for_label, for_size, for_path, for_jump = move.uniform.T
        _, labels, log_share, _ = modes.shares(old.points, for_label, 0)
        # Step sizes vary, so that no path is periodic and a chain in a narrow neck soon gets a step that fits it.
        size = jnp.exp(log_step[labels]) * jnp.where(for_size < 0.1, 0.05 + 4 * for_size, 0.45 + 0.55 * for_size)
        steps = jnp.minimum(jnp.ceil(duration / jnp.exp(log_step[leading.astype(int)])), MAX_STEPS).astype(int)
        strides = roots[labels] * stored(size)[:, None, None]

        def label_gain(points: Array) -> Array:
            return modes.shares(points, for_label, labels)[3] - log_share

        path = partial(leapfrog_path, function, target)
        new, log_ratio, _ = transition(path, old, move.momenta, strides, steps, jnp.log(for_path), label_gain)
        held = new.values - jumps.shares(new.points, for_label, 0)[0]
        new = new.moved(move.log_weights - held > jnp.log(for_jump), move.offers)

        visits = 1.0 * (labels == jnp.arange(len(log_step))[:, None])
        surplus = total(visits * stored(jnp.exp(jnp.minimum(log_ratio, 0.0)) - acceptance)) / (total(visits) + 2)
        log_step = jnp.minimum(log_step + adaptation * 2 * surplus / jnp.sqrt(done + index + 2), 0.4)
        record = (
            jax.lax.dynamic_update_index_in_dim(past, latest, index, 0)
            for past, latest in ((so_far.points, new.points), (so_far.log_ratios, log_ratio))
        )
        return Outcome(new, log_step, so_far.steps + steps, *record)

    start = Outcome(state, log_step, 0, jnp.zeros_like(moves.momenta), jnp.zeros_like(moves.log_weights))
    end, *rest = jax.lax.fori_loop(0, iterations.astype(int), iteration, start)
    return *end, *rest
