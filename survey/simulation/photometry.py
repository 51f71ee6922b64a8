"""A binary's light as a space telescope records it, with all that the model lacks: drifts, spots and flares."""

import math

import jax.numpy as jnp
import numpy as np
from numpy.polynomial import legendre

from emulate import eclipse
from fit import Photometry
from fit.summary.masses import DAY
from survey.simulation.exact_curve import ExactCurve
from survey.simulation.population import SECTOR, EclipsingBinaries
from survey.simulation.truth import PASSBAND, Detached, Eclipses

_GAP = 1.0  # days without data, in the middle of each sector and between sectors
_WAVES = 200  # sinusoids in a random process
_SPOT_LIFE = 15.0  # days


def observe_light(
    binary: Detached, among: EclipsingBinaries, middle: float, rng: np.random.Generator
) -> tuple[Photometry, Eclipses]:
    """The light curve of a `binary` drawn from `among`, centred on the time `middle`; and what made it."""
    exposure, own = among.cadence / DAY, 1 - binary.third_light
    within = np.arange(_GAP / 2, SECTOR - _GAP / 2, exposure) - SECTOR / 2
    within = within[np.abs(within) > _GAP / 2]
    time = (middle + SECTOR * (np.arange(among.sectors) - (among.sectors - 1) / 2)[:, None] + within).ravel()

    curve, band = ExactCurve(binary), eclipse.passband(PASSBAND)
    first, second = band.radiance(jnp.array([binary.first.teff, binary.second.teff])).tolist()
    ratio = binary.r_ratio**2 * second / first
    model = binary.third_light + own * curve.flux(time, exposure)
    noise, flux, spots, correlated = float(among.noise.quantile(rng.random())), model, 0.0, 0.0
    if rng.random() < among.spotted_share:
        star = int(rng.integers(2))
        seen = np.maximum((1, ratio)[star] / (1 + ratio) - curve.hidden(star, time, exposure), 0)
        change = own * seen * _spot_wave(time, binary.period, rng)
        flux, spots = flux + change, float(change.std())
    flare_times = rng.choice(time, rng.poisson(4 * among.sectors) if rng.random() < among.flaring_share else 0)
    for peak in flare_times:
        flux = flux + _flare(time - peak, exposure, rng)
    if rng.random() < among.correlated_share:
        correlated = noise * rng.uniform(0.3, 1)
        # Student's t with three degrees of freedom is the spectrum of a Matérn-3/2 process.
        flux = flux + correlated * _process(time, rng.standard_t(3, _WAVES) / _log_uniform(0.03, 0.5, rng), rng)

    baseline = np.concatenate([_baseline(within, among, rng) for _ in range(among.sectors)])
    sector = np.repeat([f"s{n:03d}" for n in range(1, among.sectors + 1)], len(within))
    measured, error = baseline * flux + rng.normal(0, noise, len(time)), np.full(len(time), noise)
    photometry = Photometry(time, measured, error, sector, passband=PASSBAND, exposure=exposure)
    return photometry, Eclipses(binary, ratio, model, noise, correlated, spots, np.sort(flare_times))


def _baseline(within: np.ndarray, among: EclipsingBinaries, rng: np.random.Generator) -> np.ndarray:
    drift = legendre.legval(2 * within / SECTOR, np.append(0, rng.normal(size=4) / np.arange(1, 5)))
    return rng.uniform(0.98, 1.02) * (1 + among.drift.quantile(rng.random()) * drift / drift.std())


def _spot_wave(time: np.ndarray, period: float, rng: np.random.Generator) -> np.ndarray:
    """The share by which a star's light changes. It spins at nearly the orbit's rate, and its spots come and go."""
    spin = 2 * math.pi / (period * rng.lognormal(0, 0.05))
    harmonic = np.where(rng.random(_WAVES) < 0.8, 1, 2)
    return _log_uniform(0.002, 0.02, rng) * _process(time, harmonic * spin + rng.normal(0, 1 / _SPOT_LIFE, _WAVES), rng)


def _flare(since: np.ndarray, exposure: float, rng: np.random.Generator) -> np.ndarray:
    """A sudden rise and an exponential decay, over each exposure."""
    height, decay = _log_uniform(0.003, 0.05, rng), _log_uniform(0.005, 0.03, rng)
    before, after = (np.exp(-np.maximum(since + side * exposure / 2, 0) / decay) for side in (-1, 1))
    return height * decay / exposure * (before - after)


def _process(time: np.ndarray, frequencies: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Nearly Gaussian, with unit variance and the spectrum that these angular `frequencies` were drawn from."""
    total = np.zeros(len(time))
    for frequency in frequencies:
        total += np.cos(frequency * (time - time[0]) + rng.uniform(0, 2 * math.pi))
    return total * math.sqrt(2 / len(frequencies))


def _log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return low * (high / low) ** rng.random()
