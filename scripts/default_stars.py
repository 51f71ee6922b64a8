"""Simulated stars from the default priors, for check_calibration.py. The noise is drawn from a dense covariance."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fit import Observations, Prior, Settings, StarFacts
from fit.model.noise.correlated import LABELS
from fit.model.noise.robust import OUTLIER_SHARE
from fit.model.nuisance import noise_kinds, priors_under
from fit.model.star_priors import KIPPING, resolve_priors
from survey import Population, simulate
from survey.simulation import Orbit

# Some priors scale with the range of the data, which is not known until they are drawn. These stand in, in errors.
RANGE_FOR_NOISE, LARGEST_K = 30.0, 300.0


class DefaultStar(NamedTuple):
    observations: Observations
    orbits: tuple[Orbit, ...]
    noise: str


def from_the_priors(rng: np.random.Generator) -> DefaultStar:
    """One planet or two, on 25 to 60 nights of three seasons. Half of the stars have repeats within nights."""
    days = np.arange(1100)
    nights = np.sort(rng.choice(days[days % 365.25 < 240], rng.integers(25, 61), replace=False))
    exposures = rng.integers(1, 4, len(nights)) if rng.random() < 0.5 else 1
    night = np.repeat(nights, exposures)
    time = 2_458_000 + np.sort(night + rng.uniform(0.55, 0.85, len(night)))
    cadence = Observations(time, np.zeros(len(time)), rng.uniform(0.8, 1.2, len(time)), unit="m/s")
    priors = replace(resolve_priors(cadence, Settings(), StarFacts()), spread=RANGE_FOR_NOISE)

    kinds = noise_kinds(cadence, False, None)
    kind = list(kinds)[rng.choice(len(kinds), p=list(kinds.values()))]
    own = zip(LABELS, priors_under(kind, priors, cadence).correlated, strict=False)
    values = {label: float(prior.quantile(rng.random())) for label, prior in own}
    jitter = float(Prior.of("lomax", knee=2, high=RANGE_FOR_NOISE).quantile(rng.random()))
    covariance = dense_covariance(time, night, cadence.error, jitter, values)
    noise = np.linalg.cholesky(covariance) @ rng.standard_normal(len(time))

    count, nothing = 1 + int(rng.random() < 0.2), Prior.of("fixed", value=0)
    k = Prior.of("modjeffreys", knee=1, high=LARGEST_K)
    exact = Observations(time, cadence.rv, np.full(len(time), 1e-9))
    population = Population(planets=(count, count), period=priors.blind.period, k=k, e=KIPPING, circular_share=0.5)
    (star,) = simulate(1, replace(population, jitter=nothing, cadences=[exact]), int(rng.integers(2**31)))
    rv = star.observations.rv + noise
    rv += (rng.random() < 0.5) * rng.normal(0, 2 * np.ptp(rv) / cadence.baseline) * (time - np.median(time))
    wild = rng.random(len(time)) < OUTLIER_SHARE
    rv += wild * np.ptp(rv) / 2 * rng.standard_cauchy(len(time))
    return DefaultStar(Observations(time, rv, cadence.error, unit="m/s"), star.orbits, kind.noise)


def dense_covariance(
    time: np.ndarray, night: np.ndarray, error: np.ndarray, jitter: float, values: dict[str, float]
) -> np.ndarray:
    """As docs/noise.md states it."""
    lag, white = np.abs(time[:, None] - time), values.get("white_fraction", 1.0) ** 2
    total = np.diag(error**2 + white * jitter**2) + (1 - white) * jitter**2 * (night[:, None] == night)
    if "short_amplitude" in values:
        scaled = lag / values["short_timescale"]
        total += values["short_amplitude"] ** 2 * (2 * np.exp(-scaled) - np.exp(-2 * scaled))
    if "rotation_period" in values:
        turns, h = lag / values["rotation_period"], values["rotation_harmonic"]
        first, second, third = (np.cos(2 * np.pi * n * turns) for n in (1, 2, 3))
        kept = np.exp(-turns / values["rotation_turns"])
        waves = (1 - h) ** 2 * first + 2 * h * (1 - h) * second + h**2 * third
        total += values["rotation_amplitude"] ** 2 * (0.45 * kept**2 + 0.55 * kept * waves)
    return total
