"""Moves between modes that keep a chain's place within its mode.

Aliases share all that is awkward in their shape, which an independent proposal has to get right in every dimension.
"""

import numpy as np

from fit.runtime.target import Target
from fit.sample.hamiltonian import State
from fit.stats.mixture import Mixture, log_sum_exp


def hop(target: Target, modes: Mixture, state: State, rng: np.random.Generator) -> State:
    """Offers each chain of `state` the step from its own of the `modes` of `target` to another, drawn from `rng`."""
    chains = np.arange(len(state.points))
    with np.errstate(divide="ignore"):
        log_choice = np.log(goals(modes))
    here = _log_shares(modes, np.asarray(state.points))
    source = (here + rng.gumbel(size=here.shape)).argmax(axis=1)
    goal = (log_choice[source] + rng.gumbel(size=here.shape)).argmax(axis=1)
    points = state.points + modes.means[goal] - modes.means[source]
    offer = State(points, *target.value_and_gradient(points))
    back = _log_shares(modes, points)[chains, goal] + log_choice[goal, source]
    log_ratio = offer.values - state.values + back - here[chains, source] - log_choice[source, goal]
    return state.moved(log_ratio > np.log(rng.random(len(chains))), offer)


def goals(modes: Mixture) -> np.ndarray:
    """(source, goal): the probability that a chain in one of `modes` is offered another."""
    choice = np.sqrt(modes.weights) * (1 - np.eye(len(modes)))
    return choice / choice.sum(axis=1, keepdims=True)


def _log_shares(modes: Mixture, points: np.ndarray) -> np.ndarray:
    parts = modes.log_parts(points).T
    return parts - log_sum_exp(parts)[:, None]
