"""The tests that raise flags on a fit of positions."""

from collections.abc import Iterator

import numpy as np

from fit.astrometry.elements import SUN, Values
from fit.astrometry.positions import Scatter
from fit.astrometry.posterior import SkyStar
from fit.astrometry.projections import YEAR
from fit.summary.flags import Finding, Flag
from fit.summary.vetting import is_pressed

# A source that is not a point leaves a signal at these (Holl et al. 2023).
_SCANNING_PERIODS = {"half a year": YEAR / 2, "the precession": YEAR / 5.8, "half of the precession": YEAR / 11.6}
_EXCESS_JITTER = 4.0  # in median errors
_MOST_OUTLIERS = 0.1
_FEW = 25  # transits, among which an orbit can pass for an outlier
_UNLIKELY = 0.001  # of a prior, beyond the posterior's median
_IMPLAUSIBLE_MASS = 1000.0  # suns


def position_doubts(star: SkyStar, values: Values, scatter: Scatter, seen: list[int]) -> Iterator[Finding]:
    """Of the leading `values` of `star`, which leave this `scatter`. The positions show the orbits in `seen`."""
    rows, wild = star.rows, int(np.sum(scatter.inlier < 0.5))
    if wild > max(_MOST_OUTLIERS * len(rows.time), 1):
        yield Finding(Flag.MANY_OUTLIERS, f"{wild} of {len(rows.time)} transits were discounted as outliers")
    elif wild and len(rows.time) < _FEW:
        yield Finding(Flag.RESTS_ON_OUTLIER, f"the fit discounts {wild} of only {len(rows.time)} transits")
    ratio = scatter.jitter / float(np.median(rows.variance)) ** 0.5
    unasked = star.priors.imaged and scatter.jitter and star.settings.priors.astrometric_jitter is None
    if unasked or ratio > _EXCESS_JITTER:
        yield Finding(Flag.EXCESS_SCATTER, f"the positions need a jitter of {ratio:.2g} times their stated errors")
    for n in seen:
        yield from (_imaged_mass if star.priors.imaged else _near_a_year)(star, values, n)


def period_doubts(star: SkyStar, values: Values) -> Iterator[Finding]:
    """Of the one orbit among the leading `values` of `star`, which has no velocities to confirm its period."""
    prior, (period, high) = star.priors.orbit.period, np.percentile(values["period"], [50, 84])
    if not star.priors.imaged:
        yield from _edges("a0_mas", values, star.priors.orbit.k.low, star.priors.orbit.k.high)
    if prior.quantile(0.999) < 1.05 * prior.quantile(0.001):
        return
    if high > star.baseline:
        yield Finding(
            Flag.LONG_PERIOD, f"the period of planet 1 may be longer than the {star.baseline:.4g} d of data", 0
        )
    yield from _edges("period", values, prior.low, prior.high if prior.high < star.baseline else np.inf)
    for name, cadence in () if star.priors.imaged else _SCANNING_PERIODS.items():
        if abs(1 / period - 1 / cadence) * star.baseline < 0.5:
            yield Finding(Flag.SAMPLING_PERIOD, f"the period of planet 1 is close to {name} of Gaia's scanning", 0)


def _edges(name: str, values: Values, *bounds: float) -> Iterator[Finding]:
    for bound in bounds:
        if is_pressed(values[name], bound):
            yield Finding(
                Flag.PRIOR_EDGE, f"the {name} of planet 1 is pressed against its prior's limit of {bound:.4g}", 0
            )


def _near_a_year(star: SkyStar, values: Values, n: int) -> Iterator[Finding]:
    if np.mean(np.abs(1 / values["period"][:, n] - 1 / YEAR) * star.baseline < 0.6) > 0.05:
        yield Finding(Flag.PARALLAX_PERIOD, f"the period of planet {n + 1} is close to the parallax's year", n)
    if (
        "mass_mearth" in values
        and (least := np.nanpercentile(values["mass_mearth"][:, n], 16) / SUN) > _IMPLAUSIBLE_MASS
    ):
        yield Finding(Flag.SUSPECT_INPUT, f"planet {n + 1} would weigh over {least:.0f} solar masses", n)


def _imaged_mass(star: SkyStar, values: Values, n: int) -> Iterator[Finding]:
    mass, prior = values["total_mass"], star.priors.mass
    if "mass_mearth" in values and star.priors.mass_of == "star_mass":
        mass = mass - values["mass_mearth"][:, n] / SUN
    assert prior is not None
    if not _UNLIKELY < prior.cdf(found := float(np.nanmedian(mass))) < 1 - _UNLIKELY:
        name = star.priors.mass_of.replace("_", " ")
        yield Finding(
            Flag.MASS_CONFLICT, f"the orbit pulls the {name} to {found:.3g} suns, which its prior hardly allows", n
        )
