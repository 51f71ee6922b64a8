"""Orbits, and the velocities that a spectrograph would measure of them."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fit import Observations
from fit.spec.astrometry import Astrometry
from fit.spec.prior_groups import E_LIMIT
from fit.summary.masses import mass_function
from survey.simulation.population import Binaries, Population
from survey.simulation.truth import Orbit, SecondStar, SimulatedStar

YEAR = 365.25
_START = 2_458_000.0
_SEASON = 240.0  # days of each year on which a star can be observed
_NIGHT = 0.3  # days
_CIRCUMBINARY = 4.0  # the least ratio of periods
_BLOCK = 128  # epochs in one call of the model, so that it compiles once


def draw_cadence(population: Population, rng: np.random.Generator) -> Observations:
    """The times, errors and instruments of one star's spectra."""
    cadences = population.cadences
    cadence = cadences[int(rng.integers(len(cadences)))] if cadences else _seasonal_cadence(population, rng)
    return cadence.take(cadence.component == 1) if cadence.double_lined else cadence


def draw_star(name: str, population: Population, rng: np.random.Generator) -> SimulatedStar:
    """One that has velocities alone."""
    cadence, share = draw_cadence(population, rng), population.binaries.share
    if share and rng.random() < share:
        return _draw_binary(name, population, cadence, rng)
    count = rng.integers(*population.planets, endpoint=True)
    orbits = sorted(_draw_orbit(population, cadence.time[0], rng) for _ in range(count))
    return _observe(name, population, cadence, orbits, rng)


def observe_with_positions(
    name: str,
    population: Population,
    orbits: Sequence[Orbit],
    positions: Astrometry,
    share: float,
    rng: np.random.Generator,
) -> SimulatedStar:
    """A star that has these `positions`, in Julian dates, and with a probability of `share` its velocities too."""
    if rng.random() >= share:
        none = np.zeros(0)
        return SimulatedStar(name, Observations.of_astrometry(positions), tuple(orbits), none, none, none)
    cadence = draw_cadence(population, rng)
    # Borrowed times may count from anywhere, and the positions' orbit needs true dates.
    start = _START - math.floor(cadence.time[0]) if cadence.time_zero is None else cadence.time_zero
    cadence = Observations(cadence.time + start, cadence.rv, cadence.error, cadence.instrument)
    star = _observe(name, population, cadence, orbits, rng)
    return replace(star, observations=star.observations.with_astrometry(positions))


def _observe(
    name: str, population: Population, cadence: Observations, orbits: Sequence[Orbit], rng: np.random.Generator
) -> SimulatedStar:
    time, index = cadence.time, cadence.instrument_index
    offset = population.offset.quantile(rng.random(index.max() + 1))
    noise, jitter, wild = _draw_noise(population, cadence, rng)
    rv = offset[index] + noise + sum(velocity(time, orbit) for orbit in orbits)
    observations = Observations(time, rv, cadence.error, cadence.instrument, "m/s")
    return SimulatedStar(name, observations, tuple(orbits), offset, jitter, time[wild])


def observe_binary(
    name: str,
    population: Population,
    cadence: Observations,
    orbits: Sequence[Orbit],
    q: float,
    between: float,
    rng: np.random.Generator,
) -> SimulatedStar:
    """Both stars' velocities. The first of the `orbits` is the binary's, and star 2's zero point is `between` above."""
    binaries, time, index = population.binaries, cadence.time, cadence.instrument_index
    offset = population.offset.quantile(rng.random(index.max() + 1))
    common, own = offset[index] + sum(velocity(time, planet) for planet in orbits[1:]), velocity(time, orbits[0])
    scales = binaries.noise_scale * np.array([[1], [2]])
    noise, jitter, wild = map(np.array, zip(*(_draw_noise(population, cadence, rng) for _ in scales), strict=True))
    rv = np.stack([common + own, common - own / q + between]) + scales * noise
    exchanged = rng.permutation(len(time)) < round(binaries.exchanged * len(time))
    component = np.concatenate([1 + exchanged, 2 - exchanged])
    columns = np.tile(time, 2), rv.ravel(), (scales * cadence.error).ravel(), np.tile(cadence.instrument, 2)
    observations, (first, second) = Observations(*columns, "m/s", component=component), scales * jitter
    secondary = SecondStar(q, between, second, time[exchanged])
    return SimulatedStar(name, observations, tuple(orbits), offset, first, time[wild.any(axis=0)], secondary)


def _draw_binary(name: str, population: Population, cadence: Observations, rng: np.random.Generator) -> SimulatedStar:
    binaries, time = population.binaries, cadence.time
    q, between = (float(prior.quantile(rng.random())) for prior in (binaries.q, binaries.secondary_offset))
    orbit = _draw_orbit(population, time[0], rng)
    orbit = orbit._replace(k=_binary_amplitude(binaries, orbit, q, rng))
    planets = []
    if _CIRCUMBINARY * orbit.period < population.period.high:
        outer = replace(population, period=population.period.within(_CIRCUMBINARY * orbit.period, math.inf))
        count = rng.integers(*population.planets, endpoint=True)
        planets = sorted(_draw_orbit(outer, time[0], rng) for _ in range(count))
    return observe_binary(name, population, cadence, (orbit, *planets), q, between, rng)


def _binary_amplitude(binaries: Binaries, orbit: Orbit, q: float, rng: np.random.Generator) -> float:
    if binaries.k is not None:
        return float(binaries.k.quantile(rng.random()))
    function = binaries.mass.quantile(rng.random()) * q**3 / (1 + q) ** 2 * (1 - rng.random() ** 2) ** 1.5
    return float(np.cbrt(function / mass_function(np.array(orbit.period), np.ones(()), np.array(orbit.e))))


def _draw_noise(
    population: Population, cadence: Observations, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """At each epoch; with each instrument's jitter, and the epochs that are outliers."""
    jitter = population.jitter.quantile(rng.random(len(cadence.instruments)))
    wild = rng.random(len(cadence)) < population.outlier_share
    scatter = np.hypot(cadence.error, jitter[cadence.instrument_index]) * np.where(wild, population.outlier_scale, 1.0)
    return rng.normal(0.0, scatter), jitter, wild


def _seasonal_cadence(population: Population, rng: np.random.Generator) -> Observations:
    low, high = population.epochs
    size = min(high, max(low, int(math.exp(rng.uniform(math.log(low), math.log(high + 1))))))
    days = np.arange(math.ceil(population.baseline))
    nights = days[days % YEAR < _SEASON] + rng.integers(365)
    time = _START + rng.choice(nights, size, replace=size > nights.size) + rng.uniform(0, _NIGHT, size)
    return Observations(time, np.zeros(size), population.error.quantile(rng.random(size)), "sim")


def _draw_orbit(population: Population, start: float, rng: np.random.Generator) -> Orbit:
    period, k, e = (float(prior.quantile(rng.random())) for prior in (population.period, population.k, population.e))
    e = 0.0 if rng.random() < population.circular_share else min(e, E_LIMIT)
    return Orbit(period, k, e, rng.uniform(0, 2 * math.pi), float(start) + period * rng.random())


def velocity(time: np.ndarray, orbit: Orbit) -> np.ndarray:
    """The star's at each `time`, from the exact solver."""
    from emulate import radial_velocity  # starts JAX, which `rvemu simulate --help` need not wait for

    blocks = np.resize(time, (math.ceil(time.size / _BLOCK), _BLOCK))
    curves = [
        radial_velocity(block, orbit.period, orbit.tp, orbit.e, orbit.omega, orbit.k, model="exact") for block in blocks
    ]
    return np.concatenate(curves)[: time.size]
