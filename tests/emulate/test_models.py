"""The contract of every forward model, and what is particular to the emulator and its guard."""

import pickle
import subprocess
import sys

import jax
import numpy as np
import pytest

import emulate
from emulate import EXACT, TOLERANCE, guarded


@pytest.fixture(params=["exact", "emulator", "guarded"])
def model(request, emulator):
    return {"exact": EXACT, "emulator": emulator, "guarded": guarded(emulator)}[request.param]


def test_seams_and_circular_orbits(shape, model):
    phase = np.array([0, -1e-20, 1e-20, 1, -3, 0.5, -0.5, 0.5 - 1e-16, 7.5, 0.125])[:, None]
    cos_f, sin_f = map(np.asarray, shape(model, phase, np.array([0, 0.5, 0.99])))
    np.testing.assert_allclose(cos_f[:5], 1, atol=1e-12)
    np.testing.assert_allclose(cos_f[5:9], -1, atol=1e-12)
    np.testing.assert_allclose(sin_f[:9], 0, atol=1e-12)
    np.testing.assert_allclose([cos_f[9, 0], sin_f[9, 0]], 0.5**0.5, atol=TOLERANCE)


def test_the_shape_for_reuse_is_the_same_shape(shape, model):
    near = np.geomspace(1e-17, 0.25, 40)
    phase = np.concatenate([[0, 0.5, -0.5], near, -near, 0.5 - near, 0.5 + near])[:, None]
    e = np.minimum([0, 0.3, 0.9, 0.99, 0.999], model.max_eccentricity)
    reused = jax.jit(lambda: model.shape_for_reuse(phase, model.prepare(e)))()
    np.testing.assert_allclose(reused, shape(model, phase, e), atol=1e-13)


def test_single_precision_adds_little_even_after_many_turns(shape, model):
    rng, near = np.random.default_rng(0), np.geomspace(1e-12, 0.25, 100)
    phase = 1000 + np.concatenate([[0, 0.5, -0.5], near, -near, 0.5 - near, 0.5 + near, rng.random(500)])[:, None]
    e = np.minimum(np.r_[0, 0.999, 1 - np.geomspace(0.01, 1, 50)], model.max_eccentricity)
    single = jax.jit(lambda: model.shape_for_reuse(phase, model.prepare(e), np.float32))()
    assert single[0].dtype == np.float32
    np.testing.assert_allclose(single, shape(model, phase, e), atol=1e-6)


@pytest.mark.parametrize("e_shape", [(), (3,), (1, 3), (2, 1, 3)])
def test_phase_broadcasts_against_eccentricity(model, e_shape):
    phase, e = np.zeros((5, 3)), np.zeros(e_shape)
    outputs = jax.eval_shape(lambda: model.shape(phase, model.prepare(e)))
    assert [(x.shape, x.dtype) for x in outputs] == [((phase + e).shape, np.float64)] * 2


def test_pickles(shape, model):
    copy = pickle.loads(pickle.dumps(model))
    assert (copy.name, copy.max_eccentricity) == (model.name, model.max_eccentricity)
    np.testing.assert_array_equal(shape(copy, 0.3, 0.6), shape(model, 0.3, 0.6))


def test_other_weights_reuse_compiled_code(emulator):
    other = emulate.Emulator(emulator.weights, type(emulator.metadata)(0.99, seed=5, max_error=float("nan")))
    assert jax.tree.structure(other) == jax.tree.structure(emulator)
    assert jax.tree.leaves(EXACT) == []


def test_emulator_is_accurate_at_random_points(shape, emulator):
    rng = np.random.default_rng(0)
    e = 1 - 10 ** rng.uniform(-2, 0, 1000)
    phase = rng.choice([-1, 1], (300, 1000)) * 10 ** rng.uniform(-6, 1, (300, 1000))
    assert np.hypot(*np.subtract(shape(emulator, phase, e), shape(EXACT, phase, e))).max() < TOLERANCE


def test_guard_chooses_orbit_by_orbit(shape, damaged):
    emulator = damaged(0.1)
    phase, e = np.linspace(-0.3, 0.4, 10)[:, None], np.array([0.99, np.nextafter(0.99, 1), 0.9999])
    answer, learned, exact = (np.array(shape(model, phase, e)) for model in (guarded(emulator), emulator, EXACT))
    np.testing.assert_allclose(answer[..., 0], learned[..., 0], rtol=0, atol=1e-12)
    np.testing.assert_allclose(answer[..., 1:], exact[..., 1:], rtol=0, atol=1e-12)
    assert np.abs(learned - exact)[..., 0].max() > 1e-4
    assert (guarded(emulator).name, guarded(emulator).max_eccentricity) == ("emulator", EXACT.max_eccentricity)
    assert guarded(EXACT) is EXACT


def test_plain_script_is_right_under_jit_and_imports_no_training_library():
    script = """
import sys, jax, numpy as np, emulate
t = 2455000 + np.array([0.001, 0.002])
first = jax.jit(emulate.radial_velocity)(t, 0.5, 2455000.0, 0.0, 1.0, 1.0)
second = jax.jit(lambda t: emulate.radial_velocity(t, 0.5, 2455000.0, 0.0, 1.0, 1.0))(t)
np.testing.assert_allclose([first, second], [np.cos(4 * np.pi * (t - 2455000) + 1)] * 2, atol=2e-5)
emulate.quick_error(emulate.load_emulator())
assert not {"flax", "optax", "matplotlib"} & set(sys.modules)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
