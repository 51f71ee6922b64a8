"""An orbit that outlasts its data, drawn by HMC and by the route that stands in when HMC fails."""

from dataclasses import replace

import numpy as np
import pytest

from fit import Settings, compare_fits, fit_star
from fit.sample import hmc


@pytest.fixture
def arc(star):
    return star((1100.0, 100.0, 0.0, 0.0, 6.0), epochs=32, baseline=900)


def failing(monkeypatch, fails):
    """Makes HMC doubt those of its runs, in order, that `fails` marks."""
    sample, verdicts = hmc.sample, iter(fails)
    monkeypatch.setattr(hmc, "sample", lambda *given: replace(sample(*given), faults=("it failed",) * next(verdicts)))


def test_both_ways_give_one_posterior(arc, monkeypatch):
    settings = Settings(planets=1, trend="no")
    chains = fit_star(arc, settings)
    failing(monkeypatch, [True])
    tempered = fit_star(arc, settings)
    assert (chains.summary["sampler"], tempered.summary["sampler"]) == ("hmc", "smc")
    assert "not_converged" not in chains.summary["flags"] + tempered.summary["flags"]
    assert compare_fits(chains, tempered).agree


@pytest.mark.parametrize("fails", [[True, False], [False, True]])
def test_the_choices_of_trend_are_still_mixed(arc, monkeypatch, fails):
    failing(monkeypatch, fails)
    result = fit_star(arc, Settings(planets=1))
    assert 0.1 < result.summary["p_trend"] < 0.9 and "not_converged" not in result.summary["flags"]
    assert np.mean(result.draws["trend"] != 0) == pytest.approx(result.summary["p_trend"], abs=0.04)
    assert result.draws["period"].shape == (16, 128, 1) and result.summary["rhat"] <= 1.01


def test_a_short_orbit_keeps_its_doubt(star, monkeypatch):
    failing(monkeypatch, [True])
    result = fit_star(star((37.3, 11.0, 0.4, 0.0, 25.0), epochs=32), Settings(planets=1, trend="no"))
    assert result.summary["sampler"] == "hmc" and "it failed" in result.summary["message"]
