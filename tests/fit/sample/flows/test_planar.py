import jax
import jax.numpy as jnp
import numpy as np
import pytest

from fit.runtime.packing import pack
from fit.runtime.padding import pad
from fit.sample.flows.planar import PlanarFlow

SIZE = 16


def scrambled(spread, seed):
    rng = np.random.default_rng(seed)
    layout, parameters = pack(PlanarFlow(SIZE, 8, rng))
    flow = layout.unpack(jnp.asarray(parameters + spread * rng.standard_normal(parameters.shape)))
    return flow, rng.standard_normal((50, SIZE))


forward, inverse = jax.jit(PlanarFlow.forward), jax.jit(PlanarFlow.inverse)


@jax.jit
def jacobians(flow, noise):
    return jax.vmap(jax.jacfwd(lambda row: flow.forward(row[None])[0][0]))(noise)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("spread", [0.2, 1.0])
def test_any_parameters_give_an_invertible_map_with_autodiffs_determinant(spread, seed):
    flow, noise = scrambled(spread, seed)
    points, log_det, _ = forward(flow, noise)
    signs, expected = np.linalg.slogdet(jacobians(flow, noise))
    assert (signs > 0).all()
    np.testing.assert_allclose(log_det, expected, atol=1e-8)
    recovered, log_det_back = inverse(flow, points)
    np.testing.assert_allclose(recovered, noise, atol=1e-7)
    np.testing.assert_allclose(log_det_back, expected, atol=1e-7)


def test_score_is_the_gradient_of_the_log_density():
    flow, noise = scrambled(0.3, 0)
    points, _, score = forward(flow, noise)

    def log_density(points):
        noise, log_det = flow.inverse(points)
        return -jnp.sum(noise**2) / 2 - log_det.sum()

    np.testing.assert_allclose(score, jax.jit(jax.grad(log_density))(points), atol=1e-7)


def test_starts_as_the_identity():
    flow, noise = scrambled(0.0, 0)
    points, log_det, _ = forward(flow, noise)
    np.testing.assert_allclose(points, noise, atol=1e-12)
    np.testing.assert_allclose(log_det, 0, atol=1e-12)


def test_training_cannot_reach_the_padding():
    rng = np.random.default_rng(0)
    layout, parameters = pack(PlanarFlow(3, 8, rng))
    noise, pull = pad(rng.standard_normal((2, 50, 3)), SIZE, axis=2)
    gradient = jax.jit(jax.grad(lambda vector: jnp.sum(pull * layout.unpack(vector).forward(noise)[0])))
    for _ in range(3):
        parameters = parameters + 0.01 * gradient(parameters)
    points = np.asarray(forward(layout.unpack(parameters), noise)[0])
    assert np.abs(points - noise)[:, :3].max() > 0.1
    assert not points[:, 3:].any()
