"""Starting values for a double-lined binary's own orbit.

Given which spectra are exchanged, both stars' velocities are one curve, scaled, and the usual scan finds it. Where the
two are too alike to tell, a second scan leaves the sign of each spectrum to the orbit.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fit.model.double_lined import DoubleLined, mirrored
from fit.model.family import ModelFamily
from fit.model.key import ModelKey
from fit.model.offsets import STANDARDISED
from fit.model.parameters import Orbits, Parameters, join
from fit.model.scalars import ZERO
from fit.model.star_priors import resolve_priors
from fit.model.velocities import PointFit
from fit.search.candidates import (
    Candidates,
    candidates_near,
    find_candidates,
    frequency_range,
    from_ephemeris,
    periodogram_peaks,
)
from fit.search.modes import MAX_MODES
from fit.search.scan import Scanner
from fit.search.unsigned_scan import UnsignedScanner
from fit.search.wilson import Halves, Patterns, exchange_patterns
from fit.settings import Settings, StarFacts
from fit.spec.observations import Observations
from fit.spec.priors import Prior

_PATTERNS = 256
_DOUBTFUL = 7.0  # in log probability
_WORTH_A_SCAN = 0.02  # the share of the curve's power in spectra of doubtful sign


class OneCurve(NamedTuple):
    """Star 1's orbital velocity, as each spectrum gives it under some pattern."""

    time: np.ndarray
    velocity: np.ndarray
    error: np.ndarray
    group: np.ndarray  # 0, or the number of a zero point that is not known

    @classmethod
    def of(cls, family: ModelFamily, patterns: Patterns, index: np.ndarray | int = 0) -> "OneCurve":
        """For the binary of `family`, under the one of `patterns` at `index`. More of them make a first axis."""
        halves, rows = Halves.of(family), family.observations.pairs.max(axis=0)
        exchanged, ratio, instrument = patterns.exchanged[index], patterns.ratio[index, None], halves.instrument
        second = (family.observations.component[rows] == 2) != exchanged
        alone = np.asarray(family.velocities.data.velocity)[rows, 0] - patterns.gamma[index][..., instrument]
        scale = np.where(halves.paired, np.where(exchanged, -2, 2) / (1 + ratio), np.where(second, -1 / ratio, 1))
        error = np.where(halves.paired, np.sqrt(halves.variance), family.observations.error[rows]) * np.abs(scale)
        lined = halves.make_a_line & np.isin(instrument, instrument[halves.paired])
        group = np.where(halves.paired | lined, 0, 1 + 2 * instrument + second)
        velocity = np.where(halves.paired, halves.difference, alone) * scale
        time = family.observations.time[rows] + 1e-8 * np.arange(len(rows))  # no ties, so sorting keeps the order
        return cls(time, velocity, error, group)

    def scanner(self, family: ModelFamily) -> Scanner:
        """For the first orbit of `family`, with every spectrum weighing nearly the same."""
        observations = Observations(self.time, self.velocity, self.error, [f"{each:03d}" for each in self.group])
        settings = Settings(trend="no", noise="white")
        priors = resolve_priors(observations, settings, StarFacts())
        offsets = tuple(
            prior if int(name) else ZERO for name, prior in zip(observations.instruments, priors.offsets, strict=True)
        )
        priors = replace(
            priors, offsets=offsets, reference_time=family.priors.reference_time, blind=family.priors.known[0]
        )
        alone = ModelFamily.of(observations, settings, priors, family.forward)
        variance = observations.error**2 + np.mean(observations.rv**2)
        start = alone.layout(ModelKey(0, False)).start()
        return Scanner(alone, PointFit(start, observations.rv, variance, np.ones_like(variance)), False, 1 / variance)


