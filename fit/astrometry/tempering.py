"""The sparse route for an orbit on the sky: draws from the prior, tempered by sequential Monte Carlo."""

import math
from typing import NamedTuple

import numpy as np

from fit.astrometry.model import CONSTANTS, SkyModel
from fit.astrometry.posterior import SkyStar, complete_on_host, monitored
from fit.astrometry.trials import parameters_of, weigh_trials
from fit.model.parameters import Parameters
from fit.sample.base import MIN_ESS
from fit.sample.sparse.smc import Weight, temper
from fit.search.candidates import draw_eccentricities
from fit.search.shapes import frequency_grid
from fit.spec.priors import Prior
from fit.stats.importance import NO_EVIDENCE, Evidence
from fit.stats.mixture import log_sum_exp

ROUNDS = (2048, 4), (4096, 6), (8192, 8), (16384, 10)  # particles, and their moves at each stage
_COLLAPSED = 80  # effective draws: one family is left, on a peak so narrow that chains do better
_EDGE = 1e-12
_IMPOSSIBLE = -1e100


class Tempered(NamedTuple):
    parameters: Parameters  # equally weighted, in no order
    log_weight: np.ndarray
    evidence: Evidence
    ess: float
    prior_draws: int


class SkyProposal:
    """Maps the states of `smc` to parameters. The cube: frequency, e, anomaly, scale, jitter and parallax.

    Args:
        star: Its data and priors.
        model: The one to weigh.
        gain: The scan's, on the star's `frequency_grid`. Periods are drawn more often where it is high.
        hints: Frequencies that are drawn more often too.
    """

    cube = 6

    def __init__(self, star: SkyStar, model: SkyModel, gain: np.ndarray | None, hints: np.ndarray) -> None:
        self._star, self._planet, self.model = star, star.priors.orbit, model
        self._scales = Prior.of("lognormal", mean=float(model.scales[0]), sd=float(model.scales[1]))
        self._used = np.append(model.positions.used, np.ones(CONSTANTS + model.size.deviates, bool))
        self.normal = int(self._used.sum())
        self._edges = self._cumulative = np.array([0.0, 1.0])  # of cells, in the prior's and the proposal's probability
        if gain is not None and not self._planet.period.fixed:
            grid = frequency_grid(self._planet, star.baseline)
            self._edges = np.concatenate([[0.0], 1 - self._planet.period.cdf(1 / grid[1:-1]), [1.0]])
            prior, gain = np.maximum(np.diff(self._edges), 1e-300), np.maximum(gain[1:], gain[:-1])
            hinted = np.bincount(np.searchsorted(grid[1:-1], hints), minlength=len(prior)).astype(float)
            favoured = [prior * np.exp(0.7 * (gain - gain.max())), *[hinted] * bool(len(hints))]
            widened = [np.convolve(each, [0.2, 0.6, 1.0, 0.6, 0.2], mode="same") for each in favoured]
            mass = prior + sum(each / each.sum() for each in widened)
            self._cumulative = np.append(0.0, np.cumsum(mass) / mass.sum())

    def noise(self, states: np.ndarray) -> np.ndarray:
        jitter = self._star.priors.jitter.quantile(np.clip(states[4], _EDGE, 1 - _EDGE))
        return np.sqrt(self.model.positions.inflation(jitter))

    def log_weight(self, states: np.ndarray) -> np.ndarray:
        rows, tilt = self.rows(states)
        return _finite(weigh_trials(self.model, rows)[0] + np.log(tilt))

    def weight(self, states: np.ndarray) -> Weight:
        rows, tilt = self.rows(states)
        results, (frequency, e) = weigh_trials(self.model, rows, geometry=True), rows[:2]
        per_frequency = 0 * e + 1e-300
        if not self._planet.period.fixed:
            per_frequency += tilt * frequency**2 * np.exp(-self._planet.period.log_density(1 / frequency).clip(-600))
        per_e = (draw_eccentricities(self._planet, states[1] + 1e-3) - e) / 1e-3
        units = np.stack([per_frequency, per_e, np.ones_like(e)])
        longest = np.minimum(0.2 / self._star.baseline, 0.3 * frequency) / per_frequency
        reach = np.stack([np.clip(longest, 1e-12, 0.2), 0 * e + 0.2, 0 * e + 0.25])
        geometry = np.nan_to_num(results[3:], posinf=0.0, neginf=0.0)
        slope, curvature = geometry[:3] * units, geometry[3:].reshape(3, 3, -1) * units * units[:, None]
        return Weight(_finite(results[0] + np.log(tilt)), slope, curvature, reach)

    def parameters(self, states: np.ndarray) -> Parameters:
        """Those of `states`."""
        return parameters_of(self.rows(states)[0])

    def evidence_by_period(self, modes: np.ndarray, count: int, rng: np.random.Generator) -> tuple[Evidence, Evidence]:
        """Near the frequencies `modes`, and away from them, from so many plain draws, `count`, by `rng`."""
        states = np.vstack([rng.random((self.cube, count)), rng.standard_normal((self.normal, count))])
        states[0] = (np.arange(count) + states[0]) / count
        frequency, log_weights = self.rows(states)[0][0], self.log_weight(states)
        near = (np.abs(frequency[:, None] - modes) * self._star.baseline < 0.7).any(axis=1)

        def evidence(own: np.ndarray) -> Evidence:
            if not len(own):
                return NO_EVIDENCE
            total = float(log_sum_exp(own))
            return Evidence(total - math.log(count), float(np.linalg.norm(np.exp(own - total))))

        return evidence(log_weights[near]), evidence(log_weights[~near])

    def rows(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of `states`, as `weigh_trials` takes them; and the prior of each frequency, over its chance to be drawn."""
        cube, priors = np.clip(states[: self.cube], _EDGE, 1 - _EDGE), self._star.priors
        cell = np.minimum(np.searchsorted(self._cumulative, cube[0]), len(self._edges) - 1) - 1
        tilt = np.maximum(np.diff(self._edges)[cell], 1e-300) / np.diff(self._cumulative)[cell]
        above = self._edges[cell] + (cube[0] - self._cumulative[cell]) * tilt
        rows = np.zeros((self.cube + len(self._used), states.shape[1]))
        rows[0] = 1 / self._planet.period.quantile(np.clip(1 - above, _EDGE, 1 - _EDGE))
        rows[1], rows[2] = draw_eccentricities(self._planet, cube[1]), cube[2]
        for row, prior in enumerate((self._scales, priors.jitter, priors.parallax), 3):
            rows[row] = prior.quantile(cube[row])
        rows[self.cube :][self._used] = states[self.cube :]
        return rows, tilt


def draw_tempered(proposal: SkyProposal, aim: float, rng: np.random.Generator) -> Tempered:
    """Ever larger attempts from `proposal` and `rng`, until they are worth `aim` independent draws or cannot grow."""
    best = 0.0
    for particles, sweeps in (each for each in ROUNDS if each[0] > 2 * aim):
        population = temper(proposal, particles, sweeps, rng)
        parameters = proposal.parameters(population.states)
        watched = monitored(parameters, complete_on_host(proposal.model, parameters))
        ess = min(map(population.effective_size, watched))
        best = max(best, ess)
        if ess >= max(aim / 2, MIN_ESS) or (best < _COLLAPSED and particles > ROUNDS[0][0]):
            break
    states = population.states[:, rng.permutation(particles)]
    log_weight = weigh_trials(proposal.model, proposal.rows(states)[0])[0]
    return Tempered(proposal.parameters(states), log_weight, population.evidence, ess, population.prior_draws)


def _finite(log_weights: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(log_weights), log_weights, _IMPOSSIBLE)
