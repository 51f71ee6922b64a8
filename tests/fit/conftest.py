"""Made-up stars, from a Kepler solver that shares nothing with ours."""

import numpy as np
import pytest

from emulate import EXACT
from fit import Observations, StarFacts
from fit.model.family import ModelFamily
from fit.model.star_priors import resolve_priors


def bisected_velocity(time, period, tp, e, omega, k):
    mean = 2 * np.pi * ((time - tp) / period % 1)
    low, high = np.zeros(np.broadcast(mean, e).shape), np.full(np.broadcast(mean, e).shape, 2 * np.pi)
    for _ in range(44):
        middle = (low + high) / 2
        beyond = middle - e * np.sin(middle) > mean
        low, high = np.where(beyond, low, middle), np.where(beyond, middle, high)
    true = 2 * np.arctan2(np.sqrt(1 + e) * np.sin(low / 2), np.sqrt(1 - e) * np.cos(low / 2))
    return k * (np.cos(true + omega) + e * np.cos(omega))


def make_star(*orbits, epochs=32, baseline=400.0, error=1.0, jitter=0.0, instrument=None, seed=0):
    """Each orbit is (period, tp, e, omega, k)."""
    rng = np.random.default_rng(seed)
    time = np.sort(rng.uniform(0, baseline, epochs))
    errors = error * rng.uniform(0.8, 1.2, epochs)
    rv = rng.normal(0, np.hypot(errors, jitter)) + sum(bisected_velocity(time, *orbit) for orbit in orbits)
    return Observations(time, rv, errors, instrument, "m/s")


@pytest.fixture(scope="session")
def velocity():
    return bisected_velocity


@pytest.fixture(scope="session")
def star():
    return make_star


@pytest.fixture(scope="session")
def models():
    def family_of(observations, settings, forward=EXACT, parts=()):
        observations = observations.with_activity(settings.activity)
        return ModelFamily.of(
            observations, settings, resolve_priors(observations, settings, StarFacts()), forward, parts
        )

    return family_of
