"""The route for one companion when the posterior is a comb or a haze: sample the prior densely, then refine.

Period, eccentricity, phase, noise and the other signals' parameters come from their priors. K cos ω, K sin ω and the
offsets come from their Gaussian conditional, which in effect marginalises them; the weights then restore the real
priors and likelihood, so the conditional only has to be near.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fit.model.family import ModelFamily
from fit.model.key import ModelKey
from fit.model.likelihood import Likelihood
from fit.model.native import native_library
from fit.model.parameters import Parameters
from fit.model.velocities import PointFit
from fit.sample.sparse.binary import BinaryProposal
from fit.sample.sparse.native import NativeProposal
from fit.sample.sparse.proposal import Proposal
from fit.sample.sparse.smc import temper
from fit.stats.importance import Evidence


class Attempt(NamedTuple):
    likelihood: Likelihood  # about whose means the offsets are standardised
    parameters: Parameters
    evidence: Evidence
    ess: float
    prior_draws: int

    def falls_short_of(self, evidence: Evidence) -> bool:
        """Whether it has missed a peak, to judge by the `evidence` of the optimiser's modes."""
        return evidence.log_z - self.evidence.log_z > 0.3 + 2 * self.evidence.error


def applies(family: ModelFamily) -> bool:
    """Whether the conditional can be near for the first planet of `family`. It takes the nights to be independent."""
    planet, independent = family.priors.planets(1)[0], family.nuisance.noise in ("white", "nightly")
    return planet.isotropic and independent and not planet.period.fixed and family.likelihood.self_contained


def propose(family: ModelFamily, key: ModelKey, base: PointFit, guide: PointFit, rng: np.random.Generator) -> Proposal:
    """For the model `key` of `family`. `base` is the fit with no planet, and `guide` the best one known.

    `rng` serves any search that the proposal makes.
    """
    arguments = family, key, base, guide
    if library := native_library(family.likelihood):
        return NativeProposal(*arguments, library)
    return BinaryProposal(*arguments, rng) if family.double_lined else Proposal(*arguments)


def attempts(proposal: Proposal, hints: np.ndarray, rng: np.random.Generator) -> Iterator[Attempt]:
    """Ever larger ones from `proposal`, each guided by the last, with draws from `rng`. `hints` are frequencies."""
    family, found, ess = proposal.family, hints[:0], None
    screened = family.sparse and not family.velocities.noise.correlated
    for particles, sweeps, worth_trying in proposal.rounds:
        if ess is not None and ess < worth_trying:
            continue
        proposal.favour(hints, found)
        tempered = temper(proposal, particles, sweeps, rng, proposal.screen if screened else None)
        population = proposal.corrected(tempered, rng)
        parameters = proposal.parameters(population.states)
        orbits = parameters.orbits
        others = [proposal.others(population.states)[proposal.drawn], *(parameters[name] for name in proposal.solved)]
        watched = np.vstack([orbits.frequency, orbits.e, orbits.k, *others])
        ess = min(map(population.effective_size, watched))
        shuffled = parameters.take(rng.permutation(particles))
        yield Attempt(proposal.likelihood, shuffled, population.evidence, ess, population.prior_draws)
        found = watched[0]
