import jax
import jax.numpy as jnp
import numpy as np
import pytest

from fit.runtime.packing import pack
from fit.sample.flows.blocks import pad_coordinates
from fit.sample.flows.realnvp import RealNVP, coupling_masks

forward, inverse = jax.jit(RealNVP.forward), jax.jit(RealNVP.inverse)


def scrambled(dimension, spread):
    rng = np.random.default_rng(dimension)
    layout, parameters = pack(RealNVP(dimension, 3, rng))
    flow = layout.unpack(jnp.asarray(parameters + spread * rng.standard_normal(parameters.shape)))
    noise = pad_coordinates(rng.standard_normal((20, dimension)))
    return flow, noise, rng.integers(3, size=20), coupling_masks(dimension, rng)


@jax.jit
def jacobians(flow, noise, labels, masks):
    return jax.vmap(jax.jacfwd(lambda row, label: flow.forward(row[None], label[None], masks)[0][0]))(noise, labels)


@pytest.mark.parametrize("dimension", [1, 2, 7, 16])
def test_inverts_with_autodiffs_determinant_and_leaves_padding_alone(dimension):
    flow, noise, labels, masks = scrambled(dimension, 0.2)
    points, log_det = forward(flow, noise, labels, masks)
    expected = np.linalg.slogdet(np.asarray(jacobians(flow, noise, labels, masks))[:, :dimension, :dimension])[1]
    np.testing.assert_allclose(log_det, expected, atol=1e-9)
    recovered, log_det_back = inverse(flow, points, labels, masks)
    np.testing.assert_allclose(recovered, noise, atol=1e-9)
    np.testing.assert_allclose(log_det_back, expected, atol=1e-9)
    np.testing.assert_array_equal(np.any(points != noise, axis=0), np.arange(16) < dimension)


def test_starts_as_the_identity():
    flow, noise, labels, masks = scrambled(5, 0.0)
    points, log_det = forward(flow, noise, labels, masks)
    np.testing.assert_array_equal(points, noise)
    assert not np.any(log_det)


def test_each_label_has_its_own_map():
    flow, noise, labels, masks = scrambled(5, 0.2)
    assert np.abs(forward(flow, noise, labels, masks)[0] - forward(flow, noise, labels + 1, masks)[0]).max() > 0.1
