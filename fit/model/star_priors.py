"""One star's priors: the user's where given, and otherwise defaults that scale with the data."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fit.errors import InputError
from fit.model.ephemerides import on_own_time_system
from fit.model.indicators import ActivityTerm
from fit.settings import PLANET_LIMIT, Settings, StarFacts
from fit.spec.observations import Observations
from fit.spec.prior_groups import InstrumentPriors, PlanetPriors
from fit.spec.priors import Prior
from fit.stats.quantiles import median

E_MAX = 0.99
MOST_ACTIVITY_TERMS = 3  # of those that the search chooses
KIPPING = Prior.of("beta", a=0.867, b=3.03, high=E_MAX)
MASS_RATIO = Prior.of("lognormal", mean=math.log(0.7), sd=0.6, low=0.01, high=100)  # star 1 is mostly the heavier
EXCHANGE_SHARE = Prior.of("modjeffreys", knee=0.01, high=0.5)
_BETWEEN_STARS = 500.0  # m/s: gravitational redshift, convection and templates differ by about so much
_RARE_BELOW = 4.0  # days: the period under which planets grow rare
STELLAR_RANGE = 2000.0  # m/s: no planet moves a star by more
_BEYOND_THE_RANGE = 20  # an orbit ten times longer than the data can have an amplitude far beyond the range seen


@dataclass(frozen=True)
class Planet:
    """One planet's priors. Planets that compare equal are interchangeable."""

    period: Prior
    k: Prior
    e: Prior
    omega: Prior | None  # None: uniform
    tc: Prior | None  # both None: a uniform phase
    tp: Prior | None
    p_eccentric: float  # below one: a spike at e = 0 holds the rest
    incl_deg: Prior | None = None  # this and the radius serve only the masses
    radius_rearth: Prior | None = None

    @property
    def ephemeris(self) -> Prior | None:
        return self.tc or self.tp

    @property
    def polar(self) -> bool:
        """Whether e and ω can be the radius and angle of one plane."""
        return self.omega is None and self.e.low == 0 and not self.e.fixed

    @property
    def isotropic(self) -> bool:
        """Whether phase and ω are uniform and K is free, so that K cos ω and K sin ω can be solved for."""
        return self.omega is None and self.ephemeris is None and not self.k.fixed

    def to_dict(self) -> dict[str, Any]:
        given = {name: prior.spec() for name in PlanetPriors.RANGES if (prior := getattr(self, name)) is not None}
        return given | {"p_eccentric": self.p_eccentric}

    @classmethod
    def from_dict(cls, table: Mapping[str, Any]) -> "Planet":
        """The inverse of `to_dict`, which made `table`."""
        period, k, e = (Prior.parse(table[name]) for name in ("period", "k", "e"))
        optional = "omega", "tc", "tp", "incl_deg", "radius_rearth"
        omega, tc, tp, incl, radius = (Prior.parse(table[name]) if name in table else None for name in optional)
        return cls(period, k, e, omega, tc, tp, table["p_eccentric"], incl, radius)


class Step(NamedTuple):
    """A change of one instrument's zero point, between two of its epochs."""

    instrument: str
    after: float
    before: float


class Secondary(NamedTuple):
    """What a double-lined binary adds."""

    q: Prior
    offset: Prior
    jitters: tuple[Prior, ...]
    exchange_share: Prior


@dataclass(frozen=True)
class StarPriors:
    known: tuple[Planet, ...]  # always in the model: those that the user described. A binary's own orbit is the first
    blind: Planet  # every further one
    offsets: tuple[Prior, ...]
    jitters: tuple[Prior, ...]
    trend: Prior
    activity: tuple[Prior, ...]  # velocity for one standard deviation of each indicator
    gp: tuple[Prior, ...]  # amplitude, period, smoothness and decay, or none
    noise: str  # a name in `noise.NOISES`
    spread: float  # the velocities' range about each instrument's median
    reference_time: float  # the median epoch
    baseline: float
    p_trend: float = 1.0  # below one for draws that mix models with a trend and without
    robust: bool = True  # whether outliers are discounted
    correlated: tuple[Prior, ...] = ()  # see `correlated.LABELS`
    activity_terms: tuple[ActivityTerm, ...] = ()  # one for each of `activity`
    curvature: Prior | None = None
    step: Step | None = None
    step_size: Prior | None = None
    padded: bool = False  # whether the terms that are absent keep their rows, so that more stars share a kernel
    secondary: Secondary | None = None

    def described(self) -> dict[str, Any]:
        """What the blocks do not store, as JSON can hold it."""
        terms = {"activity_terms": [list(term) for term in self.activity_terms]} if self.activity_terms else {}
        step = {"step_between": self.step._asdict()} if self.step else {}
        return {"noise": self.noise, "robust": self.robust, **terms, **step}

    @property
    def widest(self) -> float:
        return _BEYOND_THE_RANGE * self.spread

    @property
    def activity_rows(self) -> int:
        return max(len(self.activity), MOST_ACTIVITY_TERMS * self.padded)

    def planets(self, count: int) -> tuple[Planet, ...]:
        """The priors of a model with this `count` of planets."""
        return (self.known + (self.blind,) * count)[:count]

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any], observations: Observations) -> "StarPriors":
        """From the `stored` priors of a fit of `observations`. All of its planets count as known."""
        names = "offset", "jitter", "activity", "gp", "correlated", "secondary_jitter"
        listed = {name: tuple(map(Prior.parse, stored.get(name, ()))) for name in names}
        optional = "curvature", "step", "q", "secondary_offset", "exchange_share"
        single = {name: Prior.parse(stored[name]) for name in optional if name in stored}
        secondary = None
        if "q" in single:
            jitters = listed["secondary_jitter"]
            secondary = Secondary(single["q"], single["secondary_offset"], jitters, single["exchange_share"])
        return replace(
            resolve_priors(observations, Settings(), StarFacts()),
            known=tuple(map(Planet.from_dict, stored["planets"])),
            offsets=listed["offset"],
            jitters=listed["jitter"],
            trend=Prior.parse(stored["trend"]),
            activity=listed["activity"],
            gp=listed["gp"],
            noise=stored["noise"],
            p_trend=stored["p_trend"],
            robust=stored["robust"],
            correlated=listed["correlated"],
            activity_terms=tuple(ActivityTerm(*term) for term in stored.get("activity_terms", ())),
            curvature=single.get("curvature"),
            step=Step(**stored["step_between"]) if "step" in single else None,
            step_size=single.get("step"),
            secondary=secondary,
        )


