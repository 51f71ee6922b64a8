"""Synthetic stars with known orbits, made with the exact model."""
# ruff: noqa: RUF009 (a Prior is frozen, so it is safe as a default)

import itertools
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fit import InputError, Observations, Prior
from fit.settings import E_LIMIT, PLANET_LIMIT
from fit.spec.observations import MAX_EPOCHS, MIN_EPOCHS
from fit.summary.masses import mass_function
from survey.cells import text_cell
from survey.store.files import writing_csv

VELOCITIES_FILE = "velocities.csv"
TRUTH_FILE = "truth.csv"
YEAR = 365.25
_START = 2_458_000.0
_SEASON = 240.0  # days of each year on which a star can be observed
_NIGHT = 0.3  # days
_CIRCUMBINARY = 4.0  # the least ratio of periods
_TRUTH = ("star", "n_obs", "n_planets", "planet", "period", "k", "e", "omega_star_deg", "tp")
_VELOCITIES = ("star", "time", "rv [m/s]", "err [m/s]", "instrument")
_OF_BINARIES = ("k2", "q", "gamma", "n_exchanged")
_BLOCK = 128  # epochs in one call of the model, so that it compiles once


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


def simulate(stars: int, population: Population | None = None, seed: int = 0) -> Iterator[SimulatedStar]:
    """Draw stars one at a time. The nth star of a seed is the same however many are drawn.

    Args:
        stars: How many to draw.
        population: What they are drawn from.
        seed: The random seed.
    """
    if stars < 1 or seed < 0:
        raise InputError(f"stars must be at least 1 and the seed at least 0, not {stars} and {seed}")
    population = population or Population()
    return (_draw_star(f"sim{n:06d}", population, np.random.default_rng([seed, n])) for n in range(1, stars + 1))


def write_simulation(stars: Iterable[SimulatedStar], folder: str | os.PathLike[str]) -> None:
    """Write velocities.csv, and truth.csv with a row for each planet, or one empty row for a star without.

    A population with binaries has further columns in both, and a binary's own orbit is its first row.

    Args:
        stars: What `simulate` yields.
        folder: Where to write. It is made if need be.
    """
    Path(folder).mkdir(parents=True, exist_ok=True)
    with writing_csv(Path(folder, TRUTH_FILE)) as truth, writing_csv(Path(folder, VELOCITIES_FILE)) as velocities:
        first = next(stars := iter(stars), None)
        mixed = bool(first and first.among_binaries)
        headings = [*_TRUTH, *_OF_BINARIES * mixed], [*_VELOCITIES, *["component"] * mixed]
        truth.writerow(headings[0])
        velocities.writerow(headings[1])
        for star in itertools.chain([first] if first else [], stars):
            if star.secondary and not mixed:
                raise InputError(f"{star.name} is a binary, and the first star is from a population with none")
            name, data = text_cell(star.name), star.observations
            labels = map(text_cell, data.instrument.tolist())
            columns = data.time.tolist(), data.rv.tolist(), data.error.tolist(), labels, data.component.tolist()
            velocities.writerows((name, *row)[: len(headings[1])] for row in zip(*columns, strict=True))
            truth.writerows(
                (name, data.epochs, len(star.orbits), *row)[: len(headings[0])] for row in _true_orbits(star)
            )


def _true_orbits(star: SimulatedStar) -> Iterator[tuple]:
    blank = ("",) * len(_OF_BINARIES)
    for number, orbit in enumerate(star.orbits, 1):
        own = star.secondary if number == 1 else None
        gamma = float(star.offset[np.bincount(star.observations.instrument_index).argmax()])
        both = (orbit.k / own.q, own.q, gamma, len(own.exchanged_times)) if own else blank
        yield number, orbit.period, orbit.k, orbit.e, math.degrees(orbit.omega), orbit.tp, *both
    if not star.orbits:
        yield ("",) * 6 + blank


def _draw_star(name: str, population: Population, rng: np.random.Generator) -> SimulatedStar:
    cadences, share = population.cadences, population.binaries.share
    cadence = cadences[int(rng.integers(len(cadences)))] if cadences else _seasonal_cadence(population, rng)
    cadence = cadence.take(cadence.component == 1) if cadence.double_lined else cadence
    if share and rng.random() < share:
        return _draw_binary(name, population, cadence, rng)
    time, index = cadence.time, cadence.instrument_index
    count = rng.integers(*population.planets, endpoint=True)
    orbits = sorted(_draw_orbit(population, time[0], rng) for _ in range(count))
    offset = population.offset.quantile(rng.random(index.max() + 1))
    noise, jitter, wild = _draw_noise(population, cadence, rng)
    rv = offset[index] + noise + sum(_velocity(time, orbit) for orbit in orbits)
    observations = Observations(time, rv, cadence.error, cadence.instrument, "m/s")
    return SimulatedStar(name, observations, tuple(orbits), offset, jitter, time[wild], among_binaries=share > 0)


def _draw_binary(name: str, population: Population, cadence: Observations, rng: np.random.Generator) -> SimulatedStar:
    binaries, time, index = population.binaries, cadence.time, cadence.instrument_index
    q, between = (float(prior.quantile(rng.random())) for prior in (binaries.q, binaries.secondary_offset))
    orbit = _draw_orbit(population, time[0], rng)
    orbit = orbit._replace(k=_binary_amplitude(binaries, orbit, q, rng))
    planets = []
    if _CIRCUMBINARY * orbit.period < population.period.high:
        outer = replace(population, period=population.period.within(_CIRCUMBINARY * orbit.period, math.inf))
        count = rng.integers(*population.planets, endpoint=True)
        planets = sorted(_draw_orbit(outer, time[0], rng) for _ in range(count))
    offset = population.offset.quantile(rng.random(index.max() + 1))
    common, own = offset[index] + sum(_velocity(time, planet) for planet in planets), _velocity(time, orbit)
    scales = binaries.noise_scale * np.array([[1], [2]])
    noise, jitter, wild = map(np.array, zip(*(_draw_noise(population, cadence, rng) for _ in scales), strict=True))
    rv = np.stack([common + own, common - own / q + between]) + scales * noise
    exchanged = rng.permutation(len(time)) < round(binaries.exchanged * len(time))
    component = np.concatenate([1 + exchanged, 2 - exchanged])
    columns = np.tile(time, 2), rv.ravel(), (scales * cadence.error).ravel(), np.tile(cadence.instrument, 2)
    observations, (first, second) = Observations(*columns, "m/s", component=component), scales * jitter
    secondary = SecondStar(q, between, second, time[exchanged])
    return SimulatedStar(name, observations, (orbit, *planets), offset, first, time[wild.any(axis=0)], secondary, True)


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


def _velocity(time: np.ndarray, orbit: Orbit) -> np.ndarray:
    from emulate import radial_velocity  # starts JAX, which `rvemu simulate --help` need not wait for

    blocks = np.resize(time, (math.ceil(time.size / _BLOCK), _BLOCK))
    curves = [
        radial_velocity(block, orbit.period, orbit.tp, orbit.e, orbit.omega, orbit.k, model="exact") for block in blocks
    ]
    return np.concatenate(curves)[: time.size]
