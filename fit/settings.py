"""What the user asks of a fit. Every mistake in it is caught here, by name."""

import numbers
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from fit.errors import InputError
from fit.spec.overrides import overlaid, period_pairs, plain
from fit.spec.prior_groups import DefaultPriors, GaussianProcess, InstrumentPriors, PlanetPriors, require_known

SAMPLERS = ("hmc", "vi", "flow-vi", "flowmc")
MODELS = ("auto", "emulator", "exact")
ECCENTRICITIES = ("either", "free", "circular")
LIKELIHOODS = ("robust", "gaussian")
NOISE_CHOICES = ("auto", "white", "nightly", "short-lived", "rotation")
TRENDS = ("auto", "yes", "no")
PLANET_LIMIT = 10

_MEASURED = {"teff1": (500, 1e6), "teff2": (500, 1e6), "parallax": (1e-4, 1e4), "total_mass": (1e-6, 1e9)}


@dataclass(frozen=True)
class StarFacts:
    """What is known of one star.

    Args:
        mass: In solar masses.
        mass_error: Its standard deviation.
        planets: Those with known periods or ephemerides.
        time_zero: The Julian date from which their tc and tp count. By default, they count as the observations do.
        teff1: The effective temperature of an eclipsing binary's star 1, in kelvin.
        teff1_error: Its standard deviation.
        teff2: That of star 2.
        teff2_error: Its standard deviation.
        parallax: In mas, for an imaged companion. Gaia's positions measure their own.
        parallax_error: Its standard deviation.
        total_mass: That of the star and an imaged companion together, in solar masses.
        total_mass_error: Its standard deviation.
    """

    mass: float | None = None
    mass_error: float = 0.0
    planets: tuple[PlanetPriors, ...] = ()
    time_zero: float | None = None
    teff1: float | None = None
    teff1_error: float = 0.0
    teff2: float | None = None
    teff2_error: float = 0.0
    parallax: float | None = None
    parallax_error: float = 0.0
    total_mass: float | None = None
    total_mass_error: float = 0.0

    def __post_init__(self) -> None:
        if self.mass is not None:
            _set_number(self, "mass", 1e-6, 1e9)
        _set_number(self, "mass_error", 0, 1e9)
        for name, (low, high) in _MEASURED.items():
            if getattr(self, name) is not None:
                _set_number(self, name, low, high)
            _set_number(self, f"{name}_error", 0, high)
        planets = tuple(PlanetPriors.parse(table, f"planet {n}") for n, table in enumerate(self.planets, 1))
        object.__setattr__(self, "planets", planets)

    def to_dict(self) -> dict[str, Any]:
        """Plain values, which the class takes as its keywords."""
        given = [name for name in _MEASURED if getattr(self, name) is not None]
        table = {key: getattr(self, key) for name in ("mass", *given) for key in (name, f"{name}_error")}
        return table | {"planets": [planet.to_dict() for planet in self.planets]}


