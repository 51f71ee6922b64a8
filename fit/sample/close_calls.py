"""Better evidences for the counts between which the search can hardly decide.

Correlated noise makes a posterior far from Gaussian. Importance sampling about its peaks then runs low, and the more so
the more planets there are, so a short run of chains gives it a better proposal.
"""

import logging

import numpy as np

from fit.sample import hmc
from fit.sample.base import Problem
from fit.search.modes import weigh_again
from fit.search.record import SearchResult

_NEARLY_REPORTED, _BARELY_REPORTED = 0.8, 0.99  # the probability of so many planets or more
_ROUGH = 0.4  # in ln Z

logger = logging.getLogger(__name__)


def settle_count(search: SearchResult, rng: np.random.Generator) -> SearchResult:
    """`search`, with the rough evidences on each side of a close call measured again, by draws from `rng`."""
    if not search.family.priors.correlated:
        return search
    chosen, counts = search.chosen(), []
    if search.probability_of_at_least(chosen + 1) > _NEARLY_REPORTED:
        counts += [chosen, chosen + 1]
    if search.probability_of_at_least(chosen) < _BARELY_REPORTED:
        counts.append(chosen - 1)
    for planets in counts:
        if not search.has_modes(planets):
            continue
        modes = search.best(planets)
        if modes.posterior.for_sampling and modes.evidence.error > _ROUGH:
            logger.info("weighing %d planets again", planets)
            problem = Problem(modes.posterior.target, modes.mixture, monitor=modes.posterior.monitor, rugged=True)
            better = weigh_again(modes, *hmc.pilot(problem, rng), rng)
            trial = search.updated(modes={modes.key: better})
            if better.evidence.error < modes.evidence.error and trial.has_modes(trial.chosen()):
                search = trial
    return search
