"""What is asked of one star's light curve, from its settings and facts."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from emulate.eclipse import LightModel
from fit.eclipse.coordinates import Coordinates
from fit.eclipse.ephemeris import Ephemeris
from fit.eclipse.motion import Motion
from fit.eclipse.optics import Optics
from fit.eclipse.priors import ANY, BinaryPriors
from fit.eclipse.series import Series
from fit.errors import InputError
from fit.model.ephemerides import on_own_time_system
from fit.model.family import as_fitted
from fit.model.star_priors import resolve_priors
from fit.settings import Settings, StarFacts
from fit.spec.observations import Observations
from fit.spec.photometry import Photometry
from fit.spec.prior_groups import PlanetPriors
from fit.spec.priors import Prior

_ROUNDED = 0.01  # a catalogue's period may be off by this share of itself
_SHORTEST = 0.2


@dataclass(frozen=True)
class Request:
    observations: Observations
    settings: Settings
    facts: StarFacts
    orbit: PlanetPriors  # the user's priors on it
    optics: Optics
    reference_time: float
    series: list[Series]  # for each band
    search_range: tuple[float, float] | None = None  # of periods, if the velocities have given it

    @classmethod
    def of(cls, observations: Observations, settings: Settings, facts: StarFacts, model: LightModel) -> Self:
        """For `observations` that have a light curve, under `settings` and `facts`, on this light `model`."""
        observations.require_fittable()
        if len(observations):
            observations = as_fitted(observations, replace(settings, activity=())).with_activity([])
        photometry = observations.photometry
        assert photometry is not None
        known = *settings.planet, *on_own_time_system(facts, observations)[0].planets
        own, given = known[0] if len(known) == 1 else PlanetPriors(), settings.priors
        orbit = replace(own, period=own.period or given.period, e=own.e or given.e)
        reference_time = float(np.median(photometry.time))
        series = [Series.of(photometry, band, reference_time) for band in photometry.bands]
        return cls(observations, settings, facts, orbit, Optics.of(model, photometry), reference_time, series)

    @property
    def photometry(self) -> Photometry:
        assert self.observations.photometry is not None
        return self.observations.photometry

    @property
    def bands(self) -> int:
        return len(self.series)

    def period_range(self) -> tuple[float, float]:
        """In which to search."""
        if self.search_range:
            return self.search_range
        if (prior := self.orbit.period) is None:
            return self.settings.min_period or _SHORTEST, self.settings.max_period or math.inf
        low, high = prior.quantile(np.array([1e-4, 1 - 1e-4])).tolist()
        return (low * (1 - _ROUNDED), high * (1 + _ROUNDED)) if prior.fixed else (low, high)

    def known_period(self) -> float | None:
        """The middle of the range, if that is narrow."""
        low, high = self.period_range()
        return (low + high) / 2 if high < (1 + 10 * _ROUNDED) * low else None

    def require_supported(self) -> None:
        """Raise InputError if something is asked that a binary with eclipses cannot be given."""
        settings, orbit = self.settings, self.orbit
        asked = {
            "more than one orbit": max(len(settings.planet) + len(self.facts.planets), settings.planets or 1) > 1,
            "a prior on omega or tp": orbit.omega is not None or orbit.tp is not None,
            "a fixed e other than 0": orbit.e is not None and orbit.e.fixed and orbit.e.low > 0,
            "correlated noise in its velocities": len(self.observations) > 0
            and (settings.gp is not None or settings.noise not in ("auto", "white")),
        }
        if refused := [words for words, applies in asked.items() if applies]:
            raise InputError(f"an eclipsing binary cannot be given {refused[0]}; drop that, or ignore its light curve")

    def motion(self) -> Motion | None:
        if not len(self.observations):
            return None
        settings = replace(self.settings, activity=(), planets=None, planet=(PlanetPriors(k=self.orbit.k),))
        priors = resolve_priors(self.observations, settings, StarFacts())
        trend = settings.trend == "yes" or (settings.trend == "auto" and settings.priors.trend is not None)
        return Motion.of(self.observations, priors, trend, self.reference_time)

    def priors(self, ephemeris: Ephemeris, named: bool) -> BinaryPriors:
        """For `ephemeris`. Until the stars are `named`, nothing that is known of one of them can be used."""
        facts, given = self.facts if named else StarFacts(), self.settings.priors
        temperatures = (facts.teff1, facts.teff1_error), (facts.teff2, facts.teff2_error)
        q, wavelengths = given.q if named else None, np.asarray(self.optics.wavelengths)
        priors = BinaryPriors.of(
            self.orbit.period or ANY, self.orbit.e, q, given.third_light, temperatures, wavelengths
        )
        return replace(priors, aligned=np.array(1.0 * self.is_aligned(ephemeris, named and len(self.observations) > 0)))

    def described(self) -> dict[str, Any]:
        """The priors that the user gave, as JSON can hold them. The others are the defaults."""
        given = self.settings.priors.to_dict() | self.orbit.to_dict()
        return given | {key: value for key, value in self.facts.to_dict().items() if key.startswith("teff")}

    @property
    def circular(self) -> bool:
        return self.settings.eccentricity == "circular" or (self.orbit.e is not None and self.orbit.e.fixed)

    def is_aligned(self, ephemeris: Ephemeris, moving: bool) -> bool:
        """Whether e cos ω is held at 0, since neither `ephemeris` nor velocities, if it is `moving`, can measure it.

        The nodes could not follow an eclipse of unknown phase. With e sin ω free, the second may still be missing.
        """
        return ephemeris.secondary is None and not moving and not self.circular

    def fixed(self, ephemeris: Ephemeris, named: bool) -> np.ndarray:
        """(row,): the light curve's coordinates that are fixed, else NaN. `ephemeris` and `named` are as above."""
        given, values = self.settings.priors, {"spacing": 0.0, "esinw": 0.0} if self.circular else {}
        if self.is_aligned(ephemeris, named and len(self.observations) > 0):
            values["spacing"] = 0.0
        # Eclipses that recur measure the period far better than a catalogue states it.
        if (period := _value(self.orbit.period)) and not ephemeris.recurs:
            values["period"] = period
        if named and (q := _value(given.q)):
            values["ln_q"] = math.log(q)
        if (third_light := _value(given.third_light)) is not None:
            values["dilution"] = -math.log1p(-third_light)
        named_values = Coordinates(*(np.asarray(values.get(name, np.nan)) for name in Coordinates._fields))
        return named_values.rows(self.bands)[:, 0]


def _value(prior: Prior | None) -> float | None:
    return prior.low if prior is not None and prior.fixed else None