@dataclass(frozen=True)
class Settings:
    """Everything besides the data that decides a star's result. The fields are the keys of the TOML file.

    Args:
        sampler: "hmc", "vi", "flow-vi" or "flowmc".
        model: "emulator", "exact", or "auto" for the emulator wherever it makes no difference.
        seed: With a star's name, it decides every random number.
        planets: Their number. By default, as many as the data ask for.
        max_planets: The most that the search adds.
        min_period: In days. By default 0.2, or 0.5 under white noise.
        max_period: By default, ten baselines.
        eccentricity: "circular", "free" or "either". By default "either", or "free" for a planet with a prior on e.
        prior_eccentric: The probability of an eccentric orbit, under "either".
        trend: "yes", "no" or "auto".
        likelihood: "robust" discounts outliers, and "gaussian" does not.
        draws: How many are kept for each star.
        priors: For every planet and instrument that has none of its own.
        planet: The priors of each known planet.
        instrument: The priors of each instrument, by name.
        activity: Indicators that enter the model linearly. By default, those that the data ask for.
        gp: The priors of a quasi-periodic Gaussian process, which is then the noise.
        noise: "auto" weighs every kind, and "nightly", "short-lived" or "rotation" fixes it. "white" also leaves out
            indicators that are not named, steps, curvature and the rarity of short periods.
        not_planet: Ranges of period, each [shortest, longest] in days. A signal there is fitted, and is listed among
            the candidates and not the planets.
        star: By a star's name, a table of any of the other keys, which holds for that star alone.
    """

    sampler: str = "hmc"
    model: str = "auto"
    seed: int = 0
    planets: int | None = None
    max_planets: int = 6
    min_period: float | None = None
    max_period: float | None = None
    eccentricity: str | None = None
    prior_eccentric: float = 0.5
    trend: str = "auto"
    likelihood: str = "robust"
    draws: int = 2048
    priors: DefaultPriors = field(default_factory=DefaultPriors)
    planet: tuple[PlanetPriors, ...] = ()
    instrument: Mapping[str, InstrumentPriors] = field(default_factory=dict)
    activity: tuple[str, ...] = ()
    gp: GaussianProcess | None = None
    noise: str = "auto"
    not_planet: tuple[tuple[float, float], ...] = ()
    star: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._parse_tables()
        choices: dict[str, tuple[str | None, ...]] = {
            "sampler": SAMPLERS,
            "model": MODELS,
            "trend": TRENDS,
            "likelihood": LIKELIHOODS,
            "noise": NOISE_CHOICES,
            "eccentricity": (*ECCENTRICITIES, None),
        }
        for name, allowed in choices.items():
            if getattr(self, name) not in allowed:
                raise InputError(
                    f"{name} must be one of {', '.join(filter(None, allowed))}, not {getattr(self, name)!r}"
                )
        _set_number(self, "seed", 0, 2**63 - 1, whole=True)
        _set_number(self, "max_planets", 0, PLANET_LIMIT, whole=True)
        _set_number(self, "draws", 64, 1_000_000, whole=True)
        if self.min_period is not None:
            _set_number(self, "min_period", 0.01, 1e6)
        _set_number(self, "prior_eccentric", 0.001, 0.999)
        if self.max_period is not None:
            _set_number(self, "max_period", self.shortest_period * 1.001, 1e8)
        if self.planets is not None:
            _set_number(self, "planets", 0, PLANET_LIMIT, whole=True)
        room = PLANET_LIMIT if self.planets is None else self.planets
        if len(self.planet) > room:
            raise InputError(f"there are {len(self.planet)} [[planet]] tables but at most {room} planets")
        if self.gp is not None and self.noise not in ("auto", "white"):
            raise InputError(f'[gp] is a noise model, and so is noise = "{self.noise}": drop one of them')
        for name in self.star:
            try:
                self.for_star(name)
            except InputError as error:
                raise InputError(f'star "{name}": {error}') from None

    def shared(self) -> "Settings":
        """Those of any star that has no table of its own."""
        return replace(self, star={}) if self.star else self

    def for_star(self, name: str) -> "Settings":
        """Those that hold for the star of this `name`, with no table left for any star."""
        shared = self.shared()
        if name not in self.star:
            return shared
        require_known(self.star[name], [item.name for item in fields(self) if item.name != "star"])
        return Settings.from_dict(overlaid(shared.to_dict(), self.star[name]))

    def own(self, name: str) -> dict[str, Any]:
        """The keys of `to_dict` in which the star of this `name` differs from the others, with its values."""
        if name not in self.star:
            return {}
        shared = self.shared().to_dict()
        return {key: value for key, value in self.for_star(name).to_dict().items() if value != shared[key]}

    def changed(self, own: Mapping[str, Any]) -> "Settings":
        """The inverse of `own`: the shared settings, with these values in place of theirs."""
        return replace(self.shared(), **own) if own else self.shared()

    @property
    def shortest_period(self) -> float:
        return self.min_period or (0.5 if self.noise == "white" else 0.2)

    def _parse_tables(self) -> None:
        if not isinstance(self.planet, list | tuple):
            raise InputError("planet must be a list of tables: write [[planet]]; the count is `planets`")
        if not isinstance(self.instrument, Mapping):
            raise InputError("instrument must hold one table for each name: write [instrument.NAME]")
        if not isinstance(self.activity, list | tuple) or not all(isinstance(name, str) for name in self.activity):
            raise InputError("activity must be a list of column names")
        if not isinstance(self.star, Mapping) or not all(isinstance(name, str) for name in self.star):
            raise InputError('star must hold one table for each name: write [star."NAME"]')
        parsed = {
            "trend": ("yes" if self.trend else "no") if isinstance(self.trend, bool | np.bool_) else self.trend,
            "priors": DefaultPriors.parse(self.priors, "priors"),
            "planet": tuple(PlanetPriors.parse(table, f"planet {n}") for n, table in enumerate(self.planet, 1)),
            "instrument": {
                name: InstrumentPriors.parse(table, f"instrument {name}") for name, table in self.instrument.items()
            },
            "activity": tuple(self.activity),
            "gp": None if self.gp is None else GaussianProcess.parse(self.gp, "gp"),
            "not_planet": tuple(sorted({_period_range(pair) for pair in period_pairs(plain(self.not_planet))})),
            "star": plain(self.star),
        }
        for name, value in parsed.items():
            object.__setattr__(self, name, value)

    @classmethod
    def from_dict(cls, table: Mapping[str, Any]) -> "Settings":
        """From a `table` with the keys of the TOML file."""
        require_known(table, [item.name for item in fields(cls)])
        return cls(**table)

    def to_dict(self) -> dict[str, Any]:
        """Plain values that JSON can hold and `from_dict` reads back."""
        return {item.name: getattr(self, item.name) for item in fields(self)} | {
            "priors": self.priors.to_dict(),
            "planet": [planet.to_dict() for planet in self.planet],
            "instrument": {name: priors.to_dict() for name, priors in self.instrument.items()},
            "activity": list(self.activity),
            "gp": None if self.gp is None else self.gp.to_dict(),
            "not_planet": plain(self.not_planet),
            "star": plain(self.star),
        }


def _period_range(pair: Any) -> tuple[float, float]:
    match pair:
        case [int() | float() as low, int() | float() as high] if 0 < low < high <= 1e8:
            return float(low), float(high)
    raise InputError(f"not_planet takes rising ranges of period in days, as in [[24, 26], [350, 380]], not {pair!r}")


def _set_number(owner: object, name: str, low: float, high: float, whole: bool = False) -> None:
    """Checks a field, and makes it one of Python's own numbers, which JSON can hold."""
    value = getattr(owner, name)
    kind = numbers.Integral if whole else numbers.Real
    if isinstance(value, bool) or not isinstance(value, kind) or not low <= float(value) <= high:
        raise InputError(f"{name} must be a {'whole ' * whole}number from {low:g} to {high:g}, not {value!r}")
    object.__setattr__(owner, name, int(value) if isinstance(value, numbers.Integral) else float(value))
