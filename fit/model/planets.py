"""The block of orbits. Its rows are five runs of planets: period, phase, e, ω and K."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from fit.model import bijectors
from fit.model.layout import Block, Guide, Named, Transform, Variable
from fit.model.orbit_transforms import FromElements, planet_coordinates
from fit.model.parameters import TURN, Orbits, Parameters, conjunction_anomaly, nearest_image
from fit.model.scalars import log_density
from fit.model.star_priors import Planet
from fit.runtime.arrays import Array, namespace
from fit.spec.priors import Prior
from fit.stats.quantiles import median

_CONJUNCTION = TURN / 4  # by convention, the ω of a circular orbit


@dataclass(frozen=True)
class Planets(Block):
    planets: tuple[Planet, ...]
    reference_time: float  # from which `Orbits` counts time
    baseline: float
    scale: float  # K is sampled in its logarithm below this
    name = "orbits"

    def variables(self) -> list[Variable]:
        each = [_variables(planet, n) for n, planet in enumerate(self.planets)]
        return [variable for run in zip(*each, strict=True) for variable in run]

    def cube_transform(self) -> Transform:
        return FromElements.of(self.planets, self.reference_time)

    def coordinates(self, guide: Guide) -> tuple[list[bijectors.Row], Transform]:
        return planet_coordinates(self.planets, guide, self.reference_time, self.baseline, self.scale)

    def start(self) -> Orbits:
        """The search adds planets one at a time, from the scan."""
        return Orbits(*np.zeros((5, 0, 1)))

    def monitored(self, value: Orbits) -> np.ndarray:
        """Free of the labels of planets, and of wrapping."""
        orbits = value.by_period()
        k, e, phase = orbits.k, orbits.e, TURN * orbits.anomaly + orbits.omega
        centre = np.angle(np.exp(1j * phase[:, ::16]).sum(axis=1, keepdims=True))
        shape = e * orbits.k_cos / k, e * orbits.k_sin / k
        return np.concatenate([orbits.frequency, k, e, *shape, np.sin(phase - centre)])

    def shapes(self) -> dict[str, tuple[int, ...]]:
        return dict.fromkeys(("period", "k", "e", "omega", "tc", "tp", "prior_index"), (len(self.planets),))

    def defaults(self) -> dict[str, np.ndarray]:
        defaults = {"prior_index": np.arange(len(self.planets))[:, None]}
        for name in ("period", "k", "e", "omega", "tc", "tp"):
            priors = [_omega_prior(planet) if name == "omega" else getattr(planet, name) for planet in self.planets]
            if all(prior is not None and prior.fixed for prior in priors):
                defaults[name] = np.array([prior.low for prior in priors if prior], dtype=float)[:, None]
        return defaults

    def to_named(self, parameters: Parameters, leading: np.ndarray) -> dict[str, np.ndarray]:
        """By period in every draw. The block's planets should be in the order that most `leading` draws have."""
        orbits = Orbits(*(values.T for values in parameters.orbits.by_period()))
        frequency, e = np.asarray(orbits.frequency), np.asarray(orbits.e)
        anomaly = np.where(e > 0, orbits.anomaly, orbits.anomaly + (orbits.omega - _CONJUNCTION) / TURN)
        omega = np.where(e > 0, orbits.omega, _CONJUNCTION)
        conjunction = conjunction_anomaly(e, np.cos(omega), np.sin(omega)) - anomaly
        # The conjunction to report is the user's own, or that nearest the middle of the data.
        anchor = _circular_mean(conjunction[leading], 1.0) / median(frequency[leading], axis=0)
        for n, planet in enumerate(self.planets):
            anchor[n] = anchor[n] if planet.tc is None else planet.tc.quantile(0.5) - self.reference_time
        tc = nearest_image(conjunction / frequency, anchor, 1 / frequency)
        lag = _circular_mean((-anomaly - tc * frequency)[leading], e[leading] + 1e-12)
        tp = nearest_image(-anomaly / frequency, tc + lag / frequency, 1 / frequency)
        draws = {"period": 1 / frequency, "k": orbits.k, "e": e, "omega": omega % TURN}
        draws |= {"tp": tp + self.reference_time, "tc": tc + self.reference_time}
        if len(set(self.planets)) > 1:
            draws["prior_index"] = np.argsort(-parameters.orbits.frequency, axis=0).T.astype(np.int8)
        return {name: np.asarray(values) for name, values in draws.items()}

    def from_named(self, named: Named) -> dict[str, Any]:
        xp, period, k, omega = namespace(*named.values()), named["period"], named["k"], named["omega"]
        anomaly = (self.reference_time - _times(named)["tp"]) / period
        return {self.name: Orbits(1 / period, anomaly, named["e"], k * xp.cos(omega), k * xp.sin(omega))}

    def log_prior(self, named: Named) -> Array:
        """Per unit of period, K, e, ω and tc; a circular orbit has a probability in place of those of e and ω."""
        xp, elements = namespace(*named.values()), {**named, **_times(named)}
        total = xp.zeros(named["period"].shape[1])
        for n, planet in enumerate(self.planets):
            own = named["prior_index"] == n
            picked = {name: xp.where(own, elements[name], 0.0).sum(axis=0) for name in self.shapes()}
            total += _log_prior(planet, picked)
        return total

    def stored(self) -> dict[str, Any]:
        return {"planets": [planet.to_dict() for planet in self.planets]}


