"""Unbounded, nearly Gaussian coordinates for one model of one star, and the prior in them.

The rows are five blocks of planets (frequency, phase, two for e and ω, K), then offsets, jitters, linear
terms and hyperparameters. Frequency is linear above one cycle a baseline, so that all aliases have the
same width. Phase is the mean longitude at the middle of the data, or the user's tc or tp.
"""

import math
from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np

from emulate import sincos_turns
from emulate.compiling import stored
from fit import eccentricity, intervals
from fit.eccentricity import Plane
from fit.intervals import Intervals
from fit.keplerian import Orbits
from fit.likelihood import Data, Parameters
from fit.priors import Prior, Terms
from fit.star_priors import Planet, StarPriors

TURN = 2 * math.pi


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Chart:
    rows: Intervals
    plane: Plane
    e_terms: Terms
    polar: Any  # this and the next two: (planet, 1)
    by_conjunction: Any
    by_periastron: Any
    instruments: int = field(metadata={"static": True})
    terms: int = field(metadata={"static": True})
    # Blind fits leave out the code for ephemerides and for separate priors on e and ω.
    blind: bool = field(metadata={"static": True})

    @property
    def planets(self) -> int:
        return len(self.polar)

    @property
    def free(self) -> np.ndarray:
        return self.rows.width[:, 0] > 0

    def decode(self, x: Any) -> tuple[Parameters, Any]:
        """The parameters and the log prior density (lane,) of coordinates (row, lane), in NumPy or JAX."""
        xp, n = x.__array_namespace__(), self.planets
        value, log_slope = self.rows.decode(x)
        value = stored(value)
        frequency, phase, u, v, k, *others = xp.split(value, np.cumsum([*[n] * 5, *[self.instruments] * 2, self.terms]))
        with_periods = xp.concat([1 / frequency, phase, u, v, k, *others])
        log_prior = stored(log_slope + self.rows.terms.log_density(stored(with_periods))).sum(axis=0)

        north = v + 1e-12  # so that a circular orbit has ω = 90°, where periastron is conjunction
        square = u * u + north * north
        outside, radial_e, log_plane = self.plane.decode(square)
        log_e = log_plane + xp.where(outside, eccentricity.log_prior(self.e_terms, radial_e), 0.0)
        e = xp.where(outside & self.polar, radial_e, 0.0)
        log_planet = xp.where(self.polar, log_e, 0.0) - 2 * xp.log(frequency) * (self.rows.width[:n] > 0)
        inverse = 1 / xp.sqrt(square)
        cos_omega, sin_omega, omega = u * inverse, north * inverse, xp.atan2(north, u) / TURN
        anomaly = phase - omega
        if not self.blind:
            e, omega = xp.where(self.polar, e, u), xp.where(self.polar, omega, v / TURN)
            safe_e = xp.where(self.polar | (self.rows.width[2 * n : 3 * n] == 0), 0.5, u)
            log_planet += xp.where(self.polar, 0.0, eccentricity.log_prior(self.e_terms, safe_e))
            sin_omega, cos_omega = _sincos(omega)
            at_epoch = xp.where(self.by_conjunction, conjunction_anomaly(e, cos_omega, sin_omega), 0.0)
            anomaly = xp.where(self.by_conjunction | self.by_periastron, at_epoch - phase * frequency, phase - omega)

        orbits = Orbits(frequency, anomaly, e, k * cos_omega, k * sin_omega)
        return Parameters(orbits, *others), log_prior + stored(log_planet).sum(axis=0)

    def encode(self, parameters: Parameters) -> np.ndarray:
        """The coordinates (row, lane) nearest to these parameters that the priors allow."""
        (frequency, anomaly, e, k_cos, k_sin), n = parameters.orbits, self.planets
        centres = self.rows.decode(np.where(self.rows.windowed | (self.rows.span < 1e29), self.rows.span / 2, 0.0))[0]
        phase_centre, omega_centre = centres[n : 2 * n], centres[3 * n : 4 * n]
        omega = np.arctan2(k_sin, k_cos)
        longitude = anomaly + omega / TURN
        # An ω that is not free must not drag the phase with it.
        omega = np.where(self.rows.width[3 * n : 4 * n] > 0, _nearest(omega, omega_centre, TURN), omega_centre)
        omega = np.where(self.polar, np.arctan2(k_sin, k_cos), omega)
        at_epoch = np.where(self.by_conjunction, conjunction_anomaly(e, np.cos(omega), np.sin(omega)), 0.0)
        epoch = _nearest((at_epoch - longitude + omega / TURN) / frequency, phase_centre, 1 / frequency)
        phase = np.where(self.by_conjunction | self.by_periastron, epoch, _nearest(longitude, phase_centre, 1.0))
        radius = self.plane.radius(e)
        u = np.where(self.polar, radius * np.cos(omega), e)
        v = np.where(self.polar, radius * np.sin(omega), omega)
        return self.rows.encode(np.concatenate([frequency, phase, u, v, np.hypot(k_cos, k_sin), *parameters[1:]]))


