"""The priors of a star's astrometry: the user's where given, and otherwise defaults that scale with the data."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fit.astrometry.geometry import period_at
from fit.astrometry.projections import STAR_TERMS, YEAR, Projections
from fit.errors import InputError
from fit.model.scalars import ZERO
from fit.model.star_priors import Planet, planet_priors, require_periods_in_range
from fit.settings import Settings, StarFacts
from fit.spec.astrometry import Astrometry, RelativeAstrometry
from fit.spec.prior_groups import PlanetPriors
from fit.spec.priors import Prior

_SHORTEST, _RARE_BELOW = 1.0, 10.0  # days: a photocentre's orbit is mostly too small to see below the second
_BEYOND_THE_RANGE = 100  # an orbit ten times longer than the data shows so small a part of its size
_NEAREST, _FURTHEST = 0.4, 100.0  # the axis of an imaged orbit, in its widest separation. Under ½ is impossible
_UNSTATED_MASS_ERROR = 0.1
_ANY_MASS = Prior.of("loguniform", low=0.01, high=300)
_TAILS = np.array([1e-6, 0.5, 1 - 1e-6])


@dataclass(frozen=True)
class SkyPriors:
    kind: str  # that of the astrometry
    orbit: Planet  # its `k` is the prior on the axis of Gaia's photocentre
    jitter: Prior
    spread: float  # the positions' range: for Gaia, about a single star's
    star: tuple[Prior, ...] = ()  # for Gaia, of each of STAR_TERMS
    # For an imaged companion:
    parallax: Prior = ZERO
    axis: Prior | None = None  # in au. The prior on the period then says only where to look
    mass: Prior | None = None  # for Gaia it is the star's, and serves only the companion's mass
    mass_of: str = "total_mass"  # or "star_mass"

    @property
    def imaged(self) -> bool:
        return self.kind == "relative"

    def stored(self) -> dict[str, Any]:
        """As JSON can hold them."""
        named = {"astrometric_jitter": self.jitter, self.mass_of: self.mass, "a_au": self.axis}
        named |= {"parallax": self.parallax} if self.imaged else dict(zip(STAR_TERMS, self.star, strict=True))
        return {"kind": self.kind} | {name: prior.spec() for name, prior in named.items() if prior is not None}


def sky_priors(
    astrometry: Astrometry, rows: Projections, settings: Settings, facts: StarFacts, own: PlanetPriors
) -> SkyPriors:
    """For `astrometry`, whose `rows` are given, under `settings` and `facts`, and the orbit's `own` priors."""
    require_periods_in_range(settings)
    if isinstance(astrometry, RelativeAstrometry):
        return _imaged(astrometry, settings, facts, own)
    given, error, baseline = settings.priors, float(np.median(rows.variance)) ** 0.5, astrometry.baseline
    basis, weights = rows.star_basis()[:, :5], rows.variance**-0.5
    single, _, rank, _ = np.linalg.lstsq(basis * weights[:, None], rows.position * weights, rcond=1e-7)
    if rank < 5:
        raise InputError("these transits cannot tell position, proper motion and parallax apart")
    spread = max(float(np.ptp(rows.position - basis @ single)), 4 * error)
    star = [Prior.of("normal", mean=float(value), sd=max(1e3, 10 * _BEYOND_THE_RANGE * spread)) for value in single]
    if given.parallax is not None:
        if given.parallax.family != "normal" or given.parallax.low > 0 or given.parallax.high < np.inf:
            raise InputError("Gaia's positions measure the parallax, so a prior on it must be normal, and uncut")
        star[4] = Prior.of("normal", mean=given.parallax.arguments[0], sd=given.parallax.arguments[1])
    star += [Prior.of("normal", mean=0, sd=8 * spread / (baseline / YEAR) ** 2)] * 2

    shortest = settings.min_period or min(_SHORTEST, (settings.max_period or np.inf) / 2)
    bounds = {"low": shortest, "high": settings.max_period or 10 * max(baseline, shortest)}
    periods = given.period or Prior.of("tapered", knee=_RARE_BELOW, **bounds)
    sizes = _with_width("a0_mas", given.a0_mas) or Prior.of("modjeffreys", knee=error, high=_BEYOND_THE_RANGE * spread)
    jitter = given.astrometric_jitter or Prior.of("lomax", knee=2 * error, high=spread)
    mass = _measured(facts.mass, facts.mass_error) or given.star_mass
    orbit = planet_priors(own, settings, periods, sizes)
    return SkyPriors(astrometry.kind, orbit, jitter, spread, tuple(star), mass=mass, mass_of="star_mass")


def _imaged(images: RelativeAstrometry, settings: Settings, facts: StarFacts, own: PlanetPriors) -> SkyPriors:
    given, widest = settings.priors, float(images.separation.max())
    parallax = _measured(facts.parallax, facts.parallax_error) or given.parallax
    if parallax is None:
        raise InputError("an imaged companion needs the star's parallax: give it in --stars, or in [priors]")
    masses = [
        ("total_mass", _weighed(facts.total_mass, facts.total_mass_error)),
        ("star_mass", _weighed(facts.mass, facts.mass_error)),
        ("total_mass", given.total_mass),
        ("star_mass", given.star_mass),
    ]
    mass_of, mass = next(((name, prior) for name, prior in masses if prior), ("total_mass", _ANY_MASS))
    _with_width(mass_of, mass)
    (lightest, middle, heaviest), (_, typical, nearest) = mass.quantile(_TAILS), parallax.quantile(_TAILS)
    shortest, longest = (
        period_at(_NEAREST * widest / nearest, heaviest * (3 if mass_of == "star_mass" else 1)),
        period_at(_FURTHEST * widest / typical, middle),
    )
    axis = None if own.period else _with_width("a_au", given.a_au)
    if axis is not None:
        if (furthest := float(axis.quantile(_TAILS[2]))) < _NEAREST * widest / nearest:
            raise InputError(f"a_au ends at {axis.high:g}, but the companion is seen {widest / typical:.3g} au out")
        if settings.min_period or settings.max_period:
            raise InputError("a_au sets the range of periods too: drop min_period and max_period, or drop a_au")
        longest = period_at(furthest, max(lightest, 1e-3 * middle))
    shortest, longest = settings.min_period or shortest, settings.max_period or longest
    if shortest >= longest and not (own.period or given.period):
        raise InputError(f"no period from {shortest:.4g} to {longest:.4g} d suits this separation, mass and parallax")
    periods = own.period or given.period or Prior.of("loguniform", low=shortest, high=longest)
    orbit = planet_priors(own, settings, periods, Prior.of("loguniform", low=widest / 4, high=1e3 * widest))
    jitter = given.astrometric_jitter or ZERO
    return SkyPriors(images.kind, orbit, jitter, widest, parallax=parallax, axis=axis, mass=mass, mass_of=mass_of)


def _measured(value: float | None, error: float) -> Prior | None:
    if value is None:
        return None
    return Prior.of("normal", mean=value, sd=error, low=0) if error else Prior.of("fixed", value=value)


def _weighed(mass: float | None, error: float) -> Prior | None:
    """An imaged orbit measures its own mass, so none can be taken as exact."""
    return None if mass is None else _measured(mass, error or _UNSTATED_MASS_ERROR * mass)


def _with_width(name: str, prior: Prior | None) -> Prior | None:
    if prior is not None and prior.fixed:
        raise InputError(f"{name} follows from the orbit on the sky, and cannot be fixed: give its prior a width")
    return prior
