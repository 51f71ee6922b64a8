"""What is believed of an eclipsing binary before its light curve is seen."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np

from emulate.eclipse.passbands import SECOND_RADIATION_CONSTANT
from fit.eclipse.coordinates import Coordinates, Stars
from fit.model.part import Part
from fit.runtime.arrays import Array, namespace
from fit.spec.priors import Prior, Terms

_ROUND = 0.03
ECCENTRICITY = Prior.of("tapered", knee=_ROUND, low=0, high=0.999)  # even in ln e, and level about a circle
ANY = Prior.of("uniform", low=-1e6, high=1e6)
RADIUS_RATIO_SD = 0.6  # of its logarithm, as are the next four
TYPICAL_TEMPERATURE, TEMPERATURE_SD = 6500.0, 0.3
TEMPERATURE_RATIO_SD = 0.35
LEAST_TEMPERATURE_SD = 0.02  # a black body is not an atmosphere
MASS_RATIO_SD = 0.4
_LUMINOSITY_POWER = 6.0  # of the mass: steeper than on the main sequence, as evolved stars outshine their twins
_GREY_SHARE = 0.88  # real limbs are a little less dark than a grey atmosphere's
LIMB_B = 0.25
_HALFWAY_SD, _LIMB_B_SD = (0.04, 0.035), (0.08, 0.08)  # what both stars share, and each one's own
_THIRD_LIGHT_KNEE, _THIRD_LIGHT_MEAN, _THIRD_LIGHT_SD = 0.03, 1.3, 0.9
_WALL = 0.003  # the share by which the coordinates may stray from the domain, at the cost of one standard deviation
_LEASH = 0.3, 3.0  # for the optimiser: of e cos ω and e sin ω; and of what is otherwise free


class Beliefs(Part):
    """Priors on the rows of an array (row, lane). One that is fixed adds nothing."""

    terms: Terms
    low: Array
    high: Array
    middle: Array
    inverse_width: Array

    @classmethod
    def of(cls, priors: Sequence[Prior]) -> Self:
        """From one of the `priors` for each row."""
        priors = [ANY if prior.fixed else prior for prior in priors]
        low, middle, high = np.array([prior.quantile(np.array([0.16, 0.5, 0.84])) for prior in priors]).T
        bounds = np.clip([(prior.low, prior.high) for prior in priors], -1e300, 1e300).T
        terms = Terms(*np.array([prior.terms() for prior in priors], dtype=float).T[:, :, None])
        return cls(terms, *(values[:, None] for values in (*bounds, middle, 2 / (high - low))))

    def log_density(self, values: Array) -> Array:
        """(lane,), of `values`."""
        xp = namespace(values)
        each = self.terms.log_density(values) + self.terms.tail * xp.log1p(-xp.where(self.terms.tail != 0, values, 0))
        return xp.where((values >= self.low) & (values <= self.high), each, -np.inf).sum(axis=0)

    def scores(self, values: Array) -> Array:
        """For the optimiser: `values` in standard deviations, as if the priors were Gaussians with soft bounds."""
        return (values - self.middle + 100 * (values - np.clip(values, self.low, self.high))) * self.inverse_width


class BinaryPriors(Part):
    """The user's priors, and defaults that are Gaussian in some function of the coordinates."""

    given: Beliefs  # the period, e, q, and each band's third light
    defaults: Array  # (2,): whether q, and third light, have their default priors
    temperatures: Array  # (3, 2): the mean and inverse width of ln T1, ln T2 and ln (T2/T1)
    wavelengths: Array  # (band, 1): means, in nm
    aligned: Array | float = 0.0  # 1 if e cos ω is held at 0, and e sin ω has the prior that is summed over it

    @classmethod
    def of(
        cls,
        period: Prior,
        e: Prior | None,
        q: Prior | None,
        third_light: Prior | None,
        temperatures: Sequence[tuple[float | None, float]],
        wavelengths: np.ndarray,
    ) -> Self:
        """From those on `period`, `e`, `q` and `third_light`, where None asks for the default.

        `temperatures` are each star's, if known, with its error. `wavelengths` are the bands' means.
        """
        rows = [
            (math.log(value), 1 / max(error / value, LEAST_TEMPERATURE_SD)) if value else (0.0, 0.0)
            for value, error in temperatures
        ]
        known = sum(value is not None for value, _ in temperatures)
        if not known:
            rows[0] = math.log(TYPICAL_TEMPERATURE), 1 / TEMPERATURE_SD
        given = Beliefs.of([period, e or ECCENTRICITY, q or ANY, *[third_light or ANY] * len(wavelengths)])
        defaults = np.array([q is None, third_light is None], dtype=float)
        return cls(given, defaults, np.array([*rows, (0.0, (known < 2) / TEMPERATURE_RATIO_SD)]), wavelengths[:, None])

    def log_density(self, x: Coordinates, stars: Stars) -> Array:
        """(lane,), up to a constant, in the coordinates `x` of these `stars`."""
        xp = namespace(*x)
        by_default = -0.5 * xp.log1p((1 + x.dilution / _THIRD_LIGHT_KNEE) ** 2).sum(axis=0)
        jacobian = stars.log_jacobian - xp.log(stars.e) + (1 - self.defaults[0]) * x.ln_q
        jacobian = jacobian + self.aligned * 0.5 * xp.log(stars.e**2 + _ROUND**2)
        jacobian = jacobian + xp.where(self.defaults[1] > 0, by_default, -x.dilution.sum(axis=0))
        return jacobian + self.given.log_density(_given(stars)) - 0.5 * (self._scores(x, stars) ** 2).sum(axis=0)

    def scores(self, x: Coordinates, stars: Stars) -> np.ndarray:
        """(score, lane), whose squares stand for the prior of `stars` at `x` when they are optimised."""
        plane, loose = np.array([x.spacing, x.esinw]) / _LEASH[0], np.array([x.impact, x.ln_sum + 2]) / _LEASH[1]
        given = np.delete(self.given.scores(_given(stars)), 1, axis=0)
        return np.vstack([self._scores(x, stars), given, plane, loose, x.warmth / 2])

    def _scores(self, x: Coordinates, stars: Stars) -> Array:
        xp, (ln_t1, ln_t2) = namespace(*x), (namespace(*x).log(t) for t in (stars.t1, stars.t2))
        warmth = (xp.stack([ln_t1, ln_t2, ln_t2 - ln_t1]) - self.temperatures[:, :1]) * self.temperatures[:, 1:]
        mass = x.ln_q - (2 * x.ln_ratio + 4 * (ln_t2 - ln_t1)) / _LUMINOSITY_POWER
        third = xp.asinh(1 + x.dilution / _THIRD_LIGHT_KNEE) - _THIRD_LIGHT_MEAN
        halfway = x.halfway1 - grey_limb(stars.t1, self.wavelengths), x.halfway2 - grey_limb(stars.t2, self.wavelengths)
        return xp.concat(
            [
                xp.stack([x.ln_ratio / RADIUS_RATIO_SD, self.defaults[0] * mass / MASS_RATIO_SD]),
                warmth,
                self.defaults[1] * third / _THIRD_LIGHT_SD,
                *_alike(*halfway, *_HALFWAY_SD),
                *_alike(x.limb1_b - LIMB_B, x.limb2_b - LIMB_B, *_LIMB_B_SD),
                xp.minimum(xp.stack(list(stars.margins.values())), 0) / _WALL,
            ]
        )


def grey_limb(temperature: Array | float, wavelength: Array) -> Array:
    """The expected darkening at μ = ½, at this `temperature` and `wavelength`, from Eddington's grey atmosphere."""
    xp, energy = namespace(temperature, wavelength), SECOND_RADIATION_CONSTANT / (wavelength * temperature)
    centre, halfway = (xp.expm1(energy * (0.75 * mu + 0.5) ** -0.25) for mu in (1.0, 0.5))
    return _GREY_SHARE * (1 - centre / halfway)


def _given(stars: Stars) -> Array:
    xp = namespace(stars.e)
    return xp.concat([xp.stack([stars.period, stars.e, stars.q]), stars.third_light])


def _alike(first: Array, second: Array, shared: float, own: float) -> tuple[Array, Array]:
    return (first + second) / math.sqrt(4 * shared**2 + 2 * own**2), (first - second) / (math.sqrt(2) * own)