def conjunction_anomaly(e: Any, cos_omega: Any, sin_omega: Any) -> Any:
    """The mean anomaly, in turns, at which the planet transits: where f = 90° − ω."""
    xp = e.__array_namespace__()
    height = xp.sqrt(1 - e * e) * cos_omega
    return (xp.atan2(height, e + sin_omega) - e * height / (1 + e * sin_omega)) / TURN


def make_chart(priors: StarPriors, data: Data, trend: bool, guide: Orbits, velocity_error: float, final: bool) -> Chart:
    """Fitted around the orbits `guide` (planet, 1), whose amplitudes are known to about `velocity_error`.

    A chart that is not `final` is for optimising: its angles run on for ever and it has no circular disc.
    """
    planets = priors.planets(len(guide.e))
    amplitude, omega = np.hypot(guide.k_cos, guide.k_sin)[:, 0], np.arctan2(guide.k_sin, guide.k_cos)[:, 0]
    longitude = guide.anomaly[:, 0] + omega / TURN
    scale = 20 * priors.spread
    blocks = [
        (
            _frequency_row(planet, float(np.ptp(data.time))),
            intervals.periodic(longitude[n], 1.0, final)
            if planet.ephemeris is None
            else intervals.signed(planet.ephemeris, data.reference_time),
            *_shape_rows(planet, omega[n], final),
            intervals.positive(planet.k, scale),
        )
        for n, planet in enumerate(planets)
    ]
    instruments = len(data.zero_point)
    padding = [intervals.fixed(0)] * (instruments - len(priors.offsets))
    rows = [
        *(row for block in zip(*blocks, strict=True) for row in block),
        *(intervals.fixed(0) if prior.fixed else intervals.plain(3.0) for prior in priors.offsets),
        *padding,
        *(intervals.positive(prior, scale) for prior in priors.jitters),
        *padding,
        intervals.signed(priors.trend) if trend else intervals.fixed(0),
        *(intervals.signed(prior) for prior in priors.activity),
        *(intervals.positive(prior, 100 * float(prior.quantile(0.99))) for prior in priors.gp),
    ]
    if not any(row.width for row in rows):
        # Optimiser and samplers need one coordinate. A fixed offset ignores its level, so that can be it.
        rows[5 * len(planets)] = intervals.signed(Prior.of("normal", mean=0, sd=1))
    planes = [Plane.around(p, velocity_error / max(k, 1e-300), final) for p, k in zip(planets, amplitude, strict=True)]
    return Chart(
        rows=Intervals.stack(rows),
        plane=Plane(*_columns(planes, len(Plane._fields))),
        e_terms=Terms(*_columns([planet.e.terms() for planet in planets], len(Terms._fields))),
        polar=np.array([planet.polar for planet in planets], dtype=bool)[:, None],
        by_conjunction=np.array([planet.tc is not None for planet in planets], dtype=bool)[:, None],
        by_periastron=np.array([planet.tp is not None for planet in planets], dtype=bool)[:, None],
        instruments=instruments,
        terms=data.regressors.shape[1],
        blind=all(planet.polar and planet.ephemeris is None for planet in planets),
    )


def _frequency_row(planet: Planet, baseline: float) -> Intervals:
    fastest = 1 / planet.period.low if planet.period.low > 0 else math.inf
    return intervals.bounded(1 / planet.period.high, fastest, 1 / baseline, planet.period.terms())


def _shape_rows(planet: Planet, omega: float, final: bool) -> tuple[Intervals, Intervals]:
    if planet.polar:
        return intervals.plain(0.5), intervals.plain(0.5)
    e_row = intervals.bounded(planet.e.low, planet.e.high, 1.0, Terms())
    if planet.omega is not None:
        return e_row, intervals.signed(planet.omega)
    return e_row, intervals.fixed(TURN / 4) if planet.e.high == 0 else intervals.periodic(omega, TURN, final)


def _columns(rows: list, width: int) -> np.ndarray:
    return np.array(rows, dtype=float).reshape(-1, width).T[:, :, None]


def _nearest(value: np.ndarray, centre: np.ndarray, period: Any) -> np.ndarray:
    return value - period * np.round((value - centre) / period)


def _sincos(turns: Any) -> tuple[Any, Any]:
    return (np.sin(TURN * turns), np.cos(TURN * turns)) if isinstance(turns, np.ndarray) else sincos_turns(turns)
