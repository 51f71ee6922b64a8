"""The hand-written pass against the plain likelihood under autodiff."""

import jax
import numpy as np
import pytest

import emulate
from fit import Settings, StarFacts, white
from fit.keplerian import Orbits, signal
from fit.likelihood import Parameters, log_likelihood
from fit.posterior import Star
from fit.star_priors import resolve_priors

LANES = 6


def random_case(star, seed, likelihood, unit):
    rng = np.random.default_rng(seed)
    labels = rng.choice(["a", "b", "c"], 27)
    observations = star((30.0, 3.0, 0.4, 1.0, 9.0 * unit), epochs=27, error=unit, instrument=labels, seed=seed)
    observations.rv[3] += 40 * unit
    settings = Settings(likelihood=likelihood, instrument={"b": {"offset": 2 * unit}})
    fitted = Star.of(observations, settings, resolve_priors(observations, settings, StarFacts()), emulate.EXACT)
    low, high = np.array([[1e-3, -3, 0, -9 * unit, -9 * unit], [2, 3, 0.98, 9 * unit, 9 * unit]])[:, :, None, None]
    orbits = Orbits(*rng.uniform(low, high, (5, 2, LANES)))
    level, jitter = rng.standard_normal((4, LANES)), unit * rng.uniform(0.1, 9, (4, LANES))
    return fitted, Parameters(orbits, level, jitter, unit * rng.normal(0, 0.01, (1, LANES)), np.zeros((0, LANES)))


def with_slopes(function, parameters):
    value, pull_back = jax.vjp(function, parameters)
    return value, *jax.tree.leaves(pull_back(np.arange(1.0, LANES + 1)))[:-1]


@jax.jit
def both_ways(model, data, series, parameters):
    plain = with_slopes(lambda p: log_likelihood(data, p, signal(model, data.time, p.orbits)), parameters)
    return with_slopes(lambda p: white.log_likelihood(model, series, p), parameters), plain


@pytest.mark.parametrize(
    ("likelihood", "dtype", "tolerance"), [("gaussian", np.float64, 1e-10), ("robust", np.float32, 1e-4)]
)
def test_value_and_gradient_in_any_unit(star, likelihood, dtype, tolerance):
    for seed, unit in enumerate([1.0, 1e-6, 1e6, 1.0]):
        fitted, parameters = random_case(star, seed, likelihood, unit)
        series = white.Series.of(fitted.data, dtype)
        for fast, plain in zip(*both_ways(emulate.load_emulator(), fitted.data, series, parameters), strict=True):
            np.testing.assert_allclose(fast, plain, atol=tolerance * np.abs(plain).max())


@pytest.mark.parametrize(
    ("k", "made", "precision"),
    [
        (50, {}, np.float32),
        (2000, {}, np.float64),
        (2000, {"error": np.repeat([1, 300], [8, 24]), "instrument": np.repeat(["a", "b"], [8, 24])}, np.float64),
        (50, {"epochs": 3000}, np.float64),
    ],
)
def test_double_precision_is_used_where_single_would_show(star, k, made, precision):
    observations, settings = star((30.0, 3.0, 0.4, 1.0, k), **made), Settings()
    priors = resolve_priors(observations, settings, StarFacts())
    assert Star.of(observations, settings, priors, emulate.EXACT).precision == precision
