"""Companion masses and orbit sizes, from the full mass function."""

import math
from types import ModuleType
from typing import Any

import numpy as np

# IAU 2015 nominal values.
GM_SUN = 1.3271244e20
GM_JUPITER = 1.2668653e17
GM_EARTH = 3.986004e14
R_EARTH = 6.3781e6  # equatorial
AU = 1.495978707e11
R_SUN = 6.957e8
DAY = 86400.0
G = 6.6743e-11  # CODATA 2018
EARTHS_A_JUPITER = GM_JUPITER / GM_EARTH


def mass_function(period: np.ndarray, k: np.ndarray, e: np.ndarray) -> np.ndarray:
    """In solar masses, from the `period` in days, the semi-amplitude `k` in m/s and the eccentricity `e`."""
    return period * DAY * k**3 * (1 - e**2) ** 1.5 / (2 * math.pi * GM_SUN)


def minimum_mass(function: Any, star_mass: Any, xp: ModuleType = np) -> Any:
    """The root m of m³ / (M + m)² = f, for the mass `function` f and the `star_mass` M, all in solar masses.

    They are arrays of `xp`: NumPy, or JAX's.
    """
    ratio = xp.maximum(function / star_mass, 1e-300)
    q = xp.cbrt(ratio) + ratio
    for _ in range(8):  # Newton's method in ln q, where the equation is almost linear
        q = q * xp.exp((xp.log(ratio) - 3 * xp.log(q) + 2 * xp.log1p(q)) * (1 + q) / (3 + q))
    return q * star_mass


def semi_major_axis(period: np.ndarray, total_mass: np.ndarray) -> np.ndarray:
    """Of the relative orbit, in au, from the `period` in days and the `total_mass` of both bodies in solar masses."""
    return np.cbrt(GM_SUN * total_mass * (period * DAY / (2 * math.pi)) ** 2) / AU


def density(mass: np.ndarray, radius: np.ndarray) -> np.ndarray:
    """In g/cm³, from the `mass` and `radius` in the Earth's."""
    return 1e-3 * mass * GM_EARTH / G / (4 / 3 * math.pi * (radius * R_EARTH) ** 3)


def companions(
    period: np.ndarray,
    k: np.ndarray,
    e: np.ndarray,
    mass: float,
    error: float,
    q: np.ndarray | None = None,
    incl_deg: np.ndarray | None = None,
    radius_rearth: np.ndarray | None = None,
) -> dict[str, np.ndarray]:
    """msini_mjup and a_au, for draws (draw, planet) of `period`, `k` and `e` and a star of this `mass` and `error`.

    Given the draws of a binary's `q`, all orbits but the first go round both of its stars. Draws of `incl_deg` add
    mass_mearth, and with those of `radius_rearth` density_gcm3; NaN stands for unknown.
    """
    # A normal error, reflected at zero. The fixed seed keeps the result a function of the draws.
    star = np.abs(np.random.default_rng(0).normal(mass, error, (len(k), 1)))
    if q is not None:
        star = star * (1 + q[:, None] * (np.arange(k.shape[1]) > 0))
    companion = minimum_mass(mass_function(period, k, e), star)
    values = {"msini_mjup": companion * GM_SUN / GM_JUPITER}
    if incl_deg is not None:
        true = minimum_mass(mass_function(period, k / np.sin(np.radians(incl_deg)), e), star)
        values["mass_mearth"], companion = true * GM_SUN / GM_EARTH, np.fmax(true, companion)
        if radius_rearth is not None:
            values["density_gcm3"] = density(values["mass_mearth"], radius_rearth)
    return values | {"a_au": semi_major_axis(period, star + companion)}
