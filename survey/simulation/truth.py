"""A simulated star: its observations, and the values that made them."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fit import Observations, StarFacts
from fit.summary.masses import AU, DAY, GM_JUPITER, GM_SUN, R_SUN, semi_major_axis
from survey import conjunctions

PASSBAND = "TESS"
# Those that binaries.csv has keep their names.
ECLIPSE_COLUMNS = (
    *("k1", "t0", "r_sum", "r_ratio", "incl_deg", "ecosw", "esinw", "t_ratio", "third_light", "light_ratio"),
    *("m1", "m2", "radius1", "radius2", "teff1", "teff2", "noise_ppm", "correlated_ppm", "spots_ppm", "n_flares"),
)

# As do those of stars.csv and planets.csv.
SKY_COLUMNS = (
    *("astrometry", "n_positions", "n_position_outliers", "parallax", "astrometric_jitter", "star_mass_msun"),
    *("ra", "dec", "g_mag", "ra_offset", "dec_offset", "pmra", "pmdec", "accel_ra", "accel_dec"),
    *("incl_deg", "node_deg", "a0_mas", "a_au", "mass_msun", "mass_mjup", "total_mass_msun", "photocentre_share"),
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


class Companion(NamedTuple):
    """What positions add to an `Orbit`. Angles are in radians."""

    incl: float
    node: float  # where the star recedes, east of north
    a0_mas: float  # of Gaia's photocentre, or of an imaged companion about its star
    a_au: float
    mass: float  # in suns
    photocentre_share: float | None = None


class Motion(NamedTuple):
    """A Gaia star: its place in degrees, its magnitude, and in mas and years its terms at J2017.5."""

    ra: float
    dec: float
    g_mag: float
    ra_offset: float
    dec_offset: float
    pmra: float
    pmdec: float
    accel_ra: float
    accel_dec: float


class Sky(NamedTuple):
    """What made a star's positions, in mas and suns. Only a Gaia star has a `motion`."""

    parallax: float
    star_mass: float
    jitter: float
    companion: Companion | None
    motion: Motion | None = None
    outlier_times: np.ndarray = np.zeros(0)  # of whole transits
    polar: bool = False  # whether an imaged companion was measured by separation and position angle

    def values(self) -> dict[str, float | str | None]:
        """By the columns of truth.csv."""
        values: dict[str, float | str | None] = {"astrometry": "imaged", "parallax": self.parallax}
        values |= {"astrometric_jitter": self.jitter, "star_mass_msun": self.star_mass}
        if motion := self.motion:
            parts = ["orbit"] * bool(self.companion) + ["acceleration"] * bool(motion.accel_ra or motion.accel_dec)
            values |= motion._asdict() | {"astrometry": " and ".join(parts) or "single"}
            values["n_position_outliers"] = len(self.outlier_times)
        if other := self.companion:
            values |= {"incl_deg": math.degrees(other.incl), "node_deg": math.degrees(other.node)}
            values |= {name: getattr(other, name) for name in ("a0_mas", "a_au", "photocentre_share")}
            values |= {"mass_msun": other.mass, "mass_mjup": other.mass * GM_SUN / GM_JUPITER}
            values["total_mass_msun"] = self.star_mass + other.mass
        return values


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
    sky: Sky | None = None  # there is then one orbit at most, and it has its k even with no velocities
    facts: StarFacts | None = None  # its mass and parallax as a catalogue would give them, with errors
    among_astrometric: bool = False
