import re

import jax
import mpmath
import numpy as np
import pytest

from emulate import EXACT, sincos_turns, true_anomaly_slopes

RNG = np.random.default_rng(0)
PHASES = np.concatenate([RNG.uniform(-3, 3, 30), np.geomspace(1e-25, 0.1, 16), [0, 0.5, -0.5, 1, -1e-9, 1e6 + 0.3]])


@pytest.fixture(autouse=True)
def forty_digits():
    with mpmath.workdps(40):
        yield


def true_anomaly(M, e):
    """By Newton's method from apastron, which converges monotonically for M in [0, π]."""
    M, e = mpmath.mpf(M), mpmath.mpf(e)
    E = mpmath.pi if M else 0
    while abs(step := (E - e * mpmath.sin(E) - abs(M)) / (1 - e * mpmath.cos(E))) > 1e-22 * E:
        E -= step
    return mpmath.sign(M) * 2 * mpmath.atan2(mpmath.sqrt((1 + e) / (1 - e)) * mpmath.sin(E / 2), mpmath.cos(E / 2))


@pytest.mark.parametrize("e", [0, 1e-9, 0.1, 0.5, 0.9, 0.99, 0.999, 1 - 1e-9, EXACT.max_eccentricity])
def test_solver_matches_high_precision(shape, e):
    f = [true_anomaly(2 * mpmath.pi * (phase - round(phase)), e) for phase in PHASES]
    cos_f, sin_f = shape(EXACT, PHASES, float(e))
    np.testing.assert_allclose(cos_f, [float(mpmath.cos(x)) for x in f], rtol=0, atol=1e-13)
    np.testing.assert_allclose(sin_f, [float(mpmath.sin(x)) for x in f], rtol=0, atol=1e-13)


def test_solver_inverts_keplers_equation_everywhere(shape):
    rng = np.random.default_rng(1)
    e, E = 1 - 10 ** rng.uniform(-2, 0, 200_000), rng.uniform(-np.pi, np.pi, 200_000)
    cos_f, sin_f = shape(EXACT, (E - e * np.sin(E)) / (2 * np.pi), e)
    distance = 1 - e * np.cos(E)
    np.testing.assert_allclose(cos_f, (np.cos(E) - e) / distance, rtol=0, atol=1e-12)
    np.testing.assert_allclose(sin_f, np.sqrt(1 - e**2) * np.sin(E) / distance, rtol=0, atol=1e-12)


@pytest.mark.parametrize(("M", "e"), [(0.3, 0.0), (-2.0, 0.4), (0.002, 0.98), (3.0, 0.9)])
def test_slopes_match_high_precision_differences(M, e):
    f, h = true_anomaly(M, e), mpmath.mpf("1e-15")
    expected = [float((true_anomaly(*moved) - f) / h) for moved in [(M + h, e), (M, e + h)]]
    np.testing.assert_allclose(true_anomaly_slopes(float(mpmath.cos(f)), float(mpmath.sin(f)), e), expected, rtol=1e-10)


def test_sincos_turns_matches_high_precision():
    turns = np.concatenate([RNG.uniform(-2, 2, 300), RNG.uniform(-1e9, 1e9, 50), np.arange(-8, 9) / 8])
    sine, cosine = sincos_turns(turns)
    np.testing.assert_allclose(sine, [float(mpmath.sinpi(2 * x)) for x in turns], rtol=0, atol=1e-15)
    np.testing.assert_allclose(cosine, [float(mpmath.cospi(2 * x)) for x in turns], rtol=0, atol=1e-15)


@jax.jit
def single_shape(phase, e):
    return EXACT.shape_for_reuse(phase, EXACT.prepare(e), np.float32)


@pytest.mark.parametrize("e", [0, 1e-9, 0.1, 0.5, 0.9, 0.99, 0.999, 1 - 1e-9])
def test_single_precision_matches_high_precision(e):
    f = [true_anomaly(2 * mpmath.pi * (phase - round(phase)), e) for phase in PHASES]
    expected = [[float(function(x)) for x in f] for function in (mpmath.cos, mpmath.sin)]
    np.testing.assert_allclose(single_shape(PHASES, float(e)), expected, rtol=0, atol=6e-7)


def test_single_precision_is_right_everywhere_and_finite_at_the_apsides(shape):
    rng = np.random.default_rng(2)
    e, f = 1 - 10 ** rng.uniform(-4, 0, 200_000), rng.uniform(-np.pi, np.pi, 200_000)  # even in f: most near periastron
    E = np.r_[2 * np.arctan(np.sqrt((1 - e) / (1 + e)) * np.tan(f / 2)), f].reshape(2, -1)
    phase = 5000 + (E - e * np.sin(E)) / (2 * np.pi)
    np.testing.assert_allclose(single_shape(phase, e), shape(EXACT, phase, e), rtol=0, atol=6e-7)
    apsides, e = np.array([[0], [0.5], [-0.5], [0.5 - 1e-8]]), np.r_[e[:5000], 0, EXACT.max_eccentricity]
    np.testing.assert_allclose(single_shape(apsides, e), shape(EXACT, apsides, e), rtol=0, atol=6e-7)


def test_single_precision_uses_doubles_only_to_reduce_the_phase():
    program = single_shape.lower(np.zeros((7, 13)), np.zeros((7, 1))).as_text()
    in_double = re.findall(r"stablehlo\.(\w+) .*: tensor<7x13xf64>$", program, re.MULTILINE)
    assert sorted(in_double) == ["round_nearest_even", "subtract"]
