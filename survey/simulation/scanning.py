"""When Gaia sees a star, and along which direction: its nominal scanning law, over the span of the fourth release.

The spin axis stays 45° from the Sun and loops about it at a steady speed among the stars, 5.8 times a year.
"""

import math
from functools import cache
from typing import NamedTuple

import erfa
import numpy as np
from scipy.integrate import solve_ivp
from scipy.interpolate import CubicSpline

from fit.summary.masses import AU, DAY

SPAN = 2_456_863.5, 2_458_868.5  # 25 July 2014 to 20 January 2020
_ASPECT = math.radians(45)
_AXIS_SPEED = 4.2207  # over the Sun's
_SPIN = math.radians(60 / 3600) * DAY  # a day
_BASIC_ANGLE = math.radians(106.5)  # between the two fields of view
_HALF_WIDTH = math.radians(0.69 / 2)  # of a field, across the scan
_FIRST_PHASE = math.radians(141.0)  # of the axis about the Sun: fitted to the published transits of Gaia BH3
_L2 = 1.01  # times as far out as the Earth
_STEP = 1 / 24  # days
_TO_ECLIPTIC = erfa.ecm06(erfa.DJ00, 0.0)


class Transits(NamedTuple):
    time: np.ndarray  # barycentric Julian dates
    scan_angle: np.ndarray  # degrees east of north
    parallax_factor: np.ndarray


class _Attitude(NamedTuple):
    """At every step of the mission. Vectors are (step, 3) and equatorial."""

    time: np.ndarray
    axis: np.ndarray
    ahead: np.ndarray  # midway between the fields of view
    place: CubicSpline  # of the satellite at any time, in au from the barycentre


def transits(ra: float, dec: float) -> Transits:
    """Every crossing of either field of view by the star at `ra` and `dec`, in degrees."""
    attitude, star = _attitude(), erfa.s2c(math.radians(ra), math.radians(dec))
    across = attitude.axis @ star
    near = np.flatnonzero(np.abs(across[:-1]) < 2 * _HALF_WIDTH)
    ahead = attitude.ahead[near]
    azimuth = np.arctan2(np.cross(attitude.axis[near], ahead) @ star, ahead @ star)
    # The steps that each field still needs to reach the star.
    wait = (azimuth + np.array([[-0.5], [0.5]]) * _BASIC_ANGLE) % (2 * math.pi) / (_SPIN * _STEP)
    steps = np.sort((near + wait)[wait < 1])
    step, part = steps.astype(int), (steps % 1)[:, None]
    axis = (1 - part) * attitude.axis[step] + part * attitude.axis[step + 1]
    seen = np.abs(axis @ star) < _HALF_WIDTH
    time, scan = SPAN[0] + _STEP * steps[seen], _unit(np.cross(axis[seen], star))
    east, place = _unit(np.cross((0, 0, 1), star)), attitude.place(time)
    angle = np.degrees(np.arctan2(scan @ east, scan @ np.cross(star, east)))
    return Transits(time + place @ star * AU / erfa.CMPS / DAY, angle, -np.sum(place * scan, axis=1))


@cache
def _attitude() -> _Attitude:
    days, time = np.arange(SPAN[0] - 4, SPAN[1] + 8, 4), np.arange(*SPAN, _STEP)
    from_sun, from_barycentre = (state["p"] for state in erfa.epv00(days, 0.0))
    x, y, _ = -_TO_ECLIPTIC @ from_sun.T
    longitude = CubicSpline(days, np.unwrap(np.arctan2(y, x)))(time)
    span, start = longitude[[0, -1]], [_FIRST_PHASE, 0.0]
    phase, lag = solve_ivp(_slopes, span, start, "DOP853", longitude, rtol=1e-9, atol=1e-9).y[..., None]
    pole = _TO_ECLIPTIC[2]
    sun = np.column_stack([np.cos(longitude), np.sin(longitude)]) @ _TO_ECLIPTIC[:2]
    aside = np.cos(phase) * np.cross(pole, sun) + np.sin(phase) * pole
    axis = math.cos(_ASPECT) * sun + math.sin(_ASPECT) * aside
    sunward, spin = math.sin(_ASPECT) * sun - math.cos(_ASPECT) * aside, _SPIN * (time - time[0])[:, None] - lag
    ahead = np.cos(spin) * sunward + np.sin(spin) * np.cross(axis, sunward)
    return _Attitude(time, axis, ahead, CubicSpline(days, from_barycentre + (_L2 - 1) * from_sun))


def _slopes(_: float, angles: np.ndarray) -> tuple[float, float]:
    """By the Sun's longitude: of the axis's phase, and of the turn about the axis that this motion itself makes."""
    sine, cosine = math.sin(angles[0]), math.cos(angles[0])
    precession = (math.sqrt(_AXIS_SPEED**2 - cosine**2) + math.cos(_ASPECT) * sine) / math.sin(_ASPECT)
    return precession, math.cos(_ASPECT) * precession + math.sin(_ASPECT) * sine


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
