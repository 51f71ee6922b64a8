"""The integrand against plain Monte Carlo over the priors, with a solver and densities that are not ours."""

import itertools
import math

import jax
import numpy as np
import pytest
from scipy import special, stats

import emulate
from fit import Observations, Settings
from fit.model.key import ModelKey
from fit.sample.nested.cube import Cube, permanent
from fit.sample.nested.engine import integrate
from fit.sample.nested.reference import Hints, cell_edges

TURN = 2 * np.pi
NOISE = {"offset": {"dist": "normal", "mean": 0, "sd": 1}, "jitter": {"dist": "uniform", "low": 0, "high": 2}}


@pytest.fixture
def lopsided_cube(models):
    """Each row favours another part of its prior, and none of them for any reason."""

    def made(observations, settings, planets, trend=False):
        rng, family = np.random.default_rng(1), models(observations, settings, emulate.load_emulator())
        layout = family.layout(ModelKey(planets, trend))
        edges = []
        for n, row in enumerate(layout.variables()):
            values = row.prior.quantile(0.5 + 0.25 * (-1) ** n + rng.uniform(-0.24, 0.24, (1, 64)))
            edges.append(cell_edges(row, Hints(np.ones(1), values), None, rng))
        return Cube.of(layout, edges), family.likelihood, family.priors

    return made


def assert_evidence(cube, likelihood, log_likelihoods):
    weights = special.softmax(log_likelihoods)
    assert weights @ weights < 0.05**2
    expected = special.logsumexp(log_likelihoods) - math.log(len(weights))
    found = integrate(cube.integrand(likelihood), np.random.default_rng(0)).evidence
    assert found.error < 0.1
    assert found.log_z == pytest.approx(expected, abs=0.25)


def test_permanent_is_the_sum_over_permutations():
    matrix = np.random.default_rng(0).random((4, 4, 3))
    expected = sum(matrix[range(4), order].prod(axis=0) for order in itertools.permutations(range(4)))
    assert permanent(matrix) == pytest.approx(expected)


def test_weighted_reference_draws_follow_the_priors(lopsided_cube, star):
    priors = {"offset": 0, "k": {"dist": "halfnormal", "sd": 5}, "jitter": {"dist": "lognormal", "mean": 0, "sd": 2}}
    settings = Settings(priors=priors, noise="white", prior_eccentric=0.7, max_period=50)
    cube, _, _ = lopsided_cube(star(), settings, 1)
    parameters, log_ratio = cube.decode(np.random.default_rng(0).random((len(cube.edges), 200_000)))
    weights, orbits = np.exp(log_ratio) / len(log_ratio), parameters.orbits
    assert weights.sum() == pytest.approx(1, abs=0.02)
    shares = {
        0.3: orbits.e[0] == 0,
        0.7 * stats.beta(0.867, 3.03).sf(0.2): orbits.e[0] > 0.2,
        0.5: 1 / orbits.frequency[0] < 5,
        stats.halfnorm.cdf(1): np.hypot(orbits.k_cos, orbits.k_sin)[0] < 5,
        0.25: (orbits.k_cos[0] > 0) & (orbits.k_sin[0] > 0),
        stats.norm.cdf(0.5): parameters["jitter"][0] < math.e,
    }
    assert [weights @ inside for inside in shares.values()] == pytest.approx(list(shares), abs=0.015)