def _omega_prior(planet: Planet) -> Prior | None:
    return planet.omega or (Prior.of("fixed", value=_CONJUNCTION) if planet.e.high == 0 else None)


def _variables(planet: Planet, group: int) -> tuple[Variable, ...]:
    def angle(turn: float) -> Variable:
        return Variable(Prior.of("uniform", low=0, high=turn), turn=turn, anywhere=True, group=group)

    omega = _omega_prior(planet)
    return (
        Variable(planet.period, group=group),
        angle(1.0) if planet.ephemeris is None else Variable(planet.ephemeris, group=group),
        Variable(planet.e, spike=1 - planet.p_eccentric, group=group),
        angle(TURN) if omega is None else Variable(omega, turn=TURN, group=group),
        Variable(planet.k, group=group),
    )


def _times(named: Named) -> dict[str, Array]:
    """tc and tp, from whichever `named` has."""
    xp, omega = namespace(*named.values()), named["omega"]
    lag = conjunction_anomaly(named["e"], xp.cos(omega), xp.sin(omega)) * named["period"]
    if "tc" in named:
        return {"tc": named["tc"], "tp": named["tc"] - lag}
    return {"tc": named["tp"] + lag, "tp": named["tp"]}


def _log_prior(planet: Planet, own: Named) -> Array:
    xp, period, e = namespace(*own.values()), own["period"], own["e"]
    total = log_density(planet.period, period) + log_density(planet.k, own["k"])
    if planet.ephemeris is None:
        total -= xp.log(xp.where(period > 0, period, 1.0))
    else:
        epoch = own["tc" if planet.tc else "tp"]
        if planet.tp and planet.omega and planet.e.high == 0:  # the draws put periastron at conjunction
            epoch = own["tc"] - (_CONJUNCTION - planet.omega.quantile(0.5)) / TURN * period
        total += log_density(planet.ephemeris, nearest_image(epoch, float(planet.ephemeris.quantile(0.5)), period))
    if planet.e.high == 0:
        return total + log_density(planet.e, e)
    shape: Array | float = -math.log(TURN)
    if planet.omega is not None:
        shape = log_density(planet.omega, nearest_image(own["omega"], float(planet.omega.quantile(0.5)), TURN))
    if planet.p_eccentric == 1:
        return total + shape + log_density(planet.e, e)
    eccentric = shape + math.log(planet.p_eccentric) + log_density(planet.e, xp.where(e == 0, planet.e.high / 2, e))
    return total + xp.where(e == 0, math.log1p(-planet.p_eccentric), eccentric)


def _circular_mean(turns: Array, weights: Array | float) -> np.ndarray:
    return np.angle((weights * np.exp(1j * TURN * turns)).sum(axis=0)) / TURN
