"""Two ways from rows to `Orbits`: from the elements as their priors are stated, and from a sampler's coordinates."""

import math
from collections.abc import Sequence

import numpy as np

from emulate import sincos_turns
from emulate.compiling import stored
from fit.model import bijectors, eccentricity
from fit.model.eccentricity import Plane
from fit.model.layout import Guide, Transform
from fit.model.parameters import TURN, Orbits, conjunction_anomaly, nearest_image
from fit.model.part import Part, static
from fit.model.star_priors import Planet
from fit.runtime.arrays import Array, namespace
from fit.spec.priors import Terms


class Phases(Part):
    """What each planet's row of phase holds: its tc, its tp, or else its mean longitude in turns. Each (planet, 1)."""

    by_conjunction: Array
    by_periastron: Array

    @classmethod
    def of(cls, planets: Sequence[Planet]) -> "Phases":
        """As the priors of `planets` are stated."""
        return cls(_column([p.tc is not None for p in planets]), _column([p.tp is not None for p in planets]))

    @property
    def timed(self) -> Array:
        return self.by_conjunction | self.by_periastron

    def anomaly_at_epoch(self, e: Array, cos_omega: Array, sin_omega: Array) -> Array:
        """The mean anomaly at the tc or tp of an orbit with this `e`, `cos_omega` and `sin_omega`."""
        return namespace(e).where(self.by_conjunction, conjunction_anomaly(e, cos_omega, sin_omega), 0.0)


class FromElements(Transform):
    """The rows are period, phase, e, ω and K. Nothing here shares a change of variables with the samplers."""

    phases: Phases
    e_tail: Array  # (planet, 1): see `Terms`
    reference_time: Array

    @classmethod
    def of(cls, planets: Sequence[Planet], reference_time: float) -> "FromElements":
        """For `planets` whose `Orbits` count time from `reference_time`."""
        tails = np.array([planet.e.terms().tail for planet in planets], dtype=float)[:, None]
        return cls(Phases.of(planets), tails, np.asarray(reference_time))

    def decode(self, rows: Array) -> tuple[Orbits, Array]:
        xp = namespace(rows)
        period, phase, e, omega, k = xp.split(rows, 5)
        cos_omega, sin_omega = xp.cos(omega), xp.sin(omega)
        timed = self.phases.anomaly_at_epoch(e, cos_omega, sin_omega) - (phase - self.reference_time) / period
        anomaly = xp.where(self.phases.timed, timed, phase - omega / TURN)
        return Orbits(1 / period, anomaly, e, k * cos_omega, k * sin_omega), (self.e_tail * xp.log1p(-e)).sum(axis=0)

    def encode(self, value: Orbits) -> np.ndarray:
        """Planets that `value` lacks, or has as NaN, are NaN."""
        missing = np.full((len(self.e_tail) - len(value.e), value.e.shape[1]), np.nan)
        orbits = Orbits(*(np.concatenate([values, missing]) for values in value))
        frequency, anomaly, e, omega = orbits.frequency, orbits.anomaly, orbits.e, orbits.omega
        epoch = (self.phases.anomaly_at_epoch(e, np.cos(omega), np.sin(omega)) - anomaly) / frequency
        phase = np.where(self.phases.timed, epoch + self.reference_time, anomaly + omega / TURN)
        return np.concatenate([1 / frequency, phase, e, omega, orbits.k])


