"""What simulated stars with positions on the sky are drawn from. Angles are in mas, and masses in suns."""
# ruff: noqa: RUF009 (a Prior is frozen, so it is safe as a default)

from dataclasses import dataclass, fields

from fit import InputError, Prior
from fit.spec.astrometry import MAX_POSITIONS


@dataclass(frozen=True)
class GaiaStars:
    """The stars of a population that have Gaia's epoch astrometry. Places and orbits are isotropic.

    Velocities take the epochs and the noise of the population, and show the orbit but no acceleration.

    Args:
        share: Of the population's stars.
        orbit_share: The share of these that have a companion.
        acceleration_share: The share that accelerate, with a companion or without.
        velocity_share: The share that have velocities too.
        period: In days.
        e: The eccentricity.
        circular_share: The share of orbits that have e = 0 instead.
        a0_mas: The photocentre's semi-major axis. By default it follows from the masses and the parallax.
        companion_mass: Not used if `a0_mas` is given.
        mass: The star's.
        mass_error: The error with which that is known, as a share of it.
        photocentre_share: The photocentre's orbit over the star's, which is 1 for a dark companion.
        parallax: In mas.
        offset: Of the position from the catalogue's, in each coordinate.
        proper_motion: In each coordinate, a year.
        acceleration: In each coordinate, a year².
        magnitude: G, which sets the stated errors.
        jitter: The noise that all CCDs of a transit share.
        outlier_share: The share of transits whose noise is larger than that and the errors say.
        wild_ccd_share: Likewise, of single CCDs.
        outlier_scale: How many times larger the noise of either is.
        lost_share: The share of the scanning law's transits that give no data.
    """

    share: float = 0.0
    orbit_share: float = 0.5
    acceleration_share: float = 0.1
    velocity_share: float = 0.0
    period: Prior = Prior.of("loguniform", low=30, high=3000)
    e: Prior = Prior.of("beta", a=0.867, b=3.03, high=0.95)
    circular_share: float = 0.2
    a0_mas: Prior | None = None
    companion_mass: Prior = Prior.of("loguniform", low=0.005, high=1)
    mass: Prior = Prior.of("loguniform", low=0.5, high=1.5)
    mass_error: float = 0.05
    photocentre_share: Prior = Prior.parse(1)
    parallax: Prior = Prior.of("loguniform", low=2, high=50)
    offset: Prior = Prior.of("normal", mean=0, sd=1)
    proper_motion: Prior = Prior.of("normal", mean=0, sd=40)
    acceleration: Prior = Prior.of("normal", mean=0, sd=0.5)
    magnitude: Prior = Prior.of("uniform", low=8, high=16)
    jitter: Prior = Prior.of("loguniform", low=0.01, high=0.1)
    outlier_share: float = 0.02
    wild_ccd_share: float = 0.01
    outlier_scale: float = 10.0
    lost_share: float = 0.15

    def __post_init__(self) -> None:
        positive = "period", "a0_mas", "companion_mass", "mass", "photocentre_share", "parallax"
        _check(self, "the Gaia stars'", positive)
        if self.outlier_scale < 1 or self.lost_share > 0.75:
            raise InputError("the Gaia stars' outlier_scale must be at least 1, and their lost_share at most 0.75")


@dataclass(frozen=True)
class ImagedCompanions:
    """The stars of a population that have an imaged companion, on an isotropic orbit. Most arcs are short.

    Velocities take the epochs and the noise of the population.

    Args:
        share: Of the population's stars.
        velocity_share: The share of these that have velocities too.
        polar_share: The share that are measured as separation and position angle, and not as offsets.
        a_au: The semi-major axis.
        period: In days. If it is given, `a_au` is not used.
        e: The eccentricity.
        circular_share: The share of orbits that have e = 0 instead.
        total_mass: Of both bodies.
        q: The companion's mass over the star's.
        mass_error: The error with which a mass is known, as a share of it.
        parallax: In mas.
        parallax_error: The error with which that is known, as a share of it.
        epochs: The least and the most images; each count is as likely.
        baseline: The days within which they are taken.
        error: The typical stated error of one star's images, in each direction.
        jitter: Further noise, in each direction.
    """

    share: float = 0.0
    velocity_share: float = 0.0
    polar_share: float = 0.5
    a_au: Prior = Prior.of("loguniform", low=8, high=100)
    period: Prior | None = None
    e: Prior = Prior.of("uniform", low=0, high=0.9)
    circular_share: float = 0.2
    total_mass: Prior = Prior.of("loguniform", low=0.5, high=2)
    q: Prior = Prior.of("loguniform", low=0.005, high=0.3)
    mass_error: float = 0.05
    parallax: Prior = Prior.of("loguniform", low=15, high=100)
    parallax_error: float = 0.002
    epochs: tuple[int, int] = (4, 15)
    baseline: Prior = Prior.of("loguniform", low=700, high=5000)
    error: Prior = Prior.of("loguniform", low=1, high=10)
    jitter: Prior = Prior.parse(0)

    def __post_init__(self) -> None:
        _check(self, "the imaged companions'", ("a_au", "period", "total_mass", "q", "parallax", "baseline", "error"))
        if not 1 <= self.epochs[0] <= self.epochs[1] <= MAX_POSITIONS:
            raise InputError(f"the imaged companions' epochs must be a rising range within 1 to {MAX_POSITIONS}")


def _check(among: GaiaStars | ImagedCompanions, whose: str, positive: tuple[str, ...]) -> None:
    for name, value in ((item.name, getattr(among, item.name)) for item in fields(among)):
        if name in positive:
            if value is not None and value.quantile(1e-9) <= 0:
                raise InputError(f"{whose} {name} must be positive")
        elif name.endswith(("share", "_error")) and not 0 <= value <= 1:
            raise InputError(f"{whose} {name} must be from 0 to 1, not {value}")
    if among.jitter.low < 0:
        raise InputError(f"{whose} jitter reaches below zero")
    if among.e.low < 0 or among.e.high > 1:
        raise InputError(f"{whose} e must be from 0 to 1")
