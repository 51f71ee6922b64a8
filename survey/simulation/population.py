"""What simulated stars are drawn from."""
# ruff: noqa: RUF009 (a Prior is frozen, so it is safe as a default)

from collections.abc import Sequence
from dataclasses import dataclass, fields

from fit import InputError, Observations, Prior
from fit.settings import PLANET_LIMIT
from fit.spec.observations import MAX_EPOCHS, MIN_EPOCHS
from fit.spec.photometry import MAX_POINTS, MAX_SECTORS
from fit.summary.masses import DAY
from survey.simulation.sky_population import GaiaStars, ImagedCompanions

SECTOR = 27.4  # days


@dataclass(frozen=True)
class Binaries:
    """The double-lined stars of a population. Their orbits take its `period`, `e` and `circular_share`.

    Their planets go round both stars, with at least four times the binary's period.

    Args:
        share: Of the population's stars.
        exchanged: The share of each one's spectra that have the two stars under each other's names.
        q: M₂/M₁.
        k: Star 1's semi-amplitude. By default it follows from `mass`, with the orbit turned at random.
        mass: Star 1's, in solar masses.
        secondary_offset: Star 2's zero point less star 1's.
        noise_scale: Star 1's errors and jitter are so many times those of a single star, and star 2's twice that.
    """

    share: float = 0.0
    exchanged: float = 0.0
    q: Prior = Prior.of("uniform", low=0.3, high=1)
    k: Prior | None = None
    mass: Prior = Prior.of("loguniform", low=0.6, high=2)
    secondary_offset: Prior = Prior.of("normal", mean=0, sd=300)
    noise_scale: float = 50.0

    def __post_init__(self) -> None:
        for name in ("share", "exchanged"):
            if not 0 <= getattr(self, name) <= 1:
                raise InputError(f"the binaries' {name} must be from 0 to 1, not {getattr(self, name)}")
        if min(self.q.quantile(1e-9), self.mass.quantile(1e-9), self.noise_scale) <= 0:
            raise InputError("the binaries' q, mass and noise_scale must be positive")


@dataclass(frozen=True)
class EclipsingBinaries:
    """The detached eclipsing binaries of a population, as TESS sees them. They have no planets.

    Radii, temperatures and limb darkening follow from the masses, with scatter. A binary is drawn again until it is
    inside the emulator's domain and the limits given here; its inclination is isotropic among those that pass.
    Velocities take the epochs of the population, and the noise and exchanges of its `binaries`.

    Args:
        share: Of the population's stars.
        period: In days.
        mass: The heavier star's, in solar masses.
        q: The lighter star's over that.
        e: The eccentricity.
        circular_share: The share of orbits that are drawn with e = 0 instead.
        r_sum: The least and the most r₁ + r₂, over the semi-major axis.
        r_ratio: The least and the most r₂/r₁.
        min_depth: Of the deeper eclipse, with the third light.
        third_light: The share of the flux that comes from neither star.
        sectors: How many, each of 27.4 days with a gap in the middle.
        cadence: The length of an exposure, in seconds.
        noise: The stated error of each point, as a share of the flux.
        drift: The rms of each sector's slow baseline, as a share of the flux.
        correlated_share: The share of the binaries that have correlated noise, up to as large as the white.
        spotted_share: The share in which one star has spots, which change its light by 0.2% to 2%.
        flaring_share: The share that have a few flares in each sector.
        velocity_share: The share that have velocities too.
        double_lined_share: The share of those whose velocities are of both stars.
    """

    share: float = 0.0
    period: Prior = Prior.of("loguniform", low=0.8, high=9)
    mass: Prior = Prior.of("loguniform", low=0.7, high=3.5)
    q: Prior = Prior.of("beta", a=2, b=1, low=0.3)
    e: Prior = Prior.of("beta", a=1.3, b=4, high=0.6)
    circular_share: float = 0.4
    r_sum: tuple[float, float] = (0.08, 0.55)
    r_ratio: tuple[float, float] = (0.3, 2.0)
    min_depth: float = 0.02
    third_light: Prior = Prior.of("modjeffreys", knee=0.01, high=0.3)
    sectors: int = 1
    cadence: float = 600.0
    noise: Prior = Prior.of("loguniform", low=2e-4, high=2e-3)
    drift: Prior = Prior.of("loguniform", low=2e-4, high=3e-3)
    correlated_share: float = 0.3
    spotted_share: float = 0.3
    flaring_share: float = 0.2
    velocity_share: float = 0.4
    double_lined_share: float = 0.6

    def __post_init__(self) -> None:
        for name in (item.name for item in fields(self) if item.name.endswith(("share", "depth"))):
            if not 0 <= getattr(self, name) <= 1:
                raise InputError(f"the eclipsing binaries' {name} must be from 0 to 1, not {getattr(self, name)}")
        for name in ("period", "mass", "q", "noise"):
            if getattr(self, name).quantile(1e-9) <= 0:
                raise InputError(f"the eclipsing binaries' {name} must be positive")
        for name in ("e", "third_light", "drift"):
            if getattr(self, name).quantile(1e-9) < 0 or getattr(self, name).quantile(1 - 1e-9) >= 1:
                raise InputError(f"the eclipsing binaries' {name} must be from 0 to 1")
        if not 1 <= self.sectors <= MAX_SECTORS:
            raise InputError(f"sectors must be from 1 to {MAX_SECTORS}, not {self.sectors}")
        if not 1 <= self.cadence <= 3600:
            raise InputError(f"cadence must be from 1 to 3,600 seconds, not {self.cadence:g}")
        if self.sectors * SECTOR * DAY / self.cadence > MAX_POINTS:
            raise InputError(f"a light curve may have {MAX_POINTS:,} points: ask for fewer sectors or a longer cadence")