class FromPlane(Transform):
    """The rows are frequency, phase, two for e and ω, and K. Each field is (planet, 1).

    Frequency is linear above one cycle a baseline, so that all aliases have the same width. For a `polar` planet the
    two rows are a point of the `plane`, and for any other they are e and ω themselves.
    """

    plane: Plane
    e_terms: Terms
    phases: Phases
    polar: Array
    free_period: Array
    free_e: Array
    free_omega: Array
    phase_centre: Array
    omega_centre: Array
    blind: bool = static()  # leaves out the code for ephemerides, and for separate priors on e and ω

    def stated(self, rows: Array) -> Array:
        planets = len(self.polar)
        return namespace(rows).concat([1 / rows[:planets], rows[planets:]])

    def decode(self, rows: Array) -> tuple[Orbits, Array]:
        xp = namespace(rows)
        frequency, phase, u, v, k = xp.split(rows, 5)
        north = v + 1e-12  # so that a circular orbit has ω = 90°, where periastron is conjunction
        square = u * u + north * north
        outside, radial_e, log_plane = self.plane.decode(square)
        log_e = log_plane + xp.where(outside, eccentricity.log_prior(self.e_terms, radial_e), 0.0)
        e = xp.where(outside & self.polar, radial_e, 0.0)
        log_prior = xp.where(self.polar, log_e, 0.0) - 2 * xp.log(frequency) * self.free_period
        inverse = 1 / xp.sqrt(square)
        cos_omega, sin_omega, omega = u * inverse, north * inverse, xp.atan2(north, u) / TURN
        anomaly = phase - omega
        if not self.blind:
            e, omega = xp.where(self.polar, e, u), xp.where(self.polar, omega, v / TURN)
            safe_e = xp.where(self.polar | ~self.free_e, 0.5, u)
            log_prior += xp.where(self.polar, 0.0, eccentricity.log_prior(self.e_terms, safe_e))
            sin_omega, cos_omega = (np.sin(TURN * omega), np.cos(TURN * omega)) if xp is np else sincos_turns(omega)
            timed = self.phases.anomaly_at_epoch(e, cos_omega, sin_omega) - phase * frequency
            anomaly = xp.where(self.phases.timed, timed, phase - omega)
        return Orbits(frequency, anomaly, e, k * cos_omega, k * sin_omega), stored(log_prior).sum(axis=0)

    def encode(self, value: Orbits) -> np.ndarray:
        frequency, e, given = value.frequency, np.asarray(value.e), value.omega
        longitude = value.anomaly + given / TURN
        # An ω that is not free must not drag the phase with it.
        omega = np.where(self.free_omega, nearest_image(given, self.omega_centre, TURN), self.omega_centre)
        omega = np.where(self.polar, given, omega)
        epoch = (self.phases.anomaly_at_epoch(e, np.cos(omega), np.sin(omega)) - longitude + omega / TURN) / frequency
        phase = np.where(
            self.phases.timed,
            nearest_image(epoch, self.phase_centre, 1 / frequency),
            nearest_image(longitude, self.phase_centre, 1.0),
        )
        radius = self.plane.radius(e)
        u, v = np.where(self.polar, radius * np.cos(omega), e), np.where(self.polar, radius * np.sin(omega), omega)
        return np.concatenate([frequency, phase, u, v, value.k])


def planet_coordinates(
    planets: Sequence[Planet], guide: Guide, reference_time: float, baseline: float, scale: float
) -> tuple[list[bijectors.Row], FromPlane]:
    """A sampler's coordinates for `planets` near `guide`.

    Phase is that at `reference_time`. Frequency is logarithmic for periods beyond `baseline`, and K below `scale`.
    """
    orbits = guide.parameters.orbits
    amplitude, omega = orbits.k[:, 0], orbits.omega[:, 0]
    longitude = orbits.anomaly[:, 0] + omega / TURN
    each = [
        (
            _frequency_row(planet, baseline),
            bijectors.periodic(float(longitude[n]), 1.0, guide.for_sampling)
            if planet.ephemeris is None
            else bijectors.signed(planet.ephemeris, reference_time),
            *_shape_rows(planet, float(omega[n]), guide.for_sampling),
            bijectors.positive(planet.k, scale),
        )
        for n, planet in enumerate(planets)
    ]
    planes = [
        eccentricity.plane_row(planet, guide.velocity_error / max(float(k), 1e-300), guide.for_sampling)
        for planet, k in zip(planets, amplitude, strict=True)
    ]
    phase_centre, omega_centre = _columns([(rows[1].centre, rows[3].centre) for rows in each], 2)
    transform = FromPlane(
        Plane(*_columns(planes, len(Plane._fields))),
        Terms(*_columns([planet.e.terms() for planet in planets], len(Terms._fields))),
        Phases.of(planets),
        _column([planet.polar for planet in planets]),
        free_period=_column([rows[0].width > 0 for rows in each]),
        free_e=_column([rows[2].width > 0 for rows in each]),
        free_omega=_column([rows[3].width > 0 for rows in each]),
        phase_centre=phase_centre,
        omega_centre=omega_centre,
        blind=all(planet.polar and planet.ephemeris is None for planet in planets),
    )
    return [row for run in zip(*each, strict=True) for row in run], transform


def _frequency_row(planet: Planet, baseline: float) -> bijectors.Row:
    fastest = 1 / planet.period.low if planet.period.low > 0 else math.inf
    return bijectors.bounded(1 / planet.period.high, fastest, 1 / baseline, planet.period.terms())


def _shape_rows(planet: Planet, omega: float, for_sampling: bool) -> tuple[bijectors.Row, bijectors.Row]:
    if planet.polar:
        return bijectors.plain(0.5), bijectors.plain(0.5)
    e_row = bijectors.bounded(planet.e.low, planet.e.high, 1.0, Terms())
    if planet.omega is not None:
        return e_row, bijectors.signed(planet.omega)
    return e_row, bijectors.fixed(TURN / 4) if planet.e.high == 0 else bijectors.periodic(omega, TURN, for_sampling)


def _column(flags: list) -> np.ndarray:
    return np.array(flags, dtype=bool)[:, None]


def _columns(rows: list, width: int) -> np.ndarray:
    return np.array(rows, dtype=float).reshape(-1, width).T[:, :, None]
