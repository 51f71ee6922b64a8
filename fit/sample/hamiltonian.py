"""One Metropolis-corrected leapfrog path for each chain: HMC's move, MALA's, and that of the exploring chains.

It runs on the host, with `Target.leapfrog`, or inside a kernel, with `leapfrog_path`.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from emulate.compiling import stored, total
from fit.runtime.arrays import Array, namespace

Leapfrog = Callable[..., tuple[Array, Array, Array, Array]]  # as `Target.leapfrog`


class State(NamedTuple):
    points: Array  # (chain, coordinate)
    values: Array  # (chain,): the log density
    gradients: Array

    def moved(self, accept: Array, new: "State") -> "State":
        """With the chains that `accept` marks at their `new` states."""
        xp, accept = namespace(accept), stored(accept)
        return State(
            *(xp.where(accept.reshape(-1, *(1,) * (a.ndim - 1)), a, b) for a, b in zip(new, self, strict=True))
        )


class Transition(NamedTuple):
    state: State
    log_ratio: Array  # (chain,): of the Metropolis test
    accepted: Array


def transition(
    leapfrog: Leapfrog,
    state: State,
    momenta: Array,
    strides: Array,
    steps: Array | int,
    log_uniform: Array,
    label_gain: Callable[[Array], Array] | None = None,
) -> Transition:
    """Follows a path from each chain, and keeps its end or its start.

    Args:
        leapfrog: Gives the paths' ends.
        state: Where the chains are.
        momenta: Standard normal, (chain, coordinate).
        strides: Each chain's step size times a root of its inverse metric.
        steps: Their number. One makes this MALA.
        log_uniform: The logarithms of uniform numbers (chain,), for the test.
        label_gain: If each chain has the metric of a mode drawn for it: from points, the gain in that mode's log share.
    """
    xp = namespace(state.points)
    points, ends, gradients, values = leapfrog(state.points, momenta, state.gradients, strides, steps)
    with np.errstate(invalid="ignore", over="ignore"):
        log_ratio = values - state.values + 0.5 * total(momenta**2 - ends**2)
        if label_gain is not None:
            log_ratio += label_gain(points)
    log_ratio = stored(xp.where(xp.isnan(log_ratio) | ~xp.isfinite(values), -np.inf, log_ratio))
    accepted = log_ratio > log_uniform
    return Transition(state.moved(accepted, State(points, values, gradients)), log_ratio, accepted)
