"""One model's modes and evidence, from starting values."""

import itertools
import math
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from fit.errors import InputError
from fit.model.family import ModelFamily
from fit.model.key import ModelKey
from fit.model.parameters import TURN, Orbits, Parameters, join
from fit.model.posterior import Posterior
from fit.model.velocities import PointFit
from fit.stats.importance import Evidence, weigh
from fit.stats.mixture import Mixture, log_sum_exp
from fit.stats.optimise import Peaks, ascend
from fit.stats.psis import resample, smooth

MAX_MODES = 12
_CONSPICUOUS = 3.0
_MARGIN = 7.0  # in ln Z: how far behind the best a mode may be


@dataclass(frozen=True)
class Modes:
    posterior: Posterior
    peaks: Peaks
    mixture: Mixture
    evidence: Evidence  # of all the orderings of interchangeable planets
    parameters: Parameters  # of the peaks
    best: PointFit  # the first of them
    set_aside: Orbits | None = None  # a much better peak, which the indicators put down to activity

    @property
    def key(self) -> ModelKey:
        return self.posterior.key


def find_modes(family: ModelFamily, trend: bool, starts: Parameters, guide: PointFit) -> Modes | None:
    """A first look, with Laplace's evidence; None if no start leads to a sensible orbit.

    The model is that of `family` with this `trend` and the planets of `starts`. `guide` has the residuals' weights.
    """
    posterior = Posterior(family, trend, guide._replace(parameters=starts.take([0])), for_sampling=False)
    # At e = 0 the plane has no slope to follow.
    return _ascend(posterior, posterior.points(_with_e(starts, np.maximum(starts.orbits.e, 0.02))), iterations=30)


def weigh_modes(rough: Modes, rng: np.random.Generator, careful: bool = True) -> Modes:
    """`rough` in the sampler's coordinates, with circular variants, and its evidence from draws of `rng`.

    Only a model that may be chosen needs to be `careful`.
    """
    posterior = Posterior(rough.posterior.family, rough.key.trend, rough.best)
    starts = join([rough.parameters, *_circular_variants(rough)[: None if careful else 1]])
    starts = join([starts, *posterior.likelihood.velocities.look_alikes(starts)])
    modes = _ascend(posterior, posterior.points(starts), iterations=10 if careful else 4)
    # An ascent may end with two planets on one signal. The rough peaks are sensible, and serve as they are.
    modes = modes or _ascend(posterior, posterior.points(rough.parameters), iterations=0)
    if modes is None:
        raise InputError(f"the best {rough.key.planets} orbits lie where the priors are zero: widen the priors")
    mixture = _with_images(posterior, modes.mixture)
    for count in (768, 1536) if careful else (768,):
        evidence, mixture = weigh(posterior.target, mixture, rng, count)
        if evidence.error < 0.12:
            break
    modes = replace(modes, set_aside=rough.set_aside)
    return _weighed(modes, mixture.take(np.argsort(-mixture.weights)), evidence)


def weigh_again(modes: Modes, points: np.ndarray, ess: float, rng: np.random.Generator) -> Modes:
    """A sampler's `points`, worth `ess` independent ones, make a better proposal for the evidence of `modes`.

    `rng` gives the draws from it.
    """
    mixture = modes.mixture
    for round_ in range(6):
        mixture = mixture.split(points, most=12) if round_ == 2 else mixture
        mixture = mixture.refit(points, np.ones(len(points)), min(ess, len(points)))
    return _weighed(modes, mixture, weigh(modes.posterior.target, mixture, rng, 4096)[0])


def importance_draws(modes: Modes, rng: np.random.Generator, count: int) -> np.ndarray:
    """`count` equally weighted points of weighed `modes`, from `rng`: good enough for a median or a width."""
    points = modes.mixture.sample(rng, 2 * count)
    log_ratios = modes.posterior.target.log_density(points) - modes.mixture.log_density(points)
    return points[resample(smooth(log_ratios).weights, count, rng)]


def log_orderings(posterior: Posterior) -> float:
    """The modes of `posterior` cover one labelling of the planets, and the prior covers them all."""
    return sum(
        math.lgamma(count + 1) for count in Counter(posterior.family.priors.planets(posterior.key.planets)).values()
    )


