"""Short Hamiltonian chains from a set of draws, to find probability that the draws left out."""

import numpy as np

from fit.runtime.target import LANES, Target
from fit.sample.hamiltonian import State, transition
from fit.stats.mixture import Mixture

_PATHS, _LEAPFROG_STEPS = 96, 12


def explore(target: Target, modes: Mixture, starts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The points of `target` visited from LANES `starts`, in the metrics of `modes`, with momenta from `rng`.

    The chains need not converge: any place where they linger holds probability.
    """
    paths = int(_PATHS * np.clip(np.sqrt(10 / target.cost), 1 / 3, 1))
    roots = modes.roots[modes.log_parts(starts).argmax(axis=0)]
    state, log_step, visited = State(starts, *target.value_and_gradient(starts)), -1.0, []
    for _ in range(paths):
        strides = np.exp(log_step - 0.7 * rng.standard_exponential((LANES, 1, 1))) * roots
        momenta, log_uniform = rng.standard_normal(starts.shape), -rng.standard_exponential(LANES)
        state, _, accepted = transition(target.leapfrog, state, momenta, strides, _LEAPFROG_STEPS, log_uniform)
        log_step += 0.5 * (float(accepted.mean()) - 0.75)
        visited.append(state.points)
    return np.concatenate(visited[paths // 3 :])