@dataclass(frozen=True)
class Population:
    """What stars are drawn from, in days and m/s. ω and the orbital phase are uniform.

    Args:
        epochs: The least and the most for a star; log-uniform between them.
        planets: The least and the most for a star; each count is as likely.
        period: Of each orbit.
        k: Each orbit's semi-amplitude.
        e: Each orbit's eccentricity.
        circular_share: The share of orbits that have e = 0 instead.
        offset: Of each instrument.
        jitter: Of each instrument.
        error: The stated error of each point.
        outlier_share: The share of points whose noise is larger than stated.
        outlier_scale: How many times larger that noise is.
        baseline: The span of a star's epochs.
        cadences: If given, each star borrows the times, errors and instruments of one of these, in place of
            `epochs`, `baseline` and `error`.
        binaries: By default there are none.
        eclipsing: Likewise. These and the next two are drawn first, so the share of `binaries` is of the other stars.
        gaia: The stars with Gaia's epoch astrometry.
        imaged: The stars with an imaged companion.
    """

    epochs: tuple[int, int] = (5, 100)
    planets: tuple[int, int] = (0, 2)
    period: Prior = Prior.of("loguniform", low=2, high=1000)
    k: Prior = Prior.of("loguniform", low=3, high=300)
    e: Prior = Prior.of("beta", a=0.867, b=3.03, high=0.95)
    circular_share: float = 0.0
    offset: Prior = Prior.of("normal", mean=0, sd=20)
    jitter: Prior = Prior.of("loguniform", low=0.5, high=3)
    error: Prior = Prior.of("loguniform", low=1, high=3)
    outlier_share: float = 0.0
    outlier_scale: float = 10.0
    baseline: float = 1500.0
    cadences: Sequence[Observations] = ()
    binaries: Binaries = Binaries()
    eclipsing: EclipsingBinaries = EclipsingBinaries()
    gaia: GaiaStars = GaiaStars()
    imaged: ImagedCompanions = ImagedCompanions()

    def __post_init__(self) -> None:
        for name, least, most in (("epochs", MIN_EPOCHS, MAX_EPOCHS), ("planets", 0, PLANET_LIMIT)):
            low, high = getattr(self, name)
            if not least <= low <= high <= most:
                raise InputError(f"{name} must be a rising range within {least} to {most}, not {low} to {high}")
        for name in ("circular_share", "outlier_share"):
            if not 0 <= getattr(self, name) <= 1:
                raise InputError(f"{name} must be from 0 to 1, not {getattr(self, name)}")
        if not 1 <= self.baseline <= 1e6:
            raise InputError(f"baseline must be from 1 to 1e6 days, not {self.baseline}")
        for name in ("period", "k", "e", "jitter", "error"):
            if getattr(self, name).low < 0:
                raise InputError(f"the prior on {name} reaches below zero")
        if self.e.high > 1:
            raise InputError("the prior on e reaches above 1")
        if not all(map(len, self.cadences)):
            raise InputError("one of the cadences has no velocities")
        if self.eclipsing.share + self.gaia.share + self.imaged.share > 1 + 1e-9:
            raise InputError("the shares of eclipsing, Gaia and imaged stars add up to more than 1")
