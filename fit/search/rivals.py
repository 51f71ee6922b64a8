"""The models that differ from a fitted one in their nuisance alone, with rough evidences."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from fit.model.family import ModelFamily
from fit.model.nuisance import Nuisance
from fit.model.parameters import Parameters, join
from fit.search.linearised import Integral, Linearised
from fit.search.modes import Modes
from fit.search.noise_space import Guess
from fit.search.record import Rival
from fit.search.starts import without_planet
from fit.search.systematics import Systematics
from fit.stats.importance import NO_EVIDENCE, Evidence

_BETTER_MODE = 2.5  # in log density
_COST_OF_A_PLANET = 12.0  # in log odds, at most: its choice of period, and the odds that the rule asks of it


class Nuisances:
    """All that the star of `base` may have. `kinds` has the prior probability of each kind of noise."""

    def __init__(self, base: ModelFamily, kinds: Mapping[Nuisance, float]) -> None:
        self._base, self._kinds, self._systematics = base, kinds, Systematics(base)
        self._families = {base.nuisance: base}

    def family(self, nuisance: Nuisance) -> ModelFamily:
        """The models that have this `nuisance`."""
        if nuisance not in self._families:
            self._families[nuisance] = self._base.under(nuisance)
        return self._families[nuisance]

    def log_prior(self, nuisance: Nuisance) -> float:
        """The probability of this `nuisance`."""
        kind = self._kinds[Nuisance(nuisance.noise, nuisance.rotation_period)]
        return math.log(kind) + self._systematics.log_prior(self.family(nuisance).nuisance)

    def rivals(self, modes: Modes, log_z: float, floor: float, rng: np.random.Generator) -> list[Rival]:
        """Of the planets in `modes`, whose evidence is `log_z`, by draws from `rng`. Those far below `floor` are rough.

        Their own nuisance is among them if its noise has a better mode.
        """
        own, about = modes.posterior.family, Linearised(modes.posterior.family, modes.best)
        found = {own.nuisance: about.integrate(own, guesses_for(own.nuisance.noise, about, {}, True), -np.inf, rng)}
        shift = log_z - found[own.nuisance].evidence.log_z

        def score(nuisance: Nuisance) -> float:
            return found[nuisance].evidence.log_z + self.log_prior(nuisance)

        def integrate(nuisance: Nuisance, near: Integral, same_kind: bool) -> None:
            if nuisance not in found:
                guesses = [near.best] * same_kind + guesses_for(nuisance.noise, about, near.best)
                least = max(floor - shift, *map(score, found))
                found[nuisance] = about.integrate(self.family(nuisance), guesses, least, rng)

        def choose_terms() -> None:
            leader = max(found, key=score)
            noise = found[leader].starts.take([0])
            integrate(self._systematics.chosen(about, self.family(leader), noise), found[leader], True)

        choose_terms()
        terms = max(found, key=score)
        for kind in self._kinds:  # the simpler first, since each is a good guess for the next
            nuisance = replace(terms, noise=kind.noise, rotation_period=kind.rotation_period)
            integrate(nuisance, found[max(found, key=score)], False)
        if max(found, key=score) != terms:
            choose_terms()
        rivals = []
        for nuisance, integral in found.items():
            gain = integral.gain - 0.5 * len(own.priors.correlated) if nuisance == own.nuisance else 0.0
            if nuisance != own.nuisance or (own.priors.correlated and gain > _BETTER_MODE):
                evidence = Evidence(integral.evidence.log_z + shift + gain, integral.evidence.error)
                rivals.append(self._rival(nuisance, evidence, modes, integral))
        return rivals

    def stiffest(self, modes: Modes, rng: np.random.Generator) -> Rival:
        """The planets of `modes` in white noise, with all the indicators that fit, by draws from `rng`.

        Indicators that remove activity only together show it only where no correlated noise does their work. The
        evidence is left unknown.
        """
        about, white = Linearised(modes.posterior.family, modes.best), self.family(self._base.nuisance)
        guesses = guesses_for("white", about, {})
        level = about.integrate(white, guesses, -np.inf, rng).starts
        own = modes.posterior.family.nuisance
        nuisance = self._systematics.chosen(about, white, level, eager=True) if own.activity else own
        nuisance = replace(nuisance, noise="white", rotation_period=None)
        return self._rival(nuisance, NO_EVIDENCE, modes, about.integrate(self.family(nuisance), guesses, -np.inf, rng))

    def in_place_of(self, modes: Modes, slot: int, rng: np.random.Generator) -> Rival | None:
        """`modes` without the planet in `slot`, if other terms fit nearly as well, by draws from `rng`.

        The evidence is left unknown.
        """
        own, full = modes.posterior.family, modes.best
        about = Linearised(own, without_planet(own, full, slot))
        nuisance = self._systematics.chosen(about, own, about.fit.parameters)
        if set(nuisance.terms()) <= set(own.nuisance.terms()):
            return None
        whole = Linearised(own, full)
        needed = whole.integrate(own, [whole.guess()], -np.inf, rng).evidence.log_z + self.log_prior(own.nuisance)
        needed -= _COST_OF_A_PLANET + self.log_prior(nuisance)
        if suspicion := own.witnesses.suspicion(float(full.parameters.orbits.frequency[slot, 0])):
            needed += suspicion.log_odds
        integral = about.integrate(self.family(nuisance), [whole.guess(), about.guess()], needed, rng)
        if integral.evidence.log_z < needed:
            return None
        family, best = self.family(nuisance), integral.starts.take([0])
        guide = about.fit._replace(parameters=best, variance=self._variance(family, best))
        planets = modes.key.planets - 1
        return Rival(family, modes, NO_EVIDENCE, self.log_prior(nuisance), integral.starts, guide, False, planets)

    @staticmethod
    def _variance(family: ModelFamily, parameters: Parameters) -> np.ndarray:
        return np.asarray(family.velocities.variance(parameters))[: len(family.time), 0]

    def _rival(self, nuisance: Nuisance, evidence: Evidence, modes: Modes, integral: Integral) -> Rival:
        family, others = self.family(nuisance), modes.parameters.take(slice(1, 5))
        elsewhere = integral.starts.take(np.zeros(others.lanes, dtype=int)).set(orbits=others.orbits)
        starts = join([integral.starts, elsewhere])
        guide = modes.best._replace(parameters=starts.take([0]), variance=self._variance(family, starts))
        return Rival(family, modes, evidence, self.log_prior(nuisance), starts, guide, False, modes.key.planets)


def guesses_for(noise: str, about: Linearised, simpler: Guess, own: bool = False) -> list[Guess]:
    """Where to set out for this kind of `noise`, given the fit `about` and the best draw of a `simpler` kind.

    If the kind is the fit's `own`, its values come first.
    """
    fitted, scatter = about.guess(), about.fit.scatter
    near = {**fitted, **simpler}
    jitters: dict[str | int, float] = {name: value for name, value in near.items() if isinstance(name, int)}
    lower = {name: min(value, 0.4 * scatter) for name, value in jitters.items()}
    shared = {name: near[name] for name in ("white_fraction",) if name in near}
    guesses: list[Guess] = [fitted] * own
    if noise in ("white", "nightly"):
        return [*guesses, jitters, *[dict.fromkeys(jitters, scatter)] * (not own)]
    if noise == "short-lived":
        return [*guesses, jitters | shared, lower | shared | {"short_amplitude": 0.8 * scatter}]
    turning = {"short_amplitude": 0.3 * scatter, "rotation_amplitude": 0.7 * scatter}
    unturned = {name: value for name, value in near.items() if not str(name).startswith("rotation")}
    return [*guesses, unturned, lower | shared | turning]
