"""Velocities with an imaged companion, which is always in the model, as its first orbit."""

import logging
import math
from dataclasses import replace

import numpy as np

from fit.astrometry.imaged import draw_imaged, errors_are_rejected, trusts_errors, with_jitter
from fit.astrometry.joint.family import Joint, JointFamily, beside_positions
from fit.astrometry.joint.following import FollowingVelocities
from fit.astrometry.joint.starts import found_by_velocities, oriented
from fit.astrometry.joint.terms import Companion
from fit.astrometry.model import CONSTANTS, DEVIATES
from fit.astrometry.positions import JITTER, Scatter
from fit.astrometry.posterior import SkyStar, complete_on_host, scales_about
from fit.astrometry.sampling import SkyDraws, from_the_prior
from fit.astrometry.sizes import AxisPrior
from fit.astrometry.tempering import SkyProposal
from fit.errors import InputError
from fit.model.family import ModelFamily
from fit.model.key import ModelKey
from fit.model.parameters import Parameters, join
from fit.model.posterior import Posterior
from fit.model.scalars import ZERO
from fit.model.signals.keplerian import Keplerians
from fit.model.star_priors import planet_priors
from fit.model.velocities import PointFit
from fit.sample.base import MIN_ESS
from fit.sample.checked import check_parameters
from fit.sample.routes import Inference, infer, sample_from_modes
from fit.search.greedy import try_starts, without_planets
from fit.search.record import DETECTION_ODDS, SearchResult
from fit.spec.prior_groups import PlanetPriors
from fit.spec.priors import Prior

_FASTEST = 30_000.0  # m/s: a short arc shows too little of K for the velocities' range to bound it
# Velocities lead the fit if they fix the period within this factor, and span this share of the orbit.
_MEASURED, _LEAST_ARC = 2.5, 0.3
_ANY_COMPANION = 0.35  # what it may add to the logarithm of the mass
_LEEWAY = 1.3  # of the shortest period that the images allow
_WORSE = 6.0  # in ln L
_AIM = 1000
_ONE_MODE = 0.9

logger = logging.getLogger(__name__)


def infer_with_images(family: ModelFamily, star: SkyStar, rng: np.random.Generator) -> Joint:
    """For the velocities' models, `family`, and the images of `star`. `rng` makes every choice."""
    # A first look at the images gives the range of periods, and any jitter. The companion's mass is not yet known.
    assert star.priors.mass is not None
    low, high = np.log(star.priors.mass.quantile(np.array([0.16, 0.84]))).tolist()
    loose = Prior.of("lognormal", mean=(low + high) / 2, sd=math.hypot((high - low) / 2, _ANY_COMPANION))
    looked, alone = draw_imaged(replace(star, priors=replace(star.priors, mass=loose)), rng, MIN_ESS)
    star = replace(star, priors=replace(star.priors, jitter=looked.priors.jitter))
    velocities, asked = infer(family, rng), family.settings.planets
    slots, likely = _matches(velocities, alone)
    same, apart = [(velocities, slot) for slot in slots], list[tuple[Inference, int | None]]()
    if asked is None:
        apart.append((velocities, None))
    elif asked > len(family.priors.known):  # the companion is one of them, seen or not
        apart.append((infer(replace(family, settings=replace(family.settings, planets=asked - 1)), rng), None))
    if not (cases := [*same, *apart] if likely else [*apart, *same]):
        raise InputError(f"the imaged companion is none of the {asked} planets described: raise planets by one")
    logger.info("fitting the velocities and the images together")

    def best(star: SkyStar) -> Joint:
        """A case that does not suit the data is slow to sample, so the first that does suit them is taken."""
        joints = []
        for each, slot in cases:
            joints.append(_Imaged(each, star, alone, slot, rng).infer())
            if _suits(joints[-1], velocities):
                break
        return max(joints, key=_score)

    joint = best(star)
    residual = np.asarray(joint.family.term.residual(joint.inference.draws.parameters))
    return best(with_jitter(star)) if trusts_errors(star) and errors_are_rejected(star, residual) else joint


