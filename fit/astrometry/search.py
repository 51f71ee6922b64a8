"""The modes and the evidence of each model of a star's positions."""

import math
from dataclasses import dataclass, replace

import numpy as np

from fit.astrometry.model import DEVIATES
from fit.astrometry.positions import JITTER, Scatter, first_scatter
from fit.astrometry.posterior import SkyPosterior, SkyStar, complete_on_host, scales_about
from fit.astrometry.tempering import SkyProposal
from fit.astrometry.trials import SkyScan
from fit.errors import InputError
from fit.model.parameters import Orbits, Parameters, join
from fit.runtime.arrays import Array
from fit.search.shapes import clip_e, frequency_grid, frequency_range, log_target, polish, score_shapes, separate_best
from fit.stats.importance import NO_EVIDENCE, Evidence, combine, weigh
from fit.stats.mixture import Mixture, log_sum_exp
from fit.stats.optimise import Peaks, ascend

_SEEDS, _STARTS = 8, 8
_LONG_CYCLES = np.array([0.15, 0.35, 0.7])
_MARGIN = 7.0  # in ln Z: how far behind the best a mode may be
_PLAIN_DRAWS = 8192
_NEGLIGIBLE_AWAY = 0.02
_NARROW = 0.08  # of the period: a wider posterior lies along a curved ridge
_FITTING = 0.2  # the error of ln Z, when the modes have about the posterior's shape
_MISSED = 0.1  # in ln Z
_HOPELESS = 6.0  # in ln Z


@dataclass(frozen=True)
class Solution:
    """One model, optimised and weighed."""

    posterior: SkyPosterior
    modes: Mixture
    peaks: Parameters  # the best first
    in_modes: Evidence
    # For an orbit:
    elsewhere: Evidence = NO_EVIDENCE
    narrow: bool = True
    gain: np.ndarray | None = None  # the scan's, for circular orbits

    @property
    def evidence(self) -> Evidence:
        return combine(self.in_modes, self.elsewhere)

    @property
    def diffuse(self) -> bool:
        """Whether the modes are too poor a picture of the posterior for chains to set out from."""
        return not self.narrow or self.elsewhere.log_z - self.evidence.log_z > math.log(_NEGLIGIBLE_AWAY)

    def signal(self) -> tuple[np.ndarray, np.ndarray]:
        """Of the best fit, for each row: what the model gives, and what it leaves."""
        rows = self.posterior.star.rows
        residual = complete_on_host(self.posterior.model, self.peaks.take([0])).residual[: len(rows.time), 0]
        return rows.position - residual, np.asarray(residual)

    def proposal(self) -> SkyProposal:
        """For the sparse route."""
        star, orbits = self.posterior.star, self.peaks.orbits
        model = star.model(self.posterior.scatter, self.posterior.key.trend, scales_about(float(orbits.k[0, 0]), 4.0))
        return SkyProposal(star, model, self.gain, np.asarray(orbits.frequency[0]))


def without_orbit(star: SkyStar, accelerated: bool, rng: np.random.Generator) -> Solution:
    """For Gaia's `star`, `accelerated` or not, weighed with draws from `rng`."""
    scatter = first_scatter(star.rows, star.priors, accelerated)
    blocks = {JITTER: np.array([[scatter.jitter]]), "parallax": np.zeros((1, 1))}
    start = Parameters({"orbits": Orbits(*np.zeros((5, 0, 1))), **blocks})
    return solve(star, accelerated, start, scatter, rng)


def with_orbit(star: SkyStar, accelerated: bool, rival: float, rng: np.random.Generator) -> Solution:
    """For `star`, `accelerated` or not. `rng` makes every choice.

    It takes less care if it is far behind the log evidence of a `rival`.
    """
    scatter = first_scatter(star.rows, star.priors, accelerated)
    scan, planet = SkyScan(star, scatter, accelerated), star.priors.orbit
    grid, gain = periodogram(star, scan)
    peaks = grid[separate_best(grid, gain + log_target(scan, grid), star.baseline, _SEEDS)]
    # A sine finds an eccentric orbit at a harmonic at times, and an arc at any long period.
    seeds = np.unique(np.clip(np.r_[peaks, peaks[:2] / 2, _LONG_CYCLES / star.baseline], *frequency_range(planet)))
    shapes = polish(scan, planet, np.stack([seeds, 0 * seeds, clip_e(planet, 0 * seeds)]), rng)
    score = score_shapes(scan, shapes)
    best = separate_best(shapes[0], score, star.baseline, _STARTS)
    best = best[score[best] > score[best[0]] - 6 - 0.3 * max(score[best[0]], 0)]
    circular = np.stack([peaks[:2], 0 * peaks[:2], clip_e(planet, 0 * peaks[:2])])
    found = solve(star, accelerated, scan.starts(np.hstack([shapes[:, best], circular])), scatter, rng, rival)
    return with_the_rest(replace(found, gain=gain), rng)