@pytest.mark.parametrize("epoch", ["tp", "tc"])
def test_an_ephemeris_places_the_orbit_and_is_recovered(lopsided_cube, star, velocity, epoch):
    period, e, omega, observations = 11.0, 0.4, 1.0, star()
    anomaly = 2 * np.arctan(np.sqrt((1 - e) / (1 + e)) * np.tan((np.pi / 2 - omega) / 2))
    tp = 30.0 - (epoch == "tc") * period * (anomaly - e * np.sin(anomaly)) / TURN
    settings = Settings(planet=[{"period": period, "e": e, "omega": omega, "k": 3.0, epoch: 30.0}])
    cube, likelihood, _ = lopsided_cube(observations, settings, 1)
    parameters, _ = cube.decode(np.full((len(cube.edges), 1), 0.5))
    curve = likelihood.velocities.predict(parameters, likelihood.velocities.data)[:, 0]
    assert curve == pytest.approx(velocity(observations.time, period, tp, e, omega, 3.0), abs=1e-3)
    assert cube.transforms.encode(parameters)[:5, 0] == pytest.approx([period, 30.0, e, omega, 3.0])


def test_the_labellings_of_interchangeable_planets_count_once(lopsided_cube, star):
    settings = Settings(planet=[{"period": {"dist": "uniform", "low": 5, "high": 9}}])
    cube, _, _ = lopsided_cube(star(), settings, 4)
    periods = np.array([[7.0, *order] for order in itertools.permutations([2.0, 8.0, 900.0])]).T
    weights = np.exp(jax.jit(Cube.log_orderings)(cube, periods))
    assert weights.max() > 2 * weights.min()
    assert weights.mean() == pytest.approx(1)


def test_two_interchangeable_planets_and_a_trend(lopsided_cube, star, velocity):
    observations = star((7.0, 0, 0, 0, 1.5), epochs=6, baseline=15, error=1.5)
    wide = {"period": {"dist": "loguniform", "low": 4, "high": 40}, "k": {"dist": "uniform", "low": 0, "high": 3}}
    slope = {"trend": {"dist": "normal", "mean": 0, "sd": 0.05}}
    cube, likelihood, _ = lopsided_cube(
        observations, Settings(priors=wide | NOISE | slope, likelihood="gaussian"), 2, True
    )

    rng, count, time = np.random.default_rng(2), 40_000, observations.time[:, None]
    model = rng.normal(0, 1, count) + rng.normal(0, 0.05, count) * (time - np.median(time))
    for _ in range(2):
        period, e = 4 * 10 ** rng.random(count), rng.beta(0.867, 3.03, count) * (rng.random(count) < 0.5)
        model += velocity(time, period, period * rng.random(count), e, *rng.random((2, count)) * [[TURN], [3]])
    sd = np.hypot(observations.error[:, None], rng.uniform(0, 2, count))
    assert_evidence(cube, likelihood, stats.norm.logpdf(observations.rv[:, None], model, sd).sum(axis=0))


def test_a_free_gaussian_process_and_an_activity_term(lopsided_cube, star):
    plain, rng, count = star((9.0, 0, 0, 0, 2.0), epochs=8, baseline=30), np.random.default_rng(3), 20_000
    index = stats.zscore(plain.rv + rng.normal(0, 2, 8))
    observations = Observations(plain.time, plain.rv, plain.error, activity={"s": index})
    gp = {"amplitude": {"dist": "uniform", "low": 0, "high": 3}, "period": 9, "smoothness": 0.5, "decay": 20}
    cube, likelihood, priors = lopsided_cube(observations, Settings(priors=NOISE, gp=gp, activity=["s"]), 0)

    lag = plain.time[:, None] - plain.time
    kernel = np.exp(-0.5 * (np.sin(np.pi * lag / 9) ** 2 / 0.5**2 + (lag / 20) ** 2))
    amplitude, jitter = rng.random((2, count, 1, 1)) * np.reshape([3, 2], (2, 1, 1, 1))
    linear = 1 + np.outer(index, index) * (priors.spread / 2) ** 2  # the offset and the term, integrated out
    covariance = amplitude**2 * kernel + (jitter**2 + plain.error**2) * np.eye(8) + linear
    chi2 = np.linalg.inv(covariance) @ plain.rv @ plain.rv
    assert_evidence(cube, likelihood, -0.5 * (chi2 + np.linalg.slogdet(TURN * covariance)[1]))
