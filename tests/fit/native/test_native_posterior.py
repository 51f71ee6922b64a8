"""The posterior against the plain parts in NumPy, and its gradient against differences."""

from dataclasses import replace

import numpy as np
import pytest

import emulate
from fit.model.noise.robust import Robust
from fit.model.posterior import Posterior

NOISES = ["white", "nightly", "short-lived", "rotation"]
NORMAL = {"dist": "normal"}
DESCRIBED = {
    "blind": [],
    "transit": [{"period": NORMAL | {"mean": 30, "sd": 0.1}, "tc": NORMAL | {"mean": 3, "sd": 0.2}}],
    "periastron": [{"period": 30, "tp": NORMAL | {"mean": 3, "sd": 0.2}, "e": {"dist": "beta", "a": 2, "b": 3}}],
    "omega": [{"period": 30, "tc": 3, "omega": NORMAL | {"mean": 1, "sd": 0.3}, "e": {"dist": "rayleigh", "sd": 0.2}}],
    "circular": [{"period": {"dist": "lognormal", "mean": 3.4, "sd": 0.2}, "e": 0}],
}


def differences(target, points, step=1e-6):
    nudges = step * np.eye(points.shape[1])
    return np.array([target.log_density(points + n) - target.log_density(points - n) for n in nudges]).T / (2 * step)


def check(posterior, points, twins):
    assert posterior.target.native
    values, gradients = posterior.target.value_and_gradient(points)
    with twins():  # NumPy's outliers have a bell in single precision
        np.testing.assert_allclose(values, posterior.exact_log_density(points), rtol=0, atol=2e-5)
    np.testing.assert_allclose(posterior.target.log_density(points), values, rtol=1e-13)
    rounding = 2e-8 * np.abs(values)[:, None]
    assert np.all(np.abs(gradients - differences(posterior.target, points)) < 1e-5 * np.abs(gradients) + rounding)


@pytest.mark.parametrize("likelihood", ["robust", "gaussian"])
@pytest.mark.parametrize("noise", NOISES)
def test_every_noise(posterior_of, twins, noise, likelihood):
    check(*posterior_of(noise, likelihood=likelihood), twins)


@pytest.mark.parametrize("for_sampling", [True, False])
@pytest.mark.parametrize("kind", DESCRIBED)
def test_every_way_to_describe_a_planet(posterior_of, twins, kind, for_sampling):
    check(*posterior_of("white", for_sampling=for_sampling, planet=DESCRIBED[kind]), twins)


def test_no_planet(posterior_of, twins):
    check(*posterior_of("rotation", planets=0), twins)


@pytest.mark.parametrize("unit", [1e-6, 1.0, 1e6])
@pytest.mark.parametrize("model", ["emulator", "exact"])
@pytest.mark.parametrize("noise", NOISES)
def test_single_precision_and_the_emulator_change_little(posterior_of, noise, model, unit):
    forward = emulate.load_emulator() if model == "emulator" else emulate.EXACT
    (fast, points), (plain, _) = posterior_of(noise, 2, forward, False, unit), posterior_of(noise, unit=unit)
    (values, gradients), (true, slopes) = (each.target.value_and_gradient(points) for each in (fast, plain))
    assert np.any(values != true) and np.all(np.abs(values - true) < 2e-3 + 1e-5 * np.abs(true))
    assert np.all(np.abs(gradients - slopes) < 1e-3 * (1 + np.abs(slopes).max(axis=0)))


def test_a_point_that_is_not_finite_spoils_no_other(posterior_of):
    posterior, points = posterior_of("rotation", double=False)
    spoilt = points.copy()
    spoilt[[2, 5, 17], [0, 4, -1]] = np.nan, np.inf, -np.inf
    (values, gradients), before = (posterior.target.value_and_gradient(each) for each in (spoilt, points))
    sound = np.isfinite(spoilt).all(axis=1)
    assert np.all(values[~sound] == -np.inf) and not gradients[~sound].any()
    np.testing.assert_allclose(values[sound], before[0][sound], rtol=1e-13)
    np.testing.assert_allclose(gradients[sound], before[1][sound], rtol=1e-10)


def test_a_subclass_of_a_known_part_is_left_to_jax(posterior_of):
    class Wider(Robust):
        def density(self, residual, variance):
            return super().density(residual, 4 * variance)

    posterior, points = posterior_of("white")
    family, term = posterior.family, posterior.family.velocities
    noise = Wider(term.noise.present, term.noise.share, term.noise.width)
    family = replace(family, likelihood=replace(family.likelihood, velocities=replace(term, noise=noise)))
    assert Posterior(family, True, posterior.point_fit(points[0])).target.native is None


def test_arrays_of_the_wrong_shape_are_refused(posterior_of):
    posterior, points = posterior_of("white")
    with pytest.raises(ValueError, match="wrong shape"):
        posterior.target.log_density(points[:, 1:])
