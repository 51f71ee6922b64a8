"""An eclipsing binary's coordinates, which lie near what a light curve measures, and the stars that they stand for."""

from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from emulate.eclipse import Domain, lobe_radius
from emulate.eclipse.passbands import SECOND_RADIATION_CONSTANT
from fit.model.parameters import conjunction_anomaly
from fit.runtime.arrays import Array, namespace


class Coordinates(NamedTuple):
    """Each is (lane,), or from `dilution` on (band, lane). The velocities' own rows come after these."""

    period: Array
    t0: Array  # of a conjunction with star 1 behind, in days from the light curve's reference time
    spacing: Array  # e cos ω / √(1 − e²), which alone decides the phase of the other conjunction
    esinw: Array
    ln_sum: Array  # of r1 + r2
    ln_ratio: Array  # of r2 / r1
    impact: Array  # cos i / (r1 + r2). Its sign means nothing
    ln_brightness: Array  # of star 2's surface over star 1's, at the first band's mean wavelength
    warmth: Array  # the logit of T1's place among those that this ratio and the domain allow
    ln_q: Array
    dilution: Array  # −ln (1 − third light)
    halfway1: Array  # limb darkening at μ = ½
    limb1_b: Array
    halfway2: Array
    limb2_b: Array

    @classmethod
    def of(cls, x: Array, bands: int) -> "Coordinates":
        """From the first rows of `x` (row, lane), for so many `bands`."""
        return cls(*(x[n] for n in range(SHARED)), *x[SHARED : rows_for(bands)].reshape(PER_BAND, bands, -1))

    def rows(self, bands: int) -> np.ndarray:
        """The inverse of `of`, for so many `bands`. Any field may be a plain number."""
        lanes = max(np.shape(np.atleast_1d(value))[-1] for value in self)
        return np.vstack([np.broadcast_to(value, (1 if n < SHARED else bands, lanes)) for n, value in enumerate(self)])


SHARED = Coordinates._fields.index("dilution")
PER_BAND = len(Coordinates._fields) - SHARED
ROW = SimpleNamespace(**{name: n for n, name in enumerate(Coordinates._fields[:SHARED])})


def rows_for(bands: int) -> int:
    """The number of coordinates, with so many `bands`."""
    return SHARED + PER_BAND * bands


class Stars(NamedTuple):
    """Within the model's domain, wherever the coordinates are. Shapes are as in `Coordinates`."""

    period: Array
    t0: Array
    conjunction: Array  # its mean anomaly, in turns
    e: Array
    omega: Array
    incl: Array
    r1: Array
    r2: Array
    q: Array
    t1: Array
    t2: Array
    third_light: Array
    limb1: tuple[Array, Array]
    limb2: tuple[Array, Array]
    margins: dict[str, Array]  # the share by which the coordinates are inside each limit, by the words for it
    log_jacobian: Array  # of (e cos ω, e sin ω, cos i, ln T1, ln T2)

    @classmethod
    def at(cls, x: Coordinates, domain: Domain, wavelength: Array) -> "Stars":
        """Those of `x`, held to `domain`. `wavelength` is the first band's mean, in nm."""
        xp, margins = namespace(*x), dict[str, Array]()

        def held(ln_value: Array, low: float, high: Array | float, *words: str) -> Array:
            room = ln_value - low, high - ln_value
            margins.update(zip(words, room if len(words) > 1 else [xp.minimum(*room)], strict=True))
            return xp.exp(xp.clip(ln_value, low, high))

        esinw = xp.clip(x.esinw, -0.999, 0.999)
        squeeze = (1 - esinw**2) / (1 + x.spacing**2)
        ecosw = x.spacing * xp.sqrt(squeeze) + 1e-10  # a circle has no ω
        reach = xp.sqrt(ecosw**2 + x.esinw**2)
        margins[f"e ≤ {domain.max_eccentricity:g}"] = 1 - reach / domain.max_eccentricity
        e = xp.minimum(reach, domain.max_eccentricity)
        ratios, masses = np.log(domain.max_radius_ratio), np.log(domain.max_mass_ratio)
        ratio = held(x.ln_ratio, -ratios, ratios, f"radii within a factor of {domain.max_radius_ratio:g}")
        q = held(x.ln_q, -masses, masses, f"masses within a factor of {domain.max_mass_ratio:g}")
        first = x.ln_sum - xp.log1p(ratio)
        r1, r2 = (
            held(
                ln_radius,
                np.log(domain.min_radius),
                xp.log(domain.max_fill * xp.asarray(lobe_radius(companion, e))),
                f"r{n} ≥ {domain.min_radius:g}",
                f"star {n} within {domain.max_fill:.0%} of its Roche lobe",
            )
            for n, ln_radius, companion in ((1, first, q), (2, first + xp.log(ratio), 1 / q))
        )
        t1, t2, log_stretch = _temperatures(x, domain, SECOND_RADIATION_CONSTANT / wavelength, margins)
        return cls(
            x.period,
            x.t0,
            conjunction_anomaly(e, ecosw / reach, x.esinw / reach),
            e,
            xp.atan2(x.esinw, ecosw),
            xp.acos(xp.minimum(xp.abs(x.impact) * (r1 + r2), 0.99)),
            r1,
            r2,
            q,
            t1,
            t2,
            -xp.expm1(-x.dilution),
            _limb_law(x.halfway1, x.limb1_b, domain.limb_slack),
            _limb_law(x.halfway2, x.limb2_b, domain.limb_slack),
            margins,
            0.5 * xp.log(squeeze) - xp.log1p(x.spacing**2) + x.ln_sum + log_stretch,
        )


