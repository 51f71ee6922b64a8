"""A second way to draw one orbit that outlasts its data.

Its posterior is a thin, curved sheet, on which Hamiltonian paths diverge. The sparse route solves for the linear terms,
which are the thin directions, and so mostly does better.
"""

import numpy as np

from fit.sample.base import MIN_ESS
from fit.sample.sparse import route as sparse
from fit.sample.sparse.proposal import Round
from fit.search.modes import Modes
from fit.search.starts import without_planet

_SWEPT_EPOCHS = 3600  # bounds the work of a stage. A sheet needs more sweeps than a comb does


def is_lone_arc(modes: Modes) -> bool:
    """Whether `modes` are of one such orbit, in a single star's velocities alone, that the sparse route can draw."""
    family, cycles = modes.posterior.family, modes.parameters.orbits.frequency * modes.posterior.family.baseline
    alone = not (family.double_lined or family.likelihood.others or family.sparse)
    return bool(alone and modes.key.planets == 1 and cycles.min() < 1 and sparse.applies(family))


def tempered_arc(modes: Modes, rng: np.random.Generator) -> sparse.Attempt | None:
    """The model of `modes`, drawn by `rng`; None unless the draws can be trusted."""
    family = modes.posterior.family
    proposal = sparse.propose(family, modes.key, without_planet(family, modes.best, 0), modes.best, rng)
    sweeps = int(np.clip(_SWEPT_EPOCHS / len(family.time), 10, 30))
    proposal.rounds = Round(2048, 4), Round(4096, sweeps // 2), Round(16384, sweeps, worth_trying=40)
    for attempt in sparse.attempts(proposal, np.ravel(modes.parameters.orbits.frequency), rng):
        if attempt.ess >= MIN_ESS and not attempt.falls_short_of(modes.evidence):
            # That route knows nothing of what the indicators suspect.
            return None if family.suspicion(attempt.parameters.orbits).any() else attempt
    return None
