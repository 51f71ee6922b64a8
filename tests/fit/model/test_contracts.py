"""What every signal and every noise model must do. A new one is tested as soon as it is listed."""

import json
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import integrate, stats

import emulate
from fit import Observations, Settings, StarFacts
from fit.model.family import ModelFamily
from fit.model.key import ModelKey
from fit.model.layout import Layout
from fit.model.noise import NOISES
from fit.model.noise.base import WhiteNoise
from fit.model.nuisance import KINDS, Nuisance, priors_under
from fit.model.signals import SIGNALS
from fit.model.star_priors import Step, resolve_priors

KEY, EPOCHS, LANES = ModelKey(2, True), 24, 5
EVERYTHING = Settings(activity=["s"], gp={}, min_period=5, priors={"e": {"dist": "uniform", "low": 0, "high": 0.8}})


def family_with(star, noise):
    made = star((30.0, 3.0, 0.4, 1.0, 9.0), epochs=EPOCHS, baseline=20.0, instrument=["a", "b"] * 12)
    observations = Observations(made.time, made.rv, made.error, made.instrument, activity={"s": np.sin(made.time)})
    priors = replace(resolve_priors(observations, EVERYTHING, StarFacts()), robust=True)
    kind = noise if noise in KINDS else "white"
    nuisance = Nuisance(kind, activity=priors.activity_terms, curved=True, step=Step("a", 9.0, 10.0))
    priors = replace(priors_under(nuisance, priors, observations), noise=noise, padded=False)
    return ModelFamily.of(observations, EVERYTHING, priors, emulate.load_emulator())


def from_the_prior(layout):
    rng = np.random.default_rng(0)
    rows = np.array([row.prior.quantile(rng.uniform(0.2, 0.8, LANES)) for row in layout.variables()])
    return layout.cube_transforms().decode(rows)[0]


def assert_slopes_match_differences(function, parameters):
    """Along one random direction, with each value moved in proportion to itself."""
    rng = np.random.default_rng(1)
    direction = jax.tree.map(lambda values: values * rng.standard_normal(values.shape), parameters)
    weights = rng.standard_normal(np.shape(function(parameters)))
    slopes = jax.jit(jax.grad(lambda values: (weights * function(values)).sum()))(parameters)
    slope = sum(np.sum(a * b) for a, b in zip(jax.tree.leaves(slopes), jax.tree.leaves(direction), strict=True))
    ahead, behind = (function(jax.tree.map(lambda a, b, h=h: a + h * b, parameters, direction)) for h in (1e-4, -1e-4))
    assert slope == pytest.approx((weights * (ahead - behind)).sum() / 2e-4, rel=5e-3)


@pytest.mark.parametrize("kind", SIGNALS)
def test_a_signal(star, kind):
    family = family_with(star, "gaussian")
    signal, epochs = kind.for_star(family.priors, family.forward), family.epochs
    blocks = signal.blocks(family.priors, KEY)
    layout = Layout(tuple(blocks))
    parameters = from_the_prior(layout)

    curve = signal.predict(parameters, epochs)
    size = np.abs(curve).max()
    assert isinstance(curve, np.ndarray) and curve.shape == (EPOCHS, LANES) and size > 0
    np.testing.assert_allclose(jax.jit(kind.predict)(signal, parameters, epochs), curve, atol=1e-10 * size)
    np.testing.assert_allclose(signal.predict(parameters.take([3]), epochs), curve[:, [3]], atol=1e-10 * size)
    np.testing.assert_allclose(signal.exact().predict(parameters, epochs), curve, atol=2e-5 * size)
    assert_slopes_match_differences(lambda values: signal.exact().predict(values, epochs), parameters)

    # The scan must be able to undo the signal, at least to first order.
    directions = signal.directions(parameters.take([0]), epochs, blocks)
    directions /= np.linalg.norm(directions, axis=0)
    np.testing.assert_allclose(directions @ np.linalg.lstsq(directions, curve[:, 0])[0], curve[:, 0], atol=1e-6 * size)

    named = layout.columns(layout.to_named(parameters, np.ones(LANES, dtype=bool)))[0]
    np.testing.assert_allclose(signal.predict(layout.from_named(named), epochs), curve, atol=1e-8 * size)
    assert np.isfinite(layout.log_prior(named)).all() and json.loads(json.dumps(layout.stored())) == layout.stored()