def _score(joint: Joint) -> float:
    key = joint.inference.key
    return joint.inference.search.evidence(key).log_z - key.planets * math.log(DETECTION_ODDS)


def _suits(joint: Joint, velocities: Inference) -> bool:
    """Whether it converged, and fits both kinds of data about as well as they can be fitted."""
    draws, term = joint.inference.draws, joint.family.term
    residual = np.asarray(term.residual(draws.parameters))
    own = draws.log_likelihood - term.positions.log_likelihood(residual.T, draws.parameters[JITTER][0])
    loss = np.median(velocities.draws.log_likelihood) - np.median(own)
    return bool(loss < _WORSE and not joint.inference.doubt and not errors_are_rejected(joint.family.star, residual))


def _matches(velocities: Inference, alone: SkyDraws) -> tuple[list[int | None], bool]:
    """The slots of the velocities' orbits that may be the companion's, longest first; and whether one likely is."""
    family, planets = velocities.search.family, velocities.key.planets
    low, high = np.quantile(1 / alone.parameters.orbits.frequency, [0.001, 0.999])
    periods = 1 / np.asarray(velocities.draws.parameters.orbits.frequency)[:planets]
    shortest, middle, longest = np.quantile(periods, [0.01, 0.5, 0.99], axis=1)
    # An orbit that the velocities do not span may have any longer period, whatever they make of it alone.
    possible = (shortest < 2 * high) & ((longest > low / _LEEWAY) | (longest > family.baseline))
    likely = possible & ((longest > low) | (middle > family.baseline) | (velocities.sampler == "smc"))
    return [int(slot) for slot in np.argsort(-middle) if possible[slot]], bool(likely.any())


