"""The hand-written pass against the plain likelihood under autodiff."""

import jax
import numpy as np
import pytest

import emulate
from fit import Observations, Settings
from fit.model.fused import FusedLikelihood
from fit.model.offsets import STANDARDISED
from fit.model.parameters import Orbits, Parameters

LANES = 6


def random_case(star, models, seed, likelihood, unit):
    rng = np.random.default_rng(seed)
    labels = rng.choice(["a", "b", "c"], 27)
    observations = star((30.0, 3.0, 0.4, 1.0, 9.0 * unit), epochs=27, error=unit, instrument=labels, seed=seed)
    observations.rv[3] += 40 * unit
    columns = observations.time, observations.rv, observations.error, observations.instrument
    observations = Observations(*columns, activity={"s": rng.random(27), "fwhm": rng.random(27)})
    settings = Settings(likelihood=likelihood, instrument={"b": {"offset": 2 * unit}}, activity=["s", "fwhm"])
    fitted = models(observations, settings, emulate.load_emulator())
    low, high = np.array([[1e-3, -3, 0, -9 * unit, -9 * unit], [2, 3, 0.98, 9 * unit, 9 * unit]])[:, :, None, None]
    orbits = Orbits(*rng.uniform(low, high, (5, 2, LANES)))
    blocks = {STANDARDISED: rng.standard_normal((4, LANES)), "jitter": unit * rng.uniform(0.1, 9, (4, LANES))}
    blocks |= {"trend": unit * rng.normal(0, 0.01, (1, LANES)), "activity": unit * rng.standard_normal((2, LANES))}
    return fitted.likelihood, Parameters(blocks | {"orbits": orbits})


def with_slopes(function, parameters):
    value, pull_back = jax.vjp(function, parameters)
    return value, *jax.tree.leaves(pull_back(np.arange(1.0, LANES + 1)))


@jax.jit
def both_ways(fused, general, parameters):
    return with_slopes(fused.log_density, parameters), with_slopes(general.log_density, parameters)


@pytest.mark.parametrize(
    ("likelihood", "dtype", "tolerance"), [("gaussian", np.float64, 1e-10), ("robust", np.float32, 1e-4)]
)
def test_value_and_gradient_in_any_unit(star, models, likelihood, dtype, tolerance):
    for seed, unit in enumerate([1.0, 1e-6, 1e6, 1.0]):
        general, parameters = random_case(star, models, seed, likelihood, unit)
        for fast, plain in zip(*both_ways(FusedLikelihood.of(general, dtype), general, parameters), strict=True):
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
def test_double_precision_is_used_where_single_would_show(star, models, k, made, precision):
    assert models(star((30.0, 3.0, 0.4, 1.0, k), **made), Settings()).precision == precision