@pytest.mark.parametrize("name", NOISES)
def test_a_noise_model(star, name):
    family, rng = family_with(star, name), np.random.default_rng(2)
    noise, time, rows = family.velocities.noise, family.time, len(family.velocities.data.time)
    parameters = from_the_prior(family.layout(KEY))
    residual, variance = rng.normal(0, 2, (rows, LANES)), rng.uniform(1, 4, (rows, LANES))
    variance += family.velocities.data.member @ parameters["jitter"] ** 2

    value = noise.log_likelihood(residual, variance, parameters)
    assert isinstance(value, np.ndarray) and value.shape == (LANES,)
    np.testing.assert_allclose(jax.jit(type(noise).log_likelihood)(noise, residual, variance, parameters), value, 1e-6)
    padded = np.where(np.arange(rows)[:, None] < EPOCHS, residual, 1e3)
    np.testing.assert_allclose(noise.log_likelihood(padded, variance, parameters), value)
    trusting = noise.without_outliers()
    assert trusting.outlier_probability(residual, variance, parameters).max() < 1e-6

    # With no outliers it is a Gaussian, whose covariance the scan and predictions must be given too.
    one, own, white = parameters.take([0]), residual[:EPOCHS, 0], variance[:EPOCHS, 0]
    whitener = noise.whitener(one, time, white[:, None])
    matrix = whitener(np.eye(EPOCHS))
    precision = matrix.T @ matrix
    expected = stats.multivariate_normal.logpdf(own, cov=np.linalg.inv(precision))
    assert trusting.log_likelihood(residual, variance, parameters)[0] == pytest.approx(expected, abs=1e-5)
    np.testing.assert_allclose(whitener.transposed(np.eye(EPOCHS)), matrix.T, atol=1e-12)
    a, b = rng.standard_normal((2, 3, 32))
    products = whitener.for_kernel(32, float).products(jnp.array(a), jnp.array(b))
    expected = [np.einsum("li,ij,lj->l", x[:, :EPOCHS], precision, y[:, :EPOCHS]) for x, y in ((a, a), (a, b), (b, b))]
    np.testing.assert_allclose(products, expected, atol=1e-10)
    shared = noise.covariance(one, time, time) if noise.correlated else np.zeros((EPOCHS, EPOCHS))
    apart = np.abs(time[:, None] - time) > 0.5
    np.testing.assert_allclose(np.linalg.inv(precision)[apart], shared[apart], atol=1e-8)
    mean, sd = noise.condition(one, time, own[:, None], white, time)
    np.testing.assert_allclose(mean[:, 0], shared @ precision @ own, atol=1e-8)
    np.testing.assert_allclose(sd[:, 0] ** 2, np.diag(shared - shared @ precision @ shared), atol=1e-8)

    if not isinstance(noise, WhiteNoise):
        everything = parameters.set(residual=residual, variance=variance)
        assert_slopes_match_differences(lambda x: trusting.log_likelihood(x["residual"], x["variance"], x), everything)
        return
    first = noise.first(1)

    def density(x):
        return np.exp(first.log_likelihood(np.array([[x]]), np.array([[2.0]]), parameters)).item()

    assert integrate.quad(density, -np.inf, np.inf, epsabs=1e-5)[0] == pytest.approx(1, abs=1e-4)
    slopes = jax.grad(lambda *both: noise.log_likelihood(*both, parameters).sum(), (0, 1))(
        *jnp.array([residual, variance])
    )
    np.testing.assert_allclose(noise.present * np.array(noise.slopes(residual, variance)), slopes, atol=1e-5)