def _temperatures(x: Coordinates, domain: Domain, photon: Array, margins: dict[str, Array]) -> tuple[Array, ...]:
    """T1, T2 and the ln of the Jacobian of their logarithms. `photon` is hc/λk."""
    xp, (coolest, hottest) = namespace(*x), domain.temperatures

    def as_bright(ln_times: Array, as_at: Array | float) -> Array:
        return photon / xp.log1p(xp.expm1(photon / as_at) * xp.exp(-ln_times))

    widest = 0.99 * xp.log(xp.expm1(photon / coolest) / xp.expm1(photon / hottest))
    contrast = xp.clip(x.ln_brightness, -widest, widest)
    low = xp.log(xp.maximum(coolest, as_bright(-contrast, coolest)))
    span = xp.log(xp.minimum(hottest, as_bright(-contrast, hottest))) - low
    share = 1 / (1 + xp.exp(-x.warmth))
    t1 = xp.exp(low + share * span)
    t2 = as_bright(contrast, t1)
    room = xp.minimum(xp.log(xp.minimum(t1, t2) / coolest), xp.log(hottest / xp.maximum(t1, t2)))
    margins[f"temperatures of {coolest:,} to {hottest:,} K"] = room - xp.abs(x.ln_brightness - contrast)
    if domain.max_temperature_ratio:
        room = np.log(domain.max_temperature_ratio) - xp.abs(xp.log(t2 / t1))
        margins[f"temperatures within a factor of {domain.max_temperature_ratio:g}"] = room
    return t1, t2, xp.log(share * (1 - share) * span * -xp.expm1(-photon / t2) * t2 / photon)


def _limb_law(halfway: Array, b: Array, slack: float) -> tuple[Array, Array]:
    xp = namespace(halfway)
    a = xp.clip(2 * halfway - b / 2, -slack, 1.0)
    return a, xp.clip(b, 1e-12 - (a + slack) / 2, 1 - a)


def other_conjunction(stars: Stars) -> Array:
    """The turns from the conjunction of `stars` that has star 1 behind to the next."""
    return (conjunction_anomaly(stars.e, -np.cos(stars.omega), -np.sin(stars.omega)) - stars.conjunction) % 1


def renamed(x: Coordinates, stars: Stars) -> Coordinates:
    """The binary of `x`, which are these `stars`, with their names exchanged. Its warmth is only about right."""
    return x._replace(
        t0=x.t0 + other_conjunction(stars) * x.period,
        halfway1=x.halfway2,
        limb1_b=x.limb2_b,
        halfway2=x.halfway1,
        limb2_b=x.limb1_b,
        **{name: -getattr(x, name) for name in ("spacing", "esinw", "ln_ratio", "ln_brightness", "ln_q")},
    )
