"""One model's modes and evidence, from starting values."""

import itertools
import math
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fit.chart import TURN
from fit.errors import InputError
from fit.importance import Evidence, weigh
from fit.keplerian import Orbits
from fit.likelihood import Parameters
from fit.mixture import Mixture, log_sum_exp
from fit.optimise import Peaks, ascend
from fit.posterior import Posterior, Solution, Star, join, take
from fit.psis import smooth

MAX_MODES = 12
_MARGIN = 7.0  # in ln Z: how far behind the best a mode may be


@dataclass(frozen=True)
class Modes:
    posterior: Posterior
    peaks: Peaks
    mixture: Mixture
    evidence: Evidence  # of all the orderings of interchangeable planets
    _best: list[Solution] = field(default_factory=list, init=False)

    @property
    def best(self) -> Solution:
        # Python 3.11's cached_property holds one lock for all instances, which would deadlock a batch of stars.
        if not self._best:
            self._best.append(self.posterior.solution(self.peaks.points[0]))
        return self._best[0]

    @cached_property
    def parameters(self) -> Parameters:
        return self.posterior.parameters(self.peaks.points)


def locate(star: Star, trend: bool, starts: Parameters, guide: Solution) -> Modes | None:
    """A first look, with Laplace's evidence; None if no start leads to a sensible orbit."""
    posterior = Posterior(star, trend, guide._replace(parameters=take(starts, [0])), final=False)
    # At e = 0 the plane has no slope to follow.
    nudged = starts._replace(orbits=starts.orbits._replace(e=np.maximum(starts.orbits.e, 0.02)))
    return _ascend(posterior, posterior.points(nudged), iterations=30)


def settle(rough: Modes, rng: np.random.Generator, careful: bool = True) -> Modes:
    """In the sampler's coordinates, with circular variants, and with the evidence by importance sampling.

    Only a model that may be chosen needs to be `careful`.
    """
    posterior = Posterior(rough.posterior.star, rough.posterior.trend, rough.best)
    starts = join([rough.parameters, *_circular_variants(rough)[: None if careful else 1]])
    modes = _ascend(posterior, posterior.points(starts), iterations=10 if careful else 4)
    # An ascent may end with two planets on one signal. The rough peaks are sensible, and serve as they are.
    modes = modes or _ascend(posterior, posterior.points(rough.parameters), iterations=0)
    if modes is None:
        raise InputError(f"the best {posterior.planets} orbits lie where the priors are zero: widen the priors")
    mixture = _with_images(posterior, modes.mixture)
    for count in (768, 1536) if careful else (768,):
        evidence, mixture = weigh(posterior.target, mixture, rng, count)
        if evidence.error < 0.12:
            break
    ordered = mixture.take(np.argsort(-mixture.weights))
    return Modes(posterior, modes.peaks, ordered, evidence._replace(log_z=evidence.log_z + log_orderings(posterior)))


def importance_draws(modes: Modes, rng: np.random.Generator, count: int) -> np.ndarray:
    """Equally weighted points from settled modes: quick, and good enough for a median or a width."""
    points = modes.mixture.sample(rng, 2 * count)
    log_ratios = modes.posterior.target.log_density(points) - modes.mixture.log_density(points)
    return points[smooth(log_ratios).resample(rng, count)]


def log_orderings(posterior: Posterior) -> float:
    """The modes cover one labelling of the planets, and the prior covers them all."""
    return sum(math.lgamma(count + 1) for count in Counter(posterior.star.priors.planets(posterior.planets)).values())


