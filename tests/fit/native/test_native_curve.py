from dataclasses import replace

import numpy as np
import pytest

import emulate
from emulate.emulator import Weights
from fit.native.curve import native_curve


def orbits_and_truth(velocity, e):
    rng = np.random.default_rng(0)
    period, (tp, omega) = 10 ** rng.uniform(-0.5, 4, len(e)), rng.uniform(-9, 9, (2, len(e)))
    time = np.concatenate([rng.uniform(-3000, 3000, 150), tp[:8], tp[:8] + period[:8] / 2])[:, None]
    orbits = np.array([1 / period, -tp / period, e, np.cos(omega), np.sin(omega)])[:, None]
    return orbits, time, velocity(time, period, tp, e, omega, 1.0)


@pytest.mark.parametrize(("model", "tolerance"), [("exact", 1e-7), ("emulator", emulate.TOLERANCE)])
def test_the_curve_agrees_with_bisection_within_and_beyond_the_domain(library, velocity, model, tolerance):
    forward = emulate.EXACT if model == "exact" else emulate.guarded(emulate.load_emulator())
    orbits, time, truth = orbits_and_truth(velocity, np.r_[0, 0.99, 0.998, np.linspace(0.001, 0.989, 50)])
    error = np.abs(native_curve(library, forward).velocity(orbits, time) - truth)
    assert error.max() < tolerance and error[:, 2].max() < 1e-7


@pytest.mark.parametrize("degree", [2, 7, 9])
def test_any_weights_give_the_curve_that_they_give_in_jax(library, velocity, degree):
    rng, outputs = np.random.default_rng(degree), 2 * degree + 1
    weights = Weights(*(rng.standard_normal(shape) for shape in ((1, 5), 5, (5, outputs), outputs)))
    emulator = replace(emulate.load_emulator(), weights=weights)
    orbits, time, _ = orbits_and_truth(velocity, np.linspace(0, 0.99, 20))
    frequency, anomaly, e, k_cos, k_sin = orbits[:, 0]
    cos_f, sin_f = emulator.shape(time * frequency + anomaly, emulator.prepare(e))
    expected = k_cos * (cos_f + e) - k_sin * sin_f
    np.testing.assert_allclose(native_curve(library, emulator).velocity(orbits, time), expected, atol=1e-7)
