"""Bring the known times of a star's planets to the time system of its observations."""

from dataclasses import replace

from fit.settings import StarFacts
from fit.spec.observations import Observations
from fit.spec.prior_groups import PlanetPriors
from fit.spec.priors import Prior
from fit.spec.time_systems import JD, MJD, RJD, are_julian_dates, system_name

_EPOCHS = ("tc", "tp")
_FAR = 2000  # days: a little less than lies between the zero points of Kepler and TESS


def on_own_time_system(facts: StarFacts, observations: Observations) -> tuple[StarFacts, list[str]]:
    """`facts` with every tc and tp counted as the times of `observations` are, and the doubts about them.

    A time can be converted only if both time zeros are known. Any other is taken as it stands.
    """
    planets, doubts = [], []
    for planet in facts.planets:
        for name in _EPOCHS:
            if (epoch := getattr(planet, name)) is None:
                continue
            time = float(epoch.quantile(0.5))
            zero = JD if are_julian_dates(time) else facts.time_zero
            if zero is not None and observations.time_zero is not None:
                planet = replace(planet, **{name: _shifted(epoch, zero - observations.time_zero)})
            elif doubt := _doubt(time, zero, planet, observations):
                doubts.append(
                    f"{name} = {time:.12g} {doubt}; name both zero points in the headings, as in 'BJD-2457000'"
                )
        planets.append(planet)
    return replace(facts, planets=tuple(planets), time_zero=None), doubts


def _shifted(epoch: Prior, days: float) -> Prior:
    """The prior of a time is fixed, uniform or normal, and the first argument of each is its place."""
    arguments = tuple(value + days * (n == 0) for n, value in enumerate(epoch.arguments))
    return replace(epoch, arguments=arguments, low=epoch.low + days, high=epoch.high + days)


def _doubt(time: float, zero: float | None, planet: PlanetPriors, observations: Observations) -> str | None:
    other = observations.photometry or observations.astrometry
    times = other.time if other and not len(observations) else observations.time
    distance = max(times[0] - time, time - times[-1])
    if distance > _FAR + (float(planet.period.quantile(0.5)) if planet.period else 0):
        return f"lies {distance / 365.25:,.0f} years from the observations, so it may count from another zero point"
    if zero in (MJD, RJD):
        return f"is in {system_name(zero)}, and the observations, whose zero point is unstated, may be half a day off"
    return None
