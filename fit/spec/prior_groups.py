"""The tables of priors in a configuration. Every mistake in them is caught here, by name."""

import difflib
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from fit.errors import InputError
from fit.spec.priors import Prior

E_LIMIT = 0.999

_POSITIVE = (0.0, math.inf)
_SIGNED = (-math.inf, math.inf)
_MOST_EXCHANGED = 0.5  # with more, it is the stars' names that are exchanged
_ON_THE_SKY = ("a_au", "a0_mas", "parallax", "star_mass", "total_mass")
_NEVER_ZERO = ("period", "decay", "smoothness", "q", "incl_deg", "radius_rearth", *_ON_THE_SKY)
_NEGLIGIBLE_TAIL = 0.01  # of a prior, which may lie below zero unremarked


def _cut_to_range(prior: Prior, low: float, high: float) -> Prior:
    """Only a far tail is cut unasked, and eccentricities at which an orbit is no longer bound."""
    cut = prior.within(low, high)
    if prior.fixed:
        return cut
    if prior.low < low and (share := float(prior.cdf(low))) > _NEGLIGIBLE_TAIL:
        raise InputError(f"cannot be negative, and {share:.0%} of this prior is; to cut it at zero, give it low = 0")
    if high < 1 < prior.high < math.inf:
        raise InputError(f"must be below 1, and this prior reaches {prior.high:g}")
    return cut


@dataclass(frozen=True)
class _PriorGroup:
    """Named priors, each a Prior, a number that fixes the parameter, a table as in a TOML file, or None."""

    RANGES: ClassVar[dict[str, tuple[float, float]]] = {}

    def __post_init__(self) -> None:
        for name, (low, high) in self.RANGES.items():
            if (spec := getattr(self, name)) is None:
                continue
            try:
                prior = _cut_to_range(Prior.parse(spec), low, high)
                if low < 0 and prior.family not in ("fixed", "uniform", "normal"):
                    raise InputError("the prior must be a number, uniform or normal")
                if prior.family == "beta" and name != "e":
                    raise InputError("beta is for e only")
                if name in _NEVER_ZERO and prior.high <= 0:
                    raise InputError("must be positive")
                prior.terms()
            except InputError as error:
                raise InputError(f"{name}: {error}") from None
            object.__setattr__(self, name, prior)

    @classmethod
    def parse(cls, table: Any, where: str) -> Self:
        if isinstance(table, cls):
            return table
        try:
            require_known(table, cls.RANGES)
            return cls(**table)
        except InputError as error:
            raise InputError(f"{where}: {error}") from None

    def to_dict(self) -> dict[str, Any]:
        return {name: prior.spec() for name in self.RANGES if (prior := getattr(self, name)) is not None}


@dataclass(frozen=True)
class PlanetPriors(_PriorGroup):
    """One planet's `period` in days, semi-amplitude `k`, eccentricity `e`, and the star's `omega` in radians.

    Its phase is a time of transit, `tc`, or of periastron, `tp`. Each is a Prior, a number, a table, or None.

    A transit may give its inclination, `incl_deg`, and its radius in Earth radii, `radius_rearth`. They do not enter
    the fit, and turn its draws into a true mass and a density.
    """

    period: Prior | None = None
    k: Prior | None = None
    e: Prior | None = None
    omega: Prior | None = None
    tc: Prior | None = None
    tp: Prior | None = None
    incl_deg: Prior | None = None
    radius_rearth: Prior | None = None

    RANGES: ClassVar = {
        "period": _POSITIVE,
        "k": _POSITIVE,
        "e": (0.0, E_LIMIT),
        "omega": _SIGNED,
        "tc": _SIGNED,
        "tp": _SIGNED,
        "incl_deg": (0.0, 180.0),
        "radius_rearth": _POSITIVE,
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.tc is not None and self.tp is not None:
            raise InputError("give tc or tp, not both")
        if self.omega is not None and abs(self.omega.quantile(0.5)) > 4 * math.pi:
            raise InputError("omega is in radians, and this looks like degrees")
        if self.incl_deg is not None and self.incl_deg.low == 180:
            raise InputError("incl_deg must be below 180: an orbit seen face on has no velocity")
        if self.radius_rearth is not None and self.incl_deg is None:
            raise InputError("radius_rearth gives a density only with incl_deg")


@dataclass(frozen=True)
class InstrumentPriors(_PriorGroup):
    offset: Prior | None = None
    jitter: Prior | None = None

    RANGES: ClassVar = {"offset": _SIGNED, "jitter": _POSITIVE}


@dataclass(frozen=True)
class DefaultPriors(_PriorGroup):
    """Priors for every planet and instrument that has none of its own. `trend` is in velocity units a day.

    From `q` on they are for binaries: the mass ratio M₂/M₁, star 2's zero point less star 1's, the probability that a
    spectrum has the two exchanged, and the share of a light curve's flux that comes from neither.

    From `a_au` on they are for astrometry: an imaged companion's semi-major axis, that of Gaia's photocentre, the
    parallax, the star's mass or that of both bodies in suns, and the positions' jitter. Angles are in mas.
    """

    period: Prior | None = None
    k: Prior | None = None
    e: Prior | None = None
    offset: Prior | None = None
    jitter: Prior | None = None
    trend: Prior | None = None
    q: Prior | None = None
    secondary_offset: Prior | None = None
    exchange_share: Prior | None = None
    third_light: Prior | None = None
    a_au: Prior | None = None
    a0_mas: Prior | None = None
    parallax: Prior | None = None
    star_mass: Prior | None = None
    total_mass: Prior | None = None
    astrometric_jitter: Prior | None = None

    RANGES: ClassVar = {
        **{name: PlanetPriors.RANGES[name] for name in ("period", "k", "e")},
        **InstrumentPriors.RANGES,
        "trend": _SIGNED,
        "q": _POSITIVE,
        "secondary_offset": _SIGNED,
        "exchange_share": (0.0, _MOST_EXCHANGED),
        "third_light": (-1.0, 0.99),
        **dict.fromkeys((*_ON_THE_SKY, "astrometric_jitter"), _POSITIVE),
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        for first, second in ("a_au", "period"), ("star_mass", "total_mass"):
            if getattr(self, first) is not None and getattr(self, second) is not None:
                raise InputError(f"give {first} or {second}, not both")


@dataclass(frozen=True)
class GaussianProcess(_PriorGroup):
    """amplitude² · exp(−½ [sin²(πΔt / period) / smoothness² + (Δt / decay)²]), shared by all instruments."""

    amplitude: Prior | None = None
    period: Prior | None = None
    smoothness: Prior | None = None
    decay: Prior | None = None

    RANGES: ClassVar = dict.fromkeys(("amplitude", "period", "smoothness", "decay"), _POSITIVE)


def require_known(table: Any, known: Iterable[str]) -> None:
    """Raise InputError unless `table` is a mapping whose keys are all `known`."""
    if not isinstance(table, Mapping):
        raise InputError(f"expected a table, not {table!r}")
    names = list(known)
    for key in table:
        if key not in names:
            close = difflib.get_close_matches(str(key), names, n=1)
            hint = f"did you mean {close[0]!r}?" if close else f"the keys are {', '.join(names)}"
            raise InputError(f"unknown key {key!r}; {hint}")