def binary_starts(family: ModelFamily, base: Parameters, rng: np.random.Generator) -> Parameters:
    """`base`, which lacks the binary of `family`, with a candidate for it in each lane. `rng` draws the shapes."""
    patterns, planet = exchange_patterns(family, _PATTERNS), family.priors.known[0]
    curve = OneCurve.of(family, patterns)
    scan, free = curve.scanner(family), _doubtful(family, patterns)
    unsigned = curve.velocity**2 @ free > _WORTH_A_SCAN * (curve.velocity @ curve.velocity)
    if planet.ephemeris is None:
        found = [find_candidates(scan, planet, scan.weights * scan.residual**2, rng, MAX_MODES // (1 + unsigned))]
    else:
        found = [from_ephemeris(scan, planet, rng)]
    if unsigned:
        found.append(_unsigned_candidates(family, curve, scan, free, rng))
    return join([with_orbits(family, base, each.orbits, 1 / patterns.ratio[:1]) for each in found])


def _doubtful(family: ModelFamily, patterns: Patterns) -> np.ndarray:
    """(epoch,): the spectra that the line leaves open. It says nothing of those that lack a star."""
    halves, best, scores = Halves.of(family), patterns.exchanged[0], patterns.log_prior + patterns.log_likelihood
    differing = patterns.exchanged[scores > scores[0] - _DOUBTFUL] != best
    is_mirror_image = differing @ halves.difference**2 > halves.difference @ halves.difference / 2
    differing ^= is_mirror_image[:, None]
    kappa = (patterns.ratio[0] - 1) / (patterns.ratio[0] + 1)
    apart = 2 * (kappa * halves.difference) ** 2 / (halves.variance + patterns.scatter[0] ** 2)
    return differing.any(axis=0) | (apart < _DOUBTFUL)


def _unsigned_candidates(
    family: ModelFamily, curve: OneCurve, signed: Scanner, free: np.ndarray, rng: np.random.Generator
) -> Candidates:
    planet, scan = family.priors.known[0], UnsignedScanner(signed, free)
    if planet.ephemeris is not None:
        return from_ephemeris(scan, planet, rng)
    # The size of a circular orbit's velocity repeats twice an orbit, and that of an eccentric one more often too.
    sizes = curve._replace(velocity=np.abs(curve.velocity), group=np.ones_like(curve.group))
    low, high = frequency_range(planet)
    faster = replace(planet, period=Prior.of("loguniform", low=0.5 / high, high=1 / low))
    peaks = periodogram_peaks(sizes.scanner(family), faster)
    return candidates_near(scan, planet, np.concatenate([peaks, peaks / 2, peaks[:4] / 3, peaks[:4] / 4]), rng, 6)


def with_orbits(family: ModelFamily, base: Parameters, found: Orbits, q: np.ndarray) -> Parameters:
    """`base`, which lacks the binary of `family`, with each of the orbits `found` for it and its mass ratio `q`.

    Each star's jitter is as large as its residuals, and the stars have the names that most spectra give them.
    """
    term, lanes = family.velocities, found.e.shape[1]
    assert isinstance(term, DoubleLined)
    many, rough = base.take(np.zeros(lanes, dtype=int)), family.observations.rv.std() / 4
    starts = many.set(
        orbits=Orbits(*(np.vstack(values) for values in zip(found, many.orbits, strict=True))),
        q=q + np.zeros((1, lanes)),
        exchange_share=np.full((1, lanes), 0.25),
        **{name: np.zeros_like(many[name]) for name in ("secondary_offset", STANDARDISED)},
        **{name: np.full_like(many[name], rough) for name in term.jitters},
    )
    physical, rows = term.evaluate(starts).parameters, len(family.observations)
    squares, second = term.residuals(physical)[0][:rows] ** 2, np.asarray(term.of_secondary(physical))[:rows]
    # The best few also start with the jitter that most residuals ask for, so that wild spectra are discounted.
    again = np.append(np.arange(lanes), np.arange(min(lanes, 2)))
    starts, squares, second = starts.take(again), squares[:, again], second[:, again]
    least, usual = 0.25 * np.median(family.observations.error) ** 2, np.median(squares, axis=0)
    for name, own in zip(term.jitters, (~second, second), strict=True):
        variance = np.append(((squares * own).sum(axis=0) / np.maximum(own.sum(axis=0), 1))[:lanes], usual[lanes:])
        starts = starts.set(**{name: np.sqrt(variance + least) + np.zeros_like(starts[name])})
    share = np.mean(second != (family.observations.component == 2)[:, None], axis=0)
    both = join([starts, mirrored(starts)]).take(np.arange(len(again)) + len(again) * (share > 0.5))
    return both.set(exchange_share=np.clip(np.minimum(share, 1 - share), 0.02, 0.4)[None])
