"""`planets` and `max_planets` count planets, but the search counts orbits, and some may be declared not planets."""

from collections.abc import Callable
from dataclasses import replace

from fit.model.family import supported_orbits
from fit.model.signals.not_planets import STORED
from fit.result import StarFit
from fit.settings import PLANET_LIMIT, Settings
from fit.summary.flags import Flag


def with_room_for_signals(fit_under: Callable[[Settings], StarFit], settings: Settings) -> StarFit:
    """`fit_under` these `settings`, but with their number of planets raised by that of the orbits that are none."""
    if not settings.not_planet:
        return fit_under(settings)
    return (_at_most if settings.planets is None else _exactly)(fit_under, settings)


def _at_most(fit_under: Callable[[Settings], StarFit], settings: Settings) -> StarFit:
    fit, limit = fit_under(settings), settings.max_planets
    while Flag.PLANET_LIMIT.code in str(fit.summary["flags"]):
        if (wanted := min(settings.max_planets + _signals(fit), PLANET_LIMIT)) <= limit:
            break
        limit, wider = wanted, fit_under(replace(settings, max_planets=wanted))
        if _planets(wider) > settings.max_planets:
            break
        fit = wider
    return fit


def _exactly(fit_under: Callable[[Settings], StarFit], settings: Settings) -> StarFit:
    """A free search first shows the signals, which may well be weaker than the planets that are asked for."""
    asked = settings.planets or 0
    fit = fit_under(
        replace(settings, planets=None, max_planets=min(max(settings.max_planets, asked + 1), PLANET_LIMIT))
    )
    assert fit.observations is not None
    supported = supported_orbits(fit.observations.epochs - len(fit.observations.instruments))
    fits: dict[int, StarFit] = {}
    while (orbits := max(min(asked + _signals(fit), supported, PLANET_LIMIT), asked)) not in fits:
        fit = fits[orbits] = fit_under(replace(settings, planets=orbits))
    return max((fit for fit in fits.values() if _planets(fit) <= asked), key=_planets)


def _signals(fit: StarFit) -> int:
    return len(fit.priors.get(STORED, ()))


def _planets(fit: StarFit) -> int:
    return len(fit.tables["planets"])