def resolve_priors(observations: Observations, settings: Settings, facts: StarFacts) -> StarPriors:
    """Those that `settings` and `facts` give, and defaults scaled to `observations` for the rest."""
    index, given, baseline = observations.instrument_index, settings.priors, observations.baseline
    members = [index == j for j in range(len(observations.instruments))]
    centres = np.array([median(observations.rv[rows]) for rows in members])
    error = float(median(observations.error))
    spread = max(float(np.ptp(observations.rv - centres[index])), 4 * error)
    widest = _BEYOND_THE_RANGE * spread

    require_periods_in_range(settings)
    stellar = observations.double_lined or (observations.unit == "m/s" and spread > STELLAR_RANGE)
    periods = given.period or _period_prior(settings, baseline, stellar)
    amplitudes = given.k or Prior.of("modjeffreys", knee=error, high=widest)

    planet = partial(planet_priors, settings=settings, periods=periods, amplitudes=amplitudes)
    known = tuple(planet(own) for own in (*settings.planet, *on_own_time_system(facts, observations)[0].planets))
    if observations.double_lined:
        known = known or (planet(PlanetPriors()),)
        _require_binary_fits(known, settings)
    room = PLANET_LIMIT if settings.planets is None else settings.planets
    if len(known) > room:
        raise InputError(f"{len(known)} planets are known but the model has at most {room}")
    for described in known:
        _require_same_time_system(described, observations)

    own = [settings.instrument.get(name, InstrumentPriors()) for name in observations.instruments]

    def jitters(star: int) -> tuple[Prior, ...]:
        filed = [rows & (observations.component == star) for rows in members]
        errors = [
            float(median(observations.error[some if some.any() else rows]))
            for some, rows in zip(filed, members, strict=True)
        ]
        return tuple(
            mine.jitter or given.jitter or Prior.of("lomax", knee=2 * typical, high=max(spread, 4 * typical))
            for mine, typical in zip(own, errors, strict=True)
        )

    secondary = None
    if observations.double_lined:
        shift = max(_BETWEEN_STARS if observations.unit == "m/s" else spread / 200, error)
        between = given.secondary_offset or Prior.of("normal", mean=0, sd=shift)
        secondary = Secondary(given.q or MASS_RATIO, between, jitters(2), given.exchange_share or EXCHANGE_SHARE)
    return StarPriors(
        known=known,
        blind=planet(PlanetPriors()),
        offsets=tuple(
            mine.offset or given.offset or Prior.of("normal", mean=float(centre), sd=widest)
            for mine, centre in zip(own, centres, strict=True)
        ),
        jitters=jitters(1),
        trend=given.trend or Prior.of("normal", mean=0, sd=2 * spread / baseline),
        activity=(Prior.of("normal", mean=0, sd=spread / 2),) * len(settings.activity),
        gp=_gp_priors(settings, error, spread, baseline),
        noise=settings.likelihood if settings.gp is None else "gp",
        spread=spread,
        reference_time=float(median(observations.time)),
        baseline=baseline,
        robust=settings.likelihood == "robust" and settings.gp is None,
        activity_terms=tuple(map(ActivityTerm, settings.activity)),
        secondary=secondary,
    )