def periodogram(star: SkyStar, scan: SkyScan) -> tuple[np.ndarray, np.ndarray]:
    """The frequencies that the orbit of `star` may have, and the gain of `scan` at each."""
    planet = star.priors.orbit
    grid = frequency_grid(planet, star.baseline)
    return grid, scan.gain(grid, 0 * grid, clip_e(planet, 0 * grid))


def solve(
    star: SkyStar,
    accelerated: bool,
    starts: Parameters,
    scatter: Scatter,
    rng: np.random.Generator,
    rival: float = -np.inf,
) -> Solution:
    """The model of `star`, `accelerated` or not, from `starts` and a first `scatter`, weighed with draws from `rng`.

    `rival` is as for `with_orbit`.
    """
    # At e = 0 the plane has no slope to follow. An orbit can hide outliers, so the weights are made twice.
    starts = _with_e(starts, np.maximum(starts.orbits.e, 0.02))
    for iterations in (25, 8) if starts.planets else (8,):
        posterior = SkyPosterior(star, accelerated, starts.take([0]), scatter, for_sampling=False)
        starts = posterior.decode(_ascend(posterior, starts, iterations).points)[0]
        best = starts.take([0])
        scatter = posterior.model.positions.scatter(complete_on_host(posterior.model, best).residual.T, best[JITTER][0])

    posterior = SkyPosterior(star, accelerated, best, scatter)
    if best.planets and star.priors.orbit.p_eccentric < 1:
        error = 2 * math.sqrt(2 / posterior.model.positions.weights.sum()) / starts.orbits.k
        doubtful = ((starts.orbits.e < 12 * error) | (starts.orbits.frequency * star.baseline < 1.5))[0]
        starts = join([starts, _with_e(starts, 0 * starts.orbits.e).take(np.flatnonzero(doubtful)[:4])])
    peaks = _ascend(posterior, starts, 6)
    laplace = float(log_sum_exp(peaks.log_evidence))
    # Laplace's weights can be well off, so every mode starts with enough to be measured.
    modes = Mixture(0.7 * np.exp(peaks.log_evidence - laplace) + 0.3 / len(peaks.points), peaks.points, peaks.roots)
    for count in (768, 1536):
        evidence, modes = weigh(posterior.target, modes, rng, count)
        if evidence.error < 0.08 or evidence.log_z < rival - _HOPELESS:
            break
    modes, parameters = modes.take(np.argsort(-modes.weights)), posterior.decode(peaks.points)[0]
    return Solution(
        posterior, modes, _centred(parameters), evidence, narrow=_is_narrow(posterior, modes, evidence, rng)
    )


def with_the_rest(found: Solution, rng: np.random.Generator) -> Solution:
    """`found`, with the evidence that draws from `rng` find outside its modes."""
    near, away = found.proposal().evidence_by_period(np.asarray(found.peaks.orbits.frequency[0]), _PLAIN_DRAWS, rng)
    # Either estimate runs low where it fails.
    narrow = found.narrow and not exceeds(near, found.in_modes)
    return replace(
        found, in_modes=found.in_modes if narrow else max(found.in_modes, near), elsewhere=away, narrow=narrow
    )


def exceeds(first: Evidence, second: Evidence) -> bool:
    """Whether the `first` estimate has found probability that the `second` missed."""
    return bool(first.log_z > second.log_z + _MISSED + 2 * math.hypot(first.error, second.error))


def _ascend(posterior: SkyPosterior, starts: Parameters, iterations: int) -> Peaks:
    peaks = ascend(posterior.target, posterior.points(starts), posterior.reach, iterations, _MARGIN)
    if not len(peaks.points):
        raise InputError("the positions have no likelihood wherever the priors allow: check their units and ranges")
    return peaks


def _is_narrow(posterior: SkyPosterior, modes: Mixture, evidence: Evidence, rng: np.random.Generator) -> bool:
    """Whether all modes that matter have a period that the data span, or one that they fix closely."""
    frequency = np.asarray(posterior.decode(modes.sample(rng, 512))[0].orbits.frequency).ravel()
    arcs = frequency[frequency * posterior.star.baseline < 1]
    if len(arcs) <= _NEGLIGIBLE_AWAY * len(frequency):
        return True
    return bool(evidence.error < _FITTING and np.ptp(np.log(np.quantile(arcs, [0.16, 0.84]))) < 2 * _NARROW)


def _with_e(parameters: Parameters, e: Array) -> Parameters:
    return parameters.set(orbits=parameters.orbits._replace(e=e))


def _centred(parameters: Parameters) -> Parameters:
    return parameters.set(**{DEVIATES: 0 * parameters[DEVIATES]})
