"""A simulated star: its observations, and the values that made them."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fit import Observations
from fit.summary.masses import AU, DAY, R_SUN, semi_major_axis
from survey import conjunctions

PASSBAND = "TESS"
# Those that binaries.csv has keep their names.
ECLIPSE_COLUMNS = (
    *("k1", "t0", "r_sum", "r_ratio", "incl_deg", "ecosw", "esinw", "t_ratio", "third_light", "light_ratio"),
    *("m1", "m2", "radius1", "radius2", "teff1", "teff2", "noise_ppm", "correlated_ppm", "spots_ppm", "n_flares"),
)


class Orbit(NamedTuple):
    period: float
    k: float
    e: float
    omega: float  # the star's, in radians
    tp: float


class SecondStar(NamedTuple):
    q: float
    offset: float
    jitter: np.ndarray
    exchanged_times: np.ndarray


class Component(NamedTuple):
    """One star of an eclipsing binary, in solar units and kelvin. `emulate.light_curve` says what the rest are."""

    mass: float
    radius: float
    teff: float
    limb: tuple[float, float]
    beta: float
    albedo: float


class Detached(NamedTuple):
    """An eclipsing binary. Angles are in radians, and ω is star 1's."""

    period: float
    t0: float  # a conjunction with star 1 behind
    e: float
    omega: float
    incl: float
    first: Component
    second: Component
    third_light: float

    @property
    def a(self) -> float:
        """The relative orbit's semi-major axis, in solar radii."""
        return float(semi_major_axis(np.array(self.period), np.array(self.first.mass + self.second.mass))) * AU / R_SUN

    @property
    def q(self) -> float:
        return self.second.mass / self.first.mass

    @property
    def r_sum(self) -> float:
        return (self.first.radius + self.second.radius) / self.a

    @property
    def r_ratio(self) -> float:
        return self.second.radius / self.first.radius

    @property
    def tp(self) -> float:
        return self.t0 - self.period * float(conjunctions.phase_at(math.pi / 2, self.e, self.omega))

    @property
    def orbit(self) -> Orbit:
        """Star 1's."""
        speed = 2 * math.pi * self.a * R_SUN / (self.period * DAY * math.sqrt(1 - self.e**2))
        return Orbit(self.period, speed * math.sin(self.incl) * self.q / (1 + self.q), self.e, self.omega, self.tp)

    @property
    def windows(self) -> np.ndarray:
        return conjunctions.eclipse_windows(self.e, self.omega, self.r_sum)

    def keywords(self) -> dict:
        """For `emulate.light_curve`. The flux seen is third_light + (1 − third_light) times its result."""
        given: dict = {name: getattr(self, name) for name in ("period", "tp", "e", "omega", "incl", "q")}
        for n, star in enumerate((self.first, self.second), 1):
            own = {"r": star.radius / self.a, "t": star.teff, "limb": star.limb, "beta": star.beta}
            given |= {f"{name}{n}": value for name, value in (own | {"albedo": star.albedo}).items()}
        return given | {"passband": PASSBAND}


class Eclipses(NamedTuple):
    """What made a light curve. The sizes are shares of the flux."""

    binary: Detached
    light_ratio: float  # star 2's over star 1's, as lone spheres
    model: np.ndarray  # the flux over each exposure with its third light, and with none of what follows
    noise: float
    correlated: float  # rms
    spots: float  # rms
    flare_times: np.ndarray

    def values(self) -> dict[str, float]:
        """By the columns of truth.csv."""
        b, orbit = self.binary, self.binary.orbit
        shape = b.r_sum, b.r_ratio, math.degrees(b.incl), b.e * math.cos(b.omega), b.e * math.sin(b.omega)
        light = b.second.teff / b.first.teff, b.third_light, self.light_ratio
        stars = (getattr(star, name) for name in ("mass", "radius", "teff") for star in (b.first, b.second))
        noise = 1e6 * self.noise, 1e6 * self.correlated, 1e6 * self.spots, len(self.flare_times)
        own = dict(zip(ECLIPSE_COLUMNS, (orbit.k, b.t0, *shape, *light, *stars, *noise), strict=True))
        return {"period": b.period, "e": b.e, "k2": orbit.k / b.q, "q": b.q} | own


@dataclass(frozen=True)
class SimulatedStar:
    name: str
    observations: Observations
    orbits: tuple[Orbit, ...]  # by period
    offset: np.ndarray  # in the order of observations.instruments
    jitter: np.ndarray
    outlier_times: np.ndarray
    secondary: SecondStar | None = None  # the first orbit is then the binary's
    among_binaries: bool = False  # whether its population has any
    eclipses: Eclipses | None = None  # the only orbit is then the binary's
    among_eclipsing: bool = False
