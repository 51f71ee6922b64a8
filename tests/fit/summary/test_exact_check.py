"""Damaged weights are noticed, and the default result is still right."""

import dataclasses

import numpy as np
import pytest

import emulate
from fit import Settings, compare_fits, fit_star

ORBIT = (37.3, 11.0, 0.4, 0.0, 25.0)
ONE = {"planets": 1, "trend": "no"}


def damaged(amount):
    emulator = emulate.load_emulator()
    bias = emulator.weights.output_bias + amount * np.sin(np.arange(len(emulator.weights.output_bias)))
    return dataclasses.replace(emulator, weights=emulator.weights._replace(output_bias=bias))


@pytest.fixture(scope="module")
def exact(star):
    return fit_star(star(ORBIT), Settings(model="exact", **ONE))


@pytest.mark.parametrize("amount", [1e-3, 1.0, np.nan])
def test_by_default_damaged_weights_are_not_used(star, exact, amount):
    result = fit_star(star(ORBIT), Settings(**ONE), emulator=damaged(amount))
    assert result.summary.items() >= {"model": "exact", "status": "ok"}.items()
    assert "curve is off" in result.summary["model_note"]
    np.testing.assert_array_equal(result.draws["k"], exact.draws["k"])


def test_forced_damaged_weights_are_flagged_and_disagree(star, exact):
    result = fit_star(star(ORBIT), Settings(model="emulator", **ONE), emulator=damaged(1.0))
    assert "emulator_inaccurate" in result.summary["flags"]
    assert result.summary["max_delta_lnl"] > 0.1
    assert result.summary["exact_efficiency"] < 0.99
    assert not compare_fits(result, exact).agree


def test_sound_weights_agree(star, exact):
    agreement = compare_fits(fit_star(star(ORBIT), Settings(**ONE)), exact)
    assert agreement.agree
    assert agreement.shift < 0.25


def test_a_binary_measured_too_well_for_the_emulator_is_refitted(star):
    result = fit_star(star((37.3, 11.0, 0.6, 1.0, 50_000.0), error=0.2), Settings(**ONE))
    assert result.summary.items() >= {"model": "exact", "status": "ok"}.items()
    assert "moved ln L" in result.summary["model_note"]
    assert result.tables["planets"][0]["k"] == pytest.approx(50_000, abs=1)
