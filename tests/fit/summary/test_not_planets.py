"""Periods that are declared not a planet. The stars have one size and white noise, so that they share kernels."""

import numpy as np
import pytest

from fit import InputError, Observations, Settings, StarModel, fit_star, star_evidence
from survey.summaries import star_in_words

SPOT, PLANET = (25.0, 3.0, 0.0, 0.0, 6.0), (61.0, 5.0, 0.0, 1.0, 12.0)


def settings(**given):
    return Settings(**{"noise": "white", "trend": "no", "max_planets": 1, "not_planet": [24, 26]} | given)


def periods(result, table):
    return [row["period"] for row in result.tables[table] if table == "planets" or "declared" in row["reason"]]


@pytest.mark.parametrize("count", [{}, {"planets": 1}])
def test_the_signal_is_fitted_and_listed_but_is_no_planet(star, velocity, count):
    stronger = (*SPOT[:4], 6.0 if count else 30.0)  # either way, the search would stop with one of them
    result = fit_star(star(stronger, PLANET), settings(**count))
    assert periods(result, "planets") == pytest.approx([61], rel=0.01)
    assert periods(result, "candidates") == pytest.approx([25], rel=0.01)
    assert result.summary["n_planets"] == result.tables["planets"][0]["planet"] == result.draws["k"].shape[2] == 1
    assert max(result.tables["counts"], key=lambda row: row["probability"])["planets"] == 1
    assert result.tables["instruments"][0]["jitter"] < 1
    assert "declared not a planet (24 to 26 d)" in star_in_words(result)

    model, time = StarModel.from_fit(result), np.linspace(0, 400, 30)
    assert model.log_likelihood(result.draws) == pytest.approx(result.draws["log_likelihood"], abs=1e-3)
    assert model.log_prior(result.draws) == pytest.approx(result.draws["log_prior"])
    assert model.predict(time).median == pytest.approx(velocity(time, *stronger) + velocity(time, *PLANET), abs=2)


def test_it_does_not_come_back_as_its_daily_alias(star, velocity):
    flat, fast = star(), 1 / (1 + 1 / 30)
    time = np.round(flat.time) + np.linspace(0, 1e-3, len(flat))
    data = Observations(time, flat.rv + velocity(time, fast, 0.0, 0.0, 0.0, 8.0), flat.error, unit="m/s")
    assert periods(fit_star(data, settings(not_planet=[], planets=1)), "planets") == pytest.approx([30], rel=0.01)
    result = fit_star(data, settings(not_planet=[0.95, 0.98]))
    assert not result.tables["planets"]
    assert "an alias of 0.96" in result.tables["candidates"][0]["reason"]
    assert "declared_period" in result.summary["flags"]


def test_planet_and_signal_are_told_apart_in_every_period_mode(star, velocity):
    flat = star()
    time = np.round(flat.time) + np.linspace(0, 2e-3, len(flat))
    rv = flat.rv + velocity(time, 2.6, 0.0, 0.0, 0.0, 20.0) + velocity(time, 3.3, 0.0, 0.0, 0.0, 8.0)
    result = fit_star(Observations(time, rv, flat.error), settings(not_planet=[2.55, 2.65], min_period=1.2))
    period, other = result.draws["period"], result.draws["not_planet_period"]
    assert ((period < 2) & (other < 2)).any() and (period < other).any() and (period > other).any()
    assert result.draws["k"].max() < 14 < result.draws["not_planet_k"].min()
    (row,) = (row for row in result.tables["candidates"] if "declared" in row["reason"])
    share = int(row["reason"].rpartition(" ")[2].rstrip("%")) / 100
    assert share == pytest.approx((other > 2).mean(), abs=0.04)


def test_a_harmonic_goes_with_its_fundamental_and_is_only_flagged_without_it(star):
    harmonic = (12.5, 1.0, 0.0, 0.0, 8.0)
    result = fit_star(star(SPOT, harmonic, epochs=20, error=0.3), settings(max_planets=2))  # too few for a third
    assert not result.tables["planets"]
    assert sorted(periods(result, "candidates")) == pytest.approx([12.5, 25], rel=0.01)
    (row,) = fit_star(star(harmonic), settings()).tables["planets"]
    assert "declared_period" in row["flags"]


def test_a_planet_that_is_described_is_exempt_and_keeps_its_prior(star):
    result = fit_star(
        star(SPOT, PLANET, epochs=20), settings(not_planet=[20, 70], max_planets=2, planet=[{"period": 61.0}])
    )
    assert periods(result, "planets") == pytest.approx([61])
    assert [planet["period"] for planet in result.priors["planets"]] == [61]
    assert periods(result, "candidates") == pytest.approx([25], rel=0.01)


def test_an_evidence_refuses_it(star):
    with pytest.raises(InputError, match="not_planet"):
        star_evidence(star(), [0], settings())