def _ascend(posterior: Posterior, starts: np.ndarray, iterations: int) -> Modes | None:
    reach = posterior.chart.rows.reach[posterior.chart.free, 0]
    peaks = ascend(posterior.target, starts, reach, iterations, _MARGIN + 8 * (posterior.planets > 1))
    if not len(peaks.points) or not (kept := _sensible(posterior, posterior.parameters(peaks.points).orbits)).any():
        return None
    kept &= peaks.log_evidence > peaks.log_evidence[kept].max() - _MARGIN
    peaks = Peaks(*(values[kept][: 2 * MAX_MODES] for values in peaks))
    total = float(log_sum_exp(peaks.log_evidence))
    # Laplace's weights can be well off, so every mode starts with enough to be measured.
    weights = 0.7 * np.exp(peaks.log_evidence - total) + 0.3 / len(peaks.points)
    evidence = Evidence(total + log_orderings(posterior), 1.0)
    return Modes(posterior, peaks, Mixture(weights, peaks.points, peaks.roots), evidence)


def _sensible(posterior: Posterior, orbits: Orbits) -> np.ndarray:
    """Not two planets on one signal, and not a better mode with its labels swapped."""
    star, planets = posterior.star, posterior.star.priors.planets(posterior.planets)
    cycles = orbits.frequency * star.observations.baseline
    kept = np.ones(cycles.shape[1], dtype=bool)
    for first, second in itertools.combinations(range(len(planets)), 2):
        if second >= len(star.priors.known):
            kept &= np.abs(cycles[first] - cycles[second]) > 0.5
    groups = np.array([planets.index(planet) for planet in planets])
    orders = np.array([np.lexsort((column, groups)) for column in cycles.T]).T
    canonical = np.take_along_axis(cycles, orders, axis=0) if len(planets) else cycles
    for better, worse in itertools.combinations(np.flatnonzero(kept), 2) if len(planets) > 1 else ():
        same = (np.abs(canonical[:, better] - canonical[:, worse]) < 0.5).all()
        kept[worse] &= not (kept[better] and same and (orders[:, better] != orders[:, worse]).any())
    return kept


def _circular_variants(rough: Modes) -> list[Parameters]:
    """Each planet that may be circular made so in the best mode, and all of them in every mode."""
    parameters, star = rough.parameters, rough.posterior.star
    orbits = parameters.orbits
    error = np.sqrt(2 / rough.best.weights.sum()) / np.hypot(orbits.k_cos, orbits.k_sin)
    spiked = np.array([planet.p_eccentric < 1 for planet in star.priors.planets(len(orbits.e))], dtype=bool)
    # Beyond the baseline, e is far less certain than the amplitude suggests.
    doubtful = spiked[:, None] & ((orbits.e < 12 * error) | (orbits.frequency * star.observations.baseline < 1.5))
    masks = [doubtful] if doubtful.any() else []
    variants = [parameters._replace(orbits=orbits._replace(e=np.where(mask, 0.0, orbits.e))) for mask in masks]
    if doubtful[:, 0].sum() > 1:
        for planet in np.flatnonzero(doubtful[:, 0]):
            alone = (np.arange(len(spiked)) == planet)[:, None]
            for mask in (alone, doubtful[:, :1] & ~alone):
                best = take(parameters, [0])
                variants.append(best._replace(orbits=best.orbits._replace(e=np.where(mask, 0.0, best.orbits.e))))
    return variants


def _with_images(posterior: Posterior, mixture: Mixture) -> Mixture:
    """A mode at the edge of an angle's window has part of its mass a whole turn away."""
    rows, free = posterior.chart.rows, posterior.chart.free
    for axis in np.flatnonzero((rows.windowed & ~rows.clipped)[free, 0]):
        span, centre = rows.span[free][axis, 0], mixture.means[:, axis]
        width = np.linalg.norm(mixture.roots[:, axis], axis=1)
        edge = np.flatnonzero((np.abs(centre - span / 2) + 1.5 * width > span / 2 - 3) & (width < span / TURN))
        edge = edge[: max(3 * MAX_MODES - len(mixture), 0)]
        images = mixture.means[edge]
        images[:, axis] -= span * np.sign(centre[edge] - span / 2)
        weights = np.concatenate([mixture.weights, 0.3 * mixture.weights[edge]])
        roots = np.concatenate([mixture.roots, mixture.roots[edge]])
        mixture = Mixture(weights / weights.sum(), np.concatenate([mixture.means, images]), roots)
    return mixture