def planet_priors(own: PlanetPriors, settings: Settings, periods: Prior, amplitudes: Prior) -> Planet:
    """A planet's `own` priors, with those of `settings`, `periods` and `amplitudes` where it has none."""
    e, period = own.e or settings.priors.e, own.period or periods
    omega = None if own.omega is None or _is_flat_over(own.omega, 2 * math.pi) else own.omega
    tc, tp = _ephemeris("tc", own.tc, period), _ephemeris("tp", own.tp, period)
    if settings.eccentricity == "circular" and own.e is not None and own.e.high > 0:
        raise InputError('a planet has its own prior on e, but eccentricity is "circular": drop one of them')
    choice = settings.eccentricity or ("either" if e is None and omega is None else "free")
    e = Prior.of("fixed", value=0) if choice == "circular" else e or KIPPING
    if tp is not None and omega is None and e.high == 0:
        raise InputError("a circular orbit has no periastron: give tc in place of tp, or give omega too")
    spike = choice == "either" and omega is None and e.low == 0 and not e.fixed
    p_eccentric = settings.prior_eccentric if spike else 1.0
    return Planet(period, own.k or amplitudes, e, omega, tc, tp, p_eccentric, own.incl_deg, own.radius_rearth)


def _require_binary_fits(known: tuple[Planet, ...], settings: Settings) -> None:
    if settings.gp is not None or settings.noise not in ("auto", "white"):
        asked = "[gp]" if settings.gp is not None else f'noise = "{settings.noise}"'
        raise InputError(f"a double-lined binary is fitted in white noise, with a jitter for each star: drop {asked}")
    if settings.planets == 0:
        raise InputError("a double-lined binary's own orbit counts as a planet does, so planets cannot be 0")
    binary, *outer = (float(planet.period.quantile(0.5)) for planet in known)
    if inner := [period for period in outer if period <= binary]:
        raise InputError(
            f"the first orbit described ({binary:.6g} d) is the double-lined binary's, and the others go round both "
            f"stars, so none can be as short as {inner[0]:.6g} d"
        )


def _period_prior(settings: Settings, baseline: float, stellar: bool) -> Prior:
    """Planets of a day are tens of times rarer than those of a month. Close binaries are not."""
    bounds = {
        "low": settings.shortest_period,
        "high": settings.max_period or 10 * max(baseline, settings.shortest_period),
    }
    if stellar or settings.noise == "white":
        return Prior.of("loguniform", **bounds)
    return Prior.of("tapered", knee=_RARE_BELOW, **bounds)


def _is_flat_over(prior: Prior, turn: float) -> bool:
    """Whether the prior allows every phase alike. Its ends would then only cut a posterior that lies across them."""
    wide = prior.family != "normal" or prior.arguments[1] >= turn / 2  # wrapped, this is level to 1.5%
    return wide and prior.high - prior.low >= 0.99 * turn and _width(prior) >= 0.99 * turn


def _width(prior: Prior) -> float:
    return 2 * float(np.ptp(prior.quantile(np.array([0.25, 0.75]))))


def _ephemeris(name: str, prior: Prior | None, period: Prior) -> Prior | None:
    """None for any phase. Each orbit that the prior spans is a copy of the same mode, and only one is sampled."""
    shortest, quartile, longest = period.quantile(np.array([0.01, 0.25, 0.99]))
    if prior is None or _is_flat_over(prior, longest):
        return None
    if _width(prior) >= max(0.99 * quartile, 2 * shortest):
        raise InputError(
            f"the prior on {name} is {_width(prior):.3g} d wide: several orbits at some of the periods allowed "
            f"({shortest:.3g} to {longest:.3g} d), and less than one at others. Narrow the period, or leave {name} out"
        )
    return prior


def require_periods_in_range(settings: Settings) -> None:
    """Raise InputError if `settings` give the range of periods twice, and differently."""
    if (prior := settings.priors.period) is None:
        return
    if prior.low < (settings.min_period or 0) or prior.high > (settings.max_period or math.inf):
        raise InputError("the period in [priors] reaches beyond min_period or max_period: give the range in one place")


def _gp_priors(settings: Settings, error: float, spread: float, baseline: float) -> tuple[Prior, ...]:
    if (gp := settings.gp) is None:
        return ()
    return (
        gp.amplitude or Prior.of("modjeffreys", knee=error, high=spread),
        gp.period or Prior.of("loguniform", low=2, high=100),
        gp.smoothness or Prior.of("lognormal", mean=math.log(0.5), sd=0.5),
        gp.decay or Prior.of("loguniform", low=5, high=max(baseline, 500)),
    )


def _require_same_time_system(planet: Planet, observations: Observations) -> None:
    if planet.ephemeris is None:
        return
    epoch, middle = float(planet.ephemeris.quantile(0.5)), float(median(observations.time))
    if abs(epoch - middle) > 40_000 + observations.baseline + 2 * planet.period.quantile(0.5):
        raise InputError(
            f"a planet's {'tc' if planet.tc else 'tp'} is {epoch:.4f} but the observations are near {middle:.0f}: "
            "give it in the same time system"
        )
