"""Synthetic stars with known orbits, made with the exact model."""
# ruff: noqa: RUF009 (a Prior is frozen, so it is safe as a default)

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fit import InputError, Observations, Prior
from fit.settings import E_LIMIT, PLANET_LIMIT
from fit.spec.observations import MAX_EPOCHS, MIN_EPOCHS
from survey.cells import text_cell
from survey.store.files import writing_csv

VELOCITIES_FILE = "velocities.csv"
TRUTH_FILE = "truth.csv"
YEAR = 365.25
_START = 2_458_000.0
_SEASON = 240.0  # days of each year on which a star can be observed
_NIGHT = 0.3  # days
_BLOCK = 128  # epochs in one call of the model, so that it compiles once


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


@dataclass(frozen=True)
class SimulatedStar:
    name: str
    observations: Observations
    orbits: tuple[Orbit, ...]  # by period
    offset: np.ndarray  # in the order of observations.instruments
    jitter: np.ndarray
    outlier_times: np.ndarray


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

    Args:
        stars: What `simulate` yields.
        folder: Where to write. It is made if need be.
    """
    Path(folder).mkdir(parents=True, exist_ok=True)
    with writing_csv(Path(folder, TRUTH_FILE)) as truth, writing_csv(Path(folder, VELOCITIES_FILE)) as velocities:
        truth.writerow(["star", "n_obs", "n_planets", "planet", "period", "k", "e", "omega_star_deg", "tp"])
        velocities.writerow(["star", "time", "rv [m/s]", "err [m/s]", "instrument"])
        for star in stars:
            name, data = text_cell(star.name), star.observations
            rows = zip(data.time.tolist(), data.rv.tolist(), data.error.tolist(), data.instrument.tolist(), strict=True)
            velocities.writerows((name, time, rv, error, text_cell(label)) for time, rv, error, label in rows)
            planets: list[tuple] = [
                (number, orbit.period, orbit.k, orbit.e, math.degrees(orbit.omega), orbit.tp)
                for number, orbit in enumerate(star.orbits, 1)
            ]
            truth.writerows((name, len(data), len(planets), *planet) for planet in planets or [("",) * 6])


def _draw_star(name: str, population: Population, rng: np.random.Generator) -> SimulatedStar:
    cadences = population.cadences
    cadence = cadences[int(rng.integers(len(cadences)))] if cadences else _seasonal_cadence(population, rng)
    time, index = cadence.time, cadence.instrument_index
    count = rng.integers(*population.planets, endpoint=True)
    orbits = sorted(_draw_orbit(population, time[0], rng) for _ in range(count))
    offset = population.offset.quantile(rng.random(index.max() + 1))
    jitter = population.jitter.quantile(rng.random(index.max() + 1))
    wild = rng.random(time.size) < population.outlier_share
    scatter = np.hypot(cadence.error, jitter[index]) * np.where(wild, population.outlier_scale, 1.0)
    rv = offset[index] + rng.normal(0.0, scatter) + sum(_velocity(time, orbit) for orbit in orbits)
    observations = Observations(time, rv, cadence.error, cadence.instrument, "m/s")
    return SimulatedStar(name, observations, tuple(orbits), offset, jitter, time[wild])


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