class _Imaged:
    """The joint fit in which the companion takes this `slot` among the velocities' orbits, or is a further one."""

    def __init__(
        self, velocities: Inference, star: SkyStar, alone: SkyDraws, slot: int | None, rng: np.random.Generator
    ) -> None:
        self._velocities, self._slot, self._rng = velocities, slot, rng
        family, planets = beside_positions(velocities.search.family, star, _FASTEST), velocities.key.planets
        priors, described = family.priors, slot is not None and slot < len(family.priors.known)
        self._others = [n for n in range(planets) if n != slot]
        k = Prior.of("modjeffreys", knee=float(np.median(family.observations.error)), high=max(priors.widest, _FASTEST))
        orbit = planet_priors(PlanetPriors(), family.settings, star.priors.orbit.period, k)
        if described and slot is not None:
            own = priors.known[slot]
            orbit = replace(own, k=k if own.k == priors.blind.k else own.k)
            orbit = replace(orbit, period=star.priors.orbit.period) if own.period == priors.blind.period else orbit
        axis = star.priors.axis if orbit.period == star.priors.orbit.period else None
        self._star = replace(star, priors=replace(star.priors, orbit=orbit, axis=axis))
        self._scatter = Scatter(float(np.median(alone.parameters[JITTER])), np.ones(len(star.rows.time)))

        # The companion takes the place of the trend and the curvature.
        known = tuple(planet for n, planet in enumerate(priors.known) if n != slot)
        asked = family.settings.trend == "yes" or family.settings.priors.trend is not None
        self._rest = replace(
            family,
            settings=replace(family.settings, trend="yes" if asked else "no", planets=None),
            priors=replace(priors, known=known, curvature=priors.curvature and ZERO),
            nuisance=replace(family.nuisance, curved=False),
        )
        positions = replace(self._star, reference_time=priors.reference_time).positions(self._scatter, False)
        term = Companion(
            positions, Keplerians(family.forward), AxisPrior.of(self._star.priors), star.priors.mass_of == "star_mass"
        )
        whole = replace(self._rest, priors=replace(self._rest.priors, known=(orbit, *known)))
        self._family, self._key = JointFamily.of_both(whole, self._star, term), ModelKey(1 + len(self._others), asked)

    def infer(self) -> Joint:
        """Whichever data say more of the orbit lead. If that fails, the others do."""
        attempts, starts = list[Inference](), list[Parameters]()
        if self._slot is not None:
            found = found_by_velocities(self._velocities)
            starts.append(oriented(self._family, found.set(orbits=found.orbits.select([self._slot, *self._others]))))
        if self._velocities_lead():
            attempts += self._by_modes(starts)
        if self._images_can_lead() and (not attempts or attempts[0].doubt):
            attempts.append(self._by_images())
            starts.append(attempts[-1].draws.parameters.take(slice(24)))
        if all(attempt.doubt for attempt in attempts) and starts and (len(attempts) > 1 or not self._velocities_lead()):
            attempts += self._by_modes(starts)
        if not attempts:
            raise InputError("no orbit fits the velocities and the images together: check the mass and the parallax")
        # A run that never reached the peak may still look converged.
        highest = max(each.search.evidence(self._key).log_z for each in attempts)
        reached = [each for each in attempts if each.search.evidence(self._key).log_z > highest - 3]
        best = max(reached, key=lambda each: (not each.doubt, each.ess))
        return Joint(self._family, replace(best, search=replace(best.search, family=self._family.without_positions())))

    def _velocities_lead(self) -> bool:
        if self._slot is None:
            return False
        frequency = self._velocities.draws.parameters.orbits.frequency[self._slot]
        slow, middle, fast = np.quantile(frequency, [0.025, 0.5, 0.975]) * self._rest.observations.baseline
        return bool(fast < _MEASURED * slow and middle > _LEAST_ARC) or not self._images_can_lead()

    def _images_can_lead(self) -> bool:
        return self._star.priors.orbit.isotropic and self._star.priors.orbit.incl_deg is None

    def _guide(self) -> PointFit:
        search, planets = self._velocities.search, self._velocities.key.planets
        return search.best(planets if search.has_modes(planets) else 0).best

    def _by_modes(self, starts: list[Parameters]) -> list[Inference]:
        search = try_starts(SearchResult(self._family), join(starts), self._guide(), self._key.trend, self._rng)
        return [sample_from_modes(search, self._key.planets, self._rng)] if search.modes else []

    def _by_images(self) -> Inference:
        star, draws = self._star, self._velocities.draws.parameters
        draws = draws.set(orbits=draws.orbits.select(np.array(self._others, int)))
        cycles = np.asarray(draws.orbits.frequency) * self._rest.observations.baseline
        middle = int(np.abs(cycles - np.median(cycles, axis=1, keepdims=True)).sum(axis=0).argmin())
        together = (np.abs(cycles - cycles[:, [middle]]) < 0.5).all(axis=0)
        error = self._rest.observations.error
        variance = error**2 + np.median(draws["jitter"], axis=1)[self._rest.observations.instrument_index] ** 2
        guide = self._guide()._replace(parameters=draws.take([middle]), variance=variance)
        rest = Posterior(self._rest, self._key.trend, guide)
        lead = self._rest.priors.reference_time - star.reference_time
        size = FollowingVelocities.of(star.priors, star.priors.orbit.k, rest, draws.take(together), guide, lead)
        model = star.model(self._scatter, False, scales_about(star.priors.spread / 1.5, 2.5), size)
        tempered = from_the_prior(SkyProposal(star, model, None, np.zeros(0)), _AIM, self._rng)

        orbit = complete_on_host(model, tempered.parameters).orbit
        assert orbit is not None
        parameters = size.joined(orbit, tempered.parameters, tempered.parameters[DEVIATES][CONSTANTS:])[0]
        checked = check_parameters(replace(self._family.likelihood, velocities=size.velocities), parameters)
        search = without_planets(self._rest, self._rng).updated(measured={self._key: tempered.evidence})
        faults = () if together.mean() > _ONE_MODE else ("the other periods that the planets may have were left out",)
        return Inference(
            search, self._key, checked, 1, "sparse", "smc", tempered.ess, None, faults, tempered.diagnostics
        )