def _weighed(modes: Modes, mixture: Mixture, labelled: Evidence) -> Modes:
    evidence = labelled._replace(log_z=labelled.log_z + _log_weight(modes.posterior, modes.best.parameters.orbits))
    return replace(modes, mixture=mixture, evidence=evidence)


def _log_weight(posterior: Posterior, best: Orbits) -> float:
    """What the prior holds beyond the target's."""
    return log_orderings(posterior) + float(posterior.family.suspicion(best)[0])


def _with_e(parameters: Parameters, e: np.ndarray) -> Parameters:
    return parameters.set(orbits=parameters.orbits._replace(e=e))


def _ascend(posterior: Posterior, starts: np.ndarray, iterations: int) -> Modes | None:
    reach = np.asarray(posterior.coordinates.rows.reach)[posterior.coordinates.free, 0]
    wide = posterior.key.planets > 1 or bool(posterior.family.witnesses.series)
    peaks = ascend(posterior.target, starts, reach, iterations, _MARGIN + 8 * wide)
    parameters = posterior.parameters(peaks.points)
    if not len(peaks.points) or not (kept := _sensible(posterior, parameters.orbits)).any():
        return None
    # The target knows nothing of the indicators, so only modes that they suspect alike can be sampled together.
    suspicion = posterior.family.suspicion(parameters.orbits)
    highest = int(np.argmax(kept))
    kept &= suspicion == suspicion[kept][(peaks.log_evidence + suspicion)[kept].argmax()]
    kept &= peaks.log_evidence > peaks.log_evidence[kept].max() - _MARGIN
    outdone = peaks.log_evidence[highest] > peaks.log_evidence[kept].max() + _CONSPICUOUS
    set_aside = parameters.take([highest]).orbits if outdone else None
    lanes = np.flatnonzero(kept)[: 2 * MAX_MODES]
    peaks, parameters = Peaks(*(values[lanes] for values in peaks)), parameters.take(lanes)
    total, best = float(log_sum_exp(peaks.log_evidence)), parameters.take([0])
    # Laplace's weights can be well off, so every mode starts with enough to be measured.
    mixture = Mixture(0.7 * np.exp(peaks.log_evidence - total) + 0.3 / len(lanes), peaks.points, peaks.roots)
    evidence = Evidence(total + _log_weight(posterior, best.orbits), 1.0)
    return Modes(
        posterior, peaks, mixture, evidence, parameters, posterior.likelihood.velocities.point_fit(best), set_aside
    )


def _sensible(posterior: Posterior, orbits: Orbits) -> np.ndarray:
    """Not two planets on one signal, and not a better mode with its labels swapped."""
    family, planets = posterior.family, posterior.family.priors.planets(posterior.key.planets)
    cycles = np.asarray(orbits.frequency) * family.baseline
    kept = np.ones(cycles.shape[1], dtype=bool)
    for first, second in itertools.combinations(range(len(planets)), 2):
        if second >= len(family.priors.known):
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
    parameters, family = rough.parameters, rough.posterior.family
    orbits = parameters.orbits
    error = np.sqrt(2 / rough.best.weights.sum()) / orbits.k
    spiked = np.array([planet.p_eccentric < 1 for planet in family.priors.planets(len(orbits.e))], dtype=bool)
    # Beyond the baseline, e is far less certain than the amplitude suggests.
    doubtful = spiked[:, None] & ((orbits.e < 12 * error) | (orbits.frequency * family.baseline < 1.5))
    masks = [doubtful] if doubtful.any() else []
    variants = [_with_e(parameters, np.where(mask, 0.0, orbits.e)) for mask in masks]
    if doubtful[:, 0].sum() > 1:
        for planet in np.flatnonzero(doubtful[:, 0]):
            alone = (np.arange(len(spiked)) == planet)[:, None]
            for mask in (alone, doubtful[:, :1] & ~alone):
                variants.append(_with_e(rough.best.parameters, np.where(mask, 0.0, orbits.e[:, :1])))
    return variants


def _with_images(posterior: Posterior, mixture: Mixture) -> Mixture:
    """A mode at the edge of an angle's window has part of its mass a whole turn away."""
    rows, free = posterior.coordinates.rows, posterior.coordinates.free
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
