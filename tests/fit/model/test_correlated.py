"""The filter against dense algebra, and against itself where outliers leave no closed form."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from fit import Observations, Settings, StarModel
from fit.model.noise.kalman import States, innovations
from fit.model.noise.robust import Robust
from fit.spec.nights import night_index

NIGHT = np.repeat([0, 1, 2, 5, 9, 10, 17, 30, 31, 44], 3)
TIME = NIGHT + np.tile([0.9, 1.0, 1.2], 10)
INSTRUMENT = np.where((NIGHT > 9) | (np.arange(30) == 4), "b", "a")
NOISE = {"white_fraction": 0.4, "short_amplitude": 2.0, "short_timescale": 6.0}
NOISE |= {"rotation_amplitude": 3.0, "rotation_period": 11.0, "rotation_turns": 2.5, "rotation_harmonic": 0.3}
VALUES = {"offset": [0.0, 0.0], "jitter": [1.5, 2.5]} | NOISE


def covariance():
    lag, jitter = np.abs(TIME[:, None] - TIME), np.where(INSTRUMENT == "a", 1.5, 2.5)
    total = np.diag(1 + 0.16 * jitter**2) + 0.84 * np.outer(jitter, jitter) * (NIGHT[:, None] == NIGHT)
    first, second, third = (np.cos(2 * np.pi * n * lag / 11) for n in (1, 2, 3))
    spots = 0.45 * np.exp(-lag / 13.75) + 0.55 * np.exp(-lag / 27.5) * (0.49 * first + 0.42 * second + 0.09 * third)
    return total + 8 * np.exp(-lag / 6) - 4 * np.exp(-lag / 3) + 9 * spots


def model_of(rv, likelihood):
    settings = Settings(planets=0, trend="no", noise="rotation", likelihood=likelihood)
    return StarModel(Observations(TIME, rv, np.ones(30), INSTRUMENT), settings)


@pytest.fixture
def rv():
    return np.linalg.cholesky(covariance()) @ np.random.default_rng(0).standard_normal(30)


def test_a_night_may_cross_midnight_and_never_lasts_longer_than_half_a_day():
    assert night_index(TIME).tolist() == np.arange(10).repeat(3).tolist()
    assert night_index(np.arange(7) * 0.2).tolist() == [0, 0, 0, 1, 1, 1, 2]


def test_it_is_the_documented_gaussian(rv):
    expected = stats.multivariate_normal.logpdf(rv, cov=covariance())
    model = model_of(rv, "gaussian")
    assert model.log_likelihood(VALUES) == pytest.approx(expected, abs=1e-9)
    assert jax.jit(model.log_likelihood)(jax.tree.map(jnp.array, VALUES)) == pytest.approx(expected, abs=1e-9)
    assert model_of(rv, "robust").log_likelihood(VALUES) == pytest.approx(expected, abs=0.5)


def test_a_wild_point_tells_its_neighbours_nothing(rv):
    wild, kept = rv + 500 * (np.arange(30) == 12), np.arange(30) != 12
    changed = VALUES | {"short_amplitude": 6.0, "rotation_period": 7.0}
    settings = Settings(planets=0, trend="no", noise="rotation", likelihood="gaussian")
    without = StarModel(Observations(TIME[kept], rv[kept], np.ones(29), INSTRUMENT[kept]), settings)
    models = model_of(wild, "robust"), without
    gains = [model.log_likelihood(VALUES) - model.log_likelihood(changed) for model in models]
    assert abs(gains[1]) > 0.5 and gains[0] == pytest.approx(gains[1], abs=0.05)


def robust(epochs):
    return Robust(np.ones((epochs, 1), bool), np.full((epochs, 1), 0.2), np.asarray(4.0))


def test_with_outliers_it_is_still_a_density():
    angle = (np.arange(400) + 0.5) / 400 * np.pi - np.pi / 2
    residual = np.stack(np.meshgrid(*[3 * np.tan(angle)] * 2)).reshape(2, -1)
    step, ones = 3 * np.pi / 400 / np.cos(angle) ** 2, np.ones((2, 1, residual.shape[1]))
    states = States(0.9 * ones, 2 * ones, 2 * ones, ones[:, 0])
    density = np.exp(robust(2).log_likelihood(*innovations(states, residual, robust(2)), None))
    assert density @ np.outer(step, step).ravel() == pytest.approx(1, abs=2e-3)


@pytest.mark.parametrize("seed", range(3))
def test_the_reverse_pass_matches_differences_among_outliers(seed):
    rng, shape = np.random.default_rng(seed), (12, 3, 4)
    loading = rng.normal(size=shape)
    given = States(rng.random(shape), loading, loading, 1 + rng.random((12, 4))), 3 * rng.standard_cauchy((12, 4))
    direction = jax.tree.map(lambda values: values * rng.standard_normal(values.shape), given)

    def total(both):
        return robust(12).log_likelihood(*innovations(*both, robust(12)), None).sum()

    slopes = jax.grad(total)(jax.tree.map(jnp.array, given))
    ahead, behind = (total(jax.tree.map(lambda a, b, h=h: a + h * b, given, direction)) for h in (1e-3, -1e-3))
    slope = sum(np.sum(a * b) for a, b in zip(jax.tree.leaves(slopes), jax.tree.leaves(direction), strict=True))
    assert slope == pytest.approx((ahead - behind) / 2e-3, rel=2e-3, abs=2e-3)
